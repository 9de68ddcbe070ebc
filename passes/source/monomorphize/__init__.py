"""Specialises generic functions.

First every instance that the other functions lead to is found, from signatures alone, so that a
refusal costs little. Then each is copied with its types filled in, and its users are pointed at it.
"""

from dataclasses import dataclass
from textwrap import shorten

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import ModuleOp, StringAttr, SymbolRefAttr
from xdsl.ir import Attribute, Operation
from xdsl.passes import ModulePass

from ....diagnostics import CompileError, Note, with_deep_stack
from ....dialects import ad, fn
from ....dialects.symbols import Symbols
from ....dialects.types import (
    is_derived,
    substitute,
    type_variables,
    walk_type,
)
from ....dialects.walking import walk
from ...manager import When
from ...pipeline import CHECKED
from ...support.emitter import Emitter
from ...support.structure import replace_keeping_names
from ...support.type_arguments import infer
from ..derive_types import DerivedTypes, located
from ..derive_types.derived import short_name
from . import uses
from .copies import specialized
from .dropped import has_match_that_may_lose_members
from .floats import float_variables, require_floats
from .growth import Instance, Instances, refuse_growing_types
from .uses import Types

_MAX_NAME = 100

_Bindings = dict[str, Attribute]


@dataclass(frozen=True)
class Monomorphize(ModulePass):
    """Replaces each generic function by a copy per type arguments in use, such as `@"map<f64>"`.

    Every `fn.call` becomes a `func.call`. Generic type declarations stay.
    """

    name = "monomorphize"
    needs = (*CHECKED, When(has_match_that_may_lose_members, ["lower-match"]))
    specializes = True

    @with_deep_stack
    def apply(self, ctx: Context, op: ModuleOp) -> None:
        refuse_growing_types(Symbols(op))
        _Monomorphizer(Symbols(op)).run()


def refuse_growing_functions(symbols: Symbols) -> None:
    """Raise what `monomorphize` would, if a well-typed module needs too many instances."""
    if any(type_variables(each.function_type) for each in symbols.functions()):
        _Monomorphizer(symbols).find_instances()


class _Monomorphizer:
    def __init__(self, symbols: Symbols) -> None:
        self.symbols = symbols
        self.derived = DerivedTypes(symbols)
        functions = symbols.functions()
        self.variables = {each: type_variables(each.function_type) for each in functions}
        self.floats = float_variables(symbols)
        self.rules = uses.rules_by_function(symbols)
        self.users = {each: self._users_in(each) for each in functions}
        self.instances = Instances(len(functions) + sum(map(len, self.users.values())))
        self.callees: dict[Instance, list[Instance]] = {}
        """What each user in an instance names."""
        self.rule_instances: dict[Instance, dict[str, Instance]] = {}

    def find_instances(self) -> None:
        for function, variables in reversed(self.variables.items()):
            if not variables:
                self.instances.get(function, (), None, function)
        for instance in self.instances.unexplored():
            self._explore(instance)

    def run(self) -> None:
        self.find_instances()
        copies = {instance: self._copy(instance) for instance in self.instances}
        self.derived.withdraw()
        for instance, copy in reversed(copies.items()):
            if instance.arguments:
                self.symbols.add(copy, after=instance.declaration)
        for instance, copy in copies.items():
            self._redirect(instance, copy, copies)
        for function, variables in self.variables.items():
            for op in filter(None, [self.rules.get(function), function if variables else None]):
                self.symbols.remove(op)

    def _users_in(self, function: func.FuncOp) -> list[Operation]:
        """The ops that name a generic function, and every `fn.call`."""
        return [
            op
            for op in walk(function)
            if (callee := uses.callee_of(op)) is not None
            and (isinstance(op, fn.CallOp) or self.variables[self.symbols.function(callee)])
        ]

    def _bindings(self, instance: Instance) -> tuple[func.FuncOp, _Bindings]:
        function = instance.declaration
        assert isinstance(function, func.FuncOp)
        return function, dict(zip(self.variables[function], instance.arguments, strict=True))

    def _explore(self, instance: Instance) -> None:
        function, bindings = self._bindings(instance)

        def use(callee: func.FuncOp, inputs: Types, outputs: Types, user: Operation) -> Instance:
            signature = callee.function_type
            found: _Bindings = {}
            for declared, types in ((signature.outputs, outputs), (signature.inputs, inputs)):
                spelt = [self._spelling(substitute(type, bindings), user) for type in types]
                found |= infer(declared.data, spelt, self.derived.spelling)
            return self.instances.get(callee, self._arguments(callee, found, user), instance, user)

        self.callees[instance] = []
        for op in self.users[function]:
            callee = self.symbols.function(uses.callee_of(op) or "")
            self.callees[instance].append(use(callee, *uses.types_at(op, callee), op))
        if (rule := self.rules.get(function)) is not None and self._needs_rule(instance):
            inputs, outputs = function.function_type.inputs, function.function_type.outputs
            self.rule_instances[instance] = {
                mode: use(callee, inputs.data, outputs.data if mode == "jvp" else (), rule)
                for mode, callee in uses.rule_functions(rule, self.symbols).items()
            }

    def _needs_rule(self, instance: Instance) -> bool:
        """An instance whose parameters or results have nothing to differentiate does not."""
        function, bindings = self._bindings(instance)
        sides = function.function_type.inputs, function.function_type.outputs
        return not bindings or all(
            any(self.derived.is_differentiable(substitute(type, bindings)) for type in side)
            for side in sides
        )

    def _arguments(
        self, callee: func.FuncOp, found: _Bindings, user: Operation
    ) -> tuple[Attribute, ...]:
        for name in self.variables[callee]:
            if name not in found:
                message = f"cannot infer type argument '{name}' of @{callee.sym_name.data}"
                raise CompileError(user, message, Note(callee, "declared here"))
            if callee.is_declaration:
                message = f"@{callee.sym_name.data} has no body, so it cannot be generic"
                raise CompileError(user, message, Note(callee, "declared here"))
        require_floats(user, callee, self.floats.get(callee, {}), found)
        return tuple(found[name] for name in self.variables[callee])

    def _spelling(self, type: Attribute, user: Operation) -> Attribute:
        """`type` spelt as all that are equal to it: `List<f64>` for `tangent<List<f64>>`."""
        with located(user):
            return self.derived.spelling(type) if any(map(is_derived, walk_type(type))) else type

    def _copy(self, instance: Instance) -> func.FuncOp:
        function, bindings = self._bindings(instance)
        if not bindings:
            return function
        copy = specialized(function, bindings, self.derived)
        listed = shorten(", ".join(map(short_name, instance.arguments)), _MAX_NAME)
        copy.sym_name = StringAttr(self.symbols.fresh_name(f"{function.sym_name.data}<{listed}>"))
        copy.sym_visibility = StringAttr("private")
        return copy

    def _redirect(
        self, instance: Instance, copy: func.FuncOp, copies: dict[Instance, func.FuncOp]
    ) -> None:
        function, bindings = self._bindings(instance)
        users = self._users_in(copy) if bindings else self.users[function]
        for op, used in zip(users, self.callees[instance], strict=True):
            callee = copies[used]
            if isinstance(op, fn.RefOp | ad.RequestOp):
                key = "target" if isinstance(op, fn.RefOp) else "callee"
                op.properties[key] = SymbolRefAttr(callee.sym_name)
            else:
                emit = Emitter.before(op)
                results = uses.call(emit, callee, op.operands, op.result_types, op.attributes)
                replace_keeping_names(op, results)
        if (modes := self.rule_instances.get(instance)) is not None:
            rule = self.rules[function]
            names = {mode: copies[each].sym_name.data for mode, each in modes.items()}
            self.symbols.add(uses.copy_rule(rule, copy.sym_name.data, names), after=rule)
