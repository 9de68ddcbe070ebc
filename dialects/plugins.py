"""Finds and registers the dialects of other packages."""

from collections.abc import Callable
from functools import cache

from xdsl.ir import Dialect

from ..diagnostics import UsageError

Factories = dict[str, Callable[[], Dialect]]

_REGISTERED: Factories = {}


def register_dialect(dialect: Dialect) -> None:
    """Let all IR that this process reads use a dialect that no installed package provides."""
    _REGISTERED[dialect.name] = lambda: dialect


def plugin_dialects() -> Factories:
    return _installed() | _REGISTERED


@cache
def _installed() -> Factories:
    from importlib.metadata import entry_points  # It is slow to import.

    dialects: Factories = {}
    for entry in entry_points(group="xdsl.universe"):
        if entry.module.partition(".")[0] not in ("xdsl", "tanoak"):
            try:
                dialects |= entry.load().all_dialects
            except Exception as error:
                raise UsageError(f"cannot load the xDSL plugin '{entry.name}': {error}") from error
    return dialects
