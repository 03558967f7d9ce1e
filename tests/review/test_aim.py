"""Which tests come near a change, by the paths that the unpatched kernel took."""

from pathlib import Path

import pytest

from cowcheck.linux.review import aim, flow, hunks, paths
from cowcheck.linux.review.patches import Edit
from cowcheck.linux.review.playing import Play
from cowcheck.linux.review.workshop import Build

pytestmark = pytest.mark.quick

# Line 2 is a condition. Line 3 is a call in one branch, 5 one in the other, and 6 comes after both.
DUMP = """\
ident=1, `choose' /cache/linux/mm/a.c:1:5-7:1
    block 0: 2:0004(fall)
    block 2: 3:0005(tree,fall) 4:0001(tree)
    block 3: 5:0004(fall) 1:0003(tree,fake)
    block 4: 5:0004(fall) 1:0003(tree,fake)
    block 5: 1:0001(tree)
    block 2:`/cache/linux/mm/a.c':1, 2
    block 3:`/cache/linux/mm/a.c':3
    block 4:`/cache/linux/mm/a.c':5
    block 5:`/cache/linux/mm/a.c':6
"""


@pytest.mark.parametrize(
    ("path", "lines"), [(0, []), (0b011, [2, 3, 6]), (0b101, [2, 5, 6]), (0b111, [2, 3, 5, 6])]
)
def test_a_path_leads_to_the_lines_of_its_branches(path, lines):
    function = flow.Function(Build(Path(), Path(), Path("/cache/objects"), ""), DUMP)
    passages = {line: function.passages("mm/a.c", [line]) for line in range(2, 8)}
    assert [line for line, some in passages.items() if any(each.admits(path) for each in some)] == lines


def test_a_path_lasts_until_its_guest_tells_of_another_or_ends():
    recorder = paths.Recorder(6)
    printed = ["a:0:31", "", "b:0:00", "a", "a:0:10", "c:0:31"]
    for number, words in enumerate(printed):
        recorder.add(Play(number, [f"paths {words}"], is_first_of_guest=number in (0, 4)))
    (packed,) = recorder.packed(["choose"])["choose"]
    assert paths.unpacked(*packed) == [0x13, 0x13, 0, 0x13, 1, 0x13]
    assert recorder.pioneers == {0, 4}


BASE = """\
#include <linux/mm.h>
#define LIMIT 4

static int first(int count)
{
	return from_header(count) > LIMIT;
}

int last(void)
{
	return first(1);
}
"""
HELPER = "static bool {}(long it)\n{{\n\treturn it;\n}}\n\nint last"


@pytest.mark.parametrize(
    ("old", "new", "is_contained"),
    [
        ("first(1)", "first(2)", True),
        ("int last", HELPER.format("helper"), True),
        ("#define", "#include <linux/swap.h>\n#define", True),
        ("int last(void)\n{", "#define MORE 2\nint last(void)\n{\n\tfirst(MORE);", True),
        ("LIMIT 4", "LIMIT 5", False),
        ("int last", HELPER.format("from_header"), False),
        ("#include", "#define DEBUG\n#include", False),
        ("int last", "#undef LIMIT\nint last", False),
        ("int last", "#if 0\nint last", False),
        ("\treturn from", "#undef LIMIT\n\treturn from", False),
    ],
)
def test_a_change_that_may_bear_on_other_functions_is_not_contained(old, new, is_contained):
    changed = hunks.of({"mm/a.c": Edit(BASE.encode(), BASE.replace(old, new).encode())})
    assert changed
    assert all(map(aim.is_contained, changed)) == is_contained
