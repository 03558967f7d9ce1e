"""Other ways in which a program or a machine can ask Linux for the same steps. A design ignores them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

_THP = "/sys/kernel/mm/transparent_hugepage"
_SMALL_FOLIOS = {f"{_THP}/hugepages-64kB/enabled": ("madvise", "never")}
_EAGER = {f"{_THP}/khugepaged/alloc_sleep_millisecs": ("0", "60000")}
FILES = ("file", "shared")
_SWAPPING = ("swapout", "reclaim")
_ACCESSING = (
    "read", "write", "touch", "unshare", "force", "fault", "supply",
    "pin", "get", "mirror", "device_exclusive",
)  # fmt: skip
_BY_THE_KERNEL = ("collapse", "split", "migrate", "swapoff", *_SWAPPING)
_NEEDING_TMPFS = ("punched", "refilled", "huge_files", "huge_files_later", "huge_files_elsewhere")


@dataclass(frozen=True)
class Variant:
    # The runner looks for it within the names, so one that has another's name in it is that variant too.
    name: str
    # For the manual.
    does: str
    # It bears on the steps with these verbs, in a scenario with one of these memories. Empty means any.
    verbs: tuple[str, ...] = ()
    memories: tuple[str, ...] = ()
    # The function in kernel/runner/ that the process calls before each such step.
    first: str = ""
    # And the one that it calls before each other step.
    otherwise: str = ""
    # Each with its value in the variant, and the one that the runner has otherwise.
    settings: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    has_reproducer: bool = True
    # Whether a review may play it.
    is_safe: bool = True
    # It bears only on a scenario that has a step with this verb.
    needs: str = ""
    # It would hide what another variant does, or be hidden by one.
    stands_alone: bool = False
    # It lets a fault fill the entries around its own.
    spreads: bool = False
    # It stands alone, and is played with those that do not too.
    mingles: bool = False
    # It matters where a step takes all of a mapping.
    is_of_ranges: bool = False
    # The variants, and the verbs of the steps, with which it cannot be had.
    excludes: tuple[str, ...] = ()
    excludes_verbs: tuple[str, ...] = ()


_TABLE = (
    Variant(
        "watched",
        "`UFFDIO_RWPROTECT` traps each entry that is not tracked, until a step needs a page or userfaultfd.",
        (
            *("fork", "unmap", "exit", "mprotect", "protect", "dontneed", "lazyfree", "remap", "to_device"),
            *("call", "evict", "truncate", *_BY_THE_KERNEL),
        ),
        first="watch",
        otherwise="unwatch",
        stands_alone=True,
    ),
    Variant(
        "guarded",
        "`dontneed` leaves a guard, which must last until the process removes it for its next access.",
        _ACCESSING,
        first="unbar",
        needs="dontneed",
        stands_alone=True,
    ),
    Variant(
        "poisoned",
        "The same with `UFFDIO_POISON`.",
        _ACCESSING,
        first="unbar",
        needs="dontneed",
        stands_alone=True,
    ),
    Variant(
        "untouched",
        "Nothing touches the first mapping as it is made, so it has no page table.",
        memories=("anon", "shared", "hugetlb"),
        needs="dontneed",
        stands_alone=True,
    ),
    Variant(
        "spacious",
        "The first mapping covers all of a page table.",
        ("dontneed", "lazyfree", "protect", "track", "untrack", "roundtrip", "to_device"),
        ("anon", "zero", "thp", "hugezero", *FILES),
        stands_alone=True,
        mingles=True,
        is_of_ranges=True,
    ),
    Variant(
        "tail_first",
        "Before a store, a write fault comes late in the hugetlb page.",
        ("write",),
        ("hugetlb",),
        first="touch_tail",
    ),
    Variant(
        "ballasted",
        "The rest of a hugetlb page has data too, which is compared before each read and store.",
        ("read", "write"),
        ("hugetlb",),
        first="weigh",
        has_reproducer=False,
    ),
    Variant("unaligned", "`dontneed` gets a length that the kernel must round.", ("dontneed",)),
    Variant("retried", "`supply` copies from a page that has yet to be faulted in.", ("supply",)),
    Variant(
        "misplaced",
        "`numa` first moves the page to another node, from which the hinting fault brings it back.",
        ("numa",),
        first="misplace",
        stands_alone=True,
    ),
    Variant(
        "inaccessible",
        "The process's mappings are `PROT_NONE` during each step that can be taken so.",
        ("fork", "force", "track", "untrack", "dontneed", "lazyfree", "roundtrip", *_BY_THE_KERNEL),
        first="hide",
    ),
    Variant(
        "scanned",
        "Tracking is asynchronous, and `PAGEMAP_SCAN` sets and reads its marks.",
        ("track",),
        stands_alone=True,
    ),
    Variant("unregistering", "Tracking ends by unregistering alone.", ("track",)),
    Variant(
        "apart", "`move` goes to a mapping that shares no reverse map with another.", ("move", "roundtrip")
    ),
    Variant("dontunmap", "`mremap` gets `MREMAP_DONTUNMAP`.", ("remap", "roundtrip")),
    Variant("resized", "On its `roundtrip`, a mapping grows and shrinks again.", ("roundtrip",)),
    Variant(
        "awaited",
        "During `collapse`, a handler of userfaultfd waits for the empty entries, which must stay empty.",
        ("collapse",),
        first="await",
        otherwise="end_wait",
        stands_alone=True,
        mingles=True,
    ),
    Variant(
        "handled",
        "Before a read, an empty entry that is not tracked must trap, and a handler of userfaultfd fills it.",
        ("read",),
        first="resolve",
    ),
    Variant(
        "punched",
        "Before a read, the file's page is punched out and written again, if there is no reference.",
        ("read",),
        FILES,
        first="punch",
    ),
    Variant(
        "refilled",
        "The same, but a handler of userfaultfd copies the page back in, and reclaim then takes it.",
        ("read",),
        ("shared",),
        first="refill",
        has_reproducer=False,
        stands_alone=True,
    ),
    Variant(
        "readahead",
        "A fault reads ahead from swap, and maps the pages of a file around its own.",
        ("read",),
        settings={
            "/proc/sys/vm/page-cluster": ("3", "0"),
            "/sys/kernel/debug/fault_around_bytes": ("65536", "4096"),
        },
        spreads=True,
    ),
    Variant(
        "populated",
        "The process maps all that it can of the file before each step that copies or changes its entries.",
        ("fork", "mprotect", "protect", "roundtrip", "track", "dontneed"),
        FILES,
        first="call_populate",
        stands_alone=True,
        mingles=True,
    ),
    Variant("replaced", "KSM has an equal page already, and puts that in the place of this one.", ("merge",)),
    Variant(
        "zero_pages",
        "KSM merges a page of zeroes with the zero page.",
        ("merge",),
        settings={"/sys/kernel/mm/ksm/use_zero_pages": ("1", "0")},
    ),
    *(
        Variant(
            f"sparse_{end}",
            f"A value is in just the {end} word of its page. KSM is offered a page that differs only there.",
            ("merge", "swapout", "split"),
            has_reproducer=False,
            stands_alone=True,
            excludes=excluded,
        )
        for end, excluded in (("first", ()), ("last", ("sparse_first",)))
    ),
    Variant(
        "large_faults",
        "A fault may fill empty entries with a large folio.",
        memories=("thp", "mthp", "hugezero"),
        settings=_SMALL_FOLIOS,
    ),
    Variant("file_pages", "`swapout` and `migrate` take a page of a file too.", memories=FILES),
    Variant(
        "file_pages_on_disk",
        "The same with a file on a RAM disk, which only the guest of a review has. Before each step it is"
        " written back, if there is no reference, and the disk must then have every store.",
        memories=FILES,
        otherwise="write_back",
        has_reproducer=False,
        stands_alone=True,
        excludes=_NEEDING_TMPFS,
        excludes_verbs=("collapse", "truncate"),
    ),
    Variant(
        "hugetlb_file_pages",
        "The same with a file on hugetlbfs, of which each of the scenario's pages is a huge one.",
        memories=FILES,
        has_reproducer=False,
        stands_alone=True,
        mingles=True,
        excludes=(*_NEEDING_TMPFS, "file_pages_on_disk"),
        excludes_verbs=("collapse",),
    ),
    Variant(
        "hugetlb_file_pages_table",
        "The first mapping of that file is so large that processes share its page table.",
        memories=("shared",),
        has_reproducer=False,
        stands_alone=True,
        is_of_ranges=True,
        excludes=(*_NEEDING_TMPFS, "file_pages_on_disk", "hugetlb_file_pages"),
        excludes_verbs=("collapse",),
    ),
    Variant(
        "huge_files",
        "The file has huge pages, which `collapse` maps whole again. Hugetlb memory is a private mapping of"
        " a file of zeroes.",
        memories=(*FILES, "hugetlb"),
        settings={f"{_THP}/shmem_enabled": ("always", "never")},
        has_reproducer=False,
    ),
    Variant(
        "huge_files_later",
        "The file has small pages until `collapse` makes a huge one of them.",
        memories=FILES,
        has_reproducer=False,
    ),
    Variant(
        "huge_files_elsewhere",
        "`collapse` does that through another mapping of the file.",
        memories=FILES,
        has_reproducer=False,
        stands_alone=True,
    ),
    Variant(
        "ranged",
        "A reference is taken in one call with the page before it, which is let go again. A pin then takes"
        " both once more for each way to unpin a range.",
        ("pin", "get"),
        has_reproducer=False,
    ),
    Variant(
        "synchronous",
        "Swap is on a RAM disk, which only the guest of a review has.",
        _SWAPPING,
        has_reproducer=False,
    ),
    Variant(
        "reckless",
        "The runner takes even the steps on which Linux 7.3 is known to crash or warn.",
        has_reproducer=False,
        is_safe=False,
    ),
    Variant("gradual", "`split` makes folios of four pages.", ("split",), has_reproducer=False),
    Variant(
        "khugepaged", "The daemon collapses the pages.", ("collapse",), settings=_EAGER, has_reproducer=False
    ),
    Variant(
        "khugepaged_mthp",
        "The daemon collapses them into folios of 16 pages.",
        ("collapse",),
        ("anon", "zero"),
        settings=_EAGER | _SMALL_FOLIOS | {f"{_THP}/hugepages-2048kB/enabled": ("never", "inherit")},
        has_reproducer=False,
    ),
)
VARIANTS = {variant.name: variant for variant in _TABLE}
