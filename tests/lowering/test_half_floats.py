"""`f16` and `bf16`, against NumPy's `float16` and rounding in exact fractions."""

import math
from fractions import Fraction

import numpy as np
import pytest
from running import compiled, on_both_backends, run


def nearest_bf16(x):
    if x == 0 or not math.isfinite(x):
        return x
    unit = Fraction(2) ** (max(math.frexp(x)[1], -125) - 8)
    size = round(abs(Fraction(x)) / unit) * unit
    return math.copysign(size if size < 2.0**128 else math.inf, x)


def nearest(numbers, type):
    with np.errstate(all="ignore"):
        if type == "f16":
            return np.asarray(numbers, float).astype(np.float16)
        return np.array([nearest_bf16(float(x)) for x in numbers], np.float32)


def every_value(type):
    bits = np.arange(1 << 16, dtype=np.uint32)
    return bits.astype(np.uint16).view(np.float16) if type == "f16" else (bits << 16).view("f4")


def assert_same(found, expected):
    np.testing.assert_array_equal(found, expected, strict=True)
    assert (np.signbit(found) == np.signbit(expected))[~np.isnan(expected)].all()


ARITHMETIC = """
!T = tensor<?xHALF>
func.func @f(%a: !T, %b: !T, %wide: tensor<?xf64>, %bits: tensor<?xi16>)
    -> (!T, !T, !T, !T, !T, !T, tensor<?xi16>) {
  %sum = arith.addf %a, %b : !T
  %difference = arith.subf %sum, %a : !T
  %product = arith.mulf %a, %b : !T
  %quotient = arith.divf %a, %b : !T
  %root = math.sqrt %a : !T
  %narrow = arith.truncf %wide : tensor<?xf64> to !T
  %decoded = arith.bitcast %bits : tensor<?xi16> to !T
  %encoded = arith.bitcast %decoded : !T to tensor<?xi16>
  return %difference, %product, %quotient, %root, %narrow, %decoded, %encoded
    : !T, !T, !T, !T, !T, !T, tensor<?xi16>
}"""


@pytest.mark.parametrize("type", ["f16", "bf16"])
@pytest.mark.parametrize(("backend", "step"), [("native", 13), ("interpreter", 257)])
@np.errstate(all="ignore")
def test_arithmetic_is_correctly_rounded(type, backend, step):
    chosen = np.r_[0 : 1 << 16 : step, 0x7BFF, 0x7C00, 0x7F7F, 0x7F80, 0x8000, 1]
    a, bits = every_value(type)[chosen], chosen.astype(np.int16)
    b = np.random.default_rng(0).permutation(a)
    x, y = a.astype(float), b.astype(float)
    above = every_value(type)[(chosen + 1) % (1 << 16)].astype(float)
    ties = (x + above) / 2
    wide = np.r_[ties, np.nextafter(ties, 0), np.nextafter(ties, np.inf), 65520, 1e39, 1e-300]
    options = {"fast_math": True} if backend == "native" and type == "f16" else {}
    *floats, encoded = compiled(ARITHMETIC.replace("HALF", type), "f", backend, **options)(
        a, b, wide, bits
    )
    exact = [nearest(x + y, type) - x, x * y, x / y, np.sqrt(x), wide, x]
    for found, expected in zip(floats, exact, strict=True):
        assert_same(found, nearest(expected, type))
    assert (encoded == bits)[~np.isnan(x)].all()


SCALE = """
func.func @f(%m: memref<?xHALF>, %k: HALF) -> HALF {
  %c0 = arith.constant 0 : index
  %n = memref.dim %m, %c0 : memref<?xHALF>
  affine.for %i = 0 to %n {
    %x = affine.load %m[%i] : memref<?xHALF>
    %y = arith.mulf %x, %k : HALF
    affine.store %y, %m[%i] : memref<?xHALF>
  }
  return %k : HALF
}"""


@on_both_backends
def test_a_float16_array_is_written_in_place(backend):
    memory = np.array([1, 3, 0.7], np.float16)
    expected = memory * np.float16(0.1)
    assert run(SCALE.replace("HALF", "f16"), "f", memory, 0.1, backend=backend) == 0.0999755859375
    assert_same(memory, expected)


@on_both_backends
def test_a_bfloat16_array_is_written_in_place(backend):
    memory = np.array([1, 3], pytest.importorskip("ml_dtypes").bfloat16)
    run(SCALE.replace("HALF", "bf16"), "f", memory, 0.1, backend=backend)
    assert memory.astype(float).tolist() == [0.10009765625, 0.30078125]


def test_a_derivative_is_summed_in_f32_and_rounded_once():
    text = """
    !T = tensor<10000xbf16>
    func.func @f(%bias: tensor<1xbf16>, %x: !T) -> bf16 {
      %start = arith.constant dense<0.0> : tensor<bf16>
      %total = linalg.generic {
        indexing_maps = [affine_map<(i) -> (0)>, affine_map<(i) -> (i)>, affine_map<(i) -> ()>],
        iterator_types = ["reduction"]
      } ins(%bias, %x : tensor<1xbf16>, !T) outs(%start : tensor<bf16>) {
      ^body(%b: bf16, %e: bf16, %sum: bf16):
        %term = arith.mulf %b, %e : bf16
        %next = arith.addf %sum, %term : bf16
        linalg.yield %next : bf16
      } -> tensor<bf16>
      %r = tensor.extract %total[] : tensor<bf16>
      return %r : bf16
    }"""
    assert run(text, "f", [1], np.ones(10000), backend="native", gradient="bias").tolist() == [9984]


@pytest.mark.parametrize("passes", [[], ["lower-to-core"], ["lower-to-native"]])
def test_constants_casts_and_products(passes):
    text = """
    func.func @f(%x: tensor<2xf16>, %n: i32) -> (tensor<2xf16>, bf16, f64) {
      %w = arith.constant dense<[[0.1, 2.0], [-3.0, 0.5]]> : tensor<2x2xf16>
      %zero = arith.constant dense<0.0> : tensor<2xf16>
      %y = linalg.matvec ins(%w, %x : tensor<2x2xf16>, tensor<2xf16>)
        outs(%zero : tensor<2xf16>) -> tensor<2xf16>
      %count = arith.sitofp %n : i32 to bf16
      %one = arith.constant 1.0 : f16
      %e = math.exp %one : f16
      %wide = arith.extf %e : f16 to f64
      return %y, %count, %wide : tensor<2xf16>, bf16, f64
    }"""
    y, count, e = run(text, "f", [1, 0], 2**30 + 2**22 + 1, passes=passes)
    assert_same(y, np.array([0.1, -3], np.float16))
    assert (count, e) == (2**30 + 2**23, 2.71875)
