"""Reading a litmus test. No checker runs here."""

import re
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from litmus.samples import MESSAGE, SEQUENTIAL, litmus
from support import ROOT

from cowcheck.core.errors import BadInput
from cowcheck.core.model import Request
from cowcheck.host.paths import cache_dir
from cowcheck.questions import design as designs
from cowcheck.systems import registry
from cowcheck.systems.litmus import LIBRARY, SHIPPED, reader, syntax
from cowcheck.systems.litmus.model import Litmus

pytestmark = pytest.mark.quick

END = "exists (x=1)"
TOKEN = re.compile(r"\d:\w+|\w+|/\\|\S")


def read(text):
    return Litmus(Path("sample.litmus"), text)


def meaning(program):
    code = [[replace(each, line=0) for each in thread.code] for thread in program.threads]
    return code, program.memory, program.outcome.term


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("", 1, "starts with the line `C NAME`"),
        ("\n\nX86 SB\n", 3, "starts with the line `C NAME`"),
        ("C empty\n{}\n", 1, "there is no thread"),
        (MESSAGE.replace(" *)", ""), 2, "no closing `*)`"),
        (MESSAGE.replace("smp_wmb();", "smp_wmb()"), 11, "is a `;` missing"),
        (MESSAGE.replace("smp_wmb", "smp_wmbb"), 10, "not supported; did you mean 'smp_wmb'"),
        (MESSAGE.replace("(*data, 1)", "(data, 1)"), 9, "takes the variable itself"),
        (MESSAGE.replace("(*data, 1)", "(*data)"), 9, "takes 2 arguments, not 1"),
        (MESSAGE.replace("(*data, 1)", "(*date, 1)"), 9, "unknown name 'date'"),
        (MESSAGE.replace("(*data, 1)", "(data->x, 1)"), 9, "no structures"),
        (MESSAGE.replace("P1", "P2"), 14, "must be P1"),
        (MESSAGE.replace("1:r1", "1:r2"), 23, "unknown register of P1 'r2'"),
        (MESSAGE.replace("1:r1", "2:r1"), 23, "no thread P2"),
        (MESSAGE.replace("Never", "Nevr"), 3, "did you mean 'never'"),
        (MESSAGE.replace("Never", "Never\n * Result: Sometimes"), 4, "given twice"),
        (MESSAGE + "(* Memory-model: tso *)", 24, "unknown memory model"),
        (MESSAGE + "(* Scope-sizes: pages *)", 24, "NAME = NUMBER"),
        (MESSAGE + '(* Property-name: a"b *)', 24, "NAME, what it says"),
        (MESSAGE.partition("exists")[0], 21, "nothing to check"),
        (litmus("goto out;", end=END), 4, "no label 'out'"),
        (litmus("f();", top="void f(void) { f(); }", end=END), 2, "calls itself"),
        (litmus("r0 = 1 / 0;", end=END), 4, "divides by zero"),
        (litmus("spin_lock(lock); WRITE_ONCE(*lock, 0);"), 4, "is a lock"),
        (litmus(*[""] * 9, end=END), 12, "more threads than the limit of 8"),
        (litmus("", start="".join(f"v{n} = 0;" for n in range(65)), end=END), 3, "limit of 64"),
        (litmus("r0 = " + "(" * 5000 + "1" + ")" * 5000 + ";", end=END), 4, "limit of 100 levels"),
        (litmus("if (r0) " * 101 + ";", end=END), 4, "limit of 100 levels"),
        (litmus("smp_mb();" * 2002, end=END), 4, "limit of 2000 instructions"),
        (litmus("r0 = " + " + ".join(["READ_ONCE(*x)"] * 5) + ";", end=END), 4, "leaves the order"),
        (litmus("", top='#include "h.h"', end=END), 2, "`#include` is not supported"),
        (litmus("", top="#pragma once", end=END), 2, "`#pragma` is not supported"),
        (litmus("", top="#if 0\n#elifdef A\n#endif", end=END), 3, "`#elifdef` is not supported"),
        (litmus("", top="#error no good", end=END), 2, "#error no good"),
        (litmus("", top="#if IS_ENABLED(A)\n#endif", end=END), 2, "no macro 'IS_ENABLED'"),
        (litmus("", top="#if 1 +\n#endif", end=END), 2, "could not evaluate"),
        (litmus("", top="#ifdef\n#endif", end=END), 2, "incomplete"),
        (litmus("", top="#if 1", end=END), 2, "unterminated #if"),
        (litmus("", top="#define A 1\n#define A 2", end=END), 3, "already defined"),
        (litmus("r0 = F(1, 2);", top="#define F(a) a", end=END), 4, "requires 1 arguments"),
        (
            litmus("r0 = " + "F(" * 30 + "1" + ")" * 30 + ";", top="#define F(a) a + a", end=END),
            2,
            "limit of 200,000 tokens",
        ),
        (litmus("r0 = ({ 1; });", end=END), 4, "statement expression"),
        (litmus("f();", top="void f(void) { static int n = 0; n++; }", end=END), 2, "`static` variable"),
        (litmus("WRITE_ONCE(*(u8 *)x, 1);", end=END), 4, "different sizes"),
        (litmus("", start="u8 x = 1;", end=END), 4, "another size"),
        (litmus("long wide = -1u;", end=END), 4, "does not fit into 32 bits"),
        (litmus("r0 = (odd_t)-1 < 0;", end=END), 4, "does not fit into 32 bits"),
        (litmus("r0 = x - y;", end=END), 4, "distance between two variables"),
        (litmus("", top="Pl(int *x) { WRITE_ONCE(*x, 1); }", end=END), 2, "Pl never runs"),
        (litmus("", top="void writer(int *x) { WRITE_ONCE(*x, 1); }", end=END), 2, "writer never runs"),
        (litmus("r1 = READ_ONCE(*x);", end="exists (0:r0=1)"), 5, "P0 never assigns the register 'r0'"),
        (litmus("r1 = READ_ONCE(*x); BUG_ON(r0);", end=END), 4, "P0 never assigns the register 'r0'"),
        (litmus("int found = 0; fund = READ_ONCE(*x);", end="exists (0:found=1)"), 4, "did you mean 'found'"),
        (litmus("r0 = f();", top="int f(void) { smp_mb(); }", end=END), 4, "f() returns no value"),
        (
            litmus("r0 = f(1);", top="int f(int a) { if (!a) return 1; }", end="exists (0:r0=1)"),
            4,
            "some way",
        ),
        (litmus("r0 = 0; r1 = r0++ + r0++;", end=END), 4, "uses it again"),
        (litmus("r0 = 0; r0 = r0++;", end=END), 4, "uses it again"),
        (litmus("r0 = 0; r0 += (r0 = 1);", end=END), 4, "uses it again"),
        (litmus("int *p = x; WRITE_ONCE(*p, (p = y) == y);", end=END), 4, "uses it again"),
        (litmus("r0 = (READ_ONCE(*x) && READ_ONCE(*y)) + READ_ONCE(*z);", end=END), 4, "between two others"),
        (litmus("*READ_ONCE(*x) += READ_ONCE(*y);", end=END), 4, "put the pointer in a register"),
        (litmus("if (x < y) smp_mb();", end=END), 4, "order of two variables"),
        (litmus("", top=f"#if 0\n{SEQUENTIAL}\n#endif", end=END), 3, "out of the #if"),
        (litmus("", top="#ifdef A\n/* Result: Never */\n#endif", end=END), 3, "out of the #if"),
        (litmus("", end=END).replace("C sample", "C sample x = 1;"), 1, "did not expect '='"),
        (litmus("", top="x=1;", end=END), 2, "did not expect '='"),
        (litmus("r0 = 1;" * 20_000, end=END), 1, "limit of 50,000 characters"),
        (litmus("r0 = " + "9" * 5000 + ";", end=END), 4, "limit of 2^30"),
    ],
    ids=lambda value: value[-30:] if isinstance(value, str) else None,
)
def test_bad_input_names_its_line_and_cause(text, line, cause):
    with pytest.raises(BadInput) as refused:
        read(text)
    assert str(refused.value).startswith(f"sample.litmus:{line}: ")
    assert cause in refused.value.cause


@pytest.mark.parametrize(
    ("text", "right", "wrong", "warning"),
    [
        (litmus("WRITE_ONCE(*x, 1);", end="exists (y=1)"), "y=1", "x=y", "'y' is an address"),
        (
            litmus("r0 = READ_ONCE(*lock);", start="lock = 1;", end=END),
            "lock = 1",
            "lokc = 1",
            "reads 'lokc'",
        ),
    ],
    ids=["an address for a value", "a misspelt variable"],
)
def test_a_likely_slip_that_herd7_reads_is_warned_of(capsys, text, right, wrong, warning):
    read(text)
    assert capsys.readouterr().err == ""
    read(text.replace(right, wrong))
    assert warning in capsys.readouterr().err


def test_a_test_at_the_limits_is_read():
    variables = "".join(f"v{n} = 0;" for n in range(60))
    program = read(
        litmus("r0 = 1;" + "if (r0) " * 90 + "smp_mb();", *[""] * 7, start=variables, end=END)
    ).program
    assert (len(program.threads), len(program.memory)) == (8, 64)


@pytest.mark.parametrize(
    "saved",
    [
        b"\xef\xbb\xbf" + MESSAGE.encode(),
        MESSAGE.replace("\n", "\r\n").encode("utf-16"),
        ("\n\n" + MESSAGE.replace("\n", " \r\n\r\n")).encode(),
    ],
    ids=["BOM", "UTF-16", "blank lines and CRLF"],
)
def test_it_reads_the_same_however_it_was_saved(write, saved):
    design = designs.load(write("saved.litmus", saved))
    model = registry.model(design.model)
    assert meaning(model.program) == meaning(read(MESSAGE).program)
    assert model.expected(design).words == "Never"


@given(st.data())
def test_spaces_and_comments_between_tokens_change_nothing(data):
    heading, _, code = MESSAGE.partition("*)")
    gaps = st.sampled_from([" ", "\n", "\t\n\n", " /* } ; */ ", " // { (*\n"])
    spaced = "".join(token + data.draw(gaps) for token in TOKEN.findall(code))
    assert meaning(read(f"{heading}*){spaced}").program) == meaning(read(MESSAGE).program)


@given(st.sampled_from(sorted(SHIPPED.values())), st.data())
def test_a_damaged_test_is_translated_or_refused_with_a_line(file, data):
    text = file.read_text()
    found = list(TOKEN.finditer(text, text.index("*)")))
    spare = st.sampled_from(["", "é", "0x", "&", "*", "(*", "#", "void", *(token[0] for token in found)])
    for token in sorted(
        data.draw(st.lists(st.sampled_from(found), max_size=2)), key=lambda token: -token.start()
    ):
        text = text[: token.start()] + data.draw(spare) + text[token.end() :]
    try:
        model = read(text)
    except BadInput as refused:
        assert 1 <= refused.where.line <= text.count("\n") + 1
    else:
        design = replace(designs.load(file), options={}, properties=tuple(model.properties))
        assert "P0(at, r) ==" in model.export(design, Request())["MC_sample.tla"]


@pytest.mark.parametrize("name", SHIPPED)
def test_every_weakening_is_a_test_with_the_same_lines(name):
    model = registry.model(name)
    assert model.weakenings()
    for weakening in model.weakenings():
        changed = reader.read(syntax.parse(model.file, weakening.source, header=False))
        assert changed.source.written.count("\n") == model.program.source.written.count("\n") + 1
        assert changed.source.line(weakening.line) != model.program.source.line(weakening.line)


def test_a_barrier_in_a_macro_is_weakened_and_the_rest_stays_as_written():
    top = "#define ON true\n#define BOTH(p) smp_wmb(); \\\n WRITE_ONCE(*p, ONE)\n#define ONE 1"
    model = read(
        litmus("if (ON) r0 = ONE;\n#if ON\nBOTH(\ny);\n#endif\nif (r0 == ONE) return;", top=top, end=END)
    )
    barrier, check = model.weakenings()
    assert (barrier.line, barrier.original, check.line, check.original) == (9, "smp_wmb()", 12, "r0 == ONE")
    assert "if (ON) r0 = ONE;\n#if ON\n" in barrier.source
    changed = reader.read(syntax.parse(model.file, barrier.source, header=False))
    assert [(each.op, each.line) for each in changed.instructions if each.order] == [("store", 9)]


@pytest.mark.parametrize(
    ("top", "start", "body", "end"),
    [
        ("#define TWO 2;", "", "WRITE_ONCE(*x, TWO);", "exists (x=TWO)"),
        ("#DEFINE TWO 2 (* a pair *)", "", "WRITE_ONCE(*x, TWO);", "exists (x=TWO)"),
        ("#define TWO 1 ? 2 : 3 /* a\n pair */", "", "WRITE_ONCE(*x, TWO);", "exists (x=TWO)"),
        ("#define PTE_DIRTY 2", "", "WRITE_ONCE(*x, PTE_DIRTY);", "exists (x=PTE_WRITE)"),
        ("", "y = NONE;", "WRITE_ONCE(*x, TWO);", "exists (x=2)\n#define TWO 2\n#define NONE 0"),
        ('"A {title} // with (* marks"\nCycle=Rfe PodRR', "", "WRITE_ONCE(*x, 2);", "exists (x=2)"),
        (
            "int spare(int *x) { return 1; } static void more(int *x) { *x = 1; }",
            "",
            "WRITE_ONCE(*x, 2);",
            "exists (x=2)",
        ),
    ],
)
def test_what_is_not_quite_c_but_has_one_meaning_is_read(top, start, body, end):
    plain = read(litmus("WRITE_ONCE(*x, 2);", start=start.replace("NONE", "0"), end="exists (x=2)"))
    assert meaning(read(litmus(body, top=top, start=start, end=end)).program) == meaning(plain.program)


def test_the_first_block_may_follow_the_name():
    program = read(
        "C short { x = 7; }\nP0(int *x) { if (READ_ONCE(*x)) { smp_mb(); } *x = 1; }\nexists (x=1)"
    ).program
    assert list(program.memory.values()) == [7]
    assert [each.order for each in program.instructions if each.stores] == ["plain"]


@pytest.mark.parametrize(
    ("clause", "same"),
    [
        ("x=1 => y=2", "~x=1 \\/ y=2"),
        ("x=1 => y=2 => z=3", "~x=1 \\/ (~y=2 \\/ z=3)"),
        ("x=1 /\\\n y=2 => z=3", "x=1 /\\ (~y=2 \\/ z=3)"),
    ],
)
def test_an_implication_binds_as_in_herd7(clause, same):
    assert (
        len({read(litmus("", end=f"exists ({each})")).program.outcome.term for each in (clause, same)}) == 1
    )


def test_no_barrier_is_called_unneeded_where_none_does_anything():
    assert len(read(MESSAGE).weakenings()) == 4
    assert read(MESSAGE + SEQUENTIAL).weakenings() == []


def test_the_manual_has_every_function_of_the_library():
    defined = re.findall(r"^\w+ \*?(\w+)\(", LIBRARY.read_text(), re.M)
    page = (ROOT / "docs/reference/litmus-format.md").read_text()
    assert [name for name in defined if not re.search(rf"`{name}\b", page)] == []
    assert len(defined) > 30


@pytest.mark.parametrize("kept", [0, 0.5, 1], ids=["empty", "cut short", "whole"])
def test_the_cached_tables_of_the_parser_change_no_reading(own_cache, kept):
    def reading():
        syntax._parser.cache_clear()
        with pytest.raises(BadInput) as refusal:
            read(MESSAGE.replace("smp_wmb();", "smp_wmb()"))
        return meaning(read(MESSAGE).program), str(refusal.value)

    fresh = reading()
    [tables] = cache_dir("parser").iterdir()
    saved = tables.read_bytes()
    tables.write_bytes(saved[: int(len(saved) * kept)])
    assert reading() == fresh
    assert tables.stat().st_size > len(saved) / 2
