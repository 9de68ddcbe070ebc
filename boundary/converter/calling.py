"""The converter's entry points: a whole call, reading one value to keep, and building one."""

from ...backend.state import Status
from .arrays import check_stand_ins, copy_back, prepare_for_writes, remember_arrays
from .building import build, refill
from .reading import read
from .records import Call, MarshallerRecord, PlanRecord
from .state import (
    FIRST_CHUNK,
    allocate,
    begin,
    duplicate,
    fail,
    forget_all,
    keep,
    owned,
    remember,
    unwind,
)
from .words import WORD, Failure, Word, c, c_int, local, routine

_PAUSED = int(Status.PAUSED)


@routine
def call_function(plan: Word, arguments: Word, count: Word) -> Word:
    """A built-in function of `(arguments, state, kept)`, bound to the address of a plan."""
    state = c.PyLong_AsLongLong(arguments[1])
    return _call(c.PyLong_AsLongLong(plan), arguments[0], state, arguments[2])


@routine
def _call(plan: PlanRecord, arguments: Word, state: Word, kept: Word) -> Word:
    """The function's result, or `FAULTED` if `state` holds an error."""
    call = local(Call.SIZE)
    begin(call, kept, 0)
    call.plan = plan
    call.state = state
    frame = allocate(call, plan.frame_size)
    if plan.state_marshaller:
        _read(call, plan.state_marshaller, arguments, frame)
    state_watches = call.watches
    state_views = call.views
    _read(call, plan.parameters, arguments, frame)
    if plan.for_graphs and call.has_node and not call.has_cycle:
        keep(call, c.PyList_New(0))  # The path is empty.
        fail(c.Mismatch)
    writes_back = plan.writes and (plan.state_marshaller or not plan.restores)
    if plan.writes:
        check_stand_ins(call, plan)
    if plan.writes or plan.pauses:
        prepare_for_writes(call, plan)
    if plan.writes and plan.restores:  # Each list is newest first, so the state is its tail.
        call.watches = state_watches
        call.views = state_views
    if writes_back:
        _take_snapshots(call)

    thread = c.PyEval_SaveThread()
    faulted = c_int(plan.entry(state, frame)) != (_PAUSED if plan.pauses else 0)
    c.PyEval_RestoreThread(thread)

    if faulted and writes_back:
        writes_back = not _abandons(call, plan)
    forget_all(call)
    # Each collection would walk all that is built so far, and nothing here is garbage.
    collecting = c_int(c.PyGC_Disable())
    try:
        if writes_back or (plan.returns_memory and not plan.writes):
            _remember_arguments(call)
        if writes_back:
            _write_back(call)
        result = owned(c.FAULTED) if faulted else build(call, plan.result, frame)
    except Failure:
        unwind(call)
        result = 0
    if collecting:
        c.PyGC_Enable()
    if result and c.PyErr_Occurred():  # A Cython function has warned, and warnings are errors.
        c.Py_DecRef(result)
        result = 0
    return result


@routine
def hold_value(marshaller: Word, arguments: Word, count: Word) -> Word:
    """A built-in function of `(value, base, kept)`, bound to the address of a marshaller.

    It writes leaves that stay valid while `kept` lives, and gives what `resolve` does for them.
    """
    call = local(Call.SIZE)
    begin(call, arguments[2], 0)
    _read(call, c.PyLong_AsLongLong(marshaller), arguments[0], c.PyLong_AsLongLong(arguments[1]))
    return owned(c.GRAPH_WRITTEN if call.has_cycle else c.ALREADY_WRITTEN)


@routine
def build_value(marshaller: Word, arguments: Word, count: Word) -> Word:
    """A built-in function of `(box, kept)`, which is bound to the address of a marshaller.

    It gives a copy of the value whose leaves are the bytes of the NumPy array `box`.
    """
    call = local(Call.SIZE)
    begin(call, arguments[1], local(FIRST_CHUNK))
    try:
        return build(call, c.PyLong_AsLongLong(marshaller), arguments[0].data)
    except Failure:
        unwind(call)
        raise


@routine
def _read(call: Call, marshaller: MarshallerRecord, value: Word, base: Word) -> None:
    """On failure, the last item kept is the path: each marshaller and position, innermost first."""
    try:
        read(call, marshaller, value, base)
    except Failure:
        trail = keep(call, c.PyList_New(0))
        frame = call.top
        while frame != call.bottom:
            position = c.PyLong_FromLongLong(frame.position - 1)
            c.PyList_Append(trail, frame.marshaller.source)
            c.PyList_Append(trail, position)
            c.Py_DecRef(position)
            frame = frame.parent
        unwind(call)
        raise


@routine
def _abandons(call: Call, plan: PlanRecord) -> Word:
    arguments = local(2 * WORD)
    arguments[0] = plan.caller
    arguments[1] = call.kept
    answer = keep(call, c.PyObject_VectorcallMethod(c.ABANDONS, arguments, 2, 0))
    return c_int(c.PyObject_IsTrue(answer))


@routine
def _take_snapshots(call: Call) -> None:
    watch = call.watches
    while watch:
        watch.snapshot = duplicate(call, watch.start, watch.extent)
        watch = watch.next_watch


@routine
def _remember_arguments(call: Call) -> None:
    remember_arrays(call)
    watch = call.watches
    while watch:
        if watch.watched:
            remember(call, watch.home, watch.watched_marshaller.children[0], watch.watched)
        watch = watch.next_watch


@routine
def _write_back(call: Call) -> None:
    watch = call.watches
    while watch:
        if watch.changed or c_int(c.memcmp(watch.start, watch.snapshot, watch.extent)):
            if watch.watched:
                refill(call, watch.watched_marshaller, watch.home, watch.watched)
            else:
                watch.next_watch.changed = True
        watch = watch.next_watch
    copy_back(call)
