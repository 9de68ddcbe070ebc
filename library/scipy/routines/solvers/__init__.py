"""SciPy's solvers. Each finds its value from constants, and then attaches derivatives to it.

The derivatives are those of a *surrogate*: a fixed formula in the user's function that equals the
solution to high accuracy near the present inputs. It is ordinary code, so it is differentiated in
both modes, and by all that the function has captured.
"""
