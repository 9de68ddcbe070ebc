"""String concatenation: the routine behind `core.append`.

A string is a prefix of an array, so an append may write past its end, where no holder of the string
looks. Only an append makes an array that is longer than its string. The last element of such an
array is the length of the longest string in it, which is the only one that can grow in place.
"""

from ..assembler import Code, Field, Value, routine
from . import fields as f
from .objects import new_array

_WIDTH = 4
_SHORTEST_GROWING = 32
_LONGEST_GROWING = 2**31 - 1
_USED = Field(-_WIDTH, "i32")
"""Counted from the end of the elements."""


@routine("ptr, ptr, i64, ptr, i64, ptr, i64 -> ptr", "strings", "noinline")
def append(
    code: Code,
    state: Value,
    head: Value,
    length: Value,
    tail: Value,
    added: Value,
    descriptor: Value,
    site: Value,
) -> Value:
    total = length + added
    can_grow = total < _LONGEST_GROWING

    def finish(array: Value) -> None:
        code.copy(array[f.DATA] + length * _WIDTH, tail[f.DATA], added * _WIDTH)
        with code.when(total < array[f.LENGTH]):
            _end(array)[_USED] = total.resize("i32")

    # An array that is immortal, or that threads share, has no positive count.
    with (
        code.when(can_grow & (total < head[f.LENGTH]) & (head[f.COUNT] > 0)),
        code.when(_end(head)[_USED].resize("i64").equals(length)),
    ):
        finish(head)
        head[f.COUNT] += 1
        code.return_(head)
    is_growing = can_grow & (length > _SHORTEST_GROWING) & (length > added)
    array = new_array(state, is_growing.select(total + total, total), _WIDTH, descriptor, site)
    code.copy(array[f.DATA], head[f.DATA], length * _WIDTH)
    finish(array)
    return array


def _end(array: Value) -> Value:
    return array[f.DATA] + array[f.LENGTH] * _WIDTH
