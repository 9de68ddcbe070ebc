"""SciPy's sparse matrices and arrays."""
