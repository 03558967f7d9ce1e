"""What is at stake where an obligation fails, and obligations for the properties that the theorem lacks.

No proof rests on these tables. They say what a known issue excuses, and where to search.
"""

from collections.abc import Collection
from dataclasses import replace

from cowcheck.core.vocabulary import DEFAULT_PROPERTIES, PROGRESS
from cowcheck.smt.cop.premises import DEMANDS, ENDS, Demand

# For each property outside the theorem.
# fmt: off
FURTHER = {
    "no_ignored_advice": {
        "advice_splits": Demand(
            "MADV_FREE on a part of a folio that one process maps must try to split it", "split_on_lazyfree",
            "with_lazyfree && mapped && large && one_mm && !whole", "calmly_split_on_lazyfree"),
        "advice_gets_its_split": Demand(
            "MADV_FREE must be able to split a folio that nothing else holds", "split_on_request",
            "with_lazyfree && private && large && calmly_split_on_lazyfree", "calmly_split_on_request"),
        "advice_frees": Demand(
            "MADV_FREE must mark a folio that nothing else holds", "free_on_lazyfree",
            "with_lazyfree && private && !hugetlb"
            " && (!large || (whole && !calmly_split_on_lazyfree && (pmd || folio_mapcount == folio_pages)))",
            "calmly_free_on_lazyfree"),
        "remap_unmerges": Demand(
            "mremap must unmerge a KSM page that userfaultfd tracks", "unmerge_by_write",
            "with_remap && present && ksm && uffd_wp", "!unmerge_by_write"),
    },
    "no_leak": {
        "precopy_is_mapped": Demand(
            "a precopied page must be mapped", "precopy_next", "present && !precopy_installs",
            "!says_precopy_next"),
    },
    "no_needless_copy": {
        "fault_reuses_private": Demand(
            "a fault must reuse a page that nothing else holds", "reuse_on_write",
            "read_only && unshared && !pmd && pins + gets == 0", "says_reuse_on_write"),
        "swapin_reuses_private": Demand(
            "swap-in must not copy a page that nothing else holds", "copy_on_swapin", "returning && private",
            "!says_copy_on_swapin"),
        "precopy_spares_private": Demand(
            "a page that nothing else holds must not be precopied", "precopy_next", "private",
            "!says_precopy_next"),
    },
}
# fmt: on
ALL_DEMANDS = DEMANDS | {name: each for demands in FURTHER.values() for name, each in demands.items()}

_FORBIDDEN, _DENIED, _UNNOTICED = ("no_forbidden_store",), ("no_denied_store",), ("no_unnoticed_store",)
_OPENED: dict[str, tuple[str, ...]] = {"!may_write": _FORBIDDEN, "uffd_wp || soft_clean": _UNNOTICED}
# inv1 and inv2 are about mappings alone.
_REFERENCES = DEFAULT_PROPERTIES[2:]
# With one mapping, the other holder is a read-only reference that may go stale.
_REUSED = {
    "!unshared": ("inv4", "cop", "isolation"),
    "ksm || mapcount + swapcount > 1 || unshared": DEFAULT_PROPERTIES,
}
_MARKS = (
    "track_marks", "fault_notifies", "drop_keeps_mark", "swapoff_keeps_mark", "ksm_keeps_mark",
    "supply_marks", "soft_dirty_closes",
)  # fmt: skip
_ABOUT_REFERENCES = (
    "reuse_pinned", "precopy_spares_pinned", "pin_only_owned", "get_may_go_stale", "fork_spares_pinned",
    "fork_spares_lent", "ksm_spares_pinned", "migration_spares_pinned", "swap_spares_pinned",
    "swapin_keeps_lent", "swapin_copies_no_lent",
)  # fmt: skip
# For each obligation: conditions on a page where it fails, each with the properties that can then break.
ENDANGERED: dict[str, dict[str, tuple[str, ...]]] = {
    **{name: {"true": DEFAULT_PROPERTIES} for name in DEMANDS},
    **{name: {"true": (kept,)} for kept, names in FURTHER.items() for name in names},
    **{name: {"true": _UNNOTICED} for name in _MARKS},
    **{name: {"true": _FORBIDDEN} for name in ("force_spares_shared", "fork_copy_only_permitted")},
    **{name: {"true": _REFERENCES} for name in _ABOUT_REFERENCES},
    **dict.fromkeys(("reuse_only_unshared", "swapin_only_unshared"), _REUSED),
    **{
        name: {"may_write": _DENIED, "!may_write": _FORBIDDEN}
        for name in ("fault_follows_permission", "fork_keeps_permission")
    },
    ENDS: {"true": (PROGRESS,)},
    "lazyfree_only_own": {"true": ("coherence",)},
    "collapse_only_permitted": {"true": _FORBIDDEN},
    "upgrade_only_storable": _OPENED,
    "supply_only_storable": {"!may_write": _FORBIDDEN, "shown": _UNNOTICED},
    "force_only_unshared": {"!shared && !unshared": DEFAULT_PROPERTIES, "uffd_wp || soft_clean": _UNNOTICED},
    "collapse_spares_pinned": {"bound": _REFERENCES, "uffd_wp": _UNNOTICED},
    "migration_only_owned": {"!shown": DEFAULT_PROPERTIES, **_OPENED},
    "swapoff_only_owned": {
        "!unshared || (by_flag && !said_exclusive_on_swapoff)": DEFAULT_PROPERTIES,
        **_OPENED,
    },
}

# The features that it takes to come to the page or to show the harm, though the page bears no sign of them.
ENABLING = {
    "reuse_pinned": ("mprotect",),
    "precopy_spares_pinned": ("zero",),
    "fork_batches_dirty": ("mprotect", "lazyfree"),
    "mprotect_batches_exclusive": ("discard",),
    "swapin_batches_exclusive": ("discard",),
    "reclaim_batches_writable": ("discard",),
    "soft_dirty_closes": ("pins", "mprotect", "zero"),
}


def demands_for(properties: Collection[str]) -> dict[str, Demand]:
    """The theorem's obligations, cut down to the pages where they put one of these at stake."""
    cut = {}
    for name, demand in DEMANDS.items():
        if cases := [
            f"({case})" for case, broken in ENDANGERED[name].items() if set(broken) & set(properties)
        ]:
            cut[name] = replace(demand, when=f"({demand.when}) && ({' || '.join(cases)})")
    return cut
