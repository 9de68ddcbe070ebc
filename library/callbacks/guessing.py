"""Guesses the type of a call back's result, so that most need no second compilation."""

import datetime
import inspect
import io
import json
import operator
import random
import re
import time
import typing
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import Any

import numpy as np

from ...frontend.callbacks import Method
from ...frontend.inference.call_sites import SPREAD
from ...frontend.results import BY_CLASS, type_of_item
from ...frontend.tree import Value
from ...frontend.types import (
    BOOL,
    FLOAT,
    INT,
    NONE,
    STR,
    Array,
    List,
    Opaque,
    Scalar,
    String,
    Tuple,
    Type,
)
from ..pandas.guessing import likely_result
from . import helpers
from .behaviour import only_inspects

_RESULTS: dict[object, Type] = {
    **dict.fromkeys([str, repr, ascii, format, time.ctime, time.strftime], STR),
    **dict.fromkeys([int, len, hash, operator.index, time.time_ns, time.perf_counter_ns], INT),
    **dict.fromkeys([float, time.time, time.perf_counter, time.monotonic], FLOAT),
    **dict.fromkeys([bool, hasattr, operator.truth, operator.contains], BOOL),
    **dict.fromkeys([print, time.sleep, operator.setitem, operator.delitem, setattr], NONE),
    time.process_time: FLOAT,
}

_OF_METHODS = {"__exit__": NONE, **dict.fromkeys(["group", "read", "readline"], STR)}

_SAMPLES: dict[type, object] = {
    datetime.date: datetime.date(2000, 1, 1),
    datetime.datetime: datetime.datetime(2000, 1, 1),
    datetime.timedelta: datetime.timedelta(1),
    re.Pattern: re.compile(""),
}


def guessed_result(
    callee: Value, arguments: Sequence[Value], keywords: Mapping[str, Value]
) -> Type | None:
    function = callee.constant
    if known := next((type for each, type in _RESULTS.items() if each is function), None):
        return known
    if function is helpers.rebuilt:
        return Opaque(arguments[0].constant)
    if held := _held_by_sample(function, arguments):
        return held
    if sampled := sampled_result(callee, arguments, keywords):
        return sampled
    if of_pandas := likely_result(function, arguments):
        return of_pandas
    if function is open:
        return Opaque(io.TextIOWrapper)
    if isinstance(function, Method) and isinstance(receiver := arguments[0].type, Opaque):
        if function.name == "__enter__":
            return receiver
        if known := _OF_METHODS.get(function.name):
            return known
        function = getattr(receiver.cls, function.name, None)
    if isinstance(function, type) and function not in BY_CLASS:
        return None if issubclass(function, list | tuple | np.ndarray) else Opaque(function)
    return _annotated(function) if inspect.isfunction(function) else None


def sampled_result(
    callee: Value, arguments: Sequence[Value], keywords: Mapping[str, Value]
) -> Type | None:
    """The type that the call gives on samples of its arguments, if it is safe to try and works."""
    is_parser = callee.constant is json.loads  # The type of its result depends on the text.
    if is_parser and not all(each.is_constant for each in arguments):
        return None
    if only_inspects(callee, [*arguments, *keywords.values()]):
        with suppress(Exception), warnings.catch_warnings(action="ignore"):
            named = {name: _sample(value) for name, value in keywords.items()}
            segments: Any = named.pop(SPREAD, ())
            given = chain(map(_sample, arguments), *segments)
            return type_of_item([callee.constant(*given, **named)], 0)
    return None


def _held_by_sample(function: object, arguments: Sequence[Value]) -> Type | None:
    """The type of an attribute or an item of a sample, found without running any of its code."""
    if len(arguments) < 2 or not isinstance(owner := arguments[0].type, Opaque):
        return None
    sample, key = owner.sample, arguments[1].constant
    held: list[object] = []
    if function is getattr and isinstance(key, str) and sample is not None:
        found = inspect.getattr_static(sample, key, getattr)
        held = [] if found is getattr or hasattr(type(found), "__get__") else [found]
    elif function is operator.getitem and isinstance(sample, dict):
        is_there = isinstance(key, str | int) and dict.__contains__(sample, key)
        held = [dict.__getitem__(sample, key)] if is_there else [*islice(dict.values(sample), 1)]
    elif function is operator.getitem and arguments[1].type == INT:
        base: Any = next((each for each in (list, tuple) if isinstance(sample, each)), None)
        with suppress(IndexError):
            held = [base.__getitem__(sample, key if type(key) is int else 0)] if base else []
    return type_of_item(held, 0, is_shared=True) if held else None


def _annotated(function: Any) -> Type | None:
    with suppress(Exception):
        return BY_CLASS.get(typing.get_type_hints(function)["return"])
    return None


def _sample(value: Value) -> object:
    if value.is_constant:
        return value.constant
    if isinstance(value.type, Tuple) and value.parts is not None:
        return tuple(map(_sample, value.parts))
    return _sample_of(value.members[-1])


def _sample_of(type: Type) -> object:
    match type:
        case Scalar():
            return type.python_class(1 if type.kind in "fc" else 2)
        case String():
            return "1"
        case Array(dtype, rank):
            return np.eye(2, dtype=dtype) if rank == 2 else np.ones((2,) * rank, dtype)
        case Tuple(items):
            return tuple(map(_sample_of, items))
        case List(element, frozen):
            return (tuple if frozen else list)(_sample_of(element) for _ in range(2))
        case Opaque(np.random.Generator):
            return np.random.default_rng(0)
        case Opaque(np.random.RandomState):
            return np.random.RandomState(0)
        case Opaque(random.Random):
            return random.Random(0)
        case Opaque(cls, sample):
            return _SAMPLES[cls] if sample is None else sample
    return getattr(type, "value")  # noqa: B009  It raises unless the type is `Static`.
