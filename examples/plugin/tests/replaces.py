# RUN: python %s | filecheck %s

import numpy as np
import tanoak
from scipy.linalg import blas


def penalty(x):
    return 2 * blas.dasum(x)


# CHECK: [2.0, -2.0]
print(tanoak.grad(penalty)(np.array([3.0, -1.0])).tolist())
