"""Constant folding and peephole rewrites, a function per kind of op.

A fold gives the values that replace its op's results, or None. It may insert ops before its op.
Float folds are exact: they keep NaNs, infinities and the sign of zero unless a flag lets them go.
"""

import math
import operator
from collections.abc import Callable

from xdsl.dialects import arith
from xdsl.dialects.builtin import IntegerAttr, f64, i1
from xdsl.ir import BlockArgument, Operation, SSAValue
from xdsl.utils.hints import isa

from ....dialects import core
from ....dialects.numbers import RELATIONS, as_signed, as_unsigned, compare_integers, width_of
from ...support.emitter import Emitter, Values, constant_of
from ...support.structure import Loop, block_of, definition, producer

Fold = Callable[[Operation], Values | None]

FOLDS: dict[str, Fold] = {}


def folds(*names: str) -> Callable[[Fold], Fold]:
    def register(fold: Fold) -> Fold:
        FOLDS.update(dict.fromkeys(names, fold))
        return fold

    return register


def _integer(op: Operation, number: float) -> Values:
    type = op.results[0].type
    return [Emitter.before(op).constant(as_signed(number, type), type)]


# Integers

_INTEGER_OPS: dict[str, tuple[Callable[[int, int], int], int | None, int | None]] = {
    # The operation, its identity on the right and its absorbing element.
    "arith.addi": (operator.add, 0, None),
    "arith.subi": (operator.sub, 0, None),
    "arith.muli": (operator.mul, 1, 0),
    "arith.andi": (operator.and_, -1, 0),
    "arith.ori": (operator.or_, 0, -1),
    "arith.xori": (operator.xor, 0, None),
    "arith.maxsi": (max, None, None),
    "arith.minsi": (min, None, None),
}


@folds(*_INTEGER_OPS)
def _integer_operation(op: Operation) -> Values | None:
    compute, identity, absorbing = _INTEGER_OPS[op.name]
    (a, b), type = op.operands, op.results[0].type
    if op.name != "arith.subi" and constant_of(a) is not None:
        a, b = b, a
    x, y = constant_of(a), constant_of(b)
    if y is None:
        if a is not b or op.name in ("arith.addi", "arith.muli"):
            return None
        return _integer(op, 0) if op.name in ("arith.subi", "arith.xori") else [a]
    if x is not None:
        return _integer(op, compute(as_signed(x, type), as_signed(y, type)))
    if op.name == "arith.maxsi" and y <= 0 and is_never_negative(a):
        return [a]
    return {identity: [a], absorbing: [b]}.get(as_signed(y, type))


@folds("arith.divsi", "arith.divui", "arith.floordivsi", "arith.remsi", "arith.remui")
def _division(op: Operation) -> Values | None:
    x, y = map(constant_of, op.operands)
    remainder = op.name.startswith("arith.rem")
    if y == 1:
        return _integer(op, 0) if remainder else [op.operands[0]]
    if x is None or y is None or x < 0 or y <= 0:
        return None
    return _integer(op, x % y if remainder else x // y)


@folds("arith.mulsi_extended")
def _extended_product(op: Operation) -> Values | None:
    x, y = map(constant_of, op.operands)
    if x is None or y is None:
        return None
    type = op.results[0].type
    product = as_signed(x, type) * as_signed(y, type)
    return [*_integer(op, product), *_integer(op, product >> width_of(type))]


@folds("core.fits")
def _fits(op: Operation) -> Values | None:
    assert isinstance(op, core.FitsOp)
    operation, type = op.operation.data, op.lhs.type
    compute, identity, _ = _INTEGER_OPS[f"arith.{operation}i"]
    x, y = map(constant_of, op.operands)
    if x is not None and y is not None:
        exact = compute(as_signed(x, type), as_signed(y, type))
        return _integer(op, exact == as_signed(exact, type))
    trivial = y in (0, identity) or (operation != "sub" and x in (0, identity))
    return _integer(op, True) if trivial and width_of(type) > 1 else None


@folds("arith.shrsi")
def _shift(op: Operation) -> Values | None:
    x, y = map(constant_of, op.operands)
    type = op.results[0].type
    if x is None or y is None or not 0 <= y < width_of(type):
        return None
    return _integer(op, as_signed(x, type) >> int(y))


@folds("arith.index_cast", "arith.extsi", "arith.trunci", "arith.extui", "arith.index_castui")
def _integer_cast(op: Operation) -> Values | None:
    (source,) = op.operands
    if (number := constant_of(source)) is not None:
        return _integer(
            op, (as_unsigned if op.name.endswith("ui") else as_signed)(number, source.type)
        )
    inner = producer(source, "arith.index_cast")
    target = op.results[0].type
    if inner and inner.operands[0].type == target and width_of(target) <= width_of(source.type):
        return [inner.operands[0]]
    return None


def predicate_of(comparison: Operation) -> str:
    """How an `arith.cmpi` spells its predicate."""
    predicate = comparison.properties["predicate"]
    assert isa(predicate, IntegerAttr)
    return arith.CMPI_COMPARISON_OPERATIONS[predicate.value.data]


def checked_equal(op: Operation) -> Values:
    """The two sizes that `op` checks to be equal, if it does."""
    return sizes_equal_if(op.operands[0]) if op.name == core.CheckOp.name else ()


def sizes_equal_if(condition: SSAValue) -> Values:
    test = producer(condition, "arith.cmpi")
    is_equality = test is not None and predicate_of(test) == "eq"
    return (
        tuple(test.operands) if test and is_equality and test.operands[0].type == core.index else ()
    )


def counted_loop_of(value: SSAValue) -> Loop | None:
    """The loop whose counter `value` is."""
    if isinstance(value, BlockArgument) and value.index == 0:
        owner = value.block.parent_op()
        if owner is not None and owner.name == "scf.for":
            return Loop(owner)
    return None


def _uncast(value: SSAValue) -> SSAValue:
    cast = producer(value, "arith.index_cast")
    same_bits = cast and width_of(value.type) == width_of(cast.operands[0].type)
    return cast.operands[0] if cast and same_bits else value


def is_never_negative(value: SSAValue) -> bool:
    value = _uncast(value)
    if (number := constant_of(value)) is not None:
        return as_signed(number, value.type) >= 0
    if (larger := producer(value, "arith.maxsi")) is not None:
        return any(constant_of(operand) == 0 for operand in larger.operands)
    return bool(counted_loop_of(value) or producer(value, "core.length", "core.tag"))


_OPPOSITES = {"eq": "ne", "slt": "sge", "sle": "sgt", "ult": "uge", "ule": "ugt"}
_OPPOSITES |= {opposite: predicate for predicate, opposite in _OPPOSITES.items()}


@folds("arith.cmpi")
def _comparison(op: Operation) -> Values | None:
    predicate, (a, b) = predicate_of(op), op.operands
    order, x, y = RELATIONS[predicate[-2:]], constant_of(a), constant_of(b)
    if x is not None and y is not None:
        return _integer(op, compare_integers(predicate, x, y, a.type))
    if a is b:
        return _integer(op, order(0, 0))
    if y == 0 and predicate == "eq" and (test := producer(a, "arith.cmpi")):
        return [Emitter.before(op).compare(_OPPOSITES[predicate_of(test)], *test.operands)]
    if y == 0 and predicate in ("slt", "sge") and is_never_negative(a):
        return _integer(op, order(0, 0))
    if (loop := counted_loop_of(_uncast(a))) is not None:
        count = constant_of(loop.count)
        if _uncast(loop.count) is _uncast(b) or (count is not None and y and 0 < count <= y):
            return _integer(op, order(0, 1))
    return None


@folds("arith.select")
def _select(op: Operation) -> Values | None:
    condition, a, b = op.operands
    if (truth := constant_of(condition)) is not None:
        return [a if truth else b]
    if a.type == i1 and (constant_of(a), constant_of(b)) == (1, 0):
        return [condition]
    return [a] if a is b else None


# Floats


def _float(op: Operation, number: float) -> Values | None:
    """`number` as the result, if it was computed in the result's own precision."""
    if op.results[0].type != f64 or not math.isfinite(number):
        return None
    return [Emitter.before(op).constant(number, f64)]


def _ignores_sign_of_zero(op: Operation) -> bool:
    flags = op.properties.get("fastmath")
    return isinstance(flags, arith.FastMathFlagsAttr) and "nsz" in flags.data


def _is_positive_zero(value: SSAValue) -> bool:
    return repr(constant_of(value)) == "0.0"


@folds("arith.addf", "arith.subf")
def _sum(op: Operation) -> Values | None:
    (a, b), sign = op.operands, 1 if op.name == "arith.addf" else -1
    x, y = constant_of(a), constant_of(b)
    if core.TRACKED_SUM in op.attributes:
        kept = [term for term in (a, b) if not _is_positive_zero(term)]
        return kept or [a] if len(kept) < 2 else None
    if x is not None and y is not None:
        return _float(op, x + sign * y)
    if _ignores_sign_of_zero(op) and (y == 0 or (x == 0 and sign == 1)):
        return [a if y == 0 else b]
    if sign == 1 and _ignores_sign_of_zero(op) and (choice := _complementary(a, b)):
        return [Emitter.before(op).select(*choice)]
    if sign == 1 and (negation := producer(b, "arith.negf")) is not None:
        operands = [a, negation.operands[0]]
        difference = arith.SubfOp.create(
            operands=operands, result_types=[a.type], properties=op.properties
        )
        return [Emitter.before(op).value(difference)]
    return None


def _complementary(a: SSAValue, b: SSAValue) -> Values:
    """`c, x, y`, if `a` is `select(c, x, 0)` and `b` is `select(c, 0, y)`, as tangents are."""
    first, second = (producer(each, "arith.select") for each in (a, b))
    if first is None or second is None or first.operands[0] is not second.operands[0]:
        return ()
    zeros = constant_of(first.operands[2]), constant_of(second.operands[1])
    return (*first.operands[:2], second.operands[2]) if zeros == (0, 0) else ()


@folds("arith.mulf", "core.scale")
def _product(op: Operation) -> Values | None:
    a, b = op.operands
    if constant_of(a) is not None:
        a, b = b, a
    x, y = constant_of(a), constant_of(b)
    if y is None or not math.isfinite(y):
        square = op.name == "core.scale" and a is b
        return [Emitter.before(op).mul(a, b)] if square else None
    if y in (1, -1):
        return [a if y == 1 else Emitter.before(op).apply(arith.NegfOp, a)]
    if op.name == "core.scale":
        return [b if y == 0 else Emitter.before(op).mul(a, b)]
    return None if x is None else _float(op, x * y)


@folds("core.scale_tracked")
def _tracked_product(op: Operation) -> Values | None:
    d, partial, _ = op.operands
    return [d] if _is_positive_zero(d) or constant_of(partial) == 1 else None


@folds("arith.divf")
def _quotient(op: Operation) -> Values | None:
    x, y = map(constant_of, op.operands)
    if y == 1:
        return [op.operands[0]]
    return _float(op, x / y) if x is not None and y else None


@folds("arith.negf")
def _negation(op: Operation) -> Values | None:
    if (inner := producer(op.operands[0], "arith.negf")) is not None:
        return [inner.operands[0]]
    x = constant_of(op.operands[0])
    return None if x is None else _float(op, -x)


@folds("arith.sitofp")
def _to_float(op: Operation) -> Values | None:
    x = constant_of(op.operands[0])
    return None if x is None else _float(op, float(as_signed(x, op.operands[0].type)))


@folds("core.round")
def _round(op: Operation) -> Values | None:
    inner = producer(op.operands[0], op.name)
    return op.operands if inner is not None and inner.properties == op.properties else None


@folds("ad.stop_gradient")
def _stop_gradient(op: Operation) -> Values | None:
    """Memory that was stopped once may since have been given floats that vary."""
    (source,) = op.operands
    is_stopped = core.is_float(source.type) and producer(source, op.name)
    return [source] if is_stopped or producer(source, "arith.constant", "core.null") else None


# Objects


def unfrozen(object: SSAValue) -> SSAValue:
    freeze = producer(object, "core.freeze")
    return object if freeze is None else freeze.operands[0]


@folds("core.check")
def _check(op: Operation) -> Values | None:
    return [] if constant_of(op.operands[0]) == 1 else None


@folds("core.tag")
def _tag(op: Operation) -> Values | None:
    record = definition(op.operands[0], core.RecordOp)
    return None if record is None else _integer(op, record.tag.value.data)


@folds("core.length")
def _length(op: Operation) -> Values | None:
    array = op.operands[0]
    while alias := producer(array, "core.freeze", "ad.stop_gradient"):
        array = alias.operands[0]
    allocation = producer(array, "core.alloc")
    return None if allocation is None else [allocation.operands[0]]


@folds("core.load")
def _load(op: Operation) -> Values | None:
    """In an arm that never runs, a load may be of another constructor's layout."""
    assert isinstance(op, core.LoadOp)
    record = definition(op.object, core.RecordOp)
    if record is None or not op.frozen or record.layout != op.layout:
        return None
    return [record.values[op.position]]


@folds("core.thaw")
def _thaw(op: Operation) -> Values | None:
    """Fold a thaw of an array that was frozen for nothing else."""
    frozen, reused = op.operands[0], op.results[1]
    freeze = producer(frozen, "core.freeze")
    if freeze is None or not frozen.has_one_use() or reused.first_use is not None:
        return None
    array = freeze.operands[0]
    if not (producer(array, "core.alloc", "core.thaw") and block_of(array) is op.parent):
        return None
    return [array, reused]
