"""A builder for LLVM IR text, with Python operators on values.

Operators on a `Value` emit instructions, `pointer[field]` loads and stores, and `with` blocks are
branches and loops. Both the runtime and compiled programs are written this way.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from struct import pack
from typing import NamedTuple

from .target import Target

FLOATS = ("float", "double", "x86_fp80")


class Field(NamedTuple):
    """A word at an offset from a pointer. Fields of two different families never overlap."""

    offset: int
    type: str
    family: str | None = None
    alignment: int | None = None


class Value:
    """An LLVM value. Integers are signed, and adding to a pointer moves it by bytes."""

    __slots__ = ("code", "name", "type")

    def __init__(self, code: "Code", type: str, name: str) -> None:
        self.code, self.type, self.name = code, type, name

    def __str__(self) -> str:
        return f"{self.type} {self.name}"

    @property
    def is_float(self) -> bool:
        return self.type.rstrip(">").endswith(FLOATS)

    @property
    def known(self) -> int | None:
        """The integer that this is, if it is a constant."""
        return int(self.name) if self.name.lstrip("-").isdigit() else None

    def like(self, other: "Operand") -> "Value":
        return self.code.operand(other, self.type)

    def binary(self, opcode: str, other: "Operand") -> "Value":
        return self.code.value(self.type, f"{opcode} {self}, {self.like(other).name}")

    def compare(self, predicate: str, other: "Operand") -> "Value":
        opcode = "fcmp" if self.is_float else "icmp"
        text = f"{opcode} {predicate} {self}, {self.like(other).name}"
        return self.code.value(shaped_like(self.type, "i1"), text)

    def cast(self, opcode: str, type: str) -> "Value":
        return self if type == self.type else self.code.value(type, f"{opcode} {self} to {type}")

    def resize(self, type: str, extension: str = "sext") -> "Value":
        return self.cast("trunc" if int(type[1:]) < int(self.type[1:]) else extension, type)

    def select(self, chosen: "Value", otherwise: "Operand") -> "Value":
        return self.code.value(chosen.type, f"select {self}, {chosen}, {chosen.like(otherwise)}")

    def intrinsic(self, name: str, *others: "Operand", flags: str = "") -> "Value":
        """Call an intrinsic whose operands and result all have this value's type."""
        callee = f"llvm.{name}.{mangle(self.type)}"
        return self.code.call(self.type, callee, self, *map(self.like, others), prefix=flags)

    @property
    def lane_type(self) -> str:
        """The type of a vector's elements, or that of a scalar."""
        return self.type.rstrip(">").rpartition(" x ")[2]

    def splat(self, lanes: int) -> "Value":
        """A vector of copies of a scalar. A vector stays as it is."""
        if self.type != self.lane_type:
            return self
        single = self.code.value(
            f"<1 x {self.type}>", f"insertelement <1 x {self.type}> poison, {self}, i64 0"
        )
        shuffle = f"shufflevector {single}, {single}, <{lanes} x i32> zeroinitializer"
        return self.code.value(f"<{lanes} x {self.type}>", shuffle)

    def lane(self, index: "Operand") -> "Value":
        return self.code.value(self.lane_type, f"extractelement {self}, {self.code.operand(index)}")

    def with_lane(self, index: "Operand", number: "Value") -> "Value":
        return self.code.value(
            self.type, f"insertelement {self}, {number}, {self.code.operand(index)}"
        )

    def count_trailing_zeros(self) -> "Value":
        return self.code.call(self.type, f"llvm.cttz.{self.type}", self, self.code.operand(0, "i1"))

    def atomic(self, opcode: str, field: Field, operand: "Operand") -> "Value":
        """Update a field that other threads use too, and give its former value."""
        operands = f"{self + field.offset}, {self.code.operand(operand, field.type)}"
        return self.code.value(field.type, f"atomicrmw {opcode} {operands} seq_cst")

    def atomic_load(self, field: Field) -> "Value":
        """Read a word that other threads write."""
        address = self + field.offset
        return self.code.value(field.type, f"load atomic {field.type}, {address} seq_cst, align 8")

    def equals(self, other: "Operand") -> "Value":
        return self.compare("oeq" if self.is_float else "eq", other)

    def differs(self, other: "Operand") -> "Value":
        return self.compare("une" if self.is_float else "ne", other)

    def __add__(self, other: "Operand") -> "Value":
        if self.type != "ptr":
            return self.binary("fadd" if self.is_float else "add", other)
        distance = self.code.operand(other, "i64")
        if distance.known == 0:
            return self
        return self.code.value("ptr", f"getelementptr i8, {self}, {distance}")

    def __sub__(self, other: "Operand") -> "Value":
        if self.type == "ptr":
            return self.cast("ptrtoint", "i64") - self.like(other).cast("ptrtoint", "i64")
        return self.binary("fsub" if self.is_float else "sub", other)

    def __mul__(self, other: "Operand") -> "Value":
        return self.binary("fmul" if self.is_float else "mul", other)

    def __truediv__(self, other: "Operand") -> "Value":
        return self.binary("fdiv", other)

    def __neg__(self) -> "Value":
        return self.code.value(self.type, f"fneg {self}") if self.is_float else self.like(0) - self

    def __and__(self, other: "Operand") -> "Value":
        return self.binary("and", other)

    def __or__(self, other: "Operand") -> "Value":
        return self.binary("or", other)

    def __invert__(self) -> "Value":
        return self.binary("xor", -1)

    def __lshift__(self, other: "Operand") -> "Value":
        return self.binary("shl", other)

    def __rshift__(self, other: "Operand") -> "Value":
        return self.binary("ashr", other)

    def __lt__(self, other: "Operand") -> "Value":
        return self.compare("olt" if self.is_float else "slt", other)

    def __gt__(self, other: "Operand") -> "Value":
        return self.compare("ogt" if self.is_float else "sgt", other)

    def __getitem__(self, field: Field) -> "Value":
        return self.code.load(self, field)

    def __setitem__(self, field: Field, value: "Operand") -> None:
        self.code.store(self, field, value)


Operand = Value | int | float


class Variable:
    """A local that may be assigned again. LLVM puts it in a register."""

    def __init__(self, code: "Code", type: str) -> None:
        self._address, self._field = code.stack_space(type), Field(0, type)

    @property
    def value(self) -> Value:
        return self._address[self._field]

    @value.setter
    def value(self, value: Operand) -> None:
        self._address[self._field] = value


def mangle(type: str) -> str:
    """How an intrinsic's name spells a type."""
    if type.startswith("<"):
        lanes, element = type[1:-1].split(" x ")
        return f"v{lanes}{mangle(element)}"
    return {"float": "f32", "double": "f64", "x86_fp80": "f80"}.get(type, type)


def shaped_like(type: str, element: str) -> str:
    """`element`, or a vector of it with as many lanes as `type` has."""
    return f"{type.split()[0]} x {element}>" if type.startswith("<") else element


def literal(number: float, type: str) -> str:
    if type == "ptr":
        return "null"
    if type.startswith("<"):
        element = type[1:-1].split(" x ")[1]
        return f"splat ({element} {literal(number, element)})"
    if type not in FLOATS:
        return str(int(number))
    if type == "float":
        return f"bitcast (i32 {int.from_bytes(pack('>f', number))} to float)"
    bits = int.from_bytes(pack(">d", number))
    if type == "double":
        return f"0x{bits:016X}"
    sign, exponent, fraction = bits >> 63, bits >> 52 & 0x7FF, bits & (1 << 52) - 1
    if exponent:
        exponent = 0x7FFF if exponent == 0x7FF else exponent + 16383 - 1023
        fraction = (1 << 52 | fraction) << 11
    elif fraction:
        exponent = 16383 - 1075 + fraction.bit_length()
        fraction <<= 64 - fraction.bit_length()
    return f"0xK{sign << 15 | exponent:04X}{fraction:016X}"


def quoted(data: bytes) -> str:
    """An LLVM string, from which no content can escape."""
    return '"' + "".join(map(_ESCAPES.__getitem__, data)) + '"'


_ESCAPES = [
    chr(byte) if 32 <= byte < 127 and chr(byte) not in '"\\' else f"\\{byte:02X}"
    for byte in range(256)
]


def symbol(name: str) -> str:
    return "@" + quoted(name.encode("unicode_escape"))


class Code:
    """The body of one function."""

    def __init__(self, unit: "Unit", types: Sequence[str]) -> None:
        self.unit = unit
        self.parameters = [Value(self, type, f"%p{n}") for n, type in enumerate(types)]
        self.location = ""
        """What follows each instruction: its `!dbg` attachment, if the unit has line tables."""
        self._locals: list[str] = []
        self._lines: list[str] = []
        self._names = 0
        self._is_open = True

    def text(self) -> str:
        return "\n".join([*self._locals, *self._lines])

    def emit(self, instruction: str) -> None:
        self._lines.append(f"  {instruction}{self.location}")

    def value(self, type: str, instruction: str) -> Value:
        self._names += 1
        self._lines.append(f"  %v{self._names} = {instruction}{self.location}")
        return Value(self, type, f"%v{self._names}")

    def operand(self, operand: Operand, type: str = "i64") -> Value:
        return operand if isinstance(operand, Value) else Value(self, type, literal(operand, type))

    def address_of(self, name: str) -> Value:
        return Value(self, "ptr", symbol(name))

    # Memory

    def stack_space(self, type: str, suffix: str = "") -> Value:
        name = f"%local{len(self._locals)}"
        self._locals.append(f"  {name} = alloca {type}{suffix}")
        return Value(self, "ptr", name)

    def variable(self, initial: Operand, type: str = "i64") -> Variable:
        initial = self.operand(initial, type)
        variable = Variable(self, initial.type)
        variable.value = initial
        return variable

    def load(self, base: Value, field: Field, metadata: str = "") -> Value:
        place = f"{base + field.offset}{self._describe(field)}{metadata}"
        return self.value(field.type, f"load {field.type}, {place}")

    def store(self, base: Value, field: Field, value: Operand, metadata: str = "") -> None:
        place = f"{base + field.offset}{self._describe(field)}{metadata}"
        self.emit(f"store {self.operand(value, field.type)}, {place}")

    def _describe(self, field: Field) -> str:
        alignment = f", align {field.alignment}" if field.alignment else ""
        return alignment + (self.unit.family_tag(field.family) if field.family else "")

    def clear(self, target: Value, size: Operand) -> None:
        arguments = target, self.operand(0, "i8"), self.operand(size), self.operand(0, "i1")
        self.call("void", "llvm.memset.p0.i64", *arguments)

    def copy(self, target: Value, source: Value, size: Operand) -> None:
        arguments = target, source, self.operand(size), self.operand(0, "i1")
        self.call("void", "llvm.memcpy.p0.p0.i64", *arguments)

    # Calls

    def call(
        self,
        result: str,
        callee: str | Value,
        *arguments: Operand,
        prefix: str = "",
        suffix: str = "",
        keyword: str = "call",
    ) -> Value:
        """Call a function, which is declared if the unit does not define it."""
        values = [self.operand(argument) for argument in arguments]
        if isinstance(callee, str):
            self.unit.declare(callee, result, [value.type for value in values])
            callee = self.address_of(callee)
        head = " ".join(filter(None, (keyword, prefix, result, callee.name)))
        text = f"{head}({', '.join(map(str, values))}) {suffix}".rstrip()
        if result != "void":
            return self.value(result, text)
        self.emit(text)
        return Value(self, "void", "")

    # Control flow

    def label(self) -> str:
        self._names += 1
        return f"b{self._names}"

    def end_block(self, terminator: str) -> None:
        if self._is_open:
            self.emit(terminator)
        self._is_open = False

    def start_block(self, label: str) -> None:
        """Start a block, into which the current one falls unless it has ended."""
        self.jump(label)
        self._lines.append(f"{label}:")
        self._is_open = True

    def jump(self, label: str, metadata: str = "") -> None:
        self.end_block(f"br label %{label}{metadata}")

    def branch(self, condition: Value, then: str, otherwise: str, metadata: str = "") -> None:
        self.end_block(f"br {condition}, label %{then}, label %{otherwise}{metadata}")

    def return_(self, value: Value | None = None) -> None:
        self.end_block(f"ret {value or 'void'}")

    @contextmanager
    def when(self, condition: Value, rarely: bool = False) -> Iterator[None]:
        then, after = self.label(), self.label()
        weights = self.unit.node('!"branch_weights", i32 1, i32 2000') if rarely else None
        self.branch(condition, then, after, f", !prof {weights}" if weights else "")
        self.start_block(then)
        yield
        self.start_block(after)

    @contextmanager
    def while_(self, test: Callable[[], Value], metadata: str = "") -> Iterator[None]:
        head = self.label()
        self.start_block(head)
        with self.when(test()):
            yield
            self.jump(head, metadata)

    @contextmanager
    def count(
        self, start: Operand, stop: Operand, step: Operand = 1, metadata: str | None = None
    ) -> Iterator[Value]:
        """A loop over `range(start, stop, step)`. Without metadata, LLVM leaves it as written."""
        if metadata is None:
            metadata = self.unit.loop_tag(
                '!"llvm.loop.unroll.disable"', '!"llvm.loop.isvectorized", i32 1'
            )
        else:
            self.unit.has_open_loops = True
        counter = self.variable(start)
        with self.while_(lambda: counter.value < stop, metadata):
            current = counter.value
            yield current
            counter.value = current.binary("add nsw", step)


@dataclass(frozen=True, eq=False)
class Routine:
    """A function of the runtime. Calling this object emits a call."""

    name: str
    result: str
    parameters: tuple[str, ...]
    write: Callable[..., Value | None]
    home: str | None
    """The unit that defines it for the whole process. With None, each caller has a copy."""
    attributes: str

    def __call__(self, first: Value, *rest: Operand, prefix: str = "", suffix: str = "") -> Value:
        code = first.code
        code.unit.require(self)
        assert len(rest) + 1 == len(self.parameters), self.name
        arguments = map(code.operand, (first, *rest), self.parameters)
        suffix = f"{self.attributes}{suffix}"
        result = code.call(self.result, self.name, *arguments, prefix=prefix, suffix=suffix)
        if "noreturn" in self.attributes:
            code.end_block("unreachable")
        return result


ROUTINES_BY_HOME: dict[str | None, list[Routine]] = {}


def routine(
    signature: str, home: str | None = None, attributes: str = "", name: str | None = None
) -> Callable[[Callable[..., Value | None]], Routine]:
    """Make a routine of a function that takes its `Code`, then its parameters."""
    parameters, result = signature.split(" -> ")

    def decorate(write: Callable[..., Value | None]) -> Routine:
        full_name = f"tanoak.{name or write.__name__.lstrip('_')}"
        types = tuple(filter(None, parameters.split(", ")))
        made = Routine(full_name, result, types, write, home, attributes)
        # It replaces the one that an interrupted compilation may have left.
        others = (each for each in ROUTINES_BY_HOME.get(home, ()) if each.name != full_name)
        ROUTINES_BY_HOME[home] = [*others, made]
        return made

    return decorate


class Unit:
    """One LLVM module. A `standalone` one holds all the runtime that it needs."""

    def __init__(self, name: str, target: Target, standalone: bool = False) -> None:
        self.name = name
        self.target = target
        self.standalone = standalone
        self.needs: dict[str, None] = {}
        """The other units that it calls, in order."""
        self.has_open_loops = False
        """Whether it leaves any counted loop for LLVM to unroll or vectorise."""
        self._routines: set[Routine] = set()
        self._definitions: dict[str, str] = {}
        self._declarations: dict[str, str] = {}
        self._kept: dict[str, None] = {}
        self._nodes: dict[str, str] = {}
        self._tags: dict[str, str] = {}

    def text(self) -> str:
        globals = self._declarations | self._definitions
        nodes = (f"{name} = {content}" for content, name in self._nodes.items())
        return "\n".join([*globals.values(), *nodes, ""])

    def declare(
        self, name: str, result: str, parameters: Iterable[str], attributes: str = ""
    ) -> None:
        if name not in self._declarations:
            head = f"declare {result} {symbol(name)}({', '.join(parameters)})"
            self._declarations[name] = f"{head} {attributes}".rstrip()

    def constant(self, name: str, initializer: str, alignment: int = 8) -> None:
        text = f"{symbol(name)} = private constant {initializer}, align {alignment}"
        self._definitions[name] = text

    def keep(self, routine: Routine) -> None:
        """Have a routine at hand for LLVM's own passes to call."""
        self.require(routine)
        self.declare(routine.name, routine.result, routine.parameters, routine.attributes)
        self._kept[f"ptr {symbol(routine.name)}"] = None
        array = f"[{len(self._kept)} x ptr] [{', '.join(self._kept)}]"
        text = f'@llvm.compiler.used = appending global {array}, section "llvm.metadata"'
        self._definitions["llvm.compiler.used"] = text

    def variable(self, name: str, initializer: str) -> None:
        self._definitions[name] = f"{symbol(name)} = private global {initializer}"

    @contextmanager
    def function(
        self, name: str, result: str, types: Sequence[str], linkage: str = "", attributes: str = ""
    ) -> Iterator[Code]:
        code = Code(self, types)
        yield code
        code.end_block("ret void" if result == "void" else "unreachable")
        head = f"{result} {symbol(name)}({', '.join(map(str, code.parameters))})"
        head = " ".join(filter(None, ("define", linkage, head, "nounwind", attributes)))
        self._definitions[name] = f"\n{head} {{\n{code.text()}\n}}"

    def require(self, routine: Routine) -> None:
        if routine.home and routine.home != self.name and not self.standalone:
            self.needs[routine.home] = None
        elif routine not in self._routines:
            self._routines.add(routine)
            linkage = "" if routine.home == self.name else "internal"
            signature = routine.name, routine.result, routine.parameters
            # What callers are told of a routine's effects leaves out the state that is its own.
            attributes = routine.attributes
            if "memory(" in attributes:
                attributes = f"noinline {attributes if 'speculatable' in attributes else ''}"
            with self.function(*signature, linkage, attributes) as code:
                if (result := routine.write(code, *code.parameters)) is not None:
                    code.return_(result)

    # Metadata

    def node(self, content: str) -> str:
        return self._nodes.setdefault(f"!{{{content}}}", f"!{len(self._nodes)}")

    def distinct_node(self, *operands: str) -> str:
        """A node whose first operand is itself, which makes it unlike any other."""
        name = f"!{len(self._nodes)}"
        self._nodes[f"distinct !{{{', '.join([name, *operands])}}}"] = name
        return name

    def access_group(self) -> str:
        return self.special_node("!{}", distinct=True)

    def special_node(self, text: str, distinct: bool = False) -> str:
        """A node that is written out in full, such as `!DIFile(...)`."""
        name = f"!{len(self._nodes)}"
        return self._nodes.setdefault(f"distinct {text} ; {name}" if distinct else text, name)

    def named_metadata(self, name: str, *nodes: str) -> None:
        self._definitions[f"!{name}"] = f"!{name} = !{{{', '.join(nodes)}}}"

    def loop_tag(self, *properties: str) -> str:
        return f", !llvm.loop {self.distinct_node(*map(self.node, properties))}"

    def family_tag(self, family: str) -> str:
        if family not in self._tags:
            root = self.node('!"tanoak"')
            type = self.node(f'!"{family}", {root}, i64 0')
            self._tags[family] = f", !tbaa {self.node(f'{type}, {type}, i64 0')}"
        return self._tags[family]
