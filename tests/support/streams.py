"""Makes a module read its arguments and write its results as numbers, through two C functions.

So any function can be run from a C program that knows nothing of its types, and no argument is
known to the optimiser. A value is its numbers in order, after its tag or its sizes.
"""

import json
import math

import numpy as np
from tanoak.dialects import adt, agg
from tanoak.dialects.symbols import Symbols
from tanoak.dialects.text import parse_module, print_module
from tanoak.passes.pipeline import FIRST_ORDER, run_passes
from tanoak.passes.support.entries import keep_only
from xdsl.dialects.builtin import DYNAMIC_INDEX, AnyFloat, MemRefType, TensorType, TupleType, i32


class Streams:
    """`module` gets `@serve`, which reads the position of one of `entries` and calls it."""

    def __init__(self, module, entries, strings=()):
        keep_only(module, entries)
        run_passes(module, (*FIRST_ORDER, "derive-types"))
        self.symbols, self.entries, self.strings = Symbols(module), list(entries), list(strings)
        self.numbers, self.pending = {}, []
        arms = "\n".join(f"case {n} {{ {self._call(each)} }}" for n, each in enumerate(entries))
        text = f"""
            func.func private @read_number() -> f64
            func.func private @write_number(f64)
            func.func @serve() {{
              {self._read("%entry", "index")}
              scf.index_switch %entry {arms} default {{ scf.yield }}
              func.return
            }}"""
        for type in self.pending:
            reading, writing = self._bodies(type)
            text += f"""
                func.func private @read{self.numbers[str(type)]}() -> {type} {{
                  {reading}
                  func.return %v : {type}
                }}
                func.func private @write{self.numbers[str(type)]}(%v: {type}) {{
                  {writing}
                  func.return
                }}"""
        program = print_module(module, locations=True).rpartition("}")[0]
        self.module = parse_module(f"{program}{text}}}")
        keep_only(self.module, ["serve"])

    def request(self, entry, arguments):
        inputs = self.symbols.function(entry).function_type.inputs
        pairs = zip(arguments, inputs, strict=True)
        return [self.entries.index(entry), *(n for pair in pairs for n in self._encode(*pair))]

    def reply(self, entry, numbers):
        """Take a call's results off an iterator."""
        outputs = self.symbols.function(entry).function_type.outputs
        results = [self._decode(numbers, type) for type in outputs]
        return results[0] if len(results) == 1 else results

    def _encode(self, value, type):
        if isinstance(type, TensorType | MemRefType):
            level = [value]
            for _ in type.get_shape():
                yield len(level[0]) if level else 0
                level = [each for row in level for each in row]
            parts = [(each, type.element_type) for each in level]
        elif isinstance(type, adt.DataType):
            ((name, fields),) = value.items()
            yield self.symbols.tag(type, name)
            parts = zip(fields, self.symbols.constructor(type, name).types, strict=True)
        elif isinstance(type, agg.StructType | TupleType):
            fields = enumerate(self.symbols.fields(type))
            parts = [(value[field.label.data or n], field.type) for n, field in fields]
        else:
            yield self.strings.index(value) if isinstance(value, str) else float(value)
            parts = []
        for part in parts:
            yield from self._encode(*part)

    def _decode(self, numbers, type):
        if isinstance(type, agg.StringType):
            return "".join(map(chr, self._decode(numbers, TensorType(i32, [DYNAMIC_INDEX]))))
        if isinstance(type, TensorType | MemRefType):
            shape = [int(next(numbers)) for _ in type.get_shape()]
            flat = [self._decode(numbers, type.element_type) for _ in range(math.prod(shape))]
            return np.fromiter(flat, object).reshape(shape).tolist()
        if isinstance(type, adt.DataType):
            constructor = self.symbols.constructors(type)[int(next(numbers))]
            return {constructor.label.data: [self._decode(numbers, t) for t in constructor.types]}
        if isinstance(type, agg.StructType):
            return {f.label.data: self._decode(numbers, f.type) for f in self.symbols.fields(type)}
        if isinstance(type, TupleType):
            return [self._decode(numbers, each) for each in type.types]
        return (float if isinstance(type, AnyFloat) else bool if str(type) == "i1" else int)(
            next(numbers)
        )

    def _number(self, type):
        if str(type) not in self.numbers:
            self.numbers[str(type)] = len(self.numbers)
            self.pending.append(type)
        return self.numbers[str(type)]

    def _read(self, name, type):
        return f"{name} = func.call @read{self._number(type)}() : () -> {type}\n"

    def _write(self, name, type):
        return f"func.call @write{self._number(type)}({name}) : ({type}) -> ()\n"

    def _read_into(self, op, types, result):
        """Read operands for `op`, and apply it."""
        names = [f"%a{n}" for n in range(len(types))]
        reads = "".join(map(self._read, names, types))
        return f"{reads}{op}({', '.join(names)}) : ({', '.join(map(str, types))}) -> {result}\n"

    def _call(self, entry):
        signature = self.symbols.function(entry).function_type
        outputs = signature.outputs.data
        names = [f"%r{n}" for n in range(len(outputs))]
        call = f"{', '.join(names)}{' = ' * bool(names)}func.call @{json.dumps(entry)}"
        text = self._read_into(call, signature.inputs.data, f"({', '.join(map(str, outputs))})")
        return f"{text}{''.join(map(self._write, names, outputs))}scf.yield"

    def _bodies(self, type):
        if isinstance(type, TensorType | MemRefType):
            return self._array(type)
        if isinstance(type, adt.DataType):
            return self._data(type)
        if isinstance(type, agg.StringType):
            points = TensorType(i32, [DYNAMIC_INDEX])
            made = [f"%s = agg.string {json.dumps(s, ensure_ascii=False)}" for s in self.strings]
            writing = (
                f"%p = agg.code_points(%v) : ({type}) -> {points}\n{self._write('%p', points)}"
            )
            return self._choose(made or ['%s = agg.string ""'], type), writing
        if isinstance(type, agg.StructType | TupleType):
            types = [field.type for field in self.symbols.fields(type)]
            gets = (f"%f{n} = agg.get %v[{n}] : {type} -> {t}\n" for n, t in enumerate(types))
            writes = (self._write(f"%f{n}", t) for n, t in enumerate(types))
            return self._read_into("%v = agg.make", types, type), "".join([*gets, *writes])
        read, write = "func.call @read_number() : () -> f64", "func.call @write_number"
        if str(type) == "f64":
            return f"%v = {read}", f"{write}(%v) : (f64) -> ()"
        middle, inward, outward = {
            "f32": ("f64", "truncf", "extf"),
            "f80": ("f64", "extf", "truncf"),
            "i1": ("f64", "fptoui", "uitofp"),
            "index": ("i64", "index_cast", "index_cast"),
        }.get(str(type), ("f64", "fptosi", "sitofp"))
        return (
            f"{self._read('%x', middle)}%v = arith.{inward} %x : {middle} to {type}",
            f"%x = arith.{outward} %v : {type} to {middle}\n{self._write('%x', middle)}",
        )

    def _choose(self, makers, type):
        """Read a position, and run that maker of `%s`."""
        heads = [*(f"case {n}" for n in range(len(makers) - 1)), "default"]
        pairs = zip(heads, makers, strict=True)
        arms = "\n".join(f"{head} {{ {make}\nscf.yield %s : {type} }}" for head, make in pairs)
        return f"{self._read('%k', 'index')}%v = scf.index_switch %k -> {type}\n{arms}"

    def _data(self, type):
        makers, arms = [], ""
        for tag, each in enumerate(self.symbols.constructors(type)):
            makers.append(self._read_into(f"%s = adt.make {each.label.data}", each.types, type))
            fields = [(f"%f{n}", t) for n, t in enumerate(each.types)]
            pattern = ", ".join(f"{name}: {t}" for name, t in fields)
            arms += f"""case {each.label.data}{f"({pattern})" if fields else ""} {{
                %tag = arith.constant {tag} : index
                {"".join(self._write(*field) for field in [("%tag", "index"), *fields])}
                adt.yield
            }}"""
        return self._choose(makers, type), f"adt.match %v : {type} {{ {arms} }}"

    def _array(self, type):
        shape, element = type.get_shape(), type.element_type
        axes, is_tensor = range(len(shape)), isinstance(type, TensorType)
        at = ", ".join(f"%i{n}" for n in axes)
        dynamic = ", ".join(f"%n{n}" for n in axes if shape[n] == DYNAMIC_INDEX)
        start = "".join(f"%c{n} = arith.constant {n} : index\n" for n in range(len(shape) + 2))
        dialect, load = ("tensor", "extract") if is_tensor else ("memref", "load")

        def loops(body):
            heads = "".join(f"scf.for %i{n} = %c0 to %n{n} step %c1 {{\n" for n in axes)
            return f"{heads}{body}{'}' * len(shape)}\n"

        memory, name = f"memref{str(type)[6:]}", "%m" if is_tensor else "%v"
        reading = start + "".join(self._read(f"%n{n}", "index") for n in axes)
        reading += f"{name} = memref.alloc({dynamic}) : {memory}\n"
        reading += loops(f"{self._read('%e', element)}memref.store %e, {name}[{at}] : {memory}")
        reading += f"%v = bufferization.to_tensor %m : {memory} to {type}" * is_tensor
        writing = start + "".join(
            f"%n{n} = {dialect}.dim %v, %c{n} : {type}\n{self._write(f'%n{n}', 'index')}"
            for n in axes
        )
        writing += loops(f"%e = {dialect}.{load} %v[{at}] : {type}\n{self._write('%e', element)}")
        return reading, writing
