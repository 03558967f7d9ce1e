"""Which searches a check makes, and each as files for TLC."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from cowcheck.core import usage
from cowcheck.core.model import Design
from cowcheck.core.rung import Layout, Rung
from cowcheck.core.vocabulary import EMPTYING_FEATURES, TWO_PAGE_FEATURES
from cowcheck.engines.tla.values import unparse
from cowcheck.smt.cop import transients
from cowcheck.systems.cow import translate
from cowcheck.systems.cow.search import slices
from cowcheck.systems.cow.state import State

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
    """Searches in which every two features meet, at the user's bounds or else at several."""
    if not bounds:
        return _with_contents(design, [*_core(design, focus, except_known), *_further(design)])
    wanted = SMALLEST.bounds | dict(bounds)
    layout = Layout(wanted["procs"], wanted["pages"], wanted["pins"])
    features = tuple(name for name in design.features if layout.pages > 1 or name not in TWO_PAGE_FEATURES)
    parts = [features]
    if has_further(features) and not slices.fit_together(features):
        parts = slices.of(features, [slices.PLAIN, *slices.FOLIOS, *slices.FURTHER, *slices.UNFORKED])
    return _with_contents(design, [Rung(layout, part, focus) for part in parts])


def has_further(features: Iterable[str]) -> bool:
    """Whether any of them has too many states to be searched with all the others."""
    return not set(features) <= {*slices.PLAIN, "thp"}


def _core(design: Design, focus: bool, except_known: bool) -> list[Rung]:
    plain = tuple(name for name in design.features if name in slices.PLAIN)
    focused = [Rung(Layout(3, 1, 2), plain, focused=True)]
    if joins_pages(design):
        table = slices.FOLIOS if "thp" in design.features else [slices.PLAIN]
        features = tuple(name for name in design.features if name in (*plain, "thp"))
        parts = [features] if slices.fit_together(features) else slices.of(features, table)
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
    together = slices.fit_together(features)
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


def _with_contents(design: Design, rungs: Iterable[Rung]) -> list[Rung]:
    """Pages hold 1 where a step might wrongly leave zeroes. A rule about zeroes gets them too."""
    filled = []
    for rung in rungs:
        asked = usage.asked(design, rung.features)
        may_lose = {*EMPTYING_FEATURES, "collapse", "write_on_evict", "zero_on_split"} & {
            *rung.features,
            *asked,
        }
        filled.append(replace(rung, content=1) if may_lose else rung)
    reading = [rung for rung in filled if usage.reads(design, rung.features, "all_zero")]
    return [*filled, *(replace(rung, content=0) for rung in reading[:1])]


def module_name(design: Design) -> str:
    return "MC_" + re.sub(r"[^A-Za-z0-9]+", "_", design.name)[:40].strip("_")


def files(
    design: Design,
    rung: Rung,
    properties: Sequence[str],
    reduction: bool = True,
    start: State | None = None,
    silent: bool = False,
    *,
    except_known: bool = False,
    each: bool = False,
    old: Design | None = None,
    random: bool = False,
) -> dict[str, str]:
    """With `start`, the search begins in that state and goes only a few steps.

    A `silent` one leaves out MC.tla, whose registers a resumed or distributed TLC does not have.
    With `each`, every property fails only once, for a TLC that is told to go on after a violation.
    With `old`, the search is that of Departures.tla. A `random` one is for TLC's simulation.
    """
    name = module_name(design)
    counts = transients.telling(design, rung)
    definitions = [*translate.rule_definitions(design), *translate.reductions(design, rung.features, counts)]
    values = translate.constants(design, rung.layout, rung.features, rung.content)
    values |= {"Transients": counts, "Checked": set(properties)}
    overrides = translate.REDUCTIONS | (REDUCED if reduction else {"Noises": "PlainNoises"})
    if except_known and design.known:
        definitions += translate.issue_definitions(design.known, "Own")
        overrides |= {"Issues": "OwnIssues", "Matches": "OwnMatches"}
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
        spec, step = "Focus", f"{taken} /\\ Met = {{}}"
    definitions += [f"Searched == {step}"]
    settings = [f"INIT {'Resumed' if start else 'Init'}", "NEXT Searched"]
    if not random:
        settings += ["VIEW Nameless", "CONSTRAINT OneValue"] if reduction else ["VIEW Unreduced"]
    if start:
        state = " /\\ ".join(f"{variable} = {unparse(value)}" for variable, value in start.variables.items())
        definitions += [f"Resumed == {state}", f'Soon == TLCGet("level") <= {SEQUEL_STEPS}']
        settings += ["CONSTRAINT Soon"]

    if each:
        settings += ["CONSTRAINT SomeUnbroken"]
        invariants = ["CheckEach", "EnoughFramesOnce"]
    else:
        # A property's name has no capitals, so these stay apart.
        keeps = {"Keeps_" + p.replace("-", "X"): p for p in properties}
        definitions += [f'{keep} == {"Holds" if silent else "Check"}("{p}")' for keep, p in keeps.items()]
        invariants = [*keeps, "EnoughFrames"]
    settings += ["INVARIANTS", *(f"    {invariant}" for invariant in invariants)]
    return translate.module(name, spec, definitions) | {
        f"{name}.cfg": translate.config(design, values, overrides, settings)
    }
