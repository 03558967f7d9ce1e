"""Proof for all sizes: the queries that show an invariant inductive, and that it implies the properties."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from cowcheck.engines.z3.logic import Expr, all_of, closed, substitute, subterms
from cowcheck.engines.z3.machine import StateMachine
from cowcheck.engines.z3.system import Lemma, Requirement, Transition


@dataclass(frozen=True)
class Sequent:
    """Each goal must follow from the hypotheses. The twin asks that these be satisfiable."""

    name: str
    hypotheses: Sequence[Expr]
    goals: dict[str, Expr]
    # For telling of a failure: the step in question, and the clause or the checks that each goal stands for.
    step: Transition | None = None
    clauses: dict[str, Expr] = field(default_factory=dict)
    checks: dict[str, list[Requirement]] = field(default_factory=dict)


def sequents(machine: StateMachine, properties: Collection[str]) -> Iterator[Sequent]:
    clauses = machine.state.invariant()
    known = [closed(clause) for clause in clauses.values()]

    def by_property(verb: str, checks: Sequence[Requirement]) -> dict[str, list[Requirement]]:
        parts = {name: [check for check in checks if check.property == name] for name in properties}
        return {f"{verb} {name}": own for name, own in parts.items() if own}

    def meets(parts: dict[str, list[Requirement]]) -> dict[str, Expr]:
        return {goal: all_of(*(check.holds() for check in checks)) for goal, checks in parts.items()}

    def of_step(step: Transition, hypotheses: list[Expr], verb: str, names: Collection[str]) -> Sequent:
        after, checks = machine.after(step).invariant(), by_property("respects", step.checks)
        titles = {f"{verb} '{name}'": name for name in names}
        goals = {title: closed(after[name]) for title, name in titles.items()} | meets(checks)
        stated = {title: clauses[name] for title, name in titles.items()}
        return Sequent(step.name, [*hypotheses, step.guard], goals, step, stated, checks)

    yield of_step(machine.start, [], "establishes", clauses)
    for name, lemma in machine.state.lemmas().items():
        yield _strict_order(name, lemma, known)
        yield _by_induction(name, lemma, known)
        known = [*known, closed(lemma.statement)]
    implied = by_property("implies", machine.state_checks)
    yield Sequent("the invariant", known, meets(implied), checks=implied)
    for action in machine.actions:
        yield of_step(action, known, "keeps", [name for name in clauses if _touches(action, clauses[name])])


def _touches(transition: Transition, clause: Expr) -> bool:
    return any(node.op == "walk" or node.payload in transition.updates for node in subterms(clause))


def _by_induction(name: str, lemma: Lemma, known: Sequence[Expr]) -> Sequent:
    """Well-founded induction: each case follows from the earlier ones, in a finite strict order."""
    case = {v: Expr("parameter", v.sort, payload=f"case.{i}") for i, v in enumerate(lemma.statement.free)}
    goal = substitute(lemma.statement, case)
    earlier = lemma.precedes(lemma.on, case[lemma.on])
    unfolded = [node == node.payload.unfold(*node.args) for node in subterms(goal) if node.op == "walk"]
    hypotheses = [*known, closed(earlier.implies(lemma.statement)), *map(closed, unfolded)]
    return Sequent(f"induction for {name}", hypotheses, {"goes through": goal})


def _strict_order(name: str, lemma: Lemma, known: Sequence[Expr]) -> Sequent:
    a, b, c = (Expr("variable", lemma.on.sort, payload=letter) for letter in "abc")
    before = lemma.precedes
    goals = {
        "is irreflexive": ~before(a, a),
        "is transitive": (before(a, b) & before(b, c)).implies(before(a, c)),
    }
    return Sequent(f"the order for {name}", known, {name: closed(goal) for name, goal in goals.items()})
