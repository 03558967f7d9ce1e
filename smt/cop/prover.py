"""Checks that a design's rules meet the obligations of the theorem."""

from dataclasses import replace

from cowcheck.core import usage
from cowcheck.core.catalogue import FEATURES, OPTIONS, PREMISES
from cowcheck.core.catalogue.records import Cover
from cowcheck.core.model import Design
from cowcheck.core.result import Proof, Verdict
from cowcheck.core.vocabulary import DEFAULT_PROPERTIES, PROGRESS, PROPERTY_FEATURES
from cowcheck.engines.z3.solver import Deadline, Solver, Unknown
from cowcheck.smt.cop import arguments, excuses, invariants, premises

PROPERTIES = DEFAULT_PROPERTIES
COVERED = (*PROPERTIES, *PROPERTY_FEATURES, PROGRESS)


def uncovered(design: Design) -> list[str]:
    """A sentence for each feature and option of the design that the theorem lacks."""
    features = (name for name in design.features if not (name in FEATURES and FEATURES[name].in_theorem))
    parts = [f"feature {name}" for name in features]
    parts += [f"option {name}" for name in uncovered_options(design)]
    return [f"the theorem does not cover the {part}" for part in parts]


def uncovered_options(design: Design) -> list[str]:
    return [name for name in design.options if not _covers_option(design, name)]


def _covers_option(design: Design, name: str) -> bool:
    cover = OPTIONS[name].theorem if name in OPTIONS else Cover.NOT
    if cover is Cover.IF_OFF:
        return not (design.options[name] and usage.applies(name, design.features))
    return cover is not Cover.NOT


def _caveats(design: Design) -> list[str]:
    features = ", ".join(design.features) or "none"
    caveats = [
        f"For any number of processes, pages and pins, with the features: {features}.",
        "Every operation is atomic and sequentially consistent, and there are no TLBs.",
    ]
    if (waiver := design.rules["may_go_stale"]).expr is not False:
        caveats.append(f"inv3, inv5, cop and coherence are waived for references where {waiver}.")
    return caveats + unfollowed(design)


def unfollowed(design: Design) -> list[str]:
    """A sentence about the runs that the theorem leaves out for every property, if there are any."""
    broken = excuses.of(design)
    outside = ", ".join(name for name in usage.issues(design) if set(broken[name]) & set(PROPERTIES))
    return [f"The theorem follows no run past a step of {outside}, for any property."] if outside else []


def _discharge(result: Proof, design: Design, deadline: Deadline) -> list[str]:
    """Fills in the obligations and what they prove. Returns a sentence for each one that fails."""
    covered = [name for name in design.properties if name in COVERED]
    made = arguments.of(design, covered, lambda: Solver(deadline))
    failed = arguments.failures(made)
    due = set(failed)
    for argument in made.values():
        due |= set(argument.examiner.due([name for name in argument.examiner.obligations if name not in due]))
    result.obligations = {name: name not in failed for name in PREMISES if name in due}
    if not made[arguments.SHARING].attempt.failed:
        result.proved = [name for name in covered if not (failed and name in PROPERTY_FEATURES)]
    if not failed:
        return []
    hints = {premises.ENDS: f" `check --property {PROGRESS}` can show the loop."}
    reasons = [
        each.examiner.explain(name, each.attempt) + hints.get(name, "") for name, each in failed.items()
    ]
    usable = excuses.for_proof(design, covered)
    why = "it can break more than its `breaks` lists, or reads a fact that its step may have changed"
    unused = (name for name in result.known if name not in usable)
    return reasons + [f"the proof cannot leave out the known issue {name}: {why}" for name in unused]


def _derive(result: Proof, design: Design, deadline: Deadline) -> list[str]:
    """Adds the user's invariants to what is proved. Returns a sentence for each one that does not follow."""
    own = [name for name in design.properties if name in design.invariants]
    unproved = invariants.unproved(design, own, lambda: Solver(deadline)) if own else {}
    result.proved += [name for name in own if name not in unproved]
    return [
        f"the invariant {name} does not follow from the theorem: {why}." for name, why in unproved.items()
    ]


def prove(design: Design, timeout: float, except_known: bool = False) -> Proof:
    """The obligations are sufficient, not necessary, so the verdict is never `violated`."""
    result = Proof(design.name, Verdict.UNPROVED, "z3", list(design.properties))
    design = design if except_known else replace(design, known={})
    result.known = usage.issues(design)
    deadline = Deadline(timeout)
    try:
        reasons = _discharge(result, design, deadline) + _derive(result, design, deadline)
    except Unknown as error:
        reasons, result.unanswered, result.proved = [str(error)], True, []
    if lacking := uncovered(design):
        reasons += lacking
        result.proved = []
    if beyond := [name for name in design.properties if name not in (*COVERED, *design.invariants)]:
        noun = "property" if len(beyond) == 1 else "properties"
        reasons.append(f"the theorem does not cover the {noun} {', '.join(beyond)}")
    result.reason = "\n".join(reasons)
    if not reasons:
        result.verdict = Verdict.PROVED
    if result.proved:
        result.caveats = _caveats(design)
    return result
