"""Marshals arguments: reads Python objects into leaves.

The walk keeps its own stack. `skimming.py` reads all that it can, and this module reads each part
at which that stops, through the C API. Only the common case of each form is handled even here. Any
other value goes to the marshaller's `coerce`, in Python, which gives a value that fits or raises.
"""

from .containers import has_class, open_box, open_sequence
from .leaves import read_leaf
from .records import ABSENT, Access, Call, Form, Frame, MarshallerRecord
from .rows import frame_row, record_row
from .skimming import find_variant, skim
from .state import ask, checked, close, fail, owned, pop, push
from .words import WORD, Failure, Word, c, c_int, local, routine

_EQUAL = 2


@routine
def read(call: Call, marshaller: MarshallerRecord, value: Word, base: Word) -> None:
    """Write the leaves of `value`. On failure the stack shows the path to the fault."""
    _enter(call, marshaller, value, base, True)
    while call.top != call.bottom:
        frame = call.top
        can_skim = frame.marshaller.storage or frame.marshaller.form == Form.BOX
        if can_skim and frame.position < frame.limit:
            skim(call)
            frame = call.top
        if frame.position < frame.limit:
            _step(call, frame)
        else:
            close(call, frame)
            c.Py_DecRef(pop(call))


@routine
def _step(call: Call, frame: Frame) -> None:
    marshaller = frame.marshaller
    index = frame.position
    frame.position = index + 1
    if marshaller.form == Form.BOX:
        _enter(call, marshaller.children[0], frame.subject, frame.base, False)
        return
    c.Py_DecRef(frame.held)
    frame.held = 0
    row = frame_row(frame) if marshaller.storage and marshaller.form == Form.RECORD else 0
    part = row[marshaller.places[index]] if row else 0
    part = frame.held = owned(part) if part else _part(marshaller, frame.subject, index)
    shared = part.ob_refcnt - 1 > frame.most_references
    if marshaller.form == Form.RECORD:
        _enter(call, marshaller.children[index], part, frame.base, shared)
    else:
        _enter(call, marshaller.children[0], part, frame.base + index * marshaller.width, shared)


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
            if marshaller.form == Form.BOX and has_class(marshaller, value):
                open_box(call, marshaller, value, base, shared)
                return
        elif marshaller.form == Form.ADAPTER:
            marshaller = marshaller.children[0]


@routine
def _accept(
    call: Call, marshaller: MarshallerRecord, value: Word, base: Word, shared: Word
) -> Word:
    form = marshaller.form
    if form != Form.RECORD and form != Form.BOX and form != Form.SEQUENCE:
        return read_leaf(call, marshaller, value, base)
    if not has_class(marshaller, value):
        return False
    if form == Form.RECORD:
        return _open_record(call, marshaller, value, base, shared)
    if form == Form.BOX:
        open_box(call, marshaller, value, base, shared)
        return True
    length = c.PyObject_Size(value)
    if length < 0:
        raise Failure
    return open_sequence(call, marshaller, value, base, shared, length)


@routine
def _open_record(
    call: Call, marshaller: MarshallerRecord, value: Word, base: Word, shared: Word
) -> Word:
    if value.ob_type != marshaller.usual_class or not record_row(marshaller, value):
        if marshaller.access == Access.KEY and marshaller.exact:
            if not _has_keys_in_order(marshaller, value):
                return False
        elif marshaller.access != Access.ATTRIBUTE and c.PyObject_Size(value) != marshaller.arity:
            return False
        if marshaller.has_absent and _has_more(marshaller, value):
            return False
    frame = push(call, marshaller, base, marshaller.arity)
    frame.subject = value
    frame.most_references = not shared
    return True


@routine
def _has_more(marshaller: MarshallerRecord, value: Word) -> Word:
    """Whether an instance has one of the attributes that must be absent."""
    name = marshaller.absent
    attributes = checked(c.PyObject_GenericGetDict(value, 0))
    while name[0] and not c.PyDict_GetItem(attributes, name[0]):
        name += WORD
    c.Py_DecRef(attributes)
    return name[0]


@routine
def _tag_of(marshaller: MarshallerRecord, value: Word) -> Word:
    """The tag, or `ABSENT`. A class whose tag is None has a tag for each of its values."""
    variant = find_variant(marshaller, value)
    if variant.variant_key:
        return variant.variant_tag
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
