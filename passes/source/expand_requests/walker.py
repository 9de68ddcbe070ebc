"""Generates the code that visits each differentiable float of a value, in a fixed order.

A `Walk` says what happens at a float. This module supplies the rest, as one function per walk and
type, so recursive types give recursive functions. A walk may

- go over a *companion* in step with the value. It has one of the value's derived types;
- *build* a value, of the value's own type or of a derived one;
- *carry* one number from float to float;
- see some *context*, which is the same throughout.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from xdsl.dialects.builtin import DYNAMIC_INDEX, MemRefType, TensorType
from xdsl.ir import Attribute, SSAValue

from ....diagnostics import Fault
from ....dialects import adt, agg, core
from ...support.emitter import Values
from ..derive_types.derived import short_name
from . import arrays
from .builder import Builder


class Visit(NamedTuple):
    value: SSAValue
    companion: SSAValue | None = None
    carried: SSAValue | None = None
    context: Values = ()


class Outcome(NamedTuple):
    built: SSAValue | None = None
    carried: SSAValue | None = None

    @property
    def values(self) -> Values:
        return [value for value in self if value is not None]


@dataclass(frozen=True)
class Walk:
    name: ClassVar[str]
    rebuilds: ClassVar[bool] = False
    """Whether it builds the value's own type, with the parts that it does not visit unchanged."""
    in_place: ClassVar[bool] = False
    """Whether it rebuilds a memref by writing to it. Otherwise it makes a new one."""
    checks: ClassVar[bool] = False
    """Whether the companion's shape may be wrong."""

    def at_float(self, b: Builder, visit: Visit) -> Outcome:
        raise NotImplementedError

    def built_type(self, b: Builder, type: Attribute) -> Attribute | None:
        return type if self.rebuilds else None

    def enters(self, b: Builder, field: agg.FieldAttr) -> bool:
        return b.derived.keeps(field)

    def shortcut(self, b: Builder, visit: Visit) -> Outcome | None:
        """The outcome, where the types give it at once."""
        return None

    def mismatch(self) -> str:
        """What to call a companion of the wrong shape."""
        return "direction"

    def build(self, b: Builder, visit: Visit) -> SSAValue:
        built = self.run(b, visit).built
        assert built is not None
        return built

    def carry(self, b: Builder, visit: Visit) -> SSAValue:
        carried = self.run(b, visit).carried
        assert carried is not None
        return carried

    def run(self, b: Builder, visit: Visit) -> Outcome:
        type = visit.value.type
        if (outcome := self.shortcut(b, visit)) is not None:
            return outcome
        if core.is_float(type):
            return self.at_float(b, visit)

        def body(*parameters: SSAValue) -> Values:
            rest = iter(parameters)
            value, companion, carried = (None if each is None else next(rest) for each in visit[:3])
            assert value is not None
            return self._over(type)(b, Visit(value, companion, carried, list(rest))).values

        given = {
            role: v for role, v in zip(Visit._fields, visit[:3], strict=False) if v is not None
        }
        arguments = [*given.values(), *visit.context]
        outputs = self.built_type(b, type), visit.carried and visit.carried.type
        function = b.function(
            f"{self.name}.{short_name(type)}",
            [argument.type for argument in arguments],
            [output for output in outputs if output is not None],
            body,
            # A failed check must point at the op that asked for it.
            key=(self, b.location if self.checks else None),
            names=list(given),
        )
        return self._outcome(b, visit, b.call(function, arguments))

    def over_array(self, b: Builder, visit: Visit) -> Outcome:
        value, companion = visit.value, visit.companion
        sizes = arrays.sizes_of(b, value)
        if self.checks:
            self.check_sizes(b, visit, sizes)

        def element(indices: Values, carried: SSAValue | None) -> Outcome:
            beside = companion and arrays.read(b, companion, indices)
            return self.run(
                b, Visit(arrays.read(b, value, indices), beside, carried, visit.context)
            )

        type = self.built_type(b, value.type)
        if isinstance(type, TensorType) and visit.carried is None:
            return Outcome(arrays.generate(b, type, sizes, lambda at: element(at, None).values[0]))
        if type is None:
            target = None
        elif isinstance(type, MemRefType):
            target = value if self.in_place else arrays.empty_like(b, value, sizes)
        else:
            target = arrays.empty(b, arrays.array_type(type), sizes)
        return fill(b, sizes, Outcome(target, visit.carried), element)

    def _over(self, type: Attribute) -> Callable[[Builder, Visit], Outcome]:
        if isinstance(type, arrays.ArrayType):
            return self.over_array
        return self._over_data if isinstance(type, adt.DataType) else self._over_record

    def _over_record(self, b: Builder, visit: Visit) -> Outcome:
        type = visit.value.type
        companions = [] if visit.companion is None else b.unpack([visit.companion])
        fields = b.symbols.fields(type)
        built, carried = self._over_fields(b, visit, fields, b.unpack([visit.value]), companions)
        result = self.built_type(b, type)
        return Outcome(None if result is None else b.make(result, built), carried)

    def _over_data(self, b: Builder, visit: Visit) -> Outcome:
        type, companion = visit.value.type, visit.companion
        constructors, result = b.symbols.constructors(type), self.built_type(b, type)

        def case(constructor: adt.ConstructorAttr) -> Callable[..., Values]:
            name = constructor.label.data

            def matched(parts: Values, companions: Values) -> Values:
                built, carried = self._over_fields(
                    b, visit, constructor.fields.data, parts, companions
                )
                whole = None if result is None else b.construct(result, name, built)
                return Outcome(whole, carried).values

            def mismatched() -> Values:
                message = (
                    f"the {self.mismatch()} has another constructor where the value has {name}"
                )
                b.check(b.boolean(False), Fault.VALUE, core.literal_message(message))
                return Outcome(visit.value if self.rebuilds else None, visit.carried).values

            if companion is None:
                return lambda *parts: matched(parts, ())
            other, default = companion, mismatched if len(constructors) > 1 else None
            return lambda *parts: b.switch(
                b.symbols, other, {name: lambda *others: matched(parts, others)}, default
            )

        cases = {each.label.data: case(each) for each in constructors}
        return self._outcome(b, visit, b.switch(b.symbols, visit.value, cases))

    def _over_fields(
        self,
        b: Builder,
        visit: Visit,
        fields: Sequence[agg.FieldAttr],
        parts: Values,
        companions: Values,
    ) -> tuple[Values, SSAValue | None]:
        built: list[SSAValue] = []
        carried, remaining = visit.carried, iter(companions)
        for field, part in zip(fields, parts, strict=True):
            if self.enters(b, field):
                new, carried = self.run(
                    b, Visit(part, next(remaining, None), carried, visit.context)
                )
                built += [] if new is None else [new]
            elif self.rebuilds:
                built.append(part)
        return built, carried

    def check_sizes(self, b: Builder, visit: Visit, sizes: Values) -> None:
        assert visit.companion is not None
        found = arrays.sizes_of(b, visit.companion)
        for axis, declared in enumerate(arrays.array_type(visit.value.type).get_shape()):
            if declared == DYNAMIC_INDEX:
                message = f"the {self.mismatch()} has size {{}} in dimension {axis}, the value {{}}"
                same = b.compare("eq", found[axis], sizes[axis])
                b.check(same, Fault.VALUE, message, found[axis], sizes[axis])

    def _outcome(self, b: Builder, visit: Visit, results: Values) -> Outcome:
        builds = self.built_type(b, visit.value.type) is not None
        return Outcome(results[0] if builds else None, visit.carried and results[-1])


def fill(
    b: Builder,
    sizes: Values,
    start: Outcome,
    element: Callable[[Values, SSAValue | None], Outcome],
) -> Outcome:
    """Run `element` at each list of indices, writing what it builds into `start`'s array."""
    # A memref is written where it is, so the loops need not carry it.
    threaded = start.built is not None and isinstance(start.built.type, TensorType)

    def state(values: Values) -> Outcome:
        return Outcome(values[0] if threaded else start.built, start.carried and values[-1])

    def step(indices: Values, *values: SSAValue) -> Values:
        array, carried = state(values)
        built, carried = element(indices, carried)
        if array is not None and built is not None:
            array = arrays.write(b, array, indices, built)
        return Outcome(array if threaded else None, carried).values

    initial = Outcome(start.built if threaded else None, start.carried).values
    return state(arrays.for_each(b, sizes, initial, step))
