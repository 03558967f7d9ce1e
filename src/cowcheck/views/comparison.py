"""The difference between two designs, as plain text that fits in an email, and as Markdown."""

import html
import re
from collections.abc import Collection, Sequence
from dataclasses import replace

from cowcheck.core import usage
from cowcheck.core.catalogue import ENTRIES
from cowcheck.core.result import Trace, TraceStep, Verdict
from cowcheck.questions.diff import Diff
from cowcheck.smt.cop import prover
from cowcheck.views import marks, terminal

_COSTS_SHOWN, _COSTS_BESIDE_A_TRACE = 8, 2
_SCOPES_SHOWN = 3
_MARKDOWN_WIDTH = 100
_COLOURS = {"-": "red", "+": "green"}


def _headline(diff: Diff) -> str:
    lists = {
        "broken": diff.broken,
        "not settled": diff.unsettled,
        "fixed": diff.fixed,
        "known issues fixed": diff.known_fixed,
        "opens a new way to": list(diff.widened or ()),
    }
    opening = {0: ["nothing broken"], 1: [], 3: ["cannot tell"]}[diff.exit_code]
    return "; ".join([*opening, *(f"{what}: {', '.join(names)}" for what, names in lists.items() if names)])


def _beside_headline(diff: Diff) -> list[str]:
    """What a broken change left unsettled is in the headline already."""
    reasons = [reason for reason in diff.reasons if not diff.broken or reason not in diff.shortcuts]
    return [*reasons, *(f"Not exercised: {part}" for part in diff.new.unexercised)]


def _patch(diff: Diff, width: int) -> list[tuple[str, str]]:
    return [line for name, (was, now) in diff.changes.items() for line in marks.patch(name, was, now, width)]


def _verdict_rows(diff: Diff) -> list[list[str]]:
    marked = dict.fromkeys(diff.fixed, "fixed") | dict.fromkeys(diff.broken, "BROKEN")
    alike: dict[tuple[str, ...], list[str]] = {}
    for name in diff.new.results:
        alike.setdefault((diff.old.verdict(name), diff.new.verdict(name), marked.get(name, "")), []).append(
            name
        )
    rows = [[", ".join(names), *verdicts] for verdicts, names in alike.items()]
    return [*rows, ["for all sizes", diff.old.proof.verdict, diff.new.proof.verdict, ""]]


def _known_lines(diff: Diff) -> list[str]:
    names = usage.issues(diff.old.design)
    if not names or diff.broken:
        return [f"These verdicts look past the {len(names)} known issues of the old design."] if names else []
    fates = dict.fromkeys(diff.known_left, "still there") | dict.fromkeys(diff.known_fixed, "fixed")
    fates |= dict.fromkeys(diff.known_harmless, "harmless in the old design, and so no excuse")
    alike: dict[str, list[str]] = {}
    for name in names:
        alike.setdefault(fates.get(name, "not met by these searches of the new design"), []).append(name)
    lines = [f"Known issues that are {fate}: {', '.join(some)}." for fate, some in alike.items()]
    return ["These verdicts look past the known issues that both designs have.", *lines]


def _traces(diff: Diff) -> dict[str, Trace]:
    """By their titles."""
    old, new = diff.sides
    told = {}
    if broken := diff.counterexample:
        told[f"How {new} breaks {', '.join(broken.violated)}"] = broken
    elif fixed := diff.fixed_bug:
        told[f"The bug that this fixes, in {old}"] = fixed
    for name, trace in (diff.widened or {}).items():
        told[f"A new way to the known issue {name}, which {old} survives"] = trace
    blamed = {*diff.changes, *(diff.old.design.known[name].rule for name in diff.widened or ())}
    return {title: _brief(trace, blamed) for title, trace in told.items()}


def _brief(trace: Trace, blamed: Collection[str]) -> Trace:
    """The saved files have the changes of state, and what the other rules decided."""
    decisions = [text for step in trace.steps + trace.sequel for text in step.decisions]
    shown = [text for text in decisions if text.partition(" ")[0] in blamed] or decisions

    def brief(step: TraceStep) -> TraceStep:
        told = [text for text in step.decisions if text in shown]
        return replace(step, changes=[] if step.picture else step.changes, decisions=told)

    return replace(trace, steps=[*map(brief, trace.steps)], sequel=[*map(brief, trace.sequel)], columns=[])


def _cost_rows(diff: Diff) -> list[list[str]]:
    ordered = sorted(
        diff.differences,
        key=lambda cost: (not cost.own, cost.new < cost.old, not cost.direction[0], len(cost.lines)),
    )
    most = _COSTS_BESIDE_A_TRACE if diff.broken or diff.widened or diff.fixed_bug else _COSTS_SHOWN
    return [
        ["; ".join(cost.lines), *(f"{was} -> {now}" for was, now in zip(cost.old, cost.new, strict=True))]
        for cost in ordered[:most]
    ]


def _cost_title(diff: Diff) -> str:
    if diff.costs_unknown:
        return f"Cost not compared: {diff.costs_unknown}"
    if len(diff.differences) > (shown := len(_cost_rows(diff))):
        return f"Cost ({shown} of {len(diff.differences)} scenarios that differ; --json has all)"
    return "Cost" if diff.differences else "Both copy and fault equally often in every scenario tried."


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
    changed = [name for name in diff.changes if name in ENTRIES and diff.new.design.model == "cow"]
    if len(changed) <= _SCOPES_SHOWN:
        lines += [f"You changed {name}. {ENTRIES[name].limits}" for name in changed]
    if diff.new.proved and diff.new.design.known:
        lines += prover.unfollowed(diff.new.design)
    if diff.new.not_covered:
        lines.append(f"not covered: {'; '.join(diff.new.not_covered)}")
    return lines


def _footnotes(diff: Diff) -> list[str]:
    return [
        note for note in [*diff.notes, *([] if diff.broken else grounds(diff))] if note not in diff.reasons
    ]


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
    for title, trace in _traces(diff).items():
        terminal.say(f"\n{title}:", "bold")
        terminal.trace(trace)
    terminal.say()
    terminal.say(_cost_title(diff), "bold")
    if diff.differences:
        terminal.table(["scenario", "copies", "faults"], _cost_rows(diff))
    terminal.say()
    for note in _footnotes(diff):
        terminal.say(f"Note: {note}")


def escaped(text: str) -> str:
    """Names and reasons come from users, and must not become markup, links or mentions."""
    escaped = re.sub(r"([\\`*_\[\]<>|&~#$])", r"\\\1", " ".join(text.split()))
    return escaped.replace("@", "@<!---->")


def _table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    lines = [map(escaped, headings), ["---"] * len(headings), *(map(escaped, row) for row in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def markdown(diff: Diff) -> str:
    old, new = diff.sides
    blocks = [f"### cowcheck: {escaped(old)} → {escaped(new)}", f"**{escaped(_headline(diff))}**"]
    blocks += map(escaped, _beside_headline(diff))
    if diff.changes:
        blocks.append("\n".join(["```diff", *(line for _, line in _patch(diff, _MARKDOWN_WIDTH)), "```"]))
    blocks.append(_table(["property", old, new, ""], _verdict_rows(diff)))
    blocks += map(escaped, _known_lines(diff))
    for title, trace in _traces(diff).items():
        summary = f"<summary>{html.escape(title).replace('@', '@<!---->')}</summary>"
        blocks.append(f"<details>{summary}\n\n```text\n{terminal.trace_text(trace)}\n```\n\n</details>")
    blocks.append(escaped(_cost_title(diff)))
    if diff.differences:
        blocks.append(_table(["scenario", "copies", "faults"], _cost_rows(diff)))
    blocks.append("\n".join(f"- {escaped(note)}" for note in _footnotes(diff)))
    return "\n\n".join(blocks).rstrip()
