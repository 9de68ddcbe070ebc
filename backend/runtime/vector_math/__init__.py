"""Elementary functions with vector forms, which LLVM calls in the loops that it vectorises.

Each function is one formula with no branches, written out for a scalar and for vectors. The
formulas carry no fast-math flags, so a number gets the same bits from every form. Where a formula
does not hold, as for the sine of a huge angle, libm is called. `docs/runtime.md` states the errors.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

from ...assembler import Code, Routine, Value, mangle, routine
from . import error_functions, exponentials, logarithms, powers, trigonometry
from .floats import FORMATS, Guarded, element_type

_PURE = "memory(none) nounwind willreturn"


class _Function(NamedTuple):
    formula: Callable[..., Value | Guarded]
    needs_fma: bool = False
    """Whether it is accurate only where a product and a sum are rounded once."""
    arity: int = 1
    is_ordinary: Callable[[Value], Value] | None = None
    """Tests for the arguments at which `formula(x, is_ordinary=True)` gives the same, sooner."""


FUNCTIONS = {
    "exp": _Function(exponentials.exp, is_ordinary=exponentials.is_moderate),
    "exp2": _Function(exponentials.exp2),
    "expm1": _Function(exponentials.expm1),
    "sinh": _Function(exponentials.sinh),
    "cosh": _Function(exponentials.cosh),
    "tanh": _Function(exponentials.tanh),
    "erf": _Function(error_functions.erf),
    "erfc": _Function(error_functions.erfc, needs_fma=True),
    "log": _Function(logarithms.log, is_ordinary=logarithms.is_normal),
    "log2": _Function(logarithms.log2, is_ordinary=logarithms.is_normal),
    "log10": _Function(logarithms.log10, needs_fma=True, is_ordinary=logarithms.is_normal),
    "log1p": _Function(logarithms.log1p, is_ordinary=lambda x: logarithms.is_normal(x + 1)),
    "asinh": _Function(logarithms.asinh, needs_fma=True),
    "acosh": _Function(logarithms.acosh, needs_fma=True),
    "atanh": _Function(logarithms.atanh, needs_fma=True),
    "sin": _Function(trigonometry.sin, needs_fma=True),
    "cos": _Function(trigonometry.cos, needs_fma=True),
    "tan": _Function(trigonometry.tan, needs_fma=True),
    "asin": _Function(trigonometry.asin),
    "acos": _Function(trigonometry.acos),
    "atan": _Function(trigonometry.atan),
    "atan2": _Function(trigonometry.atan2, arity=2),
    "cbrt": _Function(powers.cbrt, needs_fma=True),
    "pow": _Function(powers.power, needs_fma=True, arity=2),
}
"""By their names in C."""

_INLINED: dict[str, Callable[..., Value | Guarded]] = {
    **{name: FUNCTIONS[name].formula for name in ("exp", "expm1", "log", "log1p")},
    "tanh": exponentials.quick_tanh,
}
"""The formulas that fast math writes in place."""


def approximate(name: str, x: Value, *others: Value, may_inline: bool = False) -> Value | None:
    """Call the scalar form and tell LLVM of the others, if the function has them on this target.

    A formula that is inlined runs about a tenth faster, but LLVM optimises each copy of it again.
    """
    unit, function = x.code.unit, FUNCTIONS.get(name)
    if function is None or x.type not in FORMATS:
        return None
    if function.needs_fma and not unit.target.has_fma:
        return None
    if may_inline and name in _INLINED:
        result = _INLINED[name](x)
        assert isinstance(result, Value)
        return result
    scalar, vectors = _forms(name, x.type, unit.target.vector_bytes)
    for form in (scalar, *vectors.values()):
        unit.keep(form)
    variants = ",".join(
        f"_ZGV_LLVM_N{lanes}{'v' * function.arity}_{scalar.name}({form.name})"
        for lanes, form in vectors.items()
    )
    suffix = f'"vector-function-abi-variant"="{variants}"'
    return x.code.call(x.type, scalar.name, x, *others, suffix=suffix)


@cache
def _forms(name: str, element: str, vector_bytes: int) -> tuple[Routine, dict[int, Routine]]:
    """The scalar form, and the vector ones by their lanes.

    Half a vector serves the end of a loop, and `f32` in a loop that also has `f64`.
    """
    home = f"{name}.{mangle(element)}.{vector_bytes}"

    def form(type: str, write: Callable[..., Value]) -> Routine:
        signature = f"{', '.join([type] * FUNCTIONS[name].arity)} -> {type}"
        symbol = f"{name}.{mangle(type)}.{vector_bytes}"
        return routine(signature, home, f"{_PURE} speculatable", symbol)(write)

    scalar = form(element, partial(_write_scalar, name))
    most = 8 * vector_bytes // FORMATS[element].bits
    write = partial(_write_vector, name, scalar)
    return scalar, {n: form(f"<{n} x {element}>", write) for n in (most // 2, most) if n > 1}


def _lanes(x: Value) -> int:
    return int(x.type[1:].split()[0]) if x.type.startswith("<") else 1


def _fails_somewhere(condition: Value) -> Value:
    return condition.cast("bitcast", f"i{_lanes(condition)}").differs(-1)


def _evaluate(function: _Function, x: Value, *others: Value) -> Value | Guarded:
    if function.is_ordinary is None:
        return function.formula(x, *others)
    with x.code.when(_fails_somewhere(function.is_ordinary(x)), rarely=True):
        result = function.formula(x)
        assert isinstance(result, Value)
        x.code.return_(result)
    return function.formula(x, is_ordinary=True)


def _write_scalar(name: str, code: Code, x: Value, *others: Value) -> Value:
    result = _evaluate(FUNCTIONS[name], x, *others)
    if not isinstance(result, Guarded):
        return result
    with code.when(~result.holds, rarely=True):
        code.return_(code.call(x.type, name + "f" * (x.type == "float"), x, *others, suffix=_PURE))
    return result.value


def _write_vector(name: str, scalar: Routine, code: Code, *operands: Value) -> Value:
    result = _evaluate(FUNCTIONS[name], *operands)
    if not isinstance(result, Guarded):
        return result
    type, element = operands[0].type, element_type(operands[0])
    with code.when(_fails_somewhere(result.holds), rarely=True):
        results = code.variable(0, type)
        with code.count(0, _lanes(result.value)) as lane:
            items = [code.value(element, f"extractelement {each}, {lane}") for each in operands]
            item = code.call(element, scalar.name, *items)
            results.value = code.value(type, f"insertelement {results.value}, {item}, {lane}")
        code.return_(results.value)
    return result.value
