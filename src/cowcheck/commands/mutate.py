from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from cowcheck.commands import common
from cowcheck.core.errors import NoAnswer, unknown
from cowcheck.core.result import Result, Verdict
from cowcheck.host import tracefile
from cowcheck.questions import mutants, parallel
from cowcheck.questions.mutants import Mutant
from cowcheck.systems.cow import issues
from cowcheck.views import json, terminal

_HEADINGS = {
    Verdict.VIOLATED: "Unsafe: these conditions carry the safety",
    Verdict.PROVED: "Proved safe: these conditions affect only the cost",
    Verdict.HOLDS: "Nothing found within bounds, but not proved",
    Verdict.INCONCLUSIVE: "No answer",
}
_CODE_HEADINGS = _HEADINGS | {
    Verdict.VIOLATED: "Needed: the test fails after each of these changes",
    Verdict.HOLDS: "Not needed by this test, if it is the only change",
}


@click.command("mutate")
@click.argument("name", metavar="DESIGN")
@click.option(
    "--rule",
    "targets",
    multiple=True,
    type=str.lower,
    help="Only this rule, option or line number. May be repeated.",
)
@common.search
@common.except_known
@common.jobs
@common.timeout
@common.out
@common.no_cache
@common.run_extensions
@common.as_json
def command(
    name: str,
    targets: tuple[str, ...],
    jobs: int | None,
    out: Path,
    no_cache: bool,
    as_json: bool,
    **search: Any,
) -> int:
    """Change a design one clause at a time, to see which conditions carry its safety.

    A hardware design has one option changed at a time, and a litmus test one barrier, lock or check.
    The timeout is for each mutant.
    """
    design, request = common.design(name), common.request(**search)
    request = replace(request, focus=request.except_known and bool(design.known))
    lines = mutants.lines(design)
    targets = tuple(f"line {target}" if lines and target.isdigit() else target for target in targets)
    for target in targets:
        if target not in (known := [*design.rules, *design.options, *lines]):
            raise unknown("option or line to change" if lines else "rule or option", target, known)
    original = mutants.judge(design, request, not no_cache)
    if original.verdict.exit_code:
        json.emit(json.result(original)) if as_json else terminal.result(original)
        way = "--property picks those that it keeps"
        if design.known and not request.except_known:
            way = "--except-known looks past its known issues"
        click.echo(f"Only a safe design is worth mutating; {way}.", err=True)
        return original.verdict.exit_code

    made, single = mutants.generate(design, dict.fromkeys(targets)), replace(request, workers=1)

    handed_on = issues.handed_on(design)

    def judge(index: int) -> Result:
        return mutants.judge(replace(made[index].design, known=handed_on), single, not no_cache)

    results: dict[int, Result] = {}
    with terminal.progress() as progress:
        for index, answer in parallel.each(judge, range(len(made)), jobs):
            failed = Result(design.name, Verdict.INCONCLUSIVE, "", [], reason=str(answer))
            results[index] = failed if isinstance(answer, NoAnswer) else answer
            progress(f"{len(results)} of {len(made)} mutants judged")
    judged = [
        (made[index], result, tracefile.save(result.trace, out) if result.trace else {})
        for index, result in sorted(results.items())
    ]

    if as_json:
        json.emit(json.mutation(original, judged))
    else:
        for verdict, heading in (_CODE_HEADINGS if lines else _HEADINGS).items():
            if alike := [row for row in judged if row[1].verdict == verdict]:
                terminal.say(f"{heading} ({len(alike)})", "bold")
            for row in alike:
                _show(*row, in_code=bool(lines))
        if not judged:
            terminal.say(
                "There is nothing to change: the design has no rule, option, barrier, lock or check."
            )
        if original.known:
            terminal.say(f"Known issues left out: {', '.join(original.known)}")
    return 3 if any(result.verdict == Verdict.INCONCLUSIVE for result in results.values()) else 0


def _show(mutant: Mutant, result: Result, saved: dict[str, str], in_code: bool) -> None:
    terminal.say(f"{mutant.target}: {mutant.change}", indent=2)
    if result.trace:
        steps = ", ".join(step.action for step in result.trace.steps[1:])
        how = f": {result.trace.steps[-1].broken[result.violated[0]]}" if in_code else f" after {steps}"
        terminal.say(f"breaks {', '.join(result.violated)}{how}", "red", indent=6)
        terminal.say(common.short(saved.get("trace", "the trace was not saved")), "dim", indent=6)
    elif result.verdict != Verdict.PROVED:
        terminal.say(result.reason or f"searched {terminal.searched(result.searches)}", "dim", indent=6)
        for doubt in result.doubts:
            terminal.say(f"beyond the search: {doubt}", "yellow", indent=6)
    else:
        for part in result.unexercised:
            terminal.say(f"not exercised: {part}", "yellow", indent=6)
