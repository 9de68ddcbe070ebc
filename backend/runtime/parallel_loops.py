"""Runs the iterations of an outlined loop as the chunks of a job.

A `core.parallel` loop may do nearly anything, so its time is measured and its objects' counts are
protected. A loop that starts with `core.workshare` has an estimate of its work, and touches only
numbers in what it shares. Its chunks get headers of their own for two kinds of array:

- A *sum* is only added to, perhaps by several iterations in one cell. Each chunk adds to a blank
  copy, and the copies are added to the array afterwards.
- A *counted* array receives `f32` derivatives, so its header counts terms (see `wide_sums.py`).
  Each chunk counts for itself, and the array is left with the greatest count.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from ..assembler import Code, Field, Value, routine, symbol
from ..layout import ARRAY_HEADER, IMMORTAL, Kind
from . import fields as f
from . import threads, wide_sums
from .calls import LARGE_STACK
from .heap import give_back_large, take_large
from .matmul import SIZES
from .objects import each_pointer, elements_of
from .tapes import extend, free_tape, new_tape

_UNIT = "parallel_loops"
_SIGN = -1 << 63
_WORTH_THREADS = 30
"""The microseconds of work that repay waking them."""
_COPY_COST_SHIFT = 13
"""Each 8 KiB of sums make a chunk one grain longer, so that copies take a few hundredths of it."""


class Plan(NamedTuple):
    """What is known of a loop at compile time. The runtime reads it as a row of words."""

    body: str
    """`void body(State *, inputs, outputs, first, stop)`."""
    site: int
    input_size: int
    output_size: int
    """That of one chunk's outputs."""
    pointers: int
    """How many pointers the inputs start with. The next three are positions among those."""
    double_sums_end: int = 0
    float_sums_end: int = 0
    counted_end: int = 0
    grain: int = 0
    was_brief: int = 0
    """Written at run time, for a `core.parallel` loop."""

    def initializer(self) -> str:
        words = ", ".join(f"i64 {each}" for each in self[1:])
        return f"{{ptr{', i64' * len(self[1:])}}} {{ptr {symbol(self.body)}, {words}}}"


_BODY = f.POINTER
_WORDS = [Field(8 * position, "i64") for position in range(1, len(Plan._fields))]
_SITE, _INPUT_SIZE, _OUTPUT_SIZE, _POINTERS = _WORDS[:4]
_DOUBLES_END, _SUMS_END, _COUNTED_END, _GRAIN, _WAS_BRIEF = _WORDS[4:]

_PLAN, _INPUTS, _OUTPUTS, _COPIES, _TERMS = (
    Field(threads.JOB_SIZE + 8 * n, "ptr") for n in range(5)
)
_COUNT, _COPIES_SIZE = (Field(threads.JOB_SIZE + 8 * n, "i64") for n in (5, 6))
"""The iterations, and the bytes of one chunk's copies."""
_JOB_SIZE = threads.JOB_SIZE + 56


def _new_job(plan: Value, inputs: Value, outputs: Value, count: Value, chunks: Value) -> Value:
    job = threads.new_job(_JOB_SIZE, _run_chunk, chunks)
    job[_PLAN], job[_INPUTS], job[_OUTPUTS], job[_COUNT] = plan, inputs, outputs, count
    return job


def _bytes_of(array: Value) -> Value:
    return array[f.LENGTH] * array[f.DESCRIPTOR][f.ELEMENT_SIZE]


def _copy_size(array: Value) -> Value:
    return _bytes_of(array) + 63 & -64


@contextmanager
def _each_array(plan: Value, inputs: Value) -> Iterator[tuple[Value, Value, Value]]:
    """The position of each sum and counted array, the array, and whether it is a sum."""
    with plan.code.count(0, plan[_COUNTED_END]) as n:
        yield n, (inputs + n * 8)[f.POINTER], n < plan[_SUMS_END]


def _fill_with_negative_zeros(start: Value, size: Value, is_double: Value) -> None:
    """Adding -0.0 changes no number, not even the sign of a zero."""
    code, line = start.code, Field(0, "<8 x i64>", alignment=8)
    bits = is_double.select(code.operand(_SIGN, line.type), _SIGN | 1 << 31)
    with code.count(0, size, 64) as offset:
        (start + offset)[line] = bits


@routine("ptr, ptr, i64 -> void")
def _run_chunk(code: Code, state: Value, job: Value, chunk: Value) -> None:
    plan, inputs = job[_PLAN], code.variable(job[_INPUTS])
    headers = code.value("ptr", f"alloca [{ARRAY_HEADER} x i8], {plan[_COUNTED_END]}, align 8")
    with code.when(plan[_COUNTED_END] > 0):
        inputs.value = code.value("ptr", f"alloca i8, {plan[_INPUT_SIZE]}, align 16")
        code.copy(inputs.value, job[_INPUTS], plan[_INPUT_SIZE])
        copy = code.variable(job[_COPIES] + chunk * job[_COPIES_SIZE])
        with _each_array(plan, job[_INPUTS]) as (n, array, is_sum):
            (inputs.value + n * 8)[f.POINTER] = header = headers + n * ARRAY_HEADER
            code.copy(header, array, ARRAY_HEADER)
            header[f.COUNT] = IMMORTAL
            with code.when(is_sum):
                header[f.TAG], header[f.DATA] = 0, copy.value
                _fill_with_negative_zeros(copy.value, _copy_size(array), n < plan[_DOUBLES_END])
                copy.value += _copy_size(array)
    outputs = job[_OUTPUTS] + chunk * plan[_OUTPUT_SIZE]
    bounds = threads.share(job[_COUNT], job[threads.CHUNKS], chunk)
    code.call("void", plan[_BODY], state, inputs.value, outputs, *bounds)
    with code.count(0, plan[_COUNTED_END]) as n:
        terms = (headers + n * ARRAY_HEADER)[f.TAG].resize("i64", "zext")
        (job[_TERMS] + n * 8).atomic("max", f.WORD, terms)


@routine("ptr, ptr, ptr, ptr, i64, i64 -> i64", _UNIT, "noinline")
def run_workshared(code: Code, state: Value, plan: Value, *rest: Value) -> Value:
    """Run a loop that starts with `core.workshare`, and give how many chunks left outputs."""
    inputs, outputs, count, work = rest

    def run_whole() -> None:
        code.call("void", plan[_BODY], state, inputs, outputs, 0, count)
        code.return_(code.operand(1))

    size = code.variable(0)
    terms = code.value("ptr", f"alloca i64, {plan[_COUNTED_END]}")
    with _each_array(plan, inputs) as (n, array, is_sum):
        # What the loop never touches need not be an array.
        with code.when(array.equals(0)):
            run_whole()
        with code.when(array[f.DESCRIPTOR][f.KIND].differs(Kind.ARRAY)):
            run_whole()
        # The wide copies of a long array belong to this state.
        with code.when(~is_sum & (array[f.TAG] > wide_sums.MOST_TERMS)):
            run_whole()
        size.value += is_sum.select(_copy_size(array), 0)
        (terms + n * 8)[f.WORD] = 0
    least = plan[_GRAIN] + (plan[_GRAIN] * size.value >> _COPY_COST_SHIFT)
    chunks = threads.most_chunks(work, least).intrinsic("smin", count)
    with code.when(chunks < 2):
        run_whole()
    job = _new_job(plan, inputs, outputs, count, chunks)
    job[_COPIES], job[_COPIES_SIZE], job[_TERMS] = 0, size.value, terms
    with code.when(size.value > 0):
        job[_COPIES] = take_large(state, chunks * size.value, plan[_SITE])
    threads.run_job(state, job, threads.available(state), plan[_SITE])
    copy = code.variable(job[_COPIES])
    with _each_array(plan, inputs) as (n, array, is_sum):
        counted = (terms + n * 8)[f.WORD].resize("i32")
        with code.when(~is_sum & (counted > array[f.TAG])):
            array[f.TAG] = counted
        is_double = n < plan[_DOUBLES_END]
        for type, is_of_type in (("double", is_double), ("float", is_sum & ~is_double)):
            with code.when(is_of_type):
                _add_copies(state, job, array, copy.value, type, counted > 0)
                copy.value += _copy_size(array)
    with code.when(size.value > 0):
        give_back_large(state, job[_COPIES])
    return chunks


def _add_copies(
    state: Value, job: Value, array: Value, first: Value, type: str, is_counted: Value
) -> None:
    """A cell that no chunk added to is not written: it may be read-only, or another thread's."""
    code, cell = state.code, Field(0, type, alignment=SIZES[type])
    threads.add_up(first, _copy_size(array), job[_COPIES_SIZE], job[threads.CHUNKS], type)
    is_long = code.variable(0, "i1")
    if type == "float":
        with code.when(is_counted):
            is_long.value = wide_sums.count_terms(array, 1)
        with code.when(is_long.value):
            wide_sums.add_to_array(state, array, first, _bytes_of(array) >> 2, job[_PLAN][_SITE])
    cells, bits = array[f.DATA], 8 * SIZES[type]
    count = is_long.value.select(code.operand(0), _bytes_of(array).binary("udiv", SIZES[type]))
    with code.count(0, count) as n:
        term = (first + n * SIZES[type])[cell]
        with code.when(term.cast("bitcast", f"i{bits}").differs(-1 << bits - 1)):
            (cells + n * SIZES[type])[cell] += term


def available(state: Value) -> Value:
    """How many threads a `core.parallel` loop could use here."""
    return state[f.ARGUMENTS_HOLD_OBJECTS].equals(0).select(threads.available(state), 1)


@routine("ptr, ptr, ptr, ptr, i64 -> i64", _UNIT, "noinline")
def run_parallel(code: Code, state: Value, plan: Value, *rest: Value) -> Value:
    """Run a `core.parallel` loop, and give how many chunks left outputs.

    Meanwhile the counts of all that it can reach are negated, so that no one writes them.
    """
    inputs, outputs, count = rest
    chunks = count.intrinsic("smin", threads.MOST_CHUNKS).intrinsic("smax", 0)
    job, site = _new_job(plan, inputs, outputs, count, chunks), plan[_SITE]
    job[f.STACK_WANTED] = LARGE_STACK
    alone = (available(state) < 2) | (chunks < 2) | plan.atomic_load(_WAS_BRIEF).differs(0)
    with code.when(alone):
        threads.run_job(state, job, 1, site)
    with code.when(~alone):
        shared = _negate_counts(state, inputs, plan[_POINTERS], site)
        threads.run_job(state, job, available(state), site)
        with code.count(0, shared[f.TAPE_TOP] - shared[f.TAPE_BASE], 8) as offset:
            object = (shared[f.TAPE_BASE] + offset)[f.POINTER]
            object[f.COUNT] = -object[f.COUNT]
        free_tape(state, shared)
    was_brief = job[threads.BUSY_MICROSECONDS] < _WORTH_THREADS
    plan.atomic("xchg", _WAS_BRIEF, was_brief.resize("i64", "zext"))
    return chunks


def _negate_counts(state: Value, roots: Value, count: Value, site: Value) -> Value:
    """Negate the counts of all that the roots lead to. Gives a tape that lists those objects."""
    code, shared = state.code, new_tape(state, site)

    def add(object: Value) -> None:
        with code.when(object.differs(0)), code.when(object[f.COUNT] > 0):
            object[f.COUNT] = -object[f.COUNT]
            extend(state, shared, 8, site)[f.POINTER] = object

    with code.count(0, count) as n:
        add((roots + n * 8)[f.POINTER])
    visited = code.variable(0)
    with code.while_(lambda: visited.value < shared[f.TAPE_TOP] - shared[f.TAPE_BASE]):
        object = (shared[f.TAPE_BASE] + visited.value)[f.POINTER]
        visited.value += 8
        descriptor = object[f.DESCRIPTOR]
        with code.when(descriptor[f.KIND].differs(Kind.TAPE)):
            elements = elements_of(object, descriptor[f.KIND].equals(Kind.ARRAY))
            with each_pointer(descriptor, *elements) as slot:
                add(slot[f.POINTER])
    return shared
