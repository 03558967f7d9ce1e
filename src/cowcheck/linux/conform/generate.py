"""Scenarios to test a kernel with: a tour of the model that TLC finds, and seeded random ones."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from random import Random

import filelock

from cowcheck.core.errors import NoAnswer
from cowcheck.core.model import Design
from cowcheck.engines.tla import tlc
from cowcheck.host.paths import cache_dir
from cowcheck.systems.cow import scenario as scenarios
from cowcheck.systems.cow import translate
from cowcheck.systems.cow.explain.cast import Cast
from cowcheck.systems.cow.explain.script import Script
from cowcheck.systems.cow.operations import FEATURES, OPERATIONS, Actor
from cowcheck.systems.cow.scenario import MAPPABLE, Noise, Scenario, Step
from cowcheck.systems.cow.search import plan
from cowcheck.systems.cow.state import State

_TOUR_LENGTH = 4
_MAX_PROCESSES = 3
_MAX_REFERENCES = 3
_MEMORIES = {"anon": 8, "zero": 1, "file": 1, "shared": 0.5, "thp": 3, "hugetlb": 1}


def generate(design: Design, count: int, seed: int, timeout: float) -> list[Scenario]:
    """The whole tour, then random scenarios up to `count`. Half of those start where a tour ends."""
    tours = tour(design, timeout)
    made = [_Wanderer(start, Random()).finish(start.name) for start in tours]
    for number in range(1, count - len(made) + 1):
        random = Random(f"{seed}/{number}")
        start = random.choice(tours) if number % 2 else Scenario("", _weighted(random, _MEMORIES))
        made.append(_Wanderer(start, random).wander().finish(f"random-{seed}-{number}"))
    return made


def tour(design: Design, timeout: float) -> list[Scenario]:
    files = translate.module(
        "Tests", "Tour", [*translate.rule_definitions(design), translate.mentioned(design)]
    )
    values = translate.constants(design, plan.SMALLEST, FEATURES)
    values |= {"Checked": set(), "Values": {0}, "MaxLength": _TOUR_LENGTH}
    overrides = {"FieldsRead": "Mentioned"} | plan.REDUCED
    files["Tests.cfg"] = translate.config(
        design, values, overrides, ["INIT TourInit", "NEXT TourNext", "VIEW Nameless"]
    )

    kept = cache_dir("tours") / hashlib.sha256(repr(sorted(files.items())).encode()).hexdigest()[:24]
    with filelock.FileLock(f"{kept}.lock"):
        if not kept.exists():
            outcome = tlc.run(files, "Tests", timeout=timeout, brief=True)
            if not outcome.finished:
                raise NoAnswer(outcome.failure)
            written = (_write([State.read(state) for state in found["path"]]) for found in outcome.printed)
            kept.with_suffix(".new").write_text(json.dumps(list(dict.fromkeys(written))))
            kept.with_suffix(".new").rename(kept)
    return [
        scenarios.parse(lines, f"tour-{number}")
        for number, lines in enumerate(json.loads(kept.read_text()), 1)
    ]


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
            yield replace(step, verb="touch" if step.how == "write" else "unshare", how="")
        elif step.verb != "migrate":
            yield step
        elif step.how == "start":
            yield replace(step, how="")


def _verb_weights() -> dict[str, float]:
    weights: dict[str, float] = defaultdict(float)
    for operation in OPERATIONS.values():
        weights[operation.verb] += operation.weight
    return weights


def _weighted(random: Random, weights: dict[str, float]) -> str:
    return random.choices(list(weights), list(weights.values()))[0]


class _Wanderer:
    """Adds steps that make sense: it tracks who is alive, what they map and what is held."""

    def __init__(self, start: Scenario, random: Random) -> None:
        self.start = start
        self.random = random
        self.pages = [0] if start.steps or random.random() < 0.6 else [0, random.choice([1, 1, 511])]
        self.mapped = {name: set(self.pages if name == "parent" else ()) for name in start.processes[:1]}
        self.held: dict[str, Step] = {}
        self.steps: list[Step] = []
        for step in start.steps:
            self._add(step)

    def _add(self, step: Step) -> None:
        self.steps.append(step)
        if step.verb == "fork":
            self.mapped[step.name] = set(self.mapped[step.actor])
        elif step.verb == "exit":
            del self.mapped[step.actor]
        elif step.verb == "map":
            self.mapped.setdefault(step.actor, set()).add(step.page)
        elif step.verb == "unmap":
            self.mapped[step.actor].remove(step.page)
        elif step.verb in ("pin", "get"):
            self.held[step.name] = step
        elif step.verb == "release":
            del self.held[step.actor]

    def _used(self, *verbs: str) -> int:
        return sum(step.verb in verbs for step in self.steps)

    def wander(self) -> "_Wanderer":
        length = len(self.steps) + self.random.randint(3, 6 if self.steps else 11)
        while len(self.steps) < length:
            if step := self._choose():
                self._add(step)
        return self

    def _choose(self) -> Step | None:
        random = self.random
        verb = _weighted(random, _verb_weights())
        forms = [each for each in OPERATIONS.values() if each.verb == verb and each.weight]
        # Few values, so that KSM finds duplicates.
        value = random.randint(0, 2)
        if forms[0].by == Actor.REFERENCE:
            if not self.held:
                return None
            name, taken = random.choice(list(self.held.items()))
            verb = random.choice(["read", "release", *["write"] * 2 * taken.write])
            return Step(name, verb, value=value, by_reference=True)

        actor, page = random.choice(list(self.mapped)), random.choice(self.pages)
        step = Step(actor, verb, page, value)
        if verb == "exit":
            return Step(actor, verb) if len(self.mapped) > 1 else None
        if verb == "fork":
            forks = self._used("fork") + 1
            return self._noisy(Step(actor, verb, name=f"p{forks + 1}")) if forks < _MAX_PROCESSES else None
        if page not in self.mapped[actor]:
            # A huge page's copies carry a marker that zero and file pages lack, which KSM would notice.
            return replace(
                step, verb="map", how="anon" if self.start.memory == "thp" else random.choice(MAPPABLE)
            )
        if verb in ("pin", "get"):
            taken_so_far = self._used("pin", "get")
            write, longterm = random.random() < 0.45, verb == "pin" and random.random() < 0.4
            step = replace(step, name=f"r{taken_so_far + 1}", write=write, longterm=longterm)
            return step if taken_so_far < _MAX_REFERENCES else None
        form = random.choice(forms) if len(forms) > 1 else forms[0]
        step = replace(step, how=form.how)
        return self._noisy(step) if form.noisy else step

    def _noisy(self, step: Step) -> Step:
        """Nobody can hold a page that may be on disk."""
        if self.random.random() < 0.85 or self._used("swapout", "evict"):
            return step
        kind = "false_pin" if step.verb == "fork" else self.random.choice(["transient", "contended"])
        return replace(step, noise=(Noise(kind),))

    def finish(self, name: str) -> Scenario:
        """One mapping writes a new value, and then everybody reads."""
        mappings = [(actor, page) for actor, pages in self.mapped.items() for page in sorted(pages)]
        self.steps += [Step(actor, "write", page, 7) for actor, page in mappings[:1]]
        self.steps += [Step(actor, "read", page) for actor, page in mappings]
        self.steps += [Step(reference, "read", by_reference=True) for reference in self.held]
        return scenarios.parse(scenarios.unparse(replace(self.start, steps=self.steps)), name)
