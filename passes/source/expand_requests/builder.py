"""An emitter that knows the module's types, and writes each helper function once."""

from collections.abc import Callable, Hashable, Sequence
from functools import cache, cached_property, partial

from xdsl.dialects import func
from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    LocationAttr,
    MemRefType,
    SymbolRefAttr,
    TensorType,
    UnitAttr,
)
from xdsl.ir import Attribute, Block, Operation

from ....dialects import ad, adt, agg
from ....dialects.leaves import Leaves
from ....dialects.reachability import explore
from ....dialects.walking import walk
from ...analysis.components import components
from ...support.emitter import Emitter, Values, constant_of, name_value, new_function
from ...support.externals import wrap_external
from ..derive_types import DerivedTypes
from ..derive_types.checks import Group, holds_float_memory
from .muting import printing_functions

HIDDEN = "Hidden"
"""The constructor of each type that `Builder.hidden` gives."""

_FEW_ITERATIONS = 4
_LOOPS = ("scf.while", "scf.parallel", "scf.forall", "affine.for", "tensor.generate")

_Body = Callable[..., Values]


class Builder(Emitter):
    def __init__(self, derived: DerivedTypes) -> None:
        super().__init__(derived.symbols.module.body.block)
        self.derived = derived
        self.symbols = derived.symbols
        self.leaves = Leaves(self.symbols)
        self.is_simple: Callable[[Attribute], bool] = cache(self._is_simple)
        """Whether a sweep can take or give a value of this type as it is."""
        self.shows_memory: Callable[[Attribute], bool] = cache(
            partial(holds_float_memory, derived=derived)
        )
        """Whether some differentiable leaf is in a memref."""
        self.has_one_shape: Callable[[Attribute], bool] = cache(self._has_one_shape)
        """Whether all tangents of this type have the same constructors and sizes."""
        self.hidden: Callable[[Attribute], Attribute] = cache(self._hidden)
        """A box for a value of this type, which derivatives treat as a closure's capture."""
        rules = (op for op in self.symbols.module.ops if isinstance(op, ad.RuleOp))
        self._reverse_only = {self.symbols.function(op.function) for op in rules if not op.jvp}
        self._functions: dict[Hashable, func.FuncOp] = {}
        self._unwritten: list[tuple[func.FuncOp, _Body, LocationAttr]] = []

    @cached_property
    def printing(self) -> set[Operation]:
        return printing_functions(self.symbols)

    def function(
        self,
        name: str,
        inputs: Sequence[Attribute],
        outputs: Sequence[Attribute],
        body: _Body,
        key: Hashable = None,
        names: Sequence[str | None] = (),
    ) -> func.FuncOp:
        """A private function, shared by all who give this name, signature and key.

        `body` takes the parameters and gives the results. It runs later, in `write_functions`, so
        functions may call each other in any pattern.
        """
        key = name, tuple(inputs), tuple(outputs), key
        if (function := self._functions.get(key)) is None:
            function = new_function(self.symbols.fresh_name(name), inputs, outputs, self.location)
            for argument, hint in zip(function.args, names, strict=False):
                name_value(argument, hint)
            self._functions[key] = self.symbols.add(function)
            self._unwritten.append((function, body, self.location))
        return function

    def move_body(self, function: func.FuncOp) -> func.FuncOp:
        """A new function that does what `function` did, which is left with an empty block."""
        if function.is_declaration:
            wrap_external(self.symbols, function)
        name = self.symbols.fresh_name(f"{function.sym_name.data}.body")
        body = new_function(name, [], [], function.location)
        body.function_type = function.function_type
        body.body.erase_block(body.body.block)
        function.body.move_blocks(body.body)
        function.body.add_block(Block(arg_types=function.function_type.inputs.data))
        return self.symbols.add(body, after=function)

    def write_functions(self) -> None:
        while self._unwritten:
            function, body, location = self._unwritten.pop()
            with self.at(function.body.block):
                self.location = location
                self.return_(body(*function.args))

    def sweep(
        self,
        kind: type[ad.JvpOp | ad.VjpOp],
        function: func.FuncOp,
        arguments: Values,
        wrt: Sequence[int],
        vectors: Values,
    ) -> tuple[Values, Values]:
        """An expanded request. It gives the function's results, and the derivatives."""
        results = self.request(self.derived, kind, function, arguments, wrt, vectors)
        self.last_op.attributes[ad.EXPANDED] = UnitAttr()
        count = len(function.function_type.outputs)
        return results[:count], results[count:]

    def reaches_reverse_only_rule(self, function: func.FuncOp) -> bool:
        """Whether it calls one whose rule has only a `vjp`, which need not be linear."""
        return any(each in self._reverse_only for each in explore([function], self._callees))

    def may_loop(self, function: func.FuncOp) -> bool:
        """Whether it, or a function that it calls, has a loop or is recursive."""
        return any(
            len(group) > 1
            or group[0] in self._callees(group[0])
            or any(map(_loops, walk(group[0])))
            for group in components([function], self._callees)
        )

    def _callees(self, function: func.FuncOp) -> list[func.FuncOp]:
        names = (op.properties.get("callee") for op in walk(function))
        return [self.symbols.function(name) for name in names if isinstance(name, SymbolRefAttr)]

    def tangents(self, types: Sequence[Attribute]) -> list[Attribute]:
        """The tangents of those `types` that are differentiable."""
        return [self.derived.tangent(t) for t in types if self.derived.is_differentiable(t)]

    def differentiable(self, values: Values) -> Values:
        return [value for value in values if self.derived.is_differentiable(value.type)]

    def pack(self, values: Values) -> Values:
        return [self.make(agg.tuple_of(value.type for value in values), values)]

    def unpack(self, aggregate: Values) -> Values:
        (value,) = aggregate
        count = len(self.symbols.fields(value.type))
        return [self.get(self.symbols, value, position) for position in range(count)]

    def spread(self, values: Values, groups: Sequence[Group]) -> list[Values]:
        """The members of each group, taken from `values` or from a tuple among them."""
        members: list[Values] = []
        for group in groups:
            packed = group.is_packed([value.type for value in values], self.derived)
            count = 1 if packed else len(group.types)
            members.append(self.unpack(values[:1]) if packed else values[:count])
            values = values[count:]
        return members

    def gather(
        self, members: Sequence[Values], groups: Sequence[Group], types: Sequence[Attribute]
    ) -> Values:
        """The inverse of `spread`: values of `types`."""
        values = []
        for group, each in zip(groups, members, strict=True):
            packed = group.is_packed(types[len(values) :], self.derived)
            values += self.pack(each) if packed else each
        return values

    def holds_closure(self, type: Attribute) -> bool:
        return any(map(self.symbols.is_closure, self.derived.shown_parts(type)))

    def _hidden(self, type: Attribute) -> Attribute:
        only = adt.ConstructorAttr(HIDDEN, [agg.FieldAttr("", type)])
        box = self.declare_data(self.symbols, HIDDEN, lambda _: [only])
        self.symbols.declaration(box).attributes[adt.CLOSURE] = UnitAttr()
        return box

    def _is_simple(self, type: Attribute) -> bool:
        return not self.leaves.has_memory(type) and self.leaves.is_plain(type)

    def _has_one_shape(self, type: Attribute) -> bool:
        def varies(part: Attribute) -> bool:
            if isinstance(part, TensorType | MemRefType):
                return DYNAMIC_INDEX in part.get_shape()
            return isinstance(part, adt.DataType) and len(self.symbols.constructors(part)) > 1

        return not any(map(varies, self.derived.differentiable_parts(type)))


def _loops(op: Operation) -> bool:
    """A few iterations are as good as straight-line code."""
    if op.name == "scf.for":
        start, stop = map(constant_of, op.operands[:2])
        return start is None or stop is None or stop - start > _FEW_ITERATIONS
    return op.name in _LOOPS or op.dialect_name() == "linalg" or bool(op.successors)
