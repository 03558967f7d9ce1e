"""Each property breaks in every way that its sentence has, and holds on the design without the fault."""

import pytest
from support import check, variant

from cowcheck.smt import cop
from cowcheck.systems.cow import scenario
from cowcheck.systems.cow.playing.play import play

pytestmark = [pytest.mark.quick, pytest.mark.needs("java")]

# The property, the features, and the fault.
FAULTS = {
    "a forced store into a read-only shared file": (
        "no_forbidden_store",
        "permissions file",
        {"allow_write_fault": "may_write || forced"},
    ),
    "a forced store fails in a writable mapping": (
        "no_denied_store",
        "permissions mprotect",
        {"allow_write_fault": "may_write && !forced"},
    ),
    "a forced store passes a mark in a writable mapping": (
        "no_unnoticed_store",
        "permissions tracking",
        {"notify_on_write": "!(forced && may_write)"},
    ),
    "or on an empty entry": (
        "no_unnoticed_store",
        "permissions tracking discard",
        {"notify_on_write": "!(forced && absent)"},
    ),
    "MADV_FREE refuses a page of its own": (
        "no_ignored_advice",
        "lazyfree",
        {"free_on_lazyfree": "!page_dirty"},
    ),
    "swap-in copies a page of its own": ("no_needless_copy", "swap", {"copy_on_swapin": "true"}),
}
ALONE = {"procs": 1, "pins": 0}


@pytest.mark.parametrize("case", FAULTS)
def test_a_fault_breaks_its_property(case):
    name, features, fault = FAULTS[case]
    faulty = variant(features=features.split(), **fault)
    found = check(faulty, name, bounds=ALONE)
    assert found.violated == [name]
    assert name in play(faulty, [scenario.parse(found.trace.scenario, case)])[0].violated
    assert check(variant(features=features.split()), name, bounds=ALONE).verdict == "holds"
    assert name not in cop.prove(faulty, 60).proved


def test_a_store_can_be_wrong_in_two_ways_and_through_a_reference():
    reckless = variant(
        writable_on_untrack="true", may_upgrade="true", writable_on_mprotect="true", permit_on_fork="true"
    )
    scripts = {
        "parent: track\nparent: protect ro\nparent: write 1": ["no_forbidden_store", "no_unnoticed_store"],
        "parent: protect ro\nparent: fork c\nc: pin rw as p\np: write 1": ["no_forbidden_store"],
    }
    for steps, broken in scripts.items():
        [wrong], [right] = (play(each, [scenario.parse(steps, "x")]) for each in (reckless, variant()))
        assert (sorted(wrong.violated), right.violated) == (broken, [])


def test_mremap_need_not_unmerge_a_mapping_that_was_never_offered_to_ksm():
    steps = "check no_ignored_advice\nparent: fork c\nc: merge\nparent: unmap at 1\nparent: remap to 1"
    assert play(variant("linux-7.3"), [scenario.parse(steps, "x")])[0].violated == []
