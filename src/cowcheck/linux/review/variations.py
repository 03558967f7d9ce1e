"""Varies a plot in ways that the model's classes, with their two pages and two traits, do not tell apart."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from random import Random

from cowcheck.linux.review import probes, selection
from cowcheck.linux.review.probes import Plot
from cowcheck.systems.cow.operations import OPERATIONS
from cowcheck.systems.cow.scenario import BLOCK, MTHP_PAGES, PMD_MAPPED, TRACKING_STYLES, Scenario, Step
from cowcheck.systems.cow.variants import FILES, VARIANTS, Variant

# A fault may do its harm only in a later step, such as one that trusts a bit which has gone astray.
_SEQUELS = [
    *selection.STEPS,
    *(
        Step("parent", each.verb, how=each.how)
        for each in OPERATIONS.values()
        if each.how == "all" or each.verb == "call"
    ),
    *[Step("parent", "fork", name="heir"), Step("parent", "swapout"), Step("parent", "write")] * 3,
]
_LAST_PAGES = {"mthp": MTHP_PAGES - 1} | dict.fromkeys(PMD_MAPPED, BLOCK - 1)
# After one of these, the steps of another plot would find no page.
_ENDING = ("unmap", "exit", "remap", "move")


def _renamed(steps: Sequence[Step], suffix: str) -> list[Step]:
    """With children and references of their own."""
    return [
        replace(
            step, actor=step.actor + suffix * (step.actor != "parent"), name=step.name and step.name + suffix
        )
        for step in steps
    ]


def _actors(steps: Sequence[Step]) -> list[str]:
    return ["parent", "parent", *(step.name for step in steps if step.verb == "fork")]


class Varier:
    """The same calls always get the same variations."""

    def __init__(self, any_plot: Callable[[Random], Plot]) -> None:
        self.dice, self._any_plot = Random(1), any_plot

    def _one_in(self, count: int) -> bool:
        return not self.dice.randrange(count)

    def varied(self, plot: Plot, favoured: Sequence[Variant]) -> Scenario:
        """It has most of the favoured variants, and a few others."""
        plot = self._widened(self._on_both_pages(plot))
        for change in (self._with_history, self._interrupted, self._crowded, self._mirrored):
            plot = change(plot) if self._one_in(4) else plot
        plot = self._continued(plot, self.dice.choice([0, 0, 1, 1, 2]))
        plot = plot.tracked(self.dice.choice(["wide", *TRACKING_STYLES]))
        plot = self._elsewhere(plot)
        toggled = {each.name for each in plot.bearing if self._one_in(8 if each.stands_alone else 4)}
        plot = plot.under([each for each in plot.bearing if (each.name in toggled) != (each in favoured)])
        # A file's collapse comes only with its variant, too late for one that bears on that step.
        if plot.has_huge_file and VARIANTS["awaited"] not in plot.variants and self._one_in(4):
            plot = replace(plot, variants=(*plot.variants, VARIANTS["awaited"]))
        return self._probed(plot.one_way(self._one_in(2)) if self._one_in(2) else plot)

    def pursued(self, lead: Scenario) -> Scenario:
        """Goes on from a state in which two kernels differ."""
        pages = (*dict.fromkeys([lead.steps[-1].page, *lead.pages[:2]]),)
        plot = Plot(lead.memory, (*lead.steps,), pages, variants=lead.variants, blank=(1, *lead.pages))
        if self._one_in(3):
            places = dict(enumerate(self.dice.choices(pages, k=2)))
            sequel = (step.at(places) for step in self._any_plot(self.dice).steps)
            plot = replace(plot, steps=(*plot.steps, *_renamed([*sequel], "c")))
        return self._probed(self._continued(plot, self.dice.randint(1, 3)))

    def _probed(self, plot: Plot) -> Scenario:
        return probes.probed(replace(plot, touching=self._one_in(3), children_first=self._one_in(2)))

    def _on_both_pages(self, plot: Plot) -> Plot:
        odds = self.dice.choice([1, 1, 2])
        return plot if self._one_in(2) else plot.on_both_pages(lambda _: self._one_in(odds))

    def _widened(self, plot: Plot) -> Plot:
        """The last step, and now and then another, may take every page in one call."""
        *way, last = plot.steps
        steps = [probes.on_all(each) if self._one_in(8) else each for each in way]
        return replace(plot, steps=(*steps, probes.on_all(last) if self._one_in(3) else last))

    def _with_history(self, plot: Plot) -> Plot:
        """The same steps or others come first, perhaps on zeroes, and may leave something that misleads."""
        earlier = plot if self._one_in(2) else self._any_plot(self.dice)
        kept = [step for step in earlier.steps if step.actor != "parent" or step.verb not in _ENDING]
        renewal = [
            Step("parent", verb, page)
            for page in plot.pages
            for verb in ("read", "write")
            if not self._one_in(3)
        ]
        blank = plot.pages * (plot.memory not in FILES and self._one_in(2))
        return replace(plot, steps=(*_renamed(kept, "a"), *renewal, *plot.steps), blank=blank)

    def _interrupted(self, plot: Plot) -> Plot:
        """With any step before the last, which may part a large folio or add a trait."""
        at = self.dice.randrange(len(plot.steps))
        way = plot.steps[:at]
        step = self._somewhere(self.dice.choice([*_SEQUELS, *selection.ACCESSES]), way, (0, 1))
        step, last = replace(step, name=step.name and f"early{step.name}"), plot.steps[-1]
        if step.verb in _ENDING and step.mapping == last.mapping:
            return plot
        return replace(plot, steps=(*way, step, *plot.steps[at:]))

    def _crowded(self, plot: Plot) -> Plot:
        """With two more children, of which one may leave again before the last step."""
        *way, last = plot.steps
        at = self.dice.randint(0, len(way))
        forks = [
            Step("parent", "fork", name="first"),
            Step(self.dice.choice(["parent", "first"]), "fork", name="second"),
        ]
        leaving = [
            Step(name, "exit") for name in self.dice.sample(["first", "second"], self.dice.randint(0, 2))
        ]
        return replace(plot, steps=(*way[:at], *forks, *way[at:], *leaving, last))

    def _mirrored(self, plot: Plot) -> Plot:
        """With a mirror of each page, which the last step must tell of what it changes."""
        *way, last = plot.steps
        write = self._one_in(2)
        mirrors = [Step(last.actor, "mirror", page, name=f"eye{page}", write=write) for page in (0, 1)]
        return replace(plot, steps=(*way, *mirrors, last))

    def _continued(self, plot: Plot, count: int) -> Plot:
        """With so many more steps, and perhaps an access in any of the ways that a program has."""
        more = [
            *self.dice.choices(_SEQUELS, k=count),
            *self.dice.choices(selection.ACCESSES, k=self._one_in(2)),
        ]
        steps = [*plot.steps]
        for step in more:
            steps.append(self._somewhere(step, steps, plot.pages))
        if any(step.verb == "lazyfree" for step in steps):
            steps += [Step(self.dice.choice(_actors(steps)), "reclaim", page) for page in plot.pages]
        return replace(plot, steps=tuple(steps))

    def _somewhere(self, step: Step, way: Sequence[Step], pages: Sequence[int]) -> Step:
        return replace(step.at({0: self.dice.choice(pages)}), actor=self.dice.choice(_actors(way)))

    def _elsewhere(self, plot: Plot) -> Plot:
        """An index into a range may be right at its start, and wrong in the middle or at its end."""
        if not (last := _LAST_PAGES.get(plot.memory)):
            plot = plot.swapped() if self._one_in(3) else plot
            return replace(plot, pages=plot.pages[:: self.dice.choice([1, -1])])
        places = dict(enumerate(self.dice.choice([(0, 1), (1, 0), (0, last), (last, 0), (1, 2), (last, 2)])))
        pages = (*self.dice.sample([*places.values()], 2),)
        steps = tuple(step.at(places) for step in plot.steps)
        # A walk must stop at the end of a huge page, though its range goes on.
        neighbour = [Step("parent", "map", BLOCK, how="anon"), Step("parent", "write", BLOCK)]
        beside = neighbour * (BLOCK - 1 in pages and self._one_in(2))
        return replace(plot, steps=(*beside, *steps), pages=pages, blank=pages * bool(plot.blank))
