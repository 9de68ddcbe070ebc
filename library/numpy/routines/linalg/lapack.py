"""LAPACK's drivers, each on the triangle and layout that NumPy and SciPy give it.

A matrix that is stored by rows is LAPACK's transpose. So arguments are `_transposed` on the way in
and results on the way out, except for factors that only LAPACK reads again. No function here
changes its arguments or has a derivative. Each gives LAPACK's `info` last, if it can fail.

A factor is returned at one place, after its last write, so that reverse mode need not copy it.
"""

import numpy as np

from ..arrays import uninitialized
from ..kernels import kernel

_TINY = 12
"""Up to this size, plain loops are done before LAPACK has started."""
_STRIP = 16


def call(name, *arguments):
    """Call a routine of LAPACK or BLAS. The dtype of the first float array gives its first letter.

    A name such as `"syevd/heevd"` has the real and the complex one. A `None` is left out. An array
    must be contiguous, and counts as written unless it is `_read`.
    """


def _read(array):
    return (array,)


def _lapack(name, *arguments):
    info = np.zeros(1, np.int32)
    call(name, *arguments, info)
    return int(info[0])


def _with_workspace(name, a, before, after=(), least=1):
    """The arguments `work` and `lwork` come between the others. A first call asks for their size.

    LAPACK computes that in 32 bits, so a routine that needs a whole matrix states the `least`.
    """
    size = 8 * _TINY**2
    if max(a.shape) > _TINY:
        best = np.zeros(1, a.dtype)
        _lapack(name, *before, best, -1, *after)
        size = max(int(float(best[0].real) * (1 + 1e-6)), least)
    return _lapack(name, *before, uninitialized(size, a.dtype), size, *after)


def _lead(a):
    """The leading dimension, to LAPACK, of an array that is stored by rows."""
    return max(a.shape[-1], 1)


def _real(a, size):
    return np.empty(size, np.finfo(a.dtype).dtype)


def _real_workspace(a, size):
    """The argument `rwork`, which only complex routines have."""
    return _real(a, size) if a.dtype.kind == "c" else None


def _transposed(a):
    """A copy, made in strips that stay in the cache."""
    height, width = a.shape
    copy = uninitialized((width, height), a.dtype)
    for top in range(0, height, _STRIP):
        for j in range(width):
            for i in range(top, min(top + _STRIP, height)):
                copy[j, i] = a[i, j]
    return copy


def _is_clear_of(pivot, scale):
    """Whether a pivot is more than the rounding of terms of that size. If not, LAPACK decides."""
    return 64 * np.finfo(pivot.dtype).eps * scale < pivot < np.inf


def _size(x):
    return abs(x.real) + abs(x.imag) if isinstance(x, np.complexfloating) else abs(x)


# Triangular factors


@kernel
def getrf(a):
    """L and U in one matrix that is left transposed, and the pivots, which count from 1."""
    height, width = a.shape
    lu, pivots = _transposed(a), np.empty(min(height, width), np.int32)
    is_tiny, info = height == width <= _TINY, 0
    if not (is_tiny and _eliminate(lu.T, pivots)):
        if is_tiny:
            lu[:] = a.T
        info = _lapack("getrf", height, width, lu, _lead(lu), pivots)
    return lu, pivots, info


def _eliminate(a, pivots):
    for k in range(len(a)):
        pivot, scale = k, _size(a[0, k])
        for i in range(1, len(a)):
            scale = max(scale, _size(a[i, k]))
            pivot = i if i > k and _size(a[i, k]) > _size(a[pivot, k]) else pivot
        if not _is_clear_of(_size(a[pivot, k]), scale):
            return False
        pivots[k] = pivot + 1
        _swap_rows(a, k, pivot)
        _clear_column(a, k)
    return True


def _swap_rows(a, i, k):
    for j in range(a.shape[1]):
        a[i, j], a[k, j] = a[k, j], a[i, j]


def _clear_column(a, k):
    for i in range(k + 1, len(a)):
        factor = a[i, k] = a[i, k] / a[k, k]
        for j in range(k + 1, len(a)):
            a[i, j] -= factor * a[k, j]


@kernel
def getrf_completely(a):
    """Elimination with complete pivoting, up to the last two pivots or a block of zeros.

    It gives the finished part of L and U, the orders of the rows and columns, and their sign.
    LAPACK's `getc2` would replace the small pivots.
    """
    lu, rows, columns = a.copy(), np.arange(len(a)), np.arange(len(a))
    k, sign = 0, 1
    while k + 2 < len(a) and np.any(lu[k:, k:]):
        i, j = divmod(int(np.argmax(abs(lu[k:, k:]))), len(a) - k)
        for matrix, order, step in ((lu, rows, i), (lu.T, columns, j)):
            _swap_rows(matrix, k, k + step)
            order[k], order[k + step] = order[k + step], order[k]
            sign = -sign if step else sign
        _clear_column(lu, k)
        k += 1
    return _transposed(lu[:k, :k]), rows, columns, sign


@kernel
def getrs(lu, pivots, b, transposes):
    x = b.copy()
    rows = x[:, None] if x.ndim == 1 else x
    for k in range(0 if transposes else len(x)):
        _swap_rows(rows, k, int(pivots[k]) - 1)
    for is_l in range(int(not transposes), 2 if transposes else -1, 1 if transposes else -1):
        _substitute(lu, x, not is_l, not transposes, is_l == 1)
    for k in range(len(x) - 1 if transposes else -1, -1, -1):
        _swap_rows(rows, k, int(pivots[k]) - 1)
    return x


@kernel
def trsm(triangle, b, is_lower, transposes, is_unit):
    x = b.copy()
    _substitute(triangle, x, is_lower, transposes, is_unit)
    return x


def _substitute(triangle, x, is_lower, transposes, is_unit):
    """In place, and with no copy: to BLAS, `x` is the transpose, which is solved from the right."""
    size = len(x)
    if size <= _TINY:
        t, rows = triangle.T if transposes else triangle, x[:, None] if x.ndim == 1 else x
        for step in range(size):
            i = step if is_lower != transposes else size - 1 - step
            first = 0 if is_lower != transposes else i + 1
            for j in range(rows.shape[1]):
                rest = rows[i, j]
                for k in range(first, first + step):
                    rest -= t[i, k] * rows[k, j]
                rows[i, j] = rest if is_unit else rest / t[i, i]
        return
    part, diagonal, t = "U" if is_lower else "L", "U" if is_unit else "N", _read(triangle)
    if x.ndim == 1:
        call("trsv", part, "N" if transposes else "T", diagonal, size, t, size, x, 1)
    else:
        how, one = "T" if transposes else "N", np.ones(1, x.dtype)
        call("trsm", "R", part, how, diagonal, x.shape[1], size, one, t, size, x, _lead(x))


@kernel
def potrf(a):
    """The lower factor. It is unique, so LAPACK may as well find the upper one of the transpose."""
    lower, is_tiny, info = np.tril(a), len(a) <= _TINY, 0
    if not (is_tiny and _take_roots(lower)):
        if is_tiny:
            lower[:] = np.tril(a)
        info = _lapack("potrf", "U", len(a), lower, _lead(lower))
    return lower, info


def _take_roots(a):
    for i in range(len(a)):
        for j in range(i + 1):
            rest = a[i, j]
            for k in range(j):
                rest -= a[i, k] * a[j, k].conjugate()
            if j == i and not _is_clear_of(rest.real, abs(a[i, i].real)):
                return False
            a[i, j] = np.sqrt(rest.real) if j == i else rest / a[j, j].real
    return True


@kernel
def gbtrf(bands, below, above):
    """The factors of a banded matrix, in LAPACK's layout. Three diagonals have a faster routine."""
    size = bands.shape[1]
    pivots = np.empty(size, np.int32)
    is_tridiagonal = below == above == 1 and size > 0
    lu = np.zeros((4, size) if is_tridiagonal else (size, below + len(bands)), bands.dtype)
    if is_tridiagonal:
        lu[0], lu[1], lu[2, : size - 1] = bands[2], bands[1], bands[0, 1:]
        return lu, pivots, _lapack("gttrf", size, lu[0], lu[1], lu[2], lu[3], pivots)
    lu[:, below:] = bands.T
    return lu, pivots, _lapack("gbtrf", size, size, below, above, lu, _lead(lu), pivots)


@kernel
def gbtrs(lu, pivots, below, above, b, how):
    x = _transposed(b[:, None] if b.ndim == 1 else b)
    size, solved = len(b), (_read(pivots), x, _lead(x))
    if below == above == 1 and size > 0:
        _lapack("gttrs", how, size, len(x), *tuple(_read(lu[k]) for k in range(4)), *solved)
    else:
        _lapack("gbtrs", how, size, below, above, len(x), _read(lu), _lead(lu), *solved)
    return x[0] if b.ndim == 1 else _transposed(x)


# Orthogonal factors


@kernel
def geqrf(a, count, rows):
    """The first `count` columns of Q, the first `rows` of R, and the scales of the reflections."""
    height, width = a.shape
    packed, scales = _transposed(a), np.empty(min(height, width), a.dtype)
    _with_workspace("geqrf", a, (height, width, packed, _lead(packed), scales), (), _lead(a))
    q, used = np.zeros((count, height), a.dtype), min(count, len(scales))
    q[:used] = packed[:used]
    _with_workspace("orgqr/ungqr", a, (height, count, used, q, _lead(q), scales))
    return _transposed(q), np.triu(_transposed(packed[:, :rows])), scales


@kernel
def geqp3(a):
    """The order of the columns in a pivoted QR factorisation."""
    height, width = a.shape
    packed, order = _transposed(a), np.zeros(width, np.int32)
    before = height, width, packed, _lead(packed), order, np.empty(min(height, width), a.dtype)
    _with_workspace("geqp3", a, before, (_real_workspace(a, 2 * width),))
    return order - 1


@kernel
def syevd(a, is_lower, has_vectors):
    """NumPy's driver for the eigenvalues and eigenvectors of a Hermitian matrix."""
    size, v = len(a), _transposed(a)
    w, integers = _real(a, size), np.empty(5 * size + 3, np.int32)
    room = 2 * size * size * has_vectors + 6 * size + 1
    before = "V" if has_vectors else "N", "L" if is_lower else "U", size, v, _lead(v), w
    reals = (_real(a, room), room) if a.dtype.kind == "c" else ()
    info = _with_workspace(
        "syevd/heevd", a, before, (*reals, integers, len(integers)), 1 if reals else room
    )
    return w, _transposed(v), info


@kernel
def syevr(a, is_lower, has_vectors):
    """SciPy's driver, whose vectors have other signs."""
    size, packed = len(a), _transposed(a)
    w, v = _real(a, size), np.empty((size * has_vectors, size), a.dtype)
    zero, integers = np.finfo(a.dtype).dtype.type(0), np.empty(10 * size + 1, np.int32)
    matrix = "V" if has_vectors else "N", "A", "L" if is_lower else "U", size, packed, _lead(packed)
    results = np.empty(1, np.int32), w, v, _lead(v), np.empty(2 * size + 2, np.int32)
    reals = (_real(a, 24 * size + 1), 24 * size + 1) if a.dtype.kind == "c" else ()
    before, after = (*matrix, zero, zero, 0, 0, zero, *results), (*reals, integers, len(integers))
    info = _with_workspace("syevr/heevr", a, before, after)
    return w, _transposed(v), info


@kernel
def gesdd(a, has_vectors, is_full):
    """`u`, `s` and `vh`. An infinity gives NaN, since LAPACK might never finish with one."""
    (height, width), count = a.shape, min(a.shape)
    left, right = (height, width) if is_full else (count, count)
    u = np.eye(left * has_vectors, height, dtype=a.dtype)
    vh, s, info = np.eye(width, right * has_vectors, dtype=a.dtype), _real(a, count), 0
    if not np.all(np.isfinite(a)):
        u[:], s[:], vh[:], info = np.nan, np.nan, np.nan, int(np.any(np.isnan(a)))
    elif count > 0:
        how, packed = "N" if not has_vectors else "A" if is_full else "S", _transposed(a)
        before = how, height, width, packed, height, s, u, height, vh, _lead(vh)
        room = count * (max(5 * count, 2 * max(a.shape) + 2 * count) * has_vectors + 7)
        after = _real_workspace(a, room), np.empty(8 * count, np.int32)
        info = _with_workspace("gesdd", a, before, after, 3 * count * count * has_vectors + 1)
    return _transposed(u), s, _transposed(vh), info


# Matrices that need not be normal


def _eigenvalue_arrays(a):
    """A real routine gives the two parts of the eigenvalues in separate arrays."""
    return np.empty(len(a), a.dtype), None if a.dtype.kind == "c" else np.empty(len(a), a.dtype)


@kernel
def geev(a, has_vectors):
    """The eigenvalues and the right eigenvectors, which are both complex."""
    size, packed, (w, imaginary) = len(a), _transposed(a), _eigenvalue_arrays(a)
    rows, unused = np.empty((size * has_vectors, size), a.dtype), np.empty(1, a.dtype)
    matrix = "N", "V" if has_vectors else "N", size, packed, _lead(packed)
    before = *matrix, w, imaginary, unused, 1, rows, _lead(rows)
    info = _with_workspace("geev", a, before, (_real_workspace(a, 2 * size),))
    if imaginary is None:
        return w, _transposed(rows), info
    v = rows.T + np.complex64(0)
    for k in range(len(rows)):
        if imaginary[k] > 0:  # The two rows are the parts of a pair of conjugate vectors.
            v[:, k], v[:, k + 1] = rows[k] + 1j * rows[k + 1], rows[k] - 1j * rows[k + 1]
    return w + 1j * imaginary, v, info


@kernel
def gees(a):
    """The Schur form, which is left transposed, and its basis."""
    t, rows, unused = _transposed(a), np.empty(a.shape, a.dtype), np.empty(1, np.int32)
    before = "V", "N", unused, len(a), t, _lead(t), unused, *_eigenvalue_arrays(a), rows, _lead(t)
    info = _with_workspace("gees", a, before, (_real_workspace(a, len(a)), unused))
    return t, _transposed(rows), info


@kernel
def trsyl(s, t, c, how):
    """The `x` with `s @ x + x @ t == c`, for two Schur forms, or with `"C"` for their adjoints."""
    x, scale = _transposed(c), _real(c, 1)
    forms = _read(s), _lead(s), _read(t), _lead(t)
    _lapack("trsyl", how, how, 1, len(s), len(t), *forms, x, _lead(x), scale)
    return x.T / scale[0]
