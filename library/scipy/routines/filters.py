"""SciPy's functions that are linear in their data. They run in CPython, as do their derivatives."""

from dataclasses import dataclass

import numpy as np

from ....frontend.registry import replaces
from ...derivatives.routines.residuals import (
    constant,
    derivative_order,
    with_derivative,
    with_value,
)
from ...python.routines.callbacks import in_python, in_python_again
from ...python.routines.compile_time import has_floats, refuse
from .. import linear_calls

_LINEAR = {
    "scipy.integrate": "simpson romb cumulative_simpson",
    "scipy.signal": "savgol_filter detrend resample resample_poly decimate hilbert",
    "scipy.ndimage": (
        "gaussian_filter gaussian_filter1d gaussian_laplace uniform_filter uniform_filter1d "
        "convolve convolve1d correlate correlate1d laplace sobel prewitt shift zoom rotate "
        "affine_transform map_coordinates spline_filter"
    ),
}
_WITH_LATER_DATA = {
    "scipy.signal.filtfilt": 2,
    "scipy.signal.sosfiltfilt": 1,
    "scipy.signal.sosfilt": 1,
    "scipy.signal.upfirdn": 1,
    "scipy.interpolate.griddata": 1,
    "scipy.interpolate.interpn": 1,
}
"""The position of the data, where it is not the first argument."""


@dataclass(frozen=True)
class _Map:
    """A call but for its data. `zeros` has a zero like the data, and one like the result."""

    name: str
    place: int
    others: tuple
    options: dict
    zeros: tuple

    def on(self, vector, is_transposed):
        helper = linear_calls.transposed if is_transposed else linear_calls.change
        image = in_python_again(
            self.zeros[0] if is_transposed else self.zeros[1], helper, self.name, self.place,
            self.zeros[0], constant(vector), *self.others, **self.options,
        )  # fmt: skip
        return self.attached(constant(image), vector, is_transposed)

    def attached(self, image, vector, is_transposed):
        if is_transposed:
            return with_derivative(_backward, _forward, image, self, vector)
        return with_derivative(_forward, _backward, image, self, vector)


def _forward(image, linear, vector, change):
    return linear.on(change, False)


def _backward(image, linear, vector, change):
    return linear.on(change, True)


def _zero_like(x):
    return np.zeros(x.shape, x.dtype) if np.ndim(x) else x.dtype.type(0)


def linear_call(name, place, data, /, *others, **options):
    """The others go to CPython as they are, so that a derivative by one of them is refused."""
    value = in_python(linear_calls.apply, name, place, constant(data), *others, **options)
    zeros = _zero_like(data), _zero_like(value)
    linear = _Map(name, place, constant(others), constant(options), zeros)
    return value + linear.attached(_zero_like(value), data, False)


def _linear(name, place):
    @replaces(name)
    def _(*arguments, **options):
        if not derivative_order() or len(arguments) <= place or not has_floats(arguments[place]):
            refuse("a derivative is by the data alone, which must be passed by position")
        if "output" in options or "zi" in options or "overwrite_data" in options:
            refuse("a derivative needs a call that only gives one new array")
        others = arguments[:place] + arguments[place + 1 :]
        return linear_call(name, place, np.array(arguments[place]), *others, **options)


for _module, _names in _LINEAR.items():
    for _name in _names.split():
        _linear(f"{_module}.{_name}", 0)
for _name, _place in _WITH_LATER_DATA.items():
    _linear(_name, _place)


def _convolved(first, second):
    """By the convolution theorem. It stands in for SciPy's own sums only in derivatives."""
    whole = tuple(m + n - 1 for m, n in zip(first.shape, second.shape, strict=True))
    axes = tuple(range(first.ndim))
    full = np.fft.ifftn(np.fft.fftn(first, whole, axes) * np.fft.fftn(second, whole, axes))
    return full if np.iscomplexobj(first) or np.iscomplexobj(second) else full.real.copy()


def _convolution(name, is_correlation):
    @replaces(name)
    def _(in1, in2, mode="full", **options):
        if not (derivative_order() and has_floats((in1, in2))):
            refuse("no derivative flows through this call")
        if len(options) > ("method" in options):
            refuse("a derivative needs all the axes, and zeros beyond the edges")
        first, second = np.asarray(in1), np.asarray(in2)
        given = name, 0, constant(first), constant(second), mode
        value = in_python(linear_calls.apply, *given, **options)
        full = _convolved(first, np.conj(np.flip(second)) if is_correlation else second)
        margins = ((m - n) // 2 for m, n in zip(full.shape, value.shape, strict=True))
        middle = tuple(slice(k, k + n) for k, n in zip(margins, value.shape, strict=True))
        return with_value(value, full[middle].astype(value.dtype))


for _name in ("convolve", "fftconvolve", "oaconvolve", "convolve2d", "correlate"):
    _convolution(f"scipy.signal.{_name}", _name == "correlate")
