"""Passes that rewrite more of MLIR in the forms that the rest of the compiler knows.

link-runner                 `printMemrefF32`, `rtclock` and the like, of MLIR's runner
raise-llvm                  the `llvm` dialect, as `func`, `cf`, `arith`, tuples and memrefs
convert-index-to-arith      the `index` dialect
convert-vector-to-tensor    vectors, and `vector.print`
convert-indirect-calls      function values, as closures
expand-atomics              atomic updates, as loads and stores in loops that run in order
link-libm                   declarations from C's <math.h>, with their derivatives
pass-globals                written `memref.global`s, as parameters
"""

from xdsl.dialects import func
from xdsl.dialects.builtin import FunctionType, ModuleOp, VectorType
from xdsl.ir import Attribute

from ....dialects import core
from ....dialects.symbols import TypeDeclaration, declared_fields
from ....dialects.types import defined_values, parts_of, per_type
from ....dialects.walking import walk

_CONVERTED = ("index.", "llvm.", "vector.", "memref.atomic_rmw", "memref.generic_atomic_rmw")


# These tests spare most modules the passes, and the time that it takes to import them.


def needs_conversions(module: ModuleOp) -> bool:
    @per_type
    def is_converted(type: Attribute) -> bool:
        is_itself = isinstance(type, VectorType | FunctionType) or type.name.startswith("llvm.")
        return is_itself or any(map(is_converted, parts_of(type)))

    declarations = (op for op in module.ops if isinstance(op, TypeDeclaration))
    return any(
        is_converted(field.type) for op in declarations for field in declared_fields(op)
    ) or any(
        op.name.startswith(_CONVERTED) or any(is_converted(v.type) for v in defined_values(op))
        for op in walk(module)
    )


def declares_float_function(module: ModuleOp) -> bool:
    declarations = (op for op in module.ops if isinstance(op, func.FuncOp) and op.is_declaration)
    return any(core.is_float(type) for op in declarations for type in op.function_type.outputs)


def declares_runner_function(module: ModuleOp) -> bool:
    declarations = (op for op in module.ops if isinstance(op, func.FuncOp) and op.is_declaration)
    return any("print" in op.sym_name.data or "rtclock" in op.sym_name.data for op in declarations)


def has_mutable_global(module: ModuleOp) -> bool:
    return any(op.name == "memref.global" and "constant" not in op.properties for op in module.ops)
