"""Checks a function that has float variables as a copy in which a float type stands for each.

So every op's own verifier accepts them, and each is its own tangent. Messages name the variables.
"""

from collections.abc import Container, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

from xdsl.dialects import func
from xdsl.ir import Operation

from ....dialects import ad, fn
from ....dialects.stand_ins import StandIns
from ....dialects.symbols import Symbols
from ....dialects.types import type_variables
from ....dialects.walking import symbols_named_by
from ..monomorphize.copies import fill_in
from ..monomorphize.floats import float_variables
from .checker import Checker


class StandIn(NamedTuple):
    function: func.FuncOp
    types: StandIns


def stand_ins_for(symbols: Symbols, malformed: Container[Operation]) -> dict[Operation, StandIn]:
    stand_ins: dict[Operation, StandIn] = {}
    for function, floats in float_variables(symbols, malformed).items():
        copy, types = stand_ins[function] = StandIn(function.clone(), StandIns())
        names = (name for name in type_variables(function.function_type) if name in floats)
        fill_in(copy, {name: types.with_floats(fn.VarType(name)) for name in names})
    return stand_ins


@contextmanager
def standing_in(
    checker: Checker, declaration: Operation, stand_ins: Mapping[Operation, StandIn]
) -> Iterator[None]:
    """For checking one declaration. A rule sees the stand-ins of its functions."""
    is_rule = isinstance(declaration, ad.RuleOp)
    named = map(checker.symbols.lookup, symbols_named_by(declaration)) if is_rule else [declaration]
    involved = [stand_ins[each] for each in named if each is not None and each in stand_ins]
    if not involved:
        yield
        return
    first = len(checker.errors)
    with checker.symbols.shadowed_by(each.function for each in involved if is_rule):
        yield
    checker.errors[first:] = (
        replace(error, message=involved[0].types.respelt(error.message))
        for error in checker.errors[first:]
    )
