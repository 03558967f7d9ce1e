"""Searches on the compiled engine."""

import gc
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Mapping
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from pathlib import Path
from threading import Event

from cowcheck.engines.compiled import run
from cowcheck.systems.cow import programs
from cowcheck.systems.cow.search import plan
from cowcheck.systems.cow.search.query import RANDOM_RUNS, Answer, Fault, Query, Runs

# As in CompiledSearch.tla.
_NO_FRAMES = "frames"
# A second search uses the cores while the first one starts and ends. More would only take memory.
_AT_ONCE = 2
# So many later searches may overtake a long one.
_MOST_WAITING = 32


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
    return _run(executable, query, inputs(query), timeout, workers, progress)


def search_each(
    executable: Path,
    queries: Iterable[Query],
    timeout: float,
    workers: int,
    progress: Callable[[str], None] = lambda _: None,
    at_once: int = _AT_ONCE,
) -> Generator[Answer, None, None]:
    """In order. Later searches are under way meanwhile, and end soon after this is closed."""
    deadline, closed = time.monotonic() + timeout, Event()

    def tell(counts: str) -> None:
        if closed.is_set():
            raise CancelledError
        progress(counts)

    def work(query: Query, given: Mapping[str, str]) -> Answer:
        # A search of a few steps would spend its time in waiting for its other workers.
        own = 1 if query.most_steps else workers
        return _run(executable, query, given, deadline - time.monotonic(), own, tell)

    pool, pending = ThreadPoolExecutor(at_once if workers > 1 else 1), deque[Future[Answer]]()
    # The collector would free Z3's terms on any thread.
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        for query in queries:
            # The inputs need Z3, which only this thread may use.
            pending.append(pool.submit(work, query, inputs(query)))
            while pending and (pending[0].done() or len(pending) > _MOST_WAITING):
                yield pending.popleft().result()
        yield from (each.result() for each in pending)
    finally:
        closed.set()
        pool.shutdown(cancel_futures=True)
        if was_collecting:
            gc.enable()


def _run(
    executable: Path,
    query: Query,
    given: Mapping[str, str],
    timeout: float,
    workers: int,
    progress: Callable[[str], None],
) -> Answer:
    settings = run.Settings(
        # Each worker would meet every kind of step for the first time.
        1 if query.runs == Runs.TOUR else workers,
        most_findings=0 if query.every else len(query.properties) if query.each else 1,
        steps_after_finding=plan.SEQUEL_STEPS if query.hasty else 0,
        most_steps=query.most_steps,
        tells_repeats=query.every or query.runs == Runs.TOUR,
        random_runs=RANDOM_RUNS if query.runs == Runs.RANDOM else 0,
    )
    outcome = run.run(
        executable,
        given,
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
