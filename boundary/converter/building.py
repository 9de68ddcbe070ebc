"""From leaves to Python objects.

An object is made empty, without its `__init__`, and filled as its parts are finished. A native
object that may be met twice is remembered. A mutable one is remembered before it is filled, so it
may lie on a cycle, and an argument's own object is filled again in place of a new one.
"""

import sys

from ...frontend.tagged import EXACT_BELOW
from .arrays import build_array
from .records import ABSENT, Access, Call, Form, Frame, ShapeRecord
from .state import TAG, ask, checked, contents, keep, owned, pop, push, recall, remember, succeed
from .words import (
    WORD,
    Word,
    c,
    call_with_double,
    double_of,
    integer_of,
    load_f32,
    load_f80,
    load_i8,
    load_i16,
    load_i32,
    routine,
)

_EVERYTHING = _ALL_BUT_SIGN = (1 << 63) - 1
_EXACT_BELOW = int(EXACT_BELOW)
_TUPLE_HASH = 3 if sys.version_info >= (3, 14) else 0
"""The word in which a tuple keeps its hash, if it does. It is -1 until that is computed."""


@routine
def build(call: Call, shape: ShapeRecord, base: Word) -> Word:
    """A new reference to the value of these leaves."""
    return _complete(call, _begin(call, shape, base, 0))


@routine
def refill(call: Call, shape: ShapeRecord, header: Word, into: Word) -> None:
    """Give a mutable object what its box or array now holds."""
    if shape.form == Form.BOX:
        push(call, shape, contents(shape, header), 1).subject = into
    else:
        _fill_sequence(call, shape, header, header.length, into)
    c.Py_DecRef(_complete(call, 0))


@routine
def _complete(call: Call, value: Word) -> Word:
    while call.top != call.bottom:
        frame = call.top
        if value:
            _attach(frame, value)
        value = _step(call, frame) if frame.position < frame.limit else _finish(call, frame)
    return value


@routine
def _begin(call: Call, shape: ShapeRecord, base: Word, into: Word) -> Word:
    """The value, or 0 once a frame is pushed for it. `into`, if not 0, is the object to fill."""
    while shape.form == Form.UNION:
        shape = shape.children[_tag(shape, base)]
    form = shape.form
    place = base + shape.at
    if form == Form.FLOAT and shape.cls == c.NumpyFloat64:
        number = checked(c.PyType_GenericAlloc(shape.cls, 0))
        number.ob_fval = place[0]
        return number
    if form == Form.FLOAT:
        return checked(call_with_double(c.PyFloat_FromDouble, _float_bits(shape, place)))
    if form == Form.INTEGER:
        return checked(c.PyLong_FromLongLong(_integer(shape, place)))
    if form == Form.ADAPTER and shape.cls == c.PyLong_Type:
        # An int in the float payload of a tagged number. `restore` refuses one that is rounded.
        bits = (base + shape.children[0].at)[0]
        if (bits & _ALL_BUT_SIGN) < double_of(_EXACT_BELOW):
            return checked(c.PyLong_FromLongLong(integer_of(bits)))
    if form == Form.BOOLEAN:
        return c.PyBool_FromLong(load_i8(place) & 1)
    if form == Form.CONSTANT:
        return owned(shape.cls)
    if form == Form.STRING:
        length = (base + shape.axes.size_at)[0]
        return checked(c.PyUnicode_FromKindAndData(4, place[0].elements if length else 0, length))
    if form == Form.ARRAY:
        return build_array(call, shape, base)
    if form == Form.BOX:
        return _begin_box(call, shape, place[0])
    if form == Form.SEQUENCE:
        return _begin_sequence(call, shape, base, into)
    frame = push(call, shape, base, shape.arity)
    if form == Form.RECORD:
        frame.held = owned(into) if into else _blank(shape, shape.arity)
    return 0


@routine
def _tag(shape: ShapeRecord, base: Word) -> Word:
    if shape.at == ABSENT:
        return 0
    word = (base + shape.at)[0]
    return load_i32(word + TAG) if shape.boxed else word


@routine
def _float_bits(shape: ShapeRecord, place: Word) -> Word:
    if shape.width == WORD:
        return place[0]
    return load_f32(place) if shape.width < WORD else load_f80(place)


@routine
def _integer(shape: ShapeRecord, place: Word) -> Word:
    if shape.width == WORD:
        return place[0]
    if shape.width == 4:
        number = load_i32(place)
    else:
        number = load_i16(place) if shape.width == 2 else load_i8(place)
    return number if shape.smallest else number & ((1 << 8 * shape.width) - 1)


@routine
def _blank(shape: ShapeRecord, length: Word) -> Word:
    if shape.access == Access.ATTRIBUTE:
        return checked(c.object_new(shape.cls, c.NO_ARGUMENTS, 0))
    if shape.access == Access.KEY:
        return checked(c.PyDict_New())
    if shape.access == Access.LIST:
        return checked(c.PyType_GenericAlloc(shape.cls, 0))
    if shape.cls == c.PyTuple_Type:
        return checked(c.PyTuple_New(length))
    named = checked(c.PyType_GenericAlloc(shape.cls, length))
    if _TUPLE_HASH:
        named[_TUPLE_HASH] = -1
    return named


@routine
def _is_shared(header: Word) -> Word:
    return load_i32(header) != 1


@routine
def _begin_box(call: Call, shape: ShapeRecord, box: Word) -> Word:
    shared = _is_shared(box) or shape.mutable
    known = recall(call, box, shape.children[0]) if shared else 0
    if known:
        return owned(known)
    frame = push(call, shape, contents(shape, box), 1)
    frame.subject = 0
    if shape.mutable:
        frame.subject = keep(call, _blank(shape, 0))
        remember(call, box, shape.children[0], frame.subject)
    elif shared:
        frame.header = box
    return 0


@routine
def _begin_sequence(call: Call, shape: ShapeRecord, base: Word, into: Word) -> Word:
    header = (base + shape.at)[0]
    size_at = shape.axes.size_at
    length = header.length if size_at == ABSENT else (base + size_at)[0]
    has_identity = shape.mutable and not into
    shared = shape.shareable and length and _is_shared(header)
    known = recall(call, header, shape.children[0]) if has_identity or shared else 0
    if known:
        return owned(known)
    frame = _fill_sequence(call, shape, header, length, into)
    if has_identity:
        remember(call, header, shape.children[0], keep(call, owned(frame.held)))
    elif shared:
        frame.header = header
    return 0


@routine
def _fill_sequence(call: Call, shape: ShapeRecord, header: Word, length: Word, into: Word) -> Word:
    frame = push(call, shape, header.elements if length else 0, length)
    if into:
        succeed(c.PyList_SetSlice(into, 0, _EVERYTHING, 0))
    frame.held = owned(into) if into else _blank(shape, length)
    return frame


@routine
def _step(call: Call, frame: Frame) -> Word:
    shape = frame.shape
    index = frame.position
    frame.position = index + 1
    if shape.form == Form.RECORD:
        return _begin(call, shape.children[index], frame.base, 0)
    if shape.form == Form.SEQUENCE:
        return _begin(call, shape.children[0], frame.base + index * shape.width, 0)
    return _begin(
        call, shape.children[0], frame.base, frame.subject if shape.form == Form.BOX else 0
    )


@routine
def _attach(frame: Frame, part: Word) -> None:
    """Give a frame's object its latest part, and the reference to it."""
    shape = frame.shape
    index = frame.position - 1
    if shape.form == Form.BOX or shape.form == Form.ADAPTER:
        frame.held = part
        return
    if shape.access == Access.TUPLE:
        succeed(c.PyTuple_SetItem(frame.held, index, part))
        return
    if shape.access == Access.ATTRIBUTE and shape.names[index] == c.INSTANCE_DICT:
        attributes = c.PyObject_GenericGetDict(frame.held, 0)
        status = c.PyDict_Update(attributes, part) if attributes else -1
        c.Py_DecRef(attributes)
    elif shape.access == Access.ATTRIBUTE:
        status = c.PyObject_GenericSetAttr(frame.held, shape.names[index], part)
    elif shape.access == Access.KEY:
        status = c.PyDict_SetItem(frame.held, shape.names[index], part)
    else:
        status = c.PyList_Append(frame.held, part)
    c.Py_DecRef(part)
    succeed(status)


@routine
def _finish(call: Call, frame: Frame) -> Word:
    shape = frame.shape
    if shape.form == Form.ADAPTER:
        adapted = owned(ask(call, c.RESTORE, shape, frame.held, 0))
        c.Py_DecRef(pop(call))
        return adapted
    if frame.header:
        remember(call, frame.header, shape.children[0], keep(call, owned(frame.held)))
    return pop(call)
