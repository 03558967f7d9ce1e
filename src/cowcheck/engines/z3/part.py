"""One system's share of a question, and the bounds of its search."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from cowcheck.core.result import FailedStep
from cowcheck.engines.z3.encode import Sizes
from cowcheck.engines.z3.failure import failed_step
from cowcheck.engines.z3.machine import StateMachine
from cowcheck.engines.z3.prover import Prover
from cowcheck.engines.z3.solver import Deadline, Unknown

SIZES = {"procs": 3, "pages": 4, "lines": 2, "addresses": 2, "words": 2, "values": 2, "runs": 2}
# Of a set that an extension brings.
_OTHER_SIZE = 2


@dataclass(frozen=True)
class Part:
    machine: StateMachine
    properties: list[str]
    sizes: Sizes
    steps: int

    @classmethod
    def within(cls, bounds: Mapping[str, int], machine: StateMachine, properties: Sequence[str]) -> "Part":
        system = machine.state
        sizes = SIZES | {"cores": getattr(system.design, "cores", 1), **system.sizes, **bounds}
        sizes |= {d.bound: _OTHER_SIZE for d in machine.domains if d.bound not in sizes}
        domains = sorted(machine.domains, key=lambda domain: list(sizes).index(domain.bound))
        return cls(
            machine, [*properties], {d: sizes[d.bound] for d in domains}, sizes.get("steps", system.steps)
        )

    @property
    def bounds(self) -> dict[str, int]:
        return {domain.bound: size for domain, size in self.sizes.items()} | {"steps": self.steps}

    def possible_actions(self, deadline: Deadline) -> list[str]:
        """Those that some state allows, of the states that the invariant does."""
        prover = self.prover()
        return [action.name for action in self.machine.actions if prover.allows(action, deadline)]

    def prover(self) -> Prover:
        return Prover(self.machine, self.properties, self.sizes)

    def prove(self, deadline: Deadline) -> "Attempt":
        prover = self.prover()
        return Attempt(self, prover, dict(prover.obligations(deadline)))


@dataclass(frozen=True)
class Attempt:
    part: Part
    prover: Prover
    obligations: dict[str, bool]

    @property
    def succeeded(self) -> bool:
        return all(self.obligations.values())

    def failed_step(self, deadline: Deadline) -> FailedStep | None:
        with suppress(Unknown):
            for title, (sequent, goal) in self.prover.refuted.items():
                if found := failed_step(self.part.machine, title, sequent, goal, self.part.sizes, deadline):
                    return found
        return None
