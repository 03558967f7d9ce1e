"""A search on TLC."""

import os
from collections.abc import Callable

from cowcheck.core.model import Request
from cowcheck.engines.tla import checkpoint, cluster, tlc
from cowcheck.engines.tla.messages import Outcome
from cowcheck.engines.tla.values import unparse
from cowcheck.systems.cow import translate
from cowcheck.systems.cow.search import plan
from cowcheck.systems.cow.search.query import RANDOM_RUNS, Answer, Fault, Query, Runs

# What replaces the spec's definitions in a reduced search.
REDUCED = {"Pick": "Lowest", "Requests": "DistinctRequests", "Noises": "TellingNoises"}


def files(query: Query, silent: bool = False) -> dict[str, str]:
    """A `silent` search leaves out MC.tla, whose registers a resumed or distributed TLC does not have."""
    replaced = dict(REDUCED if query.reduction else {"Noises": "PlainNoises"})
    replaced |= {"JointNoises": "OnePerParting"}
    replaced |= {"Order": "SortedOrder"} if query.space.focused else {}
    taken = "Focused" if query.space.focused else "Next"
    spec, step = {
        Runs.ALL: ("Search", f"Excused({taken})") if silent else ("MC", f"Recorded({taken})"),
        Runs.RANDOM: ("MC", "Wandering(Next)"),
        Runs.DEPARTING: ("Departures", "DepartingNext"),
        Runs.TOUR: ("Tour", "Touring"),
    }[query.runs]
    lines = [f"Searched == {step}"]
    settings = [f"INIT {'Resumed' if query.start else 'Searching'}", "NEXT Searched"]
    if query.start:
        lines += ["Resumed == " + " /\\ ".join(f"{name} = {unparse(to)}" for name, to in query.start.items())]
    if query.runs != Runs.RANDOM:
        view = "TourView" if query.runs == Runs.TOUR else "ReducedView"
        settings += [f"VIEW {view}", "CONSTRAINT OneValue"] if query.reduction else ["VIEW PlainView"]
        settings += ["CONSTRAINT GoesOn"]
        if query.most_steps:
            lines += [f'Soon == TLCGet("level") <= {query.most_steps}']
            settings += ["CONSTRAINT Soon"]

    if query.runs == Runs.TOUR:
        invariants = ["Familiar"]
    elif query.each:
        lines += [f"Haste == {f'NearTheFault({plan.SEQUEL_STEPS})' if query.hasty else 'TRUE'}"]
        settings += ["CONSTRAINT SomeUnbroken", "CONSTRAINT Haste"]
        invariants = ["CheckEach", "EnoughFramesOnce"]
    else:
        # A property's name has no capitals, so these stay apart.
        keeps = {"Keeps_" + name.replace("-", "X"): name for name in query.properties}
        lines += [f'{keep} == {"Keeps" if silent else "Check"}("{name}")' for keep, name in keeps.items()]
        invariants = [*keeps, "EnoughFrames"]
    settings += ["INVARIANTS", *(f"    {invariant}" for invariant in invariants)]
    name = plan.module_name(query.design)
    return translate.files(name, spec, query.design, query.values, replaced, settings, lines)


def search(
    query: Query, timeout: float, workers: int | None = 1, progress: Callable[[str], None] = lambda _: None
) -> Answer:
    """Several workers may overtake one another, and so miss the shortest trace."""
    flags = ["-continue"] if query.each else []
    if query.runs == Runs.RANDOM:
        flags = ["-simulate", f"num={RANDOM_RUNS}", "-depth", str(query.most_steps + 1)]
    is_brief = query.start is not None or (
        query.space.is_small and query.reduction and query.runs != Runs.RANDOM
    )
    outcome = tlc.run(
        files(query),
        plan.module_name(query.design),
        timeout=timeout,
        workers=workers,
        brief=is_brief,
        flags=flags,
        progress=progress,
    )
    return _answer(outcome, query)


def at_scale(
    query: Query, request: Request, timeout: float, progress: Callable[[str], None]
) -> tuple[Answer, str]:
    """One that is spread over machines or saved as it goes, with a remark on that. It blames nobody."""
    written, module = files(query, silent=True), plan.module_name(query.design)
    if request.scale.serve:
        outcome = cluster.serve(
            written,
            module,
            request.scale.serve,
            timeout=timeout,
            progress=progress,
            allow=request.scale.allow,
        )
        return _answer(outcome, query), "the last search was distributed"
    assert request.scale.checkpoint
    workers = request.workers or os.cpu_count() or 1
    with checkpoint.opened(request.scale.checkpoint, written, workers) as saved:
        remark = "the search was resumed from a checkpoint" * saved.resumed
        outcome = tlc.run(written, module, timeout=timeout, workers=workers, progress=progress, saved=saved)
    return _answer(outcome, query), remark


def _answer(outcome: Outcome, query: Query) -> Answer:
    """MC.tla prints the culprits of the last state of each trace."""
    reports = [printed["broken"] for printed in outcome.printed if "broken" in printed]
    violations = [*outcome.violations, *([(outcome.violated, outcome.trace)] if outcome.violated else [])]
    traces = [trace for name, trace in violations if not name.startswith("EnoughFrames")]
    if query.runs == Runs.RANDOM:
        reports = reports[-1:]
    faults = [*map(Fault, traces, reports)]
    failure = outcome.failure or (plan.OUT_OF_FRAMES if len(traces) < len(violations) else "")
    finished = outcome.finished and not failure and not (faults and query.hasty)
    return Answer(finished, failure, faults, outcome.states, outcome.seconds, outcome.printed)
