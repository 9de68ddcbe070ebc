"""Runs an operation in CPython, and finds which cells of its operands made each of its result."""

import operator
import warnings
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from ...frontend.callbacks import Method
from . import cells
from .cells import Floats, Positions, Tracer, Unplanned, cells_of, rank_of

Slot = int | str
"""The position or keyword of an operand."""

Operands = Mapping[Slot, Any]


class Planned:
    """The first item of a plan: `(Planned, result, its cells, those that vary, *sources)`."""


def _called(function: Callable[..., Any], operands: Operands) -> Any:
    named = {key: each for key, each in operands.items() if isinstance(key, str)}
    return function(*(each for key, each in operands.items() if key not in named), **named)


@dataclass(frozen=True)
class Route:
    """The calls that lead from an object to a view of it, such as `.loc` or `.rolling(3)`."""

    calls: tuple[tuple[Callable[..., Any], Operands], ...] = ()

    def followed(self, start: Any) -> Any:
        for function, operands in self.calls:
            start = _called(function, {0: start, **operands})
        return start


@dataclass(frozen=True)
class _Callee:
    function: Callable[..., Any]
    name: str

    @property
    def __name__(self) -> str:
        """What messages call it."""
        return self.name


@dataclass(frozen=True)
class Extension(_Callee):
    """Adds a call of `function` to a route."""

    def __call__(self, route: Route | None, start: Any, /, *given: Any, **named: Any) -> Route:
        call = self.function, {**dict(enumerate(given, 1)), **named}
        longer = Route((*(route.calls if route else ()), call))
        longer.followed(start)  # Any error belongs to this line.
        return longer


@contextmanager
def _tracing() -> Generator[None]:
    """The real call has succeeded, so an error on codes is not the user's."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except Exception as error:
        raise Unplanned from error


class Run(NamedTuple):
    """A real call that has been made."""

    route: Route
    operands: Operands
    given: Sequence[Floats]
    """The compiled cells of the operand in each slot."""
    result: Any
    cells: Floats
    varying: Positions
    """The result's finite floats. Any other cell is a constant."""


@dataclass(frozen=True)
class Planner(_Callee):
    """Stands for `function` in a call back. Its operands come with no derivative.

    It gives a plan, or the bare result if that has no floats, or else the class `Unplanned`.
    """

    slots: tuple[Slot, ...]
    """The operands whose cells compiled code has."""
    mutates: bool = False
    """Whether it changes its first operand, which is then the plan's result."""

    holds_frames: ClassVar[bool] = True
    """Whether a DataFrame with no floats gets a stand-in, so that floats can be put into it."""

    def __call__(
        self, route: Route | None, given: Sequence[Floats], /, *arguments: Any, **keywords: Any
    ) -> object:
        operands, route = {**dict(enumerate(arguments)), **keywords}, route or Route()
        try:
            for slot, held in zip(self.slots, given, strict=True):
                # They differ if other code in CPython has changed the object.
                if not np.array_equal(cells.flat(operands[slot]), held, equal_nan=True):
                    raise Unplanned
            with warnings.catch_warnings(action="ignore" if self.mutates else None):
                result = self.result_of(self.function, route, operands)
            found, is_float = cells_of(result), cells.are_floats(result)
            run = Run(route, operands, given, result, found, _finite_floats(found, is_float))
            with _tracing():
                sources = self.sources(run)
        except Unplanned:
            return Unplanned
        if self.mutates:
            _called(self.function, {**operands, 0: route.followed(result := operands[0])})
        elif not (is_float.any() or self._is_held(result)):
            return result
        return Planned, result.shape if type(result) is np.ndarray else result, found, *sources

    def _is_held(self, result: Any) -> bool:
        if rank_of(type(result)) == 2:
            return self.holds_frames
        return getattr(result, "dtype", None) == np.float64

    def result_of(self, function: Callable[..., Any], route: Route, operands: Operands) -> Any:
        """What a call gives, or would leave in its first operand."""
        if 0 not in operands:
            return _called(function, operands)
        first = operands[0].copy() if self.mutates else operands[0]
        result = _called(function, {**operands, 0: route.followed(first)})
        if type(result) is np.ndarray and result.dtype == object:
            raise Unplanned
        return first if self.mutates else result

    def sources(self, run: Run) -> tuple[Any, ...]:
        """The positions of the result's cells that may vary, and then where they come from."""
        raise NotImplementedError


def _finite_floats(found: Floats, is_float: Any) -> Positions:
    return np.flatnonzero(is_float & np.isfinite(found))


def _require(condition: object) -> None:
    if not condition:
        raise Unplanned


@dataclass(frozen=True)
class Stepwise(Planner):
    """A result whose slope is zero, such as a comparison, a count or a rounding."""

    holds_frames = False

    def sources(self, run: Run) -> tuple[Any, ...]:
        if run.route.calls:  # The keys of groups become labels, which have no derivative.
            keys = run.result.index.to_frame(allow_duplicates=True)
            _require(not cells.are_floats(keys).any() and not cells.are_floats(run.result).any())
        return (np.zeros(0, np.intp),)


@dataclass(frozen=True)
class Label(Stepwise):
    """The label of a cell, such as the largest."""

    def sources(self, run: Run) -> tuple[Any, ...]:
        _require(not len(run.varying))  # A label that is a float may itself vary.
        return super().sources(run)


@dataclass(frozen=True)
class Move(Planner):
    """Each cell of the result is one of the operands' or a constant, as a call on codes shows."""

    keeps_order: ClassVar[bool] = False

    def sources(self, run: Run) -> tuple[Any, ...]:
        if self.function is setattr:  # Any other attribute would keep a float outside the cells.
            owner, name = run.operands[0], run.operands[1]
            _require(name in ("index", "columns", "name") or name in owner.axes[-1])
        if not self.slots:
            return np.zeros(0, np.intp), np.zeros(0, np.intp)
        tracer = Tracer(np.concatenate(run.given), self.keeps_order)
        coded = {slot: tracer.coded(run.operands[slot]) for slot in self.slots}
        traced = self.result_of(self.function, run.route, {**run.operands, **coded})
        found = cells_of(traced)
        places, picks = tracer.sources(found)
        found[places] = tracer.cells[picks]
        _require(cells.have_same_labels(traced, run.result))
        _require(np.array_equal(found, run.cells, equal_nan=True))
        return places, picks


@dataclass(frozen=True)
class OrderedMove(Move):
    """A move that depends on which cells are larger."""

    keeps_order = True


@dataclass(frozen=True)
class Elementwise(Planner):
    """Gives each positional operand as pandas aligns it: positions in a slot, else the cells."""

    def sources(self, run: Run) -> tuple[Any, ...]:
        shaped = {k: v for k, v in run.operands.items() if isinstance(k, int) and _has_cells(v)}
        aligned = []
        for slot, operand in shaped.items():
            picks = self._aligned(run, slot, shaped)
            if slot in self.slots:
                _require(len(run.given[self.slots.index(slot)]) == np.size(operand))
            aligned.append(picks if slot in self.slots else cells_of(operand)[picks])
        return run.varying, *aligned

    def _aligned(self, run: Run, slot: int, shaped: Mapping[int, Any]) -> Positions:
        """A sum aligns as any operator does, so add zeros to the positions of the cells."""
        if all(cells.have_same_labels(each, run.result) for each in shaped.values()):
            return run.varying.copy()
        terms = {
            key: cells.labelled_like(each, (np.arange(np.size(each)) * (key == slot)).astype(float))
            for key, each in shaped.items()
        }
        if isinstance(self.function, Method):
            add = Method("add")
        else:
            add = np.add if isinstance(self.function, np.ufunc) else operator.add
        total = _called(operator.iadd if self.mutates else add, {**run.operands, **terms})
        _require(cells.have_same_labels(total, run.result))
        picks = cells_of(total)[run.varying]
        _require(not np.isnan(picks).any())
        return picks.astype(np.intp)


def _has_cells(operand: object) -> bool:
    return operand is not None and not isinstance(operand, int | float | np.number | np.bool_)


@dataclass(frozen=True)
class Product(Planner):
    """Gives the two factors as matrices, each as `Elementwise` gives an operand."""

    def sources(self, run: Run) -> tuple[Any, ...]:
        x, y = run.operands[0], run.operands[1]
        _require(np.ndim(x) in (1, 2) and np.ndim(y) in (1, 2))
        left = np.arange(np.size(x)).reshape(-1, np.shape(x)[-1])
        right = np.arange(np.size(y)).reshape(len(y), -1)
        if rank_of(type(x)) and rank_of(type(y)) and not x.axes[-1].equals(y.index):
            right = right[y.index.get_indexer(x.axes[-1])]
        # A NaN in a row that is later skipped must not reach the other factor's derivative.
        is_finite = np.isfinite(run.cells).reshape(len(left), -1)
        rows, columns = is_finite.any(axis=1), is_finite.any(axis=0)
        factors = [
            np.array(picks if slot in self.slots else cells_of(run.operands[slot])[picks])
            for slot, picks in enumerate([left[rows], right[:, columns]])
        ]
        for slot, held in zip(self.slots, run.given, strict=True):
            _require(len(held) == np.size(run.operands[slot]))
        return np.flatnonzero(np.outer(rows, columns)), *factors


def _joined(groups: Sequence[Positions]) -> tuple[Positions, Positions]:
    """All the positions, and the bounds of each group among them."""
    return np.concatenate([np.zeros(0, np.intp), *groups]), np.cumsum([0, *map(len, groups)])


def _lines(run: Run) -> Any:
    """The positions in the first operand of each line along the axis."""
    owner = run.operands[0]
    positions = np.arange(owner.size).reshape(owner.shape)
    axis = run.operands.get(1, run.operands.get("axis", 0))
    if owner.ndim == 1 or axis is None:
        return positions.reshape(1, -1)
    return positions if axis in (1, "columns") else positions.T


@dataclass(frozen=True)
class Reduction(Planner):
    """Gives the group of cells, without NaNs, that each cell of the result is reduced from."""

    def sources(self, run: Run) -> tuple[Any, ...]:
        if run.route.calls:
            return self._through_view(run)
        lines, held, owner = _lines(run), run.given[0], run.operands[0]
        if run.operands.get("numeric_only") and owner.ndim == 2:
            _require(not cells.are_floats(owner.loc[:, owner.dtypes == "O"]).any())
            if len(lines) != len(run.cells):
                lines = lines[owner.columns.get_indexer(run.result.index)]
        _require(len(lines) == len(run.cells))
        return run.varying, *_joined([line[~np.isnan(held[line])] for line in lines[run.varying]])

    def _through_view(self, run: Run) -> tuple[Any, ...]:
        """pandas reduces codes with a function that notes each group, and gives it a code."""
        tracer, groups = Tracer(run.given[0]), list[Positions]()

        def note(group: Any) -> float:
            if not len(picks := tracer.sources(cells_of(group))[1]):
                return np.nan
            groups.append(picks)
            return cells.codes_for(len(groups) - 1)

        view = run.route.followed(tracer.coded(run.operands[0]))
        if self.function == Method("transform"):
            traced = view.transform(note)
        else:
            traced = view.apply(note, raw=True) if hasattr(view, "min_periods") else view.agg(note)
        if rank_of(type(traced)) == 2 and not traced.columns.equals(run.result.columns):
            traced = traced[run.result.columns]
        _require(cells.have_same_labels(traced, run.result))
        _require(not np.isinf(run.given[0]).any())
        places, numbers = cells.decoded(cells_of(traced), len(groups))
        is_varying = np.isin(places, run.varying)
        return places[is_varying], *_joined([groups[each] for each in numbers[is_varying]])


@dataclass(frozen=True)
class Scan(Planner):
    """Gives the lines of cells, without NaNs, that are accumulated."""

    def sources(self, run: Run) -> tuple[Any, ...]:
        _require(cells.have_same_labels(run.result, run.operands[0]))
        _require(run.operands[0].ndim == 1 or run.operands.get("axis", 0) is not None)
        picks, bounds = _joined([line[np.isfinite(run.cells[line])] for line in _lines(run)])
        return picks.copy(), picks, bounds
