"""Random Python programs, checked against CPython.

    python -m tests.fuzz_python 0 1000

    prelude.py    the classes and helpers that programs use
    variables.py  the variables of programs, and their values at a call
    grammar.py    the statements and expressions
    programs.py   a program per seed, its text, and its shrinking
    checks.py     `jit` against CPython; `grad` and `jvp` against CPython's finite differences

It cannot see the cases that docs/python.md lists as differing, nor derivatives at kinks. Where
`float32` is used, the two modes are compared only with each other.
"""
