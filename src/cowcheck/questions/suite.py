"""Judges a claim: asks its question, and compares the answer with the expected one."""

import time
from dataclasses import dataclass, replace
from enum import StrEnum

from cowcheck.core.errors import MissingTool
from cowcheck.core.model import Design, Request
from cowcheck.core.result import Check, Result, Verdict, as_check, as_proof
from cowcheck.engines import builds, coq
from cowcheck.host.paths import PROOFS
from cowcheck.questions import cache, verify
from cowcheck.questions.claims import Claim
from cowcheck.systems import registry
from cowcheck.systems.cow.playing.play import play


class Status(StrEnum):
    PASSED = "passed"
    CHANGED_VERDICT = "changed verdict"
    CHANGED_COUNT = "changed count"
    NO_ANSWER = "no answer"
    SKIPPED = "skipped"


@dataclass(frozen=True)
class Judgement:
    status: Status
    message: str = ""
    result: Result | None = None
    seconds: float = 0.0
    # Skipped for want of a tool that cowcheck cannot do without, or of a result that it understands.
    essential: bool = False

    @property
    def counted_as(self) -> str:
        return str(self.status) if self.status in (Status.PASSED, Status.SKIPPED) else "failed"


def judge(claim: Claim, timeout: float, workers: int | None, use_cache: bool) -> Judgement:
    if claim.unjudged and claim.design:
        unclear = registry.model(claim.design.model).unclear_result
        return Judgement(Status.SKIPPED, claim.unjudged, essential=unclear is not None)
    start = time.monotonic()
    try:
        result = _ask(claim, timeout, workers, use_cache)
    except MissingTool as missing:
        essential = claim.kind != "theorem" and claim.engine in (None, *builds.ESSENTIAL)
        return Judgement(Status.SKIPPED, str(missing), essential=essential)
    seconds = time.monotonic() - start
    if result.verdict == Verdict.INCONCLUSIVE or as_proof(result).unanswered:
        return Judgement(Status.NO_ANSWER, result.reason, result, seconds)
    return Judgement(*_compare(claim, result), result, seconds)


def _ask(claim: Claim, timeout: float, workers: int | None, use_cache: bool) -> Result:
    design = claim.design
    if design is None:
        sources = [*PROOFS.rglob("*.v"), *PROOFS.rglob("*.ref")]
        return cache.remember(
            lambda: cache.key("coq", sources, claim.theorem),
            lambda: coq.check_theorem(claim.theorem, timeout),
            use_cache,
        )
    if claim.kind == "prove":
        wanted = replace(design, properties=claim.properties or design.properties)
        return verify.prove(wanted, timeout, use_cache, claim.except_known)
    if claim.kind == "run":
        return cache.remember(
            lambda: cache.key(
                "compiled", registry.model(design.model).sources(), design, claim.scenarios, claim.expect
            ),
            lambda: _play(design, claim, timeout),
            use_cache,
        )
    # A claim that names only structural properties has no use for the steps on to a harm.
    asked = claim.properties or design.properties
    sequel = bool({"isolation", "coherence"} & set(asked))
    request = Request(claim.properties, claim.bounds, claim.engine, claim.reduction, timeout, workers, sequel)
    return verify.check(
        design, replace(request, except_known=claim.except_known, focus=claim.focus), use_cache
    )


def _play(design: Design, claim: Claim, timeout: float) -> Check:
    """`reason` has the `expect` lines that failed; the trace is of the first scenario to be violated.

    Where the claim expects no violation, one that the scenario itself foresees does not count.
    """
    playbacks = play(design, claim.scenarios, timeout)
    result = Check(
        design.name, Verdict.HOLDS, "play", list(registry.model(design.model).properties_of(design))
    )
    result.reason = "; ".join(
        f"{playback.scenario.name}:{line}: {failure}"
        for playback in playbacks
        for line, failure in playback.expectations.items()
        if failure
    )
    for playback in playbacks:
        if playback.violated and not (playback.passed and claim.expect == Verdict.HOLDS):
            return replace(result, verdict=Verdict.VIOLATED, trace=playback.trace())
    return result


def _compare(claim: Claim, result: Result) -> tuple[Status, str]:
    if claim.kind == "run" and result.reason:
        return Status.CHANGED_VERDICT, result.reason
    seen = as_check(result)
    met = claim.said.met_by(seen) if claim.said else True
    if met is None:
        return Status.NO_ANSWER, result.reason
    if claim.said and not met and len(seen.observed) == 1:
        return Status.CHANGED_VERDICT, f"expected {claim.said.words}, got {seen.observed[0]}"
    if not met or result.verdict != claim.expect or not set(claim.violated) <= set(result.violated):
        wanted, got = (
            f"{verdict} {', '.join(dict.fromkeys(names))}".strip()
            for verdict, names in ((claim.expect, claim.violated), (result.verdict, result.violated))
        )
        why = f": {result.reason}" if result.reason else ""
        return Status.CHANGED_VERDICT, f"expected {wanted}, got {got}{why}"
    trace = result.trace
    observed = {
        "steps": trace and [step.action for step in trace.steps[1:]],
        "bug_class": trace and trace.bug_class,
        "length": trace and len(trace.steps) - 1,
        "states": result.states,
    }
    for key, got_value in observed.items():
        if key in claim.details and claim.details[key] != got_value:
            status = Status.CHANGED_COUNT if key in ("length", "states") else Status.CHANGED_VERDICT
            return status, f"still {result.verdict}, but {key} went from {claim.details[key]} to {got_value}"
    return Status.PASSED, ""
