"""Calls `scipy.special.cython_special`, and attaches the partials of `routines/table.py`.

A call is `value + link_0(...) + link_1(...)`. The value is SciPy's, of stopped operands. A *link*
is a function whose value is zero, and whose rule gives the derivative by one operand. So only the
partials by operands that vary are computed, and a partial may call any special function. An operand
with no partial is not stopped, so a derivative by it is an error.
"""

import operator
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from typing import NamedTuple

import numpy as np

from ...frontend.externals import External
from ...frontend.inference.builder import Builder, constant
from ...frontend.inference.coercion import convert
from ...frontend.inference.instances import call_instance, instantiate
from ...frontend.registry import builtin
from ...frontend.tree import Derived, Instance, Label, Value
from ...frontend.types import INT, Scalar, is_differentiable
from ..derivatives.conversions import from_tangent, to_tangent
from ..externals import call_external
from ..numpy.elementwise import apply, loop_for, ufunc_handler
from ..numpy.routines.kernels import stop_gradient
from ..numpy.shapes import element_of
from ..python import scalars
from .routines import table
from .routines.table import Special

_REAL, _COMPLEX = Scalar(np.dtype(float)), Scalar(np.dtype(complex))
_ORDINALS = "first", "second", "third", "fourth"


@builtin(table.call_special)
def _(b: Builder, name: Value, /, *operands: Value, **keywords: Value) -> Value | None:
    special = table.SPECIALS[name.constant]
    if not special.is_ufunc:
        return apply(b, lambda *items: _in_double(b, special, items)[0], *operands)
    ufunc = getattr(import_module("scipy.special"), special.name)

    def at(output: int, b: Builder, *items: Value) -> Value:
        loop = loop_for(b, ufunc, items)
        items = (*map(partial(convert, b), items, loop),)
        if special.inline and (loop[-1].kind == "f" or not special.partials):
            return convert(b, b.call(special.inline, *items), loop[-1])
        return convert(b, _in_double(b, special, items)[output], loop[-1])

    if special.outputs == 1:
        return ufunc_handler(ufunc, partial(at, 0))(b, *operands, **keywords)
    if keywords or len(operands) != ufunc.nin:
        raise b.error(f"in compiled code, {special.name}() takes {ufunc.nin} positional arguments")
    return b.tuple([apply(b, partial(at, k, b), *operands) for k in range(special.outputs)])


def _in_double(b: Builder, special: Special, operands: Sequence[Value]) -> list[Value]:
    """Each output, with its derivatives."""
    widest = {"f": _REAL, "c": _COMPLEX}
    operands = [convert(b, each, widest.get(element_of(each).kind, INT)) for each in operands]
    stopped = [
        b.call(stop_gradient, each) if slope else each
        for each, slope in zip(operands, special.partials, strict=True)
    ]
    return _linked(b, special, operands, _call_scipy(b, special, stopped))


def _call_scipy(b: Builder, special: Special, operands: Sequence[Value]) -> list[Value]:
    name, letters = special.name, "".join(element_of(each).dtype.char for each in operands)
    result = _COMPLEX if "D" in letters else _REAL
    fixed = (place for place, slope in zip(_ORDINALS, special.partials, strict=False) if not slope)
    refusal = (
        f"'{name}' has no derivative by its {' or '.join(fixed)} argument; "
        "pass that through stop_gradient, or wrap the call in a function with a rule"
    )
    external = partial(
        External,
        f"scipy_{name}_{letters}",
        capsule=f"scipy.special.cython_special.{name}",
        refusal="" if all(special.partials) else refusal,
    )
    if special.outputs > 1:
        places = [_zeros(b, 1, result) for _ in range(special.outputs)]
        written = tuple(range(count := len(letters) + letters.count("D"), count + len(places)))
        call_external(b, external(writes=written), *operands, *places)
        return [b.call(operator.getitem, place, constant(0)) for place in places]
    # Cython passes a flag of its own, and then any optional arguments, of which it is given none.
    extras = [b.literal(np.int32(0))]
    extras += [_zeros(b, 1, INT)] if name.startswith("spherical_") else []
    if name == "lambertw":  # It has no C function.
        external, extras = partial(external, python="tanoak.library.callees:lambertw"), []
    words = (_REAL.dtype,) * (2 if result == _COMPLEX else 1)
    value = call_external(b, external(results=words), *operands, *extras)
    if result == _REAL:
        return [value]
    return [scalars.make_complex(b, b.part(value, 0), b.part(value, 1), result)]


def _zeros(b: Builder, size: int, element: Scalar) -> Value:
    return b.call(np.zeros, constant(size), constant(element.dtype.type))


def _linked(
    b: Builder, special: Special, operands: Sequence[Value], values: Sequence[Value]
) -> list[Value]:
    """`values`, which have no derivatives, plus their links."""
    totals, arguments = list(values), [*operands, *values]
    for position, slope in enumerate(special.partials):
        if slope and is_differentiable(operands[position].type):
            for output, total in enumerate(totals):
                link = _Link(special, position, output).instance(b, arguments)
                totals[output] = scalars.binary(b, "add", total, call_instance(b, link, arguments))
    return totals


class _Link(NamedTuple):
    """The derivative of one output by one operand. It takes the operands, then the outputs."""

    special: Special
    position: int
    output: int

    @property
    def name(self) -> str:
        return f"{self.special.name}_by_{self.position}"

    def instance(self, b: Builder, arguments: Sequence[Value]) -> Instance:
        types = list(map(element_of, arguments))
        link = instantiate(b, self, self.name, types, lambda b, values, _: _zero(b, values[-1]))
        # The partial may call its own function. The outermost call then supplies the rules.
        if link.rules or (("partial", self), *types) in b.program.active:
            return link
        slope = instantiate(b, ("partial", self), f"{self.name}_partial", types, self._partial)
        count, varied, result = len(types), types[self.position], types[-1]
        moved = [k for k, type in enumerate(types) if is_differentiable(type)]

        def jvp(b: Builder, values: Sequence[Value], _: Label) -> Value:
            d = from_tangent(b, values[count + moved.index(self.position)], values[self.position])
            tangent = b.call(table.tangent, call_instance(b, slope, values[:count]), d)
            zero = call_instance(b, link, values[:count])
            return b.tuple([zero, to_tangent(b, result, zero, convert(b, tangent, result))])

        def vjp(b: Builder, values: Sequence[Value], _: Label) -> Value:
            seed = from_tangent(b, values[count], values[count - 1])
            at, found = values[self.position], call_instance(b, slope, values[:count])
            cotangents = {
                self.position: convert(b, b.call(table.cotangent, found, seed, at), varied)
            }
            return b.tuple(
                to_tangent(b, types[k], values[k], cotangents.get(k) or _zero(b, values[k]))
                for k in moved
            )

        tangents = [Derived(types[k]) for k in moved]
        link.stopped = tuple(k for k in moved if k != self.position)
        link.rules = {
            "jvp": instantiate(b, ("jvp", self), f"{self.name}_jvp", [*types, *tangents], jvp),
            "vjp": instantiate(b, ("vjp", self), f"{self.name}_vjp", [*types, tangents[-1]], vjp),
        }
        return link

    def _partial(self, b: Builder, values: Sequence[Value], _: Label) -> Value:
        special, count = self.special, len(self.special.partials)
        formula, operands = special.partials[self.position], [*values[:count]]
        assert formula is not None
        if formula.__code__.co_argcount > count:
            operands += _linked(b, special, operands, values[count:])
        slope = b.call(formula, *operands)
        return b.part(slope, self.output) if special.outputs > 1 else slope


def _zero(b: Builder, like: Value) -> Value:
    """Adding a negative zero changes no float."""
    type = element_of(like)
    return convert(b, b.literal(complex(-0.0, -0.0) if type.kind == "c" else -0.0), type)
