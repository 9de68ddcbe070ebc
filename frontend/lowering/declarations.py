"""Declares the functions that the entry reaches, each with the outer values that it needs."""

from collections.abc import Callable, Hashable, Mapping
from functools import cache

from xdsl.dialects import func
from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import Attribute, SSAValue

from ...diagnostics import file_location
from ...dialects import ad, agg, core
from ...dialects.reachability import explore
from ...dialects.upstream.func import set_parameter_names
from ...passes.support.emitter import Values, new_function
from .. import steps
from ..externals import External
from ..references import ORIGIN_COUNTER, PerCall, Reference
from ..representation import Representation
from ..tree import Instance, Invocation
from ..types import Type
from .analysis import Uses
from .externals import declaration
from .origins import Origins
from .writer import Writer

Inputs = dict[Reference, Type]


class Declarations:
    def __init__(self, entry: Instance, representation: Representation, checked: Inputs) -> None:
        self.types = representation
        self.symbols = representation.symbols
        self.location = cache(lambda position: file_location(*position))
        self.inputs: dict[Instance, Inputs] = {}
        self.uses: dict[Instance, Uses] = {}
        self._helpers: dict[Hashable, func.FuncOp] = {}
        self._entry = entry
        self.ruled: set[Instance] = set()
        self._outermost: set[Instance] = set()
        """The instances that are differentiated, and not inside another such."""
        self._survey(entry)
        self.inputs[entry] |= {r: t for r, t in checked.items() if r not in self.inputs[entry]}
        self.jvps = {i.rules["jvp"] for i in self.uses if "jvp" in i.rules}
        """These return a pair, which a rule must give as two results."""
        program = (step for uses in self.uses.values() for step in uses.steps)
        self.swept = {s.callee for s in program if isinstance(s, steps.Request | steps.Preview)}
        """These return tensors, since a result in memory would cost a derivative another call."""
        fixed = {*self.swept, *self.ruled, *(each for each in self.uses if each.checkpoint)}
        self.origins = Origins(self.uses, self.swept, fixed)
        self._functions = {each: self._declare(each, each is entry) for each in self.uses}

    def function(self, instance: Instance) -> func.FuncOp:
        return self._functions[instance]

    def parameters_for(self, instance: Instance) -> Inputs:
        """The inputs that an instance is passed. It makes its other inputs itself."""
        is_ruled = instance in self.ruled

        def is_own(reference: Reference) -> bool:
            if not isinstance(owner := reference.owner, PerCall):
                return False
            if owner.is_per_derivative and instance in self._outermost:
                return True  # As a parameter, it would count as an alias of all other memory.
            is_disposable = owner.is_disposable or (is_ruled and reference == ORIGIN_COUNTER)
            return instance is self._entry or (is_disposable and (is_ruled or instance.checkpoint))

        return {r: t for r, t in self.inputs[instance].items() if not is_own(r)}

    def arguments(
        self, w: Writer, available: Mapping[Reference, SSAValue], callee: Instance, given: Values
    ) -> Values:
        """What to pass to `callee`: `given`, and those of the `available` inputs that it reads."""
        inputs = [available[reference] for reference in self.parameters_for(callee)]
        if callee not in self.ruled:
            return [*given, *inputs]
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

    def external(
        self, caller: Writer, external: External, arguments: Values, results: list[Attribute]
    ) -> Values:
        """Call a function outside the program, which is declared the first time."""
        inputs = [each.type for each in arguments]
        if (key := (external, *inputs)) not in self._helpers:
            name = self.symbols.fresh_name(external.symbol)
            self._helpers[key] = self.symbols.add(declaration(external, name, inputs, results))
            self._helpers[key].location = caller.location
        return caller.call(self._helpers[key], arguments)

    def _survey(self, entry: Instance) -> None:
        callers: dict[Instance, set[Instance]] = {entry: set()}
        instances = [entry]
        for instance in instances:
            code = self.uses.setdefault(instance, Uses(instance)).steps[::-1]
            self.inputs[instance] = {
                step.reference: step.results[0].type
                for step in code
                if isinstance(step, steps.Input)
            }
            callees = (step.callee for step in code if isinstance(step, Invocation))
            for callee in (*callees, *instance.rules.values()):
                if callee not in callers:
                    instances.append(callee)
                callers.setdefault(callee, set()).add(instance)
        code = (step for uses in self.uses.values() for step in uses.steps)
        differentiated = {step.callee for step in code if isinstance(step, steps.Request)}
        inner = explore((c for each in differentiated for c in each.callees()), Instance.callees)
        self._outermost = differentiated.difference(inner)
        self.ruled = {each for i in self.uses if i.rules for each in (i, *i.rules.values())}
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
        """The opaque type that hides the inputs from a rule, which would want their tangents."""
        return self.types.derived.opaque(
            agg.tuple_of(map(self.types.of, self.parameters_for(instance).values()))
        )

    def _declare(self, instance: Instance, is_public: bool) -> func.FuncOp:
        own = [self.types.of(parameter.type) for parameter in instance.body.parameters]
        inputs = list(map(self.types.of, self.parameters_for(instance).values()))
        inputs += [core.index for _ in self.origins.passed[instance]]
        parameters = [self._bundle(instance), *own] if instance in self.ruled else [*own, *inputs]
        name = self.symbols.fresh_name(instance.name)
        returned = instance.result.parts if instance in self.jvps else [instance.result]
        results = list(
            map(self.types.of_values if instance in self.swept else self.types.of, returned)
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
