"""Makes a crossing a scenario: distinct data first, and at the end a probe that would show any harm."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import count

from cowcheck.core.errors import BadInput, Location
from cowcheck.linux.review.classes import Crossing
from cowcheck.systems.cow.operations import Operands
from cowcheck.systems.cow.scenario import PMD_MAPPED, Draft, Scenario, Step


def scenarios(crossing: Crossing) -> Iterator[Scenario]:
    """None, if no scenario can have these steps."""
    steps = [*crossing.way, crossing.step]
    # Linux's scanner takes all of a folio, and one hinting fault then restores it all.
    if crossing.step.verb == "numa" and crossing.of.form[:3] == ("pte", "anon", "thp"):
        steps.append(replace(crossing.step, page=1 - crossing.step.page))
    exposures: list[list[Step]] = [[]]
    # A dirty bit shows only when reclaim takes the page, and only if no other entry has kept one.
    if crossing.of.traits & {"lazy", "rewritten"} or crossing.step.verb == "lazyfree":
        verb, how = ("reclaim", "") if crossing.of.form[-1] == "no" else ("swapout", "whole")
        exposures = [[Step("parent", verb, page, how=how) for page in _pages(crossing)]]
        if crossing.step.verb == "fork":
            exposures.append(
                [Step("parent", "exit"), *(replace(each, actor=crossing.step.name) for each in exposures[0])]
            )
    for exposure in exposures:
        with suppress(BadInput):
            yield _Writer(crossing).write(steps, exposure)


def _pages(crossing: Crossing) -> tuple[int, ...]:
    """Those that the probe writes to. Any other only stands by."""
    if crossing.step.target is not None:
        return crossing.step.page, crossing.step.target
    return (0, 1) if crossing.memory in PMD_MAPPED or crossing.step.verb == "collapse" else (0,)


def _memory(crossing: Crossing) -> str:
    """A batch of 16 entries shows all that one of 512 would, in a third of the time."""
    of, verbs = crossing.of, {step.verb for step in (*crossing.way, crossing.step)}
    is_batch = of.traits and of.form[0] != "pmd" and "collapse" not in verbs
    return {"file": "shared", "thp": "mthp" if is_batch else "thp"}.get(crossing.memory, crossing.memory)


class _Writer:
    def __init__(self, crossing: Crossing) -> None:
        self._crossing, self._values = crossing, count(1)
        self._draft = Draft(Scenario("", _memory(crossing)))
        is_costly = crossing.memory == "hugetlb" and not crossing.step.operation.every_page
        self._pages = sorted({*_pages(crossing), *([] if is_costly else [1])})

    def write(self, steps: Sequence[Step], exposure: Sequence[Step]) -> Scenario:
        self._fill()
        for step, following in zip(steps, [*steps[1:], None], strict=True):
            storing = replace(step, verb="write", value=1)
            if step.verb == "touch" and following:
                # A program takes a write fault by a store, and the model's next step may be that.
                if replace(following, value=1) == storing:
                    continue
                step = step if "zeroes" in self._crossing.of.traits else storing
            self._add(step, step.value if self._crossing.merges else None)
        for step in exposure:
            with suppress(BadInput):
                self._add(step)
        self._probe()
        return self._draft.scenario

    def _add(self, step: Step, value: int | None = None) -> None:
        if step.operation.operands == Operands.VALUE:
            step = replace(step, value=next(self._values) if value is None else value)
        self._draft.read(str(step), Location(""))

    def _fill(self) -> None:
        """A file gets its data through a shared mapping."""
        memory = self._crossing.memory
        for page in self._pages if memory not in ("zero", "hugezero") else ():
            self._add(Step("parent", "write", page))
            if memory == "file":
                self._add(Step("parent", "unmap", page))
                self._add(Step("parent", "map", page, how="file"))
        self._values = count(3)

    def _probe(self) -> None:
        """Everybody reads, each stores a value of its own, and the others read again."""
        draft = self._draft
        processes = [name for name in draft.scenario.processes if name not in draft.ended]
        mapped = [
            (name, page) for name in processes for page in self._pages if page not in draft.unmapped[name]
        ]
        probed = [(name, page) for name, page in mapped if page in _pages(self._crossing)]
        held = [step for name, step in draft.held.items() if name not in draft.ended]
        reading = [Step(each.name, "read", by_reference=True) for each in held]
        for step in (
            *(Step(name, "read", page) for name, page in probed),
            *(Step(name, "write", page) for name, page in probed),
            *reading,
            *(Step(each.name, "write", by_reference=True) for each in held if each.write),
            *(Step(name, "read", page) for name, page in mapped),
        ):
            self._add(step)
