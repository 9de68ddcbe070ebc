"""Strings, by way of their code points."""

from ..library.registry import replaces, replaces_method, shared


def codes(string):
    """The tuple of a string's code points."""


def text(codes):
    """The string with these code points."""


@shared
def equal(first, second):
    return codes(first) == codes(second)


@replaces(ord)
def _ord(character):
    if len(character) != 1:
        raise TypeError("ord() expected a character")
    return int(codes(character)[0])


@replaces(chr)
def _chr(code):
    if not 0 <= code < 0x110000:
        raise ValueError("chr() arg not in range(0x110000)")
    return text((code,))


def decimal(number):
    digits, left = "", abs(number)
    while left > 0 or not digits:
        digits, left = chr(48 + left % 10) + digits, left // 10
    return "-" + digits if number < 0 else digits


@shared
def _is_at(string, part, position):
    whole, wanted = codes(string), codes(part)
    fits = 0 <= position <= len(whole) - len(wanted)
    return fits and all(whole[position + i] == wanted[i] for i in range(len(wanted)))


@replaces_method(str, "find")
def find(string, part, start=0, end=None):
    string = string if end is None else string[:end]
    for position in range(max(start + len(string), 0) if start < 0 else start, len(string) + 1):
        if _is_at(string, part, position):
            return position
    return -1


@replaces_method(str, "rfind")
def _rfind(string, part):
    return next((i for i in range(len(string), -1, -1) if _is_at(string, part, i)), -1)


@replaces_method(str, "index")
def _index(string, part, start=0, end=None):
    position = find(string, part, start, end)
    if position < 0:
        raise ValueError("substring not found")
    return position


@replaces_method(str, "count")
def _count(string, part):
    count, position = 0, find(string, part)
    while position >= 0:
        count, position = count + 1, find(string, part, position + max(len(part), 1))
    return count


@replaces_method(str, "startswith")
def _startswith(string, prefix):
    return any(
        _is_at(string, each, 0) for each in (prefix if isinstance(prefix, tuple) else (prefix,))
    )


@replaces_method(str, "endswith")
def _endswith(string, suffix):
    options = suffix if isinstance(suffix, tuple) else (suffix,)
    return any(_is_at(string, each, len(string) - len(each)) for each in options)


@replaces_method(str, "join")
def _join(separator, parts):
    return text(
        tuple(c for i, part in enumerate(parts) for c in codes(separator + part if i else part))
    )


@replaces_method(str, "split")
def _split(string, sep):
    if not sep:
        raise ValueError("empty separator")
    parts, start = [], 0
    while (end := find(string, sep, start)) >= 0:
        parts.append(string[start:end])
        start = end + len(sep)
    parts.append(string[start:])
    return parts


def _ascii(string):
    if any(code > 127 for code in codes(string)):
        raise ValueError("compiled code knows the case and class of ASCII characters only")
    return codes(string)


@replaces_method(str, "upper")
def _upper(string):
    return text(tuple(c - 32 if 97 <= c <= 122 else c for c in _ascii(string)))


@replaces_method(str, "lower")
def _lower(string):
    return text(tuple(c + 32 if 65 <= c <= 90 else c for c in _ascii(string)))


@replaces_method(str, "isdigit")
def _isdigit(string):
    return len(string) > 0 and all(48 <= c <= 57 for c in _ascii(string))


@replaces_method(str, "isalpha")
def _isalpha(string):
    return len(string) > 0 and all(97 <= c <= 122 for c in codes(string.lower()))
