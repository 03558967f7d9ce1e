"""Ends a command on Ctrl-C, or a part of it when its time is up, by an exception that cannot get lost.

Python drops an exception that lands in a finaliser, and Z3's bindings wrap one in another. So it is raised
again until it has arrived.
"""

import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import TypeVar

from cowcheck.core.errors import NoAnswer

T = TypeVar("T")

_AGAIN_SECONDS = 0.02
_STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class _TimeIsUp(BaseException):
    """No `except Exception` holds it back."""


_pending: type[BaseException] | None = None


def happened() -> bool:
    return _pending is KeyboardInterrupt


def guard(work: Callable[[], T]) -> T | None:
    """Runs all that a process has to do. None if it was interrupted."""
    try:
        _install()
        outcome = work()
        _ignore()
    except BaseException:
        _ignore()
        if not happened():
            raise
    return None if happened() else outcome


@contextmanager
def limit(seconds: float, message: str) -> Iterator[None]:
    """Raises NoAnswer if the block takes longer. It does nothing outside `guard`."""
    global _pending
    if signal.getsignal(signal.SIGALRM) is not _insist:
        yield
        return
    try:
        _set_alarm(seconds)
        yield
        _set_alarm(0)
    finally:
        _set_alarm(0)
        if _pending is _TimeIsUp:
            _pending = None
            raise NoAnswer(message) from None


def _set_alarm(seconds: float) -> None:
    """After an interrupt, the alarm is the interrupt's."""
    if not happened():
        signal.setitimer(signal.ITIMER_REAL, seconds, _AGAIN_SECONDS)


def _install() -> None:
    """Unwinding is what ends the engines and removes their folders, so every signal to stop does that."""
    sys.unraisablehook = lambda lost: None if _pending else sys.__unraisablehook__(lost)
    signal.signal(signal.SIGALRM, _insist)
    for stop in _STOPS:
        # As `nohup` asks.
        if stop != signal.SIGHUP or signal.getsignal(stop) != signal.SIG_IGN:
            signal.signal(stop, _interrupt)


def _ignore() -> None:
    # Python would complain of a signal that is already on its way.
    sys.unraisablehook = lambda _: None
    for number in (signal.SIGALRM, *_STOPS):
        signal.signal(number, signal.SIG_IGN)
    signal.setitimer(signal.ITIMER_REAL, 0)


def _interrupt(_signal: int, _frame: FrameType | None) -> None:
    global _pending
    if not happened():
        _pending = KeyboardInterrupt
        signal.setitimer(signal.ITIMER_REAL, _AGAIN_SECONDS, _AGAIN_SECONDS)
        raise KeyboardInterrupt


def _insist(_signal: int, _frame: FrameType | None) -> None:
    global _pending
    first, _pending = not _pending, _pending or _TimeIsUp
    # While an exception is on its way, this would only cut the clean-up short.
    if first or sys.exception() is None:
        raise _pending
