"""The options that several commands share."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import click

from cowcheck.core.model import Request

Command = TypeVar("Command", bound=Callable[..., Any])

_MAX_TIMEOUT = 20 * 24 * 3600
_BOUNDS = {
    "procs": "Processes that exist at one time.",
    "pages": "Pages in each process.",
    "pins": "Pins and references held at one time.",
    "lines": "Cache lines in a page (hardware designs).",
    "steps": "Length of the runs searched (hardware designs and Apalache).",
    "turns": "Turns of each loop that changes something (litmus tests).",
}


def _seconds(_context: click.Context, _option: click.Parameter, value: float) -> float:
    if math.isnan(value) or not 0 < value <= _MAX_TIMEOUT:
        raise click.BadParameter(f"must be more than 0 and at most {_MAX_TIMEOUT} seconds")
    return value


as_json = click.option("--json", "as_json", is_flag=True, help="Print only JSON.")
no_cache = click.option("--no-cache", is_flag=True, help="Neither read nor keep cached results.")
except_known = click.option(
    "--except-known", is_flag=True, help="Leave out the runs that have one of the design's known issues."
)
engine = click.option(
    "--engine",
    type=str.lower,
    metavar="tlc|apalache|inductive|random",
    help="The checker for a kernel design.",
)
timeout = click.option(
    "--timeout",
    default=1800.0,
    callback=_seconds,
    metavar="S",
    help="Give up after S seconds.",
    show_default=True,
)
out = click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    default="cowcheck-out",
    show_default=True,
    help="Folder for the files written.",
)
properties = click.option(
    "--property",
    "properties",
    multiple=True,
    metavar="P",
    help="Check this property and not the design's own. May be repeated.",
)
jobs = click.option(
    "--jobs",
    type=click.IntRange(1, 256),
    metavar="N",
    help="Checks at once. By default, as cores and memory allow.",
)


def search(command: Command) -> Command:
    """Adds --property and the bounds; hand the values that they give to `request`."""
    for name, meaning in reversed(_BOUNDS.items()):
        command = click.option(f"--{name}", type=int, metavar="N", help=meaning)(command)
    return properties(command)


def request(properties: Sequence[str], **rest: Any) -> Request:
    bounds = {name: value for name in _BOUNDS if (value := rest.pop(name, None)) is not None}
    names = tuple(name.strip().lower() for listed in properties for name in listed.split(","))
    return Request(names, bounds, **rest)


def short(path: str) -> str:
    """An absolute path as the user would type it."""
    return str(Path(path).relative_to(Path.cwd())) if Path(path).is_relative_to(Path.cwd()) else path
