"""Runs the iterations of a parallel loop on several threads.

The iterations are cut into *chunks*, by their number alone, so a sum is grouped in the same way
however many threads there are. Each thread takes the next chunk until none is left, in a *helper*
state of its own. Meanwhile the counts of all that the loop can reach are negated, so that no one
writes them. Threads last for one loop, which makes forking safe; a loop that took little time when
it last ran starts none.
"""

from ctypes import sizeof

from ..assembler import Code, Field, Value, routine
from ..layout import Kind
from ..state import State, Status
from . import fields as f
from .calls import enter, microseconds, when_interrupted
from .faults import fail
from .objects import each_pointer, elements_of
from .tapes import extend, free_tape, new_tape

MOST_CHUNKS = 64
_WORTH_THREADS = 200
"""The microseconds of work that repay starting them."""

# A job starts with `f.FIRST_FAILURE`. The program fills in the next five fields.
BODY = Field(8, "ptr")
"""`void body(State *, Job *, chunk, first, stop)`."""
COUNT = Field(16, "i64")
WAS_BRIEF = Field(24, "ptr")
"""Where the loop keeps a byte between runs."""
ROOTS = Field(32, "ptr")
"""The pointers that the loop captures."""
ROOT_COUNT = Field(40, "i64")
_NEXT_CHUNK, _RUNNING, _WORK = (Field(offset, "i64") for offset in (48, 56, 64))
JOB_SIZE = 80


def chunk_count(count: Value) -> Value:
    return count.intrinsic("smin", MOST_CHUNKS).intrinsic("smax", 0)


def available(state: Value) -> Value:
    """How many threads a parallel loop could use here. A helper's own count is zero."""
    threads = chunk_count(state[f.THREADS]).intrinsic("smax", 1)
    return state[f.ARGUMENTS_HOLD_OBJECTS].equals(0).select(threads, 1)


def _run_chunk(state: Value, job: Value, chunk: Value) -> None:
    count = job[COUNT]
    size, longer = (count.binary(opcode, chunk_count(count)) for opcode in ("udiv", "urem"))
    first, stop = (n * size + n.intrinsic("smin", longer) for n in (chunk, chunk + 1))
    state.code.call("void", job[BODY], state, job, chunk, first, stop)


@routine("ptr, ptr, i64 -> void", "threads")
def run_job(code: Code, state: Value, job: Value, site: Value) -> None:
    chunks = chunk_count(job[COUNT])
    threads, was_brief = available(state).intrinsic("smin", chunks), job[WAS_BRIEF]
    alone = (threads < 2) | was_brief.atomic("or", Field(0, "i8"), 0).differs(0)
    with code.when(alone):
        start = microseconds(code)
        with code.count(0, chunks) as chunk:
            _run_chunk(state, job, chunk)
        job[_WORK] = microseconds(code) - start
    with code.when(~alone):
        _run_together(state, job, threads, site)
    was_brief.atomic("xchg", Field(0, "i8"), (job[_WORK] < _WORTH_THREADS).resize("i8", "zext"))


def _run_together(state: Value, job: Value, threads: Value, site: Value) -> None:
    code = state.code
    job[f.FIRST_FAILURE], job[_NEXT_CHUNK], job[_WORK] = MOST_CHUNKS, 0, 0
    job[_RUNNING] = threads
    shared = _share(state, job, site)
    helpers = code.stack_space(f"[{MOST_CHUNKS} x [2 x ptr]]")
    handle = Field(8, "ptr")
    previous = code.variable(state)
    with code.count(0, threads) as n:
        previous.value = helper = _next_helper(state, previous.value, site)
        helper[f.JOB], helper[f.STATUS], helper[f.CHUNK] = job, Status.DONE, -1
        helper[f.MEMORY_LIMIT] = state[f.MEMORY_LIMIT].binary("sdiv", threads)
        helper[f.ON_POLL] = n.equals(0).select(state[f.ON_POLL], 0)
        helper[f.HOST_STACK] = n.equals(0).select(state[f.HOST_STACK], 0)
        (helpers + n * 16)[f.POINTER] = helper
    code.unit.require(_help)
    null = code.operand(0, "ptr")
    with code.count(1, threads) as n:
        entry, start = helpers + n * 16, code.address_of(_help.name)
        refused = code.call("i32", "pthread_create", entry + 8, null, start, entry[f.POINTER])
        with code.when(refused.differs(0)):
            entry[handle] = 0
            job.atomic("sub", _RUNNING, 1)
    _help(helpers[f.POINTER])
    _await_helpers(state, job)
    with code.count(1, threads) as n, code.when((helpers + n * 16)[handle].differs(0)):
        code.call("i32", "pthread_join", (helpers + n * 16)[handle], null)
    with code.when(state[f.STATUS].equals(Status.INTERRUPTED)):
        fail(state, Status.INTERRUPTED, 0)
    with code.count(0, threads) as n:
        helper = (helpers + n * 16)[f.POINTER]
        failed = helper[f.STATUS].differs(Status.DONE)
        with code.when(failed & helper[f.CHUNK].equals(job[f.FIRST_FAILURE])):
            for field in (State.exception, State.values):
                code.copy(state + field.offset, helper + field.offset, field.size)
            fail(state, helper[f.STATUS], helper[f.SITE])
    with code.count(0, shared[f.TAPE_TOP] - shared[f.TAPE_BASE], 8) as offset:
        object = (shared[f.TAPE_BASE] + offset)[f.POINTER]
        object[f.COUNT] = -object[f.COUNT]
    free_tape(state, shared)


def _await_helpers(state: Value, job: Value) -> None:
    """Only the calling thread notices signals, so it must go on doing so while others work."""
    code = state.code

    def may_take_long() -> Value:
        return (job.atomic("or", _RUNNING, 0) > 0) & (job.atomic("or", f.FIRST_FAILURE, 0) > -1)

    with code.while_(may_take_long):
        code.call("i32", "sched_yield")
        with when_interrupted(state):
            state[f.STATUS] = Status.INTERRUPTED
            job.atomic("min", f.FIRST_FAILURE, -1)


def _next_helper(state: Value, previous: Value, site: Value) -> Value:
    """Helpers form a list that starts at the state, which keeps them between calls."""
    with state.code.when(previous[f.HELPER].equals(0)):
        previous[f.HELPER] = state.code.call("ptr", "calloc", 1, sizeof(State))
    with state.code.when(previous[f.HELPER].equals(0)):
        fail(state, Status.OUT_OF_MEMORY, site)
    return previous[f.HELPER]


def _share(state: Value, job: Value, site: Value) -> Value:
    """Negate the counts of all that the roots lead to. Gives a tape that lists those objects."""
    code, shared = state.code, new_tape(state, site)

    def add(object: Value) -> None:
        with code.when(object.differs(0)), code.when(object[f.COUNT] > 0):
            object[f.COUNT] = -object[f.COUNT]
            extend(state, shared, 8, site)[f.POINTER] = object

    with code.count(0, job[ROOT_COUNT]) as n:
        add((job[ROOTS] + n * 8)[f.POINTER])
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


@routine("ptr -> ptr", attributes="noinline")
def _help(code: Code, helper: Value) -> Value:
    """The body of a worker thread. The earliest fault wins, as it would with one thread."""
    code.unit.require(_take_chunks)
    job = helper[f.JOB]
    with code.when(enter(helper, job, code.address_of(_take_chunks.name)).differs(Status.DONE)):
        with code.when(helper[f.STATUS].equals(Status.INTERRUPTED)):
            helper[f.CHUNK] = -1
        job.atomic("min", f.FIRST_FAILURE, helper[f.CHUNK])
    job.atomic("sub", _RUNNING, 1)
    return helper


@routine("ptr, ptr -> void")
def _take_chunks(code: Code, helper: Value, job: Value) -> None:
    def take() -> Value:
        wanted = chunk_count(job[COUNT]).intrinsic("smin", job.atomic("or", f.FIRST_FAILURE, 0))
        helper[f.CHUNK] = job.atomic("add", _NEXT_CHUNK, 1)
        return helper[f.CHUNK] < wanted

    start = microseconds(code)
    with code.while_(take):
        _run_chunk(helper, job, helper[f.CHUNK])
    job.atomic("add", _WORK, microseconds(code) - start)
