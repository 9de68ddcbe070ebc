"""The conversion rule of each `core` op to upstream dialects."""

from collections.abc import Callable, Collection, Sequence
from functools import partial

from xdsl.dialects import arith, cf
from xdsl.dialects.builtin import AnyFloat, IntegerType, i1, i32
from xdsl.ir import Attribute, Operation, SSAValue

from ....diagnostics import position_of
from ....dialects import core
from ....dialects.symbols import Symbols
from ...support.emitter import Values, constant_of
from . import lanes
from .constants import Constants
from .dispatch import Layouts
from .externals import call_out
from .heap import HeapEmitter, ptr, row_type, upstream_type, words_of

_TAPE_ALIGNMENT = 1
"""A tape holds rows of any type, one after another."""


class Converter(HeapEmitter):
    """An emitter with what the rules share."""

    def __init__(self, symbols: Symbols, borrowed: Collection[Sequence[Attribute]]) -> None:
        super().__init__(symbols.module.body.block, symbols.module.location, borrowed)
        self.symbols = symbols
        self.layouts = Layouts()
        self.constants = Constants(symbols)

    def new(self, layout: core.Layout, tag: int, length: SSAValue) -> SSAValue:
        arguments = [self.index(self.layouts.number(layout)), self.index(tag), length]
        return self.runtime("new", arguments, ptr)[0]

    def require(self, condition: SSAValue, op: Operation, message: str) -> None:
        position = position_of(op)
        self.insert(
            cf.AssertOp(condition, f"{position}: error: {message}" if position else message)
        )


Rule = Callable[..., Values]
"""Takes the `Converter` and the op, and gives the op's results."""

RULES: dict[str, Rule] = {
    "ad.stop_gradient": lambda emit, op: op.operands,
    "core.freeze": lambda emit, op: op.operands,
    "core.keep": lambda emit, op: (),
    "core.flush": lambda emit, op: (),
    "core.workshare": lambda emit, op: (),
    "core.threads": lambda emit, op: [emit.index(1)],
    "core.null": lambda emit, op: [emit.null()],
    "core.same": lambda emit, op: [emit.compare("eq", *map(emit.address, op.operands))],
    "core.address": lambda emit, op: [
        emit.convert(
            arith.IndexCastOp, emit.address(*emit.runtime("elements", [op.array], ptr)), core.index
        )
    ],
    **dict.fromkeys(
        (kind.name for kind in core.CALLS_OUT), lambda emit, op: call_out(emit, emit.symbols, op)
    ),
    "core.splat": lanes.splat,
    "core.lane": lanes.lane,
    "core.with_lane": lanes.with_lane,
    "core.alloc": lambda emit, op: [emit.new(op.layout, 0, op.length)],
}


def _rule(*names: str) -> Callable[[Rule], Rule]:
    def register(rule: Rule) -> Rule:
        RULES.update(dict.fromkeys(names, rule))
        return rule

    return register


@_rule("core.tag", "core.length", "core.retain", "core.release", "core.thaw", "core.new_tape")
def _call_runtime(emit: Converter, op: Operation) -> Values:
    name = op.name.removeprefix("core.")
    return emit.runtime(name, op.operands, *map(upstream_type, op.result_types))


# Numbers


@_rule("core.print")
def _print(emit: Converter, op: core.PrintOp) -> Values:
    from ....dialects.upstream.vector import PrintOp, PunctuationAttr  # It is slow to import.

    if op.number is not None:
        bare = {"punctuation": PunctuationAttr("no_punctuation")}
        emit.insert(PrintOp.create(operands=[op.number], properties=bare))
    if op.text.data:
        emit.insert(PrintOp.create(properties={"stringLiteral": op.text}))
    return ()


@_rule("core.check")
def _check(emit: Converter, op: core.CheckOp) -> Values:
    """`cf.assert` shows no values, so those that are not constants become question marks."""
    shown = ("?" if (number := constant_of(value)) is None else number for value in op.values)
    emit.require(op.condition, op, op.message.data.format(*shown))
    return ()


def _strong_product(emit: Converter, a: SSAValue, b: SSAValue) -> SSAValue:
    zero = emit.constant(0, a.type)
    counts = emit.apply(arith.AndIOp, emit.compare("une", a, zero), emit.compare("une", b, zero))
    return emit.select(counts, emit.mul(a, b), zero)


@_rule("core.scale")
def _scale(emit: Converter, op: core.ScaleOp) -> Values:
    return [_strong_product(emit, op.lhs, op.rhs)]


@_rule("core.scale_tracked")
def _scale_tracked(emit: Converter, op: core.TrackedScaleOp) -> Values:
    d, partial, type = op.derivative, op.partial, op.result.type
    assert isinstance(type, AnyFloat)
    product, zero = emit.mul(d, partial), emit.constant(0, type)
    is_zero = emit.compare("oeq", product, zero)
    for absorbable, other in zip(op.absorbable, (partial, d), strict=True):
        if absorbable:
            is_zero = emit.apply(arith.OrIOp, is_zero, emit.compare("oeq", other, zero))
    bits = emit.convert(arith.BitcastOp, d, IntegerType(type.bitwidth))
    depends = emit.apply(
        arith.AndIOp,
        emit.compare("ne", bits, emit.constant(0, bits.type)),
        emit.apply(arith.OrIOp, emit.compare("une", partial, zero), op.vanishes),
    )
    return [emit.select(depends, emit.select(is_zero, emit.constant(-0.0, type), product), zero)]


_EXACT = {"add": arith.AddiOp, "sub": arith.SubiOp, "mul": arith.MuliOp}


@_rule("core.fits")
def _fits(emit: Converter, op: core.FitsOp) -> Values:
    """Compare the wrapped result with the one at twice the width."""
    type, operation = op.lhs.type, _EXACT[op.operation.data]
    if isinstance(type, IntegerType):
        widen = partial(emit.convert, arith.ExtSIOp, type=IntegerType(2 * type.bitwidth))
    else:
        widen = partial(emit.convert, arith.IndexCastOp, type=IntegerType(128))
    exact = emit.apply(operation, widen(op.lhs), widen(op.rhs))
    return [emit.compare("eq", exact, widen(emit.apply(operation, op.lhs, op.rhs)))]


@_rule("core.matmul")
def _matmul(emit: Converter, op: core.MatmulOp) -> Values:
    type, (rows, columns, depth) = op.element_type, op.sizes
    multiply = partial(_strong_product, emit) if op.strong else emit.mul

    def place(matrix: core.Matrix, i: SSAValue, j: SSAValue) -> SSAValue:
        steps = emit.add(emit.mul(i, matrix.row_stride), emit.mul(j, matrix.column_stride))
        elements = emit.elements(matrix.object, [type])
        return emit.place(elements, [type], 0, emit.add(matrix.offset, steps))

    def add_term(i: SSAValue, k: SSAValue, j: SSAValue) -> Values:
        term = multiply(emit.load(place(op.lhs, i, k), type), emit.load(place(op.rhs, k, j), type))
        target = place(op.target, i, j)
        emit.store(emit.add(emit.load(target, type), term), target)
        return ()

    def add_row(i: SSAValue) -> Values:
        return emit.for_(depth, (), lambda k: emit.for_(columns, (), partial(add_term, i, k)))

    return emit.for_(rows, (), add_row)


# Objects


@_rule("core.constant")
def _constant(emit: Converter, op: core.ConstantOp) -> Values:
    layout = emit.layouts.number(core.Layout.scalar(op.value.get_element_type()))
    return [emit.constants.address(emit, layout, 0, op.value)]


@_rule("core.record")
def _record(emit: Converter, op: core.RecordOp) -> Values:
    tag = op.tag.value.data
    if not op.values:
        return [emit.constants.address(emit, emit.layouts.number(op.layout), tag, None)]
    record = emit.new(op.layout, tag, emit.index(1))
    for slot, value in enumerate(op.values):
        emit.store(value, emit.place(record, words_of(op.layout), slot))
    return [record]


@_rule("core.append")
def _append(emit: Converter, op: core.AppendOp) -> Values:
    """Concatenate into a new array, even where the runtime would grow the first in place."""
    result = emit.new(core.Layout.scalar(i32), 0, emit.add(op.head_length, op.tail_length))

    def copy(source: SSAValue, start: SSAValue, i: SSAValue) -> Values:
        code = emit.load(emit.place(source, [i32], 0, i), i32)
        emit.store(code, emit.place(result, [i32], 0, emit.add(start, i)))
        return ()

    emit.for_(op.head_length, (), partial(copy, op.head, emit.index(0)))
    emit.for_(op.tail_length, (), partial(copy, op.tail, op.head_length))
    return [result]


def _place(emit: Converter, op: core.AccessOp) -> SSAValue:
    words = words_of(op.layout)
    return emit.place(emit.elements(op.object, words), words, op.position, op.index)


@_rule("core.load")
def _load(emit: Converter, op: core.LoadOp) -> Values:
    return [emit.load(_place(emit, op), op.slot.type)]


@_rule("core.store")
def _store(emit: Converter, op: core.StoreOp) -> Values:
    place = _place(emit, op)
    old = [emit.load(place, ptr)] if core.is_pointer(op.slot.type) and not op.first else []
    emit.store(op.value, place)
    return emit.runtime("release", old) if old else ()


# Walks


def _with_memo(emit: Converter, shared: bool, walk: Callable[[SSAValue], Values]) -> Values:
    if not shared:
        return walk(emit.null())
    (memo,) = emit.runtime("new_memo", (), ptr)
    results = walk(memo)
    emit.runtime("free_memo", [memo])
    return results


@_rule("core.zeros", "core.shared_zeros", "core.clone")
def _copy(emit: Converter, op: Operation) -> Values:
    def walk(memo: SSAValue) -> Values:
        as_twin = emit.boolean(not isinstance(op, core.CloneOp))
        in_lanes = emit.boolean(core.IN_LANES in op.attributes)
        emit.layouts.has_lanes |= core.IN_LANES in op.attributes
        return [
            emit.runtime("copy", [source, as_twin, in_lanes, memo], ptr)[0]
            if upstream_type(source.type) == ptr
            else source
            for source in op.operands
        ]

    return _with_memo(emit, not isinstance(op, core.ZerosOp), walk)


@_rule("core.accumulate")
def _accumulate(emit: Converter, op: core.AccumulateOp) -> Values:
    def walk(memo: SSAValue) -> Values:
        for pair in zip(op.targets, op.sources, strict=True):
            (agree,) = emit.runtime("accumulate", [*pair, memo], i1)
            emit.require(
                agree, op, "a direction or seed has other constructors or sizes than its value"
            )
        return ()

    return _with_memo(emit, bool(op.shared), walk)


# Tapes


@_rule("core.push", "core.pop")
def _tape(emit: Converter, op: core.PushOp | core.PopOp) -> Values:
    words = [value.type for value in op.values]
    if not words:
        return ()
    name = op.name.removeprefix("core.")
    (row,) = emit.runtime(name, [op.tape, emit.size_of(row_type(words))], ptr)
    places = [emit.place(row, words, slot) for slot in range(len(words))]
    if isinstance(op, core.PopOp):
        return [emit.load(*cell, _TAPE_ALIGNMENT) for cell in zip(places, words, strict=True)]
    for cell in zip(op.values, places, strict=True):
        emit.store(*cell, _TAPE_ALIGNMENT)
    return ()
