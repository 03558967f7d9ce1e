"""A real kernel is judged by what it did, whatever the design that it is compared with."""

import pytest
from kernel.shorthand import parse
from support import TIMEOUT, variant

from cowcheck.linux.conform import generate
from cowcheck.linux.conform.replay import replay, with_every_page

pytestmark = [
    pytest.mark.needs("qemu-system-x86_64", "busybox", "gcc", "java"),
    pytest.mark.xdist_group("qemu"),
    pytest.mark.usefixtures("guest", "write"),
    pytest.mark.parametrize("version", ["6.12"]),
]

# What Linux 6.12 breaks in each. A step with no actor is the parent's.
VERDICTS = {
    "memory hugetlb; pin ro as io; protect ro; fork c; c: write 1": ["no_forbidden_store"],
    "write 1; track; dontneed; write 2": ["no_unnoticed_store"],
    "fork c; c: exit; write 1; track; dontneed; write 2": ["no_unnoticed_store"],
    "memory zero; pin ro longterm as p; mprotect; track soft; write 1": [
        "no_unnoticed_store",
        "no_lost_record",
    ],
    "write 1; track; write 2; track soft; write 3; protect ro; write 4; force 5; read": [],
    "memory shared; protect ro; force 1; read": [],
    "write 1; lazyfree; reclaim; read; write 2; reclaim; read": [],
    "write 1; lazyfree; read": [],
    "fork c; protect ro; get ro as io; protect rw; write 2; io: read": [],
    "write 1; unmap at 1; move to 1; read; read at 1": [],
    "memory file; process c; c: map shared; c: write 1; read; write 2; c: write 3; read": [],
}
DESIGNS = {
    "its own": variant("linux-6.12"),
    "one that predicts no harm": variant("linux-7.3", keep_mark_on_drop="true", clear_soft_dirty="true"),
    "one that predicts harm and refusals": variant(
        "linux-7.3",
        allow_write_fault="may_write || shared",
        break_cow_on_read="true",
        notify_on_write="false",
        drop_on_reclaim="false",
        move_on_request="false",
    ),
}


@pytest.mark.parametrize("design", DESIGNS)
def test_the_design_decides_no_verdict(guest, design):
    _, played = replay(guest, [parse(steps, steps) for steps in VERDICTS], DESIGNS[design], TIMEOUT)
    assert {each.scenario.name: each.failure or each.violated for each in played} == VERDICTS
    assert any(each.disagreement for each in played) == (design != "its own")


def test_where_the_two_agree_the_kernel_gets_the_design_s_verdict(guest, version):
    design = DESIGNS["its own"]
    scenarios = generate.generate(design, 400, 7, TIMEOUT, version, design.features)
    _, played = replay(guest, [with_every_page(each) for each in scenarios], design, TIMEOUT)
    agreeing = [each for each in played if not (each.disagreement or each.failure)]
    assert len(agreeing) > 250 and any(each.violated for each in agreeing)
    for each in agreeing:
        assert (each.readings, set(each.violated)) == (each.playback.readings, set(each.playback.violated))
