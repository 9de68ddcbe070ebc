"""Emits the memory in which the results of a `fn.vmap` are stacked, and the stores into it.

The loop carries one *state* per result: that memory, and the sizes that the first example gave.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from xdsl.dialects import bufferization, memref, tensor
from xdsl.dialects.builtin import DYNAMIC_INDEX, MemRefType, StridedLayoutAttr, TensorType, UnitAttr
from xdsl.ir import Attribute, SSAValue

from ....diagnostics import Fault
from ....dialects import ad, agg, core, mapping
from ....dialects.mapping import UNKNOWN_SIZE, Elements, Fields, Items, Pairing, Slices
from ....dialects.symbols import Symbols
from ...support.emitter import Emitter, Values
from ..expand_requests import arrays
from . import linked_lists
from .access import allocate, generate, mark_last, may_be_blank, read, slice_of, tuple_of, view


@dataclass
class Stack(ABC):
    emit: Emitter
    symbols: Symbols
    name: str
    count: SSAValue

    @property
    @abstractmethod
    def state_type(self) -> Attribute: ...

    @abstractmethod
    def initial(self) -> SSAValue:
        """The state before any example."""

    @abstractmethod
    def new(self, result: SSAValue) -> SSAValue:
        """A state with room for results like this one."""

    @abstractmethod
    def admit(self, state: SSAValue, result: SSAValue, number: SSAValue) -> SSAValue:
        """The state to store `result` in, which is new at the first example if it must be."""

    @abstractmethod
    def store(self, state: SSAValue, result: SSAValue, number: SSAValue) -> None: ...

    @abstractmethod
    def check(self, state: SSAValue, result: SSAValue, number: SSAValue) -> None:
        """Fault unless `result` has the sizes of the first."""

    @abstractmethod
    def finish(self, state: SSAValue) -> SSAValue:
        """The batch."""

    def _fields(self, whole: SSAValue) -> list[SSAValue]:
        count = len(self.symbols.fields(whole.type))
        return [self.emit.get(self.symbols, whole, at) for at in range(count)]

    def _renewed(self, state: SSAValue, result: SSAValue, number: SSAValue) -> SSAValue:
        is_first = self.emit.compare("eq", number, self.emit.index(0))
        (state,) = self.emit.if_(is_first, lambda: [self.new(result)], lambda: [state])
        self.check(state, result, number)
        return state

    def _check_size(
        self, wanted: SSAValue, found: SSAValue, axis: int | None, number: SSAValue
    ) -> None:
        agrees, message = self.emit.compare("eq", wanted, found), mapping.unequal_sizes
        self.emit.check(agrees, Fault.VALUE, message(self.name, axis), wanted, number, found)

    def _check_known(self, size: SSAValue) -> None:
        is_known = self.emit.compare("sge", size, self.emit.index(0))
        self.emit.check(is_known, Fault.VALUE, mapping.unknown_shape(self.name))


def stack_for(
    emit: Emitter, symbols: Symbols, pairing: Pairing, name: str, count: SSAValue
) -> Stack:
    common = emit, symbols, name, count
    match pairing:
        case Items() | Slices(is_vector=True):
            return _Vector(*common, pairing)
        case Slices():
            return _Array(*common, pairing)
        case Fields():
            parts = [stack_for(emit, symbols, part, name, count) for part in pairing.parts]
            return _Struct(*common, pairing, parts)
    assert isinstance(pairing, Elements)
    return _Sequence(*common, pairing, stack_for(emit, symbols, pairing.part, name, count))


def _as_batch(emit: Emitter, whole: SSAValue, type: Attribute) -> SSAValue:
    """A memref that is all of its allocation, as a tensor or memref with any sizes stated."""
    if isinstance(type, TensorType):
        whole = arrays.to_tensor(emit, whole, borrows=False)
        mark_last(emit, ad.MATRIX)
    kind = tensor.CastOp if isinstance(type, TensorType) else memref.CastOp
    return whole if whole.type == type else emit.convert(kind, whole, type)


@dataclass
class _Vector(Stack):
    """One element per example, in a memref that is made before the loop."""

    pairing: Items | Slices

    @property
    def state_type(self) -> Attribute:
        return MemRefType(self.pairing.example, [DYNAMIC_INDEX])

    def initial(self) -> SSAValue:
        return allocate(self.emit, self.symbols, self.pairing.example, [self.count])

    def new(self, result: SSAValue) -> SSAValue:
        return self.initial()

    def admit(self, state: SSAValue, result: SSAValue, number: SSAValue) -> SSAValue:
        return state

    def check(self, state: SSAValue, result: SSAValue, number: SSAValue) -> None:
        pass

    def store(self, state: SSAValue, result: SSAValue, number: SSAValue) -> None:
        arrays.write_entry(self.emit, state, number, result)
        if may_be_blank(self.symbols, self.pairing.example):
            mark_last(self.emit, core.UNINITIALIZED)

    def finish(self, state: SSAValue) -> SSAValue:
        if isinstance(self.pairing, Items):
            return linked_lists.from_memref(self.emit, self.pairing, state)
        return _as_batch(self.emit, state, self.pairing.batch)


@dataclass
class _Array(Stack):
    """One slice per example. The state is where the memory starts, and the sizes of a slice."""

    pairing: Slices

    @cached_property
    def _shape(self) -> tuple[int, ...]:
        return arrays.array_type(self.pairing.example).get_shape()

    @property
    def state_type(self) -> Attribute:
        start = MemRefType(self.pairing.batch.element_type, [0])
        return agg.tuple_of([start, *(core.index for _ in self._shape)])

    def _state(self, shape: Values, sizes: Values) -> SSAValue:
        emit, element = self.emit, self.pairing.batch.element_type
        memory, zero = allocate(emit, self.symbols, element, shape), emit.index(0)
        start = view(emit, memory, MemRefType(element, [0]), zero, [zero], [emit.index(1)])
        return tuple_of(emit, [start, *sizes])

    def initial(self) -> SSAValue:
        emit = self.emit
        sizes = [emit.index(UNKNOWN_SIZE if n == DYNAMIC_INDEX else n) for n in self._shape]
        is_static = DYNAMIC_INDEX not in self._shape
        return self._state([self.count, *sizes] if is_static else [emit.index(0)], sizes)

    def new(self, result: SSAValue) -> SSAValue:
        sizes = arrays.sizes_of(self.emit, result)
        return self._state([self.count, *sizes], sizes)

    def admit(self, state: SSAValue, result: SSAValue, number: SSAValue) -> SSAValue:
        return self._renewed(state, result, number) if DYNAMIC_INDEX in self._shape else state

    def check(self, state: SSAValue, result: SSAValue, number: SSAValue) -> None:
        pairs = zip(self._fields(state)[1:], arrays.sizes_of(self.emit, result), strict=True)
        for axis, (wanted, found) in enumerate(pairs):
            if self._shape[axis] == DYNAMIC_INDEX:
                self._check_size(wanted, found, axis, number)

    def _whole(self, state: SSAValue, sizes: Values) -> SSAValue:
        emit, axis = self.emit, self.pairing.axis
        shape, strides = [*sizes[:axis], self.count, *sizes[axis:]], [emit.index(1)]
        for size in reversed(shape[1:]):
            strides.insert(0, emit.mul(strides[0], size))
        type = MemRefType(self.pairing.batch.element_type, [DYNAMIC_INDEX] * len(shape))
        return view(emit, self._fields(state)[0], type, emit.index(0), shape, strides)

    def store(self, state: SSAValue, result: SSAValue, number: SSAValue) -> None:
        emit, axis = self.emit, self.pairing.axis
        type = rows = MemRefType(self.pairing.batch.element_type, self._shape)
        if axis:
            layout = StridedLayoutAttr([None] * len(self._shape), None)
            type = MemRefType(type.element_type, self._shape, layout)
        whole = self._whole(state, arrays.sizes_of(emit, result))
        if axis and isinstance(result.type, TensorType):  # xDSL puts no tensor in a strided memref.
            result = arrays.to_memref(emit, result, rows, borrows=False)
        operands = [result, slice_of(emit, whole, axis, number, type)]
        if isinstance(result.type, MemRefType):
            emit.insert(memref.CopyOp.create(operands=operands))
        else:
            kind = bufferization.MaterializeInDestinationOp
            emit.insert(kind.create(operands=operands, properties={"writable": UnitAttr()}))
        if may_be_blank(self.symbols, type.element_type):
            mark_last(emit, core.UNINITIALIZED)

    def finish(self, state: SSAValue) -> SSAValue:
        sizes = self._fields(state)[1:]
        for size in arrays.dynamic_sizes(arrays.array_type(self.pairing.example), sizes):
            self._check_known(size)
        return _as_batch(self.emit, self._whole(state, sizes), self.pairing.batch)


@dataclass
class _Struct(Stack):
    """A stack per field. The state is a tuple of theirs."""

    pairing: Fields
    parts: list[Stack]

    @property
    def state_type(self) -> Attribute:
        return agg.tuple_of(part.state_type for part in self.parts)

    def _rows(self, *wholes: SSAValue) -> list[tuple[Stack, Values]]:
        return [(part, rest) for part, *rest in zip(self.parts, *map(self._fields, wholes))]  # noqa: B905

    def initial(self) -> SSAValue:
        return tuple_of(self.emit, [part.initial() for part in self.parts])

    def new(self, result: SSAValue) -> SSAValue:
        return tuple_of(self.emit, [part.new(*row) for part, row in self._rows(result)])

    def admit(self, state: SSAValue, result: SSAValue, number: SSAValue) -> SSAValue:
        rows = self._rows(state, result)
        return tuple_of(self.emit, [part.admit(row[0], row[1], number) for part, row in rows])

    def check(self, state: SSAValue, result: SSAValue, number: SSAValue) -> None:
        for part, row in self._rows(state, result):
            part.check(row[0], row[1], number)

    def store(self, state: SSAValue, result: SSAValue, number: SSAValue) -> None:
        for part, row in self._rows(state, result):
            part.store(row[0], row[1], number)

    def finish(self, state: SSAValue) -> SSAValue:
        fields = [part.finish(*row) for part, row in self._rows(state)]
        return self.emit.make(self.pairing.batch, fields)


@dataclass
class _Sequence(Stack):
    """A stack per element of a tensor. The state is a tensor of theirs, and its length."""

    pairing: Elements
    part: Stack

    @property
    def _states_type(self) -> TensorType:
        return TensorType(self.part.state_type, [DYNAMIC_INDEX])

    @property
    def state_type(self) -> Attribute:
        return agg.tuple_of([self._states_type, core.index])

    def initial(self) -> SSAValue:
        emit = self.emit
        nothing = arrays.empty(emit, self._states_type, [emit.index(0)])
        return tuple_of(emit, [nothing, emit.index(UNKNOWN_SIZE)])

    def new(self, result: SSAValue) -> SSAValue:
        (length,) = arrays.sizes_of(self.emit, result)
        states = generate(self.emit, length, lambda at: self.part.new(read(self.emit, result, at)))
        return tuple_of(self.emit, [states, length])

    def admit(self, state: SSAValue, result: SSAValue, number: SSAValue) -> SSAValue:
        return self._renewed(state, result, number)

    def _for_each(
        self, action: Callable[..., None], state: SSAValue, result: SSAValue, number: SSAValue
    ) -> None:
        emit, (states, length) = self.emit, self._fields(state)
        emit.for_(
            length,
            [],
            lambda at: action(read(emit, states, at), read(emit, result, at), number) or (),
        )

    def check(self, state: SSAValue, result: SSAValue, number: SSAValue) -> None:
        (length,) = arrays.sizes_of(self.emit, result)
        self._check_size(self._fields(state)[1], length, None, number)
        self._for_each(self.part.check, state, result, number)

    def store(self, state: SSAValue, result: SSAValue, number: SSAValue) -> None:
        self._for_each(self.part.store, state, result, number)

    def finish(self, state: SSAValue) -> SSAValue:
        emit, (states, length) = self.emit, self._fields(state)
        # The length may be known without an example, but the elements' own states are not.
        self._check_known(emit.sub(self.count, emit.index(1)))
        type = arrays.array_type(self.pairing.batch)
        return arrays.generate(
            emit, type, [length], lambda at: self.part.finish(read(emit, states, at[0]))
        )
