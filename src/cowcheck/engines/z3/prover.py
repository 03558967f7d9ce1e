"""Puts the queries of a proof to Z3, or writes them out for another solver."""

from collections.abc import Collection, Iterator

import z3

from cowcheck.engines.z3.encode import Sizes, Unbounded
from cowcheck.engines.z3.induction import Sequent, sequents
from cowcheck.engines.z3.logic import closed
from cowcheck.engines.z3.machine import StateMachine
from cowcheck.engines.z3.solver import Deadline, Solver, Term, Unknown, smtlib
from cowcheck.engines.z3.system import Transition

_PATIENCE = 2.0


class Prover:
    """`sizes` only keeps the models of satisfiable queries small. No `unsat` that counts depends on it."""

    def __init__(self, machine: StateMachine, properties: Collection[str], sizes: Sizes) -> None:
        self._machine, self._properties = machine, properties
        self._encoder = Unbounded()
        # Each obligation that has a counterexample, with its sequent and the name of its goal.
        self.refuted: dict[str, tuple[Sequent, str]] = {}
        self._small = [self._at_most(self._encoder.sort(domain), size) for domain, size in sizes.items()]

    def obligations(self, deadline: Deadline) -> Iterator[tuple[str, bool]]:
        """Each obligation, and whether it is met. Raises Unknown if Z3 cannot tell."""

        def satisfiable(*facts: Term, within: Deadline = deadline) -> bool:
            solver = Solver(within, "ALL")
            solver.add(*facts)
            return solver.solve() is not None

        def refutable(*facts: Term) -> bool:
            """Z3 is quick to prove, but may look for ever for a model that is not told to be small."""
            try:
                return satisfiable(*facts, within=Deadline(min(deadline.left(), _PATIENCE)))
            except Unknown:
                return satisfiable(*facts, *self._small) or satisfiable(*facts)

        for sequent in sequents(self._machine, self._properties):
            hypotheses = self._hypotheses(sequent)
            yield self._title(sequent, "is not vacuous"), satisfiable(*hypotheses, *self._small)
            for name, goal in sequent.goals.items():
                title = self._title(sequent, name)
                if refutable(*hypotheses, self._encoder.term(~goal)):
                    self.refuted[title] = sequent, name
                yield title, title not in self.refuted

    def allows(self, action: Transition, deadline: Deadline) -> bool:
        facts = [*map(closed, self._machine.state.invariant().values()), action.guard]
        solver = Solver(deadline, "ALL")
        solver.add(*map(self._encoder.term, facts), *self._small)
        return solver.solve() is not None

    def scripts(self) -> tuple[str, str]:
        """SMT-LIB 2 for the obligations, each unsatisfiable if met, and for their satisfiable twins."""
        proof, twins = [], []
        for sequent in sequents(self._machine, self._properties):
            hypotheses = self._hypotheses(sequent)
            twins.append(smtlib([*hypotheses, *self._small], "sat", self._title(sequent, "is not vacuous")))
            for name, goal in sequent.goals.items():
                proof.append(
                    smtlib([*hypotheses, self._encoder.term(~goal)], "unsat", self._title(sequent, name))
                )
        return "(reset)\n".join(proof), "(reset)\n".join(twins)

    def _hypotheses(self, sequent: Sequent) -> list[Term]:
        return [self._encoder.term(hypothesis) for hypothesis in sequent.hypotheses]

    def _title(self, sequent: Sequent, goal: str) -> str:
        return f"{self._machine.name}: {sequent.name} {goal}"

    @staticmethod
    def _at_most(sort: Term, size: int) -> Term:
        element = z3.Const("element", sort)
        return z3.ForAll(element, z3.Or([element == z3.Const(f"{sort}.{i}", sort) for i in range(size)]))
