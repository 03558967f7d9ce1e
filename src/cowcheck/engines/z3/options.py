"""Design options as a typed record, so that a misspelt one in an encoding is a type error."""

from collections.abc import Mapping, Sequence
from dataclasses import field, fields
from typing import Any, TypeVar

from cowcheck.core.model import Option, OptionValue

Value = TypeVar("Value", bool, int, str)


def option(
    default: Value,
    meaning: str,
    *others: OptionValue,
    leaves_out: Mapping[OptionValue, Sequence[str]] | None = None,
) -> Value:
    """A field of a dataclass. `others` are the remaining choices of an option that is not a flag."""
    choices = (default, *others) if others else ()
    return field(default=default, metadata={"option": Option(default, meaning, choices, leaves_out or {})})


def declared(record: Any) -> dict[str, Option]:
    return {item.name: item.metadata["option"] for item in fields(record)}


class Watched:
    """Stands in for a record of options, and notes which of them are read."""

    def __init__(self, record: object) -> None:
        self._record = record
        self.names_read: set[str] = set()

    def __getattr__(self, name: str) -> object:
        self.names_read.add(name)
        return getattr(self._record, name)
