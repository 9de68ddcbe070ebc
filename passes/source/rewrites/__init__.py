"""Optional passes on source IR, written as xDSL rewrite patterns. No pipeline includes them.

canonicalize.py   runs xDSL's patterns and those of aggregates.py, matches.py and closures.py
inline.py         inlines calls
symbol_dce.py     removes unused declarations
"""
