"""Writes the ops that take the place of a contraction."""

from collections.abc import Iterator, Sequence
from functools import reduce

from xdsl.dialects import memref, tensor
from xdsl.dialects.builtin import ModuleOp, TensorType
from xdsl.ir import Operation, SSAValue

from ...dialects import core
from ...dialects.numbers import is_half
from ...dialects.upstream.linalg.base import element_types
from ..analysis.structured import Contraction, Operand
from ..support.emitter import Emitter, Values, constant_of
from ..support.generics import empty, generic, splat
from ..support.structure import erase, producer, replace_keeping_names, walk


def contractions_in(module: ModuleOp) -> Iterator[tuple[Operation, Contraction]]:
    """Those on tensors. Sums of 16-bit floats round too much to be regrouped."""
    for op in [op for op in walk(module) if op.regions and op.results]:
        found = Contraction.of(op)
        if found and not is_half(element_types([found.factors[0].value])[0]):
            yield op, found


class ContractionWriter:
    """Writes ops over the loops of `contraction`, whose own op is `op`."""

    def __init__(self, op: Operation, contraction: Contraction, before: Operation | None = None):
        self.emit = Emitter.before(before or op)
        self._op, self._contraction = op, contraction
        self._in_bounds = all(core.IN_BOUNDS in each.attributes for each in (op, before or op))
        (self._type,) = element_types([contraction.factors[0].value])

    def size(self, loop: int) -> SSAValue:
        operands = *self._contraction.factors, self._contraction.target
        array, axes = next(each for each in operands if loop in each.axes)
        kind = tensor.DimOp if isinstance(array.type, TensorType) else memref.DimOp
        axis = self.emit.index(axes.index(loop))
        return self.emit.value(kind.create(operands=[array, axis], result_types=[core.index]))

    def copy(self, source: Operand, loops: Sequence[int]) -> Operand:
        """`source` in a new tensor, with an axis for each of `loops`."""
        (type,) = element_types([source.value])
        output = Operand(empty(self.emit, type, [*map(self.size, loops)]), (*loops,))
        copy = generic(self.emit, [source], output, lambda x, _: [x], self._in_bounds)
        return output._replace(value=copy)

    def contract(self, factors: Sequence[Operand], loops: Sequence[int]) -> Operand:
        """The product of `factors`, summed over all but `loops`."""
        emit, type, sizes = self.emit, self._type, [*map(self.size, loops)]
        shape = Contraction(factors, Operand(self._contraction.target.value, (*loops,)))
        is_sum = any(loop not in loops for each in factors for loop in each.loops)
        # The matrix kernels keep a long sum accurate by themselves.
        if self._contraction.is_widened and is_sum and not shape.suits_matmul:
            (type,) = element_types([self._contraction.target.value])

        def body(*elements: SSAValue) -> Values:
            *terms, total = elements
            product = reduce(emit.mul, (emit.resize_float(x, self._type) for x in terms))
            return [emit.add(total, emit.resize_float(product, type)) if is_sum else product]

        output = Operand(splat(emit, emit.constant(0, type), sizes), (*loops,))
        result = output._replace(value=generic(emit, factors, output, body, self._in_bounds))
        return result if type == self._type else self._narrowed(result, sizes)

    def _narrowed(self, wide: Operand, sizes: Values) -> Operand:
        emit, output = self.emit, wide._replace(value=empty(self.emit, self._type, sizes))
        narrow = generic(emit, [wide], output, lambda x, y: [emit.resize_float(x, y.type)], True)
        return wide._replace(value=narrow)

    def finish(self, total: Operand) -> None:
        """Replace the op by the sum of its initial tensor and `total`."""
        emit, target, result = Emitter.before(self._op), self._contraction.target, total.value
        initial = producer(target.value, tensor.SplatOp.name)
        is_zero = initial is not None and constant_of(initial.operands[0]) == 0
        is_alike = (result.type, total.axes) == (target.value.type, target.axes)
        if not (self._in_bounds and is_zero and is_alike):

            def add(term: SSAValue, start: SSAValue) -> Values:
                term = emit.resize_float(term, start.type)
                return [term if is_zero else emit.add(start, term)]

            result = generic(emit, [total], target, add, self._in_bounds)
        replace_keeping_names(self._op, [result])
        if initial is not None and self._in_bounds and target.value.first_use is None:
            erase(initial)
