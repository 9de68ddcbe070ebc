"""The memory allocator, with free lists by size.

Small blocks are cut from chunks, and have a free list per size. Large blocks, chunks among them,
come from the system in four sizes per doubling, and wait in idle lists to be used again, by this
call or a later one. A block whose size is a multiple of 64 starts 32 bytes before a cache line, so
an array's elements start on one.

For a target that pools no memory, every block is large, has its exact size, and is freed at once.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from ..assembler import Code, Field, Operand, Value, routine
from ..layout import ARRAY_HEADER
from ..state import HANDED_OVER_OFFSET, LARGE_CLASSES, LARGEST_SMALL, State, Status
from . import fields as f
from .faults import fail

_CHUNK = 1 << 18
_BATCH = 1024
"""The bytes that are put on an empty free list at once."""
_MAX_IDLE = 1 << 28
_PAGE, _LEAST_FOR_HUGE_PAGES, _MADV_HUGEPAGE = 1 << 12, 1 << 22, 14

# What precedes a large block. Its first word is the next block in its list.
_PREFIX = HANDED_OVER_OFFSET - ARRAY_HEADER
_LINK_TO_IT = Field(8, "ptr")
_SIZE = Field(16, "i64")
_CLASS = Field(24, "i64")


def take_small(state: Value, size: Operand, site: Operand) -> Value:
    """Pop a free list, inline. `size` is a multiple of 16."""
    code = state.code
    if not code.unit.target.pools_memory:
        return take_large(state, size, site)
    lists = _free_list(state, code.operand(size))
    block = code.variable(lists[f.FREE_LIST])
    with code.when(block.value.equals(0), rarely=True):
        block.value = _refill(state, size, site)
    taken = block.value
    lists[f.FREE_LIST] = taken[f.NEXT]
    return taken


@contextmanager
def taking_free_block(state: Value, size: Value) -> Iterator[Value]:
    """The body runs if the free list of a small `size` has a block."""
    lists = _free_list(state, size)
    block = lists[f.FREE_LIST]
    with state.code.when(block.differs(0)):
        lists[f.FREE_LIST] = block[f.NEXT]
        yield block


def take(state: Value, size: Value, site: Operand) -> Value:
    code = state.code
    block = code.variable(0, "ptr")
    is_large = size > LARGEST_SMALL
    with code.when(is_large):
        block.value = take_large(state, size, site)
    with code.when(~is_large):
        block.value = take_small(state, size, site)
    return block.value


def give_back(state: Value, block: Value, size: Value) -> None:
    code = state.code
    is_large = size > (LARGEST_SMALL if code.unit.target.pools_memory else 0)
    with code.when(is_large):
        give_back_large(state, block)
    with code.when(~is_large):
        lists = _free_list(state, size)
        block[f.NEXT] = lists[f.FREE_LIST]
        lists[f.FREE_LIST] = block


def _free_list(state: Value, size: Value) -> Value:
    return state + (size >> 1)


@routine("ptr, i64, i64 -> ptr", f.CORE, "noinline")
def _refill(code: Code, state: Value, size: Value, site: Value) -> Value:
    """A chain of new small blocks."""
    count = code.operand(_BATCH, "i32").binary("udiv", size.resize("i32")).resize("i64") + 1
    span = count * size + 63 & -64
    with code.when(state[f.CHUNK_END] - state[f.CHUNK_NEXT] < span):
        chunk = take_large(state, _CHUNK - _PREFIX, site)
        state[f.CHUNK_NEXT] = chunk
        state[f.CHUNK_END] = chunk + (_CHUNK - _PREFIX)
        state[f.CHUNKS] += 1
    first = state[f.CHUNK_NEXT]
    state[f.CHUNK_NEXT] = first + span
    state[f.SMALL_BLOCKS] += count
    with code.count(1, count) as n:
        (first + (n - 1) * size)[f.NEXT] = first + n * size
    (first + (count - 1) * size)[f.NEXT] = 0
    return first


@routine("ptr, i64, i64 -> ptr", f.CORE, "noinline")
def take_large(code: Code, state: Value, size: Value, site: Value) -> Value:
    pools = code.unit.target.pools_memory
    # The headers are left out of the class, so that 2**n elements waste nothing.
    last = (size + (_PREFIX - HANDED_OVER_OFFSET - 1)).intrinsic("smax", 255)
    shift = code.operand(61) - code.call("i64", "llvm.ctlz.i64", last, code.operand(0, "i1"))
    size_class = shift * 4 + (last >> shift & 3)
    idle = state + size_class * 8
    with code.when(idle[f.IDLE_LIST].equals(0)):
        rounded = ((last >> shift) + 1 << shift) + HANDED_OVER_OFFSET if pools else size + _PREFIX
        with code.when((state[f.IDLE_BYTES] > _MAX_IDLE) | (room(state) < rounded)):
            free_idle(state)
        with code.when(room(state) < rounded):
            fail(state, Status.OUT_OF_MEMORY, site)
        allocator, alignment = ("aligned_alloc", [64]) if pools else ("malloc", [])
        fresh = code.call("ptr", allocator, *alignment, rounded)
        with code.when(fresh.equals(0)):
            fail(state, Status.OUT_OF_MEMORY, site)
        _ask_for_huge_pages(fresh, rounded)
        fresh[f.NEXT], fresh[_SIZE], fresh[_CLASS] = 0, rounded, size_class
        idle[f.IDLE_LIST] = fresh
        state[f.HELD_BYTES] += rounded
        state[f.IDLE_BYTES] += rounded
    block = idle[f.IDLE_LIST]
    idle[f.IDLE_LIST] = block[f.NEXT]
    state[f.IDLE_BYTES] -= block[_SIZE]
    count_as_busy(state, block[_SIZE])
    _link(block, state[f.USED_BLOCKS])
    _link(state + f.USED_BLOCKS.offset, block)
    return block + _PREFIX


def _ask_for_huge_pages(block: Value, size: Value) -> None:
    """As NumPy does, since they take far fewer faults to fill."""
    code = block.code
    if "linux" in code.unit.target.triple:
        with code.when(size > _LEAST_FOR_HUGE_PAGES - 1):
            page = (block.cast("ptrtoint", "i64") + _PAGE & -_PAGE).cast("inttoptr", "ptr")
            code.call("i32", "madvise", page, size - 2 * _PAGE, code.operand(_MADV_HUGEPAGE, "i32"))


def count_as_busy(state: Value, size: Value) -> None:
    state[f.BUSY_BYTES] += size
    state[f.PEAK_BYTES] = state[f.PEAK_BYTES].intrinsic("smax", state[f.BUSY_BYTES])


def _link(link: Value, block: Value) -> None:
    link[f.NEXT] = block
    with link.code.when(block.differs(0)):
        block[_LINK_TO_IT] = link


@routine("ptr, ptr -> void", f.CORE, "noinline")
def give_back_large(code: Code, state: Value, contents: Value) -> None:
    block = contents + -_PREFIX
    _link(block[_LINK_TO_IT], block[f.NEXT])
    state[f.BUSY_BYTES] -= block[_SIZE]
    if not code.unit.target.pools_memory:
        state[f.HELD_BYTES] -= block[_SIZE]
        code.call("void", "free", block)
        return
    idle = state + block[_CLASS] * 8
    block[f.NEXT] = idle[f.IDLE_LIST]
    idle[f.IDLE_LIST] = block
    state[f.IDLE_BYTES] += block[_SIZE]


def disown_large(state: Value, contents: Value) -> None:
    """Leave a block to someone else, who will `free` it."""
    block = contents + -_PREFIX
    _link(block[_LINK_TO_IT], block[f.NEXT])
    state[f.BUSY_BYTES] -= block[_SIZE]
    state[f.HELD_BYTES] -= block[_SIZE]


def room(state: Value) -> Value:
    """How many more bytes may be taken from the system."""
    return state[f.MEMORY_LIMIT] - state[f.HELD_BYTES]


@routine("ptr -> void", f.CORE, "noinline")
def free_idle(code: Code, state: Value) -> None:
    """Give the system every idle block, and every tape that this call has not used."""
    with code.count(0, LARGE_CLASSES) as size_class:
        idle = state + size_class * 8
        with code.while_(lambda: idle[f.IDLE_LIST].differs(0)):
            block = idle[f.IDLE_LIST]
            idle[f.IDLE_LIST] = block[f.NEXT]
            code.call("void", "free", block)
    state[f.HELD_BYTES] -= state[f.IDLE_BYTES]
    state[f.IDLE_BYTES] = 0
    link = state[f.NEXT_UNUSED_TAPE]
    with code.while_(lambda: link[f.NEXT].differs(0)):
        tape = link[f.NEXT]
        link[f.NEXT] = tape[f.TAPE_NEXT]
        state[f.HELD_BYTES] -= tape[f.TAPE_CAPACITY] + f.TAPE_SIZE
        code.call("void", "free", tape[f.TAPE_BASE])
        code.call("void", "free", tape)


@routine("ptr -> void", f.CORE, "noinline")
def reset(code: Code, state: Value) -> None:
    """Take back all that the latest call allocated."""
    with code.when(state[f.CHUNKS] > 0):
        code.clear(state + State.free_lists.offset, State.free_lists.size)
    with code.while_(lambda: state[f.USED_BLOCKS].differs(0)):
        give_back_large(state, state[f.USED_BLOCKS] + _PREFIX)
    for field in (f.CHUNK_NEXT, f.CHUNK_END, f.CHUNKS, f.SMALL_BLOCKS, f.FREE_TAPES, f.LIVE_TAPES):
        state[field] = 0
    state[f.BATCHES], state[f.WIDE_COPIES], state[f.BUSY_BYTES] = 0, 0, 0
    state[f.SUSPECTS] = 0
    state[f.NEXT_UNUSED_TAPE] = state + f.TAPES.offset
