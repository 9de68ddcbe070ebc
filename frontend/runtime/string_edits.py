"""`str.rsplit`, `str.translate` and its tables."""

from ..library.registry import replaces, replaces_method


@replaces_method(str, "rsplit")
def _rsplit(string, sep=None, maxsplit=-1):
    pieces = string[::-1].split(None if sep is None else sep[::-1], maxsplit)
    return [piece[::-1] for piece in reversed(pieces)]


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
