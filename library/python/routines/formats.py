"""Numbers as text."""

import math

from ....frontend.markers import Unsupported
from ....frontend.registry import exact, shared
from .strings import text


@shared
def decimal(number):
    digits, left = "", number
    while left != 0 or not digits:
        digit = left % 10 if number >= 0 else (10 - left % 10) % 10
        digits, left = text((48 + digit,)) + digits, left // 10 + (number < 0 < digit)
    return "-" + digits if number < 0 else digits


@exact
def fixed(x, places):
    sign = "-" if math.copysign(1.0, x) < 0 else ""
    if not math.isfinite(x):
        return "nan" if math.isnan(x) else sign + "inf"
    scaled = round(abs(x), places) * 10.0**places
    if scaled >= 2.0**50 or places > 22:
        raise Unsupported("compiled code formats a number to at most 15 digits")
    digits = padded(decimal(round(scaled)), "", "0", ">", places + 1)
    return sign + (digits[:-places] + "." + digits[-places:] if places else digits)


def percentage(x, places):
    return fixed(100 * x, places) + "%"


@shared
def padded(body, sign, fill, align, width):
    signed = body if body.startswith("-") else sign + body
    room = max(width - len(signed), 0)
    left = 0 if align == "<" else room // 2 if align == "^" else room
    head = int(align == "=" and signed[:1] in ("+", "-", " "))
    return signed[:head] + fill * left + signed[head:] + fill * (room - left)
