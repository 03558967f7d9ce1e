"""Which properties a known issue excuses, and which issues a proof may therefore leave out."""

from collections.abc import Collection, Mapping

import z3

from cowcheck.core import usage
from cowcheck.core.catalogue import OBLIGATIONS, RULES
from cowcheck.core.model import Design, Issue
from cowcheck.core.vocabulary import PROPERTIES, PROPERTY_FEATURES, TRUTHS
from cowcheck.engines.z3.solver import Term, all_of, any_of
from cowcheck.smt.cop import memo, pages
from cowcheck.smt.cop.examiner import Answers, Examiner


def of(design: Design) -> dict[str, tuple[str, ...]]:
    """For each issue, the properties that it lists, or else those that its steps endanger."""
    silent = {name: issue for name, issue in design.issues.items() if issue.breaks is None}
    derived = _endangered(design, silent) if silent else {}
    return {
        name: derived[name] if issue.breaks is None else issue.breaks for name, issue in design.known.items()
    }


def for_proof(design: Design, properties: Collection[str]) -> dict[str, Issue]:
    """The issues that excuse all that their steps endanger, of these properties, and that Z3 can read."""
    issues = {
        name: design.issues[name] for name in usage.issues(design) if _is_read_alike(design.known[name])
    }
    listing = {name: issue for name, issue in issues.items() if issue.breaks is not None}
    endangered = _endangered(design, listing) if listing else {}
    return {
        name: issue
        for name, issue in issues.items()
        if set(endangered.get(name, ())) & set(properties) <= set(issue.breaks or ())
    }


def _is_read_alike(issue: Issue) -> bool:
    return RULES[issue.rule].asked_first or set(issue.when.fields).isdisjoint(TRUTHS)


def _mending(alone: Term, without: Term, together: Term) -> Term:
    return any_of(z3.Not(alone), all_of(without, z3.Not(together)))


def _endangered(design: Design, issues: Mapping[str, Issue]) -> dict[str, tuple[str, ...]]:
    """By the obligations that fail where the other answer would mend them, alone or with another rule's."""
    guarded = PROPERTY_FEATURES.values()
    by_flag = Examiner(design, pages.solver, guarded).best(design.issues).by_flag
    examiner = Examiner(design, pages.solver, guarded, OBLIGATIONS)
    found = {}
    for name, issue in issues.items():
        others = {other: each for other, each in design.issues.items() if each.rule != issue.rule}
        choices = [
            examiner.terms(Answers(design, each)) for each in ({name: issue}, others, others | {name: issue})
        ]
        endangered = set()
        for obligation, due in OBLIGATIONS.items():
            if issue.rule in f"{due.rule} {due.then}":
                alone, without, together = (examiner.breach(obligation, terms) for terms in choices)
                mends = memo.made(_mending, alone, without, together)
                endangered |= examiner.endangered(obligation, examiner.real, by_flag, mends)
        found[name] = tuple(each for each in PROPERTIES if each in endangered)
    return found
