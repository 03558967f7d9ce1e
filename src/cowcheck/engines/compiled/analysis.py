"""What an expression needs, and when it may be evaluated. TLA+ evaluates a name only where it is used."""

from enum import Flag, auto
from functools import cache

from cowcheck.engines.compiled.tree import AT, Definition, Kind, Node

CONJUNCTIONS, DISJUNCTIONS = ("$ConjList", "\\land"), ("$DisjList", "\\lor")
_EFFECTS = ("IsNew", "PrintT", "TLCGet", "TLCSet")
_PARTIAL = ("$FcnApply", "$Case", "$Except", "$BoundedChoose", "\\div", "%", "SUBSET", "$SetOfFcns")
_HEAVY = ("UNION", *_PARTIAL, *_EFFECTS)


class Uses(Flag):
    NOTHING = 0
    # A value that changes from one evaluation to the next.
    LOCALS = auto()
    STATE = auto()
    NEXT_STATE = auto()
    EFFECTS = auto()
    # An operator that can fail, and that a condition around it may guard.
    PARTIAL = auto()


def _parts(node: Node) -> list[Node]:
    return [*node.operands, *(among for _, among in node.bounds)]


@cache
def free_names(node: Node) -> frozenset[str]:
    inner = frozenset[str]().union(*map(free_names, node.operands)) - {name for name, _ in node.bounds}
    names = inner.union(*(free_names(among) for _, among in node.bounds))
    match node.kind:
        case Kind.LOCAL:
            return names | {node.name}
        case Kind.LET | Kind.OPERATOR:
            return names.union(*map(free_in, node.definitions)) - {
                each.key for each in node.definitions if node.kind == Kind.LET
            }
        case Kind.BUILTIN if node.name == "$Except":
            return names - {AT} | free_names(node.operands[0])
    return names


def free_in(definition: Definition) -> frozenset[str]:
    return free_names(definition.body) - set(definition.parameters)


@cache
def own_uses(node: Node) -> Uses:
    """Apart from its free names."""
    uses = Uses.STATE if node.kind == Kind.VARIABLE else Uses.NOTHING
    if node.kind == Kind.BUILTIN and node.name in ("'", "UNCHANGED"):
        uses |= Uses.NEXT_STATE
    if node.kind == Kind.BUILTIN and node.name in _EFFECTS:
        uses |= Uses.EFFECTS
    if node.kind == Kind.BUILTIN and node.name in _PARTIAL:
        uses |= Uses.PARTIAL
    for part in (*_parts(node), *(each.body for each in node.definitions)):
        uses |= own_uses(part)
    # As in TLC, a constant that has a name is evaluated at the start.
    is_named = node.kind == Kind.DEFINED and not node.operands
    return Uses.NOTHING if is_named and uses == Uses.PARTIAL else uses


@cache
def surely_used(node: Node) -> frozenset[str]:
    """Names that every evaluation needs, and that can therefore be evaluated beforehand."""
    operands = [surely_used(operand) for operand in node.operands]
    if node.kind in (Kind.LOCAL, Kind.DEFINED):
        names = frozenset([node.name] if node.kind == Kind.LOCAL else [])
        for applied in node.definitions:
            inner = surely_used(applied.body)
            passed = (used for name, used in zip(applied.parameters, operands, strict=True) if name in inner)
            names = names.union(inner - set(applied.parameters), *passed)
        return names
    if node.bounds:
        (_, among), *rest = node.bounds
        is_once = not rest and among.name == "$SetEnumerate" and len(among.operands) == 1
        return surely_used(among) | (operands[0] if is_once else frozenset())
    if node.kind == Kind.BUILTIN:
        if node.name in (*CONJUNCTIONS, *DISJUNCTIONS, "=>"):
            return operands[0]
        if node.name == "$IfThenElse":
            return operands[0] | (operands[1] & operands[2])
        if node.name == "$Case":
            return surely_used(node.operands[0].operands[0])
    return frozenset[str]().union(*operands)


@cache
def is_light(node: Node) -> bool:
    """Whether it costs next to nothing and cannot fail, once its free names have values."""
    if node.bounds or node.kind in (Kind.LET, Kind.OPERATOR) or node.name in _HEAVY:
        return False
    if node.kind in (Kind.LOCAL, Kind.INPUT):
        return not node.operands
    return all(map(is_light, (*node.operands, *(each.body for each in node.definitions))))
