"""Marshals NumPy arrays, without a copy where that is safe.

An argument's memory is used in place. If the function may write it, then
arrays that overlap are merged into one object, and memory that must not change is copied.
The object of a read-only array has a tag that says so, which code tests before it writes.
"""

from ...dialects.core import READ_ONLY_TAG
from .handover import hand_over
from .records import ABSENT, Axis, Call, MarshallerRecord, PlanRecord, View
from .state import (
    TAG,
    allocate,
    checked,
    duplicate,
    keep,
    new_array,
    owned,
    recall,
    remember,
    reserve,
    succeed,
)
from .words import WORD, Word, c, c_int, local, routine, store_i32

CONTIGUOUS = 0x1
_ALIGNED = 0x100
_WRITEABLE = 0x400
_MAX_RANK = 64

_WHOLE = 0
"""The qualifier under which an object's memory is remembered. Its views have odd ones."""


@routine
def read_array(call: Call, marshaller: MarshallerRecord, array: Word, base: Word) -> Word:
    if (
        array.ob_type != c.NumpyArray
        or array.descr != marshaller.cls
        or not _fits(marshaller, array)
    ):
        return False
    view = _new_view(call, keep(call, owned(array)), marshaller)
    view.leaves = base
    view.parameter = call.bottom.child.position - 1 if call.top != call.bottom else 0
    view.next_view = call.views
    call.views = view
    call.view_count += 1
    for index in range(marshaller.rank):
        axis = marshaller.axes + index * Axis.SIZE
        if axis.size_at != ABSENT:
            (base + axis.size_at)[0] = array.dimensions[index]
        if axis.stride_at != ABSENT:
            (base + axis.stride_at)[0] = array.strides[index] // marshaller.width
    header = new_array(call, marshaller, (view.high - view.low) // marshaller.width, view.low)
    if marshaller.mutable and not array.flags & _WRITEABLE:
        store_i32(header + TAG, READ_ONLY_TAG)
    _place(view, header, view.low)
    return True


@routine
def _fits(marshaller: MarshallerRecord, array: Word) -> Word:
    if c_int(array.nd) != marshaller.rank or not array.flags & _ALIGNED:
        return False
    if marshaller.mutable and not (marshaller.guarded or array.flags & _WRITEABLE):
        return False
    for index in range(marshaller.rank):
        axis = marshaller.axes + index * Axis.SIZE
        size = array.dimensions[index]
        stride = array.strides[index]
        if axis.fixed_size != ABSENT and axis.fixed_size != size:
            return False
        if axis.stride_at == ABSENT and axis.fixed_stride == ABSENT:
            if not array.flags & CONTIGUOUS:
                return False
        elif size > 1 and not _has_stride(axis, stride, marshaller.width):
            return False
    return True


@routine
def _has_stride(axis: Axis, stride: Word, width: Word) -> Word:
    return stride == axis.fixed_stride * width if axis.stride_at == ABSENT else not stride % width


@routine
def _new_view(call: Call, array: Word, marshaller: MarshallerRecord) -> Word:
    view = allocate(call, View.SIZE)
    view.array = array
    view.array_marshaller = marshaller
    view.low = array.data
    view.high = array.data + marshaller.width
    for index in range(c_int(array.nd)):
        if not array.dimensions[index]:
            view.low = view.high = array.data
            break
        reach = (array.dimensions[index] - 1) * array.strides[index]
        if reach < 0:
            view.low += reach
        else:
            view.high += reach
    return view


@routine
def _place(view: View, header: Word, low: Word) -> None:
    """Point a view's leaves at an object, whose first element stands for the address `low`."""
    marshaller = view.array_marshaller
    view.stand_in = header
    view.origin = low
    (view.leaves + marshaller.at)[0] = header
    if marshaller.mutable:
        (view.leaves + marshaller.offset_at)[0] = (view.array.data - low) // marshaller.width


@routine
def _by_address(first: Word, second: Word) -> Word:
    return (first[0].low > second[0].low) - (first[0].low < second[0].low)


@routine
def prepare_for_writes(call: Call, plan: PlanRecord) -> None:
    views = reserve(call, call.view_count * WORD)
    view = call.views
    for index in range(call.view_count):
        views[index] = view
        view = view.next_view
    c.qsort(views, call.view_count, WORD, _by_address)
    first = 0
    while first < call.view_count:
        high = views[first].high
        end = first + 1
        while end < call.view_count and views[end].low < high:
            high = views[end].high if views[end].high > high else high
            end += 1
        _merge(call, plan, views + first * WORD, end - first, high)
        first = end


@routine
def _merge(call: Call, plan: PlanRecord, views: Word, count: Word, high: Word) -> None:
    """Prepare views that together cover one stretch of memory."""
    written = is_read_only = False
    for index in range(count):
        view = views[index]
        if view.array_marshaller.mutable and plan.written[view.parameter]:
            written = True
            is_read_only |= not view.array.flags & _WRITEABLE
    low = memory = views[0].low
    if plan.pauses or (written and plan.restores):
        memory = duplicate(call, low, high - low)
    shared = 0
    for index in range(count):
        view = views[index]
        marshaller = view.array_marshaller
        header = view.stand_in
        view.shift = memory - low
        header.elements = view.low + view.shift
        if not marshaller.mutable:
            if written:  # A tensor is a value, so it must not see the writes.
                header.elements = duplicate(call, view.low, view.high - view.low)
        elif not shared:
            shared = view
            header.length = (high - view.low) // marshaller.width
        elif (
            marshaller.cls == shared.array_marshaller.cls
            and not (view.low - shared.low) % marshaller.width
        ):
            _place(view, shared.stand_in, shared.low)
            store_i32(shared.stand_in + TAG, READ_ONLY_TAG if is_read_only else 0)
        elif written:
            _require_apart(plan, views, count, view)


@routine
def _require_apart(plan: PlanRecord, views: Word, count: Word, view: View) -> None:
    pair = local(2 * WORD)
    pair[0] = view.array
    for index in range(count):
        other = views[index]
        is_written = plan.written[view.parameter] or plan.written[other.parameter]
        if is_written and other != view and other.array_marshaller.mutable:
            pair[1] = other.array
            c.Py_DecRef(checked(c.PyObject_Vectorcall(c.REQUIRE_APART, pair, 2, 0)))


@routine
def check_stand_ins(call: Call, plan: PlanRecord) -> None:
    """Refuse any memref that overlaps an array for which a copy stands in."""
    arguments = local(3 * WORD)
    arguments[0] = _stand_ins(call)
    view = call.views if arguments[0] else 0
    while view:
        if view.array_marshaller.mutable:
            arguments[1] = view.array
            arguments[2] = keep(call, c.PyBool_FromLong(plan.written[view.parameter]))
            keep(call, c.PyObject_VectorcallMethod(c.KEEP_APART, arguments, 3, 0))
        view = view.next_view


@routine
def _stand_ins(call: Call) -> Word:
    return c.PyDict_GetItem(c.PyList_GetItem(call.kept, 0), c.StandIns)


@routine
def copy_back(call: Call) -> None:
    """Give each array the elements of the copy that the function had, if they differ."""
    view = call.views
    while view:
        size = view.high - view.low
        if (
            view.shift
            and view.array.flags & _WRITEABLE
            and c_int(c.memcmp(view.low, view.low + view.shift, size))
        ):
            array = view.array
            dtype = owned(array.descr)
            data = array.data + view.shift
            rank = c_int(array.nd)
            copy = c.PyArray_NewFromDescr(
                c.NumpyArray, dtype, rank, array.dimensions, array.strides, data, 0, 0
            )
            succeed(c.PyObject_SetItem(array, c.ELLIPSIS, keep(call, copy)))
        view = view.next_view


@routine
def remember_arrays(call: Call) -> None:
    """Let results that lie in the arguments' memory be those arrays, or views of them."""
    view = call.views
    while view:
        if view.array_marshaller.mutable:
            offset = (view.array.data - view.origin) // view.array_marshaller.width
            remember(call, view.stand_in, _WHOLE, view)
            remember(call, view.stand_in, 2 * offset + 1, view)
        view = view.next_view


@routine
def build_array(call: Call, marshaller: MarshallerRecord, base: Word) -> Word:
    arguments = local(2 * WORD)
    array = _array_of(call, marshaller, base)
    arguments[0] = _stand_ins(call) if marshaller.mutable else 0
    if not arguments[0]:
        return array
    arguments[1] = keep(call, array)
    return checked(c.PyObject_VectorcallMethod(c.ORIGINAL_OF, arguments, 2, 0))


@routine
def _array_of(call: Call, marshaller: MarshallerRecord, base: Word) -> Word:
    sizes = local(2 * _MAX_RANK * WORD)
    strides = sizes + _MAX_RANK * WORD
    header = (base + marshaller.at)[0]
    count = 1
    dense = True
    for step in range(marshaller.rank):
        index = marshaller.rank - 1 - step
        axis = marshaller.axes + index * Axis.SIZE
        sizes[index] = axis.fixed_size if axis.size_at == ABSENT else (base + axis.size_at)[0]
        stride = count if axis.fixed_stride == ABSENT else axis.fixed_stride
        stride = stride if axis.stride_at == ABSENT else (base + axis.stride_at)[0]
        strides[index] = stride * marshaller.width
        dense &= stride == count or sizes[index] == 1
        count *= sizes[index]
    if not marshaller.mutable:
        return _take_out(call, marshaller, header, marshaller.rank, sizes, count)

    offset = (base + marshaller.offset_at)[0]
    same = recall(call, header, 2 * offset + 1)
    if same and _has_axes(same.array, marshaller.rank, sizes, strides):
        return owned(same.array)
    if not count:
        return _take_out(call, marshaller, header, marshaller.rank, sizes, count)
    whole = recall(call, header, _WHOLE)
    if not whole:
        if dense and not offset and count == header.length:
            array = _take_out(call, marshaller, header, marshaller.rank, sizes, count)
            remember(call, header, 1, _adopt(call, marshaller, header, array))
            return owned(array)
        length = reserve(call, WORD)
        length[0] = header.length
        whole = _adopt(
            call, marshaller, header, _take_out(call, marshaller, header, 1, length, header.length)
        )
    data = whole.origin + offset * marshaller.width
    flags = whole.array.flags & _WRITEABLE
    dtype = owned(marshaller.cls)
    array = c.PyArray_NewFromDescr(
        c.NumpyArray, dtype, marshaller.rank, sizes, strides, data, flags, 0
    )
    remember(call, header, 2 * offset + 1, _new_view(call, keep(call, array), marshaller))
    succeed(c.PyArray_SetBaseObject(array, owned(whole.array)))
    return owned(array)


@routine
def _has_axes(array: Word, rank: Word, sizes: Word, strides: Word) -> Word:
    if c_int(array.nd) != rank:
        return False
    for index in range(rank):
        if array.dimensions[index] != sizes[index]:
            return False
        if sizes[index] > 1 and array.strides[index] != strides[index]:
            return False
    return True


@routine
def _take_out(
    call: Call, marshaller: MarshallerRecord, header: Word, rank: Word, sizes: Word, count: Word
) -> Word:
    """A new array with the first `count` elements of an object."""
    if count and count == header.length:
        array = hand_over(call, marshaller, header, rank, sizes)
        if array:
            return array
    dtype = owned(marshaller.cls)
    array = checked(c.PyArray_NewFromDescr(c.NumpyArray, dtype, rank, sizes, 0, 0, 0, 0))
    if count:
        c.memcpy(array.data, header.elements, count * marshaller.width)
    return array


@routine
def _adopt(call: Call, marshaller: MarshallerRecord, header: Word, array: Word) -> Word:
    """Make a new array the home of an object's elements, so that other views share it."""
    view = _new_view(call, keep(call, array), marshaller)
    view.origin = view.low
    remember(call, header, _WHOLE, view)
    return view
