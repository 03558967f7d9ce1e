"""One search of a kernel design, as either engine is asked for it, and as either answers."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from typing import Any

from cowcheck.core import usage
from cowcheck.core.itf import Unordered
from cowcheck.core.model import Design
from cowcheck.core.space import Layout, Space
from cowcheck.core.vocabulary import PROPERTY_FEATURES
from cowcheck.smt.cop import noises, transients
from cowcheck.systems.cow import translate
from cowcheck.systems.cow.explain.narrate import Culprits

RANDOM_RUNS = 2000
# The default searches all fit into this, and so share their noises.
_LEAST_ROOM = Layout(procs=3, pages=2, refs=2)

Noises = dict[tuple[str, Layout], tuple[set[str], dict[str, Any]]]
# Those that this process has worked out, each with the known issues that it tells apart.
NOISES: Noises = {}


class Runs(StrEnum):
    """As in CompiledSearch.tla."""

    ALL = "all"
    RANDOM = "random"
    DEPARTING = "departing"
    TOUR = "tour"


class Subject:
    """A design, with what all its searches share. Without `except_known` it is taken to have no issues."""

    def __init__(self, design: Design, except_known: bool = False) -> None:
        self.design = design
        self._declaring = design if except_known else replace(design, known={})

    def without(self, issues: Collection[str]) -> "Subject":
        """The same, but for those known issues."""
        other = Subject(self.design)
        rest = {name: each for name, each in self._declaring.known.items() if name not in issues}
        other._declaring = replace(self.design, known=rest)
        return other

    @cached_property
    def declared(self) -> dict[str, Any]:
        disputed = {"Disputed": usage.disputed(self._declaring)}
        return translate.issues(self._declaring) | disputed | translate.invariants(self.design)

    def noises(self, layout: Layout) -> dict[str, Any]:
        """Those for all the design's features and for more room are enough for any one search."""
        room = Layout(*map(max, layout.bounds.values(), _LEAST_ROOM.bounds.values()))
        issues = {f"{each.rule} {each.when}" for each in self.design.issues.values()}
        # So are those for further known issues.
        if (key := (self._asking, room)) not in NOISES or not issues <= NOISES[key][0]:
            counts = transients.telling(self.design, Space(room, self.design.features))
            flipping = noises.flipping(self.design, counts)
            lists = {rule: [*map(Unordered, both)] for rule, both in flipping.items()}
            NOISES[key] = issues, {"Transients": counts, "Flipping": lists}
        return NOISES[key][1]

    @cached_property
    def _asking(self) -> str:
        """All that the noises depend on, but for the known issues."""
        design = self.design
        rules = [*map(str, design.rules.values()), *map(str, design.invariants.values())]
        return repr((rules, design.options, design.features))


def noises_for(*designs: Design) -> Noises:
    """Works out those of the default searches, so that another process can take them over."""
    for design in designs:
        Subject(design).noises(_LEAST_ROOM)
    return NOISES


@dataclass(frozen=True)
class Query:
    subject: Subject
    space: Space
    properties: tuple[str, ...]
    reduction: bool = True
    runs: Runs = Runs.ALL
    # The design from which the runs depart.
    old: Design | None = None
    # As in Playable.tla.
    taker: str = "model"
    # The values of the variables to begin with, in place of the initial states.
    start: Mapping[str, Any] | None = None
    # 0 is no limit.
    most_steps: int = 0
    # Go on after a violation, to find one of each property. A hasty search then goes only a few steps.
    each: bool = False
    hasty: bool = False
    # Give every run that ends in a violation, and not just the first.
    every: bool = False

    @property
    def design(self) -> Design:
        return self.subject.design

    @property
    def values(self) -> dict[str, Any]:
        """Of the constants of Search.tla, and of the definitions that a configuration replaces."""
        design, space = self.design, self.space
        if space.further:
            switched = dict.fromkeys(usage.further_steps(design, space.features), True)
            design = replace(design, options={**design.options, **switched})
        values = translate.constants(design, space.layout, space.features, space.content)
        if self.old:
            values["Consulted"] |= translate.constants(self.old, space.layout, space.features)["Consulted"]
        return {
            **values,
            **self.subject.declared,
            **self.subject.noises(space.layout),
            "FieldsRead": usage.fields(design, space.features),
            "VmasMatter": translate.vmas_matter(design, space.features),
            "Precopies": design.precopies,
            "Checked": set(self.properties),
            "Pursued": self._pursued,
            "Taker": self.taker,
            "OldAnswer": self.old.rules if self.old else {},
        }

    @property
    def _pursued(self) -> set[frozenset[str]]:
        if self.space.pursued is not None:
            # A user's invariant has no obligation that would call for a search past an issue.
            groups = (self.space.pursued, *([name] for name in self.design.invariants))
            return {frozenset(group) & frozenset(self.properties) for group in groups} - {frozenset()}
        # A property of stores cannot break without its feature.
        possible = (None, *self.space.features)
        return {frozenset([name]) for name in self.properties if PROPERTY_FEATURES.get(name) in possible}


@dataclass(frozen=True)
class Fault:
    # The variables in each state of a run.
    trace: list[dict[str, Any]]
    # In the last one.
    culprits: Culprits

    @property
    def broken(self) -> tuple[str, ...]:
        return tuple(name for name, blamed in self.culprits.items() if blamed)


@dataclass
class Answer:
    """A search that has neither finished nor failed was stopped by its faults."""

    finished: bool
    failure: str
    faults: list[Fault]
    states: int
    seconds: float
    # What MC.tla printed of the steps that were taken.
    printed: list[dict[str, Any]] = field(default_factory=list)
    # Every run of so many steps has been judged, if the engine tells.
    depth: int | None = None
