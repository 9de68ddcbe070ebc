"""What cannot be compiled is refused at its line, and faults at run time name theirs."""

import copy
import functools
import inspect
import itertools
import runpy

import numpy as np
import pytest
import tanoak


def prints(x: float):
    print(x)  # here


def depends_on_the_order_of_a_set(x: float):
    return list({x, 1.0})  # here


def groups_without_end(x: float):
    return next(itertools.groupby(itertools.count(x)))[0]  # here


def zips_endless_generators(x: float):
    def forever():
        while True:
            yield x

    return next(zip(forever(), forever(), strict=False))  # here


def misspells(x: float):
    return np.ones(3).totl() + x  # here


def indexes_with_a_float(x: float):
    return [1, 2][x]  # here


def chooses_an_axis(x: float):
    return np.ones((2, 2)).sum(axis=int(x))  # here


def reuses_an_iterator(x: float):
    terms = (x * i for i in range(3) if x > i)
    first = sum(terms)
    return first + sum(terms)  # here


def adds_floats_to_ints_in_place(x: float):
    counts = np.arange(3)
    counts += x  # here


def calls_unknown_numpy(x: float):
    return np.packbits(np.full(4, x) > 0)  # here


def compares_identity(x: float):
    return [x] is [x]  # here  # noqa: F632


def nests_tuples(x: float):
    nest = ()
    for _ in range(int(x)):  # here
        nest = (nest, x)
    return len(nest)


def asks_for_a_partial(x: float):
    return isinstance(functools.partial(abs, x), functools.partial)  # here


def repeats_a_tuple_by_a_float(x: float):
    return (x, x) * 2.0  # here


def reverses_an_iterator(x: float):
    return list(reversed(x * i for i in range(3)))  # here


def returns_an_exception(x: float):
    try:
        return 1 / x
    except ZeroDivisionError as error:
        return error  # here


class Forgetful:
    def __getstate__(self):
        return {}


def copies_through_a_hook(x: float):
    return copy.copy(Forgetful())  # here


def _marked_line(function):
    lines, first = inspect.getsourcelines(function)
    return first + next(i for i, line in enumerate(lines) if "# here" in line)


@pytest.mark.parametrize(
    ("function", "advice"),
    [
        (prints, "'print' would run in CPython"),
        (depends_on_the_order_of_a_set, "iterate over sorted"),
        (groups_without_end, "endless iterator"),
        (zips_endless_generators, "has no end"),
        (misspells, "no attribute 'totl'"),
        (indexes_with_a_float, "expected an integer, found float"),
        (chooses_an_axis, "an axis must be known at compile time"),
        (reuses_an_iterator, "make it a list"),
        (adds_floats_to_ints_in_place, "make it a float array"),
        (calls_unknown_numpy, "'numpy.packbits' would run in CPython"),
        (compares_identity, "cannot be compared by identity"),
        (nests_tuples, "keep the parts in a list"),
        (copies_through_a_hook, "'Forgetful.__getstate__' cannot be compiled"),
        (returns_an_exception, "an exception cannot be returned"),
        (asks_for_a_partial, "cannot tell kinds of function"),
        (repeats_a_tuple_by_a_float, "'mul' is not defined"),
        (reverses_an_iterator, "cannot be reversed"),
    ],
)
def test_refused_with_line_advice_and_caller(function, advice):
    def caller(x: float):
        return function(x)  # here

    with pytest.raises(tanoak.CompileError, match=advice) as caught:
        tanoak.jit(caller, strict=True)(1.0)
    (diagnostic,) = caught.value.diagnostics
    assert diagnostic.position[:2] == (__file__, _marked_line(function))
    assert diagnostic.notes[-1].position.line == _marked_line(caller)


def test_an_int_past_64_bits_is_an_error_at_its_line():
    def square(n: int):
        return n * n  # here

    with pytest.raises(OverflowError, match=f":{_marked_line(square)}:"):
        tanoak.jit(square)(2**32)


def test_a_fault_in_the_library_is_at_the_users_line():
    def last(xs: list[float]):
        return xs.pop()  # here

    with pytest.raises(IndexError, match=f"test_refusals.py:{_marked_line(last)}:"):
        tanoak.jit(last)([])


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("2 * x", "3 * x"),
        ("x - y", "y - x"),
        ("x and y", "x or y"),
        ("len('a')", "len('ab')"),
        ("sum(2 * x for _ in range(2))", "sum(3 * x for _ in range(2))"),
    ],
)
def test_a_file_that_was_edited_after_import_is_not_trusted(tmp_path, before, after):
    path = tmp_path / "edited.py"
    path.write_text(f"def f(x, y):\n    return {before}\n")
    f = runpy.run_path(str(path))["f"]
    path.write_text(f"def f(x, y):\n    return {after}\n")
    with pytest.raises(tanoak.CompileError, match="import it again"):
        tanoak.jit(f)(1.0, 2.0)


def test_an_argument_that_the_library_lacks_is_refused_with_those_that_it_has():
    def smooth(x):
        return np.convolve(x, x, width=3)

    with pytest.raises(tanoak.CompileError, match=r"'width'; in compiled code this call takes \(a"):
        tanoak.jit(smooth, strict=True)(np.ones(3))
