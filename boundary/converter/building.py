"""Unmarshals results: builds Python objects from leaves.

An object is made empty, without its `__init__`, and filled as its parts are finished. A native
object that may be met twice is remembered. A mutable one is remembered before it is filled, so it
may lie on a cycle, and an argument's own object is filled again in place of a new one.
"""

from ...frontend.tagged import EXACT_BELOW
from .arrays import build_array
from .layouts import SIZE_WORD, TUPLE_HASH_WORD
from .records import ABSENT, Access, Call, Form, Frame, MarshallerRecord
from .rows import put_attribute
from .state import (
    TAG,
    ask,
    checked,
    contents,
    keep,
    owned,
    pop,
    push,
    recall,
    remember,
    retain,
    succeed,
)
from .words import (
    WORD,
    Word,
    c,
    call_with_double,
    double_of,
    inlined,
    integer_of,
    load_f32,
    load_f80,
    load_i8,
    load_i16,
    load_i32,
    rarely,
    routine,
)

_EVERYTHING = _ALL_BUT_SIGN = (1 << 63) - 1
_EXACT_BELOW = int(EXACT_BELOW)


@routine
def build(call: Call, marshaller: MarshallerRecord, base: Word) -> Word:
    """A new reference to the value of these leaves."""
    return _complete(call, _begin(call, marshaller, base, 0))


@routine
def refill(call: Call, marshaller: MarshallerRecord, header: Word, into: Word) -> None:
    """Give a mutable object what its box or array now holds."""
    if marshaller.form == Form.BOX:
        push(call, marshaller, contents(marshaller, header), 1).subject = into
    else:
        _fill_sequence(call, marshaller, header, header.length, into)
    c.Py_DecRef(_complete(call, 0))


@routine
def _complete(call: Call, value: Word) -> Word:
    while call.top != call.bottom:
        frame = call.top
        if value:
            _attach(frame, value)
        value = _step(call, frame) if frame.position < frame.limit else _finish(call, frame)
    return value


@inlined
@routine
def _begin(call: Call, marshaller: MarshallerRecord, base: Word, into: Word) -> Word:
    """The value, or 0 once a frame is pushed for it. `into`, if not 0, is the object to fill."""
    while marshaller.form == Form.UNION:
        marshaller = marshaller.children[_tag(marshaller, base)]
    place = base + marshaller.at
    if marshaller.form == Form.BOX and not marshaller.mutable:
        inside = marshaller.children[0]
        if inside.form == Form.CONSTANT:
            return owned(inside.cls)
        if inside.form == Form.RECORD and not _is_shared(place[0]):  # The box needs no frame.
            base = contents(marshaller, place[0])
            marshaller = inside
    elif marshaller.form == Form.FLOAT and marshaller.cls == c.PyFloat_Type:
        return checked(call_with_double(c.PyFloat_FromDouble, _float_bits(marshaller, place)))
    if rarely(marshaller.form != Form.RECORD):
        return _begin_other(call, marshaller, base, into)
    frame = push(call, marshaller, base, marshaller.arity)
    frame.held = owned(into) if into else _blank(marshaller, marshaller.arity)
    return 0


@routine
def _begin_other(call: Call, marshaller: MarshallerRecord, base: Word, into: Word) -> Word:
    form = marshaller.form
    place = base + marshaller.at
    if form == Form.FLOAT:  # An `np.float64`.
        number = checked(c.PyType_GenericAlloc(marshaller.cls, 0))
        number.ob_fval = place[0]
        return number
    if form == Form.INTEGER:
        return checked(c.PyLong_FromLongLong(_integer(marshaller, place)))
    if form == Form.ADAPTER and marshaller.cls == c.PyLong_Type:
        # An int in the float payload of a tagged number. `restore` refuses one that is rounded.
        bits = (base + marshaller.children[0].at)[0]
        if (bits & _ALL_BUT_SIGN) < double_of(_EXACT_BELOW):
            return checked(c.PyLong_FromLongLong(integer_of(bits)))
    if form == Form.BOOLEAN:
        return c.PyBool_FromLong(load_i8(place) & 1)
    if form == Form.CONSTANT:
        return owned(marshaller.cls)
    if form == Form.OBJECT:
        return owned(place[0])
    if form == Form.STRING:
        length = (base + marshaller.axes.size_at)[0]
        return checked(c.PyUnicode_FromKindAndData(4, place[0].elements if length else 0, length))
    if form == Form.ARRAY:
        return build_array(call, marshaller, base)
    if form == Form.BOX:
        return _begin_box(call, marshaller, place[0])
    if form == Form.SEQUENCE:
        return _begin_sequence(call, marshaller, base, into)
    push(call, marshaller, base, marshaller.arity)
    return 0


@routine
def _tag(marshaller: MarshallerRecord, base: Word) -> Word:
    if marshaller.at == ABSENT:
        return 0
    word = (base + marshaller.at)[0]
    return load_i32(word + TAG) if marshaller.boxed else word


@routine
def _float_bits(marshaller: MarshallerRecord, place: Word) -> Word:
    if marshaller.width == WORD:
        return place[0]
    return load_f32(place) if marshaller.width < WORD else load_f80(place)


@routine
def _integer(marshaller: MarshallerRecord, place: Word) -> Word:
    if marshaller.width == WORD:
        return place[0]
    if marshaller.width == 4:
        number = load_i32(place)
    else:
        number = load_i16(place) if marshaller.width == 2 else load_i8(place)
    return number if marshaller.smallest else number & ((1 << 8 * marshaller.width) - 1)


@routine
def _blank(marshaller: MarshallerRecord, length: Word) -> Word:
    if marshaller.access == Access.ATTRIBUTE:
        return checked(c.object_new(marshaller.cls, c.NO_ARGUMENTS, 0))
    if marshaller.access == Access.KEY:
        return checked(c.PyDict_New())
    if marshaller.cls == c.PyList_Type and not marshaller.mutable:
        return checked(c.PyList_New(length))  # Nothing else can see it until it is full.
    if marshaller.access == Access.LIST:
        return checked(c.PyType_GenericAlloc(marshaller.cls, 0))
    if marshaller.cls == c.PyTuple_Type or not marshaller.storage:
        return checked(c.PyTuple_New(length))
    named = checked(c.PyType_GenericAlloc(marshaller.cls, length))
    if TUPLE_HASH_WORD:
        named[TUPLE_HASH_WORD] = -1
    return named


@routine
def _is_shared(header: Word) -> Word:
    return load_i32(header) != 1


@routine
def _begin_box(call: Call, marshaller: MarshallerRecord, box: Word) -> Word:
    shared = _is_shared(box) or marshaller.mutable
    known = recall(call, box, marshaller.children[0]) if shared else 0
    if known:
        return owned(known)
    frame = push(call, marshaller, contents(marshaller, box), 1)
    frame.subject = 0
    if marshaller.mutable:
        frame.subject = keep(call, _blank(marshaller, 0))
        remember(call, box, marshaller.children[0], frame.subject)
    elif shared:
        frame.header = box
    return 0


@routine
def _begin_sequence(call: Call, marshaller: MarshallerRecord, base: Word, into: Word) -> Word:
    header = (base + marshaller.at)[0]
    size_at = marshaller.axes.size_at
    length = header.length if size_at == ABSENT else (base + size_at)[0]
    has_identity = marshaller.mutable and not into
    shared = marshaller.shareable and length and _is_shared(header)
    known = recall(call, header, marshaller.children[0]) if has_identity or shared else 0
    if known:
        return owned(known)
    frame = _fill_sequence(call, marshaller, header, length, into)
    if has_identity:
        remember(call, header, marshaller.children[0], retain(call, frame.held))
    elif shared:
        frame.header = header
    return 0


@routine
def _fill_sequence(
    call: Call, marshaller: MarshallerRecord, header: Word, length: Word, into: Word
) -> Word:
    frame = push(call, marshaller, header.elements if length else 0, length)
    if into:
        succeed(c.PyList_SetSlice(into, 0, _EVERYTHING, 0))
    frame.held = owned(into) if into else _blank(marshaller, length)
    return frame


@routine
def _step(call: Call, frame: Frame) -> Word:
    marshaller = frame.marshaller
    index = frame.position
    frame.position = index + 1
    part = marshaller.children[index if marshaller.form == Form.RECORD else 0]
    base = frame.base + (index * marshaller.width if marshaller.form == Form.SEQUENCE else 0)
    return _begin(call, part, base, frame.subject if marshaller.form == Form.BOX else 0)


@routine
def _attach(frame: Frame, part: Word) -> None:
    """Give a frame's object its latest part, and the reference to it."""
    marshaller = frame.marshaller
    index = frame.position - 1
    if marshaller.form == Form.BOX or marshaller.form == Form.ADAPTER:
        frame.held = part
        return
    if marshaller.access == Access.ATTRIBUTE:
        if part != c.UNBOUND and put_attribute(marshaller, frame.held, index, part):
            return
    elif marshaller.access == Access.TUPLE:
        succeed(c.PyTuple_SetItem(frame.held, index, part))
        return
    elif marshaller.access == Access.LIST and index < frame.held[SIZE_WORD]:
        succeed(c.PyList_SetItem(frame.held, index, part))
        return
    if marshaller.access == Access.ATTRIBUTE and marshaller.names[index] == c.INSTANCE_DICT:
        attributes = c.PyObject_GenericGetDict(frame.held, 0)
        status = c.PyDict_Update(attributes, part) if attributes else -1
        c.Py_DecRef(attributes)
    elif marshaller.access == Access.ATTRIBUTE and part == c.UNBOUND:
        c.PyObject_GenericSetAttr(frame.held, marshaller.names[index], 0)
        c.PyErr_Clear()  # It may never have been set.
        status = 0
    elif marshaller.access == Access.ATTRIBUTE:
        status = c.PyObject_GenericSetAttr(frame.held, marshaller.names[index], part)
    elif marshaller.access == Access.KEY and part == c.UNBOUND:
        c.PyDict_DelItem(frame.held, marshaller.names[index])
        c.PyErr_Clear()  # It may never have been there.
        status = 0
    elif marshaller.access == Access.KEY:
        status = c.PyDict_SetItem(frame.held, marshaller.names[index], part)
    else:
        status = c.PyList_Append(frame.held, part)
    c.Py_DecRef(part)
    succeed(status)


@routine
def _finish(call: Call, frame: Frame) -> Word:
    marshaller = frame.marshaller
    if marshaller.form == Form.ADAPTER:
        adapted = owned(ask(call, c.RESTORE, marshaller, frame.held, 0))
        c.Py_DecRef(pop(call))
        return adapted
    if marshaller.access == Access.TUPLE and frame.held.ob_type != marshaller.cls:
        _give_class(frame)
    if frame.header:
        remember(call, frame.header, marshaller.children[0], retain(call, frame.held))
    return pop(call)


@routine
def _give_class(frame: Frame) -> None:
    """Make a named tuple of a plain one, where the layout of tuples is not known."""
    arguments = checked(c.PyTuple_New(1))
    c.PyTuple_SetItem(arguments, 0, frame.held)
    frame.held = c.tuple_new(frame.marshaller.cls, arguments, 0)
    c.Py_DecRef(arguments)
    checked(frame.held)
