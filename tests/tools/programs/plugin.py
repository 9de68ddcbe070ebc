"""A dialect and passes, good and bad, for `--load`."""

from dataclasses import dataclass

from tanoak.authoring import adt, interprets
from xdsl.dialects import arith
from xdsl.dialects.builtin import f64
from xdsl.ir import Dialect
from xdsl.irdl import IRDLOperation, irdl_op_definition, operand_def, result_def
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter


@irdl_op_definition
class TwiceOp(IRDLOperation):
    name = "my.twice"
    source = operand_def(f64)
    result = result_def(f64)
    assembly_format = "$source attr-dict"


MY = Dialect("my", [TwiceOp])


@interprets("my.twice")
def _twice(op, scope):
    return lambda x: x + x


@dataclass(frozen=True)
class LowerMy(ModulePass):
    """Writes my.twice with arith."""

    name = "lower-my"

    wrongly: bool = False

    def apply(self, ctx, op):
        kind = arith.MulfOp if self.wrongly else arith.AddfOp
        for each in [each for each in op.walk() if each.name == "my.twice"]:
            Rewriter.replace_op(each, kind(each.source, each.source))


@dataclass(frozen=True)
class Crash(ModulePass):
    name = "crash"

    def apply(self, ctx, op):
        raise KeyError("lost")


@dataclass(frozen=True)
class DropReturn(ModulePass):
    name = "drop-return"

    def apply(self, ctx, op):
        Rewriter.erase_op(op.ops.first.body.block.last_op)


@dataclass(frozen=True)
class SwapFields(ModulePass):
    """Leaves each op well formed, and ill typed."""

    name = "swap-fields"

    def apply(self, ctx, op):
        for each in op.walk():
            if isinstance(each, adt.MakeOp):
                each.operands = each.operands[::-1]
