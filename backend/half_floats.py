"""Rounds NumPy's numbers to a 16-bit float format."""

from typing import Any

import numpy as np

from ..dialects.half_floats import HalfFormat


def round_to_half(numbers: Any, format: HalfFormat) -> Any:
    """The nearest values of `format`, ties to even, as a `float32` scalar or array."""
    exact = np.asarray(numbers)
    exact = exact if exact.dtype == np.longdouble else exact.astype(np.float64)
    with np.errstate(all="ignore"):
        last_place = np.maximum(np.frexp(exact)[1], format.min_exponent + 1) - format.precision
        nearest = np.ldexp(np.rint(np.ldexp(exact, -last_place)), last_place)
        bounded = np.where(abs(nearest) > format.largest, np.copysign(np.inf, nearest), nearest)
    return bounded.astype(np.float32) if isinstance(numbers, np.ndarray) else np.float32(bounded)
