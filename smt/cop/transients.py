"""The counts of short-lived references that a search must try."""

from dataclasses import replace

import z3

from cowcheck.core import usage
from cowcheck.core.model import Design
from cowcheck.core.rung import Rung
from cowcheck.core.vocabulary import PIN_BIAS
from cowcheck.smt.cop import pages
from cowcheck.smt.cop import simplest as witness
from cowcheck.smt.cop.translate import answer, number


def usual_counts(design: Design) -> set[int]:
    """How many short-lived references to try, whatever the rules: a few, and a pin's worth."""
    if not design.options["transient_refs"]:
        return {0}
    return {0, 1, 2, PIN_BIAS} if design.options["false_pins"] else {0, 1, 2}


def telling(design: Design, rung: Rung) -> set[int]:
    """Enough that, on every page of the rung, no other count gets another answer from any rule.

    An answer that is a known issue counts as another than the same one that is none.
    """
    counts = usual_counts(design)
    read, transient = usage.fields(design, rung.features), pages.NOISE["transient"]
    for name in usage.asked(design, rung.features):
        if "refcount" not in read[name]:
            continue
        known = [answer(issue.when, pages.SEEN) for issue in design.issues.values() if issue.rule == name]
        said = number(answer(design.rules[name], pages.SEEN)) + 2 * number(z3.Or(known))
        solver = pages.solver()
        solver.add(pages.asked(design, name, replace(rung, focused=False)))
        untried = set(counts)
        while untried:
            for count in untried:
                solver.add(said != z3.substitute(said, (transient, z3.IntVal(count))))
            found = solver.solve()
            untried = set() if found is None else {witness.least(solver, found, transient)}
            counts |= untried
    return counts
