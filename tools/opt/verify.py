"""Runs the ops' own verifiers, and points at each op that fails."""

from xdsl.dialects.builtin import ModuleOp
from xdsl.utils.exceptions import VerifyException

from ...diagnostics import CompileError, Diagnostic


def verify_module(module: ModuleOp) -> None:
    errors: list[Diagnostic] = []
    for op in module.walk(region_first=True):
        try:
            op.verify(verify_nested_ops=False)
        except VerifyException as error:
            errors.append(Diagnostic.at(op, f"'{op.name}': {error}"))
            break
    if errors:
        raise CompileError.of(errors)
