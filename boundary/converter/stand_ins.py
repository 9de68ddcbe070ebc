"""Copy-in and copy-out for arrays whose dtype, strides or alignment the code cannot use."""

from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from ...frontend.foreign_arrays import note_write

_Array = NDArray[Any]


def require_apart(first: _Array, second: _Array) -> None:
    """Refuse arrays that share memory, where the code assumes that they do not alias."""
    if np.shares_memory(first, second):
        raise ValueError(
            f"arrays of {first.dtype} {first.shape} and {second.dtype} {second.shape} share memory "
            "that the function writes, but differ in type or are not laid out as it needs; "
            "pass a copy of one"
        )


class _Pair(NamedTuple):
    original: _Array
    copy: _Array


class StandIns:
    """The copies made for one call. Writes to them are copied back when the call ends."""

    def __init__(self) -> None:
        self._pairs: dict[Hashable, _Pair] = {}
        self._memrefs: dict[int, _Pair] = {}
        """The copies that are passed as memrefs, by their `id`."""
        self._before: dict[int, _Array] = {}
        """The initial contents of the copies that may be written."""
        self._foreign: dict[int, tuple[_Array, object, bool]] = {}
        """Each view of a framework's array, by its `id`: that array, and whether it is written."""

    def note_view(self, view: _Array, foreign: object, is_written: bool) -> None:
        self._foreign[id(view)] = view, foreign, is_written

    def of(self, array: _Array, dtype: np.dtype, is_memref: bool, is_written: bool) -> _Array:
        key = array.ctypes.data, array.shape, array.strides, array.dtype, dtype
        if key not in self._pairs:
            self._pairs[key] = _Pair(array, array.astype(dtype, order="C").view(dtype))
            self._pairs[key].copy.flags.writeable = array.flags.writeable
        _, copy = pair = self._pairs[key]
        if is_memref:
            self._memrefs[id(copy)] = pair
        if is_written:
            self._before[id(copy)] = copy.copy()
        return copy

    def keep_apart(self, memref: _Array, is_written: bool) -> None:
        """Refuse an array of the call that a stand-in would hide a write from, or to."""
        given = self._memrefs[id(memref)].original if id(memref) in self._memrefs else memref
        for identity, (original, copy) in self._memrefs.items():
            if copy is not memref and (is_written or identity in self._before):
                require_apart(original, given)

    def original_of(self, result: _Array) -> object:
        """For a result that lies in a stand-in, the same elements of its original."""
        if id(result) in self._foreign:
            return self._foreign[id(result)][1]
        if id(result) in self._memrefs:
            return self._memrefs[id(result)].original
        for original, copy in self._memrefs.values():
            if np.may_share_memory(result, copy):
                return _counterpart(result, copy, original)
        return result

    def finish(self, write_back: bool) -> None:
        for identity, before in self._before.items():
            original, copy = self._memrefs[identity]
            if write_back and original.flags.writeable:
                bits = f"V{copy.itemsize}"  # As numbers, -0.0 equals 0.0 and a NaN is never equal.
                changed = copy.view(bits) != before.view(bits)
                np.copyto(original, copy, casting="unsafe", where=changed)
        for _, foreign, is_written in self._foreign.values():
            if write_back and is_written:
                note_write(foreign)


def _counterpart(view: _Array, copy: _Array, original: _Array) -> _Array:
    """The view of `original` that `view` is of its `copy`, or `view` if strides cannot give it."""
    offsets = np.zeros(copy.shape, np.intp)
    for indices, stride in zip(np.indices(copy.shape, sparse=True), original.strides, strict=True):
        offsets += indices * stride
    start = (view.ctypes.data - copy.ctypes.data) // copy.itemsize
    steps = [stride // copy.itemsize * offsets.itemsize for stride in view.strides]
    wanted = as_strided(offsets.reshape(-1)[start:], view.shape, steps)
    strides = [np.diff(wanted, axis=axis) for axis in range(view.ndim)]
    if any(each.size and each.min() != each.max() for each in strides):
        return view  # NumPy too would have copied, as for the `ravel` of a transpose.
    first = original[(*(slice(at, None) for at in np.unravel_index(start, copy.shape)), ...)]
    return as_strided(first, view.shape, [each.flat[0] if each.size else 0 for each in strides])
