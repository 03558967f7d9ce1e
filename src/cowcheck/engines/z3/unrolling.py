"""Runs of a machine at fixed sizes, as propositional formulas."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import z3

from cowcheck.engines.z3.encode import Finite, Sizes, cells, decode
from cowcheck.engines.z3.evaluate import Concrete
from cowcheck.engines.z3.logic import Domain, Sort, closed
from cowcheck.engines.z3.machine import StateMachine
from cowcheck.engines.z3.replay import Move, Run
from cowcheck.engines.z3.solver import Assignment, Term
from cowcheck.engines.z3.system import Requirement, Transition


@dataclass(frozen=True)
class Marker:
    """A name for the truth of a formula in the step at some position, or in the state after it."""

    kind: Literal["clause", "state", "step"]
    name: str

    def at(self, position: int) -> Term:
        return z3.Bool(f"{self.kind}.{self.name}@{position}")


class Unrolling:
    """Runs of exactly `depth` steps.

    One step is encoded once, over a state, a choice of action and its arguments. `at` renames a formula for
    the step at a position; position 0 is `start`. With `reduction`, runs that differ only in the names of
    elements count once, and a step that changes nothing can only be the last.
    """

    def __init__(self, machine: StateMachine, sizes: Sizes, reduction: bool) -> None:
        self.machine, self.depth = machine, -1
        self.encoder = Finite(sizes)
        self.chosen = {action.name: z3.Bool(f"do.{action.name}") for action in machine.actions}
        self._reduction = reduction
        self._state = {
            cell: self.encoder.cell(cell)
            for cell in cells(machine.variables if reduction else machine.searched, sizes)
        }
        self._slots: dict[tuple[Sort, int], Term] = {}
        slots_used = [self._share_slots(action) for action in machine.actions]
        self.well_formed = z3.And(
            *(self.encoder.in_range(term, variable.sort) for (variable, _), term in self._state.items()),
            *(self.encoder.in_range(slot, sort) for (sort, _), slot in self._slots.items()),
        )
        self._step = self._encode_step(slots_used)
        self._renamings: list[list[tuple[Term, Term]]] = []
        self._seen = {d: [z3.BoolVal(i == 0 and d.has_first) for i in range(n)] for d, n in sizes.items()}

    def extend(self) -> list[Term]:
        """The facts that add a step."""
        self.depth += 1
        if self.depth == 0:
            start = self.machine.start
            values = [self._next(old) == new for old, new in self.effect(start)]
            return [self.at(z3.And(self.well_formed, self.encoder.term(start.guard), *values), 0)]
        return [self.at(self._step, self.depth), *(self._reduce() if self._reduction else [])]

    def at(self, term: Term, position: int) -> Term:
        """A formula about a state, at position n, speaks of the state before step n."""
        while (n := len(self._renamings)) <= position:
            inputs = [*self._state.values(), *self.chosen.values(), *self._slots.values()]
            pairs = [(constant, _rename(constant, n)) for constant in inputs]
            pairs += [(self._next(old), _rename(old, n + 1)) for old in self._state.values()]
            self._renamings.append(pairs)
        return z3.substitute(term, *self._renamings[position])

    def effect(self, transition: Transition) -> list[tuple[Term, Term]]:
        """Each cell of the state, and its value after the transition."""
        return [
            (
                old,
                self.encoder.term(
                    transition.updates[variable], dict(zip(variable.formals, index, strict=True))
                ),
            )
            if variable in transition.updates
            else (old, old)
            for (variable, index), old in self._state.items()
        ]

    def meets(self, checks: Sequence[Requirement], name: str) -> Term:
        return z3.And([self.encoder.term(check.holds()) for check in checks if check.property == name])

    def judge(self, name: str) -> list[Term]:
        """The facts that give `breaks` its meaning at the current depth."""
        in_state = self.meets(self.machine.state_checks, name)
        in_step = [z3.Implies(self.chosen[a.name], self.meets(a.checks, name)) for a in self.machine.actions]
        return [
            Marker("state", name).at(self.depth) == self.at(in_state, self.depth + 1),
            Marker("step", name).at(self.depth) == self.at(z3.And(in_step if self.depth else []), self.depth),
        ]

    def breaks(self, name: str) -> Term:
        """The last step, or the state after it, breaks the property."""
        return z3.Not(z3.And(Marker("state", name).at(self.depth), Marker("step", name).at(self.depth)))

    def goals(self) -> dict[str, Term]:
        """Each witness as the last state, and each action as the last step."""
        witnesses = self.machine.state.witnesses()
        states = {n: self.at(self.encoder.term(~closed(~w)), self.depth + 1) for n, w in witnesses.items()}
        return states | {
            name: _rename(chosen, self.depth) for name, chosen in self.chosen.items() if self.depth
        }

    def run(self, model: Assignment) -> Run:
        def value(constant: Term, position: int) -> int:
            return decode(model, _rename(constant, position))

        moves = [Move(self.machine.start, {})]
        for position in range(1, self.depth + 1):
            action = next(a for a in self.machine.actions if value(self.chosen[a.name], position))
            moves.append(
                Move(action, {p: value(self.encoder.parameters[p], position) for p in action.parameters})
            )
        origin = {cell: value(term, 0) for cell, term in self._state.items() if not cell[0].proof_only}
        return Run(Concrete(self.encoder.sizes, origin), moves)

    def _share_slots(self, action: Transition) -> Counter[Sort]:
        """Actions take their arguments from common slots, so that they share subterms."""
        used: Counter[Sort] = Counter()
        for parameter in action.parameters:
            sort = parameter.sort
            slot = z3.Const(f"argument.{sort.name}.{used[sort]}", self.encoder.sort(sort))
            self.encoder.parameters[parameter] = self._slots.setdefault((sort, used[sort]), slot)
            used[sort] += 1
        return used

    def _encode_step(self, slots_used: Sequence[Counter[Sort]]) -> Term:
        chosen = list(self.chosen.values())
        facts = [z3.Or(chosen), *(z3.Not(z3.And(a, b)) for i, a in enumerate(chosen) for b in chosen[:i])]
        values = list(self._state.values())
        for action, taken, used in zip(self.machine.actions, chosen, slots_used, strict=True):
            idle = [
                z3.Not(slot) if z3.is_bool(slot) else slot == 0
                for (sort, n), slot in self._slots.items()
                if n >= used[sort]
            ]
            facts.append(z3.Implies(taken, z3.And(self.encoder.term(action.guard), *idle)))
            for i, (old, new) in enumerate(self.effect(action)):
                if new is not old:
                    values[i] = z3.If(taken, new, values[i])
        facts += [self._next(old) == new for old, new in zip(self._state.values(), values, strict=True)]
        return z3.And(self.well_formed, *facts)

    def _reduce(self) -> list[Term]:
        facts = []
        for (sort, _), slot in self._slots.items():
            if isinstance(sort, Domain):
                # Elements first appear as arguments in the order of their numbers.
                argument, seen = _rename(slot, self.depth), self._seen[sort]
                facts += [z3.Implies(argument == i, seen[i - 1]) for i in range(1, len(seen))]
                self._seen[sort] = [z3.Or(earlier, argument == i) for i, earlier in enumerate(seen)]
        if self.depth > 1:
            observers = [self.chosen[action.name] for action in self.machine.actions if not action.updates]
            facts += [z3.Not(_rename(chosen, self.depth - 1)) for chosen in observers]
        return facts

    @staticmethod
    def _next(constant: Term) -> Term:
        return z3.Const(f"next.{constant.decl().name()}", constant.sort())


def _rename(constant: Term, position: int) -> Term:
    return z3.Const(f"{constant.decl().name()}@{position}", constant.sort())
