"""What the text of a thread says about its runs."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TypeVar

from cowcheck.systems.litmus.program import Instruction, Program

T = TypeVar("T")


class Flow:
    """Each list has an item for each instruction of the thread."""

    def __init__(self, program: Program, cpu: int) -> None:
        self.program, self.cpu, self.code = program, cpu, program.threads[cpu].code

    def successors(self, at: int) -> list[int]:
        instruction = self.code[at]
        onward = [] if instruction.op in ("jump", "end") else [at + 1]
        return [*onward, instruction.to] if instruction.op in ("jump", "branch") else onward

    def _backwards(self, first: T, update: Callable[[int, Instruction, Sequence[T]], T]) -> list[T]:
        """The fixed point of `update`, which is given the values at an instruction's successors."""
        values, before = [first] * len(self.code), None
        while values != before:
            before = list(values)
            for at in reversed(range(len(self.code))):
                values[at] = update(at, self.code[at], [values[to] for to in self.successors(at)])
        return values

    @cached_property
    def joins(self) -> list[int]:
        """The first place that every run from here comes to. A control dependency ends there.

        A loop is taken to end, as in herd7. One that has no way out is taken to end at its head.
        """
        end, everywhere = len(self.code) - 1, frozenset(range(len(self.code)))
        ends = self._backwards(False, lambda at, _, onward: at == end or any(onward))

        def certain(at: int, instruction: Instruction, onward: Sequence[frozenset[int]]) -> frozenset[int]:
            if at == end or (instruction.op == "turn" and not ends[at]):
                return frozenset({at})
            alike = (
                each for to, each in zip(self.successors(at), onward, strict=True) if ends[to] == ends[at]
            )
            return everywhere.intersection(*alike) | {at}

        reached = self._backwards(everywhere, certain)
        return [
            max(own - {at}, key=lambda to: len(reached[to]), default=end) if each.op == "branch" else end
            for at, (each, own) in enumerate(zip(self.code, reached, strict=True))
        ]

    @cached_property
    def live(self) -> list[frozenset[str]]:
        """The registers whose values may still be used, also by the final clauses."""
        named = self.program.named
        last = frozenset(
            name for name in self.program.threads[self.cpu].registers if f"{self.cpu}:{name}" in named
        )

        def used(_: int, instruction: Instruction, onward: Sequence[frozenset[str]]) -> frozenset[str]:
            later = last if instruction.op == "end" else frozenset[str]().union(*onward)
            return (later - {instruction.into}) | instruction.inputs

        return self._backwards(frozenset[str](), used)

    @cached_property
    def ahead(self) -> list[frozenset[int]]:
        """The variables that the thread may store to from here on."""

        def stored(_: int, instruction: Instruction, onward: Sequence[frozenset[int]]) -> frozenset[int]:
            return frozenset[int]().union(
                self.program.places(instruction) if instruction.stores else (), *onward
            )

        return self._backwards(frozenset[int](), stored)
