"""Builds the whole derivative of Y by X: a sweep per float of X (forward) or of Y (reverse).

In general, a loop of sweeps writes the columns or the rows of a matrix, and a last walk over Y
deals the rows out as values shaped like X. `batch-seeds` later runs several of those sweeps as one.
A *record* is a float, or a struct or tuple of records. For small ones the sweeps may be unrolled,
with no matrix; so the gradient of a float is one sweep and nothing else.
"""

from collections.abc import Iterator, Sequence
from functools import reduce

from xdsl.ir import Attribute, SSAValue

from ....dialects import ad, core
from ....dialects.symbols import RecordType
from ...support.emitter import Values
from ..derive_types.checks import request_paths, result_type
from . import matrices, tangents
from .builder import Builder
from .sweeps import Sweeps

_MAX_UNROLLED_SWEEPS = 8
_MAX_RECORD_FLOATS = 64


class Jacobian:
    """Expands one `ad.gradient`, `ad.differentiate` or `ad.jacobian`."""

    def __init__(self, b: Builder, op: ad.RequestOp) -> None:
        assert op.callee is not None
        self.b, self.op = b, op
        outputs = b.symbols.function(op.callee).function_type.outputs.data
        self.packs = len(outputs) > 1
        self.y_type = b.derived.tangent(result_type(outputs))
        self.y_widths = _record_widths(b, self.y_type, _MAX_RECORD_FLOATS)
        x_types = [path.type for path in request_paths(op, b.derived)]
        self.is_forward = self._choose_mode(x_types)
        if self.is_forward:
            once = len(x_types) == 1 and core.is_float(x_types[0])
        else:
            once = self.y_widths is not None and len(self.y_widths) == 1
        self.sweeps = Sweeps(b, op, several=not once)
        self._y: SSAValue | None = None

    def _choose_mode(self, x_types: Sequence[Attribute]) -> bool | None:
        """Whether to use forward mode, or None if that depends on sizes at run time.

        A small record on one side needs few sweeps at most, which spares compiling both modes.
        """
        b, op = self.b, self.op
        assert op.callee is not None
        if not isinstance(op, ad.JacobianOp):
            return isinstance(op, ad.DifferentiateOp)
        if b.reaches_reverse_only_rule(b.symbols.function(op.callee)):
            return False
        x_type = b.derived.tangent(result_type(x_types))
        x, y = (_record_widths(b, each, _MAX_UNROLLED_SWEEPS) for each in (x_type, self.y_type))
        if x is not None and y is not None:
            return len(x) < len(y)
        return None if x is None and y is None else y is None

    def expand(self) -> Values:
        b = self.b
        if self.is_forward is not None:
            return self._by_columns() if self.is_forward else self._by_rows()
        width = reduce(b.add, (matrices.count(b, x) for x in self.sweeps.points))
        is_tall = b.compare("slt", width, matrices.count(b, self._example()))
        return b.if_(is_tall, self._by_columns, self._by_rows)

    def _by_columns(self) -> Values:
        return [self._forward(entry) for entry in range(len(self.sweeps.points))]

    def _by_rows(self) -> Values:
        if self.y_widths is not None and self._unrolls(len(self.y_widths)):
            return self._reverse_unrolled(self.y_widths)
        return self._reverse()

    def _unrolls(self, sweeps: int) -> bool:
        """Straight-line code gains more from constant seeds than from a batch."""
        if sweeps < core.FEWEST_SEEDS:
            return True
        return sweeps <= _MAX_UNROLLED_SWEEPS and not self.b.may_loop(self.sweeps.function)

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
        height = matrices.count(b, y)
        widths = [matrices.count(b, x) for x in points]
        blocks = [self._matrix(height, width) for width in widths]

        def sweep(i: SSAValue) -> Values:
            row = self._row(matrices.unit(b, y, i))
            for cotangent, block, width in zip(row, blocks, widths, strict=True):
                matrices.ravel(b, cotangent, block, b.mul(i, width), b.index(1))
            return ()

        matrices.for_each_seed(b, height, sweep)
        return [matrices.assemble(b, y, x, block) for x, block in zip(points, blocks, strict=True)]

    def _forward(self, entry: int) -> SSAValue:
        b, x = self.b, self.sweeps.points[entry]
        if core.is_float(x.type):
            return self._column(entry, b.constant(1, x.type))
        x_type = b.derived.tangent(x.type)
        x_widths = _record_widths(b, x_type, _MAX_UNROLLED_SWEEPS)
        if x_widths is not None and self.y_widths is not None and self._unrolls(len(x_widths)):
            units = _units(b, x_type, x_widths)
            columns = [list(_record_floats(b, self._column(entry, unit))) for unit in units]
            rows = (
                _record(b, x_type, b.derived.derivative(row[0].type, x_type), iter(row))
                for row in zip(*columns, strict=True)
            )
            return _record(b, self.y_type, self.op.result_types[entry], rows)

        y, width = self._example(), matrices.count(b, x)
        matrix = self._matrix(matrices.count(b, y), width)

        def sweep(j: SSAValue) -> Values:
            matrices.ravel(b, self._column(entry, matrices.unit(b, x, j)), matrix, j, width)
            return ()

        matrices.for_each_seed(b, width, sweep)
        return matrices.assemble(b, y, x, matrix)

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
                self._y = self._whole(self.b.differentiable(self.sweeps.call()))
            else:
                self._y = next(_units(self.b, self.y_type, self.y_widths))
        return self._y

    def _matrix(self, height: SSAValue, width: SSAValue) -> SSAValue:
        return matrices.new_matrix(self.b, [self.y_type], self.b.mul(height, width))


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
