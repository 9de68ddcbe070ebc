"""Allocation, reference counting and destruction of objects."""

from collections.abc import Iterator
from contextlib import contextmanager

from ..assembler import Code, Field, Operand, Value, routine
from ..layout import ARRAY_HEADER, SLOTS, Kind
from ..state import LARGEST_SMALL, Status
from . import fields as f
from .faults import fail
from .heap import disown_large, give_back, take, taking_free_block
from .tapes import free_tape

LARGEST_SIZE = 1 << 56
"""More bytes than any machine has, and too few to overflow."""


def record_size(slots: Value) -> Value:
    return slots + (SLOTS + 15) & -16


def _array_size(elements: Value) -> Value:
    unit = 64 if elements.code.unit.target.pools_memory else 1
    return elements + (ARRAY_HEADER + unit - 1) & -unit


def write_header(object: Value, tag: Operand, descriptor: Value) -> None:
    object[f.COUNT], object[f.TAG], object[f.DESCRIPTOR] = 1, tag, descriptor


@routine(
    "ptr, i64, i64, i64 -> ptr", f.CORE, "memory(argmem: readwrite, inaccessiblemem: readwrite)"
)
def _take_array(code: Code, state: Value, length: Value, stride: Value, site: Value) -> Value:
    """The common case is apart from the rest, so that it saves no registers."""
    size = _array_size(length * stride)
    state[f.ARRAY_BYTES] += size
    is_small = (length | stride | size).compare("ult", LARGEST_SMALL)
    with code.when(is_small), taking_free_block(state, size) as block:
        code.return_(block)
    return _take_any_array(state, length, stride, site)


@routine("ptr, i64, i64, i64 -> ptr", attributes="noinline")
def _take_any_array(code: Code, state: Value, length: Value, stride: Value, site: Value) -> Value:
    with code.when(length < 0, rarely=True):
        fail(state, Status.NEGATIVE_LENGTH, site)
    size = length.resize("i128", "zext") * stride.resize("i128", "zext")
    with code.when(size > LARGEST_SIZE, rarely=True):
        fail(state, Status.OUT_OF_MEMORY, site)
    return take(state, _array_size(length * stride), site)


def new_array(
    state: Value, length: Value, stride: Operand, descriptor: Value, site: Operand
) -> Value:
    """An array whose elements are left as found."""
    # The call tells LLVM that nothing else points to the block, and that no object changes.
    only_free_lists = state.code.unit.family_tag(f.FREE_LIST.family or "")
    array = _take_array(state, length, stride, site, prefix="noalias", suffix=only_free_lists)
    write_header(array, 0, descriptor)
    array[f.LENGTH], array[f.DATA] = length, array + ARRAY_HEADER
    return array


def retain(pointer: Value) -> None:
    """A count that overflows turns negative, which makes its object immortal."""
    code = pointer.code
    with code.when(pointer.differs(0)):
        count = pointer[f.COUNT]
        with code.when(count > 0):
            pointer[f.COUNT] = count + 1


@contextmanager
def releasing(pointer: Value) -> Iterator[None]:
    """Count one reference less. The body runs if that was the last."""
    code = pointer.code
    with code.when(pointer.differs(0)):
        count = pointer[f.COUNT]
        with code.when(count > 1):
            pointer[f.COUNT] = count - 1
        with code.when(count.equals(1)):
            yield


def release(state: Value, pointer: Value) -> None:
    with releasing(pointer):
        _destroy(state, pointer)


@routine("ptr, ptr -> void", f.CORE)
def release_result(code: Code, state: Value, pointer: Value) -> None:
    """For callers that look for leaks."""
    release(state, pointer)


@routine("ptr, ptr -> void", f.CORE)
def disown(code: Code, state: Value, array: Value) -> None:
    """Give a large array of numbers to the caller. It is immortal from then on."""
    array[f.COUNT] = 0
    disown_large(state, array)


def elements_of(object: Value, is_array: Value) -> tuple[Value, Value]:
    """Where the elements of a record or an array start, and their number."""
    code = object.code
    start, length = code.variable(object + SLOTS), code.variable(1)
    with code.when(is_array):
        start.value, length.value = object[f.DATA], object[f.LENGTH]
    return start.value, length.value


def descriptor_word(descriptor: Value, position: Value) -> Value:
    return (descriptor + position * 8)[Field(0, "i64", "descriptor")]


@contextmanager
def each_pointer(descriptor: Value, elements: Value, length: Value) -> Iterator[Value]:
    """Loop over the addresses of the pointer slots of some elements."""
    code = descriptor.code
    with code.count(f.FIRST_LIST, descriptor[f.POINTERS_END]) as position:
        column = elements + descriptor_word(descriptor, position)
        with code.count(0, length) as n:
            yield column + n * descriptor[f.ELEMENT_SIZE]


@routine("ptr, ptr -> void", f.CORE, "noinline")
def _destroy(code: Code, state: Value, object: Value) -> None:
    descriptor = object[f.DESCRIPTOR]
    with (
        code.when(descriptor[f.KIND].equals(Kind.ARRAY)),
        code.when(descriptor[f.POINTERS_END].equals(f.FIRST_LIST)),
    ):
        give_back(state, object, _array_size(object[f.LENGTH] * descriptor[f.ELEMENT_SIZE]))
        code.return_()
    _destroy_all(state, object)


@routine("ptr, ptr -> void", attributes="noinline")
def _destroy_all(code: Code, state: Value, first: Value) -> None:
    """Free an object and all that only it leads to, with an intrusive worklist."""
    first[f.NEXT] = 0
    dead = code.variable(first)
    with code.while_(lambda: dead.value.differs(0)):
        object = dead.value
        dead.value = object[f.NEXT]
        descriptor = object[f.DESCRIPTOR]
        kind = descriptor[f.KIND]
        for each in (Kind.RECORD, Kind.ARRAY):
            with code.when(kind.equals(each)):
                elements, length = elements_of(object, code.operand(each == Kind.ARRAY, "i1"))
                with each_pointer(descriptor, elements, length) as slot:
                    child = slot[f.POINTER]
                    with releasing(child):
                        child[f.NEXT] = dead.value
                        dead.value = child
                size = _array_size if each == Kind.ARRAY else record_size
                give_back(state, object, size(length * descriptor[f.ELEMENT_SIZE]))
        with code.when(kind.equals(Kind.TAPE)):
            free_tape(state, object)


def free_memory(state: Value, object: Value) -> None:
    """Free a record or an array, and leave the counts of what it points to alone."""
    descriptor = object[f.DESCRIPTOR]
    is_array, stride = descriptor[f.KIND].equals(Kind.ARRAY), descriptor[f.ELEMENT_SIZE]
    size = elements_of(object, is_array)[1] * stride
    give_back(state, object, is_array.select(_array_size(size), record_size(size)))


@routine("ptr, ptr, i64 -> ptr", "unshare", "noinline")
def unshare(code: Code, state: Value, array: Value, site: Value) -> Value:
    """Exchange a reference to a shared array for one to a shallow copy."""
    descriptor, length = array[f.DESCRIPTOR], array[f.LENGTH]
    stride = descriptor[f.ELEMENT_SIZE]
    copy = new_array(state, length, stride, descriptor, site)
    code.copy(copy[f.DATA], array[f.DATA], length * stride)
    with each_pointer(descriptor, copy[f.DATA], length) as slot:
        retain(slot[f.POINTER])
    release(state, array)
    return copy
