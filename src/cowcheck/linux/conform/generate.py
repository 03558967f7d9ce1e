"""Scenarios to test a kernel with: a tour of the model that a search finds, and seeded random ones."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from random import Random

from cowcheck.core.errors import BadInput, Location, NoAnswer
from cowcheck.core.model import Design
from cowcheck.core.space import Space
from cowcheck.core.vocabulary import FEATURES
from cowcheck.linux.conform import program
from cowcheck.linux.conform.transcript import is_before
from cowcheck.systems.cow import programs
from cowcheck.systems.cow import scenario as scenarios
from cowcheck.systems.cow.explain.cast import Cast
from cowcheck.systems.cow.explain.script import Script
from cowcheck.systems.cow.operations import OPERATIONS, Actor, Operands, Operation
from cowcheck.systems.cow.scenario import (
    BLOCK,
    MAPPABLE,
    MEMORY_FEATURES,
    PMD_MAPPED,
    Noise,
    Scenario,
    Step,
    twin,
)
from cowcheck.systems.cow.search import compiled, interpreted, plan
from cowcheck.systems.cow.search.query import Query, Runs, Subject
from cowcheck.systems.cow.state import State

# The features of each tour, with its length. The steps that need two pages are left to the random scenarios.
_TOURS = {
    (*plan.BASIC, "thp"): 4,
    ("permissions", "discard", "lazyfree", "tracking", "numa"): 3,
    ("pins", "thp", "zero", "device"): 3,
}
# The noises that a kernel can be given. The others come about by themselves.
NOISES = ("transient", "contended", "false_pin")
_MAX_PROCESSES = 3
_MAX_REFERENCES = 3
_MEMORIES = {
    "anon": 8, "zero": 1, "file": 1, "shared": 0.5, "thp": 5, "hugetlb": 1, "hugezero": 0.7, "droppable": 0.5,
}  # fmt: skip
# The releases that brought these steps and this kind of memory, as the model has them.
_SINCE = {"merge zero": (6, 6), "droppable": (7, 3)}


def generate(
    design: Design,
    count: int,
    seed: int,
    timeout: float,
    release: str = "",
    features: Collection[str] = tuple(FEATURES),
) -> list[Scenario]:
    """The whole tour, then random scenarios up to `count`. A third of those start where a tour ends."""
    tours = tour(design, timeout, features)
    made = [_Wanderer(start, Random(), release, features).finish(start.name) for start in tours]
    return [*made, *at_random(count - len(made), seed, release, features, tours)]


def at_random(
    count: int,
    seed: int,
    release: str = "",
    features: Collection[str] = tuple(FEATURES),
    tours: Sequence[Scenario] = (),
) -> Iterator[Scenario]:
    memories = {
        kind: weight
        for kind, weight in _MEMORIES.items()
        if MEMORY_FEATURES[kind] <= set(features) and kind not in _lacking(release)
    }
    for number in range(1, count + 1):
        random = Random(f"{seed}/{number}")
        start = Scenario("", _weighted(random, memories)) if number % 3 or not tours else random.choice(tours)
        yield _Wanderer(start, random, release, features).wander().finish(f"random-{seed}-{number}")


def tour(design: Design, timeout: float, features: Collection[str] = tuple(FEATURES)) -> list[Scenario]:
    tours = {tuple(name for name in some if name in features): length for some, length in _TOURS.items()}
    texts = dict.fromkeys(text for each in tours.items() for text in _tour(design, *each, timeout))
    return [scenarios.parse(text, f"tour-{number}") for number, text in enumerate(texts, 1)]


def _tour(design: Design, features: tuple[str, ...], length: int, timeout: float) -> list[str]:
    space = Space(plan.SMALLEST, features)
    query = Query(Subject(design), space, (), runs=Runs.TOUR, most_steps=length, each=True)
    executable = programs.find(programs.search(), timeout)
    answer = compiled.search(executable, query, timeout) if executable else interpreted.search(query, timeout)
    if not answer.finished:
        raise NoAnswer(answer.failure)
    return [_write([*map(State.read, path.trace)]) for path in answer.faults]


def _write(states: Sequence[State]) -> str:
    cast = Cast(plan.SMALLEST)
    script = Script(cast, states[0].last["effect"])
    for before, after in zip([None, *states], states, strict=False):
        cast.follow(before, after)
        if before:
            script.add(after)
    found = scenarios.parse(script.text("", []), "tour")
    return scenarios.unparse(replace(found, steps=list(_whole_steps(found.steps))))


def _whole_steps(steps: Sequence[Step]) -> Iterator[Step]:
    """A kernel finishes the migrations and the faults that it starts."""
    for step in steps:
        if step.verb == "fault" and step.how != "read":
            yield replace(step, verb="unshare" if step.how == "unshare" else "touch", how="")
        elif step.verb != "migrate":
            yield step
        elif step.how != "finish":
            yield replace(step, how=step.how.removesuffix("start").strip())


def _lacking(release: str) -> list[str]:
    return [name for name, version in _SINCE.items() if is_before(release, version)]


def _weighted(random: Random, weights: Mapping[str, float]) -> str:
    return random.choices(list(weights), list(weights.values()))[0]


class _Wanderer:
    """Adds random steps, and keeps those that a scenario file could have."""

    def __init__(self, start: Scenario, random: Random, release: str, features: Collection[str]) -> None:
        self.random = random
        lacking = _lacking(release)
        self.mappable = [
            kind for kind in MAPPABLE if MEMORY_FEATURES[kind] <= set(features) and kind not in lacking
        ]
        self.draft = scenarios.Draft(Scenario("", start.memory))
        self.scenario = self.draft.scenario
        for step in start.steps:
            if step.actor not in (*self.scenario.processes, *self.scenario.references):
                self.draft.read(f"process {step.actor}", Location(""))
            self.draft.read(str(step), Location(""))
        self.pages = [0] if start.steps or random.random() < 0.5 else [0, random.choice([1, 1, 511])]
        # A few features at a time meet more often than all of them would.
        favoured = random.sample(sorted(FEATURES), 4)
        self.weights = {
            name: self._weight(each, favoured)
            for name, each in OPERATIONS.items()
            if each.is_on(features) and name not in lacking
        }
        if start.memory == "hugetlb" and is_before(release, (5, 16)):
            self.weights |= dict.fromkeys(("remap", "remap whole", "roundtrip remap"), 0)
        if start.memory == "hugetlb" or is_before(release, (6, 8)):
            self.weights |= dict.fromkeys(("migrate start", "migrate whole start"), 0)
        self.is_paused = False

    def _weight(self, operation: Operation, favoured: Sequence[str]) -> float:
        if operation.huge:
            return operation.weight * (3 if self.scenario.memory in PMD_MAPPED else 0.3)
        return operation.weight * (4 if set(operation.features) & set(favoured) else 1)

    def _alive(self, names: Sequence[str]) -> list[str]:
        return [name for name in names if name not in self.draft.ended]

    def wander(self) -> "_Wanderer":
        steps = self.scenario.steps
        length = len(steps) + self.random.randint(3, 6 if steps else 12)
        if not steps and self.random.random() < 0.6:
            self.draft.read(f"parent: write 1 at {self.random.choice(self.pages)}", Location(""))
        while len(steps) < length:
            for step in self._choose():
                self._add(step)
        return self

    def _add(self, step: Step) -> None:
        is_over = self.is_paused and "start" not in self.scenario.steps[-1].how and self.random.random() < 0.3
        if is_over or (self.is_paused and not program.fits_a_pause(step)):
            self.is_paused = False
            # The named pages may be gone by now, and a later step may name another.
            rest = [self._unnamed_page(), twin(self._unnamed_page())] * self.scenario.is_huge
            for actor, page in self._mappings([*self.pages, *rest]):
                self._add(Step(actor, "migrate", page, how="finish"))
        with suppress(BadInput):
            self.draft.read(str(step), Location(""))
            self.is_paused |= "start" in step.how
            if step.moves_block:
                self.pages = sorted({*self.pages, *map(twin, self.pages)})

    def _mappings(self, pages: Sequence[int]) -> list[tuple[str, int]]:
        return [
            (actor, page)
            for actor in self._alive(self.scenario.processes)
            for page in pages
            if page not in self.draft.unmapped[actor]
        ]

    def _unnamed_page(self) -> int:
        return next(page for page in range(BLOCK) if page not in self.pages)

    def _choose(self) -> list[Step]:
        random, scenario = self.random, self.scenario
        operation = OPERATIONS[_weighted(random, self.weights)]
        # Few values, so that KSM finds duplicates.
        value, page = random.randint(0, 2), 0 if operation.every_page else random.choice(self.pages)
        if operation.by == Actor.REFERENCE:
            verb = random.choice(["read", "release", "write", "write"])
            held = self._alive(scenario.references)
            return (
                [self._noisy(Step(random.choice(held), verb, value=value, by_reference=True))] if held else []
            )

        processes = self._alive(scenario.processes)
        step = Step(random.choice(processes), operation.verb, page, value, how=operation.how)
        if step.verb == "exit" and len(processes) == 1:
            return []
        if step.verb == "fork":
            step = replace(step, name=f"p{len(scenario.processes) + 1}")
            return [self._noisy(step)] if len(scenario.processes) < _MAX_PROCESSES else []
        if page in self.draft.unmapped[step.actor] and not operation.every_page:
            if twin(page) in self.draft.unmapped[step.actor] or twin(page) not in self.pages:
                return [replace(step, verb="map", how=random.choice(self.mappable))]
            step = replace(step, page=(page := twin(page)))
        if operation.operands == Operands.TARGET and operation.huge:
            return [self._noisy(replace(step, target=twin(page)))]
        if step.verb == "supply" and random.random() < 0.8:
            return [replace(step, verb="dontneed"), self._noisy(step)]
        if operation.operands == Operands.TARGET:
            target = random.choice([other for other in (*self.pages, 1) if other != page] or [0])
            self.pages = sorted({*self.pages, target})
            return [Step(step.actor, "unmap", target), self._noisy(replace(step, target=target))]
        if operation.takes_reference:
            write, longterm = random.random() < 0.45, step.verb == "pin" and random.random() < 0.4
            step = replace(step, name=f"r{len(scenario.references) + 1}", write=write, longterm=longterm)
            return [self._noisy(step)] if len(scenario.references) < _MAX_REFERENCES else []
        return [self._noisy(step)]

    def _noisy(self, step: Step) -> Step:
        # A rare step would else miss some noise, even in thousands of scenarios.
        if self.random.random() < (0.4 if 0 < step.operation.weight <= 0.5 else 0.85):
            return step
        everywhere = step.operation.every_page or step.by_reference
        return replace(
            step, noise=(Noise(self.random.choice(NOISES), page=None if everywhere else step.page),)
        )

    def _naming_the_rest(self) -> list[Step]:
        """A round trip takes only the mappings that have one of the scenario's pages."""
        if not (self.scenario.is_huge and any(step.verb == "roundtrip" for step in self.scenario.steps)):
            return []
        return [Step("parent", "read", self._unnamed_page())]

    def finish(self, name: str) -> Scenario:
        """One mapping writes a new value, and then everybody reads."""
        scenario = self.scenario
        mappings = self._mappings(self.pages)
        steps = [*self._naming_the_rest(), *scenario.steps]
        steps += [Step(actor, "write", page, 7) for actor, page in mappings[:1]]
        steps += [Step(actor, "read", page) for actor, page in mappings]
        steps += [
            Step(reference, "read", by_reference=True) for reference in self._alive(scenario.references)
        ]
        return scenarios.parse(scenarios.unparse(replace(scenario, steps=steps)), name)
