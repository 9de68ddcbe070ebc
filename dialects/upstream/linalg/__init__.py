"""The `linalg` ops, as MLIR 22 spells them.

All but softmax and packing are xDSL `LinalgStructuredOperation`s: their operands, indexing maps and
body say all that they mean, so a pass needs one rule for them all.
"""

from xdsl.ir import Attribute, Operation

from .bodies import ElementwiseKindAttr, TypeFnAttr
from .named import NAMED, ElementwiseOp
from .packing import PackOp, UnpackOp
from .structured import BroadcastOp, GenericOp, IndexOp, MapOp, ReduceOp, SoftmaxOp, TransposeOp

FillOp = NAMED["fill"]

STRUCTURED = (GenericOp, MapOp, ReduceOp, TransposeOp, BroadcastOp, ElementwiseOp, *NAMED.values())

OPERATIONS: list[type[Operation]] = [*STRUCTURED, IndexOp, SoftmaxOp, PackOp, UnpackOp]
ATTRIBUTES: list[type[Attribute]] = [ElementwiseKindAttr, TypeFnAttr]
