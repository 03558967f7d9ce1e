"""The interface that `import cowcheck` offers."""

import pytest
from support import SAFE, SMALLEST, UNSAFE

import cowcheck

pytestmark = pytest.mark.quick

LOST_WRITE = "parent: pin rw as p\nparent: fork child\nparent: write 1\np: read\n"


@pytest.mark.needs("java")
def test_a_change_is_proved_checked_compared_and_played(write):
    safe, unsafe = cowcheck.load_design(write("safe.toml", SAFE)), write("unsafe.toml", UNSAFE)
    assert (cowcheck.prove(safe).verdict, cowcheck.prove(unsafe).verdict) == ("proved", "unproved")
    assert cowcheck.check(safe, bounds=SMALLEST).verdict == "holds"
    assert cowcheck.check("unsafe.toml", properties="cop").violated == ["cop"]

    scenario = cowcheck.load_scenario(write("lost.cow", LOST_WRITE))
    assert (cowcheck.run(scenario, safe).reads, cowcheck.run("lost.cow", unsafe).reads) == ([1], [0])
    change = cowcheck.diff(safe, unsafe, properties=["cop"], bounds=SMALLEST)
    assert (change.broken, change.exit_code) == (["cop"], 1)


@pytest.mark.needs("java")
def test_a_new_violation_comes_before_a_known_one(write):
    rule = 'writable_on_mprotect = "!exclusive && mapcount == 3"'
    changed = write("x.toml", f'extends = "linux-6.12"\nfeatures = ["get", "mprotect"]\n[rules]\n{rule}')
    assert cowcheck.check(changed).trace.steps[-1].action == "mprotect"


def test_bad_input_is_an_exception_with_its_place(write):
    with pytest.raises(cowcheck.BadInput, match=r"x\.cow:1: .*did you mean 'write'"):
        cowcheck.load_scenario(write("x.cow", "parent: wirte 1"))
    with pytest.raises(cowcheck.BadInput, match="did you mean 'inv1'"):
        cowcheck.check("relcop", properties=["inv11"])
    with pytest.raises(cowcheck.BadInput, match="give a design or a kernel"):
        cowcheck.run(write("y.cow", LOST_WRITE))
    with pytest.raises(cowcheck.BadInput, match="unknown kernel"):
        cowcheck.run("y.cow", kernel="2.6")
