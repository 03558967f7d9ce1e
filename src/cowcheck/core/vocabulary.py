"""The names that a kernel design may use, and what each means."""

from cowcheck.core.model import Option, Question

_PAGE = (
    "exclusive", "anon", "ksm", "in_swapcache", "mapcount", "swapcount", "refcount", "maybe_pinned",
    "pte_writable", "pte_dirty", "contended", "large", "pmd", "hugetlb", "folio_mapcount", "one_mm",
    "maybe_shared",
)  # fmt: skip
_FAULT = (*_PAGE, "write_fault")
_REFERENCE = (*_PAGE, "get", "write", "longterm")
# A known issue is about what is true of a page. So it may read these, which no rule can see, but no noise.
TRUTHS = ("pins", "gets", "write_gets", "foreign_gets", "unasked")
NOISY_FIELDS = ("refcount", "maybe_pinned", "maybe_shared", "pte_dirty", "contended")
# An invariant is about a state, in which nobody is trying a lock or forking.
INVARIANT_FIELDS = (*(name for name in _PAGE if name != "contended"), *TRUTHS[:4])
NUMERIC_FIELDS = ("mapcount", "swapcount", "refcount", "folio_mapcount", *TRUTHS[:4])
# What a pin adds to a small page's refcount.
PIN_BIAS = 1024

RULES = {
    "reuse_on_write": Question("keep a read-only anonymous page at a fault, and mark it exclusive", _FAULT),
    "reuse_on_swapin": Question("mark a page exclusive as it comes back from swap", _FAULT),
    "unshare_on_read_pin": Question("take an unshare fault before a read-only pin", _REFERENCE),
    "share_on_fork": Question("share an anonymous page with the child", _PAGE),
    "merge_on_ksm": Question("let KSM protect or replace the page", _PAGE),
    "unmap_on_swap": Question("let reclaim replace the PTE by a swap entry", _PAGE),
    "unmap_on_migrate": Question("let migration replace the PTEs by migration entries", _PAGE),
    "writable_on_mprotect": Question("map the page writable when write permission returns", _PAGE),
    "unshare_on_read_get": Question(
        "take an unshare fault before a read-only plain reference", _REFERENCE, "false"
    ),
    "break_cow_on_read": Question("take a write fault before a read-only reference", _REFERENCE, "false"),
    "precopy_next": Question("copy the next page along with a faulting one", _PAGE, "false"),
    "may_go_stale": Question(
        "waive inv3, inv5, cop and coherence for the new reference", _REFERENCE, "false"
    ),
}

# The rules that are asked only with a feature.
RULE_FEATURES = {
    "reuse_on_swapin": "swap",
    "unmap_on_swap": "swap",
    "unshare_on_read_pin": "pins",
    "unshare_on_read_get": "get",
    "merge_on_ksm": "ksm",
    "unmap_on_migrate": "migration",
    "writable_on_mprotect": "mprotect",
}

# The kinds of page that MC.tla tells apart, each with the features of which it needs one, and its name.
PAGE_KINDS = {
    "anon": ((), "small anonymous pages"),
    "swapcache": (("swap",), "pages in the swap cache"),
    "ksm": (("ksm",), "KSM pages"),
    "hugetlb": (("hugetlb",), "hugetlb pages"),
    "large": (("thp",), "large folios mapped by PTEs"),
    "pmd": (("thp",), "large folios mapped by a PMD"),
    "file": (("zero", "file"), "zero and file pages"),
}
_SMALL = ("anon", "swapcache", "ksm")
_ANONYMOUS = (*_SMALL, "hugetlb", "large", "pmd")
# The kinds of page about which the model asks each rule.
RULE_PAGES = {
    "reuse_on_write": _ANONYMOUS,
    "reuse_on_swapin": ("swapcache", "ksm"),
    "unshare_on_read_pin": tuple(PAGE_KINDS),
    "share_on_fork": _ANONYMOUS,
    "merge_on_ksm": ("anon", "swapcache"),
    "unmap_on_swap": _SMALL,
    "unmap_on_migrate": (*_SMALL, "hugetlb"),
    "writable_on_mprotect": (*_SMALL, "hugetlb", "large"),
    "unshare_on_read_get": tuple(PAGE_KINDS),
    "break_cow_on_read": tuple(PAGE_KINDS),
    "precopy_next": (*_SMALL, "hugetlb", "large", "file"),
    "may_go_stale": tuple(PAGE_KINDS),
}
# Linux takes these decisions about whole huge pages too, where the model splits the entry or the folio first.
UNMODELLED_PAGES = {
    "reuse_on_swapin": ("large",),
    "unmap_on_swap": ("large",),
    "unmap_on_migrate": ("large", "pmd"),
    "writable_on_mprotect": ("pmd",),
}

OPTIONS = {
    "transient_refs": Option(True, "a rule may find short-lived extra references on a page"),
    "lock_contention": Option(True, "the page lock may be contended"),
    "false_pins": Option(True, "a page may look pinned when it is not"),
    "writable_gets": Option(True, "a search takes writable plain references, and not only read-only ones"),
    "swap_keeps_exclusive": Option(True, "a swap entry remembers the exclusive flag"),
    "writable_on_read_swapin": Option(False, "a read fault maps writable a page that it found exclusive"),
    "swapin_frees_held_slot": Option(False, "swap-in for a write frees the slot even under a reference"),
    "precopy_installs": Option(True, "a precopied page is mapped; otherwise it is forgotten"),
}

# The options that matter only with a feature.
OPTION_FEATURES = {
    "writable_gets": "get",
    "swap_keeps_exclusive": "swap",
    "writable_on_read_swapin": "swap",
    "swapin_frees_held_slot": "swap",
}
# The options that say what a search tries, and not how the mechanism works.
SEARCH_OPTIONS = ("transient_refs", "lock_contention", "false_pins", "writable_gets")

HARMS = ("isolation", "coherence")
DEFAULT_PROPERTIES = ("inv1", "inv2", "inv3", "inv4", "inv5", "cop", *HARMS)
WITNESSES = ("shared", "copied", "reused", "pinned", "merged", "swapped", "migrated")
# The properties of a step, not of a state.
EVENTS = ("no_needless_copy", *(f"never_{event}" for event in WITNESSES))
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
}
