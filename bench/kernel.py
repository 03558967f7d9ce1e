"""Many scenarios in one guest, and a changed rule, each beside a plain boot that runs one scenario."""

import tempfile
import time
from functools import partial
from pathlib import Path
from statistics import median

from harness import command, goal, timed

from cowcheck.host.paths import MODELS
from cowcheck.linux.boot import debian, versions
from cowcheck.linux.boot.machine import Guest
from cowcheck.linux.conform import generate
from cowcheck.linux.conform.replay import design_for, replay


def changed_rule() -> None:
    versions.fetch("7.3")
    plain = ("run", MODELS / "scenarios/findings/lazyfree-shared.cow", "--kernel", "7.3")
    with tempfile.TemporaryDirectory() as scratch:
        design, seconds = Path(scratch, "changed.toml"), []
        for _ in range(3):
            # The number makes it a rule whose module has never been built.
            rule = f"exclusive || mapcount == {time.time_ns() % 1_000_000}"
            design.write_text(f'extends = "linux-7.3"\n[rules]\nreuse_on_write = "{rule}"\n')
            seconds.append(command(*plain, "--rules", design))
    goal(
        "run with a changed rule / a plain run on 7.3",
        median(seconds) / command(*plain, repeats=3),
        at_most=3,
    )


changed_rule()
for version in debian.FLAVOURS:
    guest, design = Guest(debian.fetch(version)), design_for(version)
    scenarios = generate.generate(design, 300, seed=1, timeout=600)
    one = timed(partial(replay, guest, scenarios[:1], design, 1800), repeats=3)
    many = timed(partial(replay, guest, scenarios, design, 1800))
    goal(f"300 scenarios on Linux {version} / one", many / one, at_most=5)
