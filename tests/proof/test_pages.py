"""Z3's idea of the pages that a rule is asked about, against those that TLC meets."""

from dataclasses import replace
from functools import cache

import pytest
import z3
from census import census
from support import CORE, variant

from cowcheck.core.space import Layout, Space
from cowcheck.smt.cop import pages
from cowcheck.systems.cow.search import plan

pytestmark = [pytest.mark.full, pytest.mark.needs("java"), pytest.mark.xdist_group("pages")]

LINUX = variant("linux-6.12", features=[name for name in CORE if name != "swap"])
CASES = {
    "two pages": (LINUX, plan.TWO_PAGES),
    "three processes": (variant("linux-6.12", features=plan.BASIC), Layout(3, 1, 2)),
    "a folio in swap": (variant("linux-6.12", features=["swap", "thp"]), plan.TWO_PAGES),
    "empty entries": (variant("linux-7.3", features=["lazyfree", "tracking"]), plan.SMALLEST),
    "permissions": (variant("linux-7.3", features=["permissions", "file", "numa"]), plan.SMALLEST),
    "three on a folio": (variant("linux-6.12", features=["pins", "mprotect", "thp"]), Layout(3, 2, 1)),
    "precopy": (variant(features=["pins", "ksm", "zero", "thp"], precopy_next="!exclusive"), plan.TWO_PAGES),
    "one_mm": (variant("folio-accounting", features=["ksm", "swap", "thp"]), plan.TWO_PAGES),
}
SHAPE = ("anon", "large", "pmd", "hugetlb", "mapcount", "swapcount", "folio_mapcount", "one_mm")


@cache
def met(case):
    design, layout = CASES[case]
    space = Space(layout, design.features, focused=True)
    return (
        design,
        space,
        [(rule, dict(page)) for rule, page, _ in census(design, space)[2]],
    )


def is_page(page, fields):
    return z3.And([pages.SEEN[field] == page[field] for field in fields])


def unforeseen(design, space, decisions):
    for rule in design.rules:
        solver = pages.solver()
        solver.add(pages.asked(design, rule, replace(space, focused=False)))
        asked = (page for name, page in decisions if name == rule)
        yield from ((rule, page) for page in asked if solver.solve(is_page(page, page)) is None)


def never_met(design, space, decisions):
    """Steering takes Z3's word that a search has room for an anonymous page of some shape."""
    for rule in ("reuse_on_write", "reuse_on_swapin", "share_on_fork", "writable_on_mprotect"):
        shapes = (is_page(page, SHAPE) for name, page in decisions if name == rule)
        found = pages.solver().solve(pages.asked(design, rule, space), *map(z3.Not, shapes))
        if found is not None:
            yield rule, {field: found.eval(pages.SEEN[field]) for field in SHAPE}


@pytest.mark.parametrize("case", CASES)
def test_z3_has_every_page_and_no_further_shape(case):
    assert list(unforeseen(*met(case))) == []
    assert list(never_met(*met(case))) == []


def test_other_bounds_would_not_match():
    design, space, decisions = met("two pages")
    assert any(unforeseen(design, replace(space, layout=plan.SMALLEST), decisions))
    assert any(never_met(design, replace(space, layout=Layout(3, 2, 1)), decisions))
