"""Calls out of compiled code: to C by symbol or by address, and to Python."""

from collections.abc import Sequence
from contextlib import nullcontext

from ...dialects import core
from ...dialects.leaves import UnsupportedType
from ...dialects.rows import element_of, row_of
from ..assembler import Code, Field, Value, quoted
from ..externals import address_in_process, provider_of
from ..plain import is_unsigned
from ..providers import Capsule, PythonFunction
from ..runtime import blas, calls
from ..runtime import fields as f
from ..runtime.python import call_python
from .function import Function, rule
from .words import Unsupported, llvm_type, load_word, widen


@rule(*(kind.name for kind in core.CALLS_OUT))
def _call_out(function: Function, op: core.ExternalCallOp, *words: Value) -> list[Value]:
    code, external, provider = function.code, op.external, None
    if not code.unit.standalone:
        try:
            address_in_process(external, op.result_types)
        except (LookupError, UnsupportedType) as error:
            raise Unsupported(str(error)) from None
        provider = provider_of(external, op.result_types)
    callee = external.c_name if provider is None else function.program.symbol_for(provider)
    if any(each.is_array for each in external.parameters_):
        calls.step(function.state, 64)  # It may take long, and cannot poll for signals.

    def address_of(array: Value, start: Value, layout: core.Layout) -> Value:
        return array[f.DATA] + start * element_of(layout).size

    def spill(values: Sequence[Value]) -> Value:
        return _struct_of(code, values)

    types, results = [llvm_type(type) for type in op.result_types], row_of(op.result_types)
    if isinstance(provider, PythonFunction):
        arguments = external.c_arguments(words, address_of, spill, core.Convention.EXPANDED)
        frame = call_python(function.state, provider, callee, arguments)
    else:
        arguments = list(map(_promoted, external.c_arguments(words, address_of, spill)))
        state = function.state if isinstance(provider, Capsule) else None
        by_pointer = external.returns_by_pointer(types)
        frame = _struct_of(code, [], results.size)
        given = ([frame, *arguments], []) if by_pointer else (arguments, types)
        uses_blas = isinstance(provider, Capsule) and provider.uses_blas
        with blas.on_one_thread(code) if uses_blas else nullcontext():
            values = _call_for_values(code, callee, *given, state)
        if not by_pointer:
            return values
    return [
        load_word(frame, *cell, None) for cell in zip(results.offsets, op.result_types, strict=True)
    ]


@rule(core.PrintOp.name)
def _print(function: Function, op: core.PrintOp, *numbers: Value) -> None:
    code, format = function.code, op.text.data.replace("%", "%%")
    if numbers and numbers[0].is_float:
        # C would show the sign of a NaN.
        numbers = (numbers[0].compare("ord", 0).select(numbers[0], float("nan")),)
        format = "%g" + format
    elif numbers and (is_unsigned(op.operand_types[0]) or op.operand_types[0] == core.index):
        numbers, format = (numbers[0].resize("i64", "zext"),), "%llu" + format
    elif numbers:
        numbers, format = (widen(numbers[0], "i64"),), "%lld" + format
    data, name = format.encode() + b"\0", function.program.new_name("format")
    code.unit.constant(name, f"[{len(data)} x i8] c{quoted(data)}", alignment=1)
    code.unit.declare("printf", "i32", ["ptr", "..."])
    state = function.state
    with code.when(state[f.MUTED].equals(0)):
        state[f.PRINTS] += 1
        with code.when(state[f.PRINTS] > state[f.PRINTED]):
            code.call("i32 (ptr, ...)", "printf", code.address_of(name), *numbers)
            code.call("i32", "fflush", code.operand(0, "ptr"))


def _call_for_values(
    code: Code, callee: str, arguments: Sequence[Value], types: Sequence[str], state: Value | None
) -> list[Value]:
    """With a `state`, the callee runs on the thread's own stack."""
    type = f"{{{', '.join(types)}}}" if len(types) > 1 else types[0] if types else "void"
    if state is None:
        result = code.call(type, callee, *arguments)
    else:
        result = calls.call_on_host_stack(state, type, callee, arguments)
    if len(types) < 2:
        return [result]
    return [code.value(each, f"extractvalue {result}, {n}") for n, each in enumerate(types)]


def _promoted(argument: Value) -> Value:
    is_narrow = argument.type.startswith("i") and int(argument.type[1:]) < 32
    return widen(argument, "i32") if is_narrow else argument


def _struct_of(code: Code, values: Sequence[Value], room: int = 0) -> Value:
    """The address of a C struct on the stack, which has `room` bytes or more."""
    members = [widen(each, "i8") if each.type == "i1" else each for each in values]
    type = f"{{{', '.join([*(each.type for each in members), f'[{room} x i8]'])}}}"
    address = code.stack_space(type, ", align 16")
    for n, member in enumerate(members):
        place = code.value("ptr", f"getelementptr {type}, {address}, i32 0, i32 {n}")
        place[Field(0, member.type)] = member
    return address
