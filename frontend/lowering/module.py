"""Writes the functions that the entry reaches, and passes each the outer values that it needs."""

from collections.abc import Callable, Hashable
from functools import cache

from xdsl.dialects import func
from xdsl.dialects.builtin import SymbolRefAttr, UnitAttr
from xdsl.ir import Attribute, SSAValue

from ...diagnostics import file_location
from ...dialects import ad, agg, core
from ...dialects.upstream.func import set_parameter_names
from ...passes.support.emitter import Values, new_function
from ..references import ORIGIN_COUNTER, PerCall, Reference
from ..representation import Representation
from ..tree import Counter, Instance
from ..types import List, Type
from .analysis import Uses
from .control import FunctionLowering
from .origins import Origins
from .writer import Writer

Inputs = dict[Reference, Type]


def lower(entry: Instance, representation: Representation, checked: Inputs) -> tuple[str, Inputs]:
    """Fill the representation's module. Give the entry's name, and its last parameters.

    Those include the `checked` values even if they are unused, as their types may have mattered.
    """
    module = ModuleLowering(entry, representation, checked)
    return module.function(entry).sym_name.data, module.parameters_for(entry)


class ModuleLowering:
    def __init__(self, entry: Instance, representation: Representation, checked: Inputs) -> None:
        self.types = representation
        self.symbols = representation.symbols
        self.location = cache(lambda position: file_location(*position))
        self.inputs: dict[Instance, Inputs] = {}
        self._uses: dict[Instance, Uses] = {}
        self._helpers: dict[Hashable, func.FuncOp] = {}
        self._entry = entry
        self._ruled: set[Instance] = set()
        self._survey(entry)
        self.inputs[entry] |= {r: t for r, t in checked.items() if r not in self.inputs[entry]}
        self._jvps = {i.rules["jvp"] for i in self._uses if "jvp" in i.rules}
        """These return a pair, which a rule must give as two results."""
        steps = (step for uses in self._uses.values() for step in uses.steps)
        self._swept = {step.detail[1] for step in steps if step.op == "request"}
        """These return tensors, since a result in memory would cost a derivative another call."""
        fixed = {*self._swept, *self._ruled, *(each for each in self._uses if each.checkpoint)}
        self.origins = Origins(self._uses, self._swept, fixed)
        self._functions = {each: self._declare(each, each is entry) for each in self._uses}
        for instance in self._uses:
            self._define(instance)

    def function(self, instance: Instance) -> func.FuncOp:
        return self._functions[instance]

    def parameters_for(self, instance: Instance) -> Inputs:
        """The inputs that it is passed. It makes the others."""
        is_ruled = instance in self._ruled

        def is_own(reference: Reference) -> bool:
            if not isinstance(owner := reference.owner, PerCall):
                return False
            is_disposable = owner.is_disposable or (is_ruled and reference == ORIGIN_COUNTER)
            return instance is self._entry or (is_disposable and (is_ruled or instance.checkpoint))

        return {r: t for r, t in self.inputs[instance].items() if not is_own(r)}

    def arguments(self, caller: FunctionLowering, callee: Instance, given: Values) -> Values:
        """What to pass to `callee`: `given`, and the outer values that it reads."""
        inputs = [caller.inputs[reference] for reference in self.parameters_for(callee)]
        if callee not in self._ruled:
            return [*given, *inputs]
        w = caller.writer
        return [
            w.make(self._bundle(callee), [w.make(agg.tuple_of(i.type for i in inputs), inputs)]),
            *given,
        ]

    def helper(
        self,
        caller: Writer,
        key: Hashable,
        name: str,
        arguments: Values,
        result: Attribute,
        body: Callable[..., SSAValue],
    ) -> SSAValue:
        """Call a function, which is written the first time that `key` is seen."""
        types = tuple(each.type for each in arguments)
        if (key, types) not in self._helpers:
            function = new_function(self.symbols.fresh_name(name), types, [result], caller.location)
            self._helpers[key, types] = self.symbols.add(function)
            writer = Writer(self.types, function)
            writer.return_([body(writer, *function.args)])
        return caller.call(self._helpers[key, types], arguments)[0]

    def _survey(self, entry: Instance) -> None:
        callers: dict[Instance, set[Instance]] = {entry: set()}
        instances = [entry]
        for instance in instances:
            steps = self._uses.setdefault(instance, Uses(instance)).steps[::-1]
            self.inputs[instance] = {s.detail: s.results[0].type for s in steps if s.op == "input"}
            callees = filter(None, (step.callee for step in steps))
            for callee in (*callees, *instance.rules.values()):
                if callee not in callers:
                    instances.append(callee)
                callers.setdefault(callee, set()).add(instance)
        self._ruled = {each for i in self._uses if i.rules for each in (i, *i.rules.values())}
        order = {
            reference: type for inputs in self.inputs.values() for reference, type in inputs.items()
        }
        pending = list(instances)
        while pending:
            instance = pending.pop()
            passed = self.parameters_for(instance)
            for other in (*callers[instance], *instance.rules.values()):
                if not passed.keys() <= self.inputs[other].keys():
                    self.inputs[other] |= passed
                    pending.append(other)
        for instance, inputs in self.inputs.items():
            self.inputs[instance] = {each: type for each, type in order.items() if each in inputs}

    def _bundle(self, instance: Instance) -> Attribute:
        """A rule takes a tangent per differentiable parameter, so outer values must be hidden."""
        return self.types.derived.opaque(
            agg.tuple_of(map(self.types.of, self.parameters_for(instance).values()))
        )

    def _declare(self, instance: Instance, is_public: bool) -> func.FuncOp:
        own = [self.types.of(parameter.type) for parameter in instance.body.parameters]
        inputs = list(map(self.types.of, self.parameters_for(instance).values()))
        inputs += [core.index for _ in self.origins.passed[instance]]
        parameters = [self._bundle(instance), *own] if instance in self._ruled else [*own, *inputs]
        name = self.symbols.fresh_name(instance.name)
        returned = instance.result.parts if instance in self._jvps else [instance.result]
        results = list(
            map(self.types.of_values if instance in self._swept else self.types.of, returned)
        )
        function = new_function(
            name, parameters, results, self.location(instance.position), not is_public
        )
        if is_public:
            names = [parameter.name for parameter in instance.body.parameters]
            set_parameter_names(function, [*names, *(None for _ in inputs)])
        if instance.checkpoint:
            function.attributes[ad.CHECKPOINT] = UnitAttr()
        return self.symbols.add(function)

    def _define(self, instance: Instance) -> None:
        function, count = self._functions[instance], len(instance.body.parameters)
        w = Writer(self.types, function)
        lowering = FunctionLowering(self, w, self._uses[instance])
        own, inputs = function.args[:count], function.args[count:]
        given, passed = self.parameters_for(instance), self.origins.passed[instance]
        if instance in self._ruled:
            own, bundle = function.args[1:], w.get(self.symbols, function.args[0], 0)
            inputs = [w.get(self.symbols, bundle, i) for i in range(len(given))]
        lowering.inputs.update(zip(given, inputs, strict=False))
        for reference, type in self.inputs[instance].items():
            if reference not in given:
                lowering.inputs[reference] = _initial(w, type)
        if instance in self.origins.differentiated:
            lowering.origins = dict(
                zip((own[at] for at in passed), inputs[len(given) :], strict=True)
            )
        (result,) = lowering.body(instance.body, instance.exit, own)
        if instance in self._swept:
            result = w.as_values(result, instance.result)
        w.return_(
            [w.get(self.symbols, result, i) for i in (0, 1)] if instance in self._jvps else [result]
        )
        if instance.rules:
            jvp, vjp = (instance.rules.get(mode) for mode in ("jvp", "vjp"))
            rule = ad.RuleOp(
                self._symbol(instance), jvp and self._symbol(jvp), vjp and self._symbol(vjp)
            )
            self.symbols.add(rule).location = function.location

    def _symbol(self, instance: Instance) -> SymbolRefAttr:
        return SymbolRefAttr(self._functions[instance].sym_name)


def _initial(w: Writer, type: Type) -> SSAValue:
    """An empty dict or list, or a counter at zero."""
    if isinstance(type, List):
        return w.new_list(type, w.tensor_of([], w.types.of(type.element)))
    if isinstance(type, Counter):
        return w.box(w.index(0))
    return w.pack(type, [_initial(w, part) for part in type.parts])
