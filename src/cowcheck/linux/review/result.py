"""What a review has found so far."""

from dataclasses import dataclass, field

from cowcheck.core.result import Verdict
from cowcheck.linux.review.reach import Unrun
from cowcheck.linux.review.reproducers import Reproducer
from cowcheck.linux.review.witnesses import Witness
from cowcheck.systems.cow.scenario import Scenario

_NOT_YET = Reproducer("", "the review ended before a reproducer was written")


@dataclass
class Exhibit:
    witness: Witness
    reproducer: Reproducer = _NOT_YET


@dataclass
class Shift:
    """A harmless one, such as more copies."""

    what: str
    scenarios: int
    # The shortest, up to the step that differs.
    example: Scenario


@dataclass
class Review:
    # Of Linux, and how it ran.
    version: str = ""
    platform: str = "emulated"
    played: int = 0
    # Of the suite: those that reach the changed code, those of them that were not played, and all.
    reaching: int = 0
    left_out: int = 0
    suite: int = 0
    harms: list[Exhibit] = field(default_factory=list)
    fixed: list[Exhibit] = field(default_factory=list)
    changed: list[Shift] = field(default_factory=list)
    not_run: list[Unrun] = field(default_factory=list)
    rules: list[str] = field(default_factory=list)
    # Anything else that keeps the answer from being green.
    doubts: list[str] = field(default_factory=list)

    @property
    def verdict(self) -> Verdict:
        if self.harms:
            return Verdict.VIOLATED
        return Verdict.INCONCLUSIVE if self.doubts or self.not_run else Verdict.HOLDS
