"""Arrays that hold one value for each lane of a batch."""

from collections.abc import Callable, Hashable
from typing import NamedTuple

from xdsl.dialects import arith
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.rewriter import InsertPoint

from ....dialects import core
from ...support.emitter import Emitter, Values, name_value, terminator_of
from ...support.structure import Loop, copy_op, free_values, producer


class Column(NamedTuple):
    """Each value has its own array, so that it is differentiated only if it must be."""

    array: SSAValue
    type: Attribute

    @classmethod
    def new(cls, emit: Emitter, length: SSAValue, type: Attribute) -> "Column":
        return cls(emit.value(core.AllocOp(length, _layout(type), uninitialized=True)), type)

    @classmethod
    def filled_by(cls, loop: Loop, value: SSAValue) -> "Column":
        """Have each iteration of a loop leave one of its values in a new column."""
        emit = Emitter.before(loop.op)
        column = cls.new(emit, emit.apply(arith.MaxSIOp, loop.count, emit.index(0)), value.type)
        column.store(Emitter.before(terminator_of(loop.body)), loop.counter, value)
        name_value(column.array, value.name_hint and f"all_{value.name_hint}")
        return column

    def load(self, emit: Emitter, row: SSAValue) -> SSAValue:
        return emit.value(core.LoadOp(self.array, row, _layout(self.type)))

    def store(self, emit: Emitter, row: SSAValue, value: SSAValue) -> None:
        emit.insert(core.StoreOp(value, self.array, row, _layout(self.type), first=True))


def _layout(type: Attribute) -> core.Layout:
    return core.Layout.of([core.Slot(type)]) if core.is_pointer(type) else core.Layout.scalar(type)


def is_literal(value: SSAValue) -> bool:
    return producer(value, "arith.constant", "core.constant", "core.null") is not None


def copy_literal(emit: Emitter, value: SSAValue) -> SSAValue:
    assert is_literal(value) and isinstance(value.owner, Operation)
    return emit.value(copy_op(value.owner, {}))


class Batch:
    """Some lanes that run the same ops, and where to find the value that each has for a key.

    A key is a value of the plain code, or anything else that one loop over the lanes has to tell a
    later one. It is put in a column only when that later loop asks for it.
    """

    def __init__(self, emit: Emitter, count: SSAValue) -> None:
        self.emit, self.count = emit, count
        self.shared: dict[SSAValue, SSAValue] = {}
        self.readers: dict[Hashable, Callable[[SSAValue], SSAValue]] = {}
        """Each takes a lane's number."""
        self._homes: dict[Hashable, tuple[Loop, SSAValue]] = {}

    def value(self, source: SSAValue) -> SSAValue:
        """One that is the same in all lanes."""
        return self.shared[source] if source in self.shared else copy_literal(self.emit, source)

    def each(self, body: Callable[..., Values], initial: Values = ()) -> Values:
        """Emit a loop over the lanes. `body` takes a `Lane` and the carried values."""
        lanes: list[Lane] = []

        def run(number: SSAValue, *carried: SSAValue) -> Values:
            lanes.append(Lane(self, name_value(number, "lane")))
            return body(lanes[0], *carried)

        results = self.emit.for_(self.count, initial, run)
        loop = Loop(self.emit.last_op)
        self._homes.update((key, (loop, value)) for key, value in lanes[0].values.items())
        return results

    def read(self, key: Hashable, number: SSAValue) -> SSAValue:
        if key not in self.readers:
            column = Column.filled_by(*self._homes[key])
            self.readers[key] = lambda number: column.load(self.emit, number)
        return self.readers[key](number)


class Lane:
    """One lane, inside a loop."""

    def __init__(self, batch: Batch, number: SSAValue) -> None:
        self.number, self.values = number, dict[Hashable, SSAValue]()
        self._batch, self._fetched = batch, dict[Hashable, SSAValue]()
        self._block = batch.emit.point.block

    def __getitem__(self, key: Hashable) -> SSAValue:
        batch = self._batch
        if key in self.values:
            return self.values[key]
        if isinstance(key, SSAValue) and (key in batch.shared or is_literal(key)):
            return batch.value(key)
        if key not in self._fetched:
            # This may be asked for inside a region that is not yet part of the lane's block.
            with batch.emit.at(InsertPoint.at_end(self._block)):
                self._fetched[key] = batch.read(key, self.number)
        return self._fetched[key]

    def copies_of(self, values: Values) -> dict[SSAValue, SSAValue]:
        return {value: self[value] for value in values}

    def matrix(self, source: core.Matrix) -> core.Matrix:
        return core.Matrix(*map(self.__getitem__, source))

    def run(self, op: Operation) -> Values:
        copy = self._batch.emit.insert(copy_op(op, self.copies_of(free_values(op))))
        self.values.update(zip(op.results, copy.results, strict=True))
        return copy.results
