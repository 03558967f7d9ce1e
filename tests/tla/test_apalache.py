"""The files in apalache/ are what Apalache 0.62.1 wrote for these designs, with its folder's name cut."""

from pathlib import Path

import pytest
from support import SMALLEST, TIMEOUT, check, query, variant

from cowcheck.core.model import Request
from cowcheck.core.space import Space
from cowcheck.engines.tla import apalache, tlc
from cowcheck.host import process
from cowcheck.systems.cow import translate
from cowcheck.systems.cow.search import interpreted, plan, shortcuts, symbolic

SAFE, UNSAFE = variant(features=["pins"]), variant(features=["pins"], share_on_fork="true")
real = pytest.mark.needs("apalache-mc")


def recorded(name):
    return (Path(__file__).parent / "apalache" / name).read_text()


@pytest.fixture
def given(monkeypatch):
    """Checks a design with an Apalache that repeats what it is given."""

    def run(design, steps, code, output, trace=""):
        monkeypatch.setattr(apalache, "call", lambda *_: (process.Finished(code, output), trace))
        return check(design, bounds=SMALLEST | {"steps": steps}, engine="apalache")

    return run


def test_a_violation_gets_the_usual_trace(given):
    result = given(UNSAFE, 2, 12, recorded("violated.out"), recorded("violated.itf.json"))
    assert [step.action for step in result.trace.steps] == ["start", "pin", "fork"]
    assert "cop" in result.violated
    assert result.trace.bug_class == "wrong COW-sharing (Figure 4)"


def test_holds_says_that_the_length_is_bounded(given):
    result = given(SAFE, 1, 0, recorded("holds.out"))
    assert result.verdict == "holds"
    assert result.caveats[0].startswith("bounded length")


def test_a_few_steps_of_a_design_that_fails_an_obligation_are_no_answer(given):
    result = given(UNSAFE, 1, 0, recorded("holds.out"))
    assert result.verdict == "inconclusive"
    assert "fork_spares_pinned fails" in result.reason


@pytest.mark.parametrize(
    ("steps", "code", "name", "kept"),
    [(1, 120, "type-error", None), (2, 0, "holds", None), (1, 0, "holds", -400), (2, 12, "violated", None)],
    ids=["type error", "too short", "cut off", "no trace"],
)
def test_anything_else_is_no_answer(given, steps, code, name, kept):
    assert given(SAFE, steps, code, recorded(f"{name}.out")[:kept]).verdict == "inconclusive"


def searched(design, bodies):
    """What TLC finds, with some definitions replaced."""
    files = interpreted.files(query(design, Space(plan.SMALLEST, design.features)))
    definitions = "".join(f"Short{head} == {body}\n" for head, body in bodies.items())
    files["MC_relcop.tla"] = files["MC_relcop.tla"].replace("Searched ==", f"{definitions}Searched ==")
    for name in (head.partition("(")[0] for head in bodies):
        files["MC_relcop.cfg"] += f"CONSTANT {name} <- Short{name}\n"
    outcome = tlc.run(files, "MC_relcop", timeout=TIMEOUT, brief=True)
    assert outcome.finished or outcome.violated, outcome.failure
    return outcome.states, outcome.violated


def shortcuts_for(features):
    constants = translate.constants(variant(), plan.SMALLEST, features)
    return shortcuts.steps(features) | shortcuts.operators(features, constants)


@pytest.mark.needs("java")
@pytest.mark.parametrize("features", ["pins mprotect ksm migration zero file", "swap hugetlb", "tracking"])
def test_the_shortcuts_leave_the_states_as_they_are(features):
    design = variant(features=features.split())
    assert searched(design, shortcuts_for(design.features)) == searched(design, {})


@pytest.mark.needs("java")
@pytest.mark.parametrize("feature", ["swap", "lazyfree"])
def test_a_shortcut_for_a_feature_that_is_on_would_be_noticed(feature):
    design = variant(features=[feature])
    operators = {head: body for head, body in shortcuts_for(()).items() if "(" in head}
    assert searched(design, operators) != searched(design, {})


@real
@pytest.mark.parametrize(("literal", "code"), [('"anon"', 0), ("1", 120)])
def test_the_specs_are_well_typed(literal, code):
    files = symbolic.inductive_files(variant(), Request())
    files["Ksm.tla"] = files["Ksm.tla"].replace('kind = "anon"', f"kind = {literal}")
    assert apalache.call(files, ["typecheck", "MC_relcop.tla"], TIMEOUT)[0].code == code


@real
@pytest.mark.parametrize(("except_known", "verdict"), [(False, "violated"), (True, "holds")])
def test_a_known_issue_is_left_out(except_known, verdict):
    design = variant("linux-6.1", features=["pins", "zero"])
    result = check(
        design, "cop", bounds={"procs": 1, "steps": 1}, engine="apalache", except_known=except_known
    )
    assert result.verdict == verdict


@real
@pytest.mark.deep
def test_a_wrong_rule_breaks_the_induction():
    result = check(UNSAFE, engine="inductive")
    assert result.verdict == "inconclusive"
    assert "survives every step, at a step 'fork'" in result.reason
