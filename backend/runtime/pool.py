"""The process's pool of worker threads, which one caller at a time may hire.

Each worker has a *mailbox*. The caller posts a task there, and withdraws it if the worker has not
taken it by the time that the work is done, so a worker that is slow to wake delays nobody. After a
task a worker watches its mailbox for a moment, and then sleeps.

Note [Forking]. The pool is locked by writing the process's id. So the child of a fork finds it
unlocked whatever the parent was doing, and sees by the same id that it has no workers yet.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from ..assembler import Code, Field, Routine, Value, routine
from .calls import microseconds

MOST_THREADS = 64
_WATCHING_MICROSECONDS = 200

_HIRED_IN, _STARTED_IN, _WORKERS = (Field(offset, "i64") for offset in (0, 8, 16))

# Worker n, from 1 on, has the nth record. The pool's own fields take the place of the first.
_RECORD_SIZE = 256
_MAILBOX, _TASK, _HANDLE = (Field(offset, "ptr") for offset in (0, 8, 16))
"""The task's argument or null, the task's function, and the `pthread_t`."""
_IS_ASLEEP = Field(24, "i64")
_MUTEX, _CONDITION = 64, 160


def _record(code: Code, number: Value | int) -> Value:
    size = MOST_THREADS * _RECORD_SIZE
    code.unit.variable("tanoak.pool", f"[{size} x i8] zeroinitializer, align 128")
    return code.address_of("tanoak.pool") + code.operand(number) * _RECORD_SIZE


def _address(code: Code, function: Routine) -> Value:
    code.unit.require(function)
    return code.address_of(function.name)


@contextmanager
def _locked(code: Code) -> Iterator[Value]:
    """The body runs unless another thread has the pool. See Note [Forking]."""
    pool, process = _record(code, 0), code.call("i32", "getpid").resize("i64")
    with code.when(pool.atomic("xchg", _HIRED_IN, process).differs(process)):
        with code.when(pool[_STARTED_IN].differs(process), rarely=True):
            pool[_STARTED_IN], pool[_WORKERS] = process, 0
        yield pool


def _unlock(code: Code) -> None:
    _record(code, 0).atomic("xchg", _HIRED_IN, 0)


@contextmanager
def hiring(wanted: Value) -> Iterator[Value]:
    """Gives how many workers the body may use: fewer if the pool is busy or threads are scarce."""
    code = wanted.code
    hired, has_pool = code.variable(0), code.variable(0, "i1")
    with _locked(code) as pool:
        with code.when(pool[_WORKERS] < wanted, rarely=True):
            _start_workers(pool, wanted)
        hired.value, has_pool.value = pool[_WORKERS].intrinsic("smin", wanted), 1
    yield hired.value
    with code.when(has_pool.value):
        _unlock(code)


@routine("ptr, i64 -> void", attributes="noinline")
def _start_workers(code: Code, pool: Value, wanted: Value) -> None:
    null = code.operand(0, "ptr")
    with code.while_(lambda: pool[_WORKERS] < wanted):
        worker = _record(code, pool[_WORKERS] + 1)
        code.clear(worker, _RECORD_SIZE)
        code.call("i32", "pthread_mutex_init", worker + _MUTEX, null)
        code.call("i32", "pthread_cond_init", worker + _CONDITION, null)
        arguments = worker + _HANDLE.offset, null, _address(code, _serve), worker
        with code.when(code.call("i32", "pthread_create", *arguments).differs(0)):
            code.return_()
        pool[_WORKERS] += 1
        if code.unit.standalone:
            with code.when(pool[_WORKERS].equals(1)):
                code.call("i32", "atexit", _address(code, _end_workers))


def post(number: Value, task: Routine | None, argument: Value) -> None:
    """Ask a hired worker to call `task(argument)`, or with no task, to end."""
    code, worker = number.code, _record(number.code, number)
    worker[_TASK] = _address(code, task) if task else 0
    worker.atomic("xchg", _MAILBOX, argument)
    with code.when(worker.atomic_load(_IS_ASLEEP).differs(0)):
        # The worker holds its mutex until it waits, so the signal cannot come too early.
        code.call("i32", "pthread_mutex_lock", worker + _MUTEX)
        code.call("i32", "pthread_mutex_unlock", worker + _MUTEX)
        code.call("i32", "pthread_cond_signal", worker + _CONDITION)


def withdraw(number: Value) -> Value:
    """Take back a worker's task, and say whether that was in time."""
    return _record(number.code, number).atomic("xchg", _MAILBOX, 0).differs(0)


@routine("ptr -> ptr")
def _serve(code: Code, worker: Value) -> Value:
    """The life of a worker."""

    def is_idle() -> Value:
        return worker.atomic_load(_MAILBOX).equals(0)

    with code.while_(lambda: code.operand(1, "i1")):
        start = microseconds(code)
        with code.while_(
            lambda: is_idle() & (microseconds(code) - start).compare("ult", _WATCHING_MICROSECONDS)
        ):
            code.call("i32", "sched_yield")
        with code.when(is_idle()):
            code.call("i32", "pthread_mutex_lock", worker + _MUTEX)
            worker.atomic("xchg", _IS_ASLEEP, 1)
            with code.when(is_idle()):
                code.call("i32", "pthread_cond_wait", worker + _CONDITION, worker + _MUTEX)
            worker.atomic("xchg", _IS_ASLEEP, 0)
            code.call("i32", "pthread_mutex_unlock", worker + _MUTEX)
        argument = worker.atomic("xchg", _MAILBOX, 0)
        with code.when(argument.differs(0)):
            with code.when(worker[_TASK].equals(0)):
                code.return_(worker)
            code.call("void", worker[_TASK], argument)
    return worker


@routine(" -> void")
def _end_workers(code: Code) -> None:
    """An exported object may be unloaded, and its workers must not outlive their code."""
    with _locked(code) as pool:
        with code.count(1, pool[_WORKERS] + 1) as number:
            post(number, None, pool)
            code.call("i32", "pthread_join", _record(code, number)[_HANDLE], code.operand(0, "ptr"))
        pool[_WORKERS] = 0
        _unlock(code)
