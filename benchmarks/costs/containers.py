"""Dicts, sets, deques, memos and strings against CPython, at two sizes.

The time for an item should hardly grow with the size, and be at most twice CPython's.
"""

import functools
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import tanoak
from results import SUBJECT, Row
from timing import Options, race

SIZES = 10_000, 1_000_000


@dataclass(frozen=True)
class Cell:
    row: int
    column: int


@dataclass
class Log:
    text: str


def int_keys(n: int) -> int:
    table = {i: i for i in range(n)}
    return sum(table[i] for i in range(n))


def strided_keys(n: int) -> int:
    table = {i << 20: i for i in range(n)}
    return sum(i << 19 in table for i in range(n))


def float_keys(n: int) -> int:
    return len({i / 8 for i in range(n)})


def pair_keys(n: int) -> int:
    table = defaultdict(int)
    for i in range(n):
        table[i % 1000, i // 1000] += 1
    return len(table)


def dataclass_keys(n: int) -> int:
    return len({Cell(i % 1000, i // 1000) for i in range(n)})


def count_words(n: int) -> int:
    return Counter([f"w{i % (n // 2)}" for i in range(n)]).most_common(3)[0][1]


def delete_keys(n: int) -> int:
    table = dict.fromkeys(range(n), 1)
    for i in range(n):
        del table[i]
    return len(table)


def least_recently_used(n: int) -> int:
    table = OrderedDict()
    for i in range(n):
        key = i * i % (n // 2 + 1)
        table[key] = i
        table.move_to_end(key)
        if len(table) > n // 8:
            table.popitem(last=False)
    return len(table)


def set_algebra(n: int) -> int:
    a, b = set(range(n)), set(range(0, 2 * n, 2))
    return len(a | b) + len(a & b) + len(a - b) + len(a ^ b) + (a == a.copy())


def both_ends(n: int) -> int:
    queue = deque(range(n), maxlen=n)
    for i in range(n):
        queue.append(i)
        queue.rotate(3)
    return sum(queue.popleft() for _ in range(n))


def memo(n: int) -> bool:
    calls = [0]

    @functools.cache
    def square(x: float) -> float:
        calls[0] += 1
        return x * x

    return sum(square(i % (n // 2) / 4) for i in range(n)) > calls[0]


def append_text(n: int) -> int:
    text = ""
    for _ in range(n):
        text += "ab"
    return ord(text[n])


def append_to_field(n: int) -> int:
    """CPython copies the text each time, so each is kept short."""
    logs = [Log("") for _ in range(n // 1000)]
    for log in logs:
        for _ in range(1000):
            log.text += "ab"
    return sum(len(log.text) for log in logs)


def join_text(n: int) -> int:
    return ord(", ".join(["word"] * n)[n])


def read_argument(table: dict[int, float]) -> float:
    return sum(table[i] for i in range(len(table)))


def give_result(n: int) -> dict[int, float]:
    return {i: i / 2 for i in range(n)}


JOBS: list[Callable[[Any], object]] = [
    int_keys, strided_keys, float_keys, pair_keys, dataclass_keys, count_words, delete_keys,
    least_recently_used, set_algebra, both_ends, memo, append_text, append_to_field, join_text,
    read_argument, give_result,
]  # fmt: skip


def measure(options: Options) -> Iterator[Row]:
    for job in JOBS:
        compiled = tanoak.jit(job)
        for size in options.sizes(SIZES):
            argument = give_result(size) if job is read_argument else size
            assert compiled(argument) == job(argument), job.__name__
            rivals = {
                SUBJECT: functools.partial(compiled, argument),
                "CPython": functools.partial(job, argument),
            }
            yield race(
                "containers", f"{job.__name__}, {size}", rivals, options.rounds, size, "item"
            )
