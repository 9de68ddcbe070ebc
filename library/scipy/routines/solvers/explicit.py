"""The methods RK45 and RK23 of `solve_ivp`, which take the same steps as SciPy's.

The step control is that of Hairer, Nørsett and Wanner, section II.4.
"""

import math

import numpy as np

from ....derivatives.routines.residuals import constant
from ....numpy.routines.kernels import kernel
from .steppers import ERROR, SLOPE, STATE, Path, explicit_step, first_block


@kernel
def step_factor(error, order):
    """By how much to change a step whose error, in units of the tolerance, grows as `h**order`."""
    if error == 0:
        return 10.0
    return min(max(0.9 * error ** (-1 / order), 0.2), 10.0) if error == error else 0.2


@kernel
def least_step(t, end):
    return 10 * abs(math.nextafter(constant(t), math.inf if end > t else -math.inf) - t)


@kernel
def _norm(x, y, other, rtol, atol):
    """The root mean square of `x`, in units of the tolerance at the larger of two states."""
    total = 0.0
    for i in range(len(x)):
        ratio = abs(x[i]) / (atol[i] + rtol[i] * np.maximum(abs(y[i]), abs(other[i])))
        total += ratio * ratio
    return np.sqrt(total / max(len(x), 1))


def _first_step(f, t, end, y, slope, order, rtol, atol):
    """A guess from the first and second derivatives of the solution."""
    size, speed = _norm(y, y, y, rtol, atol), _norm(slope, y, y, rtol, atol)
    h = min(1e-6 if size < 1e-5 or speed < 1e-5 else 0.01 * size / speed, abs(end - t))
    trial = math.copysign(h, end - t)
    change = max(speed, _norm(f(t + trial, y + trial * slope) - slope, y, y, rtol, atol) / h)
    guess = max(1e-6, h * 1e-3) if change <= 1e-15 else (0.01 / change) ** (1 / order)
    return min(100 * h, guess, abs(end - t))


@kernel
def integrate(tableau, order, f, t, end, y0, rtol, atol, length, longest):
    """The path as far as it got, and the number of calls. A first `length` of 0 is chosen here."""
    last, calls, was_rejected = first_block(f, t, y0), 1, False
    times, blocks = [t], [last]
    if length == 0 and t != end:
        length, calls = _first_step(f, t, end, y0, last[SLOPE], order, rtol, atol), 2
    while t != end:
        least = least_step(t, end)
        if not was_rejected:
            length = longest if length > longest else max(length, least)
        if not length >= least:
            break
        reached = min(t + length, end) if end > t else max(t - length, end)
        block = explicit_step(tableau, f, t, last, reached - t)
        calls += tableau.shape[1] - 2
        error = _norm(block[ERROR], last[STATE], block[STATE], rtol, atol)
        factor = step_factor(error, order)
        length = abs(reached - t) * (min(factor, 1.0) if was_rejected else factor)
        was_rejected = not error < 1
        if not was_rejected:
            t, last = reached, block
            times.append(t)
            blocks.append(block)
    return Path(np.array(times), blocks), calls
