"""Passes on source IR, from type checking to the input of `lower-to-core`."""
