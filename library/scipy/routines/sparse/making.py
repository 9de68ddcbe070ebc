"""The constructors of sparse matrices, and the functions that build them from parts."""

import numpy as np

from .....frontend.registry import replaces
from ....python.routines.compile_time import known, refuse
from . import entries
from .matrices import FORMATS, assembled, is_sparse


def _constructed(format, family, source, shape, dtype):
    if is_sparse(source):
        values, rows, columns = source._values.copy(), source._rows, source._columns
        size, drops_zeros = source.shape, source._spare is not None
    elif isinstance(source, tuple) and len(source) == 2 and np.isscalar(source[0]):
        values, rows, columns = np.zeros(0), np.zeros(0, np.int64), np.zeros(0, np.int64)
        size, drops_zeros = source, False
    elif isinstance(source, tuple):
        values, rows, columns, size = _from_tuple(format, source, shape)
        drops_zeros = False
    else:
        dense = source.A if isinstance(source, np.matrix) else np.asarray(source)
        if dense.ndim != 2 and (family == "_array" or dense.ndim != 1):
            refuse("a sparse array needs two dimensions in compiled code")
        size, drops_zeros = np.atleast_2d(dense).shape, True
        values, (rows, columns) = dense.flatten(), entries.positions(*size)
    if shape is not None and (shape[0] != size[0] or shape[1] != size[1]):
        raise ValueError("inconsistent shapes")
    if size[0] < 0 or size[1] < 0:
        raise ValueError("'shape' elements cannot be negative")
    if not (entries.all_below(rows, size[0]) and entries.all_below(columns, size[1])):
        raise ValueError("an index is negative, or exceeds the matrix's dimension")
    values = values if dtype is None else values.astype(dtype)
    return assembled(values, rows, columns, size, format, family, drops_zeros)


def _from_tuple(format, source, shape):
    if format not in ("csr", "csc", "coo") or (format == "coo" and len(source) != 2):
        refuse("compiled code builds csr, csc and coo from vectors; for diagonals, use diags")
    values = np.array(source[0])
    if len(source) == 2:
        rows, columns = (np.array(source[1][k], np.int64) for k in (0, 1))
        least = np.max(rows, initial=-1) + 1, np.max(columns, initial=-1) + 1
    else:
        minor, starts = np.array(source[1], np.int64), np.asarray(source[2], np.int64)
        major = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
        sizes = len(starts) - 1, np.max(minor, initial=-1) + 1
        rows, columns = (major, minor) if format == "csr" else (minor, major)
        least = sizes if format == "csr" else (sizes[1], sizes[0])
    if values.ndim != 1 or rows.ndim != 1 or columns.ndim != 1:
        raise ValueError("the data and the indices must be vectors")
    if len(rows) != len(values) or len(columns) != len(values):
        raise ValueError("all index and data arrays must have the same length")
    return values, rows, columns, least if shape is None else shape


def _register(format, family):
    @replaces(f"scipy.sparse.{format}{family}")
    def _(arg1, shape=None, dtype=None, copy=False):
        return _constructed(format, family, arg1, shape, dtype)


for _format in FORMATS:
    for _family in ("_matrix", "_array"):
        _register(_format, _family)

replaces("scipy.sparse.issparse")(is_sparse)


def _banded(diagonals, offsets, shape, format, dtype, family):
    if np.ndim(offsets) == 0:
        is_one = np.ndim(diagonals) == 0 or np.ndim(diagonals[0]) == 0
        bands = [np.atleast_1d(diagonals if is_one else diagonals[0]) * 1.0]
    else:
        bands = [np.atleast_1d(each) * 1.0 for each in diagonals]
    shifts = np.atleast_1d(np.asarray(offsets, np.int64))
    if len(bands) != len(shifts):
        raise ValueError("Different number of diagonals and offsets.")
    side = len(bands[0]) + abs(shifts[0])
    height, width = (side, side) if shape is None else shape
    values, rows, columns = bands[0][:0], shifts[:0], shifts[:0]
    for band, shift in zip(bands, shifts):  # noqa: B905
        count = min(height + min(shift, 0), width - max(shift, 0))
        if count < 0:
            raise ValueError("an offset is out of bounds")
        if len(band) != 1 and len(band) < count:
            raise ValueError("the length of a diagonal does not agree with the array's size")
        places = np.arange(count)
        values = entries.joined(values, entries.picked(band, places * (len(band) > 1)))
        rows = entries.joined(rows, places - min(shift, 0))
        columns = entries.joined(columns, places + max(shift, 0))
    values = values if dtype is None else values.astype(dtype)
    return assembled(values, rows, columns, (height, width), _or(format, "dia"), family, True)


def _or(format, usual):
    return usual if format is None else known(format)


@replaces("scipy.sparse.diags")
def _diags(diagonals, offsets=0, shape=None, format=None, dtype=None):
    return _banded(diagonals, offsets, shape, format, dtype, "_matrix")


@replaces("scipy.sparse.diags_array")
def _diags_array(diagonals, /, *, offsets=0, shape=None, format=None, dtype=None):
    return _banded(diagonals, offsets, shape, format, dtype, "_array")


@replaces("scipy.sparse.spdiags")
def _spdiags(data, diags, m=None, n=None, format=None):
    bands, shifts = np.atleast_2d(np.asarray(data)), np.atleast_1d(np.asarray(diags, np.int64))
    if len(bands) != len(shifts):
        raise ValueError("the number of diagonals does not match the number of offsets")
    shape = (bands.shape[1], bands.shape[1]) if m is None else m if n is None else (m, n)
    which, columns = entries.positions(*bands.shape)
    rows = columns - entries.picked(shifts, which)
    kept = np.flatnonzero((rows >= 0) & (rows < shape[0]) & (columns < shape[1]))
    parts = (entries.picked(each, kept) for each in (bands.flatten(), rows, columns))
    return assembled(*parts, shape, _or(format, "dia"), "_matrix", True)


def _ones(m, n, k, dtype, format, family):
    width = m if n is None else n
    if m < 0 or width < 0:
        raise ValueError("'shape' elements cannot be negative")
    rows = np.arange(max(-k, 0), min(m, width - k))
    return assembled(
        np.ones(len(rows), dtype), rows, rows + k, (m, width), _or(format, "dia"), family
    )


@replaces("scipy.sparse.eye")
def _eye(m, n=None, k=0, dtype=float, format=None):
    return _ones(m, n, k, dtype, format, "_matrix")


@replaces("scipy.sparse.eye_array")
def _eye_array(m, n=None, *, k=0, dtype=float, format=None):
    return _ones(m, n, k, dtype, format, "_array")


@replaces("scipy.sparse.identity")
def _identity(n, dtype=float, format=None):
    return _ones(n, n, 0, dtype, format, "_matrix")


@replaces("scipy.sparse.kron")
def _kron(A, B, format=None):
    a = A if is_sparse(A) else _constructed("coo", "_matrix", A, None, None)
    b = B if is_sparse(B) else _constructed("coo", "_matrix", B, None, None)
    left, right = entries.positions(len(a._rows), len(b._rows))
    values = entries.picked(a._values, left) * entries.picked(b._values, right)
    rows = entries.picked(a._rows, left) * b.shape[0] + entries.picked(b._rows, right)
    columns = entries.picked(a._columns, left) * b.shape[1] + entries.picked(b._columns, right)
    shape = a.shape[0] * b.shape[0], a.shape[1] * b.shape[1]
    family = a._family if a._family == "_array" else b._family
    return assembled(values, rows, columns, shape, _or(format, "bsr"), family, True)
