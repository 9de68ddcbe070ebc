"""Finds whether a program may write an array that it was given, rather than one that it made.

An edge says that a value may share memory with another. A container is one with all it holds.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence

import numpy as np

from ..dialects.reachability import explore
from . import steps
from .tree import Instance, Invocation, Step, Value
from .types import Array, Scalar

Edge = tuple[Hashable, Hashable]


def written_dtypes(entry: Instance) -> set[np.dtype]:
    """Those of the arrays, among the arguments and the globals, that may be written."""
    program = [step for each in entry.with_callees() for step in each.body.all_steps()]
    onward: defaultdict[Hashable, list[Hashable]] = defaultdict(list)
    for source, target in (edge for step in program for edge in _edges(step)):
        if not (isinstance(target, Value) and isinstance(target.type, Scalar)):
            onward[source].append(target)
    inputs = (step.results[0] for step in program if isinstance(step, steps.Input))
    outside = set(explore([*entry.body.parameters, *inputs], onward.__getitem__))
    targets = (each for step in program for each in _targets(step) if each in outside)
    return {each.type.dtype for each in targets if isinstance(each.type, Array)}


def _targets(step: Step) -> Sequence[Value]:
    if isinstance(step, steps.CallExternal):
        return [step.arguments[at] for at in step.function.writes]
    return [step.target] if isinstance(step, steps.Store) else []


def _edges(step: Step) -> Iterator[Edge]:
    """What is stored goes by way of its container's type, and what jumps by way of its label."""
    yield from ((each.type, each) for each in step.operands if not isinstance(each.type, Array))
    match step:
        case steps.Store():
            stored = (each for each in step.operands if each is not step.target)
            yield from ((each, step.target.type) for each in stored)
        case steps.Jump():
            yield from ((each, (step.label, at)) for at, each in enumerate(step.values))
        case steps.Scope():
            yield from (((step.label, at), each) for at, each in enumerate(step.results))
        case steps.Loop():
            carried = step.body.parameters[len(step.body.parameters) - len(step.initial) :]
            for at, (initial, parameter) in enumerate(zip(step.initial, carried, strict=True)):
                yield from ((initial, parameter), ((step.label, at), parameter))
            yield from zip(carried, step.results, strict=False)
        case Invocation():
            for callee in (step.callee, *step.callee.rules.values()):
                yield from zip(step.arguments, callee.body.parameters, strict=False)
            yield from (((step.callee.exit, 0), each) for each in step.results)
        case steps.NewArray() if isinstance(step.results[0].type, Array):
            pass
        case _:
            made = [*step.results, *(each for block in step.blocks for each in block.parameters)]
            sources = [*step.operands, (getattr(step, "label", step), 0)]
            yield from ((source, each) for source in sources for each in made)
