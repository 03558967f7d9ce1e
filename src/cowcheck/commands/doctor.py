import shutil
from collections.abc import Callable
from functools import partial
from importlib import metadata

import click

from cowcheck.commands import common
from cowcheck.core.errors import MissingTool, NoAnswer
from cowcheck.engines.compiled import build
from cowcheck.engines.tla import apalache, install, tlc
from cowcheck.host import process
from cowcheck.host.paths import cache_dir
from cowcheck.linux.review import workshop
from cowcheck.views import json, terminal

_TIMEOUT = 60.0


def _version(program: str, flag: str = "--version", package: str = "") -> str:
    if not (path := shutil.which(program)):
        raise MissingTool(f"on Debian or Ubuntu: sudo apt install {package}")
    return process.run([path, flag], timeout=_TIMEOUT).output.strip().partition("\n")[0]


def _tlc() -> str:
    if not (outcome := tlc.run(tlc.ONE_STATE, "One", timeout=_TIMEOUT, brief=True)).finished:
        raise NoAnswer(f"{install.jar()} does not work: {outcome.failure}")
    return str(install.jar())


def _review_tools() -> str:
    workshop.require_tools()
    return "all that builds and boots Linux for x86-64"


# Each tool with what needs it and how to find it. Only the first three are essential.
_TOOLS: dict[str, tuple[str, Callable[[], str]]] = {
    "java": ("check, run", lambda: _version(install.java(), "-version")),
    "tlc": ("check, run", _tlc),
    "z3": ("prove, hardware designs", lambda: metadata.version("z3-solver")),
    "c++": ("the compiled engine, without which TLC searches less", lambda: _version(build.compiler())),
    "apalache": ("check --engine apalache", apalache.version),
    "coq": ("the theorems in the suite", partial(_version, "coqc", package="coq libcoq-iris")),
    "qemu": ("review, run --kernel", partial(_version, "qemu-system-x86_64", package="qemu-system-x86")),
    "kernel tools": ("review", _review_tools),
}
_ESSENTIAL = ("java", "tlc", "z3")


@click.command("doctor")
@common.as_json
def command(as_json: bool) -> int:
    """Show which tools were found, and how to install the others."""
    tools = {}
    for name, (needed_for, find) in _TOOLS.items():
        try:
            found, detail = True, find()
        except (NoAnswer, OSError) as failure:
            found, detail = False, str(failure)
        tools[name] = (found, needed_for, detail)
    missing = [detail for found, _, detail in (tools[name] for name in _ESSENTIAL) if not found]
    if as_json:
        json.emit(json.doctor(tools, cache_dir("")) | json.error(missing[0] if missing else ""))
    else:
        for name, (found, needed_for, detail) in tools.items():
            status = terminal.plain("found   ", "green") if found else terminal.plain("missing ", "yellow")
            terminal.say(status + terminal.plain(f"{name} (for {needed_for}): {detail}"))
        terminal.say(f"Cache: {cache_dir('')}")
    return 3 if missing else 0
