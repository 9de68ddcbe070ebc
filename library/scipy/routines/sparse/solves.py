"""Sparse linear systems. SuperLU solves them, and they have the rule of the dense ones."""

from dataclasses import dataclass

import numpy as np

from .....frontend.registry import replaces
from ....derivatives.routines.residuals import constant
from ....numpy.routines.arrays import fill_in_python, is_one
from ....numpy.routines.kernels import inexact, kernel
from ....numpy.routines.linalg.matrices import identity
from ....numpy.routines.linalg.solves import solve
from ....python.routines.compile_time import refuse
from . import entries
from .matrices import is_sparse


@dataclass(frozen=True)
class _System:
    """Its parameters are the values of the entries. See `numpy/routines/linalg/solves`."""

    values: object
    rows: object
    columns: object

    def solve(self, b, op):
        x = np.zeros(b.shape, b.dtype)
        fill_in_python(
            "solve_sparse", x, self.values, self.rows, self.columns, b, op is not identity
        )
        return x

    def residual(self, values, x, b, op):
        rest = b.copy()
        if op is identity:
            entries.add_product(rest, -values, self.rows, self.columns, x)
        else:
            entries.add_product(rest, -np.conj(values), self.columns, self.rows, x)
        return rest

    def pull_back(self, values, y, x):
        return _sampled(self.rows, self.columns, y, x)


@kernel
def _sampled(rows, columns, y, x):
    slopes = np.zeros(len(rows), x.dtype)
    for k in range(len(rows)):
        slopes[k] = -np.sum(y[rows[k]] * np.conj(x[columns[k]]))
    return slopes


def _solved(a, b):
    if not is_sparse(a) or is_sparse(b):
        refuse("compiled code solves a sparse matrix for a dense right side; use toarray")
    right = b.A if isinstance(b, np.matrix) else np.asarray(b)
    if a.shape[0] != a.shape[1]:
        raise ValueError("matrix must be square")
    if len(right) != a.shape[0]:
        raise ValueError("matrix - rhs dimension mismatch")
    dtype = inexact(a._values, right)
    values = a._values.astype(dtype)
    return solve(_System(constant(values), a._rows, a._columns), values, right.astype(dtype))


@replaces("scipy.sparse.linalg.spsolve")
def _spsolve(A, b, permc_spec=None, use_umfpack=True):
    x = _solved(A, b)
    return x[:, 0] if x.ndim == 2 and is_one(x.shape[1]) else x


@dataclass(frozen=True)
class _Factors:
    """The factors themselves are kept by `callees.solve_sparse`."""

    matrix: object

    def solve(self, rhs):
        return _solved(self.matrix, rhs)


@replaces("scipy.sparse.linalg.splu")
def _splu(A, permc_spec=None):
    factors = _Factors(A.copy())
    if np.any(np.isnan(constant(factors.solve(np.ones(A.shape[0]))))):
        raise RuntimeError("Factor is exactly singular")
    return factors


@replaces("scipy.sparse.linalg.factorized")
def _factorized(A):
    return _splu(A).solve
