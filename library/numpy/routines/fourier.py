"""`numpy.fft`, windows and phases.

The transform is Stockham's: each pass joins the transforms of interleaved subsequences, for one
prime factor of the length. It takes time in proportion to the length times the sum of its factors.
"""

import cmath
import math

import numpy as np

from ....frontend.registry import replaces
from ...python.routines.compile_time import refuse
from .arrays import all_axes, by_rows, laid_out_like, numpy_function, tabulate
from .kernels import kernel

_UNWRAPS_FLOATS = bool(np.unwrap(np.array([1, 0], np.uint8))[1] == 0)
"""Older versions of NumPy take the differences of integers first, and those may wrap."""


def _in_both(function):
    name = function.__name__.strip("_")
    return replaces(getattr(np.fft, name), f"scipy.fft.{name}")(function)


@kernel
def _transform_rows(rows, sign):
    count, size = rows.shape
    roots = tabulate(size, lambda k: cmath.rect(1.0, sign * 2 * math.pi * k / size))
    parts, factor = rows.reshape(count, 1, size).astype(complex), 2
    while parts.shape[2] > 1:
        while parts.shape[2] % factor != 0:
            factor += 1
        parts = _joined(parts, factor, roots)
    return parts.reshape(count, size)


def _joined(parts, factor, roots):
    count, length, rest = parts.shape[0], parts.shape[1], parts.shape[2] // factor

    def element(row, k, m):
        total = 0j
        for r in range(factor):
            total += parts[row, k % length, r * rest + m] * roots[r * k * rest % len(roots)]
        return total

    return tabulate((count, length * factor, rest), element, complex)


def _transform(a, n, axis, norm, sign):
    a = np.moveaxis(np.asarray(a), axis, -1)
    if a.dtype == np.float32:
        refuse("NumPy transforms float32 to complex64; convert the operand with astype(float)")
    size = a.shape[-1] if n is None else n
    if size < 1:
        raise ValueError("a Fourier transform needs at least one point")
    fitted = np.zeros((*a.shape[:-1], size), a.dtype)
    fitted[..., : a.shape[-1]] = a[..., :size]
    spectrum = _transform_rows(fitted.reshape(-1, size), sign).reshape(fitted.shape)
    if norm is None:
        return np.moveaxis(spectrum / size if sign > 0 else spectrum, -1, axis)
    return np.moveaxis(spectrum / _scale(norm, size, sign), -1, axis)


def _scale(norm, size, sign):
    if norm not in ("backward", "ortho", "forward"):
        raise ValueError('norm must be "backward", "ortho" or "forward"')
    if norm == "ortho":
        return math.sqrt(size)
    return float(size) if (norm == "forward") == (sign < 0) else 1.0


@_in_both
def _fft(a, n=None, axis=-1, norm=None):
    return _transform(a, n, axis, norm, -1)


@_in_both
def _ifft(a, n=None, axis=-1, norm=None):
    return _transform(a, n, axis, norm, 1)


@_in_both
def _rfft(a, n=None, axis=-1, norm=None):
    if np.asarray(a).dtype.kind == "c":
        raise TypeError("rfft() needs real numbers")
    whole = np.moveaxis(np.fft.fft(a, n, axis, norm), axis, -1)
    return np.moveaxis(whole[..., : whole.shape[-1] // 2 + 1], -1, axis)


@_in_both
def _irfft(a, n=None, axis=-1, norm=None):
    half = np.moveaxis(np.asarray(a), axis, -1)
    size = 2 * (half.shape[-1] - 1) if n is None else n
    half = half[..., : size // 2 + 1].copy()
    half[..., 1 : (size + 1) // 2] *= 2  # These stand for their mirror images too.
    return np.moveaxis(np.fft.ifft(half, size, -1, norm).real, -1, axis).copy()


def _over_axes(transform, a, axes, norm):
    for axis in axes:
        a = transform(a, None, axis, norm)
    return a


@_in_both
def _fftn(a, *, axes=None, norm=None):
    return _over_axes(_fft, a, all_axes(np.asarray(a)) if axes is None else axes, norm)


@_in_both
def _ifftn(a, *, axes=None, norm=None):
    return _over_axes(_ifft, a, all_axes(np.asarray(a)) if axes is None else axes, norm)


@_in_both
def _fft2(a, *, axes=(-2, -1), norm=None):
    return _over_axes(_fft, a, axes, norm)


@_in_both
def _ifft2(a, *, axes=(-2, -1), norm=None):
    return _over_axes(_ifft, a, axes, norm)


@_in_both
def _rfft2(a, *, norm=None):
    return _fft(_rfft(a, None, -1, norm), None, -2, norm)


@_in_both
def _irfft2(a, s=(None, None), *, norm=None):
    return _irfft(_ifft(a, s[0], -2, norm), s[1], -1, norm)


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


def _cosine_window(size, constant, first, second=0.0):
    angles = math.pi * np.arange(1 - size, size, 2) / max(size - 1, 1)
    return constant + first * np.cos(angles) + second * np.cos(2 * angles)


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
