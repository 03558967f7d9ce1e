"""The check of a kernel design with Apalache: runs of a bounded length, or the inductive invariant."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from cowcheck.core import usage
from cowcheck.core.model import Design, Request
from cowcheck.core.result import Check, Proof, Search, Verdict
from cowcheck.core.space import Space
from cowcheck.core.vocabulary import EVENTS, RULES
from cowcheck.engines.tla import apalache
from cowcheck.engines.tla.values import unparse
from cowcheck.smt import cop
from cowcheck.smt.cop import transients
from cowcheck.systems.cow import translate
from cowcheck.systems.cow.explain import narrate
from cowcheck.systems.cow.search import coverage, plan, shortcuts
from cowcheck.systems.cow.state import State

# For references alone, and for every feature. Each further step costs many times more.
DEFAULT_STEPS = (2, 1)
# Nothing follows the inductive step, so it does not pay to find out which actions are enabled.
_ONE_STEP = ["--discard-disabled=false"]
_VARIABLES = {
    "mem": "$memory",
    "eager": "Int -> $view",
    "last": "$step",
    "noise": "<<Str, Int>> -> $noise",
    "broken": "Str -> Set(Int)",
    "excused": "Set(Str)",
}


def _space(design: Design, request: Request) -> Space:
    return plan.spaces(design, plan.SMALLEST.bounds | dict(request.bounds))[0]


def _left_out(space: Space, spec: str, constants: Mapping[str, Any]) -> list[str]:
    """Apalache expands all that a step could do before it finds the step to be off, which takes minutes."""
    # The invariant allows pages in the swap cache, whatever the features.
    present = (*space.features, "swap") if spec == "Inductive" else space.features
    bodies = shortcuts.steps(space.features) | shortcuts.operators(present, constants)
    lines = [f"OVERRIDE_{head} == {body}" for head, body in bodies.items()]
    if not constants["Consulted"]:
        lines += ["\\* @type: (Str, Set(Int), Int => $page) => Set($decision);"]
        lines += ["OVERRIDE_Consult(rule, some, Page(_)) == {}"]
    if not any(RULES[name].rewrites for name in constants["Consulted"]):
        lines += ["\\* @type: (Str, $memory, Set(Int), Int => $page) => Set($decision);"]
        lines += ["OVERRIDE_RewritingAs(site, k, some, Page(_)) == {}"]
        lines += ["\\* @type: ($memory, Set($decision), Int => Int) => $memory;"]
        lines += ["OVERRIDE_AmendedAt(k, decisions, To(_)) == k"]
    return lines


def _module(
    design: Design, space: Space, spec: str, variables: Sequence[str], lines: Sequence[str]
) -> dict[str, str]:
    """Apalache's cfg cannot replace an operator that has parameters, so the spec is instantiated."""
    declared = ",\n".join(f"    \\* @type: {_VARIABLES[name]};\n    {name}" for name in variables)
    values = translate.constants(design, space.layout, space.features, space.content)
    values["Transients"] = transients.telling(design, space)
    left_out = _left_out(space, spec, values)
    asked = {name: design.rules[name] for name in usage.asked(design, space.features)}
    return translate.module(
        plan.module_name(design),
        "Integers",
        [
            f"VARIABLES\n{declared}\n",
            "\\* @type: Set(Str);",
            f"Features == {unparse(values.pop('Features'))}",
            "\\* @type: Set(Str);",
            f"Consulted == {unparse(values.pop('Consulted'))}",
            *(f"{name} == {unparse(value)}" for name, value in values.items()),
            "",
            *translate.rule_definitions(replace(design, rules=asked), answer="Answer"),
            f"INSTANCE {spec}",
            *left_out,
            "",
            "\\* Apalache decides equalities in advance, and so leaves out the steps that are off.",
            "\\* @type: Str => Bool;",
            "OVERRIDE_Has(feature) == "
            + " \\/ ".join(["FALSE", *(f'feature = "{name}"' for name in space.features)]),
            "",
            "\\* A step asks each rule at most once about each page, so its noise can be drawn beforehand.",
            f"Draws == [{unparse({*asked})} \\X Pages -> EveryNoise]",
            "\\* @type: (Str, Int, $page) => Set($noise);",
            "OVERRIDE_Noises(rule, m, page) == {noise[rule, PageOf(m)]}",
            "",
            *lines,
        ],
    )


def _issues(design: Design, request: Request) -> list[str]:
    if request.except_known and design.known:
        return translate.definitions(translate.issues(design), "OVERRIDE_")
    return ["\\* @type: Set(Str);", "OVERRIDE_Excuses == {}"]


def _config(design: Design, init: str, step: str, invariants: Sequence[str]) -> dict[str, str]:
    return {
        f"{plan.module_name(design)}.cfg": f"INIT {init}\nNEXT {step}\nINVARIANTS {' '.join(invariants)}\n"
    }


def files(design: Design, request: Request) -> dict[str, str]:
    """`broken` carries into the trace what TLC would print."""
    properties = request.properties or design.properties
    blamed = ", ".join(
        f'<<"{name}", IF "{name}" \\in excused THEN {{}} ELSE Culprits("{name}")>>' for name in properties
    )
    lines = [
        "INSTANCE Apalache",
        f"Blamed == SetAsFun({{{blamed}}})",
        "Begin == Init /\\ noise \\in Draws /\\ excused = {} /\\ broken = Blamed",
        *_issues(design, request),
        "Continue == Next /\\ noise' \\in Draws /\\ excused' = excused \\cup Excuses /\\ broken' = Blamed'",
        "Keeps == \\A property \\in DOMAIN broken : broken[property] = {}",
    ]
    generated = _module(design, _space(design, request), "Known", list(_VARIABLES), lines)
    return generated | _config(design, "Begin", "Continue", ["Keeps", "EnoughFrames"])


def check(design: Design, request: Request) -> Check:
    """Each feature makes a step much dearer, so references are first searched by themselves."""
    deadline = time.monotonic() + request.timeout
    searches: list[Search] = []
    few = tuple(name for name in design.features if name in ("pins", "get"))
    lengths = [request.bounds.get("steps", default) for default in DEFAULT_STEPS]
    planned = [(few, lengths[0]), (design.features, lengths[1])]
    for features, steps in planned[: 1 if few == design.features else 2]:
        result = _search(
            replace(design, features=features), steps, replace(request, timeout=deadline - time.monotonic())
        )
        result.searches = searches = searches + result.searches
        if result.verdict != Verdict.HOLDS:
            return result
    # Most counterexamples are longer than Apalache can go, so finding none counts only beside a proof.
    proof = cop.prove(design, request.timeout, request.except_known)
    if proof.verdict != Verdict.PROVED:
        result.verdict = Verdict.INCONCLUSIVE
        result.reason = (
            "no run of so few steps fails, but that says little of a design that is not proved; "
            f"search it without --engine\n{proof.reason}"
        )
    return result


def _search(design: Design, steps: int, request: Request) -> Check:
    space = _space(design, request)
    outcome = apalache.check(
        files(design, request),
        plan.module_name(design),
        steps,
        timeout=request.timeout,
        progress=request.progress,
    )
    search = Search(
        space.layout.bounds | {"steps": steps}, list(space.features), None, outcome.seconds, outcome.finished
    )
    result = Check(design.name, Verdict.INCONCLUSIVE, "apalache", list(request.properties), [search])
    result.caveats = [coverage.waiver(design)]
    if outcome.finished:
        result.verdict = Verdict.HOLDS
        result.caveats = [
            "bounded length: only runs of the number of steps shown were searched, and longer ones may fail",
            *coverage.caveats(design, space.features, transients.telling(design, space)),
        ]
        result.not_covered = coverage.gaps(design, [space])
    elif outcome.trace and any(outcome.trace[-1]["broken"].values()):
        states = [State.read(variables) for variables in outcome.trace]
        broken = {len(states) - 1: outcome.trace[-1]["broken"]}
        result.verdict = Verdict.VIOLATED
        result.trace = narrate.counterexample(design, space.layout, states, broken)
    else:
        result.reason = outcome.failure or plan.OUT_OF_FRAMES
    return result


def inductive_files(design: Design, request: Request) -> dict[str, str]:
    properties = request.properties or design.properties
    goals = " /\\ ".join(["EnoughFrames", *(f'Holds("{name}")' for name in properties)])
    lines = [
        "Begin == Init /\\ noise \\in Draws",
        "Anywhere == AnyState /\\ noise \\in Draws",
        *_issues(design, request),
        f"Continue == Next /\\ ~({unparse(set(properties))} \\subseteq Excuses) /\\ UNCHANGED noise",
        f"Goals == {goals}",
    ]
    generated = _module(
        design, _space(design, request), "Inductive", ["mem", "eager", "last", "noise"], lines
    )
    return generated | _config(design, "Anywhere", "Continue", ["Invariant"])


def check_inductive(design: Design, request: Request) -> Check:
    """The invariant is sufficient, not necessary, so the verdict is never `violated`."""
    space, deadline = _space(design, request), time.monotonic() + request.timeout
    search = Search(space.layout.bounds, list(space.features))
    result = Check(design.name, Verdict.INCONCLUSIVE, "inductive", list(request.properties), [search])
    if events := [name for name in request.properties if name in EVENTS]:
        result.reason = f"the invariant speaks of states, and {', '.join(events)} of steps"
        return result
    obligations = {
        "holds at the start": ("Begin", "Invariant", 0),
        "implies the properties": ("Anywhere", "Goals", 0),
        "survives every step": ("Anywhere", "Invariant", 1),
    }
    modules = inductive_files(design, request)
    result.argued = argued = Proof(design.name, Verdict.UNPROVED, "inductive", result.properties)
    for name, (init, goal, length) in obligations.items():
        request.progress(f"checking that the invariant {name}")
        generated = modules | _config(design, init, "Continue", [goal])
        outcome = apalache.check(
            generated, plan.module_name(design), length, timeout=deadline - time.monotonic(), flags=_ONE_STEP
        )
        search.seconds += outcome.seconds
        argued.obligations[name] = outcome.finished
        if not outcome.finished:
            at = f", at a step '{outcome.trace[-1]['last']['op']}'" if length and outcome.trace else ""
            result.reason = outcome.failure or f"it is not true that the invariant {name}{at}"
            return result
    search.finished, result.verdict = True, Verdict.HOLDS
    result.caveats = [
        "by induction, for runs of any length",
        *coverage.caveats(design, space.features, transients.telling(design, space)),
    ]
    result.not_covered = coverage.gaps(design, [space])
    return result
