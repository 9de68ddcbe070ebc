"""Runs LLVM, which needs no GIL, beside other work."""

import os
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any, TypeVar

_Result = TypeVar("_Result")

_running: set[Future[Any]] = set()


def in_background(work: Callable[[], _Result]) -> Callable[[], _Result]:
    """Start `work` on a thread, and give a function that waits for its result.

    If no thread can be had, that function does the work. The work must be brief, because the
    process waits for it before it forks or ends.
    """
    pool = ThreadPoolExecutor(1)
    try:
        future = pool.submit(work)
    except RuntimeError:
        return work
    pool.shutdown(wait=False)
    _running.add(future)
    future.add_done_callback(_running.discard)
    return future.result


# A child would inherit the locks that a thread holds, but not the thread that releases them.
os.register_at_fork(before=lambda: wait(_running.copy()))
