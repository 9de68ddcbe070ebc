"""The derivative functions of one round, memoised by function, mode and activity."""

from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import TypeVar

from xdsl.dialects import func
from xdsl.ir import Attribute, Operation, SSAValue

from ...diagnostics import CompileError, Diagnostic, Note
from ...dialects import core
from ..analysis.call_graph import CallGraph
from ..analysis.effects import Effects
from ..support.emitter import new_function
from ..support.structure import walk
from .activity import Activity, ActivityAnalysis, Context
from .poles import Nesting, Poles
from .storage import Storage

_T = TypeVar("_T")

_CHAIN_SHOWN = 10
_MOST_CONTEXTS = 100
"""For one function, beyond one per call of it."""


class Mode(StrEnum):
    FORWARD = "jvp"
    REVERSE = "vjp"

    def has_twin(self, type: Attribute) -> bool:
        """Whether an active value of `type` has a twin in the sweep that runs forward."""
        return self is Mode.FORWARD or core.is_pointer(type)


@dataclass(frozen=True, eq=False)
class Variant:
    """A function with a mode of differentiation and the positions that are active."""

    source: func.FuncOp
    mode: Mode
    context: Context
    origin: Operation
    """The first call or request that needed it."""
    caller: "Variant | None" = None

    @property
    def parameters(self) -> list[int]:
        """The positions of the active parameters."""
        return [k for k in self.context if k < len(self.source.function_type.inputs)]

    @property
    def results(self) -> list[int]:
        """The positions of the active results."""
        first = len(self.source.function_type.inputs)
        return [k - first for k in self.context if k >= first]

    def twinned_parameters(self, values: Sequence[_T]) -> list[_T]:
        types = self.source.function_type.inputs.data
        return [values[k] for k in self.parameters if self.mode.has_twin(types[k])]

    def twinned_results(self, values: Sequence[_T]) -> list[_T]:
        types = self.source.function_type.outputs.data
        return [values[k] for k in self.results if self.mode.has_twin(types[k])]

    def float_parameters(self, values: Sequence[_T]) -> list[_T]:
        types = self.source.function_type.inputs.data
        return [values[k] for k in self.parameters if core.is_float(types[k])]

    def float_results(self, values: Sequence[_T]) -> list[_T]:
        types = self.source.function_type.outputs.data
        return [values[k] for k in self.results if core.is_float(types[k])]

    def error(self, op: Operation, message: str) -> CompileError:
        """An error at `op`, with the calls that lead there from the request."""
        notes: list[Note] = []
        variant = self
        while variant.caller is not None:
            notes.append(Note(variant.origin, "called from here"))
            variant = variant.caller
        request = Note(variant.origin, "the derivative is asked for here")
        return CompileError(op, message, *notes[:_CHAIN_SHOWN], request)


def always_wrt(calls: CallGraph, requests: Sequence[core.SweepOp]) -> set[SSAValue]:
    """The parameters that each request on their function lists, and so promises not to write."""
    given = [(each, each.index in op.inputs) for op in requests for each in calls.callee(op).args]
    unlisted = {each for each, is_listed in given if not is_listed}
    return {each for each, _ in given if each not in unlisted}


class Round:
    """What the derivatives of some requests share. None of the requests leads to another."""

    def __init__(
        self, calls: CallGraph, requests: Sequence[core.SweepOp], nesting: Nesting, tracks: bool
    ) -> None:
        """Unless it `tracks` zeros, the caller will take a NaN as the sign of a pole."""
        self.calls = calls
        self.poles = Poles(calls, requests if tracks or any(nesting) else [], nesting)
        self.tracks = tracks
        self.symbols = calls.symbols
        self.analysis = ActivityAnalysis(calls)
        self.storage = Storage(calls, map(calls.callee, requests), always_wrt(calls, requests))
        self.effects = Effects(calls)
        self.unwritten: deque[tuple[Variant, list[func.FuncOp]]] = deque()
        """Functions that are declared, and wait for their bodies."""
        self.refusals: list[Diagnostic] = []
        """The calls of outside code that need a derivative. One error lists them all."""
        self._functions: dict[tuple[func.FuncOp, Mode, Context], list[func.FuncOp]] = {}
        self._allowances = Counter(
            calls.callee(op) for ops in calls.mentions.values() for op in ops
        )
        self._sites = {
            op.site.data for op in walk(self.symbols.module) if isinstance(op, core.PushOp)
        }
        self._activities: dict[tuple[func.FuncOp, Context], Activity] = {}
        self._site_counts: dict[str, int] = {}
        self._derived_sites: dict[tuple[str, str], str] = {}

    def activity(self, variant: Variant) -> Activity:
        key = (variant.source, variant.context)
        if key not in self._activities:
            self._activities[key] = Activity(self.analysis, *key)
        return self._activities[key]

    def functions(self, variant: Variant) -> list[func.FuncOp]:
        """In forward mode, `f_jvp`. In reverse mode, `f_forward` and `f_reverse`.

        f_jvp:     arguments, tangents                  -> results, tangents
        f_forward: arguments, shadows, tape             -> results, shadows
        f_reverse: arguments, shadows, tape, cotangents -> cotangents
        """
        key = (variant.source, variant.mode, variant.context)
        if key not in self._functions:
            self._allowances[variant.source] -= 1
            if self._allowances[variant.source] < -_MOST_CONTEXTS:
                raise (variant.caller or variant).error(
                    variant.origin,
                    f"'@{variant.source.sym_name.data}' needs over {_MOST_CONTEXTS} derivatives, "
                    "one for each choice of which of its arguments and results vary",
                )
            self._functions[key] = self._declare(variant)
            self.unwritten.append((variant, self._functions[key]))
        return self._functions[key]

    def declare(
        self,
        source: func.FuncOp,
        suffix: str,
        inputs: Sequence[Attribute],
        outputs: Sequence[Attribute],
    ) -> func.FuncOp:
        name = self.symbols.fresh_name(f"{source.sym_name.data}_{suffix}")
        return self.symbols.add(new_function(name, inputs, outputs, source.location), after=source)

    def raise_refusals(self) -> None:
        if self.refusals:
            by_line = {each.position and each.position[:2]: each for each in self.refusals[::-1]}
            raise CompileError.of([*by_line.values()][::-1])

    def new_site(self, wanted: str) -> str:
        site = wanted
        while site in self._sites:
            self._site_counts[wanted] = self._site_counts.get(wanted, 0) + 1
            site = f"{wanted}.{self._site_counts[wanted]}"
        self._sites.add(site)
        return site

    def derived_site(self, site: str, suffix: str) -> str:
        """The same for every push and pop of `site`. Earlier rounds' sites may have lost slots."""
        if (site, suffix) not in self._derived_sites:
            self._derived_sites[site, suffix] = self.new_site(f"{site}_{suffix}")
        return self._derived_sites[site, suffix]

    def _declare(self, variant: Variant) -> list[func.FuncOp]:
        source = variant.source
        inputs, outputs = source.function_type.inputs.data, source.function_type.outputs.data
        given = [*inputs, *variant.twinned_parameters(inputs)]
        returned = [*outputs, *variant.twinned_results(outputs)]
        if variant.mode is Mode.FORWARD:
            return [self.declare(source, "jvp", given, returned)]
        seeded = [*given, core.tape, *variant.float_results(outputs)]
        reverse = self.declare(source, "reverse", seeded, variant.float_parameters(inputs))
        return [self.declare(source, "forward", [*given, core.tape], returned), reverse]
