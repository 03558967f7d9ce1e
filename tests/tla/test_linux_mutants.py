"""diff flags every one-clause change to Linux 6.12 that a wider, slower search refutes."""

from dataclasses import replace
from random import Random

import pytest
from support import CORE, TIMEOUT, check, variant

from cowcheck.core.model import Request
from cowcheck.questions import diff, mutants
from cowcheck.systems.cow import leniency, scenario
from cowcheck.systems.cow.playing.play import play
from cowcheck.systems.cow.search import plan

pytestmark = [pytest.mark.full, pytest.mark.needs("java")]

LINUX = variant("linux-6.12", features=CORE)
# With all those features the wider searches take long, so CI draws its sample from these.
SMALL = variant("linux-6.12", features=["pins", "get", "mprotect", "ksm", "hugetlb"])
# Processes, pages, pins, features and focus: small bounds searched in full, and larger ones than diff has.
WIDER = [
    (2, 1, 1, CORE, False),
    (3, 2, 1, CORE, True),
    (2, 2, 2, CORE, True),
    (4, 1, 2, CORE, True),
    (2, 2, 1, ("pins", "get", "thp"), False),
    (2, 2, 1, ("get", "mprotect", "thp"), False),
]


def mutants_of(design):
    return {f"{each.target}: {each.text}": each.design for each in mutants.generate(design)}


def is_refuted(old, mutant):
    design = replace(mutant, known=leniency.handed_on(old))
    for procs, pages, pins, features, focus in WIDER:
        if pages > 1 and "thp" not in old.features:
            continue
        bounds = {"procs": procs, "pages": pages, "pins": pins}
        sliced = replace(design, features=tuple(name for name in features if name in old.features))
        verdict = check(sliced, bounds=bounds, focus=focus, except_known=True, sequel=False).verdict
        assert verdict != "inconclusive"
        if verdict == "violated":
            return True
    return False


def assert_diff_is_right(old, mutant):
    found = diff.compare(old, mutant, Request(timeout=TIMEOUT), use_cache=True)
    print(f"exit {found.exit_code}, broken: {found.broken}")
    if found.exit_code != 1:
        assert not is_refuted(old, mutant), "a missed trace"
        waives_more = found.asks_less == ["its waiver, may_go_stale, exempts more references"]
        is_proved = found.new.proof.verdict == "proved"
        assert found.exit_code == (0 if is_proved and not waives_more else 3), found.reasons
        return
    runs = [scenario.parse(found.new.results[name].trace.scenario, name) for name in found.broken]
    for name, on_new, on_old in zip(found.broken, play(mutant, runs), play(old, runs), strict=True):
        assert name in on_new.violated
        assert name not in on_old.violated


@pytest.mark.deep
@pytest.mark.parametrize("name", mutants_of(LINUX))
def test_a_mutant(name, lasting_cache):
    assert_diff_is_right(LINUX, mutants_of(LINUX)[name])


@pytest.mark.parametrize("name", Random(12).sample(sorted(mutants_of(SMALL)), 8))
def test_a_mutant_with_fewer_features(name, lasting_cache):
    assert_diff_is_right(SMALL, mutants_of(SMALL)[name])


def test_a_diff_that_never_has_two_pages_is_found_out(monkeypatch):
    monkeypatch.setattr(plan, "_meetings", lambda *_: [])
    monkeypatch.setattr("cowcheck.smt.cop.steering._LARGER", [])
    features = ["pins", "mprotect", "thp"]
    mutant = variant("linux-6.12", features=features, writable_on_mprotect="(exclusive && !hugetlb) || large")
    with pytest.raises(AssertionError, match="a missed trace"):
        assert_diff_is_right(variant("linux-6.12", features=features), mutant)
