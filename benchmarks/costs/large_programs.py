"""From very large IR to its gradient, against ten times the same for a tenth of the program.

Every program takes the step `y = sin(y) / 2 + x` some number of times, so one sum checks them all.
"""

import gc
import math
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from timeit import timeit

import tanoak
from results import Row
from timing import Options, run_afresh

_CONSTANTS = """
%half = arith.constant 0.5 : f64
%c0 = arith.constant 0 : index
%c1 = arith.constant 1 : index
"""
_TYPE = "(f64, f64, index) -> f64"


def _step(old: str, new: str) -> str:
    return f"""
    %s{new} = math.sin %{old} : f64
    %h{new} = arith.mulf %s{new}, %half : f64
    %{new} = arith.addf %h{new}, %x : f64"""


def _if(body: str, old: str, new: str) -> str:
    return f"""
    %t{new} = arith.cmpf ogt, %{old}, %half : f64
    %{new} = scf.if %t{new} -> (f64) {{ {body.replace("%OLD", f"%{old}")}
      scf.yield %in{new} : f64
    }} else {{ scf.yield %{old} : f64 }}"""


def _for(body: str, old: str, new: str) -> str:
    return f"""
    %{new} = scf.for %i{new} = %c0 to %n step %c1 iter_args(%a{new} = %{old}) -> (f64) {{
      {body.replace("%OLD", f"%a{new}")}
      scf.yield %in{new} : f64
    }}"""


def _function(number: int, body: str, result: str) -> str:
    head = f"func.func {'private ' * bool(number)}@f{number}(%x: f64, %y0: f64, %n: index) -> f64"
    return f"{head} {{ {_CONSTANTS} {body}\nfunc.return %{result} : f64 }}\n"


def _call(number: int, old: str, new: str) -> str:
    return f"\n%{new} = func.call @f{number}(%x, %{old}, %n) : {_TYPE}"


def _in_a_row(steps: int, write: Callable[[int, str, str], str]) -> str:
    return _function(0, "".join(write(k, f"y{k}", f"y{k + 1}") for k in range(steps)), f"y{steps}")


def _line(steps: int) -> str:
    return _in_a_row(steps, lambda _, old, new: _step(old, new))


def _branches(steps: int) -> str:
    return _in_a_row(steps, lambda _, old, new: _if(_step("OLD", f"in{new}"), old, new))


def _loops(steps: int) -> str:
    return _in_a_row(steps, lambda _, old, new: _for(_step("OLD", f"in{new}"), old, new))


def _fan(steps: int) -> str:
    callees = (_function(k + 1, _step("y0", "y"), "y") for k in range(steps))
    return _in_a_row(steps, lambda k, old, new: _call(k + 1, old, new)) + "".join(callees)


def _chain(steps: int, end: str = "") -> str:
    links = (_function(k, _step("y0", "y") + _call(k + 1, "y", "z"), "z") for k in range(steps))
    return "".join(links) + _function(steps, end, "z" if end else "y0")


def _cycle(steps: int) -> str:
    again = f"""
    %again = arith.cmpi eq, %n, %c0 : index
    %z = scf.if %again -> (f64) {{ {_call(0, "y0", "w")}
      scf.yield %w : f64
    }} else {{ scf.yield %y0 : f64 }}"""
    return _chain(steps, again)


def _nest(steps: int) -> str:
    """Loops and branches take turns."""
    body = _step("OLD", "iny1")
    for k in range(1, steps):
        body = _step("OLD", f"u{k}") + (_for if k % 2 else _if)(body, f"u{k}", f"y{k}")
        body += f"\n%iny{k + 1} = arith.maximumf %y{k}, %half : f64"
    return _function(0, body.replace("%OLD", "%y0"), f"iny{steps}")


PROGRAMS = {
    "100,000 ops in a line": (_line, 33_334),
    "5,000 branches in a row": (_branches, 5_000),
    "5,000 loops in a row": (_loops, 5_000),
    "5,000 functions, called by one": (_fan, 5_000),
    "5,000 functions in a chain": (_chain, 5_000),
    "5,000 functions in a cycle": (_cycle, 5_000),
    "regions nested 200 deep": (_nest, 200),
}


def _slope(x: float, y: float, steps: int) -> float:
    slope = 0.0
    for _ in range(steps):
        y, slope = math.sin(y) / 2 + x, math.cos(y) / 2 * slope + 1
    return slope


def _seconds(write: Callable[[int], str], steps: int) -> float:
    with TemporaryDirectory() as folder:
        path, slopes = Path(folder, "large.mlir"), []

        def first_call() -> None:
            slopes.append(tanoak.grad(tanoak.load(path).f0)(0.6, 0.7, 1))

        # The first program pays for loading the compiler.
        for size in (3, steps):
            path.write_text(write(size))
            seconds = timeit(first_call, gc.enable, number=1)
            assert math.isclose(slopes[-1], _slope(0.6, 0.7, size)), "a wrong gradient"
    return seconds


def measure(options: Options) -> Iterator[Row]:
    for name, (write, steps) in options.sizes(list(PROGRAMS.items())):
        sizes = steps // 10, steps
        small, large = (run_afresh(_seconds, write, n, TANOAK_CACHE_DIR="") for n in sizes)
        yield Row("large-programs", name, "s", large, {"linear": 10 * small})
