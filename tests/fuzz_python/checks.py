"""One program, compiled and under CPython."""

import copy
import inspect
import linecache
import traceback
import warnings
from collections import Counter
from itertools import combinations, count
from random import Random
from types import ModuleType

import numpy as np
import pytest
import tanoak
from both_ways import assert_same
from fuzzing import Failure, tiny_chunks, tiny_forests, watched_native_code

from .prelude import Cell
from .variables import VARIABLES, draw_arguments

PERIODS = {"derivatives": 4, "fast_math": 3, "threads": 5}

_CALLS = 6
_STEP = 1e-6
_LARGEST = 1e6
_MAY_DIFFER = ("RecursionError", "RuntimeError")
_serials = count()


def _load(source):
    module = ModuleType(f"random_program_{next(_serials)}")
    path = f"<{module.__name__}>"
    linecache.cache[path] = len(source), None, source.splitlines(keepends=True), path
    exec(compile(source, path, "exec"), vars(module))
    return module


def _sharing(values):
    """Which pairs of values a write would reach together."""

    def shared(first, second):
        if isinstance(first, np.ndarray) and isinstance(second, np.ndarray):
            return bool(np.shares_memory(first, second))
        return isinstance(first, list | dict | Cell) and first is second

    return [shared(*pair) for pair in combinations(values, 2)]


def _outcome(function, arguments):
    try:
        result = function(*arguments)
    except tanoak.CompileError:
        raise
    except Exception as error:
        return {"error": type(error).__name__, "arguments": arguments}
    sharing = _sharing([*arguments, *result])
    return {"error": None, "result": result, "arguments": arguments, "sharing": sharing}


def _is_moderate(value):
    return bool(np.all(np.abs(tanoak.ravel(value)[0]) < _LARGEST))


def _check_calls(function, names, counts):
    compiled = tanoak.jit(function)
    for seed in range(_CALLS):
        theirs, ours = (draw_arguments(names, seed, aliased=seed % 2) for _ in range(2))
        call = f"{function.__name__}{ours}"
        with warnings.catch_warnings(record=True, action="always") as warned:
            expected = _outcome(function, theirs)
        if expected["error"] in _MAY_DIFFER or not _is_moderate((theirs, expected.get("result"))):
            continue
        found = _outcome(compiled, ours)
        if found["error"] == "RuntimeError" and "reversed" in function.__code__.co_names:
            continue  # A list shrank while it was reversed, which is documented to raise.
        if found["error"] == "ZeroDivisionError" and any(
            "by zero" in str(w.message) for w in warned
        ):
            continue  # So is a division of NumPy's integers by zero.
        try:
            assert found["error"] == expected["error"], "error"
            assert_same(found, expected, "")
        except AssertionError:
            kind = "value" if found["error"] == expected["error"] else f"raises {found['error']}"
            return Failure("jit", kind, f"call {seed}: {call}\ngives {found}\nnot   {expected}")
        counts["calls that raise" if expected["error"] else "calls that return"] += 1
    return None


def _raises(function, arguments):
    return _outcome(lambda *each: [function(*each)], copy.deepcopy(arguments))["error"] is not None


def _slope_by_differences(loss, point, direction):
    """None at an error, a kink or a jump."""
    try:
        moved = [tanoak.move(point, direction, at * _STEP) for at in (-1, 0, 1)]
        before, here, after = (loss(*copy.deepcopy(each)) for each in moved)
    except Exception:
        return None
    left, right = (here - before) / _STEP, (after - here) / _STEP
    is_smooth = abs(here) < 1e3 and abs(left - right) < 1e-4 * (1 + abs(left))
    return (left + right) / 2 if is_smooth else None


def _as_floats(names, point):
    """An integer that a derivative is taken by becomes a float."""

    def real(number):
        return number if isinstance(number, float) else float(number)

    convert = {"v": real, "w": real, "zs": lambda numbers: list(map(real, numbers))}
    return tuple(convert.get(name, lambda x: x)(x) for name, x in zip(names, point, strict=True))


def _check_derivatives(loss, names, is_single, fast_math, counts):
    wrt = tuple(at for at, name in enumerate(names) if VARIABLES[name].measure)
    for seed in range(_CALLS if wrt else 0):
        point, random = draw_arguments(names, seed, aliased=False), Random(seed)
        fresh = draw_arguments(names, seed, aliased=False)
        floats = _as_floats(names, copy.deepcopy(point))
        holding_floats = [at for at in wrt if len(tanoak.ravel(point[at])[0])]
        zero, unravel = tanoak.ravel(tanoak.zero(floats))
        steps = np.array([random.uniform(-1, 1) for _ in zero])
        direction = unravel(steps)
        expected = _slope_by_differences(loss, floats, direction)
        if expected is None and (not is_single or _raises(loss, floats)):
            continue
        value = loss(*copy.deepcopy(floats))
        try:
            reverse_value, gradient = tanoak.value_and_grad(loss, wrt, fastmath=fast_math)(*point)
        except RuntimeError as error:
            if "shrank while it was reversed" in str(error):
                continue
            raise
        forward_value, forward = tanoak.jvp(loss, floats, direction, fastmath=fast_math)
        reverse = float(tanoak.ravel(gradient)[0] @ steps)
        loose, tight = 2e-4, 1e-4 if is_single else 1e-9
        claims = {
            "value": [reverse_value, forward_value] == pytest.approx([value] * 2, tight, tight),
            "modes differ": reverse == pytest.approx(forward, tight, tight),
            "slope": is_single or reverse == pytest.approx(expected, loose, loose),
            "arguments changed": all(repr(point[at]) == repr(fresh[at]) for at in holding_floats),
        }
        for kind in (kind for kind, holds in claims.items() if not holds):
            detail = (
                f"loss{point}\nvalues {reverse_value}, {forward_value}; CPython's {value}\n"
                f"reverse {reverse}, forward {forward}, differences {expected}"
            )
            return Failure("derivative", kind, detail)
        counts["slopes"] += 1
    return None


def check(source, derivatives=False, fast_math=False, threads=False):
    """The first failure, or else counts of what was compared.

    Fast math is for the derivatives alone, whose points are far from any jump.
    """
    with (
        warnings.catch_warnings(action="ignore"),
        watched_native_code(),
        tiny_chunks(threads),
        tiny_forests(),
    ):
        try:
            module = _load(source)
        except SyntaxError:  # The grammar does not know where `:=` is forbidden.
            return Counter(dropped=1)
        names = list(inspect.signature(module.program).parameters)
        stage, counts = "jit", Counter()
        try:
            failure = _check_calls(module.program, names, counts)
            if derivatives and not failure:
                stage, is_single = "derivative", "h" in names or "float32" in source
                failure = _check_derivatives(module.loss, names, is_single, fast_math, counts)
        except tanoak.CompileError as error:
            return Failure(stage, "refused", str(error))
        except Exception as error:
            return Failure(stage, type(error).__name__, traceback.format_exc(-4))
    counts["clean" if counts else "dropped"] = 1
    differentiated = "slopes" in counts
    done = Counter(differentiated=differentiated, fast_math=differentiated and fast_math)
    return failure or counts + done
