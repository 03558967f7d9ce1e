"""The obligations that a changed design fails on pages where the old one met them."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import z3

from cowcheck.core.model import Design
from cowcheck.smt.cop import excuses, pages, stakes
from cowcheck.smt.cop.examiner import Examiner, breach


@dataclass(frozen=True)
class Loss:
    # With the simplest such page.
    sentence: str
    endangered: set[str]


def between(old: Design, new: Design, listed: Collection[str], unlisted: Collection[str]) -> dict[str, Loss]:
    """Both are taken apart from their known issues.

    An unlisted property that the theorem lacks counts only if the old design meets all its obligations.
    """
    properties = [*listed, *unlisted]
    now = Examiner(new, properties, pages.solver())
    attempt = now.best(excuses.for_proof(new, properties))
    if not now.failed(attempt):
        return {}
    before = Examiner(old, properties, pages.solver())
    earlier = before.best(excuses.for_proof(old, properties))
    failed = set(before.failed(earlier))
    further = [
        names
        for kept, names in stakes.FURTHER.items()
        if kept in listed or (kept in unlisted and failed.isdisjoint(names))
    ]
    suspects = [*(attempt.met if attempt.failed else ()), *(name for names in further for name in names)]
    # Only a design that meets every obligation may change whether it relies on the exclusive flag.
    if attempt.failed:
        attempt = replace(attempt, by_flag=earlier.by_flag)
    was, terms = before.terms(earlier.answers), now.terms(attempt.answers)
    losses = {}
    for name in suspects:
        had_met = z3.Not(z3.And(before.possible, breach(name, was)))
        if now.is_possible(attempt.by_flag, breach(name, terms), had_met):
            endangered = now.endangered(name, terms, attempt.by_flag, had_met)
            losses[name] = Loss(now.explain(name, attempt, had_met), endangered)
    return losses
