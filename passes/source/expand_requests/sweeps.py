"""Turns any request into sweeps over whole parameters of simple types.

A type is *simple* if it is plain and holds no memory. Where the request does not fit as it is, the
sweeps go over a wrapper. For `wrt ["s.m"]`, with a result that is not simple:

    f.wrt(s, floats) = floats_of(f(s with m = with_floats(s.m, floats)))    at floats_of(s.m)

An entry on a parameter that an earlier entry has used may overlap that one. So it is added to the
argument, and differentiated at zero. Either way an enclosing derivative sees the same function of
the original arguments.
"""

from collections.abc import Sequence
from functools import partial
from typing import TypeVar

from xdsl.dialects import func
from xdsl.dialects.builtin import StringAttr, UnitAttr, f64
from xdsl.ir import Attribute, SSAValue

from ....dialects import ad
from ....dialects.upstream.func import parameter_names
from ...support.emitter import Values
from ..derive_types.checks import JOINS, request_paths, result_groups
from ..derive_types.paths import Path
from . import arrays, parts, tangents
from .builder import Builder
from .memory import CallMemory
from .overlap import check_apart
from .tangents import is_float_buffer

_T = TypeVar("_T")


class Sweeps:
    """The sweeps for one request, which leave memory as one plain call would.

    If they must run on copies, that call comes first, so that a fault leaves what it would leave.
    A single sweep needs no such call if the request has `ad.discards_writes`: it then works on
    copies of the `wrt` memory alone, and writes all other memory itself.
    """

    def __init__(self, b: Builder, op: ad.RequestOp, several: bool) -> None:
        """`several` says that the function may be run more than once."""
        assert op.callee is not None
        self.b = b
        self.function = b.symbols.function(op.callee)
        self.arguments = list(op.arguments)
        self.paths = request_paths(op, b.derived)
        self._outputs = self.function.function_type.outputs.data
        self._converts = not all(map(b.is_simple, self._outputs))
        self._calls_again = self._converts and isinstance(op, ad.JvpOp | ad.VjpOp | ad.TraceOp)
        self._discards = op.attributes.get(ad.DISCARDS_WRITES)
        self._runs_once = not several and self._discards is not None
        if self._calls_again and not all(map(partial(_is_whole_in_sweep, b), self._outputs)):
            self._runs_once = False

        copied = [
            path
            for path in self.paths
            if parts.is_in_memory(b, self.arguments[path.parameter].type, path)
        ]
        self._in_memory = bool(copied)
        self._memory = None
        if several or copied or self._calls_again:
            self._memory = CallMemory(b, self.function, self.arguments)
            check_apart(b, self.function, self.arguments, copied)

        self._wrt: list[int] = []
        self._extra: list[tuple[Path, bool]] = []
        """The entries that get a parameter of their own, and whether each is added."""
        self.points: list[SSAValue] = []
        """For each entry, the value of the parameter that stands for it."""
        for number, path in enumerate(self.paths):
            self._add_entry(path, any(p.parameter == path.parameter for p in self.paths[:number]))
        self._callee = self._wrapper() if self._extra or self._converts else self.function

        self._several = several
        self._is_muted = False
        self._saved: Values = self.arguments
        self._results: Values | None = None
        if self._memory is not None and not self._runs_once:
            self._is_muted, self._saved = self.function in b.printing, self._memory.scratch()
            self._call_plainly(self._memory)

    def _call_plainly(self, memory: CallMemory) -> None:
        if self._calls_again:
            self._results = self.b.call(self.function, self.arguments)
        elif self._is_muted:
            self.b.call(self.function, self.arguments)
        else:
            memory.call_for_effects()

    def forward(self, entries: Sequence[int], directions: Values) -> tuple[Values, Values]:
        """The results as the sweep sees them, and the tangents of the differentiable ones."""
        wrt = [self._wrt[entry] for entry in entries]
        return self._marked(self.b.sweep(ad.JvpOp, self._callee, self._operands(), wrt, directions))

    def reverse(self, seeds: Values) -> tuple[Values, Values]:
        """The results as the sweep sees them, and a cotangent per entry."""
        return self._marked(
            self.b.sweep(ad.VjpOp, self._callee, self._operands(), self._wrt, seeds)
        )

    def trace(self, labels: Values, is_hashed: bool) -> tuple[Values, Values, SSAValue]:
        """The results as the sweep sees them, the labels of the differentiable ones, the joins."""
        outputs = self._callee.function_type.outputs.data
        types = [*outputs, *result_groups(outputs, self.b.derived)[1].types, *JOINS.types]
        op = ad.TraceOp(self._callee.sym_name.data, self._operands(), self._wrt, types, labels)
        op.attributes.update(dict.fromkeys([ad.EXPANDED, *[ad.HASHED] * is_hashed], UnitAttr()))
        *values, joins = self._marked(self.b.insert(op).results)
        return values[: len(outputs)], values[len(outputs) :], joins

    def call(self) -> Values:
        """The results as a sweep would see them."""
        return self._marked(self.b.call(self._callee, self._operands()))

    def results(self, seen: Values) -> Values:
        """The function's results, given those of a sweep."""
        if self._calls_again and self._runs_once:
            return [
                arrays.to_memref(self.b, each, type, False) if is_float_buffer(type) else each
                for each, type in zip(seen, self._outputs, strict=True)
            ]
        return seen if self._results is None else self._results

    def _marked(self, results: _T) -> _T:
        """Mute the op that was just written, if a plain call has done the printing."""
        if self._is_muted:
            self.b.last_op.attributes[ad.MUTED] = UnitAttr()
        return results

    def _add_entry(self, path: Path, added: bool) -> None:
        b = self.b
        part = parts.part_of(b, self.arguments[path.parameter], path)
        if not (added or path.steps) and b.is_simple(path.type):
            self._wrt.append(path.parameter)
            self.points.append(part)
            return
        self._wrt.append(len(self.arguments) + len(self._extra))
        self._extra.append((path, added))
        if added:
            self.points.append(tangents.zero(b, part, negative=True))
            return
        written = self._written(self._memory, path)
        if written is not None and self._runs_once:
            # Only the wrapper's copy is written, and that is never read-only.
            if isinstance(fault := self._discards, StringAttr):
                b.if_(written, lambda: tangents.check_writeable(b, part, fault.data))
            written = b.boolean(False)
        self.points.append(tangents.floats_of(b, part, written))

    def _written(self, memory: CallMemory | None, path: Path) -> SSAValue | None:
        """For an entry that has memory, whether it must be copied. Otherwise it is borrowed."""
        if memory is None or not self.b.shows_memory(path.type):
            return None
        return memory.written[path.parameter]

    def _extra_points(self) -> Values:
        pairs = zip(self.points, self._wrt, strict=True)
        return [point for point, position in pairs if position >= len(self.arguments)]

    def _operands(self) -> Values:
        arguments = self._saved
        if self._several and self._memory is not None:
            arguments = self._memory.scratch(arguments)
        return [*arguments, *self._extra_points()]

    def _wrapper(self) -> func.FuncOp:
        b, count = self.b, len(self.arguments)

        def body(*parameters: SSAValue) -> Values:
            arguments = list(parameters[:count])
            memory = CallMemory(b, self.function, arguments) if self._in_memory else None
            for (path, added), floats in zip(self._extra, parameters[count:], strict=True):
                if added:
                    change = partial(tangents.move, b, direction=floats, scale=b.constant(1, f64))
                else:
                    change = partial(
                        tangents.with_floats, b, floats=floats, written=self._written(memory, path)
                    )
                arguments[path.parameter] = parts.with_part(
                    b, arguments[path.parameter], path.steps, change
                )
            results = b.call(self.function, arguments)
            if not self._converts:
                return results
            return [_simplified(b, result) for result in b.differentiable(results)]

        outputs: Sequence[Attribute] = self._outputs
        if self._converts:
            kept = filter(b.derived.is_differentiable, outputs)
            outputs = [each if b.is_simple(each) else b.derived.tangent(each) for each in kept]
        return b.function(
            f"{self.function.sym_name.data}.wrt",
            [value.type for value in (*self.arguments, *self._extra_points())],
            outputs,
            body,
            key=tuple(self._extra),
            names=[*parameter_names(self.function), *["floats"] * len(self._extra)],
        )


def _is_whole_in_sweep(b: Builder, type: Attribute) -> bool:
    """Whether a result of this type can be rebuilt from what a sweep gives."""
    return is_float_buffer(type) or (b.is_simple(type) and b.derived.is_differentiable(type))


def _simplified(b: Builder, value: SSAValue) -> SSAValue:
    return value if b.is_simple(value.type) else tangents.floats_of(b, value)
