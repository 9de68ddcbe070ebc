"""Strings that are padded, or have parts replaced."""

from ....frontend.registry import replaces, replaces_method


@replaces_method(str, "zfill")
def _zfill(string, width):
    head = int(string[:1] in ("+", "-"))
    return string[:head] + "0" * (width - len(string)) + string[head:]


@replaces_method(str, "ljust")
def _ljust(string, width, fill=" "):
    return string + _filling(fill, width - len(string))


@replaces_method(str, "rjust")
def _rjust(string, width, fill=" "):
    return _filling(fill, width - len(string)) + string


def _filling(fill, count):
    if len(fill) != 1:
        raise TypeError("The fill character must be exactly one character long")
    return fill * count


@replaces_method(str, "center")
def _center(string, width, fill=" "):
    spare = max(width - len(string), 0)
    before = spare // 2 + (spare & width & 1)
    return _filling(fill, before) + string + _filling(fill, spare - before)


@replaces_method(str, "replace")
def _replace(string, old, new, count=-1):
    if old:
        return new.join(string.split(old, count))
    gaps = len(string) + 1 if count < 0 else min(count, len(string) + 1)
    return "".join(new + string[i : i + 1] for i in range(gaps)) + string[gaps:]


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
