"""The options that several commands share."""

import math
import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import click

from cowcheck.core.model import Design, Request
from cowcheck.core.vocabulary import FEATURES
from cowcheck.host import interrupts
from cowcheck.questions import design as designs

Command = TypeVar("Command", bound=Callable[..., Any])

_MAX_TIMEOUT = 20 * 24 * 3600
# A shorter timeout is left to the engines, which say more about how far they came.
_LEAST_LOADING = 2.0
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


def _together(_context: click.Context, _option: click.Parameter, text: str | None) -> int | None:
    if text is None:
        return None
    if (word := text.strip().lower()) == "all":
        return len(FEATURES)
    if not re.fullmatch("0*[1-9][0-9]{0,5}", word):
        raise click.BadParameter("must be a number from 1 up, or 'all'")
    return min(int(word), len(FEATURES))


as_json = click.option("--json", "as_json", is_flag=True, help="Print only JSON.")
no_cache = click.option("--no-cache", is_flag=True, help="Neither read nor keep cached results.")
except_known = click.option(
    "--except-known", is_flag=True, help="Leave out the runs that have one of the design's known issues."
)
run_extensions = click.option(
    "--run-extensions",
    is_flag=True,
    expose_value=False,
    callback=lambda context, _option, given: context.meta.update(run_extensions=given),
    help="Run the Python files that a design names, with your rights.",
)
engine = click.option(
    "--engine",
    type=str.lower,
    metavar="compiled|tlc|apalache|inductive|random",
    help="The checker for a kernel design.",
)
together = click.option(
    "--together",
    callback=_together,
    metavar="N|all",
    help="How many features of a kernel design meet in one search.  [default: 3]",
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
    if "timeout" in rest:
        rest["timeout"] = after_loading(rest["timeout"])
    return Request(names, bounds, **rest)


def may_run_extensions() -> bool:
    return bool(click.get_current_context().meta.get("run_extensions"))


def design(name: str) -> Design:
    """For a command that has the option `run_extensions`."""
    with loading():
        return designs.load(name, run_extensions=may_run_extensions())


@contextmanager
def loading() -> Iterator[None]:
    """Around the reading of inputs, which counts towards the command's --timeout."""
    context, start = click.get_current_context(), time.monotonic()
    allowed = after_loading(max(context.params.get("timeout", Request.timeout), _LEAST_LOADING))
    with interrupts.limit(allowed, "loading ran out of time; allow more with --timeout"):
        yield
    context.meta["loading"] = context.meta.get("loading", 0.0) + time.monotonic() - start


def after_loading(seconds: float) -> float:
    """What is left of them."""
    context = click.get_current_context(silent=True)
    spent: float = context.meta.get("loading", 0.0) if context else 0.0
    return max(seconds - spent, 0.001)


def short(path: str) -> str:
    """An absolute path as the user would type it."""
    return str(Path(path).relative_to(Path.cwd())) if Path(path).is_relative_to(Path.cwd()) else path
