"""A litmus test, as the commands see it."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from cowcheck.core.errors import BadInput, Location, warn
from cowcheck.core.model import Design, Expected, Model, Option, Request, Weakening
from cowcheck.core.result import Check, Proof, Search, Verdict
from cowcheck.engines.tla import tlc
from cowcheck.engines.tla.messages import LIVENESS, Outcome
from cowcheck.engines.tla.values import operator
from cowcheck.host import textfile
from cowcheck.systems.litmus import (
    LIBRARY,
    SHIPPED,
    expectation,
    narrate,
    reader,
    remarks,
    slips,
    syntax,
    translate,
    weakenings,
)
from cowcheck.systems.litmus.expectation import StatedResult
from cowcheck.systems.litmus.program import ASSERTIONS, EXISTS, NO_DATA_RACE, PROGRESS, Instruction, Program
from cowcheck.systems.litmus.translate import Translation

TURNS = 4
_PROPERTIES = {
    EXISTS: "No run ends as the `exists` clause describes",
    ASSERTIONS: "No assertion fails, no bad pointer is followed, and locks and sections are paired",
    PROGRESS: "Every fault, pin and other operation finishes under fair scheduling",
    NO_DATA_RACE: "No plain access races with another access",
}
# As in Threads.tla.
_FEARED_END, _OTHER_END = (-1, 1), (-1, 0)
_SECOND_TRY_SECONDS = 60.0
_CONDITIONAL = re.compile(r"^\s*#\s*(el)?if\b", re.M | re.I)
_ARITHMETIC = re.compile(r"Overflow when|second argument of (\\div|%|\^)|0\^0")


def _switch(name: str, default: bool, meaning: str) -> Option:
    """The first word of its comment tells a part of the environment, or an assumption, from a protection."""
    kind = meaning.partition(":")[0].strip().lower()
    if kind == "environment":
        return Option(default, meaning, leaves_out={False: [f"the behaviour {name}"]})
    if kind == "assumption":
        return Option(default, meaning, leaves_out={True: [f"the runs without {name}"]})
    return Option(default, meaning)


class Litmus(Model):
    engines = ("tlc",)

    def __init__(self, file: Path, text: str) -> None:
        self.file, path = file, file.parent.resolve() / file.name
        self.name = file.stem if path in SHIPPED.values() else str(path)
        self.program = program = reader.read(syntax.parse(file, text))
        slips.refuse(program)
        self._remarks = remarks.read(program.source)
        comments = dict(program.source.comments)
        self.options = {
            name: _switch(name, value, comments.get(line, "").strip() or f"The switch on line {line}")
            for name, (value, line) in program.source.macros.switches.items()
        }
        self.bounds = {} if program.sequential else {"turns": range(1, 65)}
        # The compiler keeps the code that an `if` turns off, but an #if may hide a plain access.
        hides = bool(self.options) and _CONDITIONAL.search(program.source.written) is not None
        plain = not program.sequential and (
            hides or any(each.order == "plain" for each in program.instructions)
        )
        if not (program.outcome or plain or any(map(_can_fail, program.instructions))):
            cause = "there is nothing to check; end the file with a clause such as `exists (0:r0=1)`"
            raise BadInput(cause, Location(file, program.source.written.rstrip().count("\n") + 1))

        absent = {EXISTS: not program.outcome, NO_DATA_RACE: not plain}
        # Each property of the specs that applies, with its name here.
        self._names = {kind: kind for kind in _PROPERTIES if not absent.get(kind)}
        meanings = dict(_PROPERTIES)
        if self._remarks.named:
            name, meanings[name] = self._remarks.named
            self._names |= {kind: name for kind in (EXISTS, ASSERTIONS) if kind in self._names}
        self.properties = {name: meanings[name] for name in self._names.values()}

    @property
    def description(self) -> str:
        return self._remarks.description

    def expected(self, design: Design) -> Expected | None:
        if self._remarks.unclear:
            warn("this is not understood as a result; write `Result: Never`", self._remarks.unclear)
        if not (said := self._said(design)):
            return None
        verdict = Verdict.HOLDS if said.holds else Verdict.VIOLATED
        return Expected(said.words, self._names[said.about], verdict, said.where)

    @property
    def unclear_result(self) -> Location | None:
        return self._remarks.unclear

    def _is_changed(self, design: Design) -> bool:
        switched = (value != self.options[name].default for name, value in design.options.items())
        return bool(design.source) or any(switched)

    def _said(self, design: Design) -> StatedResult | None:
        if self._is_changed(design):
            return None
        where = Location(self.file, self._remarks.result_line)
        said = expectation.read(self._remarks.result, where, self.program.outcome)
        if said and said.about not in self._names:
            raise BadInput("this expects a data race, but no access is judged as a plain one", where)
        return said

    def _translation(self, design: Design, request: Request) -> Translation:
        program = self.program
        if self._is_changed(design):
            source = syntax.parse(self.file, design.source or program.source.written, False, design.options)
            program = reader.read(replace(source, comments=program.source.comments))
            if not design.source:
                slips.refuse(program)
            if bool(program.outcome) != bool(self.program.outcome):
                raise BadInput(
                    "a switch may change the last clause, but not add or remove it", Location(self.file)
                )
        asked = request.properties or design.properties
        # A program with a data race has no meaning, so nothing else can be said to hold.
        kinds = [kind for kind, name in self._names.items() if name in asked or kind == NO_DATA_RACE]
        turns = request.bounds.get("turns", TURNS)
        return Translation(program, kinds, turns, request.reduction, bool(design.source))

    def check(self, design: Design, request: Request) -> Check:
        translation = self._translation(design, request)
        # A violation that the file expects must not hide one that it does not.
        if (said := self._said(design)) and not said.holds:
            translation = replace(translation, exhaustive=said.about in translation.properties)
        result, cut = self._search(design, request, translation)
        if not cut:
            return result
        # What goes wrong under sequential consistency goes wrong on Linux too, and there loops need no bound.
        kinds = [kind for kind in translation.properties if kind != NO_DATA_RACE]
        plainer = replace(
            translation, program=replace(translation.program, sequential=True), properties=kinds
        )
        timeout = min(_SECOND_TRY_SECONDS, request.timeout - result.searches[0].seconds)
        second, _ = self._search(design, replace(request, timeout=timeout), plainer)
        if second.verdict == Verdict.VIOLATED:
            return second
        if second.verdict == Verdict.HOLDS:
            result.reason += "\nIt holds if nothing is reordered, which `Memory-model: sequential` asks."
        return result

    def _search(self, design: Design, request: Request, translation: Translation) -> tuple[Check, bool]:
        """Also whether it has no answer because a loop was cut short."""
        program, properties = translation.program, list(request.properties or design.properties)
        outcome = tlc.run(
            translation.files(),
            translation.root,
            timeout=request.timeout,
            brief=True,
            flags=["-lncheck", "final", *["-continue"] * translation.exhaustive],
            progress=request.progress,
        )
        bounds = self._remarks.sizes | {"threads": len(program.threads)}
        if not program.sequential and program.loops:
            bounds["turns"] = translation.turns
        search = Search(bounds, [], outcome.states, outcome.seconds, outcome.finished)
        result = Check(design.name, Verdict.INCONCLUSIVE, "tlc", properties, [search])
        result.caveats = [
            f"memory model: {'sequentially consistent' if program.sequential else 'that of Linux'}"
        ]
        result.caveats += filter(None, [self._remarks.scope])

        met = {(cpu, at) for printed in outcome.printed for cpu, at in printed.get("met", ())}
        stops = [program.threads[cpu].code[-at - 1] for cpu, at in sorted(met) if at < 0]
        broken, said = _broken(outcome), self._said(design)
        gap = _gap(translation, outcome, stops, bool(met & {_FEARED_END, _OTHER_END}))
        if said and said.about in translation.properties:
            # Cycles are looked for only once every state is known.
            finished = outcome.finished or outcome.violated == LIVENESS
            whole = not gap and program.sequential == self.program.sequential
            result.observed = said.possible(broken, _OTHER_END in met, finished, whole)

        if broken:
            kind = min(broken, key=said.rank) if said else next(iter(broken))
            trace = narrate.Narrator(program, broken[kind]).trace(design, kind, self._names[kind])
            if self._names[kind] in properties:
                result.verdict, result.trace = Verdict.VIOLATED, trace
                # There is a verdict, but the comment may be left unjudged.
                result.reason = gap if translation.exhaustive and len(result.observed) > 1 else ""
            else:
                result.reason = (
                    f"a data race leaves the test without a meaning: {trace.steps[-1].broken[kind]}"
                )
            return result, False
        result.reason = gap
        if not gap:
            result.verdict, result.never_fired = Verdict.HOLDS, _never_run(program, met)
        return result, outcome.finished and any(stop.op == "turn" for stop in stops)

    def prove(self, design: Design, timeout: float) -> Proof:
        reason = "a race is searched only for the threads that it has; there is no proof for more"
        return Proof(design.name, Verdict.UNPROVED, "tlc", list(design.properties), reason=reason)

    def export(self, design: Design, request: Request) -> dict[str, str]:
        return self._translation(design, request).files()

    def sources(self) -> list[Path]:
        return [self.file, LIBRARY, *translate.modules(False), *translate.modules(True)]

    def weakenings(self) -> Sequence[Weakening]:
        return weakenings.of(self.program)


def load(file: Path) -> Litmus:
    text = file.read_text(encoding="utf-8") if file in SHIPPED.values() else textfile.read(file)
    return _opened(file, file.resolve(), text)


@lru_cache(maxsize=64)
def _opened(file: Path, _resolved: Path, text: str) -> Litmus:
    """A command asks for its model many times."""
    return Litmus(file, text)


def _broken(outcome: Outcome) -> dict[str, Outcome]:
    """Each property that was violated, in the order found, with its own trace."""
    kinds = {LIVENESS: PROGRESS, **{operator(kind): kind for kind in _PROPERTIES}}
    found = {
        kinds[name.removeprefix("First")]: replace(outcome, trace=trace, loop=None)
        for name, trace in outcome.violations
    }
    return found | ({kinds[outcome.violated]: outcome} if outcome.violated else {})


def _gap(translation: Translation, outcome: Outcome, stops: list[Instruction], ended: bool) -> str:
    """Why the search did not cover every run, if it did not."""
    program = translation.program
    if arithmetic := _ARITHMETIC.search(outcome.failure):
        rows = re.findall(rf"Line (\d+),[^\n]* in {translation.root}\b", outcome.failure[arithmetic.end() :])
        line = next(filter(None, (translation.line_at(int(row)) for row in reversed(rows))), None)
        where = f" at {narrate.quote(program, line)}" if line else ""
        return f"a run divides by zero, or works out a value that does not fit into 32 bits{where}"
    if not outcome.finished:
        return outcome.failure or "the search stopped at a violation"
    if loop := next((stop for stop in stops if stop.op == "turn"), None):
        where = narrate.quote(program, loop.line)
        return f"the loop at {where} can turn more than {translation.turns} times; --turns allows more"
    if stops:
        return f"a thread cannot go on at {narrate.quote(program, stops[0].line)}; check `assertions`"
    if not translation.guesses.complete:
        return "a store may overtake a load that can return too many values to try them all"
    if not ended:
        passes = f" and passes the filter on line {program.filter.line}" if program.filter else ""
        return f"no run finishes{passes}, so nothing was checked; herd7 calls that a deadlock"
    return ""


def _can_fail(instruction: Instruction) -> bool:
    return instruction.op in ("check", "turn", "wait") or instruction.order == "lock"


def _never_run(program: Program, met: set[tuple[int, int]]) -> list[str]:
    """The lines that no run came to."""
    places = [
        (each, (cpu, at) in met)
        for cpu, thread in enumerate(program.threads)
        for at, each in enumerate(thread.code, 1)
    ]
    lines = {each.line for each, _ in places} - {each.line for each, ran in places if ran}
    return [narrate.quote(program, line) for line in sorted(lines)]
