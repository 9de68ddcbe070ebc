"""What does not compile is an error only once a run reaches it."""

import sys

import numpy as np
import pytest
import tanoak
from scipy import stats

X = np.array([0.3, 0.5, 0.9])


def helper(x, mode):
    if mode == 1:
        return x.toarray().sum()
    if mode == 2:
        return stats.iqr(x)
    if mode == 3 and "no such module" not in sys.modules:
        return eval("x[0]", {"x": x})
    try:
        import no_such_module
    except ImportError:
        return x @ x
    return no_such_module.norm(x)


def test_a_branch_that_does_not_compile_is_refused_when_it_is_taken():
    slope, first = tanoak.grad(helper), helper.__code__.co_firstlineno
    np.testing.assert_allclose(slope(X, 0), 2 * X)
    for mode, message in enumerate(["no attribute 'toarray'", "must flow through", "'eval'"], 1):
        with pytest.raises(tanoak.CompileError, match=f"py:{first + 2 * mode}:.*{message}"):
            slope(X, mode)
    np.testing.assert_allclose(slope(X, 0), 2 * X)


def test_strict_refuses_it_at_once():
    with pytest.raises(tanoak.CompileError, match="would run in CPython"):
        tanoak.grad(helper, strict=True)(X, 0)


def test_an_error_that_the_program_expects_reaches_its_handler():
    def f(x):
        try:
            count = len(x)
        except TypeError:
            count = 3
        return count * x

    assert tanoak.grad(f)(1.0) == 3.0


ALPHABETS = {"bases": np.array(list("ACGT"))}


def letter_count(name):
    return len(ALPHABETS[name])


def test_a_global_that_compiled_code_cannot_hold_is_read_in_cpython():
    assert tanoak.grad(lambda x: x * letter_count("bases"))(1.0) == 4.0
    with pytest.raises(tanoak.CompileError, match=r"cold_paths.py:\d+.*would run in CPython"):
        tanoak.grad(lambda x: x * len(ALPHABETS["bases"]), strict=True)(1.0)


def test_an_operand_that_does_not_compile_may_be_skipped():
    def f(x, count):
        return x[0] * 2 if count > 0 or x["state"] == "e" else x.toarray()

    assert tanoak.grad(f)(X, 1)[0] == 2.0
