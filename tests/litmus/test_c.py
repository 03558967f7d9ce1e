"""A litmus test means what its C means. gcc judges values and macros, and equivalent C gets one verdict."""

import ctypes
import re
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from litmus.samples import BUFFERING, SEQUENTIAL, checked, how, litmus
from support import TIMEOUT, check

from cowcheck.core.errors import BadInput
from cowcheck.questions import design as designs
from cowcheck.systems.litmus import reader, syntax, terms
from cowcheck.systems.litmus.flow import Flow

OPERATORS = ["+", "-", "*", "&", "|", "^", "<", "<=", ">", ">=", "==", "!=", "&&", "||"]
TYPES = ["int", "unsigned", "long", "unsigned long", "char", "signed char", "short", "unsigned short", "bool"]
DECLARED = "int i = -5; unsigned u = -3; unsigned long w = -2; char c = 200; bool b = 4;"
EXPRESSIONS = st.recursive(
    st.sampled_from(["i", "u", "w", "c", "b", "0", "1", "7u", "010", "0x1f", "3L", "300UL"]),
    lambda inner: st.one_of(
        st.builds("{} {} {}".format, inner, st.sampled_from(OPERATORS), inner),
        st.builds(
            "{} ({})".format, st.sampled_from(["-", "~", "!", *(f"({each})" for each in TYPES)]), inner
        ),
        st.builds("({} ? {} : {})".format, inner, inner, inner),
        st.builds("(({}) {})".format, inner, st.sampled_from(["/ 3", "% 3", ">> 1", "<< 2", "/ i", "% u"])),
    ),
    max_leaves=5,
)
# Each changes a variable of its own.
STEPS = ["c += 100", "c = 255, c++", "++b", "b = 1, b++", "u = 0, --u > 5", "u >>= 31", "(i = 2) && (i = 0)"]


def gcc(*flags, source):
    command = ["gcc", "-w", *flags, "-xc", "-"]
    return subprocess.run(
        command, input=source, text=True, check=True, capture_output=True, timeout=TIMEOUT
    ).stdout


def worked_out(expression):
    """By the thread's instructions."""
    text = litmus(f"{DECLARED} r0 = ({expression});", end="exists (0:r0=0)")
    [thread] = reader.read(syntax.parse(Path("sample.litmus"), text)).threads
    registers, at = dict(thread.registers), 0
    while (each := thread.code[at]).op != "end":
        if each.op == "assign":
            registers[each.into] = terms.substitute(each.value, registers)
        at = each.to if each.op == "jump" or not terms.substitute(each.when, registers) else at + 1
    return registers["r0"]


@pytest.mark.needs("gcc", "java")
def test_an_expression_means_what_it_does_in_c(tmp_path, write):
    drawn = []
    settings(max_examples=400)(given(EXPRESSIONS)(lambda text: drawn.extend([text, f"({text}) > 1"])))()
    drawn += STEPS
    functions = (f"int f{n}(void) {{ {DECLARED} return {text}; }}\n" for n, text in enumerate(drawn))
    source = "#include <stdbool.h>\n" + "".join(functions)
    gcc("-fwrapv", "-funsigned-char", "-shared", "-o", tmp_path / "c.so", source=source)
    compiled, ours = ctypes.CDLL(str(tmp_path / "c.so")), {}
    for text in drawn:
        # A value that TLC cannot hold gets no answer.
        with suppress(BadInput, ArithmeticError):
            ours[text] = worked_out(text)
    assert ours == {text: getattr(compiled, f"f{drawn.index(text)}")() for text in ours}
    assert len(ours) > 0.8 * len(set(drawn))
    assert set(STEPS) <= set(ours)
    # TLC agrees too: only the last assertion is false.
    hard = [text for text in ours if re.search("[/%]|>>", text) and text not in STEPS][:100] + [*ours][:100]
    asserted = "".join(
        f"assert((int)({text}) == {ours[text]});\n" for text in hard if abs(ours[text]) < 2**29
    )
    asserted += "assert(u / 3 / 2 == 715827882); assert(u >> 3 == 536870911); assert(u % 7 == 1);\n"
    assert how(checked(write, litmus(f"{DECLARED} {asserted} assert(u < 5);\n"))).endswith("`assert(u < 5);`")


@pytest.mark.needs("gcc")
@pytest.mark.parametrize(
    ("defined", "body"),
    [
        ("#define N 1 + 1", "r0 = 2 * N;"),
        ("#define N -1\n#define MINUS(a) -a", "r0 = -N + MINUS(-1) + MINUS(N);"),
        ("#define N 1;", "r0 = N + 1;"),
        ("#define TWICE(a) ((a) + (a))", "r0 = TWICE(TWICE(READ_ONCE(*x)));"),
        ("#define GET(p) READ_ONCE(*p)\n#define AT(p) (*p)\n#define F GET", "r0 = F(x); r1 = AT(y);"),
        ("#define SET(n, v...) r ## n ^= (v)", "SET(0, 1, 2ULL);"),
        (
            "#define PUT(p) do { \\\n smp_wmb(); /* a\n b */ \\\n WRITE_ONCE(*p, 1); \\\n} while (0)",
            "PUT(\nx);",
        ),
        ("#define N 1", "r0 = N;\n#undef N\n#define N 2\nr1 = N;"),
        ("#define N 3\n#if N > 2 && !defined(M)\n#define M 1\n#elif 1\n#error no\n#endif", "r0 = M;"),
        ("#ifdef CONFIG_SMP\n#include <a.h>\n#else\n#define smp_mb() barrier()\n#endif", "smp_mb();"),
        ("#define r1 (r1 + 1)", "r0 = r1; // one \\\n r0 = 2;\n"),
    ],
)
def test_a_macro_expands_as_in_c(defined, body):
    text = f"void f(void) {{ int r0, r1; }}\n{defined}\nP0(int *x, int *y) {{ {body} }}\n"
    ours = syntax.parse(Path("sample.litmus"), text, header=False).macros.code
    token = re.compile(r"\w+|--|\+\+|\^=|\S")
    assert token.findall(ours) == token.findall(gcc("-E", "-P", source=text))
    assert ours.count("\n", 0, ours.rindex("}")) == text.count("\n") - 1


@pytest.mark.needs("java")
def test_a_design_sets_a_switch_that_an_if_directive_reads(write):
    body = "\n#if FIX\nWRITE_ONCE(*x, 1);\n#else\n*x = 1;\n#endif\n"
    write("t.litmus", litmus(body, "r0 = READ_ONCE(*x);", top="#define FIX true", end="exists (x=2)"))
    unfixed = write("unfixed.toml", 'model = "t.litmus"\n[options]\nfix = false\n')
    assert check(designs.load("t.litmus"), bounds={}).verdict == "holds"
    assert check(designs.load(unfixed), bounds={}).violated == ["no_data_race"]


def buffering(between, top=""):
    """Violated unless something orders P0's load of x before its store to y."""
    return litmus(f"r0 = READ_ONCE(*x); {between}", BUFFERING, top=top, end="exists (0:r0=1 /\\ 1:r0=1)")


def passing(between, top=""):
    """Violated unless something orders P0's load of the flag before its load of the data."""
    writer = "WRITE_ONCE(*y, 1); smp_wmb(); WRITE_ONCE(*x, 1);"
    return litmus(f"r0 = READ_ONCE(*x); {between}", writer, top=top, end="exists (0:r0=1 /\\ 0:r1=0)")


STORE = "WRITE_ONCE(*y, 1);"
# Ways to write one thing, with the properties that any of them may break. The first is the plainest.
EQUIVALENTS = {
    "a choice orders no load": (
        {"exists"},
        passing("int *p = z; if (r0) p = y; r1 = READ_ONCE(*p);"),
        passing("r1 = READ_ONCE(*(r0 ? y : z));"),
        passing("r1 = READ_ONCE(*(y + (r0 && 0)));"),
        passing("r1 = READ_ONCE(*pick(r0, y, z));", "int *pick(int c, int *a, int *b) { return c ? a : b; }"),
    ),
    "an address does": (
        set(),
        passing("r1 = READ_ONCE(*(y + r0 * 0));"),
        passing("r1 = READ_ONCE(*(r0 ? y + r0 * 0 : z));"),
    ),
    "a check for debugging orders nothing": (
        {"exists"},
        passing("r1 = READ_ONCE(*y);"),
        passing("VM_BUG_ON(smp_load_acquire(x) == 5); r1 = READ_ONCE(*y);"),
    ),
    "a choice orders no store behind it": (
        {"exists"},
        buffering("if (r0) r1 = 1; else r1 = 2; WRITE_ONCE(*y, r1);"),
        buffering("WRITE_ONCE(*y, r0 ? 1 : 2);"),
        buffering("WRITE_ONCE(*y, r0 || 1);"),
        buffering(f"r1 = 1; if (r1 || r0) {STORE}"),
        buffering(f"if (r0) do {{ }} while (0); {STORE}"),
        buffering(f"while (r0 == 2); {STORE}"),
        buffering(f"if (r0 == 2) for (;;); {STORE}"),
    ),
    "a condition orders the stores in its arms": (
        set(),
        buffering(f"if (r0) {STORE}"),
        buffering(f"r0 ? {STORE[:-1]} : (void)0;"),
        buffering(f"if (likely(r0 && !READ_ONCE(*z))) {STORE}"),
        buffering(f"if (both(r0, 1)) {STORE}", "bool both(int a, int b) { return a && b; }"),
        buffering("put(r0, y);", f"void put(int go, int *y) {{ if (!go) return; {STORE} }}"),
    ),
    "a failure hides no run": (
        {"exists", "assertions"},
        buffering(STORE),
        buffering(f"BUG_ON(r0 == 1); {STORE}"),
        buffering(f"WARN_ON_ONCE(r0 == 5); {STORE}"),
        buffering(f"r1 = READ_ONCE(*(r0 ? NULL : z)); {STORE}"),
        buffering(f"if (r0) rcu_read_unlock(); {STORE}"),
    ),
}


@pytest.mark.needs("java")
@pytest.mark.parametrize(
    ("name", "way"), [(name, way) for name, ways in EQUIVALENTS.items() for way in range(1, len(ways))]
)
def test_equivalent_c_gets_the_same_verdict(write, name, way):
    broken, text = EQUIVALENTS[name][0], EQUIVALENTS[name][way]
    result = checked(write, text)
    assert result.verdict == ("violated" if broken else "holds"), how(result)
    assert set(result.violated) <= broken


@pytest.mark.needs("java")
@pytest.mark.parametrize("top", ["", SEQUENTIAL])
def test_operands_are_worked_out_in_either_order(write, top):
    writer, end = "WRITE_ONCE(*y, 1); smp_wmb(); WRITE_ONCE(*x, 1);", "exists (1:r0=1)"
    apart = "r0 = smp_load_acquire(x); r0 -= smp_load_acquire(y);"
    together = "r0 = smp_load_acquire(x) - (smp_load_acquire(y));"
    verdicts = [checked(write, litmus(writer, way, top=top, end=end)).verdict for way in (apart, together)]
    assert verdicts == ["holds", "violated"]


def orders_of(body, top=""):
    """Each order in which the thread may access its variables, as in "xyz"."""
    program = reader.read(syntax.parse(Path("sample.litmus"), litmus(body, top=top, end="exists (x=1)")))
    flow, names = Flow(program, 0), {at: name for name, at in program.addresses.items()}

    def onward(at):
        own = names.get(each.address, "*") if (each := flow.code[at]).loads or each.stores else ""
        return {own + rest for to in flow.successors(at) for rest in onward(to)} or {""}

    return onward(0)


@pytest.mark.parametrize(
    ("body", "orders"),
    [
        ("r0 = add(READ_ONCE(*x), READ_ONCE(*y)) + READ_ONCE(*z);", "xyz xzy yxz yzx zxy zyx"),
        ("r0 = READ_ONCE(*READ_ONCE(*x)) + READ_ONCE(*y);", "x*y xy* yx*"),
        ("r0 = xchg(x, READ_ONCE(*y)) + READ_ONCE(*z);", "yxz yzx zyx"),
        ("*x += smp_load_acquire(y);", "xyx yxx"),
        ("r0 = 0; r0 = add(r0++, 1); r0 = (r0++, READ_ONCE(*x));", "x"),
        ("BUG_ON(xchg(x, 1)); VM_BUG_ON(xchg(y, 1));", "xy x"),
    ],
)
def test_every_order_that_c_allows_is_tried(body, orders):
    assert orders_of(body, "int add(int a, int b) { return a + b; }") == set(orders.split())


@pytest.mark.needs("java")
def test_a_declaration_starts_its_register_afresh(write):
    loop = "for (r0 = 0; r0 < 2; r0++) { int t; if (!r0) t = 5; r1 = t; }"
    text = litmus(f"{loop} {{ int u = 5; }} {{ int u; r1 += u; }}", end="forall (0:r1=0)")
    assert checked(write, text).verdict == "holds"
    assert checked(write, text.replace("int t;", "").replace("r1;", "r1, t;")).violated == ["exists"]


@pytest.mark.needs("java")
@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("C t\n{}\nP0(unsigned *x) { WRITE_ONCE(*x, READ_ONCE(*x) - 1); }\nexists (x > 9)", "exists: line 4"),
        (
            "C t\n{ x = 255; }\nP0(u8 *x) { WRITE_ONCE(*x, READ_ONCE(*x) + 1); }\nexists (x=0)",
            "exists: line 4",
        ),
        (
            litmus("size_t n = READ_ONCE(*x);\nassert((n - 1) / 2 > 9);"),
            "inconclusive: a run .* 32 bits at line 5",
        ),
        (
            litmus("r0 = READ_ONCE(*x);\nr1 = 1 / r0;", end="exists (x=1)"),
            "inconclusive: a run divides .* line 5",
        ),
        (buffering(f"for (r1 = 0; r1 < 9 * r0; r1++); {STORE}"), "inconclusive: the loop at line 4"),
    ],
    ids=["unsigned", "narrow", "too wide", "by zero", "a long loop on an early load"],
)
def test_a_value_is_as_in_c_or_there_is_no_answer(write, text, answer):
    assert re.match(answer, how(checked(write, text)))
