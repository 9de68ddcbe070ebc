"""The field offsets of the runtime's structures."""

from ctypes import c_void_p

from .. import layout
from ..assembler import Field
from ..state import State

CORE = "core"
"""The unit of the routines that every program needs."""

WORD = Field(0, "i64")
POINTER = Field(0, "ptr")


def _of_state(name: str) -> Field:
    is_pointer = (name, c_void_p) in State._fields_
    return Field(getattr(State, name).offset, "ptr" if is_pointer else "i64", f"state.{name}")


FUEL = _of_state("fuel")
STACK_LIMIT = _of_state("stack_limit")
STATUS = _of_state("status")
COMMITTED = _of_state("committed")
PRINTS = _of_state("prints")
PRINTED = _of_state("printed")
MUTED = _of_state("muted")
SITE = _of_state("site")
STACK = _of_state("stack")
STACK_SIZE = _of_state("stack_size")
STACK_BYTES = _of_state("stack_bytes")
HOST_STACK = _of_state("host_stack")
MEMORY_LIMIT = _of_state("memory_limit")
HELD_BYTES = _of_state("held_bytes")
IDLE_BYTES = _of_state("idle_bytes")
BUSY_BYTES = _of_state("busy_bytes")
PEAK_BYTES = _of_state("peak_bytes")
FOOTPRINT = _of_state("footprint")
USED_BLOCKS = _of_state("used_blocks")._replace(family=None)
CHUNK_NEXT = _of_state("chunk_next")
CHUNK_END = _of_state("chunk_end")
CHUNKS = _of_state("chunks")
SMALL_BLOCKS = _of_state("small_blocks")
TAPES = _of_state("tapes")._replace(family=None)
NEXT_UNUSED_TAPE = _of_state("next_unused_tape")
FREE_TAPES = _of_state("free_tapes")
LIVE_TAPES = _of_state("live_tapes")
ON_POLL = _of_state("on_poll")
LAST_POLL = _of_state("last_poll")
TRIM = _of_state("trim")
THREADS = _of_state("threads")
ARGUMENTS_HOLD_OBJECTS = _of_state("arguments_hold_objects")
HELPER = _of_state("helper")
JOB = _of_state("job")
CHUNK = _of_state("chunk")
BATCHES = _of_state("batches")._replace(family=None)
WIDE_COPIES = _of_state("wide_copies")
CYCLES_IGNORED = _of_state("cycles_ignored")
SUSPECTS = _of_state("suspects")
CYCLE_CREDIT = _of_state("cycle_credit")
COLLECTS_AT = _of_state("collects_at")
FRAME = _of_state("frame")
PAUSED_AT = _of_state("paused_at")
REPLAY = _of_state("replay")
CAPTURES = _of_state("captures")
FREE_LIST = Field(State.free_lists.offset, "ptr", "state.free_lists")
ARRAY_BYTES = _of_state("array_bytes")._replace(family=FREE_LIST.family)
IDLE_LIST = Field(State.idle_blocks.offset, "ptr")

# An object. Once it is dead, its first word links it into a list.
COUNT = Field(layout.COUNT, "i32", "count")
TAG = Field(layout.TAG, "i32", "header")
DESCRIPTOR = Field(layout.DESCRIPTOR, "ptr", "header")
LENGTH = Field(layout.LENGTH, "i64", "array")
DATA = Field(layout.DATA, "ptr", "array")
NEXT = POINTER

# A tape starts with an object's count and descriptor.
TAPE_TOP = Field(16, "ptr", "tape.top")
TAPE_END = Field(24, "ptr", "tape.end")
TAPE_BASE = Field(32, "ptr", "tape.base")
TAPE_NEXT = Field(40, "ptr")
TAPE_CAPACITY = Field(48, "i64")
TAPE_SIZE = 56

# A job of several threads: the earliest of its chunks that failed, and the stack that they need.
FIRST_FAILURE = Field(0, "i64")
STACK_WANTED = Field(8, "i64")

# A descriptor, as `layout.descriptor_words` writes it.
KIND, ELEMENT_SIZE, TWIN, POINTERS_END, LINKS_END, SHAPES_END, FLOATS_END, TWIN_IN_LANES = (
    Field(8 * word, "i64", "descriptor") for word in range(8)
)
FIRST_LIST = 8
