"""New ways to a known issue: runs of a changed design that end in its harm, which the old one survives."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from cowcheck.core import usage
from cowcheck.core.errors import NoAnswer
from cowcheck.core.model import Design, Issue
from cowcheck.core.result import Trace
from cowcheck.core.rules import Rule
from cowcheck.core.space import Space, growth
from cowcheck.core.vocabulary import HARMS, PAGE_KINDS, RULES, TWO_PAGE_FEATURES
from cowcheck.host import process
from cowcheck.smt.cop import changes, excuses
from cowcheck.systems.cow import programs, scenario
from cowcheck.systems.cow.playing.play import play
from cowcheck.systems.cow.search import compiled, counterexamples, plan
from cowcheck.systems.cow.search.query import Fault, Query, Subject

_MOST_STEPS = 10
# Longer ways are too many to try each.
_FEW_STEPS = 5

Way = tuple[Query, Fault]


@dataclass(frozen=True)
class _Goal:
    """The harm of an issue, by way of these features."""

    issue: str
    features: frozenset[str]
    # A rule and an answer, which the way may use only where the old rule does not give it.
    barred: tuple[str, bool] | None = None


@dataclass(frozen=True)
class Outline:
    """What to search for, and the sets of features that show the change."""

    goals: list[_Goal]
    touched: list[frozenset[str]]


def outline(old: Design, new: Design) -> Outline:
    touched = list(dict.fromkeys(map(frozenset, _features_of_changes(old, new))))
    issues = filter(excuses.of(new).get, usage.issues(new))
    return Outline([_Goal(issue, base) for issue in issues for base in _bases(new, issue, touched)], touched)


def new_ways(old: Design, new: Design, planned: Outline, timeout: float) -> dict[str, Trace] | None:
    """For the issues that both have, where small searches find one. None without the compiled engine."""
    deadline = time.monotonic() + timeout
    if not (executable := programs.find(programs.search(), timeout)):
        return None
    finder = _Finder(old, new, executable, deadline)
    return {name: finder.best(ways) for name, ways in finder.ways(planned).items()}


class _Finder:
    def __init__(self, old: Design, new: Design, executable: Path, deadline: float) -> None:
        self.old, self.new, self.executable, self.deadline = old, new, executable, deadline
        self.broken = excuses.of(new)
        self.subjects: dict[object, Subject] = {}

    def ways(self, planned: Outline) -> dict[str, list[Way]]:
        # Further features only add ways, so the old one without them limits how far to look.
        old_ways = self._old_ways(planned.goals)
        found = self._sooner(old_ways, planned.touched)
        left = {goal: way for goal, way in old_ways.items() if goal.issue not in found}
        return found | self._as_soon(left, planned.touched)

    def best(self, ways: Sequence[Way]) -> Trace:
        """The shortest of the ways, or one like it that a kernel can take."""
        query, fault = min(ways, key=lambda way: _steps(way[1]))
        for taker in counterexamples.TAKERS:
            detour = 0 if query.every else counterexamples.DETOUR
            again = replace(query, taker=taker, most_steps=_steps(fault) + detour)
            if playable := self._new_ways([again]):
                return counterexamples.told(again, playable[again])
        return counterexamples.told(query, fault)

    def _sooner(
        self, bases: dict[_Goal, Fault | None], touched: Sequence[frozenset[str]]
    ) -> dict[str, list[Way]]:
        """For each issue, the new ways for which the same search of the old design has none as short."""
        old_ways = bases | self._old_ways(
            [each for goal, way in bases.items() for each in self._barring(goal, way)]
        )
        # With no way to beat, precopy may as well start from the simplest page: see Focus.tla.
        bystander = {"zero"} if self.new.precopies else set()
        limits = {
            replace(goal, features=goal.features.union(some, () if way else bystander)): (
                _steps(way) - 1 if way else _MOST_STEPS
            )
            for goal, way in old_ways.items()
            for some in touched
        }
        asked = {goal: self._asking(self.new, goal, limit) for goal, limit in limits.items() if limit}
        ways = self._new_ways(asked.values())
        rivals = {
            goal: self._asking(self.old, goal, _steps(ways[query]))
            for goal, query in asked.items()
            if query in ways
        }
        as_short = self._faults(rivals.values())
        sooner = defaultdict(list)
        for goal in (goal for goal, rival in rivals.items() if rival not in as_short):
            sooner[goal.issue].append((asked[goal], ways[asked[goal]]))
        return sooner

    def _as_soon(
        self, bases: dict[_Goal, Fault | None], touched: Sequence[frozenset[str]]
    ) -> dict[str, list[Way]]:
        """Where the change is to an issue's own step, every short way is tried on the old design."""
        asked = {}
        for goal in (each for each in bases if _changes_step(self.old, self.new, each.issue)):
            way = bases[goal]
            steps = min(_steps(way), _FEW_STEPS) if way else _FEW_STEPS
            for some in touched:
                query = self._asking(self.new, replace(goal, features=goal.features | some), steps)
                asked[replace(query, space=replace(query.space, further=True), every=True)] = goal.issue
        found = defaultdict(list)
        for query, fault in self._new_ways(asked).items():
            found[asked[query]].append((query, fault))
        return found

    def _old_ways(self, goals: Sequence[_Goal]) -> dict[_Goal, Fault | None]:
        asked = {goal: self._asking(self.old, goal, _MOST_STEPS) for goal in goals}
        found = self._faults(asked.values())
        return {goal: found[query][0] if query in found else None for goal, query in asked.items()}

    def _barring(self, goal: _Goal, way: Fault | None) -> Iterator[_Goal]:
        """An old way hides those that need one of its answers on another page, where that answer is new."""
        decisions = (made for state in way.trace for made in state["last"]["decisions"]) if way else ()
        for rule, answer in sorted({(made["rule"], made["answer"]) for made in decisions}):
            if changes.says_more_often(self.new, rule, answer, self.old.rules[rule]):
                yield replace(goal, barred=(rule, answer))

    def _asking(self, design: Design, goal: _Goal, steps: int) -> Query:
        broken, lifted = self.broken[goal.issue], usage.issues_of_step(design, goal.issue)
        if (key := (design is self.new, lifted, goal.barred and (goal.barred, broken))) not in self.subjects:
            if goal.barred:
                # A search stops at a known issue.
                rule, answer = goal.barred
                bar = Issue("", rule, answer, Rule(True), breaks=broken, decided_by=self.old.rules[rule])
                design = replace(design, known={**design.known, "": bar})
            self.subjects[key] = Subject(design, except_known=True).without(lifted)
        properties = tuple(each for each in broken if each in HARMS) or broken
        space = _space(self.new, goal.issue, goal.features)
        return Query(self.subjects[key], space, properties, most_steps=steps)

    def _faults(self, queries: Iterable[Query]) -> dict[Query, list[Fault]]:
        """Of those that have any. The issues of one step ask much the same."""
        distinct = sorted(dict.fromkeys(queries), key=_guess_of_size, reverse=True)
        timeout, cores = self.deadline - time.monotonic(), process.cores()
        answers = list(compiled.search_each(self.executable, distinct, timeout, cores, at_once=cores + 1))
        if failure := next((answer.failure for answer in answers if answer.failure), ""):
            raise NoAnswer(failure)
        return {query: each.faults for query, each in zip(distinct, answers, strict=True) if each.faults}

    def _new_ways(self, queries: Iterable[Query]) -> dict[Query, Fault]:
        """For each, the first fault whose run does no harm on the old design."""
        ways = [(query, fault) for query, faults in self._faults(queries).items() for fault in faults]
        scenarios = [counterexamples.as_scenario(*way) for way in ways]
        played = play(self.old, scenarios, self.deadline - time.monotonic())
        return dict(reversed([way for way, run in zip(ways, played, strict=True) if not run.violated]))


def _changes_step(old: Design, new: Design, issue: str) -> bool:
    """Whether a rule of the issue's place in Linux differs, or an option, which may bear on any step."""
    place = RULES[new.known[issue].rule].linux
    changed = (name for name in new.rules if old.rules[name] != new.rules[name])
    return old.options != new.options or any(RULES[name].linux == place for name in changed)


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


def _guess_of_size(query: Query) -> tuple[int, float]:
    return query.most_steps, growth(query.space.features)


def _steps(fault: Fault) -> int:
    return len(fault.trace) - 1


def _bases(design: Design, name: str, touched: Sequence[frozenset[str]]) -> Iterator[frozenset[str]]:
    """The features of the issue's example, and those without each in turn, which cuts off the old way."""
    issue = design.known[name]
    usual = scenario.example(issue.example).features if issue.example else {"pins", "get"}
    most = _space(design, name, frozenset(usual).union(*touched)).features
    for lacking in [None, *sorted(usual)]:
        if changes.may_meet(replace(design, features=tuple(each for each in most if each != lacking)), issue):
            yield frozenset(each for each in usual if each != lacking)


def _space(design: Design, issue: str, some: frozenset[str]) -> Space:
    wanted = usage.with_needs(design.known[issue].rule, set(some), design)
    features = tuple(each for each in design.features if each in wanted)
    layout = plan.TWO_PAGES if wanted & set(TWO_PAGE_FEATURES) or design.precopies else plan.SMALLEST
    space = Space(layout, features, focused=True, pursued=(), zeroed=_needs_zeroes(design.known[issue]))
    return plan.filled(design, space)


def _needs_zeroes(issue: Issue) -> bool:
    steps = scenario.example(issue.example).steps if issue.example else []
    return any(step.verb == "write" and step.value == 0 for step in steps)
