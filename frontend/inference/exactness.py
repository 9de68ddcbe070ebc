"""Keeps fast math out of the routines that are marked `exact`."""

from collections.abc import Iterator
from contextlib import contextmanager

from ...dialects import core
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
            if step.op == "op" and any(is_kind(each.type, "f") for each in step.results):
                detail = (step.detail,) if isinstance(step.detail, str) else step.detail
                step.detail = (*detail, (core.EXACT, ""))
