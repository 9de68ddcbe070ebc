"""The machine to compile for, and the step from LLVM text to object code."""

import os
from functools import cache
from typing import NamedTuple

import llvmlite.binding as llvm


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
    def vector_bytes(self) -> int:
        features = self.features.split(",")
        if "+avx512f" in features or self.cpu == "x86-64-v4":
            return 64
        return 32 if "+avx" in features or self.cpu == "x86-64-v3" else 16


def host_target() -> Target:
    """This machine, or the CPU that `TANOAK_CPU` names, such as the baseline `x86-64`."""
    if cpu := os.environ.get("TANOAK_CPU"):
        return Target(llvm.get_process_triple(), cpu)
    return _this_machine()


@cache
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
    # A context of its own lets a module's types and metadata be freed with it.
    module = llvm.parse_assembly(text, llvm.create_context())
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    module.verify()
    options = llvm.create_pipeline_tuning_options(level)
    options.slp_vectorization = level == 3
    builder = llvm.create_pass_builder(machine, options)
    builder.getModulePassManager().run(module, builder)
    return module


def object_code(text: str, level: int = 3, target: Target | None = None) -> bytes:
    """Optimise and compile a module of LLVM text."""
    machine = target_machine(target or host_target(), level)
    with optimize(text, machine, level) as module:
        return machine.emit_object(module)
