"""The operators of TLA+ and of its standard modules that the compiler takes."""

from collections.abc import Callable

from cowcheck.engines.compiled import analysis, types
from cowcheck.engines.compiled.expressions import Builtin, Expressions, Known, Names
from cowcheck.engines.compiled.output import Code, block
from cowcheck.engines.compiled.tree import AT, OTHER, Kind, Node, Refused
from cowcheck.engines.compiled.types import BAG, BOOL, EMPTY, INT, INTS, Array, Map, Mismatch, Record, Type

BUILTINS: dict[str, Builtin] = {}


def _builtin(*names: str) -> Callable[[Builtin], Builtin]:
    def register(translation: Builtin) -> Builtin:
        BUILTINS.update(dict.fromkeys(names, translation))
        return translation

    return register


def _form(code: str, result: Type, *expected: Type) -> Builtin:
    def translation(compiler: Expressions, node: Node, names: Names) -> Code:
        typed = zip(node.operands, expected, strict=True)
        operands = (compiler.typed(operand, names, of) for operand, of in typed)
        return Code(code.format(*operands, where=f'"{node.where}"'), result)

    return translation


def _operands(compiler: Expressions, node: Node, names: Names) -> list[Code]:
    return [compiler.value(operand, names) for operand in node.operands]


BUILTINS |= {
    "TRUE": _form("true", BOOL),
    "FALSE": _form("false", BOOL),
    "BOOLEAN": _form("booleans()", types.set_of(BOOL)),
    "\\lnot": _form("!{}", BOOL, BOOL),
    "=>": _form("(!{} || {})", BOOL, BOOL, BOOL),
    **{sign: _form(f"({{}} {sign} {{}})", INT, INT, INT) for sign in "+-*"},
    **{
        name: _form(f"({{}} {sign} {{}})", BOOL, INT, INT)
        for name, sign in {"<": "<", ">": ">", "\\leq": "<=", "\\geq": ">="}.items()
    },
    "\\div": _form("quotient({}, {}, {where})", INT, INT, INT),
    "%": _form("modulo({}, {}, {where})", INT, INT, INT),
    "..": _form("interval({}, {})", INTS, INT, INT),
    "SUBSET": _form("subsets({})", types.set_of(INTS), INTS),
    "$SetOfFcns": _form("functions({}, {})", types.set_of(Map(INT, INT)), INTS, INTS),
    "TLCGet": _form("flag_register({})", BOOL, INT),
    "TLCSet": _form("(flag_register({}) = {}, true)", BOOL, INT, BOOL),
}


@_builtin(*analysis.CONJUNCTIONS, *analysis.DISJUNCTIONS)
def _junction(compiler: Expressions, node: Node, names: Names) -> Code:
    sign = " && " if node.name in analysis.CONJUNCTIONS else " || "
    return Code(f"({sign.join(str(compiler.condition(each, names)) for each in node.operands)})", BOOL)


@_builtin("=", "/=")
def _equality(compiler: Expressions, node: Node, names: Names) -> Code:
    left, right = compiler.output.alike(_operands(compiler, node, names))
    return Code(f"{'!' * (node.name == '/=')}same({left}, {right})", BOOL)


@_builtin("$IfThenElse")
def _choice(compiler: Expressions, node: Node, names: Names) -> Code:
    test, *branches = node.operands
    then, otherwise = compiler.output.alike([compiler.value(branch, names) for branch in branches])
    return Code(f"({compiler.condition(test, names)} ? {then} : {otherwise})", then.type)


def arms(compiler: Expressions, case: Node, names: Names) -> list[tuple[str, Node]]:
    return [
        ("true" if test.name == OTHER else str(compiler.condition(test, names)), then)
        for test, then in (arm.operands for arm in case.operands)
    ]


@_builtin("$Case")
def _case(compiler: Expressions, node: Node, names: Names) -> Code:
    tests, branches = zip(*arms(compiler, node, names), strict=True)
    values = compiler.output.alike([compiler.value(branch, names) for branch in branches])
    chain = "".join(f"{test} ? {value} : " for test, value in zip(tests, values, strict=True))
    return Code(f'({chain}no_case<{compiler.output.spelt(values[0].type)}>("{node.where}"))', values[0].type)


@_builtin("'")
def _primed(compiler: Expressions, node: Node, names: Names) -> Code:
    (inner,) = node.operands
    if inner.kind == Kind.VARIABLE:
        return Code(f'assigned(next.{inner.name}, "{node.where}")', compiler.declared(inner.name))
    for name in (names[each] for each in analysis.free_names(inner)):
        if name.uses and not (isinstance(name, Known) and name.is_bound):
            raise Refused(node.where, "a parameter or a LET's definition under a prime")
    value = compiler.value(inner, names)
    return Code(
        f"in_next_state([&]() -> {compiler.output.spelt(value.type)} {{ return {value}; }})", value.type
    )


@_builtin("TLCEval")
def _itself(compiler: Expressions, node: Node, names: Names) -> Code:
    return compiler.value(node.operands[0], names)


@_builtin("PrintT")
def _printing(compiler: Expressions, node: Node, names: Names) -> Code:
    if node.operands[0].name != "ToString":
        raise Refused(node.where, "PrintT without ToString")
    return Code(f'tell("printed", {compiler.value(node.operands[0].operands[0], names)})', BOOL)


@_builtin("IsNew")
def _novelty(compiler: Expressions, node: Node, names: Names) -> Code:
    return Code("is_new({}, {})".format(*_operands(compiler, node, names)), BOOL)


# Records and tuples.


@_builtin("$RcdConstructor")
def _record(compiler: Expressions, node: Node, names: Names) -> Code:
    fields = {pair.operands[0].name: compiler.value(pair.operands[1], names) for pair in node.operands}
    return compiler.output.built(types.record({name: value.type for name, value in fields.items()}), fields)


@_builtin("$Tuple")
def _tuple(compiler: Expressions, node: Node, names: Names) -> Code:
    fields = {str(number): value for number, value in enumerate(_operands(compiler, node, names), 1)}
    if not fields:
        raise Refused(node.where, "an empty tuple")
    return compiler.output.built(
        Record(tuple((name, each.type) for name, each in fields.items()), True), fields
    )


@_builtin("$RcdSelect")
def _field(compiler: Expressions, node: Node, names: Names) -> Code:
    return compiler.value(node.operands[0], names).field(node.operands[1].name)


# Functions.


def _is_interval(node: Node) -> bool:
    is_name = node.kind == Kind.DEFINED and not node.operands
    return _is_interval(node.definitions[0].body) if is_name else node.name == ".."


@_builtin("$FcnConstructor")
def _function(compiler: Expressions, node: Node, names: Names) -> Code:
    output = compiler.output
    if len(node.bounds) > 1:
        raise Refused(node.where, "a function of several arguments")
    ((name, among),) = node.bounds
    domain = compiler.value(among, names)
    key = Code(output.fresh("key"), types.member_of(domain.type))
    value = compiler.value(node.operands[0], {**names, name: Known(key, is_bound=True)})
    of: Type = Array(value.type) if _is_interval(among) else Map(key.type, value.type)
    at = f"[&]({output.parameter(key)}) -> {output.spelt(value.type)} {{ return {value}; }}"
    return Code(f"{output.spelt(of)}::tabulated({domain}, {at})", of)


def _sides(function: Type) -> tuple[Type, Type]:
    if isinstance(function, Array):
        return INT, function.value
    if isinstance(function, Map):
        return function.key, function.value
    raise Mismatch(f"{function} as a function")


@_builtin("$FcnApply")
def _application(compiler: Expressions, node: Node, names: Names) -> Code:
    function = compiler.value(node.operands[0], names)
    key, value = _sides(function.type)
    return Code(f'{function}.at({compiler.typed(node.operands[1], names, key)}, "{node.where}")', value)


@_builtin("DOMAIN")
def _domain(compiler: Expressions, node: Node, names: Names) -> Code:
    function = compiler.value(node.operands[0], names)
    of = types.set_of(_sides(function.type)[0])
    return Code(f"domain<{compiler.output.spelt(of)}>({function})", of)


@_builtin("Len")
def _length(compiler: Expressions, node: Node, names: Names) -> Code:
    if not isinstance((sequence := compiler.value(node.operands[0], names)).type, Array):
        raise Mismatch(f"{sequence.type} as a sequence")
    return Code(f"{sequence}.count", INT)


@_builtin("$Except")
def _except(compiler: Expressions, node: Node, names: Names) -> Code:
    output, old = compiler.output, compiler.value(node.operands[0], names)
    new = Code(output.fresh("new"), old.type)
    statements = f"auto {new} = {old};"
    for path, replacement in (pair.operands for pair in node.operands[1:]):
        place = new
        for step in path.operands:
            if isinstance(place.type, Array):
                index = compiler.typed(step, names, INT)
                place = Code(f'{place}.own({index}, "{node.where}")', place.type.value)
            elif step.kind == Kind.STRING:
                place = place.field(step.name)
            else:
                raise Mismatch(f"EXCEPT on {place.type}")
        at = Code(output.fresh("at"), place.type)
        value = compiler.typed(replacement, {**names, AT: Known(at)}, at.type)
        statements += f"{{auto& {at} = {place}; {at} = {value};}}"
    return block(statements, new)


# Sets.


@_builtin("$SetEnumerate")
def _enumeration(compiler: Expressions, node: Node, names: Names) -> Code:
    if not node.operands:
        return Code("Empty{}", EMPTY)
    members = compiler.output.alike(_operands(compiler, node, names))
    return compiler.output.collected(
        types.set_of(members[0].type),
        str(len(members)),
        lambda new: "".join(f"{new}.insert({member});" for member in members),
    )


@_builtin("\\in", "\\notin")
def _membership(compiler: Expressions, node: Node, names: Names) -> Code:
    member, among = _operands(compiler, node, names)
    of = types.join(types.set_of(member.type), among.type)
    test = f"{compiler.output.cast(among, of)}.has({compiler.output.cast(member, types.member_of(of))})"
    return Code(test if node.name == "\\in" else f"!{test}", BOOL)


_OF_TWO_SETS = {"\\union": "united", "\\intersect": "common", "\\": "without", "\\subseteq": "is_within"}


@_builtin(*_OF_TWO_SETS)
def _of_two_sets(compiler: Expressions, node: Node, names: Names) -> Code:
    left, right = compiler.output.alike(_operands(compiler, node, names))
    if node.name == "\\subseteq":
        return Code("true" if left.type == EMPTY else f"is_within({left}, {right})", BOOL)
    return left if left.type == EMPTY else Code(f"{_OF_TWO_SETS[node.name]}({left}, {right})", left.type)


@_builtin("Cardinality")
def _cardinality(compiler: Expressions, node: Node, names: Names) -> Code:
    return Code(f"{compiler.value(node.operands[0], names)}.size()", INT)


@_builtin("UNION")
def _union(compiler: Expressions, node: Node, names: Names) -> Code:
    sets = compiler.value(node.operands[0], names)
    of = EMPTY if sets.type == EMPTY else types.member_of(sets.type)
    return Code("Empty{}" if of == EMPTY else f"all_united({sets})", of)


@_builtin("$BoundedExists", "$BoundedForall")
def _quantifier(compiler: Expressions, node: Node, names: Names) -> Code:
    found, sign = compiler.output.fresh("found"), "!" * (node.name == "$BoundedForall")

    def test(inner: Names) -> str:
        return f"{found} = {sign}{compiler.condition(node.operands[0], inner)};"

    loops = compiler.over(node.bounds, names, test, after=f"if ({found}) break;")
    return block(f"bool {found} = false; {loops}", Code(f"{sign}{found}", BOOL))


@_builtin("$SubsetOf", "$BoundedChoose")
def _selection(compiler: Expressions, node: Node, names: Names) -> Code:
    output, ((name, among),) = compiler.output, node.bounds
    members = compiler.value(among, names)
    if members.type == EMPTY and node.name == "$SubsetOf":
        return members
    member = Code(output.fresh("x"), types.member_of(members.type))
    test = compiler.condition(node.operands[0], {**names, name: Known(member, is_bound=True)})
    arguments = f"{members}, [&]({output.parameter(member)}) -> bool {{ return {test}; }}"
    if node.name == "$SubsetOf":
        return Code(f"those({arguments})", members.type)
    return Code(f'chosen({arguments}, "{node.where}")', member.type)


@_builtin("$SetOfAll")
def _image(compiler: Expressions, node: Node, names: Names) -> Code:
    output = compiler.output
    namings, sets = zip(
        *(output.named(compiler.value(among, names)) for _, among in node.bounds), strict=True
    )
    if any(each.type == EMPTY for each in sets):
        return Code("Empty{}", EMPTY)
    members = [Code(output.fresh("x"), types.member_of(each.type)) for each in sets]
    bound = {
        name: Known(member, is_bound=True) for (name, _), member in zip(node.bounds, members, strict=True)
    }
    value = compiler.value(node.operands[0], {**names, **bound})
    loops = "".join(f"for ({output.parameter(x)} : {each}) " for x, each in zip(members, sets, strict=True))
    room = " * ".join(f"{each}.size()" for each in sets)
    image = output.collected(types.set_of(value.type), room, lambda new: f"{loops}{new}.insert({value});")
    return block("".join(namings), image)


@_builtin("BagOfAll")
def _bag(compiler: Expressions, node: Node, names: Names) -> Code:
    operator, members = node.operands
    if members.name != "SetToBag":
        raise Refused(node.where, "BagOfAll of anything but SetToBag")
    (describe,), bag = operator.definitions, compiler.output.fresh("bag")
    loop = compiler.over(
        [(describe.parameters[0], members.operands[0])],
        names,
        lambda inner: f"{bag}.add({compiler.value(describe.body, inner)});",
    )
    return block(f"Bag {bag}{{}}; {loop}", Code(bag, BAG))
