"""The premise of the theorem, in the language of rules: the twin of proofs/coq/cop/Obligations.v.

A feature is written `with_NAME`, and the answer of a rule `says_RULE`, `said_RULE` or `calmly_RULE`.
tests/proof/test_obligations.py prints these terms as Coq, and has Coq prove that the two agree.
"""

from collections import UserDict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache

import z3

from cowcheck.core.rules import Rule, parse
from cowcheck.engines.z3.solver import Term
from cowcheck.smt.cop import sights
from cowcheck.smt.cop.translate import answer

# Whether the design marks a page exclusive before it lets anybody write or pin it, and whether it answers
# for the properties of stores.
DISCIPLINE = ("by_flag", "guards_permissions", "guards_tracking")
# A known issue may rule out a fork that shares a swap or migration entry, about which no rule is asked.
WAIT_ON_FORK = "wait_on_fork"
# The obligation of progress.
ENDS = "unsharing_ends"

_WORDS = {
    "has_folios": "with_thp || with_collapse",
    "has_empty_entries": "with_discard || with_lazyfree || with_remap",
    "unshared": "anon && !ksm && alone",
    "owned": "unshared && (!by_flag || exclusive)",
    "bound": "anon && (pinned || lent)",
    "untracked_now": "!guards_tracking || !(uffd_wp || soft_clean)",
    "storable": "(!guards_permissions || may_write) && untracked_now",
    "mapped": "present && anon",
    "read_only": "present && !pte_writable",
    "reading": "read_only && !shared && !write",
    "returning": "read_only && in_swapcache && !pinned && !pmd",
    "small": "mapped && !ksm && !large && !hugetlb",
    "unheld": "folio_pins + folio_gets == 0",
    "private": "mapped && !ksm && one_mm && mapcount == 1 && swapcount == 0 && unheld",
}

# What the theorem's invariant says of any page that a rule meets: each condition, with what follows from it.
# fmt: off
_BY_SHARING_RIGHTLY = (
    ("exclusive", "unshared && present && !was_ksm"),
    ("bound || (anon && pte_writable)", "unshared && (!present || owned)"),
    ("anon && (pinned || pins > 0)", "present"),
    ("pte_writable", "anon || shared"),
    ("ksm", "page_dirty"),
)
# The part that stays true once a page has been shared wrongly.
ANYWAY = (
    ("anon && pinned", "pins > 0"),
    ("anon && lent", "write_gets > 0"),
    ("pte_writable", "storable"),
    ("ksm", "anon && with_ksm && !large && !hugetlb"),
    ("was_ksm", "anon"),
    ("large", "anon && has_folios && !hugetlb && folio_pages >= 2"),
    ("!large", "folio_pages == 1 && mapcount == folio_mapcount && (!(folio_pins > 0) || pinned)"),
    ("pmd", "has_folios && (!anon || large)"),
    ("hugetlb", "with_hugetlb && (anon || absent)"),
    ("lazyfree", "anon && with_lazyfree"),
    ("!anon", "(present || absent) && (with_zero || with_file || has_empty_entries || has_folios)"),
    ("absent", "!present && !anon && has_empty_entries"),
    ("!present && !absent", "with_swap || with_migration"),
    ("shared", "!anon && with_file"),
    ("!may_write", "with_permissions"),
    ("uffd_wp || soft_clean", "with_tracking"),
    ("soft_clean", "!soft_dirty"),
    ("pinned || folio_pins > 0", "with_pins"),
    ("lent", "with_get && writable_gets"),
    ("folio_gets > 0", "with_get"),
    ("present", "mapcount >= 1 && own_mapcount >= 1"),
    ("true", "one_mm ? own_mapcount == folio_mapcount : own_mapcount < folio_mapcount"),
    ("present && large && one_mm", "mapcount == 1"),
    ("mapped && alone && !large", "mapcount == 1 && swapcount == 0"),
    ("mapped && mapcount == 1 && swapcount == 0 && (pmd ? gets == 0 : foreign_gets == 0)", "alone"),
    ("swapcount > 0", "in_swapcache"),
    ("in_swapcache", "anon && with_swap && !hugetlb"),
    ("true", "swapcount >= 0 && 0 <= pins && pins <= folio_pins && gets <= folio_gets"),
    ("true", "0 <= write_gets && write_gets <= gets && 0 <= foreign_gets && foreign_gets <= gets"),
    ("true", "transient >= 0 && earlier_transient >= 0"),
    ("transient > 0 || earlier_transient > 0", "transient_refs"),
    ("contended || earlier_contended", "lock_contention"),
    ("false_pin || earlier_false_pin", "false_pins"),
)
# fmt: on
POSSIBLE = (*_BY_SHARING_RIGHTLY, *ANYWAY)


@dataclass(frozen=True)
class Demand:
    says: str
    # The rule or option to blame when it fails.
    rule: str
    # The pages that it is about.
    when: str
    then: str


def _only(rule: str, when: str, needed: str, says: str) -> Demand:
    return Demand(says, rule, when, f"!says_{rule} || ({needed})")


def _never(rule: str, when: str, says: str) -> Demand:
    return Demand(says, rule, when, f"!says_{rule}")


def _always(rule: str, when: str, says: str) -> Demand:
    return Demand(says, rule, when, f"says_{rule}")


# fmt: off
_FAULTS = {
    "reuse_only_unshared": _only(
        "reuse_on_write", "read_only && anon", "unshared",
        "a fault may reuse only a page that nobody shares"),
    "reuse_pinned": _always(
        "reuse_on_write", "read_only && bound && !pmd", "a fault must reuse a pinned page"),
    "precopy_spares_pinned": _never(
        "precopy_next", "present && bound", "a pinned page must not be precopied"),
    "force_only_unshared": _only(
        "force_through", "with_permissions && read_only && !may_write && !pmd",
        "(shared || unshared) && untracked_now",
        "a forced store may skip its fault only on a page that nobody shares or tracks"),
    "pin_only_owned": Demand(
        "a read-only pin must first unshare a page that the mapping does not own", "unshare_on_read_pin",
        "with_pins && reading && !get",
        "said_break_cow_on_read || says_unshare_on_read_pin || (anon ? owned : calmly_may_go_stale)"),
    "get_may_go_stale": Demand(
        "the design must let a read-only plain reference go stale", "may_go_stale",
        "with_get && present && !shared && get && !write && !longterm", "calmly_may_go_stale"),
    ENDS: Demand(
        "a reference must not unshare an exclusive page, or it would do so for ever", "unshare_on_read_pin",
        "reading && exclusive && (get ? with_get && !longterm : with_pins)",
        "!(get ? calmly_unshare_on_read_get : calmly_unshare_on_read_pin)"),
}
_FORK = {
    "fork_spares_pinned": _never(
        "share_on_fork", "mapped && pinned", "fork must not share a pinned page"),
    "fork_spares_lent": Demand(
        "fork must not share a page that a plain reference can write", "share_on_fork",
        "anon && lent && !pinned", f"present ? !says_share_on_fork : says_{WAIT_ON_FORK}"),
    "fork_protects": _always(
        "protect_on_fork", "mapped && pte_writable", "fork must write-protect an anonymous page"),
    "fork_batches_dirty": _only(
        "batch_on_fork", "large && !pmd", "same_dirty", "fork may batch only entries that are equally dirty"),
}
_WRITE_BITS = {
    "mprotect_only_owned": _only(
        "writable_on_mprotect", "(with_mprotect || with_permissions) && mapped", "owned",
        "mprotect may make writable only a page that the mapping owns"),
    "mprotect_batches_exclusive": _only(
        "batch_on_mprotect", "with_mprotect && large && !pmd", "by_flag && same_exclusive",
        "mprotect may batch only pages that agree in being exclusive"),
    "untrack_only_owned": _only(
        "writable_on_untrack", "with_tracking && mapped", "owned",
        "the end of tracking may make writable only a page that the mapping owns"),
    "numa_only_owned": _only(
        "writable_on_numa", "with_numa && mapped", "owned",
        "a hinting fault may make writable only a page that the mapping owns"),
    "move_only_owned": Demand(
        "UFFDIO_MOVE may map writable only a page that the mapping owns", "move_on_request",
        "with_remap && mapped && !large && !hugetlb && may_write && (shown ? exclusive : !exclusive)",
        "!(says_move_on_request && said_writable_on_move) || owned"),
    "ksm_spares_pinned": _never(
        "merge_on_ksm", "with_ksm && small && bound", "KSM must leave a pinned page alone"),
    "ksm_protects": _always(
        "protect_on_ksm", "with_ksm && small", "KSM must write-protect the page"),
    "migration_spares_pinned": _never(
        "unmap_on_migrate", "with_migration && mapped && pinned", "migration must not unmap a pinned page"),
    "migration_only_owned": _only(
        "writable_on_migrate", "with_migration && anon && !present", "pte_writable || (shown && storable)",
        "migration may map writable only a page that was writable, or that is exclusive and takes stores"),
}
_SWAP = {
    "swap_spares_pinned": _never(
        "unmap_on_swap",
        "with_swap && mapped && !hugetlb && (pinned || (lent && by_flag && !swap_keeps_exclusive))",
        "reclaim must not unmap a pinned page"),
    "evict_writes_dirty": _always(
        "write_on_evict", "in_swapcache && !present && page_dirty",
        "reclaim must write a dirty page to its slot"),
    "swapin_only_unshared": _only(
        "reuse_on_swapin", "returning", "unshared && (!large || exclusive)",
        "swap-in may reuse only a page that nobody shares"),
    "swapin_keeps_lent": _always(
        "reuse_on_swapin",
        "returning && by_flag && with_get && writable_gets && exclusive && (lent || large)",
        "swap-in must mark exclusive a page that a plain reference may be able to write"),
    "swapin_copies_no_lent": _never(
        "copy_on_swapin", "returning && lent",
        "swap-in must not copy a page that a plain reference can write"),
    "swapin_batches_exclusive": _only(
        "batch_on_swapin", "with_swap && large && !present", "same_exclusive",
        "swap-in may batch only entries that agree in being exclusive"),
    "swapoff_marks_unshared": Demand(
        "swapoff must mark exclusive no page that is shared, and any that a plain reference can write",
        "exclusive_on_swapoff", "returning", "says_exclusive_on_swapoff ? unshared : !(lent && by_flag)"),
    "swapoff_only_owned": _only(
        "writable_on_swapoff", "returning", "unshared && storable && (!by_flag || said_exclusive_on_swapoff)",
        "swapoff may map writable only a page that the mapping owns, and that takes stores"),
}
_CONTENTS = {
    "split_spares_held": _only(
        "split_on_request", "present && large", "unheld",
        "a folio may be split only if no reference holds it"),
    "split_zeroes_only_zeroes": _only(
        "zero_on_split", "has_folios && mapped", "all_zero",
        "the zero page may replace only a page of zeroes"),
    "collapse_spares_pinned": _never(
        "collapse_on_request",
        "with_collapse && (present || absent) && !pmd && !hugetlb && (bound || (guards_tracking && uffd_wp))",
        "a collapse must leave a pinned or tracked page alone"),
    "lazyfree_only_own": _only(
        "free_on_lazyfree",
        "with_lazyfree && mapped && !hugetlb && swapcount == 0"
        " && (!large || pmd || own_mapcount == folio_pages)",
        "!ksm && (large ? one_mm || !page_dirty : mapcount == 1)",
        "MADV_FREE may mark only a page whose contents no other mapping needs"),
    "drop_only_clean": _only(
        "drop_on_reclaim", "with_lazyfree && mapped && (lazyfree || large)",
        "unheld && !page_dirty && !shown",
        "reclaim may drop only a clean page that no reference holds"),
    "reclaim_batches_writable": _only(
        "batch_on_reclaim", "with_lazyfree && large && !pmd", "same_write",
        "reclaim may batch only entries that agree in being writable"),
}
_STORES = {
    "upgrade_only_storable": _never(
        "may_upgrade", "present && !storable", "an entry that is forbidden or tracked must stay read-only"),
    "fault_follows_permission": Demand(
        "a write fault must open an entry if its mapping may be written, and not otherwise",
        "writable_on_fault",
        "guards_permissions",
        "may_write ? said_allow_write_fault && says_writable_on_fault : !says_writable_on_fault"),
    "force_spares_shared": _never(
        "allow_write_fault", "guards_permissions && read_only && shared && !may_write && forced",
        "a forced store into a read-only shared mapping must be refused"),
    "fork_keeps_permission": Demand(
        "the child's mapping must have its parent's permission", "permit_on_fork",
        "guards_permissions && with_permissions", "says_permit_on_fork ? may_write : !may_write"),
    "fork_copy_only_permitted": _never(
        "writable_on_fork", "guards_permissions && mapped && !shown && !may_write",
        "the child's copy must stay read-only in a read-only mapping"),
    "supply_only_storable": _never(
        "writable_on_supply", "absent && ((guards_permissions && !may_write) || (guards_tracking && shown))",
        "a supplied page must stay read-only if it is forbidden or tracked"),
    "collapse_only_permitted": _never(
        "writable_on_collapse", "guards_permissions && with_collapse && !may_write",
        "a new huge page must stay read-only in a read-only mapping"),
    "track_marks": _always(
        "mark_on_track", "guards_tracking && with_tracking", "tracking must mark every entry"),
    "fault_notifies": _always(
        "notify_on_write", "guards_tracking && uffd_wp", "a write fault on a marked entry must be reported"),
    "drop_keeps_mark": _always(
        "keep_mark_on_drop", "guards_tracking && uffd_wp && has_empty_entries",
        "an entry must keep its mark when its page is thrown away"),
    "swapoff_keeps_mark": _always(
        "keep_mark_on_swapoff", "guards_tracking && returning && uffd_wp",
        "an entry must keep its mark at swapoff"),
    "ksm_keeps_mark": _always(
        "keep_mark_on_ksm", "guards_tracking && with_ksm && small && uffd_wp",
        "an entry must keep its mark when KSM merges its page"),
    "supply_marks": _always(
        "mark_on_supply", "guards_tracking && absent && uffd_wp",
        "a page supplied to a tracked mapping must be marked"),
    "soft_dirty_closes": _always(
        "clear_soft_dirty",
        "guards_tracking && with_tracking && present && pte_writable && !soft_dirty && !hugetlb",
        "soft-dirty tracking must write-protect an entry that it leaves soft-clean"),
}
# fmt: on
DEMANDS = _FAULTS | _FORK | _WRITE_BITS | _SWAP | _CONTENTS | _STORES


class _AnyName(frozenset[str]):
    def __contains__(self, _: object) -> bool:
        return True


@cache
def parsed(text: str) -> Rule:
    return parse(text, _AnyName())


# With the parts of each, so that Z3 gives their numbers to no other term.
_built: dict[tuple[object, ...], tuple[Term, list[Term]]] = {}


class Terms(UserDict[str, Term]):
    """The meaning of each name. `ask` gives a rule's answer, by the word that it is asked with."""

    def __init__(self, switches: Mapping[str, Term], ask: Callable[[str, str], Term]) -> None:
        noises = {str(term): term for when in ("says", "said") for term in sights.NOISES[when].values()}
        flags = {name: z3.Bool(name) for name in (*DISCIPLINE, "whole")}
        super().__init__({**sights.TRUTH, **noises, **flags, **switches})
        self._ask = ask

    def __missing__(self, name: str) -> Term:
        when, _, rule = name.partition("_")
        self[name] = self.of(_WORDS[name]) if name in _WORDS else self._ask(rule, when)
        return self[name]

    def of(self, text: str) -> Term:
        """Building a term takes Python longer than Z3 takes to solve it, so equal ones are built once."""
        rule = parsed(text)
        parts = [self[name] for name in rule.fields]
        key = (text, *(part.get_id() for part in parts))
        if key not in _built:
            _built[key] = (answer(rule, self), parts)
        return _built[key][0]

    def given(self, facts: Iterable[tuple[str, str]]) -> Term:
        return z3.And([z3.Implies(self.of(when), self.of(then)) for when, then in facts])
