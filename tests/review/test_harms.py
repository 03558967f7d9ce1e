"""Each kind of harm is told from what the runner prints, and only a new one counts."""

import pytest

from cowcheck.linux.conform.transcript import Flag
from cowcheck.linux.review.contrast import Contrast
from cowcheck.linux.review.harms import PROPERTIES, Judged
from cowcheck.linux.review.playing import Play
from cowcheck.linux.review.suite import SuiteCase
from cowcheck.questions import design as designs
from cowcheck.systems.cow import scenario

pytestmark = pytest.mark.quick

SHARED = Flag.PRESENT | Flag.ANON
OWN = SHARED | Flag.WRITABLE | Flag.EXCLUSIVE
HELD = Flag.ANON | Flag.EXCLUSIVE


def page(holder, flags, frame=7):
    return f"p {holder:x} {flags:x} {frame:x} 0 1 1 {flags & Flag.PRESENT:x}"


def lines(*steps):
    """The start, and then what each step printed."""
    return [line for step in ([page(0, OWN)], *steps) for line in (*step, ".")]


def judged(text, printed, **ending):
    return Judged(scenario.parse(text.replace("; ", "\n"), ""), Play(0, printed, **ending))


FORKED = [page(0, SHARED), page(1, SHARED)]
MARKED = SHARED | Flag.ASKED_TRACKING | Flag.UFFD_WP
COPIED = [page(0, OWN, 8)]
# For each property: a scenario, a sound play of it, and a play that breaks just that.
CASES = {
    "isolation": (
        "parent: fork c; parent: write 1; c: read",
        [FORKED, COPIED, ["read 0"]],
        [FORKED, COPIED, ["read 1"]],
    ),
    "coherence": ("parent: write 1; parent: read", [[], ["read 1"]], [[], ["read 0"]]),
    "no_forbidden_store": (
        "parent: protect ro; parent: write 1",
        [[page(0, SHARED | Flag.ASKED_READ_ONLY)], ["refused"]],
        [[page(0, SHARED | Flag.ASKED_READ_ONLY)], []],
    ),
    "no_unnoticed_store": (
        "parent: track; parent: write 1",
        [[page(0, MARKED)], ["noticed"]],
        [[page(0, MARKED)], []],
    ),
    "missing_mark": ("parent: track", [[page(0, MARKED)]], [[page(0, SHARED | Flag.ASKED_TRACKING)]]),
    "no_denied_store": ("parent: write 1", [[]], [["refused"]]),
    "no_lost_record": ("parent: write 1; parent: migrate", [[], []], [[], [page(0, OWN | Flag.SOFT_CLEAN)]]),
    "crash": ("parent: read", [["read 0"]], [["impossible the process died: Segmentation fault"]]),
    "warning": ("parent: split", [[]], [["log WARNING: mm/rmap.c:12 at f+0x1/0x2, CPU#0"]]),
    "stale_tlb": ("parent: lazyfree", [[]], [["stale"]]),
    "inv1": ("parent: fork c", [FORKED], [[page(0, SHARED), page(1, SHARED | Flag.WRITABLE)]]),
    "inv2": ("parent: merge", [[page(0, SHARED | Flag.KSM)]], [[page(0, SHARED | Flag.KSM | Flag.WRITABLE)]]),
    "inv3": ("parent: pin rw as r; parent: migrate", [[page(1, HELD)], []], [[page(1, HELD)], COPIED]),
    "inv4": (
        "parent: fork c; c: get ro as r; c: unmap; parent: touch",
        [FORKED, [page(2, Flag.ANON)], ["p 1 0 0 0 0 0 0"], COPIED],
        [FORKED, [page(2, Flag.ANON)], ["p 1 0 0 0 0 0 0"], [page(0, SHARED | Flag.WRITABLE)]],
    ),
    "cop": (
        "parent: fork c; parent: pin ro as r",
        [FORKED, [*COPIED, page(2, HELD, 8)]],
        [FORKED, [page(2, Flag.ANON)]],
    ),
    "exclusive": ("parent: fork c", [FORKED], [[page(0, SHARED), page(1, SHARED | Flag.EXCLUSIVE)]]),
    "stray_mark": ("parent: untrack", [[]], [[page(0, SHARED | Flag.UFFD_WP)]]),
    "outdated_mirror": (
        "parent: mirror ro as m; parent: migrate",
        [[page(1, Flag.MIRROR)], [page(0, SHARED, 8), "p 1 2000000 0 0 0 0 0"]],
        [[page(1, Flag.MIRROR)], [page(0, SHARED, 8)]],
    ),
    "no_leak": ("parent: split", [[]], [["left 1 0"]]),
}


@pytest.mark.parametrize("name", CASES)
def test_a_harm_is_named_and_a_sound_play_has_none(name):
    text, sound, broken = CASES[name]
    assert judged(text, lines(*sound)).harms == []
    assert {harm.property for harm in judged(text, lines(*broken)).harms} - {"exclusive"} <= {name}
    assert judged(text, lines(*broken)).harms[0].property == name


@pytest.mark.parametrize(("flags", "harms"), [(Flag.CEDED, []), (Flag(0), ["outdated_mirror"])])
def test_a_device_may_claim_only_a_page_that_is_exclusive_to_it(flags, harms):
    printed = lines([page(0, SHARED | Flag.CLAIMED | flags)])
    assert [harm.property for harm in judged("parent: device_exclusive", printed).harms] == harms


@pytest.mark.parametrize(
    ("reason", "harms"),
    [
        ("an access gets through a guard, poison or a trap", ["no_forbidden_store"]),
        ("the kernel reads another value than the process", ["coherence"]),
        ("pagemap hides a store or a move", ["no_lost_record"]),
        ("the machine has no free swap space", []),
    ],
)
def test_the_runner_may_stop_at_a_harm_that_it_has_seen_for_itself(reason, harms):
    assert [each.property for each in judged("parent: read", lines([f"impossible {reason}"])).harms] == harms


CLEAN = SHARED | Flag.SOFT_CLEAN
GONE = "p 0 80000000 0 0 0 0 0"
# For each scenario: what its steps print, and whether its soft-clean page is owed a record.
RECORDS = {
    "parent: write 1; parent: track soft": ([[], [page(0, CLEAN)]], False),
    "parent: write 1; parent: fork c": ([[], [page(0, SHARED), page(1, CLEAN)]], True),
    "memory shared; parent: write 1; parent: fork c": ([[], [page(0, SHARED), page(1, CLEAN)]], False),
    "parent: dontneed; parent: supply 1": ([[GONE], [page(0, CLEAN)]], True),
    "parent: write 1; parent: dontneed; parent: read": ([[], [GONE], [page(0, CLEAN), "read 0"]], False),
    "parent: write 1; parent: remap whole to 512": ([[], ["p 0 0 0 0 0 0 0", page(1, CLEAN)]], True),
}


@pytest.mark.parametrize("text", RECORDS)
def test_a_record_is_owed_from_a_store_until_the_bits_are_cleared(text):
    printed, is_owed = RECORDS[text]
    assert [harm.property for harm in judged(text, lines(*printed)).harms] == ["no_lost_record"] * is_owed


@pytest.mark.parametrize(
    ("taking", "entry", "is_owed"),
    [("pin rw", OWN, True), ("pin ro", OWN, False), ("pin rw", OWN | Flag.HUGE_ENTRY, False)],
)
def test_a_small_entry_keeps_its_record_while_a_pin_can_store(taking, entry, is_owed):
    printed = lines([page(0, entry), page(1, HELD)], [page(0, entry & ~Flag.WRITABLE | Flag.SOFT_CLEAN)])
    harms = judged(f"parent: {taking} as r; parent: track soft", printed).harms
    assert [harm.property for harm in harms] == ["no_lost_record"] * is_owed


def test_those_are_all_but_the_end_of_a_guest_which_is_put_at_the_step_that_never_ended():
    assert set(PROPERTIES) - set(CASES) == {"hang"}
    (harm,) = judged(
        "parent: write 1; parent: split; parent: read", lines([]), end="hang", last_words="x"
    ).harms
    assert (harm.property, harm.step) == ("hang", 1)


@pytest.mark.parametrize(("taking", "is_waived"), [("get ro", True), ("get rw", False), ("pin ro", False)])
def test_only_the_references_of_linux_s_waiver_may_go_stale(taking, is_waived):
    assert str(designs.load("linux-7.3").rules["may_go_stale"]) == "!write && (get || (!anon && !longterm))"
    played = judged(
        f"parent: {taking} as r; parent: write 1; r: read", lines([page(1, HELD)], COPIED, ["read 0"])
    )
    assert (played.harms == []) == is_waived


def contrast(before, after):
    test = SuiteCase("parent: write 1\nparent: read\n", "")
    old, new = (Play(0, lines(*each)) for each in (before, after))
    found = Contrast(Judged(test.scenario, old))
    return found, [harm.property for harm in found.add(test, old, new)[1]]


RIGHT, WRONG = CASES["coherence"][1:]


def test_only_a_harm_that_the_unpatched_kernel_lacks_is_new():
    assert contrast(RIGHT, WRONG)[1] == ["coherence"]
    assert contrast(WRONG, WRONG)[1] == []
    assert list(contrast(WRONG, RIGHT)[0].gone) == ["coherence"]


def test_a_copy_is_no_harm_and_a_play_that_stops_is_no_evidence():
    found, harms = contrast(RIGHT, [COPIED, ["read 1"]])
    assert (harms, list(found.differing)) == ([], ["more copies"])
    assert contrast(RIGHT, [[], ["impossible read failed"]])[0].cut_short
    assert not contrast(RIGHT, RIGHT)[0].cut_short


def test_a_shorter_scenario_must_keep_the_same_warning_but_may_read_wrongly_at_any_step():
    def harm(text, *steps):
        return judged(text, lines(*steps)).harms[0]

    ours, other = (harm("parent: split", [f"log WARNING: mm/rmap.c:12 at {name}+0x1/0x2"]) for name in "gh")
    assert (ours.is_like(ours), ours.is_like(other)) == (True, False)
    early, late = harm("parent: read", ["read 5"]), harm("parent: split; parent: read", [], ["read 5"])
    assert (early == late, early.is_like(late), early.is_like(ours)) == (False, True, False)


def test_an_empty_entry_must_take_the_page_that_userfaultfd_supplies():
    empty = page(0, Flag.ASKED_TRACKING | Flag.UFFD_WP, 0)

    def broken(*printed):
        played = judged("parent: dontneed; parent: supply 1", lines([empty], printed))
        return [harm.property for harm in played.harms]

    assert (broken(page(0, OWN)), broken("declined"), broken()) == ([], [], ["no_denied_store"])
