"""Splitting a large folio, and treating a run of its entries as one batch."""

from cowcheck.core.catalogue import stakes
from cowcheck.core.catalogue.features import LARGE
from cowcheck.core.catalogue.fields import CALM, NEIGHBOURS, PAGE
from cowcheck.core.catalogue.records import Guard, Obligation, RuleEntry, only_if

# fmt: off
TABLE = (
    RuleEntry(
        name="split_on_request",
        asked="anything would split a large folio",
        meaning="split a large folio when something asks for that",
        scope="A split is always into small pages. Splitting only a huge entry into PTEs asks no rule.",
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
        scope="This is about lazily freed pages only. Swap-out takes one entry at a time in the model, so no"
              " verdict says anything about a batch of swap-backed or file pages.",
        default="false", usual=True, fields=NEIGHBOURS, feature="lazyfree", pages=("large",),
        linux=("folio_unmap_pte_batch", "ttu_anon_lazyfree_folio", "try_to_unmap_one",
               "folio_pte_batch_flags"),
        obligations=(
            Obligation("reclaim_batches_writable",
                       "reclaim may batch only entries that agree in being writable",
                       "with_lazyfree && large && !pmd", only_if("same_write"), enabling=("discard",)),
        )),
)
# fmt: on
