"""Every page about which a search may ask a rule, whatever the rules, in the terms of sights.py.

This is the range of Inspect in Rules.tla: exactly so for the counts of mappings, and otherwise somewhat more.
A test holds it to that. No proof rests on it.
"""

from collections.abc import Callable
from functools import cache
from types import SimpleNamespace

import z3
from z3 import And, If, Implies, Not, Or

from cowcheck.core import usage
from cowcheck.core.model import Design
from cowcheck.core.rulebook import PAPER_RULES
from cowcheck.core.rung import Rung
from cowcheck.core.vocabulary import EMPTYING_FEATURES, HUGE_FEATURES, PIN_BIAS, RULES
from cowcheck.engines.z3.solver import Deadline, Solver, Term
from cowcheck.smt.cop import sights
from cowcheck.smt.cop.translate import Page

# These questions take milliseconds, so the limit is only a guard.
_SECONDS = 120

# `own_pin` is whether the process that forks holds a pin, and `past_pin` the noise of one that it held.
NOISE = {**sights.NOISES["says"], "past_pin": z3.Bool("past_pin")}
_has_pinned = Or(z3.Bool("own_pin"), NOISE["past_pin"], NOISE["false_pin"], NOISE["transient"] >= PIN_BIAS)
# With the truths that a known issue may read.
SEEN: Page = {
    **sights.fields("says"),
    "has_pinned": _has_pinned,
    **{name: z3.Bool(name) for name in ("whole", "unasked")},
}
_p, _noise = SimpleNamespace(**SEEN), SimpleNamespace(**NOISE)

_small = And(_p.anon, Not(_p.large), Not(_p.hugetlb), Not(_p.ksm))
KINDS = {
    "anon": And(_small, Not(_p.in_swapcache)),
    "swapcache": And(_small, _p.in_swapcache),
    "ksm": _p.ksm,
    "hugetlb": And(_p.hugetlb, _p.anon),
    "large": And(_p.large, Not(_p.pmd)),
    "pmd": And(_p.large, _p.pmd),
    "file": And(Not(_p.anon), Not(_p.absent)),
    "absent": _p.absent,
}


def solver() -> Solver:
    return Solver(Deadline(_SECONDS))


@cache
def _signs(splits_to_zero: bool) -> list[tuple[Term, tuple[str, ...]]]:
    """Each thing that may be true of a page, with the features of which it needs one."""
    by_split = HUGE_FEATURES if splits_to_zero else ()
    huge_zero = And(_p.pmd, Not(_p.large))
    return [
        (_p.folio_pins > 0, ("pins",)),
        (_p.folio_gets > 0, ("get",)),
        (Or(_p.ksm, _p.was_ksm), ("ksm",)),
        (_p.in_swapcache, ("swap",)),
        (Or(_p.large, _p.whole), HUGE_FEATURES),
        (_p.hugetlb, ("hugetlb",)),
        (Not(_p.anon), ("zero", "file", *EMPTYING_FEATURES, *by_split)),
        (huge_zero, ("thp",)),
        (huge_zero, ("zero",)),
        (Or(Not(_p.may_write), _p.forced), ("permissions",)),
        (_p.lazyfree, ("lazyfree",)),
        (_p.absent, EMPTYING_FEATURES),
        (_p.hinted, ("numa",)),
        (Or(_p.uffd_wp, _p.soft_clean), ("tracking",)),
        (Or(_p.shared, _p.file), ("file",)),
    ]


def explained(design: Design, has: Callable[[str], Term]) -> Term:
    """The page has only what the features can bring about."""
    signs = _signs(usage.is_changed(design, "zero_on_split"))
    return And([Implies(sign, Or([*map(has, needs)])) for sign, needs in signs])


_MAPPED = And(
    _p.mapcount >= 1,
    Not(_p.absent),
    Implies(_p.folio_mapcount == 1, _p.one_mm),
    Implies(And(_p.large, _p.one_mm), And(_p.mapcount == 1, Implies(_p.pmd, _p.folio_mapcount == 1))),
    Implies(_p.shared, Not(_p.anon)),
    Implies(And(_p.large, _p.pmd), And(_p.entirely_mapped, Not(_p.partly_mapped))),
)
# What the mechanism alone ensures.
_CONSISTENT = And(
    *(count >= 0 for count in (_p.mapcount, _p.swapcount, _p.pins, _p.write_gets, _p.foreign_gets)),
    And(_p.write_gets <= _p.gets, _p.foreign_gets <= _p.gets, _p.head_mapcount >= 0, _noise.transient >= 0),
    Implies(_p.present, _MAPPED),
    If(
        _p.large,
        And(
            _p.folio_mapcount >= If(_p.present, _p.mapcount, 0),
            _p.folio_pages > 1,
            _p.head_mapcount <= _p.folio_mapcount,
            And(_p.pins <= _p.folio_pins, _p.gets <= _p.folio_gets),
        ),
        And(
            And(_p.folio_mapcount == _p.mapcount, _p.folio_pages == 1),
            And(_p.pins == _p.folio_pins, _p.gets == _p.folio_gets),
        ),
    ),
    And(_p.mapcount <= _p.most_entries, _p.most_entries <= _p.folio_mapcount + _p.swapcount),
    # The huge zero page has a huge entry, and is no large folio.
    Implies(And(_p.pmd, Not(_p.large)), Not(Or(_p.anon, _p.absent, _p.file, _p.shared))),
    Implies(_p.swapcount > 0, _p.in_swapcache),
    Implies(Or(_p.exclusive, _p.ksm, _p.in_swapcache, _p.large, _p.lazyfree), _p.anon),
    Implies(_p.hugetlb, _p.anon != _p.absent),
    z3.AtMost(_p.ksm, _p.large, _p.hugetlb, 1),
    Not(And(Or(_p.hugetlb, _p.pmd), _p.in_swapcache)),
)


def exists(design: Design, features: tuple[str, ...]) -> Term:
    """A page and its noise, under these features and the design's options."""
    options, signs = design.options, _signs(usage.is_changed(design, "zero_on_split"))
    return And(
        _CONSISTENT,
        *(Not(sign) for sign, needs in signs if set(needs).isdisjoint(features)),
        Or(_noise.transient == 0, options["transient_refs"]),
        Or(Not(_noise.contended), options["lock_contention"]),
        Or(And(Not(_noise.false_pin), _noise.transient < PIN_BIAS), options["false_pins"]),
    )


def _fits(design: Design, rule: str, rung: Rung) -> Term:
    """The pages that the rung's search has room for."""
    procs, pages = rung.layout.procs, rung.layout.pages
    if rule == "share_on_fork":
        # One process is still to be made.
        procs -= 1
    # KSM and the zero page let a process map one small page several times.
    merges = "ksm" in rung.features and (
        design.reads("one_mm") or "remap" in rung.features or not rung.focused
    )
    zeroes = (
        "zero" in rung.features
        or usage.has_kind("absent", rung.features)
        or usage.is_changed(design, "zero_on_split")
    )
    each = If(If(_p.anon, And(merges, Not(_p.hugetlb)), zeroes), pages, 1)
    small = And(_p.mapcount + _p.swapcount <= procs * each, Implies(_p.one_mm, _p.mapcount <= each))
    # A huge entry counts once, and its `mapcount` is that of the most mapped page.
    others = If(_p.pmd, (_p.mapcount - 1) * (pages - 1), If(_p.one_mm, 1, procs) * (pages - 1))
    folio = And(pages > 1, _p.mapcount <= procs, _p.folio_mapcount <= _p.mapcount + others)
    entries = _p.folio_mapcount + _p.swapcount
    swapped = And(_p.folio_pages == pages, entries <= procs * pages)
    if rule == "reuse_on_swapin" and rung.focused and usage.is_changed(design, "batch_on_swapin"):
        # Where every process has every entry, a batch brings back all those of one at a time.
        mapped_back = _p.folio_mapcount >= If(_p.one_mm, pages, pages + 1)
        swapped = And(swapped, Implies(entries == procs * pages, mapped_back))
    return And(
        exists(design, rung.features),
        _p.folio_pins + _p.folio_gets <= rung.layout.refs,
        Or(_p.one_mm, procs > 1),
        Implies(_p.pmd, pages > 1),
        If(_p.present, If(_p.large, folio, small), _p.mapcount + _p.swapcount <= procs * pages),
        Implies(_p.large, And(swapped, _p.most_entries <= procs)),
    )


def within(design: Design, rung: Rung | None, rule: str = "") -> Term:
    return _fits(design, rule, rung) if rung else exists(design, design.features)


def asked(design: Design, rule: str, rung: Rung | None = None) -> Term:
    """The pages about which the rule is asked in the rung's search, or else at any size."""
    features = rung.features if rung else design.features
    if not usage.applies(rule, features):
        return z3.BoolVal(False)
    room = not rung or rung.layout.refs > 0
    pin = And(Not(_p.get), room, "pins" in features)
    plain = And(_p.get, Not(_p.longterm), room, "get" in features)
    read_only = And(Not(_p.pte_writable), Not(_p.write))
    occasions = {
        "reuse_on_write": read_only,
        "reuse_on_swapin": And(read_only, _p.in_swapcache),
        "writable_on_mprotect": read_only,
        "unshare_on_read_pin": And(read_only, pin),
        "unshare_on_read_get": And(read_only, plain),
        "break_cow_on_read": And(read_only, Or(pin, plain)),
        "precopy_next": And(not rung or rung.layout.pages > 1, Or(_p.anon, read_only)),
        "may_go_stale": And(
            Or(pin, plain),
            Implies(_p.write, And(_p.pte_writable, Or(pin, design.options["writable_gets"]))),
            Not(Or(_noise.transient > 0, _noise.contended, _noise.false_pin, _noise.false_share)),
        ),
    }
    return And(
        within(design, rung, rule),
        # The kinds listed for a later rule are those that a search must meet, and it may meet more.
        Or([KINDS[kind] for kind in RULES[rule].pages]) if rule in PAPER_RULES else True,
        Or(_p.present, RULES[rule].any_entry),
        occasions.get(rule, True),
    )
