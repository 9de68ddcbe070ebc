"""Locations, messages and the exceptions that carry them."""

from .messages import (
    CompileError,
    CompileWarning,
    Diagnostic,
    Note,
    TanoakError,
    UsageError,
    did_you_mean,
    warn,
)
from .nans import find_nans
from .reports import report_passes
from .runtime import Fault, RunError, run_error
from .source import Place, Position, file_location, position_of, remember_source
from .stack import with_deep_stack
from .tasks import uninterruptible

__all__ = [
    "CompileError",
    "CompileWarning",
    "Diagnostic",
    "Fault",
    "Note",
    "Place",
    "Position",
    "RunError",
    "TanoakError",
    "UsageError",
    "did_you_mean",
    "file_location",
    "find_nans",
    "position_of",
    "remember_source",
    "report_passes",
    "run_error",
    "uninterruptible",
    "warn",
    "with_deep_stack",
]
