"""The speed goals for litmus tests: the whole command, in starts of TLC, and beside herd7."""

import os
import re
from collections.abc import Callable
from functools import partial
from operator import truediv
from pathlib import Path
from statistics import median

from harness import command, goal, timed, tlc_start

from cowcheck.host import process
from cowcheck.linux import herd, memory_model
from cowcheck.systems import litmus

# No run passes its filter, so it has no answer.
_UNANSWERED = "RM-broken"
CLOCKS = ("elapsed time", "CPU time")
# A figure for each clock.
Times = list[float]


def spent(work: Callable[[], object]) -> Times:
    """The CPU time is that of the programs that `work` runs. Other load on the machine changes it less."""
    before = sum(os.times()[2:4])
    return [timed(work), sum(os.times()[2:4]) - before]


def check(file: Path) -> Times:
    return spent(partial(command, "check", file, "--no-cache"))


def starts(files: list[Path]) -> dict[Path, Times]:
    """TLC's start is timed beside each run, since the machine's load drifts."""

    def once(file: Path) -> Times:
        return list(map(truediv, check(file), spent(partial(tlc_start, repeats=1))))

    return {file: list(map(median, zip(*(once(file) for _ in range(5)), strict=True))) for file in files}


def slowest(what: str, ratios: dict[Path, Times], at_most: int) -> None:
    for clock, each in zip(CLOCKS, zip(*ratios.values(), strict=True), strict=True):
        most, file = max(zip(each, ratios, strict=True))
        about = f"{file.stem}; the median is {median(each):.2g}"
        goal(
            f"the slowest of {len(ratios)} {what} ({about}) / TLC's start, in {clock}", most, at_most=at_most
        )


def beside_herd(files: list[Path]) -> None:
    """There is no goal: herd7 needs no Java, and these tests are too small to outweigh its start."""
    herd7 = herd.command()
    ours = [check(file)[1] for file in files]
    theirs = [spent(partial(process.run, [*herd7, file], timeout=600))[1] for file in files]
    for what, pick in (("median", median), ("slowest", max), ("sum", sum)):
        ratio = f"{pick(ours) / pick(theirs):.3g} ({pick(ours):.3g} s / {pick(theirs):.3g} s)"
        print(f"        the {what} of {len(files)} kernel tests / the same with herd7, in CPU time: {ratio}")


if __name__ == "__main__":
    tests = sorted(memory_model.fetch().rglob("*.litmus"))
    kernel = starts([file for file in tests if file.stem != _UNANSWERED])
    pairs = {file: kernel[file] for file in kernel if not re.search(r"^P2\b", file.read_text(), re.MULTILINE)}
    slowest("kernel tests with at most two threads", pairs, 3)
    slowest("kernel tests", kernel, 30)
    slowest("shipped races, each with two threads", starts([*litmus.SHIPPED.values()]), 3)
    beside_herd(list(kernel))
