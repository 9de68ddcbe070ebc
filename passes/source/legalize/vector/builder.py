"""An emitter for tensors whose shapes are static, and the table of rules."""

from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from math import prod
from typing import Self

from xdsl.dialects import arith
from xdsl.dialects.builtin import TensorType
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.rewriter import InsertPoint

from .....dialects.upstream.vector import shape_of
from ....support.emitter import Emitter, Values
from ...expand_requests import arrays
from ..conversion import Rules

RULES = Rules()

MASKABLE = {
    *("vector.contract", "vector.multi_reduction", "vector.outerproduct", "vector.reduction"),
    *("vector.gather", "vector.transfer_read", "vector.transfer_write"),
}
"""Their rules take a third argument: the mask of the `vector.mask` around the op."""


class Builder(Emitter):
    @classmethod
    def before(cls, op: Operation) -> Self:
        return cls(InsertPoint.before(op), op.location)

    def generate(self, type: Attribute, element: Callable[[Values], SSAValue]) -> SSAValue:
        """A tensor with `element` at each list of indices, or that one element for a scalar."""
        if not isinstance(type, TensorType):
            return element(())
        sizes = [self.index(size) for size in type.get_shape()]
        return arrays.generate(self, type, sizes, element)

    def read(self, source: SSAValue, indices: Sequence[SSAValue | int]) -> SSAValue:
        """An element of a tensor or memref. A scalar is its own element."""
        if not isinstance(source.type, arrays.ArrayType):
            return source
        return arrays.read(self, source, self.indices(indices))

    def each_element(
        self, source: SSAValue, initial: Values, body: Callable[..., Values]
    ) -> Values:
        """Loop over a vector. `body` takes the list of indices, then each carried value."""
        return arrays.for_each(self, self.indices(shape_of(source)), initial, body)

    def indices(self, numbers: Iterable[SSAValue | int]) -> list[SSAValue]:
        return [self.index(each) if isinstance(each, int) else each for each in numbers]

    def all_of(self, conditions: Iterable[SSAValue]) -> SSAValue:
        return reduce(lambda p, q: self.apply(arith.AndIOp, p, q), conditions, self.boolean(True))

    def linearize(self, indices: Values, shape: Sequence[int]) -> SSAValue:
        position = self.index(0)
        for index, size in zip(indices, shape, strict=True):
            position = self.add(self.mul(position, self.index(size)), index)
        return position

    def delinearize(self, position: SSAValue, shape: Sequence[int]) -> Values:
        def index(axis: int) -> SSAValue:
            above = self.apply(arith.DivUIOp, position, self.index(prod(shape[axis + 1 :])))
            return self.apply(arith.RemUIOp, above, self.index(shape[axis]))

        return [index(axis) for axis in range(len(shape))]
