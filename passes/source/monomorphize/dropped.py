"""Renumbers fields in an instance whose tangent types drop non-differentiable members.

Generic code is written as if each type variable were differentiable, so `tangent<tuple<a, f64>>`
has two members there. With an integer for `a` it has one, and the code's positions must follow.
"""

import re
from collections.abc import Mapping

from xdsl.dialects import func
from xdsl.dialects.builtin import IntegerAttr
from xdsl.ir import Attribute, Operation

from ....diagnostics import CompileError
from ....dialects import ad, adt, agg
from ....dialects.types import is_derived, substitute, type_variables
from ....dialects.walking import walk
from ..derive_types import DerivedTypes, located

_POSITIONAL_STEP = re.compile(r"\[|\.[0-9]")


def may_lose_members(type: Attribute) -> bool:
    return is_derived(type) and bool(type_variables(type))


def has_match_that_may_lose_members(root: Operation) -> bool:
    matches = (op for op in walk(root) if isinstance(op, adt.MatchOp))
    return any(may_lose_members(type) for op in matches for type in op.operand_types)


class DroppedMembers:
    """Adapts a copy of a generic function to `bindings`, before they are filled in."""

    def __init__(self, derived: DerivedTypes, bindings: Mapping[str, Attribute]) -> None:
        self._derived, self._symbols, self._bindings = derived, derived.symbols, bindings

    def adapt(self, function: func.FuncOp) -> None:
        for op in list(walk(function)):
            with located(op):
                match op:
                    case agg.GetOp() | agg.WithOp() if may_lose_members(op.aggregate.type):
                        self._renumber(op)
                    case agg.MakeOp() | adt.MakeOp() if may_lose_members(op.result.type):
                        for position, type in enumerate(op.operand_types):
                            self._require_kept(op, op.result.type, position, type)
                    case adt.SwitchOp() if may_lose_members(op.scrutinee.type):
                        self._drop_binders(op)
                    case ad.RequestOp():
                        self._check_paths(op)
                    case _:
                        pass

    def _is_kept(self, member: Attribute) -> bool:
        return self._derived.is_differentiable(substitute(member, self._bindings))

    def _require_kept(self, op: Operation, owner: Attribute, key: agg.Key, type: Attribute) -> None:
        if not self._is_kept(type):
            raise CompileError(op, f"{owner} has no field {key!r} {self._where(owner)}")

    def _where(self, type: Attribute) -> str:
        listed = ", ".join(f"'{name}' is {self._bindings[name]}" for name in type_variables(type))
        return f"where {listed}: derived types drop what has nothing to differentiate"

    def _renumber(self, op: agg.GetOp | agg.WithOp) -> None:
        owner = op.aggregate.type
        type = self._derived.normal(owner)
        fields, position = self._symbols.fields(type), self._symbols.known_position(type, op.key)
        self._require_kept(op, owner, op.key, fields[position].type)
        if isinstance(op.key, int):
            op.field = IntegerAttr(sum(self._is_kept(each.type) for each in fields[:position]), 64)

    def _drop_binders(self, op: adt.SwitchOp) -> None:
        for _, body in op.cases:
            for position, binder in reversed(list(enumerate(body.block.args))):
                if binder.first_use is not None:
                    self._require_kept(op, op.scrutinee.type, position, binder.type)
                elif not self._is_kept(binder.type):
                    body.block.erase_arg(binder)

    def _check_paths(self, op: ad.RequestOp) -> None:
        entry = next((each for each in op.entries if _POSITIONAL_STEP.search(str(each))), None)
        for type in () if entry is None else filter(type_variables, op.arguments.types):
            parts = self._derived.differentiable_parts(self._derived.normal(type))
            if any(is_derived(part) and not self._is_kept(part) for part in parts):
                raise CompileError(op, f"the positions in {entry!r} may change {self._where(type)}")
