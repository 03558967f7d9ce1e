"""The obligations that a changed design fails on pages where the old one met them."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

import z3

from cowcheck.core.model import Design
from cowcheck.engines.z3.solver import all_of
from cowcheck.smt.cop import arguments, memo
from cowcheck.smt.cop.arguments import Argument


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
    now = arguments.of(new, properties)
    if not arguments.failures(now):
        return {}
    before = arguments.of(old, properties)
    losses: dict[str, Loss] = {}
    for what, argument in now.items():
        earlier = before.get(what, before[arguments.SHARING])
        if argument.attempt.failed and not (what in unlisted and earlier.attempt.failed):
            losses |= {name: loss for name, loss in _lost(earlier, argument) if name not in losses}
    return losses


def _lost(old: Argument, new: Argument) -> Iterator[tuple[str, Loss]]:
    # Only a design that meets every obligation may change whether it relies on the exclusive flag.
    examiner, attempt = new.examiner, replace(new.attempt, by_flag=old.attempt.by_flag)
    was, now = old.examiner.terms(old.attempt.answers), examiner.terms(attempt.answers)
    breaches = {name: examiner.breach(name, now) for name in examiner.obligations}
    for name in examiner.possible_among(breaches, attempt.by_flag):
        had_met = memo.made(z3.Not, memo.made(all_of, old.examiner.possible, old.examiner.breach(name, was)))
        if examiner.possible_among({name: breaches[name]}, attempt.by_flag, had_met):
            endangered = examiner.endangered(name, now, attempt.by_flag, had_met)
            yield name, Loss(examiner.explain(name, attempt, had_met), endangered)
