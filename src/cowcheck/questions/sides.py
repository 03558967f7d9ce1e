"""The searches behind a diff: an old design and a new one, within one time limit."""

import time
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any

from cowcheck.core.errors import BadInput, MissingTool, NoAnswer
from cowcheck.core.model import Aim, Design, Issue, Request
from cowcheck.core.result import Check, Proof, Result, Trace, Verdict
from cowcheck.questions import known, parallel, verify
from cowcheck.questions.survey import Survey, by_examples, by_property, proof_of, survey
from cowcheck.smt.cop import losses
from cowcheck.smt.cop.losses import Loss
from cowcheck.systems.cow import leniency, programs, scenario
from cowcheck.systems.cow.playing import cost
from cowcheck.systems.cow.playing.play import play
from cowcheck.systems.cow.scenario import Scenario
from cowcheck.systems.cow.search import explicit, plan, query, widening
from cowcheck.systems.cow.search.query import Noises

_NEW, _OLD, _COST, _WAYS = "the new design", "the old design", "the cost", "for new ways to known issues"

# Or why there are none.
Costs = list[cost.Difference] | NoAnswer


def _is_violated(side: object) -> bool:
    return isinstance(side, Survey) and any(result.trace for result in side.results.values())


def _has_searched(side: Survey) -> bool:
    return any(result.searches for result in side.results.values())


class Sides:
    def __init__(
        self, old: Design, new: Design, request: Request, use_cache: bool, scenarios: Sequence[Scenario]
    ) -> None:
        # Nobody asks which parts of the old design's rules are exercised.
        self._old, self._new = replace(old, own=()) if old.model == "cow" else old, new
        self._proofs: dict[str, Proof] = {}
        self._costs: Costs | None = None
        self._outline: widening.Outline | None = None
        self._ways: dict[str, Trace] | NoAnswer | None = None
        self._use_cache, self._scenarios = use_cache, scenarios
        self._progress = request.progress
        self._deadline = time.monotonic() + request.timeout
        focus = old.model == "cow" and request.engine in (None, "compiled", "tlc") and request.reduction
        self._request = replace(
            request, except_known=True, focus=focus, playable=True, progress=lambda _: None
        )
        # Both sides look past these, so that declaring an old fault does not seem to fix it.
        self._added = {f"{name} (new)": issue for name, issue in leniency.added_issues(old, new).items()}
        self._shared = leniency.handed_on(old)
        # Here, since the jobs would not show that they wait for a build.
        self._is_compiled = (
            old.model == "cow"
            and request.engine != "tlc"
            and all(
                programs.find(program, self._seconds_left(), self._progress)
                for program in (programs.search(), programs.player())
            )
        )

    def argue(self, unlisted: Collection[str]) -> dict[str, Loss]:
        """The lost obligations. The unlisted properties that those endanger are compared from now on."""
        old, new = self._past(self._old, self._shared), self._past(self._new, self._shared)

        lost: dict[str, Loss] = {}

        def by_z3() -> None:
            """In this process, so that the later jobs inherit its terms and answers."""
            lost.update(losses.between(old, new, self._request.properties, unlisted))
            endangered = (name for name in unlisted if any(name in loss.endangered for loss in lost.values()))
            wider = replace(self._request, properties=(*self._request.properties, *endangered))
            self._request = verify.validated(old, wider)
            for name, side in ((_OLD, old), (_NEW, new)):
                self._proofs[name] = proof_of(side, self._request, self._use_cache)
            if self._shared and self._proofs[_NEW].verdict == Verdict.PROVED:
                self._outline = widening.outline(old, new)

        def prepare(_: None) -> tuple[Noises, Costs | None]:
            """What takes about as long."""
            is_quick = self._is_compiled and not self._scenarios
            return query.noises_for(old, new), self._count_costs() if is_quick else None

        [(_, prepared)] = parallel.each(prepare, [None], meanwhile=by_z3)
        if isinstance(prepared, NoAnswer):
            raise prepared
        noises, self._costs = prepared
        query.NOISES.update(noises)
        return lost

    def survey(self) -> tuple[Survey, Survey, Costs]:
        """The old design, the new one, and the costs or why there are none."""
        jobs: dict[str, Callable[[], Any]] = {
            _NEW: lambda: self._survey(_NEW),
            _COST: self._count_costs,
            _OLD: lambda: self._survey(_OLD),
        }
        found: dict[str, Any] = {} if self._costs is None else {_COST: self._costs}
        if self._request.focus and plan.has_further(self._new.features):
            if self._proofs[_NEW].verdict == Verdict.PROVED:
                # Then these take the longest.
                jobs = {_WAYS: self._new_ways, _COST: jobs[_COST]} | jobs
            else:
                found |= self._until_broken({name: job for name, job in jobs.items() if name not in found})
        found |= self._at_once({name: job for name, job in jobs.items() if name not in found})
        self._ways = found.get(_WAYS)
        after, before, costs = found[_NEW], found[_OLD], found[_COST]
        self._costs = costs
        for side in (before, after):
            if isinstance(side, NoAnswer):
                raise side
        return before, after, costs

    def drop_harmless_issues(self, before: Survey, after: Survey) -> list[str]:
        """An issue that does no harm in the old design must not excuse any in the new. Returns those."""
        met = [name for name in self._shared if name in after.known_met]
        if not met or leniency.same_runs(self._old, self._new):
            return []
        self._progress("checking that the known issues are real in the old design")
        examples = before.examples or by_examples(self._old, met, self._seconds_left())
        harmless = [
            name
            for name in met
            if not (examples.get(name) or (name in before.known_met and self._does_harm(name)))
        ]
        if harmless:
            self._shared = {name: issue for name, issue in self._shared.items() if name not in harmless}
            self._outline = None
        return harmless

    def _does_harm(self, name: str) -> bool:
        """An issue that excuses nothing that is compared need do none."""
        at_stake = set(self._shared[name].breaks or ()) & set(self._request.properties)
        return not at_stake or self._with_issue(name, at_stake, sequel=False).verdict == Verdict.VIOLATED

    def _with_issue(self, name: str, properties: Collection[str], sequel: bool) -> Check:
        old = self._past(self._old, self._shared)
        spaces = known.asking(old, name, self._request)
        asked = replace(self._request, properties=tuple(properties), aim=Aim(spaces), sequel=sequel)
        return verify.check(
            known.only(old, name), replace(asked, timeout=self._seconds_left()), self._use_cache
        )

    def _until_broken(self, jobs: Mapping[str, Callable[[], Any]]) -> dict[str, Any]:
        """The answers that can be had if the new design stops at its first violation.

        The old design then needs only the search that broke.
        """
        hasty = {**jobs, _NEW: lambda: self._survey(_NEW, aim=Aim(stop_at_fault=True))}
        found = self._at_once(
            hasty, enough=lambda so_far: hasty.keys() <= {*so_far, _OLD} and _is_violated(so_far.get(_NEW))
        )
        if not _is_violated(after := found[_NEW]):
            return found
        violated = [name for name, result in after.results.items() if result.trace]
        if isinstance(whole := found.get(_OLD), Survey) and not _has_searched(whole):
            return found
        without_new = {name: answer for name, answer in found.items() if name != _NEW}
        last = after.results[violated[0]].searches[-1].space
        same = replace(last, features=tuple(name for name in last.features if name in self._old.features))
        self._progress(f"checking {_OLD}")
        before = self._survey(_OLD, aim=Aim((same,)))
        if not any(map(before.is_safe, violated)):
            return without_new
        if not _has_searched(before):
            return found | {_OLD: before}
        # One search settles only the comparison that it was made for.
        left_open = {
            name: replace(result, verdict=Verdict.INCONCLUSIVE, reason=explicit.STOPPED)
            for name, result in before.results.items()
            if result.verdict == Verdict.HOLDS and name not in violated
        }
        return found | {_OLD: replace(before, results=before.results | left_open, only_with=same.features)}

    def new_ways(self) -> dict[str, Trace] | None:
        """To the known issues that the old design has too. The last survey may have looked already."""
        found = self._new_ways() if self._ways is None else self._ways
        if isinstance(found, NoAnswer):
            raise found
        return found

    def _new_ways(self) -> dict[str, Trace] | None:
        if not self._shared or self._request.engine == "tlc":
            return None if self._shared else {}
        old, new = self._past(self._old, self._shared), self._past(self._new, self._shared)
        found = widening.new_ways(old, new, self._outline or widening.outline(old, new), self._seconds_left())
        return found and {name: trace for name, trace in found.items() if name in self._shared}

    def old_bug(self, issue: str) -> Trace | None:
        """A run of the old design that goes wrong by that known issue."""
        return self._with_issue(issue, self._shared[issue].breaks or (), sequel=True).trace

    def runs_that_old_lacks(self, shortest: Mapping[str, Result]) -> dict[str, Result]:
        """For properties that both violate: a counterexample that does no harm on the old design, if any."""
        self._progress("looking for a new fault behind the old ones")
        found = self._harmless_on_old(shortest)
        if self._request.focus and (left := tuple(name for name in shortest if name not in found)):
            request = replace(
                self._request,
                properties=left,
                aim=Aim(departing_from=self._old),
                timeout=self._seconds_left(),
            )
            departures = verify.check_each(self._past(self._new, self._shared), request, self._use_cache)
            found |= self._harmless_on_old(by_property(departures))
        return found

    def _seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    def _past(self, design: Design, excusing: Mapping[str, Issue]) -> Design:
        return replace(design, known={**excusing, **self._added})

    def _survey(self, side: str, **how: Any) -> Survey:
        design = self._old if side == _OLD else self._new
        request = replace(self._request, timeout=self._seconds_left(), **how)
        found = survey(self._past(design, self._shared), request, self._use_cache, self._proofs.get(side))
        return replace(found, design=design)

    def _count_costs(self) -> Costs:
        if self._old.model != "cow":
            return NoAnswer("only kernel designs count their copies")
        try:
            return cost.compare(
                self._old, self._new, self._seconds_left(), self._request.progress, self._scenarios
            )
        except NoAnswer as failure:
            return NoAnswer(str(failure))

    def _at_once(
        self,
        jobs: Mapping[str, Callable[[], Any]],
        enough: Callable[[dict[str, Any]], bool] = lambda _: False,
    ) -> dict[str, Any]:
        def work(name: str) -> Any:
            try:
                return jobs[name]()
            except MissingTool as missing:
                # Returned, since a job's errors all come back as a plain NoAnswer.
                return missing

        found: dict[str, Any] = {}
        if jobs:
            self._progress(f"checking {', '.join(jobs)}")
        with closing(parallel.each(work, list(jobs))) as answers:
            for name, answer in answers:
                found[name] = answer
                if enough(found):
                    break
                if waiting := [other for other in jobs if other not in found]:
                    self._progress(f"checking {', '.join(waiting)}")
        return found

    def _harmless_on_old(self, results: Mapping[str, Result]) -> dict[str, Result]:
        texts = {name: result.trace.scenario for name, result in results.items() if result.trace}
        try:
            runs = [scenario.parse(text, name) for name, text in texts.items()]
            played = play(self._old, runs, self._seconds_left())
        except (BadInput, NoAnswer):
            # The properties stay among those that both violate, which is no pass.
            return {}
        return {
            name: results[name] for name, run in zip(texts, played, strict=True) if name not in run.violated
        }
