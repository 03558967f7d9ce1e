"""The proofs for Lelantus and CoWLight: a second solver, reachability, and faults in the encodings."""

from dataclasses import replace
from functools import cache

import pytest
import z3
from hardware.solvers import assert_confirmed, cvc5, proofs
from support import answer, check, cowcheck, deep_but, replace_once, variant

from cowcheck.engines.z3 import search
from cowcheck.questions import claims, verify

PROVED = {
    claim.name: replace(claim.design, properties=claim.properties or claim.design.properties)
    for claim in claims.load([claims.SHIPPED / "lelantus.toml", claims.SHIPPED / "cowlight.toml"])
    if claim.expect == "proved"
}


@cache
def plain_proofs(model):
    return proofs(variant(model))


# Between them, these have every system and link.
EVERY_SYSTEM = [
    "lelantus/proved",
    "lelantus-supplementary/saves-writes",
    "cowlight/proved",
    "cowlight-timing-paced/proved",
]


@pytest.mark.needs("cvc5")
@pytest.mark.parametrize("name", deep_but(EVERY_SYSTEM, PROVED))
def test_cvc5_confirms_the_proof(name):
    """A script that a variant shares with the plain design is confirmed there."""
    design = PROVED[name]
    confirmed = [] if name == f"{design.model}/proved" else plain_proofs(design.model)
    scripts = [script for script in proofs(design) if script not in confirmed]
    assert scripts
    for script in scripts:
        assert_confirmed(script)


@pytest.mark.needs("cvc5")
def test_cvc5_refutes_a_broken_design():
    assert "sat" in cvc5(proofs(variant("lelantus", major_bits=64))[0])


@pytest.mark.parametrize(
    "design",
    [
        variant("cowlight-two-cores"),
        variant(
            "lelantus-os-flush-ordered",
            ksm="eager",
            pins=True,
            mremap=True,
            lookup="exact",
            zero_page="freed",
        ),
    ],
    ids=["cowlight", "lelantus"],
)
def test_every_action_and_witness_is_reached(design):
    result = check(design, bounds={})
    assert (result.verdict, result.never_fired) == ("holds", [])
    assert result.witnesses and all(result.witnesses.values())


@pytest.mark.parametrize(
    ("design", "properties"),
    [(variant("cowlight-timing-repaired"), ()), (variant("lelantus"), ("write_bound",))],
    ids=["timing", "writes"],
)
def test_the_systems_on_request_reach_theirs(design, properties):
    result = check(design, *properties, bounds={})
    assert (result.verdict, result.never_fired) == ("holds", [])
    assert result.witnesses and all(result.witnesses.values())


def test_a_failed_induction_shows_the_state_and_the_step(write):
    design = write("early.toml", 'extends = "cowlight"\n[options]\nmerge_waits = "kept"\n')
    failed = answer("prove", design, "--property", "frames", exits=3)["failed_step"]
    assert failed["obligation"] == "replication: merge keeps 'a page is in one place'"
    assert any("logged as" in phrase for phrase in failed["state"])
    assert failed["step"][0].startswith("scanner: merges")
    freed = next(phrase[0] for phrase in failed["changes"] if phrase.endswith("is free"))
    assert f"logged[{freed}]" in failed["broken"] and f"free[{freed}]" in failed["broken"]


def test_a_failed_check_is_told_in_its_own_sentence(write):
    design = write("wide.toml", 'extends = "lelantus"\n[options]\nmajor_bits = 64\n')
    shown = cowcheck("prove", design, "--property", "layout", exits=3).stdout
    assert "controller: stores minor counter 63" in shown
    assert "! bit 512 is outside" in shown


def test_the_waits_in_terminates_are_the_actions_own(write):
    """A guard that no option adds makes a deadlock too: here the handler needs a page for the free list."""
    write(
        "hungry.py",
        "from cowcheck.hardware import Page, Replication\n"
        "class Hungry(Replication):\n"
        "    def post_fault(self, new):\n"
        "        super().post_fault(new)\n"
        "        self.require(Page.some(lambda page: self.before.free[page]))\n",
    )
    design = write("hungry.toml", 'extends = "cowlight"\nextension = "hungry.py"\n')
    bounds = ("--procs", 2, "--pages", 2, "--lines", 1)
    assert answer("check", design, *bounds, "--run-extensions", exits=1)["violated"] == ["terminates"]


@pytest.mark.parametrize("name", deep_but(["lelantus-no-bump"], ["lelantus-ksm", "lelantus-no-bump"]))
def test_the_plain_search_finds_as_short_a_trace(name):
    reduced, plain = (check(variant(name), bounds={}, reduction=on) for on in (True, False))
    assert len(reduced.trace.steps) == len(plain.trace.steps)


def test_a_trace_that_does_not_replay_is_no_answer(monkeypatch):
    run = search.Unrolling.run

    def without_a_step(self, model):
        found = run(self, model)
        return type(found)(found.origin, [found.moves[0], *found.moves[2:]])

    monkeypatch.setattr(search.Unrolling, "run", without_a_step)
    result = check(variant("lelantus-ksm"), bounds={})
    assert result.verdict == "inconclusive"
    assert "does not replay" in result.reason


def test_unknown_is_no_answer(monkeypatch):
    monkeypatch.setattr(z3.Solver, "check", lambda *_: z3.unknown)
    assert check(variant("cowlight"), bounds={}).verdict == "inconclusive"
    assert verify.prove(variant("cowlight"), 60).verdict == "unproved"


def test_a_timeout_is_no_answer():
    assert "out of time" in answer("check", "cowlight", "--steps", "60", "--timeout", "1", exits=3)["reason"]


def test_a_hardware_trace_is_saved_and_shown(write):
    result = answer("check", "lelantus-ksm", exits=1)
    assert "KSM merges" in cowcheck("show", result["trace"]).stdout


# The file, its text, and what replaces that. The proof of the design of that folder must then fail.
FAULTS = {
    "a write leaves the line uncopied": ("lelantus/controller", "self.copied[page, line] = True", "pass"),
    "page_copy keeps the old lines": ("lelantus/controller", "self.copied[dst, L] = False", "pass"),
    "fork leaves the parent writable": ("lelantus/kernel", "self.writable[parent] = False", "pass"),
    "a live frame is allocated": ("lelantus/kernel", "self.require(~self.live[page])", "pass"),
    "a write reuses a minor counter": (
        "lelantus/counters",
        "minor + 1, minor + times",
        "minor, minor + times",
    ),
    "an eviction drops dirty data": ("lelantus/cached_pages", "self.uncopied[line] = False", "pass"),
    "the walker leaves its page listed": ("cowlight/hardware", "self.listed[new] = False", "pass"),
    "a landing copies nothing": (
        "cowlight/hardware",
        "self.data[source, line, W]",
        "self.data[page, line, W]",
    ),
    "a request stays wanted": ("cowlight/hardware", "self.wanted[page, line] = False", "pass"),
    "the handler keeps the reference": ("cowlight/kernel", "True\n        self.drop(p, old)", "True"),
    "a merge does not compare": (
        "cowlight/kernel",
        "duplicate != kept, self.data[duplicate, L, W] == self.data[kept, L, W]",
        "duplicate != kept",
    ),
    "a fill misses its mark": ("lelantus/reclamation", "self.uncopied[line] = False", "pass"),
    "fork does not link the child": (
        "lelantus/reverse_map",
        "self.page_family[X, child] = self.page_family[X, parent]",
        "pass",
    ),
    "an overflow resets no counter": ("lelantus/writes", "self.reencrypt(others, reset)", "pass"),
    "a fork lets the child store to text": (
        "cowlight/kernel",
        "self.writable[child] = ~self.read_only[parent]",
        "pass",
    ),
    "a freed page keeps its source": (
        "lelantus/page",
        "self.linked = False\n        self.defined[L] = False",
        "self.defined[L] = False",
    ),
    "a fault takes two pages": ("cowlight/timing", "self.pages_used[run] += 1", "self.pages_used[run] += 2"),
}
# The claim that must fail, where it is not that of the plain design.
JUDGED_BY = {
    "lelantus/reverse_map": "lelantus/anon-vma",
    "lelantus/writes": "lelantus-supplementary/saves-writes",
    "cowlight/timing": "cowlight-timing-paced/proved",
}


@pytest.mark.parametrize(
    "fault", deep_but(["a write leaves the line uncopied", "a fault takes two pages"], FAULTS)
)
def test_the_suite_catches(fault, package):
    module, right, wrong = FAULTS[fault]
    replace_once(package / f"smt/{module}.py", right, wrong)
    result = answer(
        "suite",
        JUDGED_BY.get(module, f"{module.partition('/')[0]}/proved"),
        "--timeout=120",
        exits=1,
        PYTHONPATH=str(package.parent),
    )
    assert "cannot show that" in result["claims"][0]["message"]
