"""Which searches a check makes."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from cowcheck.core import usage
from cowcheck.core.model import Design
from cowcheck.core.space import Layout, Space, fit_together
from cowcheck.core.vocabulary import EMPTYING_FEATURES, TWO_PAGE_FEATURES
from cowcheck.smt.cop import prover, steering
from cowcheck.systems.cow import scenario
from cowcheck.systems.cow.search import meetings

SMALLEST = Layout(procs=2, pages=1, refs=1)
TWO_PAGES = Layout(procs=2, pages=2, refs=1)
# One page with all of these is still a small search.
BASIC = ("pins", "get", "mprotect", "ksm", "swap", "migration", "zero", "file", "hugetlb")
TOGETHER = 3
SEQUEL_STEPS = 4
OUT_OF_FRAMES = "the search ran out of frames; does the design leak them?"


def has_further(features: Iterable[str]) -> bool:
    """Whether any of them has too many states to be searched with all the others."""
    return not set(features) <= {*BASIC, "thp"}


def spaces(
    design: Design,
    bounds: Mapping[str, int],
    focus: bool = False,
    except_known: bool = False,
    together: int | None = None,
) -> list[Space]:
    """At the user's bounds, or else at several.

    To go on from known issues makes a search several times larger. So only the first or only one does.
    """
    if bounds:
        return _with_contents(design, _within(design, _layout(bounds), focus, together))
    first, *rest = _one_page(design, focus, except_known)
    rest += _beside_uncovered(design, together or TOGETHER)
    rest += _meetings(design, TWO_PAGES, design.features, _may_focus(design), together or TOGETHER)
    rest += _for_examples(design, [first, *rest])
    return _with_contents(design, [first, *(replace(space, pursued=()) for space in rest)])


def _may_focus(design: Design) -> bool:
    """Without `zero`, no focused process maps the zero page twice, which an invariant may count."""
    return not design.invariants or "zero" in design.features or not usage.has_kind("absent", design.features)


def _layout(bounds: Mapping[str, int]) -> Layout:
    wanted = SMALLEST.bounds | dict(bounds)
    return Layout(wanted["procs"], wanted["pages"], wanted["pins"])


def _within(design: Design, layout: Layout, focus: bool, together: int | None) -> list[Space]:
    features = tuple(name for name in design.features if layout.pages > 1 or name not in TWO_PAGE_FEATURES)
    is_small = not has_further(features) or fit_together(features)
    if together >= len(features) if together else is_small:
        return [Space(layout, features, focus)]
    basic = Space(layout, tuple(name for name in features if name in BASIC), focus, pursued=())
    return [basic, *_meetings(design, layout, features, focus, together or TOGETHER)]


def _meetings(
    design: Design, layout: Layout, features: tuple[str, ...], focus: bool, together: int
) -> list[Space]:
    """Pages of zeroes count as one more feature."""

    def of(count: int) -> list[Space]:
        return [
            Space(layout, some, focus, pursued=(), together=count)
            for some in meetings.covering(features, count)
        ]

    count = min(together, len(features))
    beside_zeroes = count if count in (1, len(features)) else count - 1
    return [*of(count), *_zeroed(design, of(beside_zeroes))]


def _beside_uncovered(design: Design, together: int) -> Iterator[Space]:
    """No obligation steers to an option that the theorem lacks, so its features count as one."""
    for option in prover.uncovered_options(design):
        needed = usage.with_needs(option, set(), design)
        others = tuple(name for name in design.features if name not in (*needed, *TWO_PAGE_FEATURES))
        for space in _meetings(design, SMALLEST, others, True, min(max(together - 1, 1), TOGETHER)):
            yield replace(
                space, features=tuple(name for name in design.features if name in (*needed, *space.features))
            )


def _for_examples(design: Design, made: Sequence[Space]) -> list[Space]:
    """A known issue may need more features than meet in any other search."""
    found = []
    for issue in design.known.values():
        needed = set(scenario.example(issue.example).features) if issue.example else set()
        if needed <= set(design.features) and not any(needed <= set(space.features) for space in made):
            features = tuple(each for each in design.features if each in needed)
            found.append(Space(TWO_PAGES, features, _may_focus(design)))
    return found


def _one_page(design: Design, focus: bool, except_known: bool) -> list[Space]:
    """The basic features with more processes and references, and together with each other feature."""
    basic = tuple(name for name in design.features if name in BASIC)
    further = [name for name in design.features if name not in (*BASIC, *TWO_PAGE_FEATURES)]
    first = Space(SMALLEST, basic, focused=has_further(design.features))
    focused = [Space(Layout(3, 1, 2), basic, focused=True)]
    focused += [Space(SMALLEST, (*basic, name), focused=True) for name in further]
    has_issues = except_known and design.known
    if focus and not (first.focused or has_issues):
        return focused
    is_tied = "thp" in design.features or design.precopies or design.reads("one_mm")
    if is_tied or first.focused or has_issues:
        return [first, *focused]
    # What is left is small enough to search in full.
    references = tuple(feature for feature in design.features if feature in ("pins", "get"))
    return [first, Space(TWO_PAGES, references), Space(Layout(2, 1, 2), basic), Space(Layout(3, 1, 1), basic)]


def leads(
    design: Design, made: Sequence[Space], bounds: Mapping[str, int], except_known: bool
) -> steering.Leads:
    """The further searches that failed obligations call for, within the user's bounds if there are any."""
    found = steering.leads(design, made, except_known, _layout(bounds) if bounds else None)
    return replace(found, spaces=_with_contents(design, found.spaces))


def filled(design: Design, space: Space) -> Space:
    """Pages hold 1 where a step might wrongly leave zeroes."""
    is_at_risk = (
        not {*EMPTYING_FEATURES, "collapse"}.isdisjoint(space.features)
        or usage.risks_dirty_pages(design, space.features)
        or usage.is_asked(design, "zero_on_split", space.features)
    )
    return replace(space, content=1) if is_at_risk and not space.zeroed else space


def _zeroed(design: Design, spaces: Iterable[Space]) -> list[Space]:
    """Those in which a rule looks for zeroes, with pages that hold them."""
    reading = (space for space in spaces if usage.reads(design, space.features, "all_zero"))
    return [replace(space, zeroed=True) for space in reading] if design.reads("all_zero") else []


def _with_contents(design: Design, spaces: Sequence[Space]) -> list[Space]:
    single = (space for space in spaces if not space.together)
    return [*(filled(design, space) for space in spaces), *_zeroed(design, single)]


def merged(spaces: Iterable[Space]) -> list[Space]:
    """With one search that has all their features in place of those in which the features meet."""
    kept: dict[object, Space] = {}
    for space in spaces:
        key = (space.layout, space.focused) if space.together else space
        features = (*kept.get(key, space).features, *space.features)
        kept[key] = replace(space, features=tuple(dict.fromkeys(features)))
    return list(kept.values())


def module_name(design: Design) -> str:
    return "MC_" + re.sub(r"[^A-Za-z0-9]+", "_", design.name)[:40].strip("_")
