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

NAMES = (
    *FIRST_ORDER,
    *TO_CORE,
    "flatten-modules",
    "simplify",
    "differentiate",
    "optimize-loops",
    "parallelize",
    "place-refcounts",
    "lower-to-native",
    "lower-to-upstream",
)


def pass_class(name: str) -> type[ModulePass]:
    """`lower-match` is `LowerMatch` in `passes/lower_match`. It is imported on first use."""
    module = import_module(f".{name.replace('-', '_')}", __package__)
    return getattr(module, name.title().replace("-", ""))


def all_passes() -> dict[str, Callable[[], type[ModulePass]]]:
    return {name: lambda name=name: pass_class(name) for name in NAMES}


@with_deep_stack
def run_passes(module: ModuleOp, names: Iterable[str], context: Context | None = None) -> None:
    """Run passes in place, with their default options."""
    context = context or new_context()
    for name in names:
        pass_class(name)().apply(context, module)
