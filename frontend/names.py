"""Scope and liveness analysis of Python's syntax."""

import ast
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import chain

from .source import Definition

Names = frozenset[str]

_FUNCTIONS = ast.FunctionDef | ast.Lambda
_COMPREHENSIONS = ast.GeneratorExp | ast.ListComp | ast.DictComp | ast.SetComp


CALLED_BY_CLASS = "__call__", "__init__"


def name_as_called(function: object) -> str:
    """Its name or, for a method that no one calls by name, its class's."""
    name = getattr(function, "__name__", type(function).__name__)
    outer = getattr(function, "__qualname__", "").split(".")[:-1]
    return outer[-1] if outer and name in CALLED_BY_CLASS else name


def parameters_of(node: Definition) -> list[ast.arg]:
    a = node.args
    return [p for p in (*a.posonlyargs, *a.args, a.vararg, *a.kwonlyargs, a.kwarg) if p]


def defaults_of(node: Definition) -> dict[str, ast.expr]:
    positional = [*node.args.posonlyargs, *node.args.args]
    last = positional[len(positional) - len(node.args.defaults) :]
    pairs = zip(
        [*last, *node.args.kwonlyargs], [*node.args.defaults, *node.args.kw_defaults], strict=True
    )
    return {parameter.arg: default for parameter, default in pairs if default is not None}


def body_of(node: Definition) -> Sequence[ast.AST]:
    return [node.body] if isinstance(node, ast.Lambda) else node.body


def own_nodes(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """All that runs in the scope of `nodes`: not nested bodies, nor a comprehension's targets."""
    pending = list(nodes)[::-1]
    while pending:
        yield (node := pending.pop())
        pending += _own_children(node)[::-1]


def _own_children(node: ast.AST) -> Sequence[ast.AST]:
    if isinstance(node, _FUNCTIONS):
        return [*defaults_of(node).values()][::-1]
    if isinstance(node, ast.comprehension):
        return [*node.ifs[::-1], node.iter]
    return list(ast.iter_child_nodes(node))


def bound(nodes: Iterable[ast.AST]) -> list[str]:
    """The names that `nodes` may assign, in order."""
    return list(dict.fromkeys(chain.from_iterable(map(_bound_within, nodes))))


@lru_cache(maxsize=65536)
def _bound_within(node: ast.AST) -> tuple[str, ...]:
    """Cached, since each arm of an `elif` chain is asked about all the arms after it."""
    own: list[str] = []
    match node:
        case ast.Name(name, ast.Store() | ast.Del()) | ast.FunctionDef(name):
            own = [name]
        case ast.MatchAs(name=str(name)) | ast.MatchStar(name=str(name)):
            own = [name]
        case ast.ExceptHandler(name=str(name)) | ast.MatchMapping(rest=str(name)):
            own = [name]
        case ast.alias(name, alias):
            own = [alias or name.partition(".")[0]]
    return tuple(dict.fromkeys([*own, *bound(_own_children(node))]))


@lru_cache(maxsize=65536)
def reads(node: ast.AST) -> Names:
    """The names of the enclosing scope that `node` may read, now or through a closure."""
    match node:
        case ast.Name(name, context):
            return Names() if isinstance(context, ast.Store) else Names([name])
        case ast.AugAssign(ast.Name(name), _, value):
            return reads(value) | {name}
        case ast.AnnAssign(target, _, value):
            return _all_reads([target, value])
        case ast.Nonlocal(names):
            return Names(names)
        case ast.FunctionDef() | ast.Lambda():
            decorators = getattr(node, "decorator_list", ())
            return free_names(node) | _all_reads([*defaults_of(node).values(), *decorators])
    inside = _all_reads(ast.iter_child_nodes(node))
    if isinstance(node, _COMPREHENSIONS):
        targets = bound(each.target for each in node.generators)
        return inside.difference(targets) | reads(node.generators[0].iter)
    return inside


def _all_reads(nodes: Iterable[ast.AST | None]) -> Names:
    return Names().union(*(reads(node) for node in nodes if node is not None))


def _nonlocals(nodes: Iterable[ast.AST]) -> Names:
    return Names(name for node in nodes if isinstance(node, ast.Nonlocal) for name in node.names)


def mentions_itself(node: Definition) -> bool:
    """Whether a function or method seems to call itself."""
    called = (each.func for each in ast.walk(node) if isinstance(each, ast.Call))
    names = {getattr(each, "id", None) or getattr(each, "attr", None) for each in called}
    return isinstance(node, ast.FunctionDef) and node.name in names


def free_names(node: Definition) -> Names:
    return _all_reads(body_of(node)).difference(scope_of(node).locals, scope_of(node).globals)


@lru_cache(maxsize=4096)
def captured_within(node: ast.AST) -> Names:
    """The names that the functions written inside `node` take from their surroundings."""
    nested = (each for each in ast.walk(node) if isinstance(each, _FUNCTIONS) and each is not node)
    return Names().union(*map(free_names, nested))


class Scope:
    """One function's local variables, and where each is live."""

    def __init__(self, node: Definition) -> None:
        body = body_of(node)
        nodes = list(own_nodes(body))
        parameters = [parameter.arg for parameter in parameters_of(node)]
        self.nonlocals = _nonlocals(nodes)
        self.globals = Names(
            n for each in nodes if isinstance(each, ast.Global) for n in each.names
        )
        outer = self.nonlocals | self.globals
        self.locals = [n for n in dict.fromkeys([*parameters, *bound(body)]) if n not in outer]
        inline = bound(each.target for each in nodes if isinstance(each, ast.NamedExpr))
        shared = _nonlocals(ast.walk(node)) | captured_within(node).intersection(inline)
        self.shared = shared.intersection(self.locals)
        """The locals that a nested function may assign, or read after a `:=` beside it."""
        self.is_generator = any(isinstance(each, ast.Yield | ast.YieldFrom) for each in nodes)
        self.dicts_in_use = {each for node in nodes if (each := _instance_dict_used_by(node))}
        """Each `x.__dict__` that is used on the spot, and so can stand for the fields of `x`."""
        self.dicts_copied = {each for node in nodes if (each := _instance_dict_copied_by(node))}
        """Those for which a copy will do."""
        self.functions = {
            each.name: each
            for each in nodes
            if isinstance(each, ast.FunctionDef) and _is_plain(each, nodes, [*parameters, *outer])
        }
        """The nested functions that their names always mean. They may call each other."""
        self.live_after: dict[ast.AST, Names] = {}
        self.live_at_head: dict[ast.AST, Names] = {}
        self.live_at_cleanup: dict[ast.AST, Names] = {}
        """What is live when the body of a `with`, or one before `finally`, is left in any way."""
        # These read their variables whenever they are advanced or called.
        self._always = _all_reads([*_kept_generators(nodes), *self.functions.values()])
        if any(getattr(each, "id", None) in ("eval", "locals") for each in nodes):
            self._always |= Names(self.locals)
        if isinstance(node, ast.FunctionDef):
            self._live_before(node.body, Names(), None)

    def _live_before(self, body: Sequence[ast.stmt], live: Names, loop: ast.AST | None) -> Names:
        for statement in reversed(body):
            self.live_after[statement] = live = live | self._always
            live = self._through(statement, live, loop)
        return live | self._always

    def _through(self, node: ast.stmt, after: Names, loop: ast.AST | None) -> Names:
        match node:
            case ast.If(test, body, orelse):
                arms = (self._live_before(arm, after, loop) for arm in (body, orelse))
                return reads(test).union(*arms)
            case ast.Match(subject, cases):
                live = after | reads(subject)
                for case in cases:
                    inside = self._live_before(case.body, after, loop) | _all_reads([case.guard])
                    live |= inside.difference(bound([case.pattern])) | reads(case.pattern)
                return live
            case ast.For() | ast.While():
                return self._through_loop(node, after, loop)
            case ast.Try(finalbody=[]):
                return self._through_try(node, after, loop)
            case ast.Try(finalbody=clause):
                cleanup = self._live_before(clause, self._after_any_exit(after, loop), loop)
                self.live_at_cleanup[node] = cleanup
                with self._keeping(_all_reads(clause)):
                    return self._through_try(node, cleanup, loop)
            case ast.With(items, body):
                self.live_at_cleanup[node] = self._after_any_exit(after, loop)
                with self._keeping(after):  # A fault may be suppressed anywhere.
                    return self._live_before(body, after, loop) | _all_reads(items)
            case ast.Break() if loop:
                return self.live_after[loop]
            case ast.Continue() if loop:
                return self.live_at_head[loop]
            case ast.Return() | ast.Raise():
                return reads(node)
            case ast.Assign(targets):
                return after.difference(bound(targets)) | reads(node)
            case ast.AnnAssign(ast.Name(name), _, ast.expr()) | ast.FunctionDef(name):
                return after - {name} | reads(node)
        return after | reads(node)

    def _through_try(self, node: ast.Try, after: Names, loop: ast.AST | None) -> Names:
        """What an `except` clause needs is needed at every point of the body."""
        rest = self._live_before(node.orelse, after, loop)
        handlers = [self._live_before(each.body, after, loop) for each in node.handlers]
        with self._keeping(_all_reads(each.type for each in node.handlers).union(*handlers)):
            return self._live_before(node.body, rest, loop)

    @contextmanager
    def _keeping(self, names: Names) -> Generator[None]:
        outer, self._always = self._always, self._always | names
        yield
        self._always = outer

    def _after_any_exit(self, after: Names, loop: ast.AST | None) -> Names:
        return after | self.live_after[loop] | self.live_at_head[loop] if loop else after

    def _through_loop(self, node: ast.For | ast.While, after: Names, loop: ast.AST | None) -> Names:
        counted = isinstance(node, ast.For)
        each_turn = reads(node.target if counted else node.test)
        head = self.live_at_head.get(node, Names()) | each_turn
        head |= self._live_before(node.orelse, after, loop)
        while self.live_at_head.get(node) != head:
            self.live_at_head[node] = head
            inside = self._live_before(node.body, head, node)
            head |= inside.difference(bound([node.target]) if counted else ())
        return head | reads(node.iter) if counted else head


def _instance_dict_used_by(node: ast.AST) -> ast.AST | None:
    match node:
        case (
            ast.Subscript(used, ctx=ast.Load() | ast.Store())
            | ast.Compare(ops=[ast.In() | ast.NotIn()], comparators=[used])
            | ast.Call(ast.Attribute(used, "get" | "setdefault" | "update" | "copy"))
            | ast.Call(ast.Attribute(used, "items" | "keys" | "values"))
            | ast.For(iter=used)
            | ast.comprehension(iter=used)
        ) if owner_of_dict(used):
            return used
    return None


def _instance_dict_copied_by(node: ast.AST) -> ast.AST | None:
    match node:
        case ast.keyword(None, used) | ast.Call(
            ast.Name("dict") | ast.Attribute(attr="update" | "deepcopy"), [used]
        ) if owner_of_dict(used):
            return used
    return None


def owner_of_dict(node: ast.AST) -> ast.expr | None:
    """The `x` of `x.__dict__` or `vars(x)`."""
    match node:
        case ast.Attribute(owner, "__dict__") | ast.Call(ast.Name("vars"), [owner], []):
            return owner
    return None


def _is_plain(function: ast.FunctionDef, nodes: list[ast.AST], parameters: list[str]) -> bool:
    literal = all(isinstance(each, ast.Constant) for each in defaults_of(function).values())
    binders = (each for each in nodes if isinstance(each, ast.Name | ast.FunctionDef))
    once = sum(function.name in bound([each]) for each in binders) == 1
    return literal and once and not function.decorator_list and function.name not in parameters


def _kept_generators(nodes: list[ast.AST]) -> Iterator[ast.AST]:
    """The generator expressions that may be advanced after the statement that makes them."""
    consumers = {"sum", "min", "max", "any", "all", "list", "tuple", "sorted"}
    used_at_once = {
        argument
        for node in nodes
        if isinstance(node, ast.Call) and getattr(node.func, "id", None) in consumers
        for argument in node.args
    }
    return (n for n in nodes if isinstance(n, ast.GeneratorExp) and n not in used_at_once)


scope_of = lru_cache(maxsize=4096)(Scope)
