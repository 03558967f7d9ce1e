"""The speed and memory goals of the compiled engine, beside TLC in the same run."""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from statistics import median

import psutil
from harness import Run, goal, run

from cowcheck.engines.compiled import build
from cowcheck.systems.cow import programs

# Those of the default searches that TLC gets through in a few minutes.
LINUX = ("check", "linux-7.3", "--except-known", "--together", "2", "--no-cache", "--workers", "1")
LARGE = ("check", "relcop", "--procs", "4", "--pins", "2", "--no-cache")
SMALLER = ("check", "relcop", "--procs", "3", "--pins", "3", "--no-cache")
LARGER = ("check", "relcop", "--procs", "5", "--pins", "2", "--no-cache")


def rate(done: Run) -> float:
    return float(done.answer["states"] / sum(search["seconds"] for search in done.answer["searches"]))


def memory_goal(arguments: tuple[str, ...]) -> None:
    """All that the engine has resident counts. Python's own memory would swamp it, and varies."""
    command = psutil.Popen([sys.executable, "-m", "cowcheck", *arguments, "--json"], stdout=subprocess.PIPE)
    peak = 0
    while command.poll() is None:
        with suppress(psutil.Error):
            engines = (each for each in command.children() if each.name().startswith("CompiledSearch"))
            peak = max(peak, sum(each.memory_info().rss for each in engines))
        time.sleep(0.01)
    states = json.loads(command.communicate()[0])["states"]
    goal(f"bytes for each of {states:,} states", peak / states, at_most=100)


if __name__ == "__main__":
    build.executable(programs.search(), timeout=1800)
    # With just --workers 1, Java would compile and collect on a second core.
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    # The machine's speed drifts, so the compiled search is taken before TLC's and after it.
    engines = [*["compiled"] * 5, "tlc", *["compiled"] * 5]
    runs = [run(*LINUX, "--engine", name) for name in engines]
    os.sched_setaffinity(0, cores)
    assert len({done.answer["states"] for done in runs}) == 1
    tlc = runs.pop(engines.index("tlc"))
    goal("states a second on one core / TLC's", median(map(rate, runs)) / rate(tlc), at_least=200)
    one, two = (run(*LARGE, "--workers", count) for count in "12")
    goal("states a second on two cores / on one", rate(two) / rate(one), at_least=1.6)
    memory_goal(SMALLER)
    memory_goal(LARGER)
