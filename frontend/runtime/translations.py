"""`str.translate`, and its tables."""

from ..library.registry import replaces, replaces_method


@replaces_method(str, "translate")
def _translate(string, table, /):
    return "".join(_replacement(table.get(ord(each), each)) for each in string)


def _replacement(entry):
    return "" if entry is None else entry if isinstance(entry, str) else chr(entry)


@replaces(str.maketrans)
def _table(old, new, /):
    if len(old) != len(new):
        raise ValueError("the first two maketrans arguments must have equal length")
    return {ord(x): ord(y) for x, y in zip(old, new, strict=False)}
