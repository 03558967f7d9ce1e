import re
from collections.abc import Mapping, Sequence
from json import dumps
from pathlib import Path

import click

from cowcheck.commands import common
from cowcheck.core import itf
from cowcheck.core.catalogue import ENTRIES, FIELDS, FUNCTIONS, RULES, hints, places
from cowcheck.core.errors import BadInput, Location, unknown
from cowcheck.core.model import Design
from cowcheck.host import tracefile
from cowcheck.questions import design as designs
from cowcheck.systems import registry
from cowcheck.views import catalogue, json, picture, terminal


@click.command("show")
@click.argument("name", metavar="DESIGN|RULE|FUNCTION|TRACE")
@click.option("--svg", is_flag=True, help="Print a kernel trace as a picture.")
@common.run_extensions
@common.as_json
def command(name: str, svg: bool, as_json: bool) -> int:
    """Show a design, a rule, the rules for a function of Linux, or a saved trace.

    A design comes with everything that it inherits, and a rule with what it does not cover. Options and
    fields can be shown too. A design of the same name goes first, and a trace ends in .json.
    """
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
    elif _is_design(name):
        design = common.design(name) if common.may_run_extensions() else designs.read(name)
        comments = designs.comments(name)
        if as_json:
            json.emit(json.design(design) | json.places(design, comments))
        else:
            _print_as_toml(design, comments)
    else:
        _look_up(name.strip().removesuffix("()"), as_json)
    return 0


def _is_design(name: str) -> bool:
    """Anything but a plain word is taken for one, so that the error is about the missing file."""
    try:
        designs.find(name)
    except BadInput:
        return not re.fullmatch(r"\s*\w+(\(\))?\s*", name)
    return True


def _look_up(written: str, as_json: bool) -> None:
    name = written.lower()
    if entry := ENTRIES.get(name):
        if as_json:
            json.emit(json.entry(entry))
        else:
            linux = designs.load("linux-7.3")
            catalogue.entry(entry, str({**linux.rules, **linux.options}[name]).lower())
    elif name in FUNCTIONS:
        about = name, [ENTRIES[each] for each in FUNCTIONS[name]], places.lacks(name)
        json.emit(json.function(*about)) if as_json else catalogue.function(*about)
    elif field := FIELDS.get(name) or FIELDS.get(hints.field_for(name).lstrip("!")):
        readers = [rule.name for rule in RULES.values() if field.name in rule.fields]
        json.emit(json.field(field, readers)) if as_json else catalogue.field(field, readers)
    else:
        raise unknown("design, rule or function", written, [*designs.shipped(), *ENTRIES, *FUNCTIONS])


def _print_as_toml(design: Design, comments: Mapping[str, Sequence[str]]) -> None:
    """The output is itself a design file."""
    model = registry.model(design.model)

    def assign(key: str, value: object) -> None:
        text = dumps(value, ensure_ascii=False).replace("\x7f", "?")
        terminal.say(terminal.plain(key, "bold") + terminal.plain(f" = {text}"))

    def explain(name: str, meaning: str = "") -> None:
        written = comments.get(name, ())
        named = re.findall(r"\w+", " ".join(written))
        more = [
            each for each in (ENTRIES[name].linux if meaning and model.rules else ()) if each not in named
        ]
        in_linux = f"{'Also in' if written else 'In'} Linux 7.3: {', '.join(more)}" if more else ""
        for line in filter(None, dict.fromkeys([meaning, *written, in_linux])):
            terminal.say(f"# {line}", "dim")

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
        explain(name, model.rules[name].meaning)
        assign(name, str(rule))
    terminal.say("\n[options]")
    for name, value in design.options.items():
        explain(name, model.options[name].meaning)
        assign(name, value)
    if design.invariants:
        terminal.say("\n[invariants]")
    for name, rule in design.invariants.items():
        assign(name, str(rule))
    for name, issue in design.known.items():
        terminal.say()
        explain(name)
        terminal.say(f"[known.{name}]")
        for key, setting in json.issue(issue).items():
            assign(key, setting)
