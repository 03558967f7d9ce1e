"""The scenarios that every review plays. They are made once, into the cache."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import astuple, dataclass
from functools import cached_property

import filelock

from cowcheck.host import outfile, seal
from cowcheck.host.paths import MODELS, SPECS, cache_dir
from cowcheck.linux.conform import program
from cowcheck.linux.review import classes, probes, selection
from cowcheck.linux.review.classes import Crossing
from cowcheck.questions import cache
from cowcheck.systems.cow import scenario as scenarios
from cowcheck.systems.cow.operations import Runner
from cowcheck.systems.cow.scenario import Scenario

_REPEATS = 4


@dataclass(frozen=True)
class SuiteCase:
    """Both forms are kept, since a review may need just a few of thousands parsed."""

    text: str
    program: str
    # Of its class, if that has just one trait.
    trait: str = ""

    @staticmethod
    def of(scenario: Scenario, trait: str = "") -> "SuiteCase":
        return SuiteCase(scenarios.unparse(scenario), program.write([scenario]), trait)

    @cached_property
    def scenario(self) -> Scenario:
        return scenarios.parse(self.text, "review")


def load(timeout: float, progress: Callable[[str], None]) -> list[SuiteCase]:
    sources = [file.read_bytes() for file in sorted([*SPECS.glob("*.tla"), *MODELS.glob("designs/linux/*")])]
    file = (
        cache_dir("reviews")
        / f"suite-{hashlib.sha256(repr((cache.own_code(), sources)).encode()).hexdigest()[:16]}.json"
    )
    with filelock.FileLock(f"{file}.lock"):
        if not seal.intact(file):
            outfile.replace(file, json.dumps([*map(astuple, generate(timeout, progress))]))
            seal.put(file)
    return [SuiteCase(*each) for each in json.loads(file.read_text())]


def generate(timeout: float, progress: Callable[[str], None]) -> list[SuiteCase]:
    plays: dict[str, list[SuiteCase]] = {}
    for crossing in selection.select(classes.crossings(timeout, progress)):
        traits = crossing.of.traits
        for scenario in probes.scenarios(crossing):
            test = SuiteCase.of(scenario, min(traits) if len(traits) == 1 else "")
            plays.setdefault(test.text, [test] * (_REPEATS if _depends_on_order(crossing) else 1))
    return [test for tests in plays.values() for test in tests]


def _depends_on_order(crossing: Crossing) -> bool:
    """The reverse map comes to two processes in any order, and a walk that stops leaves the other alone."""
    of = crossing.of
    return crossing.step.operation.runner == Runner.KERNEL and "shared" in of.own | of.beside
