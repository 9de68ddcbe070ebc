"""A program's text, with entries for its derivatives, and what the oracle says they give."""

from random import Random
from typing import NamedTuple

from .duals import DOUBLE, SINGLE, Unsuitable, within
from .kernels import Kernel
from .requests import Jacobian
from .stacks import stacked_sweeps
from .tree import evaluate, text_of
from .types import OutOfBounds, map_floats, plain, random_value, spell

_POINTS, _ATTEMPTS = 2, 6


class Call(NamedTuple):
    entry: str
    arguments: list
    results: list | None
    """None if an index is out of bounds."""
    left: list
    """The arguments afterwards."""


class Case(NamedTuple):
    text: str
    calls: list
    tolerance: float
    inlines: bool
    """If not, every function counts as too big to inline, without costing what a big one would."""
    kernel: Kernel
    stacked_text: str
    """The same entries, made of sweeps with several seeds."""


def _gives_value(program):
    """A derivative without its value lets much of the function be deleted."""
    return program.seed % 3 == 0


def _entries(program, is_stacked=False):
    inputs, main, wrt = program.main.type.parts[0], program.main, program.wrt
    names, tangents = [f"%x{k}" for k in range(len(inputs))], [f"%d{k}" for k in range(len(wrt))]
    types = [f"!ad.tangent<{path.type}>" for path in wrt]

    def declare(names, types):
        return spell(f"{name}: {type}" for name, type in zip(names, types, strict=True))

    request = f"{main}({spell(names)}) wrt [{spell(wrt)}]"
    value, value_type = ("%y, ", "f64, ") if _gives_value(program) else ("", "")
    reverse = f"""%y, {spell(tangents)} = ad.vjp {request} seed(%seed)
      : ({spell(inputs)}, f64) -> (f64, {spell(types)})"""
    forward = f"""%y, %dy = ad.jvp {request} along({spell(tangents)})
      : ({spell([*inputs, *types])}) -> (f64, f64)"""
    if is_stacked:
        reverse, forward = stacked_sweeps(request, inputs, wrt, program.is_static)
    return f"""func.func @value({declare(names, inputs)}) -> f64 {{
  %y = func.call {main}({spell(names)}) : {main.type}
  func.return %y : f64
}}
func.func @reverse({declare(names, inputs)}, %seed: f64) -> ({value_type}{spell(types)}) {{
  {reverse}
  func.return {value}{spell(tangents)} : {value_type}{spell(types)}
}}
func.func @forward({declare(names + tangents, [*inputs, *types])}) -> ({value_type}f64) {{
  {forward}
  func.return {value}%dy : {value_type}f64
}}
"""


def _calls_at(program, random):
    types, wrt = program.main.type.parts[0], program.wrt
    dtype = "float32" if program.is_single else "float64"
    values = [random_value(random, type, program.size) for type in types]
    directions = [
        map_floats(lambda _: round(random.uniform(-1, 1), 2), path.part_of(values[path.parameter]))
        for path in wrt
    ]
    spread = [p.alone_in(values[p.parameter], d) for p, d in zip(wrt, directions, strict=True)]

    def arguments():
        return [plain(*each, dtype) for each in zip(values, types, strict=True)]

    def tangents(parts):
        return [plain(x, path.type, dtype, True) for path, x in zip(wrt, parts, strict=True)]

    before = arguments()
    vectors = {"value": [], "reverse": [0.75], "forward": tangents(directions)}
    try:
        jacobian = Jacobian(evaluate(program), values, [path.parameter for path in wrt])
    except OutOfBounds:
        return [Call(entry, before + extra, None, []) for entry, extra in vectors.items()]
    value = [jacobian.value] * _gives_value(program)
    cotangents = [path.part_of(x) for path, x in zip(wrt, jacobian.pull(0.75), strict=True)]
    results = {
        "value": [jacobian.value],
        "reverse": [*value, *tangents(cotangents)],
        "forward": [*value, jacobian.push(spread)],
    }
    return [
        Call(entry, before + extra, results[entry], arguments() + extra)
        for entry, extra in vectors.items()
    ]


def case_of(program):
    """None if the oracle found no suitable point."""
    points, precision = [], SINGLE if program.is_single else DOUBLE
    for attempt in range(_ATTEMPTS):
        try:
            with within(precision):
                points.append(_calls_at(program, Random(f"{program.seed} {attempt}")))
        except (Unsuitable, OverflowError):
            continue
        if len(points) == _POINTS:
            break
    if not (calls := [call for point in points for call in point]):
        return None
    text = text_of(program, _entries(program))
    kernel = Kernel.of(program, _gives_value(program))
    stacked = text_of(program, _entries(program, is_stacked=True))
    return Case(text, calls, precision.tolerance, program.seed % 4 < 2, kernel, stacked)
