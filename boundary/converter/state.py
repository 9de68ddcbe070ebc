"""The converter's arena allocator, stack and memo table, and its reference counting."""

from .records import Call, Frame, MarshallerRecord, MemoSlot, NativeObject
from .words import WORD, Failure, Word, c, c_int, inlined, local, rarely, routine, store_i32

SLOTS = 16
"""The offset of a record's slots."""
TAG = 4

FIRST_CHUNK = 1024
_LARGEST_CHUNK = 1 << 24
"""glibc keeps up to twice its largest freed block, so the next call finds these pages mapped."""
_CLEARED_AHEAD = 4096
_FIRST_MEMO = 16
_GOLDEN = 0x9E3779B97F4A7C15 - (1 << 64)


@routine
def checked(result: Word) -> Word:
    if not result:
        raise Failure
    return result


@routine
def succeed(status: Word) -> None:
    if c_int(status) < 0:
        raise Failure


@routine
def owned(value: Word) -> Word:
    c.Py_IncRef(value)
    return value


@routine
def keep(call: Call, value: Word) -> Word:
    """Take over a reference, and hold it until the call ends."""
    status = c.PyList_Append(call.kept, checked(value))
    c.Py_DecRef(value)
    succeed(status)
    return value


@routine
def retain(call: Call, value: Word) -> Word:
    """Hold a borrowed object until the call ends."""
    succeed(c.PyList_Append(call.kept, value))
    return value


@routine
def fail(exception_class: Word) -> None:
    c.PyErr_SetNone(exception_class)
    raise Failure


@routine
def ask(call: Call, method: Word, marshaller: MarshallerRecord, value: Word, base: Word) -> Word:
    """Call a method of a `Marshaller`. The answer is kept."""
    arguments = local(4 * WORD)
    arguments[0] = marshaller.source
    arguments[1] = value
    arguments[2] = c.PyList_GetItem(call.kept, 0)
    arguments[3] = checked(c.PyLong_FromLongLong(base))
    answer = c.PyObject_VectorcallMethod(method, arguments, 4 if base else 3, 0)
    c.Py_DecRef(arguments[3])
    return keep(call, answer)


@routine
def begin(call: Call, kept: Word, chunk: Word) -> None:
    """`chunk`, unless it is 0, has `FIRST_CHUNK` bytes with which the arena starts."""
    c.memset(call, 0, Call.SIZE)
    call.kept = kept
    call.chunk_size = FIRST_CHUNK
    call.free = call.cleared = chunk
    call.end = chunk + FIRST_CHUNK if chunk else 0
    call.top = call.bottom = allocate(call, Frame.SIZE)


@inlined
@routine
def allocate(call: Call, size: Word) -> Word:
    """Zeroed bytes in the arena."""
    size = (size + 15) & -16
    if rarely(call.free + size > call.cleared):
        _clear_more(call, size)
    call.free += size
    return call.free - size


@routine
def _clear_more(call: Call, size: Word) -> None:
    """Zero the next bytes, few enough to stay in the cache until they are used."""
    if call.free + size > call.end:
        room = size if size > call.chunk_size else call.chunk_size
        call.free = call.cleared = _new_chunk(call, room)
        call.end = call.free + room
        if call.chunk_size < _LARGEST_CHUNK:
            call.chunk_size *= 4
    stop = call.free + size + _CLEARED_AHEAD
    stop = stop if stop < call.end else call.end
    c.memset(call.cleared, 0, stop - call.cleared)
    call.cleared = stop


@routine
def _new_chunk(call: Call, size: Word) -> Word:
    chunk = keep(call, c.PyBytes_FromStringAndSize(0, size + 16))
    return (c.PyBytes_AsString(chunk) + 15) & -16


@routine
def reserve(call: Call, size: Word) -> Word:
    """Bytes that last as the arena's do, but need not be zeroed."""
    return _new_chunk(call, size) if size > _CLEARED_AHEAD else allocate(call, size)


@routine
def duplicate(call: Call, start: Word, size: Word) -> Word:
    return c.memcpy(reserve(call, size), start, size)


@routine
def new_array(call: Call, marshaller: MarshallerRecord, length: Word, elements: Word) -> Word:
    """An immortal array object."""
    header = allocate(call, NativeObject.SIZE)
    header.described_by = marshaller.descriptor
    header.length = length
    header.elements = elements
    return header


@routine
def contents(marshaller: MarshallerRecord, box: Word) -> Word:
    """Where a box holds its leaves."""
    return box.elements if marshaller.boxed else box + SLOTS


@inlined
@routine
def next_frame(call: Call, parent: Frame) -> Frame:
    if rarely(not parent.child):
        _add_frame(call, parent)
    return parent.child


@routine
def _add_frame(call: Call, parent: Frame) -> None:
    parent.child = allocate(call, Frame.SIZE)
    parent.child.parent = parent


@inlined
@routine
def push(call: Call, marshaller: MarshallerRecord, base: Word, limit: Word) -> Word:
    frame = call.top = next_frame(call, call.top)
    frame.marshaller = marshaller
    frame.base = base
    frame.limit = limit
    frame.position = frame.header = 0
    return frame


@routine
def close(call: Call, frame: Frame) -> None:
    """Note that all of a frame's parts have been read, so that to meet it again is no cycle."""
    if frame.header:
        store_i32(frame.header, 0)
    call.open_nodes -= frame.marshaller.linked


@routine
def pop(call: Call) -> Word:
    """Drop the top frame, and hand over the reference that it held."""
    frame = call.top
    held = frame.held
    frame.held = 0
    call.top = frame.parent
    return held


@routine
def unwind(call: Call) -> None:
    while call.top != call.bottom:
        c.Py_DecRef(pop(call))


@inlined
@routine
def _find(call: Call, key: Word, qualifier: Word) -> Word:
    """The slot that holds a key, or the empty one where it belongs."""
    index = ((key + qualifier) * _GOLDEN) >> 32
    while True:
        slot = call.memo + (index & call.memo_mask) * MemoSlot.SIZE
        if not slot.key or (slot.key == key and slot.qualifier == qualifier):
            return slot
        index += 1


@routine
def recall(call: Call, key: Word, qualifier: Word) -> Word:
    return _find(call, key, qualifier).remembered if call.memo else 0


@routine
def remember(call: Call, key: Word, qualifier: Word, value: Word) -> None:
    if rarely(2 * call.memo_count >= call.memo_mask):
        _grow_memo(call)
    slot = _find(call, key, qualifier)
    slot.key = key
    slot.qualifier = qualifier
    slot.remembered = value
    call.memo_count += 1


@routine
def forget_all(call: Call) -> None:
    call.memo = call.memo_mask = call.memo_count = 0


@routine
def _grow_memo(call: Call) -> None:
    old = call.memo
    old_size = call.memo_mask + 1 if old else 0
    size = 4 * old_size if old else _FIRST_MEMO
    call.memo = allocate(call, size * MemoSlot.SIZE)
    call.memo_mask = size - 1
    for index in range(old_size):
        slot = old + index * MemoSlot.SIZE
        if slot.key:
            moved = _find(call, slot.key, slot.qualifier)
            moved.key = slot.key
            moved.qualifier = slot.qualifier
            moved.remembered = slot.remembered
