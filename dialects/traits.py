"""Traits for the ops of other packages."""

from xdsl.traits import OpTrait


class Elementwise(OpTrait):
    """On tensors, the op is the same op on each element, and a scalar operand serves them all.

    Its derivative, lowering and interpretation are then written for scalars alone.
    """
