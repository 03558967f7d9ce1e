"""A search on the compiled engine."""

from collections.abc import Callable
from pathlib import Path

from cowcheck.engines.compiled import run
from cowcheck.systems.cow import programs
from cowcheck.systems.cow.search import plan
from cowcheck.systems.cow.search.query import RANDOM_RUNS, Answer, Fault, Query, Runs

# As in CompiledSearch.tla.
_NO_FRAMES = "frames"


def inputs(query: Query) -> dict[str, str]:
    choices = {"Reducing": query.reduction, "Focusing": query.space.focused, "Runs": query.runs}
    return programs.inputs(query.design, query.values | choices)


def search(
    executable: Path,
    query: Query,
    timeout: float,
    workers: int = 1,
    progress: Callable[[str], None] = lambda _: None,
) -> Answer:
    settings = run.Settings(
        workers,
        most_findings=len(query.properties) if query.each else 1,
        steps_after_finding=plan.SEQUEL_STEPS if query.hasty else 0,
        most_steps=query.most_steps,
        random_runs=RANDOM_RUNS if query.runs == Runs.RANDOM else 0,
    )
    outcome = run.run(
        executable,
        inputs(query),
        settings,
        timeout=timeout,
        start=[query.start] if query.start else [],
        progress=progress,
    )
    faults = [Fault(found.trace, found.details) for found in outcome.findings if found.names != [_NO_FRAMES]]
    is_short = any(_NO_FRAMES in found.names for found in outcome.findings)
    failure = outcome.failure or (plan.OUT_OF_FRAMES if is_short else "")
    finished = outcome.finished and not failure
    return Answer(finished, failure, faults, outcome.states, outcome.seconds, outcome.printed, outcome.depth)
