"""The compiled engine against TLC, on the same TLA+."""

import shutil
from dataclasses import replace
from functools import cache

import pytest
from engine import comparing
from engine.comparing import SEARCHES, by_program, by_tlc, of_linux
from support import TIMEOUT, answer, check, replace_once, variant

from cowcheck.core import itf
from cowcheck.core.space import Layout
from cowcheck.core.vocabulary import FEATURES
from cowcheck.engines.compiled import build, builtins
from cowcheck.engines.compiled.actions import Actions
from cowcheck.host.paths import MODELS
from cowcheck.linux.conform import generate
from cowcheck.systems.cow import operations, programs, scenario
from cowcheck.systems.cow.playing.play import play
from cowcheck.systems.cow.search import plan

pytestmark = [pytest.mark.full, pytest.mark.needs("java", "c++"), pytest.mark.xdist_group("engine")]

# Too large for TLC, each with how far to go and how many of its steps to pass over for one sample.
LARGE = {
    "every feature": (of_linux(" ".join(FEATURES), plan.TWO_PAGES, pursued=None), 5, 997),
    "a deep triple": (of_linux("swap thp tracking", plan.TWO_PAGES), 0, 1499),
    "many holders": (of_linux("pins get ksm swap lazyfree", Layout(4, 1, 3)), 9, 997),
}


@pytest.mark.parametrize("name", SEARCHES)
def test_both_count_the_same_states_and_decisions(engine, name):
    finished, states, *_ = found = by_program(engine, name)
    assert found == by_tlc(name) == by_program(engine, name, workers=3)
    assert finished and states > 20


def test_those_searches_have_every_feature_and_action(engine):
    printed = (dict(each) for name in SEARCHES for each in by_program(engine, name)[2])
    assert {each["fired"][0] for each in printed if "fired" in each} == set(operations.actions(FEATURES))
    assert {name for asked in SEARCHES.values() for name in asked.space.features} == set(FEATURES)


@cache
def sampled(engine, name):
    """Some states, spread over the search, and their successors in TLC."""
    asked, steps, every = LARGE[name]
    met = comparing.samples(engine, asked, most_steps=steps, sampling=every)
    states = met[:: len(met) // 60]
    return states, comparing.successors_by_tlc(asked, states)


def differ_in_successors(engine, executable, name):
    states, expected = sampled(engine, name)
    assert len(expected) > 200
    return comparing.successors(executable, LARGE[name][0], states) != expected


@pytest.mark.parametrize("name", LARGE)
def test_both_take_the_same_steps_from_states_of_a_large_search(engine, name):
    assert not differ_in_successors(engine, engine, name)


def forget_the_last_disjunct(monkeypatch, _folder):
    right = Actions.statements

    def wrong(actions, node, names, then):
        is_long = node.name == "$DisjList" and len(node.operands) > 3
        return right(actions, replace(node, operands=node.operands[:-1]) if is_long else node, names, then)

    monkeypatch.setattr(Actions, "statements", wrong)


def take_at_most_for_less(monkeypatch, _folder):
    monkeypatch.setitem(builtins.BUILTINS, "<", builtins.BUILTINS["\\leq"])


def misread_a_rule(monkeypatch, folder):
    runtime = shutil.copytree(build.RUNTIME, folder / "runtime")
    replace_once(runtime / "formulas.hpp", "operand(0) + operand(1)", "operand(0) - operand(1)")
    monkeypatch.setattr(build, "RUNTIME", runtime)


@pytest.mark.parametrize("fault", [forget_the_last_disjunct, take_at_most_for_less, misread_a_rule])
def test_a_fault_in_the_compiler_fails_both_comparisons(engine, fault, monkeypatch, tmp_path):
    sampled(engine, "every feature"), by_tlc("a large folio")
    fault(monkeypatch, tmp_path)
    monkeypatch.setattr(build, "cache_dir", lambda _: tmp_path)
    faulty = build.executable(programs.search(), TIMEOUT, flags=[*build.FLAGS, "-O0"])
    assert any(by_program(faulty, name) != by_tlc(name) for name in SEARCHES)
    try:
        assert any(differ_in_successors(engine, faulty, name) for name in LARGE)
    except AssertionError as failure:
        assert ".tla:" in str(failure), "it must differ, or stop where it has gone wrong"


def playbacks(design, scenarios):
    return [
        [
            (each.step, each.faults, comparing.frozen(each.broken), comparing.frozen(each.state.variables))
            for each in played.moments
        ]
        for played in play(design, scenarios, TIMEOUT)
    ]


def test_both_play_scenarios_alike(request):
    design = variant("linux-7.3")
    scenarios = [*scenario.load_all([MODELS / "scenarios"]), *generate.at_random(60, seed=3)]
    compiled = playbacks(design, scenarios)
    request.getfixturevalue("on_tlc")
    assert compiled == playbacks(design, scenarios)


def test_both_write_the_same_trace():
    dumped = [itf.dump(check(variant("nocop"), engine=engine).trace) for engine in ("compiled", "tlc")]
    first, second = (comparing.frozen(itf.decode(each["states"])) for each in dumped)
    assert first == second
    assert dumped[0]["#meta"]["cowcheck"]["scenario"] == dumped[1]["#meta"]["cowcheck"]["scenario"]


def test_the_flag_picks_tlc_for_the_same_searches(write):
    design = write("x.toml", 'extends = "relcop"\nfeatures = ["mprotect", "zero"]')
    usual, chosen = answer("check", design), answer("check", design, "--engine", "tlc")
    assert (usual["engine"], chosen["engine"]) == ("compiled", "tlc")
    assert [made["states"] for made in usual["searches"]] == [made["states"] for made in chosen["searches"]]
