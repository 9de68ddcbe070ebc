"""Interprets `core`. Python frees the objects, so counts are ignored and `thaw` copies."""

import math
import operator
from collections.abc import Sequence
from typing import Any

from xdsl.dialects.builtin import i32
from xdsl.ir import Operation

from ...diagnostics import CompileError
from ...dialects import core
from ...dialects.numbers import as_unsigned, width_of
from .faults import Trap, Violation, format_message
from .lanes import with_lane
from .machine import Meaning, Scope, define, interprets
from .memref import with_own_memory
from .numbers import dense_elements, float_class, signed
from .objects import (
    Object,
    Tape,
    accumulate,
    cell_of,
    checked,
    clones,
    format_of,
    is_numeric,
    magnitude,
    objects_from,
    peek,
    twins,
)


def _scale(a: Any, b: Any) -> Any:
    product = a * b
    return type(a)(0) if product != product and (a == 0 or b == 0) else product


def _address(array: Any) -> int:
    return (array.memory if isinstance(array, Object) else array.buffer).ctypes.data


def _freeze(reference: Object | None) -> Object | None:
    if reference is not None:
        reference.frozen = True
    return reference


define(
    {
        "core.null": lambda: None,
        "core.tag": lambda reference: checked(reference).tag,
        "core.length": lambda reference: checked(reference).length,
        "core.same": lambda a, b: getattr(a, "buffer", a) is getattr(b, "buffer", b),
        "core.address": _address,
        "core.writeable": lambda array: True,
        "core.freeze": _freeze,
        "core.scale": _scale,
        "core.straight_through": lambda value, surrogate: value,
        "core.new_tape": Tape,
        **dict.fromkeys(("core.keep", "core.retain", "core.release"), lambda pointer: None),
    }
)


@interprets("core.scale_tracked")
def _scale_tracked(op: core.TrackedScaleOp, scope: Scope) -> Meaning:
    absorbs_derivative, absorbs_partial = op.absorbable

    def run(d: Any, partial: Any, vanishes: bool) -> Any:
        if (d == 0 and math.copysign(1, d) > 0) or (partial == 0 and not vanishes):
            return type(d)(0)
        absorbed = (absorbs_derivative and partial == 0) or (absorbs_partial and d == 0)
        return type(d)(-0.0) if absorbed or d * partial == 0 else d * partial

    return run


@interprets("core.round")
def _round(op: core.RoundOp, scope: Scope) -> Meaning:
    narrow, widen = float_class(op.format), float_class(op.result.type)
    return lambda x: widen(narrow(x))


@interprets("core.print")
def _print(op: core.PrintOp, scope: Scope) -> Meaning:
    def shown(number: Any) -> str:
        if core.is_float(type := op.operand_types[0]):
            return f"{number:g}"
        return str(as_unsigned(number, type) if type == core.index else int(number))

    return lambda *numbers: print(*map(shown, numbers), end=op.text.data, flush=True)


@interprets("core.unsupported")
def _unsupported(op: core.UnsupportedOp, scope: Scope) -> Meaning:
    raise CompileError(op, op.message.data)


@interprets("core.pause")
def _pause(op: core.PauseOp, scope: Scope) -> Meaning:
    raise CompileError(op, "the interpreter cannot pause a call")


@interprets("core.check")
def _check(op: core.CheckOp, scope: Scope) -> Meaning:
    def run(condition: bool, *values: Any) -> None:
        if not condition:
            raise Trap(op.kind.data, format_message(op.message.data, values))

    return run


@interprets("core.fits")
def _fits(op: core.FitsOp, scope: Scope) -> Meaning:
    compute = {"add": operator.add, "sub": operator.sub, "mul": operator.mul}[op.operation.data]
    read, half = signed(op.lhs.type), 1 << width_of(op.lhs.type) - 1
    return lambda a, b: -half <= compute(read(a), read(b)) < half


@interprets("core.threads")
def _threads(op: core.ThreadsOp, scope: Scope) -> Meaning:
    return lambda: 3  # Any number is right. This one splits a loop unevenly, as a test should.


@interprets("core.workshare")
def _workshare(op: core.WorkshareOp, scope: Scope) -> Meaning:
    return lambda *_: None  # One chunk is as right as many.


@interprets("core.flush")
def _flush(op: core.FlushOp, scope: Scope) -> Meaning:
    return lambda: None  # Nothing is put off here.


@interprets("core.alloc")
def _alloc(op: core.AllocOp, scope: Scope) -> Meaning:
    format, uninitialized = format_of(op.layout), op.uninitialized is not None
    return lambda length: Object.blank(format, length, uninitialized)


@interprets("core.record")
def _record(op: core.RecordOp, scope: Scope) -> Meaning:
    format, tag = format_of(op.layout), op.tag.value.data
    return lambda *values: Object(format, list(values), tag=tag)


@interprets("core.constant")
def _constant(op: core.ConstantOp, scope: Scope) -> Meaning:
    format = format_of(core.Layout.scalar(op.value.get_element_type()))
    constant = Object(format, dense_elements(op.value), len(op.value), frozen=True)
    return lambda: constant


@interprets("core.load")
def _load(op: core.LoadOp, scope: Scope) -> Meaning:
    format, slot = format_of(op.layout), op.position

    def run(reference: Object, index: int = 0) -> Any:
        cell = cell_of(reference, format, index, slot)
        return reference.read(cell)

    return run


@interprets("core.store")
def _store(op: core.StoreOp, scope: Scope) -> Meaning:
    format, slot, first = format_of(op.layout), op.position, op.first is not None

    def run(value: Any, reference: Object, index: int = 0) -> None:
        cell = cell_of(reference, format, index, slot)
        reference.write(cell, value, first)

    return run


@interprets("core.thaw", returns_list=True)
def _thaw(op: core.ThawOp, scope: Scope) -> Meaning:
    format = format_of(op.layout)
    return lambda reference: [checked(reference, format).copy(), False]


@interprets("core.append")
def _append(op: core.AppendOp, scope: Scope) -> Meaning:
    format = format_of(core.Layout.scalar(i32))

    def run(head: Object, length: int, tail: Object, added: int) -> Object:
        parts = (head, length), (tail, added)
        cells = [each.read(cell_of(each, format, i)) for each, n in parts for i in range(n)]
        return Object(format, cells, len(cells), frozen=True)

    return run


@interprets("core.zeros", "core.shared_zeros", returns_list=True)
def _zeros(op: Operation, scope: Scope) -> Meaning:
    shared, in_lanes = isinstance(op, core.SharedZerosOp), core.IN_LANES in op.attributes
    return lambda *roots: twins(roots, shared, in_lanes)


@interprets("core.clone", returns_list=True)
def _clone(op: core.CloneOp, scope: Scope) -> Meaning:
    if core.ref in op.operand_types:
        return lambda *roots: clones(roots)
    return lambda *values: with_own_memory(values)


@interprets("core.accumulate")
def _accumulate(op: core.AccumulateOp, scope: Scope) -> Meaning:
    count, shared = len(op.targets), op.shared is not None
    return lambda *refs: accumulate(list(zip(refs[:count], refs[count:], strict=True)), shared)


@interprets("core.numeric")
def _numeric(op: core.NumericOp, scope: Scope) -> Meaning:
    return is_numeric


@interprets("core.magnitude")
def _magnitude(op: core.MagnitudeOp, scope: Scope) -> Meaning:
    return magnitude


@interprets("core.reaches")
def _reaches(op: core.ReachesOp, scope: Scope) -> Meaning:
    return lambda root, target: target in objects_from(root)


@interprets("core.peek")
def _peek(op: core.PeekOp, scope: Scope) -> Meaning:
    format, slot = format_of(op.layout), op.position
    return lambda reference, index=0: peek(reference, format, index, slot)


@interprets("core.push")
def _push(op: core.PushOp, scope: Scope) -> Meaning:
    site, types = op.site.data, tuple(op.values.types)
    return lambda tape, *values: tape.append((site, types, values))


@interprets("core.pop", returns_list=True)
def _pop(op: core.PopOp, scope: Scope) -> Meaning:
    wanted_site, wanted_types = op.site.data, tuple(op.result_types)

    def run(tape: Tape) -> Sequence[Any]:
        if not tape:
            raise Violation("the tape is empty")
        site, types, values = tape.pop()
        if site != wanted_site:
            raise Violation(f'the latest push is from site "{site}", not "{wanted_site}"')
        if types != wanted_types:
            raise Violation(f"the latest push left ({', '.join(map(str, types))})")
        return values

    return run


@interprets("core.matmul")
def _matmul(op: core.MatmulOp, scope: Scope) -> Meaning:
    format = format_of(core.Layout.scalar(op.element_type))
    multiply = operator.mul if op.strong is None else _scale

    in_lanes = format_of(format.layout.in_lanes)

    def cells(matrix: Sequence[Any], rows: int, columns: int) -> list[list[int]]:
        _, offset, down, across = matrix
        return [[offset + i * down + j * across for j in range(columns)] for i in range(rows)]

    def number_at(array: Object, place: int) -> Any:
        if checked(array).format is not in_lanes:
            return array.read(cell_of(array, format, place))
        return array.read(cell_of(array, in_lanes, place // core.LANES))[place % core.LANES]

    def write(array: Object, place: int, number: Any) -> None:
        if array.format is in_lanes:
            place, lane = divmod(place, core.LANES)
            number = with_lane(array.read(place), lane, number)
        array.write(place, number)

    def read(matrix: Sequence[Any], places: list[list[int]]) -> list[list[Any]]:
        return [[number_at(matrix[0], place) for place in row] for row in places]

    def run(rows: int, columns: int, depth: int, *matrices: Any) -> None:
        if min(rows, columns, depth) <= 0:
            return
        target, lhs, rhs = matrices[:4], matrices[4:8], core.Matrix(*matrices[8:]).transposed()
        places = cells(target, rows, columns)
        factors = [(lhs, cells(lhs, rows, depth)), (rhs, cells(rhs, columns, depth))]
        written = {cell for row in places for cell in row}
        for matrix, used in factors:
            if matrix[0] is target[0] and any(not written.isdisjoint(row) for row in used):
                raise Violation("the target overlaps a factor")
        left, right = (read(*factor) for factor in factors)
        for row, row_places in zip(left, places, strict=True):
            for column, cell in zip(right, row_places, strict=True):
                write(target[0], cell, sum(map(multiply, row, column), number_at(target[0], cell)))

    return run
