"""Compiles a call of a mapped function as one `fn.vmap`, with the call as its body."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NoReturn

import numpy as np

from ...diagnostics import UsageError
from ...dialects import mapping
from ...dialects.core import literal_message
from ...frontend import steps
from ...frontend.inference import integers, lists
from ...frontend.inference.builder import Builder, constant
from ...frontend.inference.control import FORGOTTEN, Entry
from ...frontend.inference.recorder import placeholder
from ...frontend.mapping import Prefix, Vmap
from ...frontend.markers import STRETCH
from ...frontend.tree import Block, Label, Value, is_transient, note_escape
from ...frontend.types import NEVER, NONE, Array, List, Tuple, reachable
from ..derivatives.kernels import call_with
from ..derivatives.paths import parameter_names
from ..numpy import shapes
from .parts import UNCOMPARED, Parts, Product, Slot
from .planning import ArgumentPlanner, Refusal, ResultPlanner, nothing_to_map
from .routines.comparing import are_same

_RESULT = "result"


def call_mapped(
    b: Builder,
    transform: Vmap,
    callee: Value,
    arguments: Sequence[Value],
    keywords: Mapping[str, Value],
) -> Value:
    if transform.strict and not (b.program.is_strict or b.program.is_explaining):
        with b.program.strictly():
            return call_mapped(b, transform, callee, arguments, keywords)
    values = [*arguments, *keywords.values()]
    if transient := next((v for v in (callee, *values) if is_transient(v.type)), None):
        note_escape(transient.type)
        raise b.error("an iterator cannot be passed through vmap; make it a list with list(...)")
    try:
        plan = _plan_arguments(b, transform, callee, arguments, keywords)
        return _emit(b, transform, callee, plan, values, (*keywords,))
    except Refusal as refusal:
        message = refusal.args[0]
    # In compiled code it is an error at the call. If Python made the call, that was a misuse.
    raise b.python_error(message, kind="ValueError") if b.program.calls else UsageError(message)


def _plan_arguments(
    b: Builder,
    transform: Vmap,
    callee: Value,
    arguments: Sequence[Value],
    keywords: Mapping[str, Value],
) -> Product:
    if isinstance(given := transform.in_axes, Prefix) and len(given.parts) != len(arguments):
        raise Refusal(
            "in_axes needs one entry per positional argument, "
            f"but has {len(given.parts)} for {len(arguments)}"
        )
    names = dict(enumerate(parameter_names(callee.type)))
    rows = [(names.get(at, f"args[{at}]"), at, value) for at, value in enumerate(arguments)]
    parts: list[Parts] = []
    for name, position, value in [*rows, *((name, None, v) for name, v in keywords.items())]:
        axes = transform.axes_of(position)
        parts.append(ArgumentPlanner(b).plan(value.type, axes, name))
        is_empty = value.type in (NONE, Tuple(())) or NEVER in reachable([value.type])
        if isinstance(axes, int) and not (parts[-1].slots or is_empty):
            raise Refusal(nothing_to_map(name, value.type))
    plan = Product(parts, Builder.parts, Builder.tuple)
    if not plan.slots:
        raise Refusal(f"{mapping.NO_AXIS}; at least one argument needs an axis in in_axes")
    return plan


def _emit(
    b: Builder,
    transform: Vmap,
    callee: Value,
    inputs: Product,
    values: Sequence[Value],
    keywords: tuple[str, ...],
) -> Value:
    batches, shared = inputs.split(b, b.tuple(values))
    if any(slot.type == NEVER for slot in inputs.slots):
        _fail_for_want_of_examples(b)
    outputs: list[Parts] = []

    def example(parameters: Sequence[Value]) -> Value:
        arguments = b.parts(inputs.join(b, iter(parameters), iter(shared)))
        result = call_with(b, [callee, *arguments], keywords)
        outputs[:] = [ResultPlanner(b).plan(result.type, transform.out_axes, _RESULT)]
        leaves, rest = outputs[0].split(b, result)
        return b.tuple([*leaves, *rest])

    label, body = _body(b, [placeholder(slot.type) for slot in inputs.slots], example)
    returns = label.types != [NEVER]
    slots, rest_names = (outputs[0].slots, outputs[0].rest_names) if returns else ([], [])
    rest_types = label.types[0].parts[len(slots) :]
    step = steps.Vmap(
        batches,
        [slot.axis for slot in inputs.slots],
        [*(slot.axis for slot in slots), *(0 for _ in rest_names)],
        [*(slot.name for slot in (*inputs.slots, *slots)), *rest_names],
        label,
        body,
    )
    types = [*(slot.type for slot in slots), *(List(type, frozen=True) for type in rest_types)]
    step.results = [Value(type, step=step, fresh=isinstance(type, Array)) for type in types]
    b.perform(step)
    if not returns:
        return _without_examples(b)
    _confirm_shapes(b, step.results[: len(slots)], slots)
    rest = map(partial(_common, b), step.results[len(slots) :], rest_names)
    return outputs[0].join(b, iter(step.results), iter([*rest]))


def _body(
    b: Builder, parameters: Sequence[Value], example: Callable[[Sequence[Value]], Value]
) -> tuple[Label, Block]:
    """What is known of dicts before the loop holds inside it only if no example writes."""
    block, label, outer, writes = Block(parameters), Label(), b.innermost_loop, b.writes
    undo, b.innermost_loop = b.savepoint(), label
    try:
        with b.inside(block):
            b.returning(label, partial(example, parameters), lambda type: type)
    finally:
        b.innermost_loop = outer
    known = (each for each, v in b.env.items() if isinstance(each, Entry) and v is not FORGOTTEN)
    written = {write.type for write in b.effects} if b.writes != writes else ()
    if any(entry.record.type in written for entry in known):
        undo()
        b.forget_entries(lambda entry: entry.record.type in written)
        return _body(b, parameters, example)
    return label, block


def _confirm_shapes(b: Builder, stacks: Sequence[Value], slots: Sequence[Slot]) -> None:
    """Shapes rest on the guess that no axis is stretched, which only an example would check."""
    if b.program.stretch or STRETCH not in b.program.guessed:
        return
    for stack, slot in zip(stacks, slots, strict=True):
        if shapes.rank_of(stack) > 1:
            count = shapes.shape_of(b, stack)[slot.axis]
            b.require(integers.compare(b, ">", count, 0), STRETCH, "vmap has an empty batch")
            return


def _common(b: Builder, column: Value, name: str) -> Value:
    """The first example's part of the rest, which all the others must have too."""
    count = lists.length_of(b, column)
    has_one = integers.compare(b, ">", count, 0)
    b.require(has_one, "ValueError", mapping.unknown_shape(_RESULT))
    first = lists.item_at(b, column, constant(0))
    message = f"{literal_message(name)} must be the same for all examples, but example {{}} differs"

    def compare(number: Value) -> None:
        is_same = b.call(are_same, first, lists.item_at(b, column, number))
        b.require(is_same, "ValueError", f"under vmap, {message}", number)

    if name != UNCOMPARED:
        b.loop(count, compare)
    return first


def _without_examples(b: Builder) -> Value:
    """The function never returns, as far as is known yet, so only an empty batch gets here.

    A recursive call is first taken not to return, and its base case may well be an empty batch.
    """
    if b.program.has_unexplored_code or not b.program.recursed.intersection(
        b.program.active.values()
    ):
        _fail_for_want_of_examples(b)
    return b.call(np.zeros, constant(0))


def _fail_for_want_of_examples(b: Builder) -> NoReturn:
    b.require(constant(False), "ValueError", mapping.unknown_shape(_RESULT))
    raise AssertionError
