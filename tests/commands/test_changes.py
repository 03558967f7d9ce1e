"""diff and mutate."""

import re
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import SAFE, UNSAFE, answer, cowcheck, variant

from cowcheck.views import marks

pytestmark = pytest.mark.needs("java")


def test_an_old_violation_hides_no_new_one(write, own_cache):
    stale = SAFE + 'properties = ["cop", "inv1"]\n[rules]\nunshare_on_read_pin = "false"\n'
    old, new = write("base/my @x.toml", stale), write("my @x.toml", stale + 'reuse_on_write = "true"\n')
    found = answer("diff", old, new, "--procs", "2", exits=1)
    assert (found["broken"], found["fixed"], found["still_violated"]) == (["inv1"], [], ["cop"])
    assert list(found["changes"]) == ["reuse_on_write"]
    assert Path(found["traces"]["inv1"]).exists()
    comment = cowcheck("diff", old, new, "--procs", "2", "--markdown", exits=1).stdout
    assert "| inv1 | holds | violated | BROKEN |" in comment
    assert re.search(r"property . my \S+ \(old\) . my \S+ \(new\)", comment)
    assert "inv1 is broken" in comment
    assert "@x" not in comment


def test_a_safe_change_shows_its_cost(write):
    found = answer(
        "diff", "relcop", write("x.toml", 'extends = "relcop"\n[rules]\nreuse_on_write = "exclusive"')
    )
    assert found["broken"] == []
    assert found["proof"] == {"old": "proved", "new": "proved"}
    lines = ["parent: fork brief", "brief: exit", "parent: write 1"]
    assert {"lines": lines, "old": 0, "new": 1} in found["costs"]
    assert found["faults"] == []


def test_a_change_may_cost_a_fault_and_no_copy(write):
    new = write("x.toml", 'extends = "linux-7.3"\n[rules]\nwritable_on_mprotect = "false"')
    found = answer("diff", "linux-7.3", new)
    assert any(each["new"] > each["old"] for each in found["faults"])


def test_what_is_not_settled_exits_3(write, replace_java):
    """The engine never answers, so the time runs out on a machine of any speed."""
    replace_java("exec sleep 600")
    late = write("x.toml", 'extends = "relcop"\n[rules]\nreuse_on_write = "exclusive || mapcount == 40"')
    found = answer("diff", "relcop", late, "--procs", "4", "--timeout", "5", "--engine", "tlc", exits=3)
    assert found["unsettled"] and not found["broken"]
    assert found["proof"] == {"old": "proved", "new": "unproved"}


def test_one_timeout_is_for_the_whole_diff(write, replace_java):
    """So large a heap makes the jobs take turns, and the first leaves no time for the others."""
    replace_java("exec sleep 600")
    late = write("x.toml", 'extends = "linux-6.12"\n[rules]\nreuse_on_write = "exclusive || mapcount == 40"')
    bounds = ["--procs", "4", "--pages", "3", "--engine", "tlc"]
    found = answer("diff", "linux-6.12", late, *bounds, "--timeout", "10", exits=3, COWCHECK_HEAP="1000g")
    assert "isolation" in found["unsettled"]
    assert found["costs"] is None


def test_a_fault_that_no_search_can_reach_gets_no_pass(write):
    new = write("new.toml", SAFE + '[rules]\nreuse_on_write = "exclusive || mapcount == 40"')
    found = answer("diff", write("old.toml", SAFE), new, exits=3)
    assert "larger counts" in found["reasons"][0]


def test_a_long_diff_stops_at_the_first_search_that_breaks_and_claims_nothing_of_the_rest(write):
    new = write("new.toml", 'extends = "linux-7.3"\n[rules]\nwritable_on_numa = "true"')
    found = answer("diff", "linux-7.3", new, exits=1)
    assert "isolation" in found["broken"]
    assert {verdicts["new"] for verdicts in found["verdicts"].values()} == {"violated", "inconclusive"}
    assert {verdicts["old"] for verdicts in found["verdicts"].values()} == {"proved"}


def test_a_long_diff_may_first_break_in_a_search_that_steering_added(write):
    base = 'extends = "relcop"\nfeatures = ["hugetlb", "numa"]\n'
    new = write("new.toml", base + '[rules]\nreuse_on_write = "exclusive || mapcount == 4"')
    assert "isolation" in answer("diff", write("old.toml", base), new, exits=1)["broken"]


def test_plain_output_fits_in_an_email_and_marks_the_change(write):
    rule = str(variant("linux-6.12").rules["reuse_on_write"])
    changed = rule.replace("refcount == 1 + in_swapcache", "mapcount == 1")
    new = write("mine.toml", f'extends = "linux-6.12"\n[rules]\nreuse_on_write = "{changed}"')
    shown = cowcheck("diff", "linux-6.12", new, "--procs", "2", exits=1).stdout
    lines = shown.splitlines()
    assert shown.isascii() and "\x1b" not in shown and "isolation is broken" in shown
    assert [line for line in lines if len(line) > 72 or line != line.rstrip() or line.startswith("---")] == []
    assert marked(lines) == ["refcount", "+ in_swapcache", "mapcount"]


def marked(lines):
    return [
        above[carets.start() : carets.end()]
        for above, line in pairwise(lines)
        for carets in re.finditer(r"\^+", line)
    ]


@given(*[st.lists(st.sampled_from(["ksm", "mapcount", "==", "||", "1", "(", ")"]), max_size=300)] * 2)
def test_a_patch_keeps_every_word_and_marks_any_change(was, now):
    lines = marks.patch("rule", " ".join(was), " ".join(now), 40)
    for sign, words in (("-", was), ("+", now)):
        shown = " ".join(line[1:] for side, line in lines if side == sign and line[0] == sign)
        assert shown.split()[2:] == words
    assert all(len(line) <= 40 for _, line in lines)
    if was == now:
        assert not marked([line for _, line in lines])


def test_a_users_scenario_joins_the_cost_table(write):
    new = write("x.toml", 'extends = "relcop"\n[rules]\nreuse_on_write = "exclusive"')
    write("mine/twice.cow", "parent: fork a\na: exit\nparent: write 1\nparent: write 1 at 1")
    found = answer("diff", "relcop", new, "--scenarios", "mine")
    assert found["costs"][0] == {"lines": ["mine/twice.cow"], "old": 0, "new": 2}


def test_diff_of_hardware_designs(write):
    found = answer("diff", "lelantus-no-bump", "lelantus", "--property", "fresh_pads")
    assert (found["fixed"], found["broken"]) == (["fresh_pads"], [])
    assert found["changes"] == {"bump_major": {"old": "false", "new": "true"}}


def test_mutants_fall_into_three_sorts(write):
    design = write(
        "x.toml", SAFE + '[rules]\nshare_on_fork = "!maybe_pinned || (mapcount == 1 && refcount == 0)"'
    )
    found = answer(
        "mutate", design, "--rule", "share_on_fork", "--procs", "2", "--property", "cop", "--jobs", "1"
    )
    unsafe = {row["change"]: row for row in found["unsafe"]}
    assert unsafe["drop `refcount == 0`"]["steps"] == ["pin", "fork"]
    assert "always no" in [row["change"] for row in found["proved"]]
    late = write("y.toml", SAFE + '[rules]\nreuse_on_write = "exclusive || mapcount == 40"')
    found = answer(
        "mutate", late, "--rule", "reuse_on_write", "--procs", "2", "--property", "inv1", "--jobs", "1"
    )
    assert "exclusive || mapcount >= 40" in [row["mutant"] for row in found["bounded"]]


def test_an_unsafe_design_is_not_mutated(write):
    assert (
        "Only a safe design"
        in cowcheck("mutate", write("x.toml", UNSAFE), "--property", "cop", exits=1).stderr
    )
