"""Type inference: runs a function's syntax on types in place of values, and records a typed tree.

Each function is specialised to the types of its arguments. Every type starts as small as it can
be; where a loop, a recursion or a store shows it to be too small, it is widened and the code that
relied on it is run again. `builder` records an instance, and `program` holds what they share.
"""
