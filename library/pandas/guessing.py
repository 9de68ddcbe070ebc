"""Guesses what an operation gives, since each wrong guess costs a compilation."""

import operator
from collections.abc import Sequence
from functools import cache

import numpy as np

from ...frontend.callbacks import Method
from ...frontend.tagged import FLOAT64
from ...frontend.tree import Value
from ...frontend.types import Array, List, Opaque, Record, Tuple, Type
from . import names
from .cells import pandas, rank_of
from .routines import stand_ins

_RANKS: dict[object, int] = {stand_ins.Series: 1, stand_ins.DataFrame: 2}

_KEEP_SHAPE = "diff", "pct_change", "shift", "fillna", "dropna", "clip", "isna", "notna"
_GIVE_RANK = {
    **dict.fromkeys(["item", "squeeze"], 0),
    **dict.fromkeys(["stack", "xs"], 1),
    **dict.fromkeys(["to_frame", "unstack", "DataFrame"], 2),
}


def rank(type: Type) -> int:
    """That of a pandas object, real or not; of the reductions of a view; otherwise 0."""
    if isinstance(type, Opaque):
        return rank_of(type.cls)
    if isinstance(type, Record) and issubclass(type.cls, stand_ins.View):
        return len(type.fields["axes"].parts)
    return _RANKS.get(type.cls, 0) if isinstance(type, Record) else 0


def of_rank(count: int) -> Type:
    if count <= 0:
        return FLOAT64
    return Opaque(pandas().DataFrame) if count > 1 else Opaque(pandas().Series, _series())


@cache
def _series() -> object:
    """A sample, from which the results of later call backs are guessed."""
    return pandas().Series([1.0, 1.0])


def likely_result(function: object, arguments: Sequence[Value]) -> Type | None:
    """Of an ordinary call back on real pandas objects."""
    if (
        (function is np.dot or function is np.outer)
        and len(arguments) == 2
        and any(rank(v.type) for v in arguments)
    ):
        count = 2 if function is np.outer else rank_of_product(arguments)
        return Array(FLOAT64.dtype, count) if count > 0 else FLOAT64
    if not (arguments and isinstance(arguments[0].type, Opaque) and rank(arguments[0].type)):
        return None
    owner, name = arguments[0], function.name if isinstance(function, Method) else ""
    if function is operator.getitem:
        return of_rank(rank_of_item(owner, arguments[1]))
    if name in names.REDUCTIONS:
        return of_rank(rank(owner.type) - 1)
    is_alike = name in (*names.ARITHMETIC_METHODS, *names.SCANS, *_KEEP_SHAPE)
    return of_rank(rank(owner.type)) if is_alike else None


def rank_of_method(name: str, receiver: Value) -> int:
    return _GIVE_RANK.get(name, rank(receiver.type))


def rank_of_item(owner: Value, key: Value) -> int:
    is_indexer = getattr(owner.type, "cls", None) is stand_ins.Indexer
    keys = key.type.items if is_indexer and isinstance(key.type, Tuple) else [key.type]
    return rank(owner.type) - sum(map(_is_one_label, keys))


def _is_one_label(key: Type) -> bool:
    if isinstance(key, Opaque):
        return not hasattr(key.cls, "__iter__")
    return not isinstance(key, Array | List | Record)


def rank_of_product(factors: Sequence[Value]) -> int:
    return sum(rank(each.type) or getattr(each.type, "rank", 1) for each in factors) - 2
