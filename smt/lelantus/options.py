"""The choices in Lelantus. The defaults are the paper's design, with its unstated assumptions made true."""

from dataclasses import dataclass

from cowcheck.engines.z3.options import option


@dataclass(frozen=True)
class LelantusOptions:
    # What the kernel does besides fork, write and unmap.
    huge_pages: bool = option(
        True, "a fault may copy or reuse a subpage that it does not write", leaves_out={False: ["huge pages"]}
    )
    zero_page: str = option(
        "kept",
        "whether a zero page outlives its mappings",
        "freed",
        "off",
        leaves_out={
            "kept": ["the freeing of the zero page"],
            "off": ["the zero page", "the freeing of the zero page"],
        },
    )
    ksm: str = option(
        "off",
        "merging of equal pages; `eager` keeps merged pages out of chains",
        "lazy",
        "eager",
        leaves_out={"off": ["the operation ksm"]},
    )
    mremap: bool = option(
        False, "a mapping may move to another address", leaves_out={False: ["the operation mremap"]}
    )
    pins: bool = option(
        False,
        "a device may pin a writable page, and keep it after the unmap",
        leaves_out={False: ["the operation pin"]},
    )
    migration: str = option(
        "eager",
        "how migration copies a page; `lazy` is page_copy",
        "lazy",
        "off",
        leaves_out={"off": ["the operation migration"]},
    )

    # Copy chains.
    lookup: str = option(
        "same_address", "how the kernel finds the copies that depend on a page", "same_offset", "exact"
    )
    shorten: str = option("unmodified", "when a copy of a copy records the older source", "never", "always")
    delay_reuse: bool = option(True, "dependants are filled before their source becomes writable")
    reclaim_on_free: bool = option(True, "dependants are filled before their source is freed")
    phyc_checks_source: bool = option(True, "page_phyc ignores a page that names another source")
    phyc_reads_chain: bool = option(True, "page_phyc reads the source through the source's own chain")
    phyc_before_free: bool = option(True, "a middle page gets page_free only after its dependants are filled")
    page_free: bool = option(True, "freeing a page drops its source address")
    phyc_on_mremap: bool = option(False, "mremap first fills the page and its dependants")
    phyc_on_pin: bool = option(True, "pinning first fills the page")
    fork_copies_pinned: str = option("eager", "how fork copies a pinned page; `lazy` is page_copy", "lazy")

    # Counters.
    encoding: str = option(
        "resized", "where the source address lives: in the counter block, or beside it", "supplementary"
    )
    major_bits: int = option(63, "the width of the major counter", 64)
    bump_major: bool = option(True, "page_copy increments the major counter")
    overflow_resets_to: int = option(1, "the value of a minor counter after an overflow", 0)
    overflow_uncopied: str = option("keep", "what an overflow does to uncopied lines", "copy", "reencrypt")
    overflow_clears_flag: bool = option(False, "an overflow returns the block to the regular format")
    phyc_keeps_minors: bool = option(True, "the return to the regular format keeps the minor counters")

    # Caches.
    flush: str = option(
        "on_command", "when the source's dirty lines are flushed", "before_protect", "after_protect", "never"
    )
    invalidate: str = option(
        "on_command", "when the destination's cached lines are dropped", "before_copy", "after_copy", "both"
    )
    second_thread: bool = option(
        True,
        "another thread may store while the kernel prepares the copy",
        leaves_out={False: ["the second thread"]},
    )
    prefetch: bool = option(
        True,
        "the processor may prefetch the destination before it is mapped",
        leaves_out={False: ["prefetching"]},
    )

    # The reverse map that the lookup walks.
    reverse_map: str = option(
        "complete",
        "the mappings that a lookup can reach; `moved_early` is `anon_vma`, narrowed before a reuse's lookup",
        "anon_vma",
        "moved_early",
        leaves_out={"complete": ["the limits of the reverse map"]},
    )

    # page_phyc and page_free, as commands that take time.
    phyc_waits: bool = option(True, "the source is written or freed only after page_phyc's last line")
    phyc_rechecks_line: bool = option(True, "page_phyc skips a line that was written back since it began")
    phyc_invalidates: bool = option(False, "page_phyc drops the copy's cached lines, as page_copy does")
    free_cancels_phyc: bool = option(True, "page_free drops the lines that page_phyc has yet to fill")
    phyc_reencrypts: bool = option(False, "page_phyc writes every line again, under a new major counter")
