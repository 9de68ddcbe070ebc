"""The interpreter's engine: compiles each function to closures, and runs them.

A function is prepared once: every SSA value gets a place in a list, the *frame*, and every op
becomes a closure. An op with regions is a generator, and so is a running region. A call yields
the callee's generator to `finish`, which keeps the call stack in a list, so deep recursion in
the program never becomes recursion in Python.
"""

from collections.abc import Callable, Generator, Sequence
from inspect import isgeneratorfunction
from typing import Any, NamedTuple, TypeVar

from xdsl.dialects import func
from xdsl.dialects.builtin import UnrankedMemRefType, UnrankedTensorType
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.traits import IsTerminator

from ...diagnostics import CompileError, Fault, TanoakError, run_error
from ...dialects.leaves import UnsupportedType
from ...dialects.symbols import Symbols
from ...dialects.traits import Elementwise
from ...dialects.types import defined_values
from .faults import Trap, Violation
from .mapping import mapped, rounded

Frame = list[Any]
Values = Sequence[Any]
Running = Generator["Call", Values, Values]
Body = Callable[[Frame, Values], Running]
"""A prepared region. It takes its arguments and returns its terminator's operands."""

Meaning = Callable[..., Any]
"""What an op does: a function of its operands that returns its result, a list of several, or None.

A generator function takes the frame first, may run regions, and returns a list of results.
A branch returns a block and that block's arguments.
"""

_Prepare = TypeVar("_Prepare", bound=Callable[[Any, "Scope"], Meaning])

# A call counts as at least _SMALLEST_FRAME words, so small functions recurse 400,000 deep.
_STACK_WORDS = 100_000_000
_SMALLEST_FRAME = 250


class InternalError(TanoakError):
    """The interpreter met a state that correct passes never produce."""


class _Interpretation(NamedTuple):
    prepare: Callable[[Any, "Scope"], Meaning]
    returns_list: bool


_TABLE: dict[str | type[Operation], _Interpretation] = {}


def interprets(
    *ops: str | type[Operation], returns_list: bool = False
) -> Callable[[_Prepare], _Prepare]:
    """Register a function that takes an op and a `Scope`, and gives the op's `Meaning`.

    Ops are given by name or by base class. With `returns_list` even one result is in a list.

    Example:
        @interprets("my.twice")
        def _twice(op, scope):
            return lambda x: x + x
    """

    def register(prepare: _Prepare) -> _Prepare:
        _TABLE.update(dict.fromkeys(ops, _Interpretation(prepare, returns_list)))
        return prepare

    return register


def define(meanings: dict[str, Meaning]) -> None:
    """Register ops whose meaning needs no preparation."""
    for name, meaning in meanings.items():
        interprets(name)(lambda op, scope, meaning=meaning: meaning)


class Call(NamedTuple):
    site: Operation
    frame: Frame
    running: Running


class Callee(NamedTuple):
    """A function or a closure: a body, and the frame that each call starts from."""

    body: Body
    frame: Frame

    def call(self, site: Operation, arguments: Values) -> Call:
        frame = self.frame.copy()
        return Call(site, frame, self.body(frame, arguments))


def finish(call: Call) -> Values:
    """Run a call, and the calls that it makes, to the end."""
    stack = [call]
    words = 0
    results: Any = None
    while stack:
        try:
            call = stack[-1].running.send(results)
        except StopIteration as stop:
            words -= max(len(stack.pop().frame), _SMALLEST_FRAME)
            results = stop.value
        else:
            words += max(len(call.frame), _SMALLEST_FRAME)
            if words > _STACK_WORDS:
                stack.clear()
                raise run_error(Fault.RECURSION, call.site, "the stack is exhausted")
            stack.append(call)
            results = None
    return results


class Program:
    """A flat module, with what is prepared of it so far."""

    def __init__(self, symbols: Symbols) -> None:
        self.symbols = symbols
        self.globals: dict[str, Any] = {}
        self.replays: list[Call] = []
        """One for each open group. The first runs if the program fails."""
        self._callees: dict[func.FuncOp, Callee] = {}

    def callee(self, function: func.FuncOp) -> Callee:
        if function not in self._callees:
            scope = Scope(self, function)
            self._callees[function] = Callee(scope.region(function.body), [None] * scope.size)
        return self._callees[function]


class _Step(NamedTuple):
    op: Operation
    run: Callable[[Frame], Running | None]
    results: slice


class _Block(NamedTuple):
    arguments: slice
    steps: Sequence[_Step]
    outputs: Sequence[int]
    branch: Meaning | None


class Scope:
    """The preparation of one function."""

    def __init__(self, program: Program, function: Operation) -> None:
        self.program = program
        self.symbols = program.symbols
        self._places: dict[SSAValue, int] = {}
        for op in function.walk():
            for value in defined_values(op):
                if isinstance(value.type, UnrankedMemRefType | UnrankedTensorType):
                    raise CompileError(op, f"values of type {value.type} cannot be compiled")
                self._places[value] = len(self._places)
        self._scratch: dict[Operation, int] = {}

    @property
    def size(self) -> int:
        return len(self._places) + len(self._scratch)

    def scratch(self, op: Operation) -> int:
        """A place in the frame where `op` can leave something for the ops inside it."""
        return self._scratch.setdefault(op, self.size)

    def reader(self, values: Sequence[SSAValue]) -> Callable[[Frame], Values]:
        """Gives values from the frame, such as those of a region that has just run."""
        places = [self._places[value] for value in values]
        return lambda frame: [frame[place] for place in places]

    def region(self, region: Region) -> Body:
        blocks = {block: self._block(block) for block in region.blocks}
        entry = next(iter(blocks.values()), _Block(slice(0, 0), (), (), None))

        def run(frame: Frame, values: Values) -> Running:
            block, op = entry, region.parent
            try:
                while True:
                    _assign(frame, block.arguments, values)
                    for op, step, results in block.steps:  # noqa: B007  (`op` locates a fault)
                        if (running := step(frame)) is not None:
                            _assign(frame, results, (yield from running))
                    values = [frame[place] for place in block.outputs]
                    if block.branch is None:
                        return values
                    successor, values = block.branch(*values)
                    block = blocks[successor]
            except TanoakError:
                raise
            except Exception as error:
                raise located(error, op) from error

        return run

    def _block(self, block: Block) -> _Block:
        ops = list(block.ops)
        last = ops.pop() if ops and ops[-1].has_trait(IsTerminator) else None
        return _Block(
            self._span(block.args),
            [_Step(op, self._step(op), self._span(op.results)) for op in ops],
            [self._places[operand] for operand in last.operands] if last else (),
            _interpretation_of(last).prepare(last, self) if last and last.successors else None,
        )

    def _span(self, values: Sequence[SSAValue]) -> slice:
        start = self._places[values[0]] if values else 0
        return slice(start, start + len(values))

    def meaning(self, op: Operation) -> Meaning:
        try:
            meaning = _interpretation_of(op).prepare(op, self)
        except UnsupportedType as error:
            raise CompileError(op, str(error)) from None
        if op.has_trait(Elementwise, value_if_unregistered=False):
            meaning = mapped(rounded(meaning, op), op)
        return meaning

    def _step(self, op: Operation) -> Callable[[Frame], Running | None]:
        meaning, returns_list = self.meaning(op), _interpretation_of(op).returns_list
        places = [self._places[operand] for operand in op.operands]
        results = self._span(op.results)
        if isgeneratorfunction(meaning):
            return lambda frame: meaning(frame, *[frame[place] for place in places])
        if returns_list or len(op.results) > 1:
            return lambda frame: _assign(frame, results, meaning(*[frame[p] for p in places]))
        if not op.results:
            return lambda frame: meaning(*[frame[place] for place in places])
        # One and two operands are most of every program, and worth their own closures.
        result = results.start
        match places:
            case [a]:
                return lambda frame: frame.__setitem__(result, meaning(frame[a]))
            case [a, b]:
                return lambda frame: frame.__setitem__(result, meaning(frame[a], frame[b]))
            case _:
                return lambda frame: frame.__setitem__(result, meaning(*[frame[p] for p in places]))


def find_interpretation(op: Operation) -> _Interpretation | None:
    return next((_TABLE[key] for key in (op.name, *type(op).__mro__) if key in _TABLE), None)


def _interpretation_of(op: Operation) -> _Interpretation:
    if (found := find_interpretation(op)) is None:
        raise CompileError(op, f"'{op.name}' is not supported by the interpreter")
    return found


def _assign(frame: Frame, places: slice, values: Values) -> None:
    if len(values) != places.stop - places.start:
        raise Violation(f"expected {places.stop - places.start} values, found {len(values)}")
    frame[places] = values


def located(error: Exception, op: Operation | None) -> TanoakError:
    if isinstance(error, Trap):
        return run_error(error.kind, op, str(error))
    if isinstance(error, UnsupportedType):
        return CompileError(op, str(error))
    if isinstance(error, MemoryError):
        return run_error(Fault.MEMORY, op, "out of memory")
    cause = str(error) if isinstance(error, Violation) else repr(error)
    return InternalError(op, f"internal error at '{op.name if op else 'entry'}': {cause}")
