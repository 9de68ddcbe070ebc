"""A line on a terminal that tells how far a long compilation has come."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from time import monotonic
from typing import TextIO

from .reports import current_reports, latest_stage

_QUIET_SECONDS = 3.0
_SECONDS_PER_UPDATE = 0.25
_CLEAR_LINE = "\r\x1b[K"

_showing = threading.Lock()
_start = _end = -float("inf")
"""Of the latest run of compilations. A call whose guesses fail needs several, one after another."""


@contextmanager
def showing_progress(subject: str) -> Iterator[None]:
    """Only the outermost block shows anything. It leaves the terminal as it found it."""
    global _start, _end
    if not _is_terminal(sys.stderr) or current_reports().are_on or not _showing.acquire(False):
        yield
        return
    done = threading.Lock()  # Unlike an event, it is safe to interrupt.
    done.acquire()
    thread = threading.Thread(target=_show, args=(sys.stderr, subject, done), daemon=True)
    try:
        if monotonic() - _end > _SECONDS_PER_UPDATE:
            _start = monotonic()
        latest_stage[0] = "reading the source"
        with suppress(RuntimeError):  # No thread can be had.
            thread.start()
        yield
    finally:
        _end = monotonic()
        done.release()
        _showing.release()
        if thread.is_alive():
            thread.join()


def _is_terminal(stream: TextIO | None) -> bool:
    with suppress(AttributeError, OSError, ValueError):
        return stream is not None and stream.isatty() and os.environ.get("TERM") != "dumb"
    return False


def _show(stream: TextIO, subject: str, done: "threading.Lock") -> None:
    has_written = False
    with suppress(OSError, ValueError):
        while not done.acquire(timeout=_SECONDS_PER_UPDATE):
            if (seconds := monotonic() - _start) > _QUIET_SECONDS:
                line = f"tanoak: compiling {subject}, {seconds:.0f} s: {latest_stage[0]}"
                columns = os.get_terminal_size(stream.fileno()).columns or 80
                print(_CLEAR_LINE + line[: columns - 1], end="", file=stream, flush=True)
                has_written = True
        if has_written:
            print(_CLEAR_LINE, end="", file=stream, flush=True)
