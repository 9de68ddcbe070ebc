"""Opens boxes and sequences: makes their objects, and pushes the frames that will fill them.

An object that may be met twice is remembered, so sharing and aliasing are kept; one with a single
reference to it is not, which makes plain trees cheap. While a remembered object's parts are read,
its count is 1 more than the number of linked boxes around it. Meeting it again then is a cycle,
which must have passed through another such box, or be one itself.
"""

from .records import ABSENT, Call, Frame, MarshallerRecord, Watch
from .state import SLOTS, TAG, allocate, contents, fail, new_array, push, recall, remember, retain
from .words import Word, c, inlined, load_i32, routine, store_i32

_ANY_NUMBER = 1 << 62


@inlined
@routine
def has_class(marshaller: MarshallerRecord, value: Word) -> Word:
    if value.ob_type == marshaller.cls or not marshaller.cls:
        return True
    return c.PyType_GetFlags(value.ob_type) & marshaller.subclasses


@routine
def open_box(
    call: Call, marshaller: MarshallerRecord, value: Word, base: Word, shared: Word
) -> None:
    box = met_before(call, marshaller.children[0], value) if shared else 0
    if not box:
        if marshaller.boxed:
            box = new_array(call, marshaller, 1, allocate(call, marshaller.width))
        else:
            box = allocate(call, SLOTS + marshaller.width)
            box.described_by = marshaller.descriptor
            store_i32(box + TAG, marshaller.tag)
        frame = push(call, marshaller, contents(marshaller, box), 1)
        frame.most_references = _ANY_NUMBER  # Its one part is the object itself.
        _open(call, frame, value, box, shared)
    (base + marshaller.at)[0] = box


@routine
def open_sequence(
    call: Call, marshaller: MarshallerRecord, value: Word, base: Word, shared: Word, length: Word
) -> Word:
    """False if the length is wrong."""
    if marshaller.axes.fixed_size != ABSENT and marshaller.axes.fixed_size != length:
        return False
    header = met_before(call, marshaller.children[0], value) if shared else 0
    if not header:
        header = new_array(call, marshaller, length, allocate(call, length * marshaller.width))
        frame = push(call, marshaller, header.elements, length)
        frame.most_references = 1
        _open(call, frame, value, header, shared)
    place_sequence(marshaller, base, header, length)
    return True


@inlined
@routine
def place_sequence(marshaller: MarshallerRecord, base: Word, header: Word, length: Word) -> None:
    (base + marshaller.at)[0] = header
    if marshaller.axes.size_at != ABSENT:
        (base + marshaller.axes.size_at)[0] = length
    if marshaller.capacity_at != ABSENT:
        (base + marshaller.capacity_at)[0] = length


@routine
def met_before(call: Call, inside: MarshallerRecord, value: Word) -> Word:
    """The object that was made for a value, or 0. `inside` reads that object's contents."""
    header = recall(call, value, inside)
    if header and load_i32(header) > call.open_nodes:
        fail(c.Cycle)
    if header:
        call.has_cycle |= load_i32(header)
    return header


@routine
def remember_open(call: Call, frame: Frame, inside: MarshallerRecord, header: Word) -> None:
    """Remember the object that a frame fills. The frame must then be closed."""
    # A property may have made the value just now, and its address must not come to mean another.
    remember(call, retain(call, frame.subject), inside, header)
    store_i32(header, call.open_nodes + 1)
    frame.header = header


@routine
def _open(call: Call, frame: Frame, value: Word, header: Word, shared: Word) -> None:
    frame.subject = value
    if shared:
        remember_open(call, frame, frame.marshaller.children[0], header)
    call.open_nodes += frame.marshaller.linked
    call.has_node |= frame.marshaller.linked
    if frame.marshaller.mutable:
        _watch(call, frame, header)


@routine
def _watch(call: Call, frame: Frame, header: Word) -> None:
    """Watch a frame's memory. A buffer belongs to the box that was watched last."""
    watch = allocate(call, Watch.SIZE)
    watch.start = frame.base
    watch.extent = frame.limit * frame.marshaller.width
    watch.next_watch = call.watches
    call.watches = watch
    if frame.marshaller.capacity_at == ABSENT:
        watch.watched = retain(call, frame.subject)
        watch.watched_marshaller = frame.marshaller
        watch.home = header
