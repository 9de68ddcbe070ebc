"""NumPy's functions, and the operators and methods of arrays.

Every operation is eager, and makes a new array. Elementwise functions, reductions and contractions
become `linalg` ops, which the passes in `passes/array` fuse, or turn into matrix products.
"""
