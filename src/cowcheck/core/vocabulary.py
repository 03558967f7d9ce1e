"""The names that a kernel design may use, and what each means."""

from cowcheck.core.model import Option
from cowcheck.core.rulebook import NOISY_FIELDS, PAGE_FIELDS, RULES

__all__ = ["NOISY_FIELDS", "RULES"]

# A known issue is about what is true of a page. So it may read these, which no rule can see, but no noise.
TRUTHS = ("pins", "gets", "write_gets", "foreign_gets", "unasked")
# An invariant is about a state, in which nobody is trying a lock or forking.
INVARIANT_FIELDS = (*(name for name in PAGE_FIELDS if name != "contended"), *TRUTHS[:4])
NUMERIC_FIELDS = (
    "mapcount", "swapcount", "refcount", "folio_mapcount", "folio_pages", "head_mapcount", "most_entries",
    *TRUTHS[:4],
)  # fmt: skip
# What a pin adds to a small page's refcount.
PIN_BIAS = 1024

FEATURES = {
    "pins": "pins (FOLL_PIN): read-only and writable, short and long term",
    "get": "plain references (FOLL_GET)",
    "mprotect": "mprotect, and the kernel clearing the write bit",
    "ksm": "kernel samepage merging",
    "swap": "reclaim and the swap cache",
    "migration": "page migration",
    "zero": "the zero page",
    "file": "file pages, in private and shared mappings",
    "thp": "a large folio, mapped by a PMD or by PTEs",
    "hugetlb": "hugetlb pages",
    "permissions": "mprotect that lasts, on shared mappings too, and forced writes",
    "discard": "MADV_DONTNEED, and the advice that keeps a page from a child",
    "lazyfree": "MADV_FREE, and reclaim dropping the page",
    "remap": "mremap and UFFDIO_MOVE",
    "tracking": "userfaultfd's write protection, and soft-dirty bits",
    "collapse": "collapsing small pages into a huge one",
    "numa": "NUMA hinting entries and their faults",
}

# The rules that are asked only with a feature.
RULE_FEATURES = {name: rule.feature for name, rule in RULES.items() if rule.feature}

# The features that bring large folios, and those that leave an entry empty.
HUGE_FEATURES = ("thp", "collapse")
EMPTYING_FEATURES = ("discard", "lazyfree", "remap")
# These do nothing with one page.
TWO_PAGE_FEATURES = (*HUGE_FEATURES, "remap")
# The kinds of page that MC.tla tells apart, each with the features of which it needs one, and its name.
PAGE_KINDS = {
    "anon": ((), "small anonymous pages"),
    "swapcache": (("swap",), "pages in the swap cache"),
    "ksm": (("ksm",), "KSM pages"),
    "hugetlb": (("hugetlb",), "hugetlb pages"),
    "large": (HUGE_FEATURES, "large folios mapped by PTEs"),
    "pmd": (HUGE_FEATURES, "large folios mapped by a PMD"),
    "file": (("zero", "file", *EMPTYING_FEATURES), "zero and file pages"),
    "absent": (EMPTYING_FEATURES, "absent pages"),
}

OPTIONS = {
    "transient_refs": Option(True, "a rule may find short-lived extra references on a page"),
    "lock_contention": Option(True, "the page lock may be contended"),
    "false_pins": Option(True, "a page may look pinned when it is not"),
    "writable_gets": Option(True, "a search takes writable plain references, and not only read-only ones"),
    "swap_keeps_exclusive": Option(True, "a swap entry remembers the exclusive flag"),
    "writable_on_read_swapin": Option(False, "a read fault maps writable a page that it found exclusive"),
    "precopy_installs": Option(True, "a precopied page is mapped; otherwise it is forgotten"),
    "swapin_goes_on": Option(False, "a write fault goes on from swap-in to breaking copy-on-write"),
    "force_trusts_swapin": Option(False, "a forced store goes ahead once its fault has swapped a page in"),
    "longterm_pins_touch": Option(True, "a writable long-term pin that took a fault makes its page dirty"),
    "pmd_split_keeps_dirty": Option(True, "the PTEs that replace a huge entry take over its dirty bit"),
    "huge_zero_stays_huge": Option(
        False, "a fault replaces the huge zero page by a huge page, with no split"
    ),
    "mprotect_pools_dirty": Option(False, "mprotect gives a run of a folio's PTEs the dirty bit of any"),
    "migration_soft_dirties": Option(False, "a dirty PTE comes back from migration or a split as soft-dirty"),
    "hugetlb_fork_keeps_mark": Option(False, "a child's entry for a hugetlb page keeps userfaultfd's mark"),
    "hugetlb_takes_dofork": Option(False, "MADV_DOFORK works on a hugetlb mapping too"),
    "hint_saves_write": Option(False, "a NUMA hinting entry remembers its write bit"),
    "gup_follows_hints": Option(False, "a reference is taken through a hinting entry, with no fault"),
    "unmerge_by_write": Option(False, "mremap unmerges a KSM page by a write fault, not an unshare fault"),
    "collapse_needs_writable": Option(False, "a collapse needs one of the entries to be writable"),
}

# These say how a scenario's step goes on after a fault. A search takes each fault as a step by itself.
SCENARIO_OPTIONS = ("swapin_goes_on", "longterm_pins_touch")

# What an option needs in order to matter, and a rule besides its own feature: one feature of each group.
NEEDS: dict[str, tuple[tuple[str, ...], ...]] = {
    "writable_gets": (("get",),),
    **dict.fromkeys(("swap_keeps_exclusive", "writable_on_read_swapin", "swapin_goes_on"), (("swap",),)),
    "force_trusts_swapin": (("permissions",), ("swap",)),
    "longterm_pins_touch": (("pins",),),
    "pmd_split_keeps_dirty": (HUGE_FEATURES,),
    "huge_zero_stays_huge": (("thp",), ("zero",)),
    "mprotect_pools_dirty": (HUGE_FEATURES, ("mprotect",)),
    "migration_soft_dirties": (("tracking",), ("migration", *HUGE_FEATURES)),
    "hugetlb_fork_keeps_mark": (("tracking",), ("hugetlb",)),
    "hugetlb_takes_dofork": (("discard",), ("hugetlb",)),
    "hint_saves_write": (("numa",),),
    "gup_follows_hints": (("numa",),),
    "unmerge_by_write": (("remap",), ("ksm",)),
    "collapse_needs_writable": (("collapse",),),
    "may_upgrade": (("mprotect", "permissions", "tracking", "numa", "swap"),),
    "batch_on_mprotect": (("mprotect",),),
    "keep_mark_on_drop": (("discard", "lazyfree"),),
    "keep_mark_on_ksm": (("ksm",),),
}
# The options that say what a search tries, and not how the mechanism works.
SEARCH_OPTIONS = ("transient_refs", "lock_contention", "false_pins", "writable_gets")

HARMS = ("isolation", "coherence")
DEFAULT_PROPERTIES = ("inv1", "inv2", "inv3", "inv4", "inv5", "cop", *HARMS)
# The properties that come and go with a feature.
PROPERTY_FEATURES = {
    "no_forbidden_store": "permissions",
    "no_denied_store": "permissions",
    "no_unnoticed_store": "tracking",
}
PROGRESS = "no_endless_unshare"
WITNESSES = ("shared", "copied", "reused", "pinned", "merged", "swapped", "migrated")
# The properties of a step, not of a state.
EVENTS = (
    *PROPERTY_FEATURES, PROGRESS, "no_ignored_advice", "no_needless_copy",
    *(f"never_{event}" for event in WITNESSES),
)  # fmt: skip
PROPERTIES = {
    "inv1": "a page with a writable private mapping has no other private mapping",
    "inv2": "a page with a writable private mapping has no other mapping and no cache holds it",
    "inv3": "a private mapping and the references taken from it lead to the same page",
    "inv4": "a page that a private mapping or its references can write is reachable from nowhere else",
    "inv5": "a page pinned through a private mapping is pinned through no other mapping",
    "cop": "a page pinned through a private mapping is not shared",
    "isolation": "nobody sees a value written through another private mapping or its references",
    "coherence": "a mapping and the references taken from it see each other's writes",
    "no_leak": "every frame in use has a mapping or a reference",
    "no_needless_copy": "a fault never copies a page that has one mapping and no reference",
    "five_suffice": "where inv1 to inv5 all hold, a pinned page has one mapping",
    **{f"never_{event}": f"no page is ever {event}; a counterexample is a witness" for event in WITNESSES},
    "no_forbidden_store": "a store that the mapping forbids never succeeds",
    "no_denied_store": "a store that the mapping permits always can succeed",
    "no_unnoticed_store": "no store through a tracked mapping goes unnoticed",
    PROGRESS: "a read-only reference never takes the same unshare fault for ever",
    "no_ignored_advice": "mremap unmerges its page, and MADV_FREE does not pass over an unshared folio",
}
