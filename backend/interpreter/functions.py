"""Interprets `func`, `fn`, and the `ad` ops that ask for no derivative.

Values carry no types, so a generic function runs as it stands, unless it does arithmetic.
"""

from functools import cache
from typing import Any

from xdsl.dialects import func
from xdsl.dialects.builtin import StringAttr, SymbolRefAttr
from xdsl.ir import Operation

from ...dialects import core, fn
from .data import Data
from .externals import declared_function
from .machine import Callee, Frame, Meaning, Program, Running, Scope, Values, define, interprets


def _builtin(compute: Meaning) -> Callee:
    """A callee that is Python code, which takes the arguments and returns a list of results."""

    def body(frame: Frame, arguments: Values) -> Running:
        yield from ()
        return compute(*arguments)

    return Callee(body, [])


def callee_of(program: Program, symbol: str | SymbolRefAttr, site: Operation) -> Callee:
    function = program.symbols.function(symbol)
    if function.is_declaration:
        return _builtin(declared_function(program.symbols, function, site))
    return program.callee(function)


@interprets("func.call", "fn.call")
def _call(op: func.CallOp | fn.CallOp, scope: Scope) -> Meaning:
    callee = cache(lambda: callee_of(scope.program, op.callee, op))

    def run(frame: Frame, *arguments: Any) -> Running:
        return (yield callee().call(op, arguments))

    return run


@interprets("core.begin_group")
def _begin_group(op: core.BeginGroupOp, scope: Scope) -> Meaning:
    def run(captures: Any) -> int:
        scope.program.replays.append(callee_of(scope.program, op.callee, op).call(op, [captures]))
        return 0

    return run


@interprets("core.end_group")
def _end_group(op: core.EndGroupOp, scope: Scope) -> Meaning:
    def run(mark: int, captures: Any) -> int:
        scope.program.replays.pop()
        return 0  # Groups of any size are right.

    return run


@interprets("fn.apply")
def _apply(op: Operation, scope: Scope) -> Meaning:
    def run(frame: Frame, closure: Callee, *arguments: Any) -> Running:
        return (yield closure.call(op, arguments))

    return run


@interprets("fn.lambda")
def _lambda(op: fn.LambdaOp, scope: Scope) -> Meaning:
    body = scope.region(op.body)

    def run(frame: Frame) -> Running:
        yield from ()
        return [Callee(body, frame.copy())]

    return run


@interprets("fn.ref")
def _reference(op: fn.RefOp, scope: Scope) -> Meaning:
    target = op.target
    if isinstance(target, StringAttr):
        return lambda: _builtin(lambda *fields: [Data(target.data, fields)])
    return cache(lambda: callee_of(scope.program, target, op))


define(dict.fromkeys(("ad.cast", "ad.stop_gradient"), lambda value: value))
define({"ad.declare": lambda: None})
