"""Runs a Python function under CPython and compiled, and compares all that can be seen."""

import copy
import dataclasses

import numpy as np
import pytest
import tanoak


def assert_same(found, expected, path="result"):
    if isinstance(expected, int | float | complex | np.generic):
        assert type(found) is type(expected), path
    if isinstance(expected, np.ndarray | np.generic):
        assert np.asarray(found).dtype == expected.dtype, path
        assert np.shape(found) == expected.shape, path
        tolerance = 1e-5 if expected.dtype in (np.float32, np.complex64) else 1e-11
        np.testing.assert_allclose(found, expected, tolerance, tolerance / 10, err_msg=path)
    elif isinstance(expected, float | complex):
        assert found == pytest.approx(expected, rel=1e-12, abs=1e-14, nan_ok=True), path
    elif isinstance(expected, tuple | list | dict) or dataclasses.is_dataclass(expected):
        assert type(found) is type(expected), path
        assert list(_parts(found)) == list(_parts(expected)), path
        for key, part in _parts(expected).items():
            assert_same(_parts(found)[key], part, f"{path}[{key!r}]")
    else:
        assert found == expected, path


def _parts(value):
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return value if isinstance(value, dict) else dict(enumerate(value))


def agree(function, *calls, strict=True):
    """Each call is a tuple of arguments. Results, errors and writes must all be CPython's.

    `strict` keeps the test from passing because CPython itself ran the code.
    """
    compiled = tanoak.jit(function, strict=strict)
    for arguments in calls:
        theirs, ours = copy.deepcopy(arguments), copy.deepcopy(arguments)
        try:
            with np.errstate(all="ignore"):
                expected = function(*theirs)
        except Exception as error:
            with pytest.raises(type(error)):
                compiled(*ours)
        else:
            assert_same(compiled(*ours), expected)
            assert_same(ours, theirs, "arguments")


def agreeing(*calls, strict=True):
    """Turn a function into a test that it agrees with CPython on `calls`."""

    def make_test(function):
        def test():
            agree(function, *calls, strict=strict)

        return test

    return make_test


def slope_by_differences(function, x, step=1e-6):
    """The gradient of `function` at `x`, raveled."""
    vector, unravel = tanoak.ravel(x)
    return np.array(
        [
            (function(unravel(vector + shift)) - function(unravel(vector - shift))) / (2 * step)
            for shift in np.eye(len(vector)) * step
        ]
    )


def check_gradient(function, x, *rest):
    value, slope = tanoak.value_and_grad(function)(x, *rest)
    assert value == pytest.approx(function(copy.deepcopy(x), *copy.deepcopy(rest)))
    expected = slope_by_differences(lambda moved: function(moved, *copy.deepcopy(rest)), x)
    np.testing.assert_allclose(tanoak.ravel(slope)[0], expected, rtol=1e-5, atol=1e-7)
    return slope
