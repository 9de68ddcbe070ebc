"""Infers calls of Python functions: binds the arguments, then specialises or inlines the body."""

import ast
import dataclasses
import inspect
import operator
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from functools import lru_cache
from types import FunctionType, NoneType
from typing import Any

from ...diagnostics.nans import FINDS_NANS
from ..callables import Code
from ..classes import ANYTHING, Hint, Hints, parse_annotation
from ..names import defaults_of, mentions_itself, parameters_of, scope_of
from ..references import Reference
from ..registry import Trait, has_trait, holds_routines
from ..source import Definition, advice_without_source, definition_of
from ..tree import Label, Value, is_transient
from ..types import (
    BOOL,
    FLOAT,
    INT,
    NEVER,
    NONE,
    STR,
    Static,
    Tuple,
    Type,
    Union,
    is_kind,
    join,
    members_of,
    promoted,
    reachable,
)
from .builder import UNBOUND, Builder, Variable, constant
from .call_sites import SPREAD
from .catches import Catch, is_raised
from .coercion import coerce
from .entries import is_followed, may_change_keys
from .exactness import exactly
from .frames import Closure, Frame
from .instances import call_instance, instantiate, is_formula, outline
from .lists import as_list, collect, items_of
from .narrowing import class_of
from .outer import read_outer
from .program import NeedsInlining
from .records import new_record
from .statements import Statements
from .streams import Consumer, Pushed, for_each, iterator

_MOST_SPECIALISATIONS = 40
"""How often one function may be inside itself, with other argument types each time."""
_MOST_INLINED = 6
_MOST_LENGTHS = 5
_TAKE_NAMES = "__getattr__", "__setattr__", "__delattr__"
_FLOAT = (Hint(float),)


@dataclasses.dataclass(frozen=True)
class Default:
    """A function's default values as attributes, so that a reference can name one."""

    function: Any

    def __getattr__(self, name: str) -> object:
        if name.startswith("__"):
            raise AttributeError(name)
        code, values = self.function.__code__, self.function.__defaults__ or ()
        names = code.co_varnames[code.co_argcount - len(values) : code.co_argcount]
        return (dict(zip(names, values, strict=True)) | (self.function.__kwdefaults__ or {}))[name]


_defaults_of = lru_cache(maxsize=4096)(Default)


def closure_of(b: Builder, function: FunctionType | Code) -> Closure:
    if isinstance(function, FunctionType):
        if not holds_routines(function.__module__):
            b.program.rely_on(Reference(function, "__code__"))
        return Closure(_definition(b, function), function, function)
    code, node = function.code, _definition(b, function.sample)
    positional = code.co_varnames[code.co_argcount - function.defaults : code.co_argcount]
    captured = tuple((node.args, name) for name in code.co_freevars)
    return Closure(
        node, function, function.sample, captured, (*positional, *function.keyword_defaults)
    )


def _definition(b: Builder, function: FunctionType) -> Definition:
    node = definition_of(function)
    if node is None:
        advice = advice_without_source(function)
        raise b.error(f"cannot find the source of '{function.__name__}'; {advice}")
    return node


@lru_cache(maxsize=4096)
def signature_of(node: Definition) -> inspect.Signature:
    a, kind, defaults = node.args, inspect.Parameter, defaults_of(node)
    groups = [
        (a.posonlyargs, kind.POSITIONAL_ONLY),
        (a.args, kind.POSITIONAL_OR_KEYWORD),
        ([a.vararg], kind.VAR_POSITIONAL),
        (a.kwonlyargs, kind.KEYWORD_ONLY),
        ([a.kwarg], kind.VAR_KEYWORD),
    ]
    return inspect.Signature(
        [
            kind(p.arg, group, default=defaults.get(p.arg, kind.empty))
            for ps, group in groups
            for p in ps
            if p
        ]
    )


def call_function(
    b: Builder,
    closure: Closure,
    captures: Sequence[Value],
    arguments: Sequence[Value],
    keywords: Mapping[str, Value],
) -> Value:
    values = [
        *captures[: len(closure.captured)],
        *bind_arguments(b, closure, captures, arguments, keywords),
    ]
    if scope_of(closure.node).is_generator:
        is_inside_itself = closure in b.generators and not any(is_transient(v.type) for v in values)
        is_recursive = not _is_routine(closure) and (
            is_inside_itself or mentions_itself(closure.node)
        )
        return iterator(b, (_run_ahead if is_recursive else _generator)(b, closure, values))
    is_small = _is_routine(closure) and not getattr(closure.function, "is_shared", False)
    if is_small or any(is_transient(value.type) for value in values):
        return _inline(b, closure, values)
    if any(is_followed(b, value) for value in values) and _may_follow(b, closure):
        return _inline(b, closure, values)
    try:
        return _specialise(b, closure, values)
    except NeedsInlining:
        return _inline(b, closure, values)


def _may_follow(b: Builder, closure: Closure) -> bool:
    """Whether a call may be inlined for the sake of a dict's keys."""
    is_active = any(isinstance(key, tuple) and key[0] == closure for key in b.program.active)
    return not (is_active or closure in b.inlined or _is_routine(closure))


def _generator(b: Builder, closure: Closure, values: Sequence[Value]) -> Pushed:
    position = b.position

    def run(consume: Consumer, _: Sequence[Variable]) -> None:
        b.position, outer, running = position, b.catches.active, b.generators
        is_numeric = b.is_numeric

        def on_yield(item: Value) -> None:
            # The generator's own `except` clauses do not cover its consumer.
            b.catches.at_yield = b.catches.active
            with b.catches.set_to(outer), _running(b, running), b.numeric(is_numeric):
                consume(item)

        with _running(b, (*running, closure)):
            _inline(b, closure, values, on_yield)

    return Pushed(run)


@contextmanager
def _running(b: Builder, generators: tuple[Hashable, ...]) -> Iterator[None]:
    outer, b.generators = b.generators, generators
    try:
        yield
    finally:
        b.generators = outer


def _run_ahead(b: Builder, closure: Closure, values: Sequence[Value]) -> Pushed:
    """The items of a recursive generator, gathered eagerly. It is refused if that would show."""

    def gather(inner: Builder, *parameters: Value) -> Value:
        return collect(inner, _generator(inner, closure, parameters), frozen=True)

    def run(consume: Consumer, carried: Sequence[Variable]) -> None:
        start = len(b.effects)
        key = "gather", closure
        items = outline(b, key, str(closure), _with_growth_ended(b, key, values), gather)
        middle = len(b.effects)
        for_each(b, items_of(b, items), consume, carried)
        read = set(reachable(value.type for value in values))
        if middle > start or any(w.local is None and w.type in read for w in b.effects[middle:]):
            raise b.error(
                f"the recursive generator '{closure}' cannot be compiled where it has side "
                "effects, or its arguments are changed while it runs; return a list"
            )

    return Pushed(run)


def bind_arguments(
    b: Builder,
    closure: Closure,
    captures: Sequence[Value],
    arguments: Sequence[Value],
    keywords: Mapping[str, Value],
) -> Iterator[Value]:
    signature, keywords = signature_of(closure.node), dict(keywords)
    spread = keywords.pop(SPREAD, None)
    try:
        given = signature.bind(*arguments, **keywords).arguments
    except TypeError as error:
        if _is_routine(closure):  # The library's own function may well accept more.
            wanted = ", ".join(signature.parameters)
            raise b.error(f"{error}; in compiled code this call takes ({wanted})") from None
        raise b.python_error(f"{closure}(): {error}") from None
    defaults = dict(zip(closure.defaults, captures[len(closure.captured) :], strict=True))
    for name, parameter in signature.parameters.items():
        if parameter.kind == parameter.VAR_POSITIONAL:
            rest = b.tuple(given.get(name, ()))
            yield rest if spread is None else b.call(operator.add, rest, spread)
        elif parameter.kind == parameter.VAR_KEYWORD:
            yield new_record(b, dict, given.get(name, {}))
        else:
            value = given.get(name) or defaults.get(name) or _default(b, closure, parameter)
            is_float = is_kind(value.type, "iu") and _annotation(b, closure, name).options == _FLOAT
            if is_float:  # An int that may be a float can be differentiated, and outgrow 64 bits.
                value = coerce(b, value, FLOAT if _is_routine(closure) else join(value.type, FLOAT))
            yield value


def _default(b: Builder, closure: Closure, parameter: inspect.Parameter) -> Value:
    reference = Reference(_defaults_of(closure.function), parameter.name)
    if isinstance(parameter.default, ast.Constant):
        if _is_routine(closure) or closure.node is not definition_of(closure.function):
            return constant(parameter.default.value)
        if isinstance(reference.read(), int | float | complex | str | None):
            whole = Reference(closure.function, "__defaults__")  # It is quicker to read.
            b.program.rely_on(reference if parameter.kind == parameter.KEYWORD_ONLY else whole)
            return constant(reference.read())
    if _is_routine(closure) and isinstance(parameter.default, ast.UnaryOp | ast.Tuple):
        return b.literal(reference.read())
    value = read_outer(b, reference)
    assert value is not None
    return value


def _annotation(b: Builder, closure: Closure, name: str) -> Hints:
    node = closure.node
    written = {p.arg: p.annotation for p in parameters_of(node)} | {
        "return": getattr(node, "returns", None)
    }
    if (annotation := written[name]) is None:
        return ANYTHING
    return parse_annotation(ast.unparse(annotation), b.program.classes.namespace(closure.function))


def _is_routine(closure: Closure) -> bool:
    return holds_routines(closure.function.__module__)


def _keeps_classes(closure: Closure) -> bool:
    return has_trait(closure.function, Trait.KEEPS_NUMBER_CLASSES)


def _is_numeric(b: Builder, closure: Closure) -> bool:
    """Whether a call is compiled as a numerical routine. See `ControlFlow.is_numeric`."""
    return b.is_numeric if _keeps_classes(closure) else _is_routine(closure)


def _specialise(b: Builder, closure: Closure, values: Sequence[Value]) -> Value:
    depth = sum(isinstance(key, tuple) and key[0] == closure for key in b.program.active)
    if depth > _MOST_SPECIALISATIONS:
        raise b.error(
            f"'{closure}' calls itself with ever larger types, such as nested closures or tuples; "
            "keep the parts in a list or a recursive dataclass"
        )
    # A constant flag or name often chooses between kinds of code, so each gets its own.
    given = values = _with_growth_ended(b, closure, values)

    def is_compiled_in(value: Value) -> bool:
        if not value.is_constant or value.type not in (BOOL, STR) or _is_routine(closure):
            return False
        return not depth or (value.type == STR and str(closure) in _TAKE_NAMES)

    values = [Value(Static(v.constant)) if is_compiled_in(v) else v for v in values]

    caught = () if _is_routine(closure) else b.catches.classes
    # A NaN is traced to a line, so a shared routine then has an instance for each of its callers.
    is_traced = _is_routine(closure) and FINDS_NANS in b.program.disproved
    values.append(constant((b.position,) if is_traced else caught))

    def body(inner: Builder, parameters: Sequence[Value], exit: Label) -> Value:
        inner.is_numeric = _is_numeric(inner, closure)
        inner.catches.active = [Catch(caught, exit)] if caught else []
        return _run(inner, closure, parameters[:-1], exit)

    def result(type: Type) -> Type:
        if _is_routine(closure):
            return type if _keeps_classes(closure) else promoted(type)
        faults = [member for member in members_of(type) if is_raised(member)]
        if not faults:
            return _declared(b, closure, type)
        ordinary = join(*(member for member in members_of(type) if member not in faults))
        return join(_declared(b, closure, ordinary), *faults)

    def pass_on(member: Value) -> Value:
        if catch := is_raised(member.type) and b.catches.for_class(class_of(member.type)):
            b.jump(catch[0], member)
        return member

    with _calling(b):
        types = [value.type for value in values]
        instance = instantiate(b, closure, str(closure), types, body, result)
    if not _is_routine(closure):
        instance.position = Frame(b, closure, closure.node).locate(closure.node)
    # Where it is called, it fuses with the expression around it. An active one is unfinished.
    if instance.key not in b.program.active and is_formula(instance):
        return _inline(b, closure, given)
    if any(map(may_change_keys, [*types, instance.result])) and _may_follow(b, closure):
        return _inline(b, closure, given)
    outcome = call_instance(b, instance, values)
    return b.dispatch(outcome, pass_on) if any(map(is_raised, outcome.members)) else outcome


def _with_growth_ended(b: Builder, key: Hashable, values: Sequence[Value]) -> list[Value]:
    """Widens each tuple that grows with a recursion, as a path does, to any length."""
    levels = [each[1:] for each in b.program.active if isinstance(each, tuple) and each[0] == key]

    def ended(position: int, value: Value) -> Value:
        if not isinstance(value.type, Tuple):
            return value
        lengths = {len(t.items) for level in levels if isinstance(t := level[position], Tuple)}
        shorter = sum(length < len(value.type.items) for length in lengths)
        return as_list(b, value) if shorter >= _MOST_LENGTHS else value

    return [ended(position, value) for position, value in enumerate(values)]


def _declared(b: Builder, closure: Closure, result: Type) -> Type:
    """The result's type, adjusted to the return annotation."""
    hints = _annotation(b, closure, "return")
    classes = [option.cls for option in hints.options]
    if (
        isinstance(result, Union)
        and not {None, NoneType} & set(classes)
        and len(result.members) > 1
    ):
        result = join(*(member for member in result.members if member != NONE))
    if result == INT and classes == [float]:
        return join(INT, FLOAT)
    least = b.program.classes.least(hints)
    is_part = isinstance(least, Union) and set(members_of(result)) <= set(least.members)
    return least if is_part and result not in (NONE, NEVER) else result


def _inline(
    b: Builder, closure: Closure, values: Sequence[Value], on_yield: Consumer | None = None
) -> Value:
    outer = b.inlined, b.position
    if sum(each == closure for each in b.inlined) >= (
        _MOST_SPECIALISATIONS if _is_routine(closure) else _MOST_INLINED
    ):
        raise b.error(
            f"'{closure}' is recursive, and so cannot take or return an iterator, nor take "
            "an axis as an argument, nor be an initialiser inside 'try'; use lists"
        )
    b.inlined += (closure, b.position, b.expression)
    try:
        with _calling(b), b.numeric(_is_numeric(b, closure)):
            return b.scope(lambda exit: _run(b, closure, values, exit, on_yield))
    finally:
        b.inlined, b.position = outer


@contextmanager
def _calling(b: Builder) -> Iterator[None]:
    b.program.calls.append(b.position)
    try:
        yield
    finally:
        b.program.calls.pop()


def _run(
    b: Builder,
    closure: Closure,
    values: Sequence[Value],
    exit: Label,
    on_yield: Consumer | None = None,
) -> Value:
    node, scope = closure.node, scope_of(closure.node)
    frame = Frame(b, closure, node)
    frame.exit, frame.on_yield = exit, on_yield
    frame.position = b.position if _is_routine(closure) else None
    b.position = frame.locate(node)
    for binding, value in zip(closure.captured, values, strict=False):
        frame.capture(binding, value)
    b.program.cells.update((node, name) for name in scope.shared)
    parameters = dict(
        zip(signature_of(node).parameters, values[len(closure.captured) :], strict=True)
    )
    for name in scope.locals:
        if name not in scope.functions:
            frame.declare(name, parameters.get(name, UNBOUND))
    frame.functions |= scope.functions
    statements = Statements(frame, scope)
    frame.declare_nonlocal(scope.nonlocals)
    if isinstance(node, ast.Lambda):
        statements.leave(statements.evaluate(node.body))
    with exactly(b) if getattr(closure.function, "is_exact", False) else nullcontext():
        statements.run(node.body)
    statements.leave(constant(None))
