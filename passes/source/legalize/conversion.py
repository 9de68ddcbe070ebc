"""What the conversions share: respelling types in place, and replacing ops by a table of rules."""

from collections.abc import Callable, Iterable, Mapping
from functools import cache
from typing import Any, TypeVar

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Attribute, Operation
from xdsl.passes import ModulePass

from ....diagnostics import CompileError
from ....dialects import core
from ....dialects.types import convert_attributes, defined_values, per_type
from ....dialects.upstream import DIALECTS
from ....dialects.verification import flaw_of
from ....dialects.walking import walk
from ...support.emitter import Emitter, Values
from ...support.structure import replace_keeping_names

Rule = Callable[[Any, Any], Values]
"""Takes an emitter that stands before the op, and the op. Gives what replaces its results."""

_Rule = TypeVar("_Rule", bound=Callable[..., Values])


class Legalization(ModulePass):
    needs = ("link-prelude", "type-check", "flatten-modules")


class Unsupported(Exception):
    """Why a rule cannot convert its op. It is an error only if that op is ever compiled."""


class Rules(dict[str, Callable[..., Values]]):
    def of(self, *names: str) -> Callable[[_Rule], _Rule]:
        def register(rule: _Rule) -> _Rule:
            self.update(dict.fromkeys(names, rule))
            return rule

        return register


def convert_types(module: ModuleOp, convert: Callable[[Attribute], Attribute]) -> None:
    convert = per_type(convert)
    for op in walk(module):
        convert_attributes(op, convert)
        for value in defined_values(op):
            value._type = convert(value.type)


def convert_ops(
    ops: Iterable[Operation],
    rules: Mapping[str, Rule],
    emitter_before: Callable[[Operation], Emitter] = Emitter.before,
) -> None:
    """An op with no rule becomes a `core.unsupported`, so that other functions still compile."""
    for op in list(ops):
        emit = emitter_before(op)
        try:
            results = rules.get(op.name, _refuse)(emit, op)
        except Unsupported as reason:
            message = f"'{op.name}' {reason}"
            results = emit.insert(core.UnsupportedOp(message, op.operands, op.result_types)).results
        replace_keeping_names(op, results)


def _refuse(emit: Emitter, op: Operation) -> Values:
    raise Unsupported("is not an operation that Tanoak can compile")


def ops_of(root: Operation, dialect: str) -> list[Operation]:
    return [op for op in walk(root) if op.name.startswith(f"{dialect}.")]


@cache
def op_named(name: str) -> type[Operation]:
    """The class of an `arith` or `math` op."""
    return next(op for op in DIALECTS[name.partition(".")[0]]().operations if op.name == name)


def same_as(name: str) -> Rule:
    """The rule for an op that differs from the op `name` only in its name and its hints."""

    def rule(emit: Emitter, op: Operation) -> Values:
        kept = {key: value for key, value in op.properties.items() if key == "predicate"}
        new = op_named(name).create(
            operands=op.operands, result_types=op.result_types, properties=kept
        )
        if flaw := flaw_of(emit.insert(new)):
            raise CompileError(op, f"'{op.name}' is not valid as {flaw}")
        return new.results

    return rule
