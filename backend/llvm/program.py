"""What the functions of a module share in LLVM: symbols, entry points, error sites and data."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from functools import cache, cached_property, partial

from xdsl.dialects import func
from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, ModuleOp
from xdsl.ir import Attribute, Operation

from ...diagnostics import position_of
from ...diagnostics.source import callers_of
from ...dialects import core
from ...dialects.reachability import reachable
from ...dialects.rows import element_of, row_of
from ...dialects.symbols import Symbols, is_private
from ...passes.analysis.aliases import Aliases
from ...passes.analysis.call_graph import CallGraph
from ...passes.analysis.components import components
from ...passes.support.structure import walk
from .. import layout
from ..assembler import Code, Unit, Value, literal, symbol
from ..library import EntryPoint, Site
from ..providers import Provider
from ..runtime.calls import enter
from ..runtime.faults import fail
from ..runtime.fields import FRAME
from ..state import Status
from ..target import Target
from .line_tables import LineTables
from .outlining import Piece, plan
from .words import Unsupported, llvm_type, load_word, store_word


class Program:
    """A module's LLVM `unit`, with the `entries` and error `sites` that a `Library` needs."""

    def __init__(
        self,
        module: ModuleOp,
        target: Target,
        fast_math: bool,
        standalone: bool,
        entry_symbols: Mapping[str, str] | None = None,
        line_tables: bool = False,
    ) -> None:
        self._entry_symbols = entry_symbols or {}
        self.unit = Unit("program", target, standalone)
        self.lines = LineTables(self.unit, module) if line_tables else None
        self.fast_math = fast_math
        self.collects_cycles = core.CYCLES in module.attributes and not standalone
        self.functions = {op.sym_name.data: op for op in module.ops if isinstance(op, func.FuncOp)}
        self.entries: dict[str, EntryPoint] = {}
        self.sites = [Site()]
        self.providers: dict[Provider, str] = {}
        self.aliases = cache(Aliases)
        self.element = cache(element_of)
        self.descriptor = cache(self._descriptor)
        self.constant_array = cache(self._constant_array)
        self.empty_record = cache(self._empty_record)
        self._module, self._globals = module, 0
        self.calls = {op: _calls_in(op) for op in self.functions.values()}
        groups = list(components(self.calls, self.callees))
        self._cycles = {op: n for n, group in enumerate(groups) for op in group}
        self.cuts = plan(groups)
        public = (op for op in self.calls if not is_private(op))
        for replaying in self.calls.keys() - reachable(public, self.callees):
            self.cuts[replaying].give_up_speed()  # It runs only on the way to an error.

    def site(
        self, op: Operation, kind: str = "", message: str = "", floats: tuple[bool, ...] = ()
    ) -> int:
        """Number a place at which a call may fail."""
        positions = filter(None, (position_of(op), *callers_of(op)))
        self.sites.append(Site((*positions,), str(kind), message, floats))
        return len(self.sites) - 1

    def symbol_for(self, provider: Provider) -> str:
        return self.providers.setdefault(provider, f"provided.{len(self.providers)}")

    # Functions

    def local_function(
        self, name: str, result: str, inputs: Sequence[str], piece: Piece
    ) -> AbstractContextManager[Code]:
        attributes = '"prefer-vector-width"="512"' if piece.is_optimized else "optnone"
        attributes += "" if piece.may_be_inlined else " noinline"
        return self._function(piece.ops[0], name, result, inputs, "internal", attributes)

    def _function(
        self,
        origin: Operation,
        name: str,
        result: str,
        inputs: Sequence[str],
        linkage: str = "",
        attributes: str = "",
    ) -> AbstractContextManager[Code]:
        open = partial(self.lines.function, origin) if self.lines else self.unit.function
        return open(name, result, inputs, linkage, attributes)

    @cached_property
    def call_graph(self) -> CallGraph:
        return CallGraph(Symbols(self._module))

    def callees(self, op: func.FuncOp) -> list[func.FuncOp]:
        return [self.functions[call.callee.root_reference.data] for call in self.calls[op]]

    def may_recurse(self, caller: func.FuncOp, callee: func.FuncOp) -> bool:
        return self._cycles[caller] == self._cycles[callee]

    def call(
        self, callee: func.FuncOp, state: Value, arguments: Sequence[Value], keyword: str = "call"
    ) -> list[Value]:
        code, types = state.code, _types(callee.function_type.outputs.data)
        result = code.call(_result_type(types), _name(callee), state, *arguments, keyword=keyword)
        if len(types) == 1:
            return [result]
        return [code.value(type, f"extractvalue {result}, {n}") for n, type in enumerate(types)]

    def signature(self, op: func.FuncOp) -> tuple[str, str, list[str]]:
        """A function's symbol, result type and parameter types in LLVM."""
        result = _result_type(_types(op.function_type.outputs.data))
        return _name(op), result, ["ptr", *_types(op.function_type.inputs.data)]

    @cached_property
    def _pauses(self) -> bool:
        return any(isinstance(op, core.PauseOp) for op in walk(self._module))

    def define_entry(self, op: func.FuncOp) -> None:
        inputs, outputs = op.function_type.inputs.data, op.function_type.outputs.data
        row = row_of([*inputs, *outputs])
        name = self._entry_symbols.get(op.sym_name.data, f"tanoak.entry.{len(self.entries)}")
        with self.local_function(
            f"{name}.body", "void", ["ptr", "ptr"], self.cuts[op].root
        ) as code:
            state, frame = code.parameters
            cells = zip(row.offsets, inputs, strict=False)
            results = self.call(op, state, [load_word(frame, *cell, "frame") for cell in cells])
            for cell in zip(row.offsets[len(inputs) :], outputs, results, strict=True):
                store_word(state[FRAME] if self._pauses else frame, *cell, "frame")
            if self._pauses:  # The call that started it has returned, so it leaves as a fault does.
                fail(state, Status.DONE, 0)
        with self._function(op, name, "i32", ["ptr", "ptr"]) as code:
            code.return_(enter(*code.parameters, code.address_of(f"{name}.body")))
        signature = op.attributes.get(core.SIGNATURE)
        words = tuple(map(str, inputs)), tuple(map(str, outputs))
        self.entries[op.sym_name.data] = EntryPoint(name, *words, *row, str(signature or ""))

    # Data

    def new_name(self, kind: str) -> str:
        self._globals += 1
        return f"{kind}.{self._globals}"

    def _new_global(self, kind: str, initializer: str, alignment: int = 8) -> str:
        self.unit.constant(name := self.new_name(kind), initializer, alignment)
        return name

    def _descriptor(self, slots: core.Layout, kind: layout.Kind) -> str:
        for slot in slots.data:
            llvm_type(slot.type)
            if slot.role == core.Role.SHAPE and slot.type != core.index:
                raise Unsupported("a 'shape' slot must be an index")
        words = layout.descriptor_words(slots, kind)
        return self._new_global("descriptor", _array("i64", words))

    def _immortal(self, tag: int, descriptor: str, *rest: str) -> str:
        fields = [f"i32 {layout.IMMORTAL}", f"i32 {tag}", f"ptr {symbol(descriptor)}", *rest]
        types = ", ".join(field.split()[0] for field in fields)
        return self._new_global("object", f"{{{types}}} {{{', '.join(fields)}}}")

    def _empty_record(self, tag: int) -> str:
        return self._immortal(tag, self.descriptor(core.Layout.of([]), layout.Kind.RECORD))

    def _constant_array(self, dense: DenseIntOrFPElementsAttr) -> str:
        word, elements = dense.get_element_type(), dense.data.data
        if llvm_type(word) == "i1":
            elements = elements.translate(b"\0\1" * 128)
        escaped = "\\" + elements.hex("\\") if elements else ""
        data = self._new_global("elements", f'[{len(elements)} x i8] c"{escaped}"', 64)
        descriptor = self.descriptor(core.Layout.scalar(word), layout.Kind.ARRAY)
        return self._immortal(0, descriptor, f"i64 {len(dense)}", f"ptr {symbol(data)}")


def _array(type: str, numbers: Sequence[float]) -> str:
    return f"[{len(numbers)} x {type}] [{', '.join(f'{type} {literal(n, type)}' for n in numbers)}]"


def _calls_in(op: func.FuncOp) -> list[func.CallOp]:
    return [each for each in walk(op) if isinstance(each, func.CallOp)]


def _name(op: func.FuncOp) -> str:
    """A function's symbol. The prefix avoids clashes with LLVM, C and the runtime."""
    return f"func.{op.sym_name.data}"


def _types(words: Sequence[Attribute]) -> list[str]:
    return [llvm_type(word) for word in words]


def _result_type(types: Sequence[str]) -> str:
    return f"{{{', '.join(types)}}}" if len(types) > 1 else types[0] if types else "void"
