"""Ahead-of-time export: an object file and its C header, for programs without Python."""

import re
from collections.abc import Sequence

from xdsl.dialects import func
from xdsl.dialects.builtin import Float80Type, ModuleOp, StringAttr

from ...diagnostics import CompileError, UsageError, with_deep_stack
from ...dialects.types import defined_values
from ...dialects.walking import walk
from ...passes.pipeline import FIRST_ORDER, LowerToNative, run_passes
from ..assembler import Field, Unit, quoted, symbol
from ..library import Site
from ..llvm import Program, translate
from ..target import X86_LEVELS, Target, host_target, object_code
from .interface import Interface

__all__ = ["c_header", "c_object", "target_named"]


def target_named(cpu: str) -> Target:
    """The target for a CPU. Only known names pass, since LLVM aborts on some others."""
    targets = {
        "baseline": Target(host_target().triple),
        "native": host_target(),
        "aarch64": Target("aarch64-unknown-linux-gnu"),
        **{level: Target("x86_64-unknown-linux-gnu", level) for level in X86_LEVELS},
    }
    if cpu not in targets:
        raise UsageError(f"there is no CPU '{cpu}'; choose from {', '.join(targets)}")
    return targets[cpu]


@with_deep_stack
def c_header(module: ModuleOp, prefix: str) -> str:
    """The header for a module at any stage, which is lowered in place."""
    return _interface(module, prefix).text


@with_deep_stack
def c_object(
    module: ModuleOp,
    target: Target,
    prefix: str,
    fast_math: bool = False,
    line_tables: bool = False,
) -> bytes:
    """The object that goes with `c_header` of the same module and prefix."""
    interface = _interface(module, prefix)
    for op in module.ops:
        if isinstance(op, func.FuncOp) and op.sym_name.data not in interface.entry_symbols:
            op.sym_visibility = StringAttr("private")
    run_passes(module, [LowerToNative(drop_rules=True)])
    if not target.is_x86:
        _refuse_f80(module, target)
    program = Program(module, target, fast_math, True, interface.entry_symbols, line_tables)
    translate(program)
    _define_sites(program.unit, interface.site_symbol, program.sites)
    return object_code(program.unit.text(), 3, target)


def _interface(module: ModuleOp, prefix: str) -> Interface:
    if not re.fullmatch(r"(?!(?i:tanoak))[A-Za-z][A-Za-z0-9]*(_[A-Za-z0-9]+)*", prefix):
        raise UsageError(
            f"the prefix '{prefix}' must be a C name that does not start with 'tanoak'"
        )
    run_passes(module, (*FIRST_ORDER, "derive-types"))
    return Interface(module, prefix)


def _refuse_f80(module: ModuleOp, target: Target) -> None:
    for op in walk(module):
        if any(isinstance(value.type, Float80Type) for value in defined_values(op)):
            raise CompileError(op, f"{target.triple} has no f80")


def _define_sites(unit: Unit, name: str, sites: Sequence[Site]) -> None:
    """A function from a site's number to its message, in the form that `tanoak_say` reads."""
    addresses: list[str] = []
    for number, site in enumerate(sites):
        place = f"{site.positions[0]}: " if site.positions else ""
        holes = ("%f" if is_float else "%d" for is_float in site.floats)
        text = f"{place.replace('%', '%%')}error: {site.message.replace('%', '%%').format(*holes)}"
        data = text.replace("\0", " ").encode(errors="replace") + b"\0"
        unit.constant(f"site.{number}", f"[{len(data)} x i8] c{quoted(data)}", alignment=1)
        addresses.append(f"ptr {symbol(f'site.{number}')}")
    unit.constant("sites", f"[{len(addresses)} x ptr] [{', '.join(addresses)}]")
    with unit.function(name, "ptr", ["i64"]) as code:
        code.return_((code.address_of("sites") + code.parameters[0] * 8)[Field(0, "ptr")])
