"""Runs work on a thread of its own, so that an interrupt cannot leave it half done.

A signal's handler raises on the main thread, between any two steps. That would strand a lock, an
import or one of LLVM's objects. So the main thread only waits for a *task*, and an interrupt only
abandons it. Each task has a *supervisor*, a second thread that starts it, stops it at a safe moment
if it is abandoned, and cleans up after it.

The code that callers run here uses plain locks and flags, which an exception cannot corrupt.
"""

import _thread
import atexit
import contextvars
import ctypes
import functools
import os
import sys
import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from types import FrameType
from typing import Any, Generic, ParamSpec, TypeVar

_P = ParamSpec("_P")
_R = TypeVar("_R")

_STACK_BYTES = 256 << 20
_POLL_SECONDS = 0.02
"""A signal that another thread receives does not wake the main one, so every wait has a limit."""
_SECONDS_TO_STOP = 0.5
_DELICATE_PACKAGES = ("importlib", "_frozen_importlib", "llvmlite", "warnings", "_py_warnings")

current_task: contextvars.ContextVar["Task[Any] | None"]
current_task = contextvars.ContextVar("current_task", default=None)

_running: set["Task[Any]"] = set()
_setting_stack_size = threading.Lock()


class _Flag:
    """As `threading.Event`, which is not safe to interrupt."""

    def __init__(self) -> None:
        self.is_set = False
        self._lock = threading.Lock()
        self._lock.acquire()

    def set(self) -> None:
        self.is_set = True
        self._lock.release()

    def wait(self, seconds: float = float("inf")) -> bool:
        deadline = time.monotonic() + seconds
        while not self.is_set and time.monotonic() < deadline:
            self._lock.acquire(timeout=_POLL_SECONDS)
        return self.is_set


class Task(Generic[_R]):
    """Once abandoned, a task that `can_stop` is sent `KeyboardInterrupt`. Any other runs on."""

    def __init__(
        self,
        work: Callable[[], _R],
        can_stop: bool = False,
        setting: Callable[[], AbstractContextManager[object]] = nullcontext,
    ) -> None:
        self.can_stop, self._work, self._setting = can_stop, work, setting
        self._context = contextvars.copy_context()
        self._is_nested = current_task.get() is not None
        self._is_abandoned = False
        self._started, self._returned, self._ended = _Flag(), _Flag(), _Flag()
        self._thread_id = 0
        self._results: list[_R] = []
        self._errors: list[BaseException] = []

    def start(self) -> None:
        try:
            _thread.start_new_thread(self._supervise, ())
        except RuntimeError:
            self._started.set()
            self._ended.set()
        self._started.wait()

    def result(self) -> _R:
        """Wait for the work or, if no thread could be had, do it."""
        self._ended.wait()
        if self._errors:
            raise self._errors.pop()
        return self._results[0] if self._results else self._work()

    def run(self) -> _R:
        try:
            self.start()
            return self.result()
        finally:
            self._is_abandoned = True
            if self.can_stop and self in _running:
                self._ended.wait(_SECONDS_TO_STOP)

    def _supervise(self) -> None:
        _running.add(self)
        self._started.set()
        try:
            # Two threads that import at once may each find the other's modules half made.
            while not self._is_nested and any(map(Task._is_left_importing, _running.copy())):
                time.sleep(_POLL_SECONDS)
            with self._setting():
                if not self._is_abandoned and self._start_thread():
                    while not self._returned.wait(_POLL_SECONDS):
                        if self._is_abandoned and self.can_stop:
                            self._interrupt()
        finally:
            _running.discard(self)
            self._ended.set()

    def _start_thread(self) -> bool:
        """Start the worker on a large stack, unless a cap on memory or threads forbids it."""
        thread = threading.Thread(target=self._context.run, args=[self._do_work], daemon=True)
        with _setting_stack_size:
            usual = threading.stack_size(_STACK_BYTES)
            with suppress(RuntimeError):
                thread.start()
            threading.stack_size(usual)
        self._thread_id = thread.ident or 0
        return thread.ident is not None

    def _do_work(self) -> None:
        try:
            current_task.set(self)
            self._results.append(self._work())
        except BaseException as error:
            self._errors.append(error)
        current_task.set(None)
        self._returned.set()

    def _frames(self) -> list[FrameType]:
        """The worker's Python frames, innermost first. Empty unless it is running."""
        frames, frame = [], sys._current_frames().get(self._thread_id)
        while frame and frame.f_code is not Task._do_work.__code__:
            frames.append(frame)
            frame = frame.f_back
        return frames if frame else []

    def _is_left_importing(self) -> bool:
        return self._is_abandoned and any("importlib" in _package(each) for each in self._frames())

    def _interrupt(self) -> None:
        """Raise in the work, unless it is in the midst of changing the process's state."""
        frames = self._frames()
        if not frames or frames[-1].f_code is _Flag.set.__code__ or any(map(_is_delicate, frames)):
            return
        send = ctypes.pythonapi.PyThreadState_SetAsyncExc
        thread, exception = ctypes.c_ulong(self._thread_id), ctypes.py_object(KeyboardInterrupt)
        if sys._current_frames().get(self._thread_id) is frames[0]:  # It may have moved on.
            send(thread, exception)


def _package(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__")).partition(".")[0]


def _is_delicate(frame: FrameType) -> bool:
    # Python 3.11 would send the exception to a thread that is being started.
    is_starting = frame.f_code is Task.start.__code__
    return is_starting or frame.f_code.co_name == "__del__" or _package(frame) in _DELICATE_PACKAGES


def uninterruptible(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """Make `function` run to its end, though an interrupt may stop its caller from waiting."""

    @functools.wraps(function)
    def wrapper(*args: _P.args, **kwargs: _P.kwargs) -> _R:
        task = current_task.get()
        if task.can_stop if task else threading.get_ident() == threading.main_thread().ident:
            return Task(lambda: function(*args, **kwargs)).run()
        return function(*args, **kwargs)

    return wrapper


def _await_unstoppable_tasks() -> None:
    for task in _running.copy():
        if not task.can_stop and task is not current_task.get():
            task._ended.wait()


def _at_exit() -> None:
    """Wait for tasks, so that LLVM's destructors do not run under one. Ctrl-C skips those."""
    if hasattr(sys, "ps1") or not isinstance(getattr(sys, "last_value", None), KeyboardInterrupt):
        _await_unstoppable_tasks()


atexit.register(_at_exit)
# A child would inherit the locks that a thread holds, but not the thread that releases them.
os.register_at_fork(before=_await_unstoppable_tasks, after_in_child=_running.clear)
