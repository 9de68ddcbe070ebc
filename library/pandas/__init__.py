"""Derivatives through pandas, which still does all of its own work in CPython.

A *stand-in* pairs a real Series or DataFrame with a compiled array of its *cells*, which carries
the derivative. For each operation, CPython gives the real result and a *plan*: which cells of the
operands each cell of the result came from. Compiled code repeats the arithmetic on those cells.
So values, labels, alignment and errors are pandas' own, and only slopes are computed here.
"""
