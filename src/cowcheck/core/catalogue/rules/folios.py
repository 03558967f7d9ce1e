"""Splitting a large folio, and treating a run of its entries as one batch."""

from cowcheck.core.catalogue import stakes
from cowcheck.core.catalogue.features import LARGE
from cowcheck.core.catalogue.fields import CALM, NEIGHBOURS, PAGE
from cowcheck.core.catalogue.properties import DEFAULT_PROPERTIES, LOST
from cowcheck.core.catalogue.records import Guard, Obligation, RuleEntry, breaks, only_if

# fmt: off
TABLE = (
    RuleEntry(
        name="split_on_request",
        asked="anything would split a large folio",
        meaning="split a large folio when something asks for that",
        scope="A split is always into small pages. Splitting only a huge entry into PTEs is never refused.",
        default="refcount == folio_mapcount + (in_swapcache ? folio_pages : 0)", fields=PAGE, pages=LARGE,
        asked_first=True, linux=("__folio_split",),
        guard=Guard("linux && rule", "splits no folio that has other references"),
        obligations=(
            Obligation("split_spares_held", "a folio may be split only if no reference holds it",
                       "present && large", only_if("unheld")),
            Obligation("advice_gets_its_split",
                       "MADV_FREE must be able to split a folio that nothing else holds",
                       "with_lazyfree && private && large && calmly_split_on_lazyfree", "calmly_{}",
                       stakes.ADVICE, in_theorem=False),
        )),
    RuleEntry(
        name="zero_on_split",
        asked="a folio has been split, for each entry that maps it",
        meaning="map the zero page in place of a page of a folio that was split",
        scope="It sees the small page that the split has made. KSM's use of the zero page is not modelled.",
        default="false", usual=True, fields=(*CALM, "all_zero"), pages=("anon",),
        linux=("try_to_map_unused_to_zeropage",),
        obligations=(
            Obligation("split_zeroes_only_zeroes", "the zero page may replace only a page of zeroes",
                       "has_folios && mapped", only_if("all_zero")),
        )),
    RuleEntry(
        name="split_on_reclaim",
        asked="reclaim would swap out a large folio",
        meaning="split a large folio before swapping it out",
        scope="`split_on_request` may still refuse. A lazily freed folio is not split.",
        default="false", usual=True, fields=CALM, feature="swap", pages=LARGE, free=True,
        linux=("shrink_folio_list",),
        guard=Guard("!in_swapcache && rule", "splits no folio that is in the swap cache")),
    RuleEntry(
        name="split_on_migrate",
        asked="migration meets a large folio",
        meaning="split a large folio before migrating it",
        scope="A folio that a reference holds is not split, and `split_on_request` may still refuse.",
        default="false", usual=True, fields=CALM, feature="migration", pages=LARGE, free=True,
        linux=("migrate_pages_batch",)),
    RuleEntry(
        name="batch_on_fork",
        asked="fork shares two neighbouring PTEs of one folio",
        meaning="give the child's entry the dirty bit of the one before it",
        scope="Only the dirty bit comes from the batch. `share_on_fork` and `protect_on_fork` are still asked"
              " about each entry.",
        default="false", usual=True, fields=NEIGHBOURS, pages=("large",),
        linux=("copy_present_ptes", "folio_pte_batch_flags"),
        obligations=(
            Obligation("fork_batches_dirty", "fork may batch only entries that are equally dirty",
                       "large && !pmd", only_if("same_dirty"), enabling=("mprotect", "lazyfree")),
        )),
    RuleEntry(
        name="batch_on_mprotect",
        asked="mprotect meets two neighbouring PTEs of one folio",
        meaning="have mprotect treat the entry like the one before it",
        scope="This is for `mprotect whole`, where a batch gets the write bit of its first entry. Both are"
              " read-only by then. The dirty bits are left to `mprotect_pools_dirty`.",
        default="false", usual=True, fields=NEIGHBOURS, feature="mprotect", needs=(("mprotect",),),
        pages=("large",),
        linux=("mprotect_folio_pte_batch", "commit_anon_folio_batch", "change_pte_range",
               "folio_pte_batch_flags"),
        obligations=(
            Obligation("mprotect_batches_exclusive",
                       "mprotect may batch only pages that agree in being exclusive",
                       "with_mprotect && large && !pmd", only_if("by_flag && same_exclusive"),
                       enabling=("discard",)),
        )),
    RuleEntry(
        name="batch_on_swapin",
        asked="a fault meets two neighbouring swap entries of one folio",
        meaning="swap the entry in together with the one before it",
        scope="The folio must still be in the swap cache, since only small pages come from disk. It comes"
              " back whole or one page at a time, and swapoff never batches.",
        default="false", usual=True, fields=NEIGHBOURS, feature="swap", pages=("large",), any_entry=True,
        linux=("do_swap_page", "swap_pte_batch"),
        obligations=(
            Obligation("swapin_batches_exclusive",
                       "swap-in may batch only entries that agree in being exclusive",
                       "with_swap && large && !present", only_if("same_exclusive"), enabling=("discard",)),
        )),
    RuleEntry(
        name="batch_on_reclaim",
        asked="reclaim meets two neighbouring PTEs of one lazily freed folio",
        meaning="drop or put back a lazily freed entry together with the one before it",
        scope="This is about lazily freed pages only, and swap-out asks `batch_on_swap`. No verdict says"
              " anything about a batch of file pages.",
        default="false", usual=True, fields=NEIGHBOURS, feature="lazyfree", pages=("large",),
        linux=("folio_unmap_pte_batch", "ttu_anon_lazyfree_folio", "try_to_unmap_one",
               "folio_pte_batch_flags"),
        obligations=(
            Obligation("reclaim_batches_writable",
                       "reclaim may batch only entries that agree in being writable",
                       "with_lazyfree && large && !pmd", only_if("same_write"), enabling=("discard",)),
        )),
    RuleEntry(
        name="batch_on_swap",
        asked="reclaim swaps out two neighbouring PTEs of one folio",
        meaning="make the swap entry from the entry before it",
        scope="A batch gets the exclusive flag and the soft-dirty bit of its first entry. `unmap_on_swap` is"
              " still asked about each.",
        default="false", usual=True, fields=NEIGHBOURS, feature="swap", pages=("large",), hooked=False,
        mixes=True, linux=("folio_unmap_pte_batch", "ttu_anon_swapbacked_folio", "try_to_unmap_one"),
        obligations=(
            Obligation("swap_batches_exclusive",
                       "swap-out may batch only pages that agree in being exclusive",
                       "with_swap && large && !pmd", only_if("same_exclusive"), enabling=("discard",)),
            Obligation("swap_batches_records", "swap-out may batch only entries that are equally soft-dirty",
                       "guards_tracking && with_tracking && with_swap && large && !pmd",
                       only_if("same_soft_dirty"), breaks(LOST)),
        )),
    RuleEntry(
        name="batch_on_write",
        asked="a write fault reuses a page of a large folio, for each two neighbouring PTEs",
        meaning="reuse the two pages together",
        scope="The faulting entry's whole batch becomes exclusive, dirty and writable. `reuse_on_write` is"
              " asked about its other pages only if the faulting one was not exclusive. A forced store has no"
              " batch.",
        default="false", usual=True, fields=NEIGHBOURS, pages=("large",), hooked=False, mixes=True,
        linux=("do_wp_page", "wp_page_reuse"),
        obligations=(
            Obligation("fault_batches_exclusive",
                       "a fault may batch only pages that agree in being exclusive",
                       "large && !pmd", only_if("same_exclusive"), enabling=("discard", "mprotect")),
        )),
    RuleEntry(
        name="batch_on_pin",
        asked="a read-only reference meets two neighbouring PTEs of one folio",
        meaning="take the page with no fault if the one before it needs none",
        scope="This is for pins and plain references alike. A writable one looks at its own entry.",
        default="false", usual=True, fields=NEIGHBOURS, needs=(("pins", "get"),), pages=("large",),
        hooked=False, mixes=True, linux=("gup_must_unshare", "follow_page_pte", "gup_fast_pte_range"),
        obligations=(
            Obligation("pin_batches_exclusive", "a pin may batch only pages that agree in being exclusive",
                       "with_pins && large && !pmd", only_if("by_flag && same_exclusive"), stakes.REFERENCES,
                       enabling=("discard",)),
        )),
    RuleEntry(
        name="batch_on_remap",
        asked="mremap moves two neighbouring PTEs of one folio",
        meaning="give the entry the write bit of the one before it",
        scope="This is for a move of all that the process maps of the folio. Each entry keeps its dirty bit,"
              " as on a processor that gives Linux no hint for this batch.",
        default="false", usual=True, fields=NEIGHBOURS, feature="remap", pages=("large",), hooked=False,
        mixes=True, linux=("mremap_folio_pte_batch", "move_ptes"),
        obligations=(
            Obligation("remap_batches_writable", "mremap may batch only entries that agree in being writable",
                       "with_remap && large && !pmd", only_if("same_write"),
                       {"true": DEFAULT_PROPERTIES, **stakes.TRACKED}),
        )),
)
# fmt: on
