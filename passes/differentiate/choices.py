"""The derivatives of the ops that choose an operand: `select`, minima and maxima.

The chosen operand takes the whole derivative. Two that tie take half each, which is the mean of
the slopes on either side, and so the true slope of any smooth function written with such ops.
"""

from collections.abc import Callable, Sequence
from typing import TypeAlias

from .terms import Term

_Test: TypeAlias = Callable[[Term, Term], Term]
_Scaler: TypeAlias = Callable[..., Term]


def _is_nan(x: Term) -> Term:
    return x.compare("uno", x)


TAKES_FIRST: dict[str, _Test] = {
    "arith.maximumf": lambda a, b: a.compare("oge", b) | _is_nan(a),
    "arith.minimumf": lambda a, b: a.compare("ole", b) | _is_nan(a),
    "arith.maxnumf": lambda a, b: a.compare("oge", b) | _is_nan(b),
    "arith.minnumf": lambda a, b: a.compare("ole", b) | _is_nan(b),
}
"""Whether an op's result equals its first operand, or is that operand's NaN."""


def _extremum(takes_first: _Test) -> list[_Scaler | None]:
    def shared(d: Term, a: Term, b: Term) -> Term:
        return (d * 0.5).where(a.compare("oeq", b), d)

    def by_second(d: Term, a: Term, b: Term, _: Term) -> Term:
        return (d * 0.5).where(a.compare("oeq", b), d.lift(0).where(takes_first(a, b), d))

    return [lambda d, a, b, _: shared(d, a, b).where(takes_first(a, b), 0), by_second]


CHOICES: dict[str, Sequence[_Scaler | None]] = {
    "arith.select": [
        None,
        lambda d, condition, *_: d.where(condition, 0),
        lambda d, condition, *_: d.lift(0).where(condition, d),
    ],
    **{name: _extremum(takes_first) for name, takes_first in TAKES_FIRST.items()},
}
