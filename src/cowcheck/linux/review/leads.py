"""The states in which the patched kernel differs from the unpatched one, with no harm so far."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import replace
from itertools import cycle
from random import Random

from cowcheck.linux.conform.transcript import Flag, Observation
from cowcheck.linux.review.harms import Judged
from cowcheck.systems.cow.scenario import Scenario

# The others come and go with the time that a step takes.
_STEADY = sum(Flag)


class Divergences:
    def __init__(self) -> None:
        # The ways to them, by the last step and by what differs after it.
        self._kinds: dict[Hashable, list[Scenario]] = defaultdict(list)

    def add(self, old: Judged, new: Judged) -> None:
        steps = new.scenario.steps
        states = zip(steps, old.transcript.observations[1:], new.transcript.observations[1:], strict=False)
        for count, (step, before, after) in enumerate(states, 1):
            if difference := _difference(before, after):
                self._kinds[step.operation.name, difference].append(
                    replace(new.scenario, steps=steps[:count])
                )
                return

    def drawn(self) -> Iterator[Scenario]:
        """Each kind in turn, without end if there is any."""
        dice = Random(1)
        return (dice.choice(ways) for ways in cycle(sorted(self._kinds.values(), key=len, reverse=True)))


def _difference(old: Observation, new: Observation) -> frozenset[Hashable]:
    """Each kernel has frames and slots of its own."""
    pairs = ((page, new.pages.get(holder, page)) for holder, page in old.pages.items())
    changes = {
        ((was.flags ^ now.flags) & _STEADY, now.folio_pages - was.folio_pages, now.refcount != was.refcount)
        for was, now in pairs
    }
    return frozenset(changes - {(0, 0, False)})
