"""What the unpatched kernel does in each test. It is played once, and kept beside that kernel."""

import base64
import hashlib
import zlib
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import chain, zip_longest
from pathlib import Path
from random import Random

from cowcheck.core.errors import NoAnswer
from cowcheck.host import seal
from cowcheck.linux.boot import build
from cowcheck.linux.review import gcov, playing
from cowcheck.linux.review.playing import Play, Watch
from cowcheck.linux.review.suite import SuiteCase
from cowcheck.linux.review.workshop import Build

_MOST_ENDINGS = 20


@dataclass(frozen=True)
class Baseline:
    # For each test: the runner's lines, and how the guest ended in it.
    plays: list[tuple[str, str, str]]
    # For each name of a function: its path in each test, a byte for each, packed. Objects may share a name.
    paths: dict[str, list[str]]
    # For each file: each line with code, whether it ran, and which ways it went.
    counted: dict[str, list[tuple[int, bool, list[bool]]]]

    def play(self, number: int) -> Play:
        lines, end, last_words = self.plays[number]
        return Play(number, lines.split("\n"), end, last_words)

    @cached_property
    def lines(self) -> gcov.Lines:
        return gcov.Lines(
            {file: {line: ran for line, ran, _ in rows} for file, rows in self.counted.items()},
            {file: {line: ways for line, _, ways in rows if ways} for file, rows in self.counted.items()},
        )

    def order(self, functions: Collection[str], tests: Sequence[SuiteCase]) -> tuple[list[int], list[int]]:
        """The tests that reach those functions, and the others. Each path and each trait gets its turn."""
        packed = (row for name in sorted(functions) for row in self.paths.get(name, ()))
        rows = [zlib.decompress(base64.b64decode(row)) for row in packed]
        numbers = [*range(len(tests))]
        Random(1).shuffle(numbers)
        by_trait = _in_turns(numbers, lambda number: tests[number].trait)
        paths = {number: bytes(row[number] for row in rows) for number in numbers}
        by_path = _in_turns(by_trait, paths.__getitem__)
        return [each for each in by_path if any(paths[each])], [
            each for each in by_path if not any(paths[each])
        ]


def _in_turns(numbers: Iterable[int], kind: Callable[[int], Hashable]) -> list[int]:
    """One of each kind, the rarest first, before a second of any."""
    groups = defaultdict(list)
    for number in numbers:
        groups[kind(number)].append(number)
    turns = chain.from_iterable(zip_longest(*sorted(groups.values(), key=len)))
    return [number for number in turns if number is not None]


def of(kernel: Build, tests: Sequence[SuiteCase], progress: Callable[[str], None]) -> Baseline:
    made_from = [
        Path(gcov.__file__).read_bytes(),
        build.runner().read_bytes(),
        kernel.module.read_bytes(),
        *(each.program.encode() for each in tests),
    ]
    file = kernel.folder / f"baseline-{hashlib.sha256(b''.join(made_from)).hexdigest()[:16]}.json"
    return Baseline(**seal.kept_json(file, lambda: asdict(_played(kernel, tests, progress))))


def _played(kernel: Build, tests: Sequence[SuiteCase], progress: Callable[[str], None]) -> Baseline:
    names, listed = gcov.counters(kernel)
    watch, at_once = Watch(listed, kernel.counted), playing.guests()
    plays: dict[int, tuple[str, str, str]] = {}
    rows: dict[int, bytearray] = defaultdict(lambda: bytearray(len(tests)))
    latest: list[dict[int, int]] = [{} for _ in range(at_once)]
    endings = 0
    progress(f"playing {len(tests):,} scenarios on the unpatched kernel, once")
    with closing(playing.play(kernel, tests, watch, at_once)) as outcomes:
        for play in outcomes:
            kept = "\n".join(line for line in play.lines if not line.startswith("paths"))
            plays[play.number] = kept, play.end, play.last_words
            taken = latest[play.number % at_once]
            if play.is_first_of_guest:
                taken.clear()
            taken |= gcov.paths(play.lines)
            for function in [function for function, path in taken.items() if not path]:
                del taken[function]
            for function, path in taken.items():
                rows[function][play.number] = path
            if play.last_words and (endings := endings + 1) == _MOST_ENDINGS:
                raise NoAnswer(f"the unpatched kernel fails in too many scenarios: {play.last_words}")
            if len(plays) % 100 == 0:
                progress(f"playing on the unpatched kernel: {len(plays):,} of {len(tests):,} scenarios")
    if not watch.counts:
        raise NoAnswer("the unpatched kernel did not tell which lines ran")
    paths = defaultdict(list)
    for function, row in rows.items():
        paths[names[function]].append(base64.b64encode(zlib.compress(row)).decode())
    ran, ways = gcov.lines(kernel, watch)
    counted = {
        file: [(line, has_run, ways.get(file, {}).get(line, [])) for line, has_run in lines.items()]
        for file, lines in ran.items()
    }
    return Baseline([plays[number] for number in range(len(tests))], dict(paths), counted)
