"""A review, as plain text that fits in an email, as Markdown, and as JSON."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from cowcheck.core.result import Verdict
from cowcheck.linux.review.reach import Unrun
from cowcheck.linux.review.result import Exhibit, Review
from cowcheck.systems.cow.scenario import inline
from cowcheck.views import comparison, terminal

_RUNS_SHOWN = 12
_NOT_COVERED = "Races are not covered: the steps of a scenario come one after another."


@dataclass(frozen=True)
class Saved:
    finding: Exhibit
    scenario: Path | None = None
    reproducer: Path | None = None


class _Paragraph(NamedTuple):
    says: str
    listing: Sequence[str] = ()


def show(title: str, review: Review, harms: Sequence[Saved], fixed: Sequence[Saved], markdown: bool) -> None:
    heading = f"{title} on Linux {review.version} ({review.platform})" if review.version else title
    parts = [*_parts(review, harms, fixed)]
    if markdown:
        blocks = [
            f"### cowcheck: {comparison.escaped(heading)}",
            f"**{comparison.escaped(_headline(review))}**",
        ]
        for part in parts:
            blocks += [comparison.escaped(part.says), "\n".join(f"    {line}" for line in part.listing)]
        terminal.say("\n\n".join(filter(None, blocks)))
        return
    with terminal.for_email():
        terminal.say(f"{heading}: {_headline(review)}", terminal.COLOURS[review.verdict.exit_code])
        for part in parts:
            terminal.say()
            terminal.say(part.says)
            for line in part.listing:
                terminal.say(line, indent=2)


def _headline(review: Review) -> str:
    if review.harms:
        return f"harm: {review.harms[0].witness.harm.property}"
    found = f"no harm found in {review.played:,} scenarios"
    if review.verdict == Verdict.HOLDS:
        return found
    return f"cannot tell; {found}" + ("" if review.doubts else ", but some changed code never ran")


def _parts(review: Review, harms: Sequence[Saved], fixed: Sequence[Saved]) -> Iterator[_Paragraph]:
    for saved in harms:
        yield from _finding("With the patch, and not without it", saved)
    yield from (_Paragraph(f"{doubt[0].upper()}{doubt[1:]}") for doubt in review.doubts[:3] if not harms)
    if review.not_run:
        runs = [*_runs(review.not_run)]
        more = [f"and {len(runs) - _RUNS_SHOWN} more; --json has all"] * (len(runs) > _RUNS_SHOWN)
        yield _Paragraph("These changed lines were not seen to run:", [*runs[:_RUNS_SHOWN], *more])
    for saved in fixed:
        yield from _finding(f"The patch removes this harm ({saved.finding.witness.harm.property})", saved)
    if review.changed:
        rows = [
            f"{each.what} in about {each.scenarios:,} scenario(s), such as {inline(each.example)}"
            for each in review.changed
        ]
        yield _Paragraph("Harmless changes of behaviour:", rows)
    if review.rules:
        says = f"The changed functions have the rules {', '.join(review.rules)}. For a proof, start with:"
        yield _Paragraph(says, [f"cowcheck show {review.rules[0]}"])
    skipped = review.suite - review.reaching if review.verdict == Verdict.HOLDS else 0
    left_out = (
        f"Another {review.left_out:,} scenarios enter the changed code, and --thorough plays them too. "
    )
    unreached = f"The suite's other {skipped:,} scenarios reach no changed code. "
    yield _Paragraph(left_out * bool(review.left_out) + unreached * bool(skipped) + _NOT_COVERED)


def _finding(opening: str, saved: Saved) -> Iterator[_Paragraph]:
    witness = saved.finding.witness
    steps, harm = witness.scenario.steps, witness.harm
    when = (
        "at the start" if harm.step < 0 else "at the end" if harm.step >= len(steps) else "at the last step"
    )
    sometimes = "" if witness.is_steady else " in some plays"
    yield _Paragraph(
        f"{opening}, {when}{sometimes}: {harm.says}", [f"memory {witness.scenario.memory}", *map(str, steps)]
    )
    files = [os.path.relpath(file) for file in (saved.scenario, saved.reproducer) if file]
    remark = saved.finding.reproducer.remark
    if files or remark:
        yield _Paragraph(
            f"Saved as {' and '.join(files)}." * bool(files) + f" Note: {remark}." * bool(remark)
        )


def _runs(lines: Sequence[Unrun]) -> Iterator[str]:
    """Lines that follow each other make one row."""
    for _, run in groupby(
        enumerate(lines), lambda at: (at[1].file, at[1].why, at[1].removed, at[1].line - at[0])
    ):
        first, *rest = (line for _, line in run)
        place = f"{first.file}:{first.line}" + (f"-{rest[-1].line}" if rest else "")
        remarks = [first.why, *["removed"] * first.removed]
        yield f"{place} ({', '.join(remarks)}): {first.text[:60]}"


def as_json(review: Review, harms: Sequence[Saved], fixed: Sequence[Saved]) -> dict[str, Any]:
    return {
        "verdict": review.verdict,
        "reason": "; ".join(review.doubts),
        "kernel": review.version,
        "emulated": review.platform == "emulated",
        "scenarios": review.played,
        "left_out": review.left_out,
        "suite": review.suite,
        "harms": [*map(_finding_as_json, harms)],
        "fixed": [*map(_finding_as_json, fixed)],
        "changed": [
            {"what": each.what, "scenarios": each.scenarios, "example": inline(each.example)}
            for each in review.changed
        ],
        "not_run": [*map(asdict, review.not_run)],
        "rules": review.rules,
    }


def _finding_as_json(saved: Saved) -> dict[str, Any]:
    witness = saved.finding.witness
    return {
        "property": witness.harm.property,
        "says": witness.harm.says,
        "steps": inline(witness.scenario),
        "steady": witness.is_steady,
        "scenario": saved.scenario and str(saved.scenario),
        "reproducer": saved.reproducer and str(saved.reproducer),
        "note": saved.finding.reproducer.remark,
    }
