"""Infers a generic function's type arguments from the types at one use of it.

The callee's variables are the unknowns. Those in the use's types belong to the enclosing function
and are rigid, even where they have the same names. A derived type does not determine what it
derives from, so it is compared last, once the other types have fixed its variables.
"""

from collections.abc import Callable, Sequence

from xdsl.ir import Attribute

from ...dialects import fn
from ...dialects.types import is_derived, parts_of, type_variables, with_parts

Normal = Callable[[Attribute], Attribute]


def infer(
    declared: Sequence[Attribute], found: Sequence[Attribute], normal: Normal
) -> dict[str, Attribute]:
    """Bind each variable of `declared` to the first type that stands in its place in `found`.

    The caller substitutes and compares, which shows where the two disagree.
    """
    bindings: dict[str, Attribute] = {}

    def unify(general: Attribute, specific: Attribute) -> None:
        if isinstance(general, fn.VarType):
            bindings.setdefault(general.label.data, specific)
        elif not is_derived(general):
            if is_derived(specific):
                specific = normal(specific)
            if type(general) is type(specific):
                for pair in zip(parts_of(general), parts_of(specific), strict=False):
                    unify(*pair)

    for pair in zip(declared, found, strict=False):
        unify(*pair)
    return bindings


def infinite_equation(expected: Attribute, found: Attribute) -> str | None:
    """The occurs check: an equation that the two imply, and that only an infinite type meets."""
    for variable, other in ((expected, found), (found, expected)):
        if isinstance(variable, fn.VarType):
            occurs = variable != other and variable.label.data in type_variables(other)
            return f"{variable} = {other}" if occurs else None
    pairs = list(zip(parts_of(expected), parts_of(found), strict=False))
    if len(pairs) != len(parts_of(expected)) or with_parts(expected, parts_of(found)) != found:
        return None
    return next(filter(None, (infinite_equation(*pair) for pair in pairs)), None)
