"""The bounded check of a kernel design with TLC."""

import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from cowcheck.core.model import Design, Request
from cowcheck.core.result import Result, Search, Trace, Verdict
from cowcheck.core.rung import Rung
from cowcheck.core.vocabulary import DEFAULT_PROPERTIES, HARMS
from cowcheck.engines.tla import checkpoint, cluster, tlc
from cowcheck.engines.tla.messages import Outcome
from cowcheck.systems.cow.explain import narrate
from cowcheck.systems.cow.search import coverage, plan
from cowcheck.systems.cow.state import State

STOPPED = "the search was cut short, once it had found a violation"


def check(design: Design, request: Request) -> Result:
    return _Checker(design, request).climb()


def check_each(design: Design, request: Request) -> list[Result]:
    return list(_Checker(design, request).climb_past_violations())


def _reports(outcome: Outcome) -> list[narrate.Culprits]:
    """What MC.tla printed about the last state of each trace."""
    return [printed["broken"] for printed in outcome.printed if "broken" in printed]


def _culprits(outcome: Outcome) -> narrate.Culprits:
    """The same for a search that stops at the first trace, if a property failed there."""
    reports = _reports(outcome)
    return reports[0] if reports and outcome.violated.startswith("Keeps_") else {}


class _Checker:
    def __init__(self, design: Design, request: Request) -> None:
        self.design = design
        self.request = request
        # Those that no search has broken yet.
        self.properties = request.properties or design.properties
        self.deadline = time.monotonic() + request.timeout
        self.rungs = [*request.rungs] or plan.ladder(
            design, request.bounds, request.focus, request.except_known
        )
        if not request.reduction:
            self.rungs = [replace(rung, focused=False) for rung in self.rungs]
        # The one search that is spread over machines, or saved as it goes.
        self.long = self.rungs[-1] if request.serve or request.checkpoint else None
        if self.long and request.bounds:
            # Such a search does not tell what fired, so the smallest one is made first.
            self.rungs = [*plan.ladder(design, plan.SMALLEST.bounds), *self.rungs]
        self.searches: list[Search] = []
        self.printed: list[dict[str, Any]] = []
        self.remarks: list[str] = []
        self.doubts: list[str] = []

    def climb(self) -> Result:
        for rung in self._each_rung():
            outcome = self._search(rung)
            self._record(rung, outcome)
            if _culprits(outcome):
                return self._result(Verdict.VIOLATED, trace=self._explain(rung, outcome))
            if not outcome.finished:
                return self._result(Verdict.INCONCLUSIVE, reason=outcome.failure or plan.OUT_OF_FRAMES)
        return self._holds()

    def climb_past_violations(self) -> Iterator[Result]:
        """One run of TLC finds the shortest trace for every property that breaks within a rung."""
        for rung in self._each_rung():
            outcome = self._run(rung, self.properties, workers=1, each=True)
            self._record(rung, outcome)
            traces = [trace for name, trace in outcome.violations if name == "CheckEach"]
            for trace, culprits in zip(traces, _reports(outcome), strict=False):
                states = [State.read(variables) for variables in trace]
                fresh = {name: blamed for name, blamed in culprits.items() if name in self.properties}
                told = narrate.counterexample(self.design, rung.layout, states, {len(states) - 1: fresh})
                yield self._result(Verdict.VIOLATED, trace=told)
                self.properties = tuple(name for name in self.properties if name not in told.violated)
            is_cut_short = traces and self.request.stop_at_fault
            if is_cut_short or not self.properties:
                self.searches[-1].finished = False
            if not self.properties:
                return
            if len(traces) < len(outcome.violations):
                outcome.finished, outcome.failure = False, plan.OUT_OF_FRAMES
            if not outcome.finished:
                yield self._result(Verdict.INCONCLUSIVE, reason=outcome.failure)
                return
            if is_cut_short:
                yield self._result(Verdict.INCONCLUSIVE, reason=STOPPED)
                return
        yield self._holds()

    def _each_rung(self) -> Iterator[Rung]:
        """The planned ones, and then any that a failed obligation calls for."""
        yield from list(self.rungs)
        request = self.request
        # One search within the user's bounds has everything that they allow.
        is_whole = request.bounds and self.rungs[-1].pursued is None
        if not (is_whole or request.rungs):
            asked = replace(self.design, properties=self.properties)
            leads = plan.leads(asked, self.rungs, request.bounds, request.except_known)
            further = [replace(rung, focused=request.reduction) for rung in leads.rungs]
            self.rungs += further
            self.doubts = leads.doubts
            yield from further

    def _record(self, rung: Rung, outcome: Outcome) -> None:
        bounds, features = rung.layout.bounds, list(rung.features)
        self.searches.append(
            Search(bounds, features, outcome.states, outcome.seconds, outcome.finished, rung.focused)
        )
        self.printed += outcome.printed

    def _result(self, verdict: Verdict, trace: Trace | None = None, reason: str = "") -> Result:
        result = Result(
            self.design.name, verdict, "tlc", list(self.properties), list(self.searches), trace, reason
        )
        result.caveats = [coverage.waiver(self.design)]
        met = {printed["met"] for printed in self.printed if "met" in printed}
        result.known_met = [name for number, name in enumerate(self.design.known) if number in met]
        return result

    def _holds(self) -> Result:
        design, result = self.design, self._result(Verdict.HOLDS)
        explored = [name for name in design.features if any(name in rung.features for rung in self.rungs)]
        tallies = [printed for printed in self.printed if "fired" in printed]
        result.caveats = coverage.caveats(design, explored, self.rungs) + self.remarks
        if result.known_met:
            result.caveats += coverage.known_issues(design, self.rungs)
        result.never_fired = coverage.never_fired(design, explored, tallies)
        result.witnesses = coverage.witnesses(tallies)
        result.not_covered = coverage.gaps(design, self.rungs) + coverage.unmet_pages(design, tallies)
        result.doubts = self.doubts
        return result

    def _search(self, rung: Rung) -> Outcome:
        request = self.request
        if rung is self.long:
            outcome = self._at_scale(rung)
            return self._shortest(rung) if outcome.violated else outcome
        workers = 1 if rung.is_small and request.reduction else request.workers
        outcome = self._run(rung, self.properties, workers)
        return self._shortest(rung) if outcome.violated and workers != 1 else outcome

    def _at_scale(self, rung: Rung) -> Outcome:
        request, module = self.request, plan.module_name(self.design)
        files = self._files(rung, self.properties, silent=True)
        timeout, progress = self.deadline - time.monotonic(), self._announce(rung)
        self.remarks.append("what was reached or never fired is known only for the searches before the last")
        if request.serve:
            self.remarks.append("the last search was distributed")
            return cluster.serve(
                files, module, request.serve, timeout=timeout, progress=progress, allow=request.allow
            )
        assert request.checkpoint
        workers = request.workers or os.cpu_count() or 1
        with checkpoint.opened(request.checkpoint, files, workers) as saved:
            self.remarks += ["the search was resumed from a checkpoint"] * saved.resumed
            return tlc.run(files, module, timeout=timeout, workers=workers, progress=progress, saved=saved)

    def _shortest(self, rung: Rung) -> Outcome:
        """Several workers may overtake one another, and so miss the shortest trace."""
        outcome = self._run(rung, self.properties, workers=1)
        return Outcome(failure="TLC found a violation once, and not again") if outcome.finished else outcome

    def _announce(self, rung: Rung) -> Callable[[str], None]:
        label = "searching " + ", ".join(f"{name} {count}" for name, count in rung.layout.bounds.items())
        self.request.progress(label)
        return lambda counts: self.request.progress(f"{label}: {counts}")

    def _files(self, rung: Rung, properties: Sequence[str], **how: Any) -> dict[str, str]:
        request = self.request
        how.update(except_known=request.except_known, old=request.departing_from, hasty=request.stop_at_fault)
        return plan.files(self.design, rung, properties, request.reduction, **how)

    def _run(
        self,
        rung: Rung,
        properties: Sequence[str],
        workers: int | None,
        start: Mapping[str, Any] | None = None,
        each: bool = False,
    ) -> Outcome:
        return tlc.run(
            self._files(rung, properties, start=start, each=each),
            plan.module_name(self.design),
            timeout=self.deadline - time.monotonic(),
            workers=workers,
            brief=start is not None or (rung.is_small and self.request.reduction),
            flags=["-continue"] if each else [],
            progress=self._announce(rung),
        )

    def _explain(self, rung: Rung, outcome: Outcome) -> Trace:
        states = [State.read(variables) for variables in outcome.trace]
        broken = {len(states) - 1: _culprits(outcome)}
        names = {name for name, blamed in _culprits(outcome).items() if blamed}
        notes = []
        if self.request.sequel and names & set(DEFAULT_PROPERTIES) and not names & set(HARMS):
            excused = set(outcome.trace[-1]["excused"])
            onward = self._run(rung, HARMS, workers=1, start=states[-1].variables | {"excused": excused})
            if _culprits(onward):
                states += map(State.read, onward.trace[1:])
                broken[len(states) - 1] = _culprits(onward)
            elif onward.finished:
                notes.append(f"No leak or lost write was found within {plan.SEQUEL_STEPS} more steps.")
            else:
                notes.append("The search for a leak or lost write that follows from this did not finish.")
        trace = narrate.counterexample(self.design, rung.layout, states, broken)
        trace.notes = notes
        return trace
