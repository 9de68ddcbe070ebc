"""A program is a tree of ops, which can be written as IR or evaluated.

A form's text refers to its op by these marks:

    $0, $r0     an operand, a result       $a0_1, $e0_1   what block 0 takes and gives, by position
    $t0, $tr0   their types                $b0            the ops of block 0
    $?0         the operand, if N is dynamic              %_x   a name of the op's own

Its meaning takes the operands and then a function for each block, and gives the result, or a
sequence if the form has not exactly one. Blocks give their ends in the same way.
"""

import re
from collections.abc import Callable
from typing import NamedTuple

from .duals import Dual, Unsuitable, bounded
from .types import DECLARATIONS, Type

_MOST_STEPS = 3000
_MOST_WORK = 150_000

LIBRARY = dict(DECLARATIONS)
"""Declarations by name. A module gets those that it mentions."""


class Form(NamedTuple):
    inputs: tuple
    outputs: tuple
    text: str
    meaning: Callable
    blocks: tuple = ()
    """The types that each block takes and gives."""
    is_pure: bool = False
    """Whether its blocks must keep to scalar ops and reads."""


def form(inputs, output, text, meaning, *blocks, is_pure=False):
    """`output` is a type, or a list of them."""
    outputs = (output,) if isinstance(output, Type) else tuple(output)
    return Form(tuple(inputs), outputs, text, meaning, blocks, is_pure)


class Value(NamedTuple):
    number: int
    type: Type

    def __str__(self):
        return f"@fn{self.number}" if self.type.kind == "function" else f"%v{self.number}"


class Op(NamedTuple):
    number: int
    form: Form
    operands: tuple
    results: tuple
    blocks: tuple


class Block(NamedTuple):
    arguments: tuple
    ops: tuple
    ends: tuple


class Program(NamedTuple):
    seed: int
    size: int
    is_static: bool
    is_single: bool
    """Then each `f64` is written `f32`."""
    functions: Block
    """Each op defines a function, and the block ends with the main one."""
    wrt: tuple

    @property
    def main(self):
        return self.functions.ends[0]


def walk(block):
    for op in block.ops:
        yield op
        for inner in op.blocks:
            yield from walk(inner)


def marks(prefix, items, start=0):
    """Such as `$r0, $r1`, with one mark per item."""
    return ", ".join(f"${prefix}{start + k}" for k in range(len(items)))


def packed(values):
    return values[0] if len(values) == 1 else tuple(values)


def unpacked(result, count):
    return (result,) if count == 1 else result or ()


_MARK = re.compile(r"\$(tr|[trabe?]?)(\d+)(?:_(\d+))?")


def text_of(program, footer=""):
    def write_op(op):
        def expand(match):
            kind, at, inner = match[1], int(match[2]), int(match[3] or 0)
            if kind == "b":
                return write_block(op.blocks[at]).replace("\n", "\n  ")
            if kind in ("a", "e"):
                return str((op.blocks[at].arguments if kind == "a" else op.blocks[at].ends)[inner])
            value = (op.results if "r" in kind else op.operands)[at]
            if kind == "?" and program.is_static:
                return ""
            return str(value.type if "t" in kind else value)

        return _MARK.sub(expand, op.form.text.replace("%_", f"%t{op.number}_"))

    def write_block(block):
        return "\n".join(map(write_op, block.ops))

    text = f"{write_block(program.functions)}\n{footer}".replace("(, )", "()")
    for name, declaration in reversed(LIBRARY.items()):
        if re.search(rf"{name}\b", text):
            text = f"{declaration}\n{text}"
    return with_width_and_size(program, re.sub(r"\n\s*\n", "\n", text))


def with_width_and_size(program, text):
    if program.is_single:
        text = text.replace("f64", "f32").replace("lapack_d", "lapack_s")
    text = text.replace("DOUBLE", "f64")
    text = text.replace("SUFFIX", "f" * program.is_single)  # As C names its functions.
    return re.sub(r"(?<=[<x])N(?=x)", str(program.size) if program.is_static else "?", text)


def evaluate(program):
    """The main function, on the oracle's values."""
    steps, work_limit = 0, Dual.work + _MOST_WORK

    def function_of(block, outer):
        def run(*arguments):
            nonlocal steps
            steps += len(block.ops) + 1
            if steps > _MOST_STEPS or Dual.work > work_limit:
                raise Unsuitable
            scope = outer | {v.number: x for v, x in zip(block.arguments, arguments, strict=True)}
            for op in block.ops:
                operands = [scope[value.number] for value in op.operands]
                result = op.form.meaning(*operands, *(function_of(b, scope) for b in op.blocks))
                for value, x in zip(op.results, unpacked(result, len(op.results)), strict=True):
                    scope[value.number] = bounded(x) if isinstance(x, float | Dual) else x
            return packed([scope[value.number] for value in block.ends])

        return run

    return function_of(program.functions, {})()
