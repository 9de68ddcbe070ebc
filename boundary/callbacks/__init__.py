"""CPython's side of the call backs that `frontend/callbacks.py` describes."""
