"""Single steps of Runge-Kutta methods, and the piecewise polynomial that a run of them makes.

A step gives a *block* of eight rows, from which the next one starts. The first five are the state
as a polynomial in the fraction of the step. Then come the new state, its slope, and an estimate of
the error. Loops over the components are kernels, which keeps the code for each problem short.
"""

from dataclasses import dataclass

import numpy as np
from numpy.polynomial import legendre

from .....frontend.registry import shared
from ....derivatives.routines.residuals import constant
from ....numpy.routines.kernels import kernel
from ....numpy.routines.linalg.matrices import identity
from ....numpy.routines.linalg.solves import general

STATE, SLOPE, ERROR = 5, 6, 7


def _tableau(*rows):
    """The weights of the slopes in each later stage, in the polynomial, and in the error.

    The last two `rows` are the error and a bulge. The polynomial is Hermite's cubic, plus the bulge
    times `x**2 * (1 - x)**2`. A last column holds the times of the stages, in exact ninetieths.
    """
    count = len(rows) - 1
    *stages, error, bulge = (np.pad(np.array(row, float), (0, count - len(row))) for row in rows)
    change, first, last = stages[-1], np.eye(count)[0], np.eye(count)[-1]
    square, cube = 3 * change - 2 * first - last + bulge, first + last - 2 * change - 2 * bulge
    weights = np.array([*stages, first, square, cube, bulge, error])
    return np.column_stack([weights, np.round(90 * weights.sum(1)) / 90])


# Dormand and Prince (1980), with Shampine's interpolant (1986).
DORMAND_PRINCE = _tableau(
    [1 / 5],
    [3 / 40, 9 / 40],
    [44 / 45, -56 / 15, 32 / 9],
    [19372 / 6561, -25360 / 2187, 64448 / 6561, -212 / 729],
    [9017 / 3168, -355 / 33, 46732 / 5247, 49 / 176, -5103 / 18656],
    [35 / 384, 0, 500 / 1113, 125 / 192, -2187 / 6784, 11 / 84],
    [71 / 57600, 0, -71 / 16695, 71 / 1920, -17253 / 339200, 22 / 525, -1 / 40],
    [
        *(-12715105075 / 11282082432, 0, 87487479700 / 32700410799, -10690763975 / 1880347072),
        *(701980252875 / 199316789632, -1453857185 / 822651844, 69997945 / 29380423),
    ],
)

# Bogacki and Shampine (1989), whose interpolant is Hermite's cubic.
BOGACKI_SHAMPINE = _tableau(
    [1 / 2], [0, 3 / 4], [2 / 9, 1 / 3, 4 / 9], [-5 / 72, 1 / 12, 1 / 9, -1 / 8], []
)


@shared
def first_block(f, t, y):
    block = np.zeros((8, len(y)), y.dtype)
    put(block, 0, y)
    put(block, STATE, y)
    put(block, SLOPE, f(t, y.copy()))
    return block


@kernel
def put(rows, row, values):
    for i in range(len(values)):
        rows[row, i] = values[i]


@kernel
def combined(start, weights, row, terms, count, h):
    """`start + h * weights[row, :count] @ terms[:count]`"""
    result = np.zeros(len(start), start.dtype)
    for i in range(len(start)):
        total = terms[0, i] * weights[row, 0]
        for k in range(1, count):
            total += terms[k, i] * weights[row, k]
        result[i] = start[i] + h * total
    return result


@kernel
def explicit_step(tableau, f, t, last, h):
    """The final stage is at the new state, so the next step starts from its slope."""
    count, y = tableau.shape[1] - 1, last[STATE]
    slopes, block = np.zeros((count, len(y)), y.dtype), np.zeros(last.shape, y.dtype)
    put(slopes, 0, last[SLOPE])
    for k in range(1, count):
        state = combined(y, tableau, k - 1, slopes, k, h)
        put(slopes, k, f(t + tableau[k - 1, count] * h, state))
        put(block, STATE, state)
    for k in range(5):
        row = k + 1 if k < 4 else ERROR
        put(block, row, combined(block[0], tableau, count - 1 + k, slopes, count, h))
    put(block, 0, y)
    put(block, SLOPE, slopes[count - 1])
    return block


def _collocation():
    """Radau IIA with four stages, which has order 7 (Hairer and Wanner, section IV.5).

    Its unknowns are the changes of the state at the nodes. The matrix that gives the slopes there
    has two pairs of conjugate eigenvalues, so Newton's method needs two complex inverses.
    """
    nodes = np.append((legendre.legroots([0, 0, 0, -1, 1])[:3] + 1) / 2, 1.0)
    powers = np.arange(1, 5)
    to_piece = np.linalg.inv(nodes[:, None] ** powers)
    points = np.append(nodes, [0.25, 0.6])[:, None]  # The defect is measured at the last two.
    to_changes, to_slopes = points**powers @ to_piece, powers * points ** (powers - 1) @ to_piece
    values, vectors = np.linalg.eig(to_slopes[:4])
    half = values.imag > 0
    bases = np.linalg.inv(vectors)[half], 2 * vectors[:, half].T
    to_modes, from_modes = (np.stack([each.real, each.imag], 1).reshape(4, 4) for each in bases)
    from_modes = (from_modes * [[1], [-1], [1], [-1]]).T.copy()
    return points[:, 0].copy(), to_changes, to_slopes, to_piece, values[half], to_modes, from_modes


_POINTS, _TO_CHANGES, _TO_SLOPES, _TO_PIECE, _EIGENVALUES, _TO_MODES, _FROM_MODES = _collocation()
_ITERATIONS = 8


@kernel
def newton_matrices(f, t, y, h, sizes):
    """The inverses that `implicit_step` needs, each as its real and imaginary parts.

    They only steer its iteration, so they are constants, and differences give a good enough
    Jacobian. `sizes` are those of the components.
    """
    size, slope = len(y), f(t, y.copy())
    matrices, inverses = np.zeros((2, size, size), complex), np.zeros((4, size, size))
    for j in range(size):
        moved = y.copy()
        moved[j] += 1e-8 * max(abs(y[j]), 1e-4 * sizes[j])
        scale, other = h / (moved[j] - y[j]), f(t, moved)
        for k in range(2):
            for i in range(size):
                change = scale * (other[i] - slope[i])
                matrices[k, i, j] = -change if np.isfinite(change) else 0.0
            matrices[k, j, j] += _EIGENVALUES[k]
    for k in range(2):
        inverse = general(matrices[k])[0].solve(np.eye(size, dtype=complex), identity)
        for i in range(size):
            for j in range(size):
                inverses[2 * k, i, j] = inverse[i, j].real
                inverses[2 * k + 1, i, j] = inverse[i, j].imag
    return inverses


@kernel
def implicit_step(inverses, f, t, last, h):
    """It always iterates equally often, since the derivatives may converge later than the state.

    Its error is that of the polynomial between the nodes, which also shows a failed iteration.
    """
    y, limit = last[STATE], np.inf
    changes, defects, block = np.zeros((4, len(y))), np.zeros((6, len(y))), np.zeros(last.shape)
    for iteration in range(_ITERATIONS + 1):
        is_last = iteration == _ITERATIONS
        for k in range(4 if is_last else 0, 6 if is_last else 4):
            slope = f(t + _POINTS[k] * h, combined(y, _TO_CHANGES, k, changes, 4, 1.0))
            put(defects, k, combined(h * slope, _TO_SLOPES, k, changes, 4, -1.0))
        if not is_last:
            modes = _solved(inverses, _mixed(block[:4], _TO_MODES, defects))
            size = _magnitude(constant(modes))
            if size <= limit:  # A diverging iteration must not lead `f` to an overflow.
                changes = _mixed(changes, _FROM_MODES, modes)
            if iteration == 0:
                limit = 2 * size + 1e-6 * _magnitude(constant(last[STATE:SLOPE]))
    errors, powers = _solved(inverses, defects[2:]), _mixed(block[:4], _TO_PIECE, changes)
    for i in range(len(y)):
        block[0, i], block[STATE, i] = y[i], y[i] + changes[3, i]
        block[ERROR, i] = errors[2, i] + errors[3, i]
        for k in range(4):
            block[k + 1, i] = powers[k, i]
    return block


@kernel
def _magnitude(rows):
    return np.sum(np.abs(rows))


@kernel
def _mixed(start, weights, terms):
    mixed = np.zeros(start.shape)
    for k in range(4):
        put(mixed, k, combined(start[k], weights, k, terms, 4, 1.0))
    return mixed


@kernel
def _solved(inverses, modes):
    """Two complex products, in real arithmetic."""
    result = np.zeros(modes.shape)
    for k in range(0, 4, 2):
        for i in range(modes.shape[1]):
            real, imaginary = 0.0, 0.0
            for j in range(modes.shape[1]):
                a, b = inverses[k, i, j], inverses[k + 1, i, j]
                real += a * modes[k, j] - b * modes[k + 1, j]
                imaginary += b * modes[k, j] + a * modes[k + 1, j]
            result[k, i], result[k + 1, i] = real, imaginary
    return result


@dataclass(frozen=True)
class Path:
    """A solution. Block `k + 1` holds from `times[k]` to `times[k + 1]`, in either direction."""

    times: object
    blocks: object

    def at(self, times):
        """A column for each time."""
        return _interpolated(self.times, self.blocks, times)


@kernel
def _interpolated(mesh, blocks, times):
    states = np.zeros((blocks[0].shape[1], len(times)), blocks[0].dtype)
    sign = 1.0 if mesh[len(mesh) - 1] > mesh[0] else -1.0
    for j in range(len(times)):
        low, high = min(1, len(mesh) - 1), len(mesh) - 1
        while low < high:
            middle = (low + high) // 2
            low, high = (
                (low, middle) if sign * (times[j] - mesh[middle]) <= 0 else (middle + 1, high)
            )
        x = (times[j] - mesh[low - 1]) / (mesh[low] - mesh[low - 1]) if low else 0.0
        block = blocks[low]
        for i in range(len(states)):
            upper = block[2, i] + x * (block[3, i] + x * block[4, i])
            states[i, j] = block[0, i] + x * (block[1, i] + x * upper)
    return states
