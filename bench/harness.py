"""What the benchmarks share: timing, and one way to print a goal."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

import psutil

from cowcheck.engines.tla import tlc
from cowcheck.host.paths import cache_dir

RELEASE = "adf6910"

# Commands run here, and keep their results here, so that nothing is cached from before.
_SCRATCH = tempfile.TemporaryDirectory(prefix="cowcheck-bench-")
for _shared in ("tlc", "compiled", "coq", "kernels", "kernel-builds", "reviews"):
    Path(_SCRATCH.name, _shared).symlink_to(cache_dir(_shared))


@dataclass(frozen=True)
class Run:
    seconds: float
    # The most that the command and its engine had resident together.
    mebibytes: int
    answer: Any


def timed(work: Callable[[], object], repeats: int = 1) -> float:
    """The median wall-clock seconds that `work` takes."""
    samples = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        samples.append(time.perf_counter() - start)
    return median(samples)


def tlc_start(repeats: int = 5) -> float:
    """The unit of the goals for searches: what TLC takes for a spec with one state."""
    return timed(lambda: tlc.run(tlc.ONE_STATE, "One", timeout=60, brief=True), repeats)


def run(*arguments: str | Path, **settings: str) -> Run:
    """One cowcheck command, which must have an answer. `settings` go into its environment."""
    env = os.environ | {"COWCHECK_CACHE": _SCRATCH.name} | settings
    line = [sys.executable, "-m", "cowcheck", *arguments, "--json"]
    start, peak, output = time.perf_counter(), 0, None
    child = psutil.Popen(line, cwd=_SCRATCH.name, env=env, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    while output is None:
        with suppress(psutil.Error):
            peak = max(peak, sum(each.memory_info().rss for each in (child, *child.children(recursive=True))))
        with suppress(subprocess.TimeoutExpired):
            output = child.communicate(timeout=0.25)
    seconds = time.perf_counter() - start
    if child.returncode not in (0, 1) and not (child.returncode == 3 and arguments[0] == "review"):
        sys.exit(f"no answer from {arguments}: {b''.join(output).decode()}")
    return Run(seconds, peak >> 20, json.loads(output[0].splitlines()[0]))


def against_the_release(seconds: Callable[..., float], what: str, at_most: float) -> None:
    """`seconds` measures something, with any settings that it is given."""
    archive = subprocess.run(["git", "archive", RELEASE], cwd=Path(__file__).parents[1], capture_output=True)
    if archive.returncode:
        print(f"skipped  {what}, since this checkout lacks {RELEASE}", flush=True)
        return
    with tempfile.TemporaryDirectory() as release:
        subprocess.run(["tar", "-x", "-C", release], input=archive.stdout, check=True)
        # The median also drops the run in which Python compiles the release.
        ratios = [seconds() / seconds(PYTHONPATH=f"{release}/src") for _ in range(3)]
    goal(f"{what} / the same in {RELEASE}", median(ratios), at_most=at_most)


def command(*arguments: str | Path, repeats: int = 1) -> float:
    return median(run(*arguments).seconds for _ in range(repeats))


def goal(what: str, ratio: float, *, at_least: float | None = None, at_most: float | None = None) -> None:
    met = (at_least is None or ratio >= at_least) and (at_most is None or ratio <= at_most)
    limit = f"at least {at_least:g}" if at_least is not None else f"at most {at_most:g}"
    print(f"{'met' if met else 'MISSED':>6}  {what}: {ratio:.3g} (goal: {limit})", flush=True)
