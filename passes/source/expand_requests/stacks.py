"""Expands an `ad.jvp` with several directions, or an `ad.vjp` with several seeds.

Its vectors and its derivatives are *stacks*: tensors whose first dimension counts the sweeps. They
pass through matrices of floats, so that whatever their types, `batch-seeds` can batch the loop:

    for i: given[i, :] = stack[i]
    for i: taken[i, :] = sweep(given[i, :])
    result = [taken[i, :] for i]
"""

from collections.abc import Callable
from functools import partial

from xdsl.dialects.builtin import TensorType
from xdsl.ir import Attribute, SSAValue

from ....diagnostics import Fault
from ....dialects import ad
from ...support.emitter import Values
from ..derive_types.checks import result_groups, stacked
from . import arrays, matrices, tangents
from .builder import Builder
from .sweeps import Sweeps


def expand_stacked(b: Builder, op: ad.JvpOp | ad.VjpOp, height: int) -> Values:
    """`height` is the first dimension in the type of each stack."""
    sweeps = Sweeps(b, op, several=True)
    values, slopes = result_groups(sweeps.function.function_type.outputs.data, b.derived)
    seen = sweeps.call()
    xs, ys = sweeps.points, b.differentiable(seen)
    slopes = slopes.stacked(height)
    if isinstance(op, ad.JvpOp):
        forward = partial(sweeps.forward, range(len(xs)))
        stacks = _sweep_all(b, forward, op.vectors, "direction", xs, ys)
        return b.gather([sweeps.results(seen), stacks], [values, slopes], op.result_types)
    (seeds,) = b.spread(op.vectors, [slopes])
    stacks = _sweep_all(b, sweeps.reverse, seeds, "seed", ys, xs)
    return [*b.gather([sweeps.results(seen)], [values], op.result_types), *stacks]


def _sweep_all(
    b: Builder,
    sweep: Callable[[Values], tuple[Values, Values]],
    stacks: Values,
    noun: str,
    sources: Values,
    targets: Values,
) -> Values:
    """The stacks of derivatives. `sources` have the shapes of its vectors, `targets` of those."""
    height, *others = (arrays.sizes_of(b, stack)[0] for stack in stacks)
    for other in others:
        message = f"one {noun} has size {{}} in dimension 0, another {{}}"
        b.check(b.compare("eq", height, other), Fault.VALUE, message, height, other)
    given, taken = ([_Rows(b, shape, height) for shape in side] for side in (sources, targets))

    def read_stacks(i: SSAValue) -> Values:
        for rows, stack in zip(given, stacks, strict=True):
            vector = _item(b, stack, i, rows.type)
            tangents.check_shape(b, rows.shape, vector, noun)
            rows.write(i, vector)
        return ()

    def sweep_once(i: SSAValue) -> Values:
        for rows, derivative in zip(taken, sweep([rows.read(i) for rows in given])[1], strict=True):
            rows.write(i, derivative)
        return ()

    b.for_(height, [], read_stacks)
    matrices.for_each_seed(b, height, sweep_once)
    return [rows.stack(arrays.array_type(stacks[0].type).get_shape()[0]) for rows in taken]


def _item(b: Builder, stack: SSAValue, i: SSAValue, type: Attribute) -> SSAValue:
    if not isinstance(type, TensorType):
        return arrays.read(b, stack, [i])
    sizes = arrays.sizes_of(b, stack)[1:]
    return arrays.generate(b, type, sizes, lambda at: arrays.read(b, stack, [i, *at]))


class _Rows:
    """A matrix, each of whose rows holds a tangent of `shape`."""

    def __init__(self, b: Builder, shape: SSAValue, height: SSAValue) -> None:
        self.b, self.shape, self.height = b, shape, height
        self.type = b.derived.tangent(shape.type)
        self.width = matrices.count(b, shape)
        self.matrix = matrices.new_matrix(b, [self.type], b.mul(height, self.width))

    def write(self, i: SSAValue, tangent: SSAValue) -> None:
        matrices.ravel(self.b, tangent, self.matrix, self.b.mul(i, self.width), self.b.index(1))

    def read(self, i: SSAValue) -> SSAValue:
        return matrices.unravel(self.b, self.shape, self.matrix, self.b.mul(i, self.width))

    def stack(self, declared_height: int) -> SSAValue:
        b, type = self.b, stacked(self.type, declared_height)
        if not isinstance(self.type, TensorType):
            return arrays.generate(b, type, [self.height], lambda at: self.read(at[0]))
        sizes = arrays.sizes_of(b, self.shape)

        def add_row(i: SSAValue, stack: SSAValue) -> Values:
            row = self.read(i)

            def copy(at: Values, stack: SSAValue) -> Values:
                return [arrays.write(b, stack, [i, *at], arrays.read(b, row, at))]

            return arrays.for_each(b, sizes, [stack], copy)

        return b.for_(self.height, [arrays.empty(b, type, [self.height, *sizes])], add_row)[0]
