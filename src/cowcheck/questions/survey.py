"""A verdict for each property of a design, so that one violation hides no other."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from cowcheck.core.model import Design, Request
from cowcheck.core.result import Result, Verdict
from cowcheck.questions import verify


@dataclass(frozen=True)
class Survey:
    design: Design
    proof: Result
    # For each property, the proof or search that settled it, or failed to.
    results: dict[str, Result]
    # The features of the one search that was made, if the others were left out.
    only_with: tuple[str, ...] | None = None

    def verdict(self, name: str) -> Verdict:
        return self.results[name].verdict

    def is_safe(self, name: str) -> bool:
        return self.verdict(name) in (Verdict.PROVED, Verdict.HOLDS)

    @property
    def known_met(self) -> set[str]:
        return {name for result in self.results.values() for name in result.known_met}

    @property
    def unexercised(self) -> list[str]:
        """By the last search, which has the largest bounds."""
        return max(self.results.values(), key=lambda result: len(result.searches)).unexercised

    @property
    def not_covered(self) -> list[str]:
        return list(dict.fromkeys(line for result in self.results.values() for line in result.not_covered))

    @property
    def doubts(self) -> list[str]:
        return list(dict.fromkeys(line for result in self.results.values() for line in result.doubts))

    @property
    def is_complete(self) -> bool:
        """Whether every search that was planned came to its end."""
        return any(map(self.is_safe, self.results))


def survey(design: Design, request: Request, use_cache: bool) -> Survey:
    """A proof spares the search. It must hold with the known issues, or it could not say which are real."""
    request = verify.validated(design, request)
    deadline = time.monotonic() + request.timeout
    proof = verify.prove(replace(design, properties=request.properties), request.timeout, use_cache)
    found = [proof]
    if proof.verdict != Verdict.PROVED:
        request.progress(f"{design.name}: checking {', '.join(request.properties)}")
        found = verify.check_each(
            design, replace(request, sequel=False, timeout=deadline - time.monotonic()), use_cache
        )
    results = by_property(found)
    return Survey(design, proof, {name: results[name] for name in request.properties})


def by_property(found: Sequence[Result]) -> dict[str, Result]:
    """For each property, the first result that breaks it or else has it among those that remain."""
    return {name: result for result in reversed(found) for name in result.violated or result.properties}
