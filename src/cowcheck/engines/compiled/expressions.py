"""Names, definitions and their arguments, as C++. The operators of TLA+ itself are in builtins.py.

A definition becomes a function for each list of types that it is used with. It is written out in place if an
argument cannot be evaluated beforehand. Whatever depends on the inputs alone is evaluated once.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from cowcheck.engines.compiled import analysis
from cowcheck.engines.compiled.analysis import Uses
from cowcheck.engines.compiled.output import Code, Output, block
from cowcheck.engines.compiled.tree import Definition, Kind, Node, Refused
from cowcheck.engines.compiled.types import BOOL, EMPTY, INT, Mismatch, Type


@dataclass(frozen=True)
class Known:
    """A name that has its value."""

    value: Code
    # A bound variable means the same under a prime, and an argument need not.
    is_bound: bool = False
    uses: Uses = Uses.LOCALS


@dataclass
class Deferred:
    """An argument or a definition of a LET, which is compiled where it is first needed."""

    definition: Definition
    names: "Names"
    uses: Uses
    # The statements at the start of its scope.
    opening: list[str] = field(default_factory=list)
    is_surely_used: bool = False
    # It reads a variable that the action around it may yet have to assign.
    is_volatile: bool = False
    value: Code | None = None


Names = Mapping[str, Known | Deferred]
Builtin = Callable[["Expressions", Node, Names], Code]


def uses(node: Node, names: Names, but: Sequence[str] = ()) -> Uses:
    found = analysis.own_uses(node)
    for name in analysis.free_names(node).difference(but):
        found |= names[name].uses
    return found


class Expressions:
    def __init__(self, declared: Callable[[str], Type], builtins: Mapping[str, Builtin]) -> None:
        self.output = Output()
        self.declared = declared
        self.inputs: list[str] = []
        self._builtins = builtins
        self._functions: dict[tuple[Definition, tuple[Type, ...]], Code] = {}
        self._constants: dict[Node, Code] = {}

    def value(self, node: Node, names: Names) -> Code:
        try:
            is_worked_out = node.kind == Kind.DEFINED or node.operands
            if is_worked_out and not uses(node, names):
                return self._constant(node, names)
            return self._compiled(node, names)
        except Mismatch as error:
            raise Refused(node.where, str(error)) from None

    def typed(self, node: Node, names: Names, expected: Type) -> Code:
        value = self.value(node, names)
        try:
            return self.output.cast(value, expected)
        except Mismatch as error:
            raise Refused(node.where, str(error)) from None

    def condition(self, node: Node, names: Names) -> Code:
        return self.typed(node, names, BOOL)

    def _constant(self, node: Node, names: Names) -> Code:
        if node.kind == Kind.DEFINED and not node.operands:
            return self._constant(node.definitions[0].body, {})
        if node in self._constants:
            return self._constants[node]
        value = self._compiled(node, names)
        if value.type != EMPTY:
            name = self.output.fresh("constant")
            self.output.declarations.append(f"{self.output.spelt(value.type)} {name};")
            self.output.setup.append(f"{name} = {value};")
            value = Code(name, value.type)
        if not analysis.free_names(node):
            self._constants[node] = value
        return value

    def _compiled(self, node: Node, names: Names) -> Code:
        match node.kind:
            case Kind.NUMBER:
                return Code(node.name, INT)
            case Kind.STRING:
                return self.output.string(node.name)
            case Kind.VARIABLE:
                return Code(f'assigned(now.{node.name}, "{node.where}")', self.declared(node.name))
            case Kind.INPUT:
                return self._input(node, names)
            case Kind.BUILTIN if node.name in self._builtins:
                return self._builtins[node.name](self, node, names)
            case Kind.LOCAL if not node.operands:
                return self._forced(names[node.name])
            case Kind.DEFINED if self.can_call(node, names):
                arguments = [self.value(operand, names) for operand in node.operands]
                function = self._function(node.definitions[0], arguments)
                return Code(f"{function}({', '.join(map(str, arguments))})", function.type)
            case Kind.LOCAL | Kind.DEFINED | Kind.LET:
                opening: list[str] = []
                result = self.value(*self.entered(node, names, opening))
                return block("".join(opening), result)
        raise Refused(node.where, f"the operator {node.name}")

    def _input(self, node: Node, names: Names) -> Code:
        """An operator is a table of formulas. Its first argument picks one, which reads the others."""
        name, arguments = f"input_{node.name}", [self.value(operand, names) for operand in node.operands]
        of = BOOL if arguments else self.declared(node.name)
        if node.name not in self.inputs:
            self.inputs.append(node.name)
            parameters = ", ".join(self.output.spelt(argument.type) for argument in arguments)
            declared = f"Formulas<{parameters}>" if arguments else self.output.spelt(of)
            self.output.declarations.append(f"{declared} {name};")
        return Code(f"{name}({', '.join(map(str, arguments))})" if arguments else name, of)

    def _forced(self, name: Known | Deferred) -> Code:
        if isinstance(name, Known):
            return name.value
        if name.value:
            return name.value
        value, stem = self.value(name.definition.body, name.names), name.definition.name
        if name.is_volatile or not name.uses or value.code.isidentifier():
            return value
        if name.is_surely_used or self._is_light(name.definition.body, name.names):
            statement, name.value = self.output.named(value, stem)
        else:
            memo, spelt = self.output.fresh(stem), self.output.spelt(value.type)
            statement = f"auto {memo} = lazy<{spelt}>([&]() -> {spelt} {{ return {value}; }});"
            name.value = Code(f"{memo}()", value.type)
        name.opening.append(statement)
        return name.value

    def _is_light(self, node: Node, names: Names) -> bool:
        """Whether it may as well be evaluated where it is not needed."""
        if node.kind == Kind.OPERATOR:
            return False
        return not uses(node, names) or (
            analysis.is_light(node) and all(self._is_ready(names[each]) for each in analysis.free_names(node))
        )

    def _is_ready(self, name: Known | Deferred) -> bool:
        if isinstance(name, Known):
            return True
        return not name.is_volatile and (
            name.is_surely_used or self._is_light(name.definition.body, name.names)
        )

    def can_call(self, node: Node, names: Names) -> bool:
        """Whether every argument can be evaluated first."""
        definition = node.definitions[0]
        needed = analysis.surely_used(definition.body)
        return all(
            operand.kind != Kind.OPERATOR and (parameter in needed or self._is_light(operand, names))
            for parameter, operand in zip(definition.parameters, node.operands, strict=True)
        )

    def formals(self, definition: Definition, arguments: Sequence[Code]) -> tuple[list[str], Names]:
        """The declarations of a function's parameters, and the names that its body has."""
        values = [Code(self.output.fresh("p"), argument.type) for argument in arguments]
        names = dict(zip(definition.parameters, map(Known, values), strict=True))
        return [*map(self.output.parameter, values)], names

    def _function(self, definition: Definition, arguments: Sequence[Code]) -> Code:
        key = definition, tuple(argument.type for argument in arguments)
        if key not in self._functions:
            parameters, names = self.formals(definition, arguments)
            result, name = self.value(definition.body, names), self.output.fresh(definition.name)
            self.output.declarations.append(
                f"inline {self.output.spelt(result.type)} {name}({', '.join(parameters)})"
                f" {{ return {result}; }}"
            )
            self._functions[key] = Code(name, result.type)
        return self._functions[key]

    def entered(
        self, node: Node, names: Names, opening: list[str], unassigned: Uses = Uses.NOTHING
    ) -> tuple[Node, Names]:
        """The body of a LET or of an applied definition, with the names that it has."""

        def deferred(definition: Definition, around: Names, key: str, body: Node) -> Deferred:
            used = uses(definition.body, around, but=definition.parameters)
            is_volatile = bool(used & (unassigned | Uses.EFFECTS))
            return Deferred(definition, around, used, opening, key in analysis.surely_used(body), is_volatile)

        if node.kind == Kind.LET:
            body, inner = node.operands[0], dict(names)
            for each in node.definitions:
                inner[each.key] = deferred(each, dict(inner), each.key, body)
            return body, inner
        if node.kind == Kind.DEFINED:
            applied, inner = node.definitions[0], {}
        else:
            closure = names[node.name]
            assert isinstance(closure, Deferred)
            applied, inner = closure.definition, dict(closure.names)
        for parameter, operand in zip(applied.parameters, node.operands, strict=True):
            if operand.kind == Kind.LOCAL and not operand.operands:
                inner[parameter] = names[operand.name]
            else:
                plain = Definition("argument", parameter, (), operand)
                argument = operand.definitions[0] if operand.kind == Kind.OPERATOR else plain
                inner[parameter] = deferred(argument, names, parameter, applied.body)
        return applied.body, inner

    def over(
        self, bounds: Sequence[tuple[str, Node]], names: Names, body: Callable[[Names], str], after: str = ""
    ) -> str:
        """Nested loops over bound variables. `after` ends the body of each."""
        if not bounds:
            return body(names)
        (name, among), *rest = bounds

        def inner(member: Code) -> str:
            return self.over(rest, {**names, name: Known(member, is_bound=True)}, body, after)

        # The specs name a value by a set of one.
        if among.name == "$SetEnumerate" and len(among.operands) == 1:
            naming, only = self.output.named(self.value(among.operands[0], names))
            return f"{{{naming}{inner(only)}}}"
        return self.output.loop(self.value(among, names), lambda member: inner(member) + after)
