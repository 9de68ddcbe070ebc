"""A *memo*: a hash table from pairs of pointers, of which the second is not null, to a word."""

from ..assembler import Code, Field, Value, routine
from .heap import give_back_large, take_large

MEMO_SIZE = 24
ENTRIES, _CAPACITY, _FILLED = Field(0, "ptr"), Field(8, "i64"), Field(16, "i64")

# An entry starts with its key's pair.
FIRST, SECOND = Field(0, "ptr"), Field(8, "ptr")
REMEMBERED = Field(16, "ptr")
_ENTRY_SIZE = 24


@routine("ptr, ptr, i64, i64 -> void", attributes="noinline")
def new_entries(code: Code, state: Value, memo: Value, capacity: Value, site: Value) -> None:
    memo[ENTRIES] = take_large(state, capacity * _ENTRY_SIZE, site)
    memo[_CAPACITY], memo[_FILLED] = capacity, 0
    code.clear(memo[ENTRIES], capacity * _ENTRY_SIZE)


@routine("ptr, ptr, ptr, ptr, i64 -> ptr", "memo", "noinline")
def entry_for(
    code: Code, state: Value, memo: Value, first: Value, second: Value, site: Value
) -> Value:
    """Find a pair's entry, or add one that remembers null."""
    with code.when(memo[_FILLED] * 2 > memo[_CAPACITY], rarely=True):
        old, capacity = memo[ENTRIES], memo[_CAPACITY]
        new_entries(state, memo, capacity * 2, site)
        with code.count(0, capacity * _ENTRY_SIZE, _ENTRY_SIZE) as offset:
            entry = old + offset
            with code.when(entry[SECOND].differs(0)):
                moved = entry_for(state, memo, entry[FIRST], entry[SECOND], site)
                moved[REMEMBERED] = entry[REMEMBERED]
        give_back_large(state, old)
    key = first.cast("ptrtoint", "i64") * 31 + second.cast("ptrtoint", "i64")
    probe = code.variable(key * 0x1E3779B97F4A7C15 >> 29)
    with code.while_(lambda: code.operand(1, "i1")):
        entry = memo[ENTRIES] + (probe.value & memo[_CAPACITY] - 1) * _ENTRY_SIZE
        with code.when(entry[SECOND].equals(0)):
            entry[FIRST], entry[SECOND] = first, second
            memo[_FILLED] += 1
        with code.when(entry[FIRST].equals(first) & entry[SECOND].equals(second)):
            code.return_(entry)
        probe.value += 1
    return code.operand(0, "ptr")
