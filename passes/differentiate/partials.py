"""The derivative of each scalar op, stated once for both modes and every order.

A rule has a *scaler* per operand: given `d`, the operands and the result, it gives `d` times the
partial by that operand. Forward mode passes the operand's tangent and reverse mode the result's
cotangent. None stands for a partial that is always zero.

Scalers multiply with `Term.scale`, so a zero `d` stays zero at a singular point, and a zero partial
stays zero under an infinite `d`. Where that could be wrong, `tracking.py` gives them a `d` whose
`scale` knows better.
"""

from collections.abc import Callable, Sequence
from math import log, nan, pi, sqrt

from xdsl.dialects import arith, math
from xdsl.dialects.builtin import f32, f64
from xdsl.dialects.utils import FastMathFlag
from xdsl.ir import Operation, SSAValue

from ...diagnostics import CompileError
from ...dialects import ad, core
from ...dialects.symbols import Symbols
from ...dialects.upstream.math import APPROXIMATE
from ..manager import core_pass
from ..support.emitter import constant_of
from ..support.plugins import require_foreign
from ..support.structure import walk
from ..support.terms import Number, Term, has_flags
from .choices import CHOICES

Scaler = Callable[..., Term]
Partial = Callable[..., Number]

_LOOSE = FastMathFlag.REASSOC, FastMathFlag.APPROX_FUNC
"""The flags with which the slope of `tanh` may lose its tails."""


def _times(partial: Partial) -> Scaler:
    """`partial` takes the operands, then the result."""
    return lambda d, *values: d.scale(partial(*values))


def _same(d: Term, *_: Term) -> Term:
    return d


def _negated(d: Term, *_: Term) -> Term:
    return -d


def _sign(x: Term) -> Term:
    return x.lift(1).apply(math.CopySignOp, x).where(x.compare("une", 0), 0)


def through_kink(d: Term, x: Term, _: Term) -> Term:
    """As the scaler of `abs`, but the derivative of this one is NaN at 0."""
    impulse = x.lift(nan).where(x.compare("oeq", 0), 0)
    return d.scale(_sign(x) + x.scale(impulse))


@core_pass
def approximate_partials(symbols: Symbols) -> None:
    """Lets the slope of `tanh` be `1 - y * y`, which is faster but loses the far tails."""
    for op in walk(symbols.module):
        if op.name == math.TanhOp.name:
            op.properties["fastmath"] = arith.FastMathFlagsAttr(_LOOSE)


def _squared_secant(x: Term, y: Term) -> Term:
    """The slope of `tanh`. In its tails, `1 - y * y` has no digits left."""
    if has_flags(x.op, *_LOOSE):
        return 1 - y * y
    sign = x.lift(1).apply(math.CopySignOp, y)
    grown = 1 + sign * y
    decay = x.of(x.emit.value(math.ExpOp((sign * x * -2).value, APPROXIMATE)))  # It vectorises.
    tail = decay * grown * grown
    return (1 - y * y).where(grown.compare("olt", 1.9), tail)


def _gaussian(x: Term) -> Term:
    return (-(x * x)).function(math.ExpOp) * (2 / sqrt(pi))


def _arcsine(x: Term) -> Term:
    return ((1 - x) * (1 + x)).apply(math.RsqrtOp)


def _over_squares(numerator: Term, a: Term, b: Term) -> Term:
    """In units of the larger operand, whose square may be out of range."""
    unit = 1 / a.apply(math.AbsFOp).apply(arith.MaximumfOp, b.apply(math.AbsFOp))
    unit = unit.of(unit.emit.value(ad.StopGradientOp(unit.value)))
    a, b = a * unit, b * unit
    return numerator * unit / (a * a + b * b) * unit


def _power_by_base(x: Term, p: Term, _: Term) -> Term:
    """A constant exponent stays one, in any type, so that a small power can be a product."""
    known = constant_of(p.value) if p.value.type in (f32, f64) else None
    return p.scale(x.function(math.PowFOp, p - 1 if known is None else known - 1))


def _integer_power(x: Term, n: Term, y: Term) -> Term:
    count = n.of(n.emit.convert(arith.SIToFPOp, n.value, x.value.type))
    less = n.apply(arith.SubiOp, 1)
    return count.scale(x.apply(math.FPowIOp, less).where(less.compare("slt", n), y / x))


_FLAT = ("floor", "ceil", "round", "roundeven", "trunc")

RULES: dict[str, Sequence[Scaler | None]] = {
    "arith.addf": [_same, _same],
    "arith.subf": [_same, _negated],
    "arith.negf": [_negated],
    "arith.extf": [_same],
    "arith.truncf": [_same],
    "core.round": [_same],
    "arith.mulf": [_times(lambda a, b, y: b), _times(lambda a, b, y: a)],
    "core.scale": [_times(lambda a, b, y: b), _times(lambda a, b, y: a)],
    "core.scale_tracked": [_times(lambda a, b, *_: b), _times(lambda a, *_: a), None],
    "arith.divf": [_times(lambda a, b, y: 1 / b), lambda d, a, b, y: -d.scale(1 / b).scale(y)],
    "arith.remf": [_same, _times(lambda a, b, y: ((y - a) / b).apply(math.RoundOp))],
    **CHOICES,
    "math.absf": [_times(lambda x, y: _sign(x))],
    "math.copysign": [_times(lambda a, b, y: _sign(a) * _sign(y)), None],
    "math.fma": [_times(lambda a, b, c, y: b), _times(lambda a, b, c, y: a), _same],
    "math.sqrt": [_times(lambda x, y: 1 / y * 0.5)],
    "math.rsqrt": [_times(lambda x, y: -0.5 * y / x)],
    "math.cbrt": [_times(lambda x, y: 1 / (3 * y * y))],
    "math.powf": [
        _times(_power_by_base),
        _times(lambda x, p, y: y.scale(x.function(math.LogOp))),
    ],
    "math.fpowi": [_times(_integer_power), None],
    "math.exp": [_times(lambda x, y: y)],
    "math.exp2": [_times(lambda x, y: y * log(2))],
    "math.expm1": [_times(lambda x, y: x.function(math.ExpOp))],
    "math.log": [_times(lambda x, y: 1 / x)],
    "math.log2": [_times(lambda x, y: 1 / log(2) / x)],
    "math.log10": [_times(lambda x, y: 1 / log(10) / x)],
    "math.log1p": [_times(lambda x, y: 1 / (1 + x))],
    "math.sin": [_times(lambda x, y: x.function(math.CosOp))],
    "math.cos": [_times(lambda x, y: -x.function(math.SinOp))],
    "math.tan": [_times(lambda x, y: 1 + y * y)],
    "math.asin": [_times(lambda x, y: _arcsine(x))],
    "math.acos": [_times(lambda x, y: -_arcsine(x))],
    "math.atan": [_times(lambda x, y: 1 / (1 + x * x))],
    "math.atan2": [
        _times(lambda a, b, y: _over_squares(b, a, b)),
        _times(lambda a, b, y: _over_squares(-a, a, b)),
    ],
    "math.sinh": [_times(lambda x, y: x.function(math.CoshOp))],
    "math.cosh": [_times(lambda x, y: x.function(math.SinhOp))],
    "math.tanh": [_times(_squared_secant)],
    "math.asinh": [_times(lambda x, y: 1 / y.function(math.CoshOp))],
    "math.acosh": [_times(lambda x, y: 1 / y.function(math.SinhOp))],
    "math.atanh": [_times(lambda x, y: 1 / ((1 - x) * (1 + x)))],
    "math.erf": [_times(lambda x, y: _gaussian(x))],
    "math.erfc": [_times(lambda x, y: -_gaussian(x))],
    **{f"math.{name}": [None] for name in _FLAT},
    "ad.stop_gradient": [None],
}


CUSTOM_RULES: set[str] = set()
"""The ops whose rules users have given. Nothing is known of where their partials are infinite."""


def register_derivative(op: type[Operation], *partials: Partial | None) -> None:
    """Give an op on numbers, or an `Elementwise` one, its derivative in both modes, to every order.

    It must have one result. There is one partial per operand, or None where it is zero. Each takes
    the operands, then the result, as `Term`s.
    """
    require_foreign(op)
    CUSTOM_RULES.add(op.name)
    RULES[op.name] = [None if partial is None else _times(partial) for partial in partials]


def varying_operands(op: Operation) -> list[SSAValue]:
    """The floats on which a scalar op's result depends: all of them, if it has no rule."""
    scalers = RULES.get(op.name)
    if scalers is not None and (len(scalers), 1) != (len(op.operands), len(op.results)):
        takes = f"{len(scalers)} operands and one result"
        found = f"{len(op.operands)} and {len(op.results)}"
        raise CompileError(op, f"the derivative rule of '{op.name}' is for {takes}, found {found}")
    return [
        operand
        for position, operand in enumerate(op.operands)
        if core.is_float(operand.type) and (scalers is None or scalers[position] is not None)
    ]
