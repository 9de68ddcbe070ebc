"""Calls out of the program, from source IR and from core form."""

import ctypes
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from itertools import islice
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided
from xdsl.dialects import func
from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Attribute, Operation

from ...diagnostics import CompileError, Fault
from ...dialects import core
from ...dialects.externals import RETURNS_ARGUMENT, STATIC_MEMORY, Declaration
from ...dialects.leaves import Leaves, UnsupportedType
from ...dialects.symbols import Symbols
from ..externals import address_in_process, provider_of
from ..jit import process_address
from ..plain import dtype_of
from ..providers import ArrayParameter, PythonFunction
from .arrays import Array, check_shapes
from .faults import Raised, Trap
from .libm import c_type
from .machine import Meaning, Scope, interprets
from .numbers import from_memory, struct_dtype
from .objects import Object, checked, format_of
from .views import Memref

_Call = Callable[[Sequence[Any]], list[Any]]
"""It takes the words of the arguments, with a flat array of C structs for each object."""


def _callable(external: core.External, results: Sequence[Attribute], site: Operation) -> _Call:
    try:
        address = address_in_process(external, results)
    except (LookupError, UnsupportedType) as error:
        raise CompileError(site, str(error)) from None
    provider = provider_of(external, results)
    types = [type for each in external.parameters_ for type in each.word_types]
    returned = struct_dtype(results)

    def call(words: Sequence[Any]) -> list[Any]:
        structs: list[Array] = []

        def address_of(array: Array, start: Any, _: core.Layout) -> Any:
            return np.int64(array.ctypes.data + int(start) * array.itemsize)

        def spill(members: Sequence[Any], room: int = 0) -> Any:
            fields = [("", each.dtype) for each in members] + [("", np.uint8, (room + 1,))]
            structs.append(np.array([(*members, 0)], np.dtype(fields, align=True)))
            return np.int64(structs[-1].ctypes.data)

        pairs = zip(words, types, strict=True)
        typed = [each if type == core.ref else dtype_of(type).type(each) for each, type in pairs]
        if isinstance(provider, PythonFunction):
            expanded = external.c_arguments(typed, address_of, spill, core.Convention.EXPANDED)
            try:
                answer = provider.resolved()(*_python_arguments(provider, iter(expanded)))
            except Exception as error:
                traceback.clear_frames(error.__traceback__)  # They may hold views of freed memory.
                raise Raised(error) from None
            frame = answer.ljust(returned.itemsize) if results else b""
        elif external.returns_by_pointer(results):
            arguments = external.c_arguments(typed, address_of, spill)
            _call_c(address, [spill([], returned.itemsize), *arguments], np.dtype([]))
            frame = structs[-1].tobytes()
        else:
            frame = _call_c(address, external.c_arguments(typed, address_of, spill), returned)
        values = np.frombuffer(frame, returned, 1)[0] if results else ()
        return [from_memory(type, each) for type, each in zip(results, values, strict=True)]

    return call


def _python_arguments(function: PythonFunction, words: Iterator[Any]) -> Iterator[Any]:
    for parameter in function.parameters:
        if not isinstance(parameter, ArrayParameter):
            yield next(words).item()
            continue
        dtype, rank, is_written = parameter
        _allocated, aligned, offset, *rest = map(int, islice(words, 3 + 2 * rank))
        first = (ctypes.c_char * dtype.itemsize).from_address(aligned + offset * dtype.itemsize)
        strides = [stride * dtype.itemsize for stride in rest[rank:]]
        yield as_strided(
            np.frombuffer(memoryview(first), dtype), rest[:rank], strides, writeable=is_written
        )


def _call_c(address: int, arguments: Sequence[Any], returned: np.dtype[Any]) -> bytes:
    """The arguments are NumPy's scalars, and the results come as the bytes of a struct."""
    words = [c_type(returned[n]) for n in range(len(returned.names or ()))]
    # ctypes converts no result of a subclass.
    fields = {"_fields_": [(f"_{n}", each) for n, each in enumerate(words)]}
    result = type("Result", (ctypes.Structure,), fields) if len(words) > 1 else None
    result = type("Result", (words[0],), {}) if len(words) == 1 else result
    types = [c_type(each.dtype) for each in arguments]
    given = (word.from_buffer_copy(each) for word, each in zip(types, arguments, strict=True))
    answer = ctypes.CFUNCTYPE(result, *types)(address)(*given)
    return b"" if result is None else bytes(answer)


@interprets(*(kind.name for kind in core.CALLS_OUT), returns_list=True)
def _call_out(op: core.ExternalCallOp, scope: Scope) -> Meaning:
    callable = cache(partial(_callable, op.external, op.result_types, op))

    def run(*words: Any) -> list[Any]:
        groups = list(op.external.grouped(words))
        objects = {own[0]: each for each, own in groups if each.is_array}
        for object, parameter in objects.items():
            checked(object, format_of(parameter.layout)).copy_to_memory()
        results = callable()([each.memory if isinstance(each, Object) else each for each in words])
        for object in {own[0] for each, own in groups if each.is_written}:
            object.copy_from_memory()
        return results

    return run


def declared_function(symbols: Symbols, function: func.FuncOp, site: Operation) -> Meaning:
    """What a function with no body does to values of source IR. It gives a list of results."""
    leaves, declaration = Leaves(symbols), Declaration.of(function)
    external, outputs = declaration.external(leaves), declaration.outputs
    call = _callable(external, declaration.result_words, site)

    def run(*arguments: Any) -> list[Any]:
        with ExitStack() as copies:
            buffers: dict[int, Array] = {}
            words, given = list[Any](), set[int]()
            for value, (type, _) in zip(arguments, declaration.inputs, strict=True):
                if not isinstance(type, MemRefType):
                    words.append(value)
                    continue
                if id(value.buffer) not in buffers:
                    memory = _in_memory(value.buffer, leaves.element_layout(type))
                    buffers[id(value.buffer)] = copies.enter_context(memory)
                buffer, offset = buffers[id(value.buffer)], external.offset_for(type)
                start = value.offset - offset
                words += buffer, start, offset, *value.sizes, *value.strides_as(type)
                given.add(buffer.ctypes.data + start * buffer.itemsize)
            rest = iter(call(words))
            return [
                _take_over(type, leaves.element_layout(type), rest, given)
                if isinstance(type, MemRefType)
                else next(rest)
                for type in outputs
            ]

    return run


@contextmanager
def _in_memory(buffer: Array, layout: core.Layout) -> Iterator[Array]:
    """The buffer as C lays it out. One of structs is copied there and back."""
    if not buffer.dtype.hasobject:
        yield buffer
        return
    memory = np.array(list(map(tuple, buffer)), struct_dtype(slot.type for slot in layout.data))
    yield memory
    buffer[:] = _structs(memory, layout)


def _structs(memory: Array, layout: core.Layout) -> Array:
    types = [slot.type for slot in layout.data]
    rows = (tuple(map(from_memory, types, row)) for row in memory.flat)
    return np.fromiter(rows, object, memory.size).reshape(memory.shape)


def _take_over(
    type: MemRefType[Attribute], layout: core.Layout, words: Iterator[int], given: set[int]
) -> Memref:
    """Copy what a returned descriptor views, and free it."""
    allocation, address, offset = islice(words, 3)
    sizes, strides = (list(islice(words, type.get_num_dims())) for _ in range(2))
    if allocation in given:
        raise Trap(Fault.VALUE, RETURNS_ARGUMENT)
    dtype = dtype_of(type.element_type)
    stored = struct_dtype(slot.type for slot in layout.data) if dtype.hasobject else dtype
    first = (ctypes.c_char * stored.itemsize).from_address(address + offset * stored.itemsize)
    steps = [stride * stored.itemsize for stride in strides]
    view = np.lib.stride_tricks.as_strided(np.frombuffer(memoryview(first), stored), sizes, steps)
    contents = _structs(view, layout) if dtype.hasobject else view.copy()
    if allocation != STATIC_MEMORY:
        _call_c(process_address("free") or 0, [np.int64(allocation)], np.dtype([]))
    check_shapes(sizes, type.get_shape())
    return Memref.holding(contents, type)
