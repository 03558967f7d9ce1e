"""The rule language means what C means, in each of its translations."""

import pickle
import re
import subprocess
from random import Random

import pytest
import z3
from hypothesis import given
from hypothesis import strategies as st

from cowcheck.core import rules
from cowcheck.core.errors import BadInput
from cowcheck.core.rules import Apply, Rule
from cowcheck.engines.compiled import build, run
from cowcheck.engines.compiled.target import Target
from cowcheck.engines.tla import tlc
from cowcheck.engines.tla.values import unparse
from cowcheck.linux.rules import c_expression
from cowcheck.smt.cop.translate import answer
from cowcheck.systems.cow import translate

FLAGS, COUNTS = ("exclusive", "ksm", "maybe_pinned"), ("mapcount", "refcount")
FIELDS = (*FLAGS, *COUNTS)
BINARY = ("&&", "||", "==", "!=", "<", "<=", ">", ">=", "+", "-")


def expression(random, depth=4):
    if not depth or random.random() < 0.15:
        return random.choice([*FIELDS, *FIELDS, True, False, 0, 1, 2, 1024])
    op, arity = random.choice([*((op, 2) for op in BINARY), ("!", 1), ("!", 1), ("-", 1), ("?:", 3)])
    return Apply(op, tuple(expression(random, depth - 1) for _ in range(arity)))


RANDOM = Random(1)
RULES = [Rule(expression(RANDOM)) for _ in range(300)]


def row(random, terms, ops):
    return "ksm" + "".join(f" {random.choice(ops)} {random.choice(terms)}" for _ in range(250))


def chain(random, length):
    """On each page, a few tests are true, and the first of them is anywhere."""
    tests = ["mapcount == 1", "refcount == 2", "mapcount > 9", *["0"] * (length // 4)]
    return "".join(f"{random.choice(tests)} ? {random.randrange(2)} : " for _ in range(length)) + "ksm"


# Too deep in C's own grouping. Each is written as it prints.
ROWS = [
    *(row(RANDOM, [*FLAGS, "(mapcount == 1 && ksm)", *["0"] * 200], ["||"]) for _ in range(4)),
    *(row(RANDOM, [*FLAGS, "(mapcount || ksm)", *["1"] * 200], ["&&"]) for _ in range(4)),
    *(row(RANDOM, [*FIELDS, "-1", "(2 - ksm)"], "+-") + " > 0" for _ in range(12)),
    *(chain(RANDOM, length) for length in (65, 72, 73, 100, 200, 513, 600)),
    f"!({chain(RANDOM, 70)}) || ({chain(RANDOM, 70)}) + 1 == 2",
]
LONGEST = {
    "or": "1||" * 1332 + "ksm",
    "sum": "1-" * 1998 + "ksm",
    "chain": "0?1:" * 999 + "ksm",
    "deepest": "!" * 53 + "(" + "1-" * 1900 + "ksm)",
}
RULES += [rules.parse(text, FIELDS) for text in [*ROWS, *LONGEST.values()]]
PAGES = [
    {name: RANDOM.random() < 0.5 for name in FLAGS}
    | {name: RANDOM.choice([0, 1, 2, 1025]) for name in COUNTS}
    for _ in range(8)
]


def by_z3(rule):
    pages = ({k: z3.BoolVal(v) if k in FLAGS else z3.IntVal(v) for k, v in page.items()} for page in PAGES)
    return [z3.is_true(z3.simplify(answer(rule, page))) for page in pages]


def test_printing_and_parsing_keep_a_rule():
    for rule in RULES:
        assert rules.parse(str(rule), FIELDS) == rule
        assert rules.parse(f" {str(rule).upper()}\n".replace(" ", " \t"), FIELDS) == rule


def test_a_long_row_prints_as_it_was_written():
    assert [str(rules.parse(text, FIELDS)) for text in ROWS] == ROWS


def test_a_short_row_keeps_the_grouping_of_c():
    expected = "ksm"
    for _ in range(rules.MAX_DEPTH):
        expected = Apply("||", (expected, "exclusive"))
    assert rules.parse("ksm" + " || exclusive" * rules.MAX_DEPTH, FIELDS).expr == expected


@pytest.mark.parametrize("name", LONGEST)
def test_the_longest_rows_can_be_stored_and_keyed(name):
    rule = rules.parse(LONGEST[name], FIELDS)
    assert repr(pickle.loads(pickle.dumps(rule))) == repr(rule)
    assert rule.fields == ["ksm"]


def test_printing_cannot_push_a_rule_over_the_limit():
    text = "1&&0||" * 666 + "true"
    rule = rules.parse(text, FIELDS)
    assert len(text) == rules.MAX_LENGTH < len(str(rule))
    assert rules.parse(str(rule), FIELDS) == rule
    with pytest.raises(BadInput, match="longer than the limit"):
        rules.parse("!" + text, FIELDS)


@pytest.mark.needs("gcc")
@pytest.mark.parametrize(
    "in_c",
    [str, lambda rule: re.sub(r"page->|cow_|\(page\)", "", c_expression(rule.expr))],
    ids=["as shown", "for a kernel"],
)
def test_z3_agrees_with_a_c_compiler(tmp_path, in_c):
    body = "".join(f'printf("%d", !!({in_c(rule)}));' for rule in RULES)
    blocks = (", ".join(f"{name} = {int(value)}" for name, value in page.items()) for page in PAGES)
    main = "".join(f'{{ int {block}; {body} puts(""); }}' for block in blocks)
    (tmp_path / "a.c").write_text(f"#include <stdbool.h>\n#include <stdio.h>\nint main(void) {{ {main} }}")
    subprocess.run(["gcc", "-w", "a.c"], cwd=tmp_path, check=True)
    rows = subprocess.check_output([tmp_path / "a.out"], text=True).split()
    assert [[bit == "1" for bit in column] for column in zip(*rows, strict=True)] == [*map(by_z3, RULES)]


@pytest.mark.needs("java")
def test_tlc_agrees_with_z3():
    answers = ", ".join(
        f"[i \\in DOMAIN Pages |-> LET page == Pages[i] IN {translate.condition(rule.expr)}]"
        for rule in RULES
    )
    module = f"""---- MODULE Rules ----\nEXTENDS Integers, TLC\nVARIABLE x\nPages == {unparse(PAGES)}
Init == x = 0 /\\ PrintT(ToString(<<{answers}>>))\nNext == x' = x\n====\n"""
    outcome = tlc.run(
        {"Rules.tla": module, "Rules.cfg": "INIT Init NEXT Next"}, "Rules", timeout=300, brief=True
    )
    assert outcome.printed == [[*map(by_z3, RULES)]]
    assert 0.2 < sum(map(sum, outcome.printed[0])) / len(RULES) / len(PAGES) < 0.8


@pytest.mark.needs("java", "c++")
def test_the_compiled_engine_agrees_with_z3():
    page = ", ".join(f"{name}: {type(value).__name__.title()}" for name, value in PAGES[0].items())
    module = rf"""---- MODULE Answers ----
        EXTENDS Integers, TLC
        CONSTANTS Answer(_, _),
            \* @type: Int;
            Count,
            \* @type: Seq({{ {page} }});
            Pages
        VARIABLE \* @type: Int;
            x
        Yes(rule) == {{i \in DOMAIN Pages : Answer(rule, Pages[i])}}
        Initial == x = 0 /\ PrintT(ToString([rule \in 1..Count |-> Yes(rule)]))
        Following == x' = x  Kept == TRUE  Viewed == x  Findings == {{}}  Details == x
        ===="""
    program = build.executable(Target("Answers", {"Answers.tla": module}, is_wide=True), 300)
    given = {"Answer": RULES, "Count": len(RULES), "Pages": PAGES}
    inputs = {name: run.encoded(value) for name, value in given.items()}
    [agreeing] = run.run(program, inputs, run.Settings(), timeout=300).printed
    assert [[number in some for number in range(1, len(PAGES) + 1)] for some in agreeing] == [
        *map(by_z3, RULES)
    ]


@given(st.lists(st.sampled_from([*FIELDS, *BINARY, *"!?:()=&|7 \n#é", "not"])).map("".join) | st.text())
def test_any_text_is_a_rule_or_is_refused(text):
    try:
        rule = rules.parse(text, FIELDS)
    except BadInput as error:
        assert error.cause
    else:
        assert rules.parse(str(rule), FIELDS) == rule


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("mapcount = 1", "write '==' in place of '='"),
        ("exclusive and ksm", "write '&&'"),
        ("mapcont == 1", "did you mean 'mapcount'"),
        ("(ksm", "ends too early"),
        ("", "empty"),
        ("mapcount == 010", "octal"),
        ("mapcount == 99999999999", "above the limit"),
        ("(" * 100 + "ksm" + ")" * 100, "nested deeper"),
        ("!" * 3000 + "ksm", "nested deeper"),
        (" == ".join(["ksm"] * 100), "nested deeper"),
        ("(" * 12 + "ksm || " * 70 + "ksm" + (" ? 1 : ksm" * 12 + ")") * 12, "nested deeper"),
        ("ksm || " * 1000, "longer than the limit"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_rule_is_explained(text, cause):
    with pytest.raises(BadInput, match=cause):
        rules.parse(text, FIELDS)
