"""Runs passes that are named as for `tanoak-opt -p`."""

from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from ..diagnostics import with_deep_stack
from ..dialects.text import parse_module
from ..dialects.verification import verify_module
from .registry import Registry, instantiate


@with_deep_stack
def run_pipeline(source: ModuleOp | str, *passes: str | ModulePass) -> ModuleOp:
    """Run passes on a module, in place, or on text. Each output is verified.

    A string names passes as `tanoak-opt -p` does: `"lower-match,lower-to-native{on-nan=Retry}"`.
    """
    registry = Registry()
    context = registry.context()
    module = parse_module(source, context=context) if isinstance(source, str) else source
    verify_module(module)
    for step in passes:
        listed = instantiate("pass", step, registry.passes()) if isinstance(step, str) else [step]
        for each in listed:
            each.apply(context, module)
            verify_module(module)
    return module
