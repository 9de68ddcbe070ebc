"""An emitter that knows what each pointer points at, and the table of rules."""

from xdsl.dialects import arith, ub
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.rewriter import InsertPoint

from .....dialects import core
from ....support.emitter import Emitter, constant_of
from ..conversion import Rules
from .pointers import Memory, Pointers

RULES = Rules()


class Builder(Emitter):
    def __init__(self, op: Operation, pointers: Pointers) -> None:
        super().__init__(InsertPoint.before(op), op.location)
        self.pointers, self.symbols = pointers, pointers.symbols

    def memory(self, pointer: SSAValue) -> Memory:
        return self.pointers.by_type[pointer.type]

    def zero(self, type: Attribute) -> SSAValue:
        """A null pointer is an empty memref."""
        return self.value(
            ub.PoisonOp.create(properties={"value": ub.PoisonAttr()}, result_types=[type])
        )

    def as_index(self, number: SSAValue) -> SSAValue:
        if number.type == core.index:
            return number
        if (known := constant_of(number)) is not None:
            return self.index(int(known))
        return self.convert(arith.IndexCastOp, number, core.index)
