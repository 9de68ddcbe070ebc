"""The `nn` dialect: an elementwise op with a pass, an op that calls BLAS, and a type."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from tanoak.authoring import (
    Elementwise,
    Emitter,
    interprets,
    lowers,
    register_derivative,
    register_rule,
    register_type,
)
from xdsl.context import Context
from xdsl.dialects import arith, bufferization, func, math, tensor
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    ArrayAttr,
    DictionaryAttr,
    MemRefType,
    ModuleOp,
    StringAttr,
    TensorType,
    UnitAttr,
    f64,
    i32,
)
from xdsl.ir import Dialect, ParametrizedAttribute, SSAValue, TypeAttribute
from xdsl.irdl import (
    IRDLOperation,
    irdl_attr_definition,
    irdl_op_definition,
    operand_def,
    result_def,
    traits_def,
)
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter
from xdsl.traits import Pure
from xdsl.universe import Universe

# An elementwise op, whose derivative is a partial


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


# An op that wraps a C routine, whose derivative is a rule

VECTOR = TensorType(f64, [DYNAMIC_INDEX])


@irdl_op_definition
class NormOp(IRDLOperation):
    """The length of a vector, which does not overflow where its square would.

    Example:
        %length = nn.norm %x
    """

    name = "nn.norm"

    vector = operand_def(VECTOR)
    result = result_def(f64)

    traits = traits_def(Pure())

    assembly_format = "$vector attr-dict"


def size_of(emit: Emitter, vector: SSAValue) -> SSAValue:
    return emit.value(tensor.DimOp(vector, emit.index(0)))


@lowers(NormOp)
def lower_norm(emit: Emitter, op: NormOp) -> list[SSAValue]:
    """BLAS's `dnrm2(&count, elements, &stride)`, from SciPy."""
    count = emit.convert(arith.IndexCastOp, size_of(emit, op.vector), i32)
    elements = emit.convert(bufferization.ToBufferOp, op.vector, MemRefType(f64, [DYNAMIC_INDEX]))
    call = func.CallOp("dnrm2_", [count, elements, emit.constant(1, i32)], [f64])
    by_reference = DictionaryAttr({"fn.by_reference": UnitAttr()})
    only_read = DictionaryAttr({"bufferization.access": StringAttr("read")})
    call.attributes = {
        "arg_attrs": ArrayAttr([by_reference, only_read, by_reference]),
        "fn.capsule": StringAttr("scipy.linalg.cython_blas.dnrm2"),
        "fn.pure": UnitAttr(),
        "llvm.bareptr": UnitAttr(),
    }
    return [emit.value(call)]


def norm_vjp(emit: Emitter, op: NormOp, seed: SSAValue) -> list[SSAValue]:
    """x * seed / norm(x). It uses the op's result, so higher derivatives come back to this rule."""
    factor = emit.apply(arith.DivfOp, seed, op.result)
    factors = emit.value(tensor.SplatOp(factor, [size_of(emit, op.vector)], VECTOR))
    return [emit.mul(op.vector, factors)]


register_rule(NormOp, vjp=norm_vjp)


@interprets(NormOp)
def interpret_norm(op: NormOp, scope: object) -> Callable[[np.ndarray], float]:
    return lambda x: np.hypot.reduce(x, initial=0)


# A type, with a representation and a tangent


@irdl_attr_definition
class ProbabilityType(ParametrizedAttribute, TypeAttribute):
    """A probability. It is held as its logit, which keeps the digits of one near 0 or 1."""

    name = "nn.probability"


@irdl_attr_definition
class EvidenceType(ParametrizedAttribute, TypeAttribute):
    """A change in a probability's logit. Moving along it never leaves the range from 0 to 1."""

    name = "nn.evidence"


register_type(ProbabilityType, f64, tangent=EvidenceType)


@irdl_op_definition
class SurprisalOp(IRDLOperation):
    """-log(p).

    Example:
        %loss = nn.surprisal %p
    """

    name = "nn.surprisal"

    probability = operand_def(ProbabilityType)
    result = result_def(f64)

    traits = traits_def(Pure())

    assembly_format = "$probability attr-dict"


@lowers(SurprisalOp)
def lower_surprisal(emit: Emitter, op: SurprisalOp) -> list[SSAValue]:
    """Here the operand is its representation."""
    return [emit.apply(SoftplusOp, emit.apply(arith.NegfOp, op.probability))]


@interprets(SurprisalOp)
def interpret_surprisal(op: SurprisalOp, scope: object) -> Callable[[float], float]:
    return lambda logit: np.logaddexp(0, -logit)


NN = Dialect("nn", [SoftplusOp, NormOp, SurprisalOp], [ProbabilityType, EvidenceType])

UNIVERSE = Universe(
    all_dialects={NN.name: lambda: NN},
    all_passes={FuseSoftplus.name: lambda: FuseSoftplus},
)
