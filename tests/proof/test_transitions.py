"""Coq's step function, extracted to OCaml, against TLC's transitions.

From each state that TLC expands, both must offer the same steps to the same states, show the rules the same
pages, and find the same properties broken. Coq must also have reached that state by its own steps.
"""

import json
import shutil
import subprocess
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import pytest
from support import deep_but, variant

from cowcheck.core import vocabulary
from cowcheck.core.model import Design
from cowcheck.core.rung import Layout
from cowcheck.engines.tla import tlc
from cowcheck.engines.tla.values import parse
from cowcheck.smt import cop
from cowcheck.smt.cop import obligations as o
from cowcheck.smt.cop.translate import number
from cowcheck.systems.cow import translate
from cowcheck.systems.cow.operations import actions
from cowcheck.systems.cow.search import plan

from . import gallina

pytestmark = [
    pytest.mark.needs("coqc", "java", "ocamlopt"),
    pytest.mark.xdist_group("transitions"),
]

HERE = Path(__file__).parent
UNLIMITED = 1000

# With no other noise, `contended` is a coin that is tossed each time a rule is asked.
COIN = {"transient_refs": False, "false_pins": False}
ALONE = "!ksm && mapcount + swapcount == 1"
# Gives every answer that the obligations allow, except to waive a pin that need not be waived.
LIBERAL = variant(
    reuse_on_write=f"{ALONE} && (maybe_pinned || contended)",
    reuse_on_swapin=f"{ALONE} && contended",
    writable_on_mprotect=f"{ALONE} && contended",
    **dict.fromkeys(o.FREE_RULES, "contended"),
    unshare_on_read_pin=f"contended || (anon && !({ALONE}))",
    may_go_stale="!anon && !write",
    **dict.fromkeys(
        ("share_on_fork", "merge_on_ksm", "unmap_on_swap", "unmap_on_migrate", "precopy_next"),
        "!maybe_pinned && contended",
    ),
    **COIN,
)
RECKLESS = variant(**dict.fromkeys(o.RULES, "contended") | {"may_go_stale": "longterm"}, **COIN)
# Reads the fields that depend on why a rule is asked, and has the other value of each option.
CURIOUS = variant(
    reuse_on_write="write_fault == exclusive",
    reuse_on_swapin="write_fault ? refcount == 2 : !exclusive && swapcount == 0",
    unshare_on_read_pin="longterm != anon",
    break_cow_on_read="longterm && ksm",
    may_go_stale="write != longterm && exclusive",
    writable_on_mprotect="!pte_writable && one_mm",
    precopy_next="pte_writable || mapcount > 1",
    swap_keeps_exclusive=False,
    writable_on_read_swapin=True,
    precopy_installs=False,
    lock_contention=False,
    **COIN,
)


@dataclass(frozen=True)
class Case:
    design: Design
    layout: Layout
    # TLC expands the states that are fewer steps than this from the start.
    depth: int = UNLIMITED
    # Whether to go on from states in which a page holds 1.
    contents: bool = True


QUICK = {
    "relcop": Case(variant(), Layout(2, 1, 1), depth=5, contents=False),
    "liberal": Case(LIBERAL, Layout(2, 1, 1), depth=4),
    "liberal-two-pages": Case(LIBERAL, Layout(2, 2, 1), depth=2),
    "reckless": Case(replace(RECKLESS, features=("pins",)), Layout(2, 1, 2), depth=4),
    "curious": Case(CURIOUS, Layout(2, 1, 1), depth=4),
    "no-features": Case(variant(features=()), Layout(3, 1, 1)),
}
DEEP = {
    "curious-two-pages": Case(CURIOUS, Layout(2, 2, 1, spare_frames=3), depth=2),
    "relcop-in-full": Case(variant(), Layout(2, 1, 1), contents=False),
    "reckless-with-every-feature": Case(RECKLESS, Layout(2, 1, 2), depth=4),
    "liberal-in-full": Case(LIBERAL, Layout(2, 1, 1)),
    "relcop-three-processes": Case(variant(), Layout(3, 1, 1), contents=False),
    "liberal-two-pages-deeper": Case(LIBERAL, Layout(2, 2, 1), depth=3),
}
# Coq runs these where TLC has run the case "relcop".
DRIFTED = {
    "forgetful": replace(QUICK["relcop"], design=variant(swap_keeps_exclusive=False)),
    "never-merges": replace(QUICK["relcop"], design=variant(merge_on_ksm="false")),
    "bolder": replace(QUICK["relcop"], design=variant(writable_on_mprotect="exclusive || contended")),
}
CASES = QUICK | DEEP | DRIFTED


@pytest.fixture(scope="module")
def explorer(tmp_path_factory):
    folder = tmp_path_factory.mktemp("explorer")
    cases = "; ".join(
        f'("{name}", (Layout {case.layout.procs} {case.layout.pages} {case.layout.refs}, {case.layout.pool}, '
        f"{gallina.design(case.design)}))"
        for name, case in CASES.items()
    )
    fields = "; ".join(gallina.term(number(field), gallina.FROM_SIGHT) for field in gallina.PAGE.values())
    text = f"""{(HERE / "Explore.v").read_text()}
        Definition cases := [{cases}].
        Definition fields (p : sight) := [{fields}]%Z.
        Extraction "model.ml" cases fields boot step actions noises free_frames rows broken sights."""
    done = gallina.compile_in(folder, text, "cop.Properties")
    assert done.code == 0, done.output
    shutil.copy(HERE / "explore.ml", folder)
    # The interface that Coq 8.16 writes does not match its own code.
    (folder / "model.mli").unlink()
    command = ["ocamlopt", "-w", "-a", "model.ml", "explore.ml", "-o", "explore"]
    subprocess.run(command, cwd=folder, check=True, timeout=gallina.TIMEOUT)
    return folder / "explore"


@cache
def compact(rows):
    return json.dumps(parse(rows), separators=(",", ":"))


@cache
def by_tlc(name):
    """Each state that TLC expands, in order, with its broken properties, its pages and its steps."""
    case = CASES[name]
    design, module = case.design, plan.module_name(case.design)
    values = translate.constants(design, case.layout, design.features) | {
        "Transients": {0, 1, 1024} if design.options["transient_refs"] else {0},
        "Checked": set(vocabulary.DEFAULT_PROPERTIES),
        "Depth": case.depth,
    }
    settings = ["INIT Init", "NEXT PrintedNext", "VIEW Nameless", "INVARIANT EnoughFrames"]
    settings += ["CONSTRAINT Shallow", *([] if case.contents else ["CONSTRAINT OneValue"])]
    files = {
        **translate.module(module, "Reductions", []),
        **translate.module(module, "Transitions", translate.rule_definitions(design)),
        "Transitions.tla": (HERE / "Transitions.tla").read_text(),
        f"{module}.cfg": translate.config(
            design, values, {"EveryNoise": "FewNoises", "Noises": "PlainNoises"}, settings
        ),
    }
    outcome = tlc.run(files, module, timeout=gallina.TIMEOUT, brief=name in QUICK)
    assert outcome.finished, outcome.failure or outcome.violated
    states = {}
    for printed in outcome.printed:
        if isinstance(printed, dict):
            pages = {(m, *(int(page[field]) for field in gallina.PAGE)) for m, page in printed["pages"]}
            steps = set()
            states[compact(printed["state"])] = {
                "broken": {*printed["broken"]},
                "pages": pages,
                "steps": steps,
            }
        else:
            steps.add((*printed[:2], compact(printed[2])))
    assert len(states) == outcome.states
    return states


def differences(explorer, name, states):
    """For each side, what it alone says about some state."""
    output = subprocess.check_output([explorer, name], input="\n".join(states), text=True, timeout=1800)
    only = {"TLC": [], "Coq": []}
    for (state, theirs), line in zip(states.items(), output.splitlines(), strict=True):
        if (ours := json.loads(line)) is None:
            only["TLC"].append(("reaches", state))
            continue
        for aspect, by_tla in theirs.items():
            by_coq = {tuple(item) if isinstance(item, list) else item for item in ours[aspect]}
            only["TLC"] += [(aspect, state, item) for item in by_tla - by_coq]
            only["Coq"] += [(aspect, state, item) for item in by_coq - by_tla]
    return only


@pytest.mark.parametrize("name", deep_but(QUICK, QUICK | DEEP))
def test_coq_and_tlc_agree(explorer, name):
    states = by_tlc(name)
    print(f"{name}: {len(states)} states, {sum(len(state['steps']) for state in states.values())} steps")
    only = differences(explorer, name, states)
    assert {side: found[:3] for side, found in only.items()} == {"TLC": [], "Coq": []}


@pytest.mark.parametrize(
    ("name", "sides", "operation"),
    [
        ("forgetful", {"TLC", "Coq"}, "swap_out"),
        ("never-merges", {"TLC"}, "ksm"),
        ("bolder", {"Coq"}, "mprotect"),
    ],
)
def test_drift_is_caught_in_either_direction(explorer, name, sides, operation):
    only = differences(explorer, name, by_tlc("relcop"))
    steps = {(side, found[2][0]) for side in only for found in only[side] if found[0] == "steps"}
    assert {side for side, differing in steps if differing == operation} >= sides
    assert {differing for _, differing in steps} == {operation}


def test_the_comparison_meets_every_operation():
    operations = {step[0] for state in by_tlc("relcop").values() for step in state["steps"]}
    assert operations == set(actions(o.FEATURES))


def test_the_comparison_meets_every_property_broken():
    broken = set().union(*(state["broken"] for state in by_tlc("reckless").values()))
    assert broken == set(vocabulary.DEFAULT_PROPERTIES)


def test_the_liberal_design_is_one_that_the_theorem_covers():
    assert cop.prove(LIBERAL, 60).verdict == "proved"
    assert not any(state["broken"] for state in by_tlc("liberal").values())
