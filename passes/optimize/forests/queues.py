"""The columns in which lanes leave the arguments for a batch, and find its results."""

from collections.abc import Callable

from xdsl.ir import SSAValue

from ...support.emitter import Emitter, Values
from ...support.structure import Loop, copy_op
from .columns import Column
from .fission import Halves
from .plans import Plan, Request

Lookup = Callable[[SSAValue], SSAValue]
"""Gives the new value for one of the plain code."""

Caller = Callable[[Plan, Values], Values]
"""Calls the function that runs a plan. It takes the shared inputs, the columns and their count."""


def split_inputs(plan: Plan) -> tuple[Values, Values]:
    """Those that the lanes share, and those of which each has its own."""
    inputs = plan.unit.inputs
    return [v for v in inputs if v in plan.shared], [v for v in inputs if v not in plan.shared]


class Queue:
    def __init__(self, emit: Emitter, plan: Plan, arrays: Values) -> None:
        self._emit, self._plan, self.arrays = emit, plan, arrays
        self._results: list[Column] = []

    @classmethod
    def new(cls, emit: Emitter, plan: Plan, capacity: SSAValue) -> "Queue":
        columns = [Column.new(emit, capacity, value.type) for value in split_inputs(plan)[1]]
        return cls(emit, plan, [column.array for column in columns])

    def put(self, row: SSAValue, request: Request, lookup: Lookup) -> Values:
        for array, argument in zip(self.arrays, self._arguments(request, False), strict=True):
            Column(array, argument.type).store(self._emit, row, lookup(argument))
        return []

    def run(self, call: Caller, request: Request, lookup: Lookup, count: SSAValue) -> None:
        shared = map(lookup, self._arguments(request, True))
        arrays = call(self._plan, [*shared, *self.arrays, count])
        pairs = zip(arrays, self._plan.unit.outputs, strict=True)
        self._results = [Column(array, output.type) for array, output in pairs]

    def results(self, row: SSAValue) -> Values:
        return [column.load(self._emit, row) for column in self._results]

    def run_tail(
        self,
        loop: Loop,
        halves: Halves,
        row: SSAValue,
        arguments: Values,
        outer: dict[SSAValue, SSAValue],
    ) -> Values:
        """Finish the iteration whose head was in `row`, and give what the loop carries on."""
        copies = outer | dict(zip(loop.body.args, arguments, strict=True))
        copies.update(zip(halves.crossing, self.results(row), strict=True))
        for op in halves.tail:
            self._emit.insert(copy_op(op, copies))
        return [copies.get(value, value) for value in loop.following]

    def _arguments(self, request: Request, shared: bool) -> Values:
        pairs = zip(self._plan.unit.inputs, request.arguments, strict=True)
        return [argument for own, argument in pairs if (own in self._plan.shared) == shared]
