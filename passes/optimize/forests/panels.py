"""Matrices that have a row for each vector of each lane: one factor of a product, or its result."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.rewriter import InsertPoint

from ....dialects import core
from ...analysis.effects import is_access, written_objects
from ...support.emitter import Emitter, Values, constant_of
from ...support.structure import Loop, definition, erase
from ...support.structure import replace as replace_op
from .products import Product


class Rows(NamedTuple):
    """Those of a panel that belong to one lane."""

    first: SSAValue
    number: SSAValue


@dataclass(frozen=True)
class Panel:
    emit: Emitter
    layout: core.Layout
    array: SSAValue
    height: SSAValue
    width: SSAValue
    _views: list[tuple[Operation, SSAValue]] = field(default_factory=list)

    @classmethod
    def new(
        cls,
        emit: Emitter,
        type: Attribute,
        height: SSAValue,
        width: SSAValue,
        is_blank: bool = False,
    ) -> "Panel":
        layout = core.Layout.scalar(type)
        array = emit.value(core.AllocOp(emit.mul(height, width), layout, not is_blank), "panel")
        return cls(emit, layout, array, height, width)

    def frozen(self) -> "Panel":
        return replace(self, array=self.emit.value(core.FreezeOp(self.array)))

    def whole(self) -> core.Matrix:
        return core.Matrix(self.array, self.emit.index(0), self.width, self.emit.index(1))

    def fill(self, rows: Rows, source: core.Matrix) -> Values:
        def copy(ours: SSAValue, theirs: SSAValue) -> None:
            value = self.emit.value(core.LoadOp(source.object, theirs, self.layout))
            self.emit.insert(core.StoreOp(value, self.array, ours, self.layout, first=True))

        return self._pair_with(rows, source, copy)

    def add_to(self, rows: Rows, target: core.Matrix) -> None:
        def add(ours: SSAValue, theirs: SSAValue) -> None:
            old = self.emit.value(core.LoadOp(target.object, theirs, self.layout))
            total = self.emit.add(old, self._load(ours))
            self.emit.insert(core.StoreOp(total, target.object, theirs, self.layout))

        if (store := self._store_that_just_filled(rows, target)) is None:
            self._pair_with(rows, target, add)
            return
        with self.emit.at(InsertPoint.before(store)):
            ours = self.emit.add(self.emit.mul(rows.first, self.width), store.operands[2])
            store.operands[0] = self.emit.add(store.value, self._load(ours))

    def _store_that_just_filled(self, rows: Rows, target: core.Matrix) -> core.StoreOp | None:
        """That of a loop which copies a bias to the target, and so can add the row on the way."""
        place = rows.number, target.offset, target.column_stride
        uses = [use.operation for use in target.object.uses]
        if [*map(constant_of, place)] != [1, 0, 1] or len(uses) != 1:
            return None
        store, loop = uses[0], uses[0].parent_op()
        if not isinstance(store, core.StoreOp) or loop is None or loop.name != "scf.for":
            return None
        is_whole = store.index is Loop(loop).counter and Loop(loop).count is self.width
        is_new = definition(target.object, core.AllocOp) is not None and store.first
        return store if is_whole and is_new and loop.parent is self.emit.point.block else None

    def view(self, row: SSAValue) -> SSAValue:
        """A stand-in for a row as an array of its own, until `resolve_views`."""
        stand_in = self.emit.insert(core.NullOp())
        self._views.append((stand_in, row))
        return stand_in.result

    def resolve_views(self) -> None:
        """Have loads read the panel itself. Anything else needs a copy of the row."""
        emit = self.emit
        for stand_in, row in self._views:
            users = [use.operation for use in stand_in.results[0].uses]
            if not all(isinstance(user, core.LoadOp) for user in users):
                with emit.at(InsertPoint.before(stand_in)):
                    replace_op(stand_in, [self._copy_of(row)])
                continue
            start = Emitter.before(stand_in).mul(row, self.width)
            for load in users:
                with emit.at(InsertPoint.before(load)):
                    replace_op(load, [self._load(emit.add(start, load.operands[1]))])
            erase(stand_in)

    def _copy_of(self, row: SSAValue) -> SSAValue:
        emit, one = self.emit, self.emit.index(1)
        array = emit.value(core.AllocOp(self.width, self.layout, uninitialized=True))

        def copy(ours: SSAValue, theirs: SSAValue) -> None:
            emit.insert(core.StoreOp(self._load(ours), array, theirs, self.layout, first=True))

        self._pair_with(Rows(row, one), core.Matrix(array, emit.index(0), self.width, one), copy)
        return emit.value(core.FreezeOp(array))

    def _load(self, index: SSAValue) -> SSAValue:
        return self.emit.value(core.LoadOp(self.array, index, self.layout, frozen=True))

    def _pair_with(
        self, rows: Rows, other: core.Matrix, visit: Callable[[SSAValue, SSAValue], None]
    ) -> Values:
        """Visit each element of some rows: its index here, and that in `other`."""
        emit = self.emit

        def row(i: SSAValue) -> Values:
            ours = emit.mul(emit.add(rows.first, i), self.width)
            theirs = emit.add(other.offset, emit.mul(i, other.row_stride))

            def element(j: SSAValue) -> Values:
                visit(emit.add(ours, j), emit.add(theirs, emit.mul(j, other.column_stride)))
                return []

            return emit.for_(self.width, [], element, constant_of(other.column_stride) == 1)

        return (
            row(emit.index(0)) if constant_of(rows.number) == 1 else emit.for_(rows.number, [], row)
        )


def sole_makers(product: Product) -> tuple[Sequence[Operation], SSAValue]:
    """If only a product writes a new vector: the ops that make it, and its last name."""
    array, offset, _, stride = product.target
    zeros, users = definition(array, core.AllocOp), [use.operation for use in array.uses]
    is_whole = [*map(constant_of, (product.rows, offset, stride))] == [1, 0, 1]
    if (
        zeros is None
        or zeros.uninitialized
        or not is_whole
        or zeros.parent is not product.op.parent
    ):
        return (), array
    others = [user for user in users if user is not product.op]
    if len(others) == 1 and isinstance(freeze := others[0], core.FreezeOp):
        return (zeros, product.op, freeze), freeze.result
    block = product.op.parent
    assert block is not None
    places = (block.find_ancestor_op_in_block(user) for user in others)
    are_later = all(place and product.op.is_before_in_block(place) for place in places)
    only_read = all(
        is_access(user, array) and array not in written_objects(user) for user in others
    )
    return ((zeros, product.op) if are_later and only_read else ()), array
