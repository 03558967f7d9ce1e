"""The difference between two designs, for a terminal and as Markdown."""

import re
from collections.abc import Sequence

from cowcheck.diff import Diff
from cowcheck.result import Verdict
from cowcheck.views import terminal

_COSTS_SHOWN = 12


def _headline(diff: Diff) -> str:
    lists = {"broken": diff.broken, "not settled": diff.unsettled, "fixed": diff.fixed}
    said = [f"{what}: {', '.join(names)}" for what, names in lists.items() if names]
    return "; ".join(said if diff.exit_code else ["nothing broken", *said])


def _verdict_rows(diff: Diff) -> list[list[str]]:
    marks = dict.fromkeys(diff.fixed, "fixed") | dict.fromkeys(diff.broken, "BROKEN")
    rows = [
        [name, diff.old.verdict(name), diff.new.verdict(name), marks.get(name, "")]
        for name in diff.new.results
    ]
    return [*rows, ["for all sizes", diff.old.proof.verdict, diff.new.proof.verdict, ""]]


def _cost_rows(diff: Diff) -> list[list[str]]:
    dearer_first = sorted(diff.costs, key=lambda cost: cost.new < cost.old)
    return [["; ".join(cost.lines), str(cost.old), str(cost.new)] for cost in dearer_first[:_COSTS_SHOWN]]


def _cost_title(diff: Diff) -> str:
    if diff.costs_unknown:
        return f"Cost not compared: {diff.costs_unknown}"
    if len(diff.costs) > _COSTS_SHOWN:
        return f"Pages copied ({_COSTS_SHOWN} of {len(diff.costs)} scenarios that differ; --json has all)"
    return "Pages copied" if diff.costs else "Both copy the same number of pages in every scenario tried."


def grounds(diff: Diff) -> list[str]:
    """What each side's green verdicts rest on."""
    lines = []
    for label, side in diff.sides.items():
        for result in [result for result in side.results.values() if result.verdict == Verdict.HOLDS][:1]:
            searched = "; ".join(map(terminal.bounds, result.searches))
            lines.append(f"{label} holds within: {searched}{' (cached)' * result.cached}")
        if (waiver := side.design.rules.get("may_go_stale")) and waiver.expr is not False:
            lines.append(f"{label} lets references go stale where {waiver}")
    return lines


def show(diff: Diff) -> None:
    old, new = diff.sides
    terminal.say(f"{old} -> {new}: {_headline(diff)}", "bold")
    terminal.say()
    for name, (was, now) in diff.changes.items():
        terminal.say(f"- {name} = {was}", "red")
        terminal.say(f"+ {name} = {now}", "green")
    terminal.say("" if diff.changes else "No rule or option differs.\n")
    terminal.table(["property", old, new, ""], _verdict_rows(diff))
    for result in diff.counterexamples:
        terminal.say()
        terminal.headline(result)
        if result.trace:
            terminal.trace(result.trace)
    terminal.say()
    terminal.say(_cost_title(diff), "bold")
    if diff.costs:
        terminal.table(["scenario", old, new], _cost_rows(diff))
    for note in [*diff.notes, *grounds(diff)]:
        terminal.say(f"Note: {note}")


def _text(text: str) -> str:
    """Names and reasons come from users, and must not become markup, links or mentions."""
    escaped = re.sub(r"([\\`*_\[\]<>|&~#$])", r"\\\1", " ".join(text.split()))
    return escaped.replace("@", "@<!---->")


def _table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [map(_text, headings), ["---"] * len(headings), *(map(_text, row) for row in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def markdown(diff: Diff) -> str:
    old, new = diff.sides
    blocks = [f"### cowcheck: {_text(old)} → {_text(new)}", f"**{_text(_headline(diff))}**"]
    if changes := [f"- {name} = {was}\n+ {name} = {now}" for name, (was, now) in diff.changes.items()]:
        blocks.append("\n".join(["```diff", *changes, "```"]))
    blocks.append(_table(["property", old, new, ""], _verdict_rows(diff)))
    for result in diff.counterexamples:
        if result.trace:
            summary = f"<summary>Shortest trace that breaks {', '.join(result.violated)}</summary>"
            blocks.append(
                f"<details>{summary}\n\n```text\n{terminal.trace_text(result.trace)}\n```\n\n</details>"
            )
    blocks.append(_text(_cost_title(diff)))
    if diff.costs:
        blocks.append(_table(["scenario", old, new], _cost_rows(diff)))
    blocks.append("\n".join(f"- {_text(note)}" for note in [*diff.notes, *grounds(diff)]))
    return "\n\n".join(blocks).rstrip()
