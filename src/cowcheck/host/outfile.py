"""Writes files whole or not at all, and never over one that the user wrote or edited.

Each folder has a list of the checksums of what cowcheck wrote there. Only such a file is replaced.
"""

import hashlib
import itertools
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from cowcheck.core.errors import BadInput, Location

LEDGER = ".cowcheck-written"


def replace(path: Path, text: str) -> None:
    """For a file of the cache. Readers and other runs never see half of it."""
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        partial.write_bytes(_encoded(text))
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write(path: Path, text: str, replaceable: bool = True) -> Path:
    """For a path that the user chose. Unless it is `replaceable`, later runs take the file for the user's."""
    require_free(path, text)
    with _as_bad_input(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        if _is_standard_output(path):
            sys.stdout.write(text)
        elif path.exists() and not path.is_file():
            path.write_bytes(_encoded(text))
        elif not (path.exists() and path.read_bytes() == _encoded(text)):
            if replaceable:
                _note(path.resolve(), text)
            replace(path.resolve(), text)
    return path


def write_all(files: Mapping[Path, str]) -> list[Path]:
    """If one of them would replace a user's file, none is written."""
    for path, text in files.items():
        require_free(path, text)
    return [write(path, text) for path, text in files.items()]


def write_beside(stem: Path, texts: Mapping[str, str], replaceable: bool = True) -> list[Path]:
    """A file for each suffix. If a user's file is in the way, the names get a number, and no work is lost."""
    for count in itertools.count(1):
        number = f"-{count}" * (count > 1)
        files = {Path(f"{stem}{number}{suffix}"): text for suffix, text in texts.items()}
        if all(_is_free(path, text) for path, text in files.items()):
            break
    return [write(path, text, replaceable) for path, text in files.items()]


def require_free(path: Path, text: str = "") -> None:
    """A command that takes long asks this before it has the text."""
    if not _is_free(path, text):
        cause = (
            "this file is yours, or has been edited, so it is not replaced; move it, or choose another path"
        )
        raise BadInput(cause, Location(path))


def _is_free(path: Path, text: str) -> bool:
    with _as_bad_input(path):
        if not path.is_file() or _is_standard_output(path):
            return True
        file = path.resolve()
        return (held := file.read_bytes()) in (b"", _encoded(text)) or _entry(file, held) in _entries(file)


def _is_standard_output(path: Path) -> bool:
    """It may lead to a file, which has what was printed so far."""
    return str(path) in ("/dev/stdout", "/dev/fd/1", "/proc/self/fd/1")


def _encoded(text: str) -> bytes:
    return text.encode(errors="replace")


def _entry(file: Path, data: bytes) -> bytes:
    return f"{hashlib.sha256(data).hexdigest()}  {file.name!a}".encode()


def _entries(file: Path) -> list[bytes]:
    ledger = file.with_name(LEDGER)
    return ledger.read_bytes().splitlines() if ledger.is_file() else []


def _note(file: Path, text: str) -> None:
    """By appending, which needs no lock."""
    if (entry := _entry(file, _encoded(text))) not in _entries(file):
        flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_NOFOLLOW
        with os.fdopen(os.open(file.with_name(LEDGER), flags, 0o666), "wb") as ledger:
            ledger.write(entry + b"\n")


@contextmanager
def _as_bad_input(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise BadInput(f"cannot write it: {error.strerror}", Location(path)) from None
