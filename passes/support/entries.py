"""A module's entry points: finding them, adding derivatives, and hiding the rest."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Literal

from xdsl.dialects import func, tensor
from xdsl.dialects.builtin import (
    ModuleOp,
    StringAttr,
    SymbolRefAttr,
    TensorType,
    TupleType,
    UnitAttr,
    f64,
)
from xdsl.ir import Attribute, SSAValue

from ...diagnostics import CompileError, UsageError, did_you_mean
from ...dialects import ad, agg, core, fn
from ...dialects.reachability import reachable
from ...dialects.symbols import Symbols, TypeDeclaration, declared_fields, flat_name
from ...dialects.text import new_context
from ...dialects.types import held_types, type_variables
from ...dialects.upstream.func import parameter_names, set_parameter_names
from ..source.derive_types import DerivedTypes
from ..source.derive_types.checks import JOINS, result_type
from ..source.derive_types.paths import Path, resolve_path
from ..source.flatten_modules import FlattenModules
from ..source.kernels import returning, with_results, written_by
from .emitter import Emitter, Values, name_value, new_function
from .pruning import drop_unreached
from .source_view import signature_of, source_view

Kind = Literal[
    "gradient",
    "differentiate",
    "jacobian",
    "value_and_gradient",
    "jvp",
    "vjp",
    "pullback",
    "joins",
    "hashes",
]

_ANCHOR = TensorType(f64, [1])
_WHOLE_REQUESTS = {"differentiate": ad.DifferentiateOp, "jacobian": ad.JacobianOp}


def find_entry(module: ModuleOp, name: str) -> func.FuncOp:
    """The function that a caller outside the module means by `name`. It flattens the module."""
    FlattenModules().apply(new_context(), module)
    symbols = Symbols(module)
    wanted = flat_name(name)
    function = symbols.lookup(wanted)
    if function is None and module.sym_name is not None:
        function = symbols.lookup(wanted.removeprefix(f"{module.sym_name.data}::"))
    if not isinstance(function, func.FuncOp):
        hint = did_you_mean(wanted, (each.sym_name.data for each in symbols.functions()))
        raise UsageError(f"there is no function '{name}'{hint}")
    if type_variables(function.function_type):
        raise UsageError(f"'{name}' is generic; call it from a function with concrete types")
    if _holds_closure(function.function_type, symbols):
        raise UsageError(
            f"'{name}' takes or gives a closure; call it from a function that does not"
        )
    return function


def _holds_closure(type: Attribute, symbols: Symbols) -> bool:
    def parts(outer: Attribute) -> list[Attribute]:
        op = symbols.lookup(outer.symbol) if isinstance(outer, agg.NamedType) else None
        fields = declared_fields(op) if isinstance(op, TypeDeclaration) else ()
        return [part for field in fields for part in held_types(field.type)]

    return any(isinstance(each, fn.ClosureType) for each in reachable(held_types(type), parts))


def add_entry(
    module: ModuleOp, name: str, kind: Kind, wrt: Sequence[int | str], has_aux: bool = False
) -> str:
    """Add a public function that differentiates the function `name`, and give its name.

    | Kind                      | Takes the arguments, then | Returns                           |
    |---------------------------|---------------------------|-----------------------------------|
    | gradient, differentiate   |                           | a derivative per entry            |
    | jacobian                  |                           | the same, by the cheaper mode     |
    | value_and_gradient        |                           | the value, a derivative per entry |
    | jvp                       | a direction per entry     | the value, its tangent            |
    | vjp                       | the seed                  | the value, a cotangent per entry  |
    | pullback                  | the seed, at a pause      | a cotangent per entry             |
    | joins, hashes             | labels per entry          | the value, its labels, the joins  |

    The value of a function with several results is their tuple, and a kernel's is what it writes.
    With `has_aux` it must be a pair: its first part counts as the value, and its second is returned
    last. An entry may be differentiated in its turn, which is how a Hessian is made. Memory is left
    as by one plain call.
    """
    function = find_entry(module, name)
    with _as_usage_error():
        return _EntryBuilder(DerivedTypes(Symbols(module)), function, wrt, has_aux).add(kind)


def discard_writes(module: ModuleOp, name: str) -> None:
    """Let an entry from `add_entry` leave its `wrt` memory in any state, which saves a call."""
    for op in find_entry(module, name).body.ops:
        if isinstance(op, ad.RequestOp):
            op.attributes[ad.DISCARDS_WRITES] = UnitAttr()


def value_entry(module: ModuleOp, name: str) -> str:
    """The name of a function that returns the value whose derivatives `add_entry` gives."""
    function = find_entry(module, name)
    if not signature_of(function).outputs:
        symbols = Symbols(module)
        with _as_usage_error():
            function = with_results(DerivedTypes(symbols), source_view(symbols, function))
    return function.sym_name.data


def constant_entry(module: ModuleOp, name: str) -> str:
    """The name of a function that takes the arguments of `name`, and returns 0."""
    symbols = Symbols(module)
    function = source_view(symbols, find_entry(module, name))
    inputs = function.function_type.inputs.data
    fresh = symbols.fresh_name(f"{name}.constant")
    constant = new_function(fresh, inputs, [f64], function.location, False)
    set_parameter_names(constant, parameter_names(function))
    emit = Emitter(constant.body.block, function.location)
    emit.return_([emit.constant(0, f64)])
    return symbols.add(constant, after=function).sym_name.data


def showing_entry(module: ModuleOp, name: str) -> str:
    """The name of a function that returns the results of `name`, or else all that it writes."""
    function = find_entry(module, name)
    if not signature_of(function).outputs:
        kernel = source_view(symbols := Symbols(module), function)
        (written,) = written_by(symbols, [kernel])
        function = returning(symbols, kernel, written) if written else function
    return function.sym_name.data


@contextmanager
def _as_usage_error() -> Iterator[None]:
    """An error with no place in the file is the caller's."""
    try:
        yield
    except CompileError as error:
        if error.diagnostics[0].position is not None:
            raise
        raise UsageError(error.diagnostics[0].message) from None


def keep_only(module: ModuleOp, names: Iterable[str]) -> None:
    """Make the functions `names` the only public ones, and drop those that they cannot reach."""
    roots = [find_entry(module, name) for name in names]
    drop_unreached(symbols := Symbols(module), roots)
    for function in symbols.functions():
        public = function in roots and not function.is_declaration
        function.sym_visibility = None if public else StringAttr("private")


class _EntryBuilder:
    def __init__(
        self, derived: DerivedTypes, function: func.FuncOp, wrt: Sequence[int | str], has_aux: bool
    ) -> None:
        self.derived, self.symbols = derived, derived.symbols
        self.stem = function.sym_name.data
        self.function = function = with_results(derived, source_view(self.symbols, function))
        self.names = parameter_names(function)
        self.inputs = function.function_type.inputs.data
        if not wrt:
            raise UsageError("'wrt' must list at least one parameter")
        self.wrt = wrt
        self.paths: list[Path] = [resolve_path(e, self.inputs, self.names, derived) for e in wrt]
        self.result = result_type(function.function_type.outputs.data)
        self.aux: Attribute | None = None
        if has_aux:
            if not (isinstance(self.result, TupleType) and len(self.result.types) == 2):
                raise UsageError(f"with has_aux the result must be a pair, found {self.result}")
            self.result, self.aux = self.result.types
        if not derived.is_differentiable(self.result):
            raise UsageError(
                f"cannot differentiate '{self.stem}': "
                f"its result {self.result} has nothing to differentiate"
            )

    def add(self, kind: Kind) -> str:
        tangent = self.derived.tangent(self.result)
        by_entry = [self.derived.tangent(path.type) for path in self.paths]
        is_trace = kind in ("joins", "hashes")
        vectors = by_entry if is_trace else {"jvp": by_entry, "vjp": [tangent]}.get(kind, [])
        entry, emit = self._start(kind, vectors, private=False)
        arguments, given = entry.args[: len(self.inputs)], entry.args[len(self.inputs) :]
        if kind == "jvp":
            results = self._sweep(emit, ad.JvpOp, arguments, given, [tangent])
        elif kind == "vjp":
            results = self._sweep(emit, ad.VjpOp, arguments, given, by_entry)
        elif is_trace:
            results = self._sweep(emit, ad.TraceOp, arguments, given, [tangent, *JOINS.types])
            emit.last_op.attributes.update({ad.HASHED: UnitAttr()} if kind == "hashes" else {})
        elif kind == "pullback":
            results = self._pull_back(emit, arguments, by_entry)
        else:
            results = self._whole(emit, kind, arguments, by_entry)
        return self._finish(entry, emit, results).sym_name.data

    def _whole(
        self, emit: Emitter, kind: Kind, arguments: Values, tangents: Sequence[Attribute]
    ) -> Values:
        types = [self.derived.derivative(self.result, path.type) for path in self.paths]
        skipped = int(kind != "value_and_gradient")
        request = _WHOLE_REQUESTS.get(kind, ad.GradientOp)
        if skipped and self.aux is None:
            return emit.request(self.derived, request, self.function, arguments, self.wrt)
        if kind != "differentiate" and core.is_float(self.result) and types == tangents:
            seed = emit.constant(1, self.result)
            return self._sweep(emit, ad.VjpOp, arguments, [seed], types)[skipped:]
        # Many sweeps are needed, so the value comes from a call of its own, on a copy of memory.
        value, *aux = self._call(emit, emit.insert(core.CloneOp(arguments)).results, muted=True)
        callee = self._callee(with_aux=False)
        derivatives = emit.request(self.derived, request, callee, arguments, self.wrt)
        return [value, *derivatives, *aux][skipped:]

    def _pull_back(
        self, emit: Emitter, arguments: Values, cotangents: Sequence[Attribute]
    ) -> Values:
        """See Note [Pausing between the sweeps] in `api/pullbacks.py`."""
        gated, inner = self._start("gated", [_ANCHOR], private=True)
        (value,) = self._call(inner, gated.args[:-1])
        self._finish(gated, inner, inner.call(self._gate(), [value, gated.args[-1]]))
        one, wrt = emit.constant(1, f64), [*self.wrt, len(arguments)]
        anchor = emit.value(tensor.FromElementsOp(emit.constant(0, f64), result_type=_ANCHOR))
        results = [f64, *cotangents, _ANCHOR]
        request = ad.VjpOp(gated.sym_name.data, [*arguments, anchor], wrt, results, [one])
        return emit.insert(request).results[1:-1]

    def _gate(self) -> func.FuncOp:
        def start(suffix: str, inputs: Sequence[Attribute]) -> tuple[func.FuncOp, Emitter]:
            name = self.symbols.fresh_name(f"{self.stem}.{suffix}")
            function = new_function(name, inputs, [], self.function.location, True)
            return function, Emitter(function.body.block, function.location)

        gate, emit = start("gate", [self.result, _ANCHOR])
        self._finish(gate, emit, [emit.constant(0, f64)])
        vjp, emit = start("pause", [self.result, _ANCHOR, f64])
        seed = emit.value(core.PauseOp(vjp.args[:1], [self.derived.tangent(self.result)]))
        self._finish(vjp, emit, [seed, vjp.args[1]])
        rule = ad.RuleOp(SymbolRefAttr(gate.sym_name), None, SymbolRefAttr(vjp.sym_name))
        self.symbols.add(rule, after=gate).location = gate.location
        return gate

    def _sweep(
        self,
        emit: Emitter,
        request: type[ad.RequestOp],
        arguments: Values,
        vectors: Values,
        derivatives: Sequence[Attribute],
    ) -> Values:
        """The value, the derivatives and any aux."""
        callee = self._callee(with_aux=True)
        values = [self.result] if self.aux is None else callee.function_type.outputs.data
        op = request(callee.sym_name.data, arguments, self.wrt, [*values, *derivatives], vectors)
        results = emit.insert(op).results
        aux = [emit.get(self.symbols, box, 0) for box in results[1 : len(values)]]
        return [results[0], *results[len(values) :], *aux]

    def _callee(self, with_aux: bool) -> func.FuncOp:
        """A function that returns the value and, if wanted, any aux where no derivative sees it."""
        if self.aux is None:
            return self.function
        callee, emit = self._start("value", [], private=True)
        value, aux = self._call(emit, callee.args)
        boxes = [emit.make(self.derived.opaque(aux.type), [aux])] if with_aux else []
        return self._finish(callee, emit, [value, *boxes])

    def _call(self, emit: Emitter, arguments: Values, muted: bool = False) -> Values:
        """The value and any aux."""
        results = emit.call(self.function, arguments)
        if muted:
            emit.last_op.attributes[ad.MUTED] = UnitAttr()
        if len(results) == (1 if self.aux is None else 2):
            return results
        if self.aux is None:
            return [emit.make(self.result, results)]
        return [emit.get(self.symbols, results[0], position) for position in (0, 1)]

    def _start(
        self, suffix: str, vectors: Sequence[Attribute], private: bool
    ) -> tuple[func.FuncOp, Emitter]:
        name = self.symbols.fresh_name(f"{self.stem}.{suffix}")
        function = new_function(name, [*self.inputs, *vectors], [], self.function.location, private)
        for argument, spelling in zip(function.args, self.names, strict=False):
            name_value(argument, spelling)
        set_parameter_names(function, [*self.names, *[None] * len(vectors)])
        return function, Emitter(function.body.block, function.location)

    def _finish(
        self, function: func.FuncOp, emit: Emitter, results: Sequence[SSAValue]
    ) -> func.FuncOp:
        emit.return_(results)
        function.update_function_type()
        return self.symbols.add(function, after=self.function)
