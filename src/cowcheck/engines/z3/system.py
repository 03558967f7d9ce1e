"""How a transition system is written: a class with variables, actions, properties and an invariant.

An action is a method that reads like the hardware's or the kernel's own code. Running it once on a symbolic
state yields a `Transition`, which is all that the search, the proof and the replay ever see.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from inspect import getattr_static
from typing import Any, ClassVar, Generic, Self, TypeAlias, TypeVar

from cowcheck.engines.z3.logic import BOOL, Domain, Expr, Operand, Sort, all_of, closed, ite, lift, substitute

Options = TypeVar("Options")
Method = TypeVar("Method", bound=Callable[..., None])
Index: TypeAlias = Expr | tuple[Expr, ...]
# A concrete state with its elements named, as in state["frame"]["p0"] == "A".
Snapshot: TypeAlias = Mapping[str, Any]

_BOOKKEEPING = ("design", "before", "effect", "path", "_walks")


class Variable:
    """Flags and numbers start at zero; a variable over a Domain starts with any value.

    A `proof_only` variable serves the invariant. No guard or property reads it, so a search leaves it out.
    """

    name: str

    def __init__(self, sort: Sort, *keys: Domain, proof_only: bool = False) -> None:
        self.sort, self.keys, self.proof_only = sort, keys, proof_only
        self.formals = tuple(key.any(key.name.lower()) for key in keys)
        self.unchanged = Expr("read", sort, *self.formals, payload=self)

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name


class Scalar(Variable):
    def __get__(self, state: "System[Any]", owner: type) -> Expr:
        return Cells(state, self)[()]

    def __set__(self, state: "System[Any]", value: Operand) -> None:
        Cells(state, self)[()] = value


class Table(Variable):
    def __get__(self, state: "System[Any]", owner: type) -> "Cells":
        return Cells(state, self)


@dataclass(frozen=True)
class Cells:
    """A variable in one state. `table[x, L] = value` assigns for every L, where L is `Domain.any`."""

    state: "System[Any]"
    variable: Variable

    def _pairs(self, index: Index) -> list[tuple[Expr, Expr]]:
        keys = index if isinstance(index, tuple) else (index,)
        return [(f, lift(key, f.sort)) for f, key in zip(self.variable.formals, keys, strict=True)]

    def _value(self) -> Expr:
        return self.state.effect.updates.get(self.variable, self.variable.unchanged)

    def __getitem__(self, index: Index) -> Expr:
        return substitute(self._value(), dict(self._pairs(index)))

    def __setitem__(self, index: Index, value: Operand) -> None:
        pairs = self._pairs(index)
        here = all_of(self.state.path, *(formal == key for formal, key in pairs if key.op != "variable"))
        patterns = {key: formal for formal, key in pairs if key.op == "variable"}
        updated = substitute(ite(here, value, self._value(), self.variable.sort), patterns)
        if {v for v in updated.free if v.op == "variable"} - set(self.variable.formals):
            raise TypeError(f"the new value of {self.variable.name} depends on more than its index")
        self.state.effect.updates[self.variable] = updated


@dataclass(frozen=True)
class Text:
    """A sentence with a term for each `{}`. It is said once for each way to make `when` true."""

    when: Expr
    template: str
    terms: tuple[Expr, ...]

    def __post_init__(self) -> None:
        if not all(isinstance(term, Expr) for term in self.terms):
            raise TypeError(f"only formulas can fill {self.template!r}")
        try:
            self.template.format(*self.terms)
        except (IndexError, KeyError):
            raise TypeError(f"{self.template!r} needs a term for each {{}}") from None


@dataclass(frozen=True)
class Requirement:
    """One part of a property, as the way in which it can fail."""

    property: str
    failure: Text
    # When the step makes this check.
    path: Expr

    def holds(self) -> Expr:
        return closed(~self.failure.when)


@dataclass
class Transition:
    name: str = ""
    parameters: tuple[Expr, ...] = ()
    guards: list[Expr] = field(default_factory=list)
    # Each new value, over the variable's formals and the state before the step.
    updates: dict[Variable, Expr] = field(default_factory=dict)
    checks: list[Requirement] = field(default_factory=list)
    # Who acts and what it does, then what follows from that.
    story: list[Text] = field(default_factory=list)

    @property
    def guard(self) -> Expr:
        return all_of(*map(closed, self.guards))


@dataclass(frozen=True, eq=False)
class Walk:
    """Tail recursion: move `cursor` to `step` until `stop`. Such an equation always has a solution."""

    name: str
    cursor: Expr
    others: tuple[Expr, ...]
    stop: Expr
    step: Expr

    def __call__(self, *args: Expr) -> Expr:
        return Expr("walk", self.cursor.sort, *args, payload=self)

    def unfold(self, start: Expr, *others: Expr) -> Expr:
        body = ite(self.stop, self.cursor, self(self.step, *self.others))
        return substitute(body, dict(zip((self.cursor, *self.others), (start, *others), strict=True)))


@dataclass(frozen=True)
class Lemma:
    """Follows from the invariant by induction on the variable `on`, along the strict order `precedes`."""

    statement: Expr
    on: Expr
    precedes: Callable[[Expr, Expr], Expr]


@dataclass(frozen=True)
class Action:
    parameters: Mapping[str, Sort]
    exists: Callable[[Any], object]


def action(
    only_if: Callable[[Any], object] = lambda _: True, **parameters: Sort
) -> Callable[[Method], Method]:
    """Marks a method as a step, for any values of its parameters, in the designs that `only_if` accepts."""

    def mark(method: Method) -> Method:
        method.action = Action(parameters, only_if)  # type: ignore[attr-defined]
        return method

    return mark


class System(ABC, Generic[Options]):
    """An instance is a symbolic state: the state before a step, and the assignments made since."""

    name: ClassVar[str]
    # How far a search looks unless told otherwise.
    steps: ClassVar[int]
    # The sizes in which its search differs from the usual ones.
    sizes: ClassVar[Mapping[str, int]] = {}
    # The actions that change nothing, so that only their own checks of these properties can judge them.
    observers: ClassVar[Mapping[str, tuple[str, ...]]] = {}

    def __init__(self, design: Options, before: Self | None = None) -> None:
        self.design = design
        self.before = self if before is None else before
        self.effect = Transition()
        self.path = all_of()
        self._walks: dict[str, Walk] = {}

    def __setattr__(self, name: str, value: object) -> None:
        """An assignment to anything but a variable would be lost without a word."""
        if name not in _BOOKKEEPING and not isinstance(getattr_static(self, name, None), Scalar):
            raise TypeError(f"'{name}' is not a Scalar of this system; a Table is assigned as {name}[...]")
        super().__setattr__(name, value)

    # What a system defines, besides its variables and actions.

    @abstractmethod
    def start(self) -> None:
        """Sets up the first state, like an action."""

    def properties(self) -> None:
        """Calls `ensure` for what must be true in every state."""
        return

    def every_step(self) -> None:
        """Calls `ensure` for what must be true between `self.before` and `self`, whatever the action."""
        return

    def invariant(self) -> dict[str, Expr]:
        """Clauses that together are inductive. They are proved, never assumed."""
        return {}

    def lemmas(self) -> dict[str, Lemma]:
        return {}

    def witnesses(self) -> dict[str, Expr]:
        """States that a search should meet, for some value of the free variables."""
        return {}

    def caveats(self) -> list[str]:
        """What a green verdict on this system rests on, beyond what the whole model says."""
        return []

    def picture(self, state: Snapshot) -> dict[str, str]:
        """A phrase for each thing in a concrete state. A trace shows the phrases that change."""
        return {}

    @classmethod
    def actions(cls) -> dict[str, Action]:
        """A method that replaces an action is an action too, whether or not it is marked again."""
        members = (member for owner in reversed(cls.__mro__) for member in vars(owner).items())
        return {name: item.action for name, item in members if hasattr(item, "action")}

    # What an action may call.

    def require(self, *conditions: Expr) -> None:
        self.effect.guards.append(self.path.implies(*conditions))

    @contextmanager
    def when(self, *conditions: Operand) -> Iterator[None]:
        outer = self.path
        self.path = all_of(outer, *conditions)
        yield
        self.path = outer

    def ensure(self, name: str, condition: Operand, otherwise: str, *terms: Expr) -> None:
        """Part of the property `name`. It never blocks a step, so one failure cannot hide another."""
        failure = Text(self.path & ~lift(condition, BOOL), otherwise, terms)
        self.effect.checks.append(Requirement(name, failure, self.path))

    def forget(self, *names: str) -> None:
        """In `start`: these flags or numbers begin with any value."""
        self.effect.updates = {v: new for v, new in self.effect.updates.items() if v.name not in names}

    def say(self, template: str, *terms: Expr) -> None:
        """An action's first sentence is its line in a trace, in the form "actor: deed"."""
        self.effect.story.append(Text(self.path, template, terms))

    def enabled(self, method: str, *args: Expr) -> Expr:
        """The guard of an action, which is false in a design that lacks the action."""
        if not self.actions()[method].exists(self.design):
            return ~all_of()
        trial = type(self)(self.design, self.before)
        trial.effect.updates.update(self.effect.updates)
        formals = [Expr("placeholder", arg.sort) for arg in args]
        getattr(trial, method)(*formals)
        guard = closed(all_of(*trial.effect.guards), but=formals)
        return substitute(guard, dict(zip(formals, args, strict=True)))

    def walk(self, name: str, hop: Callable[..., tuple[Expr, Expr]], *args: Expr) -> Expr:
        """Where the first argument ends up; `hop` gives the condition to stop, and else the next value."""
        if self.effect.updates:
            raise TypeError("lemmas speak of the state before a step: walk in `self.before`")
        if name not in self.before._walks:
            cursor, *others = (Expr("variable", arg.sort, payload=name) for arg in args)
            self.before._walks[name] = Walk(name, cursor, tuple(others), *hop(cursor, *others))
        return self.before._walks[name](*args)


def variables_of(system: type[System[Any]]) -> dict[str, Variable]:
    members = {name: item for owner in reversed(system.__mro__) for name, item in vars(owner).items()}
    return {name: item for name, item in members.items() if isinstance(item, Variable)}
