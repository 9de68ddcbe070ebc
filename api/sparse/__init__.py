"""Sparse Jacobians and Hessians. `docs/sparse.md` tells how the parts fit.

functions.py   the transformed function: it checks, finds and keeps the pattern, and fills it
python.py      its sweeps for a Python function; loaded.py has those for one of an IR file
patterns.py    from the joins of a trace to the columns of each row
colouring.py   sets of columns that can share a seed
plans.py       which entries come from which sweeps
natively.py    runs the loops of those as compiled code, if they are long
"""
