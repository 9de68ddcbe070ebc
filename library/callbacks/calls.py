"""Records one call back: its operands, its turn, and an arm for each of its outcomes."""

import ast
import operator
import warnings
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from ...diagnostics import CompileError, Position
from ...frontend import steps
from ...frontend.callbacks import SAMPLE, Callback, Caller, Method, Outcome, Subject
from ...frontend.facts import Fact
from ...frontend.inference import integers
from ...frontend.inference.builder import Builder, constant
from ...frontend.inference.catches import Raised, is_raised
from ...frontend.inference.frames import Closure
from ...frontend.inference.program import Final
from ...frontend.inference.streams import is_iterator
from ...frontend.markers import REACHED, guess_at
from ...frontend.registry import Hook, builtin, holds_routines, provides
from ...frontend.transforms import Transform
from ...frontend.tree import Label, Proxy, Value, note_escape
from ...frontend.types import (
    FLOAT,
    INT,
    NONE,
    STR,
    Array,
    Function,
    Opaque,
    Record,
    Static,
    Tuple,
    Type,
    reachable,
)
from ..python.kernels import is_in_routine
from ..python.routines.callbacks import in_python, in_python_again
from ..scipy import linear_calls
from . import helpers, turns
from .behaviour import Behaviour, behaviour_of, only_inspects
from .dependence import Flow
from .guessing import guessed_result, sampled_result
from .marking import can_mark, mark_of, uses_marks
from .naming import name_of, name_of_routine
from .receiving import Receiver

Keywords = Mapping[str, Value]

UNKNOWN_TYPE = Opaque(object)
"""What `explain` goes on with, after a call back that has never run."""

_GIVE_TEXT = str, repr, ascii, format
_IN_RULES = linear_calls.change, linear_calls.transposed
_RAISE = helpers.throw, helpers.throw_new
_GIVE_VALUES = *_GIVE_TEXT, *_RAISE, len, float, int, bool, hash, operator.mod, helpers.values_of
_GIVE_VALUES += _IN_RULES
_NEVER_WRITE = *_GIVE_VALUES, getattr, operator.getitem
_NEED_ORIGINALS = operator.is_, operator.is_not, super, isinstance, type, vars, setattr, delattr


@builtin(in_python, splits_unions=False)
def _(b: Builder, function: Value, /, *arguments: Value, **keywords: Value) -> Value:
    return call_as_written(b, function, arguments, keywords)


@builtin(in_python_again, splits_unions=False)
def _(b: Builder, example: Value, function: Value, /, *given: Value, **named: Value) -> Value:
    return call_back(b, function, given, named, expected=example.type)


@provides(Hook.CALL_BACK)
def call_as_written(
    b: Builder,
    callee: Value,
    arguments: Sequence[Value],
    keywords: Keywords,
    refusal: CompileError | None = None,
) -> Value:
    """`call_back` for the whole of the present expression, whose value may be unused."""
    is_discarded = b.expression in b.program.discarded and callee.constant is not getattr
    return call_back(b, callee, arguments, keywords, refusal, is_discarded)


def call_back(
    b: Builder,
    callee: Value,
    arguments: Sequence[Value],
    keywords: Keywords,
    refusal: CompileError | None = None,
    is_discarded: bool = False,
    makes_exact_text: bool = True,
    expected: Type | None = None,
) -> Value:
    """Have CPython make the call. `refusal` is why it does not compile, if the library knows it.

    `expected` is the likely type of the result.
    """
    name = name_of_routine(b, callee) or name_of(callee, arguments)
    if b.program.is_strict:
        raise refusal or b.error(f"{name} would run in CPython, which strict=True refuses", Final)
    arguments = [_exported(b, each, name, refusal) for each in arguments]
    keywords = {key: _exported(b, each, name, refusal) for key, each in keywords.items()}
    operands = [_exported(b, callee, name, refusal), *arguments, *keywords.values()]
    behaviour, given = behaviour_of(callee, operands[1:]), b.tuple(operands)
    assert isinstance(given.type, Tuple)
    is_discarded |= callee.constant in (print, warnings.warn, *_RAISE)
    place = (refusal and refusal.diagnostics[0].position) or b.position
    key = place, name, is_discarded, *map(_described, operands), *keywords
    outcomes = _outcomes(b, key, is_discarded, callee, arguments, keywords, expected)

    results = [type for each in outcomes for type in (each.result, *dict(each.written).values())]
    flow = Flow(b, behaviour, operands, results, makes_exact_text and not b.program.is_showing)
    may_write = behaviour is not Behaviour.SHOWS and callee.constant not in _NEVER_WRITE
    has_one_type = is_discarded or callee.constant in _GIVE_TEXT
    callback = Callback(
        key=key,
        caller=_caller(b),
        subject=Subject(name, b.position, refusal.diagnostics[0] if refusal else None),
        operands=given.type,
        keywords=(*keywords,),
        outcomes=outcomes,
        catches=b.catches.classes,
        is_discarded=is_discarded,
        is_certain=has_one_type and not (may_write or b.catches.classes),
        may_write=may_write,
        is_harmless=behaviour is Behaviour.PURE or only_inspects(callee, operands[1:]),
        refusal=_derivative_refusal(name, refusal, operands, flow.only_recalls),
    )
    # A second run may make a number or a string again, but must get the same object.
    is_text = isinstance(callee.constant, Method) and arguments[0].type == STR
    gives_value = is_text or callee.constant in _GIVE_VALUES
    is_pure = behaviour is Behaviour.PURE
    turn = turns.NOT_LOGGED if is_pure and gives_value else turns.take_turn(b, not is_pure)
    incoming, mark = flow.incoming(), None
    if flow.is_followed and uses_marks(b) and can_mark(given.type):
        incoming, mark = constant(0.0), mark_of(b, b.tuple([given, incoming]))
    is_stopped = mark is not None or not flow.is_followed
    step = b.perform(steps.CallBack(callback, given, turn, incoming, is_stopped))
    step.position = place
    step.results = [Value(type, step=step) for type in (INT, INT, FLOAT, FLOAT)]
    if not outcomes:
        b.program.has_unexplored_code = True
        if b.program.is_explaining:
            return b.emit(steps.Same(step.results[1]), UNKNOWN_TYPE)
        b.unreachable()
    flow.keep(mark or step.results[-1])
    return b.scope(partial(_receive, b, step, operands, mark, 0))


@provides(Hook.CAN_CALL_BACK)
def can_call_back(
    b: Builder, callee: Value, arguments: Sequence[Value], keywords: Keywords
) -> bool:
    """Tanoak's own functions would only fail again, and a copy has another identity."""
    given = (each for each in (callee, *arguments, *keywords.values()) if not is_iterator(each))
    parts = [*reachable(each.type for each in given)]
    targets = (getattr(each, "target", None) for each in reachable([callee.type]))
    is_transform = any(isinstance(t, Transform) for t in targets)
    function = callee.constant
    if is_transform or hasattr(function, "__tanoak_intrinsic__") or is_in_routine(b):
        return False
    if any(function is each for each in _NEED_ORIGINALS):
        return False
    return not any(_is_compilers_own(b, each) for each in parts)


@provides(Hook.CPYTHON_ACCEPTS)
def _accepts(callee: Value, arguments: Sequence[Value], keywords: Keywords) -> bool:
    is_plain = all(len(each.members) == 1 for each in (*arguments, *keywords.values()))
    return is_plain and sampled_result(callee, arguments, keywords) is not None


@provides(Hook.SHOWS)
def _shows(callee: Value, method: str | None) -> bool:
    if method is not None:
        return behaviour_of(constant(Method(method)), [callee]) is Behaviour.SHOWS
    is_function = callee.is_constant and not isinstance(callee.constant, Method)
    return is_function and behaviour_of(callee, []) is Behaviour.SHOWS


def _outcomes(
    b: Builder,
    key: tuple[object, ...],
    is_discarded: bool,
    callee: Value,
    arguments: Sequence[Value],
    keywords: Keywords,
    expected: Type | None,
) -> tuple[Outcome, ...]:
    if callee.constant is helpers.values_of:  # The values that it has given no longer reach it.
        return ()
    seen = sorted((each for site, each in b.program.observed if site == key), key=repr)
    found = [each for each in seen if not each.is_raised or b.catches.for_class(_class_of(each))]
    may_guess = guess_at(str(key[0])) not in b.program.disproved and not _is_in_failed_statement(b)
    may_guess |= callee.constant in _GIVE_TEXT  # That is no guess, and no other type is awaited.
    may_guess |= callee.constant in _IN_RULES
    if is_discarded:
        found.append(Outcome(NONE))
    elif (
        may_guess
        and all(each.is_raised for each in seen)
        and (guess := expected or guessed_result(callee, arguments, keywords))
    ):
        found.append(Outcome(_with_sample(b, key[0], guess)))
        b.program.has_unexplored_code |= callee.constant not in _GIVE_TEXT
    if callee.constant == Method("advance") and arguments[0].type == Opaque(helpers.Items):
        b.program.has_unexplored_code |= not seen
        found.append(Outcome(Static(helpers.End)))
    return (*dict.fromkeys(found),)


def _with_sample(b: Builder, place: object, guess: Type) -> Type:
    """A guess that proved right has no observation of its own, but a run may have left a sample."""
    given = (each.result for key, each in b.program.observed if key == (SAMPLE, place))
    return next((each for each in given if each == guess), guess)


def _class_of(outcome: Outcome) -> Any:
    assert isinstance(outcome.result, Opaque)
    return outcome.result.cls


def _receive(
    b: Builder,
    step: steps.CallBack,
    operands: Sequence[Value],
    mark: Value | None,
    number: int,
    end: Label,
) -> None:
    """Jump to `end` with the result, if the outcome is this one or a later one."""
    outcomes, (chosen, word, real, dependence) = step.callback.outcomes, step.results

    def arm() -> None:
        outcome, here = outcomes[number], b.position
        receiver = Receiver(b, (word, real), dependence, step.callback.refusal, mark)
        b.position, b.inlined = step.position, (*b.inlined, number)
        try:
            result, *contents = [
                receiver.receive(type) for type in (outcome.result, *dict(outcome.written).values())
            ]
        finally:
            b.position, b.inlined = here, b.inlined[:-1]
        for at, new in zip(dict(outcome.written), contents, strict=True):
            is_array = isinstance(new.type, Array)
            whole = constant(...) if is_array else b.call(slice, constant(None))
            b.call(operator.setitem, operands[at], whole, new)
        catch = outcome.is_raised and b.catches.for_class(_class_of(outcome))
        b.jump(catch[0] if catch else end, result)

    if number == len(outcomes) - 1:
        arm()
    later = partial(_receive, b, step, operands, mark, number + 1, end)
    b.branch(integers.compare(b, "==", chosen, number), arm, later)


def _exported(b: Builder, value: Value, name: str, refusal: CompileError | None) -> Value:
    """`value` in a form that the converter can copy."""
    if is_iterator(value):
        return call_back(b, constant(iter), [b.call(list, value)], {})
    if any(map(_is_fault, value.members)):
        return b.dispatch(value, partial(_as_exception, b))
    if any(_is_compilers_own(b, each) for each in reachable([value.type])):
        note_escape(value.type)
        raise refusal or b.error(f"{name} runs in CPython, which cannot be given this {value.type}")
    return value


def _is_fault(type: Type) -> bool:
    return is_raised(type) and isinstance(type, Static | Function)


def _as_exception(b: Builder, fault: Value) -> Value:
    if not _is_fault(fault.type):
        return fault
    b.program.facts.note(Fact.RAISES_AGAIN)  # From the next pass on, a fault keeps its message.
    raised = fault.type.target if isinstance(fault.type, Function) else fault.constant
    assert isinstance(raised, Raised)
    given = [constant(raised.cls), constant(raised.message or ""), *b.parts(fault)]
    with b.catches.set_to(()):
        return call_back(b, constant(helpers.rebuilt), given, {})


def _is_compilers_own(b: Builder, type: Type) -> bool:
    if isinstance(type, Record):  # Its methods may need primitives, which CPython cannot run.
        return holds_routines(type.cls.__module__) and hasattr(type.cls, "is_compiled_only")
    held = type.value if isinstance(type, Static) else getattr(type, "target", None)
    if isinstance(held, Closure):
        held = held.function
    is_routine = holds_routines(getattr(held, "__module__", None)) and not is_in_routine(b)
    return is_routine or isinstance(held, Proxy) or hasattr(held, "handler")


def _described(value: Value) -> str:
    is_named = value.is_constant and value.type == STR
    return repr(value.constant) if is_named else str(value.type)


def _users_function(b: Builder) -> Closure | None:
    running = [b.owner[0]] if isinstance(b.owner, tuple) else []
    closures = (each for each in reversed([*running, *b.inlined]) if isinstance(each, Closure))
    return next((each for each in closures if not holds_routines(each.function.__module__)), None)


def _is_in_failed_statement(b: Builder) -> bool:
    """A statement that did not compile has never run, so its error may come of a wrong guess."""
    if not any(each.startswith(REACHED) for each in b.program.disproved):
        return False
    own, (file, line, _) = _users_function(b), b.position
    return own is not None and any(
        guess_at(str(Position(file, node.lineno, node.col_offset + 1))) in b.program.disproved
        for node in ast.walk(own.node)
        if isinstance(node, ast.stmt) and node.lineno <= line <= (node.end_lineno or line)
    )


def _caller(b: Builder) -> Caller:
    own = _users_function(b)
    return Caller(b.position, own.function.__module__ if own else "", str(own or "<call>"))


def _derivative_refusal(
    name: str, refusal: CompileError | None, operands: Sequence[Value], may_recall: bool
) -> str:
    advice = "wrap it in a function with a @tanoak.rule, or pass it tanoak.stop_gradient(...)"
    if refusal is not None:
        return f"{refusal.args[0]}. To run it in CPython under this derivative, {advice}"
    if may_recall:
        advice = (
            "it could give back a float that an earlier call there was given; pass that call "
            "tanoak.stop_gradient(...), or wrap both in a function with a @tanoak.rule"
        )
    if any(isinstance(t := each.type, Opaque) and hasattr(t.cls, "to_numpy") for each in operands):
        advice = f"take the data's .to_numpy() first; or {advice}"
    return f"a derivative must flow through {name}, which runs in CPython; {advice}"
