"""IR dumps and timings of passes, for the commands and for Python. It does not import xDSL."""

import atexit
import os
import sys
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache
from time import perf_counter
from typing import TextIO


@dataclass
class _Timer:
    seconds: float = 0.0
    parts: dict[str, "_Timer"] = field(default_factory=dict)

    def rows(self, indent: str = "") -> Iterator[tuple[float, str]]:
        for name, part in self.parts.items():
            yield part.seconds, indent + name
            yield from part.rows(indent + "  ")


@dataclass
class Reports:
    """What to show of the passes that run. The options are named as the flags of `tanoak-opt`."""

    print_before: Collection[str] = ()
    print_after: Collection[str] = ()
    print_before_all: bool = False
    print_after_all: bool = False
    print_after_change: bool = False
    print_after_failure: bool = False
    time_passes: bool = False
    print_op_generic: bool = False
    print_debuginfo: bool = False
    stream: TextIO | None = None
    ran: set[str] = field(default_factory=set, init=False)
    timer: _Timer = field(default_factory=_Timer, init=False)

    @property
    def are_on(self) -> bool:
        dumps = self.print_before_all, self.print_after_all, self.print_after_change
        named = *self.print_before, *self.print_after
        return any((*dumps, *named, self.print_after_failure, self.time_passes))

    def write(self, text: str) -> None:
        print(text, file=self.stream or sys.stderr)

    def write_timings(self) -> None:
        if total := sum(part.seconds for part in self.timer.parts.values()):
            for seconds, name in (*self.timer.rows(), (total, "(total)")):
                self.write(f"{seconds:9.4f} s {seconds / total:6.1%}  {name}")
        self.timer = _Timer()


latest_stage = [""]
"""What `timed` was last given, on any thread."""

_reports: ContextVar[Reports | None] = ContextVar("reports", default=None)
_timer: ContextVar[_Timer | None] = ContextVar("timer", default=None)


def current_reports() -> Reports:
    """Those of the enclosing `reporting` block, or else those that the environment asks for."""
    return _reports.get() or _from_environment()


@cache
def _from_environment() -> Reports:
    def is_set(name: str) -> bool:
        return os.environ.get(name, "") not in ("", "0")

    reports = Reports(
        print_after_all=is_set("TANOAK_PRINT_AFTER_ALL"), time_passes=is_set("TANOAK_TIME_PASSES")
    )
    atexit.register(reports.write_timings)
    return reports


@contextmanager
def reporting(reports: Reports) -> Iterator[None]:
    """Report on the passes that run in a block. Timings come at its end."""
    outer = _reports.set(reports)
    try:
        yield
    finally:
        _reports.reset(outer)
        reports.write_timings()
    for name in sorted({*reports.print_before, *reports.print_after} - reports.ran):
        reports.write(f"note: no pass '{name}' ran")


def report_passes(
    *,
    print_after_all: bool = False,
    print_after: str | Collection[str] = (),
    time_passes: bool = False,
    file: TextIO | None = None,
) -> AbstractContextManager[None]:
    """A `with` block that prints the IR after passes, or their times, for what is compiled in it.

    The disk cache is not read meanwhile. Reports go to `file`, or else to standard error.
    """
    names = print_after.split(",") if isinstance(print_after, str) else print_after
    return _reporting_calls(
        Reports((), names, print_after_all=print_after_all, time_passes=time_passes, stream=file)
    )


@contextmanager
def _reporting_calls(reports: Reports) -> Iterator[None]:
    with reporting(reports):
        yield
    if reports.are_on and not reports.ran:
        reports.write("note: nothing was compiled in this block; only a function's first call is")


@contextmanager
def timed(name: str) -> Iterator[None]:
    """Count a block's time in the row `name`, under that of any enclosing block."""
    latest_stage[0] = name.strip("()")
    if not (reports := current_reports()).time_passes:
        yield
        return
    timer = (_timer.get() or reports.timer).parts.setdefault(name, _Timer())
    outer, start = _timer.set(timer), perf_counter()
    try:
        yield
    finally:
        timer.seconds += perf_counter() - start
        _timer.reset(outer)
