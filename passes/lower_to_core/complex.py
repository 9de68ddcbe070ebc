"""A complex number is two floats, and its ops are the formulas of `support/complex_math.py`."""

from collections.abc import Callable

from xdsl.dialects import arith, complex
from xdsl.dialects.builtin import ComplexType, IntegerType
from xdsl.ir import Attribute, Operation, SSAValue

from ...dialects.numbers import width_of
from ...dialects.upstream.complex import PowiOp
from ..support import complex_math
from ..support.complex_math import Complex
from ..support.emitter import Values
from ..support.terms import Term
from .lowering import Lowering
from .table import to_core

_FORMULAS: dict[type[Operation], Callable[..., Complex | Term]] = {
    complex.CreateOp: Complex,
    complex.ReOp: lambda z: z.re,
    complex.ImOp: lambda z: z.im,
    complex.EqualOp: lambda z, w: z.re.compare("oeq", w.re) & z.im.compare("oeq", w.im),
    complex.NotEqualOp: lambda z, w: z.re.compare("une", w.re) | z.im.compare("une", w.im),
    complex.NegOp: lambda z: Complex(-z.re, -z.im),
    complex.ConjOp: complex_math.conjugate,
    complex.AddOp: complex_math.add,
    complex.SubOp: complex_math.subtract,
    complex.MulOp: complex_math.multiply,
    complex.DivOp: complex_math.divide,
    complex.AbsOp: complex_math.absolute,
    complex.AngleOp: complex_math.angle,
    complex.SignOp: complex_math.sign,
    complex.ExpOp: complex_math.exp,
    complex.Expm1Op: complex_math.expm1,
    complex.LogOp: complex_math.logarithm,
    complex.Log1pOp: complex_math.log1p,
    complex.SqrtOp: complex_math.sqrt,
    complex.RsqrtOp: complex_math.rsqrt,
    complex.PowOp: complex_math.power,
    PowiOp: complex_math.integer_power,
    complex.SinOp: complex_math.sin,
    complex.CosOp: complex_math.cos,
    complex.TanOp: complex_math.tan,
    complex.TanhOp: complex_math.tanh,
    complex.Atan2Op: complex_math.atan2,
}


@to_core(*_FORMULAS)
def lower_formula(lowering: Lowering, op: Operation) -> Values:
    def operand(value: SSAValue) -> Complex | Term:
        parts = [Term(lowering, op, lambda leaf=leaf: leaf) for leaf in lowering.lowered(value)]
        return Complex(*parts) if isinstance(value.type, ComplexType) else parts[0]

    result = _FORMULAS[type(op)](*map(operand, op.operands))
    return result.values if isinstance(result, Complex) else [result.value]


@to_core(complex.ConstantOp)
def lower_constant(lowering: Lowering, op: complex.ConstantOp) -> Values:
    parts = zip(op.value, lowering.leaf_types(op.result_types), strict=True)
    return [lowering.constant(number.value.data, type) for number, type in parts]


@to_core(complex.BitcastOp)
def lower_bitcast(lowering: Lowering, op: complex.BitcastOp) -> Values:
    """The real part is in the low bits."""
    given, wanted = lowering.lowered(op.operand), lowering.leaf_types(op.result_types)
    if op.operand.type == op.result.type:
        return given
    width = sum(map(width_of, wanted))
    whole, half = IntegerType(width), IntegerType(width // 2)
    shift = lowering.constant(width // 2, whole)

    def reinterpret(value: SSAValue, type: Attribute) -> SSAValue:
        return value if value.type == type else lowering.convert(arith.BitcastOp, value, type)

    if len(given) == 2:
        low, high = (lowering.convert(arith.ExtUIOp, reinterpret(x, half), whole) for x in given)
        bits = lowering.apply(arith.OrIOp, low, lowering.apply(arith.ShLIOp, high, shift))
        return [reinterpret(bits, wanted[0])]
    bits = reinterpret(given[0], whole)
    halves = bits, lowering.apply(arith.ShRUIOp, bits, shift)
    return [reinterpret(lowering.convert(arith.TruncIOp, x, half), wanted[0]) for x in halves]
