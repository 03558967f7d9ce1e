"""Putting the hooks into a source tree. The tree here has only their anchors."""

import os
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from kernel.mirror import put
from support import cowcheck, replace_once

from cowcheck.core.errors import BadInput
from cowcheck.linux.boot import hooks, workcopy

pytestmark = pytest.mark.quick


def plant(tree, gap=" "):
    put(tree / "mm/Makefile", "obj-y := memory.o\n")
    for name, functions in hooks.places().items():
        bodies = {
            function: "\n".join(
                f"\t{gap.join(re.findall(r'[a-zA-Z_0-9]+|[^ ]', anchor))} ;" for anchor in anchors
            )
            for function, anchors in functions.items()
        }
        code = "".join(f"static int {function}(void)\n{{\n{body}\n}}\n" for function, body in bodies.items())
        put(tree / name, f"// A file\n#include <a.h>\n{code}")
    return tree


@pytest.fixture
def tree(tmp_path):
    return plant(tmp_path / "linux")


@settings(max_examples=8)
@given(
    gap=st.lists(st.sampled_from([" ", "\t", "\n\t", " /* a comment */ "]), min_size=1, max_size=3).map(
        "".join
    )
)
def test_spacing_and_comments_do_not_matter(tmp_path_factory, gap):
    hooked = hooks.hooked(plant(tmp_path_factory.mktemp("linux"), gap))
    assert b"cow_reuses(vmf, vmf->orig_pte), PageAnonExclusive" in hooked["mm/memory.c"]
    assert hooked["mm/memory.c"].index(b"<linux/cowcheck.h>") < hooked["mm/memory.c"].index(b"<a.h>")
    assert {"mm/cowcheck/faults.c", "mm/cowcheck/generated/agg_paper.h", "include/linux/cowcheck.h"} < set(
        hooked
    )


def test_every_place_that_is_lost_is_named(tree, write):
    replace_once(tree / "mm/memory.c", "wp_can_reuse_anon_folio", "my_test")
    replace_once(tree / "mm/ksm.c", "write_protect_page", "renamed")
    replace_once(tree / "mm/mprotect.c", "return pages ;", "return pages; return pages;")
    (tree / "mm/gup.c").unlink()
    said = cowcheck(
        "run", write("a.cow", "parent: read"), "--source", tree, "--rules", "relcop", exits=2
    ).stderr
    for place in (
        "mm/memory.c: do_wp_page has `PageAnonExclusive(vmf->page) || wp_can_reuse_anon_folio(folio, vma)` 0",
        "mm/ksm.c: there is no function write_protect_page",
        "mm/mprotect.c: change_protection has `return pages;` 2 times",
        "mm/gup.c: there is no such file",
    ):
        assert place in " ".join(said.split())


def test_other_trees_are_refused(tree, tmp_path):
    with pytest.raises(BadInput, match="not the source of Linux"):
        hooks.hooked(tmp_path)
    workcopy.write(tree, hooks.hooked(tree))
    with pytest.raises(BadInput, match="has the hooks already"):
        hooks.hooked(tree)


@pytest.mark.needs("rsync")
def test_the_copy_follows_the_source_and_leaves_it_alone(tree, tmp_path):
    def contents(folder):
        return {file.relative_to(folder): file.read_bytes() for file in folder.rglob("*") if file.is_file()}

    def update():
        return workcopy.update(tree, copy, hooks.hooked(tree))

    copy = tmp_path / "copy/linux"
    for name in ("mm/old.c", "mm/kept.c", "mm/kept.o", ".config", ".git/HEAD", "include/generated/a.h"):
        put(tree / name, name)
    before, first = contents(tree), update()
    assert contents(tree) == before
    assert {str(name) for name in before.keys() - contents(copy).keys()} == {
        "mm/kept.o", ".config", ".git/HEAD", "include/generated/a.h"
    }  # fmt: skip
    times = {file: file.stat().st_mtime_ns for file in (copy / "mm/kept.c", copy / "mm/memory.c")}
    assert update() == first
    (tree / "mm/old.c").rename(tree / "mm/new.c")
    assert update() != first
    assert [(copy / name).exists() for name in ("mm/old.c", "mm/new.c")] == [False, True]
    assert times == {file: file.stat().st_mtime_ns for file in times}
    # As an archive would restore it.
    put(tree / "mm/kept.c", "mm/KEPT.c")
    os.utime(tree / "mm/kept.c", (0, 0))
    second = update()
    assert (copy / "mm/kept.c").stat().st_mtime_ns > times[copy / "mm/kept.c"]
    put(tree / "mm/memory.c", (tree / "mm/memory.c").read_text() + "int hooked_and_changed;\n")
    assert update() != second
