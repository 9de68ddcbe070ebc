"""Calls one compiled function through the converter."""

import ctypes
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from ...backend.library import Library
from ...backend.state import CHECKS_LEAKS, State, Status, acquire_state, release_state
from ..trees.snapshots import snapshot
from .linking import FAULTED, converter
from .marshallers import Constant, Cycle, Marshaller, Mismatch, Parameters, marshallers_within
from .records import PlanRecord
from .restoring import Restores, state_among
from .table import Table

_PATH_ENDS = 8


@dataclass(frozen=True)
class Plan:
    """How a function's arguments and result are converted."""

    parameters: Parameters
    result: Marshaller
    frame_size: int
    returns_memory: bool
    for_graphs: bool = field(default=False, kw_only=True)
    resumed: "Plan | None" = None
    """If the function pauses to give `result`: how it then takes a seed, and what it returns."""

    def narrowed(self, written: Sequence[bool]) -> "Plan":
        """Mark the parameters that are not `written`, which then need no copy and no write-back."""
        parameters = self.parameters.children
        exposed = marshallers_within(p for p, flag in zip(parameters, written, strict=True) if flag)
        for marshaller in marshallers_within(parameters) - exposed:
            marshaller.writes = False
        return self

    def guarding(self, tests_writes: bool) -> "Plan":
        """Admit read-only arrays: everywhere if the code `tests_writes`, else where it has none."""
        for marshaller in marshallers_within([self.parameters]):
            marshaller.guarded = tests_writes or not marshaller.writes
        return self


class Misfit(Exception):
    """Arguments that do not have the plan's types. The message starts with the path."""


class Paused:
    """A call that waits at a `core.pause`. Its state is released when this is dropped."""

    def __init__(
        self, caller: "Caller", value: object, state: State, kept: list[Any], arguments: Any
    ) -> None:
        self.caller, self.value, self.state, self._kept = caller, value, state, kept
        self.arguments: tuple[Any, ...] = arguments
        """They are as before the call. If it has written any, these are copies."""
        self.log: Any = None
        """What its call backs have given, if it has any."""

    def resume(self, seed: object) -> Any:
        assert self.caller.resumer is not None and self.is_waiting
        return self.caller.resumer.call((seed,), paused=self)

    @property
    def is_waiting(self) -> bool:
        return self.state.status == Status.PAUSED

    def __del__(self, release: Callable[[State], None] = release_state) -> None:
        if self.is_waiting:
            self.state.status = Status.DONE  # It is no fault, so later calls may have its memory.
        release(self.state)


class CyclicMisfit(Misfit, ValueError):
    """An argument with a cycle, for code that was compiled for trees."""


class Caller:
    """A compiled function with its table of marshallers. `restores` says which writes it undoes.

    Nothing is written back after a fault of a kind in `retried`, so the call can be made again.
    """

    def __init__(
        self,
        plan: Plan,
        library: Library,
        name: str,
        restores: Restores = Restores.NOTHING,
        retried: Collection[str] = (),
        entry: int = 0,
    ) -> None:
        self.plan, self.library, self.name = plan, library, name
        state_marshaller = state_among(plan.parameters, restores)
        self._writes_back, self._retried = not restores or state_marshaller is not None, retried
        self._table = table = Table(filter(None, [plan.parameters, plan.result, state_marshaller]))
        written = [parameter.writes for parameter in plan.parameters.children]
        words = {
            "caller": id(self),
            "entry": entry or library.address(name),
            "frame_size": plan.frame_size,
            "parameters": table.address(plan.parameters),
            "result": table.address(plan.result),
            "written": table.row(written),
            "writes": any(written),
            "restores": bool(restores),
            "state_marshaller": table.address(state_marshaller) if state_marshaller else 0,
            "returns_memory": plan.returns_memory,
            "pauses": plan.resumed is not None,
            "for_graphs": plan.for_graphs,
            "disown": library.runtime_address("disown"),
        }
        record = table.row(words[name] for name in PlanRecord.FIELDS)
        self._call_function = converter().call_function.bound_to(record)
        parameters = marshallers_within([plan.parameters]) if plan.resumed else ()
        self._constants = {id(each.cls) for each in parameters if isinstance(each, Constant)}
        self.resumer = plan.resumed and Caller(
            plan.resumed, library, name, entry=library.runtime_address("resume")
        )

    def call(
        self, arguments: tuple[Any, ...], printed: int = 0, paused: "Paused | None" = None
    ) -> Any:
        """An earlier attempt at the call has made its first `printed` prints.

        A function that pauses gives a `Paused`. That is passed to the `resumer`.
        """
        before = self.copied(arguments) if self.resumer and self._writes_back else arguments
        notes, state = {}, acquire_state() if paused is None else paused.state
        kept = [notes, state]
        try:
            if printed:
                state.printed = printed
            result = self._call_function(arguments, state.address, kept)
            if notes:
                abandoned = result is FAULTED and self.abandons(kept)
                for note in notes.values():
                    note.finish(self._writes_back and not abandoned)
            fault = self._fault(kept) if result is FAULTED else None
            if self.resumer and fault is None:
                paused = Paused(self, result, state, kept, before)
                return paused
            if CHECKS_LEAKS:
                self.library.check_for_leaks(self.name, state)
            if fault is not None:
                raise fault
            return result
        except (Mismatch, Cycle) as problem:
            raise _explain(problem, kept) from None
        finally:
            if printed:
                state.printed = 0
            if paused is None:
                release_state(state)

    def call_on_copy(self, arguments: tuple[Any, ...], printed: int = 0) -> Any:
        """As `call`, but it leaves even the arguments that are state unchanged."""
        return self.call(self.copied(arguments) if self._writes_back else arguments, printed)

    def copied(self, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
        """A snapshot, for a function that pauses. It shares what the code knows by identity."""
        return snapshot(arguments, self._constants)

    def abandons(self, kept: list[Any]) -> bool:
        """Whether the call that just failed must leave no trace."""
        return getattr(self._fault(kept), "kind", "") in self._retried

    def live_allocations(self, arguments: tuple[Any, ...]) -> int:
        """Call the function, release its results and count the objects that remain."""
        frame, _kept, _ = hold(self.plan.parameters, arguments, self.plan.frame_size)
        state = acquire_state()
        try:
            if self.library.function(self.name)(state.address, ctypes.addressof(frame)):
                raise self.library.error(state)
            return self.library.live_allocations(self.name, state, ctypes.addressof(frame))
        finally:
            release_state(state)

    def _fault(self, kept: list[Any]) -> BaseException:
        if not isinstance(kept[1], BaseException):
            kept[1] = self.library.error(kept[1])
        return kept[1]


@lru_cache(64)
def _holder(marshaller: Marshaller) -> tuple[Table, Callable[..., object]]:
    """To make a table takes longer than to convert a tree of 10⁴ nodes."""
    table = Table([marshaller])
    return table, converter().hold_value.bound_to(table.address(marshaller))


def hold(
    marshaller: Marshaller, value: object, size: int
) -> tuple[ctypes.Array[ctypes.c_char], object, object]:
    """A row of `size` bytes with the leaves of `value`, the owner of what they point to, and
    `ALREADY_WRITTEN` or `GRAPH_WRITTEN`."""
    row, (table, hold_value) = ctypes.create_string_buffer(max(size, 32)), _holder(marshaller)
    kept: list[Any] = [{}, table, value]
    return row, kept, hold_value(value, ctypes.addressof(row), kept)


def _explain(problem: Exception, kept: list[Any]) -> Exception:
    trail = kept[-1]
    steps = [marshaller.step(at) for marshaller, at in zip(trail[-2::-2], trail[::-2], strict=True)]
    steps = [step for step in steps if step]
    if (extra := len(steps) - 2 * _PATH_ENDS) > 1:
        steps[_PATH_ENDS:-_PATH_ENDS] = [f"...({extra} more)..."]
    path = "".join(steps)
    if isinstance(problem, Cycle):
        return CyclicMisfit(f"{path}: the argument contains itself")
    message = str(problem) or "this field is missing"
    return Misfit(f"{path}: {message}" if path else message)
