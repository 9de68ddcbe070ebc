"""Builds the marshallers of a signature, with the offset of each leaf in its frame or object."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import islice
from typing import Any, Generic, TypeVar

import numpy as np
from xdsl.dialects.builtin import DYNAMIC_INDEX, MemRefType, TensorType, i32
from xdsl.ir import Attribute

from ...backend import layout
from ...backend.plain import dtype_of, is_unsigned, width_of
from ...dialects import core
from ...dialects.leaves import Leaves, UnsupportedType, stored_strides
from ...dialects.numbers import is_number
from ...dialects.rows import element_of, row_of, size_of
from ...dialects.symbols import Symbols
from ..converter import marshallers
from ..converter.caller import Plan
from ..converter.marshallers import Extent, Marshaller
from ..converter.records import ABSENT, Access

Offsets = tuple[int, ...]
"""Where each leaf of a value lies."""

_Type = TypeVar("_Type", bound=Hashable)


class Planner(Generic[_Type]):
    """Fills in the native layout. A subclass knows which Python values its types stand for."""

    def __init__(self, symbols: Symbols) -> None:
        self.symbols = symbols
        self.leaves = Leaves(symbols)
        self._marshallers: dict[Hashable, Marshaller] = {}
        self._unfilled: list[tuple[Marshaller, Hashable, Callable[[], Marshaller]]] = []

    def ir_type(self, type: _Type) -> Attribute:
        raise NotImplementedError

    def make(self, type: _Type, offsets: Offsets) -> Marshaller:
        raise NotImplementedError

    def plan(self, names: Sequence[str], inputs: Sequence[_Type], output: _Type) -> Plan:
        leaves = [leaf for type in (*inputs, output) for leaf in self.leaves.of(self.ir_type(type))]
        row = row_of(leaf.type for leaf in leaves)
        *arguments, result = self.parts([*inputs, output], row.offsets)
        self._fill()
        parameters = marshallers.Parameters(
            f"{len(inputs)} arguments", access=Access.TUPLE, children=arguments, names=(*names,)
        )
        return Plan(parameters, result, row.size, self.leaves.has_memory(self.ir_type(output)))

    def pausing(self, plan: Plan, shown: _Type, seed: _Type) -> Plan:
        """The plan of a function that pauses to show a value, and is resumed with a seed."""
        first = self.plan([], [], shown)
        self._marshallers = {}  # The seed's are more lenient than any others.
        second = self.plan(["seed"], [seed], shown).narrowed([False]).guarding(False)
        for each in marshallers.marshallers_within([second.parameters]):
            if isinstance(each, marshallers.Float):
                each.cls, each.exact = float, False
            elif isinstance(each, marshallers.Constant) and each.cls is None:
                each.exact = False
        size = max(each.frame_size for each in (plan, first, second))
        resumed = Plan(second.parameters, plan.result, size, False)
        return Plan(plan.parameters, first.result, size, False, resumed, for_graphs=plan.for_graphs)

    def boxed(self, type: _Type) -> Marshaller:
        """The marshaller of a value that is the one element of a memref."""
        slots = self.leaves.element_layout(MemRefType(self.ir_type(type), []))
        marshaller = self.marshaller(type, element_of(slots).offsets)
        self._fill()
        return marshaller

    def _fill(self) -> None:
        while self._unfilled:
            holder, key, make = self._unfilled.pop()
            holder.children = [self._once(key, make)]

    def marshaller(self, type: _Type, offsets: Offsets) -> Marshaller:
        def make() -> Marshaller:
            marshaller = self.make(type, offsets)
            words = [leaf.type for leaf in self.leaves.of(self.ir_type(type))]
            marshaller.writes = self.leaves.has_memory(self.ir_type(type))
            if core.ref in words:
                marshaller.spans = tuple(zip(offsets, map(size_of, words), strict=True))
            return marshaller

        return self._once((type, offsets), make)

    def parts(self, types: Sequence[_Type], offsets: Offsets) -> list[Marshaller]:
        """The marshallers of values whose leaves follow one another."""
        rest = iter(offsets)
        counts = (len(self.leaves.of(self.ir_type(type))) for type in types)
        return [self.marshaller(t, (*islice(rest, n),)) for t, n in zip(types, counts, strict=True)]

    def number(self, type: Attribute, at: int, expected: str, unsigned: bool = False) -> Marshaller:
        width, bits = size_of(type), width_of(type)
        _require_machine_number(type)
        if core.is_float(type):
            return marshallers.Float(expected, at, width, float)
        if bits == 1:
            return marshallers.Boolean(expected, at, width, bool, largest=1)
        smallest = 0 if unsigned or is_unsigned(type) else -(1 << bits - 1)
        largest = min(smallest + (1 << bits), 1 << 63) - 1
        return marshallers.Integer(expected, at, width, int, smallest=smallest, largest=largest)

    def string(self, offsets: Offsets) -> Marshaller:
        descriptor = layout.descriptor_words(core.Layout.scalar(i32), layout.Kind.ARRAY)
        axes = (Extent(offsets[1]),)
        return marshallers.String("str", offsets[0], cls=str, descriptor=descriptor, axes=axes)

    def union(
        self,
        type: Attribute,
        offsets: Offsets,
        variant: Callable[[int, Offsets], Marshaller],
        expected: str,
        **options: Any,
    ) -> Marshaller:
        """`variant` gives a constructor's marshaller from its tag and the offsets of its fields."""
        variants, boxed = self.leaves.variants(type), self.leaves.is_boxed(type)
        children: list[Marshaller] = []
        for tag, each in enumerate(variants):
            if not boxed:
                children.append(variant(tag, tuple(offsets[at] for at in each.positions)))
                continue
            row = element_of(each.layout)
            descriptor = layout.descriptor_words(each.layout, layout.Kind.RECORD)
            box = marshallers.Box(expected, offsets[0], row.size, tag=tag, descriptor=descriptor)
            key = "variant", type, tag
            self._unfilled.append((box, key, lambda t=tag, o=row.offsets: variant(t, o)))
            children.append(box)
        at = offsets[0] if boxed or len(variants) > 1 else ABSENT
        return marshallers.Union(expected, at, boxed=boxed, children=children, **options)

    def holder(
        self,
        form: type[Marshaller],
        type: Attribute,
        offsets: Offsets,
        expected: str,
        element: tuple[Hashable, Callable[[Offsets], Marshaller]] | None = None,
        **options: Any,
    ) -> Marshaller:
        """A tensor or memref. `element` is a key and a factory for its element's marshaller."""
        assert isinstance(type, TensorType | MemRefType)
        if is_number(type.element_type):
            _require_machine_number(type.element_type)
        slots = self.leaves.element_layout(type)
        row, mutable = element_of(slots), isinstance(type, MemRefType)
        marshaller = form(expected, offsets[0], row.size, mutable=mutable, **options)
        marshaller.descriptor = layout.descriptor_words(slots, layout.Kind.ARRAY)
        marshaller.offset_at = offsets[1] if mutable else ABSENT
        marshaller.axes = _extents(type, iter(offsets[1 + mutable :]))
        if element is not None:
            key, make = element
            self._unfilled.append((marshaller, ("element", key), lambda: make(row.offsets)))
        return marshaller

    def sequence(
        self, type: Attribute, offsets: Offsets, expected: str, element: _Type, **options: Any
    ) -> Marshaller:
        filling = element, lambda inside: self.marshaller(element, inside)
        return self.holder(marshallers.Sequence, type, offsets, expected, filling, **options)

    def array(
        self, type: Attribute, offsets: Offsets, expected: str, dtype: np.dtype, exact: bool
    ) -> Marshaller:
        return self.holder(marshallers.Array, type, offsets, expected, cls=dtype, exact=exact)

    def _once(self, key: Hashable, make: Callable[[], Marshaller]) -> Marshaller:
        if key not in self._marshallers:
            self._marshallers[key] = make()
        return self._marshallers[key]


def _require_machine_number(type: Attribute) -> None:
    if dtype_of(type).hasobject:
        raise UnsupportedType(f"an {type} cannot be passed to or from the caller; the limit is i64")


def _extents(type: TensorType | MemRefType, leaves: Iterator[int]) -> tuple[Extent, ...]:
    sizes = [
        (next(leaves), ABSENT) if n == DYNAMIC_INDEX else (ABSENT, n) for n in type.get_shape()
    ]
    stated = stored_strides(type) if isinstance(type, MemRefType) else ()
    if any(n is not None and n < 0 for n in stated):
        raise UnsupportedType(f"{type} cannot be an argument or result; write its stride as ?")
    strides = [(next(leaves), ABSENT) if n is None else (ABSENT, n) for n in stated]
    return tuple(Extent(*size, *(strides[at] if strides else ())) for at, size in enumerate(sizes))
