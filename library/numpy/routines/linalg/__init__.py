"""Linear algebra, in three layers.

    lapack.py           one LAPACK driver per function, on matrices stored by rows; no derivatives
    solves.py           linear systems, which share one rule
    factorizations.py   Cholesky, LU, QR and determinants, each with its rule
    spectra.py          eigenvalues, singular values and the pseudo-inverse
    functions.py        the exponential, square root and logarithm, and the polar decomposition
    names.py, norms.py  `numpy.linalg`, with its dtypes, stacks and errors

`scipy.linalg` is another top layer. The middle one takes single matrices of one inexact dtype.
Its rules use `with_derivative`, so that no derivative factorises again. The cotangent of a complex
number holds those of its two parts, so a vjp has the adjoint where a jvp has the matrix.
"""
