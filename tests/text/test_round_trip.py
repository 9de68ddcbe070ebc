"""What is printed reads back as the same module."""

import math
import struct
from pathlib import Path

import pytest
from tanoak.diagnostics import CompileError
from tanoak.dialects import ad, adt, agg, fn
from tanoak.dialects.text import parse_module, print_module, read_module
from tanoak.dialects.upstream.func import parameter_names
from tanoak.passes.pipeline import run_passes

EVERY_OP = Path(__file__).parent / "programs" / "every-op.mlir"

in_both_forms = pytest.mark.parametrize("generic", [False, True], ids=["custom", "generic"])


def reread(text, generic=False):
    return parse_module(print_module(parse_module(text), generic))


def outline(module):
    """All but the names and locations."""
    return [(op.name, op.properties, op.attributes, op.result_types) for op in module.walk()]


def test_the_sample_has_every_op():
    used = {op.name for op in read_module(EVERY_OP).walk()}
    assert {op.name for each in (agg.Agg, adt.Adt, fn.Fn, ad.Ad) for op in each.operations} <= used


@in_both_forms
@pytest.mark.parametrize("locations", [False, True])
def test_every_op(generic, locations):
    module = read_module(EVERY_OP)
    again = parse_module(print_module(module, generic, locations))
    assert outline(again) == outline(module)
    assert print_module(again) == print_module(module)
    run_passes(again, ["type-check"])


@in_both_forms
def test_parameters_keep_their_spellings(generic):
    text = "func.func @f(%x_1: f64, %x: f64, %x_1_2: f64, %größe: f64, %0: f64) { func.return }"
    (function,) = reread(text, generic).ops
    assert parameter_names(function) == ["x_1", "x", "x_1_2", "größe", None]


def test_a_parameter_that_prints_as_spelt_needs_no_attribute():
    assert "ad.name" not in print_module(parse_module("func.func @f(%x: f64) { func.return }"))


@in_both_forms
def test_names_and_strings_in_any_script(generic):
    text = r"""
        agg.struct @Größe { 長さ: f64 }
        adt.data @"naïve type" { Été }
        %s = agg.string "zo\C3\AB 🌳 \00\0D"
    """
    record, data, string = reread(text, generic).ops
    assert (record.sym_name.data, record.fields.data[0].label.data) == ("Größe", "長さ")
    assert (data.sym_name.data, data.constructors.data[0].label.data) == ("naïve type", "Été")
    assert string.value.data == "zoë 🌳 \0\r"


@in_both_forms
@pytest.mark.parametrize(
    ("literal", "values"),
    [
        ("[0.0, -0.0]", [0.0, -0.0]),
        ("[0x7FF0000000000000, 123456789012.0]", [math.inf, 123456789012.0]),
        ("0xFFF0000000000000", [-math.inf, -math.inf]),
    ],
)
def test_dense_floats(generic, literal, values):
    (op,) = reread(f"%t = arith.constant dense<{literal}> : tensor<2xf64>", generic).ops
    assert op.value.data.data == struct.pack("<2d", *values)


@pytest.mark.parametrize(
    ("literal", "value"),
    [
        ("0.1", 0.1),
        ("1.0e-30", 1e-30),
        ("0xC000C000000000000000", -3.0),
        ("0x7FFF8000000000000000", math.inf),
    ],
)
def test_f80_literals(literal, value):
    (op,) = reread(f"%x = arith.constant {literal} : f80").ops
    assert op.value.value.data == value


def test_line_endings_tabs_and_a_byte_order_mark(tmp_path):
    clean = EVERY_OP.read_text(encoding="utf-8")
    messy = tmp_path / "messy.mlir"
    messy.write_bytes(clean.replace("\n", "\r\n").replace("  ", "\t").encode("utf-8-sig"))
    assert print_module(read_module(messy)) == print_module(parse_module(clean))


def test_bytes_that_are_not_text(tmp_path):
    path = tmp_path / "latin.mlir"
    path.write_bytes("\n// zoë".encode("latin-1"))
    with pytest.raises(CompileError, match=r"latin.mlir:2:6: error: the file is not UTF-8"):
        read_module(path)


def nested_ifs(depth):
    return f"func.func @f(%c: i1) {{ {'scf.if %c { ' * depth} {'}' * depth} func.return }}"


def test_deep_regions():
    module = reread(nested_ifs(400))
    run_passes(module, ["type-check"])
    assert print_module(module).count("scf.if") == 400


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (nested_ifs(5000), "nested more than 1000 deep"),
        (f"!t = {'tuple<' * 5000}", "nested more than 1000 deep"),
        (f"#a = {'[' * 5000}", "nested more than 1000 deep"),
        (f"#a = #adt.patterns<{'S(' * 5000}", "nested more than 1000 deep"),
        (f"#a = dense<{'[' * 100_000}", "nested too deeply"),
        (
            "!t0 = f64 " + " ".join(f"!t{i + 1} = tuple<!t{i}, !t{i}>" for i in range(60)),
            "expands to more than",
        ),
    ],
    ids=["regions", "types", "attributes", "patterns", "literals", "aliases"],
)
def test_past_the_limits(text, message):
    with pytest.raises(CompileError, match=rf"<text>:1:\d+: error: .*{message}"):
        parse_module(text)
