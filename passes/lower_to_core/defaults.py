"""Default values: what an array holds before it is written."""

from xdsl.dialects.builtin import MemRefType, TensorType
from xdsl.ir import Attribute

from ...dialects import adt, agg, core
from ...dialects.leaves import UnsupportedType, stored_strides
from ..support.default_values import default_constructors, smallest_shape, ways_to_make
from ..support.emitter import Values
from .adt import construct
from .agg import string_leaves
from .arrays import Sizes, Splat, View, allocate, fresh_copy, row_major
from .lowering import Lowering
from .shapes import Shaped, leaves_of, mixed


def default_array(lowering: Lowering, type: Shaped, sizes: Sizes) -> Splat:
    if 0 in sizes:
        return Splat(sizes, lowering.placeholders([type.element_type]))
    return Splat(sizes, default_value(lowering, type.element_type))


def new_memref(lowering: Lowering, type: MemRefType, sizes: Sizes) -> View:
    """A buffer with the offset and strides that `type` states, or else row-major ones."""
    layout = lowering.layout(type)
    if may_be_dense(lowering, type, sizes):
        return fresh_copy(lowering, default_array(lowering, type, sizes), layout)
    offset, strides = type.get_offset() or 0, _new_strides(lowering, type, sizes)
    is_open = None in stored_strides(type) and strides != row_major(lowering, sizes)
    if is_open or any(isinstance(each, int) and each < 0 for each in (offset, *strides)):
        raise UnsupportedType(f"cannot allocate a memref with the strides of {type}")
    for size, stride in zip(sizes, strides, strict=True):
        lowering.check_count([size, stride])
    length = lowering.dot(offset + 1, sizes, strides)
    buffer = fresh_copy(lowering, default_array(lowering, type, (length,)), layout)
    return buffer.part(offset, sizes, strides)


def may_be_dense(lowering: Lowering, type: MemRefType, sizes: Sizes) -> bool:
    """Whether a memref of `type` can be all of its object, in order."""
    strides = _new_strides(lowering, type, sizes)
    return not type.get_offset() and strides == row_major(lowering, sizes)


def _new_strides(lowering: Lowering, type: MemRefType, sizes: Sizes) -> Sizes:
    dense = row_major(lowering, sizes)
    stated = zip(stored_strides(type) or dense, dense, strict=True)
    return tuple(default if stride is None else stride for stride, default in stated)


def default_value(lowering: Lowering, type: Attribute) -> Values:
    if not any(core.is_pointer(leaf.type) for leaf in lowering.leaves.of(type)):
        return lowering.placeholders([type])
    may_be_ring = core.CYCLES in lowering.symbols.module.attributes
    if may_be_ring and type not in default_constructors(lowering.symbols, type):
        return lowering.placeholders([type])  # Such a module reads only what it has written.
    match type:
        case agg.StringType():
            return string_leaves(lowering, "")
        case TensorType():
            return lowering.store(default_array(lowering, type, smallest_shape(type)), type)
        case MemRefType() if 0 in smallest_shape(type):
            sizes = smallest_shape(type)
            strides = mixed(stored_strides(type), [1] * len(sizes)) or row_major(lowering, sizes)
            empty = allocate(lowering, lowering.layout(type), (0,)).part(0, sizes, strides)
            return leaves_of(lowering, empty, type)
        case MemRefType():
            _default_constructor(lowering, type)
            return leaves_of(lowering, new_memref(lowering, type, smallest_shape(type)), type)
        case _:
            choice = _default_constructor(lowering, type)
            parts = ways_to_make(lowering.symbols, type)[choice]
            leaves = [leaf for part in parts for leaf in default_value(lowering, part)]
            is_data = isinstance(type, adt.DataType)
            return construct(lowering, type, choice, leaves) if is_data else leaves


def _default_constructor(lowering: Lowering, type: Attribute) -> int:
    if (way := default_constructors(lowering.symbols, type).get(type)) is None:
        raise UnsupportedType(f"{type} has no finite value to start out with")
    return way
