"""The second derivative that comes from the movement of a kink in `f(t, y)`, as in `max(t - a, 0)`.

If the slope of `f` rises by `turn` at a point that comes later by `delay`, its integral gains
`turn * delay**2 / 2`, which fixed nodes do not show. The formulas on the two sides of that point
then differ by `turn * delay`, which gives the derivatives of `delay`.
"""

import numpy as np

from ....derivatives.routines.residuals import constant
from ....numpy.routines.kernels import kernel
from .jumps import along, bend

_WINDOWS = np.array([[0.0, 1.0], [-2e-4, 6e-3], [1 - 6e-3, 1 + 2e-4]])
"""In shares of a step. A kink near an end leaves the step long, so that curvature may hide it."""

_FINEST = 2e-8
"""How closely a kink is located, as a share of the span."""


@kernel
def kink_term(f, t, y, h, new, sizes, span, seen):
    """A zero with the derivatives of any kink between `(t, y)` and `(t + h, new)`.

    `seen` lists the times of the kinks that have a term, and gains the new ones.
    """
    fixed, start, term = constant(f), constant(y), np.zeros(len(sizes))
    change, width = constant(new) - start, _FINEST * span
    for k in range(len(_WINDOWS)):
        x = _located(fixed, t, start, h, change, sizes, _WINDOWS[k], width)
        time = t + x * h
        if x != x or any(abs(time - other) < 4 * width for other in seen):
            continue
        state, reach = y + x * (new - y), width if h > 0 else -width
        move = reach * along(fixed, time, constant(state), 0.0, change, 0.0, len(sizes))
        turns = _turns(fixed, time, constant(state), reach, move, sizes)
        if len(turns):
            seen.append(time)
            most = np.argmax(np.abs(turns) / sizes)
            sides = [along(f, time, state, reach, move, 2.0 * j - 1, len(sizes)) for j in range(2)]
            gap = sides[0][most] - sides[1][most]
            delay = (gap - constant(gap)) / turns[most]
            term += turns * (delay * delay / 2)
    return term


@kernel
def _located(f, t, y, h, change, sizes, window, finest):
    """The share of the step at which a kink may be, or NaN.

    Of three overlapping halves, it keeps the one with the largest second difference.
    """
    low, width, count = window[0], window[1] - window[0], len(sizes)
    values = [along(f, t, y, h, change, low + k * width / 2, count) for k in range(3)]
    while abs(width * h) > finest:
        for k in range(1, 4, 2):
            values.insert(k, along(f, t, y, h, change, low + k * width / 4, count))
        best, largest = 0, 0.0
        for k in range(3):
            each = bend(values[k], values[k + 1], values[k + 2], sizes)
            best, largest = (k, each) if each > largest else (best, largest)
        if not largest > 1e-14 * bend(values[2], np.zeros(count), values[2], sizes):
            return np.nan
        low, width, values = low + best * width / 4, width / 2, values[best : best + 3]
    return low + width / 2


@kernel
def _turns(f, t, y, reach, move, sizes):
    """By how much the slopes rise at a kink within `reach` of `t`. It is empty if there is none.

    Only at a kink is that the same from near and from far, while `f` itself does not jump.
    """
    count, offsets = len(sizes), np.array([-2.0, -1.0, 1.0, 2.0, -16.0, -8.0, 8.0, 16.0])
    at = [along(f, t, y, reach, move, x, count) for x in offsets]
    near, far = at[3] - at[2] - at[1] + at[0], (at[7] - at[6] - at[5] + at[4]) / 8
    size, jump = np.max(np.abs(far) / sizes), at[2] - at[1] - (at[1] - at[0]) - (at[3] - at[2])
    is_steady = np.max(np.abs(near - far) / sizes) < 0.02 * size
    is_kink = is_steady and np.max(np.abs(jump) / sizes) < 2 * size
    return (8 * near - far) / (7 * reach) if is_kink else np.zeros(0)  # Curvature cancels.
