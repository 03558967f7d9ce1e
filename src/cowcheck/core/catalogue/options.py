"""The options of a kernel design."""

from cowcheck.core.catalogue.features import HUGE_FEATURES
from cowcheck.core.catalogue.fields import PIN_BIAS
from cowcheck.core.catalogue.records import Affects, Cover, Obligation, OptionEntry, breaks

_TRIED = "It says what a search tries, and is no choice of a kernel's."

# fmt: off
TABLE = (
    OptionEntry(
        name="transient_refs", default=True,
        meaning="a rule may find short-lived extra references on a page",
        scope=f"They last for one look at the page. A search tries 1, 2 and {PIN_BIAS}, and any other count"
              " that could change the rule's answer.",
        affects=Affects.SEARCH, theorem=Cover.READ, no_place=_TRIED),
    OptionEntry(
        name="lock_contention", default=True,
        meaning="the page lock may be contended",
        scope="It changes only what a rule sees as `contended`. No step waits for a lock.",
        affects=Affects.SEARCH, theorem=Cover.READ, no_place=_TRIED),
    OptionEntry(
        name="false_pins", default=True,
        meaning="a page may look pinned when it is not",
        scope="Large folios and hugetlb pages count their pins exactly, so this is about small pages.",
        affects=Affects.SEARCH, theorem=Cover.READ, no_place=_TRIED),
    OptionEntry(
        name="writable_gets", default=True,
        meaning="a search takes writable plain references, and not only read-only ones",
        scope="Pins may be writable whatever this says.",
        needs=(("get",),), affects=Affects.SEARCH, theorem=Cover.READ, no_place=_TRIED),
    OptionEntry(
        name="droppable_mappings", default=False,
        meaning="a search maps droppable memory too",
        scope="Its pages are small, and `drop_on_reclaim` sees them as clean. They are never collapsed.",
        needs=(("lazyfree",),), affects=Affects.SEARCH, theorem=Cover.IF_OFF,
        linux=("ttu_anon_lazyfree_folio",)),
    OptionEntry(
        name="ksm_zero_pages", default=False,
        meaning="a search takes the step `merge zero`",
        scope="KSM asks the same rules as for any other page.",
        needs=(("ksm",), ("zero",)), affects=Affects.SEARCH, theorem=Cover.IF_OFF,
        linux=("try_to_merge_with_zero_page",)),
    OptionEntry(
        name="truncation", default=False,
        meaning="a search takes the step `truncate`",
        scope="Punching a hole, which spares private copies, is not modelled.",
        needs=(("discard",), ("file",)), affects=Affects.SEARCH, theorem=Cover.IF_OFF,
        linux=("should_zap_cows",)),
    OptionEntry(
        name="asynchronous_tracking", default=False,
        meaning="a search takes the step `scan`",
        scope="A store then counts as noticed if it has taken the mark away.",
        needs=(("tracking",),), affects=Affects.SEARCH, theorem=Cover.IF_OFF, linux=("make_uffd_wp_pte",)),
    OptionEntry(
        name="precopy_installs", default=True,
        meaning="a precopied page is mapped; otherwise it is forgotten",
        scope="It has no effect unless `precopy_next` says yes.",
        theorem=Cover.READ, no_place="Linux has no precopy."),
    OptionEntry(
        name="swapin_goes_on", default=False,
        meaning="a write fault goes on from swap-in to breaking copy-on-write",
        scope="This matters only in a scenario. A search takes each fault as a step by itself.",
        needs=(("swap",),), affects=Affects.SCENARIO, theorem=Cover.BOTH, hooked=True,
        linux=("do_swap_page",)),
    OptionEntry(
        name="swapin_dirties_marked", default=False,
        meaning="a write fault that swaps in a page under userfaultfd's mark makes its entry dirty",
        scope="The entry keeps its mark and stays read-only, so the store is still reported.",
        needs=(("swap",), ("tracking",)), theorem=Cover.BOTH, linux=("do_swap_page",)),
    OptionEntry(
        name="unshare_dirties", default=False,
        meaning="an unshare fault maps its copy dirty",
        scope="The soft-dirty bit stays as it was. A hugetlb copy is clean either way.",
        needs=(("pins", "get", "remap"),), theorem=Cover.READ, hooked=True, linux=("wp_page_copy",)),
    OptionEntry(
        name="force_trusts_swapin", default=False,
        meaning="a forced store goes ahead once its fault has swapped a page in",
        scope="This is for a read-only mapping, and a page that the fault got back as its own. No further"
              " rule is asked.",
        needs=(("permissions",), ("swap",)), theorem=Cover.IF_OFF, linux=("can_follow_write_pte",)),
    OptionEntry(
        name="longterm_pins_touch", default=True,
        meaning="a writable long-term pin that took a fault makes its page dirty",
        scope="This matters only in a scenario. Any other writable reference that took a fault does so.",
        needs=(("pins",),), affects=Affects.SCENARIO, theorem=Cover.BOTH, linux=("gup_fast_fallback",)),
    OptionEntry(
        name="huge_zero_stays_huge", default=False,
        meaning="a fault replaces the huge zero page by a huge page, with no split",
        scope="Any other huge entry that a fault cannot reuse is split.",
        needs=(("thp",), ("zero",)), theorem=Cover.READ, hooked=True, linux=("do_huge_zero_wp_pmd",)),
    OptionEntry(
        name="mprotect_pools_dirty", default=False,
        meaning="mprotect gives a run of a folio's PTEs the dirty bit of any",
        scope="This is for `mprotect whole`, and the soft-dirty bit comes with it. The write bits are left to"
              " `batch_on_mprotect`.",
        needs=(HUGE_FEATURES, ("mprotect",)), theorem=Cover.READ, hooked=True,
        linux=("change_pte_range", "modify_prot_start_ptes")),
    OptionEntry(
        name="migration_soft_dirties", default=False,
        meaning="a dirty PTE comes back from migration or a split as soft-dirty",
        scope="Migration of a huge entry has an option of its own.",
        needs=(("tracking",), ("migration", *HUGE_FEATURES)), theorem=Cover.BOTH,
        linux=("remove_migration_pte",)),
    OptionEntry(
        name="huge_migration_soft_dirties", default=True,
        meaning="a dirty huge entry comes back from migration as soft-dirty",
        scope="The entry stays huge while its folio migrates.",
        needs=(("tracking",), ("migration",), HUGE_FEATURES), theorem=Cover.BOTH,
        linux=("remove_migration_pmd",)),
    OptionEntry(
        name="hugetlb_takes_dofork", default=False,
        meaning="MADV_DOFORK works on a hugetlb mapping too",
        scope="Otherwise MADV_DONTFORK is for good there. Other mappings always take it.",
        needs=(("discard",), ("hugetlb",)), theorem=Cover.BOTH, linux=("madvise_vma_behavior",)),
    OptionEntry(
        name="hint_saves_write", default=False,
        meaning="a NUMA hinting entry remembers its write bit",
        scope="The hinting fault asks `writable_on_numa` either way, which sees that bit as `pte_writable`.",
        needs=(("numa",),), theorem=Cover.BOTH, linux=("change_pte_range",)),
    OptionEntry(
        name="gup_follows_hints", default=False,
        meaning="a reference is taken through a hinting entry, with no fault",
        scope="A load or a store still takes the hinting fault.",
        needs=(("numa",),), theorem=Cover.BOTH, linux=("gup_can_follow_protnone",)),
    OptionEntry(
        name="unmerge_by_write", default=False,
        meaning="mremap unmerges a KSM page by a write fault, not an unshare fault",
        scope="MADV_UNMERGEABLE is not modelled, and UFFDIO_MOVE unmerges nothing.",
        needs=(("remap",), ("ksm",)), theorem=Cover.READ, linux=("break_ksm",),
        obligations=(
            Obligation("remap_unmerges", "mremap must unmerge a KSM page that userfaultfd tracks",
                       "with_remap && present && ksm && uffd_wp", "!unmerge_by_write",
                       breaks("no_ignored_advice"), in_theorem=False),
        )),
    OptionEntry(
        name="collapse_needs_writable", default=False,
        meaning="a collapse needs one of the entries to be writable",
        scope="`collapse_on_request` must still say yes for each entry.",
        needs=(("collapse",),), theorem=Cover.BOTH, linux=("__collapse_huge_page_isolate",)),
)
# fmt: on

# Stored designs have these options, each of which a rule now says: with that rule's text for false and true.
FORMER = {
    "swap_keeps_exclusive": ("exclusive_on_swap", "false", "exclusive"),
    "writable_on_read_swapin": ("writable_on_swapin", "write_fault", "true"),
    "pmd_split_keeps_dirty": ("keep_dirty_on_pmd_split", "false", "true"),
    "hugetlb_fork_keeps_mark": ("keep_mark_on_fork", "false", "hugetlb && mapcount > 0"),
}
