"""Scenarios in which Linux does what one would not expect, on the real kernels and on their designs."""

import pytest
from kernel.shorthand import parse
from support import TIMEOUT, answers

from cowcheck.host.paths import MODELS
from cowcheck.linux.conform.replay import replay

pytestmark = [
    pytest.mark.needs("qemu-system-x86_64", "busybox", "gcc", "java"),
    pytest.mark.xdist_group("qemu"),
    pytest.mark.usefixtures("guest", "write"),
]

# A step with no actor is the parent's.
SURPRISES = {
    "a cached page looks pinned": "fork c; c: swapout cached; swapout cached with false_pin; read",
    "a reference keeps the slot": "swapout cached; write 1 with transient; read",
    "a KSM page is copied at swap-in": (
        "process c; c: map anon; merge; c: merge; swapout; c: swapout; read; c: read"
    ),
    "even within one process": "merge; merge at 1; swapout; swapout at 1; read; read at 1; write 2 at 1",
    "one fault swaps in and copies": "fork c; swapout cached; fault write; read",
    "a large folio never looks pinned": "memory thp; fork c with false_pin; c: read",
    "nor does a hugetlb page": "memory hugetlb; fork c with transient 1024; c: read",
    "a reference stops migration": "migrate with transient; read",
    "a reference stops a split": "memory thp; split with transient; read",
    "KSM only tries the lock": "merge with contended; read",
    "reclaim only tries the lock": "swapout cached with contended; read",
    "a split maps the zero page": "memory thp; split; pin ro as p; write 1; p: read",
    "a huge page migrates whole": "memory thp; write 5; migrate whole; fork c; c: exit; write 1; read",
    "a folio under PTEs may be reused": "memory thp; mprotect; fork c; c: exit; write 1; read",
    "mprotect keeps a huge entry": "memory thp; mprotect whole; read",
    "a huge page is swapped whole": "memory thp; write 1; swapout whole cached; read",
    "a cached page is pinned": (
        "swapout cached; fault read; get ro as io; swapout cached; fault write; io: release; pin rw as dma;"
        " swapout cached; read; write 1; dma: read"
    ),
    "KSM leaves another entry dirty": "write 1; fork c; merge; unmap; c: read",
    "mremap leaves a page that another merged": "fork c; c: merge; unmap at 1; remap to 1; read at 1",
    "reclaim misses a KSM page's entry": "write 1; fork c; c: merge; c: write 2; swapout; read",
    "a locked page keeps its slot": (
        "write 1; swapout cached; get ro as a; get ro as b; unmap with contended; a: release; b: read"
    ),
    "even at an exit": "fork c; unmap; c: swapout cached; c: get ro as a; c: exit with contended; a: read",
    "a supplied page leaves its mapping tracked": "track soft; dontneed; supply 2; dontneed; read",
    "a long-term pin may leave its page clean": "lazyfree; numa; pin rw longterm as p; p: read",
    "unsharing splits the huge zero page": "memory hugezero; unshare; read",
    "swapoff may copy a tail page": "memory thp; swapout whole cached; swapoff; read at 1",
    "a new mapping makes its neighbour soft-dirty": "track soft; unmap at 1; move to 1; read",
    "a migrated folio counts as partly mapped": "memory thp; mprotect; migrate whole; swapout whole; read",
    "unsharing fills a shared mapping": "memory shared; dontneed; unshare; read",
    "a failed migration drops a KSM page's hint": "numa; merge; migrate with transient; read",
    "a collapse reads from disk": "memory thp; write 1 at 1; fork c; swapout whole; c: collapse; read at 1",
    "mprotect may pool soft-dirty bits": "memory thp; unmap; track soft; mprotect whole at 511",
    "and dirty bits": "memory thp; mprotect; lazyfree whole; write 1 at 1; mprotect whole; read",
    "so may reclaim": "memory thp; mprotect; lazyfree whole; write 1 at 1; track soft; reclaim; read",
    "reclaim goes by the folio's order, not by address": (
        "memory thp; write 1; mprotect; lazyfree whole; write 2 at 1; unmap at 2; remap to 2; reclaim at 1;"
        " read at 2"
    ),
    "MADV_FREE ignores soft-dirty bits": "memory thp; mprotect; track soft; write 1; lazyfree whole; read",
    "a child may keep a stale mark": "memory hugetlb; track; fork c; c: fork d; c: write 1; exit; d: write 2",
    "swapoff may lose a mark": "write 1; track; swapout; swapoff; write 2",
    "and so may KSM": "track; merge at 1; merge; write 2",
    "a forced store may trust its swap-in": "write 1; get ro as a; swapout; protect ro; force 2; a: read",
    "and so pass a mark": "write 1; track; swapout; protect ro; force 2; read",
    "even on a copy of a KSM page": (
        "process c; c: map anon; merge; c: merge; swapout; c: swapout; read;"
        " c: track; c: protect ro; c: force 2"
    ),
    "a hugetlb mapping may take MADV_DOFORK": "memory hugetlb; write 1; dontfork; dofork; fork c",
    "reclaim comes to an active page": "fork c; get ro as a; swapout cached; c: merge; lazyfree",
    "three owners": "memory thp; unmap at 2; fork a; fork b; a: exit; exit; b: write 1",
    "soft-dirty spares a pin": "pin rw as p; track soft; write 1; p: read",
    "even one that is soft-clean": (
        "track soft; unmap at 1; map anon at 1; mprotect; pin rw as p; track soft; write 1"
    ),
    "the huge zero page is written": "memory hugezero; fork c; write 1; c: read; read at 1",
    "the first page keeps its flag": "memory thp; write 1 at 2; unmap; fork c; c: unmap at 1; c: split at 2",
}


def test_the_design_does_the_same(guest):
    _, played = replay(guest, [parse(*each) for each in SURPRISES.items()], None, TIMEOUT)
    assert {each.scenario.name: each.disagreement or each.failure for each in played} == dict.fromkeys(
        SURPRISES, ""
    )


@pytest.mark.parametrize("version", ["6.1", "6.12", "7.3"])
def test_the_findings_and_the_folio_scenarios_go_as_they_say(version):
    folders = MODELS / "scenarios/findings", MODELS / "scenarios/folios"
    # Linux 6.1 cannot pause a migration.
    found = answers("run", *folders, "--kernel", version, exits=3 if version == "6.1" else 0)
    assert [each["unmet"] for each in found if each["unmet"]] == []
    mark, huge_zero, copy, data, migrated, soft, *_ = found
    assert migrated["verdict"] == ("inconclusive" if version == "6.1" else "violated")
    assert huge_zero["violated"] == (["no_unnoticed_store"] if version == "7.3" else [])
    assert copy["violated"] == ([] if version == "7.3" else ["no_forbidden_store"])
    assert soft["violated"] == ([] if version == "6.1" else ["no_unnoticed_store", "no_lost_record"])
    assert mark["violated"] == ["no_unnoticed_store"]
    assert (data["reads"], data["eager"]) == ([1], [1])
