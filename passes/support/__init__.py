"""Helpers for writing passes: building IR, walking it, and choosing its entry points."""
