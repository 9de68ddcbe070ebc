"""Compiles `vmap(f, in_axes, out_axes)`, whose axes must be known at compile time."""

from typing import Any

import numpy as np

from ...diagnostics import UsageError
from ...frontend import steps
from ...frontend.cached_properties import property_of
from ...frontend.classes import fields_of, is_frozen
from ...frontend.inference.builder import Builder, constant
from ...frontend.inference.frames import make_function
from ...frontend.inference.records import read_field
from ...frontend.mapping import Prefix, Vmap, axes_from
from ...frontend.registry import Builtin, builtin
from ...frontend.tagged import is_tagged
from ...frontend.tree import Value
from ...frontend.types import NONE, Dict, Record
from ..python.objects import bind

_FIRST, _NO, _NONE = constant(0), constant(False), constant(None)


@builtin("vmap")
def _(
    b: Builder,
    f: Value = _NONE,
    in_axes: Value = _FIRST,
    out_axes: Value = _FIRST,
    fastmath: Value = _NO,
    strict: Value = _NO,
) -> Value:
    try:
        transform = Vmap.of(
            _known(b, in_axes, "in_axes"),
            _known(b, out_axes, "out_axes"),
            b.static(strict, "'strict'"),
        )
    except UsageError as error:
        raise b.error(error.args[0]) from None
    if f.type == NONE:
        return bind(b, constant(_DECORATE), constant(transform))
    return make_function(b, transform, [f])


_DECORATE = Builtin(lambda b, transform, f: make_function(b, transform.constant, [f]))


def _known(b: Builder, value: Value, option: str) -> Any:
    """As `Builder.static`, but also for a dict or an instance that was just made."""
    if isinstance(value.step, steps.Inject):
        return _known(b, value.step.member, option)
    if is_tagged(value.type) and value.bounds and value.bounds[0] == value.bounds[1]:
        return value.bounds[0]  # An int in a field that is annotated as a float.
    if isinstance(value.step, steps.Input):
        if _may_change(value.step.reference.read()):
            raise b.error(f"'{option}' must be known at compile time; write it in the call")
        return b.program.rely_on(value.step.reference)
    if (items := b.known_items(value)) is not None:
        return [_known(b, item, option) for item in items]
    if isinstance(value.type, Dict):
        b.program.fix_keys(value.type)
    if isinstance(type := value.type, Record) and isinstance(value.step, steps.Make):
        fields = dict(zip(type.fields, value.step.parts, strict=True))
        if type.cls is dict or type in b.program.written:
            fields = {name: read_field(b, value, name) for name in fields}
        parts = {n: _known(b, v, option) for n, v in fields.items() if not property_of(n)}
        return Prefix(type.cls, tuple((n, axes_from(v, option)) for n, v in parts.items()))
    return b.static(value, f"'{option}'")


def _may_change(axes: object) -> bool:
    """Whether they could be changed in place, which no guard would notice."""
    if isinstance(axes, tuple):
        return any(map(_may_change, axes))
    if is_frozen(type(axes)):
        return any(map(_may_change, fields_of(axes).values()))
    return not isinstance(axes, int | np.integer | None)
