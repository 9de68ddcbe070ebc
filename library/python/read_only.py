"""Tests that an array may be written, if it could be a read-only one from outside."""

from ...dialects import core
from ...frontend import steps
from ...frontend.facts import Fact
from ...frontend.inference.builder import Builder
from ...frontend.tree import Value
from ...frontend.types import BOOL, Array


def require_writeable(b: Builder, array: Value) -> None:
    if not (isinstance(array.type, Array) and array.type.guarded):
        return
    is_writeable = b.emit(steps.Op("core.writeable", [array]), BOOL)
    # A derivative's sweeps write copies, so they could not follow a plain call into `except`.
    check = b.require if b.program.facts.holds(Fact.DIFFERENTIATES) else b.check
    check(is_writeable, "ValueError", core.READ_ONLY)
