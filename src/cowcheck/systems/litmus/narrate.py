"""A counterexample to a litmus test, as the user's own lines in a column for each CPU."""

from collections.abc import Mapping, Sequence
from typing import Any

from cowcheck.core import itf
from cowcheck.core.model import Design
from cowcheck.core.result import Trace, TraceStep
from cowcheck.engines.tla.messages import Outcome
from cowcheck.engines.tla.values import function
from cowcheck.systems.litmus import runs, terms
from cowcheck.systems.litmus.program import Instruction, Program
from cowcheck.systems.litmus.runs import Cell, Deed

# The ways in which Threads.tla stops a thread.
FAILURES = {
    "assertion": "fails the assertion",
    "address": "follows a pointer that leads to no variable",
    "release": "releases what it does not hold",
    "section": "ends with interrupts off, or inside an RCU read-side section",
}
_STALLS = {"spinning": "spins for ever", "stalled": "waits for ever for other CPUs"}


def quote(program: Program, line: int) -> str:
    return f"line {line}, `{program.source.line(line)}`"


class Narrator:
    def __init__(self, program: Program, outcome: Outcome) -> None:
        self._program, self._outcome, self._end = program, outcome, outcome.trace[-1]
        self._threads: Mapping[int, Any] = function(self._end["threads"])
        self._memory = {address: Cell(address, value, 0) for address, value in program.memory.items()}
        self._shown = set(self._memory.values())
        self._reordered = False

    def trace(self, design: Design, kind: str, name: str) -> Trace:
        """`kind` is the property of the specs that broke, and `name` is what the design calls it."""
        failed = next((cpu for cpu, thread in self._threads.items() if thread["failed"]), None)
        deeds: Sequence[Deed | None]
        if self._program.sequential:
            deeds = runs.of_states(self._program, self._outcome.trace)
        else:
            # The accesses do not show that a wait for other CPUs depends on them.
            waits = any(each.op == "wait" for each in self._program.instructions)
            deeds = runs.of_execution(
                self._program, self._end, failed if kind == "assertions" and not waits else None
            )

        given = [self._equation(cell) for cell in self._memory.values() if cell.value]
        steps, loop = (
            [self._step("start", "", "at the start:", changes=[", ".join(given) or "all is 0"])],
            None,
        )
        for index, deed in enumerate(deeds):
            steps += self._told(deed) if deed else []
            loop = len(steps) - 1 if index == self._outcome.loop else loop
        if kind == "assertions" and failed is not None:
            failing = self._line(failed, self._failing(failed), [])
            steps += [failing] * ((failing.actor, failing.text) != (steps[-1].actor, steps[-1].text))
        steps[-1].broken = {name: self._how(kind, failed)}
        columns = [f"P{cpu}" for cpu in sorted(self._threads)]
        notes = ["A step marked `stale`, `early` or `late` is out of order."] * self._reordered
        return Trace(design.name, design.model, steps, columns=columns, loop=loop, notes=notes)

    def _now(self, cpu: int) -> Instruction:
        instruction: Instruction = self._program.threads[cpu].code[self._threads[cpu]["at"] - 1]
        return instruction

    def _failing(self, cpu: int) -> Instruction:
        instruction: Instruction = self._program.threads[cpu].code[self._threads[cpu]["failed"][1] - 1]
        return instruction

    def _show(self, value: int) -> str:
        if pointed := self._program.variable(value):
            return f"&{pointed[0]} | {pointed[1]}" if pointed[1] else f"&{pointed[0]}"
        return str(value)

    def _name(self, address: int) -> str:
        return self._show(address).removeprefix("&")

    def _equation(self, cell: Cell) -> str:
        return f"{self._name(cell.address)} = {self._show(cell.value)}"

    def _step(self, action: str, actor: str, text: str, **told: Any) -> TraceStep:
        memory = {self._name(address): self._show(cell.value) for address, cell in self._memory.items()}
        return TraceStep(action, actor, text, {"memory": itf.encode(memory)}, **told)

    def _line(self, cpu: int, instruction: Instruction, decisions: list[str], **told: Any) -> TraceStep:
        text = self._program.source.line(instruction.line)
        return self._step(text, f"P{cpu}", f"{instruction.line}: {text}", decisions=decisions, **told)

    def _told(self, deed: Deed) -> list[TraceStep]:
        instruction = self._program.threads[deed.cpu].code[deed.at]
        if instruction.op == "turn" or instruction.order in ("access", "unseen"):
            return []
        decisions, changes = [] if deed.chosen is None else [f"  gives {deed.chosen}"], []
        if deed.read:
            mark = self._mark(deed.read, "stale" if deed.read in self._shown else "early")
            verb = "its TLB has" if instruction.order == "walk" else "reads"
            if mark or instruction.order != "lock":
                decisions.append(f"  {verb} {self._equation(deed.read)}{mark}")
        if deed.stored:
            self._shown.add(deed.stored)
            if deed.stored.rank > self._memory[deed.stored.address].rank:
                self._memory[deed.stored.address] = deed.stored
                changes.append(self._equation(deed.stored))
            else:
                decisions.append(f"  stores {self._equation(deed.stored)}{self._mark(deed.stored, 'late')}")
        if (entry := deed.through) and entry.address not in (each.address for each in deed.cells):
            now = self._memory[entry.address]
            if entry.rank < now.rank and entry.value != now.value:
                decisions.append(f"  through a stale TLB entry, {self._equation(entry)}")
        return [self._line(deed.cpu, instruction, decisions, changes=changes)]

    def _mark(self, cell: Cell, word: str) -> str:
        odd = cell != self._memory[cell.address]
        self._reordered |= odd
        return f" ({word})" * odd

    def _how(self, kind: str, failed: int | None) -> str:
        program = self._program
        if kind == "assertions" and failed is not None:
            what = FAILURES[self._threads[failed]["failed"][0]]
            return f"P{failed} {what} at {quote(program, self._failing(failed).line)}"
        if kind == "progress":
            unfinished = [cpu for cpu, thread in sorted(self._threads.items()) if thread["status"] != "done"]
            return "; ".join(map(self._stall, unfinished))
        if kind == "no_data_race":
            pair = next(printed["race"] for printed in self._outcome.printed if "race" in printed)
            events = sorted(
                (self._end["events"][number - 1] for number in pair), key=lambda event: event["cpu"]
            )
            lines = [program.threads[event["cpu"]].code[event["at"] - 1].line for event in events]
            sides = (
                f"P{event['cpu']} at {quote(program, line)}"
                for event, line in zip(events, lines, strict=True)
            )
            return f"nothing orders {' and '.join(sides)}, and one of them is a plain access"
        assert program.outcome
        values = ", ".join(
            f"{name} = {self._last(name)}" for name in sorted(terms.registers(program.outcome.term))
        )
        clause = f"line {program.outcome.line} has `{program.outcome.text}`"
        return f"{clause}, and this run ends with {values or 'that'}"

    def _last(self, name: str) -> str:
        cpu, _, register = name.rpartition(":")
        if cpu:
            return self._show(self._threads[int(cpu)]["regs"][register])
        return self._show(self._memory[self._program.addresses[name]].value)

    def _stall(self, cpu: int) -> str:
        instruction = self._now(cpu)
        otherwise = "never gets the lock" if instruction.order == "lock" else "never finishes"
        what = _STALLS.get(self._threads[cpu]["status"], otherwise)
        return f"P{cpu} {what} at {quote(self._program, instruction.line)}"
