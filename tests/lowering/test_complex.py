"""The `complex` dialect, against NumPy's functions and their derivatives in closed form."""

import cmath
import json

import numpy as np
import pytest
import tanoak
from running import assert_close, compiled, module_of, on_both_backends, run
from tanoak.boundary.plain.json_text import format_json
from tanoak.testing import check_derivatives

C = "complex<f64>"

HOLOMORPHIC = {  # The op, its function and its derivative.
    "neg %z": (lambda z: -z, lambda z: -1),
    "add %z, %w": (lambda z: z + W, lambda z: 1),
    "sub %w, %z": (lambda z: W - z, lambda z: -1),
    "mul %z, %z": (lambda z: z * z, lambda z: 2 * z),
    "div %w, %z": (lambda z: W / z, lambda z: -W / z**2),
    "exp %z": (cmath.exp, cmath.exp),
    "expm1 %z": (np.expm1, cmath.exp),
    "log %z": (cmath.log, lambda z: 1 / z),
    "log1p %z": (lambda z: cmath.log(1 + z), lambda z: 1 / (1 + z)),
    "sqrt %z": (cmath.sqrt, lambda z: 0.5 / cmath.sqrt(z)),
    "rsqrt %z": (lambda z: 1 / cmath.sqrt(z), lambda z: -0.5 / cmath.sqrt(z) / z),
    "pow %z, %w": (lambda z: z**W, lambda z: W * z**W / z),
    "pow %w, %z": (lambda z: W**z, lambda z: cmath.log(W) * W**z),
    "powi %z, %n": (lambda z: z**-5, lambda z: -5 * z**-6),
    "sin %z": (cmath.sin, cmath.cos),
    "cos %z": (cmath.cos, lambda z: -cmath.sin(z)),
    "tan %z": (cmath.tan, lambda z: cmath.cos(z) ** -2),
    "tanh %z": (cmath.tanh, lambda z: cmath.cosh(z) ** -2),
    "atan2 %z, %w": (
        lambda z: -1j * cmath.log((W + 1j * z) / cmath.sqrt(W * W + z * z)),
        lambda z: W / (W * W + z * z),
    ),
}
W = 0.5 - 1.25j
POINTS = [0.3 + 0.4j, -2 + 1j, 1 + 0j, 2j, 1.5 - 1.5j, -0.5 + 0j]
"""Some lie where a formula changes: on an axis, on a diagonal, and on the cut."""


def all_functions():
    count = len(HOLOMORPHIC)
    lines = (
        f"%r{k} = complex.{op} : {C}{', i32' * op.startswith('powi')}"
        for k, op in enumerate(HOLOMORPHIC)
    )
    all = f"tensor<{count}x{C}>"
    return f"""
    func.func @f(%z: {C}) -> {all} {{
      %w = complex.constant [0.5, -1.25] : {C}
      %n = arith.constant -5 : i32
      {" ".join(lines)}
      %all = tensor.from_elements {", ".join(f"%r{k}" for k in range(count))} : {all}
      return %all : {all}
    }}
    func.func @both(%z: {C}, %dz: {C}, %seed: {all}) -> ({all}, {all}, {C}) {{
      %y, %dy = ad.jvp @f(%z) wrt [0] along(%dz) : ({C}, {C}) -> ({all}, {all})
      %again, %back = ad.vjp @f(%z) wrt [0] seed(%seed) : ({C}, {all}) -> ({all}, {C})
      return %y, %dy, %back : {all}, {all}, {C}
    }}"""


def test_the_interpreter_gives_each_function():
    f = compiled(all_functions().partition("func.func @both")[0], "f")
    for z in POINTS:
        assert f(z) == pytest.approx([value(z) for value, _ in HOLOMORPHIC.values()], rel=1e-13)


def test_each_function_has_its_holomorphic_derivative():
    both, dz = compiled(all_functions(), "both", "native"), 0.6 - 0.8j
    seed = np.exp(1j * np.arange(len(HOLOMORPHIC)))
    for z in POINTS:
        values, slopes = (
            np.array([f(z) for f in fs]) for fs in zip(*HOLOMORPHIC.values(), strict=True)
        )
        y, dy, back = both(z, dz, seed)
        assert y == pytest.approx(values, rel=1e-13)
        assert dy == pytest.approx(slopes * dz, rel=1e-12)
        assert back == pytest.approx(slopes.conj() @ seed, rel=1e-12)


def unary(op, result=C):
    return f"""func.func @f(%z: {C}) -> {result} {{
      %r = complex.{op} %z : {C}
      return %r : {result}
    }}"""


@pytest.mark.parametrize(
    ("op", "z", "expected"),
    [
        ("abs", 3e200 + 4e200j, 5e200),
        ("abs", 3e-200 + 4e-200j, 5e-200),
        ("abs", complex("inf+nanj"), float("inf")),
        ("sqrt", complex(-4, -0.0), -2j),
        ("sqrt", 0j, 0j),
        ("log", 1 + 1e-10j, 5e-21 + 1e-10j),
        ("log1p", 1e-20 + 1e-20j, 1e-20 + 1e-20j),
        ("exp", 710 + 0.9j, cmath.exp(710 + 0.9j)),
        ("tanh", 800 + 1j, 1 + 0j),
        ("sign", 0j, 0j),
        ("sign", 3 - 4j, 0.6 - 0.8j),
        ("angle", -1 + 0j, cmath.pi),
    ],
)
def test_no_intermediate_loses_the_answer(op, z, expected):
    text = unary(op, "f64" if isinstance(expected, float) else C)
    found = complex(run(text, "f", z, passes=["lower-to-core"]))
    assert [found.real, found.imag] == pytest.approx([expected.real, expected.imag], 1e-14, 0)


def test_a_gradient_points_uphill():
    assert run(unary("abs", "f64"), "f", 3 + 4j, gradient="z") == pytest.approx(0.6 + 0.8j)
    assert run(unary("abs", "f64"), "f", 3 + 4j, gradient="z.imag") == pytest.approx(0.8)
    assert run(unary("abs", "f64"), "f", 0j, gradient="z") == 0


@pytest.mark.parametrize("mode", ["gradient", "differentiate"])
def test_a_jacobian_has_a_row_for_each_part(mode):
    assert run(unary("conj"), "f", [1, 2], **{mode: "z"}) == [1 + 0j, -1j]


@pytest.mark.parametrize(("power", "slope"), [(1, 1), (2, 0), (2.5, 0)])
def test_a_power_of_zero_has_its_slope(power, slope):
    text = f"""func.func @f(%z: {C}, %w: {C}) -> f64 {{
      %p = complex.pow %z, %w : {C}
      %r = complex.re %p : {C}
      return %r : f64
    }}"""
    assert run(text, "f", 0, power, gradient="z") == slope


CONTAINERS = """
!C = complex<f32>
agg.struct @Wave { amplitude: !C, id: i8 }
func.func @f(%wave: !agg.struct<@Wave>, %m: memref<2x!C>, %a: tensor<2x2x!C>) -> tensor<2x!C> {
  %c0 = arith.constant 0 : index
  %k = agg.get %wave["amplitude"] : !agg.struct<@Wave> -> !C
  memref.store %k, %m[%c0] : memref<2x!C>
  %x = bufferization.to_tensor %m : memref<2x!C> to tensor<2x!C>
  %b = arith.constant dense<[(1.0, 2.0), (3.0, -4.0)]> : tensor<2x!C>
  %y = linalg.matvec ins(%a, %x : tensor<2x2x!C>, tensor<2x!C>)
    outs(%b : tensor<2x!C>) -> tensor<2x!C>
  return %y : tensor<2x!C>
}"""
MATRIX = np.array([[1j, 2], [3 - 1j, 0.5j]], np.complex64)


@on_both_backends
def test_structs_memrefs_and_tensors_hold_complex_numbers(backend):
    memory = np.array([0, 1 - 1j], np.complex64)
    y = run(CONTAINERS, "f", {"amplitude": 2j, "id": 1}, memory, MATRIX, backend=backend)
    assert y.dtype == np.complex64 and memory.tolist() == [2j, 1 - 1j]
    assert y.tolist() == (MATRIX @ memory + [1 + 2j, 3 - 4j]).tolist()


def test_derivatives_through_containers_match_finite_differences():
    arguments = [{"amplitude": [0.5, 2], "id": 1}, [[0, 0], [1, -1]], MATRIX]
    check_derivatives(module_of(CONTAINERS), "f", arguments)


def test_json_writes_a_pair():
    value = [1 + 2j, np.array([3j], np.complex64)]
    assert json.loads(format_json(value)) == [[1, 2], [[0, 3]]]


@pytest.mark.parametrize("passes", [[], ["lower-to-core"]])
def test_a_bitcast_puts_the_real_part_in_the_low_bits(passes):
    text = """func.func @f(%z: complex<f32>) -> (i64, complex<f32>) {
      %bits = complex.bitcast %z : complex<f32> to i64
      %back = complex.bitcast %bits : i64 to complex<f32>
      return %bits, %back : i64, complex<f32>
    }"""
    assert_close(run(text, "f", 1 + 2j, passes=passes), [0x40000000_3F800000, 1 + 2j])


def test_complex_integers_are_refused_at_their_line():
    text = "\nfunc.func @f(%z: complex<i32>) { return }"
    with pytest.raises(tanoak.CompileError, match=":2:1: error: values of type complex<i32>"):
        module_of(text, ["lower-to-core"])
