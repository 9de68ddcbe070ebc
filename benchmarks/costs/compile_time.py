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

from . import generated

PROGRAMS = {
    generated.statements: (20, 60, 200),
    generated.functions: (10, 30, 100),
    generated.variables: (20, 100),
    generated.fields: (10, 50),
    generated.array_items: (100, 1000),
    generated.list_rows: (20, 200),
    generated.tuple_pairs: (20, 200),
    generated.dict_items: (20, 200),
    generated.elif_arms: (10, 50),
    generated.elif_stores: (10, 50),
    generated.enum_members: (10, 50),
    generated.classes: (5, 20),
    generated.match_arms: (10, 50),
    generated.conditional_expressions: (10, 50),
}


@cache
def _seconds(write: Callable[[int], str], count: int) -> float:
    with TemporaryDirectory() as folder:
        name = f"generated_{write.__name__}{count}"
        Path(folder, f"{name}.py").write_text(generated.HEADER + write(count))
        sys.path.append(folder)
        f = import_module(name).f
        seconds = timeit(lambda: tanoak.grad(f)(1.25), gc.enable, number=1)
        expected = (f(1.25 + 1e-6) - f(1.25 - 1e-6)) / 2e-6
        assert math.isclose(tanoak.grad(f)(1.25), expected, rel_tol=1e-6), "a wrong gradient"
    return seconds


def measure(options: Options) -> Iterator[Row]:
    with fresh_process(TANOAK_CACHE_DIR="") as process:
        for write, sizes in options.sizes(list(PROGRAMS.items())):
            name = write.__name__.replace("_", " ")
            for size in options.sizes(sizes):
                # The first pays for loading the compiler.
                _, small, large = process.map(_seconds, [write] * 3, (3, size, 10 * size))
                yield Row("compile-time", f"{10 * size} {name}", "s", large, {"linear": 10 * small})
