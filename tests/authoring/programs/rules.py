"""Foreign ops with rules, most of which differ from their lowerings' slopes, and foreign types."""

from tanoak.authoring import (
    Elementwise,
    agg,
    lowers,
    register_derivative,
    register_rule,
    register_type,
    written_types,
)
from xdsl.dialects import arith, func, math, memref, tensor
from xdsl.dialects.builtin import IntegerAttr, f64, i64
from xdsl.ir import Dialect, ParametrizedAttribute, TypeAttribute
from xdsl.irdl import (
    IRDLOperation,
    irdl_attr_definition,
    irdl_op_definition,
    operand_def,
    region_def,
    result_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.traits import NoTerminator

OPS = []


def define(label, *marks):
    members = {"name": f"ruled.{label}", "ins": var_operand_def(), "outs": var_result_def()}
    members["traits"] = traits_def(*marks)
    members["assembly_format"] = "`(` $ins `)` attr-dict `:` functional-type($ins, $outs)"
    OPS.append(irdl_op_definition(type(label, (IRDLOperation,), members)))
    return OPS[-1]


def c_call(emit, name, x):
    return emit.value(func.CallOp(name, [x], [f64]))


# The sine, a count and the cosine, from C. Its rule uses its own results.
SinCos = define("sincos")


@lowers(SinCos)
def _sincos(emit, op):
    x, count = op.ins
    return [c_call(emit, "sin", x), count, c_call(emit, "cos", x)]


def _sincos_jvp(emit, op, dx, no_tangent):
    assert no_tangent is None
    sine, _, cosine = op.outs
    return [emit.mul(cosine, dx), None, emit.apply(arith.NegfOp, emit.mul(sine, dx))]


register_rule(SinCos, jvp=_sincos_jvp)

# It has no rule, and is lowered to an op that has one.
Sine = define("sine")


@lowers(Sine)
def _sine(emit, op):
    operands = [*op.ins, emit.constant(0, i64)]
    return emit.insert(SinCos.create(operands=operands, result_types=[f64, i64, f64])).outs[:1]


# Rounding of any floats, whose slope is taken to be x.
Round = define("round")
lowers(Round)(lambda emit, op: [emit.apply(math.RoundOp, *op.ins)])
register_rule(Round, vjp=lambda emit, op, seed: [emit.mul(seed, *op.ins)])

# The number n, whose slope is taken to be the op for n + 1.
Ladder = define("ladder")
lowers(Ladder)(lambda emit, op: [emit.constant(op.attributes["n"].value.data, f64)])


def _ladder_jvp(emit, op, dx):
    step = {"n": IntegerAttr(op.attributes["n"].value.data + 1, i64)}
    following = Ladder.create(operands=op.ins, result_types=[f64], attributes=step)
    return [emit.mul(emit.value(following), dx)]


register_rule(Ladder, jvp=_ladder_jvp)


def load(emit, cell):
    return emit.value(memref.LoadOp.get(cell, []))


# Reads a cell through C's `exp`; and writes that to another.
Exp, ExpInto = define("exp"), define("exp_into")
lowers(Exp)(lambda emit, op: [c_call(emit, "exp", load(emit, *op.ins))])


@lowers(ExpInto)
def _exp_into(emit, op):
    source, target = op.ins
    emit.insert(memref.StoreOp.get(c_call(emit, "exp", load(emit, source)), target, []))
    return []


def scaled_exp(emit, cell, factor):
    if factor.type != f64:
        factor = emit.value(tensor.ExtractOp(factor, [], f64))
    slope = emit.mul(factor, c_call(emit, "exp", load(emit, cell)))
    return emit.convert(tensor.FromElementsOp, slope, emit.derived.tangent(cell.type))


register_rule(Exp, vjp=lambda emit, op, seed: [scaled_exp(emit, *op.ins, seed)])
register_rule(
    ExpInto,
    jvp=lambda emit, op, d_source, _: [scaled_exp(emit, op.ins[0], d_source)],
    vjp=lambda emit, op, seed: [scaled_exp(emit, op.ins[0], seed), None],
    writes=[1],
)

# What is wrong.
register_rule(define("mistyped"), vjp=lambda emit, op, seed: [emit.index(0)])
register_rule(define("short"), jvp=lambda emit, op, dx: [])
register_derivative(define("partials"), lambda x, y: 1)
lowers(define("mapped", Elementwise()))(lambda emit, op: [emit.apply(Round, *op.ins)])


@irdl_attr_definition
class Reading(ParametrizedAttribute, TypeAttribute):
    """A value in some unit, with an error that no derivative follows."""

    name = "ruled.reading"

    unit: IntegerAttr


@irdl_attr_definition
class Drift(ParametrizedAttribute, TypeAttribute):
    name = "ruled.drift"

    unit: IntegerAttr


@irdl_attr_definition
class Unregistered(ParametrizedAttribute, TypeAttribute):
    name = "ruled.unregistered"


register_type(Reading, [agg.FieldAttr("value", f64), agg.FieldAttr("error", f64, True)], Drift)


@irdl_op_definition
class Bound(IRDLOperation):
    """(value + error) times the unit."""

    name = "ruled.bound"

    reading = operand_def(Reading)
    result = result_def(f64)

    assembly_format = "$reading attr-dict `:` type($reading)"


@lowers(Bound)
def _bound(emit, op):
    unit = emit.constant(written_types(op).inputs.data[0].unit.value.data, f64)
    return [emit.mul(unit, emit.add(*(emit.get(emit.symbols, op.reading, at) for at in (0, 1))))]


@irdl_op_definition
class Apply(IRDLOperation):
    """The result of its body's last op. The rule, unlike the lowering, gives that as the slope."""

    name = "ruled.apply"

    operand = operand_def(f64)
    result = result_def(f64)
    body = region_def("single_block")

    traits = traits_def(NoTerminator())


def _inlined(emit, op, argument):
    values = {op.body.block.args[0]: argument}
    return [emit.insert(each.clone(values)) for each in op.body.ops][-1].results


lowers(Apply)(lambda emit, op: _inlined(emit, op, op.operand))
register_rule(Apply, vjp=lambda emit, op, seed: [emit.mul(seed, *_inlined(emit, op, op.operand))])

lowers(define("same"))(lambda emit, op: op.ins)

RULED = Dialect("ruled", [*OPS, Apply, Bound], [Reading, Drift, Unregistered])
