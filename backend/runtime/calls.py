"""The entry to compiled code: stack switching, pausing, and polling for signals."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from ..assembler import Code, Field, Operand, Value, routine
from ..state import State, Status
from . import fields as f
from .faults import fail
from .heap import free_idle, reset

LARGE_STACK, SMALL_STACK = 1 << 30, 1 << 23
"""The second is for a thread that helps with work in which nothing recurses."""
_STACK_MARGIN = 1 << 22
"""Left below the limit for calls that do not recurse, libm and signal handlers."""
_STEPS_PER_POLL = 1024
_SWITCH_FRAME = 1024
"""More than `switch_stack` takes of the stack that it leaves."""


@routine("ptr, ptr, ptr -> i32", f.CORE, "noinline")
def enter(code: Code, state: Value, frame: Value, body: Value) -> Value:
    """Run `body(state, frame)`, and give its `Status`."""
    reset(state)
    state[f.STATUS], state[f.FUEL] = Status.DONE, _STEPS_PER_POLL
    state[f.ARGUMENTS_HOLD_OBJECTS], state[f.FRAME] = 0, frame
    state[f.COMMITTED], state[f.PRINTS], state[f.MUTED], state[f.REPLAY] = 0, 0, 0, 0
    with code.when(state[f.JOB].equals(0)):
        state[f.PEAK_BYTES] = 0
    with code.when(state[f.JOB].equals(0) | state[f.HOST_STACK].equals(0)):
        state[f.HOST_STACK] = stack_pointer(code) + -_SWITCH_FRAME
    buffer = state + State.jump_buffer.offset
    with code.when(code.call("i32", "_setjmp", buffer, suffix="returns_twice").equals(0)):
        with code.when(state[f.STACK].equals(0) | state[f.JOB].differs(0), rarely=True):
            _make_stack(state)
        switch_stack(state, frame, body, state[f.STACK] + (state[f.STACK_SIZE] - 256))
    with code.when(state[f.JOB].equals(0)):
        _add_up_memory(state)
    return state[f.STATUS].resize("i32")


@routine("ptr -> void", f.CORE, "noinline")
def pause(code: Code, state: Value) -> None:
    """End `enter` and leave the call's own stack as it is. `resume` returns from here."""
    state[f.PAUSED_AT] = buffer = code.stack_space(f"[{State.jump_buffer.size // 8} x i64]")
    with code.when(code.call("i32", "_setjmp", buffer, suffix="returns_twice").equals(0)):
        fail(state, Status.PAUSED, 0)


@routine("ptr, ptr -> i32", f.CORE, "noinline")
def resume(code: Code, state: Value, frame: Value) -> Value:
    """The entry point that goes on with a paused call, on any thread. It gives the `Status`."""
    state[f.STATUS], state[f.FRAME] = Status.DONE, frame
    state[f.HOST_STACK] = stack_pointer(code) + -_SWITCH_FRAME
    buffer = state + State.jump_buffer.offset
    with code.when(code.call("i32", "_setjmp", buffer, suffix="returns_twice").equals(0)):
        code.call("void", "_longjmp", state[f.PAUSED_AT], code.operand(1, "i32"))
    _add_up_memory(state)
    return state[f.STATUS].resize("i32")


def _add_up_memory(state: Value) -> None:
    """Total what a state and its helpers hold, and what the call needed of it."""
    code = state.code
    each, held, needed = code.variable(state), code.variable(0), code.variable(0)
    with code.while_(lambda: each.value.differs(0)):
        held.value += each.value[f.HELD_BYTES] + each.value[f.STACK_BYTES]
        needed.value += each.value[f.PEAK_BYTES]
        each.value[f.PEAK_BYTES] = 0
        each.value = each.value[f.HELPER]
    state[f.FOOTPRINT], state[f.PEAK_BYTES] = held.value, needed.value


@routine("ptr -> void", attributes="noinline")
def _make_stack(code: Code, state: Value) -> None:
    """The system lends pages only as they are touched. If addresses are scarce, ask for less."""
    code.unit.require(_trim)
    state[f.TRIM] = code.address_of(_trim.name)
    wanted = code.variable(LARGE_STACK)
    with code.when(state[f.JOB].differs(0)):
        wanted.value = state[f.JOB][f.STACK_WANTED]
    with code.when(state[f.STACK].differs(0)):
        with code.when(~(state[f.STACK_SIZE] < wanted.value)):
            code.return_()
        code.call("i32", "munmap", state[f.STACK], state[f.STACK_SIZE])
    state[f.STACK], state[f.STACK_SIZE] = 0, wanted.value * 2
    with code.while_(lambda: state[f.STACK].equals(0)):
        state[f.STACK_SIZE] >>= 1
        with code.when(state[f.STACK_SIZE] < 2 * _STACK_MARGIN):
            fail(state, Status.OUT_OF_MEMORY, 0)
        access, flags, no_file = (code.operand(each, "i32") for each in (3, _map_flags(code), -1))
        anywhere = code.operand(0, "ptr")
        stack = code.call("ptr", "mmap", anywhere, state[f.STACK_SIZE], access, flags, no_file, 0)
        with code.when(stack.cast("ptrtoint", "i64").differs(-1)):
            state[f.STACK] = stack
    state[f.STACK_LIMIT] = state[f.STACK] + _STACK_MARGIN


def _map_flags(code: Code) -> int:
    """Private and anonymous. Linux must also not reserve it, or a few such stacks fail a `fork`."""
    return 0x4022 if "linux" in code.unit.target.triple else 0x1002


@routine("ptr, ptr, ptr, ptr -> void", attributes="noinline optnone")
def switch_stack(code: Code, state: Value, frame: Value, body: Value, top: Value) -> None:
    with _on_stack(state, top):
        code.call("void", body, state, frame)


@contextmanager
def _on_stack(state: Value, top: Value) -> Iterator[None]:
    """Move the stack pointer, in a function that is `optnone`."""
    # With an allocation of unknown size in the frame, every target reaches its locals through
    # the frame pointer, so the stack pointer is free to move.
    code = state.code
    code.value("ptr", f"alloca i8, {state[f.STATUS]}")
    saved = stack_pointer(code)
    code.call("void", "llvm.stackrestore.p0", top)
    yield
    code.call("void", "llvm.stackrestore.p0", saved)


def call_on_host_stack(state: Value, result: str, callee: str, arguments: Sequence[Value]) -> Value:
    """Call a Cython function on the thread's own stack, since it may enter Python to warn."""
    name, types = f"{callee}.on_host_stack", ["ptr", *(each.type for each in arguments)]
    with state.code.unit.function(name, result, types, "internal", "noinline optnone") as code:
        own_state, *own_arguments = code.parameters
        with _on_stack(own_state, own_state[f.HOST_STACK]):
            value = code.call(result, callee, *own_arguments)
        code.return_(None if result == "void" else value)
    return state.code.call(result, name, state, *arguments)


def stack_pointer(code: Code) -> Value:
    return code.call("ptr", "llvm.stacksave.p0")


@routine("ptr -> void")
def _trim(code: Code, state: Value) -> None:
    helper = state[f.HELPER]
    with code.when(helper.differs(0)):
        _trim(helper)
        code.call("void", "free", helper)
        state[f.HELPER] = 0
    reset(state)
    free_idle(state)
    with code.when(state[f.STACK].differs(0)):
        code.call("i32", "munmap", state[f.STACK], state[f.STACK_SIZE])
    state[f.STACK], state[f.STACK_BYTES], state[f.FOOTPRINT] = 0, 0, 0
    state[f.STATUS] = Status.DONE


def microseconds(code: Code) -> Value:
    time = code.stack_space("[2 x i64]")
    code.call("i32", "gettimeofday", time, code.operand(0, "ptr"))
    return time[f.WORD] * 1_000_000 + time[Field(8, "i32")].resize("i64")


def charge(state: Value, operations: Value) -> None:
    """Count work that did not stop to poll, so that the next step polls sooner."""
    state[f.FUEL] -= operations.intrinsic("smax", 0) >> 8


def step(state: Value, cost: Operand = 1) -> None:
    """Count a step of a computation that may be long, and poll now and then."""
    code = state.code
    fuel = code.variable(state[f.FUEL] - cost)
    with code.when(fuel.value < 0, rarely=True):
        _poll(state)
        fuel.value = _STEPS_PER_POLL
    state[f.FUEL] = fuel.value


@routine("ptr -> void", f.CORE, "cold memory(inaccessiblemem: readwrite)")
def _poll(code: Code, state: Value) -> None:
    """Stop if an earlier part of the job has failed, or a signal handler has raised."""
    depth = state[f.STACK] + state[f.STACK_SIZE] - stack_pointer(code)
    for field in (f.STACK_BYTES, f.PEAK_BYTES):
        state[field] = state[field].intrinsic("smax", depth)
    job = state[f.JOB]
    with (
        code.when(job.differs(0)),
        code.when(job.atomic_load(f.FIRST_FAILURE) < state[f.CHUNK]),
    ):
        fail(state, Status.CANCELLED, 0)
    with when_interrupted(state):
        fail(state, Status.INTERRUPTED, 0)


@contextmanager
def when_interrupted(state: Value) -> Iterator[None]:
    """Call `on_poll`, up to about 15 times a second. The body runs if it asks to stop."""
    code = state.code
    now = microseconds(code) >> 16
    with code.when(now.differs(state[f.LAST_POLL]) & state[f.ON_POLL].differs(0)):
        state[f.LAST_POLL] = now
        with code.when(code.call("i32", state[f.ON_POLL][f.POINTER], state).differs(0)):
            yield


@routine("ptr -> i32", f.CORE)
def run_signal_handlers(code: Code, state: Value) -> Value:
    """The `on_poll` of calls from Python. What a handler raises is left in the state.

    Python runs on the thread's own stack, because since 3.14 it checks its depth by addresses.
    """
    code.unit.require(_check_signals)
    raised = code.stack_space("i32")
    switch_stack(state, raised, code.address_of(_check_signals.name), state[f.HOST_STACK])
    return raised[Field(0, "i32")]


@routine("ptr, ptr -> void")
def _check_signals(code: Code, state: Value, result: Value) -> None:
    lock = code.call("i32", "PyGILState_Ensure")
    result[Field(0, "i32")] = raised = code.call("i32", "PyErr_CheckSignals")
    with code.when(raised.differs(0)):
        fetch_exception(state)
    code.call("void", "PyGILState_Release", lock)


def fetch_exception(state: Value) -> None:
    places = (state + (State.exception.offset + 8 * n) for n in range(3))
    state.code.call("void", "PyErr_Fetch", *places)
