"""Moves the floats of any value to and from the rows and columns of a flat, row-major matrix.

The floats of a value are numbered in the order in which walks visit them. Each walk here carries a
float's number, or its place in the matrix.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import reduce

from xdsl.dialects.builtin import DYNAMIC_INDEX, AnyFloat, MemRefType, TensorType, UnitAttr, f32
from xdsl.ir import Attribute, SSAValue

from ....dialects import ad, core
from ...support.emitter import Values
from . import arrays, tangents
from .builder import Builder
from .walker import Outcome, Visit, Walk, fill


def new_matrix(b: Builder, types: Iterable[Attribute], size: SSAValue) -> SSAValue:
    """One whose entries are wide enough for every float of `types`."""
    floats = [each for type in types for each in b.derived.widths(type)]
    candidates = (each for each in (f32, *floats) if isinstance(each, AnyFloat))
    widest = max(candidates, key=lambda each: each.bitwidth)
    matrix = arrays.empty(b, MemRefType(widest, [DYNAMIC_INDEX]), [size])
    b.last_op.attributes[core.UNINITIALIZED] = UnitAttr()
    return matrix


def for_each_seed(b: Builder, count: SSAValue, sweep: Callable[[SSAValue], Values]) -> None:
    """A loop that `batch-seeds` may batch. Each iteration must write entries of its own."""
    b.for_(count, [], sweep)
    b.last_op.attributes[core.SEEDS] = UnitAttr()


def count(b: Builder, value: SSAValue) -> SSAValue:
    """The number of floats in `value`."""
    return _Count().carry(b, Visit(value, None, b.index(0)))


def unit(b: Builder, value: SSAValue, hot: SSAValue) -> SSAValue:
    """The tangent of `value` that is 1 at the float numbered `hot`, and 0 elsewhere."""
    return _Unit().build(b, Visit(value, None, b.index(0), [hot]))


def ravel(b: Builder, value: SSAValue, matrix: SSAValue, start: SSAValue, stride: SSAValue) -> None:
    """Store the floats of `value` in the matrix, a stride apart."""
    _Ravel().run(b, Visit(value, None, start, [matrix, stride]))


def unravel(b: Builder, shape: SSAValue, matrix: SSAValue, start: SSAValue) -> SSAValue:
    """The tangent of `shape` that has consecutive entries of the matrix."""
    return _Unravel(None).build(b, Visit(shape, None, start, [matrix]))


def assemble(b: Builder, y: SSAValue, x: SSAValue, matrix: SSAValue) -> SSAValue:
    """The derivative of `y` by `x`. It uses up the matrix, which has a row per float of `y`."""
    type, entry = b.derived.derivative(y.type, x.type), arrays.array_type(matrix.type).element_type
    if isinstance(type, TensorType) and type.element_type == entry and type.get_shape():
        sizes = [
            size
            for each in (y, x)
            if not core.is_float(each.type)
            for size in arrays.sizes_of(b, each)
        ]
        flat = arrays.to_tensor(b, matrix, borrows=False)
        b.last_op.attributes[ad.MATRIX] = UnitAttr()
        return arrays.reshape(b, flat, type, sizes)
    return _Assemble(x.type).build(b, Visit(y, None, b.index(0), [matrix, x]))


@dataclass(frozen=True)
class _Numbering(Walk):
    """Takes consecutive numbers, so that those in an array of floats follow from the indices."""

    def at_number(self, b: Builder, type: Attribute, number: SSAValue, context: Values) -> SSAValue:
        """What it builds at a float of `type`."""
        raise NotImplementedError

    def at_float(self, b: Builder, visit: Visit) -> Outcome:
        assert visit.carried is not None
        built = self.at_number(b, visit.value.type, visit.carried, visit.context)
        return Outcome(built, b.add(visit.carried, b.index(1)))

    def over_array(self, b: Builder, visit: Visit) -> Outcome:
        element = arrays.array_type(visit.value.type).element_type
        if not core.is_float(element):
            return super().over_array(b, visit)
        sizes = arrays.sizes_of(b, visit.value)
        return self.over_floats(b, visit, element, self.built_type(b, visit.value.type), sizes)

    def over_floats(
        self, b: Builder, visit: Visit, element: Attribute, type: Attribute | None, sizes: Values
    ) -> Outcome:
        """Build a tensor of `type`, with a float for each list of indices below `sizes`."""
        start = visit.carried
        assert start is not None and isinstance(type, TensorType)

        def at(indices: Values) -> SSAValue:
            return self.at_number(
                b, element, b.add(start, _offset(b, indices, sizes)), visit.context
            )

        return Outcome(arrays.generate(b, type, sizes, at), b.add(start, _product(b, sizes)))


def _product(b: Builder, sizes: Values) -> SSAValue:
    return reduce(b.mul, sizes, b.index(1))


def _offset(b: Builder, indices: Values, sizes: Values) -> SSAValue:
    offset = b.index(0)
    for index, size in zip(indices, sizes, strict=True):
        offset = b.add(b.mul(offset, size), index)
    return offset


@dataclass(frozen=True)
class _Count(Walk):
    name = "count"

    def at_float(self, b: Builder, visit: Visit) -> Outcome:
        assert visit.carried is not None
        return Outcome(carried=b.add(visit.carried, b.index(1)))

    def over_array(self, b: Builder, visit: Visit) -> Outcome:
        if not core.is_float(arrays.array_type(visit.value.type).element_type):
            return super().over_array(b, visit)
        assert visit.carried is not None
        return Outcome(carried=b.add(visit.carried, _product(b, arrays.sizes_of(b, visit.value))))


@dataclass(frozen=True)
class _Unit(_Numbering, tangents.TangentWalk):
    name = "unit"

    def at_number(self, b: Builder, type: Attribute, number: SSAValue, context: Values) -> SSAValue:
        is_hot = b.compare("eq", number, context[0])
        return b.select(is_hot, b.constant(1, type), b.constant(0, type))


@dataclass(frozen=True)
class _Ravel(Walk):
    name = "ravel"

    def at_float(self, b: Builder, visit: Visit) -> Outcome:
        assert visit.carried is not None
        matrix, stride = visit.context
        entry = b.resize_float(visit.value, arrays.array_type(matrix.type).element_type)
        arrays.write_entry(b, matrix, visit.carried, entry)
        return Outcome(carried=b.add(visit.carried, stride))

    def over_array(self, b: Builder, visit: Visit) -> Outcome:
        """Each place follows from the indices, so that the loops carry nothing."""
        if not core.is_float(arrays.array_type(visit.value.type).element_type):
            return super().over_array(b, visit)
        start, stride, sizes = visit.carried, visit.context[1], arrays.sizes_of(b, visit.value)
        assert start is not None

        def store(indices: Values) -> Values:
            place = b.add(start, b.mul(_offset(b, indices, sizes), stride))
            self.at_float(
                b, Visit(arrays.read(b, visit.value, indices), None, place, visit.context)
            )
            return ()

        arrays.for_each(b, sizes, [], store)
        return Outcome(carried=b.add(start, b.mul(_product(b, sizes), stride)))


@dataclass(frozen=True)
class _Unravel(_Numbering):
    name = "unravel"

    width: Attribute | None
    """That of the floats which it builds. With None, each keeps its own."""

    def built_type(self, b: Builder, type: Attribute) -> Attribute:
        return tangents.floats_type(b, type, self.width)

    def at_number(self, b: Builder, type: Attribute, number: SSAValue, context: Values) -> SSAValue:
        return b.resize_float(arrays.read_entry(b, context[0], number), self.width or type)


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
        outer, type = arrays.sizes_of(b, visit.value), self.built_type(b, visit.value.type)
        sizes, row = [*outer, *arrays.sizes_of(b, x)], Visit(x, None, visit.carried, [matrix])
        if core.is_float(self.x_type.element_type):
            return _Unravel(width).over_floats(b, row, width, type, sizes)

        def element(indices: Values, carried: SSAValue | None) -> Outcome:
            part = arrays.read(b, x, indices[len(outer) :])
            return _Unravel(width).run(b, row._replace(value=part, carried=carried))

        joined = arrays.empty(b, arrays.array_type(type), sizes)
        return fill(b, sizes, Outcome(joined, visit.carried), element)
