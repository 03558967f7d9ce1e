"""The violation of a design that has known issues: which are those, and whether there is any other."""

from cowcheck.core.model import Design
from cowcheck.core.result import Result, Verdict
from cowcheck.questions.known import Account
from cowcheck.views import terminal

_OTHER = {
    Verdict.HOLDS: ("Every violation within the bounds below is a known issue; there is no other.", "green"),
    Verdict.VIOLATED: ("This is a new violation: no known issue excuses it.", "bold red"),
    Verdict.INCONCLUSIVE: ("Whether there is any violation but the known issues is not settled.", "yellow"),
}


def show(design: Design, result: Result, account: Account, unproved: bool) -> None:
    other = account.other
    terminal.headline(result)
    terminal.say(*_OTHER[other.verdict])
    if unproved and other.verdict == Verdict.HOLDS:
        terminal.say("Beyond those bounds it is unproved, even apart from its known issues.", "yellow")
    for line in other.reason.splitlines():
        terminal.say(line, indent=2)
    terminal.omissions(other)
    if result.trace:
        terminal.trace(result.trace)
    for name, issue in design.known.items():
        terminal.say()
        terminal.say(f"Known issue {name}: {issue.says}", "bold")
        if fate := _fate(name, result, account):
            terminal.say(fate, indent=2)
    terminal.say()
    terminal.grounds(other)


def _fate(name: str, shown: Result, account: Account) -> str:
    if name not in account.issues:
        return "No search ran into it." if account.other.verdict == Verdict.HOLDS else ""
    own = account.issues[name]
    if not own.trace:
        return own.reason or "It breaks none of the properties checked."
    steps = ", ".join(step.action for step in own.trace.steps[1:] + own.trace.sequel)
    above = ", as above" if own.trace == shown.trace else ""
    return f"It breaks {', '.join(own.violated)} after {steps}{above}."
