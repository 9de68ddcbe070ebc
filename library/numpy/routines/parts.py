"""Assignments to `.real` and `.imag` of an array, whose parts compiled code holds as copies."""

import numpy as np

from ....frontend.registry import Hook, provides
from .arrays import tabulate


@provides(Hook.WITH_PART)
def with_part(z, name, value):
    """A complex number or a new array like `z`, but with `value` for one part."""
    if np.ndim(z) == 0:
        return complex(value, z.imag) if name == "real" else complex(z.real, value)
    given = np.broadcast_to(value, z.shape)
    return tabulate(z.shape, lambda *at: with_part(z[at], name, given[at]))
