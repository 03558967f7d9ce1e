"""Runs some make targets and one tier of the tests, and adds up the results."""

import json
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from xml.etree import ElementTree

import click

from cowcheck.questions import parallel

REPORTS = Path("build")
# Each with the marks of its tests.
TIERS = {
    "quick": "quick and not deep",
    "test": "not full and not deep",
    "full": "full and not deep",
    "deep": "deep",
}


def make(target: str) -> Counter[str]:
    start = time.monotonic()
    run = subprocess.run(["make", target], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    status = "failed" if run.returncode else "passed"
    output = run.stdout if run.returncode else ""
    print(f"{output}make {target}: {status} in {time.monotonic() - start:.0f} s", flush=True)
    return Counter([status])


def pytest(tier: str, jobs: int) -> Counter[str]:
    """The cases in its JUnit report. Failing without one counts as a failure."""
    report = REPORTS / f"{tier}.xml"
    report.unlink(missing_ok=True)
    flags = ["-q", f"-n{jobs}", "--dist=loadgroup", f"--junitxml={report}", "-m", TIERS[tier]]
    code = subprocess.run([sys.executable, "-m", "pytest", *flags]).returncode
    counts: Counter[str] = Counter()
    for case in ElementTree.parse(report).iter("testcase") if report.exists() else ():
        marks = {child.tag for child in case}
        counts[
            "failed" if marks & {"failure", "error"} else "skipped" if "skipped" in marks else "passed"
        ] += 1
    if (code or not counts) and not counts["failed"]:
        counts["failed"] += 1
    return counts


def finish(counts: Counter[str]) -> None:
    print(", ".join(f"{counts[status]} {status}" for status in ("passed", "failed", "skipped")))
    sys.exit(1 if counts["failed"] else 0)


@click.group()
def main() -> None:
    REPORTS.mkdir(exist_ok=True)


@main.command()
@click.argument("tier", type=click.Choice(list(TIERS)))
@click.argument("targets", nargs=-1)
def run(tier: str, targets: tuple[str, ...]) -> None:
    jobs = parallel.capacity()
    with ThreadPoolExecutor(1 if tier == "deep" else jobs) as pool:
        counts = sum(pool.map(make, targets), Counter[str]())
    counts += pytest(tier, jobs)
    (REPORTS / f"{tier}.counts").write_text(json.dumps(counts))
    finish(counts)


@main.command()
@click.argument("tiers", nargs=-1)
def total(tiers: tuple[str, ...]) -> None:
    """Of earlier runs. One that did not come to its end counts as a failure."""
    counts: Counter[str] = Counter()
    for file in (REPORTS / f"{tier}.counts" for tier in tiers):
        counts.update(json.loads(file.read_text()) if file.exists() else ["failed"])
    finish(counts)


if __name__ == "__main__":
    main()
