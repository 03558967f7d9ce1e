"""Plays the solver's choices again without the solver, and tells them as a trace."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from cowcheck.core import itf
from cowcheck.core.errors import NoAnswer
from cowcheck.core.result import Trace, TraceStep
from cowcheck.engines.z3.evaluate import Concrete
from cowcheck.engines.z3.logic import Expr
from cowcheck.engines.z3.machine import StateMachine
from cowcheck.engines.z3.system import Requirement, Transition


@dataclass(frozen=True)
class Move:
    transition: Transition
    arguments: Mapping[Expr, int]


@dataclass(frozen=True)
class Run:
    """The first move is the machine's `start`, made in the arbitrary state `origin`."""

    origin: Concrete
    moves: Sequence[Move]


class NotReplayed(NoAnswer):
    def __init__(self, why: str) -> None:
        super().__init__(f"Z3's trace does not replay, so the encoding is at fault: {why}")


def story(before: Concrete, transition: Transition) -> list[str]:
    return [line for text in transition.story for line in before.sentences(text)] or [transition.name]


def replay(machine: StateMachine, run: Run, properties: Collection[str]) -> Iterator[TraceStep]:
    state = run.origin
    shown: dict[str, str] = {}
    for move in run.moves:
        transition = move.transition
        before = Concrete(state.sizes, state.cells, move.arguments)
        if not before.value(transition.guard):
            raise NotReplayed(f"{transition.name} is not enabled")
        state = before.after(transition)
        headline, *consequences = story(before, transition)
        actor, _, deed = headline.partition(": ")
        snapshot = state.snapshot()
        picture = machine.state.picture(snapshot)
        yield TraceStep(
            action=transition.name,
            actor=actor if deed else "",
            text=deed or headline,
            state={name: itf.encode(value) for name, value in snapshot.items()},
            changes=[f"{thing} {phrase}" for thing, phrase in picture.items() if shown.get(thing) != phrase],
            decisions=consequences,
            broken=_broken(state, machine.state_checks, properties)
            | _broken(before, transition.checks, properties),
        )
        shown = picture


def counterexample(
    machine: StateMachine, run: Run, properties: Collection[str], design: str, model: str
) -> Trace:
    *earlier, last = steps = list(replay(machine, run, properties))
    if not last.broken or any(step.broken for step in earlier):
        raise NotReplayed("its last step is not the first to break a property")
    # Coming back to an earlier state is how a replication can go on for ever.
    loop = next((i for i, step in enumerate(earlier[:-1]) if step.state == last.state), None)
    return Trace(design, model, steps, loop=loop, notes=["Replayed step by step without the solver."])


def _broken(state: Concrete, checks: Sequence[Requirement], properties: Collection[str]) -> dict[str, str]:
    broken: dict[str, str] = {}
    for check in checks:
        if check.property in properties:
            for sentence in state.sentences(check.failure):
                broken.setdefault(check.property, sentence)
    return broken
