"""Lowers `adt`: recursive types are boxed in records, and the rest are unboxed leaves."""

from functools import partial
from itertools import islice

from xdsl.ir import Attribute, Region

from ...dialects import adt, core
from ..support.emitter import Values
from .agg import field_leaves
from .indices import Index, fold
from .lowering import Lowering
from .table import to_core


def construct(lowering: Lowering, type: Attribute, tag: int, fields: Values) -> Values:
    """The leaves of a value, given those of its constructor's fields."""
    variants = lowering.leaves.variants(type)
    if lowering.leaves.is_boxed(type):
        return [lowering.value(core.RecordOp(tag, fields, variants[tag].layout))]
    given = {0: lowering.index(tag)} if len(variants) > 1 else {}
    given.update(zip(variants[tag].positions, fields, strict=True))
    return [
        given[position] if position in given else lowering.placeholder(leaf.type)
        for position, leaf in enumerate(lowering.leaves.of(type))
    ]


def _tag_of(lowering: Lowering, type: Attribute, constructor: str) -> int:
    tag = lowering.symbols.tag(type, constructor)
    assert tag is not None, "type-check has found the constructor"
    return tag


@to_core(adt.MakeOp)
def lower_make(lowering: Lowering, op: adt.MakeOp) -> Values:
    type = op.result.type
    tag = _tag_of(lowering, type, op.constructor.data)
    fields = lowering.symbols.constructors(type)[tag].fields
    return construct(lowering, type, tag, field_leaves(lowering, fields, op.fields))


@to_core(adt.SwitchOp)
def lower_switch(lowering: Lowering, op: adt.SwitchOp) -> Values:
    type, leaves = op.scrutinee.type, lowering.lowered(op.scrutinee)
    cases = {
        (tag := _tag_of(lowering, type, name)): partial(
            _lower_case, lowering, type, leaves, tag, body
        )
        for name, body in op.cases
    }
    if op.default is not None and len(cases) < len(lowering.leaves.variants(type)):
        default = partial(lowering.inline, op.default)
    elif cases:
        _, default = cases.popitem()
    else:
        return lowering.placeholders(op.result_types)
    if not cases:
        return default()
    boxed = lowering.leaves.is_boxed(type)
    found: Index = lowering.value(core.TagOp(leaves[0]), "tag") if boxed else fold(leaves[0])
    if isinstance(found, int):
        return cases.get(found, default)()
    if len(cases) > 1:
        return lowering.index_switch(found, {**cases}, default)
    tag, case = cases.popitem()
    return lowering.branch(lowering.test("eq", found, tag), case, default)


def _lower_case(
    lowering: Lowering, type: Attribute, leaves: Values, tag: int, body: Region
) -> Values:
    variant = lowering.leaves.variants(type)[tag]
    boxed, layout = lowering.leaves.is_boxed(type), variant.layout
    positions = iter(variant.positions)
    for field in body.block.args:
        places = list(islice(positions, len(lowering.leaves.of(field.type))))
        if not boxed:
            lowering.define(field, [leaves[place] for place in places])
        elif field.first_use is not None:
            loads = (core.LoadOp(leaves[0], None, layout, place, frozen=True) for place in places)
            lowering.define(field, [lowering.value(load) for load in loads])
    return lowering.lower_block(body.block)
