"""The model's classes of page and the steps from each, as specs/tla/Classes.tla lists them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from cowcheck.core.errors import NoAnswer
from cowcheck.core.space import Layout, Space
from cowcheck.core.vocabulary import FEATURES, STEP_OPTIONS
from cowcheck.engines.compiled import build, run
from cowcheck.questions import design as designs
from cowcheck.systems.cow import operations, programs
from cowcheck.systems.cow.operations import Operands
from cowcheck.systems.cow.scenario import Step
from cowcheck.systems.cow.search.query import Query, Subject

_SPACE = Space(Layout(procs=2, pages=2, refs=1), tuple(FEATURES), content=1)
_MOST_STEPS = 7


@dataclass(frozen=True)
class Class:
    # The kinds of entry and of page, the page's size, and whether it is in the swap cache.
    form: tuple[str, ...]
    circumstances: frozenset[str]
    promises: frozenset[str]
    # Where two pages of a large folio differ: the traits that only this one has, and only the other.
    own: frozenset[str]
    beside: frozenset[str]
    first: bool

    @property
    def traits(self) -> frozenset[str]:
        return self.circumstances | self.promises | self.beside


@dataclass(frozen=True)
class Crossing:
    """A class under one step."""

    of: Class
    memory: str
    # A shortest way to the class.
    way: tuple[Step, ...]
    step: Step
    # What the step does, and what each rule answers.
    effect: str
    answers: frozenset[tuple[str, bool]]
    # Whether KSM finds two equal pages, so that the values matter.
    merges: bool

    @property
    def family(self) -> str:
        """Those of one family go through much the same functions of a kernel."""
        return " ".join([*self.of.form, self.step.operation.name])


def inputs() -> dict[str, str]:
    design = designs.load("linux-7.3")
    design = replace(design, options={**design.options, **dict.fromkeys(STEP_OPTIONS, True)})
    return programs.inputs(design, Query(Subject(design), _SPACE, ()).values)


def crossings(timeout: float, progress: Callable[[str], None]) -> list[Crossing]:
    """Those with the shortest ways come first."""
    executable = build.executable(programs.classes(), timeout, progress)
    progress("listing the model's classes of page, once")
    # Each worker would meet every class for the first time.
    ending = run.run(executable, inputs(), run.Settings(workers=1, most_steps=_MOST_STEPS), timeout=timeout)
    if not ending.finished:
        raise NoAnswer(f"cannot list the classes of page: {ending.failure or 'too few frames'}")
    return [*map(_crossing, ending.printed)]


def _crossing(told: Mapping[str, Any]) -> Crossing:
    start, *moves = sorted(told["way"], key=lambda move: move["number"])
    steps: list[Step] = []
    held = child = ""
    for move in moves:
        held = f"r{move['number']}" if move["op"] in ("pin", "get", "mirror") else held
        # The model gives a process's name to the next one, and a scenario does not.
        child = ("sibling" if child else "child") if move["op"] == "fork" else child
        step = _step(move, held, child)
        if step.how == "finish" and "start" in steps[-1].how:
            step = steps.pop().unpaused()
        steps.append(step)
    found = told["class"]
    sets = (frozenset(found[name]) for name in ("circumstances", "promises", "own", "beside"))
    circumstances, promises, own, beside = sets
    return Crossing(
        Class(tuple(found["form"]), circumstances, promises, own, beside, found["first"]),
        start["effect"],
        tuple(steps[:-1]),
        steps[-1].unpaused(),
        moves[-1]["effect"],
        frozenset(map(tuple, told["answers"])),
        any(move["effect"] == "merged" for move in moves),
    )


def _step(move: Mapping[str, Any], reference: str, child: str) -> Step:
    """A kernel finishes the faults that it starts."""
    layout, operation = _SPACE.layout, operations.recorded(move["op"], move["effect"])
    if move["by"] > layout.mappings:
        return Step(reference, operation.verb, value=move["value"], by_reference=True)
    actor, page = "parent" if layout.process_of(move["by"]) == 1 else child, layout.page_of(move["by"])
    if operation.verb == "fault":
        writes = move["write"] or move["op"] == "write_fault" or move["effect"] == "write"
        return Step(actor, "unshare" if operation.how == "unshare" else "touch" if writes else "read", page)
    takes = operation.takes_reference
    return Step(
        actor,
        operation.verb,
        0 if operation.every_page or operation.verb == "swapoff" else page,
        move["value"],
        name=reference if takes else child if operation.verb == "fork" else "",
        write=takes and move["write"],
        longterm=takes and move["longterm"],
        how="" if operation.name in ("merge protect", "merge alone", "swapoff entry") else operation.how,
        target=layout.page_of(move["other"]) if operation.operands == Operands.TARGET else None,
    )
