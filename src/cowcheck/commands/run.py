from pathlib import Path
from typing import Any

import click

from cowcheck.commands import common, kernels
from cowcheck.core.errors import BadInput
from cowcheck.core.model import Design
from cowcheck.linux.boot.machine import Session
from cowcheck.linux.conform.replay import Replay, borrowed_design, replay, with_every_page
from cowcheck.linux.rules import Loaded
from cowcheck.questions import design as designs
from cowcheck.systems.cow import scenario
from cowcheck.systems.cow.playing.outcome import ScenarioOutcome
from cowcheck.systems.cow.playing.play import play, validate
from cowcheck.systems.cow.scenario import Scenario
from cowcheck.systems.cow.search import coverage
from cowcheck.views import json, terminal

_FAULTS = {
    "isolation": "leaked write",
    "coherence": "lost write",
    "reads": "wrong, and not what the design predicts",
    "stale": "stale, which the design allows",
    "": "",
}


@click.command("run")
@click.argument("paths", metavar="SCENARIO...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option(
    "--design", "name", metavar="DESIGN", help="Play them on this design, or compare the kernel with it."
)
@kernels.options
@kernels.by_rules
@click.option("--trace", is_flag=True, help="Show every step of the design, with the rules' decisions.")
@common.timeout
@common.run_extensions
@common.as_json
def command(
    paths: tuple[Path, ...],
    name: str | None,
    rules_name: str | None,
    trace: bool,
    timeout: float,
    as_json: bool,
    **kernel: Any,
) -> int:
    """Play scenario files, or folders of them, on a design or on a real kernel."""
    with common.loading():
        scenarios = scenario.load_all(paths)
    design = None if name is None else common.design(name)
    ruling = kernels.loaded(rules_name, [each.features for each in scenarios])
    timeout = common.after_loading(timeout)
    design = design or (ruling.as_run if ruling else None)
    validate(design, scenarios)
    designs.warn_of_unknown_designs(scenarios, [design] if design else [])
    if ruling or any(kernel.values()):
        machine = kernels.machine(kernel, ruling)
        with terminal.progress() as progress:
            watched = [with_every_page(each) for each in scenarios]
            session, replays = replay(machine, watched, design, timeout, progress)
        return _report_kernel(session, replays, design is not None, ruling, trace, as_json)
    if not design:
        raise BadInput("say where to play them: --design DESIGN, or --kernel VERSION")
    return _on_design(design, scenarios, timeout, trace, as_json)


def _on_design(design: Design, scenarios: list[Scenario], timeout: float, trace: bool, as_json: bool) -> int:
    with terminal.progress() as progress:
        playbacks = play(design, scenarios, timeout, progress)
    for playback in playbacks:
        steps = playback.scenario.steps
        ignored = [
            f"line {steps[index].line}: {steps[index]} does nothing: {reason}"
            for index, reason in playback.ignored.items()
        ]
        if as_json:
            json.emit(json.playback(playback, ignored))
            continue
        _show(playback, design.name)
        for line in ignored:
            terminal.say(line, "yellow", indent=2)
        if trace:
            terminal.trace(playback.trace())
    if not as_json:
        terminal.say(f"Note: {coverage.waiver(design)}")
    return 0 if all(playback.passed for playback in playbacks) else 1


def _report_kernel(
    session: Session, replays: list[Replay], chosen: bool, ruling: Loaded | None, trace: bool, as_json: bool
) -> int:
    """`chosen` is whether the user named the design. If not, it is the one that models this kernel."""
    own_rules = f"the kernel ran its own rules, not those of the design {replays[0].design.name}"
    whose = ruling.notes if ruling else [own_rules]
    borrowed = [] if chosen else borrowed_design(session.release)
    for played in replays:
        notes = played.transcript.notes
        for deed in played.playback.deeds if played.playback else ():
            if deed.is_idle:
                step = played.scenario.steps[deed.step]
                notes.append(f"line {step.line}: the design left this step out, since the kernel {deed.does}")
        for name, index in played.judgement.broken.items():
            step = played.scenario.steps[index]
            notes.append(f"line {step.line}: '{step}' breaks {name}")
        notes += [
            f"evidence, from the kernel's own checks: {warning}" for warning in played.transcript.warnings
        ]
        if found := played.disagreement:
            notes.append(f"differs from {played.design.name} {found.describe(played.scenario)}")
        if as_json:
            json.emit(
                json.replay(session, played, notes + (whose if chosen else borrowed))
                | json.ruled(ruling, played)
            )
            continue
        _show(played, session.label)
        if not played.playback:
            terminal.say(f"values read: {', '.join(map(str, played.reads)) or 'none'}", indent=2)
        for line in [*notes, *played.failure.splitlines()]:
            terminal.say(line, "yellow", indent=2)
        if trace and played.playback:
            terminal.say(f"The same steps in {played.design.name}:", "bold")
            terminal.trace(played.playback.trace())
    if not as_json:
        for note in [*whose, *borrowed]:
            terminal.say(f"Note: {note}")
        terminal.say(
            f"Note: only reads, stores and soft-dirty bits are judged; {coverage.waiver(replays[0].design)}"
        )
    failures = [played.failure for played in replays]
    return 1 if any(not played.passed and not played.failure for played in replays) else 3 * any(failures)


def _show(outcome: ScenarioOutcome, where: str) -> None:
    broken = f": {', '.join(outcome.violated)}" if outcome.violated else ""
    foreseen = ", as expected" if outcome.passed and outcome.expectations else ""
    title = terminal.plain(f"{outcome.scenario.name} on {where}: ", "bold")
    terminal.say(title + terminal.verdict(outcome.verdict) + terminal.plain(broken + foreseen))
    for reading in outcome.readings:
        values = f"line {reading.step.line}: {reading.step} -> {reading.value}, eager copy {reading.eager}"
        terminal.say(f"{values}  {_FAULTS[reading.fault]}".rstrip(), "red" if reading.fault else "", indent=2)
    terminal.say(f"copies: {outcome.copies}, reuses: {outcome.reuses}", indent=2)
    for line, failure in outcome.expectations.items():
        if failure:
            terminal.say(f"line {line}: {failure}", "bold red", indent=2)
