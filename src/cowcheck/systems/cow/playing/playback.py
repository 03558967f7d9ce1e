"""What happened when a design played a scenario."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from cowcheck.core.model import Design
from cowcheck.core.result import Trace, TraceStep
from cowcheck.core.space import Layout
from cowcheck.systems.cow.explain import narrate
from cowcheck.systems.cow.explain.cast import Cast
from cowcheck.systems.cow.playing import idle
from cowcheck.systems.cow.playing.outcome import Reading, ScenarioOutcome
from cowcheck.systems.cow.scenario import BLOCK, Scenario
from cowcheck.systems.cow.state import State


def holder_number(scenario: Scenario, layout: Layout, pages: list[int], name: str, page: int) -> int:
    """The number under which a State has a reference, or a process's entry for a page."""
    if name in scenario.references:
        return layout.mappings + scenario.references.index(name) + 1
    return layout.mapping_at(scenario.processes.index(name) + 1, pages.index(page))


@dataclass(frozen=True)
class Moment:
    """The state after one action of the spec. A scenario's step may take several actions, or none."""

    # The index of that step; -1 for the initial state.
    step: int
    state: State
    broken: narrate.Culprits
    # So far.
    faults: int = 0


@dataclass(frozen=True)
class HiddenStep:
    """What a real kernel did besides a step or in its place, and the design after it."""

    step: int
    # To follow "the kernel".
    does: str
    # The design took nothing at all for the step.
    is_idle: bool


@dataclass
class Playback(ScenarioOutcome):
    design: Design
    scenario: Scenario
    layout: Layout
    # The scenario's page number for each page of the layout.
    pages: list[int]
    moments: list[Moment]
    deeds: list[HiddenStep]

    def state_after(self, step: int) -> State:
        return next(moment.state for moment in reversed(self.moments) if moment.step <= step)

    def holder(self, name: str, page: int = 0) -> int:
        return holder_number(self.scenario, self.layout, self.pages, name, page)

    @cached_property
    def readings(self) -> list[Reading]:
        return [self._reading(moment) for moment in self.moments if moment.state.last["op"] == "read"]

    def _reading(self, moment: Moment) -> Reading:
        state, reader = moment.state, moment.state.last["by"]
        value, eager = state.sees(reader), state.eager[reader]
        if value == eager["value"]:
            fault = ""
        elif value != eager["due"]:
            fault = "isolation"
        else:
            fault = "stale" if state.holders[reader].get("waived") else "coherence"
        return Reading(self.scenario.steps[moment.step], value, eager["value"], fault)

    @property
    def _filling(self) -> set[int]:
        """The steps that fill an empty entry. Whatever else they do to it, they neither copy nor reuse."""
        return {moment.step for moment in self.moments if moment.state.last["op"] == "fault_absent"}

    @property
    def copied(self) -> list[int]:
        """The page of each copy, which may be one that the scenario does not name."""
        copying = {("precopy_next", True), ("share_on_fork", False)}
        mappings: list[int] = []
        filling = self._filling
        for moment in self.moments:
            state = moment.state
            if moment.step in filling:
                continue
            if state.last["op"] != "fork" and state.last["effect"].startswith("copied"):
                mappings += self._span(state, state.last["by"])
            mappings += [made["at"] for made in state.decisions if (made["rule"], made["answer"]) in copying]
        return [self.pages[self.layout.page_of(mapping)] for mapping in mappings]

    def _span(self, state: State, mapping: int) -> Sequence[int]:
        """The mappings under the same entry. Only the huge zero page is ever copied whole."""
        if not state.pte[mapping]["pmd"]:
            return [mapping]
        own = self.layout.page_of(mapping)
        block = self.pages[own] // BLOCK
        return [mapping - own + at for at, page in enumerate(self.pages) if page // BLOCK == block]

    @property
    def copies(self) -> int:
        return len(self.copied)

    @property
    def faults(self) -> int:
        return self.moments[-1].faults

    @property
    def reuses(self) -> int:
        copying = {moment.step for moment in self.moments if moment.state.last["effect"].startswith("copied")}
        return len(
            {moment.step for moment in self.moments if self._keeps_page(moment)} - self._filling - copying
        )

    def _keeps_page(self, moment: Moment) -> bool:
        state, step = moment.state, self.scenario.steps[moment.step]
        op, effect = state.last["op"], state.last["effect"]
        if op == "fault_numa" or effect == "noticed":
            # The write bit may come back with no further fault.
            by = state.last["by"]
            return step.takes_write_fault and state.pte[by]["writable"] and not state.pte[by]["shared"]
        if op == "swap_in":
            return effect == "reused" and step.takes_write_fault
        return effect == "reused" and step.verb != "force"

    @property
    def broken_checks(self) -> list[str]:
        checked = [name for moment in self.moments for name, blamed in moment.broken.items() if blamed]
        return list(dict.fromkeys(checked))

    @cached_property
    def ignored(self) -> dict[int, str]:
        """For the index of each step that did nothing: why."""
        reasons, before = {}, self.moments[0].state
        for index, step in enumerate(self.scenario.steps):
            after = [moment.state for moment in self.moments if moment.step == index]
            if reason := idle.reason(step, before, self.holder(step.actor, step.page), after):
                reasons[index] = reason
            before = after[-1] if after else before
        return reasons | {deed.step: f"the kernel {deed.does}" for deed in self.deeds if deed.is_idle}

    def trace(self) -> Trace:
        cast = Cast(self.layout, self.scenario, self.pages)
        broken = {index: dict(moment.broken) for index, moment in enumerate(self.moments)}
        for index, moment in enumerate(self.moments):
            if moment.state.last["op"] == "read":
                broken[index][self._reading(moment).fault] = [moment.state.last["by"]]
        steps = narrate.steps(self.design, cast, [moment.state for moment in self.moments], broken)
        taken = list(zip(self.moments, steps, strict=True))
        told = [taken[0][1]]
        for index, step in enumerate(self.scenario.steps):
            told += [action for moment, action in taken if moment.step == index]
            if index in self.ignored:
                what = str(step).partition(": ")[2]
                text = f"does nothing with `{what}` on line {step.line}: {self.ignored[index]}"
                told.append(TraceStep("skip", step.actor, text, told[-1].state, picture=told[-1].picture))
        return Trace(self.design.name, self.design.model, told)
