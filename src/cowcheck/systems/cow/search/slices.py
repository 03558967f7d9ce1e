"""Sets of features that are small enough to search together. Every two features meet in one of them."""

from collections.abc import Collection

_KERNEL = ("pins", "get", "mprotect", "ksm", "swap", "migration")
_MEMORIES = ("pins", "zero", "file", "hugetlb")
# One page with all of these is still a small search.
PLAIN = (*_KERNEL, "zero", "file", "hugetlb")

# With two pages. A swapped-out folio has so many states that most features go without swap.
FOLIOS = (
    (*(name for name in PLAIN if name != "swap"), "thp"),
    ("pins", "get", "swap", "thp"),
)
# The cheap ones first, so that most counterexamples come early and have only steps that a kernel can replay.
FURTHER = (
    ("pins", "lazyfree", "tracking", "discard"),
    (*_KERNEL, "numa"),
    (*_KERNEL, "permissions"),
    (*_KERNEL, "discard"),
    (*_KERNEL, "lazyfree"),
    (*_KERNEL, "tracking"),
    (*_MEMORIES, "permissions", "discard", "numa"),
    (*_MEMORIES, "discard", "tracking"),
    (*_MEMORIES, "lazyfree", "permissions"),
    ("pins", "permissions", "tracking", "numa", "remap"),
    ("ksm", "lazyfree", "numa", "remap"),
    ("pins", "get", "ksm", "swap", "remap"),
    ("pins", "thp", "permissions", "numa"),
    ("pins", "thp", "collapse", "remap", "discard"),
    ("pins", "get", "ksm", "collapse"),
    ("swap", "collapse"),
    ("thp", "collapse", "tracking"),
    ("thp", "collapse", "lazyfree", "discard"),
)
# With one process, since these have too many states with two.
UNFORKED = (
    (*_MEMORIES, "mprotect", "migration", "collapse", "remap"),
    ("pins", "get", "thp", "collapse", "lazyfree"),
    ("pins", "thp", "collapse", "permissions", "tracking", "numa"),
    # A forced store to a marked entry takes other paths where the page is not present.
    ("ksm", "swap", "migration", "permissions", "discard", "tracking"),
)


def of(features: tuple[str, ...], table: Collection[Collection[str]]) -> list[tuple[str, ...]]:
    """The table's slices, cut down to these features, but for those that another then takes in."""
    cut = dict.fromkeys(tuple(name for name in features if name in each) for each in table)
    return [each for each in cut if not any(set(each) < set(other) for other in cut)]
