"""Building a kernel from a source package, with a Makefile that stands in for Linux's."""

import shutil

import pytest
from kernel.mirror import MARKS, put, run

from cowcheck.core.errors import BadInput, MissingTool, NoAnswer
from cowcheck.linux.boot import build, source

pytestmark = [*MARKS, pytest.mark.needs("make", "gcc", "flex", "bison", "bc", "xz")]

MAKEFILE = """
tinyconfig: ; echo CONFIG_TINY=y > .config
olddefconfig: ; sed -i /{dropped}/d .config
bzImage:
\t@for file in $$(seq 50); do echo "  CC      $$file.o"; done
\tmkdir -p arch/x86/boot && echo $(KERNELRELEASE) > arch/x86/boot/bzImage
modules: ; {modules}
run-command: ; mkdir ../headers && cp .config ../headers
"""


@pytest.fixture
def publish(mirror, tmp_path):
    def as_version(version, dropped="NOTHING", modules="true"):
        put(tmp_path / "linux-source-7.3/Makefile", MAKEFILE.format(dropped=dropped, modules=modules))
        packed = run("tar", "-cJ", "linux-source-7.3", cwd=tmp_path)
        package = ("make", {"usr/src/linux-source-7.3.tar.xz": packed})
        mirror.publish("trixie-backports", version, packages={"linux-source-7.3": package})

    return as_version


def built(**options):
    return source.fetch("7.3", **options).image.read_text().partition("-")[0]


def test_it_is_built_once_with_its_checks_on_and_says_how_far_it_is(publish, mirror):
    publish("7.3.8-1~bpo13+1")
    said = []
    kernel = source.fetch("7.3", progress=said.append)
    assert "CONFIG_DEBUG_VM=y" in (kernel.tree / ".config").read_text()
    assert "50 of about" in said[-1]
    shutil.rmtree(mirror.folder)
    assert source.fetch("7.3", progress=pytest.fail) == kernel


def test_a_source_that_the_hooks_do_not_fit_is_built_without_them_and_takes_no_rules(publish):
    publish("7.3.8-1")
    tree = source.fetch("7.3").tree
    put(tree / "Module.symvers", "")
    with pytest.raises(BadInput, match=r"no hooks for --rules: .* no mm/Makefile"):
        build.rules_module(tree, "")


@pytest.mark.needs("rsync")
def test_a_user_s_tree_needs_the_anchors_only_for_rules(system, tmp_path):
    makefile = MAKEFILE.format(dropped="NOTHING", modules="true") + "kernelversion: ; @echo 7.3.8\n"
    put(tmp_path / "mine/Makefile", makefile)
    put(tmp_path / "mine/mm/Makefile", "")
    assert source.own(tmp_path / "mine", with_hooks=False).image.exists()
    with pytest.raises(BadInput, match="the hooks do not fit"):
        source.own(tmp_path / "mine", with_hooks=True)


def test_a_later_release_comes_only_on_request(publish):
    publish("7.3.8-1")
    built()
    publish("7.3.9-1")
    assert [built(), built(newest=True), built()] == ["7.3.8", "7.3.9", "7.3.9"]


def test_a_check_that_does_not_take_effect_stops_the_build(publish):
    publish("7.3.8-1", dropped="PAGE_TABLE_CHECK=")
    with pytest.raises(NoAnswer, match="does not take CONFIG_PAGE_TABLE_CHECK=y"):
        built()


def test_a_failed_build_leaves_no_kernel(publish):
    publish("7.3.8-1", modules="false")
    for _ in range(2):
        with pytest.raises(NoAnswer, match="does not build"):
            built()


def test_a_missing_tool_is_named_before_any_download(system, monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(MissingTool, match="install make"):
        built()
