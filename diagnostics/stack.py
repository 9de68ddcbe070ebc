"""Runs the compiler on a large stack, which deeply nested programs need."""

import functools
import gc
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import ParamSpec, TypeVar

from .tasks import Task, current_task

_P = ParamSpec("_P")
_R = TypeVar("_R")

_FRAMES = 50_000
_ALLOCATIONS_PER_COLLECTION = 200_000
"""A compiler makes many objects that live on. Collecting at the usual rate is much of its time."""

_lock = threading.Lock()
_outer_limits: list[tuple[int, int]] = []


def with_deep_stack(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """Make `function` run with a large stack and recursion limit.

    The outermost such call is a task, which Ctrl-C stops; inner ones are free.
    """

    @functools.wraps(function)
    def wrapper(*args: _P.args, **kwargs: _P.kwargs) -> _R:
        if (task := current_task.get()) and task.can_stop:
            return function(*args, **kwargs)
        return Task(lambda: function(*args, **kwargs), True, _raised_limits).run()

    return wrapper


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
