"""The `llvm` ops on values: arithmetic, constants, aggregates, branches and calls."""

from typing import Any

from xdsl.dialects import arith, cf, func, llvm
from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, FunctionType, MemRefType, TupleType
from xdsl.ir import Attribute, Operation, SSAValue

from .....diagnostics import CompileError, Fault
from .....dialects import agg
from .....dialects.numbers import as_signed, is_number
from .....dialects.upstream.llvm import ANNOTATIONS, INTRINSICS
from .....dialects.upstream.vector import integers
from ....support.emitter import Values
from ..conversion import Unsupported, same_as
from .builder import RULES, Builder
from .memory import C_FUNCTIONS

_ARITH = {
    **{f"f{name}": f"{name}f" for name in ("add", "sub", "mul", "div", "rem", "neg", "cmp")},
    **{name: f"{name}i" for name in ("add", "sub", "mul", "and", "or", "xor", "shl", "trunc")},
    **{f"{sign}{name}": f"{name}{sign}i" for sign in "su" for name in ("div", "rem")},
    **{name: name for name in ("sitofp", "uitofp", "fptosi", "fptoui", "select")},
    "ashr": "shrsi",
    "lshr": "shrui",
    "sext": "extsi",
    "zext": "extui",
    "fpext": "extf",
    "fptrunc": "truncf",
}

RULES.update({f"llvm.{name}": same_as(f"arith.{same}") for name, same in _ARITH.items()})
RULES.update({f"llvm.intr.{name}": same_as(same) for name, same in INTRINSICS.items()})
RULES.update({kind.name: lambda b, op: () for kind in ANNOTATIONS})
RULES.update(dict.fromkeys(("llvm.freeze", "llvm.addrspacecast"), lambda b, op: op.operands))


@RULES.of("llvm.icmp")
def _compare(b: Builder, op: Operation) -> Values:
    if isinstance(op.operands[0].type, MemRefType):
        raise Unsupported("cannot compare pointers")
    return same_as("arith.cmpi")(b, op)


@RULES.of("llvm.bitcast")
def _bitcast(b: Builder, op: Operation) -> Values:
    (source,), (target,) = op.operand_types, op.result_types
    if source != target and not (is_number(source) and is_number(target)):
        raise Unsupported(f"cannot convert {source} to {target}")
    return op.operands if source == target else same_as("arith.bitcast")(b, op)


@RULES.of("llvm.mlir.undef", "llvm.mlir.poison", "llvm.mlir.zero")
def _zero(b: Builder, op: Operation) -> Values:
    return [b.zero(op.results[0].type)]


@RULES.of("llvm.mlir.constant")
def _constant(b: Builder, op: llvm.ConstantOp) -> Values:
    value: Any = op.value
    if op.result.type == value.type:
        return [b.value(arith.ConstantOp(value))]
    is_table = isinstance(op.value, DenseIntOrFPElementsAttr)
    numbers = iter(value.iter_values() if is_table else [value.value.data])

    def build(type: Attribute) -> SSAValue:
        if isinstance(type, TupleType):
            return b.make(type, [build(member) for member in type.types])
        if not is_number(type) or (number := next(numbers, None)) is None:
            raise Unsupported(f"cannot make a value of type {op.result.type} from {value}")
        return b.constant(number if isinstance(number, float) else as_signed(number, type), type)

    return [build(op.result.type)]


@RULES.of("llvm.extractvalue")
def _extract(b: Builder, op: llvm.ExtractValueOp) -> Values:
    value = op.container
    for position in integers(op.position):
        value = b.get(b.symbols, value, position)
    return [value]


@RULES.of("llvm.insertvalue")
def _insert(b: Builder, op: llvm.InsertValueOp) -> Values:
    def with_member(aggregate: SSAValue, position: int, *deeper: int) -> SSAValue:
        member = with_member(b.get(b.symbols, aggregate, position), *deeper) if deeper else op.value
        return b.value(agg.WithOp(aggregate, position, member))

    return [with_member(op.container, *integers(op.position))]


_BRANCHES: dict[str, type[Operation]] = {
    "llvm.br": cf.BranchOp,
    "llvm.cond_br": cf.ConditionalBranchOp,
    "llvm.switch": cf.SwitchOp,
    "llvm.return": func.ReturnOp,
}


@RULES.of(*_BRANCHES)
def _branch(b: Builder, op: Operation) -> Values:
    kind: Any = _BRANCHES[op.name]
    known = kind.get_irdl_definition().properties
    properties = {key: value for key, value in op.properties.items() if key in known}
    b.insert(kind.create(operands=op.operands, successors=op.successors, properties=properties))
    return ()


@RULES.of("llvm.intr.trap")
def _trap(b: Builder, op: Operation) -> Values:
    b.check(b.boolean(False), Fault.ASSERTION, "a trap was reached")
    return ()


@RULES.of("llvm.unreachable")
def _unreachable(b: Builder, op: Operation) -> Values:
    function = op.parent_op()
    if not isinstance(function, func.FuncOp):
        raise CompileError(op, f"'{op.name}' must end a block of a function")
    b.check(b.boolean(False), Fault.ASSERTION, "unreachable code was reached")
    b.return_([b.zero(type) for type in function.function_type.outputs])
    return ()


@RULES.of("llvm.call")
def _call(b: Builder, op: llvm.CallOp) -> Values:
    if op.callee is None:
        raise Unsupported("cannot call through a pointer")
    if isinstance(callee := b.symbols.lookup(op.callee), func.FuncOp):
        if callee.function_type != FunctionType.from_lists(op.operand_types, op.result_types):
            raise Unsupported(f"does not fit the signature of {op.callee}")
        return b.call(callee, op.operands)
    if (rule := C_FUNCTIONS.get(op.callee.root_reference.data)) is None:
        raise Unsupported(
            f"cannot call {op.callee}, which has no body and does not take only numbers"
        )
    return rule(b, op)
