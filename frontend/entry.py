"""Infers the types of the user's call, iterating to a fixed point."""

import ast
import inspect
from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from xdsl.dialects.builtin import ModuleOp

from ..diagnostics import CompileError, Position
from ..dialects.symbols import Symbols
from ..passes.source.kernels import written_by
from . import steps
from .annotations import signature_of
from .audit import audit
from .cached_properties import NeedsField
from .callables import Partial, split_callable
from .callbacks import Observations
from .classes import ANYTHING, Classes, Hints, is_changeable, is_users_class, parse_annotation
from .cycles import is_linked
from .folding import holds_tree
from .inference.builder import Builder
from .inference.coercion import coerce
from .inference.frames import Closure
from .inference.instances import instantiate
from .inference.program import (
    DictHintsMislead,
    NeedsInlining,
    NeedsName,
    NeedsWrites,
    Outdated,
    Program,
)
from .lessons import Lessons
from .lowering import lower
from .mapping import Axes, Vmap, batch_hints
from .markers import FOLDED, INACTIVE, REACHED
from .registry import PROGRAM_CHECKS
from .representation import Representation
from .source import file_of
from .transforms import Transform
from .tree import Block, Instance, Label, Value
from .types import Array, List, Record, Static, Type, Unfoldable, reachable

_MOST_PASSES = 200
_MOST_EXACT_NODES = 200
_LESSONS = Lessons()


class Call(NamedTuple):
    function: object
    arguments: Sequence[object]
    keywords: Mapping[str, object]
    on_copies: bool = False
    """Whether its writes to the arguments are thrown away, so that it can always be repeated."""
    fastmath: bool = False
    is_strict: bool = False
    observed: Observations = frozenset()
    is_explaining: bool = False
    skipped: Set[ast.stmt] = frozenset()


def infer_call(
    call: Call, classes: Classes, disproved: Set[str]
) -> tuple[Program, Instance, list[Type]]:
    """Give the entry, and the types of its parameters: the arguments, then the callable."""
    program, folded = Program(classes, {*disproved}, call.fastmath), None
    try:
        folded = _infer_with(program, call)
        if not folded[0].has_folded or (_walks_trees(folded[0]) and not _may_lose(folded[0])):
            return folded
    except (CompileError, Unfoldable, RecursionError):
        if not program.has_folded:
            raise
    try:
        exact = infer_call(call, classes.afresh(), {*disproved, FOLDED})
    except CompileError:
        if folded is None:
            raise
        return folded
    if folded and _walks_trees(folded[0]) and len(folded[0].uncompiled) <= len(exact[0].uncompiled):
        return folded
    return exact


def _walks_trees(program: Program) -> bool:
    """Whether it does, by recursion, a stack or a `while`. Other programs gain nothing."""
    nodes = {t for each in program.arguments.folded.values() for t in each.types.values()}
    keys: list[Any] = [instance.key for instance in program.recursed]
    walked = [t for key in keys if isinstance(key[0], Closure) for t in key[1:]]
    stacks = (t for t in program.resized if isinstance(t, List) and t not in nodes)
    code = (step for each in program.instances.values() for step in each.body.all_steps())
    loops = (step for step in code if isinstance(step, steps.Loop) and step.count is None)
    carried = (value.type for loop in loops for value in loop.initial)
    return not nodes or holds_tree([*walked, *stacks, *carried])


def _may_lose(program: Program) -> bool:
    """Whether it leaves code to CPython that might compile for the exact types of small trees."""
    sizes = (survey.largest for survey in program.arguments.surveys.values())
    return bool(program.uncompiled) and max(sizes, default=0) <= _MOST_EXACT_NODES


def _infer_with(program: Program, call: Call) -> tuple[Program, Instance, list[Type]]:
    classes, disproved = program.classes, {*program.disproved}
    identity = *map(id, (call.function, *call.arguments, *call.keywords.values())), call.is_strict
    identity += (FOLDED in disproved,)
    if call.observed or any(each.startswith((REACHED, INACTIVE)) for each in disproved):
        _LESSONS.teach(identity, program)
    try:
        found = _infer_until_settled(program, call)
        _LESSONS.keep(identity, found[0])
        if not (found[0].has_unusual_lists and any(map(_is_refused, found[0].instances.values()))):
            return found
    except CompileError:
        if not program.has_unusual_lists:
            raise
    program = Program(classes, {*disproved}, call.fastmath, allows_unusual_lists=False)
    return _infer_until_settled(program, call)


def _is_refused(instance: Instance) -> bool:
    return any(isinstance(s, steps.Check) and s.refusal for s in instance.body.all_steps())


def _infer_until_settled(program: Program, call: Call) -> tuple[Program, Instance, list[Type]]:
    classes, disproved = program.classes, {*program.disproved}
    program.on_copies, program.is_strict = call.on_copies, call.is_strict
    program.observed, program.is_explaining = call.observed, call.is_explaining
    program.skipped = call.skipped
    types: list[Type] = []
    outer_facts = None
    for _ in range(_MOST_PASSES):
        outer_lists = {s: t for s, t in program.elements.items() if s.owner is None}
        counts = len(program.arguments.spread), len(program.arguments.cells)
        if outer_facts != (outer_facts := (outer_lists, counts)):
            values = zip(
                [*call.arguments, *call.keywords.values()],
                parameters_of(call, classes),
                strict=True,
            )
            types = [program.arguments.of(value, hints, name) for value, (name, hints) in values]
            types.append(program.arguments.of(call.function, ANYTHING, "the function", True))
        program.instances.clear()
        program.uncompiled.clear()
        program.key_sources.clear()
        program.has_unexplored_code = program.is_stale = False
        changes = classes.changes.count
        try:
            entry = _entry(program, call, types)
        except Outdated:
            continue
        except RecursionError:  # A type has nested without end, as when a dict holds its own kind.
            break
        except DictHintsMislead:
            classes.ignore_dict_hints()
            return infer_call(call, classes, disproved)
        except NeedsField:
            classes.forget_records()
            return infer_call(call, classes, disproved)
        except NeedsName as error:
            program.chosen_names.add(error.diagnostics[0].position)
            continue
        except NeedsWrites as needed:
            if changes == classes.changes.count and _facts_hold(program):
                _find_writes(program, needed.instance)
            continue
        except CompileError as error:
            if isinstance(error, NeedsInlining) and error.place and not program.is_strict:
                program.never_inlined.add(error.place)
            elif changes == classes.changes.count and not program.facts.drop_disproved():
                raise
            continue
        if changes == classes.changes.count and _assumptions_hold(program, call, entry, types):
            crossing = reachable([*types, *program.inputs.values(), entry.result])
            program.written |= {t for t in crossing if is_linked(t, program.facts)}
            program.written |= _closing_cycles(program, entry.result)
            for check in PROGRAM_CHECKS:
                check(program.instances.values())
            if program.needs_audit:
                audit(entry)
            if not _is_derivative(call.function):
                program.written |= set(filter(_is_mutable, reachable([entry.result])))
            return program, entry, types
    raise CompileError(
        _position(call), "the types in this function never settle; annotate its containers"
    )


def _entry(program: Program, call: Call, types: Sequence[Type]) -> Instance:
    names = [name for name, _ in parameters_of(call, program.classes)]
    parameters: list[Value] = []

    def body(b: Builder, values: Sequence[Value], _: Label) -> Value:
        parameters[:] = values
        *arguments, callee = values
        count = len(call.arguments)
        return b.invoke(
            callee, arguments[:count], dict(zip(call.keywords, arguments[count:], strict=True))
        )

    name = getattr(innermost(call.function), "__name__", "function").strip("<>")
    outside = Builder(program, None, Block(), _position(call), coerce)
    entry = instantiate(outside, "entry", name, types, body)
    # Its callers pass every argument, even those that are known at compile time.
    entry.body.parameters = [
        Value(t) if isinstance(t, Static) else v for v, t in zip(parameters, types, strict=True)
    ]
    for parameter, name in zip(entry.body.parameters, [*names, None], strict=True):
        parameter.name = name if name and name.isidentifier() else None
    return entry


def new_representation(program: Program) -> Representation:
    """The IR types of a program, in a module that is still empty."""
    symbols = Symbols(ModuleOp([]))
    return Representation(
        symbols, program.written, program.resized, program.identified, program.facts
    )


def _find_writes(program: Program, instance: Instance) -> None:
    representation = new_representation(program)
    name, _ = lower(instance, representation, {})
    symbols = representation.symbols
    (program.written_parameters[instance.key],) = written_by(symbols, [symbols.function(name)])


def _facts_hold(program: Program) -> bool:
    if program.facts.drop_disproved():
        return False
    if program.assumed_fixed & program.resized:
        program.assumed_fixed.clear()
        return False
    return True


def _assumptions_hold(program: Program, call: Call, entry: Instance, types: Sequence[Type]) -> bool:
    if not _facts_hold(program) or _exposes_order(program, call, entry, types):
        return False
    outer = {t.dtype for t in reachable([*types, *program.inputs.values()]) if isinstance(t, Array)}
    writes_outer = any(isinstance(w.type, Array) and w.type.dtype in outer for w in entry.effects)
    if writes_outer and not (program.guessed <= program.disproved or call.on_copies):
        program.disproved |= program.guessed  # The call could not be repeated.
        return False
    return not program.layouts.observe_more(entry, program.written, not call.on_copies)


def _exposes_order(program: Program, call: Call, entry: Instance, types: Sequence[Type]) -> bool:
    """Make each reordered dict that CPython gets keep its order. Tell whether any is new."""
    if not any(isinstance(t, Record) and t.is_reordered for t in program.written):
        return False
    code = (step for each in program.instances.values() for step in each.body.all_steps())
    given = [value.type for s in code if isinstance(s, steps.CallBack) for value in s.operands]
    written_back = [] if call.on_copies else [*types, *program.inputs.values()]
    changes = program.classes.changes.count
    for type in reachable([entry.result, *given, *written_back]):
        if isinstance(type, Record) and type.is_reordered:
            type.keep_order()
    return changes != program.classes.changes.count


def _closing_cycles(program: Program, result: Type) -> set[Type]:
    """The frozen instances that may lead back to themselves through what the program writes."""
    records = (t for t in reachable([result]) if isinstance(t, Record) and is_users_class(t))
    return {
        record
        for record in records
        if any(record in reachable(t.parts) for t in program.written & {*reachable([record])})
    }


def _is_mutable(type: Type) -> bool:
    is_derivative = isinstance(type, Record) and type.is_derivative
    return is_changeable(type) and not is_derivative and not isinstance(type, Array)


def _layers(function: object) -> Iterator[tuple[Transform, object]]:
    """Each wrapper from the outside in, as its target and what it wraps."""
    while (parts := split_callable(function)) and isinstance(parts[0], Transform):
        function = parts[1][0]
        yield parts[0], function


def innermost(function: object) -> object:
    return [function, *(inner for _, inner in _layers(function))][-1]


def _is_derivative(function: object) -> bool:
    return any(transform.is_derivative for transform, _ in _layers(function))


def _is_in_api(function: object) -> bool:
    return str(getattr(function, "__module__", "")).startswith("tanoak.api.")


def _position(call: Call) -> Position:
    function = innermost(call.function)
    # Such calls as `vjp` bind the user's function to one of Tanoak's own.
    while isinstance(function, partial) and function.args and _is_in_api(function.func):
        function = innermost(function.args[0])
    code = getattr(getattr(function, "func", function), "__code__", None)
    return Position(file_of(code), code.co_firstlineno, 1) if code else Position("<call>", 1, 1)


def parameters_of(call: Call, classes: Classes) -> list[tuple[str, Hints]]:
    """The name and annotation of the parameter that each argument is given to."""
    function: Any = innermost(call.function)
    found = [(f"args[{position}]", ANYTHING) for position in range(len(call.arguments))]
    found += [(name, ANYTHING) for name in call.keywords]
    with suppress(TypeError, ValueError):
        signature = signature_of(function)
        count = len(call.arguments)
        bound = signature.bind(*range(count), **{k: i for i, k in enumerate(call.keywords, count)})
        definition = inspect.unwrap(
            getattr(function, "func", None) or getattr(function, "__func__", function)
        )
        namespace = classes.namespace(
            definition if inspect.isfunction(definition) else type(definition)
        )
        for name, position in bound.arguments.items():
            if isinstance(position, int):
                hints = parse_annotation(signature.parameters[name].annotation, namespace)
                maps = _axes_of(call.function, position if position < count else None)
                value = [*call.arguments, *call.keywords.values()][position]
                found[position] = name, batch_hints(hints, value, [*maps])
    return found


def _axes_of(function: object, position: int | None) -> Iterator[Axes]:
    """The axes that each `vmap` around a function gives an argument, from the outside in."""
    while (parts := split_callable(function)) and isinstance(parts[0], Transform | Partial):
        target, (function, *given) = parts
        if isinstance(target, Vmap):
            yield target.axes_of(position)
        elif isinstance(target, Partial) and position is not None:
            position += len(given) - len(target.keywords)
