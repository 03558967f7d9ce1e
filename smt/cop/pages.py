"""Every page about which a rule may be asked, as Z3 terms: those of the obligations, and huge ones too.

This is the range of Inspect in Rules.tla: exactly so for the counts of mappings, and otherwise somewhat more.
A test holds it to that. No proof rests on it.
"""

import z3
from z3 import And, If, Implies, Not, Or

from cowcheck.core.model import Design
from cowcheck.core.rung import Rung
from cowcheck.core.vocabulary import PIN_BIAS, RULE_FEATURES, RULE_PAGES
from cowcheck.engines.z3.solver import Deadline, Solver, Term
from cowcheck.smt.cop import obligations as o
from cowcheck.smt.cop.translate import Page

# These questions take milliseconds, so the limit is only a guard.
_SECONDS = 120

large, pmd, hugetlb, one_mm, get, write, unasked = z3.Bools("large pmd hugetlb in_one_mm get write unasked")
folio_mapcount, gets, write_gets, foreign_gets = z3.Ints("folio_mapcount gets write_gets foreign_gets")
# Noise that only a large folio has.
false_share = z3.Bool("false_share")

_small = And(o.anon, Not(large), Not(hugetlb), Not(o.ksm))
KINDS = {
    "anon": And(_small, Not(o.in_swapcache)),
    "swapcache": And(_small, o.in_swapcache),
    "ksm": o.ksm,
    "hugetlb": hugetlb,
    "large": And(large, Not(pmd)),
    "pmd": pmd,
    "file": Not(o.anon),
}


def solver() -> Solver:
    return Solver(Deadline(_SECONDS))


def widened(page: Page) -> Page:
    """What a rule sees of one of the obligations' pages, once it may be huge or have plain references."""
    counts_pins = Or(large, hugetlb)
    unbiased = page["refcount"] - If(counts_pins, (PIN_BIAS - 1) * o.pins, 0)
    return {
        **page,
        "large": large,
        "pmd": pmd,
        "hugetlb": hugetlb,
        "one_mm": one_mm,
        "folio_mapcount": folio_mapcount,
        "refcount": unbiased + folio_mapcount - o.mapcount + gets,
        "maybe_pinned": If(counts_pins, o.pinned, page["maybe_pinned"]),
        "maybe_shared": And(folio_mapcount > 1, Or(Not(large), Not(one_mm), false_share)),
    }


# With the truths that a known issue may read.
SEEN: Page = {
    **widened(o.seen(o.NOISE, o.write_fault, o.longterm)),
    "get": get,
    "write": write,
    "pins": o.pins,
    "gets": gets,
    "write_gets": write_gets,
    "foreign_gets": foreign_gets,
    "unasked": unasked,
}


def exists(design: Design, features: tuple[str, ...]) -> Term:
    """What the mechanism alone ensures of a page and its noise, whatever the rules."""
    needs = {
        "pins": o.pinned,
        "get": gets > 0,
        "ksm": o.ksm,
        "swap": o.in_swapcache,
        "thp": large,
        "hugetlb": hugetlb,
    }
    return And(
        *(Not(sign) for feature, sign in needs.items() if feature not in features),
        Or(o.anon, bool({"zero", "file"} & set(features))),
        *(count >= 0 for count in (o.swapcount, o.pins, write_gets, foreign_gets)),
        And(o.mapcount >= 1, write_gets <= gets, foreign_gets <= gets),
        If(large, folio_mapcount >= o.mapcount, folio_mapcount == o.mapcount),
        Implies(folio_mapcount == 1, one_mm),
        Implies(And(large, one_mm), And(o.mapcount == 1, Implies(pmd, folio_mapcount == 1))),
        Implies(o.swapcount > 0, o.in_swapcache),
        Implies(pmd, large),
        Implies(Or(o.exclusive, o.ksm, o.in_swapcache, large, hugetlb), o.anon),
        z3.AtMost(o.ksm, large, hugetlb, 1),
        Not(And(hugetlb, o.in_swapcache)),
        o.NOISE.allowed({name: z3.BoolVal(design.options[name]) for name in o.NOISE_OPTIONS}),
        Or(o.NOISE.transient < PIN_BIAS, design.options["false_pins"]),
    )


def _fits(design: Design, rule: str, rung: Rung) -> Term:
    """The pages that the rung's search has room for."""
    procs, pages = rung.layout.procs, rung.layout.pages
    if rule == "share_on_fork":
        # One process is still to be made.
        procs -= 1
    # KSM and the zero page let a process map one small page several times.
    merges = "ksm" in rung.features and (design.reads("one_mm") or not rung.focused)
    each = If(If(o.anon, And(merges, Not(hugetlb)), "zero" in rung.features), pages, 1)
    small = And(o.mapcount + o.swapcount <= procs * each, Implies(one_mm, o.mapcount <= each))
    # A huge entry counts once, and its `mapcount` is that of the most mapped page.
    others = If(pmd, (o.mapcount - 1) * (pages - 1), If(one_mm, 1, procs) * (pages - 1))
    folio = And(pages > 1, o.mapcount <= procs, folio_mapcount <= o.mapcount + others)
    return And(
        exists(design, rung.features),
        o.pins + gets <= rung.layout.refs,
        Or(one_mm, procs > 1),
        If(large, folio, small),
    )


def asked(design: Design, rule: str, rung: Rung | None = None) -> Term:
    """The pages about which the rule is asked in the rung's search, or else at any size."""
    features = rung.features if rung else design.features
    if RULE_FEATURES.get(rule) not in (None, *features):
        return z3.BoolVal(False)
    room = not rung or rung.layout.refs > 0
    pin, plain = And(Not(get), room, "pins" in features), And(get, Not(o.longterm), room, "get" in features)
    read_only = And(Not(o.pte_writable), Not(write))
    noise = o.NOISE
    occasions = {
        "reuse_on_write": read_only,
        "reuse_on_swapin": And(read_only, o.in_swapcache),
        "writable_on_mprotect": read_only,
        "unshare_on_read_pin": And(read_only, pin),
        "unshare_on_read_get": And(read_only, plain),
        "break_cow_on_read": And(read_only, Or(pin, plain)),
        "precopy_next": And(not rung or rung.layout.pages > 1, Or(o.anon, read_only)),
        "may_go_stale": And(
            Or(pin, plain),
            Implies(write, And(o.pte_writable, Or(pin, design.options["writable_gets"]))),
            Not(Or(noise.transient > 0, noise.contended, noise.false_pin, noise.clean, false_share)),
        ),
    }
    return And(
        _fits(design, rule, rung) if rung else exists(design, features),
        Or([KINDS[kind] for kind in RULE_PAGES[rule]]),
        Not(And(large, o.in_swapcache)),
        occasions.get(rule, True),
    )
