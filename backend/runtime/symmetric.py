"""The product of a matrix and its own transpose, for little over half the work.

Each strip of rows is computed from the diagonal on, and added to the target on both sides of it.
"""

from collections.abc import Callable
from functools import reduce

from ..assembler import Value
from .heap import give_back_large, take_large
from .matmul import SIZES, Matrix, Product

_STRIP = 72
"""A taller strip wastes more below the diagonal, and a shorter one packs its factor more often."""
_MOST_STRIPS = 8
_LEAST_DEPTH = 32
"""With less, to mirror an element costs as much as to compute it."""


def is_worth_halving(p: Product) -> Value:
    tests = [a.equals(b) for a, b in zip(p.lhs, p.rhs.transposed(), strict=True)]
    tests += p.rows > 2 * _STRIP - 1, p.depth > _LEAST_DEPTH - 1
    return reduce(Value.__and__, tests, p.rows.equals(p.columns))


def multiply(state: Value, p: Product, general: Callable[[Product], None]) -> None:
    code, number, one = p.code, p.field(), p.code.operand(1)
    height = (p.rows.binary("udiv", _STRIP * _MOST_STRIPS) + 1) * _STRIP
    memory = take_large(state, height * p.columns * SIZES[p.type] + 63 & -64, 0)
    # The kernel may have been compiled for the target's unit stride.
    by_rows = p.target.column_stride.equals(1)
    with code.count(0, p.rows, height) as first:
        rest = p.rows - first
        strip = p.part(rows=(first, rest.intrinsic("smin", height)), columns=(first, rest))
        sums = Matrix(memory, by_rows.select(rest, 1), by_rows.select(one, strip.rows))
        code.clear(memory, strip.rows * rest * SIZES[p.type])
        general(strip._replace(target=sums))
        with code.count(0, strip.rows) as i, code.count(i, rest, metadata="") as j:
            p.at(strip.target, i, j)[number] += p.at(sums, i, j)[number]
        with code.count(1, rest) as j, code.count(0, j.intrinsic("smin", strip.rows)) as i:
            p.at(strip.target, j, i)[number] += p.at(sums, i, j)[number]
    give_back_large(state, memory)
