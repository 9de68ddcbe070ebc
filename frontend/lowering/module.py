"""Lowers the typed tree of a whole program to a module."""

from collections.abc import Sequence

from xdsl.dialects.builtin import SymbolRefAttr
from xdsl.ir import SSAValue

from ...dialects import ad
from ..representation import Representation
from ..tree import Counter, Instance
from ..types import List, Type
from .control import FunctionLowering
from .declarations import Declarations, Inputs
from .operations import LOWERINGS
from .short_axes import with_short_axes
from .writer import Writer


def lower(
    entry: Instance,
    representation: Representation,
    checked: Inputs,
    examples: Sequence[object] | None = None,
) -> tuple[str, Inputs]:
    """Fill the representation's module. Give the entry's name, and its last parameters.

    Those include the `checked` values even if they are unused, as their types may have mattered.
    Given `examples` of the entry's own arguments, it guesses that their short axes will not change.
    """
    module = Declarations(entry, representation, checked)
    for instance in module.uses:
        _define(module, instance, examples if instance is entry else None)
    return module.function(entry).sym_name.data, module.parameters_for(entry)


def _define(module: Declarations, instance: Instance, examples: Sequence[object] | None) -> None:
    function, count = module.function(instance), len(instance.body.parameters)
    w = Writer(module.types, function)
    lowering = FunctionLowering(module, w, module.uses[instance], LOWERINGS)
    own, inputs = function.args[:count], function.args[count:]
    given, passed = module.parameters_for(instance), module.origins.passed[instance]
    if examples is not None:
        types = [*(each.type for each in instance.body.parameters), *given.values()]
        examples = [*examples, *(reference.read() for reference in given)]
        known = [
            with_short_axes(w, *each) for each in zip(function.args, types, examples, strict=True)
        ]
        own, inputs = known[:count], known[count:]
    if instance in module.ruled:
        own, bundle = function.args[1:], w.get(module.symbols, function.args[0], 0)
        inputs = [w.get(module.symbols, bundle, i) for i in range(len(given))]
    lowering.inputs.update(zip(given, inputs, strict=False))
    for reference, type in module.inputs[instance].items():
        if reference not in given:
            lowering.inputs[reference] = _initial(w, type)
    if instance in module.origins.differentiated:
        lowering.origins = dict(zip((own[at] for at in passed), inputs[len(given) :], strict=True))
    (result,) = lowering.body(instance.body, instance.exit, own)
    if instance in module.swept:
        result = w.as_values(result, instance.result)
    w.return_(
        [w.get(module.symbols, result, i) for i in (0, 1)] if instance in module.jvps else [result]
    )
    if instance.rules:
        rules = {
            mode: SymbolRefAttr(module.function(f).sym_name) for mode, f in instance.rules.items()
        }
        rule = ad.RuleOp(SymbolRefAttr(function.sym_name), rules.get("jvp"), rules.get("vjp"))
        ad.mark_stopped(rule, [1 + position for position in instance.stopped])  # After the bundle.
        module.symbols.add(rule).location = function.location


def _initial(w: Writer, type: Type) -> SSAValue:
    """An empty dict or list, or a counter at zero."""
    if isinstance(type, List):
        return w.new_list(type, w.tensor_of([], w.types.of(type.element)))
    if isinstance(type, Counter):
        return w.box(w.constant(0, w.types.of(type.number)))
    return w.pack(type, [_initial(w, part) for part in type.parts])
