"""Results and traces for a terminal. Text is never read as markup, since names come from users."""

import re
import sys
import textwrap
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

from rich import box
from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from cowcheck.core.model import Expected
from cowcheck.core.result import (
    Check,
    FailedStep,
    Result,
    Search,
    Trace,
    TraceStep,
    Verdict,
    as_check,
    as_proof,
)
from cowcheck.views import summary

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
COLOURS = {0: "bold green", 1: "bold red", 3: "bold yellow"}
_PIPED_WIDTH = 120
_QUIET_SECONDS, _COUNTING_SECONDS = 3, 10
_NUMBER = re.compile(r"\d[\d,.]*")
EMAIL_WIDTH = 72
# Rich's boxes are eight lines of four characters. This one has only a rule under the headings.
_PLAIN_BOX = box.Box("    \n    \n == \n    \n    \n    \n    \n    \n", ascii=True)
_in_email = ContextVar("in_email", default=False)

console = Console(
    markup=False, emoji=False, highlight=False, width=None if sys.stdout.isatty() else _PIPED_WIDTH
)


def plain(text: str, style: str = "") -> Text:
    return Text(_CONTROL.sub("?", text), style)


def say(text: str | Text = "", style: str = "", indent: int = 0) -> None:
    line = plain(text, style) if isinstance(text, str) else text
    if _in_email.get():
        for part in line.split(allow_blank=True):
            _say_wrapped(part, indent)
    elif indent and console.is_terminal:
        console.print(Padding(line, (0, 0, 0, indent), expand=False))
    else:
        console.print(Text(" " * indent) + line, soft_wrap=True)


def _say_wrapped(line: Text, indent: int) -> None:
    """A word that is longer than a line, such as a path, stays whole."""
    number = re.match(r" *\d+  ", line.plain)
    hanging = " " * (indent + 2 + (number.end() if number else 0))
    wrapper = textwrap.TextWrapper(
        EMAIL_WIDTH, " " * indent, hanging, break_long_words=False, break_on_hyphens=False
    )
    start = 0
    for row in wrapper.wrap(line.plain) or [""]:
        words = row.lstrip()
        start = max(line.plain.find(words, start), 0)
        console.print(Text(row.removesuffix(words)) + line[start : start + len(words)], soft_wrap=True)
        start += len(words)


@contextmanager
def for_email() -> Iterator[None]:
    """Meanwhile, lines are short and tables are plain ASCII, with no spaces at the end."""
    token = _in_email.set(True)
    try:
        yield
    finally:
        _in_email.reset(token)


def verdict(value: Verdict) -> Text:
    return Text(str(value), COLOURS[value.exit_code])


def table(headings: Sequence[str], rows: Sequence[Sequence[str | Text]]) -> None:
    lines = _PLAIN_BOX if _in_email.get() else box.SIMPLE_HEAD
    grid = Table(box=lines, show_edge=False, pad_edge=False, show_header=any(headings))
    for heading in headings:
        grid.add_column(plain(heading), overflow="fold")
    for row in rows:
        grid.add_row(*(plain(cell) if isinstance(cell, str) else cell for cell in row))
    if _in_email.get():
        for segments in console.render_lines(grid, console.options.update(width=EMAIL_WIDTH), pad=False):
            say("".join(segment.text for segment in segments))
    else:
        console.print(grid)


@contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    """A status line on a terminal's standard error, or plain lines in the log of a long run."""
    errors = Console(stderr=True, markup=False, emoji=False, highlight=False)
    if errors.is_terminal:
        with errors.status("") as status:
            yield lambda text: status.update(plain(text))
        return
    speak_from = time.monotonic() + _QUIET_SECONDS
    said, count_from = "", 0.0

    def log(text: str) -> None:
        nonlocal said, count_from
        now, only_counts_on = time.monotonic(), _NUMBER.sub("", text) == _NUMBER.sub("", said)
        # A line with "once" announces a build, which is sure to take long.
        if text != said and (now > (count_from if only_counts_on else speak_from) or ", once" in text):
            errors.print(plain(text), soft_wrap=True)
            said, count_from = text, now + _COUNTING_SECONDS

    yield log


def bounds(search: Search) -> str:
    words = {"procs": ("process", "processes")}
    return ", ".join(
        f"{count} {words.get(name, (name.removesuffix('s'), name))[count != 1]}"
        for name, count in search.bounds.items()
    )


def searched(searches: Sequence[Search]) -> str:
    """The bounds of each kind, with its features."""
    return "; ".join(
        f"{bounds(alike[0])} (with {words})" if (words := summary.features(alike)) else bounds(alike[0])
        for alike in summary.grouped(searches)
    )


def headline(result: Result, unproved: bool = False) -> None:
    names = ", ".join(result.violated or result.properties)
    detail = {
        Verdict.HOLDS: f" within the bounds below{', but is unproved' if unproved else ''}: {names}",
        Verdict.VIOLATED: f": {names}",
        Verdict.PROVED: f" for all sizes: {names}",
    }.get(result.verdict, "")
    subject = f"{result.design}, apart from its known issues" if result.known else result.design
    line = plain(f"{subject}: ", "bold") + verdict(result.verdict) + plain(detail)
    say(line + Text(" (cached)" if result.cached else "", "dim"))
    for text in result.reason.splitlines():
        say(text, indent=2)


def result(outcome: Result, unproved: bool = False) -> None:
    headline(outcome, unproved)
    omissions(outcome)
    if outcome.trace:
        trace(outcome.trace)
    if failed := as_proof(outcome).failed_step:
        _failed_step(failed)
    grounds(outcome)


def _failed_step(failed: FailedStep) -> None:
    say(f"\nA counterexample to: {failed.obligation}", "bold")
    for heading, lines in (("From this state:", failed.state), ("This step:", failed.step)):
        if lines:
            say(heading, indent=2)
        for line in lines:
            say(line, indent=4)
    for change in failed.changes:
        say(f"= {change}", "dim", indent=4)
    say(f"! {failed.broken}", "red", indent=2)
    if failed.state:
        say("The invariant allows this state. If `check` finds no run, the invariant may lack a clause.")
    say()


def expected(said: Expected, outcome: Check) -> None:
    words, style = {
        True: ("this agrees", ""),
        False: ("this does not agree", "bold red"),
        None: ("this does not tell", "yellow"),
    }[said.met_by(outcome)]
    if len(outcome.observed) == 1 and outcome.observed != [said.words]:
        words += f": the search finds {outcome.observed[0]}"
    say(f"Line {said.where.line} expects `{said.words}`, and {words}.", style)


def omissions(outcome: Result) -> None:
    """What the user wrote and the verdict says nothing about."""
    for part in outcome.unexercised:
        say(f"Not exercised: {part}", "yellow")
    for doubt in as_check(outcome).doubts:
        say(f"Beyond the search: {doubt}", "yellow")


def grounds(outcome: Result) -> None:
    """What the verdict rests on."""
    for alike in summary.grouped(outcome.searches):
        search = alike[0]
        features = f"; {words}" if (words := summary.features(alike)) else ""
        verb = "Searched" if search.finished else "Stopped in"
        how = ", following one page at a time" if search.focused else ""
        say(f"{verb} {bounds(search)}{how}{features} ({outcome.engine}, {summary.effort(alike, outcome)})")
    proof = as_proof(outcome)
    if proof.obligations:
        say(f"Obligations met: {sum(proof.obligations.values())} of {len(proof.obligations)}")
    if proof.proved and outcome.verdict != Verdict.PROVED:
        say(f"Proved all the same: {', '.join(proof.proved)}")
    if outcome.known:
        say(f"Known issues left out: {', '.join(outcome.known)}")
    if isinstance(outcome, Check) and outcome.verdict == Verdict.HOLDS:
        _coverage(outcome)
    for caveat in outcome.caveats:
        say(f"Note: {caveat}")


def _coverage(outcome: Check) -> None:
    if reached := [name for name, seen in outcome.witnesses.items() if seen]:
        say(f"Reached: {', '.join(reached)}")
    if missed := [name for name, seen in outcome.witnesses.items() if not seen]:
        say(f"Never reached: {', '.join(missed)}", "yellow")
    if outcome.witnesses.get("shared") is False:
        say(_why_unshared(outcome), "yellow")
    if outcome.engine in ("compiled", "tlc") and (
        unmet := [name for name in outcome.known if name not in outcome.known_met]
    ):
        say(f"Known issues that no search ran into: {', '.join(unmet)}", "yellow")
    for gap in outcome.not_covered:
        say(f"Not covered: {gap}")
    if outcome.engine in ("apalache", "inductive"):
        say("Never fired: not known, since Apalache does not tell")
    else:
        idle = outcome.never_fired
        say(f"Never fired: {', '.join(idle) or 'nothing'}", "yellow" if idle else "")


def _why_unshared(outcome: Result) -> str:
    if all(search.bounds["procs"] == 1 for search in outcome.searches):
        return "Nothing was shared, since the bound of one process leaves no room to fork; raise --procs."
    if outcome.known_met:
        return "Nothing was shared on fork or by KSM in the steps that the known issues leave."
    return "This design never shares a page on fork or by KSM, which is safe and saves nothing."


def trace(told: Trace) -> None:
    say()
    if told.columns:
        _columns(told)
    else:
        for number, step in enumerate(told.steps):
            _step(number, step)
    if told.loop is not None:
        last = len(told.steps) - 1
        say(
            "Nothing more happens, for ever." if told.loop == last else f"Back to step {told.loop}, for ever."
        )
    if told.sequel:
        say()
        say("From there, the shortest way to harm:", "bold")
        for number, step in enumerate(told.sequel, len(told.steps)):
            _step(number, step)
    say()
    if told.bug_class:
        say(Text("Class of bug: ", "bold") + plain(told.bug_class))
    for note in told.notes:
        say(note)


def trace_text(told: Trace) -> str:
    with console.capture() as capture:
        trace(told)
    return "\n".join(line.rstrip() for line in Text.from_ansi(capture.get()).plain.splitlines()).strip("\n")


def _step(number: int, step: TraceStep) -> None:
    say(Text(f"{number:>3}  ", "dim") + plain(step.actor, "bold") + plain(f" {step.text}"))
    for decision in step.decisions:
        say(f"? {decision}", "cyan", indent=7)
    for change in step.changes:
        say(f"= {change}", "dim", indent=7)
    _broken(step)


def _broken(step: TraceStep) -> None:
    for name, how in step.broken.items():
        say(plain(f"! {name} is broken: ", "bold red") + plain(how, "red"), indent=7)


def _columns(told: Trace) -> None:
    def cell(step: TraceStep) -> Text:
        return plain("\n".join([step.text, *step.decisions]))

    rows: list[list[str | Text]] = []
    for number, step in enumerate(told.steps):
        elsewhere = [] if step.actor in told.columns else [f"{step.actor} {step.text}".strip()]
        cells = [cell(step) if step.actor == column else "" for column in told.columns]
        rows.append([str(number), *cells, plain("\n".join([*elsewhere, *step.changes]), "dim")])
    table(["", *told.columns, "state"], rows)
    for step in told.steps:
        _broken(step)
