"""The choice of a lesser or greater float, marked so that its derivative splits a tie."""

from ...dialects import ad
from ..inference.builder import Builder, constant
from ..inference.coercion import coerce
from ..runtime import extremes, numbers
from ..tree import Value
from ..types import Scalar, is_kind, promote
from .registry import builtin

_NO = constant(False)


@builtin(extremes.choose_extreme, splits_unions=False)
def _(
    b: Builder, kind: Value, takes_item: Value, item: Value, best: Value, is_reduction: Value = _NO
) -> Value:
    condition = b.call(bool, takes_item)
    are_real = is_kind(item.type, "biuf") and is_kind(best.type, "biuf")
    if condition.is_constant or not are_real:
        return b.call(numbers.choose, condition, item, best)
    assert isinstance(item.type, Scalar) and isinstance(best.type, Scalar)
    if (type := promote(item.type, best.type)).kind != "f":
        return b.call(numbers.choose, condition, item, best)
    marks = [(ad.EXTREMUM, kind.constant)]
    if not is_reduction.is_constant or is_reduction.constant:
        # The steps of one call share its position, which therefore names their reduction.
        marks.append((ad.REDUCTION, f"{b.position.line}:{b.position.column}"))
    operands = [condition, coerce(b, item, type), coerce(b, best, type)]
    return b.emit("op", operands, type, ("arith.select", *marks))
