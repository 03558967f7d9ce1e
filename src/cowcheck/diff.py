"""What a change of design fixed, broke and made more costly."""

from dataclasses import dataclass, field, replace

from cowcheck.cow import cost
from cowcheck.errors import BadInput, NoAnswer
from cowcheck.model import Design, Request
from cowcheck.result import Result, Verdict
from cowcheck.survey import Survey, survey


@dataclass
class Diff:
    old: Survey
    new: Survey
    costs: list[cost.Difference] = field(default_factory=list)
    # Why there are no costs to show, if that is not because they are equal.
    costs_unknown: str = ""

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
        """Each rule, option or list that differs, as it was and as it is."""
        old, new = _settings(self.old.design), _settings(self.new.design)
        return {name: (old[name], new[name]) for name in old if old[name] != new[name]}

    @property
    def fixed(self) -> list[str]:
        return _safe_only_in(self.new, self.old)

    @property
    def broken(self) -> list[str]:
        return _safe_only_in(self.old, self.new)

    @property
    def still_violated(self) -> list[str]:
        return [name for name in self.new.results if self._verdicts(name) == {Verdict.VIOLATED}]

    @property
    def unsettled(self) -> list[str]:
        return [name for name in self.new.results if Verdict.INCONCLUSIVE in self._verdicts(name)]

    @property
    def counterexamples(self) -> list[Result]:
        """The searches that broke something; one may have broken several properties."""
        return list({id(self.new.results[name]): self.new.results[name] for name in self.broken}.values())

    @property
    def notes(self) -> list[str]:
        """What could make the lists mislead."""
        notes = [
            f"{label}: {reason}"
            for label, side in self.sides.items()
            for reason in dict.fromkeys(side.results[name].reason for name in self.unsettled)
            if reason
        ]
        if self.old.proof.verdict == Verdict.PROVED != self.new.proof.verdict:
            notes.append(f"The proof for all sizes is lost. {self.new.proof.reason}")
        if {"features", "may_go_stale"} & set(self.changes):
            notes.append(
                "The features or the waiver differ, so a property may look fixed because less is asked."
            )
        return notes

    @property
    def exit_code(self) -> int:
        may_have_broken = any(
            self.old.verdict(name) != Verdict.VIOLATED and not self.new.is_safe(name)
            for name in self.unsettled
        )
        return 1 if self.broken else 3 if may_have_broken else 0

    def _verdicts(self, name: str) -> set[Verdict]:
        return {self.old.verdict(name), self.new.verdict(name)}


def compare(old: Design, new: Design, request: Request, use_cache: bool) -> Diff:
    if old.model != new.model:
        raise BadInput(
            f"cannot compare the {old.model} design {old.name} with the {new.model} design {new.name}"
        )
    # Dropping a property from the list must not hide that it broke.
    request = replace(request, properties=request.properties or (*old.properties, *new.properties))
    diff = Diff(survey(old, request, use_cache), survey(new, request, use_cache))
    if old.model != "cow":
        diff.costs_unknown = "only kernel designs count their copies"
    elif diff.changes:
        try:
            diff.costs = cost.compare(old, new, request.timeout, request.progress)
        except NoAnswer as failure:
            diff.costs_unknown = str(failure)
    return diff


def _safe_only_in(safe: Survey, unsafe: Survey) -> list[str]:
    return [name for name in safe.results if safe.is_safe(name) and unsafe.verdict(name) == Verdict.VIOLATED]


def _settings(design: Design) -> dict[str, str]:
    written = {name: str(value).lower() for name, value in {**design.rules, **design.options}.items()}
    return written | {"features": ", ".join(design.features), "properties": ", ".join(design.properties)}
