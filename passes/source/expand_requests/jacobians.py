"""Builds the whole derivative of Y by X: a sweep per float of X (forward) or of Y (reverse).

The floats of a value are numbered in the order in which walks visit them. In general, each sweep
writes a column or a row of a matrix, and a last walk over Y deals the rows out as values shaped
like X. A *record* is a float, or a struct or tuple of records. For small ones the sweeps are
unrolled and there is no matrix; so the gradient of a float is one sweep and nothing else.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from xdsl.dialects.builtin import DYNAMIC_INDEX, AnyFloat, MemRefType, TensorType, f32
from xdsl.ir import Attribute, SSAValue

from ....dialects import ad, core
from ....dialects.symbols import RecordType
from ...support.emitter import Values
from ..derive_types.checks import request_paths, result_type
from . import arrays, tangents
from .builder import Builder
from .sweeps import Sweeps
from .walker import Outcome, Visit, Walk, fill

_MAX_UNROLLED_SWEEPS = 8
_MAX_RECORD_FLOATS = 64


class Jacobian:
    """Expands one `ad.gradient` or `ad.differentiate`."""

    def __init__(self, b: Builder, op: ad.GradientOp | ad.DifferentiateOp) -> None:
        assert op.callee is not None
        self.b, self.op = b, op
        outputs = b.symbols.function(op.callee).function_type.outputs.data
        self.packs = len(outputs) > 1
        self.y_type = b.derived.tangent(result_type(outputs))
        self.y_widths = _record_widths(b, self.y_type, _MAX_RECORD_FLOATS)
        if isinstance(op, ad.GradientOp):
            once = self.y_widths is not None and len(self.y_widths) == 1
        else:
            once = len(op.entries) == 1 and core.is_float(request_paths(op, b.derived)[0].type)
        self.sweeps = Sweeps(b, op, several=not once)
        self._y: SSAValue | None = None

    def expand(self) -> Values:
        if isinstance(self.op, ad.DifferentiateOp):
            return [self._forward(entry) for entry in range(len(self.sweeps.points))]
        if self.y_widths is not None and len(self.y_widths) <= _MAX_UNROLLED_SWEEPS:
            return self._reverse_unrolled(self.y_widths)
        return self._reverse()

    def _reverse_unrolled(self, widths: Sequence[Attribute]) -> Values:
        b = self.b
        rows = [
            [tangents.in_width(b, each, width) for each in self._row(seed)]
            for width, seed in zip(widths, _units(b, self.y_type, widths), strict=True)
        ]
        return [
            _record(b, self.y_type, type, (row[entry] for row in rows))
            for entry, type in enumerate(self.op.result_types)
        ]

    def _reverse(self) -> Values:
        b, y, points = self.b, self._example(), self.sweeps.points
        height = _count(b, y)
        widths = [_count(b, x) for x in points]
        matrices = [self._matrix(height, width) for width in widths]

        def sweep(i: SSAValue) -> Values:
            row = self._row(_unit(b, y, i))
            for cotangent, matrix, width in zip(row, matrices, widths, strict=True):
                _Ravel().run(b, Visit(cotangent, None, b.mul(i, width), [matrix, b.index(1)]))
            return ()

        b.for_(height, [], sweep)
        return [_assemble(b, y, x, matrix) for x, matrix in zip(points, matrices, strict=True)]

    def _forward(self, entry: int) -> SSAValue:
        b, x = self.b, self.sweeps.points[entry]
        if core.is_float(x.type):
            return self._column(entry, b.constant(1, x.type))
        x_type = b.derived.tangent(x.type)
        x_widths = _record_widths(b, x_type, _MAX_UNROLLED_SWEEPS)
        if x_widths is not None and self.y_widths is not None:
            units = _units(b, x_type, x_widths)
            columns = [list(_record_floats(b, self._column(entry, unit))) for unit in units]
            rows = (
                _record(b, x_type, b.derived.derivative(row[0].type, x_type), iter(row))
                for row in zip(*columns, strict=True)
            )
            return _record(b, self.y_type, self.op.result_types[entry], rows)

        y, width = self._example(), _count(b, x)
        matrix = self._matrix(_count(b, y), width)

        def sweep(j: SSAValue) -> Values:
            _Ravel().run(b, Visit(self._column(entry, _unit(b, x, j)), None, j, [matrix, width]))
            return ()

        b.for_(width, [], sweep)
        return _assemble(b, y, x, matrix)

    def _row(self, seed: SSAValue) -> Values:
        return self.sweeps.reverse(self.b.unpack([seed]) if self.packs else [seed])[1]

    def _column(self, entry: int, direction: SSAValue) -> SSAValue:
        return self._whole(self.sweeps.forward([entry], [direction])[1])

    def _whole(self, results: Values) -> SSAValue:
        return (self.b.pack(results) if self.packs else results)[0]

    def _example(self) -> SSAValue:
        """A value with the shape of the result."""
        if self._y is None:
            if self.y_widths is None:
                self._y = self._whole(self.sweeps.preview())
            else:
                self._y = next(_units(self.b, self.y_type, self.y_widths))
        return self._y

    def _matrix(self, height: SSAValue, width: SSAValue) -> SSAValue:
        floats = [each for each in self.b.derived.widths(self.y_type) if isinstance(each, AnyFloat)]
        widest = max([f32, *floats], key=lambda each: each.bitwidth)
        return arrays.empty(
            self.b, MemRefType(widest, [DYNAMIC_INDEX]), [self.b.mul(height, width)]
        )


# Records. Their types are tangents, so no field is dropped.


def _record_widths(b: Builder, type: Attribute, limit: int) -> list[Attribute] | None:
    """The type of each float in turn, if `type` is a record with no more than `limit`."""
    widths: list[Attribute] = []
    pending = [type]
    while pending and len(widths) + len(pending) <= limit:
        if core.is_float(type := pending.pop()):
            widths.append(type)
        elif isinstance(type, RecordType):
            pending += [field.type for field in reversed(b.symbols.fields(type))]
        else:
            return None
    return None if pending else widths


def _record_floats(b: Builder, record: SSAValue) -> Iterator[SSAValue]:
    if core.is_float(record.type):
        yield record
    else:
        for part in b.unpack([record]):
            yield from _record_floats(b, part)


def _record(b: Builder, shape: Attribute, type: Attribute, items: Iterator[SSAValue]) -> SSAValue:
    """A value of `type`, which is the record `shape` with an item in place of each float."""
    if core.is_float(shape):
        return next(items)
    pairs = zip(b.symbols.fields(shape), b.symbols.fields(type), strict=True)
    return b.make(type, [_record(b, inner.type, field.type, items) for inner, field in pairs])


def _units(b: Builder, type: Attribute, widths: Sequence[Attribute]) -> Iterator[SSAValue]:
    """For each float in turn, the record that is 1 there and 0 elsewhere."""
    for hot in range(len(widths)):
        yield _record(b, type, type, (b.constant(i == hot, w) for i, w in enumerate(widths)))


# Any value. These walks carry a float's number, or its place in a row-major matrix.


def _count(b: Builder, value: SSAValue) -> SSAValue:
    return _Count().carry(b, Visit(value, None, b.index(0)))


def _unit(b: Builder, value: SSAValue, hot: SSAValue) -> SSAValue:
    return _Unit().build(b, Visit(value, None, b.index(0), [hot]))


def _assemble(b: Builder, y: SSAValue, x: SSAValue, matrix: SSAValue) -> SSAValue:
    return _Assemble(x.type).build(b, Visit(y, None, b.index(0), [matrix, x]))


def _here_and_next(b: Builder, visit: Visit) -> tuple[SSAValue, SSAValue]:
    assert visit.carried is not None
    return visit.carried, b.add(visit.carried, b.index(1))


@dataclass(frozen=True)
class _Count(Walk):
    name = "count"

    def at_float(self, b: Builder, visit: Visit) -> Outcome:
        return Outcome(carried=_here_and_next(b, visit)[1])


@dataclass(frozen=True)
class _Unit(tangents.TangentWalk):
    name = "unit"

    def at_float(self, b: Builder, visit: Visit) -> Outcome:
        here, following = _here_and_next(b, visit)
        one, zero = (b.constant(number, visit.value.type) for number in (1, 0))
        return Outcome(b.select(b.compare("eq", here, visit.context[0]), one, zero), following)


@dataclass(frozen=True)
class _Ravel(Walk):
    """Stores the floats in the matrix, a stride apart."""

    name = "ravel"

    def at_float(self, b: Builder, visit: Visit) -> Outcome:
        assert visit.carried is not None
        matrix, stride = visit.context
        entry = b.resize_float(visit.value, arrays.array_type(matrix.type).element_type)
        arrays.write(b, matrix, [visit.carried], entry)
        return Outcome(carried=b.add(visit.carried, stride))


@dataclass(frozen=True)
class _Unravel(Walk):
    """Builds the value's shape from consecutive entries of the matrix."""

    name = "unravel"

    width: Attribute

    def built_type(self, b: Builder, type: Attribute) -> Attribute:
        return b.derived.derivative(self.width, type)

    def at_float(self, b: Builder, visit: Visit) -> Outcome:
        here, following = _here_and_next(b, visit)
        entry = arrays.read(b, visit.context[0], [here])
        return Outcome(b.resize_float(entry, self.width), following)


@dataclass(frozen=True)
class _Assemble(Walk):
    """Goes over Y, and unravels a row of the matrix at each float."""

    name = "assemble"

    x_type: Attribute

    def built_type(self, b: Builder, type: Attribute) -> Attribute:
        return b.derived.derivative(type, self.x_type)

    def at_float(self, b: Builder, visit: Visit) -> Outcome:
        matrix, x = visit.context
        return _Unravel(visit.value.type).run(b, Visit(x, None, visit.carried, [matrix]))

    def over_array(self, b: Builder, visit: Visit) -> Outcome:
        width = arrays.array_type(visit.value.type).element_type
        if not (core.is_float(width) and isinstance(self.x_type, TensorType)):
            return super().over_array(b, visit)
        # The dimensions of Y and X join.
        matrix, x = visit.context
        outer = arrays.sizes_of(b, visit.value)
        sizes = [*outer, *arrays.sizes_of(b, x)]
        joined = arrays.empty(b, arrays.array_type(self.built_type(b, visit.value.type)), sizes)

        def element(indices: Values, carried: SSAValue | None) -> Outcome:
            part = arrays.read(b, x, indices[len(outer) :])
            return _Unravel(width).run(b, Visit(part, None, carried, [matrix]))

        return fill(b, sizes, Outcome(joined, visit.carried), element)
