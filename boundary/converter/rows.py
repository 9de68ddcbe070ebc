"""Reaches an object's *row*, the pointers to its parts, by the layouts that `layouts.py` checked.

A row may move whenever Python code runs. A null in it is an attribute that is not set.
"""

from .layouts import (
    CAPACITY_BYTE,
    COUNT_BYTE,
    DICT_VALUES_OFFSET,
    DICT_WORD,
    DIGIT_WORD,
    EMBEDS_VALUES,
    LIST_ITEMS_WORD,
    SIZE_WORD,
    TAGS_INTS,
    TAGS_VALUES,
    VALID_BYTE,
    VALUES_WORD,
)
from .records import Call, Form, Frame, MarshallerRecord, Storage
from .state import allocate
from .words import WORD, Word, c, c_int, inlined, load_i8, load_i32, rarely, routine, store_i8

_SUBJECT = WORD * Frame.FIELDS.index("subject")


@routine
def frame_row(frame: Word) -> Word:
    """The row of the object that a frame reads, or 0. That of a box is the object alone."""
    marshaller = frame.marshaller
    if marshaller.form == Form.BOX:
        return frame + _SUBJECT
    if frame.subject.ob_type != marshaller.usual_class:
        return 0
    if marshaller.storage == Storage.VALUES:
        return _values(marshaller, frame.subject)
    if marshaller.storage == Storage.SLOTS:
        return frame.subject
    return items_row(marshaller, frame.subject) if frame.subject[SIZE_WORD] >= frame.limit else 0


@inlined
@routine
def record_row(marshaller: MarshallerRecord, value: Word) -> Word:
    """The row of an instance of the `usual_class`, or 0 unless it plainly has the right parts."""
    if marshaller.storage == Storage.VALUES:
        row = _values(marshaller, value)
        if rarely(marshaller.has_absent and row and load_i8(row + COUNT_BYTE) != marshaller.arity):
            return 0
        return row
    if marshaller.storage == Storage.SLOTS:
        return 0 if marshaller.has_absent else value
    return items_row(marshaller, value) if value[SIZE_WORD] == marshaller.arity else 0


@routine
def dict_row(call: Call, marshaller: MarshallerRecord, value: Word) -> Word:
    """A row of a dict's values, in the arena, or 0 unless its keys are the names in order."""
    if c.PyDict_Size(value) != marshaller.arity:
        return 0
    cursor = allocate(call, (2 + marshaller.arity) * WORD)
    row = cursor + 2 * WORD
    for index in range(marshaller.arity):
        c.PyDict_Next(value, cursor, cursor + WORD, row + index * WORD)
        key = cursor[1]
        name = marshaller.names[index]
        if key != name and (key.ob_type != name.ob_type or c_int(c.PyUnicode_Compare(key, name))):
            return 0
    return row


@routine
def items_row(marshaller: MarshallerRecord, value: Word) -> Word:
    if marshaller.storage == Storage.LIST:
        return value[LIST_ITEMS_WORD]
    return value + marshaller.row_at


@inlined
@routine
def _values(marshaller: MarshallerRecord, instance: Word) -> Word:
    row = _own_row(marshaller, instance)
    if not row:
        names = instance[DICT_WORD]
        if names and names.ma_keys == marshaller.shared_keys and names.ma_values:
            return names.ma_values + DICT_VALUES_OFFSET
    return row


@inlined
@routine
def _own_row(marshaller: MarshallerRecord, instance: Word) -> Word:
    if EMBEDS_VALUES:
        row = instance + marshaller.row_at
        return row if load_i8(row + VALID_BYTE) else 0
    if TAGS_VALUES:
        return instance[DICT_WORD] + 1 if instance[DICT_WORD] & 1 else 0
    return instance[VALUES_WORD]


@routine
def is_small(integer: Word) -> Word:
    """Whether an int has at most one digit."""
    size = integer[SIZE_WORD]
    return size < 16 if TAGS_INTS else size > -2 and size < 2


@routine
def small_integer(integer: Word) -> Word:
    sign = 1 - (integer[SIZE_WORD] & 3) if TAGS_INTS else integer[SIZE_WORD]
    return sign * load_i32(integer + WORD * DIGIT_WORD)


@routine
def put_attribute(marshaller: MarshallerRecord, instance: Word, index: Word, part: Word) -> Word:
    """Set an attribute that has no value, and take over the reference. False if CPython must."""
    if instance.ob_type != marshaller.usual_class:
        return False
    place = marshaller.places[index]
    if marshaller.storage == Storage.SLOTS:
        if instance[place]:
            return False
        instance[place] = part
        return True
    row = _own_row(marshaller, instance)
    if not row or row[place] or (EMBEDS_VALUES and instance[DICT_WORD]):  # A dict counts them too.
        return False
    row[place] = part
    count = load_i8(row + COUNT_BYTE)
    store_i8(row + COUNT_BYTE, count + 1)
    if EMBEDS_VALUES:
        store_i8(row + WORD * load_i8(row + CAPACITY_BYTE) + count, place)
    else:
        store_i8(row + COUNT_BYTE - 1 - count, place)
    return True
