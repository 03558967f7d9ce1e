"""Reads gcov's notes on a kernel, and the counts that kernel/runner/coverage.c prints."""

import gzip
import json
import struct
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import mean
from typing import NamedTuple

from cowcheck.linux.boot import tools
from cowcheck.linux.review.playing import Watch
from cowcheck.linux.review.workshop import Build


class Lines(NamedTuple):
    """By file and line."""

    # Whether each that has code ran.
    ran: dict[str, dict[int, bool]]
    # For one that branches: whether it went each way. Each test has two ways, in the order of the source.
    ways: dict[str, dict[int, list[bool]]]


def lines(kernel: Build, watch: Watch) -> Lines:
    """In any of the guests."""
    found = Lines(defaultdict(dict), defaultdict(dict))
    # By file, line and function: whether each branch was taken.
    taken: dict[tuple[str, int, str], dict[int, bool]] = defaultdict(lambda: defaultdict(bool))
    for counts in watch.counts if watch.objects else ():
        with tempfile.TemporaryDirectory(prefix="cowcheck-") as scratch:
            files: list[Path] = []
            for name, data in zip(watch.objects, map(_unpacked, counts), strict=True):
                if data:
                    files.append(file := Path(scratch, f"{len(files)}.gcda"))
                    file.with_suffix(".gcno").symlink_to(kernel.folder / f"{name}.gcno")
                    file.write_bytes(data)
            if not files:
                continue
            tools.call(
                ["gcov", "--json-format", "--branch-probabilities", *files], "gcov failed", cwd=Path(scratch)
            )
            documents = [
                json.loads(gzip.decompress(each.read_bytes())) for each in Path(scratch).glob("*.json.gz")
            ]
        for document in documents:
            for source in document["files"]:
                ran = found.ran[file_name := kernel.in_tree(source["file"])]
                for line in source["lines"]:
                    number = line["line_number"]
                    ran[number] = ran.get(number, False) or line["count"] > 0
                    for index, branch in enumerate(line["branches"]):
                        taken[file_name, number, line.get("function_name", "")][index] |= branch["count"] > 0
    # A macro may put a line into several functions, and the one that went the most ways stands for all.
    for (file_name, number, _), ways in sorted(taken.items(), key=lambda each: mean(each[1].values())):
        found.ways[file_name][number] = [*ways.values()]
    return Lines(dict(found.ran), dict(found.ways))


def _unpacked(line: str) -> bytes:
    _, length, *pairs = line.split()
    words = [0] * int(length, 16)
    for place, _, value in (pair.partition(":") for pair in pairs):
        words[int(place, 16)] = int(value, 16)
    return struct.pack(f"<{len(words)}I", *words)


def counters(kernel: Build) -> tuple[list[str], str]:
    """The name of each function that is counted, and the runner's list of them."""
    rows = [line.split() for line in (kernel.folder / "counters").read_text().splitlines()]
    names = [symbol.removeprefix("__gcov0.") for *_, symbol in rows]
    return names, "".join(f"{address} {int(size, 16) // 8}\n" for address, size, *_ in rows)
