"""Makes some steps a scenario: distinct data first, and at the end a probe that would show any harm."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count

from cowcheck.core.errors import BadInput, Location
from cowcheck.linux.conform import program
from cowcheck.linux.review.classes import Crossing
from cowcheck.systems.cow.operations import OPERATIONS, Operands
from cowcheck.systems.cow.scenario import BLOCK, MEMORIES, MTHP_PAGES, PMD_MAPPED, Draft, Scenario, Step, twin
from cowcheck.systems.cow.variants import FILES, VARIANTS, Variant

_EMPTYING = {"dontneed", "lazyfree", "wipeonfork", "move", "swapout"}
_FILLER = "filler"


@dataclass(frozen=True)
class Plot:
    """What happens in between. A step that stores 0 gets a value of its own."""

    memory: str
    steps: tuple[Step, ...]
    # Those that the probe writes to, in its order. The first two get data in any case.
    pages: tuple[int, ...]
    # Whether all pages start with one value, so that KSM can merge them.
    alike: bool = False
    # Whether the probe's first fault on each page is a write fault.
    touching: bool = False
    children_first: bool = False
    variants: tuple[Variant, ...] = ()
    # The pages that get no data first.
    blank: tuple[int, ...] = ()

    @property
    def bearing(self) -> list[Variant]:
        """The variants that may send it another way through a kernel."""
        # The probe writes. It also reads, which matters where an entry can be empty or swapped out.
        verbs = {"write", *(step.verb for step in self.steps)}
        verbs |= {"read"} if verbs & _EMPTYING or self.memory in FILES else set()
        return [
            each
            for each in VARIANTS.values()
            if each.is_safe and each.needs in {"", *verbs} and verbs.isdisjoint(each.excludes_verbs)
            if (not each.verbs or verbs & {*each.verbs}) and self.memory in (each.memories or MEMORIES)
        ]

    @property
    def has_huge_file(self) -> bool:
        return self.memory in FILES and any("huge_files" in each.name for each in self.variants)

    def under(self, variants: Sequence[Variant]) -> "Plot":
        """The model neither collapses nor moves the pages of a file, so no crossing has those steps."""
        variants = [each for each in variants if not any(each.name in other.excludes for other in variants)]
        steps, varied = [*self.steps], replace(self, variants=tuple(variants))
        if any(each.is_of_ranges for each in variants):
            steps[-1] = on_all(steps[-1])
        if VARIANTS["hugetlb_file_pages_table"] in variants:
            steps.insert(0, Step("parent", "fork", name="sharer"))
        has_hole = any((step.actor, step.verb) == ("parent", "unmap") for step in steps)
        if varied.has_huge_file and not has_hole:
            steps.append(Step("parent", "collapse"))
        if any("file_pages" in each.name for each in variants):
            steps += [Step("parent", verb, self.pages[0]) for verb in ("migrate", "swapout")]
        # A wrong reverse map shows only when an entry is split, or the page is looked for.
        if VARIANTS["apart"] in variants:
            steps += [Step("parent", verb, self.pages[0]) for verb in ("mprotect", "migrate")]
        blank = (0, 1, *self.pages) if VARIANTS["untouched"] in variants else self.blank
        return replace(varied, steps=tuple(steps), blank=blank)

    def tracked(self, style: str) -> "Plot":
        steps = (
            replace(each, style=style) if each.operation.operands == Operands.TRACKING else each
            for each in self.steps
        )
        return replace(self, steps=tuple(steps))

    def swapped(self) -> "Plot":
        """With its two pages in each other's place."""
        return self.at({0: 1, 1: 0})

    def at(self, places: dict[int, int]) -> "Plot":
        pages, blank = ((*(places.get(page, page) for page in some),) for some in (self.pages, self.blank))
        return replace(self, steps=tuple(step.at(places) for step in self.steps), pages=pages, blank=blank)

    def on_both_pages(self, is_repeated: Callable[[Step], bool] = lambda _: True) -> "Plot":
        """The model has a second small page only stand by. Here it takes steps too."""
        if (
            len(self.pages) > 1
            or self.memory == "hugetlb"
            or any(each.target is not None for each in self.steps)
        ):
            return self
        steps = []
        for step in self.steps:
            steps.append(step)
            if not (step.by_reference or step.operation.every_page or "start" in step.how) and is_repeated(
                step
            ):
                steps.append(replace(step, page=1 - step.page, name=step.name and f"{step.name}b"))
        return replace(
            self, steps=tuple(steps), pages=(0, 1), alike=any(step.verb == "merge" for step in steps)
        )

    def one_way(self, whole: bool) -> "Plot":
        """Without the way back of its last round trip, which could undo a harm of the way out.

        If not the whole block goes, then one page does, to where there is no page table yet.
        """
        trips = [at for at, step in enumerate(self.steps) if step.verb == "roundtrip"]
        if not trips:
            return self
        trip, *later = self.steps[trips[-1] :]
        page = self.pages[0]
        away = replace(trip, verb=trip.how, how="whole" * whole, page=page, target=twin(page))
        places = {each: twin(each) if whole or each == page else each for each in range(BLOCK)}
        later = [step.at(places) if step.actor == trip.actor else step for step in later]
        pages = (*dict.fromkeys([*map(places.__getitem__, self.pages), *self.pages]),)
        return replace(self, steps=(*self.steps[: trips[-1]], away, *later), pages=pages)


def on_all(step: Step) -> Step:
    """The same for every page in one call, if there is such a step."""
    name = step.operation.name.removesuffix(" whole").removesuffix(" huge")
    wide = OPERATIONS.get(f"{name} all") if name != "unmap" else None
    return replace(step, how=wide.how, page=0) if wide else step


def plot_of(crossing: Crossing) -> Plot:
    steps = [*_as_taken(crossing)]
    # Linux's scanner takes all of a folio, and one hinting fault then restores it all.
    if (
        crossing.step.verb == "numa"
        and crossing.of.form[:3] == ("pte", "anon", "thp")
        and "gone" not in crossing.of.traits
    ):
        steps.append(replace(crossing.step, page=1 - crossing.step.page))
    plot = Plot(_memory(crossing), tuple(steps), _pages(crossing))
    # Plain tracking would part the two entries into mappings of their own.
    is_parted = "tracked" in crossing.of.own | crossing.of.beside or crossing.step.verb == "collapse"
    return plot.tracked("wide") if is_parted else plot


def _placed(crossing: Crossing) -> Plot:
    """A plot has the model's pages 0 and 1, and a trim needs room before its page."""
    plot = plot_of(crossing)
    is_trim = crossing.step.operation.name == "call trim"
    return replace(plot, pages=(0, 1)).at({0: 0, 1: MTHP_PAGES // 2}) if is_trim else plot


def scenarios(crossing: Crossing) -> Iterator[Scenario]:
    plot, step = _placed(crossing), crossing.step
    exposures: list[list[Step]] = [[]]
    # A dirty bit shows only when reclaim takes the page, and only if no other entry has kept one.
    if crossing.of.traits & {"lazy", "rewritten"} or step.verb == "lazyfree":
        verb, how = ("reclaim", "") if crossing.of.form[-1] == "no" else ("swapout", "whole")
        exposures = [[Step("parent", verb, page, how=how) for page in plot.pages]]
        if step.verb == "fork":
            exposures.append(
                [Step("parent", "exit"), *(replace(each, actor=step.name) for each in exposures[0])]
            )
    yield from (probed(replace(plot, steps=(*plot.steps, *exposure))) for exposure in exposures)
    if step.verb == "roundtrip" and "pmd" in crossing.of.form[0]:
        yield from (probed(plot.one_way(whole)) for whole in (True, False))
    # What was a KSM page may come back from swap for one address, and then be found for another.
    if crossing.of.form[:2] == ("swap", "ksm") and (
        step.verb in ("evict", "swapoff") or step.operation.faults
    ):
        *way, last = plot.steps
        both = replace(plot, steps=tuple(way)).on_both_pages()
        yield probed(
            replace(both, steps=(*both.steps, Step("parent", "evict"), Step("parent", "read", 1), last))
        )
    # A step on a range must tell the mirror of any page in it.
    if any(each.verb == "mirror" for each in crossing.way) and (
        step.operation.every_page or step.operation.huge
    ):
        yield probed(plot.swapped())
    # A batch that has started at an empty entry must stop at the next.
    if step.operation.name == "call collide":
        second = plot if crossing.of.form[2] == "thp" else plot.swapped()
        yield probed(replace(second, steps=(*second.steps[:-1], Step("parent", "dontneed"), step)))
    # These have code of their own for tracking that goes along.
    if step.operation.name in ("fork", "remap", "roundtrip remap") and "tracked" in crossing.of.traits:
        yield probed(plot.tracked("inherited"))


def varied(crossing: Crossing, variants: Sequence[Variant]) -> Iterator[Scenario]:
    plot = _placed(crossing)
    yield probed(plot.under(variants))
    if crossing.step.verb == "roundtrip" and any("roundtrip" in each.verbs for each in variants):
        yield probed(plot.one_way(whole=True).under(variants))
    # A file's large folio may then be a batch, of which each entry has the same to lose.
    is_whole = all(step.verb != "unmap" for step in crossing.way)
    if is_whole and VARIANTS["populated"] in variants and plot.under(variants).has_huge_file:
        *way, last = plot.steps
        both = replace(plot, steps=(*way,)).on_both_pages().tracked("wide")
        yield probed(replace(both, steps=(*both.steps, on_all(last))).under(variants))
    # What a fault knows of its own entry may be wrong for the next, and the other way round.
    if any(each.spreads for each in variants) and plot.memory not in PMD_MAPPED and len(plot.pages) == 1:
        both = plot.on_both_pages(lambda step: step.verb in _EMPTYING).tracked("wide").under(variants)
        yield from (probed(replace(both, pages=both.pages[::order])) for order in (1, -1))


def probed(plot: Plot) -> Scenario:
    """Without any step that a scenario cannot have there."""
    return _Writer(plot).write()


def _as_taken(crossing: Crossing) -> Iterator[Step]:
    """A program takes a write fault by a store, and the model's next step may be that."""
    steps = [replace(each, value=each.value * crossing.merges) for each in (*crossing.way, crossing.step)]
    for step, following in zip(steps, [*steps[1:], None], strict=True):
        storing = replace(step, verb="write")
        if step.verb != "touch" or not following:
            yield step
        elif replace(following, value=0) != storing:
            yield step if "zeroes" in crossing.of.traits else replace(storing, value=int(crossing.merges))


def _pages(crossing: Crossing) -> tuple[int, ...]:
    if crossing.step.target is not None:
        return crossing.step.page, crossing.step.target
    return (0, 1) if crossing.memory in PMD_MAPPED or crossing.step.verb == "collapse" else (0,)


def _memory(crossing: Crossing) -> str:
    """A batch of 16 entries shows all that one of 512 would, in a third of the time."""
    of, verbs = crossing.of, {step.verb for step in (*crossing.way, crossing.step)}
    is_batch = of.traits and "pmd" not in of.form[0] and "collapse" not in verbs
    return "mthp" if crossing.memory == "thp" and is_batch else crossing.memory


class _Writer:
    def __init__(self, plot: Plot) -> None:
        self._plot, self._values = plot, count(1)
        memory = "shared" if plot.memory == "file" and not plot.has_huge_file else plot.memory
        self._draft = Draft(Scenario("", memory, variants=plot.variants))
        if memory == "file":
            self._draft.read(f"process {_FILLER}", Location(""))
        is_costly = plot.memory == "hugetlb" and not (plot.variants or plot.steps[-1].operation.every_page)
        self._pages = sorted({0, *plot.pages, *([] if is_costly else [1])})
        self._is_paused = False

    def write(self) -> Scenario:
        self._fill()
        for step in self._plot.steps:
            if self._is_paused and not program.fits_a_pause(step):
                self._finish_migration()
            self._add(step)
            self._is_paused |= "start" in step.how
        self._probe()
        return self._draft.scenario

    def _add(self, step: Step) -> None:
        if step.operation.operands == Operands.VALUE:
            step = replace(step, value=step.value or next(self._values))
        with suppress(BadInput):
            self._draft.read(str(step), Location(""))

    def _fill(self) -> None:
        """A file gets its data by a shared mapping. Fork copies its entries only beside a private copy."""
        memory = self._plot.memory
        filled = [page for page in self._pages if page not in self._plot.blank]
        for page in filled if memory not in ("zero", "hugezero") else ():
            store = Step("parent", "write", page, int(self._plot.alike))
            steps = [store]
            # One private mapping must cover all of a huge page, so the shared one is another process's.
            if self._draft.scenario.memory == "file":
                mapping, unmapping = Step(_FILLER, "map", page, how="shared"), Step(_FILLER, "unmap", page)
                steps = [mapping, replace(store, actor=_FILLER), unmapping]
            elif memory == "file":
                steps += [Step("parent", "unmap", page), Step("parent", "map", page, how="file")]
            for step in steps:
                self._add(step)
        self._values = count(max(len(self._pages) + 2, *(step.value + 1 for step in self._plot.steps)))
        is_whole = VARIANTS["huge_files"] in self._plot.variants
        if memory == "file" and not is_whole and 1 not in (*self._plot.pages, *self._plot.blank):
            self._add(Step("parent", "write", 1))

    def _mapped(self, pages: Sequence[int]) -> list[tuple[str, int]]:
        draft = self._draft
        alive = [name for name in draft.scenario.processes if name not in draft.ended]
        names = reversed(alive) if self._plot.children_first else alive
        return [(name, page) for name in names for page in pages if page not in draft.unmapped[name]]

    def _finish_migration(self) -> None:
        for name, page in self._mapped(self._pages):
            self._add(Step(name, "migrate", page, how="finish"))
        self._is_paused = False

    def _probe(self) -> None:
        """Everybody reads, each stores a value of its own, and the others read again."""
        probed = self._mapped(self._plot.pages)
        # A mapping that is read-only would hide what its entry has lost.
        is_closed = any(step.verb == "protect" and "ro" in step.how for step in self._plot.steps)
        reopened = probed if is_closed else []
        held = [step for name, step in self._draft.held.items() if name not in self._draft.ended]
        for step in (
            *(Step(name, "touch", page) for name, page in probed if self._plot.touching),
            *(Step(name, "read", page) for name, page in probed),
            *(Step(name, "write", page) for name, page in probed),
            *(Step(name, "protect", page, how="rw") for name, page in reopened),
            *(Step(name, "write", page) for name, page in reopened),
            *(Step(each.name, "read", by_reference=True) for each in held),
            *(Step(each.name, "write", by_reference=True) for each in held if each.write),
            *(Step(name, "read", page) for name, page in self._mapped(self._pages)),
        ):
            self._add(step)
