"""Calls compiled IR functions on plain values, whose forms `backend/plain.py` lists."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from xdsl.dialects.builtin import IntegerAttr, ModuleOp, StringAttr

from ..backend.cache import cached
from ..backend.native import Library, compile_module
from ..boundary.converter import marshallers
from ..boundary.converter.caller import Caller, Misfit
from ..boundary.converter.linking import prepare_converter
from ..boundary.converter.restoring import Restores
from ..boundary.guesses import READ_ONLY, RETRIED, SMALL_MATRICES, STRAY_NAN, TAPE_FITS
from ..boundary.marshallers.plain_planning import plain_plan
from ..diagnostics import UsageError, with_deep_stack
from ..diagnostics.nans import FINDS_NANS
from ..diagnostics.progress import showing_progress
from ..dialects import ad, core
from ..dialects.leaves import Leaves
from ..dialects.symbols import Symbols
from ..dialects.walking import walk
from ..passes.analysis.call_graph import CallGraph
from ..passes.differentiate.storage import Storage
from ..passes.pipeline import LowerToNative, has_tape, run_passes
from ..passes.support.entries import find_entry, keep_only
from ..passes.support.source_view import signature_of


class Compilation(NamedTuple):
    """One function as machine code."""

    library: Library
    name: str
    written: tuple[bool, ...]
    """For each parameter, whether the function may write memory that it leads to, or a copy."""


class NativeFunction:
    """A public function of a library. `module` is the one that the library was compiled from."""

    def __init__(
        self,
        module: ModuleOp,
        library: Library,
        name: str,
        written: Sequence[bool] = (),
        on_copies: bool = False,
    ) -> None:
        plan = plain_plan(module, name)
        plan = plan.narrowed(written).guarding(False) if written else plan
        restores = Restores.EVERYTHING if on_copies else Restores.NOTHING
        self._caller = Caller(plan, library, name, restores, RETRIED)

    def __call__(self, *arguments: Any, printed: int = 0) -> list[Any]:
        """The function's results."""
        try:
            return self._caller.call(arguments, printed)
        except Misfit as misfit:
            raise UsageError(str(misfit)) from None
        except marshallers.ReadOnly:
            raise UsageError("the function may write an array that is read-only") from None

    def live_allocations(self, *arguments: Any) -> int:
        """The objects that a call leaks."""
        return self._caller.live_allocations(arguments)


@with_deep_stack
def compile_entry(
    module: ModuleOp,
    name: str,
    fast_math: bool,
    disproved: Collection[str],
    on_copies: bool = False,
    checks_values: bool = False,
    is_draft: bool = False,
) -> Compilation:
    """`disproved` lists the guesses that the code may not make.

    `on_copies` says that the caller can undo the function's writes to its arguments.
    `checks_values` says that a search for NaNs must check values. The front end checks its own.
    """
    prepare_converter()
    name = find_entry(module, name).sym_name.data
    keep_only(module, [name])
    for request in (op for op in walk(module) if ad.DISCARDS_WRITES in op.attributes):
        if READ_ONLY in disproved:  # Only a plain call can tell whether the write is reached.
            del request.attributes[ad.DISCARDS_WRITES]
        elif on_copies:
            request.attributes[ad.DISCARDS_WRITES] = StringAttr(READ_ONLY)
    finds_nans = FINDS_NANS in disproved
    on_nan = "" if STRAY_NAN in disproved or finds_nans else STRAY_NAN
    rank = max((k for k, guess in enumerate(TAPE_FITS, 1) if guess in disproved), default=0)
    lowering = LowerToNative(
        on_nan,
        fast_math,
        guard_writes=READ_ONLY in disproved,
        drop_rules=True,
        on_copies=on_copies,
        checkpoint_rank=rank,
        on_batch="" if SMALL_MATRICES in disproved else SMALL_MATRICES,
        find_nans=("all" if checks_values else "derivatives") if finds_nans else "",
    )
    with showing_progress(f"@{name}"):
        run_passes(module, [lowering])
        library = compile_module(module, fast_math, cached, is_draft)
    library = replace(library, memory_guess=_memory_guess(module, rank))
    return Compilation(library, name, _written(Symbols(module), name))


def _memory_guess(module: ModuleOp, rank: int) -> str:
    """The guess to give up if memory runs out, unless no further checkpoint could help."""
    if not rank:
        return TAPE_FITS[0] if has_tape(module) else ""
    following = module.attributes.get(core.NEXT_RANK)
    return TAPE_FITS[following.value.data - 1] if isinstance(following, IntegerAttr) else ""


def _written(symbols: Symbols, name: str) -> tuple[bool, ...]:
    function, leaves = symbols.function(name), Leaves(symbols)
    rows = [leaves.of(type) for type in signature_of(function).inputs]
    if not any(leaf.memory for row in rows for leaf in row):
        return (False,) * len(rows)
    storage, words = Storage(CallGraph(symbols), [function]), iter(function.args)
    pairs = ([(leaf, next(words)) for leaf in row] for row in rows)
    memory = ([word for leaf, word in row if leaf.memory] for row in pairs)
    return tuple(any(storage.is_written(w) or storage.is_copied(w) for w in row) for row in memory)
