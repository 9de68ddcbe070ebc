"""Maps each Python type to the IR type that holds it.

    bool, int, float    i1, index, f64; NumPy's scalars have their own widths, such as i64 and f32
    complex             the struct {real, imag}
    str                 !agg.string
    None, any Static    tuple<>
    Enum                a data type with one constructor per member, in order, and no fields
    Flag                index: its bits
    Opaque              index: its address in CPython
    Tuple               tuple<items>
    Dict                tuple<keys, values>, both lists, and then the extras of `dict_layout`
    Union               a data type with one constructor per member, each with that one field
                        or, for a tagged number such as int | float, the struct {tag, payload}
    Function            a closure's data type: one constructor, with a field per capture
    Array               memref<?x...>, with dynamic strides and offset unless it is contiguous
    Record              a struct with its fields in order; memref<struct> if the program writes one
    List                tensor<?xT>; memref<?xT> if the program writes one; and if it resizes one,
                        memref<tuple<index, memref<?xT>>>: the length, and room for at least that

So only what the program may change is memory, and only that has an identity.
"""

from collections.abc import Set

import numpy as np
from xdsl.dialects import builtin
from xdsl.dialects.builtin import DYNAMIC_INDEX, MemRefType, StridedLayoutAttr, TensorType, UnitAttr
from xdsl.ir import Attribute

from ..dialects import ad, adt, agg, core
from ..dialects.symbols import Symbols
from ..passes.source.derive_types import DerivedTypes
from ..passes.support.emitter import Emitter
from .callbacks import Callback
from .cycles import is_linked
from .dict_layout import WORDS, extras_of
from .facts import Facts
from .tagged import payload_type
from .tree import Buffer, Counter, Derived
from .types import (
    INT,
    Array,
    Dict,
    Enum,
    Function,
    List,
    Opaque,
    Record,
    Scalar,
    String,
    Tuple,
    Type,
    Union,
    reachable,
)

UNIT = agg.tuple_of(())


class Representation:
    """Gives IR types, and declares in the module those that have names."""

    def __init__(
        self,
        symbols: Symbols,
        written: Set[Type],
        resized: Set[Type],
        identified: Set[Type],
        facts: Facts,
    ) -> None:
        self.symbols = symbols
        self._emit = Emitter(self.symbols.module.body.block)
        self.written = {*written, WORDS}
        """The records, lists and arrays of which the program may change one."""
        self.resized = {*resized, WORDS}
        """The written lists of which the program may change the length of one."""
        self.identified = identified
        """The records that the program compares with `is`. They count as written."""
        self.facts = facts
        self.extras = extras_of(facts)
        self.callbacks: dict[Callback, int] = {}
        """The number by which the module names each of its call backs."""
        self.derived = DerivedTypes(symbols)
        self._known: dict[Type, Attribute] = {}
        self._tagged: dict[Scalar, Attribute] = {}
        self._members: dict[Type, dict[Type, str]] = {}

    def of(self, type: Type) -> Attribute:
        known = self._named_or_plain(type)
        return MemRefType(known, []) if isinstance(type, Record) and type in self.written else known

    def of_values(self, type: Type) -> Attribute:
        """Like `of`, but with a tensor for an array, alone or in tuples."""
        if isinstance(type, Array):
            return TensorType(self.of(type.element), [DYNAMIC_INDEX] * type.rank)
        is_tuple = isinstance(type, Tuple)
        return agg.tuple_of(map(self.of_values, type.parts)) if is_tuple else self.of(type)

    def struct(self, type: Record) -> Attribute:
        """A record's fields, whether or not they are held in memory."""
        return self._named_or_plain(type)

    def constructors(self, type: Union) -> dict[Type, str]:
        """Each member's constructor, in the order of their tags."""
        self.of(type)
        return self._members[type]

    def buffer(self, type: List) -> MemRefType:
        return MemRefType(self.of(type.element), [DYNAMIC_INDEX])

    def _named_or_plain(self, type: Type) -> Attribute:
        if (known := self._known.get(type)) is None:
            known = self._known[type] = self._build(type)
        return known

    def _build(self, type: Type) -> Attribute:
        match type:
            case Scalar():
                return self._scalar(type)
            case String():
                return agg.string
            case Tuple():
                return agg.tuple_of(map(self.of, type.parts))
            case Dict():
                return agg.tuple_of(map(self.of, [*type.parts, *(WORDS for _ in self.extras)]))
            case Array():
                shape = [DYNAMIC_INDEX] * type.rank
                if type.contiguous:
                    return MemRefType(self.of(type.element), shape)
                layout = StridedLayoutAttr([None] * type.rank, None)
                return MemRefType(self.of(type.element), shape, layout)
            case List() if type in self.resized:
                return MemRefType(agg.tuple_of([core.index, self.buffer(type)]), [])
            case List() if type in self.written:
                return self.buffer(type)
            case List():
                return TensorType(self.of(type.element), [DYNAMIC_INDEX])
            case Record():
                name = self.symbols.fresh_name(type.cls.__name__)
                struct = self._known[type] = agg.StructType.get(name)
                fields = [
                    agg.FieldAttr(label, self.of(field), label in type.nodiff)
                    for label, field in type.fields.items()
                ]
                declaration = self.symbols.add(agg.StructOp(name, fields))
                if is_linked(type, self.facts):
                    declaration.attributes[core.CYCLES] = UnitAttr()
                inside = {*reachable(type.parts)}
                if type in inside and any(type in reachable([t]) for t in inside & self.written):
                    self.symbols.module.attributes[core.CYCLES] = UnitAttr()
                return struct
            case Buffer():
                return MemRefType(self.of(type.element), [DYNAMIC_INDEX])
            case Counter():
                return MemRefType(self.of(type.number), [])
            case Derived(of, None):
                return self.derived.tangent(self.of(of))
            case Derived(of, Type() as by):
                return self.derived.derivative(self.of(of), self.of(by))
            case Enum(is_flag=True) | Opaque():
                return core.index
            case Enum():
                return self._data(type, str(type), {member.name: () for member in type.cls})
            case Union() if payload := payload_type(type):
                return self._tagged_number(payload)
            case Union(members=(_, *_)):
                labels = self._members[type] = _labels(type.members)
                name = "_or_".join(list(labels.values())[:3])
                return self._data(type, name, {label: (m,) for m, label in labels.items()})
            case Function():
                return self._data(type, "closure", {"Captures": type.captures})
            case _:
                return UNIT

    def _scalar(self, type: Scalar) -> Attribute:
        if type.kind == "c":
            if type.weak:
                return self.of(Scalar(np.dtype(complex)))
            parts = [agg.FieldAttr(part, self.of(type.real)) for part in ("real", "imag")]
            struct = self._emit.declare_struct(self.symbols, "complex", parts)
            self.symbols.declaration(struct).attributes[ad.OWN_TANGENT] = UnitAttr()
            return struct
        if type.kind == "f":
            return builtin.f32 if type.dtype.itemsize == 4 else builtin.f64
        if type == INT:
            return core.index
        return builtin.IntegerType(1 if type.kind == "b" else 8 * type.dtype.itemsize)

    def _tagged_number(self, payload: Scalar) -> Attribute:
        """Unions with the same payload share a struct, so that widening one costs nothing."""
        if payload not in self._tagged:
            fields = [agg.FieldAttr("tag", core.index), agg.FieldAttr("payload", self.of(payload))]
            self._tagged[payload] = self._emit.declare_struct(self.symbols, "number", fields)
        return self._tagged[payload]

    def _data(self, type: Type, name: str, rows: dict[str, tuple[Type, ...]]) -> Attribute:
        def constructors(data: adt.DataType) -> list[adt.ConstructorAttr]:
            self._known[type] = data
            return [
                adt.ConstructorAttr(label, [agg.FieldAttr("", self.of(field)) for field in row])
                for label, row in rows.items()
            ]

        data = self._emit.declare_data(self.symbols, name, constructors)
        if isinstance(type, Function):
            self.symbols.declaration(data).attributes[adt.CLOSURE] = UnitAttr()
        return data


def _labels(members: tuple[Type, ...]) -> dict[Type, str]:
    labels: dict[Type, str] = {}
    for member in members:
        label = str(member) if str(member).isidentifier() else type(member).__name__
        labels[member] = f"{label}_{len(labels)}" if label in labels.values() else label
    return labels
