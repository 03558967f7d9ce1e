"""Plays tests in several guests, and gives each outcome as it comes. A crash costs only its own test."""

import queue
import threading
import time
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from random import Random

from cowcheck.core.errors import NoAnswer
from cowcheck.host import process
from cowcheck.linux.boot import build, machine, qemu
from cowcheck.linux.review.suite import SuiteCase
from cowcheck.linux.review.workshop import Build
from cowcheck.questions import parallel

# With less than 512 of them free, Linux starts without the huge zero page.
GUEST_MEGABYTES = 640
_EMULATOR_MEGABYTES = 256
# Longer than the runner's own patience.
_SILENT_SECONDS = 60
_GLANCE_SECONDS = 0.05
# The test device's files stay open, and in the end would leave no room for huge pages without reclaim.
_TESTS_OF_A_GUEST = 2000
_SCRIPT = "/runner --load /cowcheck.ko --configure review /program"
HANG, CRASH = "hang", "crash"


@dataclass(frozen=True)
class Play:
    # Among the tests that were given.
    number: int
    # What the runner printed of it.
    lines: list[str]
    # If the guest ended in it: HANG or CRASH, and what the kernel or the runner said.
    end: str = ""
    last_words: str = ""
    # Which of the guests that run at once has played it.
    lane: int = 0
    is_first_of_guest: bool = False

    @property
    def spoils_guest(self) -> bool:
        return bool(self.end or self.last_words) or any(map(_tells_of_lost_slot, self.lines))


@dataclass
class Watch:
    """What the guests are to tell of the code that runs, and what they told."""

    # The runner's list of functions, for their paths in each test.
    functions: str = ""
    # The objects whose counts are wanted, and those counts from each guest that came to its end.
    objects: Sequence[str] = ()
    counts: list[list[str]] = field(default_factory=list)
    # emulated, virtualised or hardware
    platform: str = ""


def _tells_of_lost_slot(line: str) -> bool:
    """The guest's next swapoff would never end."""
    return line.startswith("left ") and not line.endswith(" 0")


def guests() -> int:
    return max(1, min(process.cores(), parallel.available_mib() // (GUEST_MEGABYTES + _EMULATOR_MEGABYTES)))


def play(
    kernel: Build, tests: Sequence[SuiteCase], watch: Watch | None = None, at_once: int = 1
) -> Generator[Play, None, None]:
    """Closing this ends the guests."""
    plays, closed, watch = queue.Queue[Play | None](), threading.Event(), watch or Watch()
    files = {
        "runner": build.runner().read_bytes(),
        "cowcheck.ko": kernel.module.read_bytes(),
        "functions": watch.functions.encode(),
        "counts": b"".join(bytes(kernel.objects / f"{name}.gcda")[1:] + b"\n" for name in watch.objects),
    }

    def work(lane: int, numbers: list[int]) -> None:
        try:
            for first in range(0, len(numbers), _TESTS_OF_A_GUEST):
                left = numbers[first : first + _TESTS_OF_A_GUEST]
                while left and not closed.is_set():
                    _Listener(lane, left, plays.put, closed, watch).run(kernel, tests, files)
                    # The caller may be confirming the play that ended this guest, and needs the core.
                    while left and not plays.empty() and not closed.wait(_GLANCE_SECONDS):
                        pass
        finally:
            plays.put(None)

    with ThreadPoolExecutor(at_once) as pool:
        try:
            shares = [pool.submit(work, *each) for each in enumerate(dealt(len(tests), at_once))]
            for _ in shares:
                yield from iter(plays.get, None)
            for share in shares:
                share.result()
        finally:
            closed.set()


def dealt(count: int, lanes: int) -> list[list[int]]:
    """Each round in another order, since cheap tests and dear ones often come in turns."""
    dice = Random(1)
    rounds = [dice.sample(range(first, first + lanes), lanes) for first in range(0, count, lanes)]
    return [[each[lane] for each in rounds if each[lane] < count] for lane in range(lanes)]


class _Listener:
    """It takes the number of each test that it has finished off the list."""

    def __init__(
        self,
        lane: int,
        numbers: list[int],
        tell: Callable[[Play], None],
        closed: threading.Event,
        watch: Watch,
    ) -> None:
        self._numbers, self._tell, self._closed, self._watch = numbers, tell, closed, watch
        self._lines: list[str] = []
        self._lane, self._first = lane, numbers[0]
        self._partial, self._heard, self._last_news = "", 0, time.monotonic()

    def run(self, kernel: Build, tests: Sequence[SuiteCase], files: dict[str, bytes]) -> None:
        program = "".join(tests[number].program for number in self._numbers).encode()
        with suppress(CancelledError):
            boot = qemu.boot(
                kernel.image,
                _SCRIPT,
                files | {"program": program},
                float("inf"),
                GUEST_MEGABYTES,
                True,
                self._follow,
            )
            self._take(boot.output[self._heard :])
            if boot.console.startswith("qemu-system") and not boot.output:
                raise NoAnswer(f"the guest did not start: {boot.console.strip()}")
            if self._numbers:
                self._tell(self._ending(boot))

    def _follow(self, news: str) -> None:
        if self._closed.is_set():
            raise CancelledError
        if news:
            self._last_news = time.monotonic()
            self._take(news)
        elif time.monotonic() - self._last_news > _SILENT_SECONDS:
            raise process.TimedOut("the guest", "")

    def _take(self, news: str) -> None:
        self._heard += len(news)
        *whole, self._partial = (self._partial + news).split("\n")
        for line in whole:
            if line.startswith("kernel "):
                self._watch.platform = line.split()[-1]
            elif line == "end":
                self._tell(self._play())
                self._lines = []
            elif _tells_of_lost_slot(line):
                self._lines.append(line)
                self._tell(self._play())
                raise CancelledError
            elif line == "finished":
                self._watch.counts.append([each for each in self._lines if each.startswith("counts ")])
                raise CancelledError
            else:
                self._lines.append(line)

    def _ending(self, boot: qemu.Boot) -> Play:
        error = next((line.removeprefix("error ") for line in self._lines if line.startswith("error ")), "")
        if fatal := machine.complaint(boot.console, but_warnings=True):
            end, words = CRASH, fatal
        elif boot.timed_out or error.startswith("hang: "):
            end, words = (
                HANG,
                error.removeprefix("hang: ") or f"nothing happened for {_SILENT_SECONDS} seconds",
            )
        else:
            end, words = ("", error) if error else (CRASH, "a process of the guest died")
        return self._play(end, words)

    def _play(self, end: str = "", last_words: str = "") -> Play:
        number = self._numbers.pop(0)
        return Play(number, self._lines, end, last_words, self._lane, number == self._first)
