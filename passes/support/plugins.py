"""The lowerings and derivative rules that packages register for their ops, and how they are run."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

from xdsl.dialects import scf
from xdsl.dialects.builtin import FunctionType
from xdsl.ir import Attribute, Block, Operation, SSAValue

from ...diagnostics import CompileError, UsageError
from ...dialects import agg
from ...dialects.representations import (
    STRUCTS,
    WRITTEN_TYPES,
    is_foreign,
    keep_written_types,
    represented,
)
from ...dialects.symbols import Symbols, flat_name
from ...dialects.text import DIALECTS
from ...dialects.types import (
    convert_attributes,
    defined_values,
    parts_of,
    per_type,
    walk_type,
    with_parts,
)
from ...dialects.upstream import DIALECTS as UPSTREAM_DIALECTS
from ...dialects.walking import walk
from ..source.derive_types import DerivedTypes
from .emitter import Emitter, Values

_Lowering = TypeVar("_Lowering", bound=Callable[[Any, Any], Values])

Sweep = Callable[..., Sequence[SSAValue | None]]

_BUILT_IN = {*(each.name for each in DIALECTS), *UPSTREAM_DIALECTS, "builtin", "cf", "ub"}

MAX_LOWERING_DEPTH = 64


class ModuleEmitter(Emitter):
    """The `Emitter` that a lowering or a rule gets, which also knows the module's types."""

    def __init__(self, symbols: Symbols, block: Block, op: Operation) -> None:
        super().__init__(block, op.location)
        self.symbols = symbols

    @cached_property
    def derived(self) -> DerivedTypes:
        return DerivedTypes(self.symbols)


class OpRule(NamedTuple):
    jvp: Sweep | None
    vjp: Sweep | None
    writes: Sequence[int] = ()


LOWERINGS: dict[str, Callable[[ModuleEmitter, Any], Values]] = {}

OP_RULES: dict[str, OpRule] = {}


def lowers(kind: type[Operation]) -> Callable[[_Lowering], _Lowering]:
    """Register a function that takes an `Emitter` and an op, and returns the op's results.

    It may emit any op that Tanoak compiles, but no match, closure or request for a derivative.
    A call to a function that the module lacks goes to the C function of that name.
    """

    def register(lowering: _Lowering) -> _Lowering:
        LOWERINGS[kind.name] = lowering
        return lowering

    return register


def register_rule(
    kind: type[Operation],
    *,
    jvp: Sweep | None = None,
    vjp: Sweep | None = None,
    writes: Sequence[int] = (),
) -> None:
    """Give any op its derivative, to every order. A missing function is the other's transpose.

    `jvp(emit, op, *tangents)` takes a tangent per operand, and returns one per result.
    `vjp(emit, op, *seeds)` takes a seed per result, and returns a cotangent per operand. None is
    given for what is not differentiable, and may be returned for zero. For an op with no results,
    the operands at the positions `writes` count as its results.
    """
    require_foreign(kind)
    if jvp is None and vjp is None:
        raise UsageError(f"the rule of '{kind.name}' needs a jvp, a vjp or both")
    OP_RULES[kind.name] = OpRule(jvp, vjp, sorted(writes))


def is_foreign_op(op: Operation | type[Operation]) -> bool:
    return op.dialect_name() not in _BUILT_IN


def require_foreign(kind: type[Operation]) -> None:
    if not is_foreign_op(kind):
        raise UsageError(f"'{kind.name}' is built in; to change its derivative, write an ad.rule")


def lowered_block(symbols: Symbols, op: Operation) -> Block:
    """What the lowering of `op` emits, and then a yield of the results. It is in no region."""
    emit = ModuleEmitter(symbols, block := Block(), op)
    results: Any = LOWERINGS[op.name](emit, op)
    if not (isinstance(results, Sequence) and all(isinstance(r, SSAValue) for r in results)):
        raise _wrong_results(op, "no list")
    emit.insert(scf.YieldOp.create(operands=results))
    if is_foreign_op(op):
        represent_types(symbols, list(block.walk()), WRITTEN_TYPES in op.attributes)
    return block


def trial_lowering(
    symbols: Symbols, op: Operation, convert: Callable[[Attribute], Attribute]
) -> Block:
    """As `lowered_block`, for a copy of `op` at other types, which uses none of its values."""
    copy = op.clone({value: Block(arg_types=[value.type]).args[0] for value in free_uses(op)})
    keep_written_types(copy)
    for value in {*copy.operands, *copy.results}:
        value._type = convert(value.type)
    return lowered_block(symbols, copy)


def free_uses(op: Operation) -> set[SSAValue]:
    """What `op` and the ops inside it use of the values defined outside."""
    inner = {value for each in walk(op) for value in defined_values(each)}
    return {value for each in walk(op) for value in each.operands} - inner


def require_results(op: Operation, results: Values) -> None:
    if (found := [each.type for each in results]) != list(op.result_types):
        raise _wrong_results(op, f"[{', '.join(map(str, found))}]")


def _wrong_results(op: Operation, found: str) -> CompileError:
    wanted = ", ".join(map(str, op.result_types))
    message = f"the lowering of '{op.name}' must return values of types [{wanted}], found {found}"
    hint = "; register_type says how a type is held" * any(map(is_foreign, op.result_types))
    return CompileError(op, message + hint)


def endless_lowering(op: Operation) -> CompileError:
    return CompileError(op, f"the lowering of '{op.name}' leads back to that op without end")


def represent_types(
    symbols: Symbols,
    ops: Sequence[Operation],
    has_represented_operands: bool = False,
    inferred: Mapping[Attribute, Attribute] = {},
) -> None:
    """Replace the types of packages by their representations, and declare any that are structs."""

    @per_type
    def convert(type: Attribute) -> Attribute:
        held = inferred.get(type, type) if inferred else type
        if isinstance(type, FunctionType) and inferred:
            held = with_parts(type, [*map(convert, parts_of(type))])
        if (held := represented(held)) is not type:
            _declare_structs(symbols, held)
        return held

    for op in filter(is_foreign_op, ops):
        types = (*op.operand_types, *op.result_types)
        if has_represented_operands or any(convert(type) is not type for type in types):
            keep_written_types(op)
    for op in ops:
        convert_attributes(op, convert)
        for value in defined_values(op):
            value._type = convert(value.type)


def _declare_structs(symbols: Symbols, type: Attribute) -> None:
    for part in walk_type(type):
        name = flat_name(part.symbol) if isinstance(part, agg.StructType) else ""
        if name in STRUCTS and symbols.lookup(name) is None:
            represent_types(symbols, list(walk(symbols.add(STRUCTS[name].clone()))))
