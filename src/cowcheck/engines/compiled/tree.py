"""A specification as a tree, from the XML in which SANY, TLC's parser, exports it."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from cowcheck.core.errors import NoAnswer

# The name of the old value in an EXCEPT.
AT = "@"
OTHER = "$Other"
_STANDARD = ("Naturals", "Integers", "FiniteSets", "Sequences", "Bags", "TLC")
_VARIABLE = "3"


class Refused(NoAnswer):
    """The specification has something that the compiler does not take."""

    def __init__(self, where: str, what: str) -> None:
        super().__init__(f"{where}: the compiler does not take {what}")


class Kind(Enum):
    NUMBER = auto()
    STRING = auto()
    VARIABLE = auto()
    # A value or an operator that the program reads as it starts.
    INPUT = auto()
    # A parameter, a bound variable, or the definition of a LET.
    LOCAL = auto()
    DEFINED = auto()
    BUILTIN = auto()
    LET = auto()
    # An operator as an argument. Its definition applies it to its parameters.
    OPERATOR = auto()


@dataclass(frozen=True, eq=False)
class Definition:
    name: str
    # What a LOCAL node calls it.
    key: str
    parameters: tuple[str, ...]
    body: "Node"


@dataclass(frozen=True, eq=False)
class Node:
    kind: Kind
    # For LOCAL, a key that no other name shares.
    name: str
    where: str
    operands: tuple["Node", ...] = ()
    # Each bound variable with its set.
    bounds: tuple[tuple[str, "Node"], ...] = ()
    # The one that it applies, or those of a LET.
    definitions: tuple[Definition, ...] = ()


class Specification:
    """`replaced` is as `<-` in a configuration of TLC's. The `inputs` are definitions read like constants."""

    def __init__(
        self, xml: str, replaced: Mapping[str, str], inputs: Collection[str], builtins: Collection[str]
    ) -> None:
        root = ElementTree.fromstring(xml)
        self._entries = {str(entry[0].text): entry[1] for entry in root.iterfind("context/entry")}
        self._of_lets = {str(use[0].text) for let in root.iter("opDefs") for use in let}
        self._keys = {
            _name(entry): key
            for key, entry in self._entries.items()
            if entry.tag in ("UserDefinedOpKind", "OpDeclNode") and key not in self._of_lets
        }
        self._replaced, self._inputs, self._builtins = replaced, inputs, builtins
        self._read: dict[str, Definition | None] = {}

    @property
    def variables(self) -> list[str]:
        return sorted(name for name, key in self._keys.items() if _is_variable(self._entries[key]))

    def use(self, name: str) -> Node:
        return self._applied(self._keys[name], name)

    def _definition(self, key: str) -> Definition:
        entry = self._entries[key]
        if key not in self._read:
            self._read[key] = None
            parameters = tuple(str(uid.text) for uid in entry.iterfind("params/*/FormalParamNodeRef/UID"))
            self._read[key] = Definition(
                _name(entry), key, parameters, self._node(entry.findall("body/*")[0])
            )
        if not (definition := self._read[key]):
            raise Refused(_where(entry), f"the recursive definition of {_name(entry)}")
        return definition

    def _node(self, element: Element) -> Node:
        where = _where(element)
        match element.tag:
            case "NumeralNode":
                return Node(Kind.NUMBER, element.findtext("IntValue", ""), where)
            case "StringNode":
                return Node(Kind.STRING, element.findtext("StringValue", OTHER), where)
            case "AtNode":
                return Node(Kind.LOCAL, AT, where)
            case "LetInNode":
                keys = (str(uid.text) for uid in element.iterfind("opDefs/*/UID"))
                definitions = tuple(map(self._definition, keys))
                return Node(
                    Kind.LET, "LET", where, (self._node(element.findall("body/*")[0]),), (), definitions
                )
            case "OpArgNode":
                operator = self._operator(element.findtext("argument/*/UID", ""), where)
                return Node(Kind.OPERATOR, operator.name, where, definitions=(operator,))
            case "OpApplNode":
                operands = tuple(map(self._node, element.iterfind("operands/*")))
                key = element.findtext("operator/*/UID", "")
                return self._applied(key, where, operands, self._bounds(element))
        raise Refused(where, element.tag)

    def _bounds(self, element: Element) -> tuple[tuple[str, Node], ...]:
        bounds = []
        for bound in element.iterfind("boundSymbols/*"):
            if bound.tag != "bound" or bound.find("tuple") is not None:
                raise Refused(_where(element), "a quantifier over tuples, or one without a set")
            bounds += [(str(uid.text), self._node(bound[-1])) for uid in bound.iterfind("*/UID")]
        return tuple(bounds)

    def _operator(self, key: str, where: str) -> Definition:
        entry = self._entries[key]
        if _name(entry) == "LAMBDA":
            return self._definition(key)
        parameters = tuple(f"{key}.{index}" for index in range(int(entry.findtext("arity", "0"))))
        operands = tuple(Node(Kind.LOCAL, parameter, where) for parameter in parameters)
        return Definition(_name(entry), key, parameters, self._applied(key, where, operands))

    def _applied(
        self, key: str, where: str, operands: tuple[Node, ...] = (), bounds: tuple[tuple[str, Node], ...] = ()
    ) -> Node:
        entry = self._entries[key]
        name = _name(entry)
        if entry.tag == "FormalParamNode":
            return Node(Kind.LOCAL, key, where, operands)
        if key in self._of_lets:
            return Node(Kind.LOCAL, key, where, operands, definitions=(self._definition(key),))
        if name in self._replaced:
            return self._applied(self._keys[self._replaced[name]], where, operands)
        if _is_variable(entry):
            return Node(Kind.VARIABLE, name, where)
        if entry.tag == "OpDeclNode" or name in self._inputs:
            return Node(Kind.INPUT, name, where, operands)
        if entry.tag == "BuiltInKind" or name in self._builtins or _module(entry) in _STANDARD:
            return Node(Kind.BUILTIN, name, where, operands, bounds)
        return Node(Kind.DEFINED, name, where, operands, definitions=(self._definition(key),))


def _name(entry: Element) -> str:
    return entry.findtext("uniquename", "")


def _module(element: Element) -> str:
    return element.findtext("location/filename", "")


def _where(element: Element) -> str:
    return f"{_module(element)}.tla:{element.findtext('location/line/begin')}"


def _is_variable(entry: Element) -> bool:
    return entry.tag == "OpDeclNode" and entry.findtext("kind") == _VARIABLE
