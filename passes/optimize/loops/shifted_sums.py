"""Loop fission for the reverse of an expression on slices that are shifted by a dynamic distance.

    for i in 0..n { t = f(i); d[i] -= t; d[i + k] += t }

    for i in 0..n { t = f(i); d[i] -= t; terms[i] = t }
    for i in 0..n { d[i + k] += terms[i] }

An iteration of the first loop may read what the last one wrote. The other two can be vectorised.
Where the distance is a constant, `stencils.py` does better, and needs no buffer.
"""

from collections import Counter, defaultdict
from itertools import combinations

from xdsl.dialects import arith
from xdsl.ir import Operation, SSAValue
from xdsl.rewriter import InsertPoint

from ....dialects import core
from ....dialects.core import is_arithmetic
from ....dialects.reachability import reachable
from ....dialects.symbols import Symbols
from ...manager import core_pass
from ...support.emitter import Emitter, Values, constant_of
from ...support.structure import (
    Loop,
    body_ops,
    copy_op,
    definition,
    follows_counter,
    walk,
)
from ..simplify.folding import counted_loop_of, sizes_equal_if
from .additions import Addition, additions_in, is_straight_line, may_wait
from .polynomials import Expansion, Polynomial

_FEWEST_ITERATIONS = 16
_MOST_BANDS = 8
_DEEPEST_INDEX = 8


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
    return is_straight_line(loop)


def _split(loop: Loop) -> None:
    additions = additions_in(loop)
    by_array: defaultdict[SSAValue, list[Addition]] = defaultdict(list)
    for each in additions:
        if follows_counter(each.place, loop):
            by_array[each.store.object].append(each)
    buffers: dict[SSAValue, SSAValue] = {}
    for first, *others in by_array.values():
        pairs = combinations([first, *others], 2)
        are_shifted = all(_are_shifted(*pair, loop) for pair in pairs)
        if are_shifted and all(may_wait(each, additions, loop) for each in others):
            for each in others:
                _postpone(each, loop, buffers)


def _are_shifted(a: Addition, b: Addition, loop: Loop) -> bool:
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


def _postpone(addition: Addition, loop: Loop, buffers: dict[SSAValue, SSAValue]) -> None:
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
    addition.erase()
