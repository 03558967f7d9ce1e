"""The swap cache, its slots, and swapoff."""

from cowcheck.core.catalogue import stakes
from cowcheck.core.catalogue.features import SWAPPED
from cowcheck.core.catalogue.fields import CALM, FAULT
from cowcheck.core.catalogue.records import NO, YES, Guard, Obligation, RuleEntry

# fmt: off
TABLE = (
    RuleEntry(
        name="write_on_evict",
        asked="a folio that nothing maps or holds leaves the swap cache",
        meaning="write the page to its slot before dropping it from the swap cache",
        scope="The write takes no time, so nothing happens during writeback. A no still drops the page.",
        default="page_dirty", usual=True, fields=CALM, feature="swap", pages=SWAPPED, any_entry=True,
        linux=("shrink_folio_list", "pageout"),
        guard=Guard("ksm ? linux : rule", "writes a KSM page out if it is dirty"),
        obligations=(
            Obligation("evict_writes_dirty", "reclaim must write a dirty page to its slot",
                       "in_swapcache && !present && page_dirty", YES),
        )),
    RuleEntry(
        name="free_slot_on_swapin",
        asked="`reuse_on_swapin` has said yes",
        meaning="free the slot of a page that swap-in has marked exclusive",
        scope="A slot stays while any swap entry names the folio. Swapoff, and a write fault that marks a"
              " page exclusive, free the slot without asking.",
        default="write_fault && refcount == folio_mapcount + folio_pages", fields=FAULT, feature="swap",
        pages=("swapcache", "large"), linux=("should_try_to_free_swap", "do_swap_page")),
    RuleEntry(
        name="copy_on_swapin",
        asked="a fault or swapoff finds the page in the swap cache",
        meaning="map a copy of the page in the swap cache",
        scope="A batch is never copied. The model has no reverse map, so it does not show the harm that"
              " Linux's copy of a former KSM page prevents.",
        default="false", usual=True, fields=(*FAULT, "was_ksm", "stranger"), feature="swap", pages=SWAPPED,
        linux=("ksm_might_need_to_copy",),
        guard=Guard("was_ksm ? linux : !large && rule",
                    "copies a former KSM page by its own rule, and no page of a large folio"),
        obligations=(
            Obligation("swapin_copies_no_lent",
                       "swap-in must not copy a page that a plain reference can write",
                       "returning && lent", NO, stakes.REFERENCES),
            Obligation("swapin_reuses_private", "swap-in must not copy a page that nothing else holds",
                       "returning && private", NO, stakes.COPIES, in_theorem=False),
        )),
    RuleEntry(
        name="exclusive_on_swapoff",
        asked="swapoff maps a page",
        meaning="mark a page exclusive as swapoff maps it",
        scope="A fault asks `reuse_on_swapin`. A copy that `copy_on_swapin` calls for is always exclusive.",
        default="exclusive", usual=True, fields=CALM, feature="swap", pages=SWAPPED, linux=("unuse_pte",),
        obligations=(
            Obligation("swapoff_marks_unshared",
                       "swapoff must mark exclusive no page that is shared, and any that a plain reference"
                       " can write",
                       "returning", "says_{} ? unshared : !(lent && by_flag)"),
        )),
    RuleEntry(
        name="writable_on_swapin",
        asked="a fault has got a page back from swap as its own",
        meaning="map the page writable at once",
        scope="`may_upgrade` must agree. A write fault on an entry with no mark gets its write bit either"
              " way.",
        default="write_fault", usual=True, fields=(*CALM, "write_fault"), feature="swap",
        pages=("swapcache",), linux=("do_swap_page",)),
)
# fmt: on
