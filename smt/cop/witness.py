"""The simplest page on which an obligation fails, in a kernel developer's words."""

from collections.abc import Sequence

import z3

from cowcheck.core.rules import Rule
from cowcheck.engines.z3.solver import Assignment, Solver, Term
from cowcheck.smt.cop import obligations as o
from cowcheck.smt.cop.sights import NOISES, TRUTH
from cowcheck.smt.cop.translate import answer, number

# What to make small, most distracting first.
_ODDITIES = (z3.Not(o.anon), o.NOISE.false_pin, o.NOISE.contended)
_OTHER_HOLDERS = (o.NOISE.transient, o.ksm, o.in_swapcache)
_BASICS = (o.pins, o.swapcount, o.mapcount, o.exclusive, o.pte_writable, o.longterm, z3.Not(o.write_fault))
_CLUTTER = (*_ODDITIES, o.NOISE.clean, *_OTHER_HOLDERS, *_BASICS)
# The same for the theorem's pages, which have more to them.
OF_THE_THEOREM = (
    z3.Not(TRUTH["present"]),
    *(TRUTH[name] for name in ("pmd", "large", "hugetlb", "lazyfree", "uffd_wp", "soft_clean", "shared")),
    z3.Not(TRUTH["may_write"]),
    *(TRUTH[name] for name in ("folio_gets", "write_gets", "foreign_gets")),
    *_ODDITIES,
    *_OTHER_HOLDERS,
    *(TRUTH[name] for name in ("folio_pins", "folio_pages")),
    NOISES["says"]["false_share"],
    *_BASICS,
    TRUTH["folio_mapcount"],
)


def _read(found: Assignment, term: Term) -> int:
    return int(found.eval(number(term), model_completion=True).as_long())


def least(solver: Solver, found: Assignment, count: Term) -> int:
    """The lowest value that the solver's facts, of which `found` is a model, allow a count."""
    low = 0
    while low < (now := _read(found, count)):
        middle = (low + now) // 2
        smaller = solver.solve(count <= middle)
        if smaller is None:
            low = middle + 1
        else:
            found = smaller
    return low


def simplest(solver: Solver, found: Assignment, clutter: Sequence[Term] = _CLUTTER) -> Assignment:
    """Shrink a model of the solver's facts. Call it inside a scope: it adds facts."""
    for term in map(number, clutter):
        solver.add(term == least(solver, found, term))
        found = solver.solve()
    return found


def _count(found: Assignment, term: Term, one: str, many: str) -> str:
    count = _read(found, term)
    return f"{count} {one if count == 1 else many}" if count else ""


def describe(name: str, obligation: o.Obligation, rule: Rule, found: Assignment) -> str:
    def when(flag: Term, words: str, otherwise: str = "") -> str:
        return words if _read(found, flag) else otherwise

    kinds = {
        "ksm": "a KSM page",
        "absent": "an absent page",
        "hugetlb": "a hugetlb page",
        "large": "a page of a large folio",
        "anon": "an anonymous page",
    }
    kind = next(
        (words for fact, words in kinds.items() if _read(found, TRUTH[fact])), "a file page or the zero page"
    )
    entry = when(TRUTH["pmd"], "huge entry", "PTE")
    details = [
        when(z3.And(o.anon, z3.Not(o.ksm)), when(o.exclusive, "marked exclusive", "not marked exclusive")),
        when(o.in_swapcache, "in the swap cache"),
        "with " + (_count(found, o.mapcount, "mapping", "mappings") or "no mapping"),
        _count(found, o.swapcount, "swap entry", "swap entries"),
        _count(found, o.pins, "pin", "pins"),
        _count(found, TRUTH["gets"], "plain reference", "plain references"),
        when(TRUTH["write_gets"] > 0, "through which it can be written"),
        when(TRUTH["foreign_gets"] > 0, "taken from another mapping"),
        _count(found, o.NOISE.transient, "transient reference", "transient references"),
        when(o.pte_writable, f"under a writable {entry}", f"under a read-only {entry}"),
        when(o.NOISE.false_pin, "falsely seen as pinned"),
        when(o.NOISE.contended, "while its lock is contended"),
    ]
    fields = ", ".join(f"{field} = {_read(found, obligation.page[field])}" for field in rule.fields)
    verdict = when(answer(rule, obligation.page), "true", "false")
    return (
        f"{name} fails: {obligation.says}. But {obligation.rule} is {verdict} for {kind}, "
        f"{', '.join(filter(None, details))}{f' (it sees {fields})' if fields else ''}."
    )
