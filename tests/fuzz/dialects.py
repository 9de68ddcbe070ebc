"""Forms in the dialects that become others: complex, vector, index, llvm, globals and libm.

Each takes floats and gives a float, so that any program can use it.
"""

import math
import operator
from functools import reduce

from . import duals
from .duals import cos, exp, inverse, less, sin, value_of
from .tree import LIBRARY, form
from .types import COUNT, FLOAT


def on_floats(text, meaning):
    return form([FLOAT] * 2, FLOAT, text, meaning)


# Complex numbers are pairs here. The operands stay in the right half plane, away from every cut.


def _add(z, w):
    return z[0] + w[0], z[1] + w[1]


def _mul(z, w):
    return z[0] * w[0] - z[1] * w[1], z[0] * w[1] + z[1] * w[0]


def _div(z, w):
    return _mul(_mul(z, (w[0], -w[1])), (inverse(w[0] * w[0] + w[1] * w[1]), 0.0))


def _abs(z):
    return duals.sqrt(z[0] * z[0] + z[1] * z[1])


def _exp(z):
    return exp(z[0]) * cos(z[1]), exp(z[0]) * sin(z[1])


def _log(z):
    return duals.log(_abs(z)), 2.0 * duals.atan(z[1] * inverse(_abs(z) + z[0]))


def _pow(z, w):
    return _exp(_mul(w, _log(z)))


def _sin(z):
    return _mul(_add(_exp((-z[1], z[0])), _mul(_exp((z[1], -z[0])), (-1.0, 0.0))), (0.0, -0.5))


def _cos(z):
    return _sin((z[0] + math.pi / 2, z[1]))


_W = 2.5, -0.25
_COMPLEX = {
    "add %_z, %_w": lambda z: _add(z, _W),
    "sub %_z, %_w": lambda z: _add(z, (-_W[0], -_W[1])),
    "mul %_z, %_z": lambda z: _mul(z, z),
    "div %_w, %_z": lambda z: _div(_W, z),
    "pow %_z, %_z": lambda z: _pow(z, z),
    "powi %_z, %_n": lambda z: _pow(z, (-2.0, 0.0)),
    "atan2 %_z, %_w": lambda z: _mul(
        _log(_div(_add(_W, (-z[1], z[0])), _add(_W, (z[1], -z[0])))), (0.0, -0.5)
    ),
    "neg %_z": lambda z: (-z[0], -z[1]),
    "conj %_z": lambda z: (z[0], -z[1]),
    "sign %_z": lambda z: _div(z, (_abs(z), 0.0)),
    "exp %_z": _exp,
    "expm1 %_z": lambda z: _add(_exp(z), (-1.0, 0.0)),
    "log %_z": _log,
    "log1p %_z": lambda z: _log(_add(z, (1.0, 0.0))),
    "sqrt %_z": lambda z: _pow(z, (0.5, 0.0)),
    "rsqrt %_z": lambda z: _pow(z, (-0.5, 0.0)),
    "sin %_z": _sin,
    "cos %_z": _cos,
    "tan %_z": lambda z: _div(_sin(z), _cos(z)),
    "tanh %_z": lambda z: _add((1.0, 0.0), _div((-2.0, 0.0), _add(_exp(_add(z, z)), (1.0, 0.0)))),
}
_MAKE_Z = """%_half = arith.constant 0.5 : f64
%_a = math.sin $0 : f64
%_b = math.sin $1 : f64
%_small = arith.mulf %_a, %_half : f64
%_re = math.fma %_small, %_half, %one : f64
%_z = complex.create %_re, %_b : complex<f64>
%_w = complex.constant [2.5 : f64, -0.25 : f64] : complex<f64>
%_n = arith.constant -2 : i32
"""


def _z(x, y):
    return sin(x) * 0.25 + 1.0, sin(y)


def _complex_forms():
    for op, function in _COMPLEX.items():
        text = f"""{_MAKE_Z}%_y = complex.{op} : complex<f64>{", i32" * ("%_n" in op)}
%_u = complex.re %_y : complex<f64>
%_v = complex.im %_y : complex<f64>
$r0 = arith.subf %_u, %_v : f64"""
        yield on_floats(text, lambda x, y, f=function: operator.sub(*f(_z(x, y))))
    text = f"""{_MAKE_Z}%_size = complex.abs %_z : complex<f64>
%_turn = complex.angle %_z : complex<f64>
%_is_same = complex.eq %_z, %_z : complex<f64>
%_differs = complex.neq %_z, %_w : complex<f64>
%_both = arith.andi %_is_same, %_differs : i1
%_product = arith.mulf %_size, %_turn : f64
$r0 = arith.select %_both, %_product, %one : f64"""
    yield on_floats(text, lambda x, y: _abs(_z(x, y)) * _log(_z(x, y))[1])


def _half_form(type, digits):
    """Only a constant is rounded, since a derivative in `f32` would miss the tolerance."""

    def nearest(x):
        unit = 2.0 ** (math.frexp(x)[1] - digits)
        return round(x / unit) * unit

    text = f"""%_held = ad.stop_gradient($1) : (f64) -> f64
%_bent = math.cos %_held : f64
%_two = arith.addf %one, %one : f64
%_big = arith.addf %_bent, %_two : f64
%_h = arith.truncf %_big : f64 to {type}
%_square = arith.mulf %_h, %_h : {type}
%_k = arith.extf %_square : {type} to f64
$r0 = arith.mulf $0, %_k : f64"""
    return on_floats(text, lambda x, y: x * nearest(nearest(math.cos(value_of(y)) + 2) ** 2))


# Each of these makes `%_y`, a vector of four, from `%_v`, which is (x, y, xy, 1).

_V, _G, _M = "vector<4xf64>", "vector<2x2xf64>", "vector<4xi1>"
_GRID = f"%_g = vector.shape_cast %_v : {_V} to {_G}\n"
_FLAT = f"\n%_y = vector.shape_cast %_h : {_G} to {_V}"
_BUFFER = f"""%_m = memref.alloca() : memref<4xf64>
vector.store %_v, %_m[%c0] : memref<4xf64>, {_V}
%_k = vector.constant_mask [2] : {_M}
%_o = arith.constant dense<[3, 0, 9, 9]> : vector<4xi32>
"""
_RELOAD = f"\n%_y = vector.load %_m[%c0] : memref<4xf64>, {_V}"
_MAPS = ", ".join(f"affine_map<(i, j, k) -> ({each})>" for each in ("i, k", "k, j", "i, j"))

_VECTOR = {
    f"%_y = vector.fma %_v, %_v, %_v : {_V}": lambda *v: [e * e + e for e in v],
    f"%_y = vector.shuffle %_v, %_v [2, 4, 4, 1] : {_V}, {_V}": lambda a, b, c, d: [c, a, a, b],
    f"""%_e = vector.extract %_v[%c1] : f64 from {_V}
%_y = vector.insert %_e, %_v [3] : f64 into {_V}""": lambda a, b, c, d: [a, b, c, b],
    f"{_GRID}%_h = vector.transpose %_g, [1, 0] : {_G} to {_G}{_FLAT}": lambda a, b, c, d: [
        a,
        c,
        b,
        d,
    ],
    f"""{_GRID}%_h = vector.contract {{indexing_maps = [{_MAPS}],
  iterator_types = ["parallel", "parallel", "reduction"]}} %_g, %_g, %_g
  : {_G}, {_G} into {_G}{_FLAT}""": (
        lambda a, b, c, d: [
            a * a + b * c + a,
            a * b + b * d + b,
            c * a + d * c + c,
            c * b + d * d + d,
        ]
    ),
    f"""{_GRID}%_e, %_f = vector.deinterleave %_v : {_V} -> vector<2xf64>
%_s = vector.multi_reduction <mul>, %_g, %_e [1] : {_G} to vector<2xf64>
%_h = vector.outerproduct %_s, %_f : vector<2xf64>, vector<2xf64>{_FLAT}""": (
        lambda a, b, c, d: [s * f for s in (a * a * b, c * c * d) for f in (b, d)]
    ),
    f"""%_e = vector.extract_strided_slice %_v {{offsets = [1], sizes = [2], strides = [1]}}
  : {_V} to vector<2xf64>
%_f = vector.interleave %_e, %_e : vector<2xf64> -> {_V}
%_y = vector.insert_strided_slice %_e, %_f {{offsets = [2], strides = [1]}}
  : vector<2xf64> into {_V}""": lambda a, b, c, d: [b, b, b, c],
    f"""%_k = vector.create_mask %c1 : {_M}
%_e = vector.mask %_k {{ vector.reduction <add>, %_v : {_V} into f64 }} : {_M} -> f64
vector.print str ""
%_y = vector.broadcast %_e : f64 to {_V}""": lambda a, b, c, d: [a] * 4,
    f"{_BUFFER}%_y = vector.transfer_read %_m[%c1], $0 : memref<4xf64>, {_V}": (
        lambda a, b, c, d: [b, c, d, a]
    ),
    f"{_BUFFER}vector.transfer_write %_v, %_m[%c1] : {_V}, memref<4xf64>{_RELOAD}": (
        lambda a, b, c, d: [a, a, b, c]
    ),
    f"""{_BUFFER}vector.maskedstore %_m[%c1], %_k, %_v : memref<4xf64>, {_M}, {_V}
%_y = vector.maskedload %_m[%c1], %_k, %_v : memref<4xf64>, {_M}, {_V} into {_V}""": lambda *v: v,
    f"""{_BUFFER}vector.scatter %_m[%c0][%_o], %_k, %_v : memref<4xf64>, vector<4xi32>, {_M}, {_V}
%_steps = vector.step : vector<4xindex>
%_y = vector.gather %_m[%c0][%_steps], %_k, %_v
  : memref<4xf64>, vector<4xindex>, {_M}, {_V} into {_V}""": lambda a, b, c, d: [b, b, c, d],
    f"""{_BUFFER}%_odd = arith.constant dense<[false, true, false, true]> : {_M}
vector.compressstore %_m[%c1], %_odd, %_v : memref<4xf64>, {_M}, {_V}
%_y = vector.expandload %_m[%c0], %_odd, %_v : memref<4xf64>, {_M}, {_V} into {_V}""": (
        lambda a, b, c, d: [a, a, c, b]
    ),
    f"""{_BUFFER}%_e = affine.vector_load %_m[2] : memref<4xf64>, vector<2xf64>
affine.vector_store %_e, %_m[1] : memref<4xf64>, vector<2xf64>{_RELOAD}""": (
        lambda a, b, c, d: [a, c, d, d]
    ),
    f"""{_GRID}%_e = arith.constant dense<1.0> : vector<2xf64>
%_h, %_f = vector.scan <mul>, %_g, %_e {{inclusive = true, reduction_dim = 0}}
  : {_G}, vector<2xf64>{_FLAT}""": lambda a, b, c, d: [a, b, a * c, b * d],
    f"""%_e = arith.constant dense<[0, 0x40000000, 0, 0, 0, 0, 0, 0]> : vector<8xi32>
%_d = vector.bitcast %_e : vector<8xi32> to vector<4xDOUBLE>
%_zeros = arith.constant dense<0.0> : vector<4xDOUBLE>
%_set = arith.cmpf ogt, %_d, %_zeros : vector<4xDOUBLE>
%_f = arith.uitofp %_set : vector<4xi1> to {_V}
%_y = arith.addf %_v, %_f : {_V}""": lambda a, b, c, d: [a + 1, b, c, d],
}


def _vector_form(text, function):
    whole = f"""%_xy = arith.mulf $0, $1 : f64
%_v = vector.from_elements $0, $1, %_xy, %one : {_V}
{text}
%_p, %_q, %_r, %_t = vector.to_elements %_y : {_V}
%_pq = arith.subf %_p, %_q : f64
$r0 = math.fma %_r, %_t, %_pq : f64"""

    def meaning(x, y):
        p, q, r, t = function(x, y, x * y, 1.0)
        return r * t + (p - q)

    return on_floats(whole, meaning)


_INDEX = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "shl": operator.lshift,
    **dict.fromkeys(("shrs", "shru"), operator.rshift),
    **dict.fromkeys(("divs", "divu", "floordivs"), operator.floordiv),
    **dict.fromkeys(("ceildivs", "ceildivu"), lambda a, b: -(-a // b)),
    **dict.fromkeys(("rems", "remu"), operator.mod),
    **dict.fromkeys(("maxs", "maxu"), max),
    **dict.fromkeys(("mins", "minu"), min),
}


def _index_form():
    """All the binary ops, on a small count that is made positive."""
    lines = [f"%_{name} = index.{name} %_n, %_three" for name in _INDEX]
    names = [f"%_{name}" for name in _INDEX]
    lines += (f"%_sum{k + 1} = index.add %_sum{k}, {name}" for k, name in enumerate(names))
    text = "\n".join(
        [
            "%_three = index.constant 3\n%_sum0 = index.sizeof\n%_n = index.and $0, %_three",
            *lines,
            f"""%_i = index.casts %_sum{len(names)} : index to i32
%_is_less = index.cmp ult(%_n, %_three)
%_true = index.bool.constant true
%_holds = arith.andi %_is_less, %_true : i1
%_k = arith.sitofp %_i : i32 to f64
%_bent = math.sin %_k : f64
$r0 = arith.select %_holds, %_bent, $1 : f64""",
        ]
    )

    def meaning(count, x):
        total = reduce(operator.add, (f(count & 3, 3) for f in _INDEX.values()), 64)
        return math.sin(total) if count & 3 < 3 else x

    return form([COUNT, FLOAT], FLOAT, text, meaning)


LIBRARY["@cell"] = 'memref.global "private" @cell : memref<f64> = dense<1.0>'
LIBRARY["@times"] = """llvm.func internal @times(%x: f64, %y: f64) -> f64 {
  %r = llvm.fmul %x, %y : f64
  llvm.return %r : f64
}"""
LIBRARY["@minus"] = """func.func private @minus(%x: f64, %y: f64) -> f64 {
  %r = arith.subf %x, %y : f64
  func.return %r : f64
}"""
LIBRARY["@atanSUFFIX"] = "func.func private @atanSUFFIX(f64) -> f64"
LIBRARY["@hypotSUFFIX"] = "func.func private @hypotSUFFIX(f64, f64) -> f64"

_S = "!llvm.struct<(i32, array<4 x f64>)>"

_OTHERS = {
    """%_g = memref.get_global @cell : memref<f64>
memref.store $0, %_g[] : memref<f64>
%_old = memref.atomic_rmw mulf $1, %_g[] : (f64, memref<f64>) -> f64
%_product = memref.generic_atomic_rmw %_g[] : memref<f64> {
^update(%_now: f64):
  %_next = arith.addf %_now, %_old : f64
  memref.atomic_yield %_next : f64
}
$r0 = memref.load %_g[] : memref<f64>""": lambda x, y: x * y + x,
    """%_f = func.constant @minus : (f64, f64) -> f64
$r0 = func.call_indirect %_f($0, $1) : (f64, f64) -> f64""": operator.sub,
    """%_a = func.call @atanSUFFIX($0) : (f64) -> f64
%_b = math.exp %_a : f64
$r0 = func.call @hypotSUFFIX(%_b, $1) : (f64, f64) -> f64""": (
        lambda x, y: _abs((exp(duals.atan(x)), y))
    ),
    f"""%_n = llvm.mlir.constant(1 : i32) : i32
%_u = llvm.mlir.poison : {_S}
%_t = llvm.insertvalue %_n, %_u[0] : {_S}
%_s = llvm.insertvalue $0, %_t[1, 1] : {_S}
%_p = llvm.alloca %_n x {_S} : (i32) -> !llvm.ptr
llvm.store %_s, %_p : {_S}, !llvm.ptr
%_i = llvm.extractvalue %_s[0] : {_S}
%_at = llvm.getelementptr %_p[0, 1, %_i] : (!llvm.ptr, i32) -> !llvm.ptr, {_S}
%_x = llvm.load %_at : !llvm.ptr -> f64
$r0 = llvm.call @times(%_x, $1) : (f64, f64) -> f64""": operator.mul,
    """%_n = llvm.mlir.constant(16 : i64) : i64
%_zero = llvm.mlir.zero : i8
%_p = llvm.alloca %_n x f64 : (i64) -> !llvm.ptr
%_q = llvm.alloca %_n x f64 : (i64) -> !llvm.ptr
llvm.store $0, %_p : f64, !llvm.ptr
"llvm.intr.memcpy"(%_q, %_p, %_n) <{isVolatile = false}> : (!llvm.ptr, !llvm.ptr, i64) -> ()
"llvm.intr.memset"(%_p, %_zero, %_n) <{isVolatile = false}> : (!llvm.ptr, i8, i64) -> ()
%_is_less = llvm.fcmp "olt" $0, $1 : f64
%_at = llvm.select %_is_less, %_q, %_p : i1, !llvm.ptr
%_x = llvm.load %_at : !llvm.ptr -> f64
%_bent = llvm.intr.sin(%_x) : (f64) -> f64
$r0 = llvm.fadd %_bent, $1 : f64""": lambda x, y: sin(x) + y if less(x, y) else y,
    """%_n = llvm.mlir.constant(8 : i64) : i64
%_byte = llvm.mlir.constant(-65 : i8) : i8
%_p = llvm.alloca %_n x f64 : (i64) -> !llvm.ptr
llvm.store $0, %_p : f64, !llvm.ptr
"llvm.intr.memset"(%_p, %_byte, %_n) <{isVolatile = false}> : (!llvm.ptr, i8, i64) -> ()
%_x = llvm.load %_p : !llvm.ptr -> f64
%_sign = math.copysign %one, %_x : f64
$r0 = llvm.fadd %_sign, $1 : f64""": lambda x, y: y - 1,
}

FAMILIES = [
    list(_complex_forms()),
    [_vector_form(*each) for each in _VECTOR.items()],
    [_half_form("f16", 11), _half_form("bf16", 8), _index_form()],
    [on_floats(*each) for each in _OTHERS.items()],
]
