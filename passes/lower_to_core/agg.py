"""Lowers `agg` by scalar replacement: a struct or tuple is its fields' leaves."""

from collections.abc import Iterable

from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, TensorType, i32
from xdsl.ir import BlockArgument, SSAValue

from ...dialects import adt, agg, core
from ..support.emitter import Values
from .ad import stop_gradient
from .arrays import allocate, freeze
from .lowering import Lowering
from .table import to_core


def field_leaves(
    lowering: Lowering, fields: Iterable[agg.FieldAttr], values: Iterable[SSAValue]
) -> Values:
    """The leaves of `values`, which lose their derivatives in a `nodiff` field."""
    return [
        stop_gradient(lowering, leaf, word)
        if field.nodiff
        and (leaf.holds_floats or not leaf.memory or _stops_memory(lowering, field, value))
        else word
        for field, value in zip(fields, values, strict=True)
        for leaf, word in zip(lowering.leaves.of(field.type), lowering.lowered(value), strict=True)
    ]


def _stops_memory(lowering: Lowering, field: agg.FieldAttr, value: SSAValue) -> bool:
    """Memory that only moves from one `nodiff` field to another keeps its identity."""
    if field.label.data == agg.BY_IDENTITY:
        return False
    if isinstance(source := value.owner, agg.GetOp):
        return not selected(lowering, source)[0].nodiff
    if not isinstance(value, BlockArgument):
        return True
    if not isinstance(switch := value.block.parent_op(), adt.SwitchOp):
        return True
    name = next(name for name, body in switch.cases if body.block is value.block)
    constructors = lowering.symbols.constructors(switch.scrutinee.type)
    fields = next(each.fields.data for each in constructors if each.label.data == name)
    return not fields[value.index].nodiff


def string_leaves(lowering: Lowering, text: str) -> Values:
    if text:
        type = TensorType(i32, [len(text)])
        table = DenseIntOrFPElementsAttr.from_list(type, list(map(ord, text)))
        object = lowering.value(core.ConstantOp(table))
    else:
        object = freeze(lowering, allocate(lowering, core.Layout.scalar(i32), (0,))).object
    return [object, lowering.index(len(text))]


def selected(lowering: Lowering, op: agg.GetOp | agg.WithOp) -> tuple[agg.FieldAttr, slice]:
    """The field that `op` names, and where its leaves are."""
    type = op.aggregate.type
    position = lowering.symbols.known_position(type, op.key)
    start, stop = lowering.leaves.field_starts(type)[position : position + 2]
    return lowering.symbols.fields(type)[position], slice(start, stop)


@to_core(agg.MakeOp)
def lower_make(lowering: Lowering, op: agg.MakeOp) -> Values:
    return field_leaves(lowering, lowering.symbols.fields(op.result.type), op.fields)


@to_core(agg.GetOp)
def lower_get(lowering: Lowering, op: agg.GetOp) -> Values:
    _, place = selected(lowering, op)
    return lowering.lowered(op.aggregate)[place]


@to_core(agg.WithOp)
def lower_with(lowering: Lowering, op: agg.WithOp) -> Values:
    field, place = selected(lowering, op)
    leaves = list(lowering.lowered(op.aggregate))
    leaves[place] = field_leaves(lowering, [field], [op.value])
    return leaves


@to_core(agg.StringOp)
def lower_string(lowering: Lowering, op: agg.StringOp) -> Values:
    return string_leaves(lowering, op.value.data)


@to_core(agg.CodePointsOp)
def lower_code_points(lowering: Lowering, op: agg.CodePointsOp) -> Values:
    return lowering.lowered(op.source)


@to_core(agg.ConcatOp)
def lower_concat(lowering: Lowering, op: agg.ConcatOp) -> Values:
    head, length, tail, added = lowering.all_lowered(op.operands)
    return [lowering.value(core.AppendOp(head, length, tail, added)), lowering.add(length, added)]
