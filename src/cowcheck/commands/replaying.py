"""The command that plays a saved counterexample again."""

import shlex
from pathlib import Path

from cowcheck.core.model import Design
from cowcheck.linux import rules
from cowcheck.linux.boot import versions
from cowcheck.linux.conform import program
from cowcheck.linux.conform.transcript import is_before
from cowcheck.questions import design as designs
from cowcheck.systems.cow import scenario


def line(name: str, design: Design, path: Path) -> str:
    """A real kernel if one can play it, and else the model."""
    played, version = scenario.load(path), name.lower().removeprefix("linux-")
    where, flags = "on a real kernel", ["--kernel", rules.VERSION, "--rules", name]
    if name.lower() in designs.shipped() and version in versions.VERSIONS:
        flags = ["--kernel", version]
    elif not rules.honours(design, played.features):
        where, flags = "on the design, which no kernel can run", ["--design", name]
    if program.obstacle(played)[1]:
        where, flags = "on the design, since no kernel can take every step", ["--design", name]
    elif program.pauses(played) and flags[0] == "--kernel" and is_before(flags[1], (6, 8)):
        where, flags = "on the design, since that kernel cannot pause a migration", ["--design", name]
    return f"Replay it {where}: {shlex.join(['cowcheck', 'run', str(path), *flags])}"
