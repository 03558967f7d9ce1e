"""Checks copy-on-write designs: a proof, or the shortest counterexample.

docs/reference/python.md has the interface.
"""

import importlib

# The command is not ready for Ctrl-C until this file has run, so it does not even import `typing`.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from cowcheck.api import check, diff, load_design, load_scenario, prove, run
    from cowcheck.core.errors import BadInput, MissingTool, NoAnswer

__all__ = [
    "BadInput", "MissingTool", "NoAnswer", "check", "diff", "load_design", "load_scenario", "prove", "run",
]  # fmt: skip


def __getattr__(name: str) -> "Any":
    """The interface loads all the rest, and a command should wait only for what it uses."""
    if name in __all__:
        home = "core.errors" if name[0].isupper() else "api"
        return getattr(importlib.import_module(f"cowcheck.{home}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
