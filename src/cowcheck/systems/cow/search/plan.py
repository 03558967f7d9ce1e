"""Which searches a check makes, and each as files for TLC."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from cowcheck.core import usage
from cowcheck.core.model import Design
from cowcheck.core.rung import Layout, Rung, fit_together
from cowcheck.core.vocabulary import EMPTYING_FEATURES, PROPERTY_FEATURES, TWO_PAGE_FEATURES
from cowcheck.engines.tla.values import unparse
from cowcheck.smt.cop import steering, transients
from cowcheck.systems.cow import translate
from cowcheck.systems.cow.search import slices

SMALLEST = Layout(procs=2, pages=1, refs=1)
TWO_PAGES = Layout(procs=2, pages=2, refs=1)
SEQUEL_STEPS = 4
# What replaces the spec's definitions in a reduced search.
REDUCED = {"Pick": "Lowest", "Requests": "DistinctRequests", "Noises": "TellingNoises"}
OUT_OF_FRAMES = "the search ran out of frames; does the design leak them?"


def joins_pages(design: Design) -> bool:
    """Whether anything but fork concerns two pages of one process."""
    return "thp" in design.features or design.precopies or design.reads("one_mm")


def ladder(
    design: Design, bounds: Mapping[str, int], focus: bool = False, except_known: bool = False
) -> list[Rung]:
    """Searches in which every two features meet, at the user's bounds or else at several.

    To go on from known issues makes a search several times larger. So only the first or only one does.
    """
    if not bounds:
        rungs = [*_core(design, focus, except_known), *_further(design)]
        going_on = [rung for rung in rungs[:1] if rung.layout == SMALLEST]
        return _with_contents(
            design, [*going_on, *(replace(rung, pursued=()) for rung in rungs[len(going_on) :])]
        )
    layout = _layout(bounds)
    features = tuple(name for name in design.features if layout.pages > 1 or name not in TWO_PAGE_FEATURES)
    parts = [features]
    if has_further(features) and not fit_together(features):
        parts = slices.of(features, [slices.PLAIN, *slices.FOLIOS, *slices.FURTHER, *slices.UNFORKED])
    pursued = None if len(parts) == 1 else ()
    return _with_contents(design, [Rung(layout, part, focus, pursued=pursued) for part in parts])


def _layout(bounds: Mapping[str, int]) -> Layout:
    wanted = SMALLEST.bounds | dict(bounds)
    return Layout(wanted["procs"], wanted["pages"], wanted["pins"])


def leads(
    design: Design,
    planned: Sequence[Rung],
    bounds: Mapping[str, int],
    except_known: bool,
    only: Collection[str] | None = None,
) -> steering.Leads:
    """The further searches that failed obligations call for, within the user's bounds if there are any."""
    found = steering.leads(design, planned, except_known, only, _layout(bounds) if bounds else None)
    return replace(found, rungs=[_filled(design, rung) for rung in found.rungs])


def has_further(features: Iterable[str]) -> bool:
    """Whether any of them has too many states to be searched with all the others."""
    return not set(features) <= {*slices.PLAIN, "thp"}


def _core(design: Design, focus: bool, except_known: bool) -> list[Rung]:
    plain = tuple(name for name in design.features if name in slices.PLAIN)
    focused = [Rung(Layout(3, 1, 2), plain, focused=True)]
    if joins_pages(design):
        table = slices.FOLIOS if "thp" in design.features else [slices.PLAIN]
        features = tuple(name for name in design.features if name in (*plain, "thp"))
        parts = [features] if fit_together(features) else slices.of(features, table)
        focused += [Rung(TWO_PAGES, part, focused=True) for part in parts]
    first = Rung(SMALLEST, plain, focused=has_further(design.features))
    if focus and not first.focused:
        return focused
    if joins_pages(design) or first.focused or (except_known and design.known):
        return [first, *focused]
    # What is left is small enough to search in full.
    references = tuple(feature for feature in design.features if feature in ("pins", "get"))
    return [first, Rung(TWO_PAGES, references), Rung(Layout(2, 1, 2), plain), Rung(Layout(3, 1, 1), plain)]


def _further(design: Design) -> list[Rung]:
    """The searches for the features that have too many states to go with all the others."""
    features = design.features
    if not has_further(features):
        return []
    together = fit_together(features)
    rungs = [
        Rung(TWO_PAGES if set(part) & set(TWO_PAGE_FEATURES) else SMALLEST, part, focused=True)
        for part in ([features] if together else slices.of(features, slices.FURTHER))
        if has_further(part)
    ]
    for part in [] if together else slices.of(features, slices.UNFORKED):
        if has_further(part) and not any(set(part) <= set(rung.features) for rung in rungs):
            rungs.append(Rung(Layout(1, 2, 1), part, focused=True))
    if design.precopies or design.reads("one_mm"):
        # A rule that ties pages together meets each further feature once more, by itself.
        alone = [("pins", name) for name in features if has_further([name])]
        rungs += [Rung(TWO_PAGES, part, focused=True) for part in slices.of(features, alone)]
    return rungs


def _filled(design: Design, rung: Rung) -> Rung:
    """Pages hold 1 where a step might wrongly leave zeroes."""
    may_lose = {*EMPTYING_FEATURES, "collapse", "write_on_evict", "zero_on_split"}
    is_at_risk = may_lose & {*rung.features, *usage.asked(design, rung.features)}
    return replace(rung, content=1) if is_at_risk else rung


def _with_contents(design: Design, rungs: Iterable[Rung]) -> list[Rung]:
    """A rule about zeroes gets them too."""
    filled = [_filled(design, rung) for rung in rungs]
    reading = [rung for rung in filled if usage.reads(design, rung.features, "all_zero")]
    return [*filled, *(replace(rung, content=0) for rung in reading[:1])]


def _pursued(rung: Rung, properties: Sequence[str]) -> set[frozenset[str]]:
    if rung.pursued is not None:
        return {frozenset(rung.pursued) & frozenset(properties)} - {frozenset()}
    # A property of stores cannot break without its feature.
    return {frozenset([name]) for name in properties if PROPERTY_FEATURES.get(name) in (None, *rung.features)}


def module_name(design: Design) -> str:
    return "MC_" + re.sub(r"[^A-Za-z0-9]+", "_", design.name)[:40].strip("_")


def files(
    design: Design,
    rung: Rung,
    properties: Sequence[str],
    reduction: bool = True,
    start: Mapping[str, Any] | None = None,
    silent: bool = False,
    *,
    except_known: bool = False,
    each: bool = False,
    hasty: bool = False,
    old: Design | None = None,
    random: bool = False,
) -> dict[str, str]:
    """With `start`, the search begins with those values of the variables and goes only a few steps.

    A `silent` one leaves out MC.tla, whose registers a resumed or distributed TLC does not have.
    With `each`, every property fails only once, for a TLC that is told to go on after a violation.
    A `hasty` one then goes only a few steps further.
    With `old`, the search is that of Departures.tla. A `random` one is for TLC's simulation.
    """
    name = module_name(design)
    counts = transients.telling(design, rung)
    definitions = [*translate.rule_definitions(design), *translate.reductions(design, rung.features, counts)]
    values = translate.constants(design, rung.layout, rung.features, rung.content)
    values |= {"Transients": counts, "Checked": set(properties), "Pursued": _pursued(rung, properties)}
    overrides = translate.REDUCTIONS | (REDUCED if reduction else {"Noises": "PlainNoises"})
    if except_known and design.known:
        definitions += translate.issue_definitions(design, "Own")
        overrides |= translate.OWN_ISSUES
        values["Disputed"] = usage.disputed(design)
    if design.invariants:
        definitions += translate.invariant_definitions(design)
        overrides |= translate.OWN_INVARIANTS
    if rung.focused:
        values["Precopies"] = design.precopies
        overrides["NameOf"] = "SortedName"

    taken = "Focused" if rung.focused else "Next"
    spec, step = "MC", f"Tallied({taken})"
    if old:
        spec, step = "Departures", "DepartingNext"
        definitions += [translate.answers_of(old)]
        overrides |= {"OldAnswer": "Answered"}
        values["Consulted"] |= translate.constants(old, rung.layout, rung.features)["Consulted"]
    elif random:
        step = "Wandering(Next)"
    elif silent:
        spec, step = "Search", f"Excused({taken})"
    definitions += [f"Searched == {step}"]
    settings = [f"INIT {'Resumed' if start else 'Searching'}", "NEXT Searched"]
    if not random:
        settings += ["VIEW ReducedView", "CONSTRAINT OneValue"] if reduction else ["VIEW PlainView"]
        settings += ["CONSTRAINT GoesOn"]
    if start:
        state = " /\\ ".join(f"{variable} = {unparse(value)}" for variable, value in start.items())
        definitions += [f"Resumed == {state}", f'Soon == TLCGet("level") <= {SEQUEL_STEPS}']
        settings += ["CONSTRAINT Soon"]

    if each:
        definitions += [f"Haste == {f'NearTheFault({SEQUEL_STEPS})' if hasty else 'TRUE'}"]
        settings += ["CONSTRAINT SomeUnbroken", "CONSTRAINT Haste"]
        invariants = ["CheckEach", "EnoughFramesOnce"]
    else:
        # A property's name has no capitals, so these stay apart.
        keeps = {"Keeps_" + p.replace("-", "X"): p for p in properties}
        definitions += [f'{keep} == {"Keeps" if silent else "Check"}("{p}")' for keep, p in keeps.items()]
        invariants = [*keeps, "EnoughFrames"]
    settings += ["INVARIANTS", *(f"    {invariant}" for invariant in invariants)]
    return translate.module(name, spec, definitions) | {
        f"{name}.cfg": translate.config(design, values, overrides, settings)
    }
