"""Keeps the logs of recent calls by number, for a framework that never says when it is done."""

import itertools
import threading

import numpy as np

from ...boundary.callbacks.session import Log
from .calls import whole_log

_MOST_BYTES, _ENTRY_BYTES = 1 << 26, 320
_ALWAYS_KEPT = 16
_LARGEST = np.iinfo(np.int32).max

_lock = threading.Lock()
_numbers = itertools.count()
_logs: dict[int, tuple[Log, int]] = {}
_bytes = 0


def keep(log: Log) -> int:
    """The number by which to find `log` again. It is 0 for a call that made no call back."""
    global _bytes
    if not log.entries:
        return 0
    values = (v for _, outcome, each in log.entries.values() if outcome is not None for v in each)
    size = _ENTRY_BYTES * len(log.entries) + sum(v.nbytes for v in values if type(v) is np.ndarray)
    with _lock:
        _logs[number := next(_numbers) % _LARGEST + 1] = log, size
        _bytes += size
        while _bytes > _MOST_BYTES and len(_logs) > _ALWAYS_KEPT:
            _bytes -= _logs.pop(next(iter(_logs)))[1]
    return number


def kept(number: int) -> Log:
    if not number:
        return whole_log()
    if (found := _logs.get(number)) is None:
        raise RuntimeError(
            "this derivative comes so long after its call that the results of its calls into "
            "CPython are no longer kept; pass random numbers and the like as arguments"
        )
    return found[0]
