"""A *neighbour* of a function: a copy in which the floats that it has captured have moved a little.

Their difference stands for the derivatives. So a mesh can be made to suit those too, which matters
where the solution alone is flat.
"""

import numpy as np

from ....numpy.routines.kernels import kernel

NUDGE = 1e-4
"""How far a float moves, as a share of itself."""


def map_captures(function, change):
    """A copy of `function` with `change(x)` for each captured float or array of floats."""


def may_jump(function, *arguments):
    """Whether this call chooses by a float, or rounds one. It is known at compile time."""


def nudged(function, size, low=0, high=2**62):
    """Only the floats from `low` to `high`, in the order of `captured_floats`, move."""
    places = np.array([0, low, high])

    def moved(x):
        if np.ndim(x) == 0:
            return _moved(np.full(1, x), size, places)[0]
        return _moved(x.flatten(), size, places).reshape(x.shape)

    return map_captures(function, moved)


@kernel
def _moved(x, size, places):
    first = places[0]
    for i in range(max(places[1] - first, 0), min(places[2] - first, len(x))):
        x[i] += size * share(first, i) * (x[i] if x[i] != 0 else 1)
    places[0] += len(x)
    return x


@kernel
def share(phase, index):
    """Elements move by different shares, but so smoothly that a long grid stays in order."""
    return 0.75 + 0.25 * np.sin(phase + 3 * np.log(1.0 + index))


def captured_floats(function):
    """Of a complex number, the real part."""
    floats = [0.0]

    def noted(x):
        _extend(floats, np.full(1, x) if np.ndim(x) == 0 else x.flatten())
        return x

    map_captures(function, noted)
    return floats[1:]


@kernel
def _extend(floats, more):
    for x in more:
        floats.append(float(x.real))
