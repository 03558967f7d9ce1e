"""Which searches a check makes, and each as files for TLC."""

import re
from collections.abc import Mapping, Sequence

from cowcheck.core.model import Design
from cowcheck.core.rung import Layout, Rung
from cowcheck.engines.tla.values import unparse
from cowcheck.smt.cop import transients
from cowcheck.systems.cow import translate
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
    """One search at the user's bounds, or else several in which every two features meet."""
    one_page = tuple(feature for feature in design.features if feature != "thp")
    if bounds:
        wanted = SMALLEST.bounds | dict(bounds)
        layout = Layout(wanted["procs"], wanted["pages"], wanted["pins"])
        return [Rung(layout, design.features if layout.pages > 1 else one_page, focus)]
    first, focused = Rung(SMALLEST, one_page), [Rung(Layout(3, 1, 2), one_page, focused=True)]
    if joins_pages(design):
        focused.append(Rung(TWO_PAGES, design.features, focused=True))
    if focus:
        return focused
    if joins_pages(design) or (except_known and design.known):
        return [first, *focused]
    # What is left is small enough to search in full.
    references = tuple(feature for feature in design.features if feature in ("pins", "get"))
    return [
        first,
        Rung(TWO_PAGES, references),
        Rung(Layout(2, 1, 2), one_page),
        Rung(Layout(3, 1, 1), one_page),
    ]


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
) -> dict[str, str]:
    """With `start`, the search begins in that state and goes only a few steps.

    A `silent` one leaves out MC.tla, whose registers a resumed or distributed TLC does not have.
    With `each`, every property fails only once, for a TLC that is told to go on after a violation.
    With `old`, the search is that of Departures.tla.
    """
    name = module_name(design)
    definitions = [*translate.rule_definitions(design), translate.mentioned(design), ""]
    values = translate.constants(design, rung.layout, rung.features)
    values |= {"Transients": transients.telling(design, rung), "Checked": set(properties)}
    overrides = {"FieldsRead": "Mentioned"} | (REDUCED if reduction else {"Noises": "PlainNoises"})
    if except_known and design.known:
        definitions += translate.issue_definitions(design.known, "Own")
        overrides |= {"Issues": "OwnIssues", "Matches": "OwnMatches"}
    if design.invariants:
        definitions += translate.invariant_definitions(design)
        overrides |= translate.OWN_INVARIANTS
    if rung.focused:
        values["Precopies"] = design.precopies
        overrides["NameOf"] = "SortedName"

    spec, step = "MC", "FocusedNext" if rung.focused else "TalliedNext"
    if old:
        spec, step = "Departures", "DepartingNext"
        definitions += [translate.answers_of(old)]
        overrides |= {"OldAnswer": "Answered"}
    elif silent:
        spec, step = "Focus", "SilentNext"
        definitions += [f"SilentNext == {'Focused' if rung.focused else 'Next'} /\\ Met = {{}}"]
    settings = [f"INIT {'Resumed' if start else 'Init'}", f"NEXT {step}"]
    settings += ["VIEW Nameless", "CONSTRAINT AllZero"] if reduction else ["VIEW Unreduced"]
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
