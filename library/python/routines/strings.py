"""Searching and joining strings, on their code points. CPython runs their other methods."""

from ....frontend.registry import replaces, replaces_method, shared


def codes(string):
    """The tuple of a string's code points."""


def text(codes):
    """The string with these code points."""


def text_of_length(length, codes):
    """`text`, for an iterator that is sure to give exactly `length` code points."""


@shared
def equal(first, second):
    return codes(first) == codes(second)


@shared
def decimal(number):
    """An int's digits, which keys such as `f"w{layer}"` need without a call back."""
    digits, left = "", number
    while left != 0 or not digits:
        digit = left % 10 if number >= 0 else (10 - left % 10) % 10
        digits, left = text((48 + digit,)) + digits, left // 10 + (number < 0 < digit)
    return "-" + digits if number < 0 else digits


@replaces(ord)
def _ord(character):
    if len(character) != 1:
        raise TypeError("ord() expected a character")
    return int(codes(character)[0])


@replaces(chr)
def _chr(code):
    if not 0 <= code < 0x110000:
        raise ValueError("chr() arg not in range(0x110000)")
    return text([code])


@shared
def _is_at(string, part, position):
    whole, wanted = codes(string), codes(part)
    fits = 0 <= position <= len(whole) - len(wanted)
    return fits and all(whole[position + i] == wanted[i] for i in range(len(wanted)))


def _window(string, start, end):
    """Where a search starts, which may be past the end of the string, and where it ends."""
    first = 0 if start is None else max(start + len(string), 0) if start < 0 else start
    if end is None:
        return first, len(string)
    return first, max(end + len(string), 0) if end < 0 else min(end, len(string))


@replaces_method(str, "find")
def find(string, part, start=0, end=None):
    first, last = _window(string, start, end)
    for position in range(first, last - len(part) + 1):
        if _is_at(string, part, position):
            return position
    return -1


@replaces_method(str, "startswith")
def _startswith(string, prefix, start=0, end=None):
    first, last = _window(string, start, end)
    options = prefix if isinstance(prefix, tuple) else (prefix,)
    return any(len(s) <= last - first and _is_at(string, s, first) for s in options)


@replaces_method(str, "endswith")
def _endswith(string, suffix, start=0, end=None):
    first, last = _window(string, start, end)
    options = suffix if isinstance(suffix, tuple) else (suffix,)
    return any(len(s) <= last - first and _is_at(string, s, last - len(s)) for s in options)


@replaces_method(str, "join")
def _join(separator, parts):
    return _joined(separator, parts if isinstance(parts, list) else tuple(parts))


def _joined(separator, parts):
    length = sum(len(codes(part)) for part in parts) + len(separator) * max(len(parts) - 1, 0)
    return text_of_length(length, _interleaved(separator, parts))


def _interleaved(separator, parts):
    for position, part in enumerate(parts):
        if position:
            yield from codes(separator)
        yield from codes(part)
