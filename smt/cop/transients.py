"""The counts of short-lived references that a search must try."""

from dataclasses import replace
from functools import partial

import z3

from cowcheck.core import usage
from cowcheck.core.model import Design
from cowcheck.core.space import Space
from cowcheck.core.vocabulary import PIN_BIAS
from cowcheck.engines.z3.solver import Term
from cowcheck.smt.cop import memo, pages, simplest
from cowcheck.smt.cop.translate import answer, number


def usual_counts(design: Design) -> set[int]:
    """How many short-lived references to try, whatever the rules: a few, and a pin's worth."""
    if not design.options["transient_refs"]:
        return {0}
    return {0, 1, 2, PIN_BIAS} if design.options["false_pins"] else {0, 1, 2}


def telling(design: Design, space: Space) -> set[int]:
    """Enough that, on every page of the space, no other count gets another answer from any rule.

    An answer that is a known issue counts as another than the same one that is none.
    """
    counts = usual_counts(design)
    read = usage.fields(design, space.features)
    for name in usage.asked(design, space.features):
        if "refcount" not in read[name]:
            continue
        known = [answer(issue.when, pages.SEEN) for issue in design.issues.values() if issue.rule == name]
        asked = pages.asked(design, name, replace(space, focused=False))
        terms = (asked, answer(design.rules[name], pages.SEEN), *known)
        counts = memo.once(frozenset(counts), terms, partial(_completed, counts, *terms))
    return counts


def _completed(counts: set[int], asked: Term, says: Term, *known: Term) -> set[int]:
    said, transient, solver = (
        number(says) + 2 * number(z3.Or(known)),
        pages.NOISE["transient"],
        pages.solver(),
    )
    solver.add(asked)
    untried = counts
    while untried:
        for count in untried:
            solver.add(said != z3.substitute(said, (transient, z3.IntVal(count))))
        found = solver.solve()
        untried = set() if found is None else {simplest.least(solver, found, transient)}
        counts = counts | untried
    return counts
