"""Runs a function of a module, or its derivative, on plain values."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from typing import Any

from xdsl.dialects.builtin import ModuleOp, UnrealizedConversionCastOp
from xdsl.ir import Operation

from ..boundary.plain.validation import Parameters
from ..diagnostics import RunError, UsageError, did_you_mean, with_deep_stack
from ..diagnostics.nans import nan_search
from ..dialects import adt, agg
from ..dialects.symbols import Symbols
from ..dialects.types import is_derived, walk_type
from ..dialects.walking import walk
from ..dialects.wrt import Wrt, wrt_entries
from ..passes.pipeline import FIRST_ORDER, TO_CORE, asks_for_derivatives, run_passes
from ..passes.source.derive_types import DerivedTypes, located
from ..passes.source.monomorphize.floats import has_generic_arithmetic
from ..passes.source.type_check.kinds import written_types
from ..passes.support.entries import Kind, add_entry, find_entry, keep_only

_Call = Callable[[Sequence[Any]], list[Any]]


def _native(module: ModuleOp, name: str, fast_math: bool, on_copies: bool) -> _Call:
    """Derivatives are compiled on guesses, and again without each one that a call disproves."""
    from ..boundary.guesses import SMALL_MATRICES, disproved_by
    from .native import NativeFunction, compile_entry

    disproved = {*nan_search.options, SMALL_MATRICES}
    may_guess = asks_for_derivatives(module)
    on_copies &= may_guess

    @with_deep_stack
    def compile() -> NativeFunction:
        lowered = module.clone() if may_guess else module
        compilation = compile_entry(lowered, name, fast_math, disproved, on_copies, True)
        return NativeFunction(lowered, *compilation, on_copies)

    function = compile()

    def call(arguments: Sequence[Any], printed: int = 0) -> list[Any]:
        nonlocal function
        try:
            return function(*arguments, printed=printed)
        except RunError as error:
            if not may_guess or disproved_by(error) <= disproved:
                raise
            disproved.update(disproved_by(error))
            printed = error.printed
        function = compile()
        return call(arguments, printed)

    return call


def _interpreted(module: ModuleOp, name: str, fast_math: bool, on_copies: bool) -> _Call:
    """Only what the interpreter cannot run as it stands goes through passes."""
    from ..backend.interpreter import Interpreter
    from ..backend.interpreter.machine import find_interpretation
    from ..passes.support.plugins import LOWERINGS

    if nan_search.options:
        run_passes(module, ["find-nans", "differentiate"])
    elif asks_for_derivatives(module):
        run_passes(module, ["differentiate"])
    elif any(isinstance(op, UnrealizedConversionCastOp) for op in walk(module)):
        run_passes(module, (*FIRST_ORDER, *TO_CORE))  # It calls core form, as `source_view` does.
    elif any(map(_mentions_derived_type, walk(module))):
        run_passes(module, (*FIRST_ORDER, "derive-types"))
    elif has_generic_arithmetic(module):
        run_passes(module, ["monomorphize"])
    if any(op.name in LOWERINGS and not find_interpretation(op) for op in walk(module)):
        run_passes(module, ["lower-foreign-ops"])
    return partial(Interpreter(module).call, name)


def _mentions_derived_type(op: Operation) -> bool:
    return any(is_derived(part) for type in written_types(op) for part in walk_type(type))


BACKENDS = {"native": _native, "interpreter": _interpreted}


@with_deep_stack
def checked_copy(module: ModuleOp) -> ModuleOp:
    """A flat, linked and legalized copy of a module that passes `type-check`."""
    run_passes(module, ["type-check"])
    module = module.clone()
    run_passes(module, ["link-prelude", "flatten-modules", "legalize"])
    return module


class Executable:
    """One function of a module, which it takes over. It is compiled at its first call."""

    @with_deep_stack
    def __init__(
        self,
        module: ModuleOp,
        entry: str,
        backend: str = "native",
        fast_math: bool = False,
        on_copies: bool = False,
    ) -> None:
        """With `on_copies`, the caller does not look at its arguments after a call."""
        if backend not in BACKENDS:
            raise UsageError(f"there is no back end '{backend}'{did_you_mean(backend, BACKENDS)}")
        keep_only(module, [entry])
        function = find_entry(module, entry)
        self._compile = partial(
            BACKENDS[backend], module, function.sym_name.data, fast_math, on_copies
        )
        # Passes rename and replace declarations, and messages should have the user's.
        types = [op.clone() for op in module.ops if isinstance(op, agg.StructOp | adt.DataOp)]
        derived = DerivedTypes(Symbols(ModuleOp(types)))
        with located(function):
            self.parameters = Parameters(function, derived.symbols, derived.normal)

    @cached_property
    def _call(self) -> _Call:
        return with_deep_stack(self._compile)()

    def __call__(self, arguments: Sequence[Any], vectors: Mapping[str, Any] = {}) -> list[Any]:
        """The list of results. `vectors` follow the arguments, under the names for messages."""
        plain = self.parameters.normalise(arguments, vectors)
        return self._call(plain)


@with_deep_stack
def executable(
    module: ModuleOp,
    entry: str,
    *,
    backend: str = "native",
    gradient: Wrt | None = None,
    differentiate: Wrt | None = None,
    fast_math: bool = False,
) -> Executable:
    """The function `entry` or its derivative, for many calls. `module` is left unchanged."""
    if gradient is not None and differentiate is not None:
        raise UsageError("ask for either a gradient or a forward derivative, not both")
    module = checked_copy(module)
    requests: dict[Kind, Wrt | None] = {"gradient": gradient, "differentiate": differentiate}
    name = entry
    for kind, wrt in requests.items():
        if wrt is not None:
            name = add_entry(module, entry, kind, wrt_entries(wrt))
    result = Executable(module, name, backend, fast_math)
    result.parameters.function_name = entry
    return result


def run(
    module: ModuleOp,
    entry: str,
    arguments: Sequence[Any],
    *,
    backend: str = "native",
    gradient: Wrt | None = None,
    differentiate: Wrt | None = None,
    fast_math: bool = False,
) -> Any:
    """One call of `executable`: the result, or a list if there is not exactly one."""
    results = executable(
        module,
        entry,
        backend=backend,
        gradient=gradient,
        differentiate=differentiate,
        fast_math=fast_math,
    )(arguments)
    return results[0] if len(results) == 1 else results
