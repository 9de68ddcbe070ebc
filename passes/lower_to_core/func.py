"""Calls. One of a function with no body becomes a call out of the program."""

from collections.abc import Iterator
from itertools import islice

from xdsl.dialects import func
from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Attribute, SSAValue

from ...diagnostics import Fault
from ...dialects import core
from ...dialects.core import Convention, Passing
from ...dialects.externals import REFUSAL, REPLAYS, RETURNS_ARGUMENT, STATIC_MEMORY, Declaration
from ...dialects.rows import element_of
from ..support.emitter import Values
from .arrays import View, allocate
from .indices import Index
from .lowering import Lowering
from .shapes import leaves_of
from .table import to_core

_ADDRESS = core.Parameter.of(Passing.ADDRESS, core.Layout.scalar(core.index))
_SIZE = core.Parameter.of(Passing.VALUE, core.Layout.scalar(core.index))


@to_core(func.CallOp)
def lower_call(lowering: Lowering, op: func.CallOp) -> Values:
    callee = lowering.symbols.lookup(op.callee)
    if isinstance(callee, func.FuncOp) and not callee.is_declaration:
        types = lowering.leaf_types(op.result_types)
        return lowering.repeat(op, lowering.all_lowered(op.operands), types)
    return _call_out(
        lowering, op, Declaration.of(callee if isinstance(callee, func.FuncOp) else op)
    )


def _call_out(lowering: Lowering, op: func.CallOp, declaration: Declaration) -> Values:
    external = declaration.external(lowering.leaves)
    words = [word for each in op.operands for word in _argument(lowering, each, external)]
    memrefs = [type for type in op.result_types if isinstance(type, MemRefType)]
    hides_floats = any(map(lowering.leaves.is_differentiable, memrefs))
    # One that allocates must be neither dropped nor repeated without the `free` that follows.
    kind = core.PureCallOutOp if declaration.is_pure and not memrefs else core.CallOutOp
    if kind is core.PureCallOutOp and not any(each.is_array for each in external.parameters_):
        kind = core.ScalarCallOutOp
    call = lowering.insert(kind(external, words, declaration.result_words, hides_floats))
    for key in (REFUSAL, REPLAYS):
        if key in declaration.op.attributes:
            call.attributes[key] = declaration.op.attributes[key]
    rest = iter(call.values)
    results = [
        _take_over(lowering, call, type, rest) if isinstance(type, MemRefType) else next(rest)
        for type in op.result_types
    ]
    return [
        leaf
        for result, type in zip(results, op.result_types, strict=True)
        for leaf in _leaves(lowering, result, type)
    ]


def _argument(lowering: Lowering, value: SSAValue, external: core.External) -> Values:
    if not isinstance(value.type, MemRefType):
        return lowering.lowered(value)
    view, offset = lowering.view(value), external.offset_for(value.type)
    numbers = lowering.minus(view.offset, offset), offset, *view.sizes, *view.strides
    return [view.object, *map(lowering.word, numbers)]


def _leaves(lowering: Lowering, result: SSAValue | View, type: Attribute) -> Values:
    if isinstance(result, SSAValue):
        return [result]
    assert isinstance(type, MemRefType)
    return leaves_of(lowering, result, type)


def _take_over(
    lowering: Lowering, call: core.ExternalCallOp, type: MemRefType, words: Iterator[SSAValue]
) -> View:
    """Copy the memory that a returned descriptor spans, and free it."""
    allocation, address, offset = islice(words, 3)
    sizes, strides = (tuple(islice(words, type.get_num_dims())) for _ in range(2))
    for parameter, (array, *numbers) in call.external.grouped(call.words):
        if parameter.is_array:
            start = lowering.times(numbers[0], element_of(parameter.layout).size)
            given = lowering.plus(lowering.convert(core.AddressOp, array, core.index), start)
            lowering.require(lowering.test("ne", allocation, given), Fault.VALUE, RETURNS_ARGUMENT)
    lowering.check_new_sizes(sizes)
    layout = lowering.layout(type)
    before, length = _span(lowering, sizes, strides)
    copy, size = allocate(lowering, layout, (length,)), element_of(layout).size
    source = lowering.plus(address, lowering.times(lowering.minus(offset, before), size))
    _copy_in(lowering, copy, source, lowering.times(length, size))
    lowering.branch(
        lowering.test("ne", allocation, STATIC_MEMORY),
        lambda: _free(lowering, allocation),
        tuple,
    )
    return copy.part(before, sizes, strides)


def _span(lowering: Lowering, sizes: Values, strides: Values) -> tuple[Index, Index]:
    """How many elements a view reaches before its first, and how many it spans in all."""
    before, after = 0, 0
    for size, stride in zip(sizes, strides, strict=True):
        reach = lowering.times(lowering.greatest(lowering.minus(size, 1), 0), stride)
        before = lowering.minus(before, lowering.least(reach, 0))
        after = lowering.plus(after, lowering.greatest(reach, 0))
    is_filled = lowering.least(lowering.product(sizes), 1)
    return before, lowering.times(is_filled, lowering.plus(lowering.plus(before, after), 1))


def _copy_in(lowering: Lowering, target: View, source: Index, size: Index) -> None:
    parameters = [core.Parameter.of(Passing.WRITE, target.layout), _ADDRESS, _SIZE]
    words = [target.object, *map(lowering.word, (0, 0, source, size))]
    lowering.insert(core.CallOutOp(core.External.of("memmove", Convention.BARE, parameters), words))


def _free(lowering: Lowering, address: SSAValue) -> Values:
    free = core.External.of("free", Convention.BARE, [_ADDRESS])
    return lowering.insert(core.CallOutOp(free, [address])).values
