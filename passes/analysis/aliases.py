"""Alias analysis that also knows the order of a function's ops."""

from functools import cached_property

from xdsl.dialects import func
from xdsl.ir import Block, Operation, SSAValue

from ...dialects import core
from ...dialects.core import Effect
from ..support.structure import walk
from . import effects


class Aliases:
    """For a function whose objects are made and defined in an order that no longer changes."""

    def __init__(self, function: func.FuncOp) -> None:
        self._function = function

    @cached_property
    def order(self) -> dict[Operation | None, int]:
        return {op: position for position, op in enumerate(walk(self._function))}

    def may_alias(self, a: SSAValue | None, b: SSAValue) -> bool:
        """Of two pointers that are both in use, a new object is not one that came before it."""
        if not effects.may_alias(a, b):
            return False
        if a is None:
            return True
        older, newer = sorted(map(_unfrozen, (a, b)), key=self._position)
        return older.owner is newer.owner or not is_new(newer)

    def _position(self, value: SSAValue) -> int:
        owner = value.owner
        return self.order[owner.parent_op() if isinstance(owner, Block) else owner]


def is_new(object: SSAValue) -> bool:
    """Whether the op that defines an object made it, alone or as part of a copy."""
    maker, making = object.owner, Effect.ALLOCATE | Effect.COPY
    return isinstance(maker, Operation) and object in core.affected(maker, making)


def _unfrozen(object: SSAValue) -> SSAValue:
    return object.owner.object if isinstance(object.owner, core.FreezeOp) else object
