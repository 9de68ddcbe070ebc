"""A string that grows in place is still a value: no other holder of it sees the change."""

from dataclasses import dataclass

import pytest
import tanoak
from both_ways import agreeing


@dataclass
class Log:
    text: str


@agreeing(("", 0), ("é" * 40, 90))
def test_earlier_strings_keep_their_text(start: str, n: int):
    text, log, seen = start, Log(start), [start]
    for i in range(n):
        before = text
        text += f"{i},"
        seen.append(before + "!")
        seen[i // 2] += text[-2:]
        log.text += "ab"
        if i % 30 == 29:
            text += text
            log.text = before
    return text, log, seen, "|".join(seen), "".join([]), start.join(("a", "b")), "-".join(start)


def test_a_string_grows_under_a_derivative():
    def loss(x):
        text, total = "", 0.0
        for _ in range(50):
            text += "ab"
            total += x * x * (len(text) + ord(text[-1]))
        return total

    assert tanoak.grad(loss)(1.5) == pytest.approx(2 * loss(1.5) / 1.5)


@agreeing(*(("abcabc", part) for part in ("", "bc", "abcabcd")), strict=False)
def test_searches_between_two_positions(text: str, part: str):
    return [
        (
            (text.find(part, i, j), text.rfind(part, i, j), text.count(part, i, j)),
            (text.startswith(part, i, j), text.endswith(part, i, j)),
        )
        for i in range(-8, 9)
        for j in range(-8, 9)
    ]
