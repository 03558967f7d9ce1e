"""diff and mutate."""

import re
from pathlib import Path

import pytest
from support import SAFE, UNSAFE, answer, cowcheck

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


def test_what_is_not_settled_exits_3(write):
    late = write("x.toml", 'extends = "relcop"\n[rules]\nreuse_on_write = "exclusive || mapcount == 40"')
    found = answer("diff", "relcop", late, "--procs", "4", "--timeout", "2", exits=3)
    assert found["unsettled"] and not found["broken"]
    assert found["proof"] == {"old": "proved", "new": "unproved"}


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
