"""The front end's entry point."""

import ast
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass

from xdsl.dialects.builtin import ModuleOp

from ..diagnostics import CompileError, with_deep_stack
from ..dialects.core import PauseOp
from . import steps
from .callbacks import Callback
from .classes import Classes, classes_in_scope
from .entry import Call, infer_call, innermost, new_representation
from .inference.recovery import with_later_refusals
from .lowering import lower
from .markers import QUIET, SHORT_AXES
from .printer import print_tree
from .references import Guard, Input, Reference
from .representation import Representation
from .sharing import shared_globals
from .tree import Instance
from .types import Opaque, Type, reachable


@dataclass(frozen=True)
class Translation:
    """A module whose public function `entry` has one result.

    It takes the positional arguments, the keyword arguments, the callable itself (for what it
    captured) and then the inputs.
    """

    module: ModuleOp
    entry: str
    parameters: tuple[Type, ...]
    """The arguments' types. One may be wider than its value, if the program stores more in it."""
    callee: Type
    inputs: tuple[Input, ...]
    result: Type
    guards: tuple[Guard, ...]
    representation: Representation
    exceptions: Mapping[str, type[Exception]]
    """The user's own exception classes, by the kinds of fault that stand for them."""
    clones_arrays: bool
    """If so, arrays that overlap must come as one allocation, as when they may be written."""
    callbacks: Mapping[Callback, Sequence[Reference]]
    """In the order of their numbers, each with the globals that it shares with compiled code."""
    runs_code_twice: bool
    """Whether a call back may be replayed within one attempt."""
    pause: Type | None
    """If it pauses, a tuple of the value that it shows and the seed that it waits for."""
    has_folded: bool
    """Whether it made the guess `FOLDED`."""


def translate(call: Call, disproved: Set[str] = frozenset()) -> Translation:
    """Translate a call for all values of the same types.

    The code may make each of `markers.GUESSES` that is not `disproved`. If one is wrong, it raises
    a fault of that kind, having written to no array from outside, and the call can be repeated.
    With `on_copies`, the caller throws such writes away, so the code may make them.
    """
    classes = classes_in_scope()
    try:
        return _translate(call, classes, disproved)
    except CompileError as error:

        def infer(skipped: Set[ast.stmt]) -> Instance:
            return infer_call(call._replace(skipped=skipped), classes, disproved)[1]

        raise with_deep_stack(with_later_refusals)(error, infer) from None


def printed_tree(call: Call) -> str:
    """The typed tree of a call, as inference leaves it."""
    _, entry, _ = with_deep_stack(infer_call)(call, classes_in_scope(), frozenset())
    return with_deep_stack(print_tree)(entry)


def callbacks_of(call: Call) -> list[Callback]:
    """The call backs that a call may make, as far as the types of their results are known."""
    infer = with_deep_stack(infer_call)
    try:
        plain = call._replace(function=innermost(call.function), is_explaining=True)
        _, entry, _ = infer(plain, classes_in_scope(), frozenset())
    except CompileError:  # It may come of going on past an unknown result.
        _, entry, _ = infer(call, classes_in_scope(), frozenset([QUIET]))
    code = (step for each in entry.with_callees() for step in each.body.all_steps())
    found = (step.callback for step in code if isinstance(step, steps.CallBack))
    return [each for each in found if Opaque(object) not in reachable([each.operands])]


@with_deep_stack
def _translate(call: Call, classes: Classes, disproved: Set[str]) -> Translation:
    program, entry, types = infer_call(call, classes, disproved)
    representation = new_representation(program)
    unguarded = {each: type for each, type in program.inputs.items() if each not in program.guards}
    values = [*call.arguments, *call.keywords.values(), call.function]
    examples = None if SHORT_AXES in disproved else values
    name, inputs = lower(entry, representation, unguarded, examples)
    return Translation(
        representation.symbols.module,
        name,
        tuple(types[:-1]),
        types[-1],
        tuple(Input(*each) for each in inputs.items()),
        entry.result,
        tuple(Guard(*each) for each in program.guards.items()),
        representation,
        program.exceptions,
        program.clones_arrays,
        {each: shared_globals(each, program, entry) for each in representation.callbacks},
        any(map(_runs_code_twice, entry.with_callees())),
        program.memo.get(PauseOp),
        program.has_folded,
    )


def _runs_code_twice(instance: Instance) -> bool:
    sweeps = (isinstance(s, steps.Request | steps.Preview) for s in instance.body.all_steps())
    return instance.checkpoint or bool(instance.rules) or any(sweeps)
