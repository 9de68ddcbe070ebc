"""Nested Python values as trees: flattening, copying, and leaves that share memory."""
