"""The bounded check of a kernel design with TLC."""

import os
import time
from collections.abc import Callable, Sequence
from typing import Any

from cowcheck.cow import coverage, narrate, plan
from cowcheck.cow.plan import Rung
from cowcheck.cow.state import State
from cowcheck.cow.vocabulary import DEFAULT_PROPERTIES, HARMS
from cowcheck.model import Design, Request
from cowcheck.result import Result, Search, Trace, Verdict
from cowcheck.tla import checkpoint, cluster, tlc
from cowcheck.tla.messages import Outcome


def check(design: Design, request: Request) -> Result:
    return _Checker(design, request).climb()


def _culprits(outcome: Outcome) -> narrate.Culprits:
    """What MC.tla printed about the last state of the trace, if a property failed there."""
    reports = [printed["broken"] for printed in outcome.printed if "broken" in printed]
    return reports[0] if reports and outcome.violated.startswith("Keeps_") else {}


class _Checker:
    def __init__(self, design: Design, request: Request) -> None:
        self.design = design
        self.request = request
        self.properties = request.properties or design.properties
        self.remarks: list[str] = []
        self.deadline = time.monotonic() + request.timeout

    def climb(self) -> Result:
        design = self.design
        result = Result(design.name, Verdict.INCONCLUSIVE, "tlc", list(self.properties))
        result.caveats = [coverage.waiver(design)]
        tallies: list[dict[str, Any]] = []
        rungs = plan.ladder(design, self.request.bounds)
        if (self.request.serve or self.request.checkpoint) and len(rungs) == 1:
            # Such a search does not tell what fired, so the smallest one is made first.
            rungs = [*plan.ladder(design, plan.SMALLEST.bounds), *rungs]
        for number, rung in enumerate(rungs, 1):
            outcome = self._search(rung, last=number == len(rungs))
            result.searches.append(
                Search(
                    rung.layout.bounds, list(rung.features), outcome.states, outcome.seconds, outcome.finished
                )
            )
            if _culprits(outcome):
                result.verdict, result.trace = Verdict.VIOLATED, self._explain(rung, outcome)
                return result
            if not outcome.finished:
                result.reason = outcome.failure or plan.OUT_OF_FRAMES
                return result
            tallies += [printed for printed in outcome.printed if "fired" in printed]

        explored = [
            name for name in design.features if any(name in made.features for made in result.searches)
        ]
        result.verdict = Verdict.HOLDS
        result.caveats = coverage.caveats(design, explored) + self.remarks
        result.never_fired = coverage.never_fired(design, explored, tallies)
        result.witnesses = coverage.witnesses(tallies)
        return result

    def _search(self, rung: Rung, last: bool) -> Outcome:
        request = self.request
        if last and (request.serve or request.checkpoint):
            outcome = self._at_scale(rung)
            return self._shortest(rung) if outcome.violated else outcome
        workers = 1 if rung.is_small and request.reduction else request.workers
        outcome = self._run(rung, self.properties, workers)
        return self._shortest(rung) if outcome.violated and workers != 1 else outcome

    def _at_scale(self, rung: Rung) -> Outcome:
        """A search that is spread over machines, or saved as it goes."""
        request, module = self.request, plan.module_name(self.design)
        files = plan.files(self.design, rung, self.properties, request.reduction, silent=True)
        timeout, progress = self.deadline - time.monotonic(), self._announce(rung)
        self.remarks.append("what was reached or never fired is known only for the searches before the last")
        if request.serve:
            self.remarks.append("the last search was distributed")
            return cluster.serve(files, module, request.serve, timeout=timeout, progress=progress)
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

    def _run(
        self,
        rung: Rung,
        properties: Sequence[str],
        workers: int | None,
        start: State | None = None,
    ) -> Outcome:
        return tlc.run(
            plan.files(self.design, rung, properties, self.request.reduction, start),
            plan.module_name(self.design),
            timeout=self.deadline - time.monotonic(),
            workers=workers,
            brief=start is not None or (rung.is_small and self.request.reduction),
            progress=self._announce(rung),
        )

    def _explain(self, rung: Rung, outcome: Outcome) -> Trace:
        states = [State.read(variables) for variables in outcome.trace]
        broken = {len(states) - 1: _culprits(outcome)}
        names = {name for name, blamed in _culprits(outcome).items() if blamed}
        notes = []
        if self.request.sequel and names & set(DEFAULT_PROPERTIES) and not names & set(HARMS):
            onward = self._run(rung, HARMS, workers=1, start=states[-1])
            if _culprits(onward):
                states += map(State.read, onward.trace[1:])
                broken[len(states) - 1] = _culprits(onward)
            elif onward.finished:
                notes.append(f"No leak or lost write follows within {plan.SEQUEL_STEPS} more steps.")
            else:
                notes.append("The search for a leak or lost write that follows from this did not finish.")
        trace = narrate.counterexample(self.design, rung.layout, states, broken)
        trace.notes = notes
        return trace
