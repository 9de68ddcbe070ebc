"""The runtime state of one call (stack, heap and tapes), and the pool of such states."""

import _thread
import ctypes
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from ctypes import c_int64, c_void_p
from enum import IntEnum
from functools import cache

from ..diagnostics import UsageError
from .control_groups import group_core_limit, group_memory_limit
from .retention import ALWAYS_KEPT, IDLE_SECONDS, Retention

MAX_FAULT_VALUES = 32
LARGEST_SMALL = 4096
"""Blocks up to this size have one free list per multiple of 16 bytes."""
LARGE_CLASSES = 256
_MOST_POOLED = 256
"""Each paused call has a state, so far more may be released than threads could use."""
CHECKS_LEAKS = bool(os.environ.get("TANOAK_CHECK_LEAKS"))
_CYCLES_IGNORED = 1 << 25
HANDED_OVER_OFFSET = 64
"""How far into its block from `malloc` the elements of a large array lie."""


class Status(IntEnum):
    """How a call ended."""

    DONE = 0
    CHECK_FAILED = 1
    OUT_OF_MEMORY = 2
    NEGATIVE_LENGTH = 3
    SHAPES_DIFFER = 4
    INTERRUPTED = 5
    CANCELLED = 6
    """A helper thread stopped because an earlier iteration failed."""
    TOO_SHARED = 7
    RAISED = 8
    """A Python function that the program called raised an exception."""
    PAUSED = 9
    """It waits at a `core.pause`, and its state holds all that it needs to go on."""


class State(ctypes.Structure):
    """All that the runtime writes. It starts as zeros, but for `memory_limit`."""

    _fields_ = (
        ("fuel", c_int64),  # Steps left until the next poll for signals.
        ("stack_limit", c_void_p),
        ("status", c_int64),
        ("site", c_int64),
        ("stack", c_void_p),
        ("stack_size", c_int64),
        ("stack_bytes", c_int64),  # The most of it that calls have touched.
        ("host_stack", c_void_p),  # Where the free part of the caller's own stack starts.
        ("memory_limit", c_int64),
        ("held_bytes", c_int64),  # Taken from the system, idle or not.
        ("idle_bytes", c_int64),
        ("busy_bytes", c_int64),  # What this call has in use now,
        ("peak_bytes", c_int64),  # and the most so far, or the depth of its stack if that is more.
        ("footprint", c_int64),  # All that is held after a call, with stacks and helpers.
        ("used_blocks", c_void_p),
        ("chunk_next", c_void_p),
        ("chunk_end", c_void_p),
        ("chunks", c_int64),
        ("small_blocks", c_int64),  # Cut from chunks, free or not.
        ("tapes", c_void_p),
        ("next_unused_tape", c_void_p),  # The link that leads to those this call has not used.
        ("free_tapes", c_void_p),
        ("live_tapes", c_int64),
        ("on_poll", c_void_p),  # Null, or where an `int (*)(State *)` lies; nonzero stops the call.
        ("last_poll", c_int64),
        ("trim", c_void_p),  # `void (*)(State *)`, set by the first call.
        ("threads", c_int64),  # The most that a job may use.
        ("arguments_hold_objects", c_int64),  # Whether counts hide behind immortal objects.
        ("committed", c_int64),  # Whether the call has done what its caller cannot undo.
        ("prints", c_int64),  # How many it has reached,
        ("printed", c_int64),  # and how many of those an earlier attempt has made already.
        ("muted", c_int64),  # How many second runs of checkpoints are under way.
        ("helper", c_void_p),  # The next in a list of states for other threads.
        ("job", c_void_p),  # In such a state: the job that it helps with,
        ("chunk", c_int64),  # and the part of it.
        ("batches", c_void_p),  # The outer products that wait, in a list.
        ("wide_copies", c_void_p),  # A memo of the `f64` copies of long `f32` sums, or null.
        ("cycles_ignored", c_int64),  # Up to this many busy bytes, no one looks for cycles.
        ("suspects", c_void_p),  # A tape of the objects that may be on one, or null.
        ("cycle_credit", c_int64),  # They are collected after this many more suspects,
        ("collects_at", c_int64),  # or at this many busy bytes.
        ("frame", c_void_p),  # That of the latest call.
        ("paused_at", c_void_p),  # The jump buffer with which a paused call goes on.
        ("replay", c_void_p),  # Null, or the function that an open group runs if a check fails,
        ("captures", c_void_p),  # and its argument.
        ("array_bytes", c_int64),  # Of all the arrays made so far, freed or not.
        ("exception", c_void_p * 3),
        ("values", c_int64 * MAX_FAULT_VALUES),
        ("jump_buffer", c_int64 * 64),
        ("free_lists", c_void_p * (LARGEST_SMALL // 16 + 1)),
        ("idle_blocks", c_void_p * LARGE_CLASSES),
    )

    def __init__(self) -> None:
        super().__init__(memory_limit=_current_limit(), on_poll=ctypes.addressof(_on_poll))
        self.threads = _thread_count()
        self.cycles_ignored = -1 if CHECKS_LEAKS else _CYCLES_IGNORED
        self.address = ctypes.addressof(self)
        self.retention = Retention()

    def return_memory(self) -> None:
        """Give the stack, heap and tapes back to the system."""
        is_large = self.footprint > ALWAYS_KEPT
        if self.trim:
            ctypes.CFUNCTYPE(None, c_void_p)(self.trim)(self.address)
        if is_large and (malloc_trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
            malloc_trim(ctypes.c_size_t(0))  # glibc keeps what is freed below a live block.

    def hides_counts(self) -> bool:
        """Whether the latest call has left objects that are never counted down."""
        in_helper = self.helper and State.from_address(self.helper).hides_counts()
        return bool(self.arguments_hold_objects or in_helper)

    def live_allocations(self) -> int:
        """The objects and tapes that the latest call has not freed. This walks the free lists."""
        free = sum(1 for head in self.free_lists for _ in _chain(head))
        large = sum(1 for _ in _chain(self.used_blocks)) - self.chunks
        helpers = State.from_address(self.helper).live_allocations() if self.helper else 0
        return self.small_blocks - free + large + self.live_tapes + helpers


def _chain(block: int | None) -> Iterator[int]:
    while block:
        yield block
        block = c_void_p.from_address(block).value


def count_setting(variable: str, unit: str) -> int | None:
    """The count that an environment variable gives, if it is set."""
    if not (text := os.environ.get(variable)):
        return None
    if not (text.isdecimal() and 0 < int(text) < 1 << 63):
        raise UsageError(
            f"{variable} must be a positive number of {unit}, in digits, but it is '{text}'"
        )
    return int(text)


def _half_of_memory() -> int:
    available = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    return min(available, group_memory_limit() or available) // 2


def _current_limit() -> int:
    global _memory_limit
    if _memory_limit is None:
        _memory_limit = count_setting("TANOAK_MEMORY_LIMIT", "bytes") or _half_of_memory()
    return _memory_limit


_quota = cache(group_core_limit)


def _thread_count() -> int:
    cores = (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    )
    return count_setting("TANOAK_THREADS", "threads") or min(cores, _quota() or cores)


_memory_limit: int | None = None
_pool: list[State] = []
_on_poll = c_void_p()
_next_sweep = 0.0


def poll_with(address: int) -> None:
    """Name the function that every state calls now and then while it runs."""
    _on_poll.value = address


def acquire_state() -> State:
    """A state that no one else is using."""
    try:
        return _pool.pop()
    except IndexError:
        return State()


def release_state(state: State) -> None:
    """Hand a state on to later calls. It keeps its memory while they seem to need it."""
    if len(_pool) >= _MOST_POOLED:
        state.return_memory()
        return
    if state.status or state.memory_limit != _memory_limit:
        state.return_memory()
        state.memory_limit = _memory_limit
    elif state.footprint > ALWAYS_KEPT:
        _keep_or_return(state)
        return
    _pool.append(state)


def _keep_or_return(state: State) -> None:
    keeps = state.retention.keeps(state.footprint, state.peak_bytes, time.monotonic())
    if not keeps:
        state.return_memory()
    _pool.append(state)
    if keeps:
        _schedule_sweep()


def _schedule_sweep() -> None:
    global _next_sweep
    if (now := time.monotonic()) >= _next_sweep:
        _next_sweep = now + IDLE_SECONDS / 2
        with suppress(RuntimeError):  # Without a thread, only later calls return the memory.
            _thread.start_new_thread(_sweep, ())


def _sweep() -> None:
    """After a pause, return the memory that no call has needed for a while."""
    time.sleep(IDLE_SECONDS / 2)
    for state in [each for each in _pool if each.footprint > ALWAYS_KEPT]:
        if not state.retention.has_expired(time.monotonic()):
            _schedule_sweep()
            continue
        with suppress(ValueError):  # A call may have taken it meanwhile.
            _pool.remove(state)
            state.return_memory()
            _pool.append(state)


def set_memory_limit(size: int) -> int:
    """Cap the bytes of heap and tape that each call may hold. Returns the former cap."""
    global _memory_limit
    former, _memory_limit = _current_limit(), min(size, 1 << 62)
    for state in [acquire_state() for _ in range(len(_pool))]:
        release_state(state)
    return former
