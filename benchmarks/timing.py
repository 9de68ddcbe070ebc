"""Times rivals in turn, so that a machine whose speed drifts still gives fair ratios."""

import ctypes
import math
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from time import perf_counter
from timeit import Timer
from typing import Any, NamedTuple

import numpy as np
from results import SUBJECT, Row

_SECONDS_PER_TURN = 0.05

Rivals = Mapping[str, Callable[[], Any]]


class Options(NamedTuple):
    rounds: int
    peers: Sequence[str]
    treebank: Path
    smallest: bool
    cases: Sequence[str] = ()
    clock: Callable[[], float] = perf_counter

    def chosen(self, cases: Sequence[str]) -> Sequence[str]:
        if unknown := set(self.cases) - set(cases):
            raise ValueError(f"no case is called {min(unknown)}; choose from {', '.join(cases)}")
        return self.cases or self.sizes(cases)

    def sizes(self, sizes: Sequence[Any]) -> Sequence[Any]:
        return sizes[:1] if self.smallest else sizes

    def wanted(self, names: Iterable[str]) -> list[str]:
        return [name for name in names if name in (SUBJECT, *self.peers)]

    def build(self, makers: Mapping[str, Callable[..., Any]], *arguments: Any) -> dict[str, Any]:
        """Each wanted rival, made for one workload."""
        return {name: makers[name](*arguments) for name in self.wanted(makers)}


def interleaved(
    rivals: Rivals, rounds: int, clock: Callable[[], float] = perf_counter
) -> dict[str, float]:
    """Each rival's least time for one call, in seconds. A first call, to compile, is not timed."""
    timers = {name: Timer(rival, timer=clock) for name, rival in rivals.items()}
    calls = {
        name: math.ceil(_SECONDS_PER_TURN / min(timer.repeat(repeat=2, number=1)))
        for name, timer in timers.items()
    }
    best = dict.fromkeys(rivals, math.inf)
    for _ in range(rounds):
        for name, timer in timers.items():
            best[name] = min(best[name], timer.timeit(calls[name]) / calls[name])
    return best


def race(benchmark: str, case: str, rivals: Rivals, rounds: int, items: int, item: str) -> Row:
    """The time per item of the rival called `SUBJECT`, against the others'."""
    times = {name: 1e9 * time / items for name, time in interleaved(rivals, rounds).items()}
    return Row(benchmark, case, f"ns/{item}", times.pop(SUBJECT), times)


def check_agreement(rivals: Rivals, tolerance: float = 1e-9) -> None:
    """Each rival gives a sequence of arrays. Errors are relative to an array's largest element."""
    expected = rivals[SUBJECT]()
    for name, rival in rivals.items():
        for ours, theirs in zip(expected, rival(), strict=True):
            allowed = tolerance * np.max(np.abs(ours))
            np.testing.assert_allclose(theirs, ours, 0, allowed, equal_nan=False, err_msg=name)


def peak_mebibytes() -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def peak_growth(action: Callable[[], Any]) -> float:
    """How far `action` raises resident memory, in MiB. It needs Linux and glibc."""
    # What the compiler freed must not hide the tape, nor its own peak count.
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before = peak_mebibytes()
    action()
    return peak_mebibytes() - before


def fresh_process(**environment: str) -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, get_context("spawn"), _set_environment, (environment,))


def run_afresh(function: Callable[..., Any], *arguments: Any, **environment: str) -> Any:
    with fresh_process(**environment) as process:
        return process.submit(function, *arguments).result()


def _set_environment(environment: dict[str, str]) -> None:
    os.environ.update(environment)
