"""The typing rules of structs, tuples and data types."""

from xdsl.dialects.builtin import TupleType, i1
from xdsl.ir import Attribute, Operation

from ....diagnostics import CompileError, Note
from ....dialects import adt, agg
from ...support.members import declaration_notes, find_constructor, find_field
from ..lower_match.clauses import Clause, ClauseReader
from .checker import Checker
from .usefulness import check_coverage


def _aggregate(checker: Checker, op: Operation, written: Attribute) -> Attribute:
    type = checker.normal(written)
    if not isinstance(type, agg.StructType | TupleType):
        hint = "; use adt.make and adt.match" if isinstance(type, adt.DataType) else ""
        raise CompileError(op, f"{op.name}: expected a struct or tuple, found {written}{hint}")
    return type


def data_type(checker: Checker, op: Operation, written: Attribute) -> Attribute:
    type = checker.normal(written)
    if not isinstance(type, adt.DataType):
        raise CompileError(op, f"{op.name}: expected a data type, found {written}")
    return type


def _make_aggregate(checker: Checker, op: agg.MakeOp) -> None:
    type = _aggregate(checker, op, op.result.type)
    fields = checker.symbols.fields(type)
    notes = declaration_notes(checker.symbols, type)
    if isinstance(type, TupleType) or len(fields) != len(op.fields):
        types = [field.type for field in fields]
        checker.expect_all(op, "field", str(op.result.type), types, op.operand_types, *notes)
        return
    for field, found in zip(fields, op.operand_types, strict=True):
        checker.expect(op, f"field {field.label.data!r}", field.type, found, *notes)


def _access(checker: Checker, op: agg.GetOp | agg.WithOp) -> None:
    type = _aggregate(checker, op, op.aggregate.type)
    field = checker.symbols.fields(type)[find_field(checker.symbols, type, op.key, op)]
    found = op.value.type if isinstance(op, agg.WithOp) else op.result.type
    notes = declaration_notes(checker.symbols, type)
    checker.expect(op, f"field {op.key!r}", field.type, found, *notes)


def expect_fields(
    checker: Checker, op: Operation, type: Attribute, name: str, found: tuple[Attribute, ...]
) -> None:
    """`found` must be the field types of a constructor of `type`."""
    expected = find_constructor(checker.symbols, type, name, op).types
    notes = declaration_notes(checker.symbols, type)
    checker.expect_all(op, "field", f"constructor '{name}'", expected, found, *notes)


def _construct(checker: Checker, op: adt.MakeOp) -> None:
    type = data_type(checker, op, op.result.type)
    expect_fields(checker, op, type, op.constructor.data, tuple(op.operand_types))


def _switch(checker: Checker, op: adt.SwitchOp) -> None:
    type = data_type(checker, op, op.scrutinee.type)
    for name, body in op.cases:
        expect_fields(checker, op, type, name, tuple(body.block.arg_types))
    if op.default is None:
        covered = {name for name, _ in op.cases}
        labels = (each.label.data for each in checker.symbols.constructors(type))
        if missed := [label for label in labels if label not in covered]:
            message = f"adt.switch has no default and no case for {', '.join(missed)}"
            checker.report(op, message, *declaration_notes(checker.symbols, type))


def _match(checker: Checker, op: adt.MatchOp) -> None:
    reader = ClauseReader(op, checker.symbols, checker.normal)
    clauses: list[Clause] = []
    for arm in range(len(reader.arms)):
        try:
            clauses.append(reader.read(arm))
        except CompileError as error:
            checker.errors += error.diagnostics
    if len(clauses) == len(reader.arms):
        check_coverage(reader, clauses)


def _yield(checker: Checker, op: adt.YieldOp) -> None:
    parent, region = op.parent_op(), op.parent_region()
    assert parent is not None
    if isinstance(parent, adt.MatchOp) and any(region is guard for guard in parent.regions[::2]):
        checker.expect_all(op, "result", "a guard", [i1], op.operand_types)
    else:
        note = Note(parent, "the results are declared here")
        checker.expect_all(op, "result", parent.name, parent.result_types, op.operand_types, note)


RULES = {
    "agg.make": _make_aggregate,
    "agg.get": _access,
    "agg.with": _access,
    "adt.make": _construct,
    "adt.switch": _switch,
    "adt.match": _match,
    "adt.yield": _yield,
}
