"""A counterexample, saved as a scenario, breaks the same properties when it is played."""

from dataclasses import replace

import pytest
from support import check, variant

from cowcheck.systems.cow import scenario
from cowcheck.systems.cow.playing.play import play

pytestmark = pytest.mark.needs("java")


def test_one_on_a_large_folio_may_need_the_size_that_was_searched():
    design = variant(features=["thp"], reuse_on_write="exclusive || (large && !pmd && folio_mapcount == 4)")
    found = scenario.parse(check(design, "isolation", bounds={"pages": 2}).trace.scenario, "x")
    playbacks = play(design, [found, replace(found, folio_pages=3)])
    assert [playback.violated for playback in playbacks] == [["isolation"], []]
