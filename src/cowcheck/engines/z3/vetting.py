"""Mistakes in an extended system that would otherwise let a verdict say more than was checked."""

from collections.abc import Callable, Collection, Iterator

from cowcheck.core.errors import unknown
from cowcheck.engines.z3.logic import BOOL, Expr, subterms
from cowcheck.engines.z3.machine import Malformed, StateMachine
from cowcheck.engines.z3.system import Requirement, Transition


def vet(machine: StateMachine, original: StateMachine, properties: Collection[str]) -> None:
    """Raises Malformed."""
    state = machine.state
    for method in (state.invariant, state.witnesses):
        formulas = method()
        if not isinstance(formulas, dict) or not all(map(_is_formula, formulas.values())):
            raise Malformed(method, "must return a dict with a formula for each name")
        if state.effect != Transition():
            raise Malformed(method, "can only return formulas, and cannot assign, `require` or `ensure`")

    now = dict(_checks(machine))
    for name, checks in now.items():
        for check in checks:
            if check.property not in properties:
                hint = unknown("property", str(check.property), properties).cause
                raise Malformed(getattr(state, name), f"names a property that is not in PROPERTIES: {hint}")
            _refuse_proof_only(getattr(state, name), [check.failure.when])

    anywhere = [check for checks in now.values() for check in checks]
    for name, checks in _checks(original):
        # An action may go, if another makes its checks.
        kept = {(check.property, check.failure.template) for check in now.get(name, anywhere)}
        for check in checks:
            if (check.property, check.failure.template) not in kept:
                lost = f"has lost the part of {check.property!r} that says {check.failure.template!r}"
                raise Malformed(getattr(state, name), f"{lost}; call super(), or repeat that `ensure`")

    for step in (machine.start, *machine.actions):
        searched = [value for variable, value in step.updates.items() if not variable.proof_only]
        _refuse_proof_only(getattr(state, step.name), [*step.guards, *searched])


def _is_formula(value: object) -> bool:
    return isinstance(value, Expr) and value.sort == BOOL


def _checks(machine: StateMachine) -> Iterator[tuple[str, list[Requirement]]]:
    """By the method that makes them."""
    yield "properties", machine.state_checks
    yield from ((action.name, action.checks) for action in machine.actions)


def _refuse_proof_only(method: Callable[..., object], terms: list[Expr]) -> None:
    for node in (node for term in terms for node in subterms(term)):
        if node.op == "read" and node.payload.proof_only:
            raise Malformed(method, f"depends on '{node.payload.name}', which only the invariant may read")
