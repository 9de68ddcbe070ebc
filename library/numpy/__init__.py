"""NumPy's functions, and the operators and methods of arrays.

Every operation is eager: it generates a new array, element by element, from loads of its operands.
A load is marked `is_once` if it visits each element once and nothing has been written since the
array was generated. Where that is an array's only use, lowering computes the element in place of
the load, so a whole expression becomes one loop nest with no temporaries.
"""
