"""The cases of Linux's tools/testing/selftests/mm/cow.c, each on each backing, with the results it expects.

The model has one kind of pin and one kind of file. So it plays the slow and the fast pin as one case, and a
memfd, a temporary file and a hugetlb memfd as one backing.
"""

import pytest

from cowcheck.questions import design as designs
from cowcheck.systems.cow import scenario
from cowcheck.systems.cow.playing.play import play

pytestmark = pytest.mark.needs("java")

PTE_MAPPED = "memory thp of 2 pages; parent: write 1; parent: mprotect at 1"
SINGLE_PTE = "memory thp of 2 pages; parent: write 1; parent: dontneed at 1"
BACKINGS = {
    "base page": "memory anon; parent: write 1",
    "swapped base page": "memory anon; parent: write 1; parent: swapout",
    "THP": "memory thp; parent: write 1",
    "swapped THP": "memory thp; parent: write 1; parent: swapout whole",
    "PTE-mapped THP": PTE_MAPPED,
    "swapped PTE-mapped THP": f"{PTE_MAPPED}; parent: swapout whole",
    "single PTE of a THP": SINGLE_PTE,
    "swapped single PTE of a THP": f"{SINGLE_PTE}; parent: swapout whole",
    "partly remapped THP": (
        "memory thp of 3 pages; parent: write 1; parent: unmap at 2; parent: remap to 2 at 1"
    ),
    "partly shared THP": (
        "memory thp of 2 pages; parent: write 1; parent: dontfork at 1; parent: fork other; other: exit;"
        " parent: dofork at 1"
    ),
    "hugetlb": "memory hugetlb; parent: write 1",
}
FORK, WRITE, PIN = "parent: fork child", "parent: write 2", "parent: pin ro longterm as pin"
# Each case with the value that its one read must return.
CASES = {
    "COW after fork": (f"{FORK}; {WRITE}; child: read", 1),
    "COW after fork, mprotect": (f"{FORK}; parent: mprotect; {WRITE}; child: read", 1),
    "vmsplice in child": (f"{FORK}; child: get ro as pipe; child: unmap; {WRITE}; pipe: read", 1),
    "vmsplice in child, mprotect": (
        f"{FORK}; child: get ro as pipe; child: unmap; parent: mprotect; {WRITE}; pipe: read",
        1,
    ),
    "vmsplice before fork": (f"parent: get ro as pipe; {FORK}; parent: unmap; child: write 2; pipe: read", 1),
    "vmsplice after fork": (f"{FORK}; parent: get ro as pipe; parent: unmap; child: write 2; pipe: read", 1),
    "io_uring, read-only": (f"parent: pin rw longterm as pin; parent: mprotect; {WRITE}; pin: read", 2),
    "io_uring, fork": (f"parent: pin rw longterm as pin; {FORK}; {WRITE}; pin: read", 2),
    "pin of a shared page": (f"{FORK}; {PIN}; {WRITE}; pin: read", 2),
    "pin of a once shared page": (f"{FORK}; child: exit; {PIN}; {WRITE}; pin: read", 2),
    "pin of a read-only exclusive page": (f"parent: wrprotect; {PIN}; {WRITE}; pin: read", 2),
}
ALL = {
    (case, backing): (f"{setup}; {steps}", value)
    for case, (steps, value) in CASES.items()
    for backing, setup in BACKINGS.items()
}
for memory in ("zero", "hugezero", "file"):
    ALL["COW", memory] = (f"memory {memory}; {FORK}; {WRITE}; child: read", 0)
    ALL["long-term pin", memory] = (f"memory {memory}; {PIN}; {WRITE}; pin: read", 2)
ALL["collapse before fork", "THP"] = (f"{PTE_MAPPED}; parent: collapse; {FORK}; {WRITE}; child: read", 1)
ALL["collapse, all shared", "THP"] = (f"{PTE_MAPPED}; {FORK}; parent: collapse; {WRITE}; child: read", 1)
for shared, own in ((0, 1), (1, 0)):
    ALL[f"collapse, page {shared} shared", "THP"] = (
        f"{PTE_MAPPED}; parent: write 1 at 1; parent: dontfork at {own}; {FORK}; parent: dofork at {own};"
        f" parent: collapse; {WRITE} at {shared}; child: read at {shared}",
        1,
    )
EXPECTED_FAILURES = {(case, "hugetlb") for case in CASES if case.startswith("vmsplice")}


def failures(name):
    scenarios = [scenario.parse(text.replace("; ", "\n"), str(key)) for key, (text, _) in ALL.items()]
    played = play(designs.load(name), scenarios)
    collapses = (playback for (case, _), playback in zip(ALL, played, strict=True) if "collapse" in case)
    # Older kernels refuse to collapse pages of which none is writable.
    assert name != "linux-7.3" or not any(playback.ignored for playback in collapses)
    return {key for key, playback in zip(ALL, played, strict=True) if playback.reads != [ALL[key][1]]}


@pytest.mark.parametrize("name", ["linux-6.12", "linux-7.3"])
def test_linux_fails_only_where_the_selftest_expects_it(name):
    assert failures(name) == EXPECTED_FAILURES


def test_linux_6_1_also_lacks_reliable_long_term_pins():
    assert failures("linux-6.1") == EXPECTED_FAILURES | {case for case in ALL if case[0] == "long-term pin"}


def test_linux_5_7_fails_on_base_pages():
    assert {("vmsplice in child", "base page"), ("io_uring, fork", "base page")} <= failures("linux-5.7")
