"""Every shipped claim, judged as `cowcheck suite` does. A counterexample must also play again."""

import pytest
from support import TIMEOUT

from cowcheck.questions import claims, suite
from cowcheck.systems.cow import scenario
from cowcheck.systems.cow.playing.play import play

DEEP_TIMEOUT = 14400


def case(claim):
    marks = [pytest.mark.deep] if claim.deep else []
    if claim.kind == "theorem":
        marks.append(pytest.mark.needs("coqc"))
    return pytest.param(claim, id=claim.name, marks=marks)


@pytest.mark.parametrize("claim", [case(claim) for claim in claims.load([claims.SHIPPED])])
def test_a_claim(claim):
    judgement = suite.judge(claim, DEEP_TIMEOUT if claim.deep else TIMEOUT, workers=1, use_cache=False)
    if judgement.status == "skipped":
        pytest.skip(judgement.message)
    assert judgement.status == "passed", judgement.message
    if claim.kind == "check" and claim.violated and claim.design.model == "cow" and not claim.engine:
        [playback] = play(claim.design, [scenario.parse(judgement.result.trace.scenario, claim.name)])
        assert set(claim.violated) <= set(playback.violated)
