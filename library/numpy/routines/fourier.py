"""`numpy.fft` and `scipy.fft`, windows and phases.

Each transform is one call of SciPy's, with a linear rule. Its adjoint is another transform, but for
weights on the ends of a spectrum, which have no mirror image.
"""

import math

import numpy as np

from ....frontend.registry import replaces
from ...derivatives.routines.residuals import constant, with_derivative
from .arrays import (
    all_axes,
    by_rows,
    each_piece,
    fill_in_python,
    laid_out_like,
    numpy_function,
    tabulate,
    uninitialized,
)
from .kernels import as_floats, kernel

_UNWRAPS_FLOATS = bool(np.unwrap(np.array([1, 0], np.uint8))[1] == 0)
"""Older versions of NumPy take the differences of integers first, and those may wrap."""


def _in_both(function):
    name = function.__name__.strip("_")
    return replaces(getattr(np.fft, name), f"scipy.fft.{name}")(function)


def _linear(apply, adjoint, a):
    return with_derivative(_linear_jvp, _linear_vjp, apply(constant(a)), (apply, adjoint), a)


def _linear_jvp(value, maps, a, da):
    return _linear(maps[0], maps[1], da)


def _linear_vjp(value, maps, a, seed):
    return _linear(maps[1], maps[0], seed)


def _transformed(name, a, shape, dtype, *options):
    out = uninitialized(shape, dtype)
    fill_in_python(name, out, a, *options)
    return out


def _scaling(norm, is_inverse):
    """How many times the result is divided by the square root of the number of points."""
    if norm is None:
        return 2 * is_inverse
    if norm not in ("backward", "ortho", "forward"):
        raise ValueError('norm must be "backward", "ortho" or "forward"')
    return 1 if norm == "ortho" else 2 * ((norm == "backward") == is_inverse)


def _as_tuple(items):
    return (items,) if isinstance(items, int | np.integer) else each_piece(items, lambda item: item)


def _prepared(a, s, axes):
    """The operand as floats, the axes counted from the front, and a size or None for each."""
    a = np.asarray(as_floats(a))
    if axes is None:
        axes = all_axes(a) if s is None else all_axes(a)[a.ndim - len(_as_tuple(s)) :]
    axes = _as_tuple(axes)
    sizes = tuple(None for _ in axes) if s is None else _as_tuple(s)
    if len(sizes) != len(axes):
        raise ValueError("the shape and the axes of a transform must have the same length")
    if any(not -a.ndim <= axis < a.ndim for axis in axes):
        raise IndexError("an axis of a transform is out of range")
    pairs = zip(sizes, axes, strict=False)
    sizes = tuple(n if n is None else a.shape[axis] if n == -1 else int(n) for n, axis in pairs)
    return a, sizes, tuple(axis % a.ndim for axis in axes)


def _length(n):
    """Only in a shape does -1 stand for the operand's own size."""
    return n if n is None else max(n, 0)


def _with_size(shape, axis, size):
    return tuple(size if k == axis else shape[k] for k in range(len(shape)))


def _fitted(a, sizes, axes):
    """`a`, cut or padded with zeros."""
    shape = a.shape
    for size, axis in zip(sizes, axes, strict=True):
        shape = shape if size is None else _with_size(shape, axis, size)
        if shape[axis] < 1:
            raise ValueError("a Fourier transform needs at least one point")
    if all(size is None for size in sizes):
        return a
    part = tuple(slice(min(shape[k], a.shape[k])) for k in range(a.ndim))
    if all(shape[k] <= a.shape[k] for k in range(a.ndim)):
        return a[part]
    padded = np.zeros(shape, a.dtype)
    padded[part] = a[part]
    return padded


def _complex_like(a):
    return np.result_type(a, 1j)


def _complex(a, s, axes, norm, is_inverse):
    a, sizes, axes = _prepared(a, s, axes)
    scaling = _scaling(norm, is_inverse)

    def apply(x):
        return _transformed(
            "c2c", x, x.shape, _complex_like(x), False, not is_inverse, scaling, *axes
        )

    def adjoint(y):
        # The seed is real wherever the program keeps only `.real` of the result.
        return _transformed("c2c", y, y.shape, y.dtype, _is_real(y), is_inverse, scaling, *axes)

    def real_adjoint(y):
        if any(axes[j] == axes[k] for k in range(len(axes)) for j in range(k)):
            return adjoint(y).real.copy()
        return _from_half(_hermitian_half(y, axes), y.shape[axes[-1]], is_inverse, scaling, axes)

    if len(axes) == 0:
        return a
    if a.dtype.kind == "f":
        return _linear(apply, real_adjoint, _fitted(a, sizes, axes))
    return _linear(apply, adjoint, _fitted(a, sizes, axes))


@kernel
def _is_real(z):
    for item in z.ravel():  # noqa: SIM110
        if item.imag != 0:
            return False
    return True


@kernel
def _hermitian_half(y, axes):
    """Half of the Hermitian part of `y`, whose transform is the real part of that of `y`."""

    def at(*i):
        mirror = tuple(y.shape[k] - i[k] if i[k] and k in axes else i[k] for k in range(y.ndim))
        term, image = y[i], y[mirror]
        return complex((term.real + image.real) / 2, (term.imag - image.imag) / 2)

    return tabulate(_with_size(y.shape, axes[-1], y.shape[axes[-1]] // 2 + 1), at, y.dtype)


def _to_half(x, is_forward, scaling, axes):
    shape = _with_size(x.shape, axes[-1], x.shape[axes[-1]] // 2 + 1)
    return _transformed("r2c", x, shape, _complex_like(x), is_forward, scaling, *axes)


def _from_half(y, size, is_forward, scaling, axes):
    shape = _with_size(y.shape, axes[-1], size)
    return _transformed("c2r", y, shape, y.real.dtype, is_forward, scaling, *axes)


def _weighted(half, size, axis, weight):
    """Scale the terms of a half spectrum that stand for their mirror images too."""
    return tabulate(half.shape, lambda *i: half[i] * (weight if 0 < 2 * i[axis] < size else 1.0))


def _real(a, s, axes, norm, is_inverse):
    a, sizes, axes = _prepared(a, s, axes)
    if a.dtype.kind == "c":
        raise TypeError("this transform needs real numbers")
    a, scaling = _fitted(a, sizes, axes), _scaling(norm, is_inverse)
    size = a.shape[axes[-1]]
    return _linear(
        lambda x: _to_half(x, not is_inverse, scaling, axes),
        lambda y: _from_half(_weighted(y, size, axes[-1], 0.5), size, is_inverse, scaling, axes),
        a,
    )


def _hermitian(a, s, axes, norm, is_inverse):
    a, sizes, axes = _prepared(a, s, axes)
    size = 2 * (a.shape[axes[-1]] - 1) if sizes[-1] is None else sizes[-1]
    if size < 1:
        raise ValueError("a Fourier transform needs at least one point")
    half = _fitted(a, (*sizes[:-1], None if sizes[-1] is None else size // 2 + 1), axes)
    scaling = _scaling(norm, is_inverse)
    return _linear(
        lambda y: _from_half(y, size, not is_inverse, scaling, axes),
        lambda x: _weighted(_to_half(x, is_inverse, scaling, axes), size, axes[-1], 2.0),
        np.asarray(half, _complex_like(a)),
    )


def _trigonometric(is_sine, is_inverse, x, type, s, axes, norm, orthogonalize):
    """A cosine or sine transform. Types 2 and 3 are each other's inverses."""
    if not 1 <= type <= 4:
        raise ValueError("the type must be 1, 2, 3 or 4")
    x, sizes, axes = _prepared(x, s, axes)
    x, scaling = _fitted(x, sizes, axes), _scaling(norm, is_inverse)
    is_orthogonal = scaling == 1 if orthogonalize is None else bool(orthogonalize)
    own = _transposed(int(type)) if is_inverse else int(type)

    def transform(x, type):
        return _transformed(
            "r2r", x, x.shape, x.dtype, is_sine, type, is_orthogonal, scaling, *axes
        )

    def ends(x, type, weight):
        """Scale the terms that a transform of this type counts by half."""
        is_halved = not is_orthogonal and (type == 3 or (type == 1 and not is_sine))
        first, last = is_halved and not is_sine, is_halved and (is_sine or type == 1)

        def at(*i):
            are_ends = ((first and i[k] == 0) or (last and i[k] == x.shape[k] - 1) for k in axes)
            return x[i] * math.prod(weight if is_end else 1.0 for is_end in are_ends)

        return tabulate(x.shape, at)

    def of_reals(x):
        other = _transposed(own)
        return _linear(
            lambda x: transform(x, own),
            lambda y: ends(transform(ends(y, other, 2.0), other), own, 0.5),
            x,
        )

    return (
        of_reals(x.real.copy()) + 1j * of_reals(x.imag.copy())
        if x.dtype.kind == "c"
        else of_reals(x)
    )


def _transposed(type):
    return 5 - type if 2 <= type <= 3 else type


def _register(name, transform, is_inverse):
    """The forms in one, two and any number of dimensions. NumPy lacks some."""

    def one(a, n=None, axis=-1, norm=None, *, overwrite_x=False, workers=None):
        return transform(a, (_length(n),), (axis,), norm, is_inverse)

    def two(a, s=None, axes=(-2, -1), norm=None, *, overwrite_x=False, workers=None):
        return transform(a, s, axes, norm, is_inverse)

    def many(a, s=None, axes=None, norm=None, *, overwrite_x=False, workers=None):
        return transform(a, s, axes, norm, is_inverse)

    for full, function in {name: one, f"{name}2": two, f"{name}n": many}.items():
        replaces(f"scipy.fft.{full}", getattr(np.fft, full, f"scipy.fft.{full}"))(function)


def _register_trigonometric(name, is_sine, is_inverse):
    # The inverses of `fftpack` are scaled otherwise.
    @replaces(f"scipy.fft.{name}", *[f"scipy.fftpack.{name}"] * (not is_inverse))
    def _(
        x, type=2, n=None, axis=-1, norm=None, overwrite_x=False, workers=None, orthogonalize=None
    ):
        return _trigonometric(
            is_sine, is_inverse, x, type, (_length(n),), (axis,), norm, orthogonalize
        )

    @replaces(f"scipy.fft.{name}n")
    def _(
        x, type=2, s=None, axes=None, norm=None, overwrite_x=False, workers=None, orthogonalize=None
    ):
        return _trigonometric(is_sine, is_inverse, x, type, s, axes, norm, orthogonalize)


_register("fft", _complex, False)
_register("ifft", _complex, True)
_register("rfft", _real, False)
_register("irfft", _hermitian, True)
_register("hfft", _hermitian, False)
_register("ihfft", _real, True)
_register_trigonometric("dct", False, False)
_register_trigonometric("idct", False, True)
_register_trigonometric("dst", True, False)
_register_trigonometric("idst", True, True)


@_in_both
def _fftfreq(n, d=1.0):
    return ((np.arange(n) + n // 2) % n - n // 2) * (1.0 / (n * d))


@_in_both
def _rfftfreq(n, d=1.0):
    return np.arange(n // 2 + 1) * (1.0 / (n * d))


@_in_both
def _fftshift(x, axes=None):
    return _shifted(np.asarray(x), axes, 1)


@_in_both
def _ifftshift(x, axes=None):
    return _shifted(np.asarray(x), axes, -1)


def _shifted(x, axes, sign):
    if isinstance(axes, int | np.integer):
        return np.roll(x, sign * (x.shape[axes] // 2), axes)
    if axes is None:
        shifts = tuple(sign * (size // 2) for size in x.shape)
        return np.roll(x, shifts, all_axes(x))
    return np.roll(x, tuple(sign * (x.shape[axis] // 2) for axis in axes), axes)


def _cosine_window(size, mean, first, second=0.0):
    angles = math.pi * np.arange(1 - size, size, 2) / max(size - 1, 1)
    return mean + first * np.cos(angles) + second * np.cos(2 * angles)


@numpy_function
def _hanning(M):
    return _cosine_window(M, 0.5, 0.5)


@numpy_function
def _hamming(M):
    return _cosine_window(M, 0.54, 0.46)


@numpy_function
def _blackman(M):
    return _cosine_window(M, 0.42, 0.5, 0.08)


@numpy_function
def _bartlett(M):
    return 1 - abs(np.arange(1 - M, M, 2)) / max(M - 1, 1)


@numpy_function
def _unwrap(p, *, axis=-1):
    lines = np.moveaxis(np.asarray(p), axis, -1)
    result = lines * 1.0
    steps = np.diff(result if _UNWRAPS_FLOATS else lines)
    short = (steps + math.pi) % (2 * math.pi) - math.pi
    short = np.where((short == -math.pi) & (steps > 0), math.pi, short)
    result[..., 1:] += np.cumsum(np.where(abs(steps) < math.pi, 0, short - steps), -1)
    return laid_out_like(by_rows(np.moveaxis(result, -1, axis)), np.asarray(p))
