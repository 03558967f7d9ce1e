"""The modelled systems. Each is imported only when a design needs it, since Z3 is slow to load."""

import importlib
from dataclasses import replace
from functools import cache
from pathlib import Path

from cowcheck.core.errors import BadInput, Location
from cowcheck.core.model import Design, Extension, Model
from cowcheck.systems import litmus, races

MODULES = {
    "cow": "cowcheck.systems.cow.model",
    "lelantus": "cowcheck.smt.lelantus",
    "cowlight": "cowcheck.smt.cowlight",
    **dict.fromkeys(races.MODULES, "cowcheck.systems.races.model"),
    **dict.fromkeys(litmus.SHIPPED, "cowcheck.systems.litmus.model"),
}
# A race that is a file of its own is named by its path. These modules have a function `load` for it.
_READERS = {litmus.SUFFIX: "cowcheck.systems.litmus.model", ".tla": "cowcheck.systems.races.model"}


def is_file(name: str | Path) -> bool:
    return Path(name).suffix.lower() in _READERS


def model(name: str) -> Model:
    """A module exposes its one model as MODEL, or several, by name, as MODELS."""
    if is_file(file := litmus.SHIPPED.get(name, Path(name))):
        loaded: Model = importlib.import_module(_READERS[file.suffix.lower()]).load(file)
        return loaded
    module = importlib.import_module(MODULES[name])
    found: Model = module.MODEL if hasattr(module, "MODEL") else module.MODELS[name]
    return found


def model_of(design: Design) -> Model:
    """With the design's extensions, which this runs. Nothing else does."""
    found = model(design.model)
    for extension in design.extensions:
        if not extension.allowed:
            raise refusal(extension.path)
        found = _extended(found, extension, extension.opened)
    return found


def refusal(extension: Path, where: Location | None = None) -> BadInput:
    cause = (
        f"this design needs the Python file {extension}, which would run with your rights; "
        "if you trust it, add --run-extensions (in Python, run_extensions=True)"
    )
    return BadInput(cause, where)


def asks_less(old: Design, new: Design) -> list[str]:
    """What the new design's options, or its extensions, spare it."""
    clauses = model_of(new).asks_less(old, new)
    if old.extensions == new.extensions:
        return clauses
    # Both have the new options here, so that only their extensions count.
    had, has = (model_of(side).operations(side) for side in (replace(new, extensions=old.extensions), new))
    return [*clauses, *(f"it switches off the operation {name}" for name in had if name not in has)]


@cache
def _extended(base: Model, extension: Extension, _opened: int) -> Model:
    from cowcheck.engines.z3.extension import ExtendedModel

    return ExtendedModel(base, extension)
