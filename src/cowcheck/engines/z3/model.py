"""A hardware design as the commands see it: one or more systems that share a record of options."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import z3

from cowcheck.core.model import Design, Model, Request
from cowcheck.core.result import Check, Proof, Search, Verdict
from cowcheck.engines.z3.link import Link
from cowcheck.engines.z3.machine import StateMachine
from cowcheck.engines.z3.options import Watched, declared
from cowcheck.engines.z3.part import Part
from cowcheck.engines.z3.reliance import Misfit, Reliance, reliances
from cowcheck.engines.z3.replay import counterexample
from cowcheck.engines.z3.search import Searcher
from cowcheck.engines.z3.solver import Deadline, Unknown, smtlib
from cowcheck.engines.z3.system import System
from cowcheck.engines.z3.unrolling import Unrolling
from cowcheck.host.paths import PACKAGE

BOUNDS = {"procs": range(1, 9), "pages": range(1, 13), "lines": range(1, 9), "steps": range(1, 65)}
_FAILURES_NAMED = 5
_GUARD_SECONDS = 600


class HardwareModel(Model):
    bounds = BOUNDS
    engines = ("z3",)
    extensible = True

    def __init__(
        self,
        name: str,
        record: type,
        systems: Sequence[type[System[Any]]],
        properties: Mapping[str, str],
        caveats: Sequence[str],
        on_request: Sequence[str] = (),
        links: Sequence[type[Link[Any, Any]]] = (),
    ) -> None:
        """The properties `on_request` are checked only for a design or a command that names them."""
        self.name, self.options, self.properties = name, declared(record), properties
        self.record, self.systems, self.caveats, self.on_request = record, systems, caveats, on_request
        self.links, self.shipped_systems = links, systems

    @property
    def default_properties(self) -> tuple[str, ...]:
        return tuple(name for name in self.properties if name not in self.on_request)

    def machine(self, design: Design, name: str) -> StateMachine:
        system = next(system for system in self.systems if system.name == name)
        return StateMachine(system, self.record(**design.options))

    def operations(self, design: Design) -> list[str]:
        parts = (Part.within({}, self.machine(design, system.name), []) for system in self.systems)
        deadline = Deadline(_GUARD_SECONDS)
        return [
            f"{name} of {part.machine.name}" for part in parts for name in part.possible_actions(deadline)
        ]

    def parts(self, design: Design, request: Request) -> list[Part]:
        options = self.record(**design.options)
        asked, parts = self._asked(design, request), []
        for system in self.systems:
            machine = StateMachine(system, options)
            if properties := [name for name in asked if name in machine.properties]:
                parts.append(Part.within(request.bounds, machine, properties))
        if unchecked := set(asked).difference(*(part.properties for part in parts)):
            raise Unknown(f"nothing in the encoding checks {', '.join(sorted(unchecked))}")
        return parts

    def reliances(self, design: Design, request: Request, parts: Sequence[Part]) -> list[Reliance]:
        named = {system.name: system for system in self.shipped_systems}
        checked_by = {
            name: [named[part.machine.name] for part in parts if name in part.properties]
            for name in self._asked(design, request)
        }
        systems = dict(zip(self.shipped_systems, self.systems, strict=True))
        return reliances(self.links, systems, checked_by, self.record(**design.options), request)

    def check_each(self, design: Design, request: Request) -> list[Check]:
        """A broken link leaves open only the properties that rest on it."""
        end, results = time.monotonic() + request.timeout, super().check_each(design, request)
        judged = {name for result in results for name in result.violated or result.properties}
        rest = tuple(name for name in request.properties if name not in judged)
        again = replace(request, properties=rest, timeout=end - time.monotonic())
        return [*results, *(self.check_each(design, again) if rest else [])]

    def check(self, design: Design, request: Request) -> Check:
        result = Check(design.name, Verdict.HOLDS, "z3", self._asked(design, request))
        try:
            self._search(design, request, result)
        except Unknown as failure:
            result.verdict, result.reason = Verdict.INCONCLUSIVE, str(failure)
        if result.verdict != Verdict.HOLDS:
            result.never_fired, result.witnesses = [], {}
        return result

    def _search(self, design: Design, request: Request, result: Check) -> None:
        """All parts go one step deeper together, so a trace is the shortest in any of them."""
        deadline, parts = Deadline(request.timeout), self.parts(design, request)
        searchers = [Searcher(p.machine, p.sizes, p.properties, deadline, request.reduction) for p in parts]
        result.searches = [Search(part.bounds, [part.machine.name]) for part in parts]
        for part in parts:
            result.never_fired += [action.name for action in part.machine.actions]
            result.witnesses |= dict.fromkeys(part.machine.state.witnesses(), False)

        for depth in range(max(part.steps for part in parts) + 1):
            if depth > 4:
                request.progress(f"No trace has fewer than {depth} steps")
            for part, searcher, search in zip(parts, searchers, result.searches, strict=True):
                if depth > part.steps:
                    continue
                started = time.monotonic()
                try:
                    run = searcher.deepen()
                    unseen = [*result.never_fired, *(n for n, met in result.witnesses.items() if not met)]
                    seen = {} if run else searcher.runs_to(unseen)
                finally:
                    search.seconds += time.monotonic() - started
                if run:
                    result.verdict, result.searches = Verdict.VIOLATED, [search]
                    result.trace = counterexample(part.machine, run, part.properties, design.name, self.name)
                    return
                result.never_fired = [name for name in result.never_fired if name not in seen]
                result.witnesses |= {name: True for name in seen if name in result.witnesses}
                search.finished = depth == part.steps
        needed = self.reliances(design, request, parts)
        unproved = [each for each in needed if not each.is_proved(deadline)]
        if breaches := [(each, why) for each in unproved if (why := each.breach(deadline))]:
            result.verdict = Verdict.INCONCLUSIVE
            result.properties = _resting_on([each for each, _ in breaches], result.properties)
            result.reason = "\n".join(each.explanation(why) for each, why in breaches)
            return
        result.doubts = [
            f"the link {each.link.name} is unproved, though no run within these bounds breaks it"
            for each in unproved
        ]
        result.caveats, result.unexercised = self._caveats(parts, needed), self._unexercised(design, parts)

    def prove(self, design: Design, timeout: float) -> Proof:
        request, deadline = Request(), Deadline(timeout)
        result = Proof(design.name, Verdict.UNPROVED, "z3", self._asked(design, request))
        broken: list[tuple[Reliance, str]] = []
        try:
            parts = self.parts(design, request)
            attempts = [part.prove(deadline) for part in parts]
            needed = self.reliances(design, request, parts)
            for each in needed:
                try:
                    attempts.append(each.prove(deadline))
                    broken += [] if attempts[-1].succeeded else [(each, "")]
                except Misfit as misfit:
                    result.obligations[f"{each.link.name}: the link can be stated"] = False
                    broken.append((each, str(misfit)))
        except Unknown as failure:
            # The obligations met so far would read as all of them.
            return replace(result, obligations={}, reason=str(failure), unanswered=True)
        for attempt in attempts:
            result.obligations |= attempt.obligations
        if failed := [name for name, met in result.obligations.items() if not met]:
            more = f"; and {len(failed) - _FAILURES_NAMED} more" if len(failed) > _FAILURES_NAMED else ""
            summary = f"cannot show that {'; '.join(failed[:_FAILURES_NAMED])}{more}"
            result.reason = "\n".join([summary, *(each.explanation(why) for each, why in broken)])
            result.failed_step = next(filter(None, (each.failed_step(deadline) for each in attempts)), None)
            if all(attempt.succeeded for attempt in attempts[: len(parts)]):
                doubted = _resting_on([each for each, _ in broken], result.properties)
                result.proved = [name for name in result.properties if name not in doubted]
        else:
            result.verdict, result.caveats = Verdict.PROVED, self._caveats(parts, needed)
            result.unexercised = self._unexercised(design, parts)
        return result

    def export(self, design: Design, request: Request) -> dict[str, str]:
        files, parts = {}, self.parts(design, request)
        try:
            links = [each.part(each.is_extended) for each in self.reliances(design, request, parts)]
        except Misfit as misfit:
            raise Unknown(f"A link is missing from the proof. {misfit}") from misfit
        for part in (*parts, *links):
            name = part.machine.name
            files[f"{name}-proof.smt2"], files[f"{name}-twins.smt2"] = part.prover().scripts()
            if part in parts:
                files[f"{name}-search.smt2"] = _search_script(part, request.reduction)
        return files

    def sources(self) -> list[Path]:
        return sorted([*Path(__file__).parent.glob("*.py"), *PACKAGE.glob(f"smt/{self.name}/*.py")])

    def _caveats(self, parts: Sequence[Part], needed: Sequence[Reliance]) -> list[str]:
        of_parts = (caveat for part in parts for caveat in part.machine.state.caveats())
        return [*self.caveats, *of_parts, *(caveat for each in needed for caveat in each.link.caveats)]

    def _unexercised(self, design: Design, parts: Sequence[Part]) -> list[str]:
        """The options that the design changes, and that only the systems left out would read."""
        changed = [name for name in design.own if design.options[name] != self.options[name].default]
        asked = {part.machine.name for part in parts}
        read = {system.name: self._options_read(system, design) for system in self.systems} if changed else {}
        return [
            f"the option {name}, which plays no part in these properties"
            for name in changed
            if (readers := {system for system in read if name in read[system]}) and readers.isdisjoint(asked)
        ]

    def _options_read(self, system: type[System[Any]], design: Design) -> set[str]:
        options = Watched(self.record(**design.options))
        StateMachine(system, options).state.properties()
        return options.names_read

    @staticmethod
    def _asked(design: Design, request: Request) -> list[str]:
        return list(request.properties or design.properties)


def _resting_on(broken: Sequence[Reliance], properties: Sequence[str]) -> list[str]:
    return [name for name in properties if any(name in each.properties for each in broken)]


def _search_script(part: Part, reduction: bool) -> str:
    """One query for all depths: the steps after the one that breaks a property need not exist."""
    unrolling = Unrolling(part.machine, part.sizes, reduction)
    steps = []
    for _ in range(part.steps + 1):
        facts = [*unrolling.extend(), *(fact for name in part.properties for fact in unrolling.judge(name))]
        steps.append((facts, [unrolling.breaks(name) for name in part.properties]))
    violation = z3.BoolVal(False)
    for facts, broken in reversed(steps):
        violation = z3.And(*facts, z3.Or(*broken, violation))
    bounds = ", ".join(f"{name} = {size}" for name, size in part.bounds.items())
    title = f"{part.machine.name}: sat if a run breaks {' or '.join(part.properties)}\n{bounds}"
    logic = part.machine.finite_logic.replace("QF_FD", "QF_BV")
    return smtlib([z3.simplify(violation)], "unknown", title, logic)
