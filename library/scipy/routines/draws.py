"""Draws from a continuous family of `scipy.stats`, with derivatives by location and scale."""

import numpy as np

from ....frontend.registry import exact
from ...python.routines.callbacks import in_python
from .distributions import double


@exact
def shifted(family, loc, scale, size, random_state, *shapes):
    """SciPy draws the standard variate, so the stream and the checks of `size` are its own."""
    loc, scale = double(loc), double(scale)
    if not np.all(scale >= 0):
        raise ValueError("the scale must not be negative")
    unit = 1.0 if np.any(scale > 0) else 0.0  # If there is no spread, SciPy draws nothing.
    origin, units = _filled(loc, 0.0), _filled(scale, unit)
    standard = in_python(family.rvs, *shapes, origin, units, size, random_state=random_state)
    return standard * scale + loc


def _filled(like, number):
    return number if np.ndim(like) == 0 else np.full(like.shape, number)
