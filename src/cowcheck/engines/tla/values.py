"""TLA+ values as TLC prints and reads them.

A record or function is a dict, a sequence a list, and a set an `Unordered`.
"""

import json
import re
from functools import cache, lru_cache
from typing import Any

import lark

from cowcheck.core.errors import NoAnswer
from cowcheck.core.itf import Unordered

_GRAMMAR = r"""
?value: "TRUE" -> true | "FALSE" -> false | NUMBER -> number | STRING -> string
      | NUMBER ".." NUMBER -> interval
      | "{" _items? "}" -> set
      | "<<" _items? ">>" -> sequence
      | "(" value ":>" value ("@@" value ":>" value)* ")" -> mapping
      | "[" fields "]"
      | FLAT_RECORD -> flat_record
_items: value ("," value)*
fields: NAME "|->" value ("," NAME "|->" value)*

// A long trace has the same few records over and over, so each innermost one is a token, parsed only once.
FLAT_RECORD.2: "[" (/[^\[\]"]/ | STRING)+ "]"
NAME: /\w+/
NUMBER: /-?\d+/
STRING: /"(?:[^"\\]|\\.)*"/
SPACE: /\s+/
%ignore SPACE
"""


class _Values(lark.Transformer[lark.Token, Any]):
    def true(self, _: list[Any]) -> bool:
        return True

    def false(self, _: list[Any]) -> bool:
        return False

    def number(self, tokens: list[str]) -> int:
        return int(tokens[0])

    def string(self, tokens: list[str]) -> Any:
        """TLA+ escapes characters as JSON does."""
        return json.loads(tokens[0], strict=False)

    def interval(self, ends: list[str]) -> Unordered:
        return Unordered(range(int(ends[0]), int(ends[1]) + 1))

    def set(self, items: list[Any]) -> Unordered:
        return Unordered(items)

    def sequence(self, items: list[Any]) -> list[Any]:
        return list(items)

    def mapping(self, items: list[Any]) -> dict[Any, Any]:
        keys = (tuple(key) if isinstance(key, list) else key for key in items[::2])
        return dict(zip(keys, items[1::2], strict=True))

    def fields(self, items: list[Any]) -> dict[str, Any]:
        return dict(zip(map(str, items[::2]), items[1::2], strict=True))

    def flat_record(self, tokens: list[str]) -> dict[str, Any]:
        return dict(_flat_fields(tokens[0][1:-1]))


@cache
def _parser() -> lark.Lark:
    return lark.Lark(_GRAMMAR, start=["value", "fields"], parser="lalr", transformer=_Values())


@lru_cache(maxsize=4096)
def _flat_fields(text: str) -> Any:
    return _parser().parse(text, start="fields")


def parse(text: str) -> Any:
    try:
        return _parser().parse(text, start="value")
    except (lark.UnexpectedInput, ValueError, TypeError):
        raise NoAnswer(f"cannot read this value from TLC: {text[:200]}") from None


def parse_state(text: str) -> dict[str, Any]:
    """A state as TLC shows it in a trace: a conjunction of `variable = value`."""
    _, *parts = re.split(r"^(?:/\\ )?(\w+) = ", text, flags=re.MULTILINE)
    return {name: parse(value) for name, value in zip(parts[::2], parts[1::2], strict=True)}


def unparse(value: Any) -> str:
    match value:
        case bool():
            return str(value).upper()
        case int() | str():
            return json.dumps(value, ensure_ascii=False)
        case Unordered():
            return "{" + ", ".join(map(unparse, value)) + "}"
        case set() | frozenset():
            return unparse(
                Unordered(
                    sorted(value, key=lambda item: sorted(item) if isinstance(item, frozenset) else item)
                )
            )
        case list() | tuple():
            return "<<" + ", ".join(map(unparse, value)) + ">>"
        case dict() if not value:
            return "<<>>"
        case dict() if all(isinstance(key, str) and key.isidentifier() for key in value):
            return "[" + ", ".join(f"{key} |-> {unparse(item)}" for key, item in value.items()) + "]"
        case dict():
            return (
                "(" + " @@ ".join(f"{unparse(key)} :> {unparse(item)}" for key, item in value.items()) + ")"
            )
    raise TypeError(f"no TLA+ form for {value!r}")


def function(value: Any) -> dict[Any, Any]:
    """TLC prints a function on 1..n as a sequence."""
    return value if isinstance(value, dict) else dict(enumerate(value, 1))


def operator(name: str) -> str:
    """The spec's name for a rule or an option."""
    return name.title().replace("_", "")
