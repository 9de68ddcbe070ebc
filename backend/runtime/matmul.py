"""Matrix products: `multiply` picks a kernel by sizes and strides.

A kernel sums a tile of the product in registers before it adds the tile to the target. A `strong`
product differs from a plain one only where the plain one is NaN, so a kernel looks for NaN once
per tile, and in that rare case leaves the tile to the plain loops, which take care.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache, partial, reduce
from math import prod
from typing import NamedTuple

from ..assembler import Code, Field, Operand, Routine, Value, mangle, routine

SIZES = {"float": 4, "double": 8, "x86_fp80": 16}
_FLAGS = "reassoc contract nsz"
_LARGEST_INLINE = 64
"""Products with no more multiplications than this are unrolled in place."""
_SUMS_IN_FLIGHT = 8
_FITS_IN_CACHE, _FITS_IN_LAST_CACHE = 1 << 15, 1 << 21
_STREAMS = 8
"""The processor prefetches this many rows of a large matrix side by side."""
_FEW_SUMS, _SHORT_DEPTHS = 12, (2, 3, 4)
"""Such a product is done before a vector kernel would have packed its panel."""
_SHALLOW_REGISTERS, _SHALLOW_ROWS = 2, 16
_PANEL_DEPTH = 256
_FEW_ROWS = 48
"""Fewer rows do not read a panel often enough to repay copying it."""
_SHALLOW_DOTS = 31
"""Dot products no longer than this spend too much of their time adding up their lanes."""


def scale(a: Value, b: Value, flags: str = "") -> Value:
    """`core.scale`."""
    return (a.differs(0) & b.differs(0)).select(a.binary(f"fmul {flags}", b), 0)


class Matrix(NamedTuple):
    start: Value
    row_stride: Value
    column_stride: Value

    def transposed(self) -> "Matrix":
        return Matrix(self.start, self.column_stride, self.row_stride)


class Product(NamedTuple):
    """`target += lhs @ rhs`, where `type` is that of an element."""

    type: str
    strong: Value
    rows: Value
    columns: Value
    depth: Value
    target: Matrix
    lhs: Matrix
    rhs: Matrix

    @property
    def code(self) -> Code:
        return self.strong.code

    @property
    def lanes(self) -> int:
        """How many elements fill a register."""
        return self.code.unit.target.vector_bytes // SIZES[self.type]

    def transposed(self) -> "Product":
        matrices = (each.transposed() for each in (self.target, self.rhs, self.lhs))
        return Product(self.type, self.strong, self.columns, self.rows, self.depth, *matrices)

    def words(self) -> list[Value]:
        return [
            self.strong,
            self.rows,
            self.columns,
            self.depth,
            *self.target,
            *self.lhs,
            *self.rhs,
        ]

    @classmethod
    def of_words(cls, type: str, words: Sequence[Value]) -> "Product":
        strong, rows, columns, depth = words[:4]
        target, lhs, rhs = (Matrix(*words[start : start + 3]) for start in (4, 7, 10))
        return cls(type, strong, rows, columns, depth, target, lhs, rhs)

    def transposed_unless(self, condition: Value) -> "Product":
        words = map(condition.select, self.words(), self.transposed().words())
        return Product.of_words(self.type, list(words))

    def at(self, matrix: Matrix, row: Operand, column: Operand) -> Value:
        distance = matrix.row_stride * row + matrix.column_stride * column
        return matrix.start + distance * SIZES[self.type]

    def part(self, **ranges: tuple[Value, Operand]) -> "Product":
        """The product over some `rows`, `columns` or `depth`, each a start and a count."""
        i, j, k = (ranges.get(axis, (0,))[0] for axis in ("rows", "columns", "depth"))
        return self._replace(
            target=self.target._replace(start=self.at(self.target, i, j)),
            lhs=self.lhs._replace(start=self.at(self.lhs, i, k)),
            rhs=self.rhs._replace(start=self.at(self.rhs, k, j)),
            **{axis: self.code.operand(count) for axis, (_, count) in ranges.items()},
        )

    def field(self, lanes: int | None = None) -> Field:
        type = f"<{lanes} x {self.type}>" if lanes else self.type
        return Field(0, type, f"slot.{self.type}", min(SIZES[self.type], 8))


_Kernel = Callable[[Product], None]
_Form = tuple[_Kernel, Product, Sequence[Value]]
"""A kernel and its product, with the sizes and strides that must be 1 for it to apply."""


def multiply(product: Product) -> None:
    sizes = [size.known for size in (product.rows, product.columns, product.depth)]
    if None not in sizes and prod(size or 0 for size in sizes) <= _LARGEST_INLINE:
        return _plain(product, metadata="")
    if product.type == "x86_fp80":
        return _call(_plain, product)
    if 1 not in sizes:
        return _call(_any_shape, product)
    return _dispatch(product, _vector_forms(product), otherwise=_plain)


def _vector_forms(product: Product) -> list[_Form]:
    sides = (product, product.transposed())
    return [
        *((_dots, p, (p.columns, p.lhs.column_stride, p.rhs.row_stride, p.rows)) for p in sides),
        *(
            (_dots, p, (p.columns, p.lhs.column_stride, p.rhs.row_stride, p.target.row_stride))
            for p in sides
        ),
        *((_axpys, p, (p.rows, p.rhs.column_stride, p.target.column_stride)) for p in sides),
        *((_rank_one, p, (p.depth, p.rhs.column_stride, p.target.column_stride)) for p in sides),
    ]


def _any_shape(product: Product) -> None:
    code = product.code
    with code.when(product.rows.equals(product.depth) & product.columns.equals(product.depth)):
        for side in _SHORT_DEPTHS:
            with code.when(product.depth.equals(side)):
                _small_square(product, side)
                code.return_()
    with code.when(~(product.rows * product.columns > _FEW_SUMS)):
        for depth in _SHORT_DEPTHS:
            with code.when(product.depth.equals(depth)):
                _plain(product._replace(depth=code.operand(depth)))
                code.return_()
    is_shallow = ~product.strong & ~(product.depth > _SHORT_DEPTHS[-1]) & (product.depth > 1)
    has_whole_strips = product.target.column_stride.equals(1) & product.rhs.column_stride.equals(1)
    width = _SHALLOW_REGISTERS * product.lanes
    strips = (is_shallow & has_whole_strips).select(product.columns & -width, 0)
    with code.when(strips > 0):
        _call(_shallow, product._replace(columns=strips))
        with code.when(strips.equals(product.columns)):
            code.return_()
    product = product.part(columns=(strips, product.columns - strips))
    for side in product, product.transposed():
        has_dense_depth = side.lhs.column_stride.equals(1) & side.rhs.row_stride.equals(1)
        is_thin = (side.rows > 1) & (side.rows < _FEW_ROWS) & (side.depth > _SHALLOW_DOTS)
        with code.when(has_dense_depth & is_thin & side.target.column_stride.equals(1)):
            _call(_thin_dots, side)
            code.return_()
    general = ((_packed, p, (p.target.column_stride,)) for p in (product, product.transposed()))
    _dispatch(product, [*_vector_forms(product), *general], otherwise=_scattered)


def _dispatch(product: Product, forms: Sequence[_Form], otherwise: _Kernel) -> None:
    for kernel, side, units in forms:
        if all(unit.known == 1 for unit in units):
            return _call(kernel, side)
    code = product.code
    done = code.label()
    for kernel, side, units in forms:
        if all(unit.known in (1, None) for unit in units):
            with code.when(reduce(Value.__and__, (unit.equals(1) for unit in units))):
                _call(kernel, side)
                code.jump(done)
    _call(otherwise, product)
    return code.start_block(done)


def _call(kernel: _Kernel, p: Product) -> None:
    arguments = p.strong, p.rows, p.columns, p.depth, *p.target, *p.lhs, *p.rhs
    only_elements = p.code.unit.family_tag(f"slot.{p.type}")
    _routine(kernel, p.type)(*arguments, suffix=only_elements)


@cache
def _routine(kernel: _Kernel, type: str) -> Routine:
    def write(code: Code, strong: Value, m: Value, n: Value, k: Value, *rest: Value) -> None:
        target, lhs, rhs = (Matrix(*rest[start : start + 3]) for start in (0, 3, 6))
        with code.when((m > 0) & (n > 0) & (k > 0)):
            kernel(Product(type, strong, m, n, k, target, lhs, rhs))

    name = f"matmul{kernel.__name__}.{mangle(type)}"
    signature = "i1, i64, i64, i64" + ", ptr, i64, i64" * 3 + " -> void"
    return routine(signature, name, "memory(argmem: readwrite)", name)(write)


def _plain(p: Product, metadata: str | None = None) -> None:
    code, number = p.code, p.field()
    with code.count(0, p.rows, 1, metadata) as i, code.count(0, p.columns, 1, metadata) as j:
        total = code.variable(-0.0, p.type)
        with code.count(0, p.depth, 1, "" if p.depth.known else metadata) as k:
            a, b = p.at(p.lhs, i, k)[number], p.at(p.rhs, k, j)[number]
            term = p.strong.select(scale(a, b), a.binary(f"fmul {_FLAGS}", b))
            total.value = total.value.binary(f"fadd {_FLAGS}", term)
        p.at(p.target, i, j)[number] += total.value


def _small_square(p: Product, side: int) -> None:
    """With no loops, since meshes and rigid bodies multiply whole stacks of such matrices."""
    number, steps = p.field(), range(side)
    lhs, rhs = ([[p.at(m, i, j)[number] for j in steps] for i in steps] for m in (p.lhs, p.rhs))
    sums = {(i, j): lhs[i][0] * rhs[0][j] for i in steps for j in steps}
    for k in steps[1:]:
        sums = {(i, j): lhs[i][k].intrinsic("fmuladd", rhs[k][j], s) for (i, j), s in sums.items()}
    with p.code.when(p.strong, rarely=True):
        nans = (total.compare("uno", total) for total in sums.values())
        with p.code.when(reduce(Value.__or__, nans)):
            _call(_plain, p)
            p.code.return_()
    for (i, j), total in sums.items():
        p.at(p.target, i, j)[number] += total


# Vectors may be several registers wide; LLVM splits them.


def _lanes_of(vector: Value) -> tuple[int, str]:
    lanes, element = vector.type[1:-1].split(" x ")
    return int(lanes), element


def _shuffle(a: Value, b: Value, picks: Sequence[int]) -> Value:
    mask = f"<{len(picks)} x i32> <{', '.join(f'i32 {pick}' for pick in picks)}>"
    return a.code.value(f"<{len(picks)} x {_lanes_of(a)[1]}>", f"shufflevector {a}, {b}, {mask}")


def _load(p: Product, address: Value, lanes: int, count: Value | None = None) -> Value:
    """Load a vector. Lanes from `count` on are zero, and their memory is not touched."""
    code, type = p.code, p.field(lanes).type
    if count is None:
        return address[p.field(lanes)]
    name = f"llvm.masked.load.{mangle(type)}.p0"
    return code.call(type, name, address, _mask(p, lanes, count), code.operand(0, type))


def _store_lanes(p: Product, address: Value, vector: Value, count: Value) -> None:
    """Store the first `count` lanes of a vector."""
    name, mask = (
        f"llvm.masked.store.{mangle(vector.type)}.p0",
        _mask(p, _lanes_of(vector)[0], count),
    )
    p.code.call("void", name, vector, address, mask)


def _mask(p: Product, lanes: int, count: Value) -> Value:
    integer = f"i{8 * SIZES[p.type]}"
    steps = ", ".join(f"{integer} {lane}" for lane in range(lanes))
    test = f"icmp sgt {count.resize(integer).splat(lanes)}, <{steps}>"
    return p.code.value(f"<{lanes} x i1>", test)


def _transposed(vectors: Sequence[Value]) -> Sequence[Value]:
    """The columns of a square of vectors. Each step swaps the corners of ever larger squares."""
    rows, lanes, distance = list(vectors), len(vectors), 1
    while distance < lanes:
        low = [lane + (lanes - distance) * bool(lane & distance) for lane in range(lanes)]
        high = [pick + distance for pick in low]
        for row in (row for row in range(lanes) if not row & distance):
            a, b = rows[row], rows[row + distance]
            rows[row], rows[row + distance] = _shuffle(a, b, low), _shuffle(a, b, high)
        distance *= 2
    return rows


def _sum_lanes(vectors: Sequence[Value]) -> Value:
    """A vector of the sums of some vectors, whose number is a power of two."""
    count, (lanes, _), distance = len(vectors), _lanes_of(vectors[0]), 1
    # Each step adds lanes a distance apart, and merges two vectors. Near lanes are cheap to swap.
    while distance < lanes:
        pairs = list(zip(vectors[::2], vectors[1::2], strict=False)) or [(vectors[0], vectors[0])]
        kept = [lane + lanes * bool(lane & distance) for lane in range(lanes)]
        swapped = [lane ^ distance for lane in kept]
        vectors = [_shuffle(a, b, kept) + _shuffle(a, b, swapped) for a, b in pairs]
        distance *= 2
    while len(vectors) > 1:
        lanes *= 2
        pairs = zip(vectors[::2], vectors[1::2], strict=True)
        vectors = [_shuffle(a, b, range(lanes)) for a, b in pairs]
    return _shuffle(vectors[0], vectors[0], range(count))


@contextmanager
def _unless_strong_nan(p: Product, sums: Sequence[Value]) -> Iterator[None]:
    """Run the body, unless the product is strong and a sum is NaN."""
    code, total = p.code, reduce(Value.__add__, sums)
    while (lanes := _lanes_of(total)[0]) > p.lanes:
        halves = range(lanes // 2), range(lanes // 2, lanes)
        total = _shuffle(total, total, halves[0]) + _shuffle(total, total, halves[1])
    nans = code.value(f"<{lanes} x i1>", f"fcmp uno {total}, {total.name}")
    is_strong_nan = p.strong & nans.cast("bitcast", f"i{lanes}").differs(0)
    with code.when(is_strong_nan, rarely=True):
        _call(_plain, p)
    with code.when(~is_strong_nan):
        yield


def _strips(
    p: Product, axis: str, widths: Sequence[int], body: Callable[[Product, int], None]
) -> Product:
    """Cover an axis with strips, widest first, and give what is left over."""
    code, size = p.code, getattr(p, axis)
    done = code.operand(0)
    for width in widths:
        end = size - (size - done).binary("urem", width)
        with code.count(done, end, width) as start:
            body(p.part(**{axis: (start, width)}), width)
        done = end
    return p.part(**{axis: (done, size - done)})


def _unless_rows_overlap(
    p: Product, heights: Sequence[int], body: Callable[[Product, int], None]
) -> Product:
    """As `_strips` of rows, but all are left over if the target's rows share elements."""
    step, zero = p.target.row_stride, p.code.operand(0)
    count = (step.intrinsic("smax", -step) < p.columns).select(zero, p.rows)
    done = count - _strips(p.part(rows=(zero, count)), "rows", heights, body).rows
    return p.part(rows=(done, p.rows - done))


@contextmanager
def _blocks(p: Product, **limits: Operand) -> Iterator[Product]:
    """Loop over parts that are no larger than the limits."""
    with ExitStack() as loops:
        for axis, limit in limits.items():
            size = getattr(p, axis)
            start = loops.enter_context(p.code.count(0, size, limit))
            p = p.part(**{axis: (start, (size - start).intrinsic("smin", limit))})
        yield p


def _with_unit_columns(matrix: Matrix) -> Matrix:
    return matrix._replace(column_stride=matrix.start.code.operand(1))


def _dots(p: Product) -> None:
    """A matrix times a column, as one dot product per row."""
    one = p.code.operand(1)
    p = p._replace(columns=one, lhs=_with_unit_columns(p.lhs), rhs=Matrix(p.rhs.start, one, one))

    def strip(p: Product, rows: int) -> None:
        _dot_tile(p.transposed(), 1, rows, p.lanes * (2 if rows == 1 else 1))

    _strips(p, "rows", (8, 4, 1), strip)


def _thin_dots(p: Product) -> None:
    """A few rows times a matrix whose columns are dense. It is read once, and not copied."""
    one = p.code.operand(1)
    target, lhs = map(_with_unit_columns, (p.target, p.lhs))
    p = p._replace(target=target, lhs=lhs, rhs=p.rhs._replace(row_stride=one))
    heights = (6, 2, 1) if p.code.unit.target.vector_bytes == 64 else (3, 2, 1)

    def strip(p: Product, columns: int) -> None:
        tile = partial(_dot_tile, columns=columns, lanes=p.lanes)
        _strips(_unless_rows_overlap(p, heights[:-1], tile), "rows", (1,), tile)

    _strips(p, "columns", (4, 1), strip)


def _dot_tile(p: Product, rows: int, columns: int, lanes: int) -> None:
    """A product of that many rows and columns, whose factors are dense along the depth."""
    code = p.code
    sums = [[code.variable(0, p.field(lanes).type) for _ in range(columns)] for _ in range(rows)]

    def add(k: Value, count: Value | None = None) -> None:
        xs = [_load(p, p.at(p.lhs, row, k), lanes, count) for row in range(rows)]
        for column in range(columns):
            a = _load(p, p.at(p.rhs, k, column), lanes, count)
            for x, totals in zip(xs, sums, strict=True):
                totals[column].value = a.intrinsic("fmuladd", x, totals[column].value)

    whole = p.depth & -lanes
    with code.count(0, whole, lanes) as k:
        add(k)
    with code.when(whole < p.depth):
        add(whole, p.depth - whole)
    results = [_sum_lanes([total.value for total in totals]) for totals in sums]
    with _unless_strong_nan(p, results):
        for row, result in enumerate(results):
            p.at(p.target, row, 0)[p.field(columns)] += result


def _tile(p: Product, rows: int, lanes: int, masked: bool = False) -> None:
    """A product of that many rows and at most `lanes` columns, which are contiguous.

    The rows of the target must not overlap.
    """
    code, vector = p.code, p.field(lanes)
    # A small tile keeps several sums, so that one addition need not wait for the last.
    ways = 1 if masked or rows > 1 else min(_SUMS_IN_FLIGHT * p.lanes // lanes, 4)
    variables = [[code.variable(0, vector.type) for _ in range(rows)] for _ in range(ways)]

    def add(k: Value, way: int) -> None:
        b = _load(p, p.at(p.rhs, k, 0), lanes, p.columns if masked else None)
        for row, total in enumerate(variables[way]):
            a = p.at(p.lhs, row, k)[p.field()].splat(lanes)
            total.value = a.intrinsic("fmuladd", b, total.value)

    whole = p.depth & -ways
    with code.count(0, whole, ways) as k:
        for way in range(ways):
            add(k + way, way)
    with code.count(whole, p.depth) as k:
        add(k, 0)
    sums = [reduce(Value.__add__, (way[row].value for way in variables)) for row in range(rows)]
    with _unless_strong_nan(p, sums):
        with code.when(p.columns.equals(lanes)):
            for row, total in enumerate(sums):
                p.at(p.target, row, 0)[vector] += total
        with code.when(p.columns.differs(lanes)):
            # A load would have to wait for a masked store beside it, so all the loads go first.
            places = [p.at(p.target, row, 0) for row in range(rows)]
            olds = [_load(p, place, lanes, p.columns) for place in places]
            for place, old, total in zip(places, olds, sums, strict=True):
                _store_lanes(p, place, old + total, p.columns)


def _scratch(p: Product, rows: int, columns: int) -> Matrix:
    start = p.code.stack_space(f"[{rows * columns} x {p.type}]", ", align 64")
    return Matrix(start, p.code.operand(columns), p.code.operand(1))


def _is_large(p: Product) -> Value:
    """Whether the right factor is likely to come from main memory. It may be a tile of one."""
    return p.depth * p.rhs.row_stride * SIZES[p.type] > _FITS_IN_LAST_CACHE


def _axpys(p: Product) -> None:
    """A row times a matrix, as a weighted sum of its rows, a few at a time to read it in order."""
    p = p._replace(
        rows=p.code.operand(1), target=_with_unit_columns(p.target), rhs=_with_unit_columns(p.rhs)
    )
    is_small = p.depth * p.columns * SIZES[p.type] < _FITS_IN_CACHE
    depth = _is_large(p).select(p.code.operand(_STREAMS), 4 * _STREAMS)
    with _blocks(p, depth=is_small.select(p.depth, depth)) as block:
        widths = [registers * p.lanes for registers in (8, 4, 2, 1)]
        rest = _strips(block, "columns", widths, lambda strip, lanes: _tile(strip, 1, lanes))
        with p.code.when(rest.columns > 0):
            _tile(rest, 1, p.lanes, masked=True)


def _rank_one(p: Product) -> None:
    """A column times a row. No sum shows a NaN here, so it looks at the factors."""
    code = p.code
    # The rows of sliding windows overlap, and are best swept one by one along the longer side.
    is_toeplitz = p.target.row_stride.equals(1) & p.lhs.row_stride.equals(1)
    turns, one = is_toeplitz & (p.rows > p.columns), code.operand(1)
    p = p._replace(
        rows=turns.select(p.columns, p.rows),
        columns=turns.select(p.rows, p.columns),
        target=_with_unit_columns(p.target),
        lhs=p.lhs._replace(start=turns.select(p.rhs.start, p.lhs.start)),
        rhs=Matrix(turns.select(p.lhs.start, p.rhs.start), one, one),
    )
    probe = code.variable(0, p.field(p.lanes).type)

    def strip(p: Product, rows: int) -> None:
        factors = [p.at(p.lhs, row, 0)[p.field()] for row in range(rows)]

        def update(p: Product, lanes: int) -> None:
            b = _load(p, p.rhs.start, lanes)
            for row, a in enumerate(factors):
                place = p.at(p.target, row, 0)
                place[p.field(lanes)] = a.splat(lanes).intrinsic(
                    "fmuladd", b, _load(p, place, lanes)
                )

        with _unless_strong_nan(p, [probed + (reduce(Value.__add__, factors) * 0).splat(p.lanes)]):
            _strips(p, "columns", (p.lanes, 1), update)

    with _blocks(p, columns=p.lanes) as block:
        row = _load(p, block.rhs.start, p.lanes, block.columns)
        probe.value = probe.value + row * 0
    probed = probe.value
    _strips(_unless_rows_overlap(p, (4,), strip), "rows", (1,), strip)


def _shallow(p: Product) -> None:
    """A product of a short depth, whose right factor stays in registers while the rows go by."""
    code, width = p.code, _SHALLOW_REGISTERS * p.lanes
    p = p._replace(target=_with_unit_columns(p.target), rhs=_with_unit_columns(p.rhs))
    for depth in _SHORT_DEPTHS:
        with (
            code.when(p.depth.equals(depth)),
            _blocks(p, rows=_SHALLOW_ROWS) as block,
            code.count(0, block.columns, width) as j,
        ):
            right = [_load(p, p.at(block.rhs, k, j), width) for k in range(depth)]
            with code.count(0, block.rows) as i:
                place = p.at(block.target, i, j)
                total = _load(p, place, width)
                for k, row in enumerate(right):
                    left = p.at(block.lhs, i, k)[p.field()].splat(width)
                    total = left.intrinsic("fmuladd", row, total)
                place[p.field(width)] = total


def _packed(p: Product) -> None:
    """A general product, by panels of the right factor that are a few registers wide."""
    code, has_many_registers = p.code, p.code.unit.target.vector_bytes == 64
    heights = {4: (6, 2), 2: (8, 4), 1: (8, 4)} if has_many_registers else {2: (6, 2), 1: (8, 4)}
    widest = p.lanes * max(heights)
    scratch = _scratch(p, _PANEL_DEPTH, widest)
    p = p._replace(target=_with_unit_columns(p.target))
    # A large factor that is not copied must be read along its rows, for the prefetcher's sake.
    is_streamed = (p.rows < _FEW_ROWS) & p.rhs.column_stride.equals(1) & _is_large(p)
    depth = is_streamed.select(code.operand(2 * _STREAMS), _PANEL_DEPTH)
    with _blocks(p, depth=depth, rows=240, columns=widest) as block:
        width = code.operand(widest)
        for lanes in (registers * p.lanes for registers in heights):
            width = (block.columns > lanes).select(width, lanes)
        block = block._replace(rhs=_panel(block, scratch._replace(row_stride=width)))
        for registers, tall_tiles in heights.items():
            with code.when(width.equals(lanes := registers * p.lanes)):
                tile = partial(_tile, lanes=lanes)
                _strips(_unless_rows_overlap(block, tall_tiles, tile), "rows", (1,), tile)


def _scattered(p: Product) -> None:
    """A product whose target has no unit stride, by blocks that are first summed apart."""
    code, side = p.code, 64
    sums = _scratch(p, side, side)
    with _blocks(p, rows=side, columns=side) as block:
        dense = sums._replace(row_stride=block.columns)
        code.clear(dense.start, block.rows * block.columns * SIZES[p.type])
        _call(_packed, block._replace(target=dense))
        with code.count(0, block.rows) as i, code.count(0, block.columns) as j:
            p.at(block.target, i, j)[p.field()] += p.at(dense, i, j)[p.field()]


def _panel(p: Product, scratch: Matrix) -> Matrix:
    """The right factor with dense rows that fill the panel. It is copied only if it must be."""
    code, rhs, width = p.code, p.rhs, scratch.row_stride
    has_dense_rows = rhs.column_stride.equals(1)
    is_near = (p.rows < _FEW_ROWS) | (rhs.row_stride < width * 4)
    is_usable = has_dense_rows & p.columns.equals(width) & is_near
    with code.when(~is_usable & (has_dense_rows | (p.columns < width))):
        count = has_dense_rows.select(p.columns, 0)
        with code.count(0, p.depth) as k, code.count(0, width, p.lanes) as j:
            p.at(scratch, k, j)[p.field(p.lanes)] = _load(p, p.at(rhs, k, j), p.lanes, count - j)
    with code.when(~has_dense_rows):
        _gather_panel(p, scratch)
    start, stride = (
        is_usable.select(rhs.start, scratch.start),
        is_usable.select(rhs.row_stride, width),
    )
    return scratch._replace(start=start, row_stride=stride)


def _gather_panel(p: Product, panel: Matrix) -> None:
    """Copy the right factor. If its columns are dense, squares are transposed in registers."""
    code, side = p.code, min(p.lanes, 8)
    columns = p.rhs.row_stride.equals(1).select(p.columns & -side, 0)
    depth = p.depth & -side
    with code.count(0, columns, side) as j, code.count(0, depth, side) as k:
        square = [_load(p, p.at(p.rhs, k, j + each), side) for each in range(side)]
        for each, row in enumerate(_transposed(square)):
            p.at(panel, k + each, j)[p.field(side)] = row
    with code.count(0, p.columns) as j, code.count((j < columns).select(depth, 0), p.depth) as k:
        p.at(panel, k, j)[p.field()] = p.at(p.rhs, k, j)[p.field()]
