"""Marshals values between Python objects and the leaves that compiled code takes.

One converter serves every type. It is driven by a table of *marshallers*, one for each type in a
signature. It runs as native code that calls CPython's C API, because no walk written in Python is
as fast as the user's own. It is written in a small subset of Python (`words.py`), and compiled
once per machine.

    marshallers, records, table   the table, as Python and as the converter sees it
    steps                         the part of it that drives the quick loop
    layouts, rows                 where CPython keeps an object's parts
    reading, building             the two walks
    skimming, containers, leaves  the quick loop of reading, and what both its loops call
    arrays, state, calling        NumPy; memory and the memo; the entry points
    shortcuts                     more entry points, for guards and for call backs
    assembling, linking           from those routines to machine code in this process
    caller                        one compiled function, as Python calls it
"""
