"""Random runs of a kernel design, with every feature at once. They find violations, and rule none out."""

from cowcheck.core.model import Design, Request
from cowcheck.core.result import Check, Search, Verdict
from cowcheck.core.space import Layout, Space
from cowcheck.systems.cow import programs
from cowcheck.systems.cow.search import compiled, counterexamples, coverage, interpreted, plan
from cowcheck.systems.cow.search.query import RANDOM_RUNS, Query, Runs, Subject

_BOUNDS = plan.TWO_PAGES.bounds | {"steps": 40}


def check(design: Design, request: Request) -> Check:
    bounds = _BOUNDS | dict(request.bounds)
    space = Space(Layout(bounds["procs"], bounds["pages"], bounds["pins"]), design.features, content=1)
    subject = Subject(design, request.except_known)
    query = Query(subject, space, request.properties, runs=Runs.RANDOM, most_steps=bounds["steps"])
    if executable := programs.find(programs.search(), request.timeout, request.progress):
        answer = compiled.search(executable, query, request.timeout)
    else:
        answer = interpreted.search(query, request.timeout, progress=request.progress)
    search = Search(bounds, list(space.features), None, answer.seconds, finished=False)
    result = Check(design.name, Verdict.INCONCLUSIVE, "random", list(request.properties), [search])
    result.caveats = [coverage.waiver(design)]
    if answer.faults:
        result.verdict = Verdict.VIOLATED
        result.trace = counterexamples.told(query, answer.faults[0])
        result.trace.notes = ["This run was found at random, so there may be a shorter one."]
    else:
        nothing = f"none of {RANDOM_RUNS:,} random runs broke a property, which does not show that none can"
        result.reason = answer.failure or nothing
    return result
