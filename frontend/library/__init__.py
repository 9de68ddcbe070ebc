"""What compiled code may call: builtins, `math`, NumPy and the derivatives, in tables.

Each entry is a function that takes the builder and typed values, and records steps. Whatever is
simpler to say in Python itself is in `runtime`, and is compiled like the user's own code.
"""
