"""Reads users' text files however they were saved."""

import re
from pathlib import Path

from cowcheck.core.errors import BadInput, Location

MAX_BYTES = 1 << 20
# For a file with no byte-order mark. The last fits any bytes, and can misread only comments and names.
_ENCODINGS = ("utf-8", "windows-1252", "latin-1")


def read(path: Path, limit: int = MAX_BYTES) -> str:
    """The text, with no byte-order mark, Unix line ends and plain spaces."""
    # Only here, since it is slow to load and a shipped race needs none of it.
    from bs4.dammit import UnicodeDammit

    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise BadInput(f"cannot read it: {error.strerror}", Location(path)) from None
    if len(data) > limit:
        raise BadInput(f"the file is larger than the limit of {limit >> 20} MiB", Location(path))
    text = UnicodeDammit(data, user_encodings=_ENCODINGS).unicode_markup or ""
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise BadInput("this is not a text file; save it as UTF-8", Location(path, line))
    return re.sub(r"\r\n?", "\n", text).replace("\xa0", " ")
