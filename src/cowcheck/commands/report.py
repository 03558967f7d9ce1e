from pathlib import Path
from typing import Any

import click

from cowcheck.commands import common
from cowcheck.core.errors import NoAnswer
from cowcheck.core.model import Design, Request
from cowcheck.core.result import Verdict
from cowcheck.host import outfile, tracefile
from cowcheck.questions import claims, parallel, suite, verify
from cowcheck.questions.claims import Claim
from cowcheck.questions.survey import Survey, survey
from cowcheck.views import json, report, saved, terminal

_DEFAULT_DESIGNS = ("relcop", "nocop", "precop", "lelantus", "lelantus-ksm", "cowlight", "cowlight-no-stall")


@click.command("report")
@click.argument("names", metavar="[DESIGN|TRACE]...", nargs=-1)
@click.option(
    "--runs", multiple=True, type=click.Path(path_type=Path), help="Output of `run --kernel --json`."
)
@click.option(
    "--suite", "suites", multiple=True, type=click.Path(path_type=Path), help="Output of `suite --json`."
)
@click.option("--theorems", is_flag=True, help="Check the Coq theorems too.")
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    default="cowcheck-out",
    show_default=True,
    help="An .html file, or a folder for report.html.",
)
@common.search
@common.jobs
@common.timeout
@common.no_cache
@common.run_extensions
@common.as_json
def command(
    names: tuple[str, ...],
    runs: tuple[Path, ...],
    suites: tuple[Path, ...],
    theorems: bool,
    out: Path,
    jobs: int | None,
    no_cache: bool,
    as_json: bool,
    **search: Any,
) -> int:
    """Write one HTML page with verdicts, proofs, claims, kernel runs and traces to step through.

    Without a design, a saved trace (.json) or --suite, it shows the papers' main designs.
    """
    if not names and not suites:
        names = _DEFAULT_DESIGNS
    trace_files = [name for name in names if name.lower().endswith(".json")]
    chosen = [common.design(name) for name in dict.fromkeys(names) if name not in trace_files]
    with common.loading():
        traces = [tracefile.read(Path(name)) for name in trace_files]
        played = [run for file in runs for run in saved.read_runs(file)]
        judged = [saved.read_suite(file) for file in suites]
    target = out if out.suffix.lower() in (".html", ".htm") else out / "report.html"
    outfile.require_free(target)
    request = common.request(**search)
    surveys = _survey_all(chosen, request, jobs, not no_cache)
    proofs = _theorems(request.timeout, not no_cache) if theorems else []

    outfile.write(target, report.page(surveys, proofs, played, traces, judged))
    if as_json:
        json.emit(json.report(target))
    else:
        terminal.say(f"Saved the report: {target}")
    return (
        3
        if any(each.verdict(name) == Verdict.INCONCLUSIVE for each in surveys for name in each.results)
        else 0
    )


def _survey_all(chosen: list[Design], request: Request, jobs: int | None, use_cache: bool) -> list[Survey]:
    for design in chosen:
        verify.validated(design, request)
    found: dict[int, Survey] = {}
    with terminal.progress() as progress:
        work = parallel.each(
            lambda index: survey(chosen[index], request, use_cache), range(len(chosen)), jobs
        )
        for index, answer in work:
            if isinstance(answer, NoAnswer):
                raise answer
            found[index] = answer
            progress(f"{len(found)} of {len(chosen)} designs checked")
    return [found[index] for index in sorted(found)]


def _theorems(timeout: float, use_cache: bool) -> list[tuple[Claim, str]]:
    stated = [claim for claim in claims.load([claims.SHIPPED]) if claim.kind == "theorem"]
    statuses = [suite.judge(claim, timeout, None, use_cache).counted_as for claim in stated]
    return [
        (claim, status.replace("passed", "proved in Coq"))
        for claim, status in zip(stated, statuses, strict=True)
    ]
