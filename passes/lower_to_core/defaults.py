"""What an array holds before it is written: zeros, or the simplest valid value of its type."""

from xdsl.dialects.builtin import DYNAMIC_INDEX, MemRefType, TensorType, TupleType
from xdsl.ir import Attribute

from ...dialects import adt, agg, core
from ...dialects.leaves import UnsupportedType, stored_strides
from ..emitter import Values
from .adt import construct
from .agg import string_leaves
from .arrays import Sizes, Splat, View, allocate, fresh_copy, row_major
from .lowering import Lowering
from .shapes import Shaped, leaves_of, mixed


def default_array(lowering: Lowering, type: Shaped, sizes: Sizes) -> Splat:
    if 0 in sizes:
        return Splat(sizes, lowering.placeholders([type.element_type]))
    return Splat(sizes, _default(lowering, type.element_type))


def new_memref(lowering: Lowering, type: MemRefType, sizes: Sizes) -> View:
    """A buffer with the strides that `type` states, or else row-major ones."""
    layout, dense = lowering.layout(type), row_major(lowering, sizes)
    stated = zip(stored_strides(type) or dense, dense, strict=True)
    strides = tuple(default if stride is None else stride for stride, default in stated)
    if strides == dense:
        return fresh_copy(lowering, default_array(lowering, type, sizes), layout)
    if None in stored_strides(type) or any(isinstance(s, int) and s < 0 for s in strides):
        raise UnsupportedType(f"cannot allocate a memref with the strides of {type}")
    for size, stride in zip(sizes, strides, strict=True):
        lowering.check_count([size, stride])
    length = lowering.dot(1, sizes, strides)
    buffer = fresh_copy(lowering, default_array(lowering, type, (length,)), layout)
    return buffer.part(0, sizes, strides)


def _default(lowering: Lowering, type: Attribute) -> Values:
    if not any(core.is_pointer(leaf.type) for leaf in lowering.leaves.of(type)):
        return lowering.placeholders([type])
    match type:
        case agg.StringType():
            return string_leaves(lowering, "")
        case TensorType():
            return lowering.store(default_array(lowering, type, _smallest(type)), type)
        case MemRefType() if 0 in _smallest(type):
            sizes = _smallest(type)
            strides = mixed(stored_strides(type), [1] * len(sizes)) or row_major(lowering, sizes)
            empty = allocate(lowering, lowering.layout(type), (0,)).part(0, sizes, strides)
            return leaves_of(lowering, empty, type)
        case MemRefType():
            _simplest_choices(lowering, type)
            return leaves_of(lowering, new_memref(lowering, type, _smallest(type)), type)
        case _:
            choice = _simplest_choices(lowering, type)[type]
            parts = _choices(lowering, type)[choice]
            leaves = [leaf for part in parts for leaf in _default(lowering, part)]
            is_data = isinstance(type, adt.DataType)
            return construct(lowering, type, choice, leaves) if is_data else leaves


def _smallest(type: Shaped) -> Sizes:
    return tuple(0 if size == DYNAMIC_INDEX else size for size in type.get_shape())


def _choices(lowering: Lowering, type: Attribute) -> list[list[Attribute]]:
    """The ways to make a value, each as the types of the parts that it needs."""
    match type:
        case agg.StructType() | TupleType():
            return [[field.type for field in lowering.symbols.fields(type)]]
        case adt.DataType():
            return [each.types for each in lowering.symbols.constructors(type)] or [[]]
        case TensorType() | MemRefType() if 0 not in _smallest(type):
            return [[type.element_type]]
        case _:
            return [[]]


def _simplest_choices(lowering: Lowering, root: Attribute) -> dict[Attribute, int]:
    """For `root` and its parts, the first choice that gives a value of the least depth."""
    choices: dict[Attribute, list[list[Attribute]]] = {}
    pending = [root]
    while pending:
        if (type := pending.pop()) not in choices:
            choices[type] = _choices(lowering, type)
            pending += [part for parts in choices[type] for part in parts]
    chosen: dict[Attribute, int] = {}
    while root not in chosen:
        ready = {
            type: position
            for type, ways in choices.items()
            for position, parts in reversed(list(enumerate(ways)))
            if type not in chosen and all(part in chosen for part in parts)
        }
        if not ready:
            raise UnsupportedType(f"an array cannot start out filled: {root} has no finite value")
        chosen |= ready
    return chosen
