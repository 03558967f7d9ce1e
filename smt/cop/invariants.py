"""Proves a user's invariant where it follows from what is true of every page: `cop_pages_are_possible`.

A known issue excuses an invariant only if it lists it. So the facts must hold past all the other issues.
"""

from collections.abc import Callable, Collection, Mapping
from functools import cache
from itertools import combinations

from cowcheck.core.catalogue.page import Basis
from cowcheck.core.model import Design, Issue
from cowcheck.core.vocabulary import PROPERTY_FEATURES
from cowcheck.engines.z3.solver import Solver, Term, negated
from cowcheck.smt.cop import arguments, excuses, premises, simplest
from cowcheck.smt.cop.examiner import Examiner
from cowcheck.smt.cop.translate import Page, answer

# As in Breaking of Properties.tla. Coq has no flag of a folio's first page, so that may say anything.
_SEEN: Page = {**premises.fields("calmly"), "head_exclusive": premises.NOISES["calmly"]["head_exclusive"]}


def unproved(design: Design, names: Collection[str], solver: Callable[[], Solver]) -> dict[str, str]:
    """Those of the named invariants that do not follow, each with why."""
    usable, broken = excuses.for_proof(design, ()), excuses.of(design)
    of_sharing = [key for key in usable if set(broken[key]) & set(arguments.OF_SHARING)]

    @cache
    def pages(*left_out: str) -> Solver | None:
        """Those that may be under a present entry, in a run that meets none of these issues."""
        issues, wider = ({key: usable[key] for key in keys} for keys in (left_out, (*left_out, *of_sharing)))
        facts = _by_theorem(design, issues, solver) or _lasting(design, issues, wider, solver)
        if not facts:
            return None
        possible = solver()
        possible.add(*facts, premises.TRUTH["present"])
        return possible

    def doubt(name: str) -> str:
        invariant = design.invariants[name]
        false = negated(answer(invariant, _SEEN))
        if (possible := pages(*(key for key in usable if name in broken[key]))) is None:
            return "the design fails an obligation"
        with possible.scope(false):
            if (found := possible.solve()) is None:
                return ""
            why = f"it is {simplest.answered(invariant, _SEEN, simplest.shrunk(possible, found))}"
        if (before := pages(*usable)) and not before.allows(false):
            return f"{why}. It follows until a run meets a known issue that lacks it in `breaks`"
        return why

    return {name: why for name in names if (why := doubt(name))}


def _by_theorem(design: Design, left_out: Mapping[str, Issue], solver: Callable[[], Solver]) -> list[Term]:
    """The theorem's facts, if it covers every run that meets none of those issues."""
    if (met := _met(design, left_out, solver)) is None:
        return []
    guarded, by_flag = met
    return [Examiner(design, solver, guarded).possible, by_flag]


def _lasting(
    design: Design, left_out: Mapping[str, Issue], wider: Mapping[str, Issue], solver: Callable[[], Solver]
) -> list[Term]:
    """The facts that outlast a wrongly shared page, if the theorem holds apart from the `wider` issues."""
    if (met := _met(design, wider, solver)) is None:
        return []
    guarded = [each for each in met[0] if not arguments.beyond(design, solver, each).best(left_out).failed]
    return [Examiner(design, solver, guarded, basis=Basis.UNSAFE).possible]


def _met(
    design: Design, left_out: Mapping[str, Issue], solver: Callable[[], Solver]
) -> tuple[tuple[str, ...], Term] | None:
    """The most features of stores with which the design meets every obligation, and its `by_flag`."""
    features = [name for name in design.features if name in PROPERTY_FEATURES.values()]
    for count in range(len(features), -1, -1):
        for guarded in combinations(features, count):
            attempt = Examiner(design, solver, guarded).best(left_out)
            if not attempt.failed:
                return guarded, attempt.by_flag
    return None
