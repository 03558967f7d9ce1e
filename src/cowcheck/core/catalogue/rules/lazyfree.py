"""MADV_FREE, and reclaim dropping what it has freed."""

from cowcheck.core.catalogue import stakes
from cowcheck.core.catalogue.features import LARGE, SMALL
from cowcheck.core.catalogue.fields import CALM, PAGE
from cowcheck.core.catalogue.records import Guard, Obligation, RuleEntry, breaks, only_if

# fmt: off
TABLE = (
    RuleEntry(
        name="split_on_lazyfree",
        asked="MADV_FREE meets a large folio",
        meaning="have MADV_FREE split a large folio",
        scope="`split_on_request` may still refuse. After a no, advice on a part of the folio is ignored.",
        default="!whole && !maybe_shared", fields=(*PAGE, "whole"), feature="lazyfree", pages=LARGE,
        free=True, linux=("madvise_free_pte_range", "madvise_free_huge_pmd"),
        obligations=(
            Obligation("advice_splits",
                       "MADV_FREE on a part of a folio that one process maps must try to split it",
                       "with_lazyfree && mapped && large && one_mm && !whole", "calmly_{}", stakes.ADVICE,
                       in_theorem=False),
        )),
    RuleEntry(
        name="free_on_lazyfree",
        asked="MADV_FREE meets a small page, or the whole of a large folio",
        meaning="have MADV_FREE clean the folio and mark it lazily freed",
        scope="A swap entry is thrown away without asking. A folio is not freed while a swap entry names it.",
        default="!ksm && !maybe_shared", fields=PAGE, feature="lazyfree", pages=(*SMALL, *LARGE),
        asked_first=True,
        linux=("madvise_free_pte_range", "madvise_free_huge_pmd", "madvise_free_try_prepare_folio"),
        guard=Guard("!(contended && in_swapcache) && rule",
                    "passes over a page in the swap cache that it cannot lock"),
        obligations=(
            Obligation("lazyfree_only_own",
                       "MADV_FREE may mark only a page whose contents no other mapping needs",
                       "with_lazyfree && mapped && !hugetlb && swapcount == 0"
                       " && (!large || (pmd || own_mapcount == folio_pages))",
                       only_if("!ksm && (large ? one_mm || !page_dirty"
                               " : mapcount == 1 || (unshare_dirties && !page_dirty && !in_swapcache))"),
                       breaks("coherence")),
            Obligation("advice_frees", "MADV_FREE must mark a folio that nothing else holds",
                       "with_lazyfree && private && !hugetlb && (!large"
                       " || (whole && !calmly_split_on_lazyfree"
                       " && folio_mapcount == (pmd ? 1 : folio_pages)))",
                       "calmly_{}", stakes.ADVICE, in_theorem=False),
        )),
    RuleEntry(
        name="drop_on_reclaim",
        asked="reclaim meets a lazily freed page",
        meaning="have reclaim drop a lazily freed page",
        scope="Any other page is left to `unmap_on_swap`. It is asked once for a batch, whose dirty bits it"
              " sees in `page_dirty`. The race with lockless pinning has a spec of its own.",
        default="!page_dirty && refcount == folio_mapcount", fields=PAGE, feature="lazyfree",
        pages=("anon", "large"), foresees=("page_dirty", "page_dirty || shown"),
        linux=("ttu_anon_lazyfree_folio", "try_to_unmap_one"),
        guard=Guard("!contended && rule", "passes over a page that it cannot lock"),
        obligations=(
            Obligation("drop_only_clean", "reclaim may drop only a clean page that no reference holds",
                       "with_lazyfree && mapped && (lazyfree || large)",
                       only_if("unheld && !(page_dirty || shown)")),
        )),
    RuleEntry(
        name="stay_lazyfree",
        asked="`drop_on_reclaim` has said no",
        meaning="leave a folio lazily freed that reclaim could not drop",
        scope="The entries are put back either way. After a no, swapping the folio out is a later step.",
        default="!page_dirty", usual=True, fields=CALM, feature="lazyfree", pages=("anon", "large"),
        free=True, linux=("ttu_anon_lazyfree_folio",)),
)
# fmt: on
