"""The passes by name, and the order in which they run."""

from collections.abc import Callable, Iterable
from importlib import import_module

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from ..diagnostics import with_deep_stack
from ..dialects.text import new_context

FIRST_ORDER = ("link-prelude", "type-check", "lower-match", "monomorphize", "defunctionalize")
"""From any module to one that is flat, monomorphic and first-order."""

TO_CORE = ("derive-types", "expand-requests", "structure-control-flow", "lower-to-core")
"""From there to core form."""

_MODULES = {
    "link-prelude": "source.link_prelude",
    "type-check": "source.type_check",
    "lower-match": "source.lower_match",
    "monomorphize": "source.monomorphize",
    "defunctionalize": "source.defunctionalize",
    "derive-types": "source.derive_types",
    "expand-requests": "source.expand_requests",
    "structure-control-flow": "source.structure_control_flow",
    "lower-to-core": "lower_to_core",
    "flatten-modules": "source.flatten_modules",
    "simplify": "optimize.simplify",
    "differentiate": "differentiate",
    "optimize-loops": "optimize.loops",
    "parallelize": "optimize.parallelize",
    "place-refcounts": "export.place_refcounts",
    "lower-to-native": "lower_to_native",
    "lower-to-upstream": "export.lower_to_upstream",
}

NAMES = tuple(_MODULES)


def pass_class(name: str) -> type[ModulePass]:
    """The pass `lower-match` is the class `LowerMatch`. Its module is imported on first use."""
    module = import_module(f".{_MODULES[name]}", __package__)
    return getattr(module, name.title().replace("-", ""))


def all_passes() -> dict[str, Callable[[], type[ModulePass]]]:
    return {name: lambda name=name: pass_class(name) for name in NAMES}


@with_deep_stack
def run_passes(module: ModuleOp, names: Iterable[str], context: Context | None = None) -> None:
    """Run passes in place, with their default options."""
    context = context or new_context()
    for name in names:
        pass_class(name)().apply(context, module)
