"""The op `nn.softplus`, and a pass that puts it in place of a formula that overflows."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from tanoak.authoring import Elementwise, Emitter, interprets, lowers, register_derivative
from xdsl.context import Context
from xdsl.dialects import arith, math
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Dialect, SSAValue
from xdsl.irdl import irdl_op_definition, traits_def
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter
from xdsl.traits import Pure
from xdsl.universe import Universe


@irdl_op_definition
class SoftplusOp(math.FloatingPointLikeUnaryMathOperation):
    """log(1 + exp(x)), for any x.

    Example:
        %y = nn.softplus %x : tensor<?xf32>
    """

    name = "nn.softplus"

    traits = traits_def(Pure(), Elementwise())


# The slope is 1 / (1 + exp(-x)). Written with the op itself, it stays finite at every order.
register_derivative(SoftplusOp, lambda x, y: (-(-x).apply(SoftplusOp)).apply(math.ExpOp))


@lowers(SoftplusOp)
def lower_softplus(emit: Emitter, op: SoftplusOp) -> list[SSAValue]:
    """max(x, 0) + log(1 + exp(-|x|)). Its own derivative is wrong at 0, which the rule mends."""
    x = op.operand
    small = emit.apply(math.ExpOp, emit.apply(arith.NegfOp, emit.apply(math.AbsFOp, x)))
    large = emit.apply(arith.MaximumfOp, x, emit.constant(0, x.type))
    return [emit.add(large, emit.apply(math.Log1pOp, small))]


@interprets(SoftplusOp)
def interpret_softplus(op: SoftplusOp, scope: object) -> Callable[[float], float]:
    return lambda x: np.logaddexp(0, x)


@dataclass(frozen=True)
class FuseSoftplus(ModulePass):
    """Replaces `math.log1p` of `math.exp` by `nn.softplus`."""

    name = "fuse-softplus"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for log in [each for each in op.walk() if isinstance(each, math.Log1pOp)]:
            if isinstance(exp := log.operand.owner, math.ExpOp):
                fused = Emitter.before(log).apply(SoftplusOp, exp.operand)
                Rewriter.replace_op(log, [], [fused])
                if not exp.result.uses:
                    Rewriter.erase_op(exp)


NN = Dialect("nn", [SoftplusOp])

UNIVERSE = Universe(
    all_dialects={NN.name: lambda: NN},
    all_passes={FuseSoftplus.name: lambda: FuseSoftplus},
)
