"""Fetching kernels with the real apt, from a small signed mirror in a folder, on a made-up system."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from click.testing import CliRunner
from kernel.mirror import MARKS, NEW, OLD, Mirror, put, run

from cowcheck.core.errors import BadInput, MissingTool, NoAnswer
from cowcheck.linux import __main__ as prepare
from cowcheck.linux.boot import apt, build, debian

pytestmark = MARKS


def fetched(**options):
    return debian.fetch("6.1", **options).image.read_text()


def test_the_headers_work_where_they_are_and_with_the_compiler_of_the_host(mirror):
    tree = debian.fetch("6.1").tree
    assert (tree / "Makefile").read_text() == f"include {tree.parent}/common/Makefile"
    assert (tree.parent / "common/Makefile").exists()
    assert (tree / ".kernelvariables").read_text() == "CC = gcc"


@pytest.mark.parametrize("suite", ["bookworm-updates", "bookworm-security"])
def test_the_latest_release_of_any_suite_wins(mirror, suite):
    mirror.publish(suite, NEW)
    assert fetched() == NEW


def test_the_system_is_left_alone(mirror, system):
    settings = f'APT::Update::Post-Invoke {{"touch {system}/hook";}}; APT::Default-Release "trixie";\n'
    put(system / "etc/apt/apt.conf.d/50local", settings)
    put(system / "etc/apt/preferences", "Package: linux-*\nPin: version *\nPin-Priority: -1\n")
    before = set(system.rglob("*"))
    assert fetched() == OLD
    assert set(system.rglob("*")) == before


def test_a_cached_kernel_needs_no_mirror_and_no_apt(mirror, monkeypatch):
    fetched()
    shutil.rmtree(mirror.folder)
    with pytest.raises(NoAnswer, match="check the network"):
        fetched(newest=True)
    monkeypatch.setenv("PATH", "")
    assert fetched() == OLD


def test_a_later_release_comes_only_on_request(mirror):
    fetched()
    mirror.publish("bookworm", NEW)
    assert [fetched(), fetched(newest=True), fetched()] == [OLD, NEW, NEW]


def test_old_lists_do_not_lead_to_a_withdrawn_kernel(mirror):
    debian.fetch("6.1").image.unlink()
    mirror.publish("bookworm", NEW)
    assert fetched() == NEW


def test_a_damaged_kernel_is_fetched_again(mirror):
    debian.fetch("6.1").image.unlink()
    assert fetched() == OLD


def test_a_truncated_kernel_is_fetched_again(mirror):
    debian.fetch("6.1").image.write_text(OLD[:3])
    assert fetched() == OLD


def test_a_package_that_is_only_named_by_another_is_missing(mirror):
    with apt.archive(["bookworm"]) as archive:
        assert archive.version("linux-headers-common") == "6.1.0"
        with pytest.raises(MissingTool, match="has no kmod"):
            archive.version("kmod")


def test_several_may_fetch_at_once(mirror):
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(lambda _: fetched(), range(3))) == [OLD] * 3


def test_another_signature_is_refused_even_if_the_system_would_take_it(mirror, system):
    lax = 'APT::Get::AllowUnauthenticated "true"; Acquire::AllowInsecureRepositories "true";\n'
    put(system / "etc/apt/apt.conf.d/50lax", lax)
    mirror.publish("bookworm-security", NEW, signer="stranger")
    with pytest.raises(NoAnswer, match="not signed"):
        fetched()


def test_a_changed_package_is_refused(mirror):
    package = mirror.folder / f"debian/pool/bookworm/linux-image-{OLD}.deb"
    package.write_bytes(package.read_bytes().replace(b"nobody", b"NOBODY"))
    with pytest.raises(NoAnswer, match="Hash Sum mismatch"):
        fetched()


def test_a_version_that_the_suite_lacks_is_named(mirror):
    with pytest.raises(NoAnswer, match=r"no linux-image-6\.12-cloud-amd64.*--image and --build-tree"):
        debian.fetch("6.12")
    mirror.publish("bookworm", "6.10.0-1-cloud-amd64")
    with pytest.raises(MissingTool, match=r"no longer has Linux 6\.1;"):
        fetched()


def test_both_archives_are_read_from_deb822_sources(system):
    stanza = "Types: deb\nURIs: file:/{}\nSuites: {}\nComponents: main\n\n"
    sources = [("vendor", "nodistro"), ("fixes", "trixie-security"), ("debian", "trixie trixie-updates")]
    put(system / "etc/apt/sources.list.d/all.sources", "".join(stanza.format(*each) for each in sources))
    assert apt.mirror() == apt.Mirror("file:/debian", "file:/fixes")


def test_lists_tell_debian_from_a_vendor_with_the_same_suite(mirror, system, tmp_path, gpg):
    vendor = Mirror(tmp_path / "vendor", gpg)
    vendor.publish("trixie", NEW, origin="Vendor")
    mirror.publish("trixie", NEW)
    sources = system / "etc/apt/sources.list"
    put(sources, sources.read_text().replace(mirror.main, vendor.main) + sources.read_text())
    run("apt-get", "update")
    assert apt.mirror() == apt.Mirror(mirror.main, mirror.security)


def test_a_source_may_be_a_list_of_mirrors(mirror, system):
    put(system / "main.list", f"{mirror.main}\n")
    put(system / "security.list", f"{mirror.security}\n")
    sources = f"deb mirror+file:{system}/main.list trixie main\n"
    sources += f"deb mirror+file:{system}/security.list trixie-security main\n"
    put(system / "etc/apt/sources.list", sources)
    assert fetched() == OLD


def test_ubuntu_needs_the_setting_and_the_keys(mirror, system, monkeypatch):
    put(
        system / "etc/apt/sources.list", "deb file:/ubuntu noble main\ndeb file:/ubuntu noble-security main\n"
    )
    with pytest.raises(MissingTool, match=r"COWCHECK_DEBIAN_MIRROR.*--image and --build-tree"):
        fetched()
    monkeypatch.setenv("COWCHECK_DEBIAN_MIRROR", f"{mirror.main}/")
    assert fetched() == OLD
    apt.KEYRING.unlink()
    with pytest.raises(MissingTool, match="debian-archive-keyring"):
        fetched(newest=True)


def test_the_setting_may_name_the_security_archive(mirror, monkeypatch):
    monkeypatch.setenv("COWCHECK_DEBIAN_MIRROR", "file:/main file:/fixes")
    assert apt.mirror() == apt.Mirror("file:/main", "file:/fixes")


@pytest.mark.parametrize("setting", ["mirror", "[trusted=yes] file:/a", "file:/a file:/b file:/c"])
def test_a_bad_setting_is_refused(system, monkeypatch, setting):
    monkeypatch.setenv("COWCHECK_DEBIAN_MIRROR", setting)
    with pytest.raises(BadInput, match="COWCHECK_DEBIAN_MIRROR must be"):
        fetched()


def test_without_apt_the_message_says_what_to_give(system, monkeypatch):
    monkeypatch.setenv("PATH", os.devnull)
    with pytest.raises(MissingTool, match=r"apt-get is missing.*--image and --build-tree"):
        fetched()


def test_only_the_named_versions_are_prepared(mirror, monkeypatch):
    monkeypatch.setattr(build, "runner", lambda: None)
    monkeypatch.setattr(build, "module", lambda tree: tree.name)
    mirror.publish("bullseye")
    one, every, wrong = (CliRunner().invoke(prepare.main, names) for names in (["6.1"], [], ["2.4"]))
    assert (one.exit_code, one.output) == (0, f"Linux 6.1: linux-headers-{OLD}\n")
    assert every.exit_code == 1
    assert "no linux-image-cloud" in every.output
    assert wrong.exit_code == 2
