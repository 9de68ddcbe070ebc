"""Teaches Tanoak's Python front end a function of SciPy's that has no Python source."""

import numpy as np
from scipy.linalg import blas
from tanoak import replaces


@replaces(blas.dasum)
def sum_of_magnitudes(x):
    return np.sum(np.abs(x))
