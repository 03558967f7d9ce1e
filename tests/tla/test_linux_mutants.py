"""diff flags every one-clause change to Linux 6.12 that a wider, slower search refutes."""

from dataclasses import replace
from random import Random

import pytest
from support import CORE, TIMEOUT, check, variant

from cowcheck.core.model import Request
from cowcheck.questions import diff, mutants
from cowcheck.systems.cow import issues, scenario
from cowcheck.systems.cow.playing.play import play
from cowcheck.systems.cow.search import plan

pytestmark = pytest.mark.needs("java")

LINUX = variant("linux-6.12", features=CORE)
MUTANTS = {f"{each.target}: {each.text}": each for each in mutants.generate(LINUX)}
SAMPLE = Random(12).sample(sorted(MUTANTS), 6)
# Processes, pages, pins, features and focus: small bounds searched in full, and larger ones than diff has.
WIDER = [
    (2, 1, 1, LINUX.features, False),
    (3, 2, 1, LINUX.features, True),
    (2, 2, 2, LINUX.features, True),
    (4, 1, 2, LINUX.features, True),
    (2, 2, 1, ("pins", "get", "thp"), False),
    (2, 2, 1, ("get", "mprotect", "thp"), False),
]


def is_refuted(mutant):
    design = replace(mutant, known=issues.shared_with(LINUX, mutant))
    for procs, pages, pins, features, focus in WIDER:
        bounds = {"procs": procs, "pages": pages, "pins": pins}
        sliced = replace(design, features=features)
        verdict = check(sliced, bounds=bounds, focus=focus, except_known=True, sequel=False).verdict
        assert verdict != "inconclusive"
        if verdict == "violated":
            return True
    return False


def assert_diff_is_right(mutant):
    found = diff.compare(LINUX, mutant, Request(timeout=TIMEOUT), use_cache=True)
    print(f"exit {found.exit_code}, broken: {found.broken}")
    if found.exit_code != 1:
        assert not is_refuted(mutant), "a false pass"
        waives_more = found.asks_less == ["its waiver, may_go_stale, exempts more references"]
        assert found.exit_code == (3 if waives_more else 0), found.reasons
        return
    runs = [scenario.parse(found.new.results[name].trace.scenario, name) for name in found.broken]
    for name, on_new, on_old in zip(found.broken, play(mutant, runs), play(LINUX, runs), strict=True):
        assert name in on_new.violated
        assert name not in on_old.violated


@pytest.mark.parametrize(
    "name", [name if name in SAMPLE else pytest.param(name, marks=pytest.mark.deep) for name in MUTANTS]
)
def test_a_mutant(name, lasting_cache):
    assert_diff_is_right(MUTANTS[name].design)


def test_a_diff_that_never_has_two_pages_is_found_out(monkeypatch):
    monkeypatch.setattr(plan, "joins_pages", lambda _: False)
    monkeypatch.setattr("cowcheck.smt.cop.steering._LARGER", [])
    with pytest.raises(AssertionError, match="a false pass"):
        assert_diff_is_right(
            variant("linux-6.12", features=CORE, writable_on_mprotect="(exclusive && !hugetlb) || large")
        )
