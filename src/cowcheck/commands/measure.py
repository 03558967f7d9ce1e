from pathlib import Path
from typing import Any

import click

from cowcheck.commands import common, kernels
from cowcheck.core.errors import BadInput, MissingTool
from cowcheck.host import outfile
from cowcheck.linux import measurements
from cowcheck.linux.boot import qemu
from cowcheck.linux.boot.machine import Guest, Machine, Session
from cowcheck.views import json, terminal


@click.command("measure")
@kernels.options
@click.option(
    "--rules",
    "names",
    metavar="DESIGN",
    multiple=True,
    help=f"{kernels.RULES_HELP} This counts copies and faults. Repeat it to compare designs.",
)
@click.option(
    "--megabytes",
    type=click.IntRange(2, 16384),
    metavar="N",
    help="The memory that each experiment uses. By default, 256 on the host and 8 in a guest.",
)
@common.timeout
@common.out
@common.run_extensions
@common.as_json
def command(
    names: tuple[str, ...], megabytes: int | None, timeout: float, out: Path, as_json: bool, **kernel: Any
) -> int:
    """Time write faults, fork and munmap on a real kernel, and write CSV and a plot."""
    rulings = [kernels.loaded(name, measurements.FEATURES) for name in dict.fromkeys(names)]
    found, skipped = [], []
    for ruling in rulings or [None]:
        session = _measure(kernels.machine(kernel, ruling), megabytes, timeout)
        found += measurements.read(session, ruling.design.name if ruling else "")
        skipped += session.words("skipped")
    skipped = list(dict.fromkeys(skipped))
    stem = f"measure-{session.release}-{session.platform}{'-rules' if rulings else ''}"
    texts = {".csv": measurements.table(session, found)}
    try:
        texts[".svg"] = measurements.plot(session, found)
    except MissingTool as missing:
        skipped.append(str(missing))
    table, *plots = outfile.write_beside(out / stem, texts)
    if as_json:
        json.emit(json.measured(session, skipped, table, plots[0] if plots else None))
        return 0
    terminal.say(f"{session.label}: {len(found)} measurements", "bold")
    if session.emulated:
        terminal.say("These times are the emulator's. Only the counts carry over to hardware.", "yellow")
    for line in [
        *(measurements.summary(found) if rulings else []),
        *(f"Skipped: {what}" for what in skipped),
        *(f"Saved {path}" for path in (table, *plots)),
    ]:
        terminal.say(line)
    return 0


def _measure(machine: Machine, megabytes: int | None, timeout: float) -> Session:
    experiments, size = "measure", megabytes or 256
    if isinstance(machine, Guest):
        experiments, size = "copies" if machine.rules else "measure", megabytes or 8
        # Those that count copies swap it all out.
        room = qemu.SWAP_MEGABYTES // 4 if machine.rules else machine.megabytes // 8
        if size > room:
            raise BadInput(f"a guest has room for --megabytes {room} at most")
    session = machine.run(experiments, str(size), timeout)
    session.require_sound()
    return session
