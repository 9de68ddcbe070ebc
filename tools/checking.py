"""Tests the derivatives of a function at one point, and tests that passes preserve its results.

With x the chosen floats of the arguments and y those of the result, `check_derivatives` compares

1. the y of each mode with that of a plain call;
2. each column of the Jacobian, by forward mode, with finite differences;
3. forward with reverse mode: w · (J v) must be (Jᵀ w) · v, for each column and for a random v;
4. the product of the Hessian of w · y with v, by all four nestings of the modes, and by finite
   differences of the gradient.

It cannot tell a `stop_gradient`, or a rule that is meant to differ from its function, from a
fault. Where the function has a kink, any slope between those of the two sides passes.
"""

import copy
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from ..api.running import Executable, checked_copy, run
from ..boundary.plain.floats import Floats, Vector
from ..boundary.plain.validation import Parameters, Path
from ..diagnostics import CompileError, Note, RunError, TanoakError, UsageError, with_deep_stack
from ..dialects import ad
from ..dialects.half_floats import HALF_FORMATS
from ..dialects.symbols import Symbols
from ..dialects.text import parse_module, print_module, reading_context
from ..dialects.types import defined_values, walk_type
from ..dialects.walking import walk
from ..dialects.wrt import Wrt, wrt_entries
from ..passes.pipeline import pass_manager
from ..passes.source.derive_types import DerivedTypes
from ..passes.source.derive_types.checks import result_type
from ..passes.source.derive_types.paths import resolve_path
from ..passes.support.entries import Kind, add_entry, find_entry, keep_only, value_entry
from ..passes.support.source_view import signature_of
from .pipelines import parse_passes
from .registry import Registry

_MOST_COLUMNS = 48


class Mismatch(TanoakError, AssertionError):
    """Two ways to compute one number disagree."""


class Comparison(NamedTuple):
    """The leaf at which two methods are furthest apart, for the error that each may have."""

    test: str
    leaf: str
    found: float
    expected: float
    excess: float
    """Their difference, in units of that error. Above 1 is a failure."""

    def __str__(self) -> str:
        return f"{self.test}: {self.leaf} is {self.found:.12g} against {self.expected:.12g}"


@dataclass(frozen=True)
class Report:
    """The worst comparison of each test."""

    comparisons: tuple[Comparison, ...]

    def __str__(self) -> str:
        return "\n".join(f"ok  {comparison}" for comparison in self.comparisons)


@with_deep_stack
def check_derivatives(
    module: ModuleOp | str,
    entry: str,
    arguments: Sequence[Any],
    *,
    wrt: Wrt | None = None,
    order: int = 2,
    backend: str = "interpreter",
    fast_math: bool = False,
) -> Report:
    """Test the derivatives up to `order`, 1 or 2. A `Mismatch` names the worst leaf.

    They are taken by the parameters that `wrt` mentions, or else by all that are differentiable.
    """
    module = checked_copy(parse_module(module) if isinstance(module, str) else module)
    keep_only(module, [entry])
    worst: dict[str, Comparison] = {}
    with np.errstate(all="ignore"):
        checker = _Checker(module, entry, arguments, wrt, backend, fast_math)
        for stage in (checker.first_order, checker.second_order)[:order]:
            for each in stage():
                worst[each.test] = max(worst.get(each.test, each), each, key=lambda c: c.excess)
            if failures := [each for each in worst.values() if each.excess > 1]:
                listed = "".join(f"\n  {each}" for each in failures)
                message = f"the derivatives of '{entry}' disagree{listed}"
                raise Mismatch(find_entry(module, entry), message, *_suspects(module))
    return Report(tuple(worst.values()))


def _suspects(module: ModuleOp) -> Iterator[Note]:
    """The places where a program makes its derivative differ from its slope."""
    for op in walk(module):
        if isinstance(op, ad.RuleOp):
            yield Note(op, f"this rule replaces the derivative of {op.function}")
        elif isinstance(op, ad.StopGradientOp):
            yield Note(op, "finite differences see through this")


def _compare(
    test: str, name_of: Callable[[int], str], found: Any, expected: Any, error: Any
) -> Iterator[Comparison]:
    """An infinite or NaN `error` says that nothing is known of that leaf."""
    found, expected = np.atleast_1d(found, expected)
    if found.shape != expected.shape:
        yield Comparison(test, "the number of floats", found.size, expected.size, np.inf)
    elif found.size:
        same = (found == expected) | (np.isnan(found) & np.isnan(expected)) | ~np.isfinite(error)
        excess = np.where(same, 0, np.nan_to_num(abs(found - expected) / error, nan=np.inf))
        at = int(excess.argmax())
        yield Comparison(test, name_of(at), float(found[at]), float(expected[at]), excess[at])


def _epsilon(module: ModuleOp) -> float:
    """The machine epsilon of the narrowest float in the module."""
    types = {value.type for op in walk(module) for value in defined_values(op)}
    names = {part.name for type in types for part in walk_type(type)}
    halves = [format.epsilon for name, format in HALF_FORMATS.items() if name in names]
    return max(halves, default=float(np.finfo(np.float32 if "f32" in names else np.float64).eps))


class _Checker:
    def __init__(
        self,
        module: ModuleOp,
        entry: str,
        arguments: Sequence[Any],
        wrt: Wrt | None,
        backend: str,
        fast_math: bool,
    ) -> None:
        self._epsilon = _epsilon(module)
        self._module, self._settings = module, (backend, fast_math)
        self._entry = value_entry(module, entry)
        scratch = module.clone()
        function = find_entry(scratch, self._entry)
        self._derived = derived = DerivedTypes(Symbols(scratch))
        parameters = Parameters(function, derived.symbols, derived.normal)
        parameters.function_name = entry
        types, names = parameters.types, parameters.names
        if wrt is None:
            self._wrt = [at for at, type in enumerate(types) if derived.is_differentiable(type)]
        else:
            self._wrt = sorted({_parameter_of(e, parameters, derived) for e in wrt_entries(wrt)})
        if not self._wrt:
            raise UsageError(f"'{entry}' has no parameter to differentiate by")
        self._result = derived.normal(result_type(signature_of(function).outputs.data))
        self._x = Floats(derived, parameters.normalise(arguments), types, names, self._wrt)
        self._gradient_types = [derived.tangent(types[at]) for at in self._wrt]
        self._plain, self._jvp, self._vjp = self._nest(), self._nest("jvp"), self._nest("vjp")
        self._y = self._call(self._x.vector)
        random = np.random.default_rng(0)
        self._u, self._v, self._w = (
            random.uniform(0.5, 1.5, size) * random.choice([-1, 1], size)
            for size in (self._x.vector.size, self._x.vector.size, self._y.vector.size)
        )
        self._w[:1] = 1  # So that the gradient of one float is reported as it is.

    def _nest(self, *kinds: Kind) -> Callable[..., list[Any]]:
        """The function under these sweeps, innermost first. It takes x, then their vectors."""
        module, name = self._module.clone(), self._entry
        for kind in kinds:
            name = add_entry(module, name, kind, self._wrt)
        call = Executable(module, name, *self._settings)
        return lambda x, *vectors: call([*self._x.moved_to(x), *vectors])

    def _call(self, x: Vector) -> Floats:
        results = self._plain(x)
        return self._as_result(results[0] if len(results) == 1 else results)

    def _as_result(self, value: Any) -> Floats:
        return Floats(self._derived, [value], [self._result], ["result"])

    def _along_y(self, tangent: Any) -> Vector:
        return Floats(self._derived, [tangent], [self._derived.tangent(self._result)], [""]).vector

    def _along_x(self, tangents: Sequence[Any]) -> Vector:
        return Floats(self._derived, tangents, self._gradient_types, [""] * len(tangents)).vector

    def _rounding(self, *vectors: Any) -> Any:
        """How far apart two exact methods may be, if these numbers take part."""
        sizes = np.concatenate([abs(np.ravel(each)) for each in vectors])
        return self._epsilon**0.6 * sizes[np.isfinite(sizes)].max(initial=0) + self._epsilon**2

    def _slope(self, function: Callable[[Vector], Vector], along: Vector) -> tuple[Vector, Vector]:
        """The derivative by central differences, and a bound on its error."""
        x, middle = self._x.vector, function(self._x.vector)
        sizes = abs(x[along != 0])
        scale = np.where(sizes > 0, sizes, 1).min(initial=np.inf if sizes.size else 1)
        step = 2.0 ** np.round(np.log2(self._epsilon**0.25 * max(scale, 1e-3)))
        try:
            far, near = ([function(x + h * along) for h in (-d, d)] for d in (step, step / 2))
            coarse, fine = (far[1] - far[0]) / (2 * step), (near[1] - near[0]) / step
            kink = (4 * (sum(near) - 2 * middle) - (sum(far) - 2 * middle)) / step
        except (RunError, ValueError):  # A nearby point is refused, or gives another shape.
            return middle, np.full_like(middle, np.inf)
        noise = 64 * self._epsilon * np.max(np.abs([*far, middle]), axis=0) / step
        error = 4 * abs(coarse - fine) + abs(kink) + noise + self._epsilon**0.4 * abs(fine)
        return (4 * fine - coarse) / 3, error + self._rounding(fine)

    def _directions(self) -> Iterator[tuple[str, Vector]]:
        """Single leaves, spread over x, and then all at once."""
        size = self._x.vector.size
        for at in np.linspace(0, size - 1, min(size, _MOST_COLUMNS)).round().astype(int):
            yield self._x.name_of(at), np.eye(1, size, at)[0]
        if size > _MOST_COLUMNS:
            yield "a random direction", self._v

    def first_order(self) -> Iterator[Comparison]:
        x, y, w = self._x, self._y, self._w
        value, *cotangents = self._vjp(x.vector, *y.tangents(w))
        values, gradient = [value], self._along_x(cotangents)
        for name, direction in self._directions():
            value, tangent = self._jvp(x.vector, *x.tangents(direction))
            values[1:], column = [value], self._along_y(tangent)
            slope, error = self._slope(lambda point: self._call(point).vector, direction)

            def name_of(at: int, name: str = name) -> str:
                return f"{y.name_of(at)} by {name}"

            yield from _compare(
                "forward mode against finite differences", name_of, column, slope, error
            )
            terms = (gradient * direction)[direction != 0]
            yield from _compare(
                "reverse against forward mode",
                lambda _, name=name: (
                    f"{'the result' if w.size == 1 else 'a mix of results'} by {name}"
                ),
                terms.sum(),
                w @ column,
                self._rounding(gradient, column),
            )
        for value in values:
            found = self._as_result(value).vector
            error = self._rounding(y.vector)
            yield from _compare("value against a plain call", y.name_of, found, y.vector, error)

    def second_order(self) -> Iterator[Comparison]:
        x, y = self._x, self._y
        u, v, (w,) = x.tangents(self._u), x.tangents(self._v), y.tangents(self._w)
        (zero,) = y.tangents(0 * self._w)
        _, (_, *tangents) = self._nest("vjp", "jvp")(x.vector, w, *v)
        product = self._along_x(tangents)
        error = self._rounding(product, self._along_x(self._vjp(x.vector, w)[1:]))

        def name_of(at: int) -> str:
            return f"a mix of second derivatives by {x.name_of(at)}"

        slope = self._slope(lambda point: self._along_x(self._vjp(point, w)[1:]), self._v)
        yield from _compare(
            "forward over reverse against finite differences", name_of, product, *slope
        )
        others = {
            "reverse over reverse": self._nest("vjp", "vjp")(x.vector, w, [zero, *v]),
            "reverse over forward": self._nest("jvp", "vjp")(x.vector, *v, [zero, w]),
        }
        for nesting, (_, *cotangents) in others.items():
            test = f"{nesting} against forward over reverse"
            yield from _compare(test, name_of, self._along_x(cotangents), product, error)
        _, (_, tangent) = self._nest("jvp", "jvp")(x.vector, *v, *u)
        yield from _compare(
            "forward over forward against forward over reverse",
            lambda _: "a mix of all second derivatives",
            self._w @ self._along_y(tangent),
            self._u @ product,
            error * max(product.size, 1),
        )


def _parameter_of(entry: int | str, parameters: Parameters, derived: DerivedTypes) -> int:
    try:
        return resolve_path(entry, parameters.types, parameters.names, derived).parameter
    except CompileError as error:
        raise UsageError(error.diagnostics[0].message) from None


@with_deep_stack
def check_pass(
    module: ModuleOp | str,
    passes: str | Sequence[str | ModulePass],
    entry: str,
    arguments: Sequence[Any],
    *,
    tolerance: float = 1e-9,
    context: Context | None = None,
    **options: Any,
) -> Any:
    """Test that each pass's output prints, parses, checks, and does what the input does.

    It compares results, what is left in memory and the kind of any fault. A `Mismatch` names the
    first pass to change one. `options` are those of `run`. It returns the result, or the fault.
    """
    context = context or reading_context()
    module = parse_module(module, context=context) if isinstance(module, str) else module.clone()

    def outcome(module: ModuleOp) -> dict[str, Any]:
        memory = copy.deepcopy(arguments)
        try:
            result = run(module, entry, memory, **{"backend": "interpreter", **options})
        except RunError as error:
            return {"fault": error.kind, "result": error}
        return {"fault": None, "result": result, "arguments": memory}

    expected = outcome(module)
    for instance in parse_passes([passes] if isinstance(passes, str) else passes, Registry()):
        pass_manager(module, context, verifies=True).run([instance])
        module = parse_module(print_module(module), f"<after {instance.name}>", context)
        found = outcome(module)
        for key in expected if expected["fault"] is None else ["fault"]:
            if difference := _difference(found[key], expected[key], Path(key), tolerance):
                raise Mismatch(None, f"after pass '{instance.name}', {difference}")
    return expected["result"]


def _difference(found: Any, expected: Any, path: Path, tolerance: float) -> str | None:
    """Where two plain values first differ, if they do."""
    pending = [(found, expected, path)]
    while pending:
        a, b, path = pending.pop()
        a, b = (each.tolist() if isinstance(each, np.ndarray) else each for each in (a, b))
        if isinstance(a, dict) and isinstance(b, dict):
            if a.keys() != b.keys():
                return f"{path} has {', '.join(a)} in place of {', '.join(b)}"
            pending += [(a[key], b[key], path.then(f".{key}")) for key in reversed(b)]
        elif isinstance(a, list | tuple) and isinstance(b, list | tuple):
            if len(a) != len(b):
                return f"{path} has {len(a)} elements in place of {len(b)}"
            pending += [(a[at], b[at], path.then(f"[{at}]")) for at in reversed(range(len(b)))]
        elif isinstance(a, float) and isinstance(b, float):
            if not np.isclose(a, b, tolerance, tolerance * 1e-3, equal_nan=True):
                return f"{path} is {a} in place of {b}"
        elif a != b:
            return f"{path} is {a!r} in place of {b!r}"
    return None
