"""How a value of any type is held in core form: as a flat list of machine words, its *leaves*.

    float, integer   itself; an f16 or bf16 is held in an f32
    complex          its real and imaginary parts
    struct, tuple    the leaves of each field in turn
    string           a ref to an array that starts with its i32 code points, and their number
    tensor           a ref to exactly its elements, row-major, and each dynamic size
    memref           a ref, an offset, each dynamic size and, with a layout, each dynamic stride
    recursive ADT    a ref to a record whose slots are the leaves of the constructor's fields
    other ADT        a tag (unless it has one constructor), then leaves that the constructors
                     share; those that the value's constructor leaves unused are zero or null

The law that derivatives rest on: for a *plain* type, the `value` and `shape` leaves are exactly
the leaves of its tangent type, and an object's twin is exactly the tangent's object.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import accumulate
from typing import NamedTuple

from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    ComplexType,
    IndexType,
    IntegerType,
    MemRefType,
    NoneAttr,
    TensorType,
    TupleType,
)
from xdsl.ir import Attribute

from . import adt, agg, core
from .core import Role
from .differentiable import is_varying_leaf, varying_parts
from .numbers import held_as, is_half
from .reachability import explore
from .representations import is_foreign
from .symbols import Symbols

MAX_LEAVES = 4096

_EARLIER_PASSES = {
    "ad.derivative": "derive-types",
    "ad.tangent": "derive-types",
    "fn.closure": "defunctionalize",
    "fn.var": "monomorphize",
}


class UnsupportedType(Exception):
    """A type that has no core form. The code that catches this adds the location."""


class Leaf(NamedTuple):
    type: Attribute
    role: Role
    memory: bool = False
    """Whether it leads to something that can be written."""
    holds_floats: bool = False
    """Whether it leads to memory, and to differentiable floats outside memory too."""

    @property
    def slot(self) -> core.Slot:
        return core.Slot(self.type, self.role)


class Variant(NamedTuple):
    """One constructor's part of a data type."""

    leaves: tuple[Leaf, ...]
    """Those of its fields, in turn."""
    positions: tuple[int, ...]
    """Where each is: among the record's slots if the type is boxed, else among its leaves."""

    @property
    def layout(self) -> core.Layout:
        return core.Layout.of(leaf.slot for leaf in self.leaves)


_CONSTANT_INDEX = Leaf(core.index, Role.CONSTANT)


class Leaves:
    """Answers how the types of one flat, monomorphic module are held."""

    def __init__(self, symbols: Symbols) -> None:
        self.symbols = symbols
        self._varying_parts: _Parts = cache(partial(varying_parts, symbols))
        self.of: Callable[[Attribute], tuple[Leaf, ...]] = cache(self._of)
        """The leaves of a type."""
        self.variants: Callable[[Attribute], tuple[Variant, ...]] = cache(self._variants)
        """A data type's variants, by tag."""
        self.is_boxed: Callable[[Attribute], bool] = cache(self._is_boxed)
        self.is_differentiable: Callable[[Attribute], bool] = cache(self._is_differentiable)
        """Whether a type has a float outside every `nodiff` field and closure."""
        self.has_memory: Callable[[Attribute], bool] = cache(self._has_memory)
        self.field_starts: Callable[[Attribute], tuple[int, ...]] = cache(self._field_starts)
        """Where the leaves of each field of a struct or tuple start, and then their number."""
        self._layout: Callable[[Attribute], core.Layout] = cache(
            lambda type: core.Layout.of(leaf.slot for leaf in self.of(type))
        )

    def of_field(self, field: agg.FieldAttr) -> tuple[Leaf, ...]:
        leaves = self.of(field.type)
        return tuple(map(_without_derivative, leaves)) if field.nodiff else leaves

    def of_fields(self, fields: Iterable[agg.FieldAttr]) -> tuple[Leaf, ...]:
        return tuple(leaf for field in fields for leaf in self.of_field(field))

    def element_layout(self, type: TensorType | MemRefType) -> core.Layout:
        return self._layout(type.element_type)

    def is_plain(self, type: Attribute) -> bool:
        """Whether the law in this module's summary holds for `type`."""
        for each in explore([type], self._varying_parts):
            if not self.is_differentiable(each):
                continue
            if isinstance(each, MemRefType):
                return False
            if isinstance(each, TensorType):
                slots = self.of(each.element_type)
            elif self.is_boxed(each):
                if not _on_cycle(each, lambda t: _inline(t, self._varying_parts)):
                    return False
                slots = [leaf for variant in self.variants(each) for leaf in variant.leaves]
            else:
                continue
            if any(leaf.role == Role.HIDDEN for leaf in slots):
                return False
        return True

    def _of(self, type: Attribute) -> tuple[Leaf, ...]:
        match type:
            case IntegerType() | IndexType():
                return (Leaf(type, Role.CONSTANT),)
            case _ if core.is_float(type):
                return (Leaf(held_as(type), Role.VALUE),)
            case ComplexType() if core.is_float(part := type.element_type) and not is_half(part):
                return 2 * self.of(part)
            case core.LanesType():
                return (self.of(type.element_type)[0]._replace(type=type),)
            case core.RefType() | core.TapeType():
                return (Leaf(type, Role.VALUE, memory=True),)
            case agg.StringType():
                return Leaf(core.ref, Role.CONSTANT), _CONSTANT_INDEX
            case agg.StructType() | TupleType():
                leaves = self.of_fields(self.symbols.fields(type))
            case TensorType():
                sizes = type.get_shape().count(DYNAMIC_INDEX) * [self._shape(type)]
                leaves = (self._pointer(type), *sizes)
            case MemRefType():
                sizes = type.get_shape().count(DYNAMIC_INDEX) * [self._shape(type)]
                strides = list(stored_strides(type)).count(None) * [_CONSTANT_INDEX]
                leaves = (self._pointer(type), _CONSTANT_INDEX, *sizes, *strides)
            case adt.DataType() if self.is_boxed(type):
                leaves = (self._pointer(type),)
            case adt.DataType():
                variants = self.variants(type)
                shared = {0: self._shape(type)} if len(variants) > 1 else {}
                for variant in variants:
                    shared.update(zip(variant.positions, variant.leaves, strict=True))
                leaves = tuple(shared[position] for position in range(len(shared)))
            case _ if earlier := _EARLIER_PASSES.get(type.name):
                raise UnsupportedType(f"'{earlier}' must run first to remove the type {type}")
            case _:
                hint = "; its package must call register_type" * is_foreign(type)
                raise UnsupportedType(f"values of type {type} cannot be compiled{hint}")
        if len(leaves) > MAX_LEAVES:
            raise UnsupportedType(f"a value has more than {MAX_LEAVES} numbers outside tensors")
        return leaves

    def _field_starts(self, type: Attribute) -> tuple[int, ...]:
        return 0, *accumulate(len(self.of(field.type)) for field in self.symbols.fields(type))

    def _variants(self, type: Attribute) -> tuple[Variant, ...]:
        rows = [self.of_fields(each.fields) for each in self.symbols.constructors(type)]
        if self.is_boxed(type):
            return tuple(Variant(row, tuple(range(len(row)))) for row in rows)
        if self.symbols.is_closure(type):
            rows = [tuple(map(_captured, row)) for row in rows]
        return tuple(_share_leaves(rows))

    def _pointer(self, type: Attribute) -> Leaf:
        if self.is_differentiable(type):
            role = Role.VALUE
        elif any(map(self._hides_floats, explore([type], self.parts))):
            role = Role.HIDDEN
        else:
            role = Role.CONSTANT
        memory = self.has_memory(type)
        outside = explore([type], self._parts_outside_memory) if memory else ()
        return Leaf(core.ref, role, memory, any(map(core.is_float, outside)))

    def _parts_outside_memory(self, type: Attribute) -> Sequence[Attribute]:
        return () if isinstance(type, MemRefType) else self._varying_parts(type)

    def _shape(self, type: Attribute) -> Leaf:
        return Leaf(core.index, Role.SHAPE) if self.is_differentiable(type) else _CONSTANT_INDEX

    def _hides_floats(self, type: Attribute) -> bool:
        hides = isinstance(type, MemRefType) or self.symbols.is_closure(type)
        return hides and any(map(core.is_float, explore([type], self.parts)))

    def _is_boxed(self, type: Attribute) -> bool:
        return isinstance(type, adt.DataType) and _on_cycle(type, lambda t: _inline(t, self.parts))

    def _is_differentiable(self, type: Attribute) -> bool:
        return any(map(is_varying_leaf, explore([type], self._varying_parts)))

    def _has_memory(self, type: Attribute) -> bool:
        return any(isinstance(each, MemRefType) for each in explore([type], self.parts))

    def _fields(self, type: Attribute) -> Sequence[agg.FieldAttr]:
        match type:
            case agg.StructType() | TupleType() | ComplexType():
                return self.symbols.fields(type)
            case adt.DataType():
                return [field for each in self.symbols.constructors(type) for field in each.fields]
            case _:
                return ()

    def parts(self, type: Attribute) -> Sequence[Attribute]:
        if isinstance(type, TensorType | MemRefType):
            return (type.element_type,)
        return [field.type for field in self._fields(type)]


def stored_strides(type: MemRefType) -> Sequence[int | None]:
    """The strides that a memref's layout states, None where dynamic. Row-major states none."""
    if isinstance(type.layout, NoneAttr):
        return ()
    strides = type.get_strides()
    if strides is None:
        raise UnsupportedType(f"the layout of {type} must be written as strided<[...]>")
    return strides


_Parts = Callable[[Attribute], Sequence[Attribute]]


def _inline(type: Attribute, parts: _Parts) -> Sequence[Attribute]:
    """The parts of `type` that are not behind an array's pointer."""
    return () if isinstance(type, TensorType | MemRefType) else parts(type)


def _on_cycle(type: Attribute, parts: _Parts) -> bool:
    return type in explore(parts(type), parts)


def _without_derivative(leaf: Leaf) -> Leaf:
    # Memory keeps its shadow: a write through this field must be seen through every alias.
    hidden = leaf.role == Role.HIDDEN or (leaf.role == Role.VALUE and leaf.memory)
    return leaf._replace(role=Role.HIDDEN if hidden else Role.CONSTANT)


def _captured(leaf: Leaf) -> Leaf:
    return leaf._replace(role=Role.HIDDEN if leaf.slot.differentiable else Role.CONSTANT)


def _share_leaves(rows: Sequence[tuple[Leaf, ...]]) -> Iterator[Variant]:
    """Give each row's leaves the first places of their kind, adding places as needed."""
    places: defaultdict[Leaf, list[int]] = defaultdict(list)
    count = int(len(rows) > 1)  # The tag comes first.
    for row in rows:
        used: defaultdict[Leaf, int] = defaultdict(int)
        positions: list[int] = []
        for leaf in row:
            if used[leaf] == len(places[leaf]):
                places[leaf].append(count)
                count += 1
            positions.append(places[leaf][used[leaf]])
            used[leaf] += 1
        yield Variant(row, tuple(positions))
