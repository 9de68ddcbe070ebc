"""The one op of this dialect that Polygeist leaves in numerical kernels."""

from xdsl.dialects import llvm

from .table import lowers
from .ub import lower_poison

lowers(llvm.UndefOp)(lower_poison)
