"""Infers statements."""

import ast
import importlib
import operator
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import NoReturn

from ...diagnostics import CompileError
from ...dialects import core
from .. import steps
from ..classes import parse_annotation
from ..events import settings_in
from ..names import Scope, bound, own_nodes
from ..tree import Label, Value
from ..types import BOOL, List, join
from .builder import UNBOUND, Variable, constant
from .catches import is_raised
from .cleanups import Cleanups
from .cold_paths import may_guess_unreached, stand_in_for
from .expressions import operator_of
from .frames import Frame
from .messages import with_message_inlined
from .patterns import match_statement
from .program import NeedsInlining, Outdated, PythonError
from .recovery import REFUSED, MetRefused, blame, spoiled_by
from .reshaping import SoleOwners
from .streams import Indexed, for_each, is_iterator, stream_of

_INSTEAD: dict[type[ast.stmt], str] = {
    ast.ClassDef: "a class cannot be defined in compiled code; define it outside the function",
}


def _reads_sizes(test: ast.expr) -> bool:
    names = (node.attr for node in ast.walk(test) if isinstance(node, ast.Attribute))
    return not {"shape", "size"}.isdisjoint(names)


def _leave_to_run_time(alternatives: Sequence[Sequence[steps.Check]]) -> None:
    """As for a union: if one alternative compiles, the others raise only when they are reached."""
    if not all(alternatives):
        for check in chain.from_iterable(alternatives):
            check.refusal = None


class Statements(Cleanups):
    def __init__(self, frame: Frame, scope: Scope) -> None:
        super().__init__(frame)
        self.scope = scope
        self._open_branches = 0
        self._may_have_returned = self._may_suit_another_rank = False

    def run(self, body: Sequence[ast.stmt]) -> None:
        b = self.b
        assigned: set[str] = set()
        watched: set[str] = set()  # Each is looked at once, when its value dies.
        owners = SoleOwners(self.frame, body)
        settings = {each.statement for each in settings_in(body)}
        for statement in with_message_inlined(body):
            if statement in settings:
                continue
            b.position = self.frame.locate(statement)
            self._run_one(statement, owners)
            if isinstance(statement, ast.Assign):
                assigned.update(bound(statement.targets))
            watched |= assigned.intersection(bound([statement]))
            dead = watched - self.scope.live_after.get(statement, watched)
            self._forget_iterators(dead)
            watched -= dead

    def _run_one(self, node: ast.stmt, owners: SoleOwners) -> None:
        b, position = self.b, self.b.position
        key = b.owner, b.inlined, node
        if b.program.uncompiled and key in b.program.uncompiled:
            stand_in_for(b, position)
        undo = b.savepoint()
        try:
            self._attempt(node, owners)
        except PythonError as error:
            undo()
            is_in_doubt = self._is_conditional or b.program.has_unexplored_code
            is_run_time = b.program.defers_errors or self._may_suit_another_rank
            if is_in_doubt and not is_run_time and may_guess_unreached(b, position, error):
                stand_in_for(b, position)
            check = b.defer(error)
            if not b.program.defers_errors:  # It is not raised yet, since wider types may mend it.
                check.refusal = error
                b.refusals.append(check)
            b.unreachable()
        except CompileError as error:
            is_final = not isinstance(error, NeedsInlining)
            if self._is_conditional and is_final and may_guess_unreached(b, position, error):
                b.program.uncompiled[key] = error
                raise Outdated(b.owner) from None
            raise

    @property
    def _is_conditional(self) -> bool:
        """Whether a run may well not reach here. In a generator, an error may be its consumer's."""
        is_own = self.frame.is_users and not self.scope.is_generator
        return is_own and bool(self._open_branches or self._may_have_returned or self._caught)

    def _attempt(self, node: ast.stmt, owners: SoleOwners) -> None:
        b = self.b
        if not self.frame.is_users or self.scope.is_generator:  # Its consumer takes the blame.
            self._execute(node, owners)
            return
        undo = b.savepoint() if b.program.skipped else None
        try:
            if node in b.program.skipped:
                raise MetRefused
            self._execute(node, owners)
        except CompileError as error:
            blame(error, node)
            raise
        except MetRefused:
            assert undo is not None
            undo()
            self._skip(node)

    def _skip(self, node: ast.stmt) -> None:
        """Stand in for a statement that is refused, and look for more refusals in its blocks."""
        b, names = self.b, spoiled_by(node)

        def spoil() -> None:
            for name in names:
                if name in self.frame.bindings or name in self.scope.globals:
                    self.frame.assign(name, REFUSED)

        def explore(block: Sequence[ast.stmt], end: Label) -> None:
            self._loops += [(end, end)] if isinstance(node, ast.For | ast.While) else []
            self.run(block)

        for target in own_nodes([node]):
            if isinstance(target, ast.Attribute) and isinstance(target.ctx, ast.Store):
                with suppress(MetRefused):
                    self.assign(target, REFUSED)
        spoil()
        for block in (getattr(node, name, []) for name in ("body", "orelse", "finalbody")):
            if block and not isinstance(node, ast.FunctionDef | ast.ClassDef):
                loops = [*self._loops]
                try:
                    b.choose(Value(BOOL), partial(b.scope, partial(explore, block)))
                finally:
                    self._loops = loops
        spoil()
        if isinstance(node, ast.Return | ast.Raise):
            self.leave(REFUSED)
        if any(isinstance(each, ast.Return) for each in own_nodes([node])):
            b.choose(Value(BOOL), lambda: self.leave(REFUSED))

    def _forget_iterators(self, names: set[str]) -> None:
        """Unbind the dead variables that hold iterators, which no loop could carry."""
        env = self.b.env
        env.update({v: UNBOUND for v in self.frame.variables(names) if is_iterator(env[v])})

    def dead_after(self, node: ast.stmt) -> list[Variable]:
        return self._dead(node, self.scope.live_after[node])

    def _dead(self, node: ast.stmt, live: frozenset[str]) -> list[Variable]:
        return self.frame.variables(name for name in bound([node]) if name not in live)

    def _execute(self, node: ast.stmt, owners: SoleOwners) -> None:
        b = self.b
        owners.forget_shared_by(node)
        match node:
            case ast.Expr(value):
                b.program.discarded.add(value)
                self.evaluate(value)
            case ast.Assign(targets, value):
                result = self.evaluate(value)
                self.frame.share_captured(result, bound(targets))
                owners.note_assignment(node, result)
                for target in targets:
                    if not owners.reshape(target, result):
                        self.assign(target, result)
            case ast.AnnAssign(target, annotation, ast.expr() as value):
                self.assign(target, self._annotated(self.evaluate(value), annotation))
            case ast.AugAssign():
                self._augment(node)
            case ast.Return(value):
                self.leave(self.evaluate(value) if value else constant(None))
            case ast.If():
                self._if(node)
            case ast.For() | ast.While():
                b.scope(partial(self._loop, node), self.dead_after(node))
            case ast.Break() | ast.Continue():
                b.jump(self._loops[-1][isinstance(node, ast.Continue)])
            case ast.Match():
                match_statement(self, node, self.run, self.dead_after(node))
            case ast.Raise(exception):
                self.raise_statement(exception)
            case ast.Try(finalbody=[]):
                self.try_statement(node, self.run, self.dead_after(node))
            case ast.Try(finalbody=clause):
                dead = self._dead(node, self.scope.live_at_cleanup[node])
                body = partial(self.try_statement, node, self.run, dead)
                self.finally_clause(body, node, partial(self.run, clause), dead)
            case ast.Assert() if self.frame.is_users and not __debug__:
                pass
            case ast.Assert():
                self.conditional(node.test, lambda: None, partial(self._refute, node))
            case ast.FunctionDef(name) if name not in self.scope.functions:
                decorators = [self.evaluate(each) for each in node.decorator_list]
                function = self.function(node)
                for decorator in reversed(decorators):
                    function = b.call(decorator, function)
                self.frame.assign(name, function)
            case ast.With(items, body):
                dead = self._dead(node, self.scope.live_at_cleanup[node])
                self.with_items(items, partial(self.run, body), dead)
            case ast.Delete(targets):
                for target in targets:
                    self._delete(target)
            case ast.Import() | ast.ImportFrom():
                self._import(node)
            case ast.Pass() | ast.Global() | ast.Nonlocal() | ast.AnnAssign() | ast.FunctionDef():
                pass
            case _:
                raise b.error(
                    _INSTEAD.get(type(node), "this statement cannot be compiled; move it outside")
                )

    def _if(self, node: ast.If) -> None:
        refusals: list[list[steps.Check]] = []

        def arm(body: Sequence[ast.stmt]) -> None:
            known, outer = len(self.b.refusals), self._may_suit_another_rank
            self._open_branches += 1
            self._may_suit_another_rank |= _reads_sizes(node.test)
            try:
                self.run(body)
            finally:
                self._open_branches -= 1
                self._may_suit_another_rank = outer
                refusals.append(self.b.refusals[known:])

        arms = partial(arm, node.body), partial(arm, node.orelse)
        try:
            self.conditional(node.test, *arms, self.dead_after(node))
        finally:  # Neither arm need fall through.
            if any(refusals) and _reads_sizes(node.test):  # One may be meant for another rank.
                _leave_to_run_time(refusals)

    def leave(self, result: Value) -> NoReturn:
        if any(map(is_raised, result.members)):  # Its caller would take it to have been raised.
            raise self.b.error("an exception cannot be returned; return a flag, or raise it again")
        self.frame.final, self._may_have_returned = self.b.env, True
        self.b.jump(self.frame.exit, result)

    def _refute(self, node: ast.Assert) -> NoReturn:
        self.b.position = self.frame.locate(node.test)
        self.fail(AssertionError, node.msg or ast.Constant(ast.unparse(node.test)))

    def _annotated(self, value: Value, annotation: ast.expr) -> Value:
        """Widen a new list to its annotation, which saves the passes that would find that type."""
        if isinstance(value.type, List) and value.fresh and not value.type.frozen:
            classes = self.b.program.classes
            namespace = classes.namespace(self.frame.closure.function)
            declared = classes.least(parse_annotation(ast.unparse(annotation), namespace))
            if isinstance(declared, List) and join(declared, value.type) != value.type:
                self.b.program.widen(value.type, declared.element)
        return value

    def _augment(self, node: ast.AugAssign) -> None:
        def updated(old: Value) -> Value:
            callee, operands = constant(operator_of(node.op, "i")), (old, self.evaluate(node.value))
            return self.checked(lambda: self.b.call(callee, *operands), callee, operands)

        match node.target:
            case ast.Name(name):
                self.frame.assign(name, updated(self.frame.read(name)))
            case _ if self.update_part(node.target, updated):
                pass
            case ast.Attribute(owner, name):
                self._update(getattr, setattr, self.evaluate(owner), constant(name), updated)
            case ast.Subscript(owner, index):
                self._update(
                    operator.getitem,
                    operator.setitem,
                    self.evaluate(owner),
                    self.evaluate(index),
                    updated,
                )

    def _update(
        self,
        read: object,
        write: object,
        owner: Value,
        key: Value,
        updated: Callable[[Value], Value],
    ) -> None:
        old = self.b.call(read, owner, key)
        new = updated(old)
        is_view = new is old and isinstance(old.step, steps.ArrayView)
        if not is_view:  # Storing a view that was updated in place would copy it onto itself.
            self.b.call(write, owner, key, new)

    def _delete(self, target: ast.expr) -> None:
        match target:
            case ast.Name(name):
                self.frame.assign(name, UNBOUND)
            case ast.Subscript(owner, index):
                self.b.call(operator.delitem, self.evaluate(owner), self.evaluate(index))
            case ast.Attribute(owner, name):
                self.b.call(delattr, self.evaluate(owner), constant(name))
            case ast.Tuple(targets) | ast.List(targets):
                for each in targets:
                    self._delete(each)

    def _import(self, node: ast.Import | ast.ImportFrom) -> None:
        package = self.frame.closure.function.__globals__.get("__package__")
        for alias in node.names:
            try:
                module = _imported(node, alias, package)
            except ImportError as error:
                is_absent = isinstance(error, ModuleNotFoundError)
                self.b.fail("ModuleNotFoundError" if is_absent else "ImportError", str(error))
            value = constant(module)
            if isinstance(node, ast.ImportFrom):
                value = self.b.call(getattr, value, constant(alias.name))
            self.frame.assign(bound([alias])[0], value)

    # Loops

    def _loop(self, node: ast.For | ast.While, end: Label) -> None:
        b, live = self.b, self.scope.live_at_head[node]
        stream = None
        if isinstance(node, ast.For):
            iterable = self.iterated(node.iter)
            self.frame.share_captured(iterable, bound([node.target, *node.body]))
            stream = stream_of(b, iterable)
        dead = self._dead(node, live)
        b.env.update(dict.fromkeys(dead, UNBOUND))
        head = node.target if isinstance(node, ast.For) else node.test
        names = [name for name in bound([head, *node.body]) if name in live]
        carried = self.frame.variables(names)
        refusals: list[list[steps.Check]] = []

        def turn(item: Value, exhausted: Label) -> None:
            def body(next_turn: Label) -> None:
                if stream is None:
                    self.require(head, exhausted)
                else:
                    self.assign(head, item)
                self._loops.append((end, next_turn))
                try:
                    self.run(node.body)
                finally:
                    self._loops.pop()

            known = len(b.refusals)
            b.scope(body, dead)
            refusals.append(b.refusals[known:])

        if stream is None:
            b.scope(lambda done: b.loop(None, lambda i: turn(i, done), carried))
        else:
            is_prange = isinstance(stream, Indexed) and stream.parallel
            attributes = (core.MAYBE_PARALLEL,) if is_prange else ()
            for_each(b, stream, lambda item: turn(item, end), carried, attributes)
            if isinstance(stream, Indexed) and stream.unrolled is not None:
                _leave_to_run_time(refusals)  # Code that suits only some items may be guarded.
        self.run(node.orelse)


def _imported(node: ast.Import | ast.ImportFrom, alias: ast.alias, package: str | None) -> object:
    """The module that an import binds, or takes a name from."""
    if isinstance(node, ast.Import):
        module = importlib.import_module(alias.name)
        return module if alias.asname else __import__(alias.name)
    scope, names = {"__package__": package}, [alias.name]
    module = __import__(node.module or "", scope, fromlist=names, level=node.level)
    if not hasattr(module, alias.name):
        raise ImportError(f"cannot import name {alias.name!r} from {module.__name__!r}")
    return module
