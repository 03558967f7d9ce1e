"""Writes scenarios in the runner's language, which kernel/runner/play.c describes."""

from collections.abc import Iterator, Sequence

from cowcheck.core.vocabulary import PIN_BIAS
from cowcheck.systems.cow.operations import Operands, Runner
from cowcheck.systems.cow.scenario import MAPPABLE, TRACKING_STYLES, Scenario, Step


def obstacle(scenario: Scenario) -> tuple[int, str]:
    """The index of the first step that no kernel can be made to take, and why. Past the end if none."""
    for index, step in enumerate(scenario.steps):
        if step.operation.unplayable:
            return index, step.operation.unplayable
    return len(scenario.steps), ""


def pauses(scenario: Scenario) -> list[int]:
    """The indexes of the steps that start a migration which the next step does not finish."""
    return [
        index
        for index, step in enumerate(scenario.steps)
        if step.verb == "migrate" and "start" in step.how
        if scenario.steps[index + 1 : index + 2] != [Step(step.actor, "migrate", step.page, how="finish")]
    ]


def fits_a_pause(step: Step) -> bool:
    """Whether the runner can take it while a migration is paused."""
    is_on_range = step.verb in ("collapse", "roundtrip", "to_device") or step.moves_block
    is_on_range |= step.operation.name in ("call mbind", "call shrink", "call unmerge")
    return step.operation.runner == Runner.ACTOR and not is_on_range


def write(scenarios: Sequence[Scenario]) -> str:
    return "".join(f"{line}\n" for scenario in scenarios for line in _lines(scenario))


def _lines(scenario: Scenario) -> Iterator[str]:
    pages, paused = scenario.pages, pauses(scenario)
    sizes = f"{len(scenario.processes)} {len(scenario.references)}"
    settings = {path: values for each in scenario.variants for path, values in each.settings.items()}
    if scenario.variants:
        yield " ".join(["variants", *(each.name for each in scenario.variants)])
    yield from (f"set {path} {value}" for path, (value, _) in settings.items())
    yield f"scenario {scenario.memory} {scenario.is_huge:d} {sizes} {' '.join(map(str, pages))}"
    for index, step in enumerate(scenario.steps[: obstacle(scenario)[0]]):
        for number, page in enumerate(pages):
            amounts = step.noise_on(page)
            locked = "contended" in amounts
            # A page looks pinned by its count, and whoever holds the lock holds a reference too.
            if count := amounts.get("transient", 0) + PIN_BIAS * amounts.get("false_pin", 0) or int(locked):
                yield f"noise {number} {count} {locked:d}"
        actor, other, value = _operands(scenario, step)
        yield from (f"first {actor} {pages.index(step.page)} {call}" for call in scenario.preparing(step))
        yield f"{actor} {pages.index(step.page)} {other} {value or index in paused:d} {step.operation.name}"
    yield "end"
    yield from (f"set {path} {usual}" for path, (_, usual) in settings.items())


def _operands(scenario: Scenario, step: Step) -> tuple[int, int, int]:
    if step.by_reference:
        return len(scenario.processes), scenario.references.index(step.actor), step.value
    actor = scenario.processes.index(step.actor)
    match step.operation.operands:
        case Operands.CHILD:
            return actor, scenario.processes.index(step.name), 0
        case Operands.PIN | Operands.GET | Operands.MIRROR:
            flags = step.write << 1 | step.longterm << 2 | step.slow << 3
            return actor, scenario.references.index(step.name), flags
        case Operands.MEMORY:
            return actor, 0, MAPPABLE.index(step.how)
        case Operands.TARGET:
            return actor, scenario.pages.index(step.target or 0), 0
        case Operands.TRACKING:
            return actor, 0, TRACKING_STYLES.index(step.style)
    return actor, 0, step.value
