"""Lowers the ops at the top of a module: functions, rules and declarations."""

from collections.abc import Iterable, Iterator

from xdsl.dialects import func
from xdsl.dialects.builtin import ArrayAttr, ModuleOp, StringAttr
from xdsl.ir import Attribute, Block, Operation, Region
from xdsl.rewriter import InsertPoint, Rewriter
from xdsl.traits import Pure

from ...diagnostics import CompileError
from ...dialects import ad, agg, core
from ...dialects.leaves import Leaves, UnsupportedType
from ...dialects.reachability import reachable
from ...dialects.symbols import Symbols, TypeDeclaration, declared_fields, is_private
from ...dialects.types import walk_type
from ...dialects.upstream.func import parameter_names, set_parameter_names
from ...dialects.walking import symbols_named_by
from ..analysis.extrema import name_reductions
from ..source.derive_types.canonical import DERIVES
from ..support.emitter import terminator_of
from ..support.externals import wrap_external
from ..support.source_view import NAMES
from ..support.structure import erase, walk
from .ad import lower_rule
from .lowering import Lowering, cannot_lower
from .names import LeafNames

_PRIVATE = StringAttr("private")


def lower_module(module: ModuleOp) -> None:
    symbols = Symbols(module)
    if _is_lowered(symbols):
        for op in list(walk(module)):
            if isinstance(op, core.RetainOp | core.ReleaseOp):
                erase(op)
        return
    _wrap_named_externals(symbols)
    leaves = Leaves(symbols)
    names = LeafNames(leaves)
    unused = _unused_externals(symbols)
    lowered = {
        op: [] if op in unused else _lower_declaration(op, leaves, names) for op in module.ops
    }
    mentioned = _mentioned_by_signatures(symbols, [op for new in lowered.values() for op in new])
    for old, new in lowered.items():
        if old not in new and old not in mentioned:
            module.body.block.insert_ops_before(new, old)
            module.body.block.erase_op(old, safe_erase=False)


def _is_lowered(symbols: Symbols) -> bool:
    public = [each for each in symbols.functions() if _is_public(each)]
    return bool(public) and all(core.SIGNATURE in each.attributes for each in public)


def _is_public(function: func.FuncOp) -> bool:
    return not function.is_declaration and not is_private(function)


def _unused_externals(symbols: Symbols) -> set[Operation]:
    """What a producer declares whether or not a kernel needs it: `free`, `stderr` or a seed."""
    unused = {
        op
        for op in symbols.module.ops
        if op.name in ("llvm.func", "llvm.mlir.global")
        or (op.dialect_name() != "func" and op.get_attr_or_prop("sym_visibility") == _PRIVATE)
    }
    for op in walk(symbols.module) if unused else ():
        unused.difference_update(map(symbols.lookup, symbols_named_by(op)))
    return unused


def _wrap_named_externals(symbols: Symbols) -> None:
    """Core form has no declarations, and only a call can do without one."""
    if any(each.is_declaration for each in symbols.functions()):
        users = [op for op in walk(symbols.module) if op.name != func.CallOp.name]
        for named in (symbols.lookup(name) for op in users for name in symbols_named_by(op)):
            if isinstance(named, func.FuncOp) and named.is_declaration:
                wrap_external(symbols, named)


def _lower_declaration(op: Operation, leaves: Leaves, names: LeafNames) -> list[Operation]:
    """What takes the place of `op`."""
    try:
        match op:
            case func.FuncOp() if op.is_declaration:
                return []
            case func.FuncOp():
                return [_lower_function(op, leaves, names)]
            case ad.RuleOp():
                return lower_rule(leaves, op)
            case core.RuleOp():
                return [op]
            case _ if isinstance(op, TypeDeclaration) or op.name == "memref.global":
                return []
            case _ if op.get_attr_or_prop("sym_name") is None and op.results:
                raise CompileError(op, f"'{op.name}' must be inside a function")
            case _:
                raise cannot_lower(op)
    except UnsupportedType as error:
        raise CompileError(op, str(error)) from None


def _lower_function(source: func.FuncOp, leaves: Leaves, names: LeafNames) -> func.FuncOp:
    signature = source.function_type
    inputs, outputs = (
        [leaf.type for type in types for leaf in leaves.of(type)]
        for types in (signature.inputs, signature.outputs)
    )
    entry = Block(arg_types=inputs)
    fused = {op for op in walk(source) if op.attributes.pop(core.FUSED, None) is not None}
    lowering = Lowering(leaves, names, entry, source.location, fused)
    results = lowering.inline(source.body, entry.args)
    lowering.location = terminator_of(source.body.block).location
    lowering.return_(results)
    Rewriter.inline_block(lowering.prologue, InsertPoint.at_start(entry))

    function = func.FuncOp(
        source.sym_name.data, (inputs, outputs), Region(entry), source.sym_visibility
    )
    function.location = source.location
    function.attributes = source.attributes.copy()
    spellings = zip(parameter_names(source), source.args, strict=True)
    set_parameter_names(
        function,
        [
            None if suffix or name == argument.name_hint else name
            for name, argument in spellings
            for suffix in names.suffixes(argument.type)
        ],
    )
    if _is_public(source) and core.SIGNATURE not in source.attributes:
        function.attributes[core.SIGNATURE] = signature
        if parameter_names(function) != (given := parameter_names(source)):
            function.attributes[NAMES] = ArrayAttr(StringAttr(name or "") for name in given)
    _erase_unused(function)
    name_reductions(function)
    return function


def _erase_unused(function: func.FuncOp) -> None:
    """Rules load whole elements and compute whole views, of which a part may go unread."""
    for op in reversed(list(walk(function))):
        unused = op.results and all(result.first_use is None for result in op.results)
        if unused and (isinstance(op, core.LoadOp | core.TagOp) or op.has_trait(Pure)):
            erase(op)


def _mentioned_by_signatures(symbols: Symbols, ops: list[Operation]) -> set[Operation]:
    def declarations(types: Iterable[Attribute]) -> Iterator[TypeDeclaration]:
        parts = (part for type in types for part in walk_type(type))
        return (symbols.declaration(part) for part in parts if isinstance(part, agg.NamedType))

    def mentioned_by(op: TypeDeclaration) -> Iterable[Attribute]:
        return filter(None, (op.attributes.get(DERIVES), *(f.type for f in declared_fields(op))))

    signatures = (each.attributes.get(core.SIGNATURE) for op in ops for each in walk(op))
    roots = declarations(filter(None, signatures))
    found = reachable(roots, lambda op: declarations(mentioned_by(op)))
    return set(found)
