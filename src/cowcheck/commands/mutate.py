from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from cowcheck.commands import common
from cowcheck.core.errors import NoAnswer, unknown
from cowcheck.core.result import Result, Verdict, as_check
from cowcheck.host import tracefile
from cowcheck.questions import mutants, parallel
from cowcheck.questions.mutants import Mutant
from cowcheck.systems.cow import leniency, programs
from cowcheck.views import json, terminal

_HEADINGS = {
    Verdict.VIOLATED: "Unsafe: these conditions carry the safety",
    Verdict.PROVED: "Proved safe: these conditions affect only the cost",
    Verdict.HOLDS: "Not proved: nothing was found within bounds",
    Verdict.INCONCLUSIVE: "No answer",
}
_CODE_HEADINGS = _HEADINGS | {
    Verdict.VIOLATED: "Needed: the test fails after each of these changes",
    Verdict.HOLDS: "Not needed: this test passes, if that is the only change",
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
@common.engine
@common.together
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
    with terminal.progress() as progress:
        original = mutants.judge(design, replace(request, progress=progress), not no_cache)
        if design.model == "cow" and not request.engine and not original.verdict.exit_code:
            # Here, since the jobs would not show that they wait for a build.
            programs.find(programs.search(), request.timeout, progress)
    if original.verdict.exit_code:
        json.emit(json.result(original)) if as_json else terminal.result(original)
        way = "--property picks those that it keeps"
        if design.known and not request.except_known:
            way = "--except-known looks past its known issues"
        click.echo(f"Only a safe design is worth mutating; {way}.", err=True)
        return original.verdict.exit_code

    made, single = mutants.generate(design, dict.fromkeys(targets)), replace(request, workers=1)

    handed_on = leniency.handed_on(design)

    def judge(index: int) -> Result:
        return mutants.judge(replace(made[index].design, known=handed_on), single, not no_cache)

    judged: dict[int, tuple[Mutant, Result, dict[str, str]]] = {}
    try:
        with terminal.progress() as progress:
            for index, answer in parallel.each(judge, range(len(made)), jobs):
                failed = Result(design.name, Verdict.INCONCLUSIVE, "", [], reason=str(answer))
                result = failed if isinstance(answer, NoAnswer) else answer
                judged[index] = made[index], result, tracefile.save(result.trace, out) if result.trace else {}
                if not as_json:
                    _show(*judged[index], in_code=bool(lines))
                progress(f"{len(judged)} of {len(made)} mutants judged")
    finally:
        # Also after an interrupt.
        rows = [row for _, row in sorted(judged.items())]
        if as_json:
            json.emit(json.mutation(original, rows, unjudged=len(made) - len(rows)))
        else:
            _sum_up(original, [result.verdict for _, result, _ in rows], len(made), in_code=bool(lines))
    return 3 if any(result.verdict == Verdict.INCONCLUSIVE for _, result, _ in rows) else 0


def _sum_up(original: Result, verdicts: list[Verdict], planned: int, in_code: bool) -> None:
    if not planned:
        terminal.say("There is nothing to change: the design has no rule, option, barrier, lock or check.")
    terminal.say()
    for verdict, heading in (_CODE_HEADINGS if in_code else _HEADINGS).items():
        if verdict in verdicts:
            terminal.say(f"{heading} ({verdicts.count(verdict)})", "bold")
    if len(verdicts) < planned:
        terminal.say(f"Not judged ({planned - len(verdicts)})", "bold")
    if original.known:
        terminal.say(f"Known issues left out: {', '.join(original.known)}")


def _show(mutant: Mutant, result: Result, saved: dict[str, str], in_code: bool) -> None:
    sort = (_CODE_HEADINGS if in_code else _HEADINGS)[result.verdict].partition(":")[0]
    terminal.say(terminal.plain(f"{sort}: ", "bold") + terminal.plain(f"{mutant.target}: {mutant.change}"))
    if result.trace:
        steps = ", ".join(step.action for step in result.trace.steps[1:])
        how = f": {result.trace.steps[-1].broken[result.violated[0]]}" if in_code else f" after {steps}"
        terminal.say(f"breaks {', '.join(result.violated)}{how}", "red", indent=6)
        terminal.say(common.short(saved.get("trace", "the trace was not saved")), "dim", indent=6)
    elif result.verdict != Verdict.PROVED:
        terminal.say(result.reason or f"searched {terminal.searched(result.searches)}", "dim", indent=6)
        for doubt in as_check(result).doubts:
            terminal.say(f"beyond the search: {doubt}", "yellow", indent=6)
    else:
        for part in result.unexercised:
            terminal.say(f"not exercised: {part}", "yellow", indent=6)
