"""What the interpreter and native code share in calling out: finding the callee in this process."""

from collections.abc import Sequence

import numpy as np
from xdsl.ir import Attribute

from ..dialects import core
from ..dialects.core import Convention, Passing
from ..dialects.externals import CALL_BACK
from ..dialects.leaves import UnsupportedType
from ..dialects.rows import element_of
from .jit import process_address
from .plain import dtype_of
from .providers import ADDRESS, ArrayParameter, Capsule, Provider, PythonFunction


def provider_of(external: core.External, results: Sequence[Attribute]) -> Provider | None:
    name = external.provider.data
    if not name:
        return None
    returned = "".join(map(_letter, results))
    if external.convention.data == Convention.PYTHON:
        parameters = (_python_parameter(each, name == CALL_BACK) for each in external.parameters_)
        return PythonFunction(name, (*parameters,), returned)
    types = [type for each in external.parameters_ for type in each.word_types]
    letters = [ADDRESS if type == core.ref else _letter(type) for type in types]
    arguments = "".join(external.c_arguments(letters, lambda *_: ADDRESS, lambda _: ADDRESS))
    if external.returns_by_pointer(results):
        return Capsule(name, ADDRESS + arguments, "")
    return Capsule(name, arguments, returned)


def address_in_process(external: core.External, results: Sequence[Attribute]) -> int:
    """Raises `LookupError`, with a message for the user, if nothing here stands for it."""
    if (provider := provider_of(external, results)) is not None:
        return provider.address()
    if (address := process_address(external.c_name)) is not None:
        return address
    symbol = external.symbol.data
    message = f"'@{symbol}' has no body, and this process has no C function '{external.c_name}'"
    if not external.has_c_interface and process_address(f"_mlir_ciface_{symbol}") is not None:
        message += f"; to call '_mlir_ciface_{symbol}', give it 'llvm.emit_c_interface'"
    raise LookupError(message)


def _letter(type: Attribute) -> str:
    if dtype_of(type).hasobject:
        raise UnsupportedType(f"C has no type for {type}")
    return dtype_of(type).char


def _python_parameter(parameter: core.Parameter, is_box: bool) -> ArrayParameter | str:
    if parameter.is_array and is_box:
        return ArrayParameter(np.dtype(f"V{element_of(parameter.layout).size or 1}"), 0, False)
    letters = "".join(_letter(slot.type) for slot in parameter.layout.data)
    if parameter.passing.data == Passing.VALUE and letters != "g":
        return letters
    letter = {"ff": "F", "dd": "D"}.get(letters, letters)
    if not parameter.is_array or len(letter) > 1:
        raise UnsupportedType("a Python function takes only numbers and arrays that NumPy has")
    return ArrayParameter(np.dtype(letter), parameter.rank.data, parameter.is_written)
