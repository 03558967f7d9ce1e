"""Bounded search, one step deeper at a time, so that the first trace found is a shortest one."""

from collections.abc import Sequence

import z3

from cowcheck.engines.z3.encode import Sizes
from cowcheck.engines.z3.machine import StateMachine
from cowcheck.engines.z3.replay import Run
from cowcheck.engines.z3.shortcuts import Shortcuts
from cowcheck.engines.z3.solver import Assignment, Deadline, Solver, Term, Unknown, is_true
from cowcheck.engines.z3.unrolling import Unrolling

# A shallower search is over before the shortcuts would be found.
SHORTCUTS_FROM_DEPTH = 5


class Searcher:
    def __init__(
        self,
        machine: StateMachine,
        sizes: Sizes,
        properties: Sequence[str],
        deadline: Deadline,
        reduction: bool,
    ) -> None:
        self._properties = properties
        self._deadline, self._reduction = deadline, reduction
        self._unrolling = Unrolling(machine, sizes, reduction)
        self._solver = Solver(deadline, machine.finite_logic)
        self._shortcuts: Shortcuts | None = None
        self._questions = 0

    def deepen(self) -> Run | None:
        """Looks one step further, for a run that breaks a property there."""
        self._solver.add(*self._unrolling.extend())
        if self._unrolling.depth == 0 and self._solver.solve() is None:
            raise Unknown(f"{self._unrolling.machine.name} has no first state within these bounds")
        for name in self._properties:
            self._solver.add(*self._unrolling.judge(name))
        if self._reduction:
            self._take_shortcuts()
        broken = [self._unrolling.breaks(name) for name in self._properties]
        if (model := self._find(z3.Or(broken))) is None:
            self._solver.add(z3.Not(z3.Or(broken)))
            return None
        # Break all that can be broken together, earliest first, so that the names do not depend on luck.
        kept: list[Term] = []
        for candidate in broken:
            better = model if is_true(model, candidate) else self._find(z3.And(*kept, candidate))
            if better is not None:
                model, kept = better, [*kept, candidate]
        return self._unrolling.run(model)

    def runs_to(self, wanted: Sequence[str]) -> dict[str, Run]:
        """A run of the current depth for each of these actions and witnesses that has one."""
        goals = {name: goal for name, goal in self._unrolling.goals().items() if name in wanted}
        runs: dict[str, Run] = {}
        while goals and (model := self._find(z3.Or(list(goals.values())))) is not None:
            run = self._unrolling.run(model)
            runs |= {name: run for name, goal in goals.items() if is_true(model, goal)}
            goals = {name: goal for name, goal in goals.items() if name not in runs}
        return runs

    def _take_shortcuts(self) -> None:
        depth = self._unrolling.depth
        if self._shortcuts:
            self._solver.add(*self._shortcuts.facts(depth))
        elif depth == SHORTCUTS_FROM_DEPTH:
            self._shortcuts = Shortcuts(self._unrolling, self._properties, self._deadline)
            for position in range(depth + 1):
                self._solver.add(*self._shortcuts.facts(position))

    def _find(self, goal: Term) -> Assignment | None:
        self._questions += 1
        question = z3.Bool(f"question.{self._questions}")
        self._solver.add(z3.Implies(question, goal))
        model = self._solver.solve(question)
        self._solver.add(z3.Not(question))
        return model
