"""Compiles what the rest of the library cannot, as calls back into CPython.

`frontend/callbacks.py` explains outcomes, and `boundary/callbacks/session.py` turns and replay.
"""
