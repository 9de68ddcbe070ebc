"""Hands large matrix products to SciPy's BLAS, which is imported when the first one is met."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, reduce

from ..assembler import Code, Field, Routine, Value, mangle, routine
from ..blas_threads import SYMBOL, BlasThreads
from ..providers import FIND_GEMM, FIND_GEMM_SYMBOL
from . import fields as f
from . import matmul
from .matmul import Matrix, Product
from .python import call_python

LEAST_MULTIPLICATIONS = 1 << 23
"""BLAS gains too little on a smaller product to repay the import."""
_LEAST_SIDE = 17
"""BLAS copies its factors first, which a thin product does not repay."""
_LARGEST_INT = (1 << 31) - 1

_GET, _SET = (Field(each.offset, "ptr") for each in (BlasThreads.get, BlasThreads.set))
_LOCK, _CALLERS = (Field(each.offset, "i64") for each in (BlasThreads.lock, BlasThreads.callers))
_FORMER = Field(BlasThreads.former.offset, "i32")


def gemm_for(state: Value, p: Product) -> Value:
    """The function for a product that suits BLAS, or null. Exported code has only our kernels."""
    code, gemm = p.code, p.code.variable(0, "ptr")
    if not code.unit.standalone:
        is_large = ~(p.rows * p.columns * p.depth < LEAST_MULTIPLICATIONS)
        with code.when(is_large & _fits(_by_columns(p))):
            gemm.value = _address(state, p.type)
    return gemm.value


@contextmanager
def unless_multiplied(gemm: Value, p: Product) -> Iterator[None]:
    """The body runs if there is no `gemm`, or if it cannot take the strides or the numbers."""
    code, done = p.code, p.code.label()
    if not code.unit.standalone:
        p = _by_columns(p)
        with code.when(gemm.differs(0) & _fits(p)), code.when(~_may_meet_nan(p)):
            with on_one_thread(code):
                _call_gemm(gemm, p)
            code.jump(done)
    yield
    code.start_block(done)


@contextmanager
def on_one_thread(code: Code) -> Iterator[None]:
    """For a call of SciPy's BLAS or LAPACK. `blas_threads.py` says why."""
    _count_callers(code.operand(1))
    yield
    _count_callers(code.operand(-1))


@routine("i64 -> void", "blas_threads", "noinline")
def _count_callers(code: Code, change: Value) -> None:
    code.unit.declare(SYMBOL, "void", [])
    setting = code.address_of(SYMBOL)
    with code.when(setting[_GET].equals(0)):
        code.return_()
    with code.while_(lambda: setting.atomic("xchg", _LOCK, 1).differs(0)):
        code.call("i32", "sched_yield")
    is_first = setting[_CALLERS].equals(0)
    with code.when(is_first):
        setting[_FORMER] = code.call("i32", setting[_GET])
    setting[_CALLERS] += change
    with code.when((is_first | setting[_CALLERS].equals(0)) & (setting[_FORMER] > 1)):
        code.call("void", setting[_SET], is_first.select(code.operand(1, "i32"), setting[_FORMER]))
    setting.atomic("xchg", _LOCK, 0)


def _by_columns(p: Product) -> Product:
    """BLAS writes its target by columns, and the transposed product has the other order."""
    return p.transposed_unless(_is_by_columns(p.target, p.rows))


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
            probe.value += _sum_times_zero(p.type)(matrix.start, step, lines, length)
    return probe.value.compare("uno", probe.value)


@cache
def _sum_times_zero(type: str) -> Routine:
    """NaN unless a matrix is finite. In a unit apart, so that only it waits for the vectoriser."""

    def write(code: Code, start: Value, step: Value, lines: Value, length: Value) -> Value:
        total, size = code.variable(0, type), matmul.SIZES[type]
        with code.count(0, lines) as i, code.count(0, length, metadata="") as j:
            number = (start + (i * step + j) * size)[Field(0, type)]
            total.value = total.value.binary("fadd reassoc", number * 0)
        return total.value

    name = f"sum_times_zero.{mangle(type)}"
    return routine(f"ptr, i64, i64, i64 -> {type}", name, "noinline", name)(write)


def _call_gemm(gemm: Value, p: Product) -> None:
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
    code.call("void", gemm, *letters, *sizes, one, *factors, one, *target)


def _address(state: Value, type: str) -> Value:
    """That of `sgemm` or `dgemm`, which Python finds once."""
    code = state.code
    code.unit.variable("gemm", "i64 0")
    known = code.address_of("gemm")
    with code.when(known.atomic_load(f.WORD).equals(0)):
        size = code.operand(matmul.SIZES[type])
        known.atomic(
            "xchg", f.WORD, call_python(state, FIND_GEMM, FIND_GEMM_SYMBOL, [size])[f.WORD]
        )
    return known.atomic_load(f.WORD).cast("inttoptr", "ptr")
