"""Where to search further: a failed obligation comes with a page, which says how large to search."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import z3

from cowcheck.core.model import Design
from cowcheck.core.rung import Layout, Rung
from cowcheck.core.vocabulary import PAGE_KINDS, RULE_FEATURES, RULES
from cowcheck.engines.z3.solver import Solver, Term, is_true
from cowcheck.smt.cop import obligations as o
from cowcheck.smt.cop import pages, witness
from cowcheck.smt.cop.translate import answer

# The bounds that a search may be sent to, cheapest first.
_LARGER = sorted(
    [
        *(Layout(procs, 1, refs) for procs in range(2, 9) for refs in range(1, 5)),
        *(Layout(procs, 2, refs) for procs in range(2, 5) for refs in (1, 2)),
        *(Layout(2, size, 1) for size in (3, 4)),
    ],
    key=lambda layout: (layout.pages, layout.procs + 2 * layout.refs),
)
# What it takes to hold a page, and to have a fault on it.
_ALWAYS = ("pins", "get", "mprotect")


@dataclass
class Leads:
    rungs: list[Rung] = field(default_factory=list)
    # A sentence for each obligation that fails only on pages that no search can have.
    doubts: list[str] = field(default_factory=list)


def leads(design: Design, planned: Sequence[Rung]) -> Leads:
    """These obligations are about small pages, but they point at trouble on huge ones as well."""
    on = o.switches(design)
    solver = pages.solver()
    solver.add(o.possible(on), pages.exists(design, design.features), pages.present)
    solver.add(o.by_flag == design.reads("exclusive"))
    found = Leads()
    proved = o.obligations(on, lambda rule, page: answer(design.rules[rule], pages.widened(page)))
    for obligation in [*proved.values(), *_for_plain_references(design)]:
        with solver.scope(obligation.when, z3.Not(obligation.then)):
            if solver.solve() is not None:
                _follow(solver, design, obligation, planned, found)
    return found


def _for_plain_references(design: Design) -> list[o.Obligation]:
    """The paper's features have no plain references, and so no obligation about them."""
    says = "a page that another process holds by a plain reference must not become writable"
    held = z3.And(pages.foreign_gets > 0, z3.Not(o.exclusive), z3.Not(o.pte_writable), o.anon)
    return [
        o.Obligation(says, held, z3.Not(answer(design.rules[rule], pages.SEEN)), rule, pages.SEEN)
        for rule in ("reuse_on_write", "reuse_on_swapin", "writable_on_mprotect")
    ]


def _follow(
    solver: Solver, design: Design, obligation: o.Obligation, planned: Sequence[Rung], found: Leads
) -> None:
    """The solver's facts are the pages on which the obligation fails."""
    rule = obligation.rule

    def within(rung: Rung, kind: str) -> Term:
        return z3.And(pages.KINDS[kind], pages.asked(design, rule, rung))

    modelled = pages.asked(design, rule)
    failing = [kind for kind in RULES[rule].pages if solver.solve(modelled, pages.KINDS[kind]) is not None]
    beyond = []
    for kind in failing:
        if any(solver.solve(within(rung, kind)) is not None for rung in [*planned, *found.rungs]):
            continue
        for layout in _LARGER:
            with solver.scope(within(Rung(layout, design.features, focused=True), kind)):
                if solver.solve() is not None:
                    found.rungs.append(_cut_down(solver, design, rule, kind, layout))
                    break
        else:
            beyond.append((kind, "with larger counts than a search can have"))
    found.doubts += [
        f"{obligation.says}, and {rule} = `{design.rules[rule]}` fails that on {PAGE_KINDS[kind][1]} {why}"
        for kind, why in beyond[:1]
    ]


def _cut_down(solver: Solver, design: Design, rule: str, kind: str, layout: Layout) -> Rung:
    """A search with only the features that lead to the simplest page among the solver's facts."""
    page = witness.simplest(solver, solver.solve())
    needed = {*_ALWAYS, RULE_FEATURES.get(rule), *PAGE_KINDS[kind][0]}
    if is_true(page, o.in_swapcache):
        needed.add("swap")
    if kind == "large":
        # Advice is the only way to have fork share just a part of a folio.
        needed.add("discard")
    if rule == "precopy_next":
        needed.add("zero")
    if design.reads("one_mm"):
        needed |= {"ksm", "swap"}
    rung = Rung(layout, design.features, focused=True)
    for spare in (feature for feature in design.features if feature not in needed):
        smaller = replace(rung, features=tuple(feature for feature in rung.features if feature != spare))
        if solver.solve(pages.asked(design, rule, smaller)) is not None:
            rung = smaller
    return rung
