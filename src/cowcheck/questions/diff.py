"""What a change of design fixed, broke and made more costly."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from cowcheck.core.errors import BadInput, NoAnswer
from cowcheck.core.model import Design, Request
from cowcheck.core.result import Trace, Verdict
from cowcheck.core.vocabulary import DEFAULT_PROPERTIES, HARMS, PROGRESS, PROPERTY_FEATURES
from cowcheck.questions import verify
from cowcheck.questions.sides import Sides
from cowcheck.questions.survey import Survey
from cowcheck.smt.cop import prover, stakes
from cowcheck.systems import registry
from cowcheck.systems.cow import leniency
from cowcheck.systems.cow.playing import cost
from cowcheck.systems.cow.playing.play import validate
from cowcheck.systems.cow.scenario import Scenario
from cowcheck.systems.cow.search.explicit import STOPPED


@dataclass
class Diff:
    """Both surveys look past the known issues of either design."""

    old: Survey
    new: Survey
    differences: list[cost.Difference] = field(default_factory=list)
    # Why there are no costs to show, if that is not because they are equal.
    costs_unknown: str = ""
    # The properties that both violate, but the new design in a run that does no harm on the old one.
    broken_anew: list[str] = field(default_factory=list)
    # The obligations that the new design fails on a page where the old one met them, each with that page.
    lost: dict[str, str] = field(default_factory=dict)
    # The known issues that excused nothing, since they do no harm in the old design.
    known_harmless: list[str] = field(default_factory=list)
    # The known issues to which the change opens a new way, each with a run that the old design survives.
    # None if they were not searched for.
    widened: dict[str, Trace] | None = None
    # Why that search gave no answer, if it was made.
    widened_unknown: str = ""
    # The known issues that it fixes, each with a run of the old design.
    old_bugs: dict[str, Trace] = field(default_factory=dict)

    @property
    def sides(self) -> dict[str, Survey]:
        """The old and the new, by names that tell them apart. Two versions of a file have the same one."""
        old, new = self.old.design.name, self.new.design.name
        return (
            {old: self.old, new: self.new}
            if old != new
            else {f"{old} (old)": self.old, f"{new} (new)": self.new}
        )

    @property
    def changes(self) -> dict[str, tuple[str, str]]:
        """Each rule, option, list or known issue that differs, as it was and as it is."""
        old, new = _settings(self.old.design), _settings(self.new.design)
        pairs = {name: (old.get(name, ""), new.get(name, "")) for name in old | new}
        return {name: (was, now) for name, (was, now) in pairs.items() if was != now}

    @property
    def costs(self) -> list[cost.Recount]:
        return cost.recounts(self.differences, "copies")

    @property
    def faults(self) -> list[cost.Recount]:
        return cost.recounts(self.differences, "faults")

    @property
    def fixed(self) -> list[str]:
        """To leave out what went wrong is no fix."""
        return [] if self.asks_less else _safe_only_in(self.new, self.old)

    @property
    def broken(self) -> list[str]:
        outright = _safe_only_in(self.old, self.new)
        return [name for name in self.new.results if name in (*outright, *self.broken_anew)]

    @property
    def still_violated(self) -> list[str]:
        both = (name for name in self.new.results if self._verdicts(name) == {Verdict.VIOLATED})
        return [name for name in both if name not in self.broken_anew]

    @property
    def unsettled(self) -> list[str]:
        return [name for name in self.new.results if Verdict.INCONCLUSIVE in self._verdicts(name)]

    @property
    def known_left(self) -> list[str]:
        return [name for name in self.old.design.known if name in self.new.known_met]

    @property
    def known_fixed(self) -> list[str]:
        """Only a whole search of all that the old one tried can show that an issue's step is gone."""
        gone = [name for name in self.old.design.known if name in self.old.known_met - self.new.known_met]
        whole = gone and self.new.is_complete and not leniency.unexplored(self.old.design, self.new.design)
        return gone if whole else []

    @property
    def counterexample(self) -> Trace | None:
        return _most_telling(self.new.results[name].trace for name in self.broken)

    @property
    def fixed_bug(self) -> Trace | None:
        """A run of the old design that goes wrong in a way that the change has fixed."""
        return _most_telling(
            [*(self.old.results[name].trace for name in self.fixed), *self.old_bugs.values()]
        )

    @cached_property
    def asks_less(self) -> list[str]:
        old, new = self.old.design, self.new.design
        dropped = [f"it drops the property {name}" for name in old.properties if name not in new.properties]
        if old.model != "cow":
            return [*registry.asks_less(old, new), *dropped]
        return [*leniency.unexplored(old, new), *leniency.excused(old, new), *dropped]

    @cached_property
    def may_hide(self) -> bool:
        """Whether the new design may have a run that the old one lacks, behind a violation that both have."""
        old, new = self.old.design, self.new.design
        return bool(self.still_violated) and not (
            leniency.same_runs(old, new)
            if old.model == "cow"
            else (old.options, old.extensions) == (new.options, new.extensions)
        )

    @property
    def reasons(self) -> list[str]:
        """Why it cannot be said that nothing else broke."""
        reasons = []
        if self.asks_less:
            reasons.append(f"The new design asks less than the old one: {'; '.join(self.asks_less)}.")
        if self.may_hide:
            reasons.append(
                f"The old design already violates {', '.join(self.still_violated)} in a way that it does not "
                "declare as a known issue, and that could hide a new fault."
            )
        added = self.new.design.invariants.keys() - self.old.design.invariants.keys()
        if untrue := [name for name in self.still_violated if name in added]:
            reasons.append(f"The new design adds {', '.join(untrue)}, which both designs violate.")
        if self.old.only_with is not None:
            reasons.append(
                "The old design was given only the search that broke the new one, "
                f"with {', '.join(self.old.only_with) or 'no features'}."
            )
        reasons += self.shortcuts
        if self.widened_unknown:
            reasons.append(
                f"It is not known whether it opens a new way to a known issue: {self.widened_unknown}."
            )
        reasons += [
            f"No search can judge this change: {doubt}."
            for doubt in self.new.doubts
            if doubt not in self.old.doubts
        ]
        if not self.broken:
            reasons += [f"No search found harm, but the proof is lost: {why}" for why in self._lost_evidence]
        return reasons

    @property
    def shortcuts(self) -> list[str]:
        if not (open_ := [name for name in self.unsettled if not self.new.is_safe(name)]):
            return []
        stopped = all(self.new.results[name].reason == STOPPED for name in open_)
        why = "were cut short, once another property had broken" if stopped else "gave no answer"
        return [f"The searches for {', '.join(open_)} {why}."]

    @property
    def _lost_evidence(self) -> list[str]:
        """Why the new design lacks a proof, or a part of one, that the old one has."""
        old, new = self.old, self.new
        reasons = list(self.lost.values())
        if new.design.model == "cow":
            reasons += [
                f"{why}." for why in prover.uncovered(new.design) if why not in prover.uncovered(old.design)
            ]
        if not reasons and old.proved - new.proved:
            return [new.proof.reason]
        return reasons

    @property
    def notes(self) -> list[str]:
        """What could make the lists mislead."""
        notes = self.reasons + [
            f"{label}: {reason}"
            for label, side in self.sides.items()
            for reason in dict.fromkeys(side.results[name].reason for name in self.unsettled)
            if reason and reason != STOPPED
        ]
        if apart := [name for name in self.new.design.properties if not _has(self.old.design, name)]:
            notes.append(f"Not compared, since the old design has no such property: {', '.join(apart)}.")
        if self.widened is None and self.old.design.known and not (self.broken or self.widened_unknown):
            notes.append("New ways to the known issues were not searched for.")
        if self.broken and self.old.proof.verdict == Verdict.PROVED != self.new.proof.verdict:
            notes += [
                f"The proof for all sizes is lost. {why}" for why in self.new.proof.reason.splitlines()[:1]
            ]
        return notes

    @property
    def exit_code(self) -> int:
        return 1 if self.broken else 3 if self.reasons else 0

    def _verdicts(self, name: str) -> set[Verdict]:
        return {self.old.verdict(name), self.new.verdict(name)}


def compare(
    old: Design, new: Design, request: Request, use_cache: bool, scenarios: Sequence[Scenario] = ()
) -> Diff:
    """The request's timeout is for the whole comparison. The scenarios join those of the cost table."""
    if old.model != new.model:
        raise BadInput(
            f"cannot compare the {old.model} design {old.name} with the {new.model} design {new.name}"
        )
    if scenarios:
        validate(new, scenarios)
    # Dropping a property from the list must not hide that it broke.
    # Nor must dropping or rewording an invariant.
    first, second = (replace(side, invariants={**new.invariants, **old.invariants}) for side in (old, new))
    shared = [name for name in (*old.properties, *new.properties) if _has(first, name) and _has(second, name)]
    if not (request.properties or shared):
        raise BadInput(f"{old.name} and {new.name} list no property that both have")
    unlisted = [] if request.properties else [name for name in _implied(old) if name not in shared]
    request = replace(request, properties=request.properties or tuple(shared))
    verify.validated(second, request)
    sides = Sides(first, second, verify.validated(first, request), use_cache, scenarios)

    def surveyed() -> Diff:
        lost = sides.argue(unlisted) if old.model == "cow" else {}
        before, after, costs = sides.survey()
        found = Diff(replace(before, design=old), replace(after, design=new))
        found.lost = {name: loss.sentence for name, loss in lost.items()}
        return (
            replace(found, costs_unknown=str(costs))
            if isinstance(costs, NoAnswer)
            else replace(found, differences=costs)
        )

    diff = surveyed()
    if not diff.broken and (harmless := sides.drop_harmless_issues(diff.old, diff.new)):
        diff = replace(surveyed(), known_harmless=harmless)
    if old.model != "cow":
        return diff
    if diff.may_hide:
        anew = sides.runs_that_old_lacks({name: diff.new.results[name] for name in diff.still_violated})
        diff = replace(diff, new=replace(diff.new, results=diff.new.results | anew), broken_anew=list(anew))
    if not diff.broken:
        try:
            diff.widened = sides.new_ways()
        except NoAnswer as failure:
            diff.widened_unknown = str(failure)
        diff.old_bugs = {name: trace for name in diff.known_fixed if (trace := sides.old_bug(name))}
    return diff


def _most_telling(traces: Iterable[Trace | None]) -> Trace | None:
    """A leak or a lost write before a wrong step, that before a broken invariant, and then the shortest."""

    def rank(trace: Trace) -> tuple[bool, bool, int]:
        broken = set(trace.violated)
        return broken.isdisjoint(HARMS), broken <= set(DEFAULT_PROPERTIES) - set(HARMS), len(trace.steps)

    return min(filter(None, traces), key=rank, default=None)


def _implied(old: Design) -> tuple[str, ...]:
    """The properties that are compared, listed or not, if a lost obligation endangers them."""
    if old.is_linux or old.known:
        return (*DEFAULT_PROPERTIES, *PROPERTY_FEATURES, PROGRESS, *stakes.FURTHER)
    return (PROGRESS,) if old.model == "cow" else ()


def _has(design: Design, name: str) -> bool:
    """An extension may bring a property that the other design lacks."""
    return name in registry.model_of(design).properties_of(design)


def _safe_only_in(safe: Survey, unsafe: Survey) -> list[str]:
    return [name for name in safe.results if safe.is_safe(name) and unsafe.verdict(name) == Verdict.VIOLATED]


def _settings(design: Design) -> dict[str, str]:
    written = {name: str(value).lower() for name, value in {**design.rules, **design.options}.items()}
    lists = {"features": ", ".join(design.features), "properties": ", ".join(design.properties)}
    lists["extension"] = ", ".join(
        f"{each.path.name} ({hashlib.sha256(each.text.encode()).hexdigest()[:8]})"
        for each in design.extensions
    )
    known = {f"known.{name}": str(issue) for name, issue in design.known.items()}
    invariants = {f"invariants.{name}": str(rule) for name, rule in design.invariants.items()}
    return written | lists | known | invariants
