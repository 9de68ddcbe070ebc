"""Translates the `core` ops on objects and tapes to LLVM."""

from collections.abc import Sequence
from contextlib import ExitStack
from itertools import accumulate

from xdsl.dialects.builtin import i32
from xdsl.ir import Attribute, Operation

from ...dialects import core
from ...dialects.rows import element_of, round_up, size_of
from ..assembler import Operand, Routine, Value
from ..layout import IMMORTAL, SLOTS, Kind, descriptor_words
from ..runtime import batches, calls, cycles, graphs, heap, matmul, objects, strings, tapes, threads
from ..runtime import fields as f
from ..state import LARGEST_SMALL
from . import sums
from .function import Function, rule
from .words import llvm_type, load_word, store_word


@rule("core.alloc")
def _alloc(function: Function, op: core.AllocOp, length: Value) -> Value:
    program, code, stride = function.program, function.code, element_of(op.layout).size
    descriptor = code.address_of(program.descriptor(op.layout, Kind.ARRAY))
    array = objects.new_array(function.state, length, stride, descriptor, program.site(op))
    types = {slot.type for slot in op.layout.data}
    if op.uninitialized and not any(map(core.is_pointer, types)):
        return array
    if length.known is None and len(types) == 1 and core.is_float(type := types.pop()):
        only_elements = code.unit.family_tag(f"slot.{llvm_type(type)}")
        threads.clear(
            function.state, array[f.DATA], length * stride, program.site(op), only_elements
        )
    else:
        code.clear(array[f.DATA], length * stride)
    return array


@rule("core.record")
def _record(function: Function, op: core.RecordOp, *values: Value) -> Value:
    program, code, element = function.program, function.code, element_of(op.layout)
    if not values:
        return code.address_of(program.empty_record(op.tag.value.data))
    size = round_up(SLOTS + element.size, 16)
    take = heap.take_large if size > LARGEST_SMALL else heap.take_small
    record = take(function.state, size, program.site(op))
    descriptor = code.address_of(program.descriptor(op.layout, Kind.RECORD))
    objects.write_header(record, op.tag.value.data, descriptor)
    for offset, type, value in zip(element.offsets, op.operand_types, values, strict=True):
        store_word(record, SLOTS + offset, type, value, "slot")
    return record


@rule("core.constant")
def _constant(function: Function, op: core.ConstantOp) -> Value:
    return function.code.address_of(function.program.constant_array(op.value))


@rule("core.tag")
def _tag(function: Function, op: core.TagOp, object: Value) -> Value:
    return object[f.TAG].resize("i64", "zext")


@rule("core.same")
def _same(function: Function, op: core.SameOp, lhs: Value, rhs: Value) -> Value:
    return lhs.compare("eq", rhs)


@rule("core.length")
def _length(function: Function, op: core.LengthOp, array: Value) -> Value:
    return array[f.LENGTH]


def _elements(function: Function, array: Value) -> Value:
    return function.code.load(array, f.DATA, function.group_metadata())


@rule("core.address")
def _address(function: Function, op: core.AddressOp, array: Value) -> Value:
    return function.code.value("i64", f"ptrtoint {_elements(function, array)} to i64")


def _place(function: Function, op: core.AccessOp) -> tuple[Value, int]:
    element, object = function.program.element(op.layout), function[op.object]
    offset = element.offsets[op.position]
    if op.index is None:
        return object, SLOTS + offset
    array = f"getelementptr inbounds [{element.size} x i8], {_elements(function, object)}"
    return function.code.value("ptr", f"{array}, {function[op.index]}"), offset


@rule("core.load")
def _load(function: Function, op: core.LoadOp, *_: Value) -> Value:
    return load_word(*_place(function, op), op.slot.type, "slot", function.access_metadata(op))


@rule("core.peek")
def _peek(function: Function, op: core.PeekOp, object: Value, index: Value | None = None) -> Value:
    code, type = function.code, op.slot.type
    words = descriptor_words(op.layout, Kind.RECORD if index is None else Kind.ARRAY)
    pointers_end = f.POINTERS_END.offset // 8
    result = code.variable(0, llvm_type(type))
    with ExitStack() as conditions:
        conditions.enter_context(code.when(object.differs(0)))
        # Objects whose kinds, sizes and pointers agree can be read alike.
        for position in (0, 1, pointers_end, *range(f.FIRST_LIST, words[pointers_end])):
            word = objects.descriptor_word(object[f.DESCRIPTOR], code.operand(position))
            conditions.enter_context(code.when(word.equals(words[position])))
        if index is not None:
            conditions.enter_context(code.when(index.compare("ult", object[f.LENGTH])))
        result.value = load_word(*_place(function, op), type, "slot")
    if core.is_pointer(type):
        objects.retain(result.value)
    return result.value


@rule("core.store")
def _store(function: Function, op: core.StoreOp, *_: Value) -> None:
    place, type = _place(function, op), op.slot.type
    old = load_word(*place, type, "slot") if core.is_pointer(type) and not op.first else None
    store_word(
        *place,
        type,
        sums.value_to_store(function, op, *place),
        "slot",
        function.access_metadata(op),
    )
    if old:
        with function.code.when(function[op.object][f.COUNT].equals(IMMORTAL), rarely=True):
            function.state[f.ARGUMENTS_HOLD_OBJECTS] = 1
        objects.release(function.state, old)
    if old and type == core.ref and function.program.collects_cycles:
        target, stored, site = function[op.object], function[op.value], function.program.site(op)
        cycles.after_store(function.state, target, stored, site)


@rule("core.thaw")
def _thaw(function: Function, op: core.ThawOp, array: Value) -> list[Value]:
    is_unique, result = array[f.COUNT].equals(1), function.code.variable(array)
    with function.code.when(~is_unique, rarely=True):
        result.value = objects.unshare(function.state, array, function.program.site(op))
    return [result.value, is_unique]


@rule("core.append")
def _append(function: Function, op: core.AppendOp, *operands: Value) -> Value:
    descriptor = function.program.descriptor(core.Layout.scalar(i32), Kind.ARRAY)
    address, site = function.code.address_of(descriptor), function.program.site(op)
    return strings.append(function.state, *operands, address, site)


rule("core.keep")(lambda function, op, pointer: None)
rule("core.retain")(lambda function, op, pointer: objects.retain(pointer))
rule("core.release")(lambda function, op, pointer: objects.release(function.state, pointer))


@rule("core.matmul")
def _matmul(function: Function, op: core.MatmulOp, *_: Value) -> None:
    def matrix(operands: core.Matrix) -> matmul.Matrix:
        array, offset, row_stride, column_stride = (function[each] for each in operands)
        start = _elements(function, array) + offset * size_of(op.element_type)
        return matmul.Matrix(start, row_stride, column_stride)

    rows, columns, depth = (function[size] for size in op.sizes)
    target, lhs, rhs = map(matrix, (op.target, op.lhs, op.rhs))
    type, strong = llvm_type(op.element_type), function.code.operand(bool(op.strong), "i1")
    product = matmul.Product(type, strong, rows, columns, depth, target, lhs, rhs)
    sums.add_product(function, op, product)
    calls.charge(function.state, rows * columns * depth)


rule("core.flush")(lambda function, op: batches.flush(function.state))


# Walks

_COPYING_WALKS = {
    ("core.zeros", False): graphs.zeros,
    ("core.zeros", True): graphs.zeros_in_lanes,
    ("core.shared_zeros", False): graphs.shared_zeros,
    ("core.shared_zeros", True): graphs.shared_zeros_in_lanes,
    ("core.clone", False): graphs.clone,
}
"""By an op's name, and whether it is marked `core.in_lanes`."""


def run_walk(
    function: Function,
    op: Operation,
    walk: Routine,
    firsts: Sequence[Value],
    seconds: Sequence[Value],
    *rest: Operand,
) -> Value:
    pairs = function.code.stack_space(f"[{2 * len(firsts)} x ptr]")
    for position, (first, second) in enumerate(zip(firsts, seconds, strict=True)):
        pair = pairs + position * graphs.PAIR_SIZE
        pair[graphs.FIRST], pair[graphs.SECOND] = first, second
    return walk(function.state, pairs, len(firsts), function.program.site(op), *rest)


@rule("core.zeros", "core.shared_zeros", "core.clone")
def _copy(function: Function, op: Operation, *sources: Value) -> list[Value]:
    places = {n: function.code.stack_space("ptr") for n, s in enumerate(sources) if s.type == "ptr"}
    for place in places.values():
        place[f.POINTER] = 0
    walk = _COPYING_WALKS[op.name, core.IN_LANES in op.attributes]
    run_walk(function, op, walk, [*places.values()], [sources[n] for n in places])
    copies = {n: place[f.POINTER] for n, place in places.items()}
    if function.program.collects_cycles and op.name != "core.zeros":
        cycles.after_copy(function.state, [*copies.values()], function.program.site(op))
    return [copies.get(n, each) for n, each in enumerate(sources)]


@rule("core.accumulate")
def _accumulate(function: Function, op: core.AccumulateOp, *both: Value) -> None:
    walk = graphs.shared_accumulate if op.shared else graphs.accumulate
    run_walk(function, op, walk, both[: len(both) // 2], both[len(both) // 2 :])


@rule("core.numeric")
def _numeric(function: Function, op: core.NumericOp, object: Value) -> Value:
    return run_walk(function, op, graphs.numeric, [object], [object])


@rule("core.magnitude")
def _magnitude(function: Function, op: core.MagnitudeOp, object: Value) -> Value:
    return run_walk(function, op, graphs.magnitude, [object], [object])


@rule("core.reaches")
def _reaches(function: Function, op: core.ReachesOp, root: Value, target: Value) -> Value:
    return run_walk(function, op, graphs.reaches, [root], [target])


# Tapes hold words with no padding between them.


def tape_offsets(op: core.PushOp | core.PopOp) -> list[int]:
    """Where each value of a push or a pop lies, and then their total size."""
    return [0, *accumulate(size_of(value.type) for value in op.values)]


def _cells(op: core.PushOp | core.PopOp) -> list[tuple[int, Attribute]]:
    return list(zip(tape_offsets(op), (value.type for value in op.values), strict=False))


def _reserved(function: Function, op: Operation) -> tuple[Value | None, str]:
    """The address that the loop set aside for a push or a pop, if any, and its metadata."""
    address = function.loops[-1].tape_cells.get(op) if function.loops else None
    return address, function.group_metadata() if address else ""


@rule("core.new_tape")
def _new_tape(function: Function, op: core.NewTapeOp) -> Value:
    return tapes.new_tape(function.state, function.program.site(op))


@rule("core.push")
def _push(function: Function, op: core.PushOp, tape: Value, *values: Value) -> None:
    top, metadata = _reserved(function, op)
    top = top or tapes.extend(function.state, tape, tape_offsets(op)[-1], function.program.site(op))
    for (offset, type), value in zip(_cells(op), values, strict=True):
        store_word(top, offset, type, value, "taped", metadata, alignment=1)


@rule("core.pop")
def _pop(function: Function, op: core.PopOp, tape: Value) -> list[Value]:
    top, metadata = _reserved(function, op)
    top = top or tapes.shrink(tape, tape_offsets(op)[-1])
    return [load_word(top, *cell, "taped", metadata, alignment=1) for cell in _cells(op)]
