"""A verdict for each property of a design, so that one violation hides no other."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

from cowcheck.core.errors import NoAnswer
from cowcheck.core.model import Design, Request
from cowcheck.core.result import Check, Proof, Result, Verdict
from cowcheck.questions import verify
from cowcheck.smt.cop import changes
from cowcheck.systems.cow import scenario
from cowcheck.systems.cow.playing import endings
from cowcheck.systems.cow.scenario import Scenario


@dataclass(frozen=True)
class Survey:
    design: Design
    proof: Proof
    # For each property, the proof or search that settled it, or failed to.
    results: dict[str, Result]
    # The features of the one search that was made, if the others were left out.
    only_with: tuple[str, ...] | None = None
    # What `by_examples` said, if it was asked.
    examples: dict[str, bool] = field(default_factory=dict)

    def verdict(self, name: str) -> Verdict:
        return self.results[name].verdict

    def is_safe(self, name: str) -> bool:
        return self.verdict(name) in (Verdict.PROVED, Verdict.HOLDS)

    @property
    def proved(self) -> set[str]:
        return _proved(self.proof)

    @property
    def known_met(self) -> set[str]:
        return {name for result in self.results.values() for name in result.known_met}

    @property
    def unexercised(self) -> list[str]:
        """By the last search, which has the largest bounds."""
        return max(self.results.values(), key=lambda result: len(result.searches)).unexercised

    @property
    def not_covered(self) -> list[str]:
        return list(dict.fromkeys(line for each in self._checks for line in each.not_covered))

    @property
    def doubts(self) -> list[str]:
        return list(dict.fromkeys(line for each in self._checks for line in each.doubts))

    @property
    def _checks(self) -> list[Check]:
        return [result for result in self.results.values() if isinstance(result, Check)]

    @property
    def is_complete(self) -> bool:
        """Whether every search that was planned came to its end."""
        return any(map(self.is_safe, self.results))


def survey(design: Design, request: Request, use_cache: bool, proof: Proof | None = None) -> Survey:
    """Only the properties that no proof covers are searched. The caller may have tried the proof already."""
    request = verify.validated(design, request)
    deadline = time.monotonic() + request.timeout
    proof = proof or proof_of(design, request, use_cache)
    results: dict[str, Result] = {}
    covered = _proved(proof)
    issues = design.issues if covered and proof.known else {}
    met = by_examples(design, issues, request.timeout)
    # A proof cannot say which known issues are real, so it is used only if their examples can.
    if covered and not any(changes.may_meet(design, issues[name]) for name in issues if name not in met):
        known_met = [name for name in design.known if name in met]
        results = dict.fromkeys(
            covered, replace(proof, verdict=Verdict.PROVED, reason="", known_met=known_met)
        )
    if left := tuple(name for name in request.properties if name not in results):
        request.progress(f"{design.name}: checking {', '.join(left)}")
        asked = replace(request, properties=left, sequel=False, timeout=deadline - time.monotonic())
        results |= by_property(verify.check_each(design, asked, use_cache))
    return Survey(design, proof, {name: results[name] for name in request.properties}, examples=met)


def _proved(proof: Proof) -> set[str]:
    return set(proof.properties if proof.verdict == Verdict.PROVED else proof.proved)


def proof_of(design: Design, request: Request, use_cache: bool) -> Proof:
    asked = replace(design, properties=request.properties)
    return verify.prove(asked, request.timeout, use_cache, request.except_known)


def by_examples(design: Design, issues: Iterable[str], timeout: float) -> dict[str, bool]:
    """Those of the issues whose steps their examples take, each with whether that ends in its harm."""
    examples = {name: scenario.example(text) for name in issues if (text := design.known[name].example)}
    searched = {name: example for name, example in examples.items() if _is_searched(design, example)}
    try:
        return endings.issues_met(design, searched, timeout) if searched else {}
    except NoAnswer:
        return {}


def _is_searched(design: Design, example: Scenario) -> bool:
    """Whether a search of the design could take these steps too."""
    writable_get = any(step.verb == "get" and step.write for step in example.steps)
    return (
        set(example.features) <= set(design.features)
        and not any(step.noise for step in example.steps)
        and (bool(design.options["writable_gets"]) or not writable_get)
    )


def by_property(found: Sequence[Result]) -> dict[str, Result]:
    """For each property, the first result that breaks it or else has it among those that remain."""
    return {name: result for result in reversed(found) for name in result.violated or result.properties}
