"""Translates core form, with its reference counts in place, to LLVM text."""

from . import control, objects, scalars  # noqa: F401  (They register their rules.)
from .program import Program

__all__ = ["Program"]
