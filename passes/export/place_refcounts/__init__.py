"""Places `core.retain` and `core.release`, in the manner of Perceus (Reinking et al., 2021).

Every owned pointer (see `ownership`) is disposed of exactly once on each path: its last use takes
its reference over, or a release follows that use. An earlier use that takes a reference is given a
new one. A branch inherits the pointers that die in it, and a loop borrows those that it reads.

The back end keeps the other half of the bargain. Records, stores, pushes, thaws and returns take a
reference, a store releases what it overwrites, and whatever an op makes or pops is owned.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import arith, func, scf
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint

from ....dialects import core
from ...manager import When
from ...support.emitter import Emitter
from ...support.structure import is_branch, walk
from .ownership import Ownership, is_self_tail_call, is_static

__all__ = ["PlaceRefcounts", "is_self_tail_call"]


_SOURCE_DIALECTS = ("adt", "affine", "agg", "cf", "fn", "linalg", "memref", "tensor")


def _is_source(module: ModuleOp) -> bool:
    """Core form that was written by hand must not be lowered again."""
    return any(
        op.dialect_name() in _SOURCE_DIALECTS
        for function in walk(module)
        if isinstance(function, func.FuncOp)
        for op in walk(function)
    )


@dataclass(frozen=True)
class PlaceRefcounts(ModulePass):
    """Counts references in core form, so that each object is freed after its last use."""

    name = "place-refcounts"
    needs = (When(_is_source, ["lower-to-core"]),)
    undoes = "lower-to-core"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        functions = [each for each in op.ops if isinstance(each, func.FuncOp) and each.body.blocks]
        ops = [each for function in functions for each in _strip(function)]
        if not ops:
            return
        placer = _Placer(Ownership(functions, ops))
        for function in functions:
            placer.place(function.body.block, ())


def _strip(function: func.FuncOp) -> list[Operation]:
    """Remove the counts of an earlier run, and give the ops that take or give pointers."""
    found: list[Operation] = []
    for op in list(walk(function)):
        if isinstance(op, core.RetainOp | core.ReleaseOp):
            op.detach()
            op.erase()
        elif any(core.is_pointer(value.type) for value in (*op.operands, *op.results)):
            found.append(op)
    return found


class _Placer:
    def __init__(self, ownership: Ownership) -> None:
        self._ownership = ownership
        self._inner_uses: dict[Operation, set[SSAValue]] = {}

    def _owners(self, values: Iterable[SSAValue]) -> set[SSAValue]:
        return {owner for value in values if (owner := self._ownership.owner(value)) is not None}

    def _used_inside(self, op: Operation) -> set[SSAValue]:
        """The owners, defined outside an op, that its regions need."""
        if not op.regions:
            return set()
        if op not in self._inner_uses:
            used: set[SSAValue] = set()
            for block in (block for region in op.regions for block in region.blocks):
                for inner in block.ops:
                    used |= self._owners(inner.operands) | self._used_inside(inner)
                used.difference_update(block.args, *(inner.results for inner in block.ops))
            self._inner_uses[op] = used
        return self._inner_uses[op]

    def place(self, block: Block, inherited: Iterable[SSAValue]) -> None:
        """Dispose of the block's own pointers, and of the `inherited` ones."""
        is_owned, ops = self._ownership.is_owned, list(block.ops)
        last_use: dict[SSAValue, Operation | None] = dict.fromkeys(
            [*inherited, *filter(is_owned, block.args)]
        )
        for op in ops:
            for value in self._owners(op.operands) | self._used_inside(op):
                if value in last_use:
                    last_use[value] = op
            last_use.update(dict.fromkeys(filter(is_owned, op.results), op))
        dying: defaultdict[Operation | None, list[SSAValue]] = defaultdict(list)
        for value, op in last_use.items():
            dying[op].append(value)
        _insert(core.ReleaseOp, dying[None], InsertPoint.before(ops[0]), ops[0])
        for op in ops:
            self._place_around(op, dying.get(op, []))

    def _place_around(self, op: Operation, dying: list[SSAValue]) -> None:
        unused = [value for value in dying if value.owner is op]
        dying = [value for value in dying if value.owner is not op]
        for region in op.regions:
            if dying and not region.blocks:
                region.add_block(Block([scf.YieldOp.create(location=op.location)]))
            for block in region.blocks:
                self.place(block, dying if is_branch(op) else ())
        if is_branch(op):
            dying = []
        taken, seen = self._ownership.split_operands(op)
        needed = self._owners(seen) | self._used_inside(op)
        spare = dict.fromkeys(value for value in dying if value not in needed)
        before = InsertPoint.before(op)
        for value in taken:
            if value in spare:
                del spare[value]
            elif not is_static(value):
                _insert(core.RetainOp, [value], before, op)
        _insert(core.ReleaseOp, spare, before, op)
        if op.next_op is not None:
            after = InsertPoint.before(op.next_op)
            if isinstance(op, core.LoadOp | arith.SelectOp):
                _insert(core.RetainOp, filter(self._ownership.is_owned, op.results), after, op)
            _insert(core.ReleaseOp, [*(v for v in dying if v in needed), *unused], after, op)


def _insert(
    kind: type[core.RetainOp | core.ReleaseOp],
    pointers: Iterable[SSAValue],
    point: InsertPoint,
    cause: Operation,
) -> None:
    for pointer in pointers:
        Emitter(point, cause.location).insert(kind.create(operands=[pointer]))
