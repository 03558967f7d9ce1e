"""What the unpatched kernel does in each test. It is played once, and kept beside that kernel."""

import hashlib
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path

from cowcheck.core.errors import NoAnswer
from cowcheck.host import seal
from cowcheck.linux.boot import build
from cowcheck.linux.review import gcov, paths, playing
from cowcheck.linux.review.paths import Packed
from cowcheck.linux.review.playing import Play, Watch
from cowcheck.linux.review.suite import SuiteCase
from cowcheck.linux.review.workshop import Build

# A kernel may have bugs of its own, and is given up only if it ends in both so many plays and such a share.
_MOST_ENDINGS, _MOST_SHARE = 20, 0.1


@dataclass(frozen=True)
class Baseline:
    # For each test: the runner's lines, and how the guest ended in it.
    plays: list[tuple[str, str, str]]
    # By the name of a function, which objects may share.
    paths: dict[str, list[Packed]]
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

    def paths_of(self, name: str) -> list[list[int]]:
        """For each function of that name, its path in each test."""
        return [paths.unpacked(*each) for each in self.paths.get(name, ())]


def of(kernel: Build, tests: Sequence[SuiteCase], progress: Callable[[str], None]) -> Baseline:
    made_from = [
        Path(gcov.__file__).read_bytes(),
        Path(paths.__file__).read_bytes(),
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
    recorder, fatal = paths.Recorder(len(tests)), set()
    progress(f"playing {len(tests):,} scenarios on the unpatched kernel, once")
    with closing(playing.play(kernel, tests, watch, at_once)) as outcomes:
        for play in outcomes:
            kept = "\n".join(line for line in play.lines if not line.startswith("paths"))
            plays[play.number] = kept, play.end, play.last_words
            recorder.add(play)
            if play.spoils_guest:
                fatal.add(play.number)
            if play.last_words and len(fatal) >= max(_MOST_ENDINGS, _MOST_SHARE * len(plays)):
                raise NoAnswer(f"the unpatched kernel fails in too many scenarios: {play.last_words}")
            if len(plays) % 100 == 0:
                progress(f"playing on the unpatched kernel: {len(plays):,} of {len(tests):,} scenarios")
    if fatal:
        progress("counting again what ran in the guests that ended early")
        again = [tests[number] for number in sorted(recorder.pioneers) if number not in fatal]
        watch.functions = ""
        deque(playing.play(kernel, again, watch, at_once), 0)
    if not watch.counts:
        raise NoAnswer("the unpatched kernel did not tell which lines ran")
    ran, ways = gcov.lines(kernel, watch)
    counted = {
        file: [(line, has_run, ways.get(file, {}).get(line, [])) for line, has_run in lines.items()]
        for file, lines in ran.items()
    }
    return Baseline([plays[number] for number in range(len(tests))], recorder.packed(names), counted)
