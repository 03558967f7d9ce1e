"""New ways to a known issue: runs of a changed design that end in its harm, which the old one survives."""

import time
from collections.abc import Iterator
from dataclasses import replace

from cowcheck.core import usage
from cowcheck.core.errors import NoAnswer
from cowcheck.core.model import Design
from cowcheck.core.result import Trace
from cowcheck.core.space import Space, growth
from cowcheck.core.vocabulary import HARMS, TWO_PAGE_FEATURES
from cowcheck.smt.cop import changes, excuses
from cowcheck.systems.cow import programs, scenario
from cowcheck.systems.cow.playing.play import play
from cowcheck.systems.cow.search import compiled, counterexamples, plan
from cowcheck.systems.cow.search.query import Fault, Query, Subject

_MOST_STEPS = 10


def new_ways(old: Design, new: Design, timeout: float) -> dict[str, Trace] | None:
    """For the issues that both have, where a few small searches find one. None without the compiled engine.

    A way is new if the same search of the old design has none as short.
    """
    deadline = time.monotonic() + timeout
    if not (executable := programs.find(programs.search(), timeout)):
        return None

    def faults(query: Query) -> list[Fault]:
        answer = compiled.search(executable, query, deadline - time.monotonic())
        if answer.failure:
            raise NoAnswer(answer.failure)
        return answer.faults

    before, after = Subject(old, except_known=True), Subject(new, except_known=True)
    touched, broken, found = [*_features_of_changes(old, new)], excuses.of(new), []
    for name in filter(broken.get, usage.issues(new)):
        properties = tuple(each for each in broken[name] if each in HARMS) or broken[name]
        was, now = before.without(name), after.without(name)
        for space in dict.fromkeys(each for features in touched for each in _spaces(new, name, features)):
            query = Query(now, space, properties, most_steps=_MOST_STEPS)
            for fault in faults(query):
                if not faults(replace(query, subject=was, most_steps=len(fault.trace) - 1)):
                    found.append((name, counterexamples.told(query, fault)))
    found.sort(key=lambda each: -len(each[1].steps))
    scenarios = [scenario.parse(trace.scenario, name) for name, trace in found]
    played = play(old, scenarios, deadline - time.monotonic())
    return {name: trace for (name, trace), run in zip(found, played, strict=True) if not run.violated}


def _features_of_changes(old: Design, new: Design) -> Iterator[set[str]]:
    """For each rule and option that has changed, a few features with which that shows."""
    for name in (name for name in new.options if old.options[name] != new.options[name]):
        yield usage.with_needs(name, set(), new)
    for name in (name for name in new.rules if changes.differs(new, name, old.rules[name], new.features)):
        least = usage.with_needs(name, set(), new)
        if changes.differs(new, name, old.rules[name], tuple(least)):
            yield least
            continue
        features = set(new.features)
        for spare in sorted(features - least, key=lambda each: (-growth([each]), each)):
            if changes.differs(new, name, old.rules[name], tuple(features - {spare})):
                features.remove(spare)
        yield features


def _spaces(design: Design, name: str, touched: set[str]) -> Iterator[Space]:
    """With the features of the issue's example, and without each in turn, which cuts off the old way."""
    issue = design.known[name]
    usual = scenario.parse(issue.example, name).features if issue.example else {"pins", "get"}
    for lacking in [None, *sorted(usual)]:
        wanted = usage.with_needs(issue.rule, (usual - {lacking}) | touched, design)
        features = tuple(each for each in design.features if each in wanted)
        layout = plan.TWO_PAGES if wanted & set(TWO_PAGE_FEATURES) or design.precopies else plan.SMALLEST
        yield plan.filled(design, Space(layout, features, focused=True, pursued=()))
