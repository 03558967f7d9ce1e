"""The speed goals for litmus tests: the whole command, in starts of TLC, and beside herd7."""

import re
from functools import partial
from pathlib import Path
from statistics import median

from harness import command, goal, timed, tlc_start

from cowcheck.host import process
from cowcheck.linux import herd, memory_model
from cowcheck.systems import litmus

# No run passes its filter, so it has no answer.
_UNANSWERED = "RM-broken"


def starts(files: list[Path]) -> dict[Path, float]:
    """TLC's start is timed beside each run, since the machine's load drifts."""
    return {
        file: median(command("check", file, "--no-cache") / tlc_start(repeats=1) for _ in range(3))
        for file in files
    }


def slowest(what: str, ratios: dict[Path, float], at_most: int) -> None:
    file = max(ratios, key=ratios.__getitem__)
    about = f"{file.stem}; the median is {median(ratios.values()):.2g}"
    goal(f"the slowest of {len(ratios)} {what} ({about}) / TLC's start", ratios[file], at_most=at_most)


def beside_herd(files: list[Path]) -> None:
    """There is no goal: herd7 needs no Java, and these tests are too small to outweigh its start."""
    herd7 = herd.command()
    ours, theirs = [], []
    for file in files:
        ours.append(command("check", file, "--no-cache"))
        theirs.append(timed(partial(process.run, [*herd7, file], timeout=600)))
    for what, pick in (("median", median), ("slowest", max), ("sum", sum)):
        ratio = f"{pick(ours) / pick(theirs):.3g} ({pick(ours):.3g} s / {pick(theirs):.3g} s)"
        print(f"        the {what} of {len(files)} kernel tests / the same with herd7: {ratio}")


if __name__ == "__main__":
    tests = sorted(memory_model.fetch().rglob("*.litmus"))
    kernel = starts([file for file in tests if file.stem != _UNANSWERED])
    pairs = {file: kernel[file] for file in kernel if not re.search(r"^P2\b", file.read_text(), re.MULTILINE)}
    slowest("kernel tests with at most two threads", pairs, 3)
    slowest("kernel tests", kernel, 30)
    slowest("shipped races, each with two threads", starts([*litmus.SHIPPED.values()]), 3)
    beside_herd(list(kernel))
