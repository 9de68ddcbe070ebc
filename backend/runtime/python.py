"""Calls of Python functions, whose arguments are made with the C APIs of CPython and NumPy."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from ..assembler import Code, Field, Value, Variable
from ..providers import ArrayParameter, Link, PythonFunction
from ..state import Status
from . import fields as f
from .calls import fetch_exception, switch_stack
from .faults import fail

_WRITEABLE = 0x400
"""A flag of NumPy's arrays."""
_CELL = 16
"""The bytes for each argument in a frame."""


def call_python(
    state: Value, function: PythonFunction, symbol: str, arguments: Sequence[Value]
) -> Value:
    """Call on the thread's own stack. Gives the address of a C struct of the results.

    `symbol` is bound to the function's `address`, and `arguments` follow the expanded convention.
    """
    code, name = state.code, f"{symbol}.with_lock"
    cells = [Field(_CELL * n, each.type) for n, each in enumerate(arguments)]
    size = max(_CELL * len(cells), function.result_size)
    frame = code.stack_space(f"[{size} x i8]", ", align 16")
    for cell, argument in zip(cells, arguments, strict=True):
        frame[cell] = argument
    code.unit.declare(symbol, "void", [])
    with code.unit.function(name, "void", ["ptr", "ptr"], "internal", "noinline") as body:
        _call_with_lock(body, function, body.address_of(symbol), cells)
    switch_stack(state, frame, code.address_of(name), state[f.HOST_STACK])
    with code.when(state[f.STATUS].equals(Status.RAISED), rarely=True):
        fail(state, Status.RAISED, 0)
    return frame


def _call_with_lock(
    code: Code, function: PythonFunction, links: Value, cells: Sequence[Field]
) -> None:
    state, frame = code.parameters
    lock, count = code.call("i32", "PyGILState_Ensure"), len(function.parameters)
    objects, words = code.stack_space(f"[{count} x ptr]"), (frame[cell] for cell in cells)
    result, are_made = code.variable(0, "ptr"), code.variable(1, "i1")
    for position, parameter in enumerate(function.parameters):
        if isinstance(parameter, ArrayParameter):
            made = _view(links, links[_pointer(Link.DTYPES + position)], parameter, words)
        else:
            made = _number(parameter, next(words))
        objects[_pointer(position)] = made
        are_made.value &= made.differs(0)
    with code.when(are_made.value):
        callee, no_names = links[_pointer(Link.CALLABLE)], code.operand(0, "ptr")
        result.value = code.call("ptr", "PyObject_Vectorcall", callee, objects, count, no_names)
    if function.results:
        pack = links[_pointer(Link.PACK)]
        with _replacing(result) as given:
            if len(function.results) == 1:
                result.value = code.call("ptr", "PyObject_CallOneArg", pack, given)
            else:
                result.value = code.call("ptr", "PySequence_Tuple", given)
                with _replacing(result) as items:
                    result.value = code.call("ptr", "PyObject_CallObject", pack, items)
    with code.when(result.value.equals(0), rarely=True):
        fetch_exception(state)
        state[f.STATUS] = Status.RAISED
    if function.results:
        with code.when(result.value.differs(0)):
            packed = code.call("ptr", "PyBytes_AsString", result.value)
            code.copy(frame, packed, function.result_size)
    for object in (result.value, *(objects[_pointer(n)] for n in range(count))):
        code.call("void", "Py_DecRef", object)
    code.call("void", "PyGILState_Release", lock)


@contextmanager
def _replacing(result: Variable) -> Iterator[Value]:
    """If there is a result, the body makes another of it, and then it is released."""
    former = result.value
    with former.code.when(former.differs(0)):
        yield former
        former.code.call("void", "Py_DecRef", former)


def _pointer(position: int) -> Field:
    return Field(8 * position, "ptr")


def _number(letter: str, word: Value) -> Value:
    code = word.code
    if word.is_float:
        return code.call("ptr", "PyFloat_FromDouble", word.cast("fpext", "double"))
    if letter == "?":
        return code.call("ptr", "PyBool_FromLong", word.resize("i64", "zext"))
    if letter.isupper():
        return code.call("ptr", "PyLong_FromUnsignedLongLong", word.resize("i64", "zext"))
    return code.call("ptr", "PyLong_FromLongLong", word.resize("i64"))


def _view(links: Value, dtype: Value, parameter: ArrayParameter, words: Iterator[Value]) -> Value:
    code, rank, item_size = links.code, parameter.rank, parameter.dtype.itemsize
    _allocated, aligned, offset = (next(words) for _ in range(3))
    sizes, strides = (code.stack_space(f"[{rank} x i64]") for _ in range(2))
    for target, unit in ((sizes, 1), (strides, item_size)):
        for axis in range(rank):
            target[Field(8 * axis, "i64")] = next(words) * unit
    data = aligned + offset * item_size
    data = data.differs(0).select(data, sizes)  # Given null, NumPy would allocate.
    flags = code.operand(_WRITEABLE * parameter.is_written, "i32")
    code.call("void", "Py_IncRef", dtype)  # The array takes a reference over.
    new, cls = links[_pointer(Link.NEW_ARRAY)], links[_pointer(Link.ARRAY_CLASS)]
    shape = code.operand(rank, "i32"), sizes, strides
    return code.call("ptr", new, cls, dtype, *shape, data, flags, code.operand(0, "ptr"))
