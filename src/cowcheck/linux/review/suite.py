"""The scenarios that every review plays, and the plots from which it makes more, in the cache."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import astuple, dataclass, replace
from functools import cached_property
from itertools import islice
from random import Random
from typing import Any

from cowcheck.core.errors import BadInput, Location
from cowcheck.host import seal
from cowcheck.host.paths import MODELS, SPECS, cache_dir
from cowcheck.linux.conform import program
from cowcheck.linux.review import classes, probes, selection
from cowcheck.linux.review.classes import Crossing
from cowcheck.linux.review.probes import Plot
from cowcheck.linux.review.variations import Varier
from cowcheck.questions import cache
from cowcheck.systems.cow import scenario as scenarios
from cowcheck.systems.cow.operations import Runner
from cowcheck.systems.cow.scenario import Draft, Scenario

_REPEATS = 4


@dataclass(frozen=True)
class SuiteCase:
    """Both forms are kept, since a review may need just a few of thousands parsed."""

    text: str
    program: str
    # Of its class, if that has just one trait.
    trait: str = ""
    # The form and the step of its crossing.
    family: str = ""
    # The index of that crossing's plot among those of the family.
    plot: int = 0

    @staticmethod
    def of(scenario: Scenario) -> "SuiteCase":
        return SuiteCase(scenarios.unparse(scenario), program.write([scenario]))

    @cached_property
    def scenario(self) -> Scenario:
        return scenarios.parse(self.text, "review")


@dataclass(frozen=True)
class Suite:
    tests: list[SuiteCase]
    # For each family, the text and the pages of each crossing's plot.
    plots: dict[str, list[tuple[str, list[int]]]]

    def near(self, numbers: Iterable[int], leads: Iterable[Scenario] = ()) -> Iterator[SuiteCase]:
        """A variation on each of those tests, and after every second one another that goes on from a lead."""
        varier, ways = Varier(lambda dice: self._plot(dice.choice(self.tests), dice)), iter(leads)
        for count, number in enumerate(numbers):
            like = self.tests[number]
            yield SuiteCase.of(varier.varied(self._plot(like, varier.dice), like.scenario.variants))
            yield from (SuiteCase.of(varier.pursued(lead)) for lead in islice(ways, count % 2))

    def _plot(self, like: SuiteCase, dice: Random) -> Plot:
        """Its own is the more likely to reach what the test does, and the others bring other traits."""
        family = self.plots[like.family]
        text, pages = dice.choice([family[like.plot], dice.choice(family)])
        draft = Draft(Scenario(""))
        for line in text.split("\n"):
            # The model takes a few steps that a scenario cannot have.
            with suppress(BadInput):
                draft.read(line, Location(""))
        return Plot(draft.scenario.memory, (*draft.scenario.steps,), (*pages,))


def load(timeout: float, progress: Callable[[str], None]) -> Suite:
    sources = [file.read_bytes() for file in sorted([*SPECS.glob("*.tla"), *MODELS.glob("designs/linux/*")])]
    name = f"suite-{hashlib.sha256(repr((cache.own_code(), sources)).encode()).hexdigest()[:16]}.json"
    tests, plots = seal.kept_json(cache_dir("reviews") / name, lambda: _generate(timeout, progress))
    return Suite([SuiteCase(*each) for each in tests], plots)


def _generate(timeout: float, progress: Callable[[str], None]) -> Any:
    crossings = classes.crossings(timeout, progress)
    chosen = selection.select(crossings)
    plots: dict[str, list[tuple[str, tuple[int, ...]]]] = defaultdict(list)
    indexes = {}
    for crossing in dict.fromkeys([*crossings, *chosen]):
        plot, indexes[crossing] = probes.plot_of(crossing), len(plots[crossing.family])
        plots[crossing.family].append(
            ("\n".join([f"memory {plot.memory}", *map(str, plot.steps)]), plot.pages)
        )
    plays: dict[str, list[SuiteCase]] = {}
    plain = [(each, [*probes.scenarios(each)]) for each in chosen]
    varied = [(each, [*probes.varied(each, some)]) for each, some in selection.under_variants(chosen)]
    for crossing, made in (*plain, *varied):
        trait = min(crossing.of.traits) if len(crossing.of.traits) == 1 else ""
        for scenario in made:
            test = replace(
                SuiteCase.of(scenario), trait=trait, family=crossing.family, plot=indexes[crossing]
            )
            plays.setdefault(test.text, [test] * (_REPEATS if _depends_on_order(crossing) else 1))
    return [astuple(test) for tests in plays.values() for test in tests], plots


def _depends_on_order(crossing: Crossing) -> bool:
    """The reverse map comes to two processes in any order, and a walk that stops leaves the other alone."""
    of = crossing.of
    return crossing.step.operation.runner == Runner.KERNEL and "shared" in of.own | of.beside
