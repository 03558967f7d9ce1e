import re
from collections import Counter
from functools import partial
from pathlib import Path

import click

from cowcheck.commands import common
from cowcheck.core.errors import BadInput, NoAnswer, warn
from cowcheck.host import outfile, streams, tracefile
from cowcheck.questions import cache, claims, parallel
from cowcheck.questions.claims import Claim
from cowcheck.questions.suite import Judgement, Status, judge
from cowcheck.systems import litmus
from cowcheck.views import json, junit, terminal

_STYLES = {"passed": "green", "failed": "bold red", "skipped": "yellow"}


@click.command("suite")
@click.argument("pattern", default="")
@click.option(
    "--claims", "paths", multiple=True, type=click.Path(path_type=Path), help="Your own claim file or folder."
)
@click.option("--deep", is_flag=True, help="Include the claims that take long.")
@click.option("--shard", default="1/1", metavar="I/N", help="Run the I-th of N equal parts.")
@click.option("--junit", "xml", type=click.Path(dir_okay=False, path_type=Path), help="Write JUnit XML here.")
@common.jobs
@common.timeout
@common.out
@common.no_cache
@common.run_extensions
@common.as_json
def command(
    pattern: str,
    paths: tuple[Path, ...],
    deep: bool,
    shard: str,
    xml: Path | None,
    jobs: int | None,
    timeout: float,
    out: Path,
    no_cache: bool,
    as_json: bool,
) -> int:
    """Check every claim against its expected result.

    PATTERN picks claims by part of their name, or is a path, like --claims. The timeout is for loading
    them, and then for each claim.
    """
    if not paths and _is_claims_path(pattern):
        pattern, paths = "", (Path(pattern),)
    with common.loading():
        loaded = claims.load(paths or [claims.SHIPPED], common.may_run_extensions())
    chosen = _shard(claims.select(loaded, pattern, deep), shard)
    if xml:
        outfile.require_free(xml)
    if not chosen:
        warn(f"shard {shard.strip()} is empty: there are fewer claims than shards, so nothing was checked")
    jobs = min(jobs or parallel.capacity(), len(chosen))
    work = partial(judge, timeout=timeout, workers=1 if jobs > 1 else None, use_cache=not no_cache)

    # Here, so that the jobs inherit it.
    cache.own_code()
    judgements: dict[str, Judgement] = {}
    for claim, answer in parallel.each(work, chosen, jobs):
        judgement = Judgement(Status.NO_ANSWER, str(answer)) if isinstance(answer, NoAnswer) else answer
        judgements[claim.name] = judgement
        if not as_json:
            _show(claim, judgement)
        trace = judgement.result and judgement.result.trace
        if judgement.counted_as == "failed" and trace and (saved := tracefile.save(trace, out)):
            click.echo(f"    see {saved['trace']}", err=as_json)
        if streams.output_lost() and not xml:
            return streams.CLOSED_PIPE

    judged = [(claim, judgements[claim.name]) for claim in chosen]
    if xml:
        outfile.write(xml, junit.render(judged))
    counts = Counter(judgement.counted_as for judgement in judgements.values())
    if as_json:
        lacking = _lacking(list(judgements.values()))
        json.emit(json.suite(judged) | json.error(lacking[0].message if lacking else ""))
    else:
        terminal.say(", ".join(f"{counts[name]} {name}" for name in _STYLES))
    return _exit_code(list(judgements.values()))


def _is_claims_path(pattern: str) -> bool:
    """A folder that happens to be called like a claim, and holds no file of claims, is still a pattern."""
    path, suffixes = Path(pattern), (".toml", litmus.SUFFIX)
    return pattern.lower().endswith(suffixes) or (
        bool(pattern) and path.is_dir() and any(file.suffix in suffixes for file in path.rglob("*"))
    )


def _shard(chosen: list[Claim], shard: str) -> list[Claim]:
    parts = re.fullmatch(r"(\d{1,6})/(\d{1,6})", shard.strip())
    if not parts or not 1 <= int(parts[1]) <= int(parts[2]):
        raise BadInput(f"--shard must be I/N with I from 1 to N, as in 2/4, not {shard!r}")
    return chosen[int(parts[1]) - 1 :: int(parts[2])]


def _show(claim: Claim, judgement: Judgement) -> None:
    cost = "cached" if judgement.result and judgement.result.cached else f"{judgement.seconds:.1f} s"
    status = terminal.plain(f"{judgement.status:<16}", _STYLES[judgement.counted_as])
    terminal.say(status + terminal.plain(claim.name) + terminal.plain(f" ({cost})", "dim"))
    for line in judgement.message.splitlines():
        terminal.say(line, indent=4)


def _lacking(judgements: list[Judgement]) -> list[Judgement]:
    """The skipped claims that leave the suite without an answer."""
    if all(judgement.status == Status.SKIPPED for judgement in judgements):
        return judgements
    return [judgement for judgement in judgements if judgement.essential]


def _exit_code(judgements: list[Judgement]) -> int:
    statuses = {judgement.status for judgement in judgements}
    if statuses & {Status.CHANGED_VERDICT, Status.CHANGED_COUNT}:
        return 1
    return 3 if Status.NO_ANSWER in statuses or _lacking(judgements) else 0
