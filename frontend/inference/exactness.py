"""Keeps fast math out of the routines that are marked `exact`."""

from collections.abc import Iterator
from contextlib import contextmanager

from ...dialects import core
from .. import steps
from ..tree import Block
from ..types import is_kind
from .builder import Builder


@contextmanager
def exactly(b: Builder) -> Iterator[None]:
    """Mark each float op that is recorded meanwhile, also by the functions that are inlined."""
    block, first = b.block, len(b.block.steps)
    try:
        yield
    finally:
        for step in Block(steps=block.steps[first:]).all_steps():
            if isinstance(step, steps.Op) and any(is_kind(each.type, "f") for each in step.results):
                step.attributes = (*step.attributes, (core.EXACT, ""))
