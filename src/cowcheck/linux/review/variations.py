"""Varies a plot in ways that the model's classes, with their two pages and two traits, do not tell apart."""

from dataclasses import replace
from random import Random

from cowcheck.linux.review import probes, selection
from cowcheck.linux.review.probes import Plot
from cowcheck.systems.cow.operations import OPERATIONS, Actor, Operands
from cowcheck.systems.cow.scenario import BLOCK, MTHP_PAGES, PMD_MAPPED, TRACKING_STYLES, Scenario, Step

# A fault may do its harm only in a later step, such as one that trusts a bit which has gone astray.
_SEQUELS = [
    Step("parent", each.verb, how=each.how)
    for each in OPERATIONS.values()
    if Actor.PROCESS in each.by and (each.weight or (each.scenario_only and each.every_page))
    if each.operands in (Operands.NONE, Operands.TRACKING)
    and each.verb != "fault"
    and "start" not in each.how
] + [Step("parent", "fork", name="heir")] * 4
_LAST_PAGES = {"mthp": MTHP_PAGES - 1} | dict.fromkeys(PMD_MAPPED, BLOCK - 1)


def of(plot: Plot, dice: Random) -> Scenario:
    return probes.probed(_Varier(dice).varied(plot))


def _on_all(step: Step) -> Step:
    name = step.operation.name.removesuffix(" whole").removesuffix(" huge")
    wide = OPERATIONS.get(f"{name} all") if name != "unmap" else None
    return replace(step, how=wide.how, page=0) if wide else step


class _Varier:
    def __init__(self, dice: Random) -> None:
        self._dice = dice

    def _one_in(self, count: int) -> bool:
        return not self._dice.randrange(count)

    def varied(self, plot: Plot) -> Plot:
        plot = self._continued(self._widened(self._on_both_pages(plot)))
        plot = plot.tracked(self._dice.choice(["wide", *TRACKING_STYLES]))
        plot = self._elsewhere(plot)
        plot = plot.under([each for each in plot.bearing if self._one_in(4)])
        return replace(
            plot.one_way(self._one_in(2)) if self._one_in(2) else plot,
            touching=self._one_in(3),
            children_first=self._one_in(2),
        )

    def _on_both_pages(self, plot: Plot) -> Plot:
        """The model has a second small page only stand by. Here it may take some of the steps too."""
        uses_both = len(plot.pages) > 1 or any(step.target is not None for step in plot.steps)
        if uses_both or plot.memory == "hugetlb" or self._one_in(2):
            return plot
        odds, steps = self._dice.choice([1, 1, 2]), []
        for step in plot.steps:
            steps.append(step)
            if not (step.by_reference or step.operation.every_page or "start" in step.how) and self._one_in(
                odds
            ):
                steps.append(replace(step, page=1 - step.page, name=step.name and f"{step.name}b"))
        alike = any(step.verb == "merge" for step in steps)
        return replace(plot, steps=tuple(steps), pages=(0, 1), alike=alike)

    def _widened(self, plot: Plot) -> Plot:
        """The last step, and now and then another, may take every page in one call."""
        *way, last = plot.steps
        steps = [_on_all(each) if self._one_in(8) else each for each in way]
        return replace(plot, steps=(*steps, _on_all(last) if self._one_in(3) else last))

    def _continued(self, plot: Plot) -> Plot:
        """With another step, and an access in any of the ways that a program has."""
        actors = ["parent", "parent", *(step.name for step in plot.steps if step.verb == "fork")]
        more = [self._dice.choice(some) for some in (_SEQUELS, selection.ACCESSES) if self._one_in(2)]
        steps = [*plot.steps]
        for step in more:
            page = self._dice.choice(plot.pages)
            steps.append(replace(step.at({0: page}), actor=self._dice.choice(actors)))
        if any(step.verb == "lazyfree" for step in steps):
            steps += [Step(self._dice.choice(actors), "reclaim", page) for page in plot.pages]
        return replace(plot, steps=tuple(steps))

    def _elsewhere(self, plot: Plot) -> Plot:
        """An index into a large folio may be right at its start, and wrong in the middle or at its end."""
        if not (last := _LAST_PAGES.get(plot.memory)):
            return replace(plot, pages=plot.pages[:: self._dice.choice([1, -1])])
        places = dict(enumerate(self._dice.choice([(0, 1), (1, 0), (0, last), (last, 0), (1, 2), (last, 2)])))
        pages = self._dice.sample([*places.values()], 2)
        return replace(plot, steps=tuple(step.at(places) for step in plot.steps), pages=tuple(pages))
