"""Frees cycles of objects, which counting references never does.

Only a store, or a copy of a graph, can close a cycle. In a module marked `core.cycles`, and once
the call's heap is large, the objects that those touch are held as *suspects*. From time to time,
`collect` takes the references among all that the suspects lead to off their counts. An object whose
count remains is held from outside, by a variable, a tape or an argument; the rest are garbage
unless such an object leads to them. This is trial deletion, which needs no list of roots.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from ..assembler import Code, Operand, Value, routine
from ..layout import Kind
from . import fields as f
from .objects import each_pointer, elements_of, free_memory, release, retain
from .tapes import extend, free_tape, new_tape

_UNIT = "cycles"
_LEAST_CREDIT = 1 << 16
_LEAST_GROWTH = 1 << 25
_GARBAGE = -1
"""While `collect` runs, a count is this less the references to the object from outside."""


def after_store(state: Value, target: Value, stored: Value, site: Operand) -> None:
    with state.code.when(_is_heap_large(state), rarely=True):
        _note_store(state, target, stored, site)


def after_copy(state: Value, copies: Sequence[Value], site: Operand) -> None:
    """`copies` were just made by a walk that keeps sharing."""
    with state.code.when(_is_heap_large(state), rarely=True):
        for copy in copies:
            _suspect(state, copy, site)


def _is_heap_large(state: Value) -> Value:
    return state[f.BUSY_BYTES] > state[f.CYCLES_IGNORED]


@routine("ptr, ptr, ptr, i64 -> void", _UNIT, "noinline")
def _note_store(code: Code, state: Value, target: Value, stored: Value, site: Value) -> None:
    """No cycle passes through what is immortal, or has no pointers."""
    with (
        code.when(stored.differs(0)),
        code.when((target[f.COUNT] > 0) & (stored[f.COUNT] > 0)),
        _unless_tape(stored),
        code.when(stored[f.DESCRIPTOR][f.POINTERS_END] > f.FIRST_LIST),
    ):
        _suspect(state, target, site)


@routine("ptr, ptr, i64 -> void", _UNIT, "noinline")
def _suspect(code: Code, state: Value, object: Value, site: Value) -> None:
    with code.when(object.equals(0)):
        code.return_()
    with code.when(_is_tape(object)):
        code.return_()
    with code.when(state[f.JOB].differs(0)):  # What threads share is not counted while they run.
        state[f.ARGUMENTS_HOLD_OBJECTS] = 1
        code.return_()
    with code.when(state[f.SUSPECTS].equals(0)):
        state[f.SUSPECTS] = new_tape(state, site)
        _put_off(state, code.operand(0))
    retain(object)
    _append(state, state[f.SUSPECTS], object, site)
    state[f.CYCLE_CREDIT] -= 1
    with code.when((state[f.CYCLE_CREDIT] < 0) | (state[f.BUSY_BYTES] > state[f.COLLECTS_AT])):
        collect(state, site)


def _put_off(state: Value, survivors: Value) -> None:
    """The next collection waits for enough new work to pay for visiting the survivors again."""
    state[f.CYCLE_CREDIT] = survivors + _LEAST_CREDIT
    state[f.COLLECTS_AT] = state[f.BUSY_BYTES] + (state[f.BUSY_BYTES] >> 1) + _LEAST_GROWTH


@routine("ptr, i64 -> void", _UNIT, "noinline")
def collect(code: Code, state: Value, site: Value) -> None:
    suspects = state[f.SUSPECTS]
    with code.when(suspects.equals(0)):
        code.return_()
    found, live = new_tape(state, site), new_tape(state, site)

    def discount(object: Value) -> None:
        with code.when(object[f.COUNT] > 0):
            object[f.COUNT] = -object[f.COUNT] + _GARBAGE
            _append(state, found, object, site)
        with code.when(object[f.COUNT] < 0):
            object[f.COUNT] += 1

    with _each_listed(suspects) as object:
        discount(object)
    with _each_listed(found) as object, _each_child(object) as child, _unless_tape(child):
        discount(child)

    # A live object gets its references back, and for now one more.
    def revive(object: Value) -> None:
        object[f.COUNT] = -object[f.COUNT]
        _append(state, live, object, site)

    with _each_listed(found) as object, code.when(object[f.COUNT] < _GARBAGE):
        revive(object)
    with _each_listed(live) as object, _each_child(object) as child, _unless_tape(child):
        with code.when(child[f.COUNT] < 0):
            revive(child)
        retain(child)

    # A live suspect stays one, once. That extra reference is then the list's.
    kept = new_tape(state, site)
    with _each_listed(suspects) as object, code.when(object[f.COUNT] > 0):
        object[f.COUNT] = -object[f.COUNT]
        _append(state, kept, object, site)
    with (
        _each_listed(found) as object,
        code.when(object[f.COUNT].equals(_GARBAGE)),
        _each_child(object) as child,
        code.when(_is_tape(child)),
    ):
        release(state, child)
    with _each_listed(found) as object:
        count = object[f.COUNT]
        object[f.COUNT] = (count > 0).select(count + -1, -count)
        with code.when(count.equals(_GARBAGE)):
            free_memory(state, object)
    _put_off(state, _bytes_in(live) >> 3)
    for tape in (found, live, suspects):
        free_tape(state, tape)
    state[f.SUSPECTS] = kept
    with code.when(_bytes_in(kept).equals(0)):
        free_tape(state, kept)
        state[f.SUSPECTS] = 0


def _append(state: Value, tape: Value, object: Value, site: Value) -> None:
    extend(state, tape, 8, site)[f.POINTER] = object


def _bytes_in(tape: Value) -> Value:
    return tape[f.TAPE_TOP] - tape[f.TAPE_BASE]


@contextmanager
def _each_listed(tape: Value) -> Iterator[Value]:
    """Loop over the objects on a tape, also those that the body adds."""
    offset = tape.code.variable(0)
    with tape.code.while_(lambda: offset.value < _bytes_in(tape)):
        object = (tape[f.TAPE_BASE] + offset.value)[f.POINTER]
        offset.value += 8
        yield object


@contextmanager
def _each_child(object: Value) -> Iterator[Value]:
    descriptor = object[f.DESCRIPTOR]
    elements = elements_of(object, descriptor[f.KIND].equals(Kind.ARRAY))
    with each_pointer(descriptor, *elements) as slot:
        child = slot[f.POINTER]
        with object.code.when(child.differs(0)):
            yield child


def _is_tape(object: Value) -> Value:
    return object[f.DESCRIPTOR][f.KIND].equals(Kind.TAPE)


@contextmanager
def _unless_tape(object: Value) -> Iterator[None]:
    with object.code.when(~_is_tape(object)):
        yield
