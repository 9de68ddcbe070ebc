"""The stand-ins of the sparse classes. All formats compute on a list of entries."""

import operator
from dataclasses import dataclass

import numpy as np

from .....frontend.markers import Unsupported
from ....derivatives.routines.residuals import derivative_order
from ....python.routines.callbacks import in_python
from ....python.routines.compile_time import known, refuse
from ...classes import SciPyClass
from . import entries
from .dense import Matrix

FORMATS = ("csr", "csc", "coo", "dia", "lil", "dok", "bsr")


def _left_to_scipy(name):
    function = getattr(operator, name)
    return lambda self, other: in_python(function, self, other)


class _Sparse:
    """A subclass has a `shape`, and the entries in `_values`, `_rows` and `_columns`.

    Its `_spare` is `()` if it holds zeros that SciPy would have dropped, and otherwise None. They
    are kept under a derivative, since a value that is zero may have a slope that is not.
    """

    __array_priority__ = 10.1
    ndim = 2

    def _like(self, values, rows, columns, shape, format, drops_zeros=False):
        drops_zeros = drops_zeros or self._spare is not None
        return assembled(values, rows, columns, shape, format, self._family, drops_zeros)

    def _with_values(self, values):
        name = self.format + self._family
        return _holding(name, values, self._rows, self._columns, self.shape, self._spare)

    @property
    def _sum_format(self):
        return self.format if self.format in ("csc", "bsr") else "csr"

    def _dense(self, array):
        return Matrix(array) if self._family == "_matrix" else array

    # What it holds

    def _stored(self, *formats):
        if self.format not in formats:
            refuse("this format does not show its storage in compiled code; call tocsr or tocoo")
        if self._spare is not None and not np.all(self._values):
            kept = entries.nonzero_part(self._values, self._rows, self._columns)
            self._values, self._rows, self._columns = kept
        return self

    @property
    def data(self):
        return self._stored("csr", "csc", "coo")._values

    @data.setter
    def data(self, values):
        if len(values) != len(self.data):
            raise ValueError("the data must have one value for each stored entry")
        self._values = values

    @property
    def indices(self):
        stored = self._stored("csr", "csc")
        return _read_only(stored._columns if self.format == "csr" else stored._rows)

    @property
    def indptr(self):
        stored, axis = self._stored("csr", "csc"), 0 if self.format == "csr" else 1
        return _read_only(
            entries.starts_of((stored._rows, stored._columns)[axis], self.shape[axis])
        )

    @property
    def row(self):
        return _read_only(self._stored("coo")._rows)

    @property
    def col(self):
        return _read_only(self._stored("coo")._columns)

    @property
    def nnz(self):
        return len(self._values) if self._spare is None else int(np.count_nonzero(self._values))

    @property
    def dtype(self):
        return self._values.dtype

    # Conversions

    def asformat(self, format, copy=False):
        if format is None or known(format) == self.format:
            return self.copy() if copy else self
        return self._like(self._values.copy(), self._rows, self._columns, self.shape, format)

    def tocsr(self, copy=False):
        return self.asformat("csr", copy)

    def tocsc(self, copy=False):
        return self.asformat("csc", copy)

    def tocoo(self, copy=False):
        return self.asformat("coo", copy)

    def tolil(self, copy=False):
        return self.asformat("lil", copy)

    def todok(self, copy=False):
        return self.asformat("dok", copy)

    def todia(self, copy=False):
        return self.asformat("dia", copy)

    def copy(self):
        return self._with_values(self._values.copy())

    def astype(self, dtype):
        return self._with_values(self._values.astype(dtype))

    def toarray(self):
        dense = np.zeros(self.shape, self.dtype)
        entries.add_entries(dense, self._values, self._rows, self._columns)
        return dense

    def todense(self):
        return self._dense(self.toarray())

    def transpose(self):
        format = "csc" if self.format == "csr" else "csr" if self.format == "csc" else self.format
        name, shape = format + self._family, (self.shape[1], self.shape[0])
        return _holding(name, self._values, self._columns, self._rows, shape, self._spare)

    @property
    def T(self):
        return self.transpose()

    def conjugate(self):
        return self._with_values(np.conj(self._values))

    conj = conjugate

    # Reading parts

    def diagonal(self, k=0):
        count = max(min(self.shape[0] + min(k, 0), self.shape[1] - max(k, 0)), 0)
        at = np.flatnonzero(self._columns - self._rows == k)
        places = entries.picked(self._rows, at) + min(k, 0)
        return entries.summed(entries.picked(self._values, at), places, count)

    def trace(self):
        return self.diagonal().sum()

    def sum(self, axis=None):
        if axis is None:
            return self._values.sum()
        if known(axis) not in (-2, -1, 0, 1):
            raise ValueError("axis out of range")
        values = self._values.astype(np.sum(self._values[:0]).dtype)
        if axis in (0, -2):
            sums = entries.summed(values, self._columns, self.shape[1])
            return Matrix(sums[None]) if self._family == "_matrix" else sums
        sums = entries.summed(values, self._rows, self.shape[0])
        return Matrix(sums[:, None]) if self._family == "_matrix" else sums

    def __getitem__(self, key):
        down, across = key if isinstance(key, tuple) else (key, slice(None))
        if _is_number(down) and _is_number(across):
            return self._element(_index(down, self.shape[0]), _index(across, self.shape[1]))
        if self._family == "_array" and (_is_number(down) or _is_number(across)):
            refuse("a sparse array needs two dimensions in compiled code; index with [i] or i:i+1")
        return self._block(*self._ranges(down, across))

    def _ranges(self, down, across):
        """The rows and the columns that a subscript crosses."""
        if not (isinstance(down, slice) or isinstance(across, slice)):
            if np.ndim(down) + np.ndim(across) > 1 and (np.ndim(down), np.ndim(across)) != (2, 2):
                raise Unsupported("a block of a sparse matrix is taken by slices, or by np.ix_")
            if np.ndim(down) == 2 and (np.shape(down)[1] != 1 or len(across) != 1):
                raise Unsupported("the indices of a block must be a column and a row")
        return _indices(down, self.shape[0]), _indices(across, self.shape[1])

    def _element(self, row, column):
        at = np.flatnonzero((self._rows == row) & (self._columns == column))
        return entries.picked(self._values, at).sum().astype(self.dtype)

    def _block(self, rows, columns):
        first, new_rows = entries.matches(self._rows, rows, self.shape[0])
        second, new_columns = entries.matches(self._columns[first], columns, self.shape[1])
        values, shape = self._values[first[second]], (len(rows), len(columns))
        return self._like(values, new_rows[second], new_columns, shape, self.format)

    # Arithmetic

    __eq__, __ne__, __lt__, __le__ = map(_left_to_scipy, ("eq", "ne", "lt", "le"))
    __gt__, __ge__, __pow__ = map(_left_to_scipy, ("gt", "ge", "pow"))

    def __abs__(self):
        merged = self if self.format != "coo" else self.tocsr().tocoo()
        return merged._with_values(np.abs(merged._values))

    def __neg__(self):
        return self._with_values(-self._values)

    def __add__(self, other):
        if not is_sparse(other):
            return self._plus_dense(other)
        if self.shape != other.shape:
            raise ValueError("inconsistent shapes")
        values = entries.joined(self._values, other._values)
        rows = entries.joined(self._rows, other._rows)
        columns = entries.joined(self._columns, other._columns)
        format = "dia" if self.format == "dia" and other.format == "dia" else self._sum_format
        return self._like(values, rows, columns, self.shape, format, True)

    def _plus_dense(self, other):
        if not _is_number(other):
            return self._dense(self.toarray() + np.broadcast_to(_array(other), self.shape))
        if other != 0:
            raise NotImplementedError("adding a nonzero scalar to a sparse array is not supported")
        return self.copy()

    def __radd__(self, other):
        return self + other

    def __sub__(self, other):
        return self + -other

    def __rsub__(self, other):
        return -self + other

    def __mul__(self, other):
        is_product = self._family == "_matrix" and not _is_number(other)
        return self @ other if is_product else self.multiply(other)

    def __rmul__(self, other):
        is_product = self._family == "_matrix" and not _is_number(other)
        return self.__rmatmul__(other) if is_product else self.multiply(other)

    def __truediv__(self, other):
        if not _is_number(other):
            refuse("compiled code divides a sparse matrix by a number; use multiply(1 / x)")
        return self._with_values(self._values / other)

    def __itruediv__(self, other):
        return self.__imul__(1.0 / other)

    def multiply(self, other):
        if _is_number(other):
            return self._with_values(self._values * other)
        if not is_sparse(other):
            factors = np.broadcast_to(_array(other), self.shape)[self._rows, self._columns]
            return self._like(self._values * factors, self._rows, self._columns, self.shape, "coo")
        if self.shape != other.shape:
            raise ValueError("inconsistent shapes")
        rows = entries.joined(self._rows, other._rows)
        columns = entries.joined(self._columns, other._columns)
        places, rows, columns = entries.places_of(rows, columns, *self.shape)
        own = entries.summed(self._values, places[: len(self._rows)], len(rows))
        values = own * entries.summed(other._values, places[len(self._rows) :], len(rows))
        return self._like(values, rows, columns, self.shape, self._sum_format, True)

    def __matmul__(self, other):
        if is_sparse(other):
            return self._times_sparse(other)
        if isinstance(other, np.matrix):
            return self._dense(self @ other.A)
        x = np.asarray(other)
        if x.ndim not in (1, 2):
            raise ValueError("a sparse matrix multiplies a vector or a matrix")
        if len(x) != self.shape[1]:
            raise ValueError("matmul: dimension mismatch")
        out = np.zeros((self.shape[0], *x.shape[1:]), np.result_type(self._values, x))
        entries.add_product(out, self._values, self._rows, self._columns, x)
        return out

    def _times_sparse(self, other):
        if other.shape[0] != self.shape[1]:
            raise ValueError("matmul: dimension mismatch")
        left, right = entries.matches(self._columns, other._rows, self.shape[1])
        values = entries.picked(self._values, left) * entries.picked(other._values, right)
        rows, columns = entries.picked(self._rows, left), entries.picked(other._columns, right)
        shape = self.shape[0], other.shape[1]
        return self._like(values, rows, columns, shape, self._sum_format, True)

    def __rmatmul__(self, other):
        return (self.T @ np.asarray(other).T).T

    def dot(self, other):
        return self * other if _is_number(other) else self @ other


@dataclass(eq=False)
class _Listed(_Sparse):
    """The entries of `csr` are in the order of their rows, and those of `csc` of their columns."""

    _values: object
    _rows: object
    _columns: object
    shape: object
    _spare: object

    def __imul__(self, other):
        if not _is_number(other):
            return NotImplemented
        self._values[:] *= other
        return self

    def __setitem__(self, key, value):
        refuse("compiled code assigns to a lil or dok matrix that it has made; call tolil first")


@dataclass(frozen=True, eq=False)
class _Table(_Sparse):
    """A `lil` or `dok` that compiled code has made. Its keys count the elements row by row."""

    _spare = ()
    _elements: object
    _zero: object
    shape: object

    @property
    def _values(self):
        return np.array(list(self._elements.values()), self._zero.dtype)

    @property
    def _rows(self):
        return np.array(list(self._elements), np.int64) // max(self.shape[1], 1)

    @property
    def _columns(self):
        return np.array(list(self._elements), np.int64) % max(self.shape[1], 1)

    def _element(self, row, column):
        return self._elements.get(int(row * self.shape[1] + column), self._zero)

    def _block(self, rows, columns):
        if len(rows) * len(columns) > len(self._elements):
            return super()._block(rows, columns)
        down, across = entries.positions(len(rows), len(columns))
        elements = (self._element(rows[down[k]], columns[across[k]]) for k in range(len(down)))
        values = np.array(list(elements), self._zero.dtype)
        return self._like(values, down, across, (len(rows), len(columns)), self.format)

    def __setitem__(self, key, value):
        down, across = key if isinstance(key, tuple) else (key, slice(None))
        if _is_number(down) and _is_number(across):
            self._put(_index(down, self.shape[0]), _index(across, self.shape[1]), value)
            return
        rows, columns = self._ranges(down, across)
        dense = value.toarray() if is_sparse(value) else _array(value)
        dense = dense[:, None] if _is_number(across) and np.ndim(dense) == 1 else dense
        block = np.broadcast_to(dense, (len(rows), len(columns)))
        for i in range(len(rows)):
            for j in range(len(columns)):
                self._put(rows[i], columns[j], block[i, j])

    def _put(self, row, column, value):
        self._elements[int(row * self.shape[1] + column)] = self._zero.dtype.type(value)

    def __imul__(self, other):
        if not _is_number(other):
            return NotImplemented
        for key in self._elements:
            self._elements[key] = self._zero.dtype.type(self._elements[key] * other)
        return self


class Classes:
    """The stand-ins, by the names of SciPy's classes."""


class _Tables:
    """The stand-ins that can be assigned to, by the same names."""


def _declare(owner, base, format, family):
    name = format + family
    members = {"format": format, "_family": family, "__stands_for__": SciPyClass("sparse", name)}
    members["__qualname__"] = f"{owner.__name__}.{name}"
    setattr(owner, name, type(name, (base,), members))


for _format in FORMATS:
    for _family in ("_matrix", "_array"):
        _declare(Classes, _Listed, _format, _family)
        if _format in ("lil", "dok"):
            _declare(_Tables, _Table, _format, _family)


def _holding(name, values, rows, columns, shape, spare):
    if not hasattr(_Tables, name):
        return getattr(Classes, name)(values, rows, columns, shape, spare)
    elements = {int(rows[k] * shape[1] + columns[k]): values[k] for k in range(len(values))}
    return getattr(_Tables, name)(elements, values.dtype.type(0), shape)


def assembled(values, rows, columns, shape, format, family, drops_zeros=False):
    """A matrix of these entries. Only `coo` keeps their order, and several at one position."""
    height, width = int(shape[0]), int(shape[1])
    if known(format) == "csc":
        values, columns, rows = entries.merged(values, columns, rows, width, height)
    elif format != "coo":
        values, rows, columns = entries.merged(values, rows, columns, height, width)
    if drops_zeros and not derivative_order():
        values, rows, columns = entries.nonzero_part(values, rows, columns)
    spare = () if drops_zeros and derivative_order() else None
    return _holding(format + family, values, rows, columns, (height, width), spare)


def is_sparse(x):
    return hasattr(x, "tocsr")


def _index(index, size):
    if not -size <= index < size:
        raise IndexError(f"index ({index}) out of range")
    return int(index + size if index < 0 else index)


def _indices(key, size):
    if isinstance(key, slice) or np.asarray(key).dtype == bool:
        return np.arange(size)[key]
    return np.array([_index(index, size) for index in np.ravel(np.asarray(key))], np.int64)


def _is_number(x):
    return isinstance(x, int | float | complex | np.generic)


def _array(x):
    return x.A if isinstance(x, np.matrix) else np.asarray(x)


def _read_only(indices):
    """A write could not reach the matrix, so it must fail."""
    return np.broadcast_to(indices.astype(np.int32), len(indices))
