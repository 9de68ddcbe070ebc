"""Side effects happen once per call and in order, however often compiled code runs."""

import itertools
import json
import logging
import math
import warnings

import numpy as np
import pytest
import tanoak
from scipy import special

X = np.array([0.3, 0.5, 0.9])


def noisy(x, counter):
    total = 0.0
    for each in x:
        weight = next(counter)  # Its type is not known until it has run.
        print("weight", weight)
        total += weight * each**3
    return total


WEIGHTS = np.array([1.0, 2.0, 3.0])
PRINTED = "weight 1\nweight 2\nweight 3\n"
SLOPE, CURVATURE = 3 * WEIGHTS * X**2, np.diag(6 * WEIGHTS * X)


def with_checkpoints(x, counter):
    return sum(tanoak.checkpoint(noisy)(x[i : i + 1], counter) for i in range(3))


def pulled_back_twice(x, counter):
    _, pull_back = tanoak.pullback(noisy, x, counter)
    return pull_back(2.0)[0] - pull_back(1.0)[0]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (tanoak.grad(noisy), SLOPE),
        (tanoak.jacobian(noisy, mode="forward"), SLOPE),
        (tanoak.hessian(noisy), CURVATURE),
        (tanoak.grad(with_checkpoints), SLOPE),
        (lambda *given: tanoak.vjp(noisy, given, lambda _: 1.0)[1][0], SLOPE),
        (pulled_back_twice, SLOPE),
    ],
    ids=["grad", "jacobian", "hessian", "checkpoint", "vjp", "pullback"],
)
def test_a_derivative_has_the_effects_of_one_plain_call(function, expected, capsys):
    for _ in range(2):
        counter = itertools.count(1)
        np.testing.assert_allclose(function(X, counter), expected)
        assert capsys.readouterr().out == PRINTED
        assert next(counter) == 4


def test_a_second_attempt_repeats_neither_effects_nor_writes(capsys):
    def f(out, ones, items):
        for _ in range(3):
            out += 1
            print(out.sum(), (out + ones).sum(), next(items))

    expected, found = np.zeros(2), np.zeros(2)
    f(expected, np.ones(1), iter([1, "two", None]))
    printed = capsys.readouterr().out
    tanoak.jit(f)(found, np.ones(1), iter([1, "two", None]))
    assert capsys.readouterr().out == printed
    np.testing.assert_array_equal(found, expected)


def bessel_slope(z, seed):
    return seed * float(special.kvp(1.5, z) * special.wofz(0).real)


@tanoak.rule(vjp=bessel_slope)
def bessel(z):
    class Local:
        order = 1.5

    print("at", z)
    return float(special.kv(Local.order, z))


def test_a_function_with_a_rule_may_have_any_body(capsys):
    def f(x):
        try:
            values = np.array([bessel(float(each)) for each in x])
        except OverflowError:
            values = x
        print("done")
        return 2 * values

    np.testing.assert_allclose(tanoak.jacobian(f)(X), np.diag(2 * special.kvp(1.5, X)))
    assert capsys.readouterr().out == "at 0.3\nat 0.5\nat 0.9\ndone\n"


def test_cpythons_exceptions_reach_the_caller_with_the_users_line():
    def f(x, text):
        return x * json.loads(text)

    with pytest.raises(json.JSONDecodeError) as caught:
        tanoak.grad(f)(1.0, "{")
    assert "json.loads(text)" in [str(each.statement).split("* ")[-1] for each in caught.traceback]


def test_exceptions_are_caught_and_shown_on_either_side(capsys):
    def f(x, texts):
        total = 0.0
        for text in texts:
            try:
                total += x * math.sqrt(json.loads(text))
            except ValueError as error:
                print(type(error).__name__, str(error)[:4])
            finally:
                print("tried", text)
        return total

    texts = ["4", "{", "-1.0", "9.0"]
    f(1.0, texts)
    printed = capsys.readouterr().out
    assert tanoak.grad(f)(1.0, texts) == 5.0
    assert capsys.readouterr().out.replace("math", "expe") == printed.replace("math", "expe")


def test_a_message_shows_any_value():
    def f(x, name):
        if x[0] < 0:
            raise KeyError(f"{name!r} has {x} and {[1, 2]}")
        return x[0]

    compiled = tanoak.jit(f)
    assert compiled(X, "ünï" * 20) == 0.3
    assert compiled.explain(X, "") == ""
    with pytest.raises(KeyError) as caught:
        compiled(-X, "ünï" * 20)
    assert caught.value.args == (f"{'ünï' * 20!r} has {-X} and [1, 2]",)


log = logging.getLogger("callbacks")


def test_warnings_and_logs_name_the_users_line(caplog):
    def f(x):
        log.info("got %.1f", x)
        if x < 0:
            warnings.warn(f"{x} is negative", RuntimeWarning, stacklevel=1)
        return x * x

    slope, first_line = tanoak.grad(f), f.__code__.co_firstlineno
    assert slope(1.0) == 2.0
    caplog.set_level(logging.INFO, "callbacks")
    with pytest.warns(RuntimeWarning, match="-1.0 is negative") as warned:
        assert slope(-1.0) == -2.0
    assert [(each.filename, each.lineno) for each in warned] == [(__file__, first_line + 3)]
    found = [(each.message, each.funcName, each.lineno) for each in caplog.records]
    assert found == [("got -1.0", "f", first_line + 1)]


def test_a_parallel_loop_that_prints_runs_in_order(capsys):
    def f(x):
        for i in tanoak.prange(len(x)):
            print(i, end=",")

    tanoak.jit(f)(np.zeros(3000))
    assert capsys.readouterr().out == "".join(f"{i}," for i in range(3000))


def test_cpython_may_call_compiled_code_in_turn(capsys):
    @tanoak.jit
    def inner(k):
        print("inner", k)
        return k * k

    def f(x, squares):
        print("outer")
        return x * sum(squares)

    assert tanoak.grad(f)(1.0, map(inner, [1, 2])) == 5.0
    assert capsys.readouterr().out == "outer\ninner 1\ninner 2\n"


def test_a_rule_may_pass_its_vector_to_a_call_back_whose_result_has_no_guess():
    def slope(x, vector):
        return np.array(json.loads(json.dumps((2 * vector).tolist())))

    twice = tanoak.rule(jvp=lambda x, dx: (2 * x, slope(x, dx)), vjp=slope)(lambda x: 2 * x)
    assert tanoak.jvp(twice, (X,), (X,))[1] == pytest.approx(2 * X)


def test_a_function_may_be_left_to_cpython_after_a_part_of_it_has_run():
    def scale(text):
        count = json.loads(text)

        class Local:
            factor = count

        return Local.factor

    assert tanoak.grad(lambda x, text: x * scale(text))(1.0, "3") == 3.0
