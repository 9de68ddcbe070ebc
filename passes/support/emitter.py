"""An IR builder: every op gets a location, and Python callbacks write the regions."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import TypeVar

from xdsl.dialects import arith, complex, func, scf, ub
from xdsl.dialects.builtin import (
    UNKNOWN_LOC,
    AnyFloat,
    ComplexType,
    DenseArrayBase,
    Float80Type,
    FloatAttr,
    FunctionType,
    IndexType,
    IntegerAttr,
    IntegerType,
    LocationAttr,
    SymbolRefAttr,
    UnitAttr,
    f32,
    f64,
    i1,
    i64,
)
from xdsl.ir import Attribute, Block, Operation, OpResult, Region, SSAValue
from xdsl.rewriter import InsertPoint

from ...dialects import ad, adt, agg, core, fn
from ...dialects.numbers import is_number, scalar_of
from ...dialects.symbols import Symbols
from ...dialects.types import with_scalar
from ...dialects.upstream.func import CallOp
from ..source.derive_types import DerivedTypes, located
from ..source.derive_types.checks import request_paths, result_groups, result_type
from .binders import Row, parse_row

_Op = TypeVar("_Op", bound=Operation)

Values = Sequence[SSAValue]

Case = (
    tuple[str, Callable[..., Values]] | tuple[str, Callable[..., SSAValue], Callable[..., Values]]
)

_PREDICATES = {
    arith.CmpiOp: arith.CMPI_COMPARISON_OPERATIONS,
    arith.CmpfOp: arith.CMPF_COMPARISON_OPERATIONS,
}


@lru_cache(1024)
def _integer(number: int, type: IntegerType | IndexType) -> IntegerAttr:
    """xDSL verifies each attribute that it makes, which takes as long as making an op."""
    return IntegerAttr(number, type)


def constant_of(value: SSAValue) -> int | float | None:
    """The number that `value` is known to be. True is 1."""
    if type(value) is OpResult and value.op.name == arith.ConstantOp.name:
        number = value.op.properties["value"]
        if isinstance(number, IntegerAttr | FloatAttr):
            return int(number.value.data) & 1 if number.type == i1 else number.value.data
    return None


def name_value(value: SSAValue, name: str | None) -> SSAValue:
    """Suggest a name for a value that has none. One that cannot be printed is passed over."""
    if name and value.name_hint is None and name.isascii() and SSAValue.is_valid_name(name):
        value.name_hint = name
    return value


def new_function(
    name: str,
    inputs: Sequence[Attribute],
    outputs: Sequence[Attribute],
    location: LocationAttr,
    private: bool = True,
) -> func.FuncOp:
    """A function whose one block is still empty."""
    function = func.FuncOp(name, (inputs, outputs), visibility="private" if private else None)
    function.location = location
    return function


class Emitter:
    """Inserts ops at a point that moves into each region while its callback runs."""

    def __init__(self, point: Block | InsertPoint, location: LocationAttr = UNKNOWN_LOC) -> None:
        self.point = InsertPoint.at_end(point) if isinstance(point, Block) else point
        self.location = location

    @classmethod
    def before(cls, op: Operation) -> "Emitter":
        return cls(InsertPoint.before(op), op.location)

    @contextmanager
    def at(self, point: Block | InsertPoint) -> Iterator[None]:
        outer = self.point, self.location
        self.point = InsertPoint.at_end(point) if isinstance(point, Block) else point
        try:
            yield
        finally:
            self.point, self.location = outer

    def insert(self, op: _Op) -> _Op:
        if op.location is UNKNOWN_LOC:
            op.location = self.location
        if self.point.insert_before is None:
            self.point.block.add_op(op)
        else:
            self.point.block.insert_op_before(op, self.point.insert_before)
        return op

    @property
    def last_op(self) -> Operation:
        """The one just before the insertion point."""
        following = self.point.insert_before
        op = self.point.block.last_op if following is None else following.prev_op
        assert op is not None
        return op

    def value(self, op: Operation, name: str | None = None) -> SSAValue:
        """Insert `op` and give its first result."""
        return name_value(self.insert(op).results[0], name)

    def apply(self, kind: type[Operation], *operands: SSAValue) -> SSAValue:
        """An op such as `arith.addf` or `math.exp`, whose result is like its first operand."""
        return self.value(kind.create(operands=operands, result_types=[operands[0].type]))

    def convert(self, kind: type[Operation], operand: SSAValue, type: Attribute) -> SSAValue:
        """A cast such as `arith.sitofp`."""
        return self.value(kind.create(operands=[operand], result_types=[type]))

    # Numbers

    def constant(self, number: float, type: Attribute) -> SSAValue:
        if isinstance(type, IndexType | IntegerType):
            value = _integer(int(number), type)
        elif isinstance(type, Float80Type):
            return self.convert(arith.ExtFOp, self.constant(number, f64), type)
        else:
            assert isinstance(type, AnyFloat), f"{type} has no constants"
            value = FloatAttr(float(number), type)
        return self.value(arith.ConstantOp.create(properties={"value": value}, result_types=[type]))

    def index(self, number: int) -> SSAValue:
        return self.constant(number, core.index)

    def boolean(self, truth: bool) -> SSAValue:
        return self.constant(truth, i1)

    def placeholder(self, type: Attribute) -> SSAValue:
        """A value for a place that nothing reads: zero, null, or poison if `type` has neither."""
        if core.is_pointer(type):
            return self.value(core.NullOp(type))
        if is_number(type):
            return self.constant(0, type)
        if isinstance(type, core.LanesType):
            return self.value(core.SplatOp(self.constant(0, type.element_type)))
        poison = ub.PoisonOp.create(properties={"value": ub.PoisonAttr()}, result_types=[type])
        poison.attributes[core.UNREAD] = UnitAttr()
        return self.value(poison)

    def add(self, a: SSAValue, b: SSAValue) -> SSAValue:
        return self.apply(arith.AddfOp if _has_floats(a) else arith.AddiOp, a, b)

    def sub(self, a: SSAValue, b: SSAValue) -> SSAValue:
        return self.apply(arith.SubfOp if _has_floats(a) else arith.SubiOp, a, b)

    def mul(self, a: SSAValue, b: SSAValue) -> SSAValue:
        return self.apply(arith.MulfOp if _has_floats(a) else arith.MuliOp, a, b)

    def compare(self, predicate: str, a: SSAValue, b: SSAValue) -> SSAValue:
        """`predicate` is spelt as in `arith.cmpi` or `arith.cmpf`."""
        assert a.type is b.type or a.type == b.type, f"{a.type} is compared with {b.type}"
        kind = arith.CmpfOp if core.is_float(a.type) else arith.CmpiOp
        properties = {"predicate": _integer(_PREDICATES[kind].index(predicate), i64)}
        return self.value(kind.create(operands=[a, b], result_types=[i1], properties=properties))

    def select(self, condition: SSAValue, a: SSAValue, b: SSAValue) -> SSAValue:
        return self.value(arith.SelectOp.create(operands=[condition, a, b], result_types=[a.type]))

    def lane(self, value: SSAValue, index: SSAValue) -> SSAValue:
        """One lane of `value`, or `value` itself if it is the same in all."""
        is_lanes = isinstance(value.type, core.LanesType)
        return self.value(core.LaneOp(value, index)) if is_lanes else value

    def resize_float(self, value: SSAValue, type: Attribute) -> SSAValue:
        """A float as a `type`, or a tensor of floats with such elements."""
        if (source := scalar_of(value.type)) == type:
            return value
        assert isinstance(source, AnyFloat) and isinstance(type, AnyFloat)
        if type.bitwidth == source.bitwidth:  # From f16 to bf16, or back.
            return self.resize_float(self.resize_float(value, f32), type)
        kind = arith.ExtFOp if type.bitwidth > source.bitwidth else arith.TruncFOp
        return self.convert(kind, value, with_scalar(value.type, type))

    def check(self, condition: SSAValue, kind: str, message: str, *values: SSAValue) -> None:
        if constant_of(condition) != 1:
            self.insert(core.CheckOp(condition, kind, message, values))

    # Control flow

    def call(self, function: func.FuncOp, arguments: Values) -> Values:
        op = CallOp.create(
            operands=arguments,
            result_types=function.function_type.outputs.data,
            properties={"callee": SymbolRefAttr(function.sym_name)},
        )
        return self.insert(op).results

    def return_(self, values: Values) -> None:
        self.insert(func.ReturnOp.create(operands=values))

    def region(
        self,
        argument_types: Sequence[Attribute],
        body: Callable[..., Values],
        terminator: type[Operation] = scf.YieldOp,
    ) -> Region:
        """One block. `body` takes its arguments and returns the terminator's operands."""
        block = Block(arg_types=argument_types)
        with self.at(block):
            self.insert(terminator.create(operands=body(*block.args)))
        return Region(block)

    def if_(
        self,
        condition: SSAValue,
        then: Callable[[], Values],
        otherwise: Callable[[], Values] = tuple,
    ) -> Values:
        regions = [self.region([], then), self.region([], otherwise)]
        op = scf.IfOp.create(
            operands=[condition], result_types=_yields(regions[0]), regions=regions
        )
        return self.insert(op).results

    def index_switch(
        self,
        selector: SSAValue,
        cases: dict[int, Callable[[], Values]],
        default: Callable[[], Values],
    ) -> Values:
        regions = [self.region([], case) for case in cases.values()]
        fallback = self.region([], default)
        labels = DenseArrayBase.from_list(i64, list(cases))
        op = scf.IndexSwitchOp(selector, labels, fallback, regions, _yields(fallback))
        return self.insert(op).results

    def for_(
        self,
        count: SSAValue,
        initial: Values,
        body: Callable[..., Values],
        independent: bool = False,
    ) -> Values:
        """Count from 0. `body` takes the counter, then each carried value."""
        types = [value.type for value in initial]
        op = scf.ForOp.create(
            operands=[self.index(0), count, self.index(1), *initial],
            result_types=types,
            regions=[self.region([core.index, *types], body)],
            attributes={core.INDEPENDENT: UnitAttr()} if independent else {},
        )
        return self.insert(op).results

    def do_while(self, initial: Values, body: Callable[..., Values]) -> Values:
        """Run `body` at least once. It returns whether to go on, then the next carried values."""
        types = [value.type for value in initial]
        regions = [
            self.region(types, body, scf.ConditionOp),
            self.region(types, lambda *carried: carried),
        ]
        op = scf.WhileOp.create(operands=initial, result_types=types, regions=regions)
        return self.insert(op).results

    # Structs and data types

    def declare_struct(
        self, symbols: Symbols, name: str, fields: Iterable[agg.FieldAttr]
    ) -> agg.StructType:
        """Add a struct to the module. It gets a number after `name`, if that is taken."""
        name = symbols.fresh_name(name)
        symbols.add(agg.StructOp(name, fields)).location = self.location
        return agg.StructType.get(name)

    def declare_data(
        self,
        symbols: Symbols,
        name: str,
        constructors: Callable[[adt.DataType], Iterable[adt.ConstructorAttr]],
    ) -> adt.DataType:
        """As `declare_struct`. `constructors` takes the new type, so that it can be recursive."""
        type = adt.DataType.get(name := symbols.fresh_name(name))
        symbols.add(adt.DataOp(name, constructors(type))).location = self.location
        return type

    def make(self, type: Attribute, fields: Values) -> SSAValue:
        """A struct, a tuple or a complex number."""
        if isinstance(type, ComplexType):
            return self.value(complex.CreateOp.create(operands=fields, result_types=[type]))
        return self.value(agg.MakeOp(fields, type))

    def get(self, symbols: Symbols, aggregate: SSAValue, key: agg.Key) -> SSAValue:
        position = symbols.known_position(aggregate.type, key)
        field = symbols.fields(aggregate.type)[position]
        label = field.label.data
        if isinstance(aggregate.type, ComplexType):
            return self.convert((complex.ReOp, complex.ImOp)[position], aggregate, field.type)
        return self.value(agg.GetOp(aggregate, label or position, field.type), label)

    def construct(self, type: Attribute, constructor: str, fields: Values) -> SSAValue:
        return self.value(adt.MakeOp(constructor, fields, type))

    def switch(
        self,
        symbols: Symbols,
        scrutinee: SSAValue,
        cases: dict[str, Callable[..., Values]],
        default: Callable[[], Values] | None = None,
    ) -> Values:
        """Each case takes its constructor's fields."""
        fields = {each.label.data: each.types for each in symbols.constructors(scrutinee.type)}
        arms = [(name, self.region(fields[name], arm, adt.YieldOp)) for name, arm in cases.items()]
        fallback = None if default is None else self.region([], default, adt.YieldOp)
        types = _yields(arms[0][1] if fallback is None else fallback)
        return self.insert(adt.SwitchOp(scrutinee, arms, fallback, types)).results

    def match_(self, symbols: Symbols, scrutinees: Values, *cases: Case) -> Values:
        """A case is `(patterns, body)` or `(patterns, guard, body)`.

        Patterns are spelt as in the IR but without types, as in `"Cons(%x, _)"`. The guard and the
        body take the binders. The guard returns one value.
        """

        def region(row: Row, body: Callable[..., Values]) -> Region:
            def named(*binders: SSAValue) -> Values:
                return body(*map(name_value, binders, row.names))

            return self.region(row.types, named, adt.YieldOp)

        def arm(case: Case) -> adt.Arm:
            row = parse_row(case[0], [each.type for each in scrutinees], symbols, self.location)
            guard = region(row, lambda *xs: [case[1](*xs)]) if len(case) == 3 else None
            return adt.Arm(row.patterns, region(row, case[-1]), guard)

        arms = list(map(arm, cases))
        return self.insert(adt.MatchOp(scrutinees, arms, _yields(arms[0].body))).results

    # Closures and derivatives

    def lambda_(self, inputs: Sequence[Attribute], body: Callable[..., Values]) -> SSAValue:
        """A closure, which captures the outer values that `body` uses."""
        region = self.region(inputs, body, fn.YieldOp)
        return self.value(fn.LambdaOp(region, _yields(region)))

    def call_closure(self, closure: SSAValue, arguments: Values) -> Values:
        return self.insert(fn.ApplyOp(closure, arguments, _signature(closure).outputs.data)).results

    def request(
        self,
        derived: DerivedTypes,
        kind: type[ad.RequestOp],
        function: func.FuncOp | SSAValue,
        arguments: Values,
        wrt: Sequence[int | str],
        vectors: Values = (),
    ) -> Values:
        """An op such as `ad.GradientOp` on a function or closure, with the types that it must have.

        `vectors` are the directions of a `jvp` or the seed of a `vjp`.
        """
        callee = function if isinstance(function, SSAValue) else function.sym_name.data
        outputs, draft = _signature(function).outputs.data, kind(callee, arguments, wrt, [])
        draft.location = self.location
        by = [path.type for path in request_paths(draft, derived)]
        draft.drop_all_references()
        with located(self.location):
            if kind is ad.JvpOp:
                types = [*outputs, *result_groups(outputs, derived)[1].types]
            elif kind is ad.VjpOp:
                types = [*outputs, *map(derived.tangent, by)]
            else:
                types = [derived.derivative(result_type(outputs), each) for each in by]
        return self.insert(kind(callee, arguments, wrt, types, vectors)).results


def _has_floats(value: SSAValue) -> bool:
    return core.is_float(scalar_of(value.type))


def _signature(function: func.FuncOp | SSAValue) -> FunctionType:
    if isinstance(function, func.FuncOp):
        return function.function_type
    assert isinstance(function.type, fn.ClosureType), f"{function.type} is not a closure"
    return function.type.signature


def terminator_of(block: Block) -> Operation:
    assert block.last_op is not None
    return block.last_op


def _yields(region: Region) -> Sequence[Attribute]:
    return terminator_of(region.block).operand_types
