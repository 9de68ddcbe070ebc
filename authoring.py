"""All that another package needs to add ops, types, rules and passes. See docs/authoring.md."""

from .backend.interpreter import interprets
from .diagnostics import CompileError, CompileWarning, Note, warn
from .dialects import ad, adt, agg, fn
from .dialects.plugins import register_dialect
from .dialects.representations import register_type, written_types
from .dialects.symbols import Symbols
from .dialects.text import parse_module, print_module
from .dialects.traits import Elementwise
from .dialects.types import substitute
from .frontend.registry import replaces
from .passes.differentiate.partials import register_derivative
from .passes.differentiate.probes import active_values
from .passes.source.derive_types import DerivedTypes
from .passes.support.emitter import Emitter, new_function
from .passes.support.plugins import lowers, register_rule
from .passes.support.terms import Term
from .tools.pipelines import run_pipeline

__all__ = [
    "CompileError",
    "CompileWarning",
    "DerivedTypes",
    "Elementwise",
    "Emitter",
    "Note",
    "Symbols",
    "Term",
    "active_values",
    "ad",
    "adt",
    "agg",
    "fn",
    "interprets",
    "lowers",
    "new_function",
    "parse_module",
    "print_module",
    "register_derivative",
    "register_dialect",
    "register_rule",
    "register_type",
    "replaces",
    "run_pipeline",
    "substitute",
    "warn",
    "written_types",
]
