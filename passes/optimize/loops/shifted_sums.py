"""Loop fission for the reverse of an expression on slices that are shifted by a dynamic distance.

    for i in 0..n { t = f(i); d[i] -= t; d[i + k] += t }

    for i in 0..n { t = f(i); d[i] -= t; terms[i] = t }
    for i in 0..n { d[i + k] += terms[i] }

An iteration of the first loop may read what the last one wrote. The other two can be vectorised.
Where the distance is a constant, `stencils.py` does better, and needs no buffer.
"""

from collections import Counter, defaultdict
from itertools import combinations
from typing import NamedTuple

from xdsl.dialects import arith
from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import InsertPoint

from ....dialects import core
from ....dialects.core import is_arithmetic
from ....dialects.reachability import reachable
from ....dialects.symbols import Symbols
from ...analysis.effects import may_alias
from ...analysis.sums import is_derivative_sum
from ...manager import core_pass
from ...support.emitter import Emitter, Values, constant_of
from ...support.structure import (
    Loop,
    body_ops,
    copy_op,
    definition,
    erase,
    follows_counter,
    is_fixed,
    walk,
)
from ..simplify.folding import counted_loop_of, sizes_equal_if
from .polynomials import Expansion, Polynomial

_FEWEST_ITERATIONS = 16
_MOST_BANDS = 8
_DEEPEST_INDEX = 8


class _Addition(NamedTuple):
    """`array[place] += term`, where nothing else uses the old value or the new."""

    load: core.LoadOp
    total: Operation
    store: core.StoreOp
    place: SSAValue
    term: SSAValue


@core_pass
def split_shifted_sums(symbols: Symbols) -> None:
    """Gives each addition to a shifted element of one array a loop of its own, so all vectorise."""
    for loop in [Loop(op) for op in walk(symbols.module) if op.name == "scf.for"]:
        if _may_vectorise(loop):
            _split(loop)


def _may_vectorise(loop: Loop) -> bool:
    count = constant_of(loop.count)
    if count is not None and count < _FEWEST_ITERATIONS:
        return False
    return loop.op.attributes.keys().isdisjoint((core.COLD, core.PARALLEL)) and all(
        is_arithmetic(op) or isinstance(op, core.LoadOp | core.StoreOp)
        for op in body_ops(loop.body)
    )


def _split(loop: Loop) -> None:
    ops = body_ops(loop.body)
    additions = [each for op in ops if (each := _addition(op, loop))]
    by_array: defaultdict[SSAValue, list[_Addition]] = defaultdict(list)
    for each in additions:
        by_array[each.store.object].append(each)
    commuting = {op for each in additions for op in each[:3]}
    accesses = [op for op in ops if isinstance(op, core.AccessOp) and op not in commuting]

    def may_wait(addition: _Addition) -> bool:
        """In an independent loop, only a later access of the same iteration could tell."""
        start = ops.index(addition.load) if core.INDEPENDENT in loop.op.attributes else 0
        later = set(ops[start:])
        return not any(
            op in later and may_alias(op.object, addition.store.object)
            for op in accesses
            if not (isinstance(op, core.LoadOp) and op.frozen)
        )

    buffers: dict[SSAValue, SSAValue] = {}
    for first, *others in by_array.values():
        pairs = combinations([first, *others], 2)
        if all(_are_shifted(*pair, loop) for pair in pairs) and all(map(may_wait, others)):
            for each in others:
                _postpone(each, loop, buffers)


def _addition(store: Operation, loop: Loop) -> _Addition | None:
    if not isinstance(store, core.StoreOp) or store.index is None or len(store.layout.data) > 1:
        return None
    total = store.value.owner
    if not (
        isinstance(total, Operation)
        and is_derivative_sum(total)
        and core.is_float(store.value.type)
    ):
        return None
    load = definition(total.operands[0], core.LoadOp)
    if load is None or (load.object, load.index) != (store.object, store.index):
        return None
    if (load.next_op, total.next_op) != (total, store):
        return None
    is_private = load.result.has_one_use() and store.value.has_one_use()
    if is_private and is_fixed(store.object, loop) and follows_counter(store.index, loop):
        return _Addition(load, total, store, store.index, total.operands[1])
    return None


def _are_shifted(a: _Addition, b: _Addition, loop: Loop) -> bool:
    """Whether two additions sweep runs that may overlap, at a distance that is not a constant."""
    if _variables(a.place) != _variables(b.place):
        return False
    expansion = Expansion(dict.fromkeys(_compared_sizes(loop.count), loop.count))
    first, second, count = (expansion.of(x, _DEEPEST_INDEX) for x in (a.place, b.place, loop.count))
    distance, bands = second - first, range(-_MOST_BANDS, _MOST_BANDS + 1)
    is_whole_runs = any(distance == count * Polynomial.constant(band) for band in bands)
    return bool(distance.variables) and not (is_whole_runs or _is_multiple(distance, count))


def _compared_sizes(size: SSAValue) -> list[SSAValue]:
    """The sizes that the program somewhere requires to equal this one."""
    tests = (result for use in size.uses for result in use.operation.results)
    return [other for test in tests for other in sizes_equal_if(test)]


def _is_multiple(distance: Polynomial, count: Polynomial) -> bool:
    """Whether `count` is a product of sizes that divides each term, as a row does a stride."""
    if len(count.terms) != 1 or count.terms[0][1] != 1 or not count.variables:
        return False
    return all(Counter(count.terms[0][0]) <= Counter(monomial) for monomial, _ in distance.terms)


def _variables(index: SSAValue) -> set[SSAValue]:
    """The counters and loaded values from which an index is computed."""
    sources = reachable([index], _arithmetic_operands)
    return {each for each in sources if counted_loop_of(each) or definition(each, core.LoadOp)}


def _arithmetic_operands(value: SSAValue) -> Values:
    op = value.owner
    return op.operands if isinstance(op, Operation) and is_arithmetic(op) else ()


def _postpone(addition: _Addition, loop: Loop, buffers: dict[SSAValue, SSAValue]) -> None:
    """`buffers` has the arrays that hold the terms of the loop so far."""
    load, total, store, index, term = addition
    layout = core.Layout.scalar(term.type)
    if term not in buffers:
        emit = Emitter.before(loop.op)
        length = emit.apply(arith.MaxSIOp, loop.count, emit.index(0))
        buffers[term] = emit.value(core.AllocOp(length, layout, uninitialized=True), "terms")
        Emitter.before(store).insert(
            core.StoreOp(term, buffers[term], loop.counter, layout, first=True)
        )
    steps = {each.owner for each in reachable([index], _arithmetic_operands)}
    emit = Emitter(InsertPoint.after(loop.op), store.location)

    def add(counter: SSAValue) -> Values:
        copies = {loop.counter: counter}
        for op in (op for op in body_ops(loop.body) if op in steps):
            emit.insert(copy_op(op, copies))
        copies[term] = emit.value(core.LoadOp(buffers[term], counter, layout))
        for op in (load, total, store):
            emit.insert(copy_op(op, copies))
        return ()

    emit.for_(loop.count, (), add, independent=True)
    for op in (store, total, load):
        erase(op)
