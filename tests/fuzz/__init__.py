"""Random IR programs, checked against an oracle that shares nothing with the compiler.

python -m tests.fuzz 0 1000      seeds 0 to 999; failures go to fuzz-failures/

tree.py       programs as trees of *forms*; a form is some IR text and its meaning in Python
duals.py      the oracle's numbers
types.py      the types, and the oracle's values
scalars.py, arrays.py, sweeps.py, data.py, control.py, edges.py, requests.py, dialects.py  the forms
producers.py  the forms that tiling, torch-mlir and JAX emit
batches.py    the forms of `fn.vmap`, and of products with a shared matrix
paths.py      the entries of `wrt`
generator.py  a program per seed
cases.py      what the oracle expects of a program
checks.py     the compiler against the oracle
shrinking.py  a failing program made small
"""
