"""Runs LLVM on a background thread; it needs no GIL."""

from collections.abc import Callable
from typing import TypeVar

from ..diagnostics.tasks import Task

_Result = TypeVar("_Result")


def in_background(work: Callable[[], _Result]) -> Callable[[], _Result]:
    """Start `work` on a thread, and give a function that waits for its result.

    If no thread can be had, that function does the work. The work must be brief, because the
    process waits for it before it forks or ends.
    """
    task = Task(work)
    task.start()
    return task.result
