"""Sets each play on the patched kernel beside that on the unpatched one."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from cowcheck.linux.review.baseline import Baseline
from cowcheck.linux.review.harms import Harm, Judged
from cowcheck.linux.review.playing import Play
from cowcheck.linux.review.result import Shift
from cowcheck.linux.review.suite import Trial
from cowcheck.systems.cow.scenario import Scenario


class Contrast:
    def __init__(self, tests: Sequence[Trial], baseline: Baseline) -> None:
        self._tests, self._baseline = tests, baseline
        # The first test of each guest gets what the kernel logged as it started.
        self._of_boot = {harm for harm in Judged(tests[0].scenario, baseline.play(0)).harms if harm.step < 0}
        self._differing: dict[str, list[Scenario]] = defaultdict(list)
        # For each property, the plays on the unpatched kernel that alone show it.
        self.gone: dict[str, list[tuple[Judged, Harm]]] = defaultdict(list)
        # The plays that only the unpatched kernel took to their end.
        self.cut_short: list[Judged] = []

    def add(self, number: int, play: Play) -> tuple[Judged, list[Harm]]:
        """With the harms that are new."""
        scenario = self._tests[number].scenario
        old, new = Judged(scenario, self._baseline.play(number)), Judged(scenario, play)
        before, after = ([harm for harm in each.harms if harm not in self._of_boot] for each in (old, new))
        if harms := [harm for harm in after if harm not in before]:
            return new, harms
        if new.failure and not old.failure:
            self.cut_short.append(new)
        elif before and not after:
            self.gone[before[0].property].append((old, before[0]))
        elif not old.failure:
            self._compare_costs(old, new)
        return new, []

    def _compare_costs(self, old: Judged, new: Judged) -> None:
        for what, counts in new.costs.items():
            if more := sum(counts) - sum(old.costs[what]):
                step = next(at for at, count in enumerate(counts) if count != old.costs[what][at])
                example = replace(new.scenario, steps=new.scenario.steps[: step + 1])
                self._differing[f"{'more' if more > 0 else 'fewer'} {what}"].append(example)

    @property
    def differences(self) -> list[Shift]:
        return [
            Shift(what, len(examples), min(examples, key=lambda each: len(each.steps)))
            for what, examples in sorted(self._differing.items())
        ]
