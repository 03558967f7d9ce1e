"""A litmus test, as the commands see it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from cowcheck.core.errors import BadInput, Location
from cowcheck.core.model import Design, Expected, Model, Option, Request, Weakening
from cowcheck.core.result import Result, Search, Verdict
from cowcheck.engines.tla import tlc
from cowcheck.engines.tla.messages import LIVENESS
from cowcheck.engines.tla.values import operator
from cowcheck.host import textfile
from cowcheck.systems.litmus import SHIPPED, narrate, reader, remarks, syntax, translate, weakenings
from cowcheck.systems.litmus.program import Instruction, Program
from cowcheck.systems.litmus.translate import Translation

TURNS = 4
EXISTS, ASSERTIONS, PROGRESS, NO_DATA_RACE = "exists", "assertions", "progress", "no_data_race"
_PROPERTIES = {
    EXISTS: "No run ends as the `exists` clause describes",
    ASSERTIONS: "No assertion fails, no bad pointer is followed, and locks and sections are paired",
    PROGRESS: "Every fault, pin and other operation finishes under fair scheduling",
    NO_DATA_RACE: "No plain access races with another access",
}
# As in Threads.tla.
_ENDING = (-1, 0)
_SECOND_TRY_SECONDS = 60.0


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
        self.program = program = reader.read(syntax.parse(file, text), {})
        self._remarks = remarks.read(program.source)
        comments = dict(program.source.comments)
        self.options = {
            name: _switch(name, value, comments.get(line, "").strip() or f"The switch on line {line}")
            for name, (value, line) in program.switches.items()
        }
        self.bounds = {} if program.sequential else {"turns": range(1, 65)}
        # A switch may bring in a plain access, but the compiler keeps the code that it turns off.
        plain = not program.sequential and any(each.order == "plain" for each in program.instructions)
        if not (program.outcome or plain or any(map(_can_fail, program.instructions))):
            cause = "there is nothing to check; end the file with a clause such as `exists (0:r0=1)`"
            raise BadInput(cause, Location(file, program.source.code.rstrip().count("\n") + 1))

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
        words, outcome = self._remarks.result, self.program.outcome
        changed = any(design.options[name] != option.default for name, option in self.options.items())
        if not words or words[0] == "maybe" or changed:
            return None
        safe = "always" if outcome and outcome.text.lower().startswith("forall") else "never"
        said, kind = words[0].title(), EXISTS if outcome else ASSERTIONS
        if "datarace" in words:
            said, kind = "DATARACE", NO_DATA_RACE
        elif words[0] == "deadlock":
            said, kind = "DEADLOCK", PROGRESS
        where = Location(self.file, self._remarks.result_line)
        if kind not in self._names:
            raise BadInput("this expects a data race, but no access is judged as a plain one", where)
        verdict = Verdict.HOLDS if said.lower() == safe else Verdict.VIOLATED
        return Expected(said, self._names[kind], verdict, where)

    def _translation(self, design: Design, request: Request) -> Translation:
        source = self.program.source
        if design.source:
            source = replace(syntax.parse(self.file, design.source, header=False), comments=source.comments)
        asked = request.properties or design.properties
        # A program with a data race has no meaning, so nothing else can be said to hold.
        kinds = [kind for kind, name in self._names.items() if name in asked or kind == NO_DATA_RACE]
        turns = request.bounds.get("turns", TURNS)
        return Translation(
            reader.read(source, design.options), kinds, turns, request.reduction, bool(design.source)
        )

    def check(self, design: Design, request: Request) -> Result:
        translation = self._translation(design, request)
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

    def _search(self, design: Design, request: Request, translation: Translation) -> tuple[Result, bool]:
        """Also whether it has no answer because a loop was cut short."""
        program, properties = translation.program, list(request.properties or design.properties)
        outcome = tlc.run(
            translation.files(),
            translation.root,
            timeout=request.timeout,
            brief=True,
            flags=["-lncheck", "final"],
            progress=request.progress,
        )
        bounds = self._remarks.sizes | {"threads": len(program.threads)}
        if not program.sequential and program.loops:
            bounds["turns"] = translation.turns
        search = Search(bounds, [], outcome.states, outcome.seconds, outcome.finished)
        result = Result(
            design.name, Verdict.INCONCLUSIVE, "tlc", properties, [search], reason=outcome.failure
        )
        result.caveats = [
            f"memory model: {'sequentially consistent' if program.sequential else 'that of Linux'}"
        ]
        result.caveats += filter(None, [self._remarks.scope])

        if outcome.violated:
            kind = {LIVENESS: PROGRESS, **{operator(kind): kind for kind in _PROPERTIES}}[outcome.violated]
            trace = narrate.Narrator(program, outcome).trace(design, kind, self._names[kind])
            if self._names[kind] in properties:
                result.verdict, result.trace = Verdict.VIOLATED, trace
            else:
                result.reason = (
                    f"a data race leaves the test without a meaning: {trace.steps[-1].broken[kind]}"
                )
        if not outcome.finished:
            return result, False

        met = {(cpu, at) for printed in outcome.printed for cpu, at in printed.get("met", ())}
        stops = [program.threads[cpu].code[-at - 1] for cpu, at in sorted(met) if at < 0]
        loops = [stop for stop in stops if stop.op == "turn"]
        if loops:
            where = narrate.quote(program, loops[0].line)
            result.reason = (
                f"the loop at {where} can turn more than {translation.turns} times; --turns allows more"
            )
        elif stops:
            result.reason = (
                f"a thread cannot go on at {narrate.quote(program, stops[0].line)}; check `assertions`"
            )
        elif not translation.guesses.complete:
            result.reason = "a store may overtake a load that can return too many values to try them all"
        elif _ENDING not in met:
            passes = f" and passes the filter on line {program.filter.line}" if program.filter else ""
            result.reason = f"no run finishes{passes}, so nothing was checked; herd7 calls that a deadlock"
        else:
            result.verdict, result.never_fired = Verdict.HOLDS, _never_run(program, met)
        return result, bool(loops)

    def prove(self, design: Design, timeout: float) -> Result:
        reason = "a race is searched only for the threads that it has; there is no proof for more"
        return Result(design.name, Verdict.UNPROVED, "tlc", list(design.properties), reason=reason)

    def export(self, design: Design, request: Request) -> dict[str, str]:
        return self._translation(design, request).files()

    def sources(self) -> list[Path]:
        return [self.file, reader.LIBRARY, *translate.modules(False), *translate.modules(True)]

    def weakenings(self) -> Sequence[Weakening]:
        return weakenings.of(self.program)


def load(file: Path) -> Litmus:
    return _opened(file, file.resolve(), textfile.read(file))


@lru_cache(maxsize=64)
def _opened(file: Path, _resolved: Path, text: str) -> Litmus:
    """A command asks for its model many times."""
    return Litmus(file, text)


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
