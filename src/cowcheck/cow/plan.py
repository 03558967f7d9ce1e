"""Which searches a check makes, and each as files for TLC."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from cowcheck.cow import translate
from cowcheck.cow.state import Layout, State
from cowcheck.model import Design
from cowcheck.tla.values import unparse

SMALLEST = Layout(procs=2, pages=1, refs=1)
SEQUEL_STEPS = 4
# Pages interact only through fork, large folios and precopy, so two of them are searched with fewer features.
_FEATURES_FOR_TWO_PAGES = ("pins", "get", "thp")
# What replaces the spec's definitions in a reduced search.
REDUCED = {"Pick": "Lowest", "Requests": "DistinctRequests", "Noises": "TellingNoises"}
OUT_OF_FRAMES = "the search ran out of frames; does the design leak them?"


@dataclass(frozen=True)
class Rung:
    layout: Layout
    features: tuple[str, ...]

    @property
    def is_small(self) -> bool:
        return self.layout.mappings + self.layout.refs <= SMALLEST.mappings + SMALLEST.refs


def ladder(design: Design, bounds: Mapping[str, int]) -> list[Rung]:
    """One search at the user's bounds, or else several that start small and together cover every feature."""
    one_page = tuple(feature for feature in design.features if feature != "thp")
    if bounds:
        wanted = SMALLEST.bounds | dict(bounds)
        layout = Layout(wanted["procs"], wanted["pages"], wanted["pins"])
        return [Rung(layout, design.features if layout.pages > 1 else one_page)]
    return [
        Rung(SMALLEST, one_page),
        Rung(
            Layout(2, 2, 1),
            tuple(feature for feature in design.features if feature in _FEATURES_FOR_TWO_PAGES),
        ),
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
) -> dict[str, str]:
    """With `start`, the search begins in that state and goes only a few steps.

    A `silent` one leaves out MC.tla, whose registers a resumed or distributed TLC does not have.
    """
    name = module_name(design)
    definitions = [
        *translate.rule_definitions(design),
        translate.mentioned(design),
        "",
        *(f'Keeps_{checked} == {"Holds" if silent else "Check"}("{checked}")' for checked in properties),
    ]
    values = translate.constants(design, rung.layout, rung.features) | {"Checked": set(properties)}
    overrides = {"FieldsRead": "Mentioned"}
    settings = [f"INIT {'Resumed' if start else 'Init'}", f"NEXT {'Next' if silent else 'TalliedNext'}"]
    if reduction:
        overrides |= REDUCED
        settings += ["VIEW Nameless", "CONSTRAINT AllZero"]
    else:
        overrides |= {"Noises": "PlainNoises"}
        settings += ["VIEW Unreduced"]
    if start:
        state = " /\\ ".join(f"{variable} = {unparse(value)}" for variable, value in start.variables.items())
        definitions += [f"Resumed == {state}", f'Soon == TLCGet("level") <= {SEQUEL_STEPS}']
        settings += ["CONSTRAINT Soon"]
    settings += ["INVARIANTS", *(f"    Keeps_{checked}" for checked in properties), "    EnoughFrames"]
    return translate.module(name, "Reductions" if silent else "MC", definitions) | {
        f"{name}.cfg": translate.config(design, values, overrides, settings)
    }
