"""Room for the recursion that deeply nested programs need."""

import contextvars
import ctypes
import functools
import gc
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import ParamSpec, TypeVar

_P = ParamSpec("_P")
_R = TypeVar("_R")

_STACK_BYTES = 256 << 20
_FRAMES = 50_000
_ALLOCATIONS_PER_COLLECTION = 200_000
"""A compiler makes many objects that live on. Collecting at the usual rate is much of its time."""

_is_deep = contextvars.ContextVar("is_deep", default=False)
_lock = threading.Lock()
_outer_limits: list[tuple[int, int]] = []


def with_deep_stack(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """Make `function` run with a large stack and recursion limit.

    The outermost such call runs on a thread of its own, for about 100 µs; inner ones are free.
    """

    @functools.wraps(function)
    def wrapper(*args: _P.args, **kwargs: _P.kwargs) -> _R:
        if _is_deep.get():
            return function(*args, **kwargs)
        return _run_on_thread(lambda: function(*args, **kwargs))

    return wrapper


def _run_on_thread(work: Callable[[], _R]) -> _R:
    outcome: Future[_R] = Future()

    def run() -> None:
        _is_deep.set(True)
        try:
            with _raised_limits():
                result = work()
            outcome.set_result(result)
        except BaseException as error:
            outcome.set_exception(error)

    thread = threading.Thread(target=contextvars.copy_context().run, args=[run], daemon=True)
    if not _start(thread):
        return work()
    try:
        return outcome.result()
    finally:
        if not outcome.done():  # Ctrl-C reaches only the main thread, so pass it on.
            ctypes.pythonapi.PyThreadState_SetAsyncExc(
                ctypes.c_ulong(thread.ident or 0), ctypes.py_object(KeyboardInterrupt)
            )


def _start(thread: threading.Thread) -> bool:
    """Start `thread` on a large stack, unless a cap on memory or threads forbids it."""
    with _lock:
        usual = threading.stack_size(_STACK_BYTES)
        try:
            thread.start()
        except RuntimeError:
            return False
        finally:
            threading.stack_size(usual)
    return True


@contextmanager
def _raised_limits() -> Iterator[None]:
    """The limits are shared by all threads, so the last to leave restores what the first found."""
    with _lock:
        frames, allocations = sys.getrecursionlimit(), gc.get_threshold()[0]
        _outer_limits.append((frames, allocations))
        sys.setrecursionlimit(max(_FRAMES, frames))
        gc.set_threshold(allocations and max(_ALLOCATIONS_PER_COLLECTION, allocations))
    try:
        yield
    finally:
        with _lock:
            frames, allocations = _outer_limits.pop()
            sys.setrecursionlimit(frames)
            gc.set_threshold(allocations)
