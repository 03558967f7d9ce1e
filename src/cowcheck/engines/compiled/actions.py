"""Actions as C++ that runs some statements once for each way in which the action holds, in TLC's order."""

from collections.abc import Callable

from cowcheck.engines.compiled import analysis, builtins
from cowcheck.engines.compiled.analysis import Uses
from cowcheck.engines.compiled.expressions import Expressions, Names, uses
from cowcheck.engines.compiled.output import Code
from cowcheck.engines.compiled.tree import Definition, Kind, Node, Refused
from cowcheck.engines.compiled.types import Mismatch, Type


class Actions:
    """An initial predicate assigns the variables, and any other action their primes."""

    def __init__(self, expressions: Expressions, initial: bool) -> None:
        self._expressions, self._output, self._initial = expressions, expressions.output, initial
        self._unassigned = Uses.STATE if initial else Uses.NEXT_STATE
        self._functions: dict[tuple[Definition, tuple[Type, ...]], str] = {}

    def statements(self, node: Node, names: Names, then: str) -> str:
        try:
            if self._assigns(node, names) and (found := self._action(node, names, then)) is not None:
                return found
            return f"if ({self._expressions.condition(node, names)}) {{{then}}}"
        except Mismatch as error:
            raise Refused(node.where, str(error)) from None

    def _assigns(self, node: Node, names: Names) -> bool:
        return bool(uses(node, names) & self._unassigned)

    def _action(self, node: Node, names: Names, then: str) -> str | None:
        """None for a mere condition."""
        expressions, operands = self._expressions, node.operands
        if node.kind in (Kind.LET, Kind.LOCAL, Kind.DEFINED):
            return self._applied(node, names, then)
        if node.name in analysis.CONJUNCTIONS:
            for conjunct in reversed(operands):
                then = self.statements(conjunct, names, then)
            return then
        if node.name in analysis.DISJUNCTIONS:
            return self._branching(
                then, lambda on: "".join(self.statements(each, names, on) for each in operands)
            )
        match node.name:
            case "$BoundedExists":
                return expressions.over(
                    node.bounds, names, lambda inner: self.statements(operands[0], inner, then)
                )
            case "$IfThenElse":
                test = str(expressions.condition(operands[0], names))
                return self._cases([(test, operands[1]), ("true", operands[2])], node, names, then)
            case "$Case":
                return self._cases(builtins.arms(expressions, node, names), node, names, then)
            case "UNCHANGED":
                return self._unchanged(operands[0], then)
            case "=" if variable := self._target(operands[0]):
                return self._assignment(variable, expressions.value(operands[1], names), then)
            case "\\in" if variable := self._target(operands[0]):
                among = expressions.value(operands[1], names)
                return self._output.loop(among, lambda member: self._assignment(variable, member, then))
        return None

    def _applied(self, node: Node, names: Names, then: str) -> str:
        expressions = self._expressions
        has_values = node.kind == Kind.DEFINED and not any(
            self._assigns(each, names) for each in node.operands
        )
        if has_values and expressions.can_call(node, names):
            arguments = [expressions.value(operand, names) for operand in node.operands]
            function = self._function(node.definitions[0], arguments)
            onward = "then" if then == "then();" else f"[&] {{{then}}}"
            return f"{function}({', '.join([*map(str, arguments), onward])});"
        opening: list[str] = []
        body = self.statements(*expressions.entered(node, names, opening, self._unassigned), then)
        return f"{{{''.join(opening)}{body}}}"

    def _function(self, definition: Definition, arguments: list[Code]) -> str:
        key = definition, tuple(argument.type for argument in arguments)
        if key not in self._functions:
            parameters, names = self._expressions.formals(definition, arguments)
            body, name = (
                self.statements(definition.body, names, "then();"),
                self._output.fresh(definition.name),
            )
            self._output.declarations.append(
                f"void {name}({', '.join([*parameters, 'Then then'])}) {{{body}}}"
            )
            self._functions[key] = name
        return self._functions[key]

    def _branching(self, then: str, branches: Callable[[str], str]) -> str:
        """What follows is written once, however many branches lead to it."""
        if then.removesuffix("();").isidentifier():
            return branches(then)
        name = self._output.fresh("rest")
        return f"{{const auto {name} = [&] {{{then}}}; {branches(f'{name}();')}}}"

    def _cases(self, arms: list[tuple[str, Node]], node: Node, names: Names, then: str) -> str:
        def chain(on: str) -> str:
            taken = (f"if ({test}) {{{self.statements(arm, names, on)}}} else " for test, arm in arms)
            return "".join(taken) + f'no_case<bool>("{node.where}");'

        return self._branching(then, chain)

    def _target(self, node: Node) -> str:
        """The variable that an equation with this on its left assigns, if any."""
        if not self._initial:
            if node.name != "'":
                return ""
            node = node.operands[0]
        return node.name if node.kind == Kind.VARIABLE else ""

    def _unchanged(self, node: Node, then: str) -> str:
        for each in node.operands if node.name == "$Tuple" else [node]:
            if each.kind != Kind.VARIABLE:
                raise Refused(node.where, "UNCHANGED of anything but variables")
            then = self._assignment(each.name, self._expressions.value(each, {}), then)
        return then

    def _assignment(self, variable: str, value: Code, then: str) -> str:
        declared = self._expressions.declared(variable)
        name, guard = self._output.fresh(variable), self._output.fresh("assignment")
        place = f"{'now' if self._initial else 'next'}.{variable}"
        return (
            f"{{const {self._output.spelt(declared)}& {name} = {self._output.cast(value, declared)};"
            f" if (const Assignment {guard}({place}, {name}); {guard}.holds) {{{then}}}}}"
        )
