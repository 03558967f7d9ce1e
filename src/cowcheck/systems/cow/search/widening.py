"""New ways to a known issue: runs of a changed design that end in its harm, which the old one survives."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from cowcheck.core import usage
from cowcheck.core.errors import NoAnswer
from cowcheck.core.model import Design
from cowcheck.core.result import Trace
from cowcheck.core.space import Space, growth
from cowcheck.core.vocabulary import HARMS, PAGE_KINDS, TWO_PAGE_FEATURES
from cowcheck.host import process
from cowcheck.smt.cop import changes, excuses
from cowcheck.systems.cow import programs, scenario
from cowcheck.systems.cow.playing.play import play
from cowcheck.systems.cow.search import compiled, counterexamples, plan
from cowcheck.systems.cow.search.query import Fault, Query, Subject

_MOST_STEPS = 10

Way = tuple[Query, Fault]


def new_ways(old: Design, new: Design, timeout: float) -> dict[str, Trace] | None:
    """For the issues that both have, where small searches find one. None without the compiled engine."""
    deadline = time.monotonic() + timeout
    if not (executable := programs.find(programs.search(), timeout)):
        return None
    finder = _Finder(old, new, executable, deadline)
    touched = list(dict.fromkeys(map(frozenset, _features_of_changes(old, new))))
    found = {name: finder.best(name, touched) for name in filter(excuses.of(new).get, usage.issues(new))}
    return {name: trace for name, trace in found.items() if trace}


class _Finder:
    def __init__(self, old: Design, new: Design, executable: Path, deadline: float) -> None:
        self.old, self.new, self.executable, self.deadline = old, new, executable, deadline
        self.before, self.after = Subject(old, except_known=True), Subject(new, except_known=True)

    def best(self, issue: str, touched: Sequence[frozenset[str]]) -> Trace | None:
        """The shortest new way, or one like it that a kernel can take."""
        if not (shortest := self._survived(self._sooner(issue, touched))):
            return None
        query, fault = shortest
        for taker in counterexamples.TAKERS:
            again = replace(query, taker=taker, most_steps=_steps(fault) + counterexamples.DETOUR)
            if playable := self._survived([(again, each) for each in self._faults([again])[0]]):
                return counterexamples.told(*playable)
        return counterexamples.told(query, fault)

    def _sooner(self, issue: str, touched: Sequence[frozenset[str]]) -> list[Way]:
        """The ways for which the same search of the old design has none as short."""
        broken = excuses.of(self.new)[issue]
        properties = tuple(each for each in broken if each in HARMS) or broken
        was, now = self.before.without(issue), self.after.without(issue)

        def asking(subject: Subject, features: frozenset[str], steps: int) -> Query:
            return Query(subject, _space(self.new, issue, features), properties, most_steps=steps)

        # Further features only add ways, so the old one without them limits how far to look.
        bases = list(_bases(self.new, issue))
        old_ways = self._faults([asking(was, base, _MOST_STEPS) for base in bases])
        limits = [_steps(found[0]) - 1 if found else _MOST_STEPS for found in old_ways]
        wanted = {base | some: limit for base, limit in zip(bases, limits, strict=True) for some in touched}
        queries = [asking(now, features, limit) for features, limit in wanted.items() if limit]
        ways = [
            (query, found[0]) for query, found in zip(queries, self._faults(queries), strict=True) if found
        ]
        as_short = self._faults(
            [replace(query, subject=was, most_steps=_steps(fault)) for query, fault in ways]
        )
        return [way for way, found in zip(ways, as_short, strict=True) if not found]

    def _faults(self, queries: Sequence[Query]) -> list[list[Fault]]:
        timeout = self.deadline - time.monotonic()
        answers = list(compiled.search_each(self.executable, queries, timeout, process.cores()))
        if failure := next((answer.failure for answer in answers if answer.failure), ""):
            raise NoAnswer(failure)
        return [answer.faults for answer in answers]

    def _survived(self, ways: Sequence[Way]) -> Way | None:
        """The shortest of those that do no harm on the old design."""
        scenarios = [scenario.parse(counterexamples.told(*way).scenario, "a new way") for way in ways]
        played = play(self.old, scenarios, self.deadline - time.monotonic())
        harmless = (way for way, run in zip(ways, played, strict=True) if not run.violated)
        return min(harmless, key=lambda way: _steps(way[1]), default=None)


def _features_of_changes(old: Design, new: Design) -> Iterator[set[str]]:
    """A few that show the change: for each option, and for each kind of page on which a rule differs."""
    for name in (name for name in new.options if old.options[name] != new.options[name]):
        yield usage.with_needs(name, set(), new)
    for name in (name for name in new.rules if old.rules[name] != new.rules[name]):
        for kind in PAGE_KINDS:
            if changes.differs(new, name, old.rules[name], new.features, kind):
                yield _fewest_features(old, new, name, kind)


def _fewest_features(old: Design, new: Design, rule: str, kind: str) -> set[str]:
    of_kind = [name for name in PAGE_KINDS[kind][0] if name in new.features]
    least = usage.with_needs(rule, set(of_kind[:1]), new)
    if changes.differs(new, rule, old.rules[rule], tuple(sorted(least)), kind):
        return least
    features = set(new.features)
    for spare in sorted(features - least, key=lambda each: (-growth([each]), each)):
        if changes.differs(new, rule, old.rules[rule], tuple(sorted(features - {spare})), kind):
            features.remove(spare)
    return features


def _steps(fault: Fault) -> int:
    return len(fault.trace) - 1


def _bases(design: Design, name: str) -> Iterator[frozenset[str]]:
    """The features of the issue's example, and those without each in turn, which cuts off the old way."""
    issue = design.known[name]
    usual = scenario.parse(issue.example, name).features if issue.example else {"pins", "get"}
    for lacking in [None, *sorted(usual)]:
        others = tuple(each for each in design.features if each != lacking)
        if changes.may_meet(replace(design, features=others), issue):
            yield frozenset(each for each in usual if each != lacking)


def _space(design: Design, issue: str, some: frozenset[str]) -> Space:
    wanted = usage.with_needs(design.known[issue].rule, set(some), design)
    features = tuple(each for each in design.features if each in wanted)
    layout = plan.TWO_PAGES if wanted & set(TWO_PAGE_FEATURES) or design.precopies else plan.SMALLEST
    return plan.filled(design, Space(layout, features, focused=True, pursued=()))
