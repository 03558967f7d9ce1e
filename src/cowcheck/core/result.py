"""What every engine returns and every view shows: the result of a search, or of a proof."""

from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any

from cowcheck.core.space import Layout, Space


class Verdict(StrEnum):
    HOLDS = "holds"
    VIOLATED = "violated"
    INCONCLUSIVE = "inconclusive"
    PROVED = "proved"
    UNPROVED = "unproved"

    @property
    def exit_code(self) -> int:
        return {"holds": 0, "proved": 0, "violated": 1}.get(self, 3)


@dataclass
class TraceStep:
    """One line of a trace. The first step of a trace describes the initial state."""

    action: str
    actor: str
    text: str
    # The engine's variables after the step, as ITF values (see itf.py).
    state: dict[str, Any]
    changes: list[str] = field(default_factory=list)
    decisions: list[str] = field(default_factory=list)
    # Each property that first breaks at this step, with how it breaks.
    broken: dict[str, str] = field(default_factory=dict)
    # For the HTML report: `holders`, each with the name of the frame that it leads to, and `frames`.
    picture: dict[str, list[dict[str, str]]] = field(default_factory=dict)


@dataclass
class Trace:
    design: str
    model: str
    steps: list[TraceStep]
    bug_class: str = ""
    # The actors to give a column each; empty for a plain list.
    columns: list[str] = field(default_factory=list)
    # For a trace that never ends: the step that the last one leads back to.
    loop: int | None = None
    # The text of a scenario file that plays these steps.
    scenario: str = ""
    notes: list[str] = field(default_factory=list)
    # When `steps` break only a structural invariant: the steps on to a leak or a lost write.
    sequel: list[TraceStep] = field(default_factory=list)

    @property
    def violated(self) -> list[str]:
        return list(dict.fromkeys(name for step in self.steps + self.sequel for name in step.broken))


@dataclass
class Search:
    """One bounded run of an engine."""

    bounds: dict[str, int]
    features: list[str] = field(default_factory=list)
    # Distinct states, for engines that count them.
    states: int | None = None
    seconds: float = 0.0
    finished: bool = False
    # It followed one page, or one large folio, at a time.
    focused: bool = False
    # These five are as in Space.
    content: int = 0
    pursued: list[str] | None = None
    together: int = 0
    zeroed: bool = False
    further: bool = False
    # Every run of so many steps was judged, if the engine tells.
    depth: int | None = None

    @staticmethod
    def of(space: Space) -> "Search":
        pursued = None if space.pursued is None else [*space.pursued]
        made = Search(space.layout.bounds, [*space.features], focused=space.focused, content=space.content)
        return replace(
            made, pursued=pursued, together=space.together, zeroed=space.zeroed, further=space.further
        )

    @property
    def space(self) -> Space:
        """Of a kernel design."""
        layout = Layout(self.bounds["procs"], self.bounds["pages"], self.bounds["pins"])
        pursued = None if self.pursued is None else tuple(self.pursued)
        how = self.focused, self.content, pursued, self.together, self.zeroed, self.further
        return Space(layout, tuple(self.features), *how)


@dataclass
class FailedStep:
    """Why an induction fails: a state that the invariant allows, which no run need reach, and a step."""

    obligation: str
    # Empty if the first state is at fault.
    state: list[str]
    # Empty if the state itself is at fault.
    step: list[str]
    changes: list[str]
    broken: str


@dataclass
class Result:
    design: str
    verdict: Verdict
    engine: str
    properties: list[str]
    searches: list[Search] = field(default_factory=list)
    trace: Trace | None = None
    # Why there is no answer or no proof.
    reason: str = ""
    # What a green verdict rests on: atomicity, waivers, assumptions.
    caveats: list[str] = field(default_factory=list)
    # The known issues whose steps were left out, and those of them that a run was seen to meet.
    known: list[str] = field(default_factory=list)
    known_met: list[str] = field(default_factory=list)
    # The parts of the design's own rules that can never apply under its features and these bounds.
    unexercised: list[str] = field(default_factory=list)
    cached: bool = False

    @property
    def violated(self) -> list[str]:
        return [name for name in self.trace.violated if name in self.properties] if self.trace else []

    @property
    def states(self) -> int | None:
        counts = [search.states for search in self.searches if search.states is not None]
        return sum(counts) if counts else None

    @property
    def bounds(self) -> dict[str, int]:
        """The largest of each in any search."""
        largest: dict[str, int] = {}
        for search in self.searches:
            largest |= {name: max(count, largest.get(name, 0)) for name, count in search.bounds.items()}
        return largest


@dataclass
class Proof(Result):
    """An answer for all sizes."""

    # Each with whether it was discharged.
    obligations: dict[str, bool] = field(default_factory=dict)
    # The properties that are proved, even if others are not.
    proved: list[str] = field(default_factory=list)
    # The solver failed or ran out of time, which says nothing about the design.
    unanswered: bool = False
    # For a hardware design that is unproved.
    failed_step: FailedStep | None = None

    @property
    def may_unshare_for_ever(self) -> bool:
        return self.obligations.get("unsharing_ends") is False


@dataclass
class Check(Result):
    """An answer within bounds, with what its searches did not reach."""

    never_fired: list[str] = field(default_factory=list)
    # Each interesting state, and whether a search met it.
    witnesses: dict[str, bool] = field(default_factory=dict)
    # The features, pairs of features, and rules on kinds of page that no search covered.
    not_covered: list[str] = field(default_factory=list)
    # The obligations that fail only on pages that no search can have, or the unproved links.
    doubts: list[str] = field(default_factory=list)
    # For a litmus test with a `Result:` comment: the results that the search leaves possible, if it tells.
    observed: list[str] = field(default_factory=list)
    # What was argued beside the search: an induction, or a proof of the other properties.
    argued: Proof | None = None


def as_check(result: Result) -> Check:
    """For a view of any result. A proof has searched nothing."""
    return result if isinstance(result, Check) else Check(result.design, result.verdict, result.engine, [])


def as_proof(result: Result) -> Proof:
    """The same. A search has argued nothing, unless it says so."""
    proof = result if isinstance(result, Proof) else as_check(result).argued
    return proof or Proof(result.design, Verdict.UNPROVED, result.engine, [])
