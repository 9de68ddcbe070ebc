"""Forms that sit exactly on a tie or a singular point, with the derivatives that the docs promise.

`x - stop_gradient(x)` is zero whatever the rounding, and has the slope of `x`.
"""

from .duals import Dual, Unsuitable, value_of
from .tree import form
from .types import FLOAT, SIZE


def _zero_text(name, x):
    return f"""%_{name}_held = ad.stop_gradient({x}) : (f64) -> f64
%_{name} = arith.subf {x}, %_{name}_held : f64"""


def _zero(x):
    return x - value_of(x)


def _kink(x):
    """The slope of `abs` is 0. Higher derivatives depend on what is done with it."""
    if isinstance(x, Dual) and any(isinstance(d, Dual) for d in (x.primal, *x.partials.values())):
        raise Unsuitable
    return 0.0


# Steps from two such zeros, in which `%_s` is the step before, and the meaning of the last.
_POINTS = {
    ("arith.maximumf %_a, %_b",): lambda a, b: (a + b) * 0.5,
    ("arith.minimumf %_a, %_b",): lambda a, b: (a + b) * 0.5,
    ("arith.maximumf %_a, %zero",): lambda a, b: a * 0.5,
    ("math.absf %_a",): lambda a, b: _kink(a),
    ("math.floor %_a",): lambda a, b: 0.0,
    ("math.powf %_a, %zero",): lambda a, b: 1.0,
    ("arith.addf %_a, %one", "math.powf %zero, %_s"): lambda a, b: 0.0,
    # A zero cotangent meets an infinite partial.
    ("math.sqrt %_b", "arith.subf %_s, %one", "arith.maximumf %_a, %_s"): lambda a, b: a,
    ("math.log %_b", "arith.maximumf %_s, %_a"): lambda a, b: a,
    ("arith.divf %one, %_b", "math.absf %_s", "arith.minimumf %_s, %_a"): lambda a, b: a,
    # A power of a root is smooth.
    ("math.absf %_a", "arith.mulf %_s, %_s"): lambda a, b: a * a,
    ("math.sqrt %_a", "arith.mulf %_s, %_s"): lambda a, b: a,
    (
        "arith.mulf %_a, %_a",
        "math.fma %_b, %_b, %_s",
        "math.sqrt %_s",
        "arith.mulf %_s, %_s",
    ): lambda a, b: a * a + b * b,
    # A zero tangent meets an infinite partial.
    ("arith.subf %_a, %one", "arith.maximumf %zero, %_s", "math.sqrt %_s"): lambda a, b: 0.0,
}


def _point(steps, meaning):
    lines = [_zero_text("a", "$0"), _zero_text("b", "$1")]
    lines += [f"%_s{k + 1} = {s.replace('%_s', f'%_s{k}')} : f64" for k, s in enumerate(steps)]
    lines.append(f"$r0 = arith.addf %_s{len(steps)}, $1 : f64")
    return form([FLOAT] * 2, FLOAT, "\n".join(lines), lambda x, y: meaning(_zero(x), _zero(y)) + y)


def _tied_least(operands):
    """All terms tie, so the slope is the mean of theirs."""
    text = f"""%_least = scf.for %_i = %c0 to $0 step %c1 iter_args(%_best = %one) -> (f64) {{
  %_whole = arith.index_cast %_i : index to i64
  %_k = arith.sitofp %_whole : i64 to f64
  %_scaled = math.fma %_k, $1, $1 : f64
  {_zero_text("term", "%_scaled")}
  %_next = arith.minimumf {operands} : f64
  scf.yield %_next : f64
}}
$r0 = arith.addf %_least, $2 : f64"""
    inputs = [SIZE, FLOAT, FLOAT]
    return form(inputs, FLOAT, text, lambda n, x, y: _zero(x) * ((n + 1) / 2) + y)


FORMS = [
    *(_point(*each) for each in _POINTS.items()),
    _tied_least("%_best, %_term"),
    _tied_least("%_term, %_best"),
]
