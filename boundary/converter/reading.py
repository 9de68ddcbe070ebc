"""Marshals arguments: reads Python objects into leaves.

The walk keeps its own stack. An object that may be met twice is remembered, so sharing and
aliasing are kept; one with a single reference to it is not, which makes plain trees cheap. While an
object's parts are read, its count is 1 more than the number of linked boxes around it. Meeting it
again then is a cycle, which must have passed through another such box, or be one itself.

Only the common case of each form is handled here. Any other value goes to the marshaller's
`coerce`, in Python, which gives a value that fits or raises.
"""

from .arrays import read_array
from .records import (
    ABSENT,
    INLINE_VALUES,
    MANAGED_DICT,
    Access,
    Call,
    Form,
    Frame,
    MarshallerRecord,
    Storage,
    Watch,
)
from .state import (
    SLOTS,
    TAG,
    allocate,
    ask,
    checked,
    contents,
    fail,
    keep,
    new_array,
    owned,
    pop,
    push,
    recall,
    remember,
    reserve,
)
from .words import (
    WORD,
    Failure,
    Word,
    c,
    c_int,
    double_of,
    load_i32,
    local,
    routine,
    store_f32,
    store_f80,
    store_i8,
    store_i16,
    store_i32,
)

_EQUAL = 2
_UNSHARED = 2
"""The references to a part that only its parent holds, while it is read."""


@routine
def read(call: Call, marshaller: MarshallerRecord, value: Word, base: Word) -> None:
    """Write the leaves of `value`. On failure the stack shows the path to the fault."""
    _enter(call, marshaller, value, base, True)
    while call.top != call.bottom:
        frame = call.top
        if frame.position < frame.limit:
            _step(call, frame)
        else:
            if frame.header:
                store_i32(frame.header, 0)
            call.open_nodes -= frame.marshaller.linked
            c.Py_DecRef(pop(call))


@routine
def _step(call: Call, frame: Frame) -> None:
    marshaller = frame.marshaller
    index = frame.position
    row = _row_of(marshaller, frame.subject)
    if row:
        index = frame.position = _read_numbers(marshaller, row, frame.base, index)
        if index == frame.limit:
            return
    frame.position = index + 1
    if marshaller.form == Form.BOX:
        _enter(call, marshaller.children[0], frame.subject, frame.base, False)
        return
    c.Py_DecRef(frame.held)
    frame.held = 0
    part = row[marshaller.places[index]] if row else 0
    part = frame.held = owned(part) if part else _part(marshaller, frame.subject, index)
    shared = frame.shared or part.ob_refcnt > _UNSHARED
    if marshaller.form == Form.RECORD:
        _enter(call, marshaller.children[index], part, frame.base, shared)
    else:
        _enter(call, marshaller.children[0], part, frame.base + index * marshaller.width, shared)


@routine
def _row_of(marshaller: MarshallerRecord, value: Word) -> Word:
    """The pointers to an instance's attributes, or 0. They may move whenever Python code runs."""
    if marshaller.storage != Storage.VALUES:
        return value if marshaller.storage == Storage.SLOTS else 0
    if value[INLINE_VALUES]:
        return value[INLINE_VALUES]
    names = value[MANAGED_DICT]
    return names.ma_values if names and names.ma_keys == marshaller.shared_keys else 0


@routine
def _read_numbers(marshaller: MarshallerRecord, row: Word, base: Word, index: Word) -> Word:
    """Read the plain floats and ints from field `index` on. Gives the first field that is left."""
    while index < marshaller.arity:
        field = marshaller.children[index]
        if field.form > Form.INTEGER:
            break
        part = row[marshaller.places[index]]
        if not part:
            break
        if field.form == Form.FLOAT:
            if part.ob_type != field.cls or field.width != WORD:
                break
            (base + field.at)[0] = part.ob_fval
        elif part.ob_type != c.PyLong_Type or not _read_integer(field, part, base + field.at):
            break
        index += 1
    return index


@routine
def _part(marshaller: MarshallerRecord, value: Word, index: Word) -> Word:
    """A new reference to a part. A missing attribute or `exact` key is `unbound`."""
    if marshaller.access == Access.ATTRIBUTE:
        part = c.PyObject_GenericGetAttr(value, marshaller.names[index])
        if not part and c_int(c.PyErr_ExceptionMatches(c.AttributeError)):
            c.PyErr_Clear()
            return owned(c.UNBOUND)
        return checked(part)
    if marshaller.access == Access.KEY:
        part = c.PyDict_GetItemWithError(value, marshaller.names[index])
        if not part and marshaller.exact and not c.PyErr_Occurred():
            return owned(c.UNBOUND)
    elif value.ob_type == c.PyList_Type:
        part = c.PyList_GetItem(value, index)
    else:
        return checked(c.PySequence_GetItem(value, index))
    if not part:
        fail(c.Mismatch)
    return owned(part)


@routine
def _enter(call: Call, marshaller: MarshallerRecord, value: Word, base: Word, shared: Word) -> None:
    """Read a value with no parts, or push a frame for one that has them."""
    while True:
        tag = _tag_of(marshaller, value) if marshaller.form == Form.UNION else ABSENT
        if tag == ABSENT:
            if _accept(call, marshaller, value, base, shared):
                return
            answer = ask(call, c.RESOLVE, marshaller, value, base)
            if answer == c.ALREADY_WRITTEN or answer == c.GRAPH_WRITTEN:
                call.has_cycle |= answer == c.GRAPH_WRITTEN
                return
            if marshaller.form == Form.UNION:
                tag = c.PyLong_AsLongLong(answer)
            else:
                value = answer
                shared = True
        if marshaller.form == Form.UNION:
            if not marshaller.boxed and marshaller.at != ABSENT:
                (base + marshaller.at)[0] = tag
            marshaller = marshaller.children[tag]
            if marshaller.form == Form.BOX and _has_class(marshaller, value):
                _read_box(call, marshaller, value, base, shared)
                return
        elif marshaller.form == Form.ADAPTER:
            marshaller = marshaller.children[0]


@routine
def _accept(
    call: Call, marshaller: MarshallerRecord, value: Word, base: Word, shared: Word
) -> Word:
    form = marshaller.form
    if form == Form.FLOAT:
        return _read_float(marshaller, value, base + marshaller.at)
    if form == Form.ARRAY:
        return read_array(call, marshaller, value, base)
    if form == Form.CONSTANT:
        return value == marshaller.cls or not marshaller.exact
    if form == Form.ADAPTER and marshaller.cls == c.PyLong_Type and value.ob_type == marshaller.cls:
        return _read_int_as_float(value, base + marshaller.children[0].at)
    if form == Form.UNION or form == Form.ADAPTER or not _has_class(marshaller, value):
        return False
    if form == Form.RECORD:
        return _read_record(call, marshaller, value, base, shared)
    if form == Form.BOX:
        return _read_box(call, marshaller, value, base, shared)
    if form == Form.SEQUENCE:
        return _read_sequence(call, marshaller, value, base, shared)
    if form == Form.OBJECT:
        (base + marshaller.at)[0] = keep(call, owned(value))
        return True
    if form == Form.STRING:
        return _read_string(call, marshaller, value, base)
    return _read_integer(marshaller, value, base + marshaller.at)


@routine
def _has_class(marshaller: MarshallerRecord, value: Word) -> Word:
    if value.ob_type == marshaller.cls or not marshaller.cls:
        return True
    return c.PyType_GetFlags(value.ob_type) & marshaller.subclasses


@routine
def _read_float(marshaller: MarshallerRecord, value: Word, place: Word) -> Word:
    if value.ob_type == marshaller.cls or (
        value.ob_type == c.NumpyFloat64 and not marshaller.exact
    ):
        bits = value.ob_fval
    elif value.ob_type == c.PyLong_Type and not marshaller.exact:
        bits = double_of(c.PyLong_AsLongLongAndOverflow(value, place))
        if load_i32(place):  # The leaf stood in for the overflow flag.
            return False
    else:
        return False
    if marshaller.width == WORD:
        place[0] = bits
    elif marshaller.width < WORD:
        store_f32(place, bits)
    else:
        store_f80(place, bits)
    return True


@routine
def _read_int_as_float(value: Word, place: Word) -> Word:
    """Store an int in a tagged number's float payload: a fast path that avoids `coerce`."""
    number = c.PyLong_AsLongLongAndOverflow(value, place)
    if load_i32(place):  # The leaf stood in for the overflow flag.
        return False
    place[0] = double_of(number)
    return True


@routine
def _read_integer(marshaller: MarshallerRecord, value: Word, place: Word) -> Word:
    overflow = local(WORD)
    number = c.PyLong_AsLongLongAndOverflow(value, overflow)
    if load_i32(overflow) or number < marshaller.smallest or number > marshaller.largest:
        return False
    if marshaller.width == WORD:
        place[0] = number
    elif marshaller.width == 4:
        store_i32(place, number)
    elif marshaller.width == 2:
        store_i16(place, number)
    else:
        store_i8(place, number)
    return True


@routine
def _read_string(call: Call, marshaller: MarshallerRecord, value: Word, base: Word) -> Word:
    length = c.PyUnicode_GetLength(value)
    points = checked(c.PyUnicode_AsUCS4(value, reserve(call, 4 * length), length, 0))
    (base + marshaller.at)[0] = new_array(call, marshaller, length, points)
    (base + marshaller.axes.size_at)[0] = length
    return True


@routine
def _read_record(
    call: Call, marshaller: MarshallerRecord, value: Word, base: Word, shared: Word
) -> Word:
    if marshaller.access == Access.KEY and marshaller.exact:
        if not _has_keys_in_order(marshaller, value):
            return False
    elif marshaller.access != Access.ATTRIBUTE and c.PyObject_Size(value) != marshaller.arity:
        return False
    if _has_more(marshaller, value):
        return False
    _begin_record(call, marshaller, value, base, shared)
    return True


@routine
def _has_more(marshaller: MarshallerRecord, value: Word) -> Word:
    """Whether an instance has one of the attributes that must be absent."""
    name = marshaller.absent
    if not name[0]:
        return False
    # Asking for the dict would make one. The last but one byte before inline values counts them.
    row = value[INLINE_VALUES] if marshaller.storage == Storage.VALUES else 0
    if row and (row[-1] >> 48) & 0xFF == marshaller.arity:
        return False
    attributes = checked(c.PyObject_GenericGetDict(value, 0))
    while name[0] and not c.PyDict_GetItem(attributes, name[0]):
        name += WORD
    c.Py_DecRef(attributes)
    return name[0]


@routine
def _begin_record(
    call: Call, marshaller: MarshallerRecord, value: Word, base: Word, shared: Word
) -> None:
    """Read a record's leading numbers, and push a frame only if other fields remain."""
    row = _row_of(marshaller, value)
    index = _read_numbers(marshaller, row, base, 0) if row else 0
    if index < marshaller.arity:
        frame = push(call, marshaller, base, marshaller.arity)
        frame.position = index
        frame.subject = value
        frame.shared = shared


@routine
def _tag_of(marshaller: MarshallerRecord, value: Word) -> Word:
    """The tag, or `ABSENT`. A class whose tag is None has a tag for each of its values."""
    variant = marshaller.variants
    while variant[0]:
        if variant[0] == value.ob_type:
            return variant[1]
        variant += 2 * WORD
    key = _only_key(value) if marshaller.access == Access.KEY else value.ob_type
    tag = c.PyDict_GetItem(marshaller.cls, key)
    if tag == c.NONE:
        tag = c.PyDict_GetItem(marshaller.cls, value)
    return c.PyLong_AsLongLong(tag) if tag else ABSENT


@routine
def _has_keys_in_order(marshaller: MarshallerRecord, value: Word) -> Word:
    """Whether a dict's keys are among the names, and in their order."""
    cursor = local(2 * WORD)
    cursor[0] = 0
    has_key = c_int(c.PyDict_Next(value, cursor, cursor + WORD, 0))
    for index in range(marshaller.arity):
        if not has_key:
            break
        if c_int(c.PyObject_RichCompareBool(cursor[1], marshaller.names[index], _EQUAL)) == 1:
            has_key = c_int(c.PyDict_Next(value, cursor, cursor + WORD, 0))
    return not has_key


@routine
def _only_key(value: Word) -> Word:
    cursor = local(2 * WORD)
    cursor[0] = 0
    if not c_int(c.PyDict_Next(value, cursor, cursor + WORD, 0)) or c.PyDict_Size(value) != 1:
        return c.NONE
    return cursor[1]


@routine
def _met_before(call: Call, marshaller: MarshallerRecord, value: Word) -> Word:
    header = recall(call, value, marshaller.children[0])
    if header and load_i32(header) > call.open_nodes:
        fail(c.Cycle)
    if header:
        call.has_cycle |= load_i32(header)
    return header


@routine
def _open(call: Call, frame: Frame, value: Word, header: Word, shared: Word) -> None:
    frame.subject = value
    if shared:
        # A property may have made it just now, and its address must not come to mean another.
        remember(call, keep(call, owned(value)), frame.marshaller.children[0], header)
        store_i32(header, call.open_nodes + 1)
        frame.header = header
    call.open_nodes += frame.marshaller.linked
    call.has_node |= frame.marshaller.linked


@routine
def _read_box(
    call: Call, marshaller: MarshallerRecord, value: Word, base: Word, shared: Word
) -> Word:
    box = _met_before(call, marshaller, value) if shared else 0
    if not box:
        if marshaller.boxed:
            box = new_array(call, marshaller, 1, allocate(call, marshaller.width))
        else:
            box = allocate(call, SLOTS + marshaller.width)
            box.described_by = marshaller.descriptor
            store_i32(box + TAG, marshaller.tag)
        inside = marshaller.children[0]
        is_plain = inside.storage and value.ob_type == inside.cls
        if shared or marshaller.mutable or not is_plain or _has_more(inside, value):
            _open(call, push(call, marshaller, contents(marshaller, box), 1), value, box, shared)
            if marshaller.mutable:
                _watch(call, box, marshaller.width)
        else:  # A node of a plain tree, whose box needs no frame.
            _begin_record(call, inside, value, contents(marshaller, box), False)
    (base + marshaller.at)[0] = box
    return True


@routine
def _read_sequence(
    call: Call, marshaller: MarshallerRecord, value: Word, base: Word, shared: Word
) -> Word:
    length = c.PyObject_Size(value)
    if length < 0:
        raise Failure
    if marshaller.axes.fixed_size != ABSENT and marshaller.axes.fixed_size != length:
        return False
    header = _met_before(call, marshaller, value) if shared else 0
    if not header:
        header = new_array(call, marshaller, length, allocate(call, length * marshaller.width))
        _open(call, push(call, marshaller, header.elements, length), value, header, shared)
        if marshaller.mutable:
            _watch(call, header, length * marshaller.width)
    (base + marshaller.at)[0] = header
    if marshaller.axes.size_at != ABSENT:
        (base + marshaller.axes.size_at)[0] = length
    if marshaller.capacity_at != ABSENT:
        (base + marshaller.capacity_at)[0] = length
    return True


@routine
def _watch(call: Call, header: Word, extent: Word) -> None:
    """Watch the memory of the top frame. A buffer belongs to the box that was watched last."""
    frame = call.top
    watch = allocate(call, Watch.SIZE)
    watch.start = frame.base
    watch.extent = extent
    watch.next_watch = call.watches
    call.watches = watch
    if frame.marshaller.capacity_at == ABSENT:
        watch.watched = keep(call, owned(frame.subject))
        watch.watched_marshaller = frame.marshaller
        watch.home = header
