"""Hands large matrix products to SciPy's BLAS, which is imported when the first one is met."""

from functools import cache, reduce

from ..assembler import Code, Field, Routine, Value, mangle, routine
from ..providers import FIND_GEMM
from . import fields as f
from . import matmul
from .calls import call_python
from .matmul import Matrix, Product

LEAST_MULTIPLICATIONS = 1 << 23
"""BLAS gains too little on a smaller product to repay the import."""
_LEAST_SIDE = 8
_LARGEST_INT = (1 << 31) - 1


def multiply(state: Value, p: Product) -> None:
    """As `matmul.multiply`. Exported code has only our own kernels."""
    code, sizes = p.code, (p.rows, p.columns, p.depth)
    # BLAS would copy the whole left factor for the few columns of a batch of seeds.
    is_thin = any(size.known is not None and size.known <= _LEAST_SIDE for size in sizes)
    if code.unit.standalone or is_thin or p.type not in ("float", "double"):
        return matmul.multiply(p)
    is_done = code.variable(0, "i1")
    with code.when(p.rows * p.columns * p.depth > LEAST_MULTIPLICATIONS - 1, rarely=True):
        is_done.value = _try_gemm(p.type)(state, p.strong, *sizes, *p.target, *p.lhs, *p.rhs)
    with code.when(~is_done.value):
        return matmul.multiply(p)


@cache
def _try_gemm(type: str) -> Routine:
    """The routine does nothing, and says so, if BLAS cannot take the strides or the numbers."""

    def write(code: Code, state: Value, strong: Value, *rest: Value) -> Value:
        matrices = (Matrix(*rest[start : start + 3]) for start in (3, 6, 9))
        p = Product(type, strong, *rest[:3], *matrices)
        # BLAS writes its target by columns, and the transposed product has the other order.
        for side in (p, p.transposed()):
            with code.when(_fits(side)), code.when(~_may_meet_nan(side)):
                _gemm(state, side)
                code.return_(code.operand(1, "i1"))
        return code.operand(0, "i1")

    name = f"gemm.{mangle(type)}"
    signature = "ptr, i1, i64, i64, i64" + ", ptr, i64, i64" * 3 + " -> i1"
    return routine(signature, name, "noinline", name)(write)


def _is_by_columns(matrix: Matrix, rows: Value) -> Value:
    step = matrix.column_stride
    return matrix.row_stride.equals(1) & ~(step < rows) & ~(step > _LARGEST_INT)


def _factors(p: Product) -> list[tuple[Matrix, Value, Value]]:
    return [(p.lhs, p.rows, p.depth), (p.rhs, p.depth, p.columns)]


def _fits(p: Product) -> Value:
    tests = [~(n < _LEAST_SIDE) & ~(n > _LARGEST_INT) for n in (p.rows, p.columns, p.depth)]
    tests += [
        _is_by_columns(matrix, rows) | _is_by_columns(matrix.transposed(), columns)
        for matrix, rows, columns in _factors(p)
    ]
    return reduce(Value.__and__, tests, _is_by_columns(p.target, p.rows))


def _may_meet_nan(p: Product) -> Value:
    """A strong product is the plain one if both its factors are finite."""
    code, probe = p.code, p.code.variable(0, p.type)
    with code.when(p.strong):
        for matrix, rows, columns in _factors(p):
            by_columns = _is_by_columns(matrix, rows)
            lines, length = by_columns.select(columns, rows), by_columns.select(rows, columns)
            step = by_columns.select(matrix.column_stride, matrix.row_stride)
            dense = Matrix(matrix.start, step, code.operand(1))
            with code.count(0, lines) as i, code.count(0, length, metadata="") as j:
                probe.value = probe.value.binary("fadd reassoc", p.at(dense, i, j)[p.field()] * 0)
    return probe.value.compare("uno", probe.value)


def _gemm(state: Value, p: Product) -> None:
    code = p.code

    def reference(number: Value) -> Value:
        address = code.stack_space(number.type)
        address[Field(0, number.type)] = number
        return address

    def integer(number: Value) -> Value:
        return reference(number.resize("i32"))

    letters, factors, one = list[Value](), list[Value](), reference(code.operand(1, p.type))
    for matrix, rows, _ in _factors(p):
        by_columns = _is_by_columns(matrix, rows)
        letters.append(reference(by_columns.select(code.operand(ord("N"), "i8"), ord("T"))))
        factors += matrix.start, integer(by_columns.select(matrix.column_stride, matrix.row_stride))
    sizes = map(integer, (p.rows, p.columns, p.depth))
    target = p.target.start, integer(p.target.column_stride)
    code.call("void", _address(state, p.type), *letters, *sizes, one, *factors, one, *target)


def _address(state: Value, type: str) -> Value:
    """That of `sgemm` or `dgemm`, which Python finds once."""
    code = state.code
    code.unit.variable("gemm", "i64 0")
    code.unit.declare(FIND_GEMM, "void", [])
    known, frame = code.address_of("gemm"), code.stack_space("i64")
    with code.when(known.atomic("or", f.WORD, 0).equals(0)):
        frame[f.WORD] = matmul.SIZES[type]
        call_python(state, code.address_of(FIND_GEMM), frame, 8)
        known.atomic("xchg", f.WORD, frame[f.WORD])
    return known.atomic("or", f.WORD, 0).cast("inttoptr", "ptr")
