"""A system under one design, with every method run: formulas only."""

from collections.abc import Callable
from functools import cached_property
from inspect import signature
from typing import Any

from cowcheck.engines.z3.logic import INT, Domain, Expr, Sort, any_of, closed, lift
from cowcheck.engines.z3.system import Action, Requirement, System, Transition, variables_of


class Malformed(TypeError):
    """A method of a system does what the search and the proof would pass over."""

    def __init__(self, method: Callable[..., object], fault: str) -> None:
        super().__init__(f"`{method.__name__}` {fault}")
        self.method = method


class StateMachine:
    def __init__(self, system: type[System[Any]], design: object) -> None:
        self.name = system.name
        self.state = system(design)
        self.variables = list(variables_of(system).values())
        self.searched = [variable for variable in self.variables if not variable.proof_only]
        self.start = self._start()
        self.actions = [
            self._run(name, action) for name, action in system.actions().items() if action.exists(design)
        ]

    def after(self, transition: Transition) -> System[Any]:
        """A state with no past, so that an invariant cannot speak of the one before."""
        state = type(self.state)(self.state.design)
        state.effect.updates.update(transition.updates)
        return state

    @cached_property
    def state_checks(self) -> list[Requirement]:
        state = self._fresh()
        state.properties()
        if state.effect.updates or state.effect.guards:
            raise Malformed(state.properties, "may call `ensure`, but may neither assign nor `require`")
        return state.effect.checks

    @property
    def properties(self) -> set[str]:
        step_checks = [check for action in self.actions for check in action.checks]
        return {check.property for check in self.state_checks + step_checks}

    @property
    def domains(self) -> list[Domain]:
        return [sort for sort in self._sorts() if isinstance(sort, Domain)]

    @property
    def finite_logic(self) -> str:
        """Z3's logic for this machine at fixed sizes. Without integers, its SAT solver can do the work."""
        return "ALL" if INT in self._sorts() else "QF_FD"

    def _sorts(self) -> list[Sort]:
        sorts = [sort for variable in self.variables for sort in (*variable.keys, variable.sort)]
        sorts += [parameter.sort for action in self.actions for parameter in action.parameters]
        return list(dict.fromkeys(sorts))

    def _fresh(self) -> System[Any]:
        return type(self.state)(self.state.design, self.state)

    def _start(self) -> Transition:
        state = self._fresh()
        state.effect.name = "start"
        for variable in self.variables:
            if not isinstance(variable.sort, Domain):
                state.effect.updates[variable] = lift(0, variable.sort)
        state.start()
        if state.effect.checks:
            raise Malformed(state.start, "cannot call `ensure`; `properties` covers the first state")
        return state.effect

    def _run(self, name: str, action: Action) -> Transition:
        state = self._fresh()
        parameters = {key: Expr("parameter", sort, payload=key) for key, sort in action.parameters.items()}
        state.effect.name, state.effect.parameters = name, tuple(parameters.values())
        method = getattr(state, name)
        try:
            signature(method).bind(**parameters)
        except TypeError as misfit:
            raise Malformed(method, f"does not take the parameters that `action` names: {misfit}") from None
        method(**parameters)
        if not state.effect.story:
            raise Malformed(method, "must call `say`, for its line in a trace")
        for judged in state.observers.get(name, ()):
            paths = [check.path for check in state.effect.checks if check.property == judged]
            if all(path is not state.path for path in paths):
                skipped = f"`{name}` takes a way on which it does not `ensure` {judged}"
                state.ensure(judged, any_of(*(~closed(~path) for path in paths)), skipped)
        guards = len(state.effect.guards)
        state.every_step()
        if len(state.effect.guards) > guards:
            raise Malformed(state.every_step, "cannot `require`; put the condition in the actions")
        return state.effect
