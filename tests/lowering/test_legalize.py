"""Vectors, the `llvm` and `index` dialects, globals, atomics, indirect calls, libm and printing."""

import math
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import tanoak
from running import compiled, module_of, on_both_backends, run
from tanoak.dialects.text import print_module
from tanoak.passes.source.legalize import libm

PROGRAMS = {
    name: (Path(__file__).parent / "programs" / f"{name}.mlir").read_text()
    for name in ("vectors", "llvm", "state")
}
X = 0.75

MLIR_OPT, MLIR_RUNNER = map(shutil.which, ("mlir-opt-22", "mlir-runner-22"))
needs_mlir = pytest.mark.skipif(not (MLIR_OPT and MLIR_RUNNER), reason="MLIR 22 is not installed")

MAIN = f"""
func.func @main() {{
  %x = arith.constant {X} : f32
  %y = func.call @f(%x) : (f32) -> f32
  vector.print %y : f32
  return
}}"""
TO_LLVM = (
    "--lower-vector-mask --lower-vector-multi-reduction --convert-vector-to-scf --lower-affine "
    "--convert-scf-to-cf --convert-vector-to-llvm --convert-to-llvm --reconcile-unrealized-casts"
)


def output_of(*command, text):
    done = subprocess.run(command, input=text, capture_output=True, text=True, timeout=100)
    assert done.returncode == 0, done.stderr
    return done.stdout


def printed_by_mlir(text):
    libraries = Path(MLIR_RUNNER).resolve().parents[1] / "lib"
    utilities = f"--shared-libs={min(libraries.glob('libmlir_c_runner_utils.so*'))}"
    lowered = output_of(MLIR_OPT, *TO_LLVM.split(), text=text)
    return output_of(MLIR_RUNNER, "--entry-point-result=void", utilities, text=lowered)


@needs_mlir
@pytest.mark.parametrize("name", PROGRAMS)
def test_a_program_prints_what_it_does_under_mlir(name, capfd):
    """It is read in the generic form, and MLIR reads the custom form that Tanoak prints of it."""
    generic = output_of(MLIR_OPT, "--mlir-print-op-generic", text=PROGRAMS[name] + MAIN)
    expected = printed_by_mlir(print_module(module_of(PROGRAMS[name] + MAIN)))
    for text, backend in ((generic, "interpreter"), (PROGRAMS[name] + MAIN, "native")):
        run(text, "main", backend=backend)
        assert capfd.readouterr().out == expected


@pytest.mark.parametrize("mode", ["gradient", "differentiate"])
@pytest.mark.parametrize("name", PROGRAMS)
def test_a_derivative_matches_finite_differences(name, mode):
    text = PROGRAMS[name]
    if name != "llvm":  # Its offsets are in bytes.
        text = text.replace("f32", "f64")
    f, step = compiled(text, "f"), 2**-7 if name == "llvm" else 2**-20
    expected = (f(X + step) - f(X - step)) / (2 * step)
    assert run(text, "f", X, **{mode: "x"}) == pytest.approx(expected, rel=20 * step**2 + 1e-7)


def test_vectors_are_arguments_results_and_tangents():
    text = """
    !V = vector<2xf64>
    func.func private @square(%v: !V) -> !V {
      %r = arith.mulf %v, %v : !V
      return %r : !V
    }
    func.func @f(%v: !V) -> (!V, !ad.derivative<!V, !V>) {
      %y, %dy = ad.jvp @square(%v) wrt [0] along(%v) : (!V, !V) -> (!V, !V)
      %all = ad.gradient @square(%v) wrt [0] : (!V) -> !ad.derivative<!V, !V>
      return %dy, %all : !V, !ad.derivative<!V, !V>
    }"""
    assert [each.tolist() for each in run(text, "f", [1, 3])] == [[2, 18], [[2, 0], [0, 6]]]


# Printing

PRINTING = """
func.func private @loud(%x: f64) -> f64 {
  vector.print %x : f64
  %y = math.sqrt %x : f64
  return %y : f64
}
func.func @scalar(%x: f64) -> f64 {
  %y = func.call @loud(%x) : (f64) -> f64
  return %y : f64
}
func.func @many(%x: tensor<3xf64>, %m: memref<f64>) -> tensor<3xf64> {
  %k = memref.load %m[] : memref<f64>
  %root = func.call @loud(%k) : (f64) -> f64
  memref.store %root, %m[] : memref<f64>
  %roots = tensor.splat %root : tensor<3xf64>
  %y = arith.mulf %x, %roots : tensor<3xf64>
  return %y : tensor<3xf64>
}
func.func @nested(%x: f64) -> tuple<f64, f64> {
  %slope = ad.gradient @loud(%x) wrt [0] : (f64) -> f64
  %pair = agg.make(%slope, %x) : (f64, f64) -> tuple<f64, f64>
  return %pair : tuple<f64, f64>
}"""


@pytest.mark.parametrize("mode", ["gradient", "differentiate"])
@pytest.mark.parametrize(
    ("entry", "arguments"), [("scalar", [4]), ("many", [[1, 2, 3], 4]), ("nested", [4])]
)
def test_a_derivative_prints_once(entry, arguments, mode, capfd):
    run(PRINTING, entry, *arguments, **{mode: "x"})
    assert capfd.readouterr().out == "4\n"


def test_a_loaded_function_prints_once_for_its_value_and_jacobian(tmp_path, capfd):
    (path := tmp_path / "printing.mlir").write_text(PRINTING)
    value, slope = tanoak.value_and_grad(tanoak.load(path).nested)(4.0)
    assert (value, slope, capfd.readouterr().out) == ([0.25, 4], [-1 / 32, 1], "4\n")


# Globals and atomics

COUNTER = """
memref.global @product : memref<f64> = dense<1.0>
func.func @scale(%x: f64) -> (f64, f64) {
  %cell = memref.get_global @product : memref<f64>
  %old = memref.generic_atomic_rmw %cell[] : memref<f64> {
  ^update(%now: f64):
    %next = arith.mulf %now, %x : f64
    memref.atomic_yield %next : f64
  }
  %new = memref.load %cell[] : memref<f64>
  return %old, %new : f64, f64
}
func.func @f(%x: f64) -> (f64, f64) {
  %a, %b = func.call @scale(%x) : (f64) -> (f64, f64)
  %slopes = ad.gradient @scale(%x) wrt [0] : (f64) -> tuple<f64, f64>
  %slope = agg.get %slopes[1] : tuple<f64, f64> -> f64
  %c, %d = func.call @scale(%x) : (f64) -> (f64, f64)
  return %slope, %d : f64, f64
}"""


def test_a_request_writes_a_global_once_and_each_call_starts_afresh():
    f = compiled(COUNTER, "f")
    assert f(2) == f(2) == [2, 8]
    assert run(COUNTER, "f", 2, gradient="x") == [1, 12]


def test_a_rule_cannot_hide_a_global():
    rule = """
    func.func private @pull(%x: f64, %a: f64, %b: f64) -> f64 { return %a : f64 }
    ad.rule @scale { vjp = @pull }"""
    with pytest.raises(tanoak.CompileError, match="@scale uses the written global @product"):
        run(COUNTER + rule, "f", 2)


def test_threads_lose_no_atomic_update():
    text = """func.func @f(%m: memref<i64>, %n: index) {
      %one = arith.constant 1 : i64
      affine.parallel (%i) = (0) to (symbol(%n)) {
        %old = memref.atomic_rmw addi %one, %m[] : (i64, memref<i64>) -> i64
      }
      return
    }"""
    run(text, "f", count := np.zeros((), np.int64), 10**6, backend="native")
    assert count == 10**6


# libm


def test_each_libm_function_has_the_slopes_of_finite_differences():
    """They are checked against the C functions themselves, which a rule keeps from being linked."""
    point = {"x": (0.6, 0.35, -1.5), "acosh": (1.6,), "lgamma": (-2.3,), "remainder": (2.3, 0.7)}
    names, declarations, calls = [*libm.OPS, *libm.PARTIALS], [], []
    for k, name in enumerate(names):
        parameters, _ = libm.OPS.get(name) or libm.PARTIALS[name]
        types = ", ".join("f64" if each == "x" else "i32" for each in parameters)
        declarations.append(f"func.func private @{name}({types}) -> f64 ATTRIBUTES({name})")
        operands = [f"%a{k}_{n}" if each == "x" else "%n" for n, each in enumerate(parameters)]
        for n, number in enumerate(point.get(name, point["x"])):
            calls.append(f"%c{k}_{n} = arith.constant {number} : f64")
            calls.append(f"%a{k}_{n} = math.fma %t, %s{n}, %c{k}_{n} : f64")
        calls.append(f"%r{k} = func.call @{name}({', '.join(operands)}) : ({types}) -> f64")
    all = f"tensor<{len(names)}xf64>"
    text = f"""{" ".join(declarations)}
    func.func @f(%t: f64) -> {all} {{
      %n = arith.constant 3 : i32
      %s0 = arith.constant 1.0 : f64
      %s1 = arith.constant -0.7 : f64
      %s2 = arith.constant 0.3 : f64
      {" ".join(calls)}
      %all = tensor.from_elements {", ".join(f"%r{k}" for k in range(len(names)))} : {all}
      return %all : {all}
    }}"""
    in_c = compiled(re.sub(r"ATTRIBUTES\((\w+)\)", r'attributes {fn.symbol = "\1"}', text), "f")
    linked = re.sub(r"ATTRIBUTES\(\w+\)", "", text)
    assert run(linked, "f", 0) == pytest.approx(in_c(0), rel=1e-15)
    expected = (in_c(1e-6) - in_c(-1e-6)) / 2e-6
    assert run(linked, "f", 0, differentiate="t") == pytest.approx(expected, rel=1e-7, abs=1e-9)


@on_both_backends
def test_lgammaf_has_a_second_derivative(backend):
    text = """
    func.func private @lgammaf(f32) -> f32
    func.func @digamma(%x: f32) -> f32 {
      %slope = ad.gradient @lgammaf(%x) wrt [0] : (f32) -> f32
      return %slope : f32
    }"""
    assert run(text, "digamma", 1, gradient="x", backend=backend) == pytest.approx(math.pi**2 / 6)


def test_a_rule_comes_before_libm():
    text = """
    func.func private @sin(f64) -> f64
    func.func private @pull(%x: f64, %seed: f64) -> f64 { return %seed : f64 }
    ad.rule @sin { vjp = @pull }
    func.func @f(%x: f64) -> f64 {
      %y = func.call @sin(%x) : (f64) -> f64
      return %y : f64
    }"""
    assert run(text, "f", 2, gradient="x") == 1


# LLVM

POINTERS = """
llvm.func @dot(%a: !llvm.ptr, %i: i64) -> f64 {
  %at = llvm.getelementptr %a[%i] : (!llvm.ptr, i64) -> !llvm.ptr, f64
  %x = llvm.load %a : !llvm.ptr -> f64
  %y = llvm.load %at : !llvm.ptr -> f64
  %xy = llvm.fmul %x, %y : f64
  llvm.return %xy : f64
}
llvm.func @address(%a: !llvm.ptr) -> i64 {
  %n = llvm.ptrtoint %a : !llvm.ptr to i64
  llvm.return %n : i64
}
llvm.func @pun(%x: f64) -> i64 {
  %one = llvm.mlir.constant(1 : i64) : i64
  %slot = llvm.alloca %one x f64 : (i64) -> !llvm.ptr
  llvm.store %x, %slot : f64, !llvm.ptr
  %n = llvm.load %slot : !llvm.ptr -> i64
  llvm.return %n : i64
}"""


@on_both_backends
def test_a_pointer_argument_is_an_array_with_bounds(backend):
    slope = compiled(POINTERS, "dot", backend, gradient="a")
    assert slope([2, 3, 5], 2).tolist() == [5, 0, 2]
    with pytest.raises(IndexError, match=":5:3"):
        slope([2, 3, 5], 3)


@on_both_backends
def test_an_unsupported_op_is_named_at_its_line(backend):
    with pytest.raises(tanoak.CompileError, match=r":10:3: error: 'llvm\.ptrtoint' is not"):
        run(POINTERS, "address", [1], backend=backend)


def test_reading_bits_as_another_type_is_a_fault():
    with pytest.raises(ValueError, match="reads memory as i64, but another type was stored"):
        run(POINTERS, "pun", 1)


FILL = """
llvm.func @fill(%p: !llvm.ptr, %byte: i8, %n: i64) -> TYPE {
  "llvm.intr.memset"(%p, %byte, %n) <{isVolatile = false}> : (!llvm.ptr, i8, i64) -> ()
  %x = llvm.load %p : !llvm.ptr -> TYPE
  llvm.return %x : TYPE
}"""


@on_both_backends
@pytest.mark.parametrize("type", ["i8", "i32", "f16", "f64"])
def test_memset_repeats_its_byte(type, backend):
    dtype = np.dtype(f"{type[0]}{int(type[1:]) // 8}")
    fill = compiled(FILL.replace("TYPE", type), "fill", backend)
    for byte in (0, 7, -69):
        assert fill([1], byte, dtype.itemsize) == np.full(8, byte, np.int8).view(dtype)[0]


def test_memset_of_several_types_must_be_to_zero():
    text = FILL.replace("TYPE", "f64").replace(
        "  %x =", "  llvm.store %n, %p : i64, !llvm.ptr\n  %x ="
    )
    text += """
llvm.func @f(%byte: i8) -> f64 {
  %n = llvm.mlir.constant(8 : i64) : i64
  %p = llvm.alloca %n x f64 : (i64) -> !llvm.ptr
  %x = llvm.call @fill(%p, %byte, %n) : (!llvm.ptr, i8, i64) -> f64
  llvm.return %x : f64
}"""
    with pytest.raises(ValueError, match="can be set only to zero, found 7"):
        run(text, "f", 7)


HINTS = """
llvm.comdat @shared { llvm.comdat_selector @square any }
llvm.func linkonce_odr @square(%x: f64, %stop: i1) -> f64 comdat(@shared::@square) {
  llvm.intr.experimental.noalias.scope.decl
    #llvm.alias_scope<id = distinct[1]<>, domain = <id = distinct[0]<>>>
  llvm.cond_br %stop, ^stop, ^go
^stop:
  llvm.intr.trap
  llvm.unreachable
^go:
  %y = scf.execute_region -> f64 no_inline {
    %xx = llvm.fmul %x, %x : f64
    scf.yield %xx : f64
  }
  llvm.return %y : f64
}"""


@pytest.mark.parametrize("form", ["custom", pytest.param("generic", marks=needs_mlir)])
def test_hints_do_nothing_and_a_trap_is_a_fault(form):
    text = print_module(module_of(HINTS))
    if form == "generic":
        text = output_of(MLIR_OPT, "--mlir-print-op-generic", text=text)
    slope = compiled(text, "square", "interpreter", gradient="0")
    assert slope(3, False) == 6
    with pytest.raises(AssertionError, match="a trap was reached"):
        slope(3, True)
