"""Keeps the module paths and names of the last release working. cowcheck's own code never uses them."""

from __future__ import annotations

import importlib
import sys
from functools import partial
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader

# As in __init__.py, only what is quick is imported.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from types import ModuleType
    from typing import Any

# Each released module, with where it is now. All paths here are inside `cowcheck`.
MODULES = {
    "cache": "questions.cache",
    "claims": "questions.claims",
    "coq": "engines.coq",
    "cow": "systems.cow",
    "cow.cast": "systems.cow.explain.cast",
    "cow.cost": "systems.cow.playing.cost",
    "cow.coverage": "systems.cow.search.coverage",
    "cow.diagnosis": "systems.cow.explain.diagnosis",
    "cow.model": "systems.cow.model",
    "cow.narrate": "systems.cow.explain.narrate",
    "cow.plan": "systems.cow.search.plan",
    "cow.play": "systems.cow.playing.play",
    "cow.playback": "systems.cow.playing.playback",
    "cow.script": "systems.cow.explain.script",
    "cow.search": "systems.cow.search.explicit",
    "cow.state": "systems.cow.state",
    "cow.symbolic": "systems.cow.search.symbolic",
    "cow.translate": "systems.cow.translate",
    "cow.vocabulary": "core.vocabulary",
    "cow.wording": "systems.cow.explain.wording",
    "design": "questions.design",
    "diff": "api:diff",
    "errors": "core.errors",
    "itf": "core.itf",
    "kernel": "linux",
    "kernel.build": "linux.boot.build",
    "kernel.choices": "linux.conform.choices",
    "kernel.compare": "linux.conform.compare",
    "kernel.debian": "linux.boot.debian",
    "kernel.generate": "linux.conform.generate",
    "kernel.machine": "linux.boot.machine",
    "kernel.measurements": "linux.measurements",
    "kernel.program": "linux.conform.program",
    "kernel.qemu": "linux.boot.qemu",
    "kernel.replay": "linux.conform.replay",
    "kernel.shrink": "linux.conform.shrink",
    "kernel.tools": "linux.boot.tools",
    "kernel.transcript": "linux.conform.transcript",
    "model": "core.model",
    "mutants": "questions.mutants",
    "outcome": "systems.cow.playing.outcome",
    "outfile": "host.outfile",
    "parallel": "questions.parallel",
    "paths": "host.paths",
    "process": "host.process",
    "races": "systems.races",
    "races.model": "systems.races.model",
    "races.narrate": "systems.races.narrate",
    "races.spec": "systems.races.spec",
    "registry": "systems.registry",
    "result": "core.result",
    "rules": "core.rules",
    "scenario": "systems.cow.scenario",
    "smt.machine": "engines.z3",
    "smt.machine.encode": "engines.z3.encode",
    "smt.machine.evaluate": "engines.z3.evaluate",
    "smt.machine.induction": "engines.z3.induction",
    "smt.machine.logic": "engines.z3.logic",
    "smt.machine.machine": "engines.z3.machine",
    "smt.machine.model": "engines.z3.model",
    "smt.machine.options": "engines.z3.options",
    "smt.machine.prover": "engines.z3.prover",
    "smt.machine.replay": "engines.z3.replay",
    "smt.machine.search": "engines.z3.search",
    "smt.machine.shortcuts": "engines.z3.shortcuts",
    "smt.machine.sorts": "engines.z3.sorts",
    "smt.machine.system": "engines.z3.system",
    "smt.machine.unrolling": "engines.z3.unrolling",
    "smt.solver": "engines.z3.solver",
    "suite": "questions.suite",
    "survey": "questions.survey",
    "textfile": "host.textfile",
    "tla": "engines.tla",
    "tla.apalache": "engines.tla.apalache",
    "tla.checkpoint": "engines.tla.checkpoint",
    "tla.cluster": "engines.tla.cluster",
    "tla.install": "engines.tla.install",
    "tla.messages": "engines.tla.messages",
    "tla.tlc": "engines.tla.tlc",
    "tla.values": "engines.tla.values",
    "tomlfile": "host.tomlfile",
    "verify": "questions.verify",
}
# The released names that one of today's modules no longer has, with where each is now.
NAMES = {
    "cli.COMMANDS": "commands.group:COMMANDS",
    "cli.cowcheck": "commands.group:cowcheck",
    "commands.common.print_json": "views.json:emit",
    "commands.common.summary": "views.json:result",
    "core.itf.MAX_BYTES": "host.tracefile:MAX_BYTES",
    "core.itf.read": "host.tracefile:read",
    "core.result.Step": "core.result:TraceStep",
    "core.vocabulary.BASIC_OPERATIONS": "systems.cow.operations:BASIC_ACTIONS",
    "core.vocabulary.DEFAULT_FEATURES": "systems.cow.operations:DEFAULT_FEATURES",
    "core.vocabulary.FEATURE_OPERATIONS": "systems.cow.operations:FEATURE_ACTIONS",
    "engines.ESSENTIAL": "engines.builds:ESSENTIAL",
    "engines.fingerprint": "engines.builds:fingerprint",
    "engines.z3.machine.Machine": "engines.z3.machine:StateMachine",
    "engines.z3.model.SIZES": "engines.z3.part:SIZES",
    "engines.z3.unrolling.Flag": "engines.z3.unrolling:Marker",
    "host.outfile.save_trace": "host.tracefile:save",
    "host.tomlfile.Table": "host.tomlfile:TomlTable",
    "smt.cowlight.kernel.Kernel": "smt.cowlight.kernel:CowlightKernel",
    "smt.cowlight.options.Options": "smt.cowlight.options:CowlightOptions",
    "smt.cowlight.replication.Rank": "smt.cowlight.progress:Rank",
    "smt.lelantus.kernel.Kernel": "smt.lelantus.kernel:LelantusKernel",
    "smt.lelantus.layout.Layout": "smt.lelantus.layout:CounterBlock",
    "smt.lelantus.options.Options": "smt.lelantus.options:LelantusOptions",
    "systems.cow.playing.outcome.Outcome": "systems.cow.playing.outcome:ScenarioOutcome",
    "systems.cow.state.Layout": "core.rung:Layout",
    "systems.cow.translate.transients": "smt.cop.transients:usual_counts",
}
_PREFIX = "cowcheck."


def attribute(module: str, name: str) -> Any:
    """A module's `__getattr__`."""
    path = f"{module}.{name}".removeprefix(_PREFIX)
    if path in NAMES:
        return _resolve(NAMES[path])
    if path in MODULES:
        return importlib.import_module(_PREFIX + path)
    raise AttributeError(f"module {module!r} has no attribute {name!r}")


def _resolve(place: str) -> Any:
    path, _, name = place.partition(":")
    module = importlib.import_module(_PREFIX + path)
    return getattr(module, name) if name else module


def _moved(name: str) -> Any:
    return _resolve(MODULES[name.removeprefix(_PREFIX)])


class _MovedLoader(SourceFileLoader):
    """An old path gives the very same module, so that classes and patches are shared."""

    def exec_module(self, module: ModuleType) -> None:
        now = _moved(module.__name__)
        if hasattr(module, "__path__"):
            # An old package stays apart, or its modules would become attributes of the new one.
            constants = {name: value for name, value in vars(now).items() if name.isupper()}
            vars(module).update(constants, __getattr__=partial(attribute, module.__name__))
        else:
            sys.modules[module.__name__] = now


class _RenamedLoader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        super().exec_module(module)
        vars(module)["__getattr__"] = partial(attribute, self.name)


class _Finder:
    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if not name.startswith(_PREFIX):
            return None
        inner = name.removeprefix(_PREFIX)
        if inner in MODULES:
            moved = ModuleSpec(name, _MovedLoader(name, ""))
            moved.submodule_search_locations = getattr(_moved(name), "__path__", None)
            return moved
        if any(old.rpartition(".")[0] == inner for old in NAMES) and (
            spec := PathFinder.find_spec(name, path)
        ):
            spec.loader = _RenamedLoader(name, str(spec.origin))
            return spec
        return None


def install() -> None:
    sys.meta_path.insert(0, _Finder())
