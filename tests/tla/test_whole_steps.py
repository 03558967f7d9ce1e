"""Steps on a whole huge entry: in the scenarios of counterexamples, and from one block to the other."""

import pytest
from kernel.shorthand import parse
from support import TIMEOUT, check, variant

from cowcheck.core.errors import BadInput
from cowcheck.linux.reproducer import writer
from cowcheck.systems.cow import scenario
from cowcheck.systems.cow.playing.play import play

pytestmark = [pytest.mark.quick, pytest.mark.needs("java")]

# For each step: its feature, and a change whose harm takes that step.
FAULTS = {
    "track whole": ("tracking", {"keep_mark_on_pmd_split": "false"}),
    "untrack whole": ("tracking", {"writable_on_untrack": "pmd"}),
    "roundtrip remap": ("remap", {"writable_on_remap": "pmd || pte_writable"}),
    "roundtrip move": ("remap", {"move_on_request": "pmd"}),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_counterexample_with_a_whole_step_plays_and_exports(name):
    feature, change = FAULTS[name]
    broken = variant(features=("thp", feature), **change)
    found = scenario.parse(check(broken, bounds={"procs": 2, "pages": 2, "pins": 1}).trace.scenario, "x")
    assert name in [step.operation.name for step in found.steps]
    assert [bool(play(each, [found])[0].violated) for each in (broken, variant())] == [True, False]
    assert writer.write([found], TIMEOUT)


def played(text, **changes):
    return play(variant("linux-7.3", **changes), [parse("x", text)])[0]


def last_entry(playback, page):
    return playback.moments[-1].state.pte[playback.holder("parent", page)]


@pytest.mark.parametrize("verb", ["remap", "move"])
def test_only_the_whole_form_keeps_a_huge_entry(verb):
    for step, stays_huge in ((f"{verb} whole", True), (verb, False)):
        playback = played(f"memory thp; write 1; {step} to 512; read at 512")
        assert (playback.reads, last_entry(playback, 512)["pmd"]) == ([1], stays_huge)


def test_a_shared_huge_page_stays_where_it_is_unless_the_rule_is_careless():
    text = "memory thp; write 1; fork c; move whole to 512; read; write 2 at 512; c: read"
    assert played(text).reads == [1, 1]
    assert played(text, move_on_request="true").reads == [0, 2]


@pytest.mark.parametrize(("parting", "stays_clean"), [("", True), ("protect ro at 1; ", False)])
def test_a_page_table_of_one_mapping_moves_with_its_entries_as_they_are(parting, stays_clean):
    playback = played(f"memory thp; write 1; split; {parting}track soft; remap whole to 512")
    assert last_entry(playback, 512)["soft"] == stays_clean


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("remap whole to 1", "write 'to 512'"),
        ("map anon at 600; move whole to 512", "already maps page 600"),
        ("remap whole to 512; read at 3", "its page 3 is unmapped"),
        ("read at 512", "its page 512 is unmapped"),
        ("read at 1024", "above the limit"),
    ],
)
def test_a_block_moves_only_to_the_other_and_only_if_that_is_unmapped(text, said):
    with pytest.raises(BadInput, match=said):
        parse("x", text)
