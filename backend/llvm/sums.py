"""Translates additions of `f32` derivatives to memory, accumulating long sums in `f64`.

An innermost loop that makes such additions is written twice, so that its plain form costs no more
than a count. `runtime/wide_sums.py` has the mechanism.
"""

from collections.abc import Callable, Iterator
from functools import reduce
from itertools import islice
from typing import NamedTuple

from xdsl.dialects.builtin import f32
from xdsl.ir import Operation, SSAValue

from ...dialects import core
from ...dialects.core import Effect
from ...passes.analysis.sums import is_derivative_sum
from ...passes.optimize.simplify.folding import counted_loop_of
from ...passes.support.structure import (
    Loop,
    definition,
    follows_counter,
    is_fixed,
    is_loop,
    producer,
    walk,
)
from ..assembler import Value
from ..runtime import batches, products, wide_sums
from ..runtime.matmul import Product
from .function import Function


class _Addition(NamedTuple):
    """A store of `old` plus some terms, where `old` is what the cell held."""

    old: SSAValue
    terms: list[tuple[SSAValue, bool]]
    """Each with whether it is subtracted."""


def _addition(store: Operation) -> _Addition | None:
    if not isinstance(store, core.StoreOp) or core.lane_type(store.value.type) != f32:
        return None
    pending = [_Addition(store.value, [])]
    for value, terms in islice(pending, 32):
        if terms and _was_in_cell(value, store):
            return _Addition(value, terms)
        if not isinstance(op := value.owner, Operation):
            continue
        scalar = op.scalar_op() if isinstance(op, core.LanewiseOp) else op
        if is_derivative_sum(scalar):
            (a, b), subtracts = op.operands, scalar.name == "arith.subf"
            pending.append(_Addition(a, [*terms, (b, subtracts)]))
            pending += [] if subtracts else [_Addition(b, [*terms, (a, False)])]
    return None


def counted_array(op: Operation) -> SSAValue | None:
    """The array in whose header an op may count terms."""
    if isinstance(op, core.MatmulOp) and op.element_type == f32:
        return op.target.object
    return op.object if isinstance(op, core.StoreOp) and op.index and _addition(op) else None


def _was_in_cell(value: SSAValue, store: core.StoreOp) -> bool:
    accesses = [definition(value, core.LoadOp), *(use.operation for use in value.uses)]
    place = store.object, store.index, store.position
    return any(
        isinstance(op, core.AccessOp) and (op.object, op.index, op.position) == place
        for op in accesses
    )


def _enclosing_loops(op: Operation, object: SSAValue) -> Iterator[Loop]:
    """Those that do not define `object`, innermost first."""
    while (parent := op.parent_op()) is not None and not parent.is_ancestor(object.owner):
        if is_loop(op := parent):
            yield Loop(op)


def _is_added_to_once(op: Operation, object: SSAValue) -> bool:
    """Whether `op` runs once per object. One that is reused may have had many additions before."""
    if not isinstance(maker := object.owner, Operation) or Effect.REUSE in core.effects_of(maker):
        return False
    is_new = object in core.affected(maker, Effect.ALLOCATE | Effect.COPY)
    return is_new and next(_enclosing_loops(op, object), None) is None


def _stride(function: Function, index: SSAValue, loop: Loop) -> Value | None:
    """How far an index moves at each iteration, if that is always the same."""
    code = function.code
    if index is loop.counter or is_fixed(index, loop):
        return code.operand(int(index is loop.counter))
    op = producer(index, "arith.addi", "arith.subi", "arith.muli", "arith.index_cast")
    if op is None:
        return code.operand(0) if counted_loop_of(index) else None
    if op.name == "arith.muli":
        factor, moving = sorted(op.operands, key=lambda each: not is_fixed(each, loop))
        stride = _stride(function, moving, loop) if is_fixed(factor, loop) else None
        return None if stride is None else stride * function[factor].resize("i64")
    strides = [each for operand in op.operands if (each := _stride(function, operand, loop))]
    if len(strides) < len(op.operands):
        return None
    return reduce(Value.__sub__ if op.name == "arith.subi" else Value.__add__, strides)


def _size(stride: Value) -> Value:
    return stride.intrinsic("smax", -stride)


def is_new_round(
    function: Function, op: Operation, object: SSAValue, index: SSAValue, *run: Value
) -> Value:
    """1, or 0 if the loops around `op` have counted it before and have since moved to other cells.

    If `op` is a loop, `run` is its stride and count. This spares the rows of a large array from
    being taken for many additions to one row.
    """
    code = function.code
    step, count = run or (code.operand(0), code.operand(1))
    is_new = code.operand(1, "i1")
    for loop in islice(_enclosing_loops(op, object), len(function.loops)):
        is_regular = op.parent is loop.body and loop.is_counted
        if not is_regular or (stride := _stride(function, index, loop)) is None:
            break
        inner, outer = _size(step), _size(stride)
        overlaps = outer.equals(0) | (outer < inner * count) & (
            inner < outer * function[loop.count]
        )
        is_first = function[loop.counter].equals(function.first_iterations.get(loop.op, 0))
        is_new, op = is_new & (overlaps | is_first), loop.op
    return is_new.resize("i64", "zext")


def run_loop(function: Function, loop: Loop, count: Value, run: Callable[[], None]) -> None:
    """`run` writes `count` iterations of a counted loop."""
    stores = list(_innermost_additions(function, loop))
    code, tests = function.code, []
    for store in stores:
        assert store.index is not None
        stride, terms = _stride(function, store.index, loop), count.intrinsic("smax", 0)
        if stride is None:
            tests.append(wide_sums.count_terms(function[store.object], terms))
        elif not (follows_counter(store.index, loop) and _is_added_to_once(loop.op, store.object)):
            is_new = is_new_round(function, loop.op, store.object, store.index, stride, terms)
            terms = stride.equals(0).select(terms, 1) * is_new
            tests.append(wide_sums.count_terms(function[store.object], terms))
    function.wide_copies = dict.fromkeys(store.object for store in stores)
    if tests:
        is_long = reduce(Value.__or__, tests)
        with code.when(~is_long):
            run()
        with code.when(is_long):
            site = function.program.site(loop.op)
            for spare, array in enumerate(function.wide_copies):
                copies = wide_sums.wide_copies(function.state, function[array], spare, site)
                function.wide_copies[array] = copies
            run()
    else:
        run()
    function.wide_copies = {}


def _innermost_additions(function: Function, loop: Loop) -> Iterator[core.StoreOp]:
    """If the loop has no other inside, its additions to arrays that outlive it."""
    if any(map(is_loop, islice(walk(loop.op), 1, None))):
        return
    stores = (op for op in walk(loop.op) if isinstance(op, core.StoreOp) and op.index is not None)
    yield from (op for op in stores if is_fixed(op.object, loop) and _addition(op))


def value_to_store(function: Function, store: core.StoreOp, base: Value, offset: int) -> Value:
    """The store's own value, or if that is a long sum, one with less rounding in it."""
    plain, object = function[store.value], function[store.object]
    if (addition := _addition(store)) is None or _is_added_to_once(store, store.object):
        return plain
    copies = function.wide_copies.get(store.object)
    if copies is None and store.object in function.wide_copies:
        return plain
    code, state, address, old = function.code, function.state, base + offset, function[addition.old]
    lanes = core.LANES if isinstance(store.value.type, core.LanesType) else None
    terms = [(function[term], subtracts) for term, subtracts in addition.terms]
    if lanes:
        old, terms = old.splat(lanes), [(each.splat(lanes), sign) for each, sign in terms]
    term = reduce(wide_sums.plus, (-each if subtracts else each for each, subtracts in terms))
    if copies is not None:
        copy = wide_sums.copy_in(copies, object, address)
        total = wide_sums.add_wide(copy, old, term, function.group_metadata())
    else:
        result, site = code.variable(plain), function.program.site(store)

        def add_in_record(cell: Value, old: Value, term: Value, plain: Value) -> Value:
            total = code.variable(plain)
            with code.when(wide_sums.is_small(term, old), rarely=True):
                total.value = wide_sums.add_in_record(state, cell, old, term, site)
            return total.value

        def add_in_array(cell: Value, old: Value, term: Value, plain: Value) -> Value:
            return wide_sums.add_in_array(state, object, cell, old, term, site)

        if store.index is None:
            result.value = _in_each_lane(add_in_record, address, old, term, plain)
        else:
            is_new = is_new_round(function, store, store.object, store.index)
            with code.when(wide_sums.count_terms(object, is_new), rarely=True):
                result.value = _in_each_lane(add_in_array, address, old, term, plain)
        total = result.value
    if store.value.owner.parent is store.parent:
        function[store.value] = total  # The next addition to this cell may start from it.
    return total


def _in_each_lane(add: Callable[..., Value], address: Value, *numbers: Value) -> Value:
    """Apply `add` to the address of a cell and some numbers, or to each lane of them."""
    if numbers[0].type == "float":
        return add(address, *numbers)
    totals = address.code.variable(numbers[0])
    with address.code.count(0, core.LANES) as lane:
        total = add(address + lane * 4, *(each.lane(lane) for each in numbers))
        totals.value = totals.value.with_lane(lane, total)
    return totals.value


def add_product(function: Function, op: core.MatmulOp, product: Product) -> None:
    array, offset = op.target.object, op.target.offset
    is_new = is_new_round(function, op, array, offset) if op.element_type == f32 else 1
    site = function.program.site(op)
    is_shallow = (product.depth.known or wide_sums.MOST_TERMS) < wide_sums.MOST_TERMS
    if core.DEFERRED in op.attributes:
        batches.defer(function.state, function[array], product, site)
    elif is_shallow and _is_added_to_once(op, array):
        products.multiply(function.state, product)
    else:
        wide_sums.add_product(function.state, function[array], product, is_new, site)
