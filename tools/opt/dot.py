"""Draws a module for Graphviz: its call graph with derivatives, and each match's decision tree."""

from collections.abc import Iterator, Sequence
from itertools import count

from xdsl.dialects import func, scf
from xdsl.dialects.builtin import ModuleOp, SymbolRefAttr
from xdsl.ir import Operation, Region

from ...diagnostics import position_of
from ...dialects import ad, adt, core, fn
from ...dialects.symbols import Symbols
from ...dialects.walking import walk
from ...passes.support.emitter import constant_of


def _quoted(text: str) -> str:
    escaped = text.replace("\\", "\\\\").replace('"', '\\"')
    return '"' + "".join(c if c.isprintable() else f"\\\\{ord(c):02X}" for c in escaped) + '"'


def _statement(subject: str, **attributes: str) -> str:
    listed = ", ".join(f"{key}={_quoted(value)}" for key, value in attributes.items() if value)
    return f"{subject} [{listed}];" if listed else f"{subject};"


def _cluster(name: str, label: str, statements: Sequence[str]) -> Iterator[str]:
    yield f"  subgraph cluster_{name} {{"
    yield from (f"    {each}" for each in (f"label={_quoted(label)};", *statements))
    yield "  }"


def draw(module: ModuleOp) -> str:
    """`module` must be flat, with its matches lowered."""
    symbols = Symbols(module)
    lines = ["digraph module {", '  node [shape="box"];']
    lines += _cluster("calls", "calls", list(dict.fromkeys(_call_graph(symbols))))
    trees = _Trees()
    for number, function in enumerate(symbols.functions()):
        if statements := trees.of(function):
            lines += _cluster(str(number), f"matches in @{function.sym_name.data}", statements)
    return "\n".join([*lines, "}", ""])


def _call_graph(symbols: Symbols) -> Iterator[str]:
    nodes: dict[Operation | None, str] = {}
    for function in symbols.functions():
        nodes[function] = f"f{len(nodes)}"
        style = "dashed" if function.is_declaration else ""
        yield _statement(nodes[function], label=f"@{function.sym_name.data}", style=style)
    for declaration in symbols.module.ops:
        for op in walk(declaration):
            mentions = [
                (role, nodes[target])
                for role, symbol in op.properties.items()
                if isinstance(symbol, SymbolRefAttr) and (target := symbols.lookup(symbol)) in nodes
            ]
            if isinstance(op, ad.RuleOp | core.RuleOp):
                rules = dict(mentions)
                subject = rules.get("function") or rules.get("callee")
                for role in (role for role in ("jvp", "vjp") if subject and role in rules):
                    edge = f"{subject} -> {rules[role]}"
                    yield _statement(edge, label=f"{role} rule", color="blue")
            elif declaration in nodes:
                for _, target in mentions:
                    yield _statement(f"{nodes[declaration]} -> {target}", **_edge_style(op))


def _edge_style(op: Operation) -> dict[str, str]:
    if isinstance(op, ad.RequestOp | core.SweepOp):
        wrt = op.entries if isinstance(op, ad.RequestOp) else op.inputs
        label = f"{op.name.partition('.')[2]} wrt {', '.join(map(str, wrt))}"
        return {"label": label, "color": "red"}
    return {} if isinstance(op, func.CallOp | fn.CallOp) else {"style": "dotted"}


def _branches(op: Operation) -> list[tuple[str, Region]]:
    match op:
        case adt.SwitchOp():
            return [*op.cases, *([("_", op.default)] if op.default else [])]
        case scf.IndexSwitchOp():
            cases = zip(map(str, op.cases.iter_values()), op.case_regions, strict=True)
            return [*cases, ("_", op.default_region)]
        case scf.IfOp():
            return [("true", op.true_region), ("false", op.false_region)]
        case _:
            return []


class _Trees:
    """A tree starts at each `adt.switch` that no other branch of a tree leads to."""

    def __init__(self) -> None:
        self._names = (f"n{number}" for number in count())
        self._drawn: set[Operation] = set()

    def of(self, function: func.FuncOp) -> list[str]:
        statements: list[str] = []
        for op in walk(function):
            if isinstance(op, adt.SwitchOp) and op not in self._drawn:
                statements += self._test(op, next(self._names))
        return statements

    def _test(self, op: Operation, node: str) -> Iterator[str]:
        self._drawn.add(op)
        subject = op.operands[0].name_hint
        yield _statement(node, label=f"%{subject}" if subject else "?", shape="ellipse")
        for label, region in _branches(op):
            ops = [op for block in region.blocks for op in block.ops]
            for test in [each for each in ops if _branches(each)] or [None]:
                child = next(self._names)
                yield _statement(f"{node} -> {child}", label=label)
                yield from self._test(test, child) if test else [_leaf(child, ops)]


def _leaf(node: str, ops: Sequence[Operation]) -> str:
    """Draw an arm, labelled by what it yields and by the position of its first op."""
    if any(isinstance(op, core.CheckOp) and constant_of(op.condition) == 0 for op in ops):
        return _statement(node, label="no match", color="red")
    names = [f"%{value.name_hint}" for op in ops[-1:] for value in op.operands if value.name_hint]
    if len(ops) > 1 and (position := position_of(ops[0])):
        names.append(f"line {position.line}")
    return _statement(node, label=", ".join(names) or " ")
