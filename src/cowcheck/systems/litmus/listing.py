"""The instructions of one thread while they are written, with their labels and registers."""

import itertools
from dataclasses import replace
from typing import Any

from cowcheck.systems.litmus import terms
from cowcheck.systems.litmus.program import FRESH, Instruction
from cowcheck.systems.litmus.terms import Term


def _is_temporary(term: Term) -> bool:
    return isinstance(term, str) and term.startswith("tmp#")


class Listing:
    def __init__(self) -> None:
        self.code: list[Instruction] = []
        # With their first values.
        self.registers: dict[str, int] = {}
        # Of the instructions to come.
        self.line = 0
        self.new_label = itertools.count().__next__
        self.places: dict[int, int] = {}

    def emit(self, op: str, **fields: Any) -> None:
        self.code.append(Instruction(op, self.line, **fields))

    def place(self, label: int) -> None:
        self.places[label] = len(self.code)

    def unless(self, condition: Term, label: int) -> None:
        if not isinstance(condition, int):
            self.emit("branch", when=condition, to=label)
        elif not condition:
            self.emit("jump", to=label)

    def temporary(self, name: str = "tmp") -> str:
        """A register that no clause can name."""
        name = f"{name}#{len(self.registers)}"
        self.registers[name] = 0
        return name

    def assign(self, register: str, value: Term, last_use: bool = False) -> str:
        last = self.code[-1] if self.code else Instruction("")
        just_loaded = last.op == "load" and last.into == value and _is_temporary(value)
        if last_use and just_loaded and len(self.code) not in self.places.values():
            self.code[-1] = replace(last, into=register)
        else:
            self.emit("assign", into=register, value=value)
        return register

    def kept(self, value: Term) -> Term:
        """The value as it is now, whatever is assigned later."""
        return (
            value if isinstance(value, int) or _is_temporary(value) else self.assign(self.temporary(), value)
        )

    def choice(self, label: int) -> None:
        """The search tries both going on and jumping, and a trace does not show it."""
        self.emit("choose", into=(chosen := self.temporary()), order="unseen")
        self.unless(terms.apply("!", chosen), label)

    def linked(self) -> tuple[Instruction, ...]:
        """Leaves out a label's `turn` if nothing jumps back to it, and a 0 that a register has anyway."""
        jumps = {at: self.places[i.to] for at, i in enumerate(self.code) if i.op in ("jump", "branch")}
        heads = {to for at, to in jumps.items() if to <= at}

        def is_needed(at: int, instruction: Instruction) -> bool:
            if instruction.order != FRESH:
                return instruction.op != "turn" or at in heads
            repeated = any(to <= at <= start for start, to in jumps.items())
            return repeated or any(i.into == instruction.into for i in self.code[:at])

        kept = list(itertools.starmap(is_needed, enumerate(self.code)))
        moved = [0, *itertools.accumulate(kept)]
        return tuple(
            replace(instruction, to=moved[jumps[at]]) if at in jumps else instruction
            for at, instruction in enumerate(self.code)
            if kept[at]
        )
