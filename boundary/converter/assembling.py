"""Translates routines (see `words.py`) to LLVM text.

Each variable is a stack slot, which LLVM promotes. A routine returns its word and whether it
failed; one that C calls gets a wrapper that returns the word alone. Those that are short,
or called from only one place, are inlined.
"""

import ast
import inspect
from collections import Counter
from collections.abc import Callable, Iterable
from functools import cache, reduce
from itertools import count
from pathlib import Path
from types import FunctionType
from typing import Any

from .words import WORD, Failure, Primitive, Record, c, rarely

_ARITHMETIC: dict[type, str] = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.FloorDiv: "sdiv",
    ast.Mod: "srem",
    ast.BitAnd: "and",
    ast.BitOr: "or",
    ast.BitXor: "xor",
    ast.LShift: "shl",
    ast.RShift: "lshr",
}
_COMPARISONS: dict[type, str] = {
    ast.Eq: "eq",
    ast.NotEq: "ne",
    ast.Lt: "slt",
    ast.LtE: "sle",
    ast.Gt: "sgt",
    ast.GtE: "sge",
}
_OUTCOME = "{i64, i1}"
_MOST_LINES_COPIED = 64
_RARELY, _USUALLY = (
    f', !prof !{{!"branch_weights", i32 {taken}, i32 {1000 - taken}}}' for taken in (1, 999)
)


def assemble(exported: Iterable[Callable[..., Any]]) -> tuple[str, list[str]]:
    """The text of these routines and of all that they call, and the C symbols that it needs."""
    unit = _Unit()
    for function in exported:
        unit.export(function)
    routines: list[_Routine] = []
    while unit.pending:
        routines.append(_Routine(unit, unit.pending.pop()))
    for routine in routines:
        is_inlined = len(routine.lines) <= _MOST_LINES_COPIED or unit.calls[routine.function] == 1
        is_inlined &= routine.function not in unit.rare
        is_inlined |= hasattr(routine.function, "is_inlined")
        unit.lines += [f"{routine.head} {'alwaysinline' * is_inlined} {{", *routine.lines]
    declarations = [f"declare i64 @{name}()" for name in sorted(unit.imports)]
    return "\n".join([*declarations, *unit.lines]), sorted(unit.imports)


def _words(values: Iterable[str]) -> str:
    return ", ".join(f"i64 {value}" for value in values)


def _symbol(function: FunctionType) -> str:
    return f"@{function.__module__}.{function.__name__}"


@cache
def _definitions(file: str) -> dict[str, ast.FunctionDef]:
    body = ast.parse(Path(file).read_text(encoding="utf-8")).body
    return {node.name: node for node in body if isinstance(node, ast.FunctionDef)}


@cache
def _can_fail(named: object) -> bool:
    """Whether a routine names `Failure`, or a routine that does. None is recursive."""
    if not isinstance(named, FunctionType):
        return named is Failure
    others = map(named.__globals__.get, named.__code__.co_names)
    return any(_can_fail(each) for each in others if isinstance(each, FunctionType | type))


class _Unit:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self.imports: set[str] = set()
        self.pending: list[FunctionType] = []
        self.calls: Counter[FunctionType] = Counter()
        self.rare: set[object] = set()
        """The routines that are the whole body of an `if rarely`."""

    def call(self, function: Any, words: str) -> str:
        if function not in self.calls:
            self.pending.append(function)
        self.calls[function] += 1
        return f"call {_OUTCOME} {_symbol(function)}({words})"

    def export(self, function: Any) -> str:
        words = _words(f"%{name}" for name in inspect.signature(function).parameters)
        self.lines += [
            f"define i64 @{function.__name__}({words}) nounwind {{",
            f"%.outcome = {self.call(function, words)}",
            f"%.word = extractvalue {_OUTCOME} %.outcome, 0",
            "ret i64 %.word\n}",
        ]
        return f"@{function.__name__}"


class _Routine(ast.NodeVisitor):
    """Visiting a statement emits it; visiting an expression also gives its word."""

    def __init__(self, unit: _Unit, function: FunctionType) -> None:
        self.unit, self.function = unit, function
        self.globals = function.__globals__
        self.variables = function.__code__.co_varnames
        self.numbers = count()
        self.handler = "failed"
        self.loops: list[tuple[str, str]] = []
        definition = _definitions(function.__code__.co_filename)[function.__name__]
        parameters = [each.arg for each in definition.args.args]
        words = _words(f"%{name}.in" for name in parameters)
        self.head = f"define internal {_OUTCOME} {_symbol(function)}({words}) nounwind"
        self.lines = [
            *(f"%{name}.slot = alloca i64" for name in self.variables),
            *(f"store i64 %{name}.in, ptr %{name}.slot" for name in parameters),
        ]
        self.block(definition.body)
        self.lines += [f"ret {_OUTCOME} zeroinitializer", "failed:"]
        self.lines.append(f"ret {_OUTCOME} {{i64 0, i1 true}}\n}}")

    def generic_visit(self, node: ast.AST) -> str:
        raise NotImplementedError(f"a routine cannot hold `{ast.unparse(node)}`")

    def value(self, instruction: str) -> str:
        self.lines.append(f"%{(name := self.label())} = {instruction}")
        return f"%{name}"

    def label(self) -> str:
        return f"n{next(self.numbers)}"

    def jump(self, target: str, then: str | None = None) -> None:
        """End the block, and start the one called `then`."""
        self.lines += [f"br label %{target}", f"{then or self.label()}:"]

    def unless(self, bit: str, target: str, odds: str = "") -> None:
        onward = self.label()
        self.lines += [f"br i1 {bit}, label %{onward}, label %{target}{odds}", f"{onward}:"]

    def truth(self, node: ast.expr) -> str:
        return self.value(f"icmp ne i64 {self.visit(node)}, 0")

    def block(self, statements: Iterable[ast.stmt]) -> None:
        for statement in statements:
            self.visit(statement)

    def place(self, node: ast.expr) -> str:
        match node:
            case ast.Name(name):
                return f"%{name}.slot"
            case ast.Attribute(base, field):
                offset = Record.OFFSETS[field]
            case ast.Subscript(base, index):
                offset = self.value(f"mul i64 {self.visit(index)}, {WORD}")
            case _:
                return self.generic_visit(node)
        address = self.value(f"add i64 {self.visit(base)}, {offset}")
        return self.value(f"inttoptr i64 {address} to ptr")

    def known(self, node: ast.expr) -> Any:
        """What a global name, or an attribute of one, stands for. None for anything else."""
        match node:
            case ast.Name(name) if name not in self.variables:
                return self.globals[name]
            case ast.Attribute(base, name) if (owner := self.known(base)) is c:
                self.unit.imports.add(name)
                return f"@{name}"
            case ast.Attribute(base, name) if (owner := self.known(base)) is not None:
                return getattr(owner, name)
            case _:
                return None

    def visit_Name(self, node: ast.expr) -> str:
        match self.known(node):
            case None:
                return self.value(f"load i64, ptr {self.place(node)}")
            case FunctionType() as function:
                return f"ptrtoint (ptr {self.unit.export(function)} to i64)"
            case str(symbol):
                return f"ptrtoint (ptr {symbol} to i64)"
            case number:
                return str(int(number))

    visit_Attribute = visit_Subscript = visit_Name

    def visit_Constant(self, node: ast.Constant) -> str:
        return str(int(node.value)) if isinstance(node.value, int) else "docstring"

    def visit_BinOp(self, node: ast.BinOp) -> str:
        left, right = self.visit(node.left), self.visit(node.right)
        return self.value(f"{_ARITHMETIC[type(node.op)]} i64 {left}, {right}")

    def visit_UnaryOp(self, node: ast.UnaryOp) -> str:
        if isinstance(node.op, ast.USub):
            return self.value(f"sub i64 0, {self.visit(node.operand)}")
        return self.visit(ast.Compare(node.operand, [ast.Eq()], [ast.Constant(0)]))

    def visit_Compare(self, node: ast.Compare) -> str:
        (op,), (right,) = node.ops, node.comparators
        operands = f"{self.visit(node.left)}, {self.visit(right)}"
        bit = self.value(f"icmp {_COMPARISONS[type(op)]} i64 {operands}")
        return self.value(f"zext i1 {bit} to i64")

    def visit_BoolOp(self, node: ast.BoolOp) -> str:
        """Unlike Python's, these serve only as conditions."""

        def join(left: ast.expr, right: ast.expr) -> ast.expr:
            if isinstance(node.op, ast.And):
                return ast.IfExp(left, right, ast.Constant(0))
            return ast.IfExp(left, ast.Constant(1), right)

        return self.visit(reduce(join, node.values))

    def visit_IfExp(self, node: ast.IfExp) -> str:
        otherwise, first, second, end = (self.label() for _ in range(4))
        self.unless(self.truth(node.test), otherwise)
        chosen = self.visit(node.body)
        self.jump(first, first)
        self.jump(end, otherwise)
        other = self.visit(node.orelse)
        self.jump(second, second)
        self.jump(end, end)
        return self.value(f"phi i64 [{chosen}, %{first}], [{other}, %{second}]")

    def visit_Call(self, node: ast.Call) -> str:
        arguments = [self.visit(each) for each in node.args]
        match self.known(node.func):
            case Primitive() as template:
                result = f"%{self.label()}"
                self.lines.append(template.format(*arguments, r=result))
                return result
            case FunctionType() as function:
                outcome = self.value(self.unit.call(function, _words(arguments)))
                if _can_fail(function):
                    failed = self.value(f"extractvalue {_OUTCOME} {outcome}, 1")
                    self.unless(self.value(f"xor i1 {failed}, true"), self.handler, _USUALLY)
                return self.value(f"extractvalue {_OUTCOME} {outcome}, 0")
            case _:
                callee = self.value(f"inttoptr i64 {self.visit(node.func)} to ptr")
                return self.value(f"call i64 {callee}({_words(arguments)})")

    def visit_Expr(self, node: ast.Expr) -> None:
        self.visit(node.value)

    def visit_Assign(self, node: ast.Assign) -> None:
        word = self.visit(node.value)
        for target in node.targets:
            self.lines.append(f"store i64 {word}, ptr {self.place(target)}")

    def visit_AugAssign(self, node: ast.AugAssign) -> None:
        self.visit(ast.Assign([node.target], ast.BinOp(node.target, node.op, node.value)))

    def visit_Return(self, node: ast.Return) -> None:
        word = self.visit(node.value) if node.value else "0"
        outcome = self.value(f"insertvalue {_OUTCOME} zeroinitializer, i64 {word}, 0")
        self.lines += [f"ret {_OUTCOME} {outcome}", f"{self.label()}:"]

    def visit_If(self, node: ast.If) -> None:
        otherwise, end = self.label(), self.label()
        match node.test:
            case ast.Call(function, [test]) if self.known(function) is rarely:
                self.unless(self.truth(test), otherwise, _RARELY)
                match node.body:
                    case [ast.Expr(ast.Call(callee)) | ast.Return(ast.Call(callee))]:
                        self.unit.rare.add(self.known(callee))
            case test:
                self.unless(self.truth(test), otherwise)
        self.block(node.body)
        self.jump(end, otherwise)
        self.block(node.orelse)
        self.jump(end, end)

    def visit_While(self, node: ast.While) -> None:
        start, end = self.label(), self.label()
        self.jump(start, start)
        self.unless(self.truth(node.test), end)
        self.loops.append((start, end))
        self.block(node.body)
        self.loops.pop()
        self.jump(start, end)

    def visit_For(self, node: ast.For) -> None:
        """Only `for i in range(n)`, whose body leaves `i` and `n` alone and has no `continue`."""
        assert isinstance(node.iter, ast.Call) and isinstance(node.target, ast.Name)
        step = ast.AugAssign(node.target, ast.Add(), ast.Constant(1))
        self.visit(ast.Assign([node.target], ast.Constant(0)))
        test = ast.Compare(node.target, [ast.Lt()], node.iter.args)
        self.visit(ast.While(test, [*node.body, step], []))

    def visit_Break(self, node: ast.Break) -> None:
        self.jump(self.loops[-1][1])

    def visit_Continue(self, node: ast.Continue) -> None:
        self.jump(self.loops[-1][0])

    def visit_Raise(self, node: ast.Raise) -> None:
        self.jump(self.handler)

    def visit_Try(self, node: ast.Try) -> None:
        outer, handler, end = self.handler, self.label(), self.label()
        self.handler = handler
        self.block(node.body)
        self.handler = outer
        self.jump(end, handler)
        self.block(node.handlers[0].body)
        self.jump(end, end)
