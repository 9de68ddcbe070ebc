"""Runs passes that are named as for `tanoak-opt -p`, on input that is checked as they need."""

from collections.abc import Sequence

from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from ..diagnostics import with_deep_stack
from ..dialects.text import parse_module
from ..dialects.verification import verify_module
from ..passes.pipeline import run_passes
from .registry import Registry, instantiate

_CHECKING_PASSES = ("type-check", "lower-to-native")
"""They verify their input themselves, and report all its errors at once."""

_TYPED_PASSES = (
    *("lower-match", "monomorphize", "defunctionalize", "derive-types", "expand-requests"),
    *("structure-control-flow", "lower-to-core", "simplify", "differentiate", "optimize-loops"),
    "parallelize",
)
"""They rely on `type-check`."""


def verifies_input(passes: Sequence[ModulePass]) -> bool:
    """Whether the first of `passes` checks its input, or has it checked for it."""
    return bool(passes) and passes[0].name in (*_CHECKING_PASSES, *_TYPED_PASSES)


def first_to_need_types(passes: Sequence[ModulePass]) -> int | None:
    """The position before which `type-check` must run, unless an earlier pass runs it."""
    for position, each in enumerate(passes):
        if each.name in _CHECKING_PASSES:
            return None
        if each.name in _TYPED_PASSES:
            return position
    return None


@with_deep_stack
def run_pipeline(source: ModuleOp | str, *passes: str | ModulePass) -> ModuleOp:
    """Run passes on a module, in place, or on text. Each output is verified.

    A string names passes as `tanoak-opt -p` does: `"lower-match,lower-to-native{on-nan=Retry}"`.
    """
    registry = Registry()
    context = registry.context()
    module = parse_module(source, context=context) if isinstance(source, str) else source
    verify_module(module)
    listed: list[ModulePass] = []
    for step in passes:
        listed += instantiate("pass", step, registry.passes()) if isinstance(step, str) else [step]
    typed = first_to_need_types(listed)
    for position, each in enumerate(listed):
        if position == typed:
            run_passes(module, ["type-check"], context)
        each.apply(context, module)
        verify_module(module)
    return module
