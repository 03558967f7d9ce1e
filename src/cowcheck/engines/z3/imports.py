"""Keeps apart the user's modules that different designs' extensions import."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType


class Imports:
    """Two versions of a design may each have a `params.py`, and Python would give both the first."""

    def __init__(self) -> None:
        self._path = list(sys.path)
        self._modules: dict[str, ModuleType] = {}

    @contextmanager
    def in_force(self) -> Iterator[None]:
        path, present, no_bytecode = sys.path, set(sys.modules), sys.dont_write_bytecode
        # Bytecode would hide an edit that keeps a file's size and second.
        sys.path, sys.dont_write_bytecode = self._path, True
        sys.modules.update(self._modules)
        try:
            yield
        finally:
            self._path, sys.path, sys.dont_write_bytecode = sys.path, path, no_bytecode
            for name in [name for name in sys.modules.keys() - present if _is_users(name)]:
                self._modules[name] = sys.modules.pop(name)


def _is_users(name: str) -> bool:
    """An installed package stays, since many cannot be imported twice."""
    top = name.partition(".")[0]
    if top == "cowcheck" or top in sys.stdlib_module_names:
        return False
    module = sys.modules.get(top)
    places = [getattr(module, "__file__", None), *getattr(module, "__path__", ())]
    folders = {part for place in places if place for part in Path(place).parts}
    return bool(folders) and folders.isdisjoint({"site-packages", "dist-packages"})
