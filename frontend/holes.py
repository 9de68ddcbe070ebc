"""Holes: the numbers in a fault's message that Python formats once compiled code has given them."""

import re

HOLE = "\N{LEFT ANGLE BRACKET}%s %s:%s\N{RIGHT ANGLE BRACKET}"
"""Its class, its numbers and its format."""

_HOLE = HOLE % (r"(\w+)", "([^:]*)", "(.*?)")


def with_holes_filled(message: str) -> str:
    return re.sub(_HOLE, lambda hole: _filled(*hole.groups()), message)


def _filled(cls: str, numbers: str, spec: str) -> str:
    if cls == "number":
        kind, digits = numbers.split()
        return _of_any_class(kind, digits, spec)
    if cls == "float":
        return format(float(numbers), spec)
    return format(bool(int(numbers)) if cls == "bool" else int(numbers), spec)


def _of_any_class(kind: str, digits: str, spec: str) -> str:
    """Format a tagged number. `kind` is the code point of NumPy's letter for its class."""
    cls = {"b": bool, "f": float}.get(chr(int(kind)), int)
    is_exact = digits.lstrip("-").isdigit()
    number = int(digits) if is_exact else float(digits)
    if cls is int and not is_exact and abs(number) >= 2**53:
        return f"about {number}"  # An int that may also be a float has lost its last digits.
    try:
        return format(cls(number), spec)
    except ValueError:  # The format is for another of its classes.
        return str(cls(number))
