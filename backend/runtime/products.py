"""Cuts a large matrix product into tiles, which are the chunks of a job.

The longest side is halved again and again. Tiles that share rows and columns but not depth add
into blank matrices, which are then added to the target in order.
"""

from functools import cache, reduce
from math import prod

from ...passes.analysis import work
from ..assembler import Code, Field, Routine, Value, mangle, routine
from . import blas, matmul, symmetric, threads
from .heap import give_back_large, take_large
from .matmul import SIZES, Matrix, Product

_AXES = ("rows", "columns", "depth")
_WORDS = "i1, i64, i64, i64" + ", ptr, i64, i64" * 3
"""The types of `Product.words`."""

# Each tile packs its factors anew, so a narrow one is slow. These are in 1/4096 of a grain.
_LEAST_SIDE, _LEAST_SIDE_OF_HALF, _LEAST_SIDE_WITH_VECTOR = 8, 3, 2

_KERNEL, _GEMM, _PARTIALS = (Field(threads.JOB_SIZE + 8 * n, "ptr") for n in range(3))
_PARTS = [Field(threads.JOB_SIZE + 8 * n, "i64") for n in range(3, 6)]
_PRODUCT = [Field(threads.JOB_SIZE + 8 * n, type) for n, type in enumerate(_WORDS.split(", "), 6)]


def multiply(state: Value, p: Product) -> None:
    """As `matmul.multiply`, with threads and BLAS if the product is large."""
    code, sizes = p.code, [size.known for size in (p.rows, p.columns, p.depth)]
    is_small = None not in sizes and prod(size or 0 for size in sizes) <= work.GRAIN
    if is_small or p.type not in ("float", "double"):
        return matmul.multiply(p)
    kernel = _kernel(p.type, tuple(word.known == 1 for word in p.words()))
    is_large = p.rows * p.columns * p.depth > work.GRAIN
    with code.when(is_large, rarely=True):
        code.unit.require(kernel)
        _multiply_large(p.type)(state, code.address_of(kernel.name), work.GRAIN, *p.words())
    with code.when(~is_large):
        return matmul.multiply(p)


@cache
def _kernel(type: str, are_one: tuple[bool, ...]) -> Routine:
    """Knowing which words are 1 spares a program from compiling kernels that it cannot need."""

    def write(code: Code, *words: Value) -> None:
        known = [
            each.like(1) if is_one else each for each, is_one in zip(words, are_one, strict=True)
        ]
        matmul.multiply(Product.of_words(type, known))

    name = f"tile.{mangle(type)}.{''.join('01'[each] for each in are_one)}"
    return routine(f"{_WORDS} -> void", None, "noinline optnone", name)(write)


@cache
def _multiply_large(type: str) -> Routine:
    def write(code: Code, state: Value, kernel: Value, grain: Value, *words: Value) -> None:
        def in_tiles(part: Product) -> None:
            _multiply_in_tiles(type)(state, kernel, grain, *part.words())

        p = Product.of_words(type, words)
        with code.when(symmetric.is_worth_halving(p) & _has_distinct_cells(p)):
            symmetric.multiply(state, p, in_tiles)
            code.return_()
        in_tiles(p)

    name = f"multiply_large.{mangle(type)}"
    return routine(f"ptr, ptr, i64, {_WORDS} -> void", name, "noinline", name)(write)


@cache
def _multiply_in_tiles(type: str) -> Routine:
    def write(code: Code, state: Value, kernel: Value, grain: Value, *words: Value) -> None:
        p = Product.of_words(type, words)
        with code.when((p.rows < 1) | (p.columns < 1)):
            code.return_()
        parts = _parts(p, grain)
        job = threads.new_job(
            _PRODUCT[-1].offset + 8, _run_tile(type), reduce(Value.__mul__, parts)
        )
        job[_KERNEL], job[_GEMM] = kernel, blas.gemm_for(state, p)
        for field, word in zip((*_PARTS, *_PRODUCT), (*parts, *words), strict=True):
            job[field] = word
        size = (parts[2] - 1) * _partial_size(p)
        with code.when(size > 0):
            job[_PARTIALS] = take_large(state, size, 0)
            code.clear(job[_PARTIALS], size)
        threads.run_job(state, job, threads.available(state), 0)
        with code.when(size > 0):
            _add_partials(p, job, parts[2] - 1)
            give_back_large(state, job[_PARTIALS])

    name = f"multiply_in_tiles.{mangle(type)}"
    return routine(f"ptr, ptr, i64, {_WORDS} -> void", name, "noinline", name)(write)


def _parts(p: Product, grain: Value) -> list[Value]:
    """Into how many parts to cut the rows, the columns and the depth."""
    code, (m, n, k) = p.code, (p.rows, p.columns, p.depth)
    steps = (m * n * k >> 1) + (m * k + k * n + m * n) * 2
    most = _has_distinct_cells(p).select(threads.most_chunks(steps, grain), 1)
    # With a vector, the time goes to reading one matrix, which is best cut between its lines.
    has_vector = m.equals(1) | n.equals(1) | k.equals(1)
    strides = (
        n.equals(1).select(p.lhs.row_stride, p.target.row_stride),
        m.equals(1).select(p.rhs.column_stride, p.target.column_stride),
        m.equals(1).select(p.rhs.row_stride, p.lhs.column_stride),
    )
    lengths = [
        (has_vector & stride.equals(1)).select(length >> 4, length)
        for length, stride in zip((m, n, k >> 1), strides, strict=True)
    ]
    cuts = [code.variable(0) for _ in _AXES]
    with code.count(0, most.count_trailing_zeros()) as round:
        halves = [length >> cut.value + 1 for length, cut in zip(lengths, cuts, strict=True)]
        longest = reduce(lambda a, b: a.intrinsic("smax", b), halves)
        least = round.equals(0).select(code.operand(_LEAST_SIDE_OF_HALF), _LEAST_SIDE)
        least = has_vector.select(code.operand(_LEAST_SIDE_WITH_VECTOR), least) * grain >> 12
        may_cut = ~(longest < least.intrinsic("smax", 1))
        for half, cut in zip(halves, cuts, strict=True):
            is_cut = may_cut & half.equals(longest)
            cut.value, may_cut = cut.value + is_cut.resize("i64", "zext"), may_cut & ~is_cut
    return [code.operand(1) << cut.value for cut in cuts]


def _has_distinct_cells(p: Product) -> Value:
    """The target's rows may overlap, as in the derivative of a sliding window."""
    down, across = (step.intrinsic("smax", -step) for step in p.target[1:])
    return reduce(
        Value.__or__,
        (
            (length.equals(1) | (step > 0)) & (lines.equals(1) | (leap > (length - 1) * step))
            for lines, leap, length, step in (
                (p.rows, down, p.columns, across),
                (p.columns, across, p.rows, down),
            )
        ),
    )


def _partial(p: Product, job: Value, layer: Value) -> Matrix:
    """Where a part of the depth after the first is summed. It has the target's unit stride."""
    by_rows, one = p.target.column_stride.equals(1), p.code.operand(1)
    start = job[_PARTIALS] + (layer - 1) * _partial_size(p)
    return Matrix(start, by_rows.select(p.columns, 1), by_rows.select(one, p.rows))


def _partial_size(p: Product) -> Value:
    return p.rows * p.columns * SIZES[p.type] + 63 & -64


def _add_partials(p: Product, job: Value, count: Value) -> None:
    code, total = p.code, _partial(p, job, p.code.operand(1))
    threads.add_up(total.start, _partial_size(p), _partial_size(p), count, p.type)
    p = p._replace(lhs=total, rhs=total).transposed_unless(p.target.column_stride.equals(1))
    with code.count(0, p.rows) as i, code.count(0, p.columns) as j:
        p.at(p.target, i, j)[p.field()] += p.at(p.lhs, i, j)[p.field()]


@cache
def _run_tile(type: str) -> Routine:
    def write(code: Code, state: Value, job: Value, chunk: Value) -> None:
        p, ranges = Product.of_words(type, [job[field] for field in _PRODUCT]), {}
        layer = chunk.binary("udiv", job[_PARTS[0]] * job[_PARTS[1]])
        pairs = zip(_partial(p, job, layer), p.target, strict=True)
        p = p._replace(target=Matrix(*((layer > 0).select(*pair) for pair in pairs)))
        for axis, parts in zip(_AXES, (job[field] for field in _PARTS), strict=True):
            first, stop = threads.share(getattr(p, axis), parts, chunk.binary("urem", parts))
            ranges[axis], chunk = (first, stop - first), chunk.binary("udiv", parts)
        tile = p.part(**ranges)
        with blas.unless_multiplied(job[_GEMM], tile):
            code.call("void", job[_KERNEL], *tile.words())

    return routine("ptr, ptr, i64 -> void", name=f"run_tile.{mangle(type)}")(write)
