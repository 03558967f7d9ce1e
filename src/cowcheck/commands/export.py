from pathlib import Path
from typing import Any

import click

from cowcheck.commands import common
from cowcheck.core.errors import BadInput, Location
from cowcheck.core.model import Request
from cowcheck.host import outfile
from cowcheck.linux.reproducer import writer
from cowcheck.questions import design as designs
from cowcheck.questions import verify
from cowcheck.systems.cow import scenario
from cowcheck.views import json, terminal


@click.command("export")
@click.argument("name", metavar="DESIGN|SCENARIO")
@click.option(
    "--format",
    "form",
    type=click.Choice(["c"], case_sensitive=False),
    help="Write a scenario as a C program.",
)
@common.search
@common.engine
@common.except_known
@click.option("--no-reduction", is_flag=True, help="Leave the reductions out of the configuration.")
@common.out
@common.run_extensions
@common.as_json
def command(name: str, form: str | None, no_reduction: bool, out: Path, as_json: bool, **search: Any) -> int:
    """Write a design as stand-alone TLA+ and cfg, or as SMT-LIB 2 for hardware; or a scenario as C."""
    if form:
        if no_reduction or any(value not in (None, False, ()) for value in search.values()):
            raise BadInput("--format c takes only --out and --json")
        files = _reproducer(Path(name))
    elif name.lower().endswith(".cow"):
        raise BadInput("a scenario is exported with --format c", Location(name))
    else:
        files = verify.export(common.design(name), common.request(reduction=not no_reduction, **search))
    written = [*map(str, outfile.write_all({out / file: text for file, text in files.items()}))]
    if as_json:
        json.emit(json.exported(written))
        return 0
    terminal.say("\n".join(written))
    if configs := [Path(file).stem for file in files if file.endswith(".cfg")]:
        checker = (
            "apalache-mc check --length=1 --config={0}.cfg {0}.tla"
            if search["engine"] in ("apalache", "inductive")
            else "java -cp tla2tools.jar tlc2.TLC {0}"
        )
        terminal.say(f"In {out}, run: {checker.format(configs[0])}")
    return 0


def _reproducer(path: Path) -> dict[str, str]:
    if path.suffix.lower() == ".toml" or str(path).lower() in designs.shipped():
        raise BadInput("--format c takes a scenario, such as one that `check` has saved", Location(path))
    return dict(writer.write([scenario.load(path)], Request().timeout))
