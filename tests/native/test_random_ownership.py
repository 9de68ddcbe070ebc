"""Random programs that pass pointers around must leak nothing and agree with the interpreter.

Freed blocks are used again at once, so a release that comes too early changes the result.
"""

import itertools
import random

import numpy as np
import pytest
from machine_code import call, library_of
from running import module_of
from tanoak.backend.interpreter import Interpreter

TYPES = {"number": "f64", "array": "!core.ref", "box": "!core.ref"}
"""An array has one float, and a box holds two arrays."""
ROW = ", ".join(TYPES.values())
PRELUDE = """
%0 = arith.constant 0 : index
%1 = arith.constant 1 : index
%2 = arith.constant 2 : index
%true = arith.constant true
%false = arith.constant false
%tape = core.new_tape
%cell = core.alloc %1 of <ref>
core.store %array, %cell[%0] slot 0 of <ref> first : !core.ref
"""

# Each step defines `%new`. A kind in braces stands for some value of that kind.
STEPS = {
    "number": [
        "%new.0 = core.load {array}[%0] slot 0 of <f64> frozen : f64\n"
        "%new.1 = arith.addf %new.0, {number} : f64\n"
        "%new = math.cos %new.1 : f64",
    ],
    "array": [
        "%new.0 = core.alloc %1 of <f64>\n"
        "core.store {number}, %new.0[%0] slot 0 of <f64> first : f64\n"
        "%new = core.freeze %new.0",
        "%new.0, %new.1 = core.thaw {array} of <f64>\n"
        "core.store {number}, %new.0[%0] slot 0 of <f64> : f64\n"
        "%new = core.freeze %new.0",
        "%new = core.load {box} slot 0 of <ref, ref> frozen : !core.ref",
        "%new = core.load {box} slot 1 of <ref, ref> frozen : !core.ref",
        "%new = arith.select {truth}, {array}, {array} : !core.ref",
        "%new = ad.stop_gradient({array}) : (!core.ref) -> !core.ref",
        "%new = core.load %cell[%0] slot 0 of <ref> : !core.ref\n"
        "core.store {array}, %cell[%0] slot 0 of <ref> : !core.ref",
    ],
    "box": [
        "%new = core.record 0 ({array}, {array} : !core.ref, !core.ref) of <ref, ref>",
        'core.push %tape "a" ({box} : !core.ref)\n%new = core.pop %tape "a" : !core.ref',
    ],
}


class Writer:
    def __init__(self, seed):
        self.random, self.names, self.functions = random.Random(seed), itertools.count(), []

    def new_row(self, scope):
        names = [f"%v{next(self.names)}" for _ in TYPES]
        return names, {kind: [*scope[kind], name] for kind, name in zip(TYPES, names, strict=True)}

    def pick(self, scope, kind):
        return self.random.choice(["%true", "%false"] if kind == "truth" else scope[kind][-3:])

    def row(self, scope):
        return ", ".join(self.pick(scope, kind) for kind in TYPES)

    def block(self, scope, depth, terminator="scf.yield"):
        lines = []
        for _ in range(self.random.randrange(8)):
            if depth and self.random.random() < 0.3:
                text = self.compound(scope, depth - 1)
                names, scope = self.new_row(scope)
                lines.append(f"{', '.join(names)} = {text}")
                continue
            kind, name = self.random.choice(list(STEPS)), f"%v{next(self.names)}"
            text = self.random.choice(STEPS[kind]).replace("%new", name)
            for each in 2 * [*TYPES, "truth"]:
                text = text.replace(f"{{{each}}}", self.pick(scope, each), 1)
            lines.append(text)
            scope = scope | {kind: [*scope[kind], name]}
        return "\n".join([*lines, f"{terminator} {self.row(scope)} : {ROW}"])

    def compound(self, scope, depth):
        names, inner = self.new_row(scope)
        pairs = zip(names, TYPES, strict=True)
        carried = ", ".join(f"{name} = {self.pick(scope, kind)}" for name, kind in pairs)
        match self.random.choice(["if", "for", "while", "call"]):
            case "call" if self.functions:
                callee = self.random.randrange(len(self.functions))
                return f"func.call @f{callee}({self.row(scope)}) : ({ROW}) -> ({ROW})"
            case "for":
                head = f"%i{next(self.names)} = %0 to %{self.random.randrange(3)} step %1"
                body = self.block(inner, depth)
                return f"scf.for {head} iter_args({carried}) -> ({ROW}) {{\n{body}\n}}"
            case "while":
                body = self.block(inner, depth, "scf.condition(%false)")
                passed, _ = self.new_row(scope)
                typed = ", ".join(map(": ".join, zip(passed, TYPES.values(), strict=True)))
                relay = f"^bb0({typed}):\nscf.yield {', '.join(passed)} : {ROW}"
                return f"scf.while ({carried}) : ({ROW}) -> ({ROW}) {{\n{body}\n}} do {{{relay}}}"
        then, otherwise = self.block(scope, depth), self.block(scope, depth)
        return f"scf.if {self.pick(scope, 'truth')} -> ({ROW}) {{\n{then}\n}} else {{{otherwise}}}"

    def add_function(self):
        n, body = len(self.functions), self.block({k: [f"%{k}"] for k in TYPES}, 3, "func.return")
        self.functions.append(f"""
            func.func private @f{n}(%number: f64, %array: !core.ref, %box: !core.ref) -> ({ROW}) {{
              {PRELUDE}
              {body}
            }}
            func.func @run{n}(%number: f64) -> (f64, f64, f64) {{
              %0 = arith.constant 0 : index
              %1 = arith.constant 1 : index
              %zeros = core.alloc %1 of <f64>
              %array = core.freeze %zeros
              %constant = core.constant dense<[0.25]> : tensor<1xf64>
              %box = core.record 0 (%constant, %array : !core.ref, !core.ref) of <ref, ref>
              %x, %a, %b = func.call @f{n}(%number, %array, %box) : ({ROW}) -> ({ROW})
              %c = core.load %b slot 1 of <ref, ref> frozen : !core.ref
              %y = core.load %a[%0] slot 0 of <f64> frozen : f64
              %z = core.load %c[%0] slot 0 of <f64> frozen : f64
              func.return %x, %y, %z : f64, f64, f64
            }}""")


@pytest.mark.parametrize("seed", range(3))
def test_random_programs(seed):
    writer = Writer(seed)
    for _ in range(8):
        writer.add_function()
    source = "".join(writer.functions)
    library, interpreter = library_of(source), Interpreter(module_of(source))
    for name in library.entries:
        assert np.allclose(call(library, name, 0.7), interpreter.call(name, [0.7]), rtol=1e-14)
