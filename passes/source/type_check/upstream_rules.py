"""The rules of MLIR's own ops that xDSL's verifiers leave out."""

from collections.abc import Sequence

from xdsl.dialects import arith, cf, memref, scf, tensor
from xdsl.dialects.builtin import (
    ContainerType,
    DenseIntOrFPElementsAttr,
    MemRefType,
    ShapedType,
    TensorType,
)
from xdsl.ir import Attribute, Block, Operation, SSAValue

from ....diagnostics import CompileError, Note
from ....dialects.numbers import width_of
from ....dialects.stand_ins import STAND_INS
from ....dialects.symbols import flat_name
from ...support.members import counted
from .checker import Checker, declared_here


def _jump(checker: Checker, op: Operation, target: Block, values: Sequence[SSAValue]) -> None:
    name = f"block ^{target.name_hint}" if target.name_hint else "the target block"
    found = [value.type for value in values]
    note = Note(target.first_op, "the block starts here")
    checker.expect_all(op, "argument", name, target.arg_types, found, note, exact=True)


def _branch(checker: Checker, op: cf.BranchOp) -> None:
    _jump(checker, op, op.successor, op.arguments)


def _conditional_branch(checker: Checker, op: cf.ConditionalBranchOp) -> None:
    _jump(checker, op, op.then_block, op.then_arguments)
    _jump(checker, op, op.else_block, op.else_arguments)


def _switch(checker: Checker, op: cf.SwitchOp) -> None:
    _jump(checker, op, op.default_block, op.default_operands)
    for target, values in zip(op.case_blocks, op.case_operand, strict=False):
        _jump(checker, op, target, values)


def _if(checker: Checker, op: scf.IfOp) -> None:
    if op.results and not op.false_region.blocks:
        checker.report(op, "an scf.if with results needs an else region")
    _take_no_arguments(checker, op)


def _take_no_arguments(checker: Checker, op: Operation) -> None:
    if any(region.first_block and region.first_block.args for region in op.regions):
        checker.report(op, f"the regions of {op.name} take no arguments")


def _while(checker: Checker, op: scf.WhileOp) -> None:
    if [len(region.blocks) for region in op.regions] != [1, 1]:
        raise CompileError(op, "each region of scf.while must be one block")
    for block, terminator, expected, name in (
        (op.before_region.block, scf.ConditionOp, op.operand_types, "the first region"),
        (op.after_region.block, scf.YieldOp, op.result_types, "the second region"),
    ):
        checker.expect_all(op, "argument", name, expected, block.arg_types, exact=True)
        if not isinstance(block.last_op, terminator):
            checker.report(op, f"{name} of scf.while must end in {terminator.name}")


def _gives(
    checker: Checker, op: Operation, expected: Sequence[Attribute], found: Sequence[Attribute]
) -> None:
    parent = _parent(op)
    note = Note(parent, "the results are declared here")
    checker.expect_all(op, "result", parent.name, expected, found, note, exact=True)


def _yield(checker: Checker, op: Operation) -> None:
    parent = _parent(op)
    if isinstance(parent, scf.WhileOp):
        _gives(checker, op, parent.operand_types, op.operand_types)
    elif parent.dialect_name() == op.dialect_name():
        _gives(checker, op, parent.result_types, op.operand_types)
    elif parent.dialect_name() in ("func", "fn", "adt", "scf", "affine", "linalg", "tensor"):
        checker.report(op, f"{op.name} cannot end a region of {parent.name}")


def _condition(checker: Checker, op: scf.ConditionOp) -> None:
    _gives(checker, op, _parent(op).result_types, op.operand_types[1:])


def _linalg_yield(checker: Checker, op: Operation) -> None:
    parent = _parent(op)
    if parent.name == "linalg.generic":
        outputs = parent.outputs  # pyright: ignore[reportAttributeAccessIssue]
        _gives(checker, op, [_element_type(output.type) for output in outputs], op.operand_types)
    elif parent.dialect_name() != "linalg":
        checker.report(op, f"{op.name} cannot end a region of {parent.name}")


def _element(
    checker: Checker, op: Operation, array: SSAValue, indices: Sequence[SSAValue], value: SSAValue
) -> None:
    if isinstance(array.type, ShapedType) and (rank := array.type.get_num_dims()) != len(indices):
        wanted = f"{rank} {'index' if rank == 1 else 'indices'}"
        checker.report(op, f"{array.type}: expected {wanted}, found {len(indices)}")
    what = f"an element of {array.type}"
    checker.expect(op, what, _element_type(array.type), value.type, exact=True)


def _extract(checker: Checker, op: tensor.ExtractOp) -> None:
    _element(checker, op, op.tensor, op.indices, op.result)


def _insert(checker: Checker, op: tensor.InsertOp) -> None:
    _element(checker, op, op.dest, op.indices, op.scalar)
    checker.expect(op, "the result", op.dest.type, op.result.type, exact=True)


def _from_elements(checker: Checker, op: Operation) -> None:
    type = op.results[0].type
    if not isinstance(type, TensorType) or not type.has_static_shape():
        raise CompileError(op, f"{op.name}: expected a tensor of static shape, found {type}")
    if (size := type.element_count()) != len(op.operands):
        raise CompileError(
            op, f"{type}: expected {counted(size, 'element')}, found {len(op.operands)}"
        )
    for found in dict.fromkeys(op.operand_types):
        checker.expect(op, f"an element of {type}", type.element_type, found, exact=True)


def _get_global(checker: Checker, op: memref.GetGlobalOp) -> None:
    declaration = checker.symbols.lookup(op.name_)
    if not isinstance(declaration, memref.GlobalOp):
        raise CompileError(op, f"unknown memref.global @{flat_name(op.name_)}")
    if declaration not in checker.malformed:
        note = declared_here(declaration)
        checker.expect(op, "the result", declaration.type, op.memref.type, note, exact=True)


def _global(checker: Checker, op: memref.GlobalOp) -> None:
    table = op.properties.get("initial_value")
    if isinstance(table, DenseIntOrFPElementsAttr) and isinstance(op.type, MemRefType):
        wanted = TensorType(op.type.element_type, op.type.shape)
        checker.expect(op, "the initial value", wanted, table.type, exact=True)


def _resize(checker: Checker, op: Operation) -> None:
    source, target = (_element_type(each.type) for each in (*op.operands, *op.results))
    if source in STAND_INS or target in STAND_INS:
        return  # Either op converts to or from a float variable.
    growth = width_of(target) - width_of(source)
    is_extension = op.name.startswith("arith.ext")
    if (growth if is_extension else -growth) <= 0:
        checker.report(op, f"{op.name}: {target} is not {'wider' if is_extension else 'narrower'}")


def _comparison(checker: Checker, op: arith.CmpiOp | arith.CmpfOp) -> None:
    is_float = isinstance(op, arith.CmpfOp)
    known = arith.CMPF_COMPARISON_OPERATIONS if is_float else arith.CMPI_COMPARISON_OPERATIONS
    if not 0 <= op.predicate.value.data < len(known):
        checker.report(op, f"{op.name} has no predicate {op.predicate.value.data}")


def _element_type(type: Attribute) -> Attribute:
    return type.get_element_type() if isinstance(type, ContainerType) else type


def _parent(op: Operation) -> Operation:
    parent = op.parent_op()
    assert parent is not None
    return parent


RULES = {
    "arith.cmpf": _comparison,
    "arith.cmpi": _comparison,
    "arith.extf": _resize,
    "arith.truncf": _resize,
    "cf.br": _branch,
    "cf.cond_br": _conditional_branch,
    "cf.switch": _switch,
    "scf.if": _if,
    "scf.index_switch": _take_no_arguments,
    "scf.execute_region": _take_no_arguments,
    "scf.while": _while,
    "scf.yield": _yield,
    "scf.condition": _condition,
    "affine.yield": _yield,
    "linalg.yield": _linalg_yield,
    "tensor.extract": _extract,
    "tensor.insert": _insert,
    "tensor.from_elements": _from_elements,
    "memref.global": _global,
    "memref.get_global": _get_global,
}
