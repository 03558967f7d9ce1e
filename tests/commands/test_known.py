"""Known issues in check, prove, mutate and diff."""

import json
import re
from pathlib import Path

import pytest
from support import SAFE, answer, answers, cowcheck

pytestmark = pytest.mark.needs("java")

FORK, HUGETLB = "fork-shares-writable-get", "hugetlb-reuse-under-get"
# The features that the known issues of Linux 6.12 need, and no more.
LINUX = 'extends = "linux-6.12"\nfeatures = ["pins", "get", "hugetlb"]\n'
BY_MAPCOUNT = '[rules]\nreuse_on_write = "exclusive || mapcount == 1"\n'
BY_REFCOUNT = '[rules]\nreuse_on_write = "exclusive || refcount == 1"\n'


def issue(name, rule, says_yes, when):
    keys = {"says": "It is so.", "rule": rule, "answer": says_yes, "when": when}
    return f"[known.{name}]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items())


def test_check_says_that_every_violation_is_known(write, own_cache):
    design = write("x.toml", LINUX)
    result = answer("check", design, exits=1)
    assert (result["verdict"], result["other"], result["known"]) == ("violated", "holds", [FORK, HUGETLB])
    for found in result["known_violations"].values():
        assert {"isolation", "coherence"} & set(found["violated"])
        assert answers("run", found["scenario"], "--design", design, exits=1)[0]["verdict"] == "violated"
    assert list(result["known_violations"]) == [FORK, HUGETLB]
    assert "there is no other" in cowcheck("check", design, exits=1).stdout
    past = answer("check", design, "--except-known")
    assert (past["verdict"], past["known"], past["known_met"]) == ("holds", [FORK, HUGETLB], [FORK, HUGETLB])


def test_check_shows_a_new_violation_before_a_known_one(write, own_cache):
    design = write("x.toml", LINUX + BY_MAPCOUNT)
    result = answer("check", design, exits=1)
    assert (result["other"], result["length"]) == ("violated", 4)
    assert "hugetlb" not in Path(result["scenario"]).read_text()
    assert answer("check", design, "--except-known", exits=1)["scenario"] == result["scenario"]
    assert "This is a new violation" in cowcheck("check", design, exits=1).stdout


def test_an_issue_that_no_search_meets_is_named(write):
    shown = cowcheck("check", write("x.toml", LINUX + BY_REFCOUNT), "--except-known", "--procs", "2").stdout
    assert f"Known issues that no search ran into: {HUGETLB}\n" in shown


def test_an_issue_about_short_pins_does_not_hide_long_ones(write):
    text = SAFE + '[rules]\nunshare_on_read_pin = "false"\n'
    text += issue("short", "unshare_on_read_pin", False, "!longterm")
    assert "cop" in answer("check", write("x.toml", text), "--except-known", exits=1)["violated"]
    answer("prove", "x.toml", "--except-known", exits=3)


def test_prove_and_mutate_look_past_an_issue(write):
    design = write("x.toml", 'extends = "linux-6.1"\nfeatures = ["pins", "zero"]\n')
    assert answer("prove", design, exits=3)["known"] == []
    assert len(answer("prove", design, "--except-known")["known"]) == 3
    assert "--except-known" in cowcheck("mutate", design, "--procs", "2", exits=1).stderr
    found = answer("mutate", design, "--except-known", "--rule", "share_on_fork", "--procs", "2")
    assert len(found["known"]) == 3
    assert "always yes" in [row["change"] for row in found["unsafe"]]
    assert "always no" in [row["change"] for row in found["proved"]]


def test_diff_says_which_issue_was_fixed_and_when_it_returns(write, own_cache):
    old, new = write("old.toml", LINUX), write("new.toml", LINUX + BY_REFCOUNT)
    found = answer("diff", old, new)
    assert (found["known_fixed"], found["broken"]) == ([HUGETLB], [])
    assert f"Known issues that are fixed: {HUGETLB}." in cowcheck("diff", old, new).stdout
    back = answer("diff", new, old, exits=1)
    assert (back["known_fixed"], back["broken"]) == ([], ["inv4", "cop", "isolation"])


def test_an_issue_that_the_old_design_never_reaches_excuses_nothing(write):
    """Both answer alike in the issue's step. Only another rule keeps the old one away from it."""
    base = 'extends = "relcop"\nfeatures = ["get"]\n[options]\nwritable_gets = false\n'
    base += issue("reuse", "reuse_on_write", True, "foreign_gets > 0") + BY_MAPCOUNT
    old, new = write("old.toml", base + 'share_on_fork = "false"'), write("new.toml", base)
    assert "isolation" in answer("diff", old, new, "--property", "isolation", exits=1)["broken"]


def test_an_issue_excuses_only_the_answer_that_the_old_rule_gave(write):
    base = SAFE + issue("wide", "reuse_on_write", True, "!exclusive")
    old, new = write("old.toml", base), write("new.toml", base + '[rules]\nreuse_on_write = "true"')
    assert answer("check", new, "--except-known", "--procs", "2")["verdict"] == "holds"
    assert "inv1" in answer("diff", old, new, exits=1)["broken"]


def test_dropping_a_declaration_breaks_nothing(write):
    new = write("new.toml", f"{LINUX}[known]\n{FORK} = false")
    assert answer("diff", write("old.toml", LINUX), new)["known_fixed"] == []


ASKING_LESS = {
    "fewer features, lacking pins": 'features = []\n[rules]\nshare_on_fork = "true"',
    "exempts more references": 'may_go_stale = "longterm"',
    "switches off false_pins": "[options]\nfalse_pins = false",
    "drops the property inv2": 'properties = ["inv1"]',
    "adds the known issue mine": '[rules]\nshare_on_fork = "true"\n'
    + issue("mine", "share_on_fork", True, "pins"),
}


@pytest.mark.parametrize("why", ASKING_LESS)
def test_a_design_that_asks_less_gets_no_pass(write, why):
    old, new = write("old.toml", SAFE), write("new.toml", f'extends = "old.toml"\n{ASKING_LESS[why]}')
    found = answer("diff", old, new, exits=3)
    assert found["broken"] == []
    assert why in found["reasons"][0]


def test_a_wider_issue_asks_less_and_another_spelling_does_not(write):
    old = write("old.toml", LINUX)
    wider = write("wider.toml", LINUX + issue(FORK, "share_on_fork", True, "gets > 0"))
    assert f"widens the known issue {FORK}" in answer("diff", old, wider, exits=3)["reasons"][0]
    same = 'may_go_stale = "!(write || (!get && (anon || longterm)))"\n'
    same += issue("renamed", "share_on_fork", True, "!pins && write_gets >= 1")
    assert answer("diff", old, write("same.toml", LINUX + same))["reasons"] == []


def test_an_undeclared_failure_could_hide_a_new_one(write, own_cache):
    base = 'extends = "linux-5.19"\nfeatures = ["get"]\n'
    old, new = write("old.toml", base), write("new.toml", base + BY_REFCOUNT)
    shown = cowcheck("diff", old, new, exits=3).stdout
    assert "cannot tell" in shown and "nothing broken" not in shown
    assert "does not declare" in re.sub(r"\s+", " ", shown)
    assert answer("diff", old, write("copy.toml", base))["still_violated"]


def test_a_run_that_the_failing_old_design_lacks_is_broken(write):
    """The shortest leak of both is a fork under a writable reference."""
    base = 'extends = "linux-5.19"\nfeatures = ["get"]\n'
    old, new = write("old.toml", base), write("new.toml", base + BY_MAPCOUNT)
    found = answer("diff", old, new, "--property", "isolation", exits=1)
    assert found["verdicts"]["isolation"] == {"old": "violated", "new": "violated"}
    assert (found["broken"], found["still_violated"]) == (["isolation"], [])
    run = found["traces"]["isolation"].replace(".itf.json", ".cow")
    assert answers("run", run, "--design", old)[0]["verdict"] == "holds"
    assert answers("run", run, "--design", new, exits=1)[0]["violated"] == ["isolation"]
