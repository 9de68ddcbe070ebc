"""Runs a *job* on the pool: up to 64 numbered *chunks* of work, which may run at once.

Note [Results do not depend on threads]. Work is cut into chunks by its sizes alone, and a job that
gets one thread still runs chunk by chunk. No chunk touches what another writes, and whatever is
summed over chunks is summed afterwards, in their order. So threads decide only who runs a chunk.

Each thread works in a *helper* state of its own. It starts at its own share of the chunks, which
keeps an array in the same caches from one job to the next, and goes on to any that are unclaimed.
The caller starts at chunk 0, so every chunk before one that fails is run, and the earliest fault
is the one reported.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import sizeof

from ...passes.analysis import work
from ..assembler import Code, Field, Operand, Routine, Value, routine
from ..state import State, Status
from . import fields as f
from . import pool
from .calls import SMALL_STACK, enter, microseconds, when_interrupted
from .faults import fail
from .matmul import SIZES

UNIT = "threads"
MOST_CHUNKS = 64
_PATIENCE_MICROSECONDS, _NAP_MICROSECONDS = 2000, 100

# A job starts with `f.FIRST_FAILURE` and `f.STACK_WANTED`. Its own fields follow `JOB_SIZE`.
_BODY = Field(16, "ptr")
CHUNKS = Field(24, "i64")
BUSY_MICROSECONDS = Field(64, "i64")
"""What the chunks took in all."""
_CLAIMED, _RUNNING = Field(72, "i64"), Field(80, "i64")
JOB_SIZE = 128


def new_job(size: int, body: Routine, chunks: Value) -> Value:
    """A job on the stack, for which `body(state, job, chunk)` will be called."""
    code = chunks.code
    code.unit.require(body)
    job = code.stack_space(f"[{size} x i8]", ", align 64")
    job[_BODY], job[CHUNKS], job[f.STACK_WANTED] = code.address_of(body.name), chunks, SMALL_STACK
    return job


def most_chunks(amount: Value, least: Operand) -> Value:
    """How many chunks of at least a certain size an amount makes: a power of two."""
    count = amount.binary("sdiv", least).intrinsic("smin", MOST_CHUNKS)
    return _power_of_two_within(count)


def _power_of_two_within(number: Value) -> Value:
    code, positive = number.code, number.intrinsic("smax", 1)
    return (
        code.operand(1) << -code.call("i64", "llvm.ctlz.i64", positive, code.operand(0, "i1")) + 63
    )


def share(count: Value, chunks: Value, chunk: Value) -> tuple[Value, Value]:
    """Where a chunk of a range starts and stops. Long chunks start at whole vectors."""
    size, longer = (count.binary(opcode, chunks) for opcode in ("udiv", "urem"))
    unit = _power_of_two_within(size >> 3).intrinsic("smin", 64)
    first, stop = (
        n * size + n.intrinsic("smin", longer) + (unit >> 1) & -unit for n in (chunk, chunk + 1)
    )
    return first, (chunk + 1).equals(chunks).select(count, stop)


def add_up(first: Value, size: Value, stride: Value, count: Value, type: str) -> None:
    """Sum some buffers of floats, in order, into the first. `size` is a multiple of 64 bytes."""
    code, line = first.code, Field(0, f"<{64 // SIZES[type]} x {type}>", alignment=8)
    with code.count(1, count) as n, code.count(0, size, 64) as offset:
        (first + offset)[line] += (first + n * stride + offset)[line]


def available(state: Value) -> Value:
    """How many threads a job could use here. A helper's own count is zero."""
    return state[f.THREADS].intrinsic("smin", pool.MOST_THREADS).intrinsic("smax", 1)


@routine("ptr, ptr, i64, i64 -> void", UNIT, "noinline")
def run_job(code: Code, state: Value, job: Value, most_threads: Value, site: Value) -> None:
    threads = most_threads.intrinsic("smin", job[CHUNKS])
    with code.when(threads < 2):
        start = microseconds(code)
        with code.count(0, job[CHUNKS]) as chunk:
            code.call("void", job[_BODY], state, job, chunk)
        job[BUSY_MICROSECONDS] = microseconds(code) - start
    with code.when(threads > 1):
        _run_together(state, job, threads, site)
    state[f.FUEL] = 0  # The helpers' steps were not counted here.


def _run_together(state: Value, job: Value, threads: Value, site: Value) -> None:
    code = state.code
    _make_helpers(state, threads, site)
    job[f.FIRST_FAILURE], job[_CLAIMED], job[BUSY_MICROSECONDS] = MOST_CHUNKS, 0, 0
    with pool.hiring(threads - 1) as workers:
        job[_RUNNING] = threads = workers + 1
        with _each_helper(state, threads) as (n, helper):
            helper[f.JOB], helper[f.STATUS] = job, Status.DONE
            helper[f.CHUNK] = (n * job[CHUNKS]).binary("udiv", threads)
            helper[f.MEMORY_LIMIT] = state[f.MEMORY_LIMIT].binary("sdiv", threads)
            helper[f.ON_POLL] = n.equals(0).select(state[f.ON_POLL], 0)
            helper[f.HOST_STACK] = n.equals(0).select(state[f.HOST_STACK], 0)
            with code.when(n > 0):
                pool.post(n, _help, helper)
        _help(state[f.HELPER])
        with code.count(1, threads) as n, code.when(pool.withdraw(n)):
            job.atomic("sub", _RUNNING, 1)
        _await_workers(state, job)
    with code.when(state[f.STATUS].equals(Status.INTERRUPTED)):
        fail(state, Status.INTERRUPTED, 0)
    with _each_helper(state, threads) as (_, helper):
        failed = helper[f.STATUS].differs(Status.DONE)
        with code.when(failed & helper[f.CHUNK].equals(job[f.FIRST_FAILURE])):
            for field in (State.exception, State.values):
                code.copy(state + field.offset, helper + field.offset, field.size)
            fail(state, helper[f.STATUS], helper[f.SITE])


def _make_helpers(state: Value, count: Value, site: Value) -> None:
    """Helpers form a list that starts at the state, which keeps them between calls."""
    code = state.code
    last = code.variable(state)
    with code.count(0, count):
        with code.when(last.value[f.HELPER].equals(0)):
            last.value[f.HELPER] = code.call("ptr", "calloc", 1, sizeof(State))
        last.value = last.value[f.HELPER]
        with code.when(last.value.equals(0)):
            fail(state, Status.OUT_OF_MEMORY, site)


@contextmanager
def _each_helper(state: Value, count: Value) -> Iterator[tuple[Value, Value]]:
    helper = state.code.variable(state)
    with state.code.count(0, count) as n:
        helper.value = helper.value[f.HELPER]
        yield n, helper.value


def _await_workers(state: Value, job: Value) -> None:
    """Only the calling thread notices signals, so it must go on doing so while others work."""
    code = state.code
    start = microseconds(code)
    with code.while_(lambda: job.atomic_load(_RUNNING) > 0):
        code.call("i32", "sched_yield")
        with code.when(microseconds(code) - start > _PATIENCE_MICROSECONDS):
            code.call("i32", "usleep", code.operand(_NAP_MICROSECONDS, "i32"))
            with code.when(job.atomic_load(f.FIRST_FAILURE) > -1), when_interrupted(state):
                state[f.STATUS] = Status.INTERRUPTED
                job.atomic("min", f.FIRST_FAILURE, -1)


@routine("ptr -> void", attributes="noinline")
def _help(code: Code, helper: Value) -> None:
    """One thread's part in a job. The job may be gone once `_RUNNING` has been counted down."""
    code.unit.require(_take_chunks)
    job = helper[f.JOB]
    with code.when(enter(helper, job, code.address_of(_take_chunks.name)).differs(Status.DONE)):
        with code.when(helper[f.STATUS].equals(Status.INTERRUPTED)):
            helper[f.CHUNK] = -1
        job.atomic("min", f.FIRST_FAILURE, helper[f.CHUNK])
    job.atomic("sub", _RUNNING, 1)


@routine("ptr, ptr -> void")
def _take_chunks(code: Code, helper: Value, job: Value) -> None:
    start, first, chunks = microseconds(code), helper[f.CHUNK], job[CHUNKS]
    with code.count(first, first + chunks) as turn:
        chunk = (turn < chunks).select(turn, turn - chunks)
        bit = code.operand(1) << chunk
        is_free = (job.atomic_load(_CLAIMED) & bit).equals(0)
        with (
            code.when(is_free & (chunk < job.atomic_load(f.FIRST_FAILURE))),
            code.when((job.atomic("or", _CLAIMED, bit) & bit).equals(0)),
        ):
            helper[f.CHUNK] = chunk
            code.call("void", job[_BODY], helper, job, chunk)
    job.atomic("add", BUSY_MICROSECONDS, microseconds(code) - start)


# Clearing memory is the simplest job.

_START, _SIZE = Field(JOB_SIZE, "ptr"), Field(JOB_SIZE + 8, "i64")


def clear(state: Value, start: Value, size: Value, site: Operand, metadata: str = "") -> None:
    """As `code.clear`, on several threads if there is much to clear."""
    code, least = state.code, work.GRAIN * work.BYTES_PER_STEP
    is_large = size > 2 * least
    with code.when(is_large, rarely=True):
        _clear_in_chunks(state, start, size, least, site, suffix=metadata)
    with code.when(~is_large):
        code.clear(start, size)


@routine("ptr, ptr, i64, i64, i64 -> void", UNIT, "noinline")
def _clear_in_chunks(code: Code, state: Value, start: Value, size: Value, *rest: Value) -> None:
    least, site = rest
    chunks = (available(state) > 1).select(most_chunks(size, least), 1)
    job = new_job(JOB_SIZE + 16, _clear_chunk, chunks)
    job[_START], job[_SIZE] = start, size
    run_job(state, job, available(state), site)


@routine("ptr, ptr, i64 -> void")
def _clear_chunk(code: Code, state: Value, job: Value, chunk: Value) -> None:
    first, stop = share(job[_SIZE], job[CHUNKS], chunk)
    code.clear(job[_START] + first, stop - first)
