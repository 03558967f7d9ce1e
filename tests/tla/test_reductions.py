"""The reduced search against the plain one."""

import pytest
from support import CORE, SMALLEST, deep_but, shipped, variant

from cowcheck.core.model import Request
from cowcheck.questions import design as designs
from cowcheck.questions import verify
from cowcheck.systems.cow import scenario
from cowcheck.systems.cow.playing.play import play

pytestmark = [pytest.mark.full, pytest.mark.needs("java")]


TWO_PAGES = SMALLEST | {"pages": 2}


def search(design, bounds, reduction):
    return verify.check(
        design, Request(bounds=bounds, reduction=reduction, timeout=14400, workers=1, sequel=False)
    )


def assert_plain_agrees(design, bounds, reduced):
    plain = search(design, bounds, reduction=False)
    print(f"{design.name}: {reduced.verdict} in {reduced.states} states, {plain.verdict} in {plain.states}")
    assert reduced.verdict == plain.verdict != "inconclusive"
    if reduced.trace:
        assert len(reduced.trace.steps) == len(plain.trace.steps)
        [playback] = play(design, [scenario.parse(reduced.trace.scenario, design.name)])
        assert set(reduced.violated) <= set(playback.violated)
    else:
        assert reduced.states < plain.states
        assert (reduced.never_fired, reduced.witnesses) == (plain.never_fired, plain.witnesses)


def core_of(name):
    return variant(name, features=[each for each in designs.load(name).features if each in CORE])


@pytest.mark.parametrize("name", shipped("cow"))
def test_both_agree(name):
    """Where a design holds, two processes have too many plain states for a quick test."""
    design = core_of(name)
    holds = verify.prove(design, 60).verdict == "proved" or name.startswith(("folio", "precopy"))
    bounds = SMALLEST | {"procs": 1 if holds else 2}
    assert_plain_agrees(design, bounds, search(design, bounds, reduction=True))


def test_both_agree_on_fork_and_pins():
    design = variant(features=["pins"])
    assert_plain_agrees(design, SMALLEST, search(design, SMALLEST, reduction=True))


@pytest.mark.parametrize("feature", ["permissions", "discard", "lazyfree", "tracking", "numa"])
def test_both_agree_on_a_further_feature(feature):
    design = variant("linux-7.3", features=[feature])
    bounds = SMALLEST | {"pins": 0}
    assert_plain_agrees(design, bounds, search(design, bounds, reduction=True))


WITH_TWO_PAGES = {
    "collapse": (variant("linux-7.3", features=["collapse"]), {"procs": 1, "pages": 2, "pins": 0}),
    "remap": (variant("linux-7.3", features=["remap"]), {"procs": 1, "pages": 2, "pins": 0}),
    "a folio, forked": (variant(features=["thp"]), TWO_PAGES | {"pins": 0}),
    "a folio, pinned": (variant(features=["pins", "thp"]), TWO_PAGES | {"procs": 1}),
    "merging in one process": (variant(features=["pins", "ksm"]), TWO_PAGES | {"procs": 1}),
    "precopy": (variant("precopy", features=[]), TWO_PAGES | {"pins": 0}),
    "precopy of any page": (variant("precopy-any", features=["pins"]), TWO_PAGES),
    "a folio that one process maps": (variant("folio-one-mm", features=["get", "thp"]), TWO_PAGES),
    "mprotect of a shared folio": (
        variant(features=["mprotect", "thp"], writable_on_mprotect="exclusive || large"),
        TWO_PAGES,
    ),
}


@pytest.mark.parametrize("case", WITH_TWO_PAGES)
def test_both_agree_with_two_pages(case):
    design, bounds = WITH_TWO_PAGES[case]
    assert_plain_agrees(design, bounds, search(design, bounds, reduction=True))


def test_a_view_that_forgets_huge_entries_disagrees_only_with_two(seed_fault):
    seed_fault("Reductions", "PageOf(m)), !.slot", "PageOf(m)), !.pmd = FALSE, !.slot")
    design = variant(features=["thp"], reuse_on_write="exclusive || (large && !pmd && folio_mapcount == 4)")
    assert_plain_agrees(design, SMALLEST, search(design, SMALLEST, reduction=True))
    with pytest.raises(AssertionError, match=r"HOLDS.* == .*VIOLATED"):
        assert_plain_agrees(design, TWO_PAGES, search(design, TWO_PAGES, reduction=True))


# Text of Reductions.tla, what replaces it, and a violated design that the reduced search then passes.
UNSOUND = {
    "noise is left out": (
        "Flips[rule][1 + Bit(calm)]",
        "{noise \\in Flips[rule][1 + Bit(calm)] : ~noise.contended}",
        {"reuse_on_write": "exclusive || contended"},
    ),
    "long-term pins are left out": (
        'request.longterm => \\E rule \\in DOMAIN FieldsRead : "longterm" \\in FieldsRead[rule]',
        "~request.longterm",
        {"unshare_on_read_pin": "!exclusive && !longterm"},
    ),
    "the view forgets what kind a page is": (
        "ELSE f, mem.frame[f],",
        "ELSE f,",
        {"reuse_on_write": "exclusive || ksm"},
    ),
}


@pytest.mark.parametrize("fault", UNSOUND)
def test_an_unsound_reduction_disagrees(fault, seed_fault):
    right, wrong, rules = UNSOUND[fault]
    seed_fault("Reductions", right, wrong)
    design = variant(features=["pins", "ksm"], **rules)
    with pytest.raises(AssertionError, match=r"HOLDS.* == .*VIOLATED"):
        assert_plain_agrees(design, SMALLEST, search(design, SMALLEST, reduction=True))


@pytest.mark.parametrize("name", deep_but(["relcop"], shipped("cow")))
def test_both_agree_with_two_processes(name):
    design = core_of(name)
    assert_plain_agrees(design, SMALLEST, search(design, SMALLEST, reduction=True))
