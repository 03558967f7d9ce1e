"""The bounded check of a kernel design: one search after another, on the compiled engine or on TLC."""

import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any

from cowcheck.core import usage
from cowcheck.core.model import Design, Request
from cowcheck.core.result import Check, Search, Trace, Verdict
from cowcheck.core.space import Space, fit_together, growth
from cowcheck.engines.compiled import build
from cowcheck.host import process
from cowcheck.systems.cow import programs
from cowcheck.systems.cow.search import compiled, counterexamples, coverage, interpreted, plan
from cowcheck.systems.cow.search.query import Answer, Query, Runs, Subject

STOPPED = "the search was cut short, once it had found a violation"
_PAIRS = (
    "TLC is too slow for every three of these features, so only every two met; the compiled engine needs g++"
)


def check(design: Design, request: Request) -> Check:
    return _Checker(design, request).until_violated()


def check_each(design: Design, request: Request) -> list[Check]:
    return list(_Checker(design, request).past_violations())


def planned(design: Design, request: Request) -> list[Space]:
    together = 2 if _takes_pairs(design, request) else request.together
    spaces = [*request.aim.spaces] or plan.spaces(
        design, request.bounds, request.focus, request.except_known, together
    )
    return spaces if request.reduction else [replace(space, focused=False) for space in spaces]


def _takes_pairs(design: Design, request: Request) -> bool:
    is_large = plan.has_further(design.features) and not fit_together(design.features)
    return request.engine == "tlc" and request.together is None and is_large


class _Checker:
    def __init__(self, design: Design, request: Request) -> None:
        self.design, self.request = design, request
        self.subject = Subject(design, request.except_known)
        # Those that no search has broken yet.
        self.properties = request.properties or design.properties
        self.deadline = time.monotonic() + request.timeout
        self.executable = None
        if request.engine != "tlc":
            self.executable = build.executable(programs.search(), request.timeout, request.progress)
        self.workers = request.workers or process.cores()
        # TLC would take too long to search again.
        self.takers = counterexamples.TAKERS if request.playable and self.executable else ()
        self.spaces = planned(design, request)
        # The one search that is spread over machines, or saved as it goes.
        self.long = None
        if request.scale.is_long:
            self.long = max(self.spaces, key=lambda space: (space.layout.procs, growth(space.features)))
        if self.long and request.bounds:
            # Such a search does not tell what fired, so the smallest one is made first.
            self.spaces = [*planned(design, replace(request, bounds=plan.SMALLEST.bounds)), *self.spaces]
        self.searches: list[Search] = []
        self.printed: list[dict[str, Any]] = []
        self.remarks = [_PAIRS] if _takes_pairs(design, request) and not request.aim.spaces else []
        self.doubts: list[str] = []
        self.label = ""

    def until_violated(self) -> Check:
        for query, answer in self._answers():
            if answer.faults:
                trace = counterexamples.first(
                    query, answer.faults[0], self._search, self.takers, self.request.sequel
                )
                return self._result(Verdict.VIOLATED, trace=trace)
            if not answer.finished:
                return self._result(Verdict.INCONCLUSIVE, reason=answer.failure)
        return self._holds()

    def past_violations(self) -> Iterator[Check]:
        """One search finds the shortest trace for every property that breaks within it."""
        for query, answer in self._answers(each=True, hasty=self.request.aim.stop_at_fault):
            for told in counterexamples.each(query, answer.faults, self._search, self.takers):
                yield self._result(Verdict.VIOLATED, trace=told)
                self.properties = tuple(name for name in self.properties if name not in told.violated)
            if not self.properties:
                self.searches[-1].finished = False
                return
            if not answer.finished:
                yield self._result(Verdict.INCONCLUSIVE, reason=answer.failure or STOPPED)
                return
        yield self._holds()

    def _answers(self, **how: Any) -> Iterator[tuple[Query, Answer]]:
        """The many searches in which the features meet come late, and steps that need an option last."""
        yield from self._in_turn(self._single_spaces(), how)
        left = deque(space for space in self.spaces if space.together)
        while left:
            queries = [self._query(space, **how) for space in left]
            with closing(self._search_each(queries)) as answers:
                for query, answer in zip(queries, answers, strict=False):
                    self._announce(left.popleft())
                    yield self._recorded(query, answer)
                    if self.properties != query.properties:
                        break
        yield from self._in_turn(self._further_spaces(), how)

    def _in_turn(self, spaces: Iterable[Space], how: Mapping[str, Any]) -> Iterator[tuple[Query, Answer]]:
        for space in spaces:
            query = self._query(space, **how)
            yield self._recorded(query, self._shortest(query))

    def _further_spaces(self) -> list[Space]:
        """Those that failed obligations call for, again with the steps that the options leave out."""
        request, asked = self.request, replace(self.design, properties=self.properties)
        if request.aim.spaces or not usage.further_steps(asked, asked.features):
            return []
        led = plan.leads(asked, [], request.bounds, request.except_known).spaces
        wanted = (space for space in led if usage.further_steps(asked, space.features))
        return [replace(space, focused=request.reduction, further=True) for space in wanted]

    def _single_spaces(self) -> Iterator[Space]:
        """The planned ones, and those that failed obligations call for."""
        request, early = self.request, [space for space in self.spaces if not space.together]
        rest = [space for space in early[1:] if request.aim.stop_at_fault and not self._asks_more(space)]
        yield from (space for space in early if space not in rest)
        # One search within the user's bounds has everything that they allow.
        is_whole = request.bounds and self.spaces[-1].pursued is None
        if not (is_whole or request.aim.spaces):
            asked = replace(self.design, properties=self.properties)
            leads = plan.leads(asked, early, request.bounds, request.except_known)
            further = [replace(space, focused=request.reduction) for space in leads.spaces]
            self.spaces += further
            self.doubts = leads.doubts
            yield from further
        yield from rest

    def _asks_more(self, space: Space) -> bool:
        """Whether it asks a rule of the design's own that the first search does not."""
        first, own = self.spaces[0].features, self.design.own
        return any(usage.applies(name, space.features) and not usage.applies(name, first) for name in own)

    def _recorded(self, query: Query, answer: Answer) -> tuple[Query, Answer]:
        made = Search.of(query.space)
        self.searches.append(
            replace(
                made,
                states=answer.states,
                seconds=answer.seconds,
                finished=answer.finished,
                depth=answer.depth,
            )
        )
        self.printed += answer.printed
        return query, answer

    def _result(self, verdict: Verdict, trace: Trace | None = None, reason: str = "") -> Check:
        engine = "compiled" if self.executable else "tlc"
        result = Check(self.design.name, verdict, engine, [*self.properties], [*self.searches], trace, reason)
        result.caveats = [coverage.waiver(self.design)]
        met = {printed["met"] for printed in self.printed if "met" in printed}
        result.known_met = [name for number, name in enumerate(self.design.known) if number in met]
        return result

    def _holds(self) -> Check:
        design, result = self.design, self._result(Verdict.HOLDS)
        explored = [name for name in design.features if any(name in space.features for space in self.spaces)]
        fired = [printed for printed in self.printed if "fired" in printed]
        counts = set[int]().union(*(self.subject.noises(space.layout)["Transients"] for space in self.spaces))
        result.caveats = coverage.caveats(design, explored, counts) + self.remarks
        if result.known_met:
            result.caveats += coverage.known_issues(design, self.spaces)
        result.never_fired = coverage.never_fired(design, explored, fired)
        result.witnesses = coverage.witnesses(fired)
        result.not_covered = coverage.gaps(design, self.spaces) + coverage.unmet_pages(design, fired)
        result.doubts = self.doubts
        return result

    def _query(self, space: Space, **how: Any) -> Query:
        old = self.request.aim.departing_from
        runs = Runs.DEPARTING if old else Runs.ALL
        return Query(self.subject, space, self.properties, self.request.reduction, runs, old, **how)

    def _search(self, query: Query, tlc_workers: int | None = 1) -> Answer:
        timeout, progress = self.deadline - time.monotonic(), self._announce(query.space)
        if self.executable:
            return compiled.search(self.executable, query, timeout, self.workers, progress)
        return interpreted.search(query, timeout, tlc_workers, progress)

    def _search_each(self, queries: Sequence[Query]) -> Generator[Answer, None, None]:
        if not self.executable:
            return (self._shortest(query) for query in queries)
        timeout, progress = self.deadline - time.monotonic(), self._announce(queries[0].space)
        return compiled.search_each(self.executable, queries, timeout, self.workers, progress)

    def _shortest(self, query: Query) -> Answer:
        """Only with one worker is TLC sure to find a shortest trace."""
        space, request = query.space, self.request
        if query.each:
            return self._search(query)
        if space is self.long:
            answer, remark = interpreted.at_scale(
                query, request, self.deadline - time.monotonic(), self._announce(space)
            )
            self.remarks += ["what was reached or never fired is known only for the other searches"]
            self.remarks += filter(None, [remark])
        elif self.executable or request.workers == 1 or (space.is_small and request.reduction):
            return self._search(query)
        else:
            answer = self._search(query, request.workers)
        if answer.finished or answer.failure:
            return answer
        again = self._search(query)
        return (
            replace(again, finished=False, failure="TLC found a violation once, and not again")
            if again.finished
            else again
        )

    def _announce(self, space: Space) -> Callable[[str], None]:
        self.label = "searching " + ", ".join(
            f"{name} {count}" for name, count in space.layout.bounds.items()
        )
        if 0 < space.together < len(self.design.features):
            # In steps of a tenth, since a log gets a line for each change.
            tenths = 10 * len(self.searches) // len(self.spaces)
            self.label += f", {space.together} features at a time: {10 * tenths}% done"
        self.request.progress(self.label)
        return lambda counts: self.request.progress(f"{self.label}: {counts}")
