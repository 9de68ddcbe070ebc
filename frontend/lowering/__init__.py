"""Turns the typed tree into IR. Every decision about types has been made by now."""

from .module import lower

__all__ = ["lower"]
