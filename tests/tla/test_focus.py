"""The search that follows one page at a time, against the one that follows them all."""

from dataclasses import replace

import pytest
from census import census
from support import check, deep_but, variant

from cowcheck.core.space import Layout, Space

pytestmark = [pytest.mark.full, pytest.mark.needs("java")]


def is_cut(decision, layout):
    """A process maps the zero page twice, as it may after a split. Steering supplies such counts."""
    page = dict(decision[1])
    return not page["anon"] and page["mapcount"] > (1 if page["one_mm"] else layout.procs)


def assert_nothing_is_lost(design, layout, is_large=False):
    """Every focused step is a step, so as many one-part states means the same ones."""
    space = Space(layout, design.features)
    full, focused = (census(design, replace(space, focused=on), False, is_large) for on in (False, True))
    print(f"{full[0]} states in full and {focused[0]} with focus; {full[1]} have one part")
    assert focused[0] < full[0]
    assert focused[2] <= full[2]
    assert [each for each in full[2] - focused[2] if not is_cut(each, layout)] == []
    # Of the pages that stand by for a precopy, the focus needs only some.
    assert focused[1] == full[1] or design.precopies
    if layout.pages > 1:
        states, _, decisions = census(design, replace(space, focused=True), True, is_large)
        assert states < focused[0]
        assert decisions == focused[2]


ONE_PAGE = ["pins", "get", "mprotect", "ksm", "swap", "migration", "zero", "file", "hugetlb"]
CASES = {
    "linux-6.12": (variant("linux-6.12", features=["pins", "mprotect", "ksm", "swap"]), Layout(2, 1, 1)),
    "its memories": (
        variant("linux-6.12", features=["get", "migration", "zero", "file", "hugetlb"]),
        Layout(2, 1, 1),
    ),
    "tracking": (variant("linux-7.3", features=["pins", "tracking", "permissions"]), Layout(2, 1, 1)),
    "three processes": (variant(features=["pins", "ksm", "swap"]), Layout(3, 1, 1)),
    "large folio": (variant(features=["pins", "mprotect", "thp"]), Layout(2, 2, 1)),
    "precopy": (variant("precopy", features=["pins", "mprotect"]), Layout(2, 2, 1)),
    "precopy beside the zero page": (variant("precopy", features=["pins", "zero"]), Layout(2, 2, 1)),
}
DEEP_CASES = {
    f"large folio and {feature}": (variant("linux-6.12", features=["get", feature, "thp"]), Layout(2, 2, 1))
    for feature in ("pins", "mprotect", "swap", "migration")
} | {
    "two references": (variant("linux-6.12", features=["pins", "get", "ksm"]), Layout(2, 1, 2)),
    "precopy and swap": (variant("precopy", features=["pins", "swap"]), Layout(2, 2, 1)),
    "linux-6.12 with all of those": (variant("linux-6.12", features=ONE_PAGE), Layout(2, 1, 1)),
}


@pytest.mark.parametrize("case", deep_but(CASES, CASES | DEEP_CASES))
def test_the_focus_loses_no_state_of_one_part_and_no_decision(case):
    assert_nothing_is_lost(*(CASES | DEEP_CASES)[case], is_large=case in DEEP_CASES)


@pytest.mark.deep
def test_the_census_of_a_large_search_is_that_of_tlc():
    design, layout = CASES["large folio"]
    space = Space(layout, design.features, focused=True)
    assert census(design, space, is_large=True) == census(design, space)


@pytest.mark.parametrize("source", ["thp", "zero"])
@pytest.mark.parametrize("twice", ["mapcount == 4", "one_mm && mapcount == 2"])
def test_steering_supplies_the_counts_that_the_focus_cuts(twice, source):
    rule = f"anon ? !exclusive : longterm && !({twice})"
    design = variant("linux-6.12", features=["pins", source], unshare_on_read_pin=rule)
    assert check(design, bounds={}, except_known=True).verdict == "violated"


@pytest.mark.parametrize(
    ("right", "wrong", "case"),
    [
        ("Place(h) == IF InFolio(h) THEN", "Place(h) == IF FALSE THEN", "large folio"),
        (r"/\ Precopies /\ h \in Mappings", "/\\ FALSE", "precopy beside the zero page"),
    ],
    ids=["a folio is not one part", "no page stands by"],
)
def test_too_narrow_a_focus_loses_some(seed_fault, right, wrong, case):
    seed_fault("Focus", right, wrong)
    with pytest.raises(AssertionError, match="=="):
        assert_nothing_is_lost(*CASES[case])


def test_a_reference_that_lost_its_page_is_still_followed(seed_fault):
    design = variant(features=["pins", "mprotect"], reuse_on_write="false")
    assert check(design, "coherence", focus=True).violated == ["coherence"]
    seed_fault("Focus", r" \/ Harm(Parted)", "")
    assert check(design, "coherence", focus=True).verdict == "holds"
