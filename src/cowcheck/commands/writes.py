from pathlib import Path

import click

from cowcheck.commands import common
from cowcheck.core.errors import MissingTool, warn
from cowcheck.host import outfile
from cowcheck.questions import writes
from cowcheck.smt.lelantus.curves import HOT, PUBLISHED, SPREAD, Curve
from cowcheck.views import curves, json, terminal


@click.command("writes")
@click.argument("name", metavar="[DESIGN]", default="lelantus")
@common.out
@common.run_extensions
@common.as_json
def command(name: str, out: Path, as_json: bool) -> int:
    """Count a Lelantus design's line writes beside an eager copy's, and write CSV and a plot.

    It counts and does not judge: the properties write_bound and saves_writes do that.
    """
    design = common.design(name)
    counted = writes.count(design)
    texts = {".csv": curves.table(counted)}
    try:
        texts[".svg"] = curves.plot(design.name, counted)
    except MissingTool as missing:
        warn(f"skipped: {missing}")
    table, *plots = outfile.write_beside(out / f"{design.name}-writes", texts)
    if as_json:
        json.emit(json.write_counts(design.name, counted, table, plots[0] if plots else None))
        return 0
    terminal.say(f"{design.name}: line writes for one copied page, lazy / eager", "bold")
    _show_spread([curve for curve in counted if curve.workload == SPREAD])
    for curve in counted:
        if curve.workload == HOT:
            first, last = curve.dearer_from, curve.points[-1].x
            when = f"is first dearer at {first}" if first else f"is never dearer in {last}"
            terminal.say(f"With {curve.label}, the lazy copy {when} {HOT}.")
    for path in (table, *plots):
        terminal.say(f"Saved {path}")
    return 0


def _show_spread(spread: list[Curve]) -> None:
    rows = []
    for lines, published in PUBLISHED.items():
        points = [point for curve in spread for point in curve.points if point.x == lines]
        costs = [f"{point.lazy} / {point.eager} = {point.per_cent:.1f}%" for point in points]
        rows.append((str(lines), *costs, f"{published}%"))
    terminal.table(("lines written", *(curve.label for curve in spread), "the paper"), rows)
