"""The C++ that has been written so far, and typed pieces of it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import count

from cowcheck.engines.compiled import types
from cowcheck.engines.compiled.types import BOOL, EMPTY, INT, STR, Array, Map, Mismatch, Record, SetOf, Type

_BYTES: dict[Type, int] = {INT: 4, STR: 2, BOOL: 1}


@dataclass(frozen=True)
class Code:
    """An expression of C++."""

    code: str
    type: Type

    def __str__(self) -> str:
        return self.code

    def field(self, name: str) -> "Code":
        if not isinstance(self.type, Record):
            raise Mismatch(f"the field {name} of {self.type}")
        return Code(f"{self}.{member_name(name)}", self.type[name])


def member_name(field: str) -> str:
    """No field is then a keyword."""
    return f"f_{field}"


def block(statements: str, result: Code) -> Code:
    return Code(f"({{{statements} {result};}})", result.type) if statements else result


def fields_function(names: Iterable[str], member: Callable[[str], str]) -> str:
    """By which the runtime compares, prints and packs a structure."""
    visits = " ".join(f'visit("{name}", each.{member(name)}...);' for name in names)
    head = "template <class V, class... Each> [[gnu::always_inline]] static void"
    return f"{head} fields(V&& visit, Each&... each) {{ {visits} }}"


def _is_flat(of: Type) -> bool:
    """Whether equal values have equal bytes."""
    return of in _BYTES or (isinstance(of, Record) and all(_is_flat(inner) for _, inner in of.fields))


def _members(record: Record) -> list[tuple[str, Type]]:
    """The largest first, so that there are no gaps."""
    return sorted(record.fields, key=lambda field: -_BYTES.get(field[1], 8))


class Output:
    def __init__(self) -> None:
        self.strings: dict[str, int] = {}
        # Types, globals and functions, each after those that it uses.
        self.declarations: list[str] = []
        # Statements that give the globals their values.
        self.setup: list[str] = []
        self._records: dict[Record, str] = {}
        self._numbers = count(1)

    def fresh(self, stem: str = "v") -> str:
        return f"{stem}_{next(self._numbers)}"

    def string(self, text: str) -> Code:
        return Code(f"Str({self.strings.setdefault(text, len(self.strings))})", STR)

    def spelt(self, of: Type) -> str:
        match of:
            case SetOf(member):
                return f"List<{self.spelt(member)}>"
            case Array(value):
                return f"Array<{self.spelt(value)}>"
            case Map(key, value):
                return f"Map<{self.spelt(key)}, {self.spelt(value)}>"
            case Record():
                return self._records.get(of) or self._declare(of)
        return of.name

    def _declare(self, record: Record) -> str:
        members = [f"{self.spelt(of)} {member_name(name)};" for name, of in _members(record)]
        if _is_flat(record) and (gap := -sum(_BYTES.get(of, 0) for _, of in record.fields) % 4):
            members.append(f"char gap[{gap}];")
        name = self._records[record] = self.fresh("Record")
        self.declarations.append(
            f"struct alignas({4 if _is_flat(record) else 8}) {name} {{ {' '.join(members)}\n"
            f"static constexpr bool flat = {_is_flat(record):d}, tuple = {record.is_tuple:d};\n"
            f"{fields_function(dict(record.fields), member_name)} }};"
        )
        return name

    def parameter(self, value: Code) -> str:
        """A declaration, which copies no record."""
        return f"const {self.spelt(value.type)}{'&' * isinstance(value.type, Record)} {value}"

    def named(self, value: Code, stem: str = "v") -> tuple[str, Code]:
        """A statement that evaluates it, and its name from then on."""
        name = Code(self.fresh(stem), value.type)
        return f"{self.parameter(name)} = {value};", name

    def built(self, record: Record, values: dict[str, Code]) -> Code:
        members = ", ".join(str(self.cast(values[name], of)) for name, of in _members(record))
        return Code(f"{self.spelt(record)}{{{members}}}", record)

    def loop(self, among: Code, body: Callable[[Code], str]) -> str:
        if among.type == EMPTY:
            return ""
        member = Code(self.fresh("x"), types.member_of(among.type))
        return f"for ({self.parameter(member)} : {among}) {{{body(member)}}}"

    def collected(self, of: Type, room: str, fill: Callable[[str], str]) -> Code:
        """A set of at most `room` members."""
        name = self.fresh("set")
        return block(f"auto {name} = {self.spelt(of)}::with_room({room}); {fill(name)}", Code(name, of))

    def cast(self, value: Code, to: Type) -> Code:
        """Gives the empty sets in it their types."""
        if value.type == to:
            return value
        if types.join(value.type, to) != to:
            raise Mismatch(f"{value.type} as {to}")
        if value.type == EMPTY:
            return Code(f"{self.spelt(to)}{{}}", to)
        naming, old = self.named(value)
        if isinstance(to, Record):
            return block(naming, self.built(to, {name: old.field(name) for name, _ in to.fields}))

        def fill(new: str) -> str:
            return self.loop(old, lambda each: f"{new}.append({self.cast(each, types.member_of(to))});")

        return block(naming, self.collected(to, f"{old}.size()", fill))

    def alike(self, values: Sequence[Code]) -> list[Code]:
        common = reduce(types.join, (value.type for value in values))
        return [self.cast(value, common) for value in values]
