"""What the generators of random programs share."""

import gc
import signal
import warnings
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import partial
from typing import NamedTuple
from unittest.mock import patch

from tanoak.backend.native import object_code


class Failure(NamedTuple):
    stage: str
    kind: str
    detail: str


def optimizing(is_on):
    """LLVM's optimiser costs more than all the rest, so native code may go without it."""

    def at_level(text, level, target):
        return object_code(text, level if is_on else 0, target)

    return patch("tanoak.backend.native.object_code", at_level)


def _check_in_time(check, seconds, case, options):
    warnings.simplefilter("ignore")
    gc.set_threshold(100_000)
    signal.setitimer(signal.ITIMER_PROF, seconds)
    return check(case, **options)


class Worker:
    """Checks in another process, so that a crash or a hang is a failure like any other."""

    def __init__(self, check, cpu_seconds=60):
        self._job = partial(_check_in_time, check, cpu_seconds)
        self._pool = ProcessPoolExecutor(1)

    def check(self, case, **options):
        try:
            return self._pool.submit(self._job, case, options).result()
        except BrokenProcessPool:
            self._pool = ProcessPoolExecutor(1)
            return Failure("in a pass or natively", "crash", "it died or ran out of time")
