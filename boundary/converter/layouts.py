"""Finds where CPython keeps the parts of its objects, so that the converter can use them in place.

`PyObject_GetAttr` costs several times what the interpreter pays for `node.left`. The layouts are
private, so none is taken on trust: each is first checked against objects whose contents are known,
by reads that cannot crash. Where a check fails, or a class has a property, the converter goes
through the C API. `rows.py` has the same layouts as routines.
"""

import ctypes
import inspect
import os
import struct
import sys
from collections.abc import Callable, Sequence
from functools import cache
from types import MemberDescriptorType
from typing import Any, NamedTuple

from .records import PythonDict, Storage
from .words import WORD

EMBEDS_VALUES = sys.version_info >= (3, 13)
"""Whether an instance's values follow its header. Earlier, a word before it points to them."""
TAGS_VALUES = sys.version_info[:2] == (3, 12)
"""Whether that word is `DICT_WORD`, and then holds their address less 1."""
VALUES_WORD, DICT_WORD = -4, -3

CAPACITY_BYTE, VALID_BYTE = -8, -5
"""Bytes before embedded values. A byte for each value that is set follows the last of them."""
COUNT_BYTE = -7 if EMBEDS_VALUES else -2
"""The number of values that are set. If they are not embedded, a byte for each precedes this."""
DICT_VALUES_OFFSET = WORD if EMBEDS_VALUES else 0

FLOAT_WORD = SIZE_WORD = 2
LIST_ITEMS_WORD = DIGIT_WORD = 3
TAGS_INTS = sys.version_info >= (3, 12)
"""Whether an int's size is 8 times its digits, plus 1 less its sign. Earlier, it has the sign."""
TUPLE_HASH_WORD = 3 if sys.version_info >= (3, 14) else 0
"""The word in which a tuple keeps its hash, if it does. It is -1 until that is computed."""
TUPLE_ITEMS_WORD = 4 if TUPLE_HASH_WORD else 3

_INLINE_VALUES, _MANAGED_DICT, _HEAP_TYPE = 1 << 2, 1 << 4, 1 << 9
_VALUES_FLAG = _INLINE_VALUES if EMBEDS_VALUES else _MANAGED_DICT
_MOST_SHARED_KEYS = 30


class Layout(NamedTuple):
    """Fields of `MarshallerRecord`."""

    storage: Storage = Storage.UNKNOWN
    places: Sequence[int] = ()
    row_at: int = 0
    shared_keys: int = 0


def of_items(cls: type, count: int) -> Layout:
    """The layout of a list or a tuple, of which `count` items have marshallers of their own."""
    if cls is list and holds(_check_lists):
        return Layout(Storage.LIST, range(count))
    if issubclass(cls, tuple) and holds(_check_tuples):
        return Layout(Storage.TUPLE, range(count), WORD * TUPLE_ITEMS_WORD)
    return Layout()


def of_attributes(cls: Any, names: Sequence[str]) -> Layout:
    """Gives a blank instance marked attributes, and sees where the marks go."""
    is_plain = cls.__flags__ & _HEAP_TYPE and cls.__getattribute__ is object.__getattribute__
    if not is_plain or hasattr(cls, "__del__"):
        return Layout()
    members = [inspect.getattr_static(cls, name, None) for name in names]
    try:
        if all(type(member) is MemberDescriptorType for member in members):
            return _of_slots(*_marked(cls, names))
        if not any(map(inspect.isdatadescriptor, members)) and holds(_check_values):
            return _of_values(*_marked(cls, names))
    except (TypeError, AttributeError, _Unexpected):  # The first two, if it extends a C class.
        pass
    return Layout()


def floats_are_known() -> bool:
    return holds(_check_floats)


def ints_are_known() -> bool:
    return holds(_check_ints)


class _Unexpected(Exception):
    """An object is not laid out as this module says."""


@cache
def holds(check: Callable[[], None]) -> bool:
    try:
        check()
    except _Unexpected:
        return False
    return True


def _expect(condition: object) -> None:
    if not condition:
        raise _Unexpected


def _check_floats() -> None:
    for number in 0.1, -2.5e300:
        _expect(_read(id(number) + WORD * FLOAT_WORD, WORD) == struct.pack("d", number))


def _check_ints() -> None:
    for number, digits, sign in (0, 0, 0), (7, 1, 1), (1 - 2**30, 1, -1), (2**30, 2, 1):
        size = _word(id(number), SIZE_WORD)
        _expect(size & ~4 == 8 * digits + 1 - sign if TAGS_INTS else size == sign * digits)
        digit = _read(id(number) + WORD * DIGIT_WORD, 4)
        _expect(digits != 1 or digit == struct.pack("i", abs(number)))


def _check_lists() -> None:
    items = [object() for _ in range(3)]
    _expect(_word(id(items), SIZE_WORD) == len(items))
    _expect_row(_word(id(items), LIST_ITEMS_WORD), range(len(items)), items)


def _check_tuples() -> None:
    items = tuple(object() for _ in range(3))
    _expect(_word(id(items), SIZE_WORD) == len(items))
    _expect(tuple.__basicsize__ == WORD * TUPLE_ITEMS_WORD)
    _expect_row(id(items) + WORD * TUPLE_ITEMS_WORD, range(len(items)), items)
    if TUPLE_HASH_WORD:
        _expect(_word(id(items), TUPLE_HASH_WORD) == -1)
        _expect(hash(items) == _word(id(items), TUPLE_HASH_WORD))


def _check_values() -> None:
    """Follows an instance through each state in which the converter may meet it."""
    cls = type("Probe", (), {})
    layout = _of_values(*_marked(cls, "abc"))
    _expect(layout.places == [0, 1, 2])

    probe, marks = _marked(cls, "cab")
    _expect(_places(_own_row(probe)) == [2, 0, 1])
    del probe.c
    _expect(_places(row := _own_row(probe)) == [0, 1] and not _word(row, 2))
    _expect(not _dict_of(probe))

    attributes = vars(probe)
    _expect(_dict_of(probe) == id(attributes))
    _expect_row(_own_row(probe) or _dict_row(probe, layout.shared_keys), [0, 1], marks[1:])
    probe.__dict__ = copied = attributes.copy()
    _expect(not _own_row(probe) and _places(row := _dict_row(probe, layout.shared_keys)) == [0, 1])
    _expect_row(row, [0, 1], marks[1:])
    copied[0] = None  # Keys that are not strings cannot be shared.
    _expect(not _dict_row(probe, layout.shared_keys))


def _marked(cls: Any, names: Sequence[str]) -> tuple[Any, list[object]]:
    blank, marks = object.__new__(cls), [object() for _ in names]
    for name, mark in zip(names, marks, strict=True):
        object.__setattr__(blank, name, mark)
    return blank, marks


def _of_slots(blank: Any, marks: list[object]) -> Layout:
    words = (ctypes.c_ssize_t * (type(blank).__basicsize__ // WORD)).from_address(id(blank))
    places = {word: at for at, word in enumerate(words)}
    _expect(all(id(mark) in places for mark in marks))  # Two names may share one slot.
    return Layout(Storage.SLOTS, [places[id(mark)] for mark in marks])


def _of_values(blank: Any, marks: list[object]) -> Layout:
    _expect(type(blank).__flags__ & _VALUES_FLAG)
    places = _places(row := _own_row(blank))
    _expect_row(row, places, marks)
    keys = _word(id(vars(blank)), PythonDict.FIELDS.index("ma_keys"))
    return Layout(Storage.VALUES, places, row - id(blank) if EMBEDS_VALUES else 0, keys)


def _own_row(instance: object) -> int:
    """The address of the values that an instance holds itself, or 0 if only its dict has them."""
    if EMBEDS_VALUES:
        row = id(instance) + type(instance).__basicsize__ + WORD
        return row if _byte(row + VALID_BYTE) else 0
    if TAGS_VALUES:
        word = _word(id(instance), DICT_WORD)
        return word + 1 if word & 1 else 0
    return _word(id(instance), VALUES_WORD)


def _dict_of(instance: object) -> int:
    word = _word(id(instance), DICT_WORD)
    return 0 if word & 1 else word


def _dict_row(instance: object, shared_keys: int) -> int:
    keys, values = (
        _word(_dict_of(instance), PythonDict.FIELDS.index(name))
        for name in ("ma_keys", "ma_values")
    )
    return values + DICT_VALUES_OFFSET if keys == shared_keys and values else 0


def _places(row: int) -> list[int]:
    """The positions of the values that are set, in the order in which they were."""
    _expect((count := _byte(row + COUNT_BYTE)) <= _MOST_SHARED_KEYS)
    if EMBEDS_VALUES:
        return [*_read(row + WORD * _byte(row + CAPACITY_BYTE), count)]
    return [*reversed(_read(row + COUNT_BYTE - count, count))]


def _expect_row(row: int, places: Sequence[int], objects: Sequence[object]) -> None:
    _expect([_word(row, at) for at in places] == [*map(id, objects)])


def _word(row: int, position: int) -> int:
    return int.from_bytes(_read(row + WORD * position, WORD), sys.byteorder, signed=True)


def _byte(address: int) -> int:
    return _read(address, 1)[0]


def _read(address: int, size: int) -> bytes:
    """A few bytes. They go through a pipe, since the kernel refuses an address that would crash."""
    ends: tuple[int, ...] = ()
    try:
        ends = os.pipe()
        _expect(os.write(ends[1], (ctypes.c_char * size).from_address(address)) == size)
        return os.read(ends[0], size)
    except OSError:
        raise _Unexpected from None
    finally:
        for end in ends:
            os.close(end)
