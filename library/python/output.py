"""`logging` and `warnings`. Compiled code has no output, so it may show no message.

A call at a level that is off does nothing. A warning is rare, so it is a fault only if it is
reached. Any other message is refused.
"""

import logging
import warnings
from dataclasses import dataclass
from functools import partial

from ...frontend.inference.builder import Builder, constant
from ...frontend.references import Reference
from ...frontend.registry import builtin, method
from ...frontend.tree import Value

_OPTIONS = {"splits_unions": False, "ignores_message": True}


@dataclass(frozen=True)
class _Level:
    """Whether a logger takes messages of a level, so that a reference can name that."""

    logger: logging.Logger
    number: int

    @property
    def is_enabled(self) -> bool:
        return self.logger.isEnabledFor(self.number)


@method(logging.Logger, "isEnabledFor")
def _is_enabled(b: Builder, logger: Value, level: Value) -> Value:
    # A manager has no fingerprint, so this guard keeps the answer out of other processes.
    b.program.rely_on(Reference(logger.constant, "manager"))
    setting = _Level(logger.constant, b.static(level, "a level of logging"))
    return constant(b.program.rely_on(Reference(setting, "is_enabled")))


@builtin(warnings.warn, **_OPTIONS)
def _warn(b: Builder, /, *_: Value, **__: Value) -> None:
    message = "this warning was reached, but compiled code cannot show one; return a flag"
    b.require(constant(False), "ValueError", message)


def _log(level: str, b: Builder, logger: Value, /, *_: Value, **__: Value) -> None:
    number = getattr(logging, level.upper())
    if not _is_enabled(b, logger, constant(number)).constant:
        return
    if number < logging.WARNING:
        raise b.error(
            f"compiled code cannot log, and '{logger.constant.name}' takes {level} messages; "
            "raise its level with setLevel, or log outside"
        )
    _warn(b)


def _log_to_root(level: str, b: Builder, /, *_: Value, **__: Value) -> None:
    _log(level, b, constant(logging.root))


for _level in ("debug", "info", "warning", "error", "critical"):
    method(logging.Logger, _level, **_OPTIONS)(partial(_log, _level))
    builtin(getattr(logging, _level), **_OPTIONS)(partial(_log_to_root, _level))
