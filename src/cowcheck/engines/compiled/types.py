"""The types of values. Constants and variables have Apalache's annotations, and the rest is inferred."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import lark


class Mismatch(Exception):
    """An expression has no type."""


@dataclass(frozen=True)
class Plain:
    name: str


@dataclass(frozen=True)
class SetOf:
    member: "Type"


@dataclass(frozen=True)
class Record:
    """By the order of their names. A tuple's fields have numbers for names."""

    fields: tuple[tuple[str, "Type"], ...]
    is_tuple: bool = False

    def __getitem__(self, name: str) -> "Type":
        if name not in dict(self.fields):
            raise Mismatch(f"the field {name}, which this record lacks")
        return dict(self.fields)[name]


@dataclass(frozen=True)
class Array:
    """A function on an interval."""

    value: "Type"


@dataclass(frozen=True)
class Map:
    """Any other function."""

    key: "Type"
    value: "Type"


Type = Plain | SetOf | Record | Array | Map

BOOL, INT, STR = Plain("bool"), Plain("int"), Plain("Str")
# A set of small natural numbers, and the set {} before anything says of what.
INTS, EMPTY = Plain("Ints"), Plain("Empty")
# A bag is only ever compared, so its fingerprint stands for it.
BAG = Plain("Bag")


def record(fields: Mapping[str, Type]) -> Record:
    return Record(tuple(sorted(fields.items())))


def set_of(member: Type) -> Type:
    return INTS if member == INT else SetOf(member)


def member_of(collection: Type) -> Type:
    if collection == INTS:
        return INT
    if isinstance(collection, SetOf):
        return collection.member
    raise Mismatch(f"{collection} as a set")


def join(first: Type, second: Type) -> Type:
    """The type that both have, once each empty set has got one."""
    if first == second:
        return first
    if EMPTY in (first, second):
        member_of(known := second if first == EMPTY else first)
        return known
    match first, second:
        case SetOf(one), SetOf(other):
            return SetOf(join(one, other))
        case Record(ones, is_tuple), Record(others) if dict(ones).keys() == dict(others).keys():
            return Record(tuple((name, join(one, dict(others)[name])) for name, one in ones), is_tuple)
    raise Mismatch(f"values of two types in one place, {first} and {second}")


_GRAMMAR = r"""
?type: term | term "->" type -> function
?term: "Bool" -> flag | "Int" -> number | "Str" -> string | "$" NAME -> alias
     | "Set" "(" type ")" -> set | "Seq" "(" type ")" -> sequence | "{" field ("," field)* "}" -> record
field: NAME ":" type
NAME: /\w+/
%ignore /\s+/
"""


class Annotations(lark.Transformer[lark.Token, Any]):
    def __init__(self, text: str) -> None:
        super().__init__()
        self._aliases = dict(re.findall(r"@typeAlias: (\w+) = ([^;]*);", text))
        self._declared = {name: written for written, name in re.findall(r"@type: ([^;]*);\s*(\w+)", text)}
        self._parser = lark.Lark(_GRAMMAR, start="type", parser="lalr", transformer=self)

    def of(self, name: str) -> Type:
        if name not in self._declared:
            raise Mismatch(f"{name} without an annotation @type")
        return self._parsed(self._declared[name])

    def _parsed(self, text: str) -> Type:
        try:
            found: Any = self._parser.parse(text)
        except lark.UnexpectedInput:
            raise Mismatch(f"the type {text}") from None
        assert isinstance(found, Type)
        return found

    def flag(self, _: list[Any]) -> Type:
        return BOOL

    def number(self, _: list[Any]) -> Type:
        return INT

    def string(self, _: list[Any]) -> Type:
        return STR

    def alias(self, names: list[str]) -> Type:
        return self._parsed(self._aliases[names[0]])

    def set(self, members: list[Type]) -> Type:
        return set_of(members[0])

    def sequence(self, members: list[Type]) -> Type:
        return Array(members[0])

    def function(self, sides: list[Type]) -> Type:
        return Array(sides[1]) if sides[0] == INT else Map(*sides)

    def field(self, parts: list[Any]) -> tuple[str, Type]:
        return str(parts[0]), parts[1]

    def record(self, fields: list[tuple[str, Type]]) -> Type:
        return record(dict(fields))
