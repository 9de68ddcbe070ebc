"""Plain values against types, and as JSON."""

import json
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from running import assert_close, module_of
from tanoak.boundary.plain.json_text import _format_deep, _Reader, format_json, parse_json
from tanoak.boundary.plain.validation import Parameters
from tanoak.diagnostics import UsageError
from tanoak.dialects.symbols import Symbols

NIL = {"Nil": []}
POINT, LIST = "!agg.struct<@Point>", "!adt.data<@List>"


def checked(value, type):
    symbols = Symbols(
        module_of(f"""
        agg.struct @Point {{ x: f64, y: f64 }}
        adt.data @List {{ Nil, Cons(f64, {LIST}) }}
        adt.data @Tree {{ Leaf, Node(!adt.data<@Tree>, !adt.data<@Tree>) }}
        func.func @f(%v: {type}) {{ func.return }}""")
    )
    return Parameters(symbols.function("f"), symbols).normalise([value])[0]


def test_values_are_normalised():
    assert repr(checked({"y": 2, "x": np.float32(1)}, POINT)) == "{'x': 1.0, 'y': 2.0}"
    assert repr(checked((np.int8(-128), np.True_), "tuple<i8, i1>")) == "[-128, True]"
    assert checked([[1, 2]], "tensor<?x2xf32>").dtype == np.float32
    assert checked([], "tensor<?x3x?xi16>").shape == (0, 3, 0)
    assert checked(2, "tensor<f64>").shape == ()
    memory = np.zeros(3)
    assert checked(memory, "memref<?xf64>") is memory


@pytest.mark.parametrize(
    ("value", "type", "message"),
    [
        (1.0, "i64", "v: expected an integer (i64), found 1.0"),
        (1, "i1", "v: expected true or false"),
        (128, "i8", "v: expected an integer from -128 to 127"),
        (-1, "ui8", "v: expected an integer from 0 to 255"),
        (10**400, "f64", "v: expected a number that fits f64"),
        (None, "!agg.string", "v: expected a string, found null"),
        ([1], "tuple<f64, f64>", "v: expected an array of 2"),
        ({"x": 1}, POINT, "v.y: this field of !agg.struct<@Point> is missing"),
        ({"x": 1, "y": 2, "yy": 3}, POINT, "has no field 'yy'; did you mean 'y'"),
        ([[{"x": 1, "y": "2"}]], f"tensor<1x?x{POINT}>", "v[0][0].y: expected a number"),
        ({"Cons": [1, {"Nill": []}]}, LIST, "v.Cons[1]: !adt.data<@List> has no constructor"),
        ({"Cons": [1]}, LIST, "v.Cons: expected an array of 2"),
        ("Nil", LIST, 'as in {"Nil": [...]}, found a string'),
        ([[1, 2], [3]], "tensor<?x?xf64>", "v[1]: expected an array of 2"),
        ([1, 2], "tensor<?x?xf64>", "v[0]: expected an array"),
        ([[1, 2], [3, False]], "tensor<2x2xf64>", "v[1][1]: expected a number"),
        (np.zeros((2, 2)), "tensor<2x3xf64>", "found an array of float64 with shape [2, 2]"),
        (np.zeros(2), "tensor<?xi64>", "found an array of float64"),
        (np.array([1, 300]), "tensor<?xi8>", "v[1]: expected an integer from"),
        (np.zeros(2, np.float32), "memref<?xf64>", "to be written in place"),
        (1, "!fn.closure<() -> ()>", "cannot be passed from outside"),
    ],
)
def test_wrong_values_are_named_by_path(value, type, message):
    with pytest.raises(UsageError, match=re.escape(message)):
        checked(value, type)


def test_a_cycle_is_refused_and_sharing_is_not():
    cell = {"Cons": [1.0, NIL]}
    assert_close(checked([cell, cell], f"tuple<{LIST}, {LIST}>"), [cell, cell])
    cell["Cons"][1] = {"Cons": [2.0, cell]}
    with pytest.raises(ValueError, match="contains itself"):
        checked(cell, LIST)


def test_exponential_sharing_is_refused(monkeypatch):
    monkeypatch.setattr("tanoak.boundary.plain.validation._MOST_REPEATS", 1000)
    tree = {"Leaf": []}
    for _ in range(60):
        tree = {"Node": [tree, tree]}
    with pytest.raises(UsageError, match="shared parts occur more than"):
        checked(tree, "!adt.data<@Tree>")


def test_long_lists():
    text = '{"Cons": [1.5, ' * 26_000 + '{"Nil": []}' + "]}" * 26_000
    assert format_json(checked(parse_json(text), LIST)) == text


def test_long_paths_are_shortened():
    text = '{"Cons": [1.5, ' * 100 + '{"Nul": []}' + "]}" * 100
    with pytest.raises(UsageError, match=r"^error: .{0,80}\(\d+ more\).{0,120}'Nul'"):
        checked(parse_json(text), LIST)


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=2), inner),
    max_leaves=8,
)


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(JSON, st.integers(0, 50), st.sampled_from(["", *'[]{},:"1 ']))
def test_json_agrees_with_the_standard_library(value, at, inserted):
    assert _format_deep(value) == json.dumps(value, ensure_ascii=False)
    text = json.dumps(value, indent=1)
    assert repr(_Reader(text).read()) == repr(value)
    damaged = text[:at] + inserted + text[at + 1 :]
    try:
        expected = json.loads(damaged)
    except ValueError:
        with pytest.raises(UsageError, match="not JSON"):
            parse_json(damaged)
    else:
        assert repr(_Reader(damaged).read()) == repr(expected)


def test_json_errors_have_a_position():
    with pytest.raises(UsageError, match="key 'a' is repeated at line 2"):
        parse_json('{"a": 1,\n"a": 2}')
