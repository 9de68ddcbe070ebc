"""The compiled side of operations on pandas objects."""
