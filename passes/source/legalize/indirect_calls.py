"""A function value is a closure that captures nothing."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import FunctionType, ModuleOp
from xdsl.ir import Attribute

from ....dialects import fn
from ....dialects.types import parts_of, with_parts
from ....dialects.walking import walk
from .conversion import Legalization, Rule, convert_ops, convert_types

RULES: dict[str, Rule] = {
    "func.constant": lambda emit, op: [emit.value(fn.RefOp(op.value, op.result.type))],
    "func.call_indirect": lambda emit, op: emit.call_closure(op.callee, op.arguments),
}


@dataclass(frozen=True)
class ConvertIndirectCalls(Legalization):
    """Replaces function types by closures, `func.constant` by `fn.ref`, and its calls likewise."""

    name = "convert-indirect-calls"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        convert_types(op, _with_closures)
        for each in walk(op):
            if isinstance(signature := each.properties.get("function_type"), fn.ClosureType):
                each.properties["function_type"] = signature.signature
        convert_ops((each for each in walk(op) if each.name in RULES), RULES)


def _with_closures(type: Attribute) -> Attribute:
    type = with_parts(type, [_with_closures(part) for part in parts_of(type)])
    return fn.ClosureType(type) if isinstance(type, FunctionType) else type
