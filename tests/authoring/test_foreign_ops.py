"""Ops of another package, from the text to the machine code."""

import runpy
from math import e, exp
from pathlib import Path

import numpy as np
import pytest
import tanoak
from running import assert_close, on_both_backends, run
from tanoak.authoring import CompileError, lowers, register_derivative, register_dialect
from tanoak.testing import check_derivatives, check_pass
from tanoak.tools.run import main
from xdsl.dialects import math

PROGRAMS = Path(__file__).parent / "programs"
FILE = PROGRAMS / "foreign.mlir"
SOURCE = FILE.read_text()


@pytest.fixture(autouse=True)
def ops():
    names = runpy.run_path(PROGRAMS / "ops.py")
    register_dialect(names["EXT"])
    return names


@on_both_backends
@pytest.mark.parametrize("mode", ["gradient", "differentiate"])
def test_a_rule_that_emits_its_op_serves_the_third_order(backend, mode):
    assert_close(run(SOURCE, "curvature", 0.5, backend=backend, **{mode: "x"}), 8 * e)


@on_both_backends
def test_tensors_mix_rules_and_lowerings(backend):
    found = run(SOURCE, "tensors", [0.0, 1.0], 3.0, backend=backend, gradient="x,k")
    assert_close(found, [[9.0, 9 * e], 6 * (1 + e)])


def test_every_nesting_on_tensors():
    check_derivatives(SOURCE, "tensors", [[0.3, -1.0], 2.0], backend="native")


@on_both_backends
def test_a_scalar_operand_serves_every_element_at_its_width(backend):
    found = run(SOURCE, "narrow", [0.0, 1.0], 2.0, backend=backend)
    assert found.dtype == np.float32
    assert_close(found, [2.0, 2 * e], rel=1e-6)


def test_each_stage_keeps_the_result():
    passes = [
        "expand-requests",
        "lower-to-core",
        "differentiate",
        "optimize-loops",
        "lower-to-native",
    ]
    assert_close(check_pass(SOURCE.split("// The sum")[0], passes, "curvature", [0.5]), 4 * e)


def test_the_rule_wins_over_the_lowering():
    assert run(SOURCE, "round", 2.75, backend="native") == 3
    assert run(SOURCE, "round_slope", 2.75, backend="native") == 2.75**2
    assert run(SOURCE, "round_slope", 2.75, backend="native", gradient="x") == 5.5


def test_a_lowering_may_call_the_c_library():
    assert_close(run(SOURCE, "gamma", [4.0, 6.0], backend="native"), [6.0, 120.0])


def test_a_rule_is_needed_only_on_a_differentiated_path():
    assert run(SOURCE, "opaque_factor", 2.0, -3.0, gradient="x") == 3


@pytest.mark.parametrize(
    ("name", "type", "options", "message"),
    [
        ("opaque", "f64", {"gradient": "x"}, "has no derivative rule"),
        ("opaque", "tensor<2xf64>", {"differentiate": "x"}, "has no derivative rule"),
        ("unlowered", "f64", {}, "has no lowering"),
        ("unlowered", "tensor<2xf64>", {}, "has no lowering"),
        ("unlowered", "f64", {"backend": "interpreter"}, "not supported by the interpreter"),
        ("branching", "f64", {"gradient": "x"}, "cannot branch on a Term"),
        ("itself", "f64", {}, "emits that op again"),
        ("ping", "f64", {}, "without end"),
        ("mistyped", "f64", {}, r"must return values of types \[f64\], found \[index\]"),
        ("unlisted", "f64", {}, "found no list"),
        ("binary", "f64", {"gradient": "x"}, "is for 2 operands and one result, found 1 and 1"),
    ],
)
def test_what_is_missing_or_wrong_is_an_error_at_the_op(name, type, options, message):
    source = f"""func.func @f(%x: {type}) -> {type} {{
      %y = ext.{name}(%x) : ({type}) -> {type}
      func.return %y : {type}
    }}"""
    argument = 1.0 if type == "f64" else [1.0, 2.0]
    with pytest.raises(CompileError, match=f"^<text>:2:7: error: .*{message}"):
        run(source, "f", argument, **{"backend": "native", **options})


def test_a_built_in_op_keeps_its_derivative():
    with pytest.raises(TypeError, match="is built in"):
        register_derivative(math.ExpOp, lambda x, y: 0)


def test_a_loaded_file_needs_no_packaging(capsys):
    options = ["--entry=growth", "--gradient=x", "--args=[0]", f"--load={PROGRAMS / 'ops.py'}"]
    assert main([str(FILE), *options]) == 0
    assert capsys.readouterr().out == "2.0\n"


def test_load_differentiates_and_never_reuses_a_stale_lowering(ops):
    assert_close(tanoak.grad(tanoak.load(FILE).growth)(1.0), 2 * exp(2))
    assert tanoak.load(FILE).round(2.75) == 3
    lowers(ops["Round"])(lambda emit, op: [emit.apply(math.FloorOp, *op.inputs)])
    assert tanoak.load(FILE).round(2.75) == 2


def test_inside_a_checkpointed_loop():
    assert_close(run(SOURCE, "iterated", 0.0, backend="native", gradient="x"), 2 + e)


def test_inside_a_linalg_body():
    found = run(SOURCE, "mapped", [0.0, 0.5], backend="native", gradient="x")
    assert_close(found, [[2.0, 0.0], [0.0, 2 * e]])
