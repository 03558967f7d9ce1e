import re

import pytest
from support import ROOT, cowcheck

from cowcheck.questions import claims
from cowcheck.systems import litmus, races, registry

pytestmark = pytest.mark.quick

CLAIMS = [claim for claim in claims.load([claims.SHIPPED]) if claim.design and not claim.deep]


@pytest.mark.parametrize(
    "name", [*races.MODULES, *(name for name in litmus.SHIPPED if name.startswith("race-"))]
)
def test_a_claim_shows_each_protection_needed(name):
    model = registry.model(name)
    switched_on = [option for option in model.options if model.options[option].default is True]
    protections = model.spec.protections if name in races.MODULES else switched_on
    removed = {
        (claim.expect, *(step for step in protections if not claim.design.options[step]))
        for claim in CLAIMS
        if claim.design.model == name
    }
    assert {("holds",), *(("violated", step) for step in protections)} <= removed


def test_the_manual_counts_the_bugs_that_have_a_claim():
    found = [claim for claim in CLAIMS if re.fullmatch(r"bug-.*/found", claim.name)]
    assert f"These {len(found)} bugs" in (ROOT / "docs/reference/bugs.md").read_text()


@pytest.mark.needs("java")
def test_a_race_is_shown_in_columns(write):
    shown = cowcheck("check", "exclusive-barriers", exits=1).stdout
    heading = next(line for line in shown.splitlines() if line.rstrip().endswith("state"))
    assert len(re.split(r"\s{2,}", heading.strip())) == 3
    assert "memory model: store buffers" in shown


@pytest.mark.needs("java")
def test_a_hang_says_who_never_finishes(write):
    assert "Never finishes:" in cowcheck("check", "uffd-hang", exits=1).stdout
