"""The `np.matrix` that a sparse matrix gives for a sum along an axis, or from `todense`."""

from dataclasses import dataclass

import numpy as np

from ....python.routines.compile_time import refuse


@dataclass(frozen=True, eq=False)
class Matrix:
    __stands_for__ = np.matrix
    __array_priority__ = 10.0
    A: object

    def __array__(self):
        return self.A

    @property
    def A1(self):
        return self.A.ravel()

    @property
    def T(self):
        return Matrix(self.A.T)

    @property
    def shape(self):
        return self.A.shape

    def flatten(self):
        return Matrix(self.A.flatten()[None])

    def ravel(self):
        return Matrix(self.A.ravel()[None])

    def sum(self, axis=None):
        return self.A.sum() if axis is None else Matrix(self.A.sum(axis, keepdims=True))

    def __getitem__(self, key):
        if np.ndim(self.A[key]) > 0:
            refuse("compiled code reads an np.matrix by single elements; slice np.asarray of it")
        return self.A[key]

    def __eq__(self, other):
        return Matrix(np.equal(self.A, _plain(other)))

    def __add__(self, other):
        return Matrix(self.A + _plain(other))

    def __sub__(self, other):
        return Matrix(self.A - _plain(other))

    def __rsub__(self, other):
        return Matrix(other - self.A)

    def __truediv__(self, other):
        return Matrix(self.A / _plain(other))

    def __rtruediv__(self, other):
        return Matrix(other / self.A)

    def __matmul__(self, other):
        return Matrix(np.atleast_2d(self.A @ _plain(other)))

    __radd__, dot = __add__, __matmul__


def _plain(x):
    return x.A if isinstance(x, np.matrix) else x
