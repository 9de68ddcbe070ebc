"""From Python objects to leaves.

The walk keeps its own stack. An object that may be met twice is remembered, so sharing and
aliasing are kept; one with a single reference to it is not, which makes plain trees cheap. An
object's count is 1 while its parts are read, and meeting it again then is a cycle.

Only the common case of each form is handled here. Any other value goes to the shape's `coerce`,
in Python, which gives a value that fits or raises.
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
    ShapeRecord,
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
def read(call: Call, shape: ShapeRecord, value: Word, base: Word) -> None:
    """Write the leaves of `value`. On failure the stack shows the path to the fault."""
    _enter(call, shape, value, base, True)
    while call.top != call.bottom:
        frame = call.top
        if frame.position < frame.limit:
            _step(call, frame)
        else:
            if frame.header:
                store_i32(frame.header, 0)
            c.Py_DecRef(pop(call))


@routine
def _step(call: Call, frame: Frame) -> None:
    shape = frame.shape
    index = frame.position
    row = _row_of(shape, frame.subject)
    if row:
        index = frame.position = _read_numbers(shape, row, frame.base, index)
        if index == frame.limit:
            return
    frame.position = index + 1
    if shape.form == Form.BOX:
        _enter(call, shape.children[0], frame.subject, frame.base, False)
        return
    c.Py_DecRef(frame.held)
    frame.held = 0
    part = row[shape.places[index]] if row else 0
    part = frame.held = owned(part) if part else _part(shape, frame.subject, index)
    shared = frame.shared or part.ob_refcnt > _UNSHARED
    if shape.form == Form.RECORD:
        _enter(call, shape.children[index], part, frame.base, shared)
    else:
        _enter(call, shape.children[0], part, frame.base + index * shape.width, shared)


@routine
def _row_of(shape: ShapeRecord, value: Word) -> Word:
    """The pointers to an instance's attributes, or 0. They may move whenever Python code runs."""
    if shape.storage != Storage.VALUES:
        return value if shape.storage == Storage.SLOTS else 0
    if value[INLINE_VALUES]:
        return value[INLINE_VALUES]
    names = value[MANAGED_DICT]
    return names.ma_values if names and names.ma_keys == shape.shared_keys else 0


@routine
def _read_numbers(shape: ShapeRecord, row: Word, base: Word, index: Word) -> Word:
    """Read the plain floats and ints from field `index` on. Gives the first field that is left."""
    while index < shape.arity:
        field = shape.children[index]
        if field.form > Form.INTEGER:
            break
        part = row[shape.places[index]]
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
def _part(shape: ShapeRecord, value: Word, index: Word) -> Word:
    """A new reference. A `Mismatch` with no message says that the part is missing."""
    if shape.access == Access.ATTRIBUTE:
        part = c.PyObject_GetAttr(value, shape.names[index])
        if not part and c_int(c.PyErr_ExceptionMatches(c.AttributeError)):
            fail(c.Mismatch)
        return checked(part)
    if shape.access == Access.KEY:
        part = c.PyDict_GetItemWithError(value, shape.names[index])
    elif value.ob_type == c.PyList_Type:
        part = c.PyList_GetItem(value, index)
    else:
        return checked(c.PySequence_GetItem(value, index))
    if not part:
        fail(c.Mismatch)
    return owned(part)


@routine
def _enter(call: Call, shape: ShapeRecord, value: Word, base: Word, shared: Word) -> None:
    """Read a value with no parts, or push a frame for one that has them."""
    while True:
        tag = _tag_of(shape, value) if shape.form == Form.UNION else ABSENT
        if tag == ABSENT:
            if _accept(call, shape, value, base, shared):
                return
            answer = ask(call, c.RESOLVE, shape, value, base)
            if answer == c.ALREADY_WRITTEN:
                return
            if shape.form == Form.UNION:
                tag = c.PyLong_AsLongLong(answer)
            else:
                value = answer
                shared = True
        if shape.form == Form.UNION:
            if not shape.boxed and shape.at != ABSENT:
                (base + shape.at)[0] = tag
            shape = shape.children[tag]
            if shape.form == Form.BOX and _has_class(shape, value):
                _read_box(call, shape, value, base, shared)
                return
        elif shape.form == Form.ADAPTER:
            shape = shape.children[0]


@routine
def _accept(call: Call, shape: ShapeRecord, value: Word, base: Word, shared: Word) -> Word:
    form = shape.form
    if form == Form.FLOAT:
        return _read_float(shape, value, base + shape.at)
    if form == Form.ARRAY:
        return read_array(call, shape, value, base)
    if form == Form.CONSTANT:
        return value == shape.cls or not shape.exact
    if form == Form.ADAPTER and shape.cls == c.PyLong_Type and value.ob_type == shape.cls:
        return _read_int_as_float(value, base + shape.children[0].at)
    if form == Form.UNION or form == Form.ADAPTER or not _has_class(shape, value):
        return False
    if form == Form.RECORD:
        return _read_record(call, shape, value, base, shared)
    if form == Form.BOX:
        return _read_box(call, shape, value, base, shared)
    if form == Form.SEQUENCE:
        return _read_sequence(call, shape, value, base, shared)
    if form == Form.STRING:
        return _read_string(call, shape, value, base)
    return _read_integer(shape, value, base + shape.at)


@routine
def _has_class(shape: ShapeRecord, value: Word) -> Word:
    if value.ob_type == shape.cls or not shape.cls:
        return True
    return c.PyType_GetFlags(value.ob_type) & shape.subclasses


@routine
def _read_float(shape: ShapeRecord, value: Word, place: Word) -> Word:
    if value.ob_type == shape.cls or (value.ob_type == c.NumpyFloat64 and not shape.exact):
        bits = value.ob_fval
    elif value.ob_type == c.PyLong_Type and not shape.exact:
        bits = double_of(c.PyLong_AsLongLongAndOverflow(value, place))
        if load_i32(place):  # The leaf stood in for the overflow flag.
            return False
    else:
        return False
    if shape.width == WORD:
        place[0] = bits
    elif shape.width < WORD:
        store_f32(place, bits)
    else:
        store_f80(place, bits)
    return True


@routine
def _read_int_as_float(value: Word, place: Word) -> Word:
    """The payload of a tagged number, which is common enough to spare it a call of `coerce`."""
    number = c.PyLong_AsLongLongAndOverflow(value, place)
    if load_i32(place):  # The leaf stood in for the overflow flag.
        return False
    place[0] = double_of(number)
    return True


@routine
def _read_integer(shape: ShapeRecord, value: Word, place: Word) -> Word:
    overflow = local(WORD)
    number = c.PyLong_AsLongLongAndOverflow(value, overflow)
    if load_i32(overflow) or number < shape.smallest or number > shape.largest:
        return False
    if shape.width == WORD:
        place[0] = number
    elif shape.width == 4:
        store_i32(place, number)
    elif shape.width == 2:
        store_i16(place, number)
    else:
        store_i8(place, number)
    return True


@routine
def _read_string(call: Call, shape: ShapeRecord, value: Word, base: Word) -> Word:
    length = c.PyUnicode_GetLength(value)
    points = checked(c.PyUnicode_AsUCS4(value, reserve(call, 4 * length), length, 0))
    (base + shape.at)[0] = new_array(call, shape, length, points)
    (base + shape.axes.size_at)[0] = length
    return True


@routine
def _read_record(call: Call, shape: ShapeRecord, value: Word, base: Word, shared: Word) -> Word:
    if shape.access != Access.ATTRIBUTE and c.PyObject_Size(value) != shape.arity:
        return False
    if shape.access == Access.KEY and shape.exact and not _has_keys_in_order(shape, value):
        return False
    if _has_more(shape, value):
        return False
    _begin_record(call, shape, value, base, shared)
    return True


@routine
def _has_more(shape: ShapeRecord, value: Word) -> Word:
    """Whether an instance has one of the attributes that must be absent."""
    name = shape.absent
    if not name[0]:
        return False
    # Asking for the dict would make one. The last but one byte before inline values counts them.
    row = value[INLINE_VALUES] if shape.storage == Storage.VALUES else 0
    if row and (row[-1] >> 48) & 0xFF == shape.arity:
        return False
    attributes = checked(c.PyObject_GenericGetDict(value, 0))
    while name[0] and not c.PyDict_GetItem(attributes, name[0]):
        name += WORD
    c.Py_DecRef(attributes)
    return name[0]


@routine
def _begin_record(call: Call, shape: ShapeRecord, value: Word, base: Word, shared: Word) -> None:
    """A record of plain numbers needs no frame."""
    row = _row_of(shape, value)
    index = _read_numbers(shape, row, base, 0) if row else 0
    if index < shape.arity:
        frame = push(call, shape, base, shape.arity)
        frame.position = index
        frame.subject = value
        frame.shared = shared


@routine
def _tag_of(shape: ShapeRecord, value: Word) -> Word:
    """The tag, or `ABSENT`. A class whose tag is None has a tag for each of its values."""
    variant = shape.variants
    while variant[0]:
        if variant[0] == value.ob_type:
            return variant[1]
        variant += 2 * WORD
    key = _only_key(value) if shape.access == Access.KEY else value.ob_type
    tag = c.PyDict_GetItem(shape.cls, key)
    if tag == c.NONE:
        tag = c.PyDict_GetItem(shape.cls, value)
    return c.PyLong_AsLongLong(tag) if tag else ABSENT


@routine
def _has_keys_in_order(shape: ShapeRecord, value: Word) -> Word:
    cursor = local(2 * WORD)
    cursor[0] = 0
    for index in range(shape.arity):
        c.PyDict_Next(value, cursor, cursor + WORD, 0)
        if c_int(c.PyObject_RichCompareBool(cursor[1], shape.names[index], _EQUAL)) != 1:
            return False
    return True


@routine
def _only_key(value: Word) -> Word:
    cursor = local(2 * WORD)
    cursor[0] = 0
    if not c_int(c.PyDict_Next(value, cursor, cursor + WORD, 0)) or c.PyDict_Size(value) != 1:
        return c.NONE
    return cursor[1]


@routine
def _met_before(call: Call, shape: ShapeRecord, value: Word) -> Word:
    header = recall(call, value, shape.children[0])
    if header and load_i32(header):
        fail(c.Cycle)
    return header


@routine
def _open(call: Call, frame: Frame, value: Word, header: Word, shared: Word) -> None:
    frame.subject = value
    if shared:
        # A property may have made it just now, and its address must not come to mean another.
        remember(call, keep(call, owned(value)), frame.shape.children[0], header)
        store_i32(header, 1)
        frame.header = header


@routine
def _read_box(call: Call, shape: ShapeRecord, value: Word, base: Word, shared: Word) -> Word:
    box = _met_before(call, shape, value) if shared else 0
    if not box:
        if shape.boxed:
            box = new_array(call, shape, 1, allocate(call, shape.width))
        else:
            box = allocate(call, SLOTS + shape.width)
            box.described_by = shape.descriptor
            store_i32(box + TAG, shape.tag)
        inside = shape.children[0]
        is_plain = inside.storage and value.ob_type == inside.cls
        if shared or shape.mutable or not is_plain or _has_more(inside, value):
            _open(call, push(call, shape, contents(shape, box), 1), value, box, shared)
            if shape.mutable:
                _watch(call, box, shape.width)
        else:  # A node of a plain tree, whose box needs no frame.
            _begin_record(call, inside, value, contents(shape, box), False)
    (base + shape.at)[0] = box
    return True


@routine
def _read_sequence(call: Call, shape: ShapeRecord, value: Word, base: Word, shared: Word) -> Word:
    length = c.PyObject_Size(value)
    if length < 0:
        raise Failure
    if shape.axes.fixed_size != ABSENT and shape.axes.fixed_size != length:
        return False
    header = _met_before(call, shape, value) if shared else 0
    if not header:
        header = new_array(call, shape, length, allocate(call, length * shape.width))
        _open(call, push(call, shape, header.elements, length), value, header, shared)
        if shape.mutable:
            _watch(call, header, length * shape.width)
    (base + shape.at)[0] = header
    if shape.axes.size_at != ABSENT:
        (base + shape.axes.size_at)[0] = length
    if shape.capacity_at != ABSENT:
        (base + shape.capacity_at)[0] = length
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
    if frame.shape.capacity_at == ABSENT:
        watch.watched = keep(call, owned(frame.subject))
        watch.watched_shape = frame.shape
        watch.home = header
