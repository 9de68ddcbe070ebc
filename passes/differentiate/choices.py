"""The derivatives of the ops that choose an operand: `select`, minima and maxima.

The chosen operand takes the whole derivative. Two that tie take half each, which is the mean of
the slopes on either side, and so the true slope of any smooth function written with such ops.
`ties.py` extends that to the terms of a reduction.
"""

from collections.abc import Callable, Sequence
from typing import TypeAlias

from xdsl.dialects import arith

from ...dialects import core
from ..analysis.extrema import extremum_kind
from ..support.terms import Term

_Scaler: TypeAlias = Callable[..., Term]


def _is_nan(x: Term) -> Term:
    return x.compare("uno", x)


TAKES_FIRST: dict[str, Callable[..., Term]] = {
    "arith.select": lambda condition, a, b: condition,
    "arith.maximumf": lambda a, b: a.compare("oge", b) | _is_nan(a),
    "arith.minimumf": lambda a, b: a.compare("ole", b) | _is_nan(a),
    "arith.maxnumf": lambda a, b: a.compare("oge", b) | _is_nan(b),
    "arith.minnumf": lambda a, b: a.compare("ole", b) | _is_nan(b),
}
"""Given an op's operands, whether its result is the first of the last two, ties aside."""


def _share(is_first: bool) -> _Scaler:
    def scaler(d: Term, *values: Term) -> Term:
        operands, zero = values[:-1], d.lift(0)
        takes_first = TAKES_FIRST[d.op.name](*operands)
        whole = d.where(takes_first, zero) if is_first else zero.where(takes_first, d)
        if extremum_kind(d.op) is None:
            return whole
        return (d * 0.5).where(operands[-2].compare("oeq", operands[-1]), whole)

    return scaler


CHOICES: dict[str, Sequence[_Scaler | None]] = {
    **{name: [_share(True), _share(False)] for name in TAKES_FIRST},
    arith.SelectOp.name: [None, _share(True), _share(False)],
    core.StraightThroughOp.name: [None, lambda d, *_: d],
}
