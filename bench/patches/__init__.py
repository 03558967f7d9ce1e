"""Our own changes to Linux 7.3, as patches."""

import difflib
import tomllib
from pathlib import Path

from cowcheck.linux.boot import hooks

SETS = ("harmful", "unseen", "harmless")


def of(name: str, tree: Path) -> dict[str, str]:
    """The patches of a set, by their names."""
    changes = tomllib.loads(Path(__file__).with_name(f"{name}.toml").read_text())
    return {title: "".join(_diff(tree, *each) for each in files.items()) for title, files in changes.items()}


def _diff(tree: Path, file: str, functions: dict[str, dict[str, str]]) -> str:
    old = (tree / file).read_text()
    sides = (text.splitlines(keepends=True) for text in (old, hooks.edited(old, functions)))
    return "".join(difflib.unified_diff(next(sides), next(sides), f"a/{file}", f"b/{file}"))
