"""The time to compile a gradient, against ten times that of a program a tenth of its size."""

import gc
import math
import sys
from collections.abc import Callable, Iterator
from functools import cache
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from timeit import timeit

import tanoak
from results import Row
from timing import Options, fresh_process


def _statement(number: int) -> str:
    return f"    y = 0.5 * math.sin(y) + x * {1 + number / 1000}\n"


def _statements(count: int) -> str:
    body = "".join(map(_statement, range(count)))
    return f"def f0(x: float, y: float) -> float:\n{body}    return y\n"


def _functions(count: int) -> str:
    """They call each other as a binary tree."""
    return "\n".join(
        f"def f{n}(x: float, y: float) -> float:\n{_statement(n)}"
        + "".join(f"    y = f{child}(x, y)\n" for child in (2 * n + 1, 2 * n + 2) if child < count)
        + "    return y\n"
        for n in range(count)
    )


PROGRAMS = {"statements": (_statements, (20, 60, 200)), "functions": (_functions, (10, 30, 100))}


@cache
def _seconds(write: Callable[[int], str], count: int) -> float:
    with TemporaryDirectory() as folder:
        name = f"generated{write.__name__}{count}"
        Path(folder, f"{name}.py").write_text("import math\n" + write(count))
        sys.path.append(folder)
        f = import_module(name).f0
        seconds = timeit(lambda: tanoak.grad(f)(0.5, 0.5), gc.enable, number=1)
        expected = (f(0.5 + 1e-6, 0.5) - f(0.5 - 1e-6, 0.5)) / 2e-6
        assert math.isclose(tanoak.grad(f)(0.5, 0.5), expected, rel_tol=1e-6), "a wrong gradient"
    return seconds


def measure(options: Options) -> Iterator[Row]:
    with fresh_process(TANOAK_CACHE_DIR="") as process:
        for name, (write, sizes) in PROGRAMS.items():
            for size in options.sizes(sizes):
                # The first pays for loading the compiler.
                _, small, large = process.map(_seconds, [write] * 3, (3, size, 10 * size))
                yield Row("compile-time", f"{10 * size} {name}", "s", large, {"linear": 10 * small})
