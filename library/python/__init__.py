"""The operators, builtins and standard library of Python."""
