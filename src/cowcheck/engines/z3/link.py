"""How a link between two systems is written: each step of one is, seen through a view, steps of its summary.

A link is proved and searched like any property, on a copy of the system that makes the link's checks. What
the view leaves open of the summary's state has any value, so the checks are made for all of them.
"""

from abc import ABC
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, Generic, TypeAlias, TypeVar

from cowcheck.engines.z3.logic import BOOL, Domain, Expr, Operand, all_of, closed, substitute
from cowcheck.engines.z3.machine import StateMachine
from cowcheck.engines.z3.system import Scalar, System, Variable, variables_of

# The property that a link's checks belong to.
LINK = "the link"

SystemClass: TypeAlias = type[System[Any]]
Detail = TypeVar("Detail", bound=System[Any])
Summary = TypeVar("Summary", bound=System[Any])


class Link(ABC, Generic[Detail, Summary]):
    name: str
    says: str
    # These are the shipped classes.
    system: type[Detail]
    summary: type[Summary]
    # The systems whose properties rest on the link.
    serves: Sequence[SystemClass] = ()
    # What it leaves out.
    caveats: Sequence[str] = ()
    # Each is chosen freely at the start and never changes, so that one page can stand for all.
    chosen: ClassVar[Mapping[str, Scalar]] = {}

    def __init__(self, summary: type[Summary]) -> None:
        """`summary` is as the design's extensions have left it."""
        self.extended = summary
        self._open = {each: Variable(each.sort, *each.keys) for each in variables_of(summary).values()}

    # What a link defines.

    def view(self, state: Detail, summary: Summary) -> None:
        """Assigns to the summary's variables what they stand for."""
        return

    def starts_well(self, state: Detail) -> Expr:
        return all_of()

    def step(self, state: Detail) -> None:
        """Calls `ensure` for the step from `state.before` to `state`."""
        return

    def properties(self, state: Detail) -> None:
        return

    def invariant(self, state: Detail) -> dict[str, Expr]:
        """It is inductive alone, so that a fault elsewhere in the system leaves the link standing."""
        return {}

    # What it may call.

    def seen(self, state: Detail) -> Summary:
        summary = self.extended(state.design)
        summary.effect.updates.update(self._any_state())
        self.view(state, summary)
        return summary

    def added_steps(self, state: Detail) -> Iterator[str]:
        """The actions that an extension has given the summary, and that change what the view shows."""
        free = self._any_state()
        summary = self.extended(state.design)
        summary.effect.updates.update(free)
        self.view(state, summary)
        shown = {each for each, value in summary.effect.updates.items() if value is not free[each]}
        for action in StateMachine(self.extended, state.design).actions:
            if action.name not in self.summary.actions() and shown & set(action.updates):
                yield action.name

    def ensure_namesakes(self, state: Detail) -> None:
        for name in self.added_steps(state):
            lacking = f"{self.summary.__name__} has the step {name}, and {self.system.__name__} has none"
            state.ensure(LINK, has_step(state, name), lacking)

    def machine(self, system: type[Detail], design: object, whole_invariant: bool) -> StateMachine:
        link, started = self, Scalar(BOOL)
        constants = {f"summary.{each.name}": twin for each, twin in self._open.items()} | {**self.chosen}

        def start(state: Detail) -> None:
            system.start(state)
            state.forget(*constants)
            state.effect.updates[started] = link.starts_well(state)

        def every_step(state: Detail) -> None:
            system.every_step(state)
            link.step(state)

        def properties(state: Detail) -> None:
            state.ensure(LINK, started.unchanged, "the first state differs")
            link.properties(state)

        def invariant(state: Detail) -> dict[str, Expr]:
            own = link.invariant(state) | {"the start is the same": value_of(state, started)}
            return (system.invariant(state) if whole_invariant else {}) | own

        methods = {method.__name__: method for method in (start, every_step, properties, invariant)}
        lemmas = {} if whole_invariant else {"lemmas": System.lemmas}
        members = {"name": self.name, "link.started": started, **constants, **methods, **lemmas}
        return StateMachine(type(system.__name__, (system,), members), design)

    def _any_state(self) -> dict[Variable, Expr]:
        return {
            each: Expr("read", each.sort, *each.formals, payload=twin) for each, twin in self._open.items()
        }


def value_of(state: System[Any], variable: Variable) -> Expr:
    return state.effect.updates.get(variable, variable.unchanged)


def has_step(state: System[Any], name: str) -> bool:
    return name in state.actions() and bool(state.actions()[name].exists(state.design))


def take(summary: System[Any], name: str, *args: Expr, when: Operand = True) -> None:
    """Runs one more action on the summary. Its guard joins those in `summary.effect`."""
    summary.before = type(summary)(summary.design)
    summary.before.effect.updates.update(summary.effect.updates)
    summary.effect.name, summary.effect.parameters = name, args
    with summary.when(when):
        summary.require(all_of(has_step(summary, name)))
        getattr(summary, name)(*args)
        summary.every_step()


def take_namesake(summary: System[Any], state: System[Any]) -> None:
    """The action with the name of the step, if there is one, and with the step's arguments of its names."""
    if has_step(summary, name := state.effect.name):
        given = {parameter.payload: parameter for parameter in state.effect.parameters}
        if missing := [key for key in summary.actions()[name].parameters if key not in given]:
            raise TypeError(f"only one of the two steps {name} has the parameter {missing[0]}")
        take(summary, name, *(given[key] for key in summary.actions()[name].parameters))


def for_all_arguments(summary: System[Any], name: str, claim: Callable[[Sequence[Expr]], Expr]) -> Expr:
    """`claim` may take the action with the arguments that it is given. It must close its own variables."""
    every = {}
    for key, sort in summary.actions()[name].parameters.items():
        if not isinstance(sort, Domain):
            raise TypeError(f"the parameter {key} of {name} is not from a set such as Line")
        every[Expr("placeholder", sort)] = sort.any(key)
    return closed(substitute(claim(list(every)), every))


def is_assigned(value: Expr) -> Expr:
    """Whether the step has assigned the cell that has this value, be it with what it held."""
    return value.args[0] | is_assigned(value.args[2]) if value.op == "ite" else ~all_of()


class Unchanged(Link[System[Any], System[Any]]):
    """For a system that has no link to a property: an extension of it may only add, and only hold back."""

    def __init__(self, shipped: SystemClass) -> None:
        self.system = self.summary = self.extended = shipped
        self._open = {}
        self.name = f"{shipped.name}-unchanged"
        self.says = (
            f"the extension leaves what {shipped.__name__} does as it was; "
            "no other link leads from that system to these properties"
        )

    def starts_well(self, state: System[Any]) -> Expr:
        shipped = StateMachine(self.system, state.design).start
        return all_of(shipped.guard, *map(closed, self._agreements(state, shipped.updates).values()))

    def step(self, state: System[Any]) -> None:
        shipped = self.system(state.design, self.system(state.design))
        name, arguments = state.effect.name, state.effect.parameters
        if has_step(shipped, name):
            shipped.effect.name, shipped.effect.parameters = name, arguments
            getattr(shipped, name)(*arguments[: len(shipped.actions()[name].parameters)])
        state.ensure(LINK, shipped.effect.guard, "the shipped system cannot take this step")
        for variable, agrees in self._agreements(state, shipped.effect.updates).items():
            state.ensure(LINK, agrees, f"the shipped system does otherwise with `{variable}`")

    def _agreements(self, state: System[Any], updates: Mapping[Variable, Expr]) -> dict[str, Expr]:
        shipped, now = variables_of(self.system), variables_of(type(state))
        if replaced := [name for name, each in shipped.items() if now.get(name) is not each]:
            raise TypeError(f"the extension replaces the variable {replaced[0]}")
        return {
            name: value_of(state, each) == updates.get(each, each.unchanged)
            for name, each in shipped.items()
            if not each.proof_only and (each in updates or each in state.effect.updates)
        }
