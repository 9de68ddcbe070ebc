"""Gives an op its registered derivative rule, by outlining it into a function with an `ad.rule`.

A rule may emit ops that have rules, its own included. Those are outlined in turn, and alike ones
share a function, so a rule that leads back to its op serves every order.
"""

from collections import deque
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import ArrayAttr, ModuleOp, SymbolRefAttr, TensorType, UnitAttr
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint

from ....diagnostics import CompileError, Fault, with_deep_stack
from ....dialects import ad
from ....dialects.numbers import scalar_of
from ....dialects.representations import WRITTEN_TYPES, represented
from ....dialects.symbols import Symbols, flat_name
from ....dialects.traits import Elementwise
from ....dialects.types import type_variables
from ....dialects.walking import walk
from ...differentiate.partials import CUSTOM_RULES
from ...lower_to_core.lowering import is_on_numbers
from ...manager import When
from ...pipeline import CHECKED
from ...support.emitter import Emitter, Values, new_function, terminator_of
from ...support.plugins import (
    LOWERINGS,
    MAX_LOWERING_DEPTH,
    OP_RULES,
    ModuleEmitter,
    OpRule,
    Sweep,
    endless_lowering,
    free_uses,
    is_foreign_op,
    lowered_block,
    represent_types,
    require_results,
    trial_lowering,
)
from ...support.structure import body_ops, erase, replace_keeping_names, splice
from ..derive_types import DerivedTypes
from ..monomorphize.uses import call

_OUTLINED = "ad.outlined"
"""Marks an op that is the body of the function that has its rule."""

_MAX_ORDER = 8
"""How far rules are followed that lead to ever new ops, as that of the nth Bessel function does."""


def _has_generic_use(module: ModuleOp) -> bool:
    functions = (op for op in module.ops if isinstance(op, func.FuncOp)) if OP_RULES else ()
    generic = (each for each in functions if type_variables(each.function_type))
    return any(is_foreign_op(op) for function in generic for op in walk(function))


@dataclass(frozen=True)
class OutlineForeignOps(ModulePass):
    """Replaces each op that has a registered `jvp` or `vjp` by a call with an `ad.rule`.

    An op whose lowering leads to such an op is lowered first.
    """

    name = "outline-foreign-ops"
    needs = (*CHECKED, When(_has_generic_use, ["monomorphize"]))

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if OP_RULES or CUSTOM_RULES:
            _Outliner(Symbols(op)).run()


class _Outliner:
    def __init__(self, symbols: Symbols) -> None:
        self.symbols, self.derived = symbols, DerivedTypes(symbols)
        self._functions: dict[Hashable, func.FuncOp] = {}
        self._pending = deque((op, 0) for op in reversed(list(walk(symbols.module))))
        """Each op to look at, with the number of rules and lowerings that led to it."""

    @with_deep_stack
    def run(self) -> None:
        while self._pending:
            op, order = self._pending.popleft()
            if op.name in OP_RULES:
                if _OUTLINED not in op.attributes:
                    self._outline(op, order)
            elif op.name in CUSTOM_RULES:
                _require_scalars(op)
            elif OP_RULES and self._leads_to_rule(op, set()):
                self._lower(op, order)

    def _adopt(self, ops: Iterable[Operation], order: int) -> None:
        """Take in what a package has emitted."""
        for op in (inner for outer in ops for inner in walk(outer)):
            self._pending.append((op, order))
            if isinstance(op, func.CallOp) and self.symbols.lookup(op.callee) is None:
                self.symbols.add(_declaration_for(op))

    def _leads_to_rule(self, op: Operation, seen: set[str]) -> bool:
        if op.name in OP_RULES:
            return True
        is_lowered = op.name in LOWERINGS and is_foreign_op(op) and op.name not in CUSTOM_RULES
        if op.name in seen or not is_lowered:
            return False
        seen.add(op.name)
        convert = scalar_of if _is_mapped(op) else lambda type: type
        block = trial_lowering(self.symbols, op, convert)
        return any(self._leads_to_rule(each, seen) for each in block.walk())

    def _lower(self, op: Operation, order: int) -> None:
        if _is_mapped(op):
            problem = "is lowered by element to an op that has a rule, so it needs one of its own"
            raise CompileError(op, f"'{op.name}' {problem}")
        if order > MAX_LOWERING_DEPTH:
            raise endless_lowering(op)
        block = lowered_block(self.symbols, op)
        require_results(op, terminator_of(block).operands)
        self._adopt(body_ops(block), order + 1)
        replace_keeping_names(op, splice(block, (), op))
        block.drop_all_references()

    def _outline(self, op: Operation, order: int) -> None:
        rule = OP_RULES[op.name]
        if not op.results and not rule.writes:
            raise CompileError(op, f"'{op.name}' has no result, so its rule needs 'writes'")
        if free_uses(op) != set(op.operands):
            raise CompileError(op, f"'{op.name}' has a rule, so it can use only its operands")
        sides = op.operands, _outputs(op, rule)
        if not all(map(self._differentiable, sides)):
            return
        attributes = (*op.properties.items(),), (*op.attributes.items(),), op.location
        key = op if op.regions else (op.name, attributes, op.operand_types, op.result_types)
        if key not in self._functions:
            self._functions[key] = self._define(op, rule, order)
        emit = Emitter.before(op)
        replace_keeping_names(op, call(emit, self._functions[key], op.operands, op.result_types))

    def _define(self, op: Operation, rule: OpRule, order: int) -> func.FuncOp:
        function, emit, copy = self._start(op.name, op, ())
        copy.attributes[_OUTLINED] = UnitAttr()
        self._finish(function, emit, copy.results)
        if order >= _MAX_ORDER:
            rule = rule._replace(jvp=None, vjp=_refuse)
        jvp = rule.jvp and self._jvp(op, rule, rule.jvp)
        vjp = rule.vjp and self._vjp(op, rule, rule.vjp)
        for half in filter(None, (jvp, vjp)):
            represent_types(self.symbols, list(walk(half)), WRITTEN_TYPES in op.attributes)
            self._adopt([half], order + 1)
        halves = (each and SymbolRefAttr(each.sym_name) for each in (jvp, vjp))
        self.symbols.add(
            ad.RuleOp(SymbolRefAttr(function.sym_name), *halves)
        ).location = op.location
        return function

    def _jvp(self, op: Operation, rule: OpRule, sweep: Sweep) -> func.FuncOp:
        function, emit, copy = self._start(f"{op.name}.jvp", op, op.operands)
        # The rule of an op that writes its operands sees them as they were.
        with emit.at(InsertPoint.before(copy) if not op.results else emit.point):
            tangents = self._run(sweep, "jvp", emit, copy, copy.operands, _outputs(copy, rule))
        return self._finish(function, emit, [*copy.results, *tangents])

    def _vjp(self, op: Operation, rule: OpRule, sweep: Sweep) -> func.FuncOp:
        function, emit, copy = self._start(f"{op.name}.vjp", op, _outputs(op, rule))
        cotangents = self._run(sweep, "vjp", emit, copy, _outputs(copy, rule), copy.operands)
        self._finish(function, emit, cotangents)
        if all(result.first_use is None for result in copy.results):
            erase(copy)
        return function

    def _start(
        self, name: str, op: Operation, varied: Values
    ) -> tuple[func.FuncOp, ModuleEmitter, Operation]:
        """A function of the operands and of the tangents of `varied`, that runs a copy of `op`."""
        inputs = [*map(self.derived.normal, op.operand_types)]
        tangents = [self.derived.tangent(each.type) for each in self._differentiable(varied)]
        function = new_function(self.symbols.fresh_name(name), inputs + tangents, [], op.location)
        emit = ModuleEmitter(self.symbols, function.body.block, op)
        emit.derived = self.derived
        copy = emit.insert(op.clone(dict(zip(op.operands, function.args, strict=False))))
        copy.operands = function.args[: len(inputs)]
        for result in copy.results:
            result._type = self.derived.normal(result.type)
        return function, emit, copy

    def _finish(self, function: func.FuncOp, emit: Emitter, results: Values) -> func.FuncOp:
        emit.return_(results)
        function.update_function_type()
        return self.symbols.add(function)

    def _run(
        self, sweep: Sweep, mode: str, emit: Emitter, op: Operation, given: Values, wanted: Values
    ) -> Values:
        """A package's function has a place for every value, differentiable or not."""
        varies = self.derived.is_differentiable
        vectors = iter(emit.point.block.args[len(op.operands) :])
        found = sweep(emit, op, *(next(vectors) if varies(each.type) else None for each in given))
        what = f"the {mode} of '{op.name}'"
        if not isinstance(found, Sequence) or len(found) != len(wanted):
            raise CompileError(op, f"{what} must return a list of {len(wanted)}")
        results: list[SSAValue] = []
        for position, (value, vector) in enumerate(zip(wanted, found, strict=True)):
            if varies(value.type):
                type = self.derived.tangent(value.type)
                results.append(vector := vector or emit.value(ad.ZeroOp(value, type)))
                if not self.derived.equal(represented(vector.type), type):
                    message = f"item {position} of {what}: expected {type}, found {vector.type}"
                    raise CompileError(op, message)
        return results

    def _differentiable(self, values: Values) -> Values:
        return [each for each in values if self.derived.is_differentiable(each.type)]


def _outputs(op: Operation, rule: OpRule) -> Values:
    return op.results or [op.operands[position] for position in rule.writes]


def _is_mapped(op: Operation) -> bool:
    is_on_tensors = any(isinstance(type, TensorType) for type in op.operand_types)
    return is_on_tensors and op.has_trait(Elementwise)


def _require_scalars(op: Operation) -> None:
    if not (op.has_trait(Elementwise) or is_on_numbers(op)):
        problem = "has partials, which are for numbers; make it Elementwise, or use register_rule"
        raise CompileError(op, f"'{op.name}' {problem}")


def _refuse(emit: Emitter, op: Operation, *_: SSAValue | None) -> list[None]:
    message = f"the rules that lead to '{op.name}' serve only {_MAX_ORDER} orders of derivatives"
    emit.check(emit.boolean(False), Fault.VALUE, message)
    return [None] * len(op.operands)


def _declaration_for(call: func.CallOp) -> func.FuncOp:
    """Source IR must declare the C functions that it calls."""
    name, attributes = flat_name(call.callee), call.attributes
    declaration = func.FuncOp.external(name, call.operand_types, call.result_types)
    if isinstance(parameters := attributes.pop("arg_attrs", None), ArrayAttr):
        declaration.properties["arg_attrs"] = parameters
    declaration.attributes |= attributes
    declaration.location = call.location
    return declaration
