"""`quad`. QUADPACK gives the value, and the surrogate is Gauss's rule on fixed panels.

The range is cut into *stretches*, each of which is a map from [0, 1]. Only a short one at each
finite end moves with that end. So the derivative by a limit is right both where the integrand is
singular at the limit, and where it jumps further in.
"""

import math
from functools import partial

import numpy as np
from numpy.polynomial import legendre

from .....frontend.markers import Unsupported
from .....frontend.registry import replaces, shared
from ....derivatives.routines.residuals import constant, derivative_order
from ....numpy.routines.kernels import kernel
from ....python.routines.compile_time import known, refuse
from ... import solving
from .jumps import jump_term
from .kinks import kink_term
from .neighbours import NUDGE, may_jump, nudged
from .surrogates import attached, in_scipy, spread

_FINE, _COARSE = 16, 9


def _lobatto(count):
    polynomial = legendre.Legendre.basis(count - 1)
    nodes = np.r_[-1.0, polynomial.deriv().roots(), 1.0]
    return nodes, 2 / (count * (count - 1) * polynomial(nodes) ** 2)


# Away from the limits, the coarse rule is Lobatto's, which sees a kink beside the end of a panel.
_RULES = legendre.leggauss(_FINE), legendre.leggauss(_COARSE), _lobatto(_COARSE + 1)
_NODES, _WEIGHTS = np.hstack(_RULES) / 2
_NODES = _NODES + 0.5

# The kinds of stretch. Squaring removes an inverse square root at an end, and weakens other powers.
_INNER, _END, _TAIL = 0, 1, 2

_MOST_PANELS = 4000


def _complain():
    raise Unsupported(
        "the derivative of this integral did not converge; if the integrand has a jump, a "
        "singularity or a narrow peak inside the range, list it in 'points'"
    )


@replaces("scipy.integrate.quad")
def _quad(
    func, a, b, args=(), full_output=0, epsabs=1.49e-8, epsrel=1.49e-8, limit=50, points=None,
    weight=None, wvar=None, **options,
):  # fmt: skip
    is_full, a, b = bool(known(full_output)), float(a), float(b)
    if known(options.get("complex_func", False)):
        refuse("integrate the real and the imaginary part with one call of quad each")
    found = in_scipy(
        (0.0, 0.0, dict) if is_full else (0.0, 0.0), solving.quad, func, a, b, is_full, args=args,
        epsabs=epsabs, epsrel=epsrel, limit=limit, points=points, weight=weight, wvar=wvar,
        **options,
    )  # fmt: skip
    if not derivative_order():
        return found
    f = partial(_integrand, func, spread(args), weight, wvar, (a, b) if weight == "alg" else None)
    inner = np.zeros(0) if points is None else np.sort(np.asarray(points, float))
    if weight is not None and known(weight) not in ("cos", "sin", "alg"):
        refuse("a derivative of quad needs the weight 'cos', 'sin' or 'alg', or none")
    allowed = 10 * found[1] + max(epsabs, epsrel * abs(found[0]))
    smooth, is_sound = _surrogate(f, a, b, inner, found[0], allowed)
    return (attached(found[0], smooth, is_sound, _complain), *found[1:])


def _integrand(func, args, weight, wvar, limits, t):
    value = func(t, *args)
    value = float(value if np.ndim(value) == 0 else np.asarray(value).item())
    if limits is not None:
        return value * (t - limits[0]) ** wvar[0] * (limits[1] - t) ** wvar[1]
    if weight is not None:
        return value * (math.cos(wvar * t) if weight == "cos" else math.sin(wvar * t))
    return value


@shared
def _nan_if_raising(f, t):
    try:
        return f(t)
    except Exception:
        return math.nan


def _surrogate(f, a, b, points, value, allowed):
    """Each attempt cuts the range elsewhere, into more panels, and lets less of it move."""
    low, high = (a, b) if a <= b else (b, a)
    sign, cuts = 1.0 if a <= b else -1.0, [low]
    for point in points:
        if cuts[-1] < point < high:
            cuts.append(float(point))
    cuts.append(high)
    pair = [partial(_nan_if_raising, nudged(constant(f), size)) for size in (0.0, NUDGE)]
    attempt = 0
    while True:
        stretches = _stretches(cuts, 0.0077 / 61**attempt)
        panels, is_sound = _panels(pair, constant(stretches), 3 * 7**attempt, sign * value, allowed)
        attempt += 1
        if is_sound or attempt == 3:
            break
    total = _sum(f, stretches, panels)
    if may_jump(f, a):
        total += _jump_terms(partial(_as_vector, f), constant(stretches), panels)
    if derivative_order() > 1:
        total += _kink_terms(partial(_as_vector, f), constant(stretches), panels)
    return sign * total, is_sound


def _as_vector(f, t, y):
    return np.full(1, f(t))


@kernel
def _jump_terms(f, stretches, panels):
    total, none, sizes = 0.0, np.zeros(0), np.ones(1)
    for t, h, span in _steps(stretches, panels):
        total += jump_term(f, t, none, h, none, sizes, span)[0]
    return total


@kernel
def _kink_terms(f, stretches, panels):
    total, none, sizes, seen = 0.0, np.zeros(0), np.ones(1), [math.inf]
    for t, h, span in _steps(stretches, panels):
        total += kink_term(f, t, none, h, none, sizes, span, seen)[0]
    return total


@kernel
def _steps(stretches, panels):
    """The start and the length of each panel that touches no end, and the length of its stretch."""
    steps = [(0.0, 0.0, 0.0)][:0]
    for at, low, high, bad, role in panels:
        if role == 0 and bad % (1 << 30) == 0 and (low > 0 or stretches[at][0] == _INNER):
            first, last = _node(stretches[at], low)[0], _node(stretches[at], high)[0]
            steps.append((min(first, last), abs(last - first), abs(stretches[at][2])))
    return steps


@kernel
def _stretches(cuts, share):
    """Each is its kind, its start, and its length. An upper end has the kind `-_END`."""
    stretches = [(_INNER, 0.0, 0.0)]
    for k in range(len(cuts) - 1):
        low, high = constant(cuts[k]), constant(cuts[k + 1])
        margin = share * (high - low if math.isfinite(high - low) else 1.0)
        first = low + margin if math.isfinite(low) else min(high - margin, 0.0)
        last = high - margin if math.isfinite(high) else max(first, 0.0)
        stretches.append((_INNER, first, last - first))
        for end, inner, side in ((cuts[k], first, -1.0), (cuts[k + 1], last, 1.0)):
            kind = _END if side < 0 else -_END
            stretches.append(
                (kind, end, inner - end) if math.isfinite(end) else (_TAIL, inner, side)
            )
    return stretches[1:]


def _node(stretch, x):
    """The point that `x` maps to, and the length that a unit of `x` stands for there."""
    kind, start, length = stretch
    if kind == _INNER:
        return start + length * x, length
    if kind == _TAIL:
        return start + length * (1 / (x * x) - 1), 2 / (x * x * x)
    return start + length * x * x, 2 * kind * length * x


@kernel
def _measured(pair, stretch, low, high):
    """The sums of a panel for the integrand and for its gap from the neighbour, and its bad nodes.

    The sums are those of the fine rule, of its magnitudes, and of the coarse rule. Last come the
    least and the greatest value.
    """
    sums, bad, least, most = np.zeros((2, 3)), 0, math.inf, -math.inf
    is_open = low == 0 and stretch[0] != _INNER
    for k in range(_FINE + _COARSE + (0 if is_open else 1)):
        at = k if k < _FINE or is_open else k + _COARSE
        t, length = _node(stretch, low + (high - low) * _NODES[at])
        weight, own = _WEIGHTS[at] * (high - low) * length, 0.0
        for row in range(2):
            term = pair[row](t) - own
            if not math.isfinite(term):
                bad |= (1 << k) if row == 0 else 1 << 30
                break
            sums[row, 0 if k < _FINE else 2] += weight * term
            sums[row, 1] += abs(weight * term) if k < _FINE else 0.0
            if row == 0:
                own, least, most = term, min(least, term), max(most, term)
    return sums, bad, least, most


@kernel
def _panels(pair, stretches, count, value, allowed):
    """Panels are halved until both rules agree, and must then give the solver's `value`.

    Each is its stretch, its ends, its bad nodes and a role. A node is bad where the integrand
    fails, as it may far out in a tail. The roles 1 and 2 are those of `_sum`.
    """
    queue = [(0, 0.0, 0.0, 0.0, 0.0)][:0]
    for at in range(len(stretches)):
        parts = count if stretches[at][0] in (_INNER, _TAIL) else 1
        for k in range(parts):
            queue.append((at, k / parts, (k + 1) / parts, -math.inf, math.inf))
    panels, first = [(0, 0.0, 0.0, 0, 0)][:0], len(queue)
    size, gap, total, unsettled, is_smooth, done = abs(value), 0.0, 0.0, 0.0, True, 0
    while done < len(queue):
        at, low, high, floor, ceiling = queue[done]
        kind, start, length = stretches[at]
        sums, bad, least, most = _measured(pair, stretches[at], low, high)
        is_smooth &= floor <= least and most <= ceiling
        if high - low < 1e-5 * high and ceiling == math.inf and least <= most:
            margin = most - least + 1e-3 * max(abs(most), abs(least))
            floor, ceiling = least - margin, most + margin  # From here on, only a pole leaves them.
        done, size, gap = done + 1, max(size, sums[0, 1]), max(gap, sums[1, 1])
        error, gaps_error = abs(sums[0, 0] - sums[0, 2]), abs(sums[1, 0] - sums[1, 2])
        is_rough = error > 1e-11 * size
        if abs(kind) == _END and is_rough and high - low < 1e-3 * low:
            is_smooth &= abs(length) * low * low < 1e-6 * abs(start)  # Nearer, it is rounding.
        is_rough |= bad < 1 << 30 and gaps_error > 1e-10 * gap + 1e-14 * size
        if low == 0 and kind != _INNER:
            is_rounded = kind != _TAIL and abs(length) * high * high < 4e-8 * abs(start)
            is_least = high < 1e-30 or is_rounded
        else:
            is_least = high - low < 1e-13 * high
        if is_rough and not is_least and len(queue) < first + _MOST_PANELS:
            queue.append((at, low, (low + high) / 2, floor, ceiling))
            queue.append((at, (low + high) / 2, high, floor, ceiling))
            continue
        if low == 0 and is_least and error > 1e-11 * size and high <= 0.25:
            near = _measured(pair, stretches[at], high, 2 * high)[0][0, 0]
            far = _measured(pair, stretches[at], 2 * high, 4 * high)[0][0, 0]
            if 0 < near * near < near * far:
                panels.append((at, high, 2 * high, 0, 1))
                panels.append((at, 2 * high, 4 * high, 0, 2))
                total += near * near / (far - near)
                continue
        panels.append((at, low, high, bad, 0))
        total, unsettled = total + sums[0, 0], unsettled + error
    is_right = abs(total - value) <= allowed + 1e-6 * size and unsettled <= 1e-5 * size
    return panels, is_right and is_smooth


@kernel
def _sum(f, stretches, panels):
    """What lies too near a singular end to be sampled is a geometric series, from two panels."""
    total, near = 0.0, 0.0
    for at, low, high, bad, role in panels:
        part = 0.0
        for k in range(_FINE):
            if not bad >> k & 1:
                t, length = _node(stretches[at], low + (high - low) * _NODES[k])
                part += _WEIGHTS[k] * (high - low) * length * f(t)
        if role == 1:
            near = part
        else:
            total += part if role == 0 else near * near / (part - near)
    return total


def _edge(limit, x):
    return limit(x) if callable(limit) else limit


@replaces("scipy.integrate.dblquad")
def _dblquad(func, a, b, gfun, hfun, args=(), epsabs=1.49e-8, epsrel=1.49e-8):
    """The estimate of the error is that of the outer integral alone."""
    if not derivative_order():
        refuse("no derivative flows through this call")

    def inner(x):
        return _quad(func, _edge(gfun, x), _edge(hfun, x), (x, *args), 0, epsabs, epsrel)[0]

    return _quad(inner, a, b, (), 0, epsabs, epsrel)


@replaces("scipy.integrate.fixed_quad")
def _fixed_quad(func, a, b, args=(), n=5):
    if not (math.isfinite(a) and math.isfinite(b)):
        raise ValueError("Gaussian quadrature is only available for finite limits.")
    nodes, weights = legendre.leggauss(n)
    return (b - a) / 2 * np.sum(weights * func((b - a) * (nodes + 1) / 2 + a, *args), -1), None
