"""TOML files whose errors name a line. Keys are read in any letter case."""

import re
import tomllib
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import takewhile
from pathlib import Path
from typing import Any, TypeVar

from cowcheck.core.errors import BadInput, Location, unknown
from cowcheck.host import textfile

T = TypeVar("T")
Keys = tuple[str | int, ...]

_KINDS = {
    str: "text in quotes",
    bool: "true or false",
    int: "a whole number",
    list: "a list",
    dict: "a table",
}
# tomllib's time and memory grow with the square of a key's parts.
MAX_KEY_PARTS = 16

_PART = r"""(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"?+|'[^'\n]*+'?+)"""
# Comments and strings match too, so that the dots in them are passed over.
_TOKEN = re.compile(
    r"#.*"
    r'|"""(?:[^"\\]|\\[\s\S]|"(?!""))*+"{0,5}'
    r"|'''(?:[^']|'(?!''))*+'{0,5}"
    rf"|(?P<long_key>{_PART}(?:[ \t]*+\.[ \t]*+{_PART}){{{MAX_KEY_PARTS}}})"
    rf"|{_PART}"
)
_HEADER = re.compile(r"\s*(\[\[?)([\w\s.\"'-]+)\]\]?\s*(?:#.*)?")
_ASSIGNMENT = re.compile(r"([\w\s.\"'-]+)=")


def _keys(dotted: str) -> Keys:
    return tuple(key.strip().strip("\"'").lower() for key in dotted.split(".", MAX_KEY_PARTS))


def _lines(text: str) -> dict[Keys, int]:
    """The line of each header and key. tomllib keeps no positions."""
    found: dict[Keys, int] = {}
    table: Keys = ()
    latest: dict[Keys, int] = {}
    for number, line in enumerate(text.split("\n"), 1):
        if header := _HEADER.fullmatch(line):
            table = _keys(header[2])
            if header[1] == "[[":
                latest[table] = latest.get(table, -1) + 1
            if table[:1] in latest:
                table = (table[0], latest[table[:1]], *table[1:])
            keys = table
        elif assignment := _ASSIGNMENT.match(line):
            keys = table + _keys(assignment[1])
        else:
            continue
        for length in range(1, len(keys) + 1):
            found.setdefault(keys[:length], number)
    return found


@dataclass(frozen=True)
class TomlTable:
    file: Path
    values: dict[str, Any]
    lines: dict[Keys, int]
    keys: Keys = ()

    def __iter__(self) -> Iterator[str]:
        return iter(self.values)

    def where(self, *keys: str) -> Location:
        path = self.keys + keys
        while path and path not in self.lines:
            path = path[:-1]
        return Location(self.file, self.lines.get(path, 1))

    def comment(self, key: str) -> list[str]:
        """The lines of comment just above the key."""
        above = textfile.read(self.file).split("\n")[: self.lines.get((*self.keys, key), 1) - 1]
        lines = takewhile(lambda line: line.startswith("#"), map(str.strip, reversed(above)))
        return [line.lstrip("# ") for line in lines][::-1]

    def allow(self, known: Collection[str], kind: str = "key") -> None:
        for key in self.values:
            if key not in known:
                raise unknown(kind, key, known, self.where(key))

    def get(self, key: str, kind: type[T], default: T) -> T:
        value = self.values.get(key, default)
        if type(value) is not kind:
            raise BadInput(f"'{key}' must be {_KINDS[kind]}", self.where(key))
        return value

    def name(self, key: str, known: Collection[str], kind: str, default: str = "") -> str:
        if key not in self.values:
            return default
        if (name := self.get(key, str, "").strip().lower()) not in known:
            raise unknown(kind, name, known, self.where(key))
        return name

    def names(self, key: str, known: Collection[str], kind: str) -> tuple[str, ...]:
        """The listed names, once each and in the order of `known`."""
        listed = self.get(key, list, [])
        if not all(isinstance(name, str) for name in listed):
            raise BadInput(f"'{key}' must be a list of names in quotes", self.where(key))
        names = [name.strip().lower() for name in listed]
        for name in names:
            if name not in known:
                raise unknown(kind, name, known, self.where(key))
        return tuple(name for name in known if name in names)

    def table(self, key: str) -> "TomlTable":
        return self._nested(self.get(key, dict, {}), key)

    def tables(self, key: str) -> list["TomlTable"]:
        listed = self.values.get(key, [])
        if not isinstance(listed, list) or not all(isinstance(item, dict) for item in listed):
            raise BadInput(f"start each {key} with the line [[{key}]]", self.where(key))
        return [self._nested(item, key, index) for index, item in enumerate(listed)]

    def _nested(self, values: dict[str, Any], *keys: str | int) -> "TomlTable":
        table = TomlTable(self.file, {}, self.lines, self.keys + keys)
        for written, value in values.items():
            if (key := written.strip().lower()) in table.values:
                raise BadInput(f"'{key}' is given twice", table.where(key))
            table.values[key] = value
        return table


def load(path: Path) -> TomlTable:
    return _parsed(path, textfile.read(path))


@lru_cache(maxsize=64)
def _parsed(path: Path, text: str) -> TomlTable:
    """Hundreds of designs may extend the same few."""
    for token in _TOKEN.finditer(text):
        if token["long_key"]:
            where = Location(path, text.count("\n", 0, token.start()) + 1)
            raise BadInput(f"the key has more dotted parts than the limit of {MAX_KEY_PARTS}", where)
    try:
        values = tomllib.loads(text)
    except RecursionError:
        raise BadInput("the lists or tables are nested too deeply", Location(path, 1)) from None
    except ValueError as error:
        cause, _, position = str(error).rpartition(" (at ")
        line = re.match(r"line (\d+)", position)
        number = int(line[1]) if line else text.rstrip().count("\n") + 1
        hint = "; text and rules go in straight quotes" if cause == "Invalid value" else ""
        raise BadInput(f"not valid TOML: {cause or error}{hint}", Location(path, number)) from None
    return TomlTable(path, {}, _lines(text))._nested(values)
