"""For each hooked rule: a change to linux-7.3, the harm that it does, and the steps that show it.

A step with no name is the parent's. Some rules protect nothing in Linux, where another rule does that work.
They are changed `beside` a design that leans on them. Where no answer of a rule can break a property, the
harm is empty, and the kernel must still do something else than it does by its own rules.
"""

from collections.abc import Mapping
from typing import NamedTuple

LEAK, LOSS = "isolation", "coherence"
FORBIDDEN, DENIED, UNNOTICED = "no_forbidden_store", "no_denied_store", "no_unnoticed_store"


class Change(NamedTuple):
    rule: str
    # The properties that it breaks.
    harm: str
    steps: str
    # The rules of a design in which those steps are harmless, and which the change makes harmful.
    beside: Mapping[str, str] = {}


_SEEN_BY_CHILD = "write 2; child: read"
_SWAPPED_OFF = f"write 1; swapout cached; fork child; swapoff; {_SEEN_BY_CHILD}"
_BY_MAPCOUNT = {"reuse_on_write": "exclusive || (!ksm && mapcount == 1)"}
_HELD_BY_CHILD = "fork child; child: get ro as r; child: unmap; write 2; r: read"
_MOVED = "fork child; unmap at 1; move to 1; write 2 at 1; child: read"
_HALF_SHARED = "dontfork; fork child; dofork"

CHANGES = {
    "allow_write_fault": Change("false", DENIED, "fork child; write 1"),
    "notify_on_write": Change("false", UNNOTICED, "track; write 1"),
    "writable_on_fault": Change("true", FORBIDDEN, "fork child; protect ro; force 1; write 2"),
    "reuse_on_write": Change(_BY_MAPCOUNT["reuse_on_write"], LEAK, _HELD_BY_CHILD),
    "precopy_next": Change("!hugetlb", LOSS, "pin rw as r at 1; fork child; write 1; r: write 5; read at 1"),
    "break_cow_on_read": Change("false", LEAK, _HELD_BY_CHILD, _BY_MAPCOUNT | {"break_cow_on_read": "true"}),
    "unshare_on_read_pin": Change("false", LOSS, "fork child; pin ro as r; write 2; r: read"),
    "unshare_on_read_get": Change(
        "false", LEAK, _HELD_BY_CHILD, _BY_MAPCOUNT | {"unshare_on_read_get": "!exclusive"}
    ),
    "force_through": Change("true", LEAK, "fork child; protect ro; force 2; child: read"),
    "permit_on_fork": Change("true", FORBIDDEN, "protect ro; fork child; child: write 1"),
    "share_on_fork": Change("true", LEAK, "pin rw as r; fork child; r: write 1; child: read"),
    "protect_on_fork": Change("false", LEAK, f"fork child; {_SEEN_BY_CHILD}"),
    "writable_on_fork": Change("true", FORBIDDEN, "pin ro as r; protect ro; fork child; child: write 1"),
    "batch_on_fork": Change(
        "true",
        LOSS,
        "memory thp; mprotect; lazyfree whole; write 1 at 1; fork child; exit; "
        "child: reclaim; child: read at 1",
    ),
    "may_upgrade": Change("may_write", UNNOTICED, "track; mprotect; write 1"),
    "writable_on_mprotect": Change("true", LEAK, f"fork child; mprotect; {_SEEN_BY_CHILD}"),
    "writable_on_untrack": Change("true", LEAK, f"fork child; track; untrack; {_SEEN_BY_CHILD}"),
    "writable_on_numa": Change("true", LEAK, f"numa; fork child; {_SEEN_BY_CHILD}"),
    "batch_on_mprotect": Change(
        "same_write", LEAK, f"memory thp; {_HALF_SHARED}; mprotect whole; write 2 at 1; child: read at 1"
    ),
    "mark_on_track": Change("false", UNNOTICED, "track; write 1"),
    "keep_mark_on_drop": Change("hugetlb", UNNOTICED, "memory file; track; dontneed; write 1"),
    "clear_soft_dirty": Change(
        "pmd",
        f"{UNNOTICED} no_lost_record",
        "memory zero; pin ro longterm as r; r: release; mprotect; track soft; write 1",
    ),
    "mark_on_supply": Change("false", UNNOTICED, "dontneed; track; supply 1; write 2"),
    "writable_on_supply": Change("true", FORBIDDEN, "dontneed; protect ro; supply 1; write 2"),
    "unmap_on_swap": Change("true", LOSS, "pin rw as r; swapout cached; fork child; write 1; r: read"),
    "reuse_on_swapin": Change("!ksm", LEAK, f"swapout cached; fork child; {_SEEN_BY_CHILD}"),
    "exclusive_on_swap": Change("true", LEAK, f"write 1; fork child; swapout cached; {_SEEN_BY_CHILD}"),
    "writable_on_swapin": Change("false", "", "swapout cached; read"),
    "free_slot_on_swapin": Change("true", "", "swapout cached; read"),
    "batch_on_swapin": Change(
        "true",
        LEAK,
        f"memory thp; write 1 at 1; swapout whole cached; {_HALF_SHARED}; "
        "write 1; write 2 at 1; child: read at 1",
    ),
    "copy_on_swapin": Change(
        "was_ksm ? stranger : !large", LOSS, "get rw as r; swapout cached; read; r: write 1; read"
    ),
    "write_on_evict": Change("ksm && page_dirty", LEAK, "write 1; swapout; read"),
    "exclusive_on_swapoff": Change("true", LEAK, _SWAPPED_OFF),
    "keep_mark_on_swapoff": Change("false", UNNOTICED, "write 1; track; swapout; swapoff; write 2"),
    "writable_on_swapoff": Change("true", LEAK, _SWAPPED_OFF),
    "free_on_lazyfree": Change(
        "true", LOSS, "write 1; swapout cached; read; fork child; child: lazyfree; child: exit; swapout; read"
    ),
    "drop_on_reclaim": Change("true", LOSS, "lazyfree; write 1; swapout; read"),
    "stay_lazyfree": Change("true", "", "lazyfree; write 1; reclaim"),
    "batch_on_reclaim": Change(
        "true",
        LEAK,
        f"memory thp; lazyfree whole; {_HALF_SHARED}; write 1; reclaim; write 2 at 1; child: read at 1",
    ),
    "merge_on_ksm": Change("true", LOSS, "pin rw as r; merge; write 2; r: read"),
    "keep_mark_on_ksm": Change("false", UNNOTICED, "track; merge at 1; merge; write 2"),
    "protect_on_ksm": Change(
        "false", LEAK, "process other; other: map anon; merge; other: merge; write 2; other: read"
    ),
    "unmap_on_migrate": Change(
        "true",
        LEAK,
        f"fork child; migrate; {_SEEN_BY_CHILD}",
        {"unmap_on_migrate": "exclusive && !maybe_pinned", "writable_on_migrate": "true"},
    ),
    "writable_on_migrate": Change("true", LEAK, f"fork child; migrate; {_SEEN_BY_CHILD}"),
    "zero_on_split": Change("true", LEAK, "memory thp; write 1; split; read"),
    "collapse_on_request": Change("!uffd_wp", LOSS, "pin rw as r; collapse; r: write 1; read"),
    "writable_on_collapse": Change("true", FORBIDDEN, "memory thp; protect ro whole; collapse; write 1"),
    "move_on_request": Change("!ksm", LEAK, _MOVED),
    "writable_on_move": Change(
        "true", LEAK, _MOVED, {"move_on_request": "!ksm", "writable_on_move": "exclusive"}
    ),
    "hint_on_numa": Change("true", "", "fork child; numa"),
    "split_on_request": Change("false", "", "memory thp; split"),
    "split_on_reclaim": Change("!in_swapcache", "", "memory thp; write 1; swapout whole cached"),
    "split_on_migrate": Change("true", "", "memory thp; write 1; migrate whole"),
    "split_on_lazyfree": Change("!maybe_shared", "", "memory thp; write 1; lazyfree whole"),
}
