"""The one op of this dialect that Polygeist leaves in numerical kernels."""

from xdsl.dialects import llvm

from .table import to_core
from .ub import lower_poison

to_core(llvm.UndefOp)(lower_poison)
