"""Device memory and mirrors on real kernels."""

import pytest
from support import TIMEOUT, answers, variant

from cowcheck.host.paths import MODELS
from cowcheck.linux.conform.replay import replay
from cowcheck.systems.cow import scenario

pytestmark = [
    pytest.mark.needs("qemu-system-x86_64", "busybox", "gcc", "java"),
    pytest.mark.xdist_group("qemu"),
    pytest.mark.usefixtures("guest", "write"),
]
only = {name: pytest.mark.parametrize("version", [name]) for name in ("6.12", "7.3")}


def played(guest, *texts, design=None):
    return replay(guest, [scenario.parse(text.replace("; ", "\n"), "x") for text in texts], design, TIMEOUT)[
        1
    ]


@only["7.3"]
def test_the_shipped_scenarios_go_as_they_say(version):
    found = answers("run", MODELS / "scenarios/device", "--kernel", version)
    lost, unnoticed = ["no_lost_record"], ["no_unnoticed_store"]
    assert [each["violated"] for each in found] == [lost, unnoticed, unnoticed + lost, [], lost, []]


RARE = [
    "memory droppable; parent: device_exclusive; parent: reclaim",
    "memory droppable; parent: to_device; parent: roundtrip move",
    "memory hugetlb; parent: fork child; child: device_exclusive",
    "memory thp; parent: remap whole to 512; parent: move to 0 at 512 with contended on 512",
    "memory thp; parent: mirror rw as guest; parent: fork child; guest: write 3",
    "parent: protect ro; parent: migrate start; parent: mirror rw as guest",
    "parent: fork child; parent: swapout cached; child: migrate start; parent: migrate finish",
    "memory thp; parent: move whole to 513 at 1; parent: to_device whole at 512",
    "parent: device_exclusive; parent: fork child with contended",
    "memory thp; parent: migrate whole start; parent: supply 0",
    "memory thp; parent: mprotect; parent: track soft; parent: scan; parent: track whole",
    "memory hugetlb; parent: dontneed; parent: scan; parent: read; parent: write 1",
    "memory zero; parent: track soft; parent: unmap; parent: remap to 0 at 511; parent: fork child",
    "parent: get ro as io; parent: migrate start; io: read with transient",
    "memory thp; parent: migrate whole start; parent: dontneed; parent: move whole to 512",
    "memory thp; parent: write 1; parent: device_exclusive; parent: lazyfree whole at 1",
    "memory hugetlb; parent: unmap; parent: move to 0 at 1; parent: to_device whole at 1",
    "memory thp; parent: move whole to 512; parent: track soft; parent: unmap at 1; parent: move to 1",
    "parent: device_exclusive; parent: collapse with contended",
    "memory hugezero; parent: move whole to 512; parent: unmap; parent: move to 0 at 513",
    "memory thp; parent: to_device whole; parent: track at 1; parent: touch at 1; parent: swapoff;"
    " parent: write 7",
    "memory thp; parent: swapout whole; parent: pin ro as io; parent: device_exclusive; parent: dontneed",
    "memory shared; parent: track; parent: touch",
    "parent: numa; parent: fork child; child: merge; parent: migrate",
    "parent: fork child; parent: get ro as io; parent: swapout cached; child: migrate start; child: exit",
    "memory thp; parent: device_exclusive; parent: track whole; parent: untrack whole at 511",
    "memory thp; parent: write 1 at 1; parent: to_device whole; parent: dontneed; parent: collapse;"
    " parent: read at 1",
    "parent: write 1; parent: merge with false_pin; parent: fork child; parent: lazyfree;"
    " child: merge with false_pin",
    "memory thp; parent: fork child; parent: unmap; child: migrate whole start with contended;"
    " child: migrate finish at 1; child: swapout whole",
]


@only["7.3"]
def test_the_kernel_does_what_its_design_does_in_rare_scenarios(guest):
    assert [(each.disagreement, each.failure) for each in played(guest, *RARE)] == [(None, "")] * len(RARE)


@only["7.3"]
def test_a_design_that_keeps_a_bit_or_tells_no_mirror_differs_from_the_kernel(guest):
    wrong = variant("linux-7.3", keep_soft_dirty_on_fork="true", invalidate_on_swap="false")
    texts = (
        "parent: track soft; parent: write 1; parent: to_device; parent: fork child",
        "parent: write 1; parent: mirror ro as guest; parent: swapout",
    )
    assert all(each.disagreement for each in played(guest, *texts, design=wrong))


@only["7.3"]
def test_a_step_that_the_runner_leaves_out_would_end_the_run(guest):
    text = "parent: write 1; parent: to_device; parent: scan"
    careful, reckless = played(guest, text, f"variant reckless; {text}")
    assert (careful.disagreement, careful.failure) == (None, "")
    assert "WARNING: mm/page_table_check.c" in reckless.failure


@only["7.3"]
@pytest.mark.parametrize(
    "text",
    [
        "variant reckless; parent: write 1; parent: merge; parent: to_device; parent: fork child;"
        " child: unmap; child: map anon; child: write 1; child: merge",
        "memory hugezero; parent: to_device whole; parent: mprotect at 1; parent: read at 1",
    ],
)
def test_what_the_stable_series_has_fixed_neither_crashes_nor_warns(guest, text):
    [fixed] = played(guest, text)
    assert (fixed.disagreement, fixed.failure) == (None, "")


@only["6.12"]
def test_a_kernel_without_the_test_device_declines_and_says_so(version, write):
    [found] = answers("run", write("x.cow", "parent: write 1\nparent: to_device\n"), "--kernel", version)
    assert "no test device" in str(found)
