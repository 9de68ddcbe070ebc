"""The handlers of the primitives in `routines/solvers/neighbours`."""

from ...dialects.reachability import explore
from ...frontend import steps
from ...frontend.inference import lists
from ...frontend.inference.builder import Builder, constant
from ...frontend.inference.coercion import coerce, fill_list
from ...frontend.inference.instances import instantiate
from ...frontend.inference.records import make_record, read_field
from ...frontend.registry import builtin
from ...frontend.tree import Block, Instance, Step, Then, Value
from ...frontend.types import (
    Array,
    Dict,
    Function,
    List,
    Record,
    Scalar,
    Tuple,
    Union,
    is_kind,
    reachable,
)
from ..derivatives.trees import cast
from ..python.dicts import copy_extras
from .routines.solvers import neighbours

_ROUNDING = ("math.floor", "math.ceil", "math.round", "math.trunc", "math.copysign", "arith.remf")


@builtin(neighbours.map_captures, splits_unions=False)
def _mapped(b: Builder, value: Value, change: Value) -> Value:
    """A recursive value may be a cyclic one, so it is shared as it stands."""
    type = value.type
    if not any(is_kind(each, "fc") for each in reachable([type])) or type in reachable(type.parts):
        return value

    def moved(part: Value) -> Value:
        return _mapped(b, part, change)

    match type:
        case Scalar() | Array():
            return cast(b, type, b.call(change, value))
        case Union():
            with b.numeric(False):  # An int among its members must stay one.
                return coerce(b, b.dispatch(value, lambda x: coerce(b, moved(x), type)), type)
        case Record():
            fields = ((name, read_field(b, value, name)) for name in type.fields)
            return make_record(b, type, [x if n in type.nodiff else moved(x) for n, x in fields])
        case List():
            length = lists.length_of(b, value)
            return fill_list(b, type, length, lambda i: moved(lists.item_at(b, value, i)))
        case Dict():
            keys, values = b.parts(value)
            result = b.emit(steps.Make([keys, moved(values)]), type)
            copy_extras(b, result, value)
            return result
        case Tuple() | Function():
            return b.emit(steps.Make([moved(part) for part in b.parts(value)]), type)
        case _:
            return value


@builtin(neighbours.may_jump, splits_unions=False)
def _(b: Builder, *call: Value) -> Value:
    types = [each.type for each in call]
    root = instantiate(b, "may jump", "call", types, lambda inner, values, _: inner.call(*values))
    return constant(any(map(_is_discontinuous, _deciding_steps(root))))


def _deciding_steps(root: Instance) -> list[Step]:
    """The steps of a call, except for the formulas that only decide whether it raises."""

    def sources(step: Step) -> list[Step]:
        return [each.step for each in step.operands if each.step is not None]

    every = (step for each in root.with_callees() for step in each.body.all_steps())
    return [*explore([step for step in every if not _is_formula_or_check(step)], sources)]


def _is_formula_or_check(step: Step) -> bool:
    if isinstance(step, steps.If):
        return any(map(_only_raises, step.blocks))
    return isinstance(step, steps.Op | steps.Compare | steps.Check)


def _only_raises(arm: Block) -> bool:
    kinds = {type(step) for step in arm.all_steps()}
    return steps.Unreachable in kinds and kinds <= {Then, steps.Check, steps.Unreachable}


def _is_discontinuous(step: Step) -> bool:
    if not any(is_kind(each.type, "f") for each in step.operands):
        return False
    if isinstance(step, steps.Op) and step.name.startswith(_ROUNDING):
        return True
    is_whole = any(is_kind(each.type, "biu") for each in step.results)
    return is_whole and isinstance(step, steps.Op | steps.Compare | steps.Convert)
