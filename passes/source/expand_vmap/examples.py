"""Emits the length of the batches of a `fn.vmap`, and each of their examples."""

from collections.abc import Sequence

from xdsl.dialects import tensor
from xdsl.dialects.builtin import DYNAMIC_INDEX, DenseArrayBase, MemRefType, TensorType, i64
from xdsl.ir import SSAValue

from ....diagnostics import Fault
from ....dialects import core, mapping
from ....dialects.mapping import Elements, Fields, Items, Pairing, Slices
from ....dialects.symbols import Symbols
from ...support.emitter import Emitter, Values, constant_of
from ..expand_requests import arrays
from . import linked_lists
from .access import generate, read, slice_of, tuple_of

_NONE_YET = -1


class Examples:
    def __init__(
        self,
        emit: Emitter,
        symbols: Symbols,
        pairings: Sequence[Pairing],
        batches: Values,
        names: Sequence[str],
    ) -> None:
        """Emits what comes before the loop."""
        self._emit, self._symbols = emit, symbols
        self._batches = [self._indexable(*each) for each in zip(pairings, batches, strict=True)]
        self._settled: set[SSAValue] = set()
        """The counts that are sure to come from an array, as a tensor of batches may have none."""
        self.count = emit.index(_NONE_YET)
        first = names[0]
        for (pairing, batch), name in zip(self._batches, names, strict=True):
            first = name if constant_of(self.count) == _NONE_YET else first
            message = mapping.unequal_lengths(first, name)
            self.count = self._measure(pairing, batch, self.count, message)
        if self.count not in self._settled:
            emit.check(emit.compare("sge", self.count, emit.index(0)), Fault.VALUE, mapping.NO_AXIS)

    def at(self, number: SSAValue) -> Values:
        return [self._example(pairing, batch, number) for pairing, batch in self._batches]

    def _parts(self, pairing: Fields, batch: SSAValue) -> list[tuple[Pairing, SSAValue]]:
        fields = (self._emit.get(self._symbols, batch, at) for at in range(len(pairing.parts)))
        return list(zip(pairing.parts, fields, strict=True))

    def _indexable(self, pairing: Pairing, batch: SSAValue) -> tuple[Pairing, SSAValue]:
        """The batch with an array in place of each linked list, so that no iteration walks one."""
        emit = self._emit
        match pairing:
            case _ if not _has_items(pairing):
                return pairing, batch
            case Items():
                items = linked_lists.to_memref(emit, self._symbols, pairing, batch)
                return Slices(arrays.array_type(items.type), pairing.example, 0), items
            case Fields():
                parts, fields = zip(
                    *(self._indexable(*part) for part in self._parts(pairing, batch)), strict=True
                )
                whole = tuple_of(emit, fields)
                return Fields(whole.type, pairing.example, parts), whole
        assert isinstance(pairing, Elements)
        inner: list[Pairing] = []

        def element(at: SSAValue) -> SSAValue:
            part, value = self._indexable(pairing.part, read(emit, batch, at))
            inner.append(part)
            return value

        whole = generate(emit, arrays.sizes_of(emit, batch)[0], element)
        return Elements(whole.type, pairing.example, inner[0]), whole

    def _measure(
        self, pairing: Pairing, batch: SSAValue, count: SSAValue, message: str
    ) -> SSAValue:
        """The number of examples so far, once each array in `batch` is checked against it."""
        emit = self._emit
        match pairing:
            case Slices():
                length = arrays.sizes_of(emit, batch)[pairing.axis]
                if constant_of(count) == _NONE_YET:
                    count = length
                elif count not in self._settled:
                    count = emit.select(emit.compare("slt", count, emit.index(0)), length, count)
                self._settled.add(count)
                if count is not length:
                    emit.check(
                        emit.compare("eq", count, length), Fault.VALUE, message, count, length
                    )
            case Fields():
                for part in self._parts(pairing, batch):
                    count = self._measure(*part, count, message)
            case Elements():
                is_settled = count in self._settled

                def step(at: SSAValue, so_far: SSAValue) -> Values:
                    element = read(emit, batch, at)
                    return [
                        self._measure(
                            pairing.part, element, count if is_settled else so_far, message
                        )
                    ]

                (found,) = emit.for_(arrays.sizes_of(emit, batch)[0], [count], step)
                return count if is_settled else found
        return count

    def _example(self, pairing: Pairing, batch: SSAValue, number: SSAValue) -> SSAValue:
        emit = self._emit
        match pairing:
            case Slices(is_vector=True):
                return read(emit, batch, number)
            case Slices(batch=MemRefType()):
                return slice_of(emit, batch, pairing.axis, number, pairing.example)
            case Slices():
                return _tensor_slice(emit, pairing, batch, number)
            case Fields():
                parts = [self._example(*part, number) for part in self._parts(pairing, batch)]
                return emit.make(pairing.example, parts)
            case Elements():
                return arrays.generate(
                    emit,
                    arrays.array_type(pairing.example),
                    arrays.sizes_of(emit, batch),
                    lambda at: self._example(pairing.part, read(emit, batch, at[0]), number),
                )
        return batch


def _has_items(pairing: Pairing) -> bool:
    if isinstance(pairing, Elements):
        return _has_items(pairing.part)
    parts = pairing.parts if isinstance(pairing, Fields) else ()
    return isinstance(pairing, Items) or any(map(_has_items, parts))


def _tensor_slice(emit: Emitter, pairing: Slices, batch: SSAValue, number: SSAValue) -> SSAValue:
    shape, axis = list(pairing.batch.get_shape()), pairing.axis
    shape[axis] = 1
    sizes = arrays.dynamic_sizes(TensorType(core.index, shape), arrays.sizes_of(emit, batch))
    offsets = [DYNAMIC_INDEX if each == axis else 0 for each in range(len(shape))]
    lists = {"static_offsets": offsets, "static_sizes": shape, "static_strides": [1] * len(shape)}
    op = tensor.ExtractSliceOp.build(
        operands=[batch, [number], sizes, []],
        result_types=[pairing.example],
        properties={name: DenseArrayBase.from_list(i64, each) for name, each in lists.items()},
    )
    return emit.value(op)
