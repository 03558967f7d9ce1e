"""The orders in which C may work out the operands of an operator, or the arguments of a call."""

from collections.abc import Collection, Iterator, Sequence
from itertools import islice, permutations
from typing import NamedTuple

from cowcheck.systems.litmus.ctype import Unsupported
from cowcheck.systems.litmus.names import ASSIGNMENTS, Names, is_dereference, ungrouped
from cowcheck.systems.litmus.syntax import Node, nodes

MAX_ORDERS = 24
# These finish with their first operand before they start another.
_SEQUENCED = ("both", "either", "choice", "expression")
_APART = "give each a statement of its own"


class _Access(NamedTuple):
    node: Node
    # Those that give it its address or its arguments.
    inner: tuple["_Access", ...]


def orders(names: Names, operands: Sequence[Node], done: Collection[int]) -> list[tuple[Node, ...]]:
    """Each order of the accesses, or none if there is no choice. `done` has the ids of those now made."""
    for one, other in permutations(operands, 2):
        refuse_reuse(list(_assigned(one)), other)
    if len(found := _accesses(names, operands, done)) < 2:
        return []
    every = list(islice(_orders(found), MAX_ORDERS + 1))
    if len(every) > MAX_ORDERS:
        raise Unsupported(
            f"C leaves the order of these accesses open, and they have more than the limit of "
            f"{MAX_ORDERS} orders; {_APART}"
        )
    if any(_steps(names, node) > 1 for node in every[0] if node.data in (*_SEQUENCED, *ASSIGNMENTS)):
        raise Unsupported(f"C lets one of these accesses come between two others; {_APART}")
    return every


def refuse_reuse(targets: Sequence[Node], user: Node) -> None:
    if any(each in targets for each in user.iter_subtrees()):
        raise Unsupported(
            f"this changes a variable and uses it again, in an order that C leaves open; {_APART}"
        )


def unfinished(node: Node) -> Iterator[Node]:
    """What an expression may have yet to assign when its value is known."""
    if node.data in ASSIGNMENTS:
        yield ungrouped(nodes(node)[0])
    if node.data != "call":
        skipped = 0 if node.data not in _SEQUENCED else 1 if node.data == "choice" else -1
        for operand in nodes(node)[skipped:]:
            yield from unfinished(operand)


def _assigned(node: Node) -> Iterator[Node]:
    return (ungrouped(nodes(each)[0]) for each in node.iter_subtrees() if each.data in ASSIGNMENTS)


def _operands(names: Names, node: Node) -> list[Node]:
    """READ_ONCE(*x) is one access, and not two."""
    operands = nodes(node)
    primitive = names.primitives.get(str(node.children[0]).lower()) if node.data == "call" else None
    if primitive and operands and "*p" in primitive.parameters and is_dereference(ungrouped(operands[0])):
        return [*nodes(ungrouped(operands[0])), *operands[1:]]
    return operands


def _accesses(names: Names, operands: Sequence[Node], done: Collection[int]) -> tuple[_Access, ...]:
    found: list[_Access] = []
    for node in (each for each in operands if id(each) not in done and names.touches_memory(each)):
        whole = node.data in (*_SEQUENCED, *ASSIGNMENTS)
        inner = () if whole else _accesses(names, _operands(names, node), done)
        found += [_Access(node, inner)] if whole or names.is_access(node) else inner
    return tuple(found)


def _steps(names: Names, node: Node) -> int:
    """The most accesses that one run of an expression makes."""
    steps = [_steps(names, operand) for operand in _operands(names, node)]
    return steps[0] + max(steps[1:]) if node.data == "choice" else sum(steps) + names.is_access(node)


def _orders(left: tuple[_Access, ...]) -> Iterator[tuple[Node, ...]]:
    if not left:
        yield ()
    for first, rest in _firsts(left):
        yield from ((first, *later) for later in _orders(rest))


def _firsts(left: tuple[_Access, ...]) -> Iterator[tuple[Node, tuple[_Access, ...]]]:
    """Each access that waits for no other, with what is left after it."""
    for at, (node, inner) in enumerate(left):
        if not inner:
            yield node, (*left[:at], *left[at + 1 :])
        for first, rest in _firsts(inner):
            yield first, (*left[:at], _Access(node, rest), *left[at + 1 :])
