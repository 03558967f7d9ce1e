"""Runs external tools so that none outlives the command."""

import contextlib
import ctypes
import os
import selectors
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from cowcheck.core.errors import NoAnswer

_PR_SET_PDEATHSIG = 1
_GLANCE_SECONDS = 0.1
_prctl = ctypes.CDLL(None).prctl if sys.platform == "linux" else None


class TimedOut(NoAnswer):
    def __init__(self, tool: str, output: str) -> None:
        super().__init__(f"{tool} ran out of time")
        self.output = output


@dataclass(frozen=True)
class Finished:
    code: int
    output: str


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def die_with_parent(by: signal.Signals = signal.SIGKILL) -> None:
    if _prctl:
        _prctl(_PR_SET_PDEATHSIG, by)


def run(
    command: Sequence[str | Path],
    *,
    timeout: float,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    on_line: Callable[[str], None] = lambda _: None,
    talks: bool = False,
    meanwhile: Callable[[], None] | None = None,
) -> Finished:
    """Run to the end, with standard error joined to the output. A timeout or Ctrl-C kills the whole group.

    A tool that `talks` every few seconds ends by itself once nobody listens, and so is cheaper to start.
    `meanwhile` is called a few times a second, and can end the run by an exception.
    """
    deadline = time.monotonic() + timeout
    lines: list[str] = []
    child = subprocess.Popen(
        command,
        cwd=cwd,
        env={**os.environ, **(env or {})},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
        preexec_fn=None if talks else die_with_parent,
    )
    assert child.stdout
    try:
        with selectors.DefaultSelector() as selector:
            selector.register(child.stdout, selectors.EVENT_READ)
            partial = b""
            while (left := deadline - time.monotonic()) > 0:
                if meanwhile:
                    meanwhile()
                if not selector.select(min(left, _GLANCE_SECONDS) if meanwhile else left):
                    continue
                chunk = os.read(child.stdout.fileno(), 1 << 16)
                if not chunk:
                    lines.append(partial.decode(errors="replace"))
                    with contextlib.suppress(subprocess.TimeoutExpired):
                        return Finished(child.wait(left), "\n".join(lines))
                    break
                *whole, partial = (partial + chunk).split(b"\n")
                for line in whole:
                    lines.append(line.decode(errors="replace"))
                    on_line(lines[-1])
        raise TimedOut(Path(command[0]).name, "\n".join(lines))
    finally:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, signal.SIGKILL)
        child.wait()
        child.stdout.close()
