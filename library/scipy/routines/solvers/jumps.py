"""The derivative that comes from the movement of a jump in `f(t, y)`, which no formula shows.

If the jump comes later by `delay`, the integral of `f` gains `(before - after) * delay`. A branch
hides what decides its place, so the slopes of `delay` are found by moving each input in turn.
"""

import math

import numpy as np

from .....frontend.markers import Unsupported
from .....frontend.registry import shared
from ....derivatives.routines.residuals import constant, derivative_order, with_derivative
from ....derivatives.routines.undefined import is_structural_zero
from ....numpy.routines.kernels import kernel
from .neighbours import captured_floats, nudged

_SHIFT = 4e-7
"""Even a float32 moves by this share of itself."""


@shared
def nan_if_raising(f, t, y, count):
    try:
        return f(t, y)
    except Exception:
        return np.full(count, np.nan)


@kernel
def jump_term(f, t, y, h, new, sizes, span):
    """A zero with the derivatives of any jump between `(t, y)` and `(t + h, new)`.

    `sizes` are those of the components of `f`.
    """
    fixed, start, term = constant(f), constant(y), np.zeros(len(sizes))
    time, state, before, after = _located(
        fixed, constant(t), start, constant(h), constant(new), sizes
    )
    if len(before):
        scale = math.copysign(max(abs(time), span), constant(h))
        by_floats, by_state = _slopes(fixed, (time, before, after, sizes, scale), state)
        floats, delay = captured_floats(f), 0.0
        for k in range(len(floats)):
            delay += by_floats[k] * (floats[k] - constant(floats[k])) if by_floats[k] else 0.0
        for k in range(len(y)):
            delay += by_state[k] * (y[k] - start[k]) if by_state[k] else 0.0
        if derivative_order() > 1:
            delay += _first_order_only(1, delay)
        for k in range(len(term)):
            term[k] = (before[k] - after[k]) * delay
    return term


def _first_order_only(orders, delay):
    return with_derivative(_refusing_slope, _refusing_slope, -0.0, orders, delay)


def _refusing_slope(zero, orders, delay, vector):
    if orders <= 0 and vector != 0 and not is_structural_zero(vector):
        raise Unsupported(
            "a jump that moves has only a first derivative; end the solve there, or give quad "
            "its place in 'points'"
        )
    return _first_order_only(orders - 1, delay)


@kernel
def along(f, t, y, h, change, x, count):
    """`f` at the share `x` of a step."""
    state = y.copy()
    for i in range(len(y)):
        state[i] += x * change[i]
    return nan_if_raising(f, t + x * h, state, count)


@kernel
def bend(first, middle, last, sizes):
    """The largest second difference."""
    bend = 0.0
    for i in range(len(sizes)):
        bend = np.maximum(bend, abs(first[i] - 2 * middle[i] + last[i]) / sizes[i])
    return bend


@kernel
def _located(f, t, y, h, new, sizes):
    """The point just before a jump, and `f` on either side. Those are empty if there is none.

    It keeps the half with the larger second difference, which shrinks except at a jump or a pole.
    """
    change, none, count = new - y, np.zeros(0), len(sizes)
    low, width = 0.0, 1.0
    values = [along(f, t, y, h, change, k / 2, count) for k in range(3)]
    first, middle, last = values[0], values[1], values[2]
    initial = bend(first, middle, last, sizes)
    if not initial > 1e-5 * bend(first, np.zeros(count), first, sizes):
        return t, y, none, none
    coarse = initial
    for level in range(48):
        values = [along(f, t, y, h, change, low + k * width / 4, count) for k in range(1, 4, 2)]
        left, right = bend(first, values[0], middle, sizes), bend(middle, values[1], last, sizes)
        if not 10 * np.maximum(left, right) > initial:
            return t, y, none, none
        if left >= right:
            middle, last = values[0], middle
        else:
            low, first, middle = low + width / 2, middle, values[1]
        width /= 2
        if level == 8:
            coarse = bend(first, last, last, sizes)
        if abs(width * h) < 1e-15 * abs(t):
            break
    if not abs(bend(first, last, last, sizes) - coarse) < 0.1 * coarse:
        return t, y, none, none
    return t + low * h, y + low * change, first, last


@kernel
def _crossing(f, jump, y):
    """How much later than at the jump itself the path from `y` meets it, or 0 if it never does."""
    t, before, after, sizes, scale = jump
    near, far, was_past, is_found = 0.0, 0.0, False, False
    for attempt in range(70):
        x = (near + far) / 2 if is_found else far
        value = along(f, t, y, 1.0, before, x, len(sizes))
        is_past = bend(value, after, after, sizes) < bend(value, before, before, sizes)
        if attempt == 0:
            was_past, far = is_past, (-4e-15 if is_past else 4e-15) * scale
        elif is_past != was_past:
            far, is_found = x, True
        elif is_found:
            near = x
        elif abs(far) < 1e-2 * abs(scale):
            near, far = far, 8 * far
        else:
            break
        if is_found and abs(far - near) <= 4e-15 * abs(scale) + 1e-8 * abs(far):
            return far
    return 0.0


@kernel
def _slopes(f, jump, y):
    """Those of the delay, by the captured floats and by the state.

    Few floats move a jump, so they are tried in groups, and only a group that does is halved.
    """
    floats, noise = captured_floats(f), 1e-13 * abs(jump[4])
    by_floats, by_state, groups = np.zeros(len(floats)), np.zeros(len(y)), [(0, len(floats))]
    while groups:
        low, high = groups.pop()
        neighbour = nudged(f, _SHIFT, low, high)
        delay = _crossing(neighbour, jump, y)
        if abs(delay) > noise and high - low == 1:
            by_floats[low] = delay / (captured_floats(neighbour)[low] - floats[low])
        elif abs(delay) > noise and high > low:
            groups.append((low, (low + high) // 2))
            groups.append(((low + high) // 2, high))
    for k in range(len(y)):
        moved = y.copy()
        moved[k] += _SHIFT * max(abs(y[k]), 1e-2 * jump[3][k])
        delay = _crossing(f, jump, moved)
        by_state[k] = delay / (moved[k] - y[k]) if abs(delay) > noise else 0.0
    return by_floats, by_state
