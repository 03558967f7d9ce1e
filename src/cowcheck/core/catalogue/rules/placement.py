"""Moving a page to another address, collapsing pages into a huge one, and NUMA hinting."""

from cowcheck.core.catalogue import stakes
from cowcheck.core.catalogue.features import LARGE, SMALL
from cowcheck.core.catalogue.fields import CALM, PAGE
from cowcheck.core.catalogue.properties import (
    OF_REFERENCES,
    UNNOTICED,
)
from cowcheck.core.catalogue.records import NO, Guard, Obligation, RuleEntry, only_if

# fmt: off
TABLE = (
    RuleEntry(
        name="move_on_request",
        asked="UFFDIO_MOVE meets a page or a swap entry in writable anonymous memory",
        meaning="let UFFDIO_MOVE take the page",
        scope="A large folio must be split first, unless a huge entry moves whole, which a pin prevents"
              " whatever the rule says. mremap is never refused.",
        default="!anon || (exclusive && !maybe_pinned)", fields=PAGE, feature="remap",
        pages=(*SMALL, *LARGE, "file"), any_entry=True, asked_first=True, foresees=("exclusive", "shown"),
        linux=("move_pages_ptes", "move_present_ptes", "move_swap_pte", "move_pages_huge_pmd"),
        guard=Guard("!anon || (rule && (!ksm || linux))", "moves the zero page, and no KSM page"),
        obligations=(
            Obligation("move_only_owned", "UFFDIO_MOVE may map writable only a page that the mapping owns",
                       "with_remap && mapped && (!large || pmd) && !hugetlb && may_write"
                       " && (shown ? exclusive : !exclusive)",
                       "!(says_{} && said_writable_on_move) || owned"),
        )),
    RuleEntry(
        name="collapse_on_request",
        asked="a collapse meets a present or empty entry",
        meaning="let a collapse copy the page",
        scope="One no stops the collapse. It takes only anonymous memory, into one huge entry, and the"
              " max_ptes limits are not modelled. The race with lockless pinning has a litmus test.",
        default="!uffd_wp && (!anon || refcount == folio_mapcount + (in_swapcache ? folio_pages : 0))",
        fields=PAGE, feature="collapse", pages=(*SMALL, "large", "file", "absent"), any_entry=True,
        asked_first=True, linux=("collapse_huge_page", "collapse_scan_pmd", "__collapse_huge_page_isolate"),
        guard=Guard("!uffd_wp && (!anon || (!contended && rule))",
                    "refuses a marked entry and a page that it cannot lock, and takes any other entry that is"
                    " empty or has the zero page"),
        obligations=(
            Obligation("collapse_spares_pinned", "a collapse must leave a pinned or tracked page alone",
                       "with_collapse && (present || absent) && !(pmd || hugetlb)"
                       " && (bound || (guards_tracking && uffd_wp))", NO,
                       {"bound": OF_REFERENCES, "uffd_wp": (UNNOTICED,)}),
        )),
    RuleEntry(
        name="writable_on_collapse",
        asked="a collapse maps its huge page",
        meaning="map the new huge page writable",
        scope="It sees the first entry of the range as it was before, and not the new page.",
        default="may_write", usual=True, fields=CALM, feature="collapse", pages=("anon",), any_entry=True,
        linux=("collapse_huge_page",),
        obligations=(
            Obligation("collapse_only_permitted",
                       "a new huge page must stay read-only in a read-only mapping",
                       "guards_permissions && with_collapse && !may_write", NO, stakes.PERMISSION),
        )),
    RuleEntry(
        name="hint_on_numa",
        asked="NUMA balancing scans the entry of an anonymous page",
        meaning="replace the entry by a hinting entry",
        scope="File and hugetlb pages get no hints. A migration that follows is a step of its own.",
        default="!ksm && !maybe_shared && !maybe_pinned", fields=PAGE, feature="numa", pages=(*SMALL, *LARGE),
        free=True, linux=("folio_can_map_prot_numa", "change_prot_numa")),
    RuleEntry(
        name="writable_on_numa",
        asked="a hinting fault restores an entry",
        meaning="map the page writable at a hinting fault",
        scope="It is asked only where `may_upgrade` says yes. The fault restores its own entry, and no other"
              " PTE of a large folio.",
        default="exclusive", fields=PAGE, feature="numa", pages=("anon", "swapcache", *LARGE),
        linux=("can_change_pte_writable", "can_change_private_pte_writable", "can_change_pmd_writable",
               "do_numa_page", "do_huge_pmd_numa_page"),
        obligations=(
            Obligation("numa_only_owned",
                       "a hinting fault may make writable only a page that the mapping owns",
                       "with_numa && mapped", only_if("owned")),
        )),
)
# fmt: on
