"""Reads and replaces the part of an argument that a `wrt` path selects."""

from collections.abc import Callable, Sequence

from xdsl.dialects.builtin import ComplexType, MemRefType, TensorType
from xdsl.ir import Attribute, SSAValue

from ....diagnostics import Fault
from ....dialects import agg, core
from ...support.emitter import Values
from ..derive_types.paths import Path, Step
from . import arrays
from .builder import Builder
from .walker import Outcome, fill


def part_of(b: Builder, argument: SSAValue, path: Path) -> SSAValue:
    """The part, after checking the path's indices against the argument's sizes."""
    value = argument
    for step in path.steps:
        if isinstance(step, tuple):
            message = (
                f"index {{}} in '{core.literal_message(path.text)}' is out of bounds for size {{}}"
            )
            sizes = arrays.sizes_of(b, value)
            for written, index, size in zip(step, _indices(b, value, step), sizes, strict=False):
                b.check(b.compare("ult", index, size), Fault.INDEX, message, b.index(written), size)
        value = _enter(b, value, step)
    return value


def with_part(
    b: Builder, value: SSAValue, steps: Sequence[Step], change: Callable[[SSAValue], SSAValue]
) -> SSAValue:
    """A value like `value`, with the part changed. A memref on the way there is copied."""
    if not steps:
        return change(value)
    step = steps[0]
    part = with_part(b, _enter(b, value, step), steps[1:], change)
    if isinstance(value.type, ComplexType):
        parts = enumerate(b.unpack([value]))
        return b.make(value.type, [part if at == step else old for at, old in parts])
    if isinstance(step, int):
        return b.value(
            agg.WithOp(value, b.symbols.fields(value.type)[step].label.data or step, part)
        )
    sizes, leading = arrays.sizes_of(b, value), _indices(b, value, step)
    if isinstance(value.type, MemRefType):
        value = _copy(b, value, sizes)
    if len(step) == len(sizes):
        return arrays.write(b, value, leading, part)

    def write(indices: Values, array: SSAValue) -> Values:
        return [arrays.write(b, array, [*leading, *indices], arrays.read(b, part, indices))]

    return arrays.for_each(b, sizes[len(step) :], [value], write)[0]


def is_in_memory(b: Builder, type: Attribute, path: Path) -> bool:
    """Whether some float that `path` selects from a parameter of `type` is in a memref."""
    for step in path.steps:
        if isinstance(type, MemRefType):
            return True
        if isinstance(step, int):
            type = b.symbols.fields(type)[step].type
        else:
            type = arrays.array_type(type).element_type
    return b.shows_memory(type)


def _indices(b: Builder, array: SSAValue, step: tuple[int, ...]) -> Values:
    """The indices of `step`, counted from the start of each axis."""
    return [
        b.index(index) if index >= 0 else b.add(arrays.sizes_of(b, array)[axis], b.index(index))
        for axis, index in enumerate(step)
    ]


def _enter(b: Builder, value: SSAValue, step: Step) -> SSAValue:
    if isinstance(step, int):
        return b.get(b.symbols, value, step)
    type, leading = arrays.array_type(value.type), _indices(b, value, step)
    if len(step) == type.get_num_dims():
        return arrays.read(b, value, leading)
    slice_type = TensorType(type.element_type, type.get_shape()[len(step) :])
    sizes = arrays.sizes_of(b, value)[len(step) :]
    return arrays.generate(b, slice_type, sizes, lambda at: arrays.read(b, value, [*leading, *at]))


def _copy(b: Builder, source: SSAValue, sizes: Values) -> SSAValue:
    copy = arrays.empty_like(b, source, sizes)
    fill(b, sizes, Outcome(copy), lambda at, _: Outcome(arrays.read(b, source, at)))
    return copy
