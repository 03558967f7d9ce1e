"""A review goes on from the states in which the two kernels differ."""

from itertools import islice

import pytest

from cowcheck.linux.conform.transcript import Flag
from cowcheck.linux.review.harms import Judged
from cowcheck.linux.review.leads import Divergences
from cowcheck.linux.review.playing import Play
from cowcheck.linux.review.probes import Plot
from cowcheck.linux.review.variations import Varier
from cowcheck.systems.cow import scenario

pytestmark = pytest.mark.quick

STEPS = scenario.parse("parent: write 1\nparent: migrate\nparent: read", "")
OWN = Flag.PRESENT | Flag.ANON | Flag.DIRTY
WRITEBACK = 0x800


def played(flags=OWN, frame=8, references=1):
    """With such a page after the migration."""
    moved = f"p 0 {flags:x} {frame:x} 0 1 {references:x} 1"
    return Judged(STEPS, Play(0, [f"p 0 {OWN:x} 7 0 1 1 1", ".", ".", moved, ".", "read 1", "."]))


def drawn(*news):
    leads = Divergences()
    for new in news:
        leads.add(played(), new)
    return [*islice(leads.drawn(), 4)]


@pytest.mark.parametrize("new", [played(OWN & ~Flag.DIRTY), played(references=2)])
def test_a_lead_ends_at_the_step_after_which_a_page_differs(new):
    assert [each.steps for each in drawn(new)] == [STEPS.steps[:2]] * 4


def test_another_frame_or_a_passing_flag_is_no_lead():
    assert drawn(played(frame=9), played(OWN | WRITEBACK)) == []


def test_what_goes_on_from_a_lead_starts_with_just_its_steps():
    varier = Varier(lambda _: Plot("anon", (scenario.Step("parent", "fork", name="child"),), (0,)))
    lead = drawn(played(references=2))[0]
    pursued = [varier.pursued(lead) for _ in range(50)]
    assert {tuple(each.steps[:2]) for each in pursued} == {tuple(lead.steps)}
    assert len({scenario.unparse(each) for each in pursued}) > 40
