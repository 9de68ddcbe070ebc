"""The methods of strings, as operations on their code points."""

import math

from ....frontend.markers import Unsupported
from ....frontend.registry import Hook, exact, provides, replaces, replaces_method, shared


def codes(string):
    """The tuple of a string's code points."""


def text(codes):
    """The string with these code points."""


def text_of_length(length, codes):
    """`text`, for an iterator that is sure to give exactly `length` code points."""


@shared
def equal(first, second):
    return codes(first) == codes(second)


@provides(Hook.PACK_STRING)
@shared
def packed(string):
    """The start of a string as numbers for a message: its length, then seven bytes in each."""
    return len(string), _word(string, 0), _word(string, 7), _word(string, 14), _word(string, 21)


@shared
def _word(string, start):
    word = 0
    for code in codes(string)[start : start + 7]:
        word = 256 * word + (int(code) if 0 < code < 256 else 0x1A)
    return word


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


@replaces_method(str, "rfind")
def _rfind(string, part, start=0, end=None):
    first, last = _window(string, start, end)
    return next((i for i in range(last - len(part), first - 1, -1) if _is_at(string, part, i)), -1)


def _found(position):
    if position < 0:
        raise ValueError("substring not found")
    return position


@replaces_method(str, "index")
def _index(string, part, start=0, end=None):
    return _found(find(string, part, start, end))


@replaces_method(str, "rindex")
def _rindex(string, part, start=0, end=None):
    return _found(_rfind(string, part, start, end))


@replaces_method(str, "count")
def _count(string, part, start=0, end=None):
    count, position = 0, find(string, part, start, end)
    while position >= 0:
        count, position = count + 1, find(string, part, position + max(len(part), 1), end)
    return count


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


@replaces_method(str, "removeprefix")
def _removeprefix(string, prefix):
    return string[len(prefix) :] if string.startswith(prefix) else string


@replaces_method(str, "removesuffix")
def _removesuffix(string, suffix):
    return string[: len(string) - len(suffix)] if string.endswith(suffix) else string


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


@replaces_method(str, "split")
def _split(string, sep=None, maxsplit=-1):
    if sep is None:
        return _words(string, maxsplit)
    if not sep:
        raise ValueError("empty separator")
    parts, start = [], 0
    while len(parts) != maxsplit and (end := find(string, sep, start)) >= 0:
        parts.append(string[start:end])
        start = end + len(sep)
    parts.append(string[start:])
    return parts


@replaces_method(str, "rsplit")
def _rsplit(string, sep=None, maxsplit=-1):
    pieces = string[::-1].split(None if sep is None else sep[::-1], maxsplit)
    return [piece[::-1] for piece in reversed(pieces)]


@replaces_method(str, "splitlines")
def _splitlines(string):
    lines, start, points = [], 0, codes(string)
    for end, code in enumerate(points):
        if end >= start and (10 <= code <= 13 or 28 <= code <= 30 or code in (133, 8232, 8233)):
            lines.append(string[start:end])
            start = end + (2 if _is_at(string, "\r\n", end) else 1)
    if start < len(string):
        lines.append(string[start:])
    return lines


def _words(string, maxsplit):
    words, start = [], 0
    for end, code in enumerate(codes(string)):
        if _is_space(code):
            if start < end:
                if len(words) == maxsplit:
                    break
                words.append(string[start:end])
            start = end + 1
    if start < len(string):
        words.append(string[start:])
    return words


@shared
def _is_space(code):
    is_rare = code in (0x85, 0xA0, 0x1680, 0x2028, 0x2029, 0x202F, 0x205F, 0x3000)
    return 9 <= code <= 13 or 28 <= code <= 32 or 0x2000 <= code <= 0x200A or is_rare


def _stripped_count(points, chars):
    count = 0
    for code in points:
        if not (_is_space(code) if chars is None else code in codes(chars)):
            break
        count += 1
    return count


@replaces_method(str, "lstrip")
def _lstrip(string, chars=None):
    return string[_stripped_count(codes(string), chars) :]


@replaces_method(str, "rstrip")
def _rstrip(string, chars=None):
    return string[: len(string) - _stripped_count(reversed(codes(string)), chars)]


@replaces_method(str, "strip")
def _strip(string, chars=None):
    return string.lstrip(chars).rstrip(chars)


@replaces_method(str, "partition")
def _partition(string, sep):
    parts = string.split(sep, 1)
    return (parts[0], sep, parts[1]) if len(parts) == 2 else (string, "", "")


@replaces_method(str, "rpartition")
def _rpartition(string, sep):
    if not sep:
        raise ValueError("empty separator")
    at = string.rfind(sep)
    return ("", "", string) if at < 0 else (string[:at], sep, string[at + len(sep) :])


@replaces_method(str, "isspace")
def _isspace(string):
    return len(string) > 0 and all(_is_space(code) for code in codes(string))


def integer_in(string):
    """`int(string)`."""
    signed = string.strip()
    sign = -1 if signed.startswith("-") else 1
    number = 0
    for group in (signed[1:] if signed.startswith(("+", "-")) else signed).split("_"):
        if not group.isdigit():
            raise ValueError("invalid literal for int() with base 10")
        for code in codes(group):
            number = 10 * number + sign * (int(code) - 48)
    return number


def float_in(string):
    """`float(string)`, up to rounding."""
    if len(string) > 300:
        raise Unsupported("compiled code reads a float of at most 300 characters")
    is_valid, number = _read_float(text(ascii_codes(string)))
    if not is_valid:
        raise ValueError("could not convert string to float")
    return number


@shared
@exact
def _read_float(string):
    signed = string.strip()
    sign, rest = _signed(text(tuple(c | 32 if 65 <= c <= 90 else c for c in codes(signed))))
    if rest in ("inf", "infinity", "nan"):
        return True, math.nan if rest == "nan" else sign * math.inf
    cut = _first(rest, "e")
    point = _first(rest[:cut], ".")
    whole, count = _digits(rest[:point], 0.0)
    digits, places = _digits(rest[point + 1 : cut], whole)
    direction, exponent = _signed(rest[cut + 1 :] if cut < len(rest) else "0")
    power, length = _digits(exponent, 0.0)
    is_valid = min(count, places, count + places - 1, length - 1) >= 0
    power = direction * power - places
    # Dividing by a small power of ten rounds correctly, and two steps reach the subnormals.
    far = max(-power - 300, 0.0)
    size = digits * 10.0**power if power > 0 else digits / 10.0 ** (-power - far) / 10.0**far
    return is_valid, sign * (size if digits else 0.0)


@shared
def _first(string, character):
    position = find(string, character)
    return len(string) if position < 0 else position


@shared
def _signed(string):
    return -1.0 if string[:1] == "-" else 1.0, string[int(string[:1] in ("+", "-")) :]


@shared
def _digits(string, number):
    """`number` with these digits after it, and their count, which is -1 if they are not digits."""
    count, previous = 0, 95
    for code in codes(string):
        if 48 <= code <= 57:
            number, count = 10 * number + (int(code) - 48), count + 1
        elif code != 95 or previous == 95:
            return number, -1
        previous = int(code)
    return number, -1 if count and previous == 95 else count


@replaces(bin)
def _bin(number):
    size = abs(number)
    bits = tuple(48 + (size >> i & 1) for i in reversed(range(max(size.bit_length(), 1))))
    return ("-0b" if number < 0 else "0b") + text(bits)


def ascii_codes(string):
    if any(code > 127 for code in codes(string)):
        raise Unsupported("compiled code knows the case and class of ASCII characters only")
    return codes(string)
