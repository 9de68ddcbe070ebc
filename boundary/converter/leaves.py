"""Reads the values that have no parts: numbers, strings, arrays, constants and opaque objects."""

from .arrays import read_array
from .containers import has_class
from .records import Call, Form, MarshallerRecord
from .state import checked, new_array, reserve, retain
from .words import (
    WORD,
    Word,
    c,
    call_for_double,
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


@routine
def read_leaf(call: Call, marshaller: MarshallerRecord, value: Word, base: Word) -> Word:
    """False if the value has parts, or does not fit as it stands. No Python code runs."""
    form = marshaller.form
    if form == Form.INTEGER or form == Form.BOOLEAN:
        return has_class(marshaller, value) and _read_integer(
            marshaller, value, base + marshaller.at
        )
    if form == Form.FLOAT:
        return _read_float(marshaller, value, base + marshaller.at)
    if form == Form.CONSTANT:
        return value == marshaller.cls or not marshaller.exact
    if form == Form.ARRAY:
        return read_array(call, marshaller, value, base)
    if form == Form.STRING:
        return has_class(marshaller, value) and _read_string(call, marshaller, value, base)
    if form == Form.ADAPTER and marshaller.cls == c.PyLong_Type and value.ob_type == marshaller.cls:
        return _read_int_as_float(value, base + marshaller.children[0].at)
    if form == Form.OBJECT and has_class(marshaller, value):
        (base + marshaller.at)[0] = retain(call, value)
        return True
    return False


@routine
def _read_float(marshaller: MarshallerRecord, value: Word, place: Word) -> Word:
    if value.ob_type == marshaller.cls or (
        value.ob_type == c.NumpyFloat64 and not marshaller.exact
    ):
        bits = call_for_double(c.PyFloat_AsDouble, value)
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
