"""Foreign ops with each mix of a derivative rule, a lowering and an interpretation."""

import math as python_math

from tanoak.authoring import Elementwise, interprets, lowers, register_derivative
from xdsl.dialects import func, math, tensor
from xdsl.dialects.builtin import FloatAttr
from xdsl.ir import Dialect
from xdsl.irdl import (
    IRDLOperation,
    attr_def,
    irdl_op_definition,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.traits import Pure

OPS = []


def define(label, *marks, **members):
    members |= {
        "name": f"ext.{label}",
        "inputs": var_operand_def(),
        "outputs": var_result_def(),
        "traits": traits_def(Pure(), *marks),
        "assembly_format": "`(` $inputs `)` attr-dict `:` functional-type($inputs, $outputs)",
    }
    OPS.append(irdl_op_definition(type(label, (IRDLOperation,), members)))
    return OPS[-1]


def rate(op):
    return op.rate.value.data


# exp(rate * x), whose rule emits the op again.
Growth = define("growth", Elementwise(), rate=attr_def(FloatAttr))
register_derivative(Growth, lambda x, y: rate(x.op) * x.apply(x.op))
interprets(Growth)(lambda op, scope: lambda x: python_math.exp(rate(op) * x))


@lowers(Growth)
def _growth(emit, op):
    (x,) = op.inputs
    return [emit.apply(math.ExpOp, emit.mul(x, emit.constant(rate(op), x.type)))]


# Only lowerings: a product, and a square that is lowered to it.
Times = define("times", Elementwise())
lowers(Times)(lambda emit, op: [emit.mul(*op.inputs)])
interprets(Times)(lambda op, scope: lambda a, b: a * b)
Square = define("square", Elementwise())
lowers(Square)(lambda emit, op: [emit.apply(Times, *op.inputs, *op.inputs)])

# Rounding, whose rule differs from its lowering's derivative and emits an op that has no rule.
Round = define("round", Elementwise())
register_derivative(Round, lambda x, y: x.apply(Square))
lowers(Round)(lambda emit, op: [emit.apply(math.RoundOp, *op.inputs)])

# A function of the C library.
Gamma = define("gamma", Elementwise())
lowers(Gamma)(lambda emit, op: emit.insert(func.CallOp("tgamma", op.inputs, op.result_types)).res)

# An op that is not elementwise: the sum of the squares of a vector.
Norm = define("norm")


@lowers(Norm)
def _norm(emit, op):
    (vector,), (type,) = op.inputs, op.result_types

    def step(i, total):
        element = emit.value(tensor.ExtractOp(vector, [i], type))
        return [emit.add(total, emit.apply(Square, element))]

    count = emit.value(tensor.DimOp(vector, emit.index(0)))
    return emit.for_(count, [emit.constant(0, type)], step)


# What is missing, and what is wrong.
Opaque = define("opaque", Elementwise())
interprets(Opaque)(lambda op, scope: abs)
Unlowered = define("unlowered", Elementwise())
register_derivative(Unlowered, lambda x, y: 1)
register_derivative(define("branching", Elementwise()), lambda x, y: x if y else 0)
lowers(define("itself"))(lambda emit, op: [emit.apply(type(op), *op.inputs)])
Ping, Pong = define("ping"), define("pong")
lowers(Ping)(lambda emit, op: [emit.apply(Pong, *op.inputs)])
lowers(Pong)(lambda emit, op: [emit.apply(Ping, *op.inputs)])
lowers(define("mistyped"))(lambda emit, op: [emit.index(0)])
lowers(define("unlisted"))(lambda emit, op: op.inputs[0])
register_derivative(define("binary", Elementwise()), None, None)

EXT = Dialect("ext", OPS)
