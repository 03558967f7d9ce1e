"""Random runs of a kernel design, with every feature at once. They find violations, and rule none out."""

from cowcheck.core.model import Design, Request
from cowcheck.core.result import Result, Search, Verdict
from cowcheck.core.rung import Layout, Rung
from cowcheck.engines.tla import tlc
from cowcheck.systems.cow.explain import narrate
from cowcheck.systems.cow.search import coverage, plan
from cowcheck.systems.cow.state import State

RUNS = 2000
_BOUNDS = plan.TWO_PAGES.bounds | {"steps": 40}


def check(design: Design, request: Request) -> Result:
    bounds = _BOUNDS | dict(request.bounds)
    rung = Rung(Layout(bounds["procs"], bounds["pages"], bounds["pins"]), design.features, content=1)
    outcome = tlc.run(
        plan.files(design, rung, request.properties, except_known=request.except_known, random=True),
        plan.module_name(design),
        timeout=request.timeout,
        flags=["-simulate", f"num={RUNS}", "-depth", str(bounds["steps"] + 1)],
        progress=request.progress,
    )
    search = Search(bounds, list(rung.features), None, outcome.seconds, finished=False)
    result = Result(design.name, Verdict.INCONCLUSIVE, "random", list(request.properties), [search])
    result.caveats = [coverage.waiver(design)]
    reports = [printed["broken"] for printed in outcome.printed if "broken" in printed]
    if outcome.trace and reports:
        states = [State.read(variables) for variables in outcome.trace]
        result.verdict = Verdict.VIOLATED
        result.trace = narrate.counterexample(design, rung.layout, states, {len(states) - 1: reports[-1]})
        result.trace.notes = ["This run was found at random, so there may be a shorter one."]
    elif outcome.finished:
        result.reason = f"none of {RUNS:,} random runs broke a property, which does not show that none can"
    else:
        result.reason = outcome.failure or plan.OUT_OF_FRAMES
    return result
