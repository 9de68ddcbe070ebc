"""Gives derivatives to the functions of C's <math.h> that a module declares.

A function that is a `math` op becomes that op. Any other is still called, and gets an `ad.rule`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import log, pi

from xdsl.context import Context
from xdsl.dialects import arith, func, math
from xdsl.dialects.builtin import ModuleOp, SymbolRefAttr, f32, f64, i32
from xdsl.ir import Attribute, Operation, SSAValue

from ....dialects import ad, core, externals
from ....dialects.symbols import Symbols
from ....dialects.walking import walk
from ...support.emitter import Emitter, new_function
from ...support.structure import replace_keeping_names
from ...support.terms import Term
from .conversion import Legalization, op_named

_SUFFIXES = {"f32": "f", "f64": "", "f80": "l"}

_UNARY = (
    "acos acosh asin asinh atan atanh cbrt ceil cos cosh erf erfc exp exp2 expm1 floor log log10 "
    "log1p log2 round roundeven sin sinh sqrt tan tanh trunc"
)

OPS = {name: ("x", f"math.{name}") for name in _UNARY.split()} | {
    "fabs": ("x", "math.absf"),
    "rint": ("x", "math.roundeven"),
    "nearbyint": ("x", "math.roundeven"),
    "atan2": ("xx", "math.atan2"),
    "copysign": ("xx", "math.copysign"),
    "pow": ("xx", "math.powf"),
    "fmax": ("xx", "arith.maxnumf"),
    "fmin": ("xx", "arith.minnumf"),
    "fmod": ("xx", "arith.remf"),
    "fma": ("xxx", "math.fma"),
}
"""The parameters of each function, with `x` for a float and `n` for an `int`, and its op."""

_Call = Callable[..., Term]
"""Calls the function of a given name, in the same width of float."""

_BERNOULLI_TERMS = (1 / 12, -1 / 120, 1 / 252, -1 / 240, 1 / 132, -691 / 32760, 1 / 12)
_DIGAMMA_SHIFT = 10


def _digamma(narrow: Term) -> Term:
    """Reflects to a positive argument, recurs up to a large one, and sums the asymptotic series."""
    emit, type = narrow.emit, narrow.value.type
    x = narrow.of(emit.resize_float(narrow.value, f64)) if type == f32 else narrow
    is_positive = x.compare("ogt", 0)
    z = x.where(is_positive, 1 - x)
    far = z + _DIGAMMA_SHIFT
    inverse_square, series = 1 / (far * far), x.lift(0)
    for term in reversed(_BERNOULLI_TERMS):
        series = (series + term) * inverse_square
    result = far.apply(math.LogOp) - 0.5 / far - series
    for step in reversed(range(_DIGAMMA_SHIFT)):
        result = result - 1 / (z + step)
    reflected = result - pi / (pi * (x - x.apply(math.RoundOp))).apply(math.TanOp)
    return x.of(emit.resize_float(result.where(is_positive, reflected).value, type))


def _cylinder(name: str) -> Callable[..., list[Term]]:
    """The slope of a Bessel function of any order, from its two neighbours."""

    def partials(call: _Call, y: Term, *arguments: Term) -> list[Term]:
        *order, x = arguments
        n = order[0] if order else x.of(x.emit.constant(int(name[1]), i32))
        below, above = (call(f"{name[0]}n", n.apply(arith.AddiOp, step), x) for step in (-1, 1))
        return [(below - above) * 0.5]

    return partials


def _hypot(call: _Call, y: Term, a: Term, b: Term) -> list[Term]:
    return [(each / y).where(y.compare("une", 0), 0) for each in (a, b)]


def _fdim(call: _Call, y: Term, a: Term, b: Term) -> list[Term]:
    slope = a.lift(1).where(a.compare("ogt", b), a.lift(0.5).where(a.compare("oeq", b), 0))
    return [slope, -slope]


PARTIALS: dict[str, tuple[str, Callable[..., list[Term]]]] = {
    "exp10": ("x", lambda call, y, x: [y * log(10)]),
    "lgamma": ("x", lambda call, y, x: [_digamma(x)]),
    "tgamma": ("x", lambda call, y, x: [y * _digamma(x)]),
    "hypot": ("xx", _hypot),
    "fdim": ("xx", _fdim),
    "remainder": ("xx", lambda call, y, a, b: [a.lift(1), ((y - a) / b).apply(math.RoundOp)]),
    "ldexp": ("xn", lambda call, y, x, n: [call("ldexp", x.lift(1), n)]),
    "scalbn": ("xn", lambda call, y, x, n: [call("scalbn", x.lift(1), n)]),
    **{name: ("x", _cylinder(name)) for name in ("j0", "j1", "y0", "y1")},
    **{name: ("nx", _cylinder(name)) for name in ("jn", "yn")},
}
"""Each function's parameters, and its partials by the floats, given its result and arguments."""


@dataclass(frozen=True)
class LinkLibm(Legalization):
    """Makes calls of `@sin`, `@powf`, `@lgamma` and the like differentiable.

    It applies to a declaration that has C's name and signature, and no `ad.rule`.
    """

    name = "link-libm"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        _Linker(Symbols(op)).run()


def _stem(function: func.FuncOp) -> str | None:
    """The name of the `double` version, if `function` declares a function of the tables."""
    inputs, outputs = function.function_type.inputs.data, function.function_type.outputs.data
    if not function.is_declaration or len(outputs) != 1 or outputs[0].name not in _SUFFIXES:
        return None
    if function.attributes.keys() & {externals.SYMBOL, externals.CAPSULE, externals.PYTHON}:
        return None
    name, suffix = function.sym_name.data.rpartition("::")[2], _SUFFIXES[outputs[0].name]
    stem = name.removesuffix(suffix)
    parameters, _ = OPS.get(stem) or PARTIALS.get(stem) or (None, None)
    if parameters is None or not name.endswith(suffix):
        return None
    return stem if list(inputs) == _types(parameters, outputs[0]) else None


def _types(parameters: str, float_type: Attribute) -> list[Attribute]:
    return [float_type if each == "x" else i32 for each in parameters]


class _Linker:
    def __init__(self, symbols: Symbols) -> None:
        self._symbols = symbols
        self._users: dict[Operation | None, list[tuple[Operation, str]]] = {}
        for op in walk(symbols.module):
            for key, name in op.properties.items():
                if isinstance(name, SymbolRefAttr):
                    self._users.setdefault(symbols.lookup(name), []).append((op, key))

    def run(self) -> None:
        for function in self._symbols.functions():
            users = self._users.get(function, [])
            has_rule = any(isinstance(op, ad.RuleOp | core.RuleOp) for op, _ in users)
            if users and not has_rule and (stem := _stem(function)):
                (self._replace if stem in OPS else self._add_rule)(function, stem)

    def _replace(self, declaration: func.FuncOp, stem: str) -> None:
        """Calls become the op. Other users, such as a request, get a function with that body."""
        kind, users = op_named(OPS[stem][1]), self._users[declaration]
        for op, key in users:
            if op.name == func.CallOp.name:
                replace_keeping_names(op, [Emitter.before(op).apply(kind, *op.operands)])
                continue
            function, emit = self._new_function(declaration, "defined", [], [])
            emit.return_([emit.apply(kind, *function.args)])
            op.properties[key] = SymbolRefAttr(function.sym_name)

    def _add_rule(self, declaration: func.FuncOp, stem: str) -> None:
        (type,), count = declaration.function_type.outputs.data, len(PARTIALS[stem][0])
        tangents = [type] * PARTIALS[stem][0].count("x")
        jvp, emit = self._new_function(declaration, "jvp", tangents, [type])

        def term(value: SSAValue) -> Term:
            return Term(emit, declaration, lambda: value)

        def call(other: str, *arguments: Term) -> Term:
            callee = declaration if other == stem else self._declared(other, type, declaration)
            return term(emit.call(callee, [each.value for each in arguments])[0])

        arguments = list(map(term, jvp.args[:count]))
        result = call(stem, *arguments)
        partials = PARTIALS[stem][1](call, result, *arguments)
        first, *rest = (term(d).scale(p) for d, p in zip(jvp.args[count:], partials, strict=True))
        emit.return_([result.value, sum(rest, first).value])
        rule = ad.RuleOp(SymbolRefAttr(declaration.sym_name), SymbolRefAttr(jvp.sym_name), None)
        self._symbols.add(rule, after=jvp).location = declaration.location

    def _declared(self, stem: str, type: Attribute, user: func.FuncOp) -> func.FuncOp:
        """A declaration that a rule needs. Its path keeps it apart from the module's own."""
        name = f"libm::{stem}{_SUFFIXES[type.name]}"
        if not isinstance(function := self._symbols.lookup(name), func.FuncOp):
            function = new_function(name, _types(PARTIALS[stem][0], type), [type], user.location)
            function.body.erase_block(0)
            self._add_rule(self._symbols.add(function, after=user), stem)
        return function

    def _new_function(
        self,
        declaration: func.FuncOp,
        suffix: str,
        more_inputs: list[Attribute],
        more_outputs: list[Attribute],
    ) -> tuple[func.FuncOp, Emitter]:
        signature, location = declaration.function_type, declaration.location
        name = self._symbols.fresh_name(f"{declaration.sym_name.data}.{suffix}")
        inputs, outputs = [*signature.inputs, *more_inputs], [*signature.outputs, *more_outputs]
        function = self._symbols.add(new_function(name, inputs, outputs, location), declaration)
        return function, Emitter(function.body.block, location)
