"""`logging` and `warnings`, which cost nothing while they show nothing.

A call at a level that is off is compiled away. Warnings are rare, so the first compilation guesses
that none is reached.
"""

import logging
import warnings
from dataclasses import dataclass
from functools import partial

from ...frontend.callbacks import Method
from ...frontend.inference.builder import Builder, constant
from ...frontend.inference.messages import guess_unreached, guesses_quiet
from ...frontend.references import Reference
from ...frontend.registry import builtin, method
from ...frontend.tree import Value
from ..callbacks.calls import call_back

_ROOT = constant(logging.root)
_RARE = "warning", "error", "critical"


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


@builtin(warnings.warn, splits_unions=False, ignores_message=guesses_quiet)
def _warn(b: Builder, /, *arguments: Value, **keywords: Value) -> None:
    guess_unreached(b)
    call_back(b, constant(warnings.warn), arguments, keywords)


def _is_on(level: str, b: Builder, logger: Value) -> bool:
    return _is_enabled(b, logger, constant(getattr(logging, level.upper()))).constant


def _is_hidden(level: str, b: Builder, logger: Value = _ROOT) -> bool:
    return not _is_on(level, b, logger) or (level in _RARE and guesses_quiet(b))


def _log(level: str, function: object, b: Builder, /, *arguments: Value, **keywords: Value) -> None:
    if _is_on(level, b, arguments[0] if isinstance(function, Method) else _ROOT):
        if level in _RARE:
            guess_unreached(b)
        call_back(b, constant(function), arguments, keywords, is_discarded=True)


for _level in ("debug", "info", *_RARE):
    _options = {"splits_unions": False, "ignores_message": partial(_is_hidden, _level)}
    _function = getattr(logging, _level)
    method(logging.Logger, _level, **_options)(partial(_log, _level, Method(_level)))
    builtin(_function, **_options)(partial(_log, _level, _function))
