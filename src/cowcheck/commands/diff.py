from pathlib import Path
from typing import Any

import click

from cowcheck.commands import common
from cowcheck.core.errors import BadInput
from cowcheck.host import tracefile
from cowcheck.questions import design as designs
from cowcheck.questions import diff
from cowcheck.systems.cow import scenario
from cowcheck.views import comparison, json, terminal


@click.command("diff")
@click.argument("old")
@click.argument("new")
@common.search
@common.engine
@common.together
@click.option(
    "--scenarios",
    "paths",
    multiple=True,
    type=click.Path(path_type=Path),
    help="Add this scenario, or folder of them, to the cost table. May be repeated.",
)
@click.option("--markdown", is_flag=True, help="Print Markdown, for a review comment.")
@common.timeout
@common.out
@common.no_cache
@common.run_extensions
@common.as_json
def command(
    old: str,
    new: str,
    paths: tuple[Path, ...],
    markdown: bool,
    out: Path,
    no_cache: bool,
    as_json: bool,
    **search: Any,
) -> int:
    """Show what a change of design fixed, broke and made more costly.

    Exits 1 if the new design has a violating run that the old one lacks, and 3 if it cannot tell.
    It looks past the known issues that both have.
    """
    if markdown and as_json:
        raise BadInput("choose one of --markdown and --json")
    before, after = common.design(old), common.design(new)
    with common.loading():
        scenarios = scenario.load_all(paths)
    designs.warn_of_unknown_designs(scenarios, [before, after])
    with terminal.progress() as progress:
        request = common.request(progress=progress, **search)
        found = diff.compare(before, after, request, not no_cache, scenarios)
    saved = {
        name: tracefile.save(trace, out) for name in found.broken if (trace := found.new.results[name].trace)
    }
    widened = {name: tracefile.save(trace, out) for name, trace in (found.widened or {}).items()}
    fixed = tracefile.save(bug, out) if (bug := found.fixed_bug) else {}
    if as_json:
        json.emit(json.comparison(found, saved, widened, fixed, comparison.grounds(found)))
    elif markdown:
        click.echo(comparison.markdown(found))
    else:
        comparison.show(found)
        shown = [saved[name] for name in saved if found.new.results[name].trace is found.counterexample][:1]
        for path in (path for files in (*shown, *widened.values(), fixed) for path in files.values()):
            terminal.say(f"Saved {common.short(path)}")
        if others := {files["trace"] for files in saved.values() if files and files not in shown}:
            terminal.say(f"The same folder has {len(others)} more, for the other broken properties.")
    return found.exit_code
