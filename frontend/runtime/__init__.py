"""The parts of the library that are written in the compiled subset of Python itself.

This code is compiled, never run. A function is inlined at each call, and its faults are reported at
the user's line. Tests of types and ranks, such as `isinstance`, are decided at compile time. A
function with no body is a primitive, which `library` supplies.
"""
