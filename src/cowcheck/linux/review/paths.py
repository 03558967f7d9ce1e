"""The path of each function in each test, as kernel/runner/coverage.c prints it.

A path has a bit for each of the function's counters that has moved, so it is 0 if the function did not run.
"""

import base64
import zlib
from array import array
from collections import defaultdict
from collections.abc import Sequence

from cowcheck.linux.review.playing import Play

# A function's different paths in hexadecimal, and for each test the index of the one that it took.
Packed = tuple[list[str], str]


class Recorder:
    def __init__(self, tests: int) -> None:
        # By the number of a function: the index of each of its paths, and the index in each test.
        self._indexes: dict[int, dict[int, int]] = defaultdict(lambda: {0: 0})
        self._rows: dict[int, array[int]] = defaultdict(lambda: array("I", [0]) * tests)
        # By lane: the function and index that each of its names stands for, and each function's last index.
        self._named: dict[int, dict[str, tuple[int, int]]] = {}
        self._latest: dict[int, dict[int, int]] = {}
        # By function: the counters that have moved in some of its paths, and those that have in all.
        self._seen: dict[int, tuple[int, int]] = defaultdict(lambda: (0, -1))
        # The tests that have changed either. Together they run nearly all the code that any test does.
        self.pioneers: set[int] = set()

    def add(self, play: Play) -> None:
        if play.is_first_of_guest:
            self._named[play.lane], self._latest[play.lane] = {}, {}
        named, latest = self._named[play.lane], self._latest[play.lane]
        for word in (word for line in play.lines if line.startswith("paths") for word in line.split()[1:]):
            name, *meaning = word.split(":")
            if meaning:
                named[name] = self._learn(play.number, int(meaning[0], 16), int(meaning[1][::-1], 16))
            function, latest[function] = named[name]
            if not latest[function]:
                del latest[function]
        for function, index in latest.items():
            self._rows[function][play.number] = index

    def _learn(self, test: int, function: int, path: int) -> tuple[int, int]:
        indexes, (in_some, in_all) = self._indexes[function], self._seen[function]
        if path and (path & ~in_some or in_all & ~path):
            self._seen[function] = in_some | path, in_all & path
            self.pioneers.add(test)
        return function, indexes.setdefault(path, len(indexes))

    def packed(self, names: Sequence[str]) -> dict[str, list[Packed]]:
        found = defaultdict(list)
        for function, row in self._rows.items():
            paths = [f"{path:x}" for path in self._indexes[function]]
            found[names[function]].append((paths, base64.b64encode(zlib.compress(row)).decode()))
        return dict(found)


def unpacked(paths: Sequence[str], indexes: str) -> list[int]:
    known = [int(path, 16) for path in paths]
    return [known[index] for index in array("I", zlib.decompress(base64.b64decode(indexes)))]
