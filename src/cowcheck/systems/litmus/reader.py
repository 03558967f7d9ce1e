"""Reads the parts of a litmus file around the threads' code, and puts the program together."""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import cache, reduce

import lark

from cowcheck.core.errors import BadInput, Location, unknown
from cowcheck.systems.litmus import LIBRARY, ctype, remarks, syntax, terms
from cowcheck.systems.litmus.compiler import Compiler
from cowcheck.systems.litmus.ctype import INT, Type, Value
from cowcheck.systems.litmus.names import Names, parameters, type_of
from cowcheck.systems.litmus.primitives import PRIMITIVES
from cowcheck.systems.litmus.program import Clause, Program, Thread
from cowcheck.systems.litmus.syntax import Node, Parsed, line_of, nodes, tokens
from cowcheck.systems.litmus.terms import FIRST_ADDRESS, SPACING, Term

MAX_THREADS = 8
MAX_VARIABLES = 64

THREAD = re.compile(r"p\d{1,4}")


@cache
def _library() -> Names:
    source = syntax.parse(LIBRARY, LIBRARY.read_text(encoding="utf-8"), header=False)
    return Names(source, {}, _functions(source))


def read(source: Parsed) -> Program:
    functions = _functions(source)
    bodies = _threads(source, functions)
    addresses, types = _addresses(source, bodies), _types(source, bodies)
    variables = {name: Value(at, ctype.pointer(types.get(name, INT))) for name, at in addresses.items()}
    helpers = {name: function for name, function in functions.items() if not THREAD.fullmatch(name)}
    names = Names(source, variables, helpers, _library())

    first, threads = _first_values(names, len(bodies)), []
    for cpu, body in enumerate(bodies):
        own = {name: Value(addresses[name], type_of(each) or INT) for name, each in parameters(body).items()}
        given = {name: value for (holder, name), value in first.items() if holder == cpu}
        threads.append(Compiler(replace(names, variables=variables | own)).thread(body, given))
    clauses = _Clauses(names, tuple(threads))
    held = {name: value.term for (holder, name), value in first.items() if holder is None}
    program = Program(
        source,
        tuple(threads),
        addresses,
        memory={at: value for name, at in addresses.items() if isinstance(value := held.get(name, 0), int)},
        filter=clauses.only("filter"),
        outcome=clauses.only("exists", "forall"),
        sequential=remarks.read(source).sequential,
    )
    _keep_locks_apart(program)
    return program


def _parts(source: Parsed, *kinds: str) -> list[Node]:
    return [part for part in nodes(source.tree) if part.data in kinds]


def _functions(source: Parsed) -> dict[str, Node]:
    found: dict[str, Node] = {}
    for function in _parts(source, "function"):
        name = tokens(function, "NAME")[0]
        if name.lower() in found or name.lower() in PRIMITIVES:
            raise BadInput(f"{name} is already defined", source.where(name))
        found[name.lower()] = function
    return found


def _threads(source: Parsed, functions: Mapping[str, Node]) -> list[Node]:
    bodies = sorted(
        (int(name[1:]), line_of(body), name) for name, body in functions.items() if THREAD.fullmatch(name)
    )
    if not bodies:
        raise BadInput(
            "there is no thread; the first is written P0(int *x) { ... }", Location(source.file, 1)
        )
    for index, (cpu, line, _) in enumerate(bodies):
        if index == MAX_THREADS:
            raise BadInput(
                f"there are more threads than the limit of {MAX_THREADS}", Location(source.file, line)
            )
        if cpu != index:
            raise BadInput(
                f"threads are numbered from 0, so this must be P{index}", Location(source.file, line)
            )
    return [functions[name] for _, _, name in bodies]


def _settings(source: Parsed) -> list[Node]:
    return [setting for part in _parts(source, "initial") for setting in nodes(part)]


def _addresses(source: Parsed, bodies: list[Node]) -> dict[str, int]:
    """A variable is whatever the first block sets or points to, or a thread takes."""
    named = [name for setting in _settings(source) for name in tokens(setting, "NAME")]
    for parameter in (each for body in bodies for each in body.find_data("parameter")):
        if not tokens(parameter, "STAR"):
            raise BadInput(
                "a thread takes only pointers to shared variables, as in `int *x`", source.where(parameter)
            )
        named += tokens(parameter, "NAME")
    for setting in _settings(source):
        pointed = (tokens(node, "NAME")[0] for node in setting.find_data("name"))
        named += [name for name in pointed if name.lower() not in ("true", "false")]
    addresses: dict[str, int] = {}
    for name in named:
        if name in source.macros.names:
            raise BadInput(f"'{name}' is the name of a macro", source.where(name))
        addresses.setdefault(str(name), FIRST_ADDRESS + SPACING * len(addresses))
        if len(addresses) > MAX_VARIABLES:
            raise BadInput(f"there are more variables than the limit of {MAX_VARIABLES}", source.where(name))
    return addresses


def _types(source: Parsed, bodies: list[Node]) -> dict[str, Type]:
    """Of each variable: as the first block declares it, or else the first thread that takes it."""
    declared = [(name, type_of(each)) for each in _settings(source) for name in tokens(each, "NAME")]
    for parameter in (each for body in bodies for each in parameters(body).values()):
        declared.append((tokens(parameter, "NAME")[0], (type_of(parameter) or INT).pointed))
    types: dict[str, Type] = {}
    for name, kind in declared:
        if kind and ctype.sizes_differ(types.setdefault(str(name), kind), kind):
            raise BadInput(f"'{name}' has a type of another size elsewhere", source.where(name))
    return types


def _register(source: Parsed, token: lark.Token, threads: int) -> tuple[int, str]:
    cpu, name = (part.strip() for part in token.lstrip("pP").split(":"))
    if int(cpu) >= threads:
        raise BadInput(f"there is no thread P{int(cpu)}", source.where(token))
    return int(cpu), name


def _first_values(names: Names, threads: int) -> dict[tuple[int | None, str], Value]:
    """Of each variable, and of each register with its CPU."""
    values: dict[tuple[int | None, str], Value] = {}
    for setting in _settings(names.source):
        target, given = tokens(setting, "NAME", "REGISTER")[0], setting.children[-1]
        key = _register(names.source, target, threads) if target.type == "REGISTER" else (None, str(target))
        if isinstance(given, lark.Tree):
            if key in values:
                raise BadInput(f"'{target}' is given twice", names.source.where(target))
            kind = names.variables[target].type.pointed if key[0] is None else type_of(setting)
            values[key] = Compiler(names).constant(given, kind)
    return values


def _keep_locks_apart(program: Program) -> None:
    """The memory model gives no meaning to any other change of a lock, or to one that starts out taken."""
    locks = {each.address for each in program.instructions if each.order in ("lock", "trylock", "unlock")}
    for each in program.instructions:
        if each.stores and isinstance(each.address, int) and each.address in locks:
            where = Location(program.source.file, each.line)
            if each.order not in ("lock", "trylock", "unlock"):
                raise BadInput("this variable is a lock, so only the spin_ primitives may change it", where)
            if program.memory.get(each.address):
                raise BadInput("a lock must start out free, with the value 0", where)


class _Clauses:
    def __init__(self, names: Names, threads: tuple[Thread, ...]) -> None:
        self._names, self._source, self._threads = names, names.source, threads

    def only(self, *kinds: str) -> Clause | None:
        if not (parts := _parts(self._source, *kinds)):
            return None
        if len(parts) > 1:
            raise BadInput(f"a test has only one `{kinds[0]}` clause", self._source.where(parts[1]))
        term, demanded = self._term(nodes(parts[0])[0]), parts[0].data == "forall"
        feared = terms.apply("!", term) if demanded else term
        return Clause(feared, self._source.text(parts[0]), line_of(parts[0]), demanded)

    def _term(self, node: Node) -> Term:
        if node.data == "truth":
            if (word := str(node.children[0]).lower()) not in ("true", "false"):
                raise BadInput(f"compare '{word[:80]}' with a value, as in x=1", self._source.where(node))
            return int(word == "true")
        if node.data == "comparison":
            return self._comparison(node)
        operands = [self._term(operand) for operand in nodes(node)]
        if node.data in ("none", "implies"):
            operands[0] = terms.apply("!", operands[0])
        return reduce(lambda a, b: terms.apply("&&" if node.data == "all" else "||", a, b), operands)

    def _comparison(self, node: Node) -> Term:
        left, relation = tokens(node, "NAME", "REGISTER", "RELATION")
        try:
            right = reduce(lambda a, b: ctype.binary("|", a, b), map(self._operand, nodes(node)))
            return ctype.binary("==" if relation == "=" else relation, self._place(left), right).term
        except (ctype.Unsupported, ArithmeticError) as cause:
            raise BadInput(str(cause) or "this does not fit into 32 bits", self._source.where(node)) from None

    def _place(self, token: lark.Token) -> Value:
        where, variables = self._source.where(token), self._names.variables
        if token.type == "NAME":
            if token not in variables:
                raise unknown("variable", token, variables, where)
            return Value(str(token), variables[token].type.pointed)
        cpu, name = _register(self._source, token, len(self._threads))
        if name not in (known := [each for each in self._threads[cpu].registers if "#" not in each]):
            raise unknown(f"register of P{cpu}", name, known, where)
        return Value(f"{cpu}:{name}", self._threads[cpu].types[name])

    def _operand(self, node: Node) -> Value:
        """A variable's name on the right of a comparison is its address."""
        if nodes(node):
            return Compiler(self._names).constant(nodes(node)[0])
        token = tokens(node, "NAME", "REGISTER", "NUMBER")[0]
        if token.type == "REGISTER":
            return self._place(token)
        if token.type == "NUMBER":
            return ctype.unary("-" if tokens(node, "MINUS") else "+", ctype.literal(token))
        known = {"true": Value(1), "false": Value(0), **self._names.variables}
        if token not in known:
            raise unknown("name", token, [*known, *self._source.macros.names], self._source.where(token))
        return known[token]
