from json import dumps
from pathlib import Path

import click

from cowcheck.commands import common
from cowcheck.core import itf
from cowcheck.core.errors import BadInput, Location
from cowcheck.core.model import Design
from cowcheck.host import tracefile
from cowcheck.questions import design as designs
from cowcheck.systems import registry
from cowcheck.views import json, picture, terminal


@click.command("show")
@click.argument("name", metavar="DESIGN|TRACE")
@click.option("--svg", is_flag=True, help="Print a kernel trace as a picture.")
@common.run_extensions
@common.as_json
def command(name: str, svg: bool, as_json: bool) -> int:
    """Show a design with everything that it inherits, or a saved trace (.json)."""
    if svg:
        trace = tracefile.read(Path(name))
        if not trace.steps[0].picture:
            raise BadInput("only the trace of a kernel design has a picture", Location(name))
        click.echo(picture.strip(trace))
    elif name.lower().endswith(".json"):
        trace = tracefile.read(Path(name))
        if as_json:
            json.emit(itf.dump(trace))
        else:
            terminal.say(f"{trace.design} violates {', '.join(trace.violated)}", "bold")
            terminal.trace(trace)
    else:
        design = common.design(name) if common.may_run_extensions() else designs.read(name)
        json.emit(json.design(design)) if as_json else _print_as_toml(design)
    return 0


def _print_as_toml(design: Design) -> None:
    """The output is itself a design file."""
    model = registry.model(design.model)

    def assign(key: str, value: object) -> None:
        text = dumps(value, ensure_ascii=False).replace("\x7f", "?")
        terminal.say(terminal.plain(key, "bold") + terminal.plain(f" = {text}"))

    terminal.say(f"# {' '.join(design.name.split())}", "dim")
    assign("description", design.description)
    assign("model", design.model)
    if design.extensions:
        assign("extension", json.design(design)["extensions"])
    if not all(extension.allowed for extension in design.extensions):
        terminal.say("# No extension was run. If one computes its PROPERTIES, add --run-extensions.", "dim")
    assign("properties", design.properties)
    if model.rules:
        assign("features", design.features)
        terminal.say("\n[rules]")
    for name, rule in design.rules.items():
        terminal.say(f"# {model.rules[name].meaning}", "dim")
        assign(name, str(rule))
    terminal.say("\n[options]")
    for name, value in design.options.items():
        terminal.say(f"# {model.options[name].meaning}", "dim")
        assign(name, value)
    if design.invariants:
        terminal.say("\n[invariants]")
    for name, rule in design.invariants.items():
        assign(name, str(rule))
    for name, issue in design.known.items():
        terminal.say(f"\n[known.{name}]")
        for key, setting in json.issue(issue).items():
            assign(key, setting)
