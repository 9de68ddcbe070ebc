"""The sweeps of a loaded function's sparse Jacobian: a call of its `jvp` or `vjp` for each colour.

Python lays out the vectors, in the order of the IR's declarations.
"""

import sys
from functools import cached_property
from typing import Any

import numpy as np
from xdsl.dialects.builtin import f32, f64

from ...boundary.converter.restoring import Restores
from ...diagnostics import UsageError, with_deep_stack
from ...dialects import ad
from ...dialects.symbols import Symbols
from ...frontend.transforms import Sweep, Transform, Wrapped
from ...passes.source.derive_types import DerivedTypes
from ...passes.source.derive_types.checks import result_type
from ..loading import LoadedFunction
from ..locking import compiling
from ..trees import ravel
from ..wrappers import wrap
from .functions import SparseFunction, Trace
from .plans import Product

_DTYPES = {frozenset([f32]): np.dtype(np.float32), frozenset([f64]): np.dtype(np.float64)}

_ONE_WIDTH = (
    "with sparse=True, the variables of a loaded function must be all f64 or all f32, "
    "and so must its result"
)


class LoadedSparseFunction(SparseFunction[...]):
    def __init__(self, wrapped: Wrapped) -> None:
        super().__init__(wrapped)
        self.dense = LoadedFunction(wrapped)
        self._entries: dict[tuple[str, bool], LoadedFunction] = {}

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        args = self.dense.bind(args, kwargs)
        tangents, columns = self.dense.zero_tangents(self.__tanoak__.transform, args)
        matrix = self.matrix(_Sweeps(self, args, tangents))
        return self.dense.in_order_of_keys(matrix, args, columns).sorted_indices()

    def ir(self, /, *args: Any, **kwargs: Any) -> str:
        return self.entry(Sweep.JOINS.value).ir()

    def entry(self, kind: str, is_last: bool = False) -> LoadedFunction:
        """One of those that `add_entry` lists. All but the last of a call undo their writes."""
        if (kind, is_last) not in self._entries:
            transform, function, _, fastmath = self.__tanoak__
            for stage in (*transform.stages[:-1], Transform(kind, transform.wrt)):
                function = wrap(stage, function, fastmath=fastmath)
            if not is_last:
                function.recipe = function.recipe._replace(restores=Restores.EVERYTHING)
            self._entries[kind, is_last] = function
        return self._entries[kind, is_last]

    @cached_property
    def survey(self) -> tuple[np.dtype[Any], np.dtype[Any], bool]:
        """The dtypes of the variables and of the result, and whether a rule has only a `vjp`."""
        with compiling:
            return with_deep_stack(self._survey)()

    def _survey(self) -> tuple[np.dtype[Any], np.dtype[Any], bool]:
        module, name = self.dense.source.derive(self.entry("jvp").recipe)
        derived, count = DerivedTypes(Symbols(module)), len(self.__tanoak__.transform.entries)
        signature = derived.symbols.function(name).function_type
        sides = result_type(signature.inputs.data[-count:]), signature.outputs.data[1]
        x, y = (derived.widths(side) for side in sides)
        if x not in _DTYPES or y not in _DTYPES:  # Python could not tell which floats hold which.
            raise UsageError(_ONE_WIDTH)
        needs_reverse = any(isinstance(op, ad.RuleOp) and op.jvp is None for op in module.ops)
        return _DTYPES[x], _DTYPES[y], needs_reverse


class _Sweeps:
    def __init__(self, function: LoadedSparseFunction, args: tuple[Any, ...], zeros: Any) -> None:
        self._function, self._args = function, args
        self._x_dtype, self._y_dtype, self._needs_reverse = function.survey
        vector, self._directions = ravel(zeros)
        self._width = len(vector)
        self._seed: Any = None
        """Gives a vector the shape of the result, which the first trace shows."""

    def trace(self, sweep: Sweep) -> Trace:
        bits = np.arange(1, 2 * self._width, 2).astype(f"i{self._x_dtype.itemsize}")
        labels = bits.view(self._x_dtype)
        of_rows, joins = self._run(sweep.value, self._directions(labels), is_last=False)
        carriers, self._seed = ravel(of_rows)
        return Trace(carriers.astype(self._y_dtype), joins, self._width, self._needs_reverse)

    def entries(self, product: Product, is_last: bool) -> Any:
        sweep, (colours, first, count, places), _ = product
        lines: list[Any] = []
        for k in range(count):
            hot = (colours == k + (sweep is not Sweep.ONE_BY_ONE) * first).astype(float)
            kind = "vjp" if sweep is Sweep.REVERSE else "jvp"
            vectors = [self._seed(hot)] if sweep is Sweep.REVERSE else self._directions(hot)
            lines.append(ravel(self._run(kind, vectors, is_last and k == count - 1))[0])
        return np.stack(lines, axis=int(sweep is Sweep.FORWARD)).ravel()[places]

    def _run(self, kind: str, vectors: Any, is_last: bool) -> list[Any]:
        """The results that follow the value. Only the last run prints."""
        entry = self._function.entry(kind, is_last)
        return entry.start((*self._args, *vectors), 0 if is_last else sys.maxsize)[1:]
