"""Checks that the theorem covers a design, and that its rules meet the obligations."""

import z3

from cowcheck.core import usage
from cowcheck.core.model import Design
from cowcheck.core.result import Result, Verdict
from cowcheck.core.vocabulary import OPTION_FEATURES, SCENARIO_OPTIONS
from cowcheck.engines.z3.solver import Deadline, Solver, Term, Unknown
from cowcheck.smt.cop import obligations as o
from cowcheck.smt.cop import witness
from cowcheck.smt.cop.translate import answer

PROPERTIES = ("inv1", "inv2", "inv3", "inv4", "inv5", "cop", "isolation", "coherence")
# These matter only to a scenario, or with a feature that the theorem does not cover.
_IDLE_OPTIONS = (
    *SCENARIO_OPTIONS,
    *(name for name, feature in OPTION_FEATURES.items() if feature not in o.FEATURES),
)


def _outside_theorem(design: Design) -> str:
    """Why the theorem says nothing about the design; empty if it applies."""
    fields = [field for name in o.RULES for field in design.rules[name].fields]
    covered_features = [name for name in design.features if name in o.FEATURES]
    # The theorem is about the default of a rule that has a usual answer.
    rules = [name for name in usage.asked(design, covered_features) if usage.is_changed(design, name)]
    gaps = [
        f"the {one if len(extra) == 1 else many} {', '.join(extra)}"
        for one, many, used, covered in (
            ("feature", "features", design.features, o.FEATURES),
            ("property", "properties", design.properties, PROPERTIES),
            ("option", "options", design.options, (*o.OPTIONS, *_IDLE_OPTIONS)),
            ("rule", "rules", rules, (*o.RULES, *o.FREE_RULES)),
            ("field", "fields", fields, o.seen(o.QUIET)),
        )
        if (extra := [name for name in dict.fromkeys(used) if name not in covered])
    ]
    return f"the theorem does not cover {' or '.join(gaps)}" if gaps else ""


def _discharge(design: Design, deadline: Deadline) -> tuple[dict[str, bool], list[str]]:
    """Each obligation that applies with whether it is met, and a sentence for each that is not."""
    on = o.switches(design)
    every = o.obligations(on, lambda rule, page: answer(design.rules[rule], page))
    solver = Solver(deadline)
    solver.add(o.possible(on))
    # The satisfiable twins. An obligation about a feature that is off is about no page at all.
    due = {name: each for name, each in every.items() if solver.solve(each.when) is not None}
    breach = {name: z3.And(each.when, z3.Not(each.then)) for name, each in due.items()}

    def unmet(by_flag: Term) -> list[str]:
        return [name for name in due if solver.solve(by_flag, breach[name]) is not None]

    # The theorem lets a design choose: rely on the exclusive flag, or on the counts alone.
    choice, failed = o.by_flag, unmet(o.by_flag)
    if failed and len(others := unmet(z3.Not(o.by_flag))) < len(failed):
        choice, failed = z3.Not(o.by_flag), others

    def explain(name: str) -> str:
        with solver.scope(choice, breach[name]):
            # A page that fails under either choice is the more convincing.
            regardless = z3.substitute(breach[name], (o.by_flag, z3.BoolVal(False)))
            if solver.solve(regardless) is not None:
                solver.add(regardless)
            found = witness.simplest(solver, solver.solve())
        return witness.describe(name, due[name], design.rules[due[name].rule], found)

    return {name: name not in failed for name in due}, [explain(name) for name in failed]


def _caveats(design: Design) -> list[str]:
    features = ", ".join(design.features) or "none"
    caveats = [
        f"For any number of processes, pages and pins, with the features: {features}.",
        "Every operation is atomic and sequentially consistent, and there are no TLBs.",
    ]
    if (waiver := design.rules["may_go_stale"]).expr is not False:
        caveats.append(f"inv3, inv5, cop and coherence are waived for references where {waiver}.")
    return caveats


def prove(design: Design, timeout: float) -> Result:
    """The obligations are sufficient, not necessary, so the verdict is never `violated`."""
    result = Result(design.name, Verdict.UNPROVED, "z3", list(design.properties))
    result.reason = _outside_theorem(design)
    if result.reason:
        return result
    try:
        result.obligations, failures = _discharge(design, Deadline(timeout))
    except Unknown as error:
        failures, result.unanswered = [str(error)], True
    if failures:
        result.reason = "\n".join(failures)
    else:
        result.verdict, result.caveats = Verdict.PROVED, _caveats(design)
    return result
