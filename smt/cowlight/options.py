"""The choices in CoWLight. The defaults are the paper's design, with its unstated assumptions made true."""

from dataclasses import dataclass

from cowcheck.engines.z3.options import option

_EMPTY, _BUSY = "the fallback for an empty free list", "the fallback for busy bitmaps"
_UNEVEN = "the writes that a victim makes in one run only"


@dataclass(frozen=True)
class CowlightOptions:
    # The page walker.
    pte_after_demand_line: bool = option(True, "the PTE changes only after the demand line has landed")
    on_refusal: str = option(
        "return_page",
        "what the walker does with its free page when all 16 bitmaps are busy",
        "update_pte",
        "keep_record",
        "drop_page",
    )

    # The replicator.
    in_flight: str = option(
        "stall",
        "an access to a line whose background copy is in flight waits, goes ahead, or cancels the copy",
        "proceed",
        "cancel",
    )
    stall_on_demand_line: bool = option(False, "an access also waits for the demand line")
    fill_on_load: bool = option(True, "a load of a line not yet requested fills it from the source")
    fill_on_store: bool = option(True, "a partial store to a line not yet requested fills it first")
    overtaking_sets_bit: bool = option(True, "an access that fills a line takes it off the replicator's list")

    # The operating system.
    handler_waits: bool = option(True, "the post-fault handler waits for the copy to end")
    unmap_waits: bool = option(True, "unmap waits for the post-fault handler")
    fork_waits: bool = option(True, "fork waits for the post-fault handler")
    pin_waits: bool = option(True, "pinning waits for the copy to end")
    cow_bit_on_pinned: bool = option(False, "fork shares a pinned page and sets its CoW bit")

    # More than one core.
    cores: int = option(
        1, "cores, each with a TLB; with 2, a proof covers any number", 2, leaves_out={1: ["the other cores"]}
    )
    compare_and_swap: bool = option(True, "a walker leaves a PTE alone that changed under it")
    shootdown: bool = option(True, "a walker's PTE update drops the other cores' TLB entries")
    handler_waits_for_walkers: bool = option(True, "the post-fault handler waits for walkers of its PTE")
    edits_wait_for_walkers: bool = option(True, "the kernel's other changes to a PTE wait for its walkers")

    # The machine around it.
    fault_handler: str = option(
        "hardware",
        "what handles a write fault; `kernel` is a machine without CoWLight",
        "kernel",
        leaves_out={"kernel": ["the handling of faults in hardware"]},
    )
    private_cache: str = option(
        "none",
        "a cache in front of the replicator, and what a fault does to its lines of the new page",
        "kept",
        "invalidated",
        leaves_out={"none": ["the private caches"]},
    )
    waits_hold_lock: bool = option(False, "a wait for the post-fault handler keeps the page-table lock")

    # Deduplication.
    merging: bool = option(
        False, "a scanner merges pages that are equal", leaves_out={False: ["the operation merge"]}
    )
    merge_waits: str = option(
        "both", "the pages whose post-fault handler a merge waits for", "kept", "duplicate", "neither"
    )
    protect_scanned: bool = option(False, "every page that the scanner compares gets the CoW bit")

    # Read-only mappings.
    read_only_mappings: bool = option(
        True,
        "a mapping may be made read-only, and writable again",
        leaves_out={False: ["read-only mappings"]},
    )
    cow_bit: bool = option(True, "the walker handles a fault only if the PTE has the CoW bit")
    cow_bit_on_read_only: bool = option(
        False, "fork and the scanner set the CoW bit in a read-only mapping too"
    )
    mprotect_clears_cow_bit: bool = option(True, "making a mapping read-only clears its CoW bit")
    mprotect_waits: bool = option(True, "a change of protection waits for the post-fault handler")

    # The timing channel.
    observer_sees: str = option(
        "traps",
        "for `timing`: whether an observer notices only kernel traps, or all faults",
        "faults",
        leaves_out={"traps": ["the observer's sight of hardware faults"]},
    )
    may_run_out: str = option(
        "both",
        "for `timing`: the reserves that writes may use up",
        "free_list",
        "bitmaps",
        "neither",
        leaves_out={"free_list": [_BUSY], "bitmaps": [_EMPTY], "neither": [_EMPTY, _BUSY]},
    )
    victims: str = option(
        "same_writes",
        "for `timing`: what the other processes do in the two runs",
        "idle",
        "any_writes",
        leaves_out={"same_writes": [_UNEVEN], "idle": ["the victims' writes", _UNEVEN]},
    )
    reserves: str = option(
        "shared", "for `timing`: whether the observer has a free list and bitmaps of its own", "partitioned"
    )
