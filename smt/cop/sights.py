"""What a rule sees in the theorem, as Z3 terms: the twin of proofs/coq/cop/Rules.v."""

from collections.abc import Mapping
from functools import cache

import z3
from z3 import And, If, Not, Or

from cowcheck.core import usage
from cowcheck.core.model import Design
from cowcheck.core.rules import Rule, parse
from cowcheck.core.vocabulary import PIN_BIAS, RULES
from cowcheck.engines.z3.solver import Term
from cowcheck.smt.cop.translate import Page

FACTS = (
    "exclusive", "anon", "ksm", "was_ksm", "in_swapcache", "page_dirty", "lazyfree", "large", "one_mm",
    "present", "absent", "pte_writable", "pte_dirty", "pmd", "uffd_wp", "soft_dirty", "soft_clean",
    "hugetlb", "may_write", "shared", "file", "alone", "pinned", "lent",
)  # fmt: skip
COUNTS = (
    "mapcount", "swapcount", "folio_mapcount", "own_mapcount", "folio_pages", "folio_pins", "folio_gets",
    "pins", "gets", "write_gets", "foreign_gets",
)  # fmt: skip
OCCASIONS = (
    "write_fault", "forced", "get", "write", "longterm", "all_zero", "same_write", "same_dirty",
    "same_exclusive", "shown",
)  # fmt: skip
_PASSING = ("contended", "false_pin", "false_share", "stranger")
RUMOURS = (
    *_PASSING, "has_pinned", "read_back", "hinted", "partly_mapped", "entirely_mapped", "tail",
    "head_exclusive",
)  # fmt: skip
QUANTITIES = ("transient", "head_mapcount", "most_entries")

TRUTH: Page = {
    **{name: z3.Bool(name) for name in (*FACTS, *OCCASIONS)},
    **{name: z3.Int(name) for name in COUNTS},
}


def _noise(prefix: str) -> dict[str, Term]:
    return {
        name: (z3.Int if name in QUANTITIES else z3.Bool)(prefix + name) for name in (*RUMOURS, *QUANTITIES)
    }


# By the word with which an obligation asks a rule: now, earlier in the step, or once the noise has passed.
NOISES = {
    "says": _noise(""),
    "said": _noise("earlier_"),
    "calmly": _noise("") | dict.fromkeys(_PASSING, z3.BoolVal(False)) | {"transient": z3.IntVal(0)},
}

# Whatever these answer, they only choose among steps that the theorem always allows.
FREE_RULES = ("split_on_reclaim", "split_on_migrate", "split_on_lazyfree", "stay_lazyfree", "hint_on_numa")
ASKED_RULES = tuple(name for name in RULES if name not in FREE_RULES)
# The field that each of these rules sees as it is about to be.
_SHOWN = {
    "may_upgrade": ("exclusive", TRUTH["shown"]),
    "writable_on_migrate": ("exclusive", TRUTH["shown"]),
    "move_on_request": ("exclusive", TRUTH["shown"]),
    "writable_on_move": ("exclusive", TRUTH["shown"]),
    "writable_on_fork": ("may_write", TRUTH["shown"]),
    "writable_on_supply": ("uffd_wp", TRUTH["shown"]),
    "drop_on_reclaim": ("page_dirty", Or(TRUTH["page_dirty"], TRUTH["shown"])),
}


@cache
def fields(when: str) -> Page:
    t, noise = TRUTH, NOISES[when]
    large, counts_pins = t["large"], Or(t["large"], t["hugetlb"])
    looks_pinned = Or(noise["false_pin"], noise["transient"] >= PIN_BIAS)
    was_ksm = And(t["was_ksm"], noise["read_back"])
    holders = t["folio_mapcount"] + t["folio_gets"] + If(t["in_swapcache"], t["folio_pages"], 0)
    return {
        **t,
        **{name: noise[name] for name in ("contended", "hinted", "head_exclusive")},
        **{name: And(large, noise[name]) for name in ("partly_mapped", "entirely_mapped", "tail")},
        "refcount": holders
        + If(counts_pins, t["folio_pins"], PIN_BIAS * t["folio_pins"])
        + noise["transient"],
        "maybe_pinned": Or(t["folio_pins"] > 0, And(Not(counts_pins), looks_pinned)),
        "maybe_shared": And(t["folio_mapcount"] > 1, Or(Not(large), Not(t["one_mm"]), noise["false_share"])),
        "has_pinned": Or(And(t["anon"], t["pinned"]), noise["has_pinned"]),
        "head_mapcount": If(large, noise["head_mapcount"], t["mapcount"]),
        "most_entries": If(large, noise["most_entries"], t["mapcount"] + t["swapcount"]),
        "was_ksm": was_ksm,
        "stranger": And(was_ksm, noise["stranger"]),
    }


def seen(rule: str, when: str = "says") -> Page:
    """The rule's fields, and the truths that a known issue may read."""
    return {**fields(when), **dict([_SHOWN[rule]] if rule in _SHOWN else [])}


def rules_in_force(design: Design) -> Mapping[str, Rule]:
    """A rule with a usual answer gives that one, unless the design's features have the mechanism ask it."""
    asked = usage.asked(design, design.features)
    return {
        name: parse(str(RULES[name].default), RULES[name].fields)
        if RULES[name].usual and name not in asked and usage.is_changed(design, name)
        else design.rules[name]
        for name in RULES
    }
