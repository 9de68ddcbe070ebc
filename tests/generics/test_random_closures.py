"""Random programs that pass closures about mean the same once `defunctionalize` has run."""

import random

import pytest
from running import module_of, run

HEADER = """
!F = !fn.closure<(f64) -> f64>
!H = !fn.closure<(!F) -> !F>
!P = !agg.struct<@P>
!M = memref<!F>
agg.struct @P { f: !F, h: !H }
"""
SIGNATURES = {"!F": "f64", "!H": "!F"}
TYPES = ("f64", "!F", "!H", "!P", "!M")


class Writer:
    """Each method writes the ops for a value of a type, given the values in scope by type."""

    def __init__(self, seed):
        self.random, self.lines, self.functions, self.count = random.Random(seed), [], [], 0

    def name(self):
        self.count += 1
        return f"%v{self.count}"

    def op(self, text):
        self.lines.append(f"{(name := self.name())} = {text}")
        return name

    def body(self, type, scope, depth, terminator):
        self.lines.append(f"{terminator} {self.value(type, dict(scope), depth)} : {type} }}")

    def value(self, type, scope, depth):
        if type in scope and (depth <= 0 or self.random.random() < 0.2):
            return self.random.choice(scope[type])
        ways = [self.make, self.choose, self.call, self.call, self.extract, self.extract]
        name = (self.random.choice(ways) if depth > 0 else self.make)(type, scope, depth - 1)
        scope[type] = [*scope.get(type, ()), name]
        return name

    def make(self, type, scope, depth):
        if type == "f64":
            scale = self.op(f"arith.constant {self.random.random():.3f} : f64")
            a, b = self.value(type, scope, depth), self.value(type, scope, depth)
            return self.op(f"math.fma {a}, {scale}, {b} : f64")
        if type == "!P":
            f, h = self.value("!F", scope, depth), self.value("!H", scope, depth)
            return self.op(f"agg.make({f}, {h}) : (!F, !H) -> !P")
        if type == "!M":
            f, cell = self.value("!F", scope, depth), self.op("memref.alloc() : !M")
            self.lines.append(f"memref.store {f}, {cell}[] : !M")
            return cell
        inner, x = SIGNATURES[type], self.name()
        name = self.op(f"fn.lambda ({x}: {inner}) -> {inner} {{")
        # A closure that read memory could call itself without end.
        visible = {each: names for each, names in scope.items() if each != "!M"}
        self.body(inner, visible | {inner: [*scope.get(inner, ())[-1:], x]}, depth + 1, "fn.yield")
        return name

    def choose(self, type, scope, depth):
        truth = self.op(f"arith.constant {self.random.choice(['true', 'false'])}")
        name = self.op(f"scf.if {truth} -> ({type}) {{")
        self.body(type, scope, depth, "scf.yield")
        self.lines.append("else {")
        self.body(type, scope, depth, "scf.yield")
        return name

    def call(self, type, scope, depth):
        if not (callees := [each for each in self.functions if each[2] == type]):
            return self.make(type, scope, depth)
        name, inputs, _ = self.random.choice(callees)
        arguments = ", ".join(self.value(each, scope, depth) for each in inputs)
        return self.op(f"func.call {name}({arguments}) : ({', '.join(inputs)}) -> {type}")

    def extract(self, type, scope, depth):
        if type == "!F" and "!M" in scope and self.random.random() < 0.5:
            f, cell = self.value(type, scope, depth), self.value("!M", scope, 0)
            old = self.op(f"memref.load {cell}[] : !M")
            self.lines.append(f"memref.store {f}, {cell}[] : !M")
            return old
        if type == "!H" or (type == "!F" and self.random.random() < 0.5):
            pair = self.value("!P", scope, depth)
            return self.op(f'agg.get {pair}["{type[1].lower()}"] : !P -> {type}')
        if type in ("!P", "!M"):
            return self.make(type, scope, depth)
        f = self.value("!F" if type == "f64" else "!H", scope, depth)
        return self.op(f"fn.apply {f}({self.value(type, scope, depth)}) : ({type}) -> {type}")

    def function(self, name, inputs, output, depth):
        scope = {type: [self.name()] for type in inputs}
        parameters = ", ".join(f"{names[0]}: {type}" for type, names in scope.items())
        self.lines.append(f"func.func {name}({parameters}) -> {output} {{")
        self.body(output, scope, depth, "func.return")
        self.functions.append((name, inputs, output))

    def program(self):
        for number in range(6):
            inputs = ["f64", *self.random.sample(TYPES[1:], 2)]
            self.function(f"@f{number}", inputs, self.random.choice(TYPES), 2)
        self.function("@main", ["f64"], "f64", 5)
        return HEADER + "\n".join(self.lines)


@pytest.mark.parametrize("seed", range(12))
def test_the_result_is_unchanged(seed):
    module = module_of(Writer(seed).program())
    assert run(module, "main", 0.7, passes=["defunctionalize"]) == run(module, "main", 0.7)
