"""Writes the committed files that cowcheck makes: the runner's verbs, the table of steps, and MC_relcop."""

import re
from pathlib import Path

from cowcheck.core.model import Request
from cowcheck.host.paths import SPECS
from cowcheck.questions import design, verify
from cowcheck.systems.cow.operations import OPERATIONS, Actor, Operation, Runner

ROOT = Path(__file__).parents[1]
VERBS, MANUAL = ROOT / "kernel/runner/verbs.h", ROOT / "docs/scenarios.md"


def verbs() -> str:
    lines = [
        "/* SPDX-License-Identifier: GPL-2.0 OR MIT */",
        "/* Written by `make export` from the table in src/cowcheck/systems/cow/operations.py. */",
    ]
    for runner in Runner:
        names = [name for name, each in OPERATIONS.items() if each.runner == runner and not each.unplayable]
        rows = [f'\tX({name.upper().replace(" ", "_")}, "{name}")' for name in names]
        lines += ["", " \\\n".join([f"#define {runner.name}_VERBS(X)", *rows])]
    return "\n".join(lines) + "\n"


def _row(operation: Operation) -> str:
    by = " or ".join(str(actor.name).lower() for actor in Actor if actor in operation.by)
    features = " or ".join(f"`{feature}`" for feature in operation.features)
    cells = [f"`{operation.usage}`".replace("|", "\\|"), by, operation.does, features]
    return f"| {' | '.join(cells)} |"


def manual() -> str:
    head = "| Step | Taken by a | What it does | Feature |"
    table = "\n".join([head, "|---|---|---|---|", *map(_row, OPERATIONS.values())]) + "\n"
    before, after = re.split(rf"{re.escape(head)}\n(?:\|.*\n)*", MANUAL.read_text(encoding="utf-8"))
    return before + table + after


if __name__ == "__main__":
    VERBS.write_text(verbs(), encoding="utf-8")
    MANUAL.write_text(manual(), encoding="utf-8")
    # `cowcheck export` would not replace these, since they come from version control.
    for name, text in verify.export(design.load("relcop"), Request()).items():
        (SPECS / name).write_text(text, encoding="utf-8")
