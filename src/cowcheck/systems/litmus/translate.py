"""A litmus test as a TLA+ module, with the user's lines beside its instructions."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from cowcheck.engines.tla.values import operator, unparse
from cowcheck.systems.litmus import FOLDER, guesses, terms
from cowcheck.systems.litmus.flow import Flow
from cowcheck.systems.litmus.program import Clause, Program
from cowcheck.systems.litmus.terms import Formula, Term

_FORMS = {
    **{op: f"({{}} {op} {{}})" for op in ("+", "-", "*", "<", "<=", ">", ">=")},
    "==": "({} = {})",
    "!=": "({} # {})",
    "/": "Quotient({}, {})",
    "%": "Remainder({}, {})",
    "<<": "({} * 2^{})",
    ">>": "Shift({}, {})",
    "&": "And({}, {})",
    "|": "Or({}, {})",
    "^": "Xor({}, {})",
    "~": "Not({})",
    "u<": "Below({}, {})",
    "u/": "UnsignedQuotient({}, {})",
    "u%": "UnsignedRemainder({}, {})",
    "u>>": "UnsignedShift({}, {})",
    "exact": "Exact({})",
    ",": "{1}",
}
_CONNECTIVES = {"!": "(~{})", "&&": "({} /\\ {})", "||": "({} \\/ {})"}


def modules(sequential: bool) -> list[Path]:
    names = ("Threads", "Sequential") if sequential else ("Threads", "Lkmm", "Weak")
    return [FOLDER / f"{name}.tla" for name in names]


def _own(register: str) -> str:
    return f'r["{register}"]'


def _comment(text: str) -> str:
    return "\\* " + re.sub(r"[^ -~]", "?", text)


def _set(items: Iterable[str]) -> str:
    return "{" + ", ".join(items) + "}"


def _names(names: Iterable[str]) -> str:
    return unparse(set(names))


def _function(pairs: Iterable[tuple[object, str]], gap: str = " ") -> str:
    return f" @@{gap}".join(f"{key} :> {value}" for key, value in pairs) or "<<>>"


@dataclass(frozen=True)
class Translation:
    program: Program
    # Of `exists`, `assertions`, `progress` and `no_data_race`.
    properties: Sequence[str]
    turns: int
    reduced: bool = True
    forgiving: bool = False
    # Go on after a violation, and report each property's first.
    exhaustive: bool = False

    @property
    def root(self) -> str:
        return "MC_" + re.sub(r"[^A-Za-z0-9]", "_", self.program.source.file.stem)[:100]

    @cached_property
    def flows(self) -> list[Flow]:
        return [Flow(self.program, cpu) for cpu in range(len(self.program.threads))]

    @cached_property
    def guesses(self) -> guesses.Guesses:
        if self.program.sequential:
            return guesses.Guesses({})
        return guesses.find(self.program, self.flows, self.turns, self.reduced)

    def files(self) -> dict[str, str]:
        """All that TLC needs to check `root`."""
        shared = {path.name: path.read_text(encoding="utf-8") for path in modules(self.program.sequential)}
        return shared | {f"{self.root}.tla": self._module(), f"{self.root}.cfg": self._config()}

    def _definitions(self) -> dict[str, str]:
        """For each constant of the specs that a cfg cannot spell."""
        program, below = self.program, "\n    "
        cpus = range(len(program.threads))
        registers = (
            f"({_function((unparse(name), self._number(value)) for name, value in thread.registers.items())})"
            for thread in program.threads
        )
        memory = ((self._number(address), self._number(value)) for address, value in program.memory.items())
        own = ("Ptes", program.touched("walk")) if program.sequential else ("Watched", program.watched)
        return {
            "Code(cpu, at, r)": "CASE " + " [] ".join(f"cpu = {cpu} -> P{cpu}(at, r)" for cpu in cpus),
            "Registers": _function(enumerate(registers), below),
            "Memory": _function(memory, below),
            "Filter(r, m)": self._clause(program.filter, "TRUE"),
            "Outcome(r, m)": self._clause(program.outcome, "FALSE"),
            "Targets": self._numbers(program.targets),
            own[0]: self._numbers(own[1]),
            "Facts": _function(((flow.cpu, self._facts(flow)) for flow in self.flows), below),
        }

    def _module(self) -> str:
        lines = [
            f"---- MODULE {self.root} ----",
            _comment(
                f"Written by cowcheck from {self.program.source.file.name}. Threads.tla has the instructions."
            ),
            f"EXTENDS {modules(self.program.sequential)[-1].stem}",
            "",
            _comment("The addresses of the shared variables."),
            *(f"v_{name} == {address}" for name, address in self.program.addresses.items()),
        ]
        for flow in self.flows:
            lines += ["", f"P{flow.cpu}(at, r) ==", *self._thread(flow)]
        for name, body in self._definitions().items():
            lines += ["", f"The{name} ==", f"    {body}"]
        for name in self._invariants() if self.exhaustive else ():
            lines += ["", f'First{name} == Reported("{name}") \\/ {name} \\/ Report("{name}")']
        return "\n".join([*lines, "====", ""])

    @property
    def _temporal(self) -> bool:
        return "progress" in self.properties and self.program.sequential and self.program.loops

    def _invariants(self) -> list[str]:
        """TLC names only one for a state, so where it goes on, the gravest come first."""
        order = ("assertions", "no_data_race", "progress", "exists") if self.exhaustive else self.properties
        asked = (name for name in order if name in self.properties)
        return [operator(name) for name in asked if not (name == "progress" and self._temporal)]

    def line_at(self, row: int) -> int | None:
        """The user's line that a row of the module comes from, if it is an instruction."""
        rows = self._module().split("\n")[:row]
        quoted = re.findall(r"^    \\\* (\d+):", "\n".join(rows), re.M)
        return int(quoted[-1]) if quoted and re.match(r" +(CASE|\[\]) at =", rows[-1]) else None

    def _config(self) -> str:
        given = [name.partition("(")[0] for name in self._definitions()]
        values = {"Forgiving": self.forgiving} | (
            {} if self.program.sequential else {"Turns": self.turns, "Reduced": self.reduced}
        )
        temporal = self._temporal
        lines = [
            "SPECIFICATION Spec" if temporal else "INIT Init\nNEXT Next",
            *(["VIEW View"] if self.program.sequential and self.reduced and not temporal else []),
            "CONSTANTS",
            *(f"    {name} <- The{name}" for name in given),
            *(f"    {name} = {unparse(value)}" for name, value in values.items()),
            "INVARIANTS",
            *(f"    {'First' * self.exhaustive}{name}" for name in self._invariants()),
            "    NoteWhatFired",
            *(["PROPERTY Termination"] if temporal else []),
            "\\* Every run ends. Progress tells a good end from a bad one.",
            "CHECK_DEADLOCK FALSE",
        ]
        return "\n".join([*lines, ""])

    def _thread(self, flow: Flow) -> list[str]:
        lines = []
        for at, instruction in enumerate(flow.code):
            if at == 0 or instruction.line != flow.code[at - 1].line:
                lines.append(
                    f"    {_comment(f'{instruction.line}: {self.program.source.line(instruction.line)}')}"
                )
            lines.append(f"    {'  []' if at else 'CASE'} at = {at + 1} -> {self._instruction(flow, at)}")
        return lines

    def _instruction(self, flow: Flow, at: int) -> str:
        each = flow.code[at]
        into, order, to = unparse(each.into), unparse(each.order), str(each.to + 1)
        address, value, when = self._number(each.address), self._number(each.value), self._truth(each.when)
        arguments = {
            "assign": [into, value],
            "branch": [when, to, str(flow.joins[at] + 1)],
            "jump": [to],
            "turn": [],
            "check": [when if "assertions" in self.properties else "TRUE"],
            "choose": [into],
            "load": [into, address, order],
            "store": [address, value, order],
            "update": [into, address, order, when, value],
            "fence": [order],
            "enter": [order, address],
            "leave": [order],
            "wait": [order, address],
            "end": [],
        }[each.op]
        return each.op.title() + (f"({', '.join(arguments)})" if arguments else "")

    def _facts(self, flow: Flow) -> str:
        rows = []
        for at, each in enumerate(flow.code):
            sets = [_names(terms.registers(term)) for term in (each.address, each.value, each.when)]
            sets += [
                _names(flow.live[at]),
                self._numbers(flow.ahead[at]),
                self._numbers(self.guesses.values.get((flow.cpu, at), ())),
            ]
            rows.append(f"\n        Fact({', '.join(sets)})")
        return f"<<{','.join(rows)}>>"

    def _clause(self, clause: Clause | None, otherwise: str) -> str:
        def last(name: str) -> str:
            cpu, _, register = name.rpartition(":")
            return f'r[{cpu}]["{register}"]' if cpu else f"m[v_{name}]"

        return f"{_comment(clause.text)}\n    {self._truth(clause.term, last)}" if clause else otherwise

    def _numbers(self, values: Iterable[int]) -> str:
        return _set(self._number(value) for value in sorted(values))

    def _number(self, term: Term, read: Callable[[str], str] = _own) -> str:
        match term:
            case str():
                return read(term)
            case int() if pointed := self.program.variable(term):
                return f"(v_{pointed[0]} + {pointed[1]})" if pointed[1] else f"v_{pointed[0]}"
            case int():
                return f"({term})" if term < 0 else str(term)
            case Formula(op) if op in terms.TRUTHS:
                return f"Bit({self._truth(term, read)})"
        return _FORMS[term.op].format(*(self._number(operand, read) for operand in term.operands))

    def _truth(self, term: Term, read: Callable[[str], str] = _own) -> str:
        match terms.as_truth(term):
            case Formula(op, operands) if op in _CONNECTIVES:
                return _CONNECTIVES[op].format(*(self._truth(operand, read) for operand in operands))
            case Formula(op, operands):
                return _FORMS[op].format(*(self._number(operand, read) for operand in operands))
            case constant:
                return unparse(bool(constant))
