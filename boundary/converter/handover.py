"""Gives a large result's memory to NumPy, so that it is not copied.

The elements lie some way into a block from `malloc`. So the array gets a *memory handler* (NEP 49)
that allows for that offset, and then owns its data like any other array.
"""

from ...backend.state import HANDED_OVER_OFFSET
from .records import Call, MarshallerRecord, NativeObject
from .state import checked, keep, owned
from .words import Word, c, load_i32, routine

_LEAST_BYTES = 1 << 16
"""A smaller result is copied, so that the next call finds its block ready."""

_OWNS_DATA, _WRITEABLE = 0x4, 0x400


@routine
def hand_over(
    call: Call, marshaller: MarshallerRecord, header: Word, rank: Word, sizes: Word
) -> Word:
    """An array that has all of an object's elements, or 0 if the object cannot give them up."""
    is_in_heap = load_i32(header) > 0 and header.elements == header + NativeObject.SIZE
    is_final = call.plan and not call.plan.pauses  # Otherwise compiled code goes on to use it.
    if not (is_in_heap and is_final) or header.length * marshaller.width < _LEAST_BYTES:
        return 0
    dtype = owned(marshaller.cls)
    array = checked(
        c.PyArray_NewFromDescr(c.NumpyArray, dtype, rank, sizes, 0, header.elements, _WRITEABLE, 0)
    )
    call.plan.disown(call.state, header)
    array.flags |= _OWNS_DATA
    array.mem_handler = owned(c.MEMORY_HANDLER)
    return owned(keep(call, array))  # Other results may still be read from the object.


@routine
def handler_malloc(context: Word, size: Word) -> Word:
    return _elements_of(c.malloc(size + HANDED_OVER_OFFSET))


@routine
def handler_calloc(context: Word, count: Word, width: Word) -> Word:
    return _elements_of(c.calloc(count * width + HANDED_OVER_OFFSET, 1))


@routine
def handler_realloc(context: Word, elements: Word, size: Word) -> Word:
    return _elements_of(c.realloc(_block_of(elements), size + HANDED_OVER_OFFSET))


@routine
def handler_free(context: Word, elements: Word, size: Word) -> None:
    c.free(_block_of(elements))


@routine
def _elements_of(block: Word) -> Word:
    return block + HANDED_OVER_OFFSET if block else 0


@routine
def _block_of(elements: Word) -> Word:
    return elements - HANDED_OVER_OFFSET if elements else 0
