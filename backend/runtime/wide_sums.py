"""Accumulates in `f64` an `f32` cell that is added to very many times.

Such a cell gets a *wide copy*: the same sum as an `f64`, held apart. An addition updates the copy
and stores its rounding in the cell, so whatever reads the cell needs to know nothing of this.

Note [Stale copies]. A copy is believed only if it rounds to what the cell holds. So one that is
out of date, shared or never written moves a sum by under half an ulp, and none is ever cleared.

An array counts in its tag how many terms one of its cells may have received. It is *long* past
`MOST_TERMS`, and has no copies until then. A record has no room for a count, so its cell uses a
copy whenever a term is small beside the sum. Copies last until the call ends.
"""

from ..assembler import Code, Field, Operand, Value, routine, shaped_like
from . import fields as f
from .heap import take_large
from .matmul import Matrix, Product
from .memo import MEMO_SIZE, REMEMBERED, entry_for, new_entries
from .products import multiply

MOST_TERMS = 2048
"""A plain sum of this many terms keeps four digits, and usually five."""

_SMALL_TERM = 2.0**-8
"""Rounding takes at most 2**-16 of a term that is this share of the sum, or more."""

_UNIT = "wide_sums"
_CELL, _COPY = Field(0, "float", "slot.float", 4), Field(0, "double", "wide_copy", 8)
_PARTIAL_PRODUCT, _FIRST_SPARE = 1, 2
"""Keys of scratch space, which no object has as its address."""


def count_terms(array: Value, terms: Operand) -> Value:
    """Note that a cell may get `terms` more, and say whether the array is now long."""
    before = array[f.TAG].resize("i64", "zext")
    total = (before + terms).intrinsic("smin", MOST_TERMS + 1)
    with array.code.when(total > before):
        array[f.TAG] = total.resize("i32")
    return total > MOST_TERMS


def plus(a: Value, b: Value) -> Value:
    """A sum that is +0 only if both terms are, since the sign of a zero derivative may matter."""
    return -(-a - b)


def add_wide(copy: Value, cell: Value, term: Value, metadata: str = "") -> Value:
    """`cell + term`, given the address of the cell's copy. See Note [Stale copies]."""
    code, bits, wide = copy.code, shaped_like(cell.type, "i32"), shaped_like(cell.type, "double")
    held = code.load(copy, _COPY._replace(type=wide), metadata)
    rounded = held.cast("fptrunc", cell.type)
    is_current = rounded.cast("bitcast", bits).equals(cell.cast("bitcast", bits))
    old = is_current.select(held, cell.cast("fpext", wide))
    total = plus(old, term.cast("fpext", wide))
    code.store(copy, _COPY._replace(type=wide), total, metadata)
    return total.cast("fptrunc", cell.type)


def _entry(state: Value, key: Value, size: Value, site: Value) -> Value:
    with state.code.when(state[f.WIDE_COPIES].equals(0), rarely=True):
        state[f.WIDE_COPIES] = take_large(state, MEMO_SIZE, site)
        new_entries(state, state[f.WIDE_COPIES], 64, site)
        state[f.CHUNKS] += 2  # Like chunks, these blocks are no objects, and are never given back.
    return entry_for(state, state[f.WIDE_COPIES], key, (size + 1).cast("inttoptr", "ptr"), site)


def _block(state: Value, key: Value, size: Value, site: Value) -> Value:
    entry = _entry(state, key, size, site)
    with state.code.when(entry[REMEMBERED].equals(0), rarely=True):
        entry[REMEMBERED] = take_large(state, size, site)
        state[f.CHUNKS] += 1
    return entry[REMEMBERED]


@routine("ptr, i64, i64, i64 -> ptr", _UNIT, "noinline")
def _scratch(code: Code, state: Value, key: Value, size: Value, site: Value) -> Value:
    """Sizes are rounded up to a power of two, so that few blocks serve them all."""
    zeros = code.call("i64", "llvm.ctlz.i64", size | 1023, code.operand(0, "i1"))
    return _block(state, key.cast("inttoptr", "ptr"), code.operand(1) << -zeros + 64, site)


@routine("ptr, ptr, i64, i64 -> ptr", _UNIT, "noinline")
def wide_copies(code: Code, state: Value, array: Value, spare: Value, site: Value) -> Value:
    """Room of twice the size of an array's elements. One that is not long borrows a `spare`."""
    size = array[f.LENGTH] * array[f.DESCRIPTOR][f.ELEMENT_SIZE] * 2
    with code.when(array[f.TAG] > MOST_TERMS):
        code.return_(_block(state, array, size, site))
    return _scratch(state, spare + _FIRST_SPARE, size, site)


def copy_in(copies: Value, array: Value, address: Value) -> Value:
    return copies + (address - array[f.DATA]) * 2


@routine("ptr, ptr, ptr, float, float, i64 -> float", _UNIT, "noinline")
def add_in_array(code: Code, state: Value, array: Value, address: Value, *rest: Value) -> Value:
    cell, term, site = rest
    return add_wide(copy_in(wide_copies(state, array, 0, site), array, address), cell, term)


def is_small(term: Value, cell: Value) -> Value:
    return (term.intrinsic("fabs") < cell.intrinsic("fabs") * _SMALL_TERM) & term.differs(0)


@routine("ptr, ptr, float, float, i64 -> float", _UNIT, "noinline")
def add_in_record(code: Code, state: Value, address: Value, *rest: Value) -> Value:
    """The copy lies in the memo's own entry."""
    cell, term, site = rest
    return add_wide(_entry(state, address, code.operand(0), site) + REMEMBERED.offset, cell, term)


def add_to_cell(
    state: Value, object: Value, is_array: Value, address: Value, source: Value, site: Value
) -> None:
    """Add the float at `source` to a cell of a record, or of an array that is long."""
    code, cell, term = state.code, address[_CELL], source[_CELL]
    address[_CELL] = plus(cell, term)
    with code.when(is_array):
        address[_CELL] = add_in_array(state, object, address, cell, term, site)
    with code.when(~is_array & is_small(term, cell)):
        address[_CELL] = add_in_record(state, address, cell, term, site)


def add_to_array(state: Value, array: Value, terms: Value, count: Value, site: Value) -> None:
    """Add `count` floats to the first cells of an array that is long."""
    _add_matrix(wide_copies(state, array, 0, site), array[f.DATA], 0, 1, terms, 1, count)


def add_product(state: Value, array: Value, p: Product, is_new: Operand, site: Operand) -> None:
    """As `multiply`, where `array` holds the target.

    `is_new` is 0 if the array has counted a product that the same loops add to other cells.
    """
    if p.type != "float":
        multiply(state, p)
        return
    code = p.code
    # The kernels add to a vector after every 32 terms, and to a matrix after every 256.
    is_vector = p.rows.equals(1) | p.columns.equals(1)
    additions = (p.depth.intrinsic("smax", 0) >> is_vector.select(code.operand(5), 8)) + 1
    is_long = count_terms(array, additions * is_new) | (p.depth > MOST_TERMS)
    with code.when(~is_long):
        multiply(state, p)
    with code.when(is_long & (p.rows > 0) & (p.columns > 0), rarely=True):
        is_by_columns = p.columns.known == 1 or (
            p.target.row_stride.known == 1 and p.target.column_stride.known != 1
        )
        _add_in_blocks(state, array, p.transposed() if is_by_columns else p, site)


def _add_in_blocks(state: Value, array: Value, p: Product, site: Operand) -> None:
    code, size = p.code, p.rows * p.columns * 4
    partial = Matrix(_scratch(state, _PARTIAL_PRODUCT, size, site), p.columns, code.operand(1))
    copies, length = wide_copies(state, array, 0, site), MOST_TERMS // 4
    first_copy = copy_in(copies, array, p.target.start)
    is_one_block = p.depth.known is not None and p.depth.known <= length  # Which picks the kernel.
    with code.count(0, p.depth, length) as start:
        code.clear(partial.start, size)
        depth = p.depth if is_one_block else (p.depth - start).intrinsic("smin", length)
        multiply(state, p.part(depth=(start, depth))._replace(target=partial))
        _add_matrix(first_copy, *p.target, partial.start, p.rows, p.columns)


@routine("ptr, ptr, i64, i64, ptr, i64, i64 -> void", _UNIT, "noinline")
def _add_matrix(code: Code, copies: Value, cells: Value, *rest: Value) -> None:
    row_stride, column_stride, terms, rows, columns = rest

    def add_rows(stride: Operand, metadata: str | None) -> None:
        with code.count(0, rows) as i, code.count(0, columns, metadata=metadata) as j:
            position = i * row_stride + j * stride
            cell, term = cells + position * 4, (terms + (i * columns + j) * 4)[_CELL]
            cell[_CELL] = add_wide(copies + position * 8, cell[_CELL], term)

    with code.when(column_stride.equals(1)):
        add_rows(1, code.unit.loop_tag('!"llvm.loop.vectorize.enable", i1 true'))
    with code.when(column_stride.differs(1)):
        add_rows(column_stride, None)
