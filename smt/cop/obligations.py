"""The obligations for the paper's features alone, on small pages. No proof rests on these: see premises.py.

They steer the search, and pages.py builds on their terms.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import z3
from z3 import And, If, Implies, Not, Or

from cowcheck.core.model import Design
from cowcheck.core.vocabulary import PIN_BIAS
from cowcheck.engines.z3.solver import Term
from cowcheck.smt.cop.translate import Page, number

FEATURES = ("pins", "mprotect", "ksm", "swap", "migration", "zero", "file")
RULES = (
    "reuse_on_write", "reuse_on_swapin", "unshare_on_read_pin", "break_cow_on_read", "share_on_fork",
    "merge_on_ksm", "unmap_on_swap", "unmap_on_migrate", "writable_on_mprotect", "precopy_next",
    "may_go_stale",
)  # fmt: skip
# The obligations ask nothing of these.
FREE_RULES = ("free_slot_on_swapin", "copy_on_swapin")
NOISE_OPTIONS = ("transient_refs", "lock_contention", "false_pins")

_NO = z3.BoolVal(False)
# The fields that only a later feature can set.
_NEVER = ("lazyfree", "partly_mapped", "entirely_mapped", "tail", "absent", "hinted", "uffd_wp", "soft_clean")

# Each feature and noise option, and whether it is on.
Switches = Mapping[str, Term]
# How the named rule answers about a page.
Rules = Callable[[str, Page], Term]


def switches(design: Design) -> Switches:
    features = {name: name in design.features for name in FEATURES}
    noise = {name: bool(design.options[name]) for name in NOISE_OPTIONS}
    return {name: z3.BoolVal(on) for name, on in (features | noise).items()}


# The truth about the page under a present entry.
exclusive, anon, ksm, in_swapcache, pte_writable, one_mm = z3.Bools(
    "exclusive anon ksm in_swapcache pte_writable one_mm"
)
mapcount, swapcount, pins = z3.Ints("mapcount swapcount pins")
# Why the kernel asks.
write_fault, longterm = z3.Bools("write_fault longterm")
# Whether the design marks a page exclusive before it lets anybody write or pin it.
by_flag = z3.Bool("by_flag")


@dataclass(frozen=True)
class NoiseTerms:
    transient: Term
    contended: Term
    false_pin: Term
    clean: Term

    def allowed(self, on: Switches) -> Term:
        return And(
            self.transient >= 0,
            Implies(self.transient > 0, on["transient_refs"]),
            Implies(self.contended, on["lock_contention"]),
            Implies(self.false_pin, on["false_pins"]),
        )


QUIET = NoiseTerms(z3.IntVal(0), _NO, _NO, _NO)
NOISE = NoiseTerms(z3.Int("transient"), *z3.Bools("contended false_pin clean"))
# A read-only pin asks two rules, and the noise may change between them.
EARLIER_NOISE = NoiseTerms(
    z3.Int("earlier_transient"), *z3.Bools("earlier_contended earlier_false_pin earlier_clean")
)

pinned = pins > 0
unshared = And(anon, Not(ksm), mapcount + swapcount == 1)
owned = And(unshared, Implies(by_flag, exclusive))


def seen(noise: NoiseTerms, write_fault: Term = _NO, longterm: Term = _NO) -> Page:
    """What a rule sees of the page."""
    return {
        "exclusive": exclusive,
        "anon": anon,
        "ksm": ksm,
        "in_swapcache": in_swapcache,
        "mapcount": mapcount,
        "swapcount": swapcount,
        "refcount": mapcount + number(in_swapcache) + PIN_BIAS * pins + noise.transient,
        "maybe_pinned": Or(pinned, noise.false_pin, noise.transient >= PIN_BIAS),
        "pte_writable": pte_writable,
        "pte_dirty": Not(noise.clean),
        "contended": noise.contended,
        "write_fault": write_fault,
        "large": _NO,
        "pmd": _NO,
        "hugetlb": _NO,
        "folio_mapcount": mapcount,
        "one_mm": one_mm,
        "maybe_shared": mapcount > 1,
        "get": _NO,
        "write": _NO,
        "longterm": longterm,
        "folio_pages": z3.IntVal(1),
        "head_mapcount": mapcount,
        "most_entries": mapcount + swapcount,
        "may_write": z3.BoolVal(True),
        **dict.fromkeys(_NEVER, _NO),
    }


def possible(on: Switches) -> Term:
    """The pages that a safe design can have, under the noise that the options allow."""
    return And(
        mapcount >= 1,
        swapcount >= 0,
        pins >= 0,
        Implies(mapcount == 1, one_mm),
        Implies(swapcount > 0, in_swapcache),
        Implies(in_swapcache, And(anon, on["swap"])),
        Implies(ksm, And(anon, on["ksm"])),
        Implies(Not(anon), Or(on["zero"], on["file"])),
        Implies(pinned, on["pins"]),
        Implies(exclusive, unshared),
        Implies(And(anon, Or(pte_writable, pinned)), owned),
        NOISE.allowed(on),
        EARLIER_NOISE.allowed(on),
    )


@dataclass(frozen=True)
class Obligation:
    says: str
    # The pages that it is about.
    when: Term
    then: Term
    # The rule to blame when it fails, and what that rule saw.
    rule: str
    page: Page


def obligations(on: Switches, ask: Rules) -> dict[str, Obligation]:
    plain, fault = seen(NOISE), seen(NOISE, write_fault=write_fault)
    read_only = Not(pte_writable)

    def only_on(rule: str, page: Page, when: Term, needed: Term, says: str) -> Obligation:
        return Obligation(says, when, Implies(ask(rule, page), needed), rule, page)

    def spares_pinned(rule: str, when: Term, says: str) -> Obligation:
        return Obligation(says, And(when, pinned), Not(ask(rule, plain)), rule, plain)

    pin = seen(NOISE, longterm=longterm)
    return {
        "reuse_only_unshared": only_on(
            "reuse_on_write",
            fault,
            And(anon, read_only),
            unshared,
            "a fault may reuse only a page that nobody shares",
        ),
        "reuse_pinned": Obligation(
            "a fault must reuse a pinned page",
            And(anon, read_only, pinned),
            ask("reuse_on_write", fault),
            "reuse_on_write",
            fault,
        ),
        "swapin_only_unshared": only_on(
            "reuse_on_swapin",
            fault,
            And(in_swapcache, read_only, Not(pinned)),
            unshared,
            "swap-in may reuse only a page that nobody shares",
        ),
        "mprotect_only_owned": only_on(
            "writable_on_mprotect",
            plain,
            And(on["mprotect"], anon, read_only),
            owned,
            "mprotect may make writable only a page that the mapping owns",
        ),
        "pin_only_owned": Obligation(
            "a read-only pin must first unshare a page that the mapping does not own",
            And(on["pins"], read_only),
            Or(
                ask("break_cow_on_read", seen(EARLIER_NOISE, longterm=longterm)),
                ask("unshare_on_read_pin", pin),
                If(anon, owned, ask("may_go_stale", seen(QUIET, longterm=longterm))),
            ),
            "unshare_on_read_pin",
            pin,
        ),
        "fork_spares_pinned": spares_pinned("share_on_fork", anon, "fork must not share a pinned page"),
        "ksm_spares_pinned": spares_pinned(
            "merge_on_ksm", And(on["ksm"], anon), "KSM must leave a pinned page alone"
        ),
        "swap_spares_pinned": spares_pinned(
            "unmap_on_swap", And(on["swap"], anon), "reclaim must not unmap a pinned page"
        ),
        "migration_spares_pinned": spares_pinned(
            "unmap_on_migrate", And(on["migration"], anon), "migration must not unmap a pinned page"
        ),
        "precopy_spares_pinned": spares_pinned("precopy_next", anon, "a pinned page must not be precopied"),
    }
