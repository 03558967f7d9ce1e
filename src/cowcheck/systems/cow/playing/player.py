"""Runs Reports.tla: compiled, or on TLC where there is no compiler."""

import time
from collections.abc import Callable, Sequence
from typing import Any

from cowcheck.core.errors import NoAnswer
from cowcheck.core.model import Design
from cowcheck.core.space import Layout
from cowcheck.core.vocabulary import FEATURES, SCENARIO_OPTIONS
from cowcheck.engines.compiled import run as engine
from cowcheck.engines.tla import messages, tlc
from cowcheck.engines.tla.values import operator
from cowcheck.systems.cow import programs, translate

_SETTINGS = ("INIT Initial", "NEXT Following", "VIEW Viewed", "INVARIANT Report")


def run(
    design: Design,
    layout: Layout,
    scripts: list[dict[str, Any]],
    roots: set[int],
    every_state: bool,
    timeout: float,
    progress: Callable[[str], None] = lambda _: None,
    looks: Sequence[list[dict[str, Any]]] = (),
) -> list[dict[str, Any]]:
    """What it prints. Raises NoAnswer unless it comes to its end."""
    deadline = time.monotonic() + timeout
    values = {
        **translate.constants(design, layout, FEATURES),
        **translate.unreduced(design, FEATURES),
        **translate.issues(design),
        **translate.invariants(design),
        **{operator(name): design.options[name] for name in SCENARIO_OPTIONS},
        "TracksHead": True,
        "Strangers": True,
        "Scripts": scripts,
        "Looks": list(looks),
        "Roots": roots,
        "EveryState": every_state,
    }
    outcome: engine.Ending | messages.Outcome
    if executable := programs.find(programs.player(), timeout, progress):
        inputs = programs.inputs(design, values)
        outcome = engine.run(executable, inputs, engine.Settings(), timeout=deadline - time.monotonic())
    else:
        files = translate.files("Scenarios", "Reports", design, values, programs.SCRIPTED, _SETTINGS)
        outcome = tlc.run(files, "Scenarios", timeout=timeout, brief=True)
    if not outcome.finished:
        raise NoAnswer(outcome.failure)
    return outcome.printed
