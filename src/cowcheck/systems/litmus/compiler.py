"""Turns the C of one thread into instructions. Every function that it calls is written out in place.

`?:`, `&&` and `||` become branches, as `if` does, so they make the same dependencies.
"""

from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

import lark

from cowcheck.core.errors import BadInput, Location
from cowcheck.systems.litmus import ctype, sequencing, terms
from cowcheck.systems.litmus.ctype import BOOL, INT, VOID, Type, Value, convert
from cowcheck.systems.litmus.listing import Listing
from cowcheck.systems.litmus.names import (
    ASSIGNMENTS,
    Names,
    has_effects,
    is_dereference,
    nearest,
    parameters,
    type_of,
    ungrouped,
)
from cowcheck.systems.litmus.primitives import OLD, Primitive
from cowcheck.systems.litmus.program import FRESH, Thread
from cowcheck.systems.litmus.syntax import MAX_DEPTH, Node, line_of, nodes, tokens
from cowcheck.systems.litmus.terms import Term

MAX_INSTRUCTIONS = 2000
_MAX_NODES = 50_000
# C's binary operators, loosest first.
_LEVELS = ("|", "^", "&", "== !=", "< <= > >=", "<< >>", "+ -", "* / %")
_PRECEDENCE = {op: level for level, ops in enumerate(_LEVELS) for op in ops.split()}
_NOTHING = Value(0, VOID)


@dataclass
class _Frame:
    """One call of a function."""

    names: Names
    function: str
    # Each name with its register, or with its value if that is fixed.
    scope: ChainMap[str, Value]
    exit: int
    result: Value = _NOTHING
    labels: dict[str, int] = field(default_factory=dict)
    gotos: list[lark.Token] = field(default_factory=list)
    # Where `continue` and `break` go.
    loops: list[tuple[int, int]] = field(default_factory=list)


class Compiler:
    def __init__(self, names: Names) -> None:
        self._file = names.source
        self._out = Listing()
        self._frames = [_Frame(names, "", ChainMap(), self._out.new_label())]
        self._depth = self._nodes = 0
        self._given: Mapping[str, Value] = {}
        self._types: dict[str, Type] = {}
        self._undeclared: dict[str, int] = {}
        # The operands that have been worked out ahead of their expression, by the ids of their nodes.
        self._ready: dict[int, Value] = {}
        # In a constant, `&x` is the same as `x`, as in herd7.
        self._constant = False

    def constant(self, node: Node, wanted: Type | None = None) -> Value:
        self._constant = True
        with self._inside(node):
            value = self._value(node)
            if self._out.code or not isinstance(value.term, int):
                raise self._error("this must be a constant")
            return convert(value, wanted or value.type.promoted)

    def thread(self, function: Node, given: Mapping[str, Value]) -> Thread:
        """`given` has the registers that the first block sets."""
        self._given = given
        for name, (first, kind) in given.items():
            assert isinstance(first, int)
            self._out.registers[name], self._types[name] = first, kind
            self._frame.scope[name] = Value(name, kind)
        self._body(nodes(function)[-1])
        self._out.line = function.meta.end_line
        self._out.emit("end")
        return Thread(
            self._out.linked(), self._out.registers, self._types, frozenset(given), self._undeclared
        )

    @property
    def _frame(self) -> _Frame:
        return self._frames[-1]

    def _error(self, cause: str) -> BadInput:
        return BadInput(cause, Location(self._file.file, self._out.line))

    @contextmanager
    def _inside(self, node: Node) -> Iterator[None]:
        outer = self._out.line
        if self._frame.names.source is self._file:
            self._out.line = line_of(node)
        self._depth, self._nodes = self._depth + 1, self._nodes + 1
        if self._depth > MAX_DEPTH + 20:
            raise self._error(
                f"with the functions called, this is deeper than the limit of {MAX_DEPTH} levels"
            )
        if self._nodes > _MAX_NODES or len(self._out.code) > MAX_INSTRUCTIONS:
            raise self._error(f"the thread is longer than the limit of {MAX_INSTRUCTIONS} instructions")
        try:
            yield
        except ArithmeticError:
            raise self._error("this divides by zero, or does not fit into 32 bits") from None
        except ctype.Unsupported as cause:
            raise self._error(str(cause)) from None
        self._depth, self._out.line = self._depth - 1, outer

    # Registers

    def _register(self, name: str, kind: Type) -> Value:
        """The thread's own registers keep their names, which the `exists` clause uses."""
        if len(self._frames) > 1:
            return Value(self._out.temporary(name), kind)
        self._out.registers.setdefault(name, 0)
        self._types[name] = kind
        return Value(name, kind)

    def _set(self, register: Value, value: Value) -> Value:
        term = convert(value, register.type).term
        self._out.assign(str(register.term), term, last_use=len(self._frames) == 1)
        return register

    def _kept(self, value: Value) -> Value:
        return Value(self._out.kept(value.term), value.type)

    def _declare(self, name: str, kind: Type) -> Value:
        own = len(self._frames) == 1
        if any(name in outer for outer in self._frame.scope.maps[1:]) and not (own and name in self._given):
            raise self._error(f"'{name}' is declared twice; give this one another name")
        if own and name in self._frame.names.variables:
            raise self._error(f"'{name}' is already a shared variable")
        self._frame.scope[name] = register = self._register(name, kind)
        return register

    # Statements

    def _body(self, block: Node) -> None:
        self._statement(block)
        for goto in self._frame.gotos:
            if self._frame.labels[goto] not in self._out.places:
                raise BadInput(f"there is no label '{goto}'", self._file.where(goto))
        self._out.place(self._frame.exit)

    def _statement(self, node: Node | None) -> None:
        if node is not None:
            with self._inside(node):
                getattr(self, f"_do_{node.data}")(*node.children)

    def _do_block(self, *statements: Node) -> None:
        self._frame.scope = self._frame.scope.new_child()
        for statement in statements:
            self._statement(statement)
        self._frame.scope = self._frame.scope.parents

    def _do_declaration(self, declared: Node, *declarators: Node) -> None:
        words = [str(word).lower() for word in declared.children]
        if "static" in words and (len(self._frames) > 1 or self._frame.loops or self._frame.labels):
            raise self._error("a `static` variable is not supported here; make it a shared variable")
        for declarator in declarators:
            kind = ctype.named(words, len(tokens(declarator, "STAR")))
            register = self._declare(str(tokens(declarator, "NAME")[0]), kind)
            if not nodes(declarator) and register.term not in self._given:
                self._out.emit("assign", into=register.term, order=FRESH)
            for first in nodes(declarator):
                self._set(register, self._value(first))

    def _do_evaluation(self, expression: Node | None) -> None:
        if expression is not None:
            self._maybe_value(expression)

    def _either_way(
        self, condition: Node, then: Callable[[], Any], otherwise: Callable[[], Any] | None
    ) -> None:
        skip, end = self._out.new_label(), self._out.new_label()
        self._jump(condition, False, skip)
        then()
        if otherwise:
            self._out.emit("jump", to=end)
        self._out.place(skip)
        if otherwise:
            otherwise()
        self._out.place(end)

    def _do_if_else(self, condition: Node, then: Node, otherwise: Node | None) -> None:
        other = None if otherwise is None else lambda: self._statement(otherwise)
        self._either_way(condition, lambda: self._statement(then), other)

    def _loop(self, before: Node | None, body: Node, step: Node | None, after: Node | None) -> None:
        head, again, end = (self._out.new_label() for _ in range(3))
        self._out.place(head)
        self._out.emit("turn")
        if before is not None:
            self._jump(before, False, end)
        self._frame.loops.append((again, end))
        self._statement(body)
        self._frame.loops.pop()
        self._out.place(again)
        self._do_evaluation(step)
        if after is None:
            self._out.emit("jump", to=head)
        else:
            self._jump(after, True, head)
        self._out.place(end)

    def _do_while_loop(self, condition: Node, body: Node) -> None:
        self._loop(condition, body, None, None)

    def _do_do_loop(self, body: Node, condition: Node) -> None:
        self._loop(None, body, None, condition)

    def _do_for_loop(self, first: Node, condition: Node | None, step: Node | None, body: Node) -> None:
        self._frame.scope = self._frame.scope.new_child()
        self._statement(first)
        self._loop(condition, body, step, None)
        self._frame.scope = self._frame.scope.parents

    def _label(self, name: str) -> int:
        return self._frame.labels.setdefault(name, self._out.new_label())

    def _do_label(self, name: lark.Token, statement: Node) -> None:
        if self._label(name) in self._out.places:
            raise self._error(f"the label '{name}' is given twice")
        self._out.place(self._label(name))
        self._out.emit("turn")
        self._statement(statement)

    def _do_goto(self, name: lark.Token) -> None:
        self._frame.gotos.append(name)
        self._out.emit("jump", to=self._label(name))

    def _innermost(self) -> tuple[int, int]:
        if not self._frame.loops:
            raise self._error("this is not inside a loop")
        return self._frame.loops[-1]

    def _do_continue_loop(self) -> None:
        self._out.emit("jump", to=self._innermost()[0])

    def _do_break_loop(self) -> None:
        self._out.emit("jump", to=self._innermost()[1])

    def _do_return_value(self, expression: Node | None) -> None:
        if expression is not None:
            if self._frame.result.type == VOID:
                raise self._error("this function returns no value")
            self._set(self._frame.result, self._value(expression))
        self._out.emit("jump", to=self._frame.exit)

    # Conditions

    def _jump(self, node: Node, on: bool, label: int) -> None:
        """Goes to the label if the condition's truth is `on`."""
        inner = nodes(node)
        with self._inside(node):
            if node.data == "group":
                self._jump(inner[0], on, label)
            elif node.data == "prefix" and node.children[0] == "!":
                self._jump(inner[0], not on, label)
            elif node.data in ("both", "either"):
                decisive, end = node.data == "either", self._out.new_label()
                for earlier in inner[:-1]:
                    self._jump(earlier, decisive, label if decisive == on else end)
                self._jump(inner[-1], on, label)
                self._out.place(end)
            else:
                term = self._value(node).term
                self._out.unless(terms.apply("!", term) if on else term, label)

    # Expressions. Their effects become instructions.

    def _maybe_value(self, node: Node) -> Value:
        if id(node) in self._ready:
            return self._ready.pop(id(node))
        with self._inside(node):
            value: Value = getattr(self, f"_of_{node.data}")(*node.children)
        return value

    def _value(self, node: Node) -> Value:
        if (value := self._maybe_value(node)).type == VOID:
            raise BadInput("this has no value", self._file.where(node))
        return value

    def _in_every_order(self, operands: Sequence[Node]) -> None:
        """C does not say which operand or argument is worked out first."""
        if not (orders := sequencing.orders(self._frame.names, operands, self._ready)):
            return
        registers, end = {id(part): self._out.temporary() for part in orders[0]}, self._out.new_label()
        before = self._ready
        for order in orders:
            other, self._ready = self._out.new_label(), dict(before)
            if order is not orders[-1]:
                self._out.choice(other)
            for part in order:
                value = self._value(part)
                self._ready[id(part)] = self._set(Value(registers[id(part)], value.type), value)
            self._out.emit("jump", to=end)
            self._out.place(other)
        self._out.place(end)

    def _of_number(self, token: lark.Token) -> Value:
        return ctype.literal(token)

    def _of_name(self, name: lark.Token) -> Value:
        known = {**self._frame.names.variables, **self._frame.scope}
        if name in known:
            return known[name]
        if name.lower() in ("true", "false"):
            return Value(int(name.lower() == "true"))
        raise self._error(f"unknown name '{name[:80]}'{nearest(name, [*known, *self._file.macros.names])}")

    def _of_group(self, inner: Node) -> Value:
        return self._maybe_value(inner)

    def _of_expression(self, *parts: Node) -> Value:
        return [self._maybe_value(part) for part in parts][-1]

    def _of_cast(self, declared: Node, *rest: Any) -> Value:
        kind = ctype.named([str(word).lower() for word in declared.children], len(rest) - 1)
        return convert(self._maybe_value(rest[-1]) if kind == VOID else self._value(rest[-1]), kind)

    def _of_prefix(self, op: lark.Token, operand: Node) -> Value:
        value = self._value(operand)
        if op == "&" and not self._constant:
            raise self._error("`&` is not needed, since a shared variable's name is already its address")
        return self._load(self._address(value)) if op == "*" else ctype.unary(op, value)

    def _of_chain(self, first: Node, *rest: Any) -> Value:
        self._in_every_order([first, *rest[1::2]])
        values, ops = [self._value(first)], list[str]()

        def combine(level: int) -> None:
            while ops and _PRECEDENCE[ops[-1]] >= level:
                values[-2:] = [ctype.binary(ops.pop(), *values[-2:])]

        for op, operand in zip(rest[::2], rest[1::2], strict=True):
            combine(_PRECEDENCE[op])
            ops.append(str(op))
            values.append(self._value(operand))
        combine(0)
        return values[0]

    def _is_fixed(self, *operands: Node) -> bool:
        names = (str(name.children[0]) for operand in operands for name in operand.find_data("name"))
        values = (self._frame.scope.get(name, _NOTHING) for name in names)
        return not any(map(has_effects, operands)) and all(isinstance(value.term, int) for value in values)

    def _of_both(self, *operands: Node) -> Value:
        return self._short_circuit(False, operands)

    def _of_either(self, *operands: Node) -> Value:
        return self._short_circuit(True, operands)

    def _short_circuit(self, decisive: bool, operands: tuple[Node, ...]) -> Value:
        if self._is_fixed(*operands):
            truths = [bool(self._value(operand).term) for operand in operands]
            return Value(int(any(truths) if decisive else all(truths)))
        result, short, end = self._out.temporary(), self._out.new_label(), self._out.new_label()
        for earlier in operands[:-1]:
            self._jump(earlier, decisive, short)
        self._set(Value(result, BOOL), self._value(operands[-1]))
        self._out.emit("jump", to=end)
        self._out.place(short)
        self._out.assign(result, int(decisive))
        self._out.place(end)
        return Value(result)

    def _of_choice(self, condition: Node, then: Node, otherwise: Node) -> Value:
        if self._is_fixed(condition) and not (has_effects(then) or has_effects(otherwise)):
            arms = [self._value(then), self._value(otherwise)]
            return convert(arms[not self._value(condition).term], _either_type(*arms))
        result, code, ends = self._out.temporary(), self._out.code, list[tuple[int, Value]]()

        def arm(node: Node) -> None:
            value = self._maybe_value(node)
            ends.append((len(code), value))
            self._out.assign(result, value.term)

        self._either_way(condition, lambda: arm(then), lambda: arm(otherwise))
        # The type is known only now.
        kind = _either_type(*(value for _, value in ends))
        for at, value in ends:
            code[at] = replace(code[at], value=convert(value, kind).term)
        return Value(result, kind)

    def _address(self, value: Value) -> Value:
        if isinstance(at := value.term, int) and (at < terms.FIRST_ADDRESS or at % terms.SPACING):
            raise self._error("this is not the address of a shared variable")
        return value

    def _load(self, address: Value) -> Value:
        self._out.emit("load", into=(loaded := self._out.temporary()), address=address.term, order="plain")
        return _as_read(loaded, address.type.pointed)

    def _change(
        self, target: Node, source: Node | None, new: Callable[[Callable[[], Value]], Value]
    ) -> Value:
        """Assigns to a register, or with a plain store. `new` is given a way to read the old value."""
        if is_dereference(target := ungrouped(target)):
            self._in_every_order([*nodes(target), *([] if source is None else [source])])
            address = self._address(self._kept(self._value(nodes(target)[0])))
            loaded = self._ready.pop(id(target), None)
            value = convert(new(lambda: loaded or self._load(address)), address.type.pointed)
            self._out.emit("store", address=address.term, value=value.term, order="plain")
            return value
        if target.data != "name":
            raise self._error("only a register or `*pointer` can be assigned to")
        name, scope = str(target.children[0]), self._frame.scope
        if name in scope:
            return self._set(scope[name], new(lambda: scope[name]))
        if name in self._frame.names.variables:
            raise self._error(f"'{name}' is no register; store to a variable with WRITE_ONCE(*{name}, ...)")
        if name.lower() in ("true", "false"):
            raise self._error("a constant cannot be assigned to")
        # herd7 needs no declaration. The register takes the type of its first value.
        scope.maps[-1][name] = register = self._register(name, INT)
        self._undeclared[str(register.term)] = self._out.line
        value = new(lambda: register)
        scope.maps[-1][name] = register = Value(register.term, value.type.promoted)
        self._types[str(register.term)] = register.type
        return self._set(register, value)

    def _of_assign(self, target: Node, op: lark.Token, source: Node) -> Value:
        if op == "=":
            sequencing.refuse_reuse(list(sequencing.unfinished(source)), target)
            return self._change(target, source, lambda _: self._value(source))
        if not (is_dereference(place := ungrouped(target)) and has_effects(nodes(place)[0])):
            self._in_every_order([target, source])
        elif self._frame.names.touches_memory(source):
            raise self._error(
                "C leaves the order of these accesses open; put the pointer in a register first"
            )
        return self._change(target, source, lambda old: ctype.binary(op[:-1], old(), self._value(source)))

    def _of_step_first(self, op: lark.Token, target: Node) -> Value:
        return self._change(target, None, lambda old: ctype.binary(op[0], old(), Value(1)))

    def _of_step_last(self, target: Node, op: lark.Token) -> Value:
        before: list[Value] = []

        def stepped(old: Callable[[], Value]) -> Value:
            before.append(self._kept(old()))
            return ctype.binary(op[0], before[0], Value(1))

        self._change(target, None, stepped)
        return before[0]

    # Calls

    def _of_call(self, name: lark.Token, *arguments: Node) -> Value:
        names = self._frame.names
        if owner := names.owner(name):
            # Linux works out the argument of VM_BUG_ON and its kin only with CONFIG_DEBUG_VM.
            optional = owner is names.library and name.lower().startswith("vm_")
            left_out = self._out.new_label()
            if optional and any(map(has_effects, arguments)):
                self._out.choice(left_out)
            value = self._inline(owner, name, arguments)
            if optional:
                self._out.place(left_out)
            return value
        if name.lower() in names.primitives:
            return self._primitive(names.primitives[name.lower()], name, arguments)
        known = [*names.functions, *names.primitives, *(names.library or names).functions]
        raise self._error(f"the primitive '{name[:80]}' is not supported{nearest(name.lower(), known)}")

    def _count(self, name: str, wanted: int, given: int) -> None:
        if wanted != given:
            raise self._error(f"{name} takes {wanted} argument{'' if wanted == 1 else 's'}, not {given}")

    def _primitive(self, primitive: Primitive, name: str, arguments: Sequence[Node]) -> Value:
        self._count(name, len(primitive.parameters), len(arguments))
        operands = dict(zip(primitive.parameters, arguments, strict=True))
        if "*p" in operands:
            if not is_dereference(variable := ungrouped(operands.pop("*p"))):
                raise self._error(f"{name} takes the variable itself, as in {name}(*x)")
            operands = {"p": nodes(variable)[0], **operands}
        self._in_every_order(list(operands.values()))
        given = {parameter: self._value(operand) for parameter, operand in operands.items()}
        kind = self._address(given["p"]).type.pointed if "p" in given else INT
        if name.lower().startswith("atomic_"):
            if kind.narrow:
                raise self._error(f"{name} takes an atomic_t")
            kind = ctype.LONG if kind == ctype.LONG else INT
        values = {
            key: (convert(each, kind) if key in ("u", "v") else each).term for key, each in given.items()
        }
        if primitive.code[0].into:
            values[OLD] = self._out.temporary()
        for template in primitive.code:
            address, value, when = (
                terms.substitute(term, values) for term in (template.address, template.value, template.when)
            )
            into = str(values[OLD]) if template.into else ""
            self._out.emit(
                template.op, into=into, address=address, value=value, when=when, order=template.order
            )
        if primitive.result is None:
            return _NOTHING
        is_truth = isinstance(primitive.result, terms.Formula) and primitive.result.op in terms.TRUTHS
        return _as_read(terms.substitute(primitive.result, values), INT if is_truth else kind)

    def _inline(self, names: Names, name: str, arguments: Sequence[Node]) -> Value:
        listed = parameters(function := names.functions[name.lower()])
        self._count(name, len(listed), len(arguments))
        if any(frame.function == name.lower() and frame.names is names for frame in self._frames):
            raise self._error(f"{name} calls itself; write a loop")
        self._in_every_order(arguments)
        values = [self._kept(self._value(argument)) for argument in arguments]
        assigned = {
            str(token)
            for node in function.iter_subtrees()
            if node.data in ASSIGNMENTS
            for token in ungrouped(nodes(node)[0]).children
        }
        self._frames.append(frame := _Frame(names, name.lower(), ChainMap(), self._out.new_label()))
        for (own, parameter), value in zip(listed.items(), values, strict=True):
            kind = type_of(parameter) or INT
            if own in assigned:
                self._set(self._declare(own, kind), value)
            else:
                frame.scope[own] = convert(value, kind)
        result = self._result(function)
        self._frames.pop()
        return result

    def _result(self, function: Node) -> Value:
        kind = type_of(function) or VOID
        if kind != VOID:
            if (returned := _returned(function)) is not None:
                return convert(self._value(returned), kind)
            self._frame.result = Value(self._out.temporary(f"{self._frame.function}()"), kind)
        self._body(nodes(function)[-1])
        return self._frame.result


def _returned(function: Node) -> Node | None:
    """The expression, if the function does nothing but return it."""
    statements = nodes(nodes(function)[-1])
    return (
        next(iter(nodes(statements[0])), None)
        if [each.data for each in statements] == ["return_value"]
        else None
    )


def _either_type(one: Value, other: Value) -> Type:
    if VOID in (one.type, other.type):
        return VOID
    return next((each.type for each in (one, other) if each.type.target), ctype.common(one.type, other.type))


def _as_read(term: Term, kind: Type) -> Value:
    """Another thread may have stored a narrow value with the other sign."""
    return convert(Value(term), kind) if kind.narrow else Value(term, kind)
