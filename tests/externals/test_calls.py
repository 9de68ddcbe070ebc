"""Functions with no body: C's by each convention, SciPy's capsules, and Python's."""

import ctypes
import math
import re
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import scipy.special
import tanoak
from outside_tools import VALGRIND, needs, output_of
from running import assert_close, module_of, run
from tanoak.dialects.text import print_module
from tanoak.tools.opt import main

PROGRAMS = Path(__file__).with_name("programs")
SOURCE = (PROGRAMS / "externals.mlir").read_text(encoding="utf-8")

WAYS = {
    "source": {"backend": "interpreter"},
    "core": {"backend": "interpreter", "passes": ["lower-to-native"]},
    "native": {"backend": "native"},
}
every_way = pytest.mark.parametrize("way", WAYS.values(), ids=WAYS)
pytestmark = needs("cc")

X = 0.5
BELL = math.exp(X * X) * np.array([1, 2 * X, 2 + 4 * X**2, 12 * X + 8 * X**3])


@pytest.fixture(scope="module", autouse=True)
def routines(tmp_path_factory):
    library = tmp_path_factory.mktemp("externals") / "routines.so"
    output_of("cc", "-shared", "-fPIC", PROGRAMS / "routines.c", "-o", library, "-lm")
    ctypes.CDLL(str(library), ctypes.RTLD_GLOBAL)


def only(entry):
    """So that a pipeline does not compile the other functions."""
    return re.sub(rf"func\.func @(?!{entry}\()", "func.func private @", SOURCE)


@every_way
@pytest.mark.parametrize(
    ("entry", "arguments", "expected"),
    [
        ("bell", [X], BELL[0]),
        ("views", [1.5], (9 - 3) * 4.5),
        ("flipped", [], [-7, [[3, 4, 5], [0, 1, 2]], 0.5]),
        ("count", [[{"weight": 2.0, "count": -5}]], [{"weight": 2.0, "count": -3}]),
        ("ticks_between", [], 2),
    ],
)
def test_c_takes_and_gives_memrefs(entry, arguments, expected, way):
    assert_close(run(only(entry), entry, *arguments, **way), expected)


@pytest.mark.parametrize("backend", ["interpreter", "native"])
@pytest.mark.parametrize("order", [1, 2, 3])
def test_a_rule_holds_at_every_order(order, backend):
    assert run(SOURCE, f"bell_{order}", X, backend=backend) == pytest.approx(BELL[order])


KERNEL = (PROGRAMS / "kernel.mlir").read_text(encoding="utf-8")


@pytest.mark.parametrize("left_out", ["jvp = @sin_jvp, ", ", vjp = @sin_vjp"])
@pytest.mark.parametrize("inner", ["forward", "reverse"])
@pytest.mark.parametrize("outer", ["differentiate", "gradient"])
def test_a_routine_that_writes_its_output_has_a_rule(left_out, inner, outer):
    source = KERNEL.replace(left_out, "")
    backend = "native" if (inner, outer) == ("reverse", "gradient") else "interpreter"
    found = run(source, f"wave_{inner}", X, backend=backend, **{outer: "0"})
    assert found == pytest.approx(2 * math.cos(X) - X * math.sin(X))


def test_a_ruled_kernel_runs_in_place_but_has_no_derivative_there():
    assert run(KERNEL, "in_place", X, backend="native") == math.sin(X)
    with pytest.raises(ValueError, match="write memory that overlaps another argument"):
        run(KERNEL, "in_place", X, gradient="0")


def test_declared_effects_survive_printing():
    printed = print_module(module_of(print_module(module_of(SOURCE))))
    assert "@ramp(i32 {fn.by_reference}, f64 {fn.by_reference}, memref<?xf64>)" in printed


def test_constants_from_c_need_no_rule_at_the_second_order():
    assert run(SOURCE, "rising_1", X, gradient="0") == pytest.approx(6 * X + 6)


@every_way
def test_returning_an_argument_is_an_error(way):
    with pytest.raises(ValueError, match="must not return the memory that it is given"):
        run(only("same"), "same", [1.0], **way)


@pytest.mark.parametrize("mode", ["gradient", "differentiate"])
@pytest.mark.parametrize(("entry", "callee"), [("views", "c_ramp"), ("bell", "c_exp")])
def test_a_derivative_through_memory_needs_a_rule(entry, callee, mode):
    source = SOURCE.replace("ad.rule", "// ad.rule")
    with pytest.raises(tanoak.CompileError, match=rf":\d+:\d+: error: '@{callee}' has no body"):
        run(source, entry, X, **{mode: "0"})


def test_c_cannot_write_a_read_only_array(tmp_path):
    (tmp_path / "fill.mlir").write_text(
        SOURCE
        + """func.func @fill(%m: !V, %n: i32, %x: f64) {
          func.call @ramp(%n, %x, %m) : (i32, f64, !V) -> ()
          func.return
        }"""
    )
    fill, array = tanoak.load(tmp_path / "fill.mlir").fill, np.zeros(3)
    fill(array, 3, 2.0)
    array.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        fill(array, 3, 5.0)
    assert array.tolist() == [0, 2, 4]


DRIVER = r"""
#include <stdio.h>
#include "bell.h"
int main(void) {
  double third;
  tanoak_context *context = tanoak_context_new();
  int status = tk_bell_3(context, 0.5, &third);
  tanoak_context_free(context);
  printf("%d %.17g\n", status, third);
}
"""


@needs("valgrind")
def test_an_exported_object_calls_c_and_frees_what_it_gives(tmp_path):
    for target, name in [("header", "bell.h"), ("object", "bell.o")]:
        command = [str(PROGRAMS / "externals.mlir"), "-t", f"{target}{{entries=bell_3}}"]
        assert main([*command, "-o", str(tmp_path / name)]) == 0
    (tmp_path / "main.c").write_text(DRIVER)
    sources = tmp_path / "main.c", tmp_path / "bell.o", PROGRAMS / "routines.c"
    output_of("cc", *sources, "-o", tmp_path / "main", "-lm", "-lpthread")
    status, third = output_of(*VALGRIND, tmp_path / "main").split()
    assert (int(status), float(third)) == (0, pytest.approx(BELL[3]))


@needs("mlir-opt-22", "mlir-translate-22")
def test_upstream_output_calls_c(tmp_path):
    from tanoak.backend.target import host_target, object_code

    source = only("(?:views|bell_1)")
    passes = ["--convert-scf-to-cf", "--convert-to-llvm", "--reconcile-unrealized-casts"]
    upstream = print_module(module_of(source, ["lower-to-upstream"]))
    text = output_of(
        "mlir-translate-22",
        "--mlir-to-llvmir",
        input=output_of("mlir-opt-22", *passes, input=upstream),
    )
    (tmp_path / "up.o").write_bytes(object_code(text, 1, host_target()))
    output_of("cc", "-shared", "-fPIC", tmp_path / "up.o", "-o", tmp_path / "up.so")
    library = ctypes.CDLL(str(tmp_path / "up.so"))
    of_one_double = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_double)
    assert of_one_double(("views", library))(1.5) == 27
    assert of_one_double(("bell_1", library))(X) == pytest.approx(BELL[1])


def calling(declaration):
    """A module whose `@f` passes its arguments to `@g`, which has this signature and attributes."""
    inputs, outputs = re.match(
        r"\((.*?)\) -> \((.*?)\)", re.sub(r" ?\{.*?\}", "", declaration)
    ).groups()
    types = re.findall(r"memref<.*?>+|\w+", inputs)
    names = ", ".join(f"%a{n}" for n in range(len(types)))
    results = ", ".join(f"%r{n}" for n in range(len(re.findall(r"memref<.*?>+|\w+", outputs))))
    return f"""
    func.func private @g{declaration}
    func.func @f({", ".join(f"%a{n}: {type}" for n, type in enumerate(types))}) -> ({outputs}) {{
      {results} = func.call @g({names}) : ({inputs}) -> ({outputs})
      func.return {results} : {outputs}
    }}"""


@every_way
def test_a_capsule_is_chosen_by_its_signature(way):
    jv = 'attributes {fn.capsule = "scipy.special.cython_special.jv"}'
    real = run(calling(f"(f64, f64, i32) -> (f64) {jv}"), "f", 1.5, 2.0, 0, **way)
    both = run(calling(f"(f64, f64, f64, i32) -> (f64, f64) {jv}"), "f", 1.5, 2.0, 1.0, 0, **way)
    assert (real, complex(*both)) == (scipy.special.jv(1.5, 2), scipy.special.jv(1.5, 2 + 1j))


@every_way
def test_blas_takes_numbers_by_reference(way):
    count, vector = "i32 {fn.by_reference}", 'memref<?xf32> {bufferization.access = "read"}'
    attributes = 'llvm.bareptr, fn.capsule = "scipy.linalg.cython_blas.snrm2"'
    source = calling(f"({count}, {vector}, {count}) -> (f32) attributes {{{attributes}}}")
    assert run(source, "f", 2, [3, 100, 4], 2, **way) == 5


def scale_rows(matrix, factors, flag):
    if not flag:
        factors[0] = 0
    matrix *= factors[:, None]
    return matrix.size, matrix.max()


@every_way
def test_python_gets_views_and_its_exceptions_pass(way, monkeypatch):
    monkeypatch.setitem(sys.modules, "user_routines", SimpleNamespace(scale_rows=scale_rows))
    inputs = 'memref<?x?xf32>, memref<?xi64> {bufferization.access = "read"}, i1'
    source = calling(
        f'({inputs}) -> (i32, f32) attributes {{fn.python = "user_routines:scale_rows"}}'
    )
    assert run(source, "f", [[1, 2], [3, 4]], [10, -1], True, **way) == [4, 20]
    with pytest.raises(ValueError, match="read-only"):
        run(source, "f", [[1, 2], [3, 4]], [10, -1], False, **way)


def sum_of(small, large, half, flag):
    assert list(map(type, (small, large, half, flag))) == [int, int, float, bool]
    return small + large + half + flag


@every_way
def test_python_gets_numbers_of_each_kind(way, monkeypatch):
    monkeypatch.setitem(sys.modules, "user_routines", SimpleNamespace(sum_of=sum_of))
    source = calling('(i8, i64, f32, i1) -> (f64) attributes {fn.python = "user_routines:sum_of"}')
    assert run(source, "f", -30, 2**40, 0.5, True, **way) == 2**40 - 28.5


def test_python_is_called_from_the_threads_of_a_parallel_loop():
    source = """
    func.func private @root(index) -> index attributes {fn.python = "math:isqrt", fn.pure}
    func.func @f(%first: index, %end: index) -> index {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %sum = scf.parallel (%i) = (%first) to (%end) step (%c1) init (%c0) -> index {
        %r = func.call @root(%i) : (index) -> index
        scf.reduce(%r : index) {
        ^bb0(%a: index, %b: index):
          %c = arith.addi %a, %b : index
          scf.reduce.return %c : index
        }
      }
      func.return %sum : index
    }"""
    assert run(source, "f", 0, 3000, backend="native") == sum(map(math.isqrt, range(3000)))
    with pytest.raises(ValueError, match="nonnegative"):
        run(source, "f", -2000, 10, backend="native")


@pytest.mark.parametrize("backend", ["interpreter", "native"])
@pytest.mark.parametrize(
    ("declaration", "message"),
    [
        ("(f64) -> (memref<2xf64>)", "needs 'llvm.emit_c_interface' to give a memref"),
        ("(f64) -> (f64) attributes {llvm.bareptr, llvm.emit_c_interface}", "cannot have both"),
        ('(f64) -> (f64) attributes {fn.symbol = "c_exp"}', "give it 'llvm.emit_c_interface'"),
        ("(f64) -> (f64) attributes {fn.symbol = 3}", "needs a string for 'fn.symbol'"),
        ('(f64) -> (f64) attributes {fn.python = "math:absent"}', "cannot import 'math:absent'"),
        ('(f64) -> (f64) attributes {fn.capsule = "math.sin"}', "exports no C function 'sin'"),
        (
            '(f64) -> (f64) attributes {fn.capsule = "scipy.special.cython_special.jv"}',
            "these types do not fit",
        ),
    ],
)
def test_a_call_that_cannot_be_made_is_a_located_error(declaration, message, backend):
    with pytest.raises(tanoak.CompileError, match=rf":\d+:\d+: error: .*{re.escape(message)}"):
        run(calling(declaration), "f", 1.0, backend=backend)
