"""The target machine, and LLVM's optimisation and code generation for it."""

import os
from collections.abc import Callable
from ctypes import string_at
from functools import cache
from typing import Any, NamedTuple

import llvmlite.binding as llvm
from llvmlite.binding import ffi

from ..diagnostics import UsageError, uninterruptible

X86_LEVELS = {
    "x86-64": "+sse2",
    "x86-64-v2": "+sse4.2",
    "x86-64-v3": "+avx2",
    "x86-64-v4": "+avx512vl",
}
"""Each with a feature that marks it."""


class Target(NamedTuple):
    """A machine in LLVM's terms. It is plain text, so it can be part of a cache key."""

    triple: str
    cpu: str = "generic"
    features: str = ""
    pools_memory: bool = not os.environ.get("TANOAK_MALLOC")
    """If not, each object is a `malloc` of its own size, which Valgrind can watch.

    The setting is read once, because all the code of a process shares one runtime.
    """

    @property
    def is_x86(self) -> bool:
        return self.triple.startswith("x86_64")

    @property
    def has_fma(self) -> bool:
        """Whether one instruction multiplies and adds, and rounds once."""
        if self.is_x86:
            return "+fma" in self.features.split(",") or self.cpu in ("x86-64-v3", "x86-64-v4")
        return self.triple.startswith(("aarch64", "arm64"))

    @property
    def vector_bytes(self) -> int:
        features = self.features.split(",")
        if "+avx512f" in features or self.cpu == "x86-64-v4":
            return 64
        return 32 if "+avx" in features or self.cpu == "x86-64-v3" else 16


def host_target() -> Target:
    """This machine, or the CPU that `TANOAK_CPU` names, such as the baseline `x86-64`."""
    host = _this_machine()
    if not (cpu := os.environ.get("TANOAK_CPU")):
        return host
    # LLVM ends the process on some other names, as would an instruction that the host lacks.
    features = host.features.split(",")
    known = ["generic", *(level for level, mark in X86_LEVELS.items() if mark in features)]
    if cpu not in known:
        raise UsageError(f"TANOAK_CPU is '{cpu}', but this machine runs only {', '.join(known)}")
    return Target(host.triple, cpu)


@cache
@uninterruptible
def _this_machine() -> Target:
    features = llvm.get_host_cpu_features().flatten()
    return Target(llvm.get_process_triple(), llvm.get_host_cpu_name(), features)


@cache
def _initialize() -> None:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()


def target_machine(target: Target, level: int = 3) -> llvm.TargetMachine:
    _initialize()
    return llvm.Target.from_triple(target.triple).create_target_machine(
        target.cpu, target.features, opt=level, reloc="pic", codemodel="small"
    )


def optimize(text: str, machine: llvm.TargetMachine, level: int = 3) -> llvm.ModuleRef:
    options = llvm.create_pipeline_tuning_options(level)
    options.slp_vectorization = level >= 2
    builder = llvm.create_pass_builder(machine, options)
    return _run(builder.getModulePassManager(), builder, text, machine)


@uninterruptible
def object_code(text: str, level: int = 3, target: Target | None = None) -> bytes:
    """Optimise and compile a module of LLVM text."""
    machine = target_machine(target or host_target(), level if level < 2 else 3)
    return _emit(optimize(text, machine, level), machine)


@uninterruptible
def simplified_object_code(text: str, target: Target) -> bytes:
    """As level 1, but each function is simplified once, with no inlining and no vectoriser."""
    machine = target_machine(target, 1)
    module = _parse(text, machine)
    for function in module.functions:
        if not function.is_declaration:
            builder = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(1))
            passes = builder.getFunctionPassManager()
            passes.add_tail_call_elimination_pass()
            _unlocked(ffi.lib.LLVMPY_RunNewFunctionPassManager)(passes, function, builder)
    return _emit(module, machine)


@uninterruptible
def tidied_object_code(text: str) -> bytes:
    """Compile text that needs only its locals in registers and its `alwaysinline` calls inlined.

    These few passes take a seventh of the time of the shortest standard pipeline.
    """
    machine, passes = target_machine(host_target(), 1), llvm.create_new_module_pass_manager()
    passes.add_sroa_pass()
    passes.add_simplify_cfg_pass()
    passes.add_always_inliner_pass()
    passes.add_instruction_combine_pass()
    passes.add_jump_threading_pass()
    passes.add_simplify_cfg_pass()
    builder = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(1))
    return _emit(_run(passes, builder, text, machine), machine)


def _run(
    passes: llvm.ModulePassManager,
    builder: llvm.PassBuilder,
    text: str,
    machine: llvm.TargetMachine,
) -> llvm.ModuleRef:
    module = _parse(text, machine)
    _unlocked(ffi.lib.LLVMPY_RunNewModulePassManager)(passes, module, builder)
    return module


def _parse(text: str, machine: llvm.TargetMachine) -> llvm.ModuleRef:
    # A context of its own lets a module's types and metadata be freed with it.
    module = llvm.parse_assembly(text, llvm.create_context())
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    module.verify()
    return module


def _emit(module: llvm.ModuleRef, machine: llvm.TargetMachine) -> bytes:
    """As `machine.emit_object`. It frees the module."""
    with module, ffi.OutputString() as error:
        buffer = _unlocked(ffi.lib.LLVMPY_TargetMachineEmitToMemory)(machine, module, True, error)
        if not buffer:
            raise RuntimeError(str(error))
    code = string_at(ffi.lib.LLVMPY_GetBufferStart(buffer), ffi.lib.LLVMPY_GetBufferSize(buffer))
    ffi.lib.LLVMPY_DisposeMemoryBuffer(buffer)
    return code


def _unlocked(function: Any) -> Callable[..., Any]:
    """llvmlite lets only one thread into LLVM at a time, in case they share a context or a machine.

    Ours never do, so the two slow steps go without its lock, and modules compile side by side.
    """
    return function._cfn
