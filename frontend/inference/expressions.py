"""Infers expressions. Operators, attributes and subscripts are calls into the library's tables."""

import ast
import copy
import operator
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import partial, reduce
from itertools import chain
from types import ModuleType
from typing import Any, NoReturn, TypeVar

from ...diagnostics.nans import FINDS_NANS
from ..callables import Partial
from ..callbacks import Method
from ..names import defaults_of, owner_of_dict, scope_of
from ..registry import HOOKS, IGNORE_ORDER, Hook
from ..templates import CONVERSIONS, as_f_string
from ..tree import Label, Proxy, Value
from ..types import Array, Function, Tuple, Union
from . import integers, lists, narrowing, streams
from .builder import UNBOUND, Variable, constant
from .call_sites import call_with
from .cold_paths import may_guess_unreached, stand_in_for
from .comprehensions import Clauses, Comprehension
from .entries import dict_display, entry, has_constant_keys, presence
from .fallback import compile_or_call_back
from .frames import Frame, inherit_captures, make_function
from .program import PythonError
from .records import instance_dict, new_record
from .recovery import REFUSED, MetRefused
from .reflection import reflected
from .resuming import note_site
from .streams import Stream, for_each, stream_of

_Result = TypeVar("_Result")

OPERATORS: dict[type[ast.AST], str] = {
    ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "truediv", ast.FloorDiv: "floordiv",
    ast.Mod: "mod", ast.Pow: "pow", ast.MatMult: "matmul", ast.LShift: "lshift",
    ast.RShift: "rshift", ast.BitAnd: "and", ast.BitOr: "or", ast.BitXor: "xor",
    ast.USub: "neg", ast.UAdd: "pos", ast.Invert: "invert", ast.Not: "not",
    ast.Eq: "eq", ast.NotEq: "ne", ast.Lt: "lt", ast.LtE: "le", ast.Gt: "gt", ast.GtE: "ge",
}  # fmt: skip

_INSTEAD: dict[type[ast.AST], str] = {
    ast.Await: "'await' cannot be compiled; do it outside the compiled function",
}


def operator_of(op: ast.AST, prefix: str = "") -> Callable[..., Any]:
    return getattr(operator, f"__{prefix}{OPERATORS[type(op)]}__")


class Expressions:
    def __init__(self, frame: Frame) -> None:
        self.frame = frame
        self.b = frame.b

    def evaluate(self, node: ast.expr) -> Value:
        b = self.b
        outer = b.position, b.expression
        b.position, b.expression = self.frame.locate(node), node
        try:
            with b.numeric(self.frame.is_numeric):  # A generator's consumer may differ.
                value = self._evaluate(node)
            if b.program.skipped and REFUSED.type in value.members:
                raise MetRefused
            if self.frame.is_users and streams.is_iterator(value):
                note_site(b, value.constant)
        finally:
            b.expression = outer[1]
        b.position = outer[0]
        return value

    def apply(self, place: Hashable, function: object, *operands: Value) -> Value:
        """Call the function that stands for some syntax, in CPython if it does not compile."""
        callee = constant(function)
        return self.or_in_python(place, partial(self.b.call, callee, *operands), callee, operands)

    def or_in_python(
        self,
        place: Hashable,
        compile: Callable[[], Value],
        callee: Value,
        arguments: Sequence[Value],
        keywords: Mapping[str, Value] = {},
    ) -> Value:
        if not self.frame.is_users:
            return compile()
        either = partial(compile_or_call_back, self.b, place, compile, callee, arguments, keywords)
        return self.checked(either, callee, arguments, keywords)

    def checked(
        self,
        compile: Callable[[], Value],
        callee: Value,
        arguments: Sequence[Value],
        keywords: Mapping[str, Value] = {},
    ) -> Value:
        """`compile()`, with the checks of floats that `np.errstate` and `find_nans` ask for."""
        if self.frame.is_users:
            HOOKS[Hook.TRAP_FLOATS](self.b, callee, arguments, keywords)
        if not (self.frame.is_users and FINDS_NANS in self.b.program.disproved):
            return compile()
        function = self.frame.closure.node
        return HOOKS[Hook.FIND_NANS](self.b, function, compile, callee, arguments, keywords)

    def _evaluate(self, node: ast.expr) -> Value:
        b, evaluate = self.b, self.evaluate
        if isinstance(node, ast.Call | ast.Subscript) and (
            found := reflected(self.frame, node, evaluate)
        ):
            return found
        match node := as_f_string(node):
            case ast.Constant(int(number)) if number > integers.LARGEST:
                raise b.error("this integer needs more than 64 bits; write it as a float")
            case ast.Constant(value):
                return constant(value)
            case ast.Name(name):
                return self.frame.read(name)
            case ast.NamedExpr(ast.Name(name), value):
                self.frame.assign(name, result := evaluate(value))
                return result
            case ast.BinOp(left, op, right):
                return self.apply(node, operator_of(op), evaluate(left), evaluate(right))
            case ast.UnaryOp(op, operand):
                return self.apply(node, operator_of(op), evaluate(operand))
            case ast.BoolOp(op, values):
                return b.scope(lambda end: self._short_circuit(isinstance(op, ast.Or), values, end))
            case ast.Compare():
                return b.scope(lambda end: self._chain(node, end))
            case ast.IfExp(test, body, orelse):
                yes, no = (partial(self._if_reached, arm, evaluate) for arm in (body, orelse))
                return self.conditional(test, yes, no)
            case ast.Attribute() | ast.Call() if found := self._instance_dict(node):
                return found
            case ast.Attribute(owner, name):
                return self.apply(node, getattr, evaluate(owner), constant(name))
            case ast.Subscript(owner, index):
                return self.apply(node, operator.getitem, evaluate(owner), evaluate(index))
            case ast.Slice(lower, upper, step):
                ends = {"start": lower, "stop": upper, "step": step}
                return new_record(
                    b, slice, {k: evaluate(e) if e else constant(None) for k, e in ends.items()}
                )
            case ast.Call():
                return self._call(node)
            case ast.Tuple(items) | ast.List(items):
                return self._display(items, frozen=isinstance(node, ast.Tuple))
            case ast.Dict(keys, values):
                return self._dict(keys, values)
            case ast.Lambda():
                return self.function(node)
            case ast.GeneratorExp(element):
                return self._generator(node, element)
            case ast.ListComp(element):
                return lists.collect(b, self._clauses(node, element).stream())
            case ast.Set(items):
                return b.call(set, self._display(items, frozen=True, any_order=True))
            case ast.SetComp(element):
                return b.call(set, self._generator(node, element, any_order=True))
            case ast.DictComp(key, value):
                pair = ast.copy_location(ast.Tuple([key, value], ast.Load()), key)
                return b.call(dict, self._generator(node, pair))
            case ast.JoinedStr(pieces):
                return reduce(partial(b.call, operator.add), map(evaluate, pieces), constant(""))
            case ast.FormattedValue(value, conversion, spec):
                shown = evaluate(value)
                if conversion >= 0:
                    shown = b.call(CONVERSIONS[chr(conversion)], shown)
                return b.call(format, shown, evaluate(spec) if spec else constant(""))
            case ast.Yield(value) if self.frame.on_yield:
                self.frame.on_yield(evaluate(value) if value else constant(None))
                return constant(None)
            case ast.YieldFrom(value) if self.frame.on_yield:
                self._yield_from(stream_of(b, evaluate(value)), self.frame.on_yield)
                return constant(None)
        raise b.error(_INSTEAD.get(type(node), f"a {type(node).__name__} cannot be compiled here"))

    def _instance_dict(self, node: ast.expr) -> Value | None:
        b, scope = self.b, scope_of(self.frame.closure.node)
        is_copied, owner = node in scope.dicts_copied, owner_of_dict(node)
        if owner is None or not (is_copied or node in scope.dicts_in_use):
            return None
        if isinstance(node, ast.Call) and self.frame.read("vars").constant is not vars:
            return None
        view = b.call(instance_dict, self.evaluate(owner))
        return b.call(b.call(getattr, view, constant("copy"))) if is_copied else view

    def _yield_from(self, items: Stream, on_yield: Callable[[Value], object]) -> None:
        catches = self.b.catches
        catches.at_yield = catches.active

        def pass_on(item: Value) -> None:
            with catches.set_to(catches.at_yield):  # What is thrown in reaches the inner generator.
                on_yield(item)

        for_each(self.b, items, pass_on)

    def iterated(self, node: ast.expr) -> Value:
        """What a loop runs over. A display of names is a tuple, so that each is a constant."""
        match node:
            case ast.List(items) if all(isinstance(getattr(i, "value", 0), str) for i in items):
                return self._display(items, frozen=True)
        return self.evaluate(node)

    def _clauses(self, node: Comprehension, element: ast.expr, any_order: bool = False) -> Clauses:
        source = self.iterated(node.generators[0].iter)
        inner = Expressions(Frame(self.b, self.frame.closure, node, self.frame))
        return Clauses(inner, node, source, element, any_order)

    def _generator(self, node: Comprehension, element: ast.expr, any_order: bool = False) -> Value:
        clauses = self._clauses(node, element, any_order)
        return inherit_captures(streams.iterator(self.b, clauses.stream()), [clauses.source])

    def function(self, node: ast.Lambda | ast.FunctionDef) -> Value:
        defaults = {
            n: self.evaluate(e)
            for n, e in defaults_of(node).items()
            if not isinstance(e, ast.Constant)
        }
        return self.frame.make_closure(node, defaults)

    # Conditions

    def conditional(
        self,
        test: ast.expr,
        then: Callable[[], Value | None],
        otherwise: Callable[[], Value | None],
        dead: Sequence[Variable] = (),
    ) -> Value:
        def arms(end: Label) -> Value | None:
            def unless(no: Label) -> NoReturn:
                self.require(test, no)
                self.b.jump(end, then())

            self.b.scope(unless)
            return otherwise()

        return self.b.scope(arms, dead)

    def _if_reached(self, node: ast.expr, action: Callable[[ast.expr], _Result]) -> _Result:
        """`action` of an operand that a run may skip. Its errors wait until a run reaches it."""
        b, position = self.b, self.frame.locate(node)
        if not self.frame.is_users or b.program.defers_errors:
            return action(node)
        undo = b.savepoint()
        try:
            return action(node)
        except PythonError as error:
            if not may_guess_unreached(b, position, error):
                raise
            undo()
            stand_in_for(b, position)

    def require(self, test: ast.expr, no: Label, truth: bool = True) -> None:
        """Go on if `test` has the given truth, with the variables that it narrows; else jump."""
        b = self.b
        match test:
            case ast.UnaryOp(ast.Not(), operand):
                self.require(operand, no, not truth)
            case ast.BoolOp(op, values) if isinstance(op, ast.And) == truth:
                self.require(values[0], no, truth)
                for value in values[1:]:
                    self._if_reached(value, partial(self.require, no=no, truth=truth))
            case ast.BoolOp(_, values):

                def any_of(yes: Label) -> None:
                    for value in values[:-1]:
                        self.require(value, yes, not truth)
                    self._if_reached(values[-1], partial(self.require, no=no, truth=truth))

                b.scope(any_of)
            case ast.Compare(left, [ast.Is() | ast.IsNot() as op], [right]):
                x, y = self.evaluate(left), self.evaluate(right)
                narrowing.require_identity(b, x, y, isinstance(op, ast.Is) == truth, no)
            case ast.Compare(left, [ast.In() | ast.NotIn() as op], [right]) if not isinstance(
                right, ast.Set | ast.List
            ):
                self._require_in(test, left, right, isinstance(op, ast.In) == truth, no)
            case ast.Call(ast.Name("isinstance" as name), [subject, classes], []) if (
                self.frame.read(name).constant is isinstance
            ):
                value = self.evaluate(subject)
                cls = narrowing.classes_of(b, value, self.evaluate(classes))
                narrowing.require_member(
                    b, value, lambda t: narrowing.is_instance(t, cls) == truth, no
                )
            case _:
                value = self.evaluate(test)
                b.position = self.frame.locate(test)
                narrowing.require_truth(b, value, truth, lambda _: b.jump(no))

    def _require_in(
        self, test: ast.expr, left: ast.expr, right: ast.expr, truth: bool, no: Label
    ) -> None:
        """A test for a constant key tells each arm whether the dict has it."""
        b, key, container = self.b, self.evaluate(left), self.evaluate(right)
        b.position, outer, b.expression = self.frame.locate(test), b.expression, test
        try:
            is_known = has_constant_keys(container) and key.is_constant
            if is_known and presence(found := entry(b, container, key.constant)) is None:
                narrowing.require_member(b, found, lambda t: (t != UNBOUND.type) == truth, no)
                return
            with b.numeric(self.frame.is_numeric):
                result = self.apply((test, right), operator.contains, container, key)
            narrowing.require_truth(b, result, truth, lambda _: b.jump(no))
        finally:
            b.expression = outer

    def _short_circuit(self, stops_at: bool, values: Sequence[ast.expr], end: Label) -> Value:
        b = self.b
        for node in values[:-1]:
            if _is_test(node):

                def stop(go_on: Label, node: ast.expr = node) -> NoReturn:
                    self.require(node, go_on, stops_at)
                    b.jump(end, constant(stops_at))

                b.scope(stop)
            else:
                narrowing.require_truth(
                    b, self.evaluate(node), not stops_at, lambda v: b.jump(end, v)
                )
        return self._if_reached(values[-1], self.evaluate)

    def _chain(self, node: ast.Compare, end: Label) -> Value:
        b, left = self.b, self.evaluate(node.left)
        result = constant(True)
        for op, comparator in zip(node.ops, node.comparators, strict=True):
            narrowing.require_truth(b, result, True, lambda failed: b.jump(end, failed))
            if isinstance(op, ast.In | ast.NotIn):
                is_display = isinstance(comparator, ast.Set | ast.List)
                right = (
                    self._display(comparator.elts, frozen=True)
                    if is_display
                    else self.evaluate(comparator)
                )  # pyright: ignore[reportAttributeAccessIssue]
                result = self.apply((node, comparator), operator.contains, right, left)
            else:
                right = self.evaluate(comparator)
                result = self.apply(
                    (node, comparator),
                    operator.is_ if isinstance(op, ast.Is | ast.IsNot) else operator_of(op),
                    left,
                    right,
                )
            if isinstance(op, ast.NotIn | ast.IsNot):
                result = integers.negate(b, result)
            left = right
        return result

    # Calls and displays

    def _call(self, node: ast.Call, given: Value | None = None) -> Value:
        b, method, receiver = self.b, None, None
        if given is None and isinstance(node.func, ast.Attribute):
            receiver = callee = self.evaluate(node.func.value)
            method = constant(node.func.attr)
            if not isinstance(callee.type, Union):
                callee, method = self._method(node.func, callee), None
        else:
            if isinstance(node.func, ast.Call):
                b.callee = node.func
            callee = given or self.evaluate(node.func)
        if callee.constant is super and not node.args:
            this = self.frame.closure.node.args.args[0].arg
            return b.call(super, self.frame.read("__class__"), self.frame.read(this))
        match node.args, node.keywords:
            case [ast.GeneratorExp(element) as items], [] if callee.constant in IGNORE_ORDER:
                return b.call(callee, self._generator(items, element, any_order=True))
        name = getattr(node.func, "attr", None) if _has_own_methods(receiver) else None
        with b.program.showing(HOOKS[Hook.SHOWS](receiver if name else callee, name)):
            return call_with(self, node, callee, method, receiver if name else None)

    def _method(self, node: ast.Attribute, receiver: Value) -> Value:
        """What `node` calls. A built-in method that the library lacks is left to CPython."""
        b, name = self.b, constant(node.attr)
        if (b.owner, b.inlined, node) in b.program.uncompiled and _has_own_methods(receiver):
            return make_function(b, Partial(), [constant(Method(node.attr)), receiver])
        return self.apply(node, getattr, receiver, name)

    def _display(self, nodes: Sequence[ast.expr], frozen: bool, any_order: bool = False) -> Value:
        b = self.b

        def piece(node: ast.expr) -> Value:
            if not isinstance(node, ast.Starred):
                return b.tuple([self.evaluate(node)])
            items = self.evaluate(node.value)
            return b.call(tuple, b.call(HOOKS[Hook.UNORDERED], items) if any_order else items)

        pieces = list(map(piece, nodes))
        if all(isinstance(each.type, Tuple) for each in pieces):
            items = [item for each in pieces for item in b.parts(each)]
            return b.tuple(items) if frozen else lists.list_of(b, items)
        return b.call(tuple if frozen else list, b.call(chain, *pieces))

    def _dict(self, keys: Sequence[ast.expr | None], values: Sequence[ast.expr]) -> Value:
        b, pieces = self.b, []
        for key, value in zip(keys, values, strict=True):
            if key is None:
                given = self.evaluate(value)  # A later item may change it, as `d.pop(k)` does.
                pieces.append(b.call(dict, given) if has_constant_keys(given) else given)
            else:
                pieces.append(b.tuple([b.tuple([self.evaluate(key), self.evaluate(value)])]))
        if None not in keys:
            return b.call(dict, b.tuple(item for piece in pieces for item in b.parts(piece)))
        return b.call(dict_display, *pieces)

    # Assignment

    def assign(self, target: ast.expr, value: Value) -> None:
        b = self.b
        outer, b.position = b.position, self.frame.locate(target)
        match target:
            case ast.Name(name):
                self.frame.assign(name, value)
            case _ if self.update_part(target, lambda _: value):
                pass
            case ast.Attribute(owner, name):
                b.call(setattr, self.evaluate(owner), constant(name), value)
            case ast.Subscript(owner, index):
                self.apply(
                    target, operator.setitem, self.evaluate(owner), self.evaluate(index), value
                )
            case ast.Tuple(targets) | ast.List(targets):
                known = b.known_items(value)
                whole = value if known is None else b.tuple(known)
                items = b.dispatch(
                    whole, lambda member: b.tuple(self._destructure(member, targets))
                )
                for each, item in zip(targets, b.parts(items), strict=True):
                    self.assign(each.value if isinstance(each, ast.Starred) else each, item)
        b.position = outer

    def update_part(self, target: ast.expr, updated: Callable[[Value], Value]) -> bool:
        """Assign `z.real` or `z.imag[index]` through the complex array, if the target is such."""
        b, part = self.b, target.value if isinstance(target, ast.Subscript) else target
        if not (isinstance(part, ast.Attribute) and part.attr in ("real", "imag")):
            return False
        undo, whole = b.savepoint(), self.evaluate(part.value)
        if not (isinstance(whole.type, Array) and whole.type.dtype.kind == "c"):
            undo()
            return False
        key = self.evaluate(target.slice) if isinstance(target, ast.Subscript) else constant(...)
        old, name = b.call(operator.getitem, whole, key), constant(part.attr)
        new = updated(b.call(copy.copy, b.call(getattr, old, name)))
        b.call(operator.setitem, whole, key, b.call(HOOKS[Hook.WITH_PART], old, name, new))
        return True

    def _destructure(self, value: Value, targets: Sequence[ast.expr]) -> Sequence[Value]:
        star = next((i for i, each in enumerate(targets) if isinstance(each, ast.Starred)), None)
        return self.unpack(stream_of(self.b, value), len(targets), star)

    def unpack(self, stream: Stream, count: int, star: int | None = None) -> Sequence[Value]:
        b, items = self.b, lists.indexed(self.b, stream)
        length, least = items.length(), count - (star is not None)
        if length is None:
            raise b.error(
                "an endless iterator cannot be unpacked; take items with itertools.islice"
            )
        enough = integers.compare(b, "==" if star is None else ">=", length, least)
        b.check(enough, "ValueError", f"cannot unpack {{}} values into {least}", length)
        return lists.unpack(b, items, length, count, star)


def _has_own_methods(value: Value | None) -> bool:
    """Whether it is an object whose methods are found by its class, unlike a module's functions."""
    if value is None or isinstance(value.type, Function):
        return False
    return not isinstance(value.constant, ModuleType | type | Proxy)


def _is_test(node: ast.expr) -> bool:
    """Whether `node` gives a bool, and is of a form that may narrow a variable."""
    match node:
        case ast.Compare(_, [ast.Is() | ast.IsNot()]) | ast.UnaryOp(ast.Not()):
            return True
        case ast.Call(ast.Name("isinstance")):
            return True
    return False
