"""Sets each play on the patched kernel beside that on the unpatched one."""

from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from cowcheck.linux.review import playing
from cowcheck.linux.review.harms import Harm, Judged
from cowcheck.linux.review.leads import Divergences
from cowcheck.linux.review.playing import Play
from cowcheck.linux.review.result import Shift
from cowcheck.linux.review.suite import SuiteCase
from cowcheck.linux.review.workshop import Build
from cowcheck.systems.cow.scenario import Scenario

_SAMPLE, _REPLAYS = 8, 2


class Contrast:
    def __init__(self, first: Judged) -> None:
        # The first test of each guest gets what the kernel logged as it started.
        self._of_boot = {harm for harm in first.harms if harm.step < 0}
        self.differing: dict[str, list[SuiteCase]] = defaultdict(list)
        # For each property, the plays on the unpatched kernel that alone show it.
        self.gone: dict[str, list[tuple[Judged, Harm]]] = defaultdict(list)
        # The plays that only the unpatched kernel took to their end.
        self.cut_short: list[Judged] = []
        self.leads = Divergences()
        # The properties that the unpatched kernel has broken so far.
        self._usual: set[str] = set()

    def is_quiet(self, new: Judged) -> bool:
        """Whether it is harmless, whatever the unpatched kernel does."""
        return not new.failure and self._of_boot.issuperset(new.harms)

    def is_novel(self, new: Judged) -> bool:
        """Whether it has a kind of harm that Linux's own bugs have not shown."""
        return any(harm.property not in self._usual for harm in {*new.harms} - self._of_boot)

    def add(self, test: SuiteCase, usual: Play, play: Play) -> tuple[Judged, list[Harm]]:
        """With the harms that are new."""
        old, new = Judged(test.scenario, usual), Judged(test.scenario, play)
        before, after = ([harm for harm in each.harms if harm not in self._of_boot] for each in (old, new))
        self._usual |= {harm.property for harm in before}
        if harms := [harm for harm in after if harm not in before]:
            return new, harms
        if new.failure and not old.failure:
            self.cut_short.append(new)
        elif before and not after:
            self.gone[before[0].property].append((old, before[0]))
        else:
            self.leads.add(old, new)
            for what in _differences(old, new):
                self.differing[what].append(test)
        return new, []

    def shifts(self, old: Build, new: Build) -> list[Shift]:
        """A kernel differs from itself now and then. So a sample of each kind is played again on both."""
        samples = {
            what: tests[:: len(tests) // _SAMPLE + 1] for what, tests in sorted(self.differing.items())
        }
        tests = [test for sample in samples.values() for test in sample for _ in range(_REPLAYS)]
        with ThreadPoolExecutor(2) as pool:
            olds, news = pool.map(lambda kernel: [*playing.play(kernel, tests)], (old, new))
        again: dict[SuiteCase, list[dict[str, Scenario]]] = defaultdict(list)
        for test, before, after in zip(tests, olds, news, strict=True):
            again[test].append(_differences(Judged(test.scenario, before), Judged(test.scenario, after)))
        found = []
        for what, sample in samples.items():
            if steady := [
                again[test][0][what] for test in sample if all(what in each for each in again[test])
            ]:
                count = round(len(self.differing[what]) * len(steady) / len(sample))
                found.append(Shift(what, count, min(steady, key=lambda each: len(each.steps))))
        return found


def _differences(old: Judged, new: Judged) -> dict[str, Scenario]:
    """Each with the scenario up to the first step at which it shows."""
    found = {}
    for what in () if old.failure or new.failure else new.costs:
        if more := sum(new.costs[what]) - sum(old.costs[what]):
            step = next(at for at, count in enumerate(new.costs[what]) if count != old.costs[what][at])
            steps = new.scenario.steps[: step + 1]
            found[f"{'more' if more > 0 else 'fewer'} {what}"] = replace(new.scenario, steps=steps)
    return found
