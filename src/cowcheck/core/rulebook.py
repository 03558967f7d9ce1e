"""The rules of a kernel design: what each decides, what it may read, and when it is asked."""

from cowcheck.core.model import Question

# These change with noise, between one look and the next.
NOISY_FIELDS = ("refcount", "maybe_pinned", "maybe_shared", "contended", "stranger", "has_pinned")
PAGE_FIELDS = (
    "exclusive", "anon", "ksm", "in_swapcache", "mapcount", "swapcount", "refcount", "maybe_pinned",
    "pte_writable", "pte_dirty", "contended", "large", "pmd", "hugetlb", "folio_mapcount", "one_mm",
    "maybe_shared", "page_dirty", "lazyfree", "folio_pages", "partly_mapped", "entirely_mapped",
    "tail", "head_exclusive", "head_mapcount", "may_write", "shared", "file", "absent", "hinted", "uffd_wp",
    "soft_clean", "soft_dirty", "most_entries",
)  # fmt: skip
_PAGE = PAGE_FIELDS
_FAULT = (*_PAGE, "write_fault")
_REFERENCE = (*_PAGE, "get", "write", "longterm")
_CALM = tuple(name for name in _PAGE if name not in NOISY_FIELDS)
_NEIGHBOURS = (*_CALM, "same_write", "same_dirty", "same_exclusive")

_SMALL = ("anon", "swapcache", "ksm")
_LARGE = ("large", "pmd")
_ANONYMOUS = (*_SMALL, "hugetlb", *_LARGE)
_PRESENT = (*_ANONYMOUS, "file")
_BY_PTE = (*_SMALL, "hugetlb", "large", "file")
_SWAPPED = ("swapcache", "ksm", "large")


def _asked(
    meaning: str,
    default: str | None,
    feature: str,
    pages: tuple[str, ...],
    fields: tuple[str, ...] = _PAGE,
    any_entry: bool = False,
) -> Question:
    return Question(meaning, fields, default, feature, pages, any_entry=any_entry)


def _usual(
    meaning: str,
    default: str,
    feature: str,
    pages: tuple[str, ...],
    fields: tuple[str, ...] = _CALM,
    any_entry: bool = False,
) -> Question:
    return Question(meaning, fields, default, feature, pages, usual=True, any_entry=any_entry)


# fmt: off
_COPY_ON_PIN = {
    "reuse_on_write": _asked(
        "keep a read-only anonymous page at a fault, and mark it exclusive", None, "", _ANONYMOUS, _FAULT),
    "reuse_on_swapin": _asked(
        "mark a page exclusive as it comes back from swap", None, "swap", _SWAPPED, _FAULT),
    "unshare_on_read_pin": _asked(
        "take an unshare fault before a read-only pin", None, "pins", _PRESENT, _REFERENCE),
    "share_on_fork": _asked(
        "share an anonymous page with the child", None, "", _ANONYMOUS, (*_PAGE, "has_pinned")),
    "merge_on_ksm": _asked(
        "let KSM protect or replace the page", None, "ksm", ("anon", "swapcache")),
    "unmap_on_swap": _asked(
        "let reclaim replace the PTE by a swap entry", None, "swap", (*_SMALL, *_LARGE)),
    "unmap_on_migrate": _asked(
        "let migration replace the PTEs by migration entries", None, "migration", _ANONYMOUS),
    "writable_on_mprotect": _asked(
        "map the page writable when write permission returns", None, "mprotect", _ANONYMOUS),
    "unshare_on_read_get": _asked(
        "take an unshare fault before a read-only plain reference", "false", "get", _PRESENT, _REFERENCE),
    "break_cow_on_read": _asked(
        "take a write fault before a read-only reference", "false", "", _PRESENT, _REFERENCE),
    "precopy_next": _asked(
        "copy the next page along with a faulting one", "false", "", _BY_PTE),
    "may_go_stale": _asked(
        "waive inv3, inv5, cop and coherence for the new reference", "false", "", _PRESENT, _REFERENCE),
}
_WRITE_BITS = {
    "may_upgrade": _usual(
        "let any rule set the write bit outside a write fault",
        "may_write && !uffd_wp && !soft_clean", "", _PRESENT),
    "protect_on_fork": _usual(
        "clear the write bit of an entry that fork shares", "!shared", "", _PRESENT),
    "protect_on_ksm": _usual(
        "have KSM clear the write, dirty and exclusive bits", "true", "ksm", ("anon", "swapcache")),
    "writable_on_migrate": _usual(
        "map the page writable at the end of a migration", "pte_writable", "migration", _ANONYMOUS,
        any_entry=True),
}
_SWAP = {
    "write_on_evict": _usual(
        "write the page to its slot before dropping it from the swap cache", "page_dirty", "swap", _SWAPPED,
        any_entry=True),
    "free_slot_on_swapin": _asked(
        "free the slot of a page that swap-in has marked exclusive",
        "write_fault && refcount == folio_mapcount + folio_pages", "swap", ("swapcache", "large"), _FAULT),
    "copy_on_swapin": _usual(
        "map a copy of the page in the swap cache", "false", "swap", _SWAPPED,
        (*_FAULT, "was_ksm", "stranger")),
    "exclusive_on_swapoff": _usual(
        "mark a page exclusive as swapoff maps it", "exclusive", "swap", _SWAPPED),
    "writable_on_swapoff": _usual(
        "have swapoff map the page writable", "false", "swap", _SWAPPED),
}
_FOLIOS = {
    "split_on_request": _asked(
        "split a large folio when something asks for that",
        "refcount == folio_mapcount + (in_swapcache ? folio_pages : 0)", "", _LARGE),
    "zero_on_split": _usual(
        "map the zero page in place of a page of a folio that was split", "false", "", ("anon",),
        (*_CALM, "all_zero")),
    "split_on_reclaim": _usual(
        "split a large folio before swapping it out", "false", "swap", _LARGE),
    "split_on_migrate": _usual(
        "split a large folio before migrating it", "false", "migration", _LARGE),
    "batch_on_fork": _usual(
        "give the child's entry the dirty bit of the one before it", "false", "", ("large",), _NEIGHBOURS),
    "batch_on_mprotect": _usual(
        "have mprotect treat the entry like the one before it", "false", "mprotect", ("large",), _NEIGHBOURS),
    "batch_on_swapin": _usual(
        "swap the entry in together with the one before it", "false", "swap", ("large",), _NEIGHBOURS,
        any_entry=True),
    "batch_on_reclaim": _usual(
        "drop or put back a lazily freed entry together with the one before it", "false", "lazyfree",
        ("large",), _NEIGHBOURS),
}
_PERMISSIONS = {
    "allow_write_fault": _usual(
        "handle a write fault, and send no signal", "may_write || (forced && !shared)", "permissions",
        _PRESENT, (*_CALM, "forced"), any_entry=True),
    "writable_on_fault": _usual(
        "set the write bit at the end of a write fault", "may_write", "permissions", _PRESENT,
        (*_CALM, "forced"), any_entry=True),
    "permit_on_fork": _usual(
        "let the child's mapping be written", "may_write", "permissions", _PRESENT, any_entry=True),
    "writable_on_fork": _usual(
        "map the child's copy of a page writable", "may_write", "permissions", _ANONYMOUS),
    "force_through": _asked(
        "let a forced store through a read-only entry, with no fault",
        "exclusive && !uffd_wp && !soft_clean", "permissions", _BY_PTE),
}
_SUPPLY = {
    "mark_on_supply": _usual(
        "mark the entry of a page that userfaultfd supplies to a tracked mapping", "true", "tracking",
        ("absent",), any_entry=True),
    "writable_on_supply": _usual(
        "map the supplied page writable", "may_write && !uffd_wp", "", ("absent",), any_entry=True),
}
_LAZYFREE = {
    "split_on_lazyfree": _asked(
        "have MADV_FREE split a large folio", "!whole && !maybe_shared", "lazyfree", _LARGE,
        (*_PAGE, "whole")),
    "free_on_lazyfree": _asked(
        "have MADV_FREE clean the folio and mark it lazily freed", "!ksm && !maybe_shared", "lazyfree",
        (*_SMALL, *_LARGE)),
    "drop_on_reclaim": _asked(
        "have reclaim drop a lazily freed page", "!page_dirty && refcount == folio_mapcount", "lazyfree",
        ("anon", "large")),
    "stay_lazyfree": _usual(
        "leave a folio lazily freed that reclaim could not drop", "!page_dirty", "lazyfree",
        ("anon", "large")),
}
_TRACKING = {
    "mark_on_track": _usual(
        "put userfaultfd's mark on the entry", "true", "tracking", (*_BY_PTE, "absent"), any_entry=True),
    "notify_on_write": _usual(
        "tell userfaultfd of a write fault on a marked entry", "true", "tracking", (*_BY_PTE, "absent"),
        (*_CALM, "forced"), any_entry=True),
    "keep_mark_on_drop": _usual(
        "keep the mark of an entry whose page is thrown away", "true", "tracking", ("anon",), any_entry=True),
    "keep_mark_on_swapoff": _usual(
        "keep the mark of an entry that swapoff maps", "true", "tracking", ("swapcache",)),
    "keep_mark_on_ksm": _usual(
        "keep the mark of an entry whose page KSM replaces", "true", "tracking", ("anon", "swapcache")),
    "writable_on_untrack": _asked(
        "map the page writable when its tracking ends", "exclusive", "tracking",
        (*_SMALL, "hugetlb", "large")),
    "clear_soft_dirty": _asked(
        "clear the entry's soft-dirty and write bits", "!(pte_writable && maybe_pinned && soft_dirty)",
        "tracking", (*_SMALL, *_LARGE, "file")),
}
_PLACEMENT = {
    "move_on_request": _asked(
        "let UFFDIO_MOVE take the page", "!anon || (exclusive && !maybe_pinned)", "remap",
        (*_SMALL, *_LARGE, "file"), any_entry=True),
    "writable_on_move": _usual(
        "map the moved page writable", "true", "remap", ("anon", "swapcache")),
    "collapse_on_request": _asked(
        "let a collapse copy the page",
        "!uffd_wp && (!anon || refcount == folio_mapcount + (in_swapcache ? folio_pages : 0))", "collapse",
        (*_SMALL, "large", "file", "absent"), any_entry=True),
    "writable_on_collapse": _usual(
        "map the new huge page writable", "may_write", "collapse", ("anon",), any_entry=True),
    "hint_on_numa": _asked(
        "replace the entry by a hinting entry", "!ksm && !maybe_shared && !maybe_pinned", "numa",
        (*_SMALL, *_LARGE)),
    "writable_on_numa": _asked(
        "map the page writable at a hinting fault", "exclusive", "numa", ("anon", "swapcache", *_LARGE)),
}
# fmt: on
PAPER_RULES = tuple(_COPY_ON_PIN)
RULES = _COPY_ON_PIN | _WRITE_BITS | _SWAP | _FOLIOS | _PERMISSIONS
RULES |= _SUPPLY | _LAZYFREE | _TRACKING | _PLACEMENT
