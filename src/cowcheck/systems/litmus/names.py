"""What the top level of a litmus file defines, and what that tells about an expression."""

import difflib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from cowcheck.systems.litmus import ctype
from cowcheck.systems.litmus.ctype import Type, Value
from cowcheck.systems.litmus.primitives import INTERNAL, PRIMITIVES, Primitive
from cowcheck.systems.litmus.syntax import Node, Parsed, nodes, tokens

ASSIGNMENTS = ("assign", "step_first", "step_last")


@dataclass(frozen=True)
class Names:
    source: Parsed
    # A shared variable's name stands for its address.
    variables: Mapping[str, Value]
    functions: Mapping[str, Node]
    library: "Names | None" = None

    @property
    def primitives(self) -> Mapping[str, Primitive]:
        return PRIMITIVES if self.library else PRIMITIVES | INTERNAL

    def owner(self, function: str) -> "Names | None":
        """The file's own functions hide the library's."""
        if function.lower() in self.functions:
            return self
        return self.library.owner(function) if self.library else None

    def touches_memory(self, node: Node) -> bool:
        return self._reaches_memory(list(node.iter_subtrees()))

    def is_access(self, node: Node) -> bool:
        """Whether it touches memory itself, whatever its operands do."""
        return self._reaches_memory([node])

    def _reaches_memory(self, start: list[Node]) -> bool:
        pending, seen = [(self, node) for node in start], set()
        while pending:
            names, node = pending.pop()
            name = str(node.children[0]).lower() if node.data == "call" else ""
            if owner := names.owner(name):
                if id(function := owner.functions[name]) not in seen:
                    pending += [(owner, each) for each in function.iter_subtrees()]
                seen.add(id(function))
            elif is_dereference(node) or name not in ("", "assert", "nondet"):
                return True
        return False


def is_dereference(node: Node) -> bool:
    return node.data == "prefix" and node.children[0] == "*"


def has_effects(node: Node) -> bool:
    return any(each.data in ("call", *ASSIGNMENTS) or is_dereference(each) for each in node.iter_subtrees())


def ungrouped(node: Node) -> Node:
    while node.data == "group":
        node = nodes(node)[0]
    return node


def type_words(holder: Node) -> list[str]:
    """Of a parameter, a cast, a function or a setting."""
    return [str(word).lower() for each in nodes(holder) if each.data == "type" for word in each.children]


def type_of(holder: Node) -> Type | None:
    words = type_words(holder)
    return ctype.named(words, len(tokens(holder, "STAR"))) if words else None


def parameters(function: Node) -> dict[str, Node]:
    listed = (each for each in nodes(nodes(function)[-2]) if each.data == "parameter")
    return {str(each.children[-1]): each for each in listed}


def nearest(name: str, known: Iterable[str]) -> str:
    close = difflib.get_close_matches(name[:80], list(known), n=1, cutoff=0.8)
    shown = [each.upper() if each.endswith("_once") else each for each in close]
    return f"; did you mean '{shown[0]}'?" if shown else ""
