"""The options with which several commands choose a real kernel."""

from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

import click

from cowcheck.commands import common
from cowcheck.commands.common import Command
from cowcheck.core.errors import BadInput, unknown
from cowcheck.linux import rules
from cowcheck.linux.boot import debian, source, versions
from cowcheck.linux.boot.machine import Guest, Host, Machine
from cowcheck.views import terminal

_NAMES = (*versions.VERSIONS, "host")
_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_OPTIONS = (
    click.option(
        "--kernel",
        type=str.lower,
        metavar="|".join(_NAMES),
        help="One of Debian's kernels in a QEMU guest, or the running one.",
    ),
    click.option("--image", type=_FILE, help="Your own kernel image, for a guest. Needs --build-tree."),
    click.option(
        "--build-tree",
        type=click.Path(exists=True, file_okay=False, path_type=Path),
        help="The tree or headers to build the module against.",
    ),
    click.option(
        "--source",
        type=click.Path(exists=True, file_okay=False, path_type=Path),
        metavar="TREE",
        help="Your own source of Linux 7.3. A copy of it is built, with the hooks only for --rules.",
    ),
    click.option("--load-module", is_flag=True, help="On the host: load the module for this run."),
    click.option("--module", type=_FILE, help="On the host: a cowcheck.ko that is already built."),
    click.option(
        "--configure", is_flag=True, help="On the host: change KSM, THP and other settings for this run."
    ),
)


RULES_HELP = f"Have Linux {rules.VERSION} take its decisions by this design's rules."
by_rules = click.option("--rules", "rules_name", metavar="DESIGN", help=RULES_HELP)


def options(command: Command) -> Command:
    """Hand the values that these give to `machine`."""
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def loaded(name: str | None, uses: Iterable[Collection[str]]) -> rules.Loaded | None:
    """The design of --rules, for a kernel that is to do things with these features."""
    return None if name is None else rules.load(common.design(name), uses)


def machine(chosen: Mapping[str, Any], ruling: rules.Loaded | None = None) -> Machine:
    name, image, tree = chosen["kernel"], chosen["image"], chosen["build_tree"]
    own_source = chosen.get("source")
    if name not in (None, *_NAMES):
        raise unknown("kernel", name, _NAMES)
    if (ruling or own_source) and name not in (None, rules.VERSION):
        raise BadInput(f"--rules and --source go with --kernel {rules.VERSION}, the only one that has hooks")
    if image and own_source:
        raise BadInput("give either --source, or --image and --build-tree")
    if name == "host":
        if image:
            raise BadInput("--image is for a guest; --kernel host uses the running kernel")
        return Host(chosen["load_module"], chosen["configure"], tree, chosen["module"])
    if chosen["load_module"] or chosen["configure"] or chosen["module"]:
        raise BadInput("--load-module, --module and --configure go with --kernel host")
    if bool(image) != bool(tree):
        raise BadInput("--image and --build-tree go together")
    if not (image or name or own_source):
        raise BadInput(f"choose a kernel with --kernel {'|'.join(_NAMES)}, or with --image and --build-tree")
    with terminal.progress() as progress:
        if image:
            kernel = debian.Kernel(image, tree.absolute())
        elif own_source:
            kernel = source.own(own_source, ruling is not None, progress)
        else:
            kernel = versions.fetch(name, progress=progress)
    return Guest(kernel, rules=rules.c_functions(ruling.design) if ruling else "")
