"""System calls that must change no value and break no promise. Only a real kernel takes them as steps."""

from typing import NamedTuple


class Call(NamedTuple):
    # kernel/runner/calls.h has the function call_NAME().
    name: str
    # For the manual.
    does: str
    every_page: bool = True
    has_reproducer: bool = True


CALLS = (
    Call("age", "clears the accessed bits of the process"),
    Call("cold", "calls `MADV_COLD` on the page", every_page=False),
    Call("pageout", "calls `MADV_PAGEOUT` on each mapping"),
    Call("willneed", "calls `MADV_WILLNEED` on each mapping"),
    Call("populate", "calls `MADV_POPULATE_READ` on each mapping"),
    Call("prefault", "calls `MADV_POPULATE_WRITE` from the page on", every_page=False),
    Call("unmerge", "calls `MADV_UNMERGEABLE` on the page", every_page=False),
    Call("mlock", "locks each mapping in memory, and faults nothing in"),
    Call("munlock", "unlocks the page", every_page=False),
    Call("mbind", "moves each mapping to the second node"),
    Call("copy", "reads from the page on with `process_vm_readv`, and compares", every_page=False),
    Call("splice", "reads from the page on with `vmsplice`, and compares", every_page=False),
    Call("collide", "moves pages of zeroes into each mapping, where only an empty entry takes one"),
    Call(
        "trim",
        "empties the third entry before the page and then all three, unless the scenario names any of them",
        every_page=False,
        has_reproducer=False,
    ),
    Call("inspect", "reads the process's files in /proc, which must hide no store", has_reproducer=False),
    Call(
        "starve",
        "forks and takes a write fault, each again and again with another page refused to it, in a review",
        has_reproducer=False,
    ),
    Call("shrink", "runs the shrinkers, which split folios that are little used", has_reproducer=False),
)
