"""The reproducers and patches of kernel/findings. A reproducer is only compiled here, and run in a guest."""

import re
import subprocess

import pytest
from support import TIMEOUT

from cowcheck.core.errors import MissingTool
from cowcheck.host.paths import KERNEL
from cowcheck.linux.boot import hooks, qemu, source
from cowcheck.linux.review import bases, patches, workshop

pytestmark = [pytest.mark.full, pytest.mark.xdist_group("review")]
FINDINGS = KERNEL / "findings"
NAMES = sorted(file.stem for file in FINDINGS.glob("*.c"))
OPEN = sorted(file.stem for file in FINDINGS.glob("*.patch"))
# What takes the stable series' fixes for the others back out.
UNFIXED = {
    "mm/memory.c": {
        "wp_page_copy": {"entry = pte_mkdirty(entry);": ""},
        "map_anon_folio_pte_nopf": {"entry = maybe_mkwrite(": "if (vma->vm_flags & VM_WRITE) @"},
    },
    "mm/swapfile.c": {"unuse_pte": {"!swap_cache_folio_mappable(folio, 1)": "false"}},
}
SHOWN = r"^BUG: .*\n(\S+) exits 1$"

# What the reproducers ask for.
SETTINGS = """
THP=/sys/kernel/mm/transparent_hugepage
swapoff /dev/cowcheck-swap; swapon /dev/cowcheck-ram
echo 1 >/sys/kernel/mm/ksm/run
echo madvise >$THP/hugepages-64kB/enabled
echo +memory >/sys/fs/cgroup/cgroup.subtree_control
"""
FIRST = {
    "small-collapse-loses-record": """
        echo never >$THP/hugepages-2048kB/enabled
        echo 10 >$THP/khugepaged/scan_sleep_millisecs
    """,
    "swapoff-meets-large-folio": "echo 100000 >$THP/khugepaged/scan_sleep_millisecs;",
}


@pytest.fixture(scope="module")
def tree():
    try:
        workshop.require_tools()
        return source.debian_tree("7.3")
    except MissingTool as missing:
        pytest.skip(str(missing))


def compiled(name, folder):
    flags = ["-O2", "-Wall", "-Wextra", "-Werror", "-static", "-s", "-pthread"]
    subprocess.run(["gcc", *flags, "-o", folder / name, FINDINGS / f"{name}.c"], check=True)
    return (folder / name).read_bytes()


def reproduced(kernel, folder):
    """What the reproducers print. No guest but that of `review` has CONFIG_GUP_TEST."""
    files = {name: compiled(name, folder) for name in NAMES}
    script = SETTINGS + "\n".join(f"{FIRST.get(name, '')} /{name}; echo {name} exits $?" for name in NAMES)
    return qemu.boot(kernel.image, script, files, TIMEOUT).output


def test_each_reproducer_shows_its_bug_unless_linux_has_a_fix(tree, tmp_path):
    with workshop.opened(bases.Debian(tree), lambda _: None) as shop:
        output = reproduced(shop.base(), tmp_path)
    assert len(NAMES) >= 8
    assert re.findall(SHOWN, output, re.M) == OPEN, output
    assert re.findall(r"^(\S+) exits 0$", output, re.M) == sorted({*NAMES} - {*OPEN}), output


@pytest.mark.deep
def test_each_does_without_those_fixes(tree, tmp_path):
    sources = {name: (tree / name).read_text() for name in UNFIXED}
    change = {
        name: patches.Edit(text.encode(), hooks.edited(text, UNFIXED[name]).encode())
        for name, text in sources.items()
    }
    with workshop.opened(bases.Debian(tree), lambda _: None) as shop:
        output = reproduced(shop.patched(shop.base(), change), tmp_path)
    assert re.findall(SHOWN, output, re.M) == NAMES, output


@pytest.mark.deep
def test_none_does_with_the_patches(tree, tmp_path):
    series = [diff for name in OPEN for diff in patches.read(FINDINGS / f"{name}.patch", name)]
    with workshop.opened(bases.Debian(tree), lambda _: None) as shop:
        output = reproduced(shop.patched(shop.base(), patches.apply(series, tree)), tmp_path)
    assert re.findall(r"^(\S+) exits 0$", output, re.M) == NAMES, output


def test_the_patches_apply_alone_and_together(tree):
    each = [patches.read(FINDINGS / f"{name}.patch", name) for name in OPEN]
    for series in [*each, [diff for diffs in each for diff in diffs]]:
        assert patches.apply(series, tree)
