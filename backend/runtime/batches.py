"""Batches the rank-one updates of one matrix into a single matrix product.

An outer product reads and writes its whole target for one multiplication per element. A *batch*
copies the two vectors instead, and touches the target once for many of them. It holds a reference
to the target, and lasts until `flush`.
"""

from functools import cache, reduce

from ..assembler import Code, Field, Operand, Routine, Value, mangle, routine
from . import fields as f
from .heap import give_back_large, take_large
from .matmul import SIZES, Matrix, Product
from .objects import release, retain
from .wide_sums import add_product

_DEPTH = 64
_MOST_BATCHES = 16
_LEAST_SIDE = 12

# A batch starts with the link to the next. Its columns follow the header, and then its rows.
_OBJECT, _ADD, _START = (Field(offset, "ptr") for offset in (8, 16, 24))
_STRIDE, _ROWS, _COLUMNS, _FILLED = (Field(offset, "i64") for offset in (32, 40, 48, 56))
_SITE = Field(64, "i64")
_HEADER = 96


def defer(state: Value, object: Value, p: Product, site: Operand) -> None:
    """Do as `add_product` does, now or by the next `flush`. `object` holds the target."""
    code = p.code
    if p.target.row_stride.known == 1 and p.target.column_stride.known != 1:
        p = p.transposed()
    units = (p.target.column_stride, p.lhs.row_stride, p.rhs.column_stride)
    tests = [*(unit.equals(1) for unit in units), p.rows > _LEAST_SIDE, p.columns > _LEAST_SIDE]
    queued = code.variable(0, "i1")
    with (
        code.when(reduce(Value.__and__, tests, p.depth < _DEPTH // 2)),
        code.count(0, p.depth) as k,
    ):
        target = object, p.target.start, p.target.row_stride, p.rows, p.columns
        vectors = p.at(p.lhs, 0, k), p.at(p.rhs, k, 0)
        queued.value = _enqueue(p.type)(state, *target, *vectors, site)
    with code.when(~queued.value):
        add_product(state, object, p, 1, site)


def _product(batch: Value, type: str) -> Product:
    """All that a batch has gathered."""
    code, rows, columns = batch.code, batch[_ROWS], batch[_COLUMNS]
    one, vectors = code.operand(1), batch + _HEADER
    target, lhs = Matrix(batch[_START], batch[_STRIDE], one), Matrix(vectors, one, rows)
    p = Product(type, code.operand(1, "i1"), rows, columns, batch[_FILLED], target, lhs, lhs)
    return p._replace(rhs=Matrix(p.at(lhs, 0, _DEPTH), columns, one))


@cache
def _add(type: str) -> Routine:
    def write(code: Code, state: Value, batch: Value) -> None:
        add_product(state, batch[_OBJECT], _product(batch, type), 1, batch[_SITE])
        batch[_FILLED] = 0

    return routine("ptr, ptr -> void", None, "noinline", f"add_batch.{mangle(type)}")(write)


@cache
def _enqueue(type: str) -> Routine:
    def write(code: Code, state: Value, object: Value, *rest: Value) -> Value:
        *key, column, row, site = rest
        fields = dict(zip((_START, _STRIDE, _ROWS, _COLUMNS), key, strict=True))
        link, passed = code.variable(state + f.BATCHES.offset), code.variable(0)

        def is_another() -> Value:
            batch, differs = link.value[f.NEXT], code.variable(0, "i1")
            with code.when(batch.differs(0)):
                differences = (batch[field].differs(value) for field, value in fields.items())
                differs.value = reduce(Value.__or__, differences)
            return differs.value

        with code.while_(is_another):
            link.value, passed.value = link.value[f.NEXT], passed.value + 1
        with code.when(link.value[f.NEXT].equals(0), rarely=True):
            with code.when(passed.value.equals(_MOST_BATCHES)):
                code.return_(code.operand(0, "i1"))
            size = (fields[_ROWS] + fields[_COLUMNS]) * (_DEPTH * SIZES[type]) + _HEADER
            link.value[f.NEXT] = new = take_large(state, size, site)
            new[f.NEXT], new[_FILLED], new[_OBJECT], new[_SITE] = 0, 0, object, site
            new[_ADD] = code.address_of(_add(type).name)
            for field, value in fields.items():
                new[field] = value
            retain(object)
        batch = link.value[f.NEXT]
        p = _product(batch, type)
        code.copy(p.at(p.lhs, 0, p.depth), column, p.rows * SIZES[type])
        code.copy(p.at(p.rhs, p.depth, 0), row, p.columns * SIZES[type])
        batch[_FILLED] = p.depth + 1
        with code.when(batch[_FILLED].equals(_DEPTH), rarely=True):
            _add(type)(state, batch)
        return code.operand(1, "i1")

    name = f"enqueue.{mangle(type)}"
    return routine("ptr, ptr, ptr, i64, i64, i64, ptr, ptr, i64 -> i1", name, "noinline", name)(
        write
    )


@routine("ptr -> void", attributes="noinline")
def flush(code: Code, state: Value) -> None:
    with code.while_(lambda: state[f.BATCHES].differs(0)):
        batch = state[f.BATCHES]
        state[f.BATCHES] = batch[f.NEXT]
        code.call("void", batch[_ADD], state, batch)
        release(state, batch[_OBJECT])
        give_back_large(state, batch)
