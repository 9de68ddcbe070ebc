"""The surrogate of an initial value problem: a Runge-Kutta method on a mesh that is held fixed.

Its derivatives are what that method gives for the sensitivity equations. The solver's own mesh need
not suit those, as when it starts at an equilibrium. So a new one is chosen, on which both the
solution and its difference from a neighbour are accurate.
"""

from dataclasses import dataclass
from functools import partial
from typing import Annotated

import numpy as np

from .....frontend.markers import nodiff
from ....derivatives.routines.residuals import constant, derivative_order
from ....numpy.routines.kernels import kernel
from .explicit import least_step, step_factor
from .jumps import jump_term, nan_if_raising
from .kinks import kink_term
from .neighbours import NUDGE, may_jump, nudged, share
from .steppers import (
    DORMAND_PRINCE,
    ERROR,
    STATE,
    Path,
    explicit_step,
    first_block,
    implicit_step,
    newton_matrices,
)

_MOST_STEPS = 20_000
"""Beyond a multiple of the solver's own work."""


def surrogate_path(f, start, end, y0, states, calls, is_stiff, rtol, atol, longest):
    """The path from `y0`, and whether it is accurate.

    The solver found `states` in `calls` of `f`. `is_stiff` is None if the method is sure to be
    explicit, so that no other is compiled.
    """
    loosest = 1e-7 if derivative_order() == 1 else 1e-9
    sizes, tight, floors = _tolerances(constant(y0), states, rtol, atol, loosest)
    first, last = constant(start), constant(end)
    last = last if last != first else first + 1e-8 * max(abs(first), 1.0)  # They may move apart.
    has_jumps = () if may_jump(f, first, y0) else None
    if has_jumps is not None or derivative_order() > 1:
        f = _Inside(f, _inner_ends(first, last))
    mesh, budget = [first], _MOST_STEPS + 30 * calls
    # A neighbour that the function rejects, or that is much harder to solve, is brought closer.
    for attempt, size in enumerate((NUDGE, NUDGE, NUDGE**2, 0.0)):
        if attempt == 1:
            if is_stiff is None or is_stiff:
                continue
            is_stiff = True  # At an equilibrium, the solver may not have noticed.
        pair = [partial(_tried, nudged(constant(f), each)) for each in (0.0, size)]
        limits = tight, floors, min(longest, abs(last - first) / 8), budget
        mesh = _mesh(pair, size > 0, first, last, constant(y0), sizes, is_stiff, limits)
        if mesh[-1] == last:
            break
    return _replay(f, start, mesh, y0, sizes, is_stiff, has_jumps), mesh[-1] == last


def _tried(f, t, y):
    return nan_if_raising(f, t, y, len(y))


@dataclass(frozen=True)
class _Inside:
    """`f`, as it is just inside the span. A solve often ends where `f` switches."""

    f: object
    ends: Annotated[object, nodiff]

    def __call__(self, t, y):
        return self.f(t + constant(min(max(t, self.ends[0]), self.ends[1]) - t), y)


def _inner_ends(first, last):
    margin = 1e-14 * max(abs(first), abs(last))
    return min(first, last) + margin, max(first, last) - margin


@kernel
def _tolerances(y0, states, rtol, atol, loosest):
    """How large each component gets, the relative tolerance, and the absolute ones."""
    sizes, floors, largest, tight = np.zeros(len(y0)), np.zeros(len(y0)), 0.0, loosest
    for i in range(len(y0)):
        sizes[i] = abs(y0[i])
        for j in range(states.shape[1]):
            if sizes[i] < abs(states[i, j]) < np.inf:
                sizes[i] = abs(states[i, j])
        largest, tight = max(largest, sizes[i]), max(min(tight, rtol[i]), 1e-12)
    for i in range(len(y0)):
        sizes[i] = sizes[i] or largest or 1.0
        floors[i] = tight * min(max(atol[i] / rtol[i], 1e-3 * sizes[i]), sizes[i])
    return sizes, tight, floors


def _inverses(f, t, last, h, sizes, is_stiff):
    if is_stiff is None:
        return None
    if not is_stiff:
        return np.zeros((4, 0, 0))
    return newton_matrices(constant(f), constant(t), constant(last[STATE]), constant(h), sizes)


def _step(inverses, f, t, last, h):
    if inverses is not None and len(inverses[0]):
        return implicit_step(constant(inverses), f, t, last, h)
    return explicit_step(DORMAND_PRINCE, f, t, last, h)


@kernel
def _replay(f, start, mesh, y0, sizes, is_stiff, has_jumps):
    times, blocks = np.zeros(len(mesh)), [first_block(f, start, y0)]
    times[0], span, kinks = start, constant(abs(mesh[len(mesh) - 1] - mesh[0])), [np.inf]
    for k in range(len(mesh) - 1):
        times[k + 1] = constant(mesh[k + 1])
        t, h = times[k], times[k + 1] - times[k]
        block = _step(_inverses(f, t, blocks[k], h, sizes, is_stiff), f, t, blocks[k], h)
        if has_jumps is not None:
            _add_to_state(block, jump_term(f, t, block[0], h, block[STATE], sizes, span))
        if derivative_order() > 1:
            term = kink_term(
                f, constant(t), block[0], constant(h), block[STATE], sizes, span, kinks
            )
            _add_to_state(block, term)
        blocks.append(block)
    return Path(times, blocks)


def _add_to_state(block, term):
    for i in range(len(term)):
        block[STATE, i] += term[i]


@kernel
def _mesh(pair, needs_neighbour, t, end, y0, sizes, is_stiff, limits):
    """The times, as far as it got. `pair` is the problem and its neighbour."""
    (rtol, atol, longest, budget), span, moved = limits, abs(end - t), y0.copy()
    for i in range(len(y0)):
        moved[i] += NUDGE * share(0.5, i) * sizes[i]
    own, other = first_block(pair[0], t, y0), first_block(pair[1], t, moved)
    mesh, length = [t], 1e-5 * span
    while t != end and len(mesh) < budget:
        length = min(length, longest)
        if length < max(least_step(t, end), 1e-30 * span):
            break
        reached = min(t + length, end) if end > t else max(t - length, end)
        inverses = _inverses(pair[0], t, own, reached - t, sizes, is_stiff)
        new, beside = (_step(inverses, pair[k], t, (own, other)[k], reached - t) for k in (0, 1))
        error, gaps_error, spread = _errors(own, other, new, beside, sizes, rtol, atol)
        if gaps_error != gaps_error:
            if needs_neighbour and error < 1 and length < 1e-6 * span:
                break
            error, beside = gaps_error if needs_neighbour else error, new
        elif gaps_error > error and length > 1e-9 * span:  # A neighbour may jump at other times.
            error = gaps_error
        length = abs(reached - t) * step_factor(error, 5)
        if error < 1:
            t, own, other = reached, new, beside
            mesh.append(t)
            if spread > 1:  # It must not wander off, as it does from an unstable solution.
                other = first_block(pair[1], t, own[STATE] + (other[STATE] - own[STATE]) / spread)
    return mesh


@kernel
def _errors(own, other, new, beside, sizes, rtol, atol):
    """The worst error of the solution, that of its gap from the neighbour, and the widest gap.

    Each is in units of what is allowed.
    """
    error, gaps_error, spread = 0.0, 0.0, 0.0
    for i in range(len(sizes)):
        size = max(abs(own[STATE, i]), abs(new[STATE, i]))
        gap = max(abs(other[STATE, i] - own[STATE, i]), abs(beside[STATE, i] - new[STATE, i]))
        allowed = NUDGE * atol[i] + rtol * gap + 1e-14 * size
        error = np.maximum(error, abs(new[ERROR, i]) / (atol[i] + rtol * size))
        gaps_error = np.maximum(gaps_error, abs(beside[ERROR, i] - new[ERROR, i]) / allowed)
        spread = max(spread, gap / (100 * NUDGE * sizes[i]))
    return error, gaps_error, spread
