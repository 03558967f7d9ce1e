"""The operations of a kernel design, each described once.

The scenario parser, the narration, the generator of kernel tests, the cost family, the runner's verbs and the
manual's table all read this. What an operation does is in specs/tla, and a test holds the two together.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, Flag, auto

from cowcheck.core.vocabulary import EMPTYING_FEATURES, FEATURES, HUGE_FEATURES
from cowcheck.systems.cow.calls import CALLS

DEFAULT_FEATURES = ("pins", "mprotect", "ksm", "swap", "migration", "zero", "file")


class Operands(Enum):
    """What follows an operation's name in a scenario."""

    NONE = ""
    VALUE = "N"
    CHILD = "NAME"
    MEMORY = "anon|zero|file|shared|droppable"
    PIN = "ro|rw [longterm] [slow] as NAME"
    GET = "ro|rw [slow] as NAME"
    MIRROR = "ro|rw as NAME"
    TARGET = "to N"
    TRACKING = "[async|inherited|wide]"


class Actor(Flag):
    PROCESS = auto()
    REFERENCE = auto()


class Runner(Enum):
    """Who takes the step on a real kernel."""

    # The actor's own process, in kernel/runner/actor.c.
    ACTOR = auto()
    # The runner gets the kernel to, in kernel/runner/kernel_steps.c.
    KERNEL = auto()


@dataclass(frozen=True)
class Operation:
    # A verb, perhaps with a second word. Scenarios, Play.tla and the runner all spell it so.
    name: str
    # For the manual.
    does: str
    operands: Operands = Operands.NONE
    by: Actor = Actor.PROCESS
    # It concerns the whole process, so a scenario names no page for it.
    every_page: bool = False
    # A search takes it only with one of these. None means always.
    features: tuple[str, ...] = ()
    # And only with large folios.
    huge: bool = False
    # A search never takes it as a step of its own.
    scenario_only: bool = False
    # A search takes it only with this option.
    option: str = ""

    # The sentence for each effect that the spec records, to follow the actor's name; "" is for any other.
    says: Mapping[str, str] = field(default_factory=dict)
    # What the spec records the step as, where released traces have fixed another word than the name.
    recorded_as: str = ""
    # The operations that a scenario takes for it, if not just itself.
    made_of: tuple[str, ...] = ()
    # Those that it then takes for each page, if the large folio had to be split.
    then_each: tuple[str, ...] = ()
    # Why it did nothing, once the entry and its page are of the right kind.
    idle: str = "it does not apply to this page"

    runner: Runner = Runner.ACTOR
    # Why no kernel can be made to take it.
    unplayable: str = ""
    # The operation that it is on a kernel, which finishes what it starts.
    played_as: str = ""
    # It may take a fault, and so may copy or reuse a page.
    faults: bool = False
    # How often random scenarios take it.
    weight: float = 0
    # For the cost table: what may happen to a page before the parent writes to it.
    episodes: tuple[str, ...] = ()

    @property
    def verb(self) -> str:
        return self.name.partition(" ")[0]

    @property
    def how(self) -> str:
        return self.name.partition(" ")[2]

    @property
    def action(self) -> str:
        """Its name in traces."""
        return self.recorded_as or self.name.replace(" ", "_")

    @property
    def takes_reference(self) -> bool:
        return self.operands in (Operands.PIN, Operands.GET, Operands.MIRROR)

    @property
    def usage(self) -> str:
        return f"{self.name} {self.operands.value}".strip()

    def is_on(self, features: Collection[str]) -> bool:
        needs = [self.features, HUGE_FEATURES if self.huge else ()]
        return all(not among or any(feature in features for feature in among) for among in needs)


_MIGRATING = ("migration", "device")
_TAKES = {"": "takes {reference} on {new}, named {other}"}
_UNSHARES = "takes an unshare fault, which {fault}"
_DROPS = "calls MADV_FREE, which throws the swapped-out page away"
_FREEING = {
    "refused": "calls MADV_FREE, which leaves {old} as it is",
    "ignored": "calls MADV_FREE, which passes over the large folio",
    "split": "calls MADV_FREE, which first splits the large folio",
}

# Seeded scenarios depend on the order of those that have a weight, so add new ones at the end.
_TABLE = (
    Operation(
        "write",
        "stores a number, after any fault that this needs",
        Operands.VALUE,
        by=Actor.PROCESS | Actor.REFERENCE,
        says={
            "": "writes {value} to {old}",
            "forbidden": "writes {value} to {old}, though the mapping is read-only",
            "unnoticed": "writes {value} to {old}, and the tracking does not notice",
            "forbidden unnoticed": "writes {value} to {old}, unnoticed, though the mapping is read-only",
        },
        faults=True,
        weight=10,
    ),
    Operation(
        "fork",
        "starts a child process",
        Operands.CHILD,
        every_page=True,
        says={
            "": "forks {other}",
            "shared": "forks {other}, and they share memory",
            "copied": "forks {other}, which gets a copy",
        },
        weight=8,
        episodes=("parent: fork child", "parent: fork brief; brief: exit"),
    ),
    Operation(
        "pin",
        "takes a read-only or writable pin; with `slow`, a real kernel does not try GUP-fast first",
        Operands.PIN,
        features=("pins",),
        says=_TAKES,
        faults=True,
        weight=6,
        episodes=("parent: pin ro longterm as reading", "parent: pin rw as writing"),
    ),
    Operation(
        "get",
        "takes a read-only or writable plain reference",
        Operands.GET,
        features=("get",),
        says=_TAKES,
        faults=True,
        weight=4,
        episodes=("parent: get ro as holding", "parent: fork reader; reader: get ro as pipe; reader: exit"),
    ),
    Operation(
        "release",
        "lets go of the page",
        by=Actor.REFERENCE,
        features=("pins", "get", "device"),
        says={"": "is released", "told": "lets go of its page, as when it is told of a change"},
        # For all the steps of a reference together.
        weight=5,
    ),
    Operation(
        "read",
        "reads the page, and reports the number",
        by=Actor.PROCESS | Actor.REFERENCE,
        scenario_only=True,
        says={"": "reads {value} from {old}"},
        faults=True,
        weight=2,
    ),
    Operation("map", "maps a page that is unmapped", Operands.MEMORY, says={"": "maps {memory}"}),
    Operation("unmap", "unmaps the page", says={"": "unmaps {old}"}, weight=3),
    Operation(
        "exit", "unmaps every page, and ends the process", every_page=True, made_of=("unmap all",), weight=2
    ),
    Operation(
        "mprotect",
        "makes the page read-only and then writable again",
        features=("mprotect",),
        says={"": "calls mprotect, read-only and back; the PTE is now {effect}"},
        weight=2,
        episodes=("parent: mprotect",),
    ),
    Operation(
        "wrprotect",
        "has the kernel clear the write bit",
        features=("mprotect",),
        says={"": "loses the write bit for {old}"},
        idle="the entry is read-only already",
        weight=2,
        episodes=("parent: wrprotect",),
    ),
    Operation(
        "touch",
        "takes the faults of a write, and stores nothing",
        scenario_only=True,
        idle="the entry is writable already",
        faults=True,
        weight=1,
    ),
    Operation(
        "unshare",
        "takes the faults of a read-only pin, and pins nothing",
        features=("pins",),
        says={"": _UNSHARES},
        recorded_as="unshare_fault",
        faults=True,
        weight=1,
    ),
    Operation(
        "fault write",
        "takes just the next fault of a write",
        says={
            "": "takes a write fault, which {fault}",
            "noticed": "takes a write fault, and userfaultfd's handler is told and ends the tracking",
            "refused": "tries to write, and gets a signal: the mapping is read-only",
            "denied": "tries to write, and cannot, though the mapping permits it",
        },
        recorded_as="write_fault",
        played_as="touch",
        idle="the entry is writable already",
        faults=True,
        weight=0.5,
    ),
    Operation(
        "fault unshare",
        "takes just the next fault of a read-only pin",
        features=("pins",),
        says={"split": _UNSHARES},
        recorded_as="unshare_fault",
        played_as="unshare",
        faults=True,
    ),
    Operation(
        "split",
        "splits the large folio into small pages",
        features=HUGE_FEATURES,
        says={"": "has the large folio split", "refused": "keeps the large folio: it cannot be split"},
        recorded_as="split_folio",
        idle="the page is not part of a large folio",
        runner=Runner.KERNEL,
        weight=1,
    ),
    Operation(
        "swapout",
        "swaps the page out to disk",
        features=("swap",),
        made_of=("split", "swapout cached", "evict"),
        runner=Runner.KERNEL,
        weight=2.5,
        episodes=("parent: swapout", "parent: fork sleeper; sleeper: swapout"),
    ),
    Operation(
        "swapout cached",
        "swaps the page out, but only as far as the swap cache",
        features=("swap",),
        says={"": "has {old} swapped out, into the swap cache", "refused": "keeps {old}: reclaim gives up"},
        recorded_as="swap_out",
        made_of=("split", "swapout cached"),
        runner=Runner.KERNEL,
        weight=2.5,
        episodes=("parent: swapout cached; parent: read",),
    ),
    Operation(
        "swapout missed",
        "puts a KSM page into the swap cache, but leaves its entries",
        features=("swap",),
        says={"missed": "has {old} put into the swap cache, but reclaim finds none of its entries"},
        recorded_as="swap_out",
        idle="it is no KSM page, or is in the swap cache already",
        unplayable="reclaim cannot be made to miss the entries of a KSM page",
    ),
    Operation(
        "evict",
        "moves a swapped-out page from the swap cache to disk",
        features=("swap",),
        says={"": "has {old} dropped from the swap cache; it is now only on disk"},
        runner=Runner.KERNEL,
        weight=1,
    ),
    Operation(
        "fault read",
        "takes just the next fault of a read: a swap-in, a hinting fault or the filling of an empty entry",
        features=("swap",),
        says={
            "": "takes a fault that swaps {old} in, read-only",
            "reused": "takes a fault that swaps {old} in and marks it exclusive",
            "copied": "takes a fault that swaps {old} in, and maps a copy of it, {new}",
        },
        recorded_as="swap_in",
        idle="the page is present already",
        faults=True,
        weight=1,
    ),
    Operation(
        "uncache",
        "frees the swap slot of a mapped page",
        features=("swap",),
        says={"": "has the swap slot of {old} freed"},
        idle="another entry still names the swap slot",
        runner=Runner.KERNEL,
    ),
    Operation(
        "migrate",
        "moves the page to another frame",
        features=_MIGRATING,
        made_of=("split", "migrate start", "migrate finish"),
        runner=Runner.KERNEL,
        weight=2,
        episodes=("parent: migrate",),
    ),
    Operation(
        "migrate start",
        "replaces the page's PTEs by migration entries, which stay until a step finishes the migration",
        features=_MIGRATING,
        says={"": "has {old} unmapped for migration", "refused": "keeps {old}: migration gives up"},
        made_of=("split", "migrate start"),
        runner=Runner.KERNEL,
        weight=3,
    ),
    Operation(
        "migrate finish",
        "ends that migration",
        features=_MIGRATING,
        says={"": "has {old} moved to {new}", "aborted": "gets {old} back: a reference stops the migration"},
        runner=Runner.KERNEL,
    ),
    Operation(
        "merge",
        "has KSM merge the page with an equal one, or make it a KSM page",
        features=("ksm",),
        says={
            "merged": "has {old} replaced by an equal KSM page, {new}",
            "refused": "keeps {old}: KSM gives up",
        },
        recorded_as="ksm",
        made_of=("split", "merge"),
        idle="it is a KSM page already",
        runner=Runner.KERNEL,
        weight=4,
        episodes=("parent: merge",),
    ),
    Operation(
        "merge protect",
        "has KSM write-protect the page and go no further",
        features=("ksm",),
        says={"protected": "has {old} write-protected by KSM, which then finds no equal page"},
        recorded_as="ksm",
        made_of=("split", "merge protect"),
        idle="it is a KSM page already",
        unplayable="KSM cannot be made to write-protect a page and then find that it differs",
    ),
    Operation(
        "merge alone",
        "makes it a KSM page even if there is an equal one",
        features=("ksm",),
        says={"promoted": "has {old} turned into a KSM page"},
        recorded_as="ksm",
        made_of=("split", "merge alone"),
        idle="it is a KSM page already",
        runner=Runner.KERNEL,
    ),
    Operation(
        "fault swapin",
        "takes a write fault on a swapped-out page, but only as far as the swap-in",
        features=("swap",),
        idle="the page is not swapped out",
        unplayable="a write fault cannot be stopped once it has swapped the page in",
        faults=True,
    ),
    Operation(
        "swapoff",
        "switches swap off and on again, which brings back every page of every process",
        every_page=True,
        features=("swap",),
        idle="nothing is in swap",
        runner=Runner.KERNEL,
        weight=1,
    ),
    Operation(
        "swapoff entry",
        "does what swapoff does to this one entry; a real kernel goes on to the others",
        features=("swap",),
        says={
            "": "has {old} mapped again by swapoff",
            "copied": "has a copy of {old} mapped by swapoff, {new}",
        },
        idle="the page is not swapped out",
        runner=Runner.KERNEL,
        played_as="swapoff",
    ),
    Operation(
        "unmap all",
        "unmaps every page, and a huge entry without splitting it",
        every_page=True,
        huge=True,
        says={"": "unmaps the whole huge page"},
        made_of=("unmap all",),
        idle="the process maps nothing",
        weight=0.2,
    ),
    Operation(
        "mprotect whole",
        "does `mprotect` to all that the process maps of the large folio, and keeps a huge entry",
        features=("mprotect",),
        huge=True,
        says={"": "calls mprotect on the whole folio, read-only and back; its entry is now {effect}"},
        weight=1,
    ),
    Operation(
        "swapout whole",
        "swaps the large folio out to disk unsplit, from every process",
        features=("swap",),
        huge=True,
        made_of=("swapout whole cached", "evict"),
        then_each=("swapout cached", "evict"),
        runner=Runner.KERNEL,
        weight=1,
    ),
    Operation(
        "swapout whole cached",
        "does so only as far as the swap cache",
        features=("swap",),
        huge=True,
        says={
            "": "has the whole folio swapped out, into the swap cache",
            "refused": "keeps the large folio: reclaim gives up",
            "split": "has the large folio split by reclaim",
        },
        then_each=("swapout cached",),
        runner=Runner.KERNEL,
        weight=1,
    ),
    Operation(
        "migrate whole",
        "moves the large folio unsplit",
        features=_MIGRATING,
        huge=True,
        made_of=("migrate whole start", "migrate finish"),
        runner=Runner.KERNEL,
        weight=1,
    ),
    Operation(
        "migrate whole start",
        "replaces the large folio's entries by migration entries",
        features=_MIGRATING,
        huge=True,
        says={
            "": "has the whole folio unmapped for migration",
            "refused": "keeps the large folio: migration gives up",
            "split": "has the large folio split by migration",
        },
        runner=Runner.KERNEL,
        weight=1.5,
    ),
    Operation(
        "protect ro",
        "makes the mapping read-only, until `protect rw`; a write then fails",
        features=("permissions",),
        says={"": "calls mprotect to make the mapping read-only; the PTE is now {effect}"},
        idle="the mapping is read-only already",
        weight=2,
        episodes=("parent: protect ro; parent: force 1; parent: protect rw",),
    ),
    Operation(
        "protect ro whole",
        "does `protect ro` to one page after another of all that the process maps of the large folio",
        features=("permissions",),
        huge=True,
        scenario_only=True,
        idle="the mappings are read-only already",
        weight=0.5,
    ),
    Operation(
        "protect ro huge",
        "does so in one call, which keeps a huge entry",
        features=("permissions",),
        huge=True,
        scenario_only=True,
        says={"": "calls mprotect to make the whole folio read-only"},
        idle="the mapping is read-only already",
    ),
    Operation(
        "protect rw",
        "makes the mapping writable again",
        features=("permissions",),
        says={"": "calls mprotect to make the mapping writable; the PTE is now {effect}"},
        idle="the mapping is writable already",
        weight=2,
    ),
    Operation(
        "force",
        "stores a number as a debugger does, even into a read-only private mapping",
        Operands.VALUE,
        features=("permissions",),
        says={
            "": "forces {value} into {new}",
            "forbidden": "forces {value} into {new}, though the mapping is shared and read-only",
            "unnoticed": "forces {value} into {new}, unnoticed",
            "forbidden unnoticed": "forces {value} into {new}, unnoticed, in a read-only shared mapping",
            "denied": "tries to force a store, and cannot, though the mapping permits it",
        },
        idle="the kernel forces no store into this mapping",
        faults=True,
        weight=2,
    ),
    Operation(
        "dontneed",
        "throws the page away; the mapping then reads zeroes, or its file",
        features=("discard",),
        says={"": "throws {old} away with MADV_DONTNEED"},
        idle="the entry is empty already",
        weight=2,
    ),
    Operation(
        "supply",
        "fills an empty entry of anonymous memory with a new page that holds the number, by UFFDIO_COPY",
        Operands.VALUE,
        features=EMPTYING_FEATURES,
        says={"": "has userfaultfd supply {new}, which holds {value}"},
        idle="this is no empty entry of anonymous memory",
        weight=2,
    ),
    Operation(
        "fault absent",
        "is `fault read` on an empty entry",
        features=EMPTYING_FEATURES,
        says={"": "takes a {effect} fault on an empty entry, which maps {new}"},
        made_of=("fault read",),
        faults=True,
    ),
    Operation(
        "dontfork",
        "keeps the mapping from later children",
        features=("discard",),
        says={"": "keeps the mapping from children with MADV_DONTFORK"},
        idle="the mapping has that advice already",
        weight=1,
    ),
    Operation(
        "dofork",
        "takes that advice back",
        features=("discard",),
        says={"": "lets children have the mapping again with MADV_DOFORK"},
        idle="the mapping has no such advice",
        weight=0.7,
    ),
    Operation(
        "wipeonfork",
        "gives later children the anonymous mapping empty",
        features=("discard",),
        says={"": "has children get the mapping empty with MADV_WIPEONFORK"},
        idle="the mapping has that advice already",
        weight=0.7,
    ),
    Operation(
        "lazyfree",
        "lets reclaim drop the anonymous page, unless it is written first",
        features=("lazyfree",),
        says={
            "": "calls MADV_FREE on {old}, which is now clean and lazily freed",
            **_FREEING,
            "dropped": _DROPS,
        },
        weight=4,
        episodes=("parent: lazyfree",),
    ),
    Operation(
        "lazyfree whole",
        "does so to all that the process maps of the large folio",
        features=("lazyfree",),
        huge=True,
        says={"": "calls MADV_FREE on the whole folio, which is now clean and lazily freed", **_FREEING},
        then_each=("lazyfree",),
        weight=1.5,
    ),
    Operation(
        "reclaim",
        "has reclaim try to drop a lazily freed folio from the process, as `swapout` also does",
        features=("lazyfree",),
        says={"": "has {old} dropped by reclaim", "kept": "keeps {old}: reclaim cannot drop it"},
        idle="the page is not lazily freed",
        runner=Runner.KERNEL,
        weight=2,
    ),
    Operation(
        "remap",
        "moves the mapping to the unmapped page N with mremap",
        Operands.TARGET,
        features=("remap",),
        says={
            "": "moves the mapping to {target} with mremap",
            "copied": "moves the mapping to {target} with mremap, which unmerges {old}",
            "still merged": "moves the mapping to {target} with mremap, which leaves {old} merged",
        },
        weight=2,
    ),
    Operation(
        "move",
        "maps empty memory at the unmapped page N, and moves the page there with UFFDIO_MOVE",
        Operands.TARGET,
        features=("remap",),
        says={
            "": "moves {old} to {target} with UFFDIO_MOVE",
            "refused": "maps {target}; UFFDIO_MOVE refuses",
        },
        weight=2,
    ),
    Operation(
        "remap whole",
        "moves the page's block of 512 to the other, which is unmapped, and keeps a huge entry",
        Operands.TARGET,
        features=("remap",),
        huge=True,
        scenario_only=True,
        made_of=("roundtrip remap", "remap whole"),
        weight=1,
    ),
    Operation(
        "move whole",
        "does `move` in the same way, to each page that is not tracked and that the kernel lets go",
        Operands.TARGET,
        features=("remap",),
        huge=True,
        scenario_only=True,
        weight=1,
    ),
    Operation(
        "roundtrip remap",
        "moves all mappings of the process away and back with mremap, which keeps a huge entry",
        every_page=True,
        features=("remap",),
        huge=True,
        says={"": "moves the mapping of {old} away and back with mremap"},
        made_of=("roundtrip remap",),
        idle="the process maps nothing",
        weight=0.5,
    ),
    Operation(
        "roundtrip move",
        "does so with UFFDIO_MOVE, to each page that is not tracked and that the kernel lets go",
        every_page=True,
        features=("remap",),
        huge=True,
        says={"": "tries to move {old} away and back with UFFDIO_MOVE"},
        made_of=("roundtrip move",),
        idle="the process has no page that may move",
        weight=0.5,
    ),
    Operation(
        "track",
        "write-protects the page with userfaultfd, until the first store is noticed",
        Operands.TRACKING,
        features=("tracking",),
        says={
            "": "write-protects the page with userfaultfd",
            "unmarked": "write-protects the page with userfaultfd, which leaves no mark on the entry",
        },
        weight=3,
        episodes=("parent: track",),
    ),
    Operation(
        "untrack",
        "ends that protection",
        features=("tracking",),
        says={"": "ends userfaultfd's write protection"},
        idle="the page is not tracked",
        weight=1.5,
    ),
    Operation(
        "track whole",
        "does `track` to all that the process maps of the large folio, and keeps a huge entry",
        Operands.TRACKING,
        features=("tracking",),
        huge=True,
        says={"": "write-protects the whole folio with userfaultfd"},
        weight=1.5,
    ),
    Operation(
        "untrack whole",
        "does `untrack` in the same way",
        features=("tracking",),
        huge=True,
        says={"": "ends userfaultfd's write protection of the whole folio"},
        idle="the page is not tracked",
        weight=1,
    ),
    Operation(
        "track soft",
        "clears the soft-dirty bits of the process",
        every_page=True,
        features=("tracking",),
        says={"": "has its soft-dirty bits cleared"},
        idle="the process has no page with such a bit",
        weight=1.5,
    ),
    Operation(
        "untrack soft",
        "counts the page as soft-dirty again, as the kernel does when its mapping merges with a new one",
        features=("tracking",),
        says={"": "has its mapping counted as soft-dirty again"},
        idle="the soft-dirty bits were not cleared",
        unplayable="no call sets a soft-dirty bit without a store",
    ),
    Operation(
        "retrack soft",
        "has the entry's own soft-dirty bit count again, as an older Linux can when two mappings merge",
        features=("tracking",),
        scenario_only=True,
        says={"": "has its mapping lose VM_SOFTDIRTY in a merge"},
        idle="the bit counts already, or the entry is huge, or is writable and soft-clean",
        unplayable="no call takes just this step",
    ),
    Operation(
        "collapse",
        "collapses all pages of the process into one huge page",
        every_page=True,
        features=("collapse",),
        says={
            "": "has its pages collapsed into a huge page",
            "refused": "keeps its pages: the collapse gives up",
        },
        idle="the pages are huge already, or are not one anonymous mapping",
        weight=2,
    ),
    Operation(
        "numa",
        "replaces the entry by a NUMA hinting entry, which the next access restores",
        features=("numa",),
        says={
            "": "gets a hinting entry for {old}",
            "refused": "keeps its entry: NUMA balancing passes it by",
        },
        idle="it is a hinting entry already",
        weight=2.5,
        episodes=("parent: numa",),
    ),
    Operation(
        "fault numa",
        "is `fault read` on a hinting entry",
        features=("numa",),
        says={"": "takes a hinting fault; the PTE is now {effect}"},
        made_of=("fault read",),
        faults=True,
    ),
    Operation(
        "to_device",
        "moves the page to private device memory, until any access; if there is none, the device makes one",
        features=("device",),
        says={"": "has {old} moved to a device", "filled": "gets {new} from a device, in its memory"},
        made_of=("split", "to_device", "migrate finish"),
        idle="it is a KSM page, or something holds it",
        weight=4,
        episodes=("parent: to_device",),
    ),
    Operation(
        "to_device whole",
        "does so to all the pages under a huge entry, which stays huge",
        features=("device",),
        huge=True,
        says={"": "has the huge page moved to a device", "filled": "gets a huge page from a device"},
        made_of=("to_device whole", "migrate finish"),
        idle="something holds the page",
        weight=2,
    ),
    Operation(
        "device_exclusive",
        "takes the faults of a write, and then makes the entry exclusive to a device, until any access",
        features=("device",),
        says={"": "has its entry for {old} made exclusive to a device"},
        faults=True,
        weight=2.5,
        episodes=("parent: device_exclusive",),
    ),
    Operation(
        "fault device",
        "is `fault read` on an entry that a device has",
        features=("device",),
        says={
            "": "takes a fault that ends the device's exclusive use; the PTE is now {effect}",
            "returned": "takes a fault that brings {old} back from the device",
        },
        made_of=("fault read",),
        faults=True,
    ),
    Operation(
        "mirror",
        "starts a secondary MMU for the page, which holds no reference, and reads and writes as the mapping"
        " does",
        Operands.MIRROR,
        features=("device",),
        says=_TAKES,
        faults=True,
        weight=3,
    ),
    Operation(
        "merge zero",
        "does `merge`, but has KSM replace a page of zeroes by the zero page",
        features=("ksm",),
        option="ksm_zero_pages",
        says={"zeroed": "has {old} replaced by the zero page"},
        recorded_as="ksm",
        made_of=("split", "merge zero"),
        idle="it is a KSM page already",
        runner=Runner.KERNEL,
        weight=1,
    ),
    Operation(
        "truncate",
        "cuts the file off and lets it grow again, which throws away its pages and all private copies",
        every_page=True,
        features=("discard",),
        option="truncation",
        says={"": "truncates the file, and lets it grow again"},
        idle="a reference holds a page of the file",
        runner=Runner.KERNEL,
        weight=0.7,
    ),
    Operation(
        "scan",
        "marks the page with `PAGEMAP_SCAN`, for tracking that has no handler: a store takes the mark away",
        features=("tracking",),
        option="asynchronous_tracking",
        says={"": "marks the page with PAGEMAP_SCAN"},
        idle="the page is tracked with a handler, or is droppable",
        weight=1,
    ),
    Operation(
        "unfree",
        "makes a folio no longer lazily freed, as a stay on a device can",
        features=("lazyfree",),
        scenario_only=True,
        says={"": "has {old} no longer lazily freed"},
        idle="the page is not lazily freed",
        unplayable="no call takes just this step",
    ),
)


def _on_all(name: str, *made_of: str) -> Operation:
    return replace(
        next(each for each in _TABLE if each.name == name),
        name=f"{name} all",
        does=f"does `{name}` to every page of the process, in one call for each of Linux's mappings",
        every_page=True,
        scenario_only=True,
        says={},
        made_of=made_of,
        idle="it applies to no page of the process",
        weight=0,
        episodes=(),
    )


# A kernel's walk over many entries meets batches, and entries of different kinds, as in no other step.
_ON_ALL = (
    _on_all("dontneed", "dontneed"),
    # The first may only split the folio.
    _on_all("lazyfree", "lazyfree whole", "lazyfree whole"),
    _on_all("protect ro", "protect ro huge"),
    _on_all("protect rw", "protect rw all"),
    _on_all("track", "track whole"),
    _on_all("untrack", "untrack whole"),
    _on_all("to_device", "to_device whole", "migrate finish"),
)
_CALLS = (
    Operation(
        f"call {call.name}",
        call.does,
        every_page=call.every_page,
        scenario_only=True,
        made_of=("call",),
        idle="a design takes no notice of this call",
    )
    for call in CALLS
)
OPERATIONS = {operation.name: operation for operation in (*_TABLE, *_ON_ALL, *_CALLS)}
_BY_RECORD = {(each.action, effect): each for each in _TABLE for effect in each.says}


def recorded(action: str, effect: str) -> Operation:
    """The operation of a step in a trace."""
    return _BY_RECORD.get((action, effect)) or _BY_RECORD[action, ""]


def actions(features: Collection[str]) -> list[str]:
    """What a search with these features, and no further option, can record."""
    searched = (each for each in _TABLE if each.says and not (each.scenario_only or each.option))
    return list(dict.fromkeys(each.action for each in searched if each.is_on(features)))


BASIC_ACTIONS = tuple(actions(()))
# What each feature adds to those.
FEATURE_ACTIONS = {
    feature: added
    for feature in FEATURES
    if (added := tuple(action for action in actions([feature]) if action not in BASIC_ACTIONS))
}
