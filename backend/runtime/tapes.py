"""Tapes: contiguous stacks that double when full.

A tape keeps its buffer when it is freed. Calls take tapes in the same order, so a repeated call
finds each one already as large as it needs. Each call starts with the tape's end near its base and
moves it along the buffer, which tells how much of the buffer the call needed.
"""

from ..assembler import Code, Operand, Value, routine
from ..layout import Kind
from ..state import Status
from . import fields as f
from .faults import fail
from .heap import count_as_busy, free_idle, room

_FIRST_CAPACITY = 256
_FIRST_EXTENT = 1 << 16


@routine("ptr, i64 -> ptr", f.CORE, "noinline")
def new_tape(code: Code, state: Value, site: Value) -> Value:
    with code.when(state[f.FREE_TAPES].equals(0)):
        link = state[f.NEXT_UNUSED_TAPE]
        with code.when(link[f.NEXT].equals(0)):
            link[f.NEXT] = _resize(state, code.operand(0, "ptr"), 0, f.TAPE_SIZE, site)
            code.clear(link[f.NEXT], f.TAPE_SIZE)
        unused = link[f.NEXT]
        state[f.NEXT_UNUSED_TAPE] = unused + f.TAPE_NEXT.offset
        unused[f.NEXT] = 0
        extent = unused[f.TAPE_CAPACITY].intrinsic("smin", _FIRST_EXTENT)
        unused[f.TAPE_END] = unused[f.TAPE_BASE] + extent
        count_as_busy(state, extent + f.TAPE_SIZE)
        state[f.FREE_TAPES] = unused
    tape = state[f.FREE_TAPES]
    state[f.FREE_TAPES] = tape[f.NEXT]
    state[f.LIVE_TAPES] += 1
    code.unit.constant("tanoak.tape_descriptor", f"i64 {Kind.TAPE}")
    tape[f.COUNT], tape[f.DESCRIPTOR] = 1, code.address_of("tanoak.tape_descriptor")
    tape[f.TAPE_TOP] = tape[f.TAPE_BASE]
    return tape


def free_tape(state: Value, tape: Value) -> None:
    tape[f.NEXT] = state[f.FREE_TAPES]
    state[f.FREE_TAPES] = tape
    state[f.LIVE_TAPES] -= 1


def extend(state: Value, tape: Value, size: Operand, site: Operand) -> Value:
    """Add `size` bytes to a tape, inline, and give their address."""
    code = state.code
    top = code.variable(tape[f.TAPE_TOP])
    with code.when(tape[f.TAPE_END] - top.value < size, rarely=True):
        top.value = _grow(state, tape, size, site)
    tape[f.TAPE_TOP] = top.value + size
    return top.value


def shrink(tape: Value, size: Operand) -> Value:
    """Take `size` bytes off a tape, and give their address."""
    top = tape[f.TAPE_TOP] + -size
    tape[f.TAPE_TOP] = top
    return top


@routine("ptr, ptr, i64, i64 -> ptr", f.CORE, "cold noinline")
def _grow(code: Code, state: Value, tape: Value, size: Value, site: Value) -> Value:
    """Make room for `size` more bytes, and give the new top."""
    base = tape[f.TAPE_BASE]
    used, extent = tape[f.TAPE_TOP] - base, tape[f.TAPE_END] - base
    capacity = tape[f.TAPE_CAPACITY]
    with code.when(capacity < used + size):
        # Near the limit, leave half of what remains for others.
        growth = capacity.intrinsic("smax", _FIRST_CAPACITY).intrinsic("smin", room(state) >> 1)
        enlarged = (capacity + growth).intrinsic("smax", used + size)
        tape[f.TAPE_BASE] = _resize(state, base, capacity, enlarged, site)
        tape[f.TAPE_CAPACITY] = enlarged
    doubled = (extent * 2).intrinsic("smax", _FIRST_CAPACITY).intrinsic("smax", used + size)
    longer = doubled.intrinsic("smin", tape[f.TAPE_CAPACITY])
    count_as_busy(state, longer - extent)
    tape[f.TAPE_END] = tape[f.TAPE_BASE] + longer
    return tape[f.TAPE_BASE] + used


@routine("ptr, ptr, i64, i64, i64 -> ptr", attributes="noinline")
def _resize(code: Code, state: Value, block: Value, old: Value, new: Value, site: Value) -> Value:
    with code.when(room(state) < new - old):
        free_idle(state)
    with code.when(room(state) < new - old):
        fail(state, Status.OUT_OF_MEMORY, site)
    moved = code.call("ptr", "realloc", block, new)
    with code.when(moved.equals(0)):
        fail(state, Status.OUT_OF_MEMORY, site)
    state[f.HELD_BYTES] += new - old
    return moved
