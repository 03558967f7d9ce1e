"""The cost table of `diff`."""

import time
from random import Random

import pytest
from support import TIMEOUT, variant

from cowcheck.core.errors import NoAnswer
from cowcheck.core.vocabulary import FEATURES
from cowcheck.systems.cow import scenario
from cowcheck.systems.cow.playing import cost, endings
from cowcheck.systems.cow.playing.cost import Difference
from cowcheck.systems.cow.playing.play import play

pytestmark = pytest.mark.needs("java")

FORK_AND_EXIT = ("parent: fork brief", "brief: exit")


def compare(old, new, *extra, timeout=TIMEOUT):
    return cost.compare(old, new, timeout, lambda _: None, extra)


def test_a_change_to_hugetlb_reuse_shows():
    old = variant("linux-6.12")
    rule = f"hugetlb ? exclusive || refcount == 1 : {old.rules['reuse_on_write']}"
    found = compare(old, variant("linux-6.12", reuse_on_write=rule))
    assert (
        Difference(("memory hugetlb", *FORK_AND_EXIT, "parent: write 1 with transient"), (0, 1), (1, 1))
        in found
    )
    assert {difference.lines[0] for difference in found} == {"memory hugetlb"}


def test_a_change_to_large_folio_reuse_shows_and_so_do_the_users_scenarios():
    lines = ("memory thp", "parent: mprotect", *FORK_AND_EXIT, "parent: write 1")
    mine = scenario.parse("\n".join([*lines, "parent: write 1 at 7"]), "mine.cow")
    same = scenario.parse("parent: fork child\nparent: write 1", "same.cow")
    found = compare(variant("linux-6.12"), variant("folio-accounting"), same, mine)
    assert found[0] == Difference(("mine.cow",), (2, 2), (0, 2), own=True)
    assert Difference(lines, (1, 1), (0, 1)) in found


def test_a_change_that_only_adds_a_fault_shows():
    found = compare(variant(), variant(writable_on_mprotect="false"))
    assert found[0] == Difference(("parent: mprotect", "parent: write 1"), (0, 0), (0, 1))


@pytest.mark.parametrize(
    "designs",
    [
        [variant("linux-6.12"), variant("linux-5.8", **variant("linux-6.12").options)],
        [variant("precopy"), variant("precopy", precopy_installs=False, share_on_fork="false")],
    ],
    ids=["other rules", "other options"],
)
def test_counting_agrees_with_playing(designs):
    sample = Random(1).sample(list(cost._scenarios(FEATURES)), 100)
    scenarios = [scenario.parse("\n".join(lines), "x") for lines in sample]
    counted = endings.costs(designs, scenarios, TIMEOUT)
    assert counted == [[(each.copies, each.faults) for each in play(design, scenarios)] for design in designs]
    assert counted[0] != counted[1]


def test_one_limit_is_shared_by_every_run(monkeypatch):
    def slow_play(*_):
        time.sleep(1)
        return []

    limits = []

    def copies(_designs, _scenarios, timeout):
        limits.append(timeout)
        raise NoAnswer("out of time")

    monkeypatch.setattr(cost, "play", slow_play)
    monkeypatch.setattr(endings, "costs", copies)
    with pytest.raises(NoAnswer):
        compare(variant("relcop"), variant("nocop"), timeout=100)
    assert limits[0] <= 98
