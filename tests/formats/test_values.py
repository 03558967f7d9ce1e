import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cowcheck.core import itf
from cowcheck.core.errors import NoAnswer
from cowcheck.core.itf import Unordered
from cowcheck.core.result import Trace, TraceStep
from cowcheck.engines.tla import values

pytestmark = pytest.mark.quick

WORDS = st.from_regex(r"[a-z][a-z_]{0,6}", fullmatch=True)
PUNCTUATED = st.lists(st.sampled_from([*'[](){},"\\ é', "<<", "|->", "@@", ":>", "1..2", "TRUE"])).map(
    "".join
)
VALUES = st.recursive(
    st.booleans() | st.integers(-5, 2**31) | WORDS | PUNCTUATED,
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.lists(inner, max_size=3).map(Unordered)
        | st.dictionaries(WORDS, inner, min_size=1, max_size=3)
        | st.dictionaries(st.integers(0, 9), inner, min_size=1, max_size=3)
    ),
    max_leaves=8,
)


@given(VALUES)
def test_a_value_survives_tla(value):
    assert itf.encode(values.parse(values.unparse(value))) == itf.encode(value)


@given(VALUES)
def test_a_value_survives_itf(value):
    assert values.unparse(itf.decode(json.loads(json.dumps(itf.encode(value))))) == values.unparse(value)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ('[phrase |-> "reads pte[0]"]', {"phrase": "reads pte[0]"}),
        ("[ a |->\n  1..2,\n  b |-> <<>> ]", {"a": [1, 2], "b": []}),
        ("(<<1, 2>> :> {} @@ <<2, -1>> :> {TRUE})", {(1, 2): [], (2, -1): [True]}),
    ],
)
def test_a_value_as_tlc_prints_it(text, value):
    assert values.parse(text) == value


def test_equal_records_are_not_one_object():
    first, second = values.parse("<<[a |-> 1], [a |-> 1]>>")
    first["a"] = 2
    assert (second, values.parse("[a |-> 1]")) == ({"a": 1}, {"a": 1})


@pytest.mark.parametrize("text", ["", "[a |-> ", "<<1 2>>", "([a |-> 1] :> 2)", '"\\q"', "1 1"])
def test_what_is_no_value_is_no_answer(text):
    with pytest.raises(NoAnswer):
        values.parse(text)


@pytest.mark.parametrize(
    ("states", "typed"),
    [
        ([True], "Bool"),
        ([set(), {"x"}], "Set(Str)"),
        ([{}, {(1, "x"): [2]}], "(<<Int, Str>> -> Seq(Int))"),
        ([{"on": True, "at": []}, {"at": [{1}], "on": False}], "{ on: Bool, at: Seq(Set(Int)) }"),
        ([1, "none"], "a"),
        ([{"page 0": 1}], "a"),
        ([{"x": 1}, {"y": 1}], "a"),
    ],
)
def test_a_trace_names_the_type_of_each_variable(states, typed):
    steps = [TraceStep("", "", "", {"x": itf.encode(value)}) for value in states]
    assert itf.dump(Trace("", "", steps))["#meta"]["varTypes"] == {"x": typed}
