"""Traversals of object graphs, guided by type descriptors: copy, zero, add and search.

Each walk keeps its pending pairs of pointers on a tape, so depth costs no stack. The walks that
must meet an object only once also keep a memo. The others use theirs to notice when they meet the
same objects too often.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from ...dialects.core import LANES
from ..assembler import FLOATS, Code, Field, Routine, Value, routine
from ..layout import ARRAY_HEADER, SLOTS, Kind
from ..library import MOST_REPEATS
from ..state import Status
from . import fields as f
from . import wide_sums
from .calls import step
from .faults import fail
from .heap import give_back_large, take
from .memo import ENTRIES, FIRST, MEMO_SIZE, REMEMBERED, SECOND, entry_for, new_entries
from .objects import (
    descriptor_word,
    each_pointer,
    elements_of,
    new_array,
    record_size,
    retain,
    write_header,
)
from .tapes import extend, free_tape, new_tape, shrink

PAIR_SIZE = 16
_SAMPLING = 1021
_FIRST_ENTRIES = 16
_FEW_DOUBLES = 64
_DOUBLE = Field(0, "double")
_WIDEST_FLOAT = 16


class Walk:
    """Every walk takes the state, an array of pairs, their number, and the site."""

    def __init__(self, code: Code, shared: bool) -> None:
        self.code = code
        self.state, pairs, count, self.site, *_ = code.parameters
        self._pending = new_tape(self.state, self.site)
        size = count * PAIR_SIZE
        code.copy(extend(self.state, self._pending, size, self.site), pairs, size)
        self._shared, self._memo = shared, code.stack_space(f"[{MEMO_SIZE} x i8]", ", align 8")
        self._until_sample, self._repeats = code.variable(_SAMPLING), code.variable(0)
        self._memo[ENTRIES] = 0

    def push(self, first: Value, second: Value) -> None:
        pair = extend(self.state, self._pending, PAIR_SIZE, self.site)
        pair[FIRST], pair[SECOND] = first, second

    @contextmanager
    def each_pair(self) -> Iterator[tuple[Value, Value]]:
        """Loop until nothing is pending."""
        pending = self._pending
        with self.code.while_(lambda: pending[f.TAPE_TOP].differs(pending[f.TAPE_BASE])):
            pair = shrink(pending, PAIR_SIZE)
            yield pair[FIRST], pair[SECOND]
        free_tape(self.state, pending)
        with self.code.when(self._memo[ENTRIES].differs(0)):
            give_back_large(self.state, self._memo[ENTRIES])

    def _entry_for(self, first: Value, second: Value) -> Value:
        """The memo is made on first use, which a walk of one array never comes to."""
        with self.code.when(self._memo[ENTRIES].equals(0), rarely=True):
            new_entries(self.state, self._memo, _FIRST_ENTRIES, self.site)
        return entry_for(self.state, self._memo, first, second, self.site)

    def require_equal(self, a: Value, b: Value) -> None:
        with self.code.when(a.differs(b), rarely=True):
            fail(self.state, Status.SHAPES_DIFFER, self.site)

    def once(self, first: Value, second: Value, visit: Callable[[], Value]) -> Value:
        """What `visit` gives. In a shared walk, a pair met before gives that again, retained."""
        if not self._shared:
            self._watch_sharing(first, second)
            return visit()
        entry = self._entry_for(first, second)
        retain(entry[REMEMBERED])
        with self.code.when(entry[REMEMBERED].equals(0)):
            entry[REMEMBERED] = visit()
        return entry[REMEMBERED]

    def is_new(self, object: Value) -> Value:
        """Whether a walk from one root meets `object` for the first time."""
        is_new = self.code.variable(1, "i1")
        with self.code.when(object[f.COUNT].differs(1)):
            entry = self._entry_for(object, object)
            is_new.value = entry[REMEMBERED].equals(0)
            entry[REMEMBERED] = object
        return is_new.value

    def _watch_sharing(self, first: Value, second: Value) -> None:
        """Shared parts can occur exponentially often. Sampling finds that out at little cost."""
        self._until_sample.value -= 1
        with self.code.when(self._until_sample.value.equals(0), rarely=True):
            self._until_sample.value = _SAMPLING
            step(self.state)
            entry = self._entry_for(first, second)
            # Only an object with links can make the walk longer than the value is large.
            descriptor = second[f.DESCRIPTOR]
            with (
                self.code.when(
                    entry[REMEMBERED].differs(0) & descriptor[f.KIND].differs(Kind.TAPE)
                ),
                self.code.when(descriptor[f.POINTERS_END] > f.FIRST_LIST),
            ):
                self._repeats.value += _SAMPLING
            entry[REMEMBERED] = second
            with self.code.when(self._repeats.value > MOST_REPEATS):
                fail(self.state, Status.TOO_SHARED, self.site)


@contextmanager
def each_offset(descriptor: Value, start: Field, end: Field) -> Iterator[Value]:
    """Loop over a descriptor's links or shapes."""
    with descriptor.code.count(descriptor[start], descriptor[end]) as position:
        yield descriptor_word(descriptor, position)


@contextmanager
def each_float_slot(descriptor: Value) -> Iterator[tuple[Value, Value, Value]]:
    """Loop over a descriptor's floats. Gives an offset, a float's size and its slot's."""
    with descriptor.code.count(descriptor[f.SHAPES_END], descriptor[f.FLOATS_END], 2) as position:
        size = descriptor_word(descriptor, position + 1)
        has_lanes = size > _WIDEST_FLOAT
        width = has_lanes.select(size.binary("udiv", LANES), size)
        yield descriptor_word(descriptor, position), width, size


def _new_like(walk: Walk, source: Value, descriptor: Value, is_array: bool) -> tuple[Value, Value]:
    """An object with the tag and length of `source`, and where its unwritten elements start."""
    stride = descriptor[f.ELEMENT_SIZE]
    if is_array:
        array = new_array(walk.state, source[f.LENGTH], stride, descriptor, walk.site)
        return array, array + ARRAY_HEADER
    record = take(walk.state, record_size(stride), walk.site)
    write_header(record, source[f.TAG], descriptor)
    return record, record + SLOTS


def _twin(distance: Field, walk: Walk, source: Value, is_array: bool) -> Value:
    """`distance` is the word of a descriptor that leads to the twin's."""
    code, descriptor = walk.code, source[f.DESCRIPTOR]
    twin_descriptor = descriptor + descriptor[distance] * 8
    stride, twin_stride = descriptor[f.ELEMENT_SIZE], twin_descriptor[f.ELEMENT_SIZE]
    elements, length = elements_of(source, code.operand(is_array, "i1"))
    twin, twin_elements = _new_like(walk, source, twin_descriptor, is_array)
    if is_array:
        code.clear(twin_elements, length * twin_stride)
    else:
        with code.count(0, twin_stride, 16) as offset:
            # Being volatile keeps this short loop from becoming a call to memset.
            code.emit(
                f"store volatile <2 x i64> zeroinitializer, {twin_elements + offset}, align 8"
            )
    with (
        code.when(descriptor[f.SHAPES_END] > descriptor[f.POINTERS_END]),
        code.count(0, length) as n,
    ):
        element, twin_element = elements + n * stride, twin_elements + n * twin_stride
        # The two descriptors list their links and shapes in the same order.
        shift = twin_descriptor[f.POINTERS_END] - descriptor[f.POINTERS_END]

        def places(position: Value) -> tuple[Value, Value]:
            twin_offset = descriptor_word(twin_descriptor, position + shift)
            return twin_element + twin_offset, element + descriptor_word(descriptor, position)

        with code.count(descriptor[f.POINTERS_END], descriptor[f.LINKS_END]) as position:
            target, link = places(position)
            walk.push(target, link[f.POINTER])
        with code.count(descriptor[f.LINKS_END], descriptor[f.SHAPES_END]) as position:
            target, shape = places(position)
            target[f.WORD] = shape[f.WORD]
    return twin


def _duplicate(walk: Walk, source: Value, is_array: bool) -> Value:
    descriptor = source[f.DESCRIPTOR]
    elements, length = elements_of(source, walk.code.operand(is_array, "i1"))
    copy, copied = _new_like(walk, source, descriptor, is_array)
    walk.code.copy(copied, elements, length * descriptor[f.ELEMENT_SIZE])
    with each_pointer(descriptor, copied, length) as slot:
        walk.push(slot, slot[f.POINTER])
    return copy


def _copying(name: str, make: Callable[[Walk, Value, bool], Value], shared: bool) -> Routine:
    """A walk whose pairs are a place, which holds null or the source, and the source."""

    def write(code: Code, *_: Value) -> None:
        walk = Walk(code, shared)

        def visit() -> Value:
            kind, made = source[f.DESCRIPTOR][f.KIND], code.variable(source)
            for each in (Kind.RECORD, Kind.ARRAY):
                with code.when(kind.equals(each)):
                    made.value = make(walk, source, each == Kind.ARRAY)
            with code.when(kind.equals(Kind.TAPE), rarely=True):
                retain(source)
            return made.value

        with walk.each_pair() as (place, source), code.when(source.differs(0)):
            place[f.POINTER] = walk.once(source, source, visit)
            if shared:  # Each object of the copy may be part of a cycle.
                walk.state[f.CYCLE_CREDIT] -= 1

    return routine("ptr, ptr, i64, i64 -> void", name, name=name)(write)


def _add(walk: Walk, target: Value, source: Value) -> None:
    code, require_equal = walk.code, walk.require_equal
    descriptor = target[f.DESCRIPTOR]
    stride, is_array = descriptor[f.ELEMENT_SIZE], descriptor[f.KIND].equals(Kind.ARRAY)
    with code.when(~is_array):
        require_equal(target[f.TAG], source[f.TAG])
    require_equal(stride, source[f.DESCRIPTOR][f.ELEMENT_SIZE])
    (sums, length), (terms, source_length) = (elements_of(o, is_array) for o in (target, source))
    require_equal(length, source_length)

    @contextmanager
    def each_slot(offset: Value) -> Iterator[tuple[Value, Value]]:
        with code.count(0, length) as n:
            yield sums + (n * stride + offset), terms + (n * stride + offset)

    with each_offset(descriptor, f.LINKS_END, f.SHAPES_END) as offset, each_slot(offset) as at:
        require_equal(at[0][f.WORD], at[1][f.WORD])
    with (
        each_offset(descriptor, f.POINTERS_END, f.LINKS_END) as offset,
        each_slot(offset) as at,
    ):
        walk.push(at[0][f.POINTER], at[1][f.POINTER])
    needs_care = code.variable(1, "i1")
    with code.when(is_array):
        needs_care.value = wide_sums.count_terms(target, 1)
    with (
        each_float_slot(descriptor) as (offset, width, size),
        code.when(needs_care.value & width.equals(4)),
        code.count(offset, offset + size, 4) as lane_offset,
        each_slot(lane_offset) as at,
    ):
        wide_sums.add_to_cell(walk.state, target, is_array, *at, walk.site)
    for offset, number in _each_float(descriptor, length, skips_f32=needs_care.value):
        (sums + offset)[number] = wide_sums.plus((sums + offset)[number], (terms + offset)[number])


def _is_uniform(descriptor: Value) -> Value:
    """Whether floats of one type fill the elements, as they do those of a complex array."""
    code = descriptor.code
    filled, widest = code.variable(0), code.variable(0)
    narrowest = code.variable(_WIDEST_FLOAT)
    with each_float_slot(descriptor) as (_offset, width, size):
        filled.value += size
        widest.value = widest.value.intrinsic("smax", width)
        narrowest.value = narrowest.value.intrinsic("smin", width)
    return filled.value.equals(descriptor[f.ELEMENT_SIZE]) & widest.value.equals(narrowest.value)


def _each_float(
    descriptor: Value, length: Value, skips_f32: Value | None = None
) -> Iterator[tuple[Value, Field]]:
    """Open a loop per type of float, and give the offset of each among an object's elements."""
    code, stride = descriptor.code, descriptor[f.ELEMENT_SIZE]
    vectorised = code.unit.loop_tag('!"llvm.loop.vectorize.enable", i1 true')
    is_uniform = _is_uniform(descriptor)
    with each_float_slot(descriptor) as (offset, own_width, size):
        for width, type in zip((4, 8, 16), FLOATS, strict=True):
            if type == "x86_fp80" and not code.unit.target.is_x86:
                continue
            number = Field(0, type, alignment=min(width, 8))
            is_met = own_width.equals(width)
            if width == 4 and skips_f32 is not None:
                is_met &= ~skips_f32
            floats = length * stride.binary("udiv", width)
            hint = vectorised if width <= 8 else ""  # LLVM prints a warning if it cannot obey.
            is_first = is_met & is_uniform & offset.equals(0)
            with code.when(is_first), code.count(0, floats, metadata=hint) as n:
                yield n * width, number
            with (
                code.when(is_met & ~is_uniform),
                code.count(offset, offset + size, width) as lane_offset,
                code.count(0, length) as n,
            ):
                yield n * stride + lane_offset, number


@contextmanager
def _when_doubles(array: Value, count: Value) -> Iterator[Value]:
    """The body runs if a walk has one pair, and `array` is a short one of doubles.

    A rule's small arrays take less time than setting up a walk does.
    """
    code = array.code
    with code.when(count.equals(1) & array.differs(0)):
        descriptor = array[f.DESCRIPTOR]
        with code.when(descriptor[f.KIND].equals(Kind.ARRAY)):
            is_double = descriptor[f.ELEMENT_SIZE].equals(8)
            is_double &= descriptor[f.FLOATS_END].equals(f.FIRST_LIST + 2)
            with code.when(is_double & descriptor[f.SHAPES_END].equals(f.FIRST_LIST)):
                size = descriptor_word(descriptor, code.operand(f.FIRST_LIST + 1))
                with code.when(size.equals(8) & (array[f.LENGTH] < _FEW_DOUBLES)):
                    yield array[f.LENGTH]


def _accumulating(name: str, shared: bool) -> Routine:
    """A walk whose pairs are a target and a source."""

    def write(code: Code, _state: Value, pairs: Value, count: Value, _site: Value) -> None:
        first, second = pairs[FIRST], pairs[SECOND]
        with (
            _when_doubles(first, count) as length,
            _when_doubles(second, count) as other_length,
            code.when(length.equals(other_length)),
        ):
            with code.count(0, length) as n:
                total, term = (each[f.DATA] + n * 8 for each in (first, second))
                total[_DOUBLE] = wide_sums.plus(total[_DOUBLE], term[_DOUBLE])
            code.return_()
        walk = Walk(code, shared)
        code.unit.constant("tanoak.added", "i32 0")  # An immortal object, for the memo to hold.

        def visit() -> Value:
            _add(walk, target, source)
            return code.address_of("tanoak.added")

        with walk.each_pair() as (target, source):
            walk.require_equal(target.equals(0), source.equals(0))
            with code.when(source.differs(0)):
                walk.once(target, source, visit)

    return routine("ptr, ptr, i64, i64 -> void", name, name=name)(write)


@contextmanager
def each_object(code: Code) -> Iterator[tuple[Value, Value]]:
    """Loop once over all that a pair's first leads to, each with the pair's second."""
    walk = Walk(code, shared=False)
    with (
        walk.each_pair() as (object, second),
        code.when(object.differs(0)),
        code.when(object[f.DESCRIPTOR][f.KIND].differs(Kind.TAPE)),
        code.when(walk.is_new(object)),
    ):
        with each_pointer(object[f.DESCRIPTOR], *all_elements(object)) as slot:
            walk.push(slot[f.POINTER], second)
        yield object, second


def all_elements(object: Value) -> tuple[Value, Value]:
    return elements_of(object, object[f.DESCRIPTOR][f.KIND].equals(Kind.ARRAY))


@routine("ptr, ptr, i64, i64 -> i1", "numeric")
def numeric(code: Code, _state: Value, pairs: Value, count: Value, _site: Value) -> Value:
    """A walk whose pairs are an object, twice. Gives whether it met no NaN."""
    found = code.variable(0, "i1")
    with _when_doubles(pairs[FIRST], count) as length:
        with code.count(0, length) as n:
            number = (pairs[FIRST][f.DATA] + n * 8)[_DOUBLE]
            found.value |= number.compare("uno", number)
        code.return_(~found.value)
    with each_object(code) as (source, _root):
        elements, length = all_elements(source)
        for offset, field in _each_float(source[f.DESCRIPTOR], length):
            number = (elements + offset)[field]
            found.value |= number.compare("uno", number)
    return ~found.value


@routine("ptr, ptr, i64, i64 -> i64", "magnitude")
def magnitude(code: Code, *_: Value) -> Value:
    """A walk whose pairs are an object, twice. Gives the greatest bits of a double with no sign."""
    greatest = code.variable(0)
    with each_object(code) as (source, _root):
        elements, length = all_elements(source)
        for offset, field in _each_float(source[f.DESCRIPTOR], length):
            number = (elements + offset)[field]
            number = number.cast("fpext" if number.type == "float" else "fptrunc", "double")
            bits = number.cast("bitcast", "i64") & (2**63 - 1)
            greatest.value = greatest.value.intrinsic("smax", bits)
    return greatest.value


@routine("ptr, ptr, i64, i64 -> i1", "reaches")
def reaches(code: Code, *_: Value) -> Value:
    """A walk whose pairs are a root and a target. Gives whether it met the target."""
    found = code.variable(0, "i1")
    with each_object(code) as (object, target):
        found.value |= object.equals(target)
    return found.value


_plain_twin, _twin_in_lanes = partial(_twin, f.TWIN), partial(_twin, f.TWIN_IN_LANES)

zeros = _copying("zeros", _plain_twin, shared=False)
shared_zeros = _copying("shared_zeros", _plain_twin, shared=True)
zeros_in_lanes = _copying("zeros_in_lanes", _twin_in_lanes, shared=False)
shared_zeros_in_lanes = _copying("shared_zeros_in_lanes", _twin_in_lanes, shared=True)
clone = _copying("clone", _duplicate, shared=True)
accumulate = _accumulating("accumulate", shared=False)
shared_accumulate = _accumulating("shared_accumulate", shared=True)
