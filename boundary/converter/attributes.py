"""Finds where CPython keeps the attributes of a class's instances, so as to read them in place.

`PyObject_GetAttr` costs several times what the interpreter pays for `node.left`. The places are
found by giving a blank instance marked attributes and looking for the marks. Where that fails,
as it does for a property, the converter asks CPython for each attribute.
"""

import ctypes
import inspect
import sys
from collections.abc import Sequence
from types import MemberDescriptorType
from typing import Any, NamedTuple

from .records import INLINE_VALUES, PythonDict, Storage
from .words import WORD

_HEAP_TYPE, _MANAGED_DICT = 1 << 9, 1 << 4
_KNOWS_SHARED_KEYS = sys.version_info[:2] == (3, 11)


class Attributes(NamedTuple):
    """Fields of `MarshallerRecord`."""

    storage: Storage = Storage.UNKNOWN
    places: Sequence[int] = ()
    shared_keys: int = 0


def locate(cls: Any, names: Sequence[str]) -> Attributes:
    is_plain = cls.__flags__ & _HEAP_TYPE and cls.__getattribute__ is object.__getattribute__
    if not is_plain or hasattr(cls, "__del__"):
        return Attributes()
    members = [inspect.getattr_static(cls, name, None) for name in names]
    in_slots = all(type(member) is MemberDescriptorType for member in members)
    in_values = cls.__flags__ & _MANAGED_DICT and not any(map(inspect.isdatadescriptor, members))
    if not (in_slots or (in_values and _KNOWS_SHARED_KEYS)):
        return Attributes()
    try:
        blank, marks = object.__new__(cls), [object() for _ in names]
    except TypeError:  # It extends a built-in class.
        return Attributes()
    for name, mark in zip(names, marks, strict=True):
        object.__setattr__(blank, name, mark)
    if in_slots:
        storage, row, keys = Storage.SLOTS, id(blank), 0
        candidates = range(cls.__basicsize__ // WORD)
    elif row := _word(id(blank), INLINE_VALUES):
        # The bytes before the values give their number, and then the position of each.
        storage, candidates = Storage.VALUES, [_byte(row - 3 - at) for at in range(_byte(row - 2))]
        keys = _word(id(vars(blank)), PythonDict.FIELDS.index("ma_keys"))
    else:
        return Attributes()
    places = {_word(row, at): at for at in candidates}
    if not all(id(mark) in places for mark in marks):  # As when two names share one slot.
        return Attributes()
    return Attributes(storage, [places[id(mark)] for mark in marks], keys)


def _word(row: int, position: int) -> int:
    return ctypes.c_ssize_t.from_address(row + WORD * position).value


def _byte(address: int) -> int:
    return ctypes.c_uint8.from_address(address).value
