"""A litmus test as lists of instructions, which are those of specs/litmus/Threads.tla."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from cowcheck.systems.litmus import terms
from cowcheck.systems.litmus.ctype import Type
from cowcheck.systems.litmus.syntax import Parsed
from cowcheck.systems.litmus.terms import FIRST_ADDRESS, SPACING, Term

# The properties of the specs.
EXISTS, ASSERTIONS, PROGRESS, NO_DATA_RACE = "exists", "assertions", "progress", "no_data_race"
# Marks the assignment of 0 to a register that is declared without a value.
FRESH = "fresh"


@dataclass(frozen=True)
class Instruction:
    op: str
    # In the user's file. What the library does is on the line that calls it.
    line: int = 0
    into: str = ""
    address: Term = 0
    value: Term = 0
    when: Term = 1
    # How an access is ordered, or the kind of a fence, a section or a wait.
    order: str = ""
    # Where a jump goes, and a branch whose condition is false.
    to: int = 0

    @property
    def loads(self) -> bool:
        return self.op in ("load", "update")

    @property
    def stores(self) -> bool:
        return self.op in ("store", "update")

    @cached_property
    def inputs(self) -> frozenset[str]:
        """An update's own register has the old value by the time that it is read."""
        return self._registers(self.address, self.value, self.when)

    @cached_property
    def operands(self) -> frozenset[str]:
        """The inputs that a store depends on. What an update compares with is not among them."""
        return self._registers(self.address, self.value)

    def _registers(self, *read: Term) -> frozenset[str]:
        return terms.registers(*read) - {self.into if self.op == "update" else ""}


@dataclass(frozen=True)
class Thread:
    code: tuple[Instruction, ...]
    # With their first values.
    registers: Mapping[str, int]
    # Of the registers that a clause can name.
    types: Mapping[str, Type]
    # The registers that the first block sets.
    given: frozenset[str]
    # Those that have no declaration, each with the line of its first assignment.
    undeclared: Mapping[str, int]


@dataclass(frozen=True)
class Clause:
    """A condition on the end of a run. Its registers are named as `1:r0`, and its variables as `x`."""

    term: Term
    text: str
    line: int
    # For `forall`, whose term is the opposite of its text.
    demanded: bool = False


@dataclass(frozen=True)
class Program:
    source: Parsed
    threads: tuple[Thread, ...]
    addresses: Mapping[str, int]
    # The first value at each address.
    memory: Mapping[int, int]
    filter: Clause | None
    # What must not happen: the `exists` clause, or the opposite of `forall`.
    outcome: Clause | None
    sequential: bool

    @property
    def instructions(self) -> list[Instruction]:
        return [instruction for thread in self.threads for instruction in thread.code]

    @property
    def loops(self) -> bool:
        return any(each.op == "turn" for each in self.instructions)

    @cached_property
    def named(self) -> frozenset[str]:
        """The registers and variables of the final clauses."""
        return terms.registers(*(clause.term for clause in (self.filter, self.outcome) if clause))

    @cached_property
    def watched(self) -> frozenset[int]:
        """The locks that a thread can find taken without waiting for them."""
        tests = (each for each in self.instructions if each.loads and each.order != "lock")
        return self.touched("lock", "trylock") & frozenset[int]().union(*map(self.places, tests))

    def variable(self, value: int) -> tuple[str, int] | None:
        """The variable that a value points to, and the flags in its low bits."""
        index, flags = divmod(value - FIRST_ADDRESS, SPACING)
        return (list(self.addresses)[index], flags) if 0 <= index < len(self.addresses) else None

    @cached_property
    def targets(self) -> frozenset[int]:
        """The addresses that are used as values, so that a pointer can hold them."""
        used: list[Term] = [*self.memory.values()]
        used += [value for thread in self.threads for value in thread.registers.values()]
        used += [each.value for each in self.instructions]
        used += [each.address for each in self.instructions if not isinstance(each.address, int)]
        found = (self.variable(leaf) for term in used for leaf in terms.leaves(term) if isinstance(leaf, int))
        return frozenset(self.addresses[pointed[0]] for pointed in found if pointed)

    def places(self, access: Instruction) -> frozenset[int]:
        """The variables that an access may touch."""
        return (
            frozenset({access.address} & set(self.memory))
            if isinstance(access.address, int)
            else self.targets
        )

    def touched(self, *orders: str) -> frozenset[int]:
        """The variables that may be read in one of these ways."""
        loads = (each for each in self.instructions if each.loads and each.order in orders)
        return frozenset().union(*map(self.places, loads))
