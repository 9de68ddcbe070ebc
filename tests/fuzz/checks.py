"""Compiles a program's gradient and its forward derivative, and compares them with the oracle's."""

import copy
import traceback
from contextlib import contextmanager
from functools import partial
from random import Random
from typing import NamedTuple
from unittest.mock import patch

from fuzzing import Failure, optimizing
from running import assert_close
from tanoak.api.native import NativeFunction
from tanoak.api.running import executable
from tanoak.backend.interpreter import Interpreter
from tanoak.backend.native import compile_module
from tanoak.diagnostics import RunError, with_deep_stack
from tanoak.dialects.text import parse_module, print_module
from tanoak.passes.entries import keep_only
from tanoak.passes.pipeline import FIRST_ORDER, TO_CORE, run_passes
from tanoak.passes.simplify import inlining

from .duals import Unsuitable
from .requests import Jacobian
from .tree import evaluate, text_of
from .types import OutOfBounds, map_floats, plain, random_value, spell

_POINTS, _ATTEMPTS = 2, 6
_TOLERANCE = 1e-7
_BEFORE_DERIVATIVES = (*FIRST_ORDER, *TO_CORE, "simplify")
_STAGES = (*_BEFORE_DERIVATIVES, "differentiate", "optimize-loops", "place-refcounts")


class Call(NamedTuple):
    entry: str
    arguments: list
    results: list | None
    """None if an index is out of bounds."""
    left: list
    """The arguments afterwards."""


class Case(NamedTuple):
    text: str
    calls: list
    inlines: bool
    """If not, every function counts as too big to inline, without costing what a big one would."""


def _gives_value(program):
    """A derivative without its value lets much of the function be deleted."""
    return program.seed % 3 == 0


def _entries(program):
    inputs, main, wrt = program.main.type.parts[0], program.main, list(program.wrt)
    names, tangents = [f"%x{k}" for k in range(len(inputs))], [f"%d{k}" for k in wrt]
    types = [f"!ad.tangent<{inputs[k]}>" for k in wrt]

    def declare(names, types):
        return spell(f"{name}: {type}" for name, type in zip(names, types, strict=True))

    request = f"{main}({spell(names)}) wrt {wrt}"
    value, value_type = ("%y, ", "f64, ") if _gives_value(program) else ("", "")
    return f"""func.func @value({declare(names, inputs)}) -> f64 {{
  %y = func.call {main}({spell(names)}) : {main.type}
  func.return %y : f64
}}
func.func @reverse({declare(names, inputs)}, %seed: f64) -> ({value_type}{spell(types)}) {{
  %y, {spell(tangents)} = ad.vjp {request} seed(%seed)
      : ({spell(inputs)}, f64) -> (f64, {spell(types)})
  func.return {value}{spell(tangents)} : {value_type}{spell(types)}
}}
func.func @forward({declare(names + tangents, [*inputs, *types])}) -> ({value_type}f64) {{
  %y, %dy = ad.jvp {request} along({spell(tangents)}) : ({spell([*inputs, *types])}) -> (f64, f64)
  func.return {value}%dy : {value_type}f64
}}
"""


def _calls_at(program, random):
    types, wrt = program.main.type.parts[0], program.wrt
    values = [random_value(random, type, program.size) for type in types]
    directions = [map_floats(lambda _: round(random.uniform(-1, 1), 2), values[k]) for k in wrt]

    def tangents(values):
        return [plain(x, types[k], tangent=True) for k, x in zip(wrt, values, strict=True)]

    before = list(map(plain, values, types))
    vectors = {"value": [], "reverse": [0.75], "forward": tangents(directions)}
    try:
        jacobian = Jacobian(evaluate(program), values, wrt)
    except OutOfBounds:
        return [Call(entry, before + extra, None, []) for entry, extra in vectors.items()]
    value = [jacobian.value] * _gives_value(program)
    results = {
        "value": [jacobian.value],
        "reverse": [*value, *tangents(jacobian.pull(0.75))],
        "forward": [*value, jacobian.push(directions)],
    }
    after = list(map(plain, values, types))
    return [
        Call(entry, before + extra, results[entry], after + extra)
        for entry, extra in vectors.items()
    ]


def case_of(program):
    """The program's IR and what it must give, or None if the oracle found no suitable point."""
    points = []
    for attempt in range(_ATTEMPTS):
        try:
            points.append(_calls_at(program, Random(f"{program.seed} {attempt}")))
        except (Unsuitable, OverflowError):
            continue
        if len(points) == _POINTS:
            break
    calls = [call for point in points for call in point]
    return (
        Case(text_of(program, _entries(program)), calls, program.seed % 2 == 0) if calls else None
    )


def _compare(call, function):
    arguments = copy.deepcopy(call.arguments)
    try:
        results = function(arguments)
    except RunError as error:
        if call.results is None and error.kind == "IndexError":
            return
        raise
    assert call.results is not None, f"@{call.entry} let an index out of bounds pass"
    assert_close([results, arguments], [call.results, call.left], _TOLERANCE, _TOLERANCE)


class _Failed(Exception):
    pass


@contextmanager
def _stage(name):
    try:
        yield
    except Exception as error:
        raise _Failed(Failure(name, type(error).__name__, traceback.format_exc(-6))) from None


def _interpret(module, calls, stage):
    interpreter = Interpreter(module)
    for call in calls:
        with _stage(f"@{call.entry} after {stage}"):
            _compare(call, partial(interpreter.call, call.entry))


def _run_natively(module, calls, optimized):
    with _stage("compiling natively"), optimizing(optimized):
        library = compile_module(module)
    for call in calls:
        with _stage(f"@{call.entry} natively"):
            function = NativeFunction(module, library, call.entry)
            _compare(call, lambda arguments, function=function: function(*arguments))
            if call.results is not None:
                leaked = function.live_allocations(*copy.deepcopy(call.arguments))
                assert leaked == 0, f"{leaked} objects leaked"


def _check_each_pass(module, calls):
    for name in _STAGES:
        with _stage(name):
            run_passes(module, [name])
            module = parse_module(print_module(module))
            run_passes(module, ["type-check"])
        if name not in _BEFORE_DERIVATIVES:
            _interpret(module, calls, name)
            continue
        with _stage(f"@value after {name}"):
            function = executable(module, "value", backend="interpreter")
            for call in calls:
                if call.entry == "value":
                    _compare(call, function)


@with_deep_stack
def check(case, native=True, optimized=True, each_pass=False):
    """The first failure, or None. The interpreter always runs the whole pipeline's output."""
    sweeps = [call for call in case.calls if call.entry != "value"]
    try:
        with _stage("parsing"):
            module = parse_module(case.text)
        with patch.object(inlining, "SMALL", inlining.SMALL if case.inlines else 0):
            if each_pass:
                _check_each_pass(module.clone(), case.calls)
            with _stage("lower-to-native"):
                keep_only(module, ["forward", "reverse"])
                run_passes(module, ["lower-to-native"])
        _interpret(module, sweeps, "lower-to-native")
        if native:
            _run_natively(module, sweeps, optimized)
    except _Failed as failed:
        return failed.args[0]
    return None
