"""Carries out the plan: a function per version, a data type per flow set, a switch per call."""

from collections.abc import Iterable, Sequence
from functools import partial

from xdsl.dialects import func
from xdsl.dialects.builtin import FunctionType, StringAttr, SymbolRefAttr, UnitAttr
from xdsl.ir import Attribute, Operation, SSAValue

from ....dialects import ad, adt, agg
from ....dialects.symbols import Symbols
from ....dialects.types import convert_attributes, defined_values
from ....dialects.upstream.func import parameter_names, set_parameter_names
from ....dialects.walking import walk
from ...support.emitter import Emitter, Values, name_value, new_function
from ...support.structure import replace_keeping_names
from ..monomorphize.uses import Types, call, copy_rule, rules_by_function
from .lifting import BindOp
from .plan import Dispatch, FlowSet, Version
from .slots import Slots

_NEVER = "Never"
"""The constructor of a set with no functions. Nothing builds it."""


class Rewriter:
    def __init__(
        self, symbols: Symbols, slots: Slots, captures: dict[func.FuncOp, list[Attribute]]
    ) -> None:
        self._symbols, self._slots, self._captures = symbols, slots, captures
        self._originals = symbols.functions()
        self._functions: dict[Version, func.FuncOp] = {}
        self._types: dict[FlowSet, adt.DataType] = {}
        self._undeclared: list[FlowSet] = []
        self._dispatchers: dict[Dispatch, func.FuncOp] = {}

    def run(self, versions: Sequence[Version]) -> None:
        rules = rules_by_function(self._symbols)
        for op in self._symbols.module.ops:
            if isinstance(op, ad.DeclareOp):
                convert_attributes(op, self._slots.erase)
        for version in reversed(versions):
            self._functions[version] = self._retyped(version)
        self._declare_types()
        for version in versions:
            self._rewrite(version)
            if version.signature and (rule := rules.get(version.function)) is not None:
                names = {mode: self._name(each) for mode, each in version.rules.items()}
                self._symbols.add(copy_rule(rule, self._name(version), names), after=rule)
        kept = set(self._functions.values())
        for function in self._originals:
            if function not in kept:
                for op in filter(None, [rules.get(function), function]):
                    self._symbols.remove(op)

    def _name(self, version: Version) -> str:
        return self._functions[version].sym_name.data

    def _label(self, closures: FlowSet) -> str:
        names = [function.sym_name.data for function in closures.functions]
        return "|".join(names if len(names) < 3 else [names[0], "..."]) or "none"

    def _type(self, closures: FlowSet) -> adt.DataType:
        if closures not in self._types:
            name = self._symbols.fresh_name(f"{self._label(closures)}.closure")
            self._types[closures] = adt.DataType.get(name)
            self._undeclared.append(closures)
        return self._types[closures]

    def _filled(self, types: Iterable[Attribute], sets: Iterable[FlowSet]) -> list[Attribute]:
        fillers = map(self._type, sets)
        return [self._slots.fill(type, fillers) for type in types]

    def _declare_types(self) -> None:
        while self._undeclared:
            closures = self._undeclared.pop()
            constructors = [self._constructor(closures, each) for each in closures.functions]
            name = self._types[closures].symbol.root_reference.data
            declaration = adt.DataOp(name, constructors or [adt.ConstructorAttr(_NEVER)])
            declaration.attributes[adt.CLOSURE] = UnitAttr()
            owner = next(iter(closures.functions), self._symbols.module)
            declaration.location = owner.location
            self._symbols.add(declaration, after=owner)

    def _constructor(self, closures: FlowSet, function: func.FuncOp) -> adt.ConstructorAttr:
        types = self._filled(self._captures.get(function, ()), closures.along(function))
        return adt.ConstructorAttr(function.sym_name.data, map(partial(agg.FieldAttr, ""), types))

    def _retyped(self, version: Version) -> func.FuncOp:
        """The version's function, with data types for closures. Its ops are still to rewrite."""
        source = version.function
        function = source.clone() if version.signature else source
        sets = iter(version.signature)
        signature = source.function_type
        inputs, outputs = (
            self._filled(side, sets) for side in (signature.inputs, signature.outputs)
        )
        function.function_type = FunctionType.from_lists(inputs, outputs)
        callees: dict[Operation, Version | Dispatch] = {}
        for original, op in zip(walk(source), walk(function), strict=True):
            if original in version.callees:
                callees[op] = version.callees[original]
            for old, new in zip(defined_values(original), defined_values(op), strict=True):
                if self._slots.mentions_closure(old.type):
                    (new._type,) = self._filled([old.type], version.values.get(old, ()))
        version.callees = callees
        if version.signature:
            labels = ", ".join(map(self._label, dict.fromkeys(version.signature[:3])))
            name = self._symbols.fresh_name(f"{source.sym_name.data}[{labels}]")
            function.sym_name, function.sym_visibility = StringAttr(name), StringAttr("private")
            self._symbols.add(function, after=source)
        return function

    def _rewrite(self, version: Version) -> None:
        for op in list(walk(self._functions[version])):
            callee = version.callees.get(op)
            if isinstance(op, BindOp):
                name = op.callee.root_reference.data
                replace_keeping_names(
                    op, [Emitter.before(op).construct(op.result.type, name, op.captures)]
                )
            elif isinstance(callee, Version) and callee.signature:
                self._redirect(op, self._functions[callee])
            elif isinstance(callee, Dispatch):
                self._apply(op, callee)

    def _redirect(self, op: Operation, callee: func.FuncOp) -> None:
        if isinstance(op, ad.RequestOp):
            op.callee = SymbolRefAttr(callee.sym_name)
        else:
            emit = Emitter.before(op)
            replace_keeping_names(
                op, call(emit, callee, op.operands, op.result_types, op.attributes)
            )

    def _apply(self, op: Operation, dispatch: Dispatch) -> None:
        emit = Emitter.before(op)
        closure, *arguments = op.operands
        if isinstance(op, ad.RequestOp):
            name = self._dispatcher(dispatch, op).sym_name.data
            arguments = [*op.arguments, closure]
            request = type(op)(name, arguments, op.entries, op.result_types, op.vectors)
            request.attributes = op.attributes
            results = emit.insert(request).results
        elif len(dispatch.closures.functions) == len(dispatch.targets) == 1 and not op.attributes:
            results = self._switch(emit, dispatch, closure, arguments, op.result_types)
        else:
            function = self._dispatcher(dispatch, op)
            results = call(emit, function, [*arguments, closure], op.result_types, op.attributes)
        replace_keeping_names(op, results)

    def _dispatcher(self, dispatch: Dispatch, user: Operation) -> func.FuncOp:
        """A function that calls its last parameter, a closure, on the others."""
        if (function := self._dispatchers.get(dispatch)) is None:
            closures, type = dispatch.closures, dispatch.type
            inputs = self._filled(type.inputs, closures.along("input"))
            outputs = self._filled(type.outputs, closures.along("output"))
            self._declare_types()
            name = self._symbols.fresh_name(f"{self._label(closures)}.apply")
            function = new_function(name, [*inputs, self._type(closures)], outputs, user.location)
            self._dispatchers[dispatch] = self._symbols.add(function)
            *arguments, closure = function.args
            names = _common_names([target.function for target in dispatch.targets], len(arguments))
            set_parameter_names(function, [*names, None])
            for argument, label in zip(arguments, names, strict=True):
                name_value(argument, label)
            emit = Emitter(function.body.block, user.location)
            emit.return_(self._switch(emit, dispatch, closure, arguments, outputs))
        return function

    def _switch(
        self, emit: Emitter, dispatch: Dispatch, closure: SSAValue, arguments: Values, types: Types
    ) -> Values:
        def case(target: Version, *captures: SSAValue) -> Values:
            function = self._functions[target]
            if not function.is_declaration:
                for value, parameter in zip(captures, function.args[len(arguments) :], strict=True):
                    value.name_hint = parameter.name_hint
            return call(emit, function, [*arguments, *captures], types)

        def never() -> Values:
            # No value gets here. A call of the dispatcher itself has the right types.
            return emit.call(self._dispatchers[dispatch], [*arguments, closure])

        targets, functions = dispatch.targets, dispatch.closures.functions
        if not targets:
            return never()
        if len(functions) == 1 and not self._captures.get(functions[0]):
            return case(targets[0])
        cases = {target.function.sym_name.data: partial(case, target) for target in targets}
        default = never if len(targets) < len(functions) else None
        return emit.switch(self._symbols, closure, dict(cases), default)


def _common_names(functions: Sequence[func.FuncOp], count: int) -> list[str | None]:
    """The names of the first `count` parameters, where all the functions agree."""
    rows = [parameter_names(function) for function in functions]
    choices = ({row[position] for row in rows} for position in range(count))
    return [names.pop() if len(names) == 1 else None for names in choices]
