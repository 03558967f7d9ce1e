"""What goes past herd7. Each case holds, and then fails for a named reason once one thing is changed."""

import pytest
from litmus.samples import SEQUENTIAL, checked, how, litmus
from support import check, deep_but

from cowcheck.questions import design as designs
from cowcheck.systems.litmus.flow import Flow

pytestmark = pytest.mark.needs("java")

MAPPED = "x = y | PTE_PRESENT | PTE_WRITE | PTE_DIRTY;"
UNMAP = "ptep_get_and_clear(x); flush_tlb_page(x); r0 = READ_ONCE(*y);"
LOST_WRITE = {"start": MAPPED, "end": "exists (0:r0=0 /\\ y=1)"}
WALK = "local_irq_disable(); if (READ_ONCE(*x)) assert(!READ_ONCE(*y)); local_irq_enable();"
FREE = "WRITE_ONCE(*x, 0); tlb_remove_table_sync_one(); WRITE_ONCE(*y, 1);"

# The test, a part of it, what replaces that part, and what then goes wrong.
CASES = {
    "a flush ends the writes through a TLB": (
        litmus(UNMAP, "user_write(x, 1);", **LOST_WRITE),
        *("flush_tlb_page(x)", "local_flush_tlb_page(x)", "exists: line 6"),
    ),
    "a flush by broadcast does too, for its own PTE": (
        litmus(UNMAP.replace("_page", "_page_broadcast"), "user_write(x, 1);", **LOST_WRITE),
        *("broadcast(x)", "broadcast(z)", "exists: line 6"),
    ),
    "a read through a TLB ends before the page is reused": (
        litmus("ptep_clear_flush(x); WRITE_ONCE(*y, 7);", "assert(user_read(x) != 7);", start=MAPPED),
        *("ptep_clear_flush(x);", "ptep_get_and_clear(x); smp_mb();", "assertions: P1 fails the assertion"),
    ),
    "an IPI waits for a CPU that has interrupts off": (
        litmus(FREE, WALK, start="x = 1;"),
        *("tlb_remove_table_sync_one()", "flush_tlb_page_broadcast(x)", "assertions: P1 fails the assertion"),
    ),
    "an IPI never reaches a CPU that waits with interrupts off": (
        litmus(
            "kick_all_cpus_sync(); WRITE_ONCE(*x, 1);",
            "local_irq_disable(); r0 = READ_ONCE(*y); local_irq_enable(); while (!READ_ONCE(*x));",
        ),
        *("local_irq_enable(); while (!READ_ONCE(*x));", "while (!READ_ONCE(*x)); local_irq_enable();"),
        "progress: P0 ",
    ),
    "a frozen count keeps others out": (
        litmus(
            "if (folio_ref_freeze(x, 1)) { WRITE_ONCE(*y, 1); WRITE_ONCE(*y, 0); folio_ref_unfreeze(x, 1); }",
            "if (folio_try_get(x)) { assert(!READ_ONCE(*y)); folio_put(x); }",
            start="x = 1;",
        ),
        *("folio_try_get(x)", "folio_get(x), true", "assertions: P1 fails the assertion"),
    ),
    "a sequence count hides a write that is half done": (
        litmus(
            "write_seqcount_begin(z); WRITE_ONCE(*x, 1); WRITE_ONCE(*y, 1); write_seqcount_end(z);",
            "int s; do { s = read_seqcount_begin(z); r0 = READ_ONCE(*x); r1 = READ_ONCE(*y); }"
            " while (read_seqcount_retry(z, s));",
            end="exists (1:r0=1 /\\ 1:r1=0)",
        ),
        *("read_seqcount_begin", "raw_read_seqcount", "exists: line 6"),
    ),
    "trying the second lock avoids a deadlock": (
        litmus(
            "spin_lock(lock); spin_lock(z); spin_unlock(z); spin_unlock(lock);",
            "spin_lock(z); if (spin_trylock(lock)) spin_unlock(lock); spin_unlock(z);",
        ),
        *("spin_trylock(lock)", "spin_lock(lock), true", "progress: P0 never gets the lock"),
    ),
    "a loop ends once its flag is set": (
        litmus("WRITE_ONCE(*x, 1);", "while (!READ_ONCE(*x)) cpu_relax();"),
        *("WRITE_ONCE(*x, 1);", "WRITE_ONCE(*x, 1); WRITE_ONCE(*x, 0);", "progress: P1 "),
    ),
}
# CI has these with a sequential memory too, and `make deep` has all.
BOTH_IN_CI = ("a flush ends", "trying", "a loop")


@pytest.mark.parametrize(
    ("name", "top"),
    [
        *((name, "") for name in CASES),
        *(
            pytest.param(name, SEQUENTIAL, marks=[] if name.startswith(BOTH_IN_CI) else pytest.mark.deep)
            for name in CASES
        ),
    ],
)
def test_it_holds_and_fails_when_changed(write, name, top):
    text, right, wrong, failure = CASES[name]
    assert text.count(right) == 1
    assert how(checked(write, text + top)) == "holds: "
    assert how(checked(write, text.replace(right, wrong) + top)).startswith(failure)


RACY = litmus("*x = 1;", "r0 = READ_ONCE(*x);", end="exists (1:r0=2)")
COUNTING = litmus("for (r0 = 0; r0 < 6; r0++) atomic_inc(x);", end="exists (~x=6)")


@pytest.mark.parametrize(
    ("text", "asked", "answer"),
    [
        (RACY, {}, "no_data_race: nothing orders P0 at line 4"),
        (RACY, {"properties": ["exists"]}, "inconclusive: a data race leaves the test without a meaning"),
        (COUNTING, {}, "inconclusive: the loop at line 4"),
        (COUNTING, {"bounds": {"turns": 6}}, "holds"),
        (COUNTING.replace("~x=6", "x=6"), {}, "exists: line 5"),
        (litmus("r0 = 1;", end="filter (0:r0=2) exists (x=0)"), {}, "inconclusive: no run finishes"),
        (
            litmus("r0 = READ_ONCE(*READ_ONCE(*x));", end="exists (x=1)"),
            {},
            "assertions: P0 follows a pointer",
        ),
        (
            litmus("spin_unlock(lock);", end="exists (x=1)"),
            {"properties": ["exists"]},
            "inconclusive: a thread",
        ),
    ],
)
def test_what_was_not_followed_to_its_end_never_holds(write, text, asked, answer):
    result = checked(write, text, *asked.get("properties", ()), bounds=asked.get("bounds"))
    assert how(result).startswith(answer)


# The plain search guesses a value at every load, which is too much for the other shipped races.
SMALL = [
    "race-pmd-split",
    "race-pin-fork",
    "race-split-flags",
    "open-collapse-counts",
    "open-lazyfree-counts",
]


@pytest.mark.parametrize("name", deep_but(SMALL[:3], SMALL))
def test_the_reductions_save_states_and_change_no_answer(name):
    reduced, plain = (check(designs.load(name), bounds={}, reduction=on) for on in (True, False))
    assert (reduced.verdict, reduced.never_fired) == (plain.verdict, plain.never_fired)
    assert reduced.verdict != "inconclusive"
    assert reduced.states < plain.states


def test_a_search_that_forgets_a_live_register_misses_an_outcome(write, monkeypatch):
    text = litmus("r0 = READ_ONCE(*x);", "WRITE_ONCE(*x, 1);", end="exists (0:r0=1)", top=SEQUENTIAL)
    assert checked(write, text).verdict == "violated"
    monkeypatch.setattr(Flow, "live", property(lambda flow: [frozenset()] * len(flow.code)))
    assert checked(write, text).verdict == "holds"
    assert checked(write, text, reduction=False).verdict == "violated"
