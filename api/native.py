"""Calls compiled IR functions on plain values, whose forms `backend/plain.py` lists."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from xdsl.dialects.builtin import MemRefType, ModuleOp, TensorType, TupleType
from xdsl.ir import Attribute

from ..backend.cache import cached
from ..backend.native import Library, compile_module
from ..backend.plain import dtype_of, is_number, width_of
from ..boundary.converter import shapes
from ..boundary.converter.adapters import NestedLists
from ..boundary.converter.caller import Caller, Misfit, Plan
from ..boundary.converter.linking import prepare_converter
from ..boundary.converter.records import Access
from ..boundary.converter.shapes import Extent, Shape
from ..boundary.guesses import READ_ONLY, STRAY_NAN
from ..boundary.shapes.placing import Offsets, Placer
from ..boundary.shapes.plain import Constructor, NarrowIntegers, Row, Struct
from ..boundary.values import Parameters
from ..diagnostics import CompileError, UsageError, with_deep_stack
from ..dialects import adt, agg, core
from ..dialects.leaves import Leaves, UnsupportedType
from ..dialects.symbols import Symbols
from ..dialects.text import new_context
from ..passes.analysis.call_graph import CallGraph
from ..passes.differentiate.storage import Storage
from ..passes.export.guard_writes import guard_writes
from ..passes.lower_to_native import LowerToNative
from ..passes.pipeline import FIRST_ORDER, TO_CORE, run_passes
from ..passes.support.entries import find_entry, keep_only
from ..passes.support.pruning import drop_idle_rules
from ..passes.support.source_view import signature_of

_LIST_FLAG, _TUPLE_FLAG, _DICT_FLAG = 1 << 25, 1 << 26, 1 << 29
_LIST: dict[str, Any] = {"cls": list, "access": Access.LIST, "subclasses": _LIST_FLAG | _TUPLE_FLAG}
_SHARED_LIST = _LIST | {"shareable": True}
_DICT: dict[str, Any] = {"cls": dict, "access": Access.KEY, "subclasses": _DICT_FLAG}


class Compilation(NamedTuple):
    """One function as machine code."""

    library: Library
    name: str
    written: tuple[bool, ...]
    """For each parameter, whether the function may write memory that it leads to."""


class NativeFunction:
    """A public function of a library. `module` is the one that the library was compiled from."""

    def __init__(
        self, module: ModuleOp, library: Library, name: str, written: Sequence[bool] = ()
    ) -> None:
        plan = plain_plan(module, name)
        self._caller = Caller(
            plan.narrowed(written).guarding(False) if written else plan, library, name
        )

    def __call__(self, *arguments: Any) -> list[Any]:
        """The function's results."""
        try:
            return self._caller.call(arguments)
        except Misfit as misfit:
            raise UsageError(str(misfit)) from None
        except shapes.ReadOnly:
            raise UsageError("the function may write an array that is read-only") from None

    def live_allocations(self, *arguments: Any) -> int:
        """The objects that a call leaks."""
        return self._caller.live_allocations(arguments)


def compile_function(module: ModuleOp, name: str, fast_math: bool = False) -> NativeFunction:
    """Compile one function of a checked module, which is lowered in place."""
    return NativeFunction(module, *compile_entry(module, name, fast_math))


@with_deep_stack
def compile_entry(
    module: ModuleOp, name: str, fast_math: bool, disproved: Collection[str] = (STRAY_NAN,)
) -> Compilation:
    """`disproved` lists the guesses that the code may not make."""
    prepare_converter()
    name = find_entry(module, name).sym_name.data
    keep_only(module, [name])
    drop_idle_rules(module)
    on_nan = "" if STRAY_NAN in disproved else STRAY_NAN
    if READ_ONLY in disproved:
        run_passes(module, (*FIRST_ORDER, *TO_CORE))
        guard_writes(module)
    LowerToNative(on_nan, fast_math).apply(new_context(), module)
    library = compile_module(module, fast_math, cached)
    return Compilation(library, name, _written(Symbols(module), name))


def _written(symbols: Symbols, name: str) -> tuple[bool, ...]:
    function, leaves = symbols.function(name), Leaves(symbols)
    rows = [leaves.of(type) for type in signature_of(function).inputs]
    if not any(leaf.memory for row in rows for leaf in row):
        return (False,) * len(rows)
    storage, words = Storage(CallGraph(symbols), [function]), iter(function.args)
    pairs = ([(leaf, next(words)) for leaf in row] for row in rows)
    return tuple(any(leaf.memory and storage.is_written(w) for leaf, w in row) for row in pairs)


@with_deep_stack
def plain_plan(module: ModuleOp, name: str, names: Sequence[str] = ()) -> Plan:
    """The plan of a function in core form. Its result is the list of the function's results."""
    symbols = Symbols(module)
    function = symbols.function(name)
    signature = signature_of(function)
    inputs, output = signature.inputs.data, agg.tuple_of(signature.outputs)
    try:
        names = names or Parameters(function, symbols).names
        return _PlainPlacer(symbols).plan(names, inputs, output)
    except UnsupportedType as error:
        raise CompileError(function, str(error)) from None


class _PlainPlacer(Placer[Attribute]):
    def ir_type(self, type: Attribute) -> Attribute:
        return type

    def make(self, type: Attribute, offsets: Offsets) -> Shape:
        expected = str(type)
        match type:
            case _ if is_number(type):
                return self.number(type, offsets[0], expected)
            case agg.StringType():
                return self.string(offsets)
            case TupleType():
                return self._list(type.types.data, offsets, expected)
            case agg.StructType():
                fields = self.symbols.fields(type)
                names = tuple(field.label.data for field in fields)
                children = self.parts([field.type for field in fields], offsets)
                expected = f"a dict with keys {list(names)} ({type})"
                return Struct(expected, children=children, names=names, **_DICT)
            case adt.DataType() if not self.symbols.is_closure(type):
                return self._data(type, offsets)
            case TensorType() | MemRefType() if is_number(type.element_type):
                return self._numbers(type, offsets)
            case TensorType() if type.get_num_dims() == 1:
                return self.sequence(type, offsets, expected, type.element_type, **_SHARED_LIST)
            case TensorType() | MemRefType():
                return self._nested_lists(type, offsets)
            case adt.DataType():
                raise UnsupportedType("a closure cannot be passed to or from the caller")
            case _:
                raise UnsupportedType(
                    f"a value of type {type} cannot be passed to or from the caller"
                )

    def _numbers(self, type: TensorType | MemRefType, offsets: Offsets) -> Shape:
        element, dtype = type.element_type, dtype_of(type.element_type)
        array = self.array(type, offsets, str(type), dtype, False)
        if dtype.kind not in "iu" or width_of(element) == 8 * dtype.itemsize:
            return array
        number, array.writes = self.number(element, 0, ""), array.mutable
        return NarrowIntegers(
            str(type), children=[array], smallest=number.smallest, largest=number.largest
        )

    def _list(self, types: Sequence[Attribute], offsets: Offsets, of: str) -> Shape:
        children = self.parts(types, offsets)
        return Row(f"a list of {len(types)} (for {of})", children=children, **_LIST)

    def _data(self, type: Attribute, offsets: Offsets) -> Shape:
        constructors = self.symbols.constructors(type)
        tags = {each.label.data: tag for tag, each in enumerate(constructors)}
        expected = f"a dict with one of the keys {list(tags)} ({type})"

        def variant(tag: int, offsets: Offsets) -> Shape:
            label = constructors[tag].label.data
            fields = self._list(constructors[tag].types, offsets, label)
            return Constructor(expected, children=[fields], names=(label,), **_DICT)

        return self.union(type, offsets, variant, expected, cls=tags, access=Access.KEY)

    def _nested_lists(self, type: TensorType | MemRefType, offsets: Offsets) -> Shape:
        items = self.sequence(type, offsets, str(type), type.element_type, **_LIST)
        leaves = [self.number(core.index, at, "index") for at in offsets[1:]]
        flat = shapes.Record(str(type), children=[items, *leaves], **_LIST)
        nested = NestedLists(str(type), children=[flat], axes=items.axes)
        nested.mutable, nested.offset_at, items.axes = items.mutable, items.offset_at, (Extent(),)
        return nested
