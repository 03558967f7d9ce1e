"""Tells from gcov's graph of a function whether a path through it may have run a line."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from cowcheck.linux.boot import tools
from cowcheck.linux.review.workshop import Build

_ENTRY, _EXIT = 0, 1
# Flags of an arc: it has no counter, and it only stands for a call that might not return.
_UNCOUNTED, _FAKE = 1, 2
_ANY = -1


class Passage(NamedTuple):
    """A block has run only if a counter before it and one after it have moved. Each counter is a bit."""

    before: int
    after: int

    def admits(self, path: int) -> bool:
        return bool(path & self.before and path & self.after)


class Function:
    def __init__(self, kernel: Build, dump: str) -> None:
        self.name = dump.split("`", 1)[1].partition("'")[0]
        arcs = [
            (int(source), int(target), int(flags, 16))
            for source, listed in re.findall(r"block (\d+): (.*)", dump)
            for target, flags in re.findall(r"(\d+):(\w{4})", listed)
        ]
        self._counted = [(source, target) for source, target, flags in arcs if not flags & _UNCOUNTED]
        self._earlier: dict[int, list[int]] = defaultdict(list)
        self._later: dict[int, list[int]] = defaultdict(list)
        for source, target, flags in arcs:
            if flags & (_UNCOUNTED | _FAKE) == _UNCOUNTED:
                self._earlier[target].append(source)
                self._later[source].append(target)
        self._blocks: dict[tuple[str, int], set[int]] = defaultdict(set)
        in_tree = cache(kernel.in_tree)
        for block, path, numbers in re.findall(r"block (\d+):`([^']*)':([\d, ]+)", dump):
            for number in re.findall(r"\d+", numbers):
                self._blocks[in_tree(path), int(number)].add(int(block))

    def passages(self, file: str, lines: Collection[int]) -> set[Passage]:
        return {self._passage(block) for line in lines for block in self._blocks.get((file, line), ())}

    def _passage(self, block: int) -> Passage:
        earlier, later = {*_reached(block, self._earlier)}, {*_reached(block, self._later)}
        before = sum(1 << bit for bit, (_, target) in enumerate(self._counted) if target in earlier)
        after = sum(1 << bit for bit, (source, _) in enumerate(self._counted) if source in later)
        return Passage(_ANY if _ENTRY in earlier else before, _ANY if _EXIT in later or not after else after)


def _reached(block: int, neighbours: dict[int, list[int]]) -> Iterator[int]:
    """The arcs without a counter form a tree."""
    yield block
    for each in neighbours[block]:
        yield from _reached(each, neighbours)


def functions(kernel: Build, objects: Sequence[str], files: Collection[str]) -> list[Function]:
    """The counted ones with a line of those files, which they may have from a function that was inlined."""
    if not (objects and files):
        return []
    notes = [f"{name}.gcno" for name in objects]
    dumps = tools.call(["gcov-dump", "--long", *notes], "gcov-dump failed", cwd=kernel.folder)
    return [
        Function(kernel, dump)
        for dump in dumps.split(":FUNCTION ")[1:]
        if any(f"/{file}':" in dump for file in files)
    ]
