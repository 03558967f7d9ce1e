"""Every page about which a rule may be asked, as Z3 terms: those of the obligations, and huge ones too.

This is the range of Inspect in Rules.tla: exactly so for the counts of mappings, and otherwise somewhat more.
A test holds it to that. No proof rests on it.
"""

import z3
from z3 import And, If, Implies, Not, Or

from cowcheck.core import usage
from cowcheck.core.model import Design
from cowcheck.core.rung import Rung
from cowcheck.core.vocabulary import EMPTYING_FEATURES, HUGE_FEATURES, PIN_BIAS, RULES
from cowcheck.engines.z3.solver import Deadline, Solver, Term
from cowcheck.smt.cop import obligations as o
from cowcheck.smt.cop.translate import Page

# These questions take milliseconds, so the limit is only a guard.
_SECONDS = 120

large, pmd, hugetlb, one_mm, get, write, unasked = z3.Bools("large pmd hugetlb in_one_mm get write unasked")
folio_mapcount, gets, write_gets, foreign_gets = z3.Ints("folio_mapcount gets write_gets foreign_gets")
# Noise that only a large folio has, and noise that only a former KSM page has.
false_share, stranger = z3.Bools("false_share stranger")
# Whether the entry is present. Only some rules are asked about any other.
present = z3.Bool("present")
# Whether the process that forks holds a pin, and the noise of one that it held.
own_pin, past_pin = z3.Bools("own_pin past_pin")
folio_pages, head_mapcount, most_entries = z3.Ints("folio_pages head_mapcount most_entries")
# The flags that the obligations do not have, each with the features of which it needs one.
_FURTHER = {
    "lazyfree": ("lazyfree",),
    "absent": EMPTYING_FEATURES,
    "hinted": ("numa",),
    "uffd_wp": ("tracking",),
    "soft_clean": ("tracking",),
    "forced": ("permissions",),
    **dict.fromkeys(("shared", "file"), ("file",)),
    "was_ksm": ("ksm",),
    **dict.fromkeys(("partly_mapped", "entirely_mapped", "tail", "whole"), HUGE_FEATURES),
    **dict.fromkeys(("may_write", "page_dirty", "head_exclusive", "all_zero", "soft_dirty"), ()),
    **dict.fromkeys(("same_write", "same_dirty", "same_exclusive"), ()),
}
FLAGS = {name: z3.Bool(name) for name in _FURTHER}

_small = And(o.anon, Not(large), Not(hugetlb), Not(o.ksm))
_zero = Not(Or(o.anon, FLAGS["absent"], FLAGS["file"], FLAGS["shared"]))
KINDS = {
    "anon": And(_small, Not(o.in_swapcache)),
    "swapcache": And(_small, o.in_swapcache),
    "ksm": o.ksm,
    "hugetlb": And(hugetlb, o.anon),
    "large": And(large, Not(pmd)),
    "pmd": And(large, pmd),
    "file": And(Not(o.anon), Not(FLAGS["absent"])),
    "absent": FLAGS["absent"],
}


def solver() -> Solver:
    return Solver(Deadline(_SECONDS))


def widened(page: Page) -> Page:
    """What a rule sees of one of the obligations' pages, once it may be huge or have plain references."""
    counts_pins = Or(large, hugetlb)
    unbiased = page["refcount"] - If(counts_pins, (PIN_BIAS - 1) * o.pins, 0)
    return {
        **page,
        **FLAGS,
        "stranger": And(FLAGS["was_ksm"], stranger),
        "has_pinned": Or(own_pin, past_pin, o.NOISE.false_pin, o.NOISE.transient >= PIN_BIAS),
        "folio_pages": folio_pages,
        "head_mapcount": head_mapcount,
        "most_entries": If(large, most_entries, o.mapcount + o.swapcount),
        "large": large,
        "pmd": pmd,
        "hugetlb": hugetlb,
        "one_mm": one_mm,
        "folio_mapcount": folio_mapcount,
        "refcount": unbiased + folio_mapcount - o.mapcount + gets + If(o.in_swapcache, folio_pages - 1, 0),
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
    signs = [
        (o.pinned, ("pins",)),
        (gets > 0, ("get",)),
        (o.ksm, ("ksm",)),
        (o.in_swapcache, ("swap",)),
        (large, HUGE_FEATURES),
        (hugetlb, ("hugetlb",)),
        (
            Not(o.anon),
            (
                "zero",
                "file",
                *EMPTYING_FEATURES,
                *(HUGE_FEATURES if usage.is_changed(design, "zero_on_split") else ()),
            ),
        ),
        (Not(FLAGS["may_write"]), ("permissions",)),
        *((FLAGS[name], needs) for name, needs in _FURTHER.items() if needs),
    ]
    mapped = And(
        o.mapcount >= 1,
        Not(FLAGS["absent"]),
        Implies(folio_mapcount == 1, one_mm),
        Implies(And(large, one_mm), And(o.mapcount == 1, Implies(pmd, folio_mapcount == 1))),
        Implies(FLAGS["shared"], Not(o.anon)),
        Implies(And(large, pmd), And(FLAGS["entirely_mapped"], Not(FLAGS["partly_mapped"]))),
    )
    return And(
        *(Not(sign) for sign, needs in signs if set(needs).isdisjoint(features)),
        *(count >= 0 for count in (o.mapcount, o.swapcount, o.pins, write_gets, foreign_gets, head_mapcount)),
        And(write_gets <= gets, foreign_gets <= gets),
        Implies(present, mapped),
        If(
            large,
            And(
                folio_mapcount >= If(present, o.mapcount, 0), folio_pages > 1, head_mapcount <= folio_mapcount
            ),
            And(folio_mapcount == o.mapcount, folio_pages == 1, head_mapcount == o.mapcount),
        ),
        And(o.mapcount <= most_entries, most_entries <= folio_mapcount + o.swapcount),
        # The huge zero page has a huge entry, and is no large folio.
        Implies(And(pmd, Not(large)), And("thp" in features, "zero" in features, _zero)),
        Implies(Or(FLAGS["tail"], FLAGS["partly_mapped"], FLAGS["entirely_mapped"]), large),
        Implies(o.swapcount > 0, o.in_swapcache),
        Implies(Or(o.exclusive, o.ksm, o.in_swapcache, large, FLAGS["lazyfree"]), o.anon),
        Implies(hugetlb, o.anon != FLAGS["absent"]),
        z3.AtMost(o.ksm, large, hugetlb, 1),
        Not(And(Or(hugetlb, pmd), o.in_swapcache)),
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
    merges = "ksm" in rung.features and (
        design.reads("one_mm") or "remap" in rung.features or not rung.focused
    )
    zeroes = (
        "zero" in rung.features
        or usage.has_kind("absent", rung.features)
        or usage.is_changed(design, "zero_on_split")
    )
    each = If(If(o.anon, And(merges, Not(hugetlb)), zeroes), pages, 1)
    small = And(o.mapcount + o.swapcount <= procs * each, Implies(one_mm, o.mapcount <= each))
    # A huge entry counts once, and its `mapcount` is that of the most mapped page.
    others = If(pmd, (o.mapcount - 1) * (pages - 1), If(one_mm, 1, procs) * (pages - 1))
    folio = And(pages > 1, o.mapcount <= procs, folio_mapcount <= o.mapcount + others)
    swapped = And(folio_pages == pages, folio_mapcount + o.swapcount <= procs * pages)
    if rule == "reuse_on_swapin" and rung.focused and usage.is_changed(design, "batch_on_swapin"):
        # Where every process has every entry, a batch brings back all those of one at a time.
        is_full = folio_mapcount + o.swapcount == procs * pages
        swapped = And(swapped, Implies(is_full, folio_mapcount >= If(one_mm, pages, pages + 1)))
    return And(
        exists(design, rung.features),
        o.pins + gets <= rung.layout.refs,
        Or(one_mm, procs > 1),
        Implies(pmd, pages > 1),
        If(present, If(large, folio, small), o.mapcount + o.swapcount <= procs * pages),
        Implies(large, And(swapped, most_entries <= procs)),
    )


def asked(design: Design, rule: str, rung: Rung | None = None) -> Term:
    """The pages about which the rule is asked in the rung's search, or else at any size."""
    features = rung.features if rung else design.features
    if not usage.applies(rule, features):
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
            Not(Or(noise.transient > 0, noise.contended, noise.false_pin, false_share)),
        ),
    }
    return And(
        _fits(design, rule, rung) if rung else exists(design, features),
        # The kinds listed for a later rule are those that a search must meet, and it may meet more.
        Or([KINDS[kind] for kind in RULES[rule].pages]) if rule in o.RULES else True,
        Or(present, RULES[rule].any_entry),
        occasions.get(rule, True),
    )
