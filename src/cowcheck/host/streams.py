"""Standard output and error that survive a closed pipe, a full disk and any encoding."""

import codecs
import io
import select
import sys
from typing import Any, TextIO

# What a shell reports for a program that SIGPIPE ended.
CLOSED_PIPE = 141

_ESCAPE = "cowcheck-escape"
_STDOUT = 1
_failures: dict[int, OSError] = {}


class _Pipe(io.FileIO):
    """Drops what cannot be written. Click and Rich would exit with 1, which here means "violated"."""

    def write(self, data: Any, /) -> int:
        try:
            # A full pipe that was opened not to block gives None.
            while (written := super().write(data)) is None:
                select.select([], [self], [])
            return written
        except OSError as error:
            _failures.setdefault(self.fileno(), error)
            return len(data)


def _escape(error: UnicodeError) -> tuple[str, int]:
    """TOML reads these escapes, and not the \\xNN of Python's own handler."""
    assert isinstance(error, UnicodeEncodeError)
    codes = map(ord, error.object[error.start : error.end])
    return "".join(f"\\u{code:04x}" if code <= 0xFFFF else f"\\U{code:08x}" for code in codes), error.end


def _reopen(stream: TextIO) -> TextIO:
    buffer = io.BufferedWriter(_Pipe(stream.fileno(), "w", closefd=False))
    return io.TextIOWrapper(buffer, stream.encoding, _ESCAPE, line_buffering=True)


def install() -> None:
    codecs.register_error(_ESCAPE, _escape)
    # Python has None for a stream that was closed before it started.
    sys.stdout = sys.stdout and _reopen(sys.stdout)
    sys.stderr = sys.stderr and _reopen(sys.stderr)


def flush() -> None:
    if sys.stdout:
        sys.stdout.flush()


def output_lost() -> OSError | None:
    """Why some of the standard output was dropped, if any was."""
    return _failures.get(_STDOUT)
