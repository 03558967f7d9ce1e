"""The difference between two designs, as plain text that fits in an email, and as Markdown."""

import re
from collections.abc import Sequence
from dataclasses import replace

from cowcheck.core import usage
from cowcheck.core.result import Verdict
from cowcheck.questions.diff import Diff
from cowcheck.smt.cop import prover
from cowcheck.views import marks, terminal

_COSTS_SHOWN = 12
_MARKDOWN_WIDTH = 100
_COLOURS = {"-": "red", "+": "green"}


def _headline(diff: Diff) -> str:
    lists = {
        "broken": diff.broken,
        "not settled": diff.unsettled,
        "fixed": diff.fixed,
        "known issues fixed": diff.known_fixed,
    }
    opening = {0: ["nothing broken"], 1: [], 3: ["cannot tell"]}[diff.exit_code]
    return "; ".join([*opening, *(f"{what}: {', '.join(names)}" for what, names in lists.items() if names)])


def _beside_headline(diff: Diff) -> list[str]:
    return [*diff.reasons, *(f"Not exercised: {part}" for part in diff.new.unexercised)]


def _patch(diff: Diff, width: int) -> list[tuple[str, str]]:
    return [line for name, (was, now) in diff.changes.items() for line in marks.patch(name, was, now, width)]


def _verdict_rows(diff: Diff) -> list[list[str]]:
    marked = dict.fromkeys(diff.fixed, "fixed") | dict.fromkeys(diff.broken, "BROKEN")
    rows = [
        [name, diff.old.verdict(name), diff.new.verdict(name), marked.get(name, "")]
        for name in diff.new.results
    ]
    return [*rows, ["for all sizes", diff.old.proof.verdict, diff.new.proof.verdict, ""]]


def _known_lines(diff: Diff) -> list[str]:
    fates = dict.fromkeys(diff.known_left, "is still there") | dict.fromkeys(diff.known_fixed, "is fixed")
    fates |= dict.fromkeys(diff.known_harmless, "does no harm in the old design, and so excuses nothing")
    unmet = "was not met by these searches of the new design"
    lines = [f"Known issue {name} {fates.get(name, unmet)}." for name in usage.issues(diff.old.design)]
    return ["These verdicts look past the known issues that both designs have.", *lines] if lines else []


def _cost_rows(diff: Diff) -> list[list[str]]:
    shown = [cost for cost in diff.costs if cost.own]
    shown += sorted((cost for cost in diff.costs if not cost.own), key=lambda cost: cost.new < cost.old)
    return [["; ".join(cost.lines), str(cost.old), str(cost.new)] for cost in shown[:_COSTS_SHOWN]]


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
            searched = terminal.searched(result.searches)
            how = ", following one page at a time" if any(made.focused for made in result.searches) else ""
            lines.append(f"{label} holds within: {searched}{how}{' (cached)' if result.cached else ''}")
        if (waiver := side.design.rules.get("may_go_stale")) and waiver.expr is not False:
            lines.append(f"{label} lets references go stale where {waiver}")
    if diff.new.proved and diff.new.design.known:
        lines += prover.unfollowed(diff.new.design)
    if diff.new.not_covered:
        lines.append(f"not covered: {'; '.join(diff.new.not_covered)}")
    return lines


def _footnotes(diff: Diff) -> list[str]:
    return [note for note in [*diff.notes, *grounds(diff)] if note not in diff.reasons]


def show(diff: Diff) -> None:
    with terminal.for_email():
        _show(diff)


def _show(diff: Diff) -> None:
    old, new = diff.sides
    terminal.say(f"{old} -> {new}: {_headline(diff)}", "bold")
    for line in _beside_headline(diff):
        terminal.say(line, "yellow")
    terminal.say()
    for sign, line in _patch(diff, terminal.EMAIL_WIDTH):
        terminal.say(line, _COLOURS[sign])
    terminal.say("" if diff.changes else "No rule or option differs.\n")
    terminal.table(["property", old, new, ""], _verdict_rows(diff))
    if known := _known_lines(diff):
        terminal.say("\n".join(["", *known]))
    for result in diff.counterexamples:
        terminal.say()
        terminal.headline(result)
        if result.trace:
            terminal.trace(replace(result.trace, columns=[]))
    terminal.say()
    terminal.say(_cost_title(diff), "bold")
    if diff.costs:
        terminal.table(["scenario", "old", "new"], _cost_rows(diff))
    terminal.say()
    for note in _footnotes(diff):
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
    blocks += map(_text, _beside_headline(diff))
    if diff.changes:
        blocks.append("\n".join(["```diff", *(line for _, line in _patch(diff, _MARKDOWN_WIDTH)), "```"]))
    blocks.append(_table(["property", old, new, ""], _verdict_rows(diff)))
    blocks += map(_text, _known_lines(diff))
    for result in diff.counterexamples:
        if result.trace:
            summary = f"<summary>Shortest trace that breaks {', '.join(result.violated)}</summary>"
            blocks.append(
                f"<details>{summary}\n\n```text\n{terminal.trace_text(result.trace)}\n```\n\n</details>"
            )
    blocks.append(_text(_cost_title(diff)))
    if diff.costs:
        blocks.append(_table(["scenario", old, new], _cost_rows(diff)))
    blocks.append("\n".join(f"- {_text(note)}" for note in _footnotes(diff)))
    return "\n\n".join(blocks).rstrip()
