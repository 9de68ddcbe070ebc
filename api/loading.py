"""Loads an IR file as a module of callable functions, which take the same transforms."""

import inspect
import keyword
import sys
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from operator import attrgetter
from os import PathLike, fspath
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from xdsl.dialects.builtin import ModuleOp, SymbolRefAttr, UnitAttr
from xdsl.ir import SSAValue

from ..backend.cache import cached
from ..boundary.converter.caller import Caller, Misfit, Paused, Plan
from ..boundary.converter.marshallers import ReadOnly
from ..boundary.converter.restoring import Restores
from ..boundary.guesses import READ_ONLY, RETRIED, disproved_by
from ..boundary.marshallers.plain import Struct, name_results, ordered_structs
from ..boundary.marshallers.plain_planning import pausing_plan, plain_plan
from ..boundary.packing import unpacked
from ..boundary.plain.hints import declarations_of
from ..boundary.plain.key_order import copy_key_order
from ..boundary.trees.snapshots import snapshot
from ..diagnostics import UsageError, did_you_mean, uninterruptible, with_deep_stack
from ..diagnostics.nans import FINDS_NANS, nan_search
from ..dialects import ad, adt, agg
from ..dialects.symbols import Symbols, flat_name
from ..dialects.text import decode_source, parse_module, print_module
from ..dialects.walking import walk
from ..dialects.wrt import parse_entry
from ..frontend.transforms import Transform, Wrapped
from ..passes.lower_to_core.table import DIALECTS
from ..passes.source.derive_types import DerivedTypes
from ..passes.source.foreign import has_foreign_types
from ..passes.source.link_prelude import imports_files
from ..passes.support.emitter import Emitter, Values
from ..passes.support.entries import (
    Kind,
    add_entry,
    constant_entry,
    discard_writes,
    find_entry,
    keep_only,
    value_entry,
)
from ..passes.support.source_view import signature_of, source_names
from .flat_matrices import matrix_of, positions
from .locking import compiling
from .pullbacks import Pullback
from .running import checked_copy
from .wrappers import IrFunction

_ENTRY_KINDS: dict[tuple[str, str], Kind] = {
    ("grad", "auto"): "gradient",
    ("value_and_grad", "auto"): "value_and_gradient",
    ("jacobian", "auto"): "jacobian",
    ("jacobian", "reverse"): "gradient",
    ("jacobian", "forward"): "differentiate",
    ("jvp", "auto"): "jvp",
    ("vjp", "auto"): "vjp",
    ("pullback", "auto"): "pullback",
    ("joins", "auto"): "joins",
    ("hashes", "auto"): "hashes",
}
"""The entry that computes each first-order transform, by its kind and mode."""

_FLAT_COMES_LAST = "only the outermost derivative of a loaded function may have flat=True"

_HAS_MET_OTHER_ORDER = attrgetter("has_met_other_order")


class _Recipe(NamedTuple):
    """All that decides a function's code, given its file."""

    name: str
    steps: tuple[tuple[Transform, tuple[str | None, ...]], ...] = ()
    """Each transform from the innermost out, with the names of any rules."""
    fastmath: bool = False
    disproved: tuple[str, ...] = ()
    restores: Restores = Restores.NOTHING

    @property
    def last_derivative(self) -> Transform | None:
        transforms = (transform for transform, _ in reversed(self.steps))
        others = "checkpoint", "rule", "preview"
        return next((t for t in transforms if t.kind not in others), None)


def _gradient_structs(recipe: _Recipe, plan: Plan) -> list[Struct]:
    """The structs among the arguments whose order of keys a returned gradient must follow."""
    last = recipe.last_derivative
    kinds = "grad", "value_and_grad", "vjp", "pullback"
    return ordered_structs(plan.parameters) if last is not None and last.kind in kinds else []


class _Source:
    """A checked file, and the code compiled from it so far."""

    @with_deep_stack
    def __init__(self, path: str, text: str, name: str) -> None:
        self.path, self.text, self._name = path, text, name
        parsed = parse_module(text, name, defer_unknown=True)
        self.module = checked_copy(parsed)
        if imports_files(parsed) or has_foreign_types(parsed):
            # The disk cache and other processes go by the text, so it must say everything.
            self.text, self._name = print_module(self.module, locations=True), f"<{path}, linked>"
        self.symbols = Symbols(self.module)
        self._callers: dict[_Recipe, Caller] = {}
        self._disproved: defaultdict[_Recipe, set[str]] = defaultdict(set)
        self._differentiable: dict[str, list[int]] = {}
        types = [op.clone() for op in self.module.ops if isinstance(op, agg.StructOp | adt.DataOp)]
        self._derived = DerivedTypes(Symbols(ModuleOp(types)))
        self.declarations = declarations_of(self.module, self._derived)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Source, (self.path, self.text, self._name)

    def names(self, recipe: _Recipe) -> list[str]:
        names = source_names(self.symbols.function(recipe.name))
        return [name or f"arg{position}" for position, name in enumerate(names)]

    def differentiable(self, name: str) -> list[int]:
        if name not in self._differentiable:
            with compiling:
                self._differentiable[name] = self._find_differentiable(name)
        return self._differentiable[name]

    @uninterruptible
    def _find_differentiable(self, name: str) -> list[int]:
        types = map(self._derived.normal, signature_of(self.symbols.function(name)).inputs)
        return [at for at, type in enumerate(types) if self._derived.is_differentiable(type)]

    @cached_property
    def _is_cacheable(self) -> bool:
        """Whether it uses no plug-in's ops, whose rules could change unseen by the cache."""
        return all(op.dialect_name() in (*DIALECTS, "fn") for op in walk(self.module))

    def caller(self, recipe: _Recipe) -> Caller:
        if recipe not in self._callers:
            with compiling:
                if recipe not in self._callers:
                    key = "loaded", self.path, self.text, recipe[:4]
                    compile = partial(self._compile, recipe)
                    plan, library, name = cached(key, compile) if self._is_cacheable else compile()
                    for each in filter(None, [plan, plan.resumed]):
                        name_results(each.result, self.declarations)
                    for struct in _gradient_structs(recipe, plan):
                        struct.exact = True
                    self._callers[recipe] = Caller(plan, library, name, recipe.restores, RETRIED)
        return self._callers[recipe]

    def revise(self, recipe: _Recipe, disproved: frozenset[str]) -> Caller:
        """From now on, answer `recipe` with code that does not make these guesses."""
        self._disproved[recipe] |= disproved
        guesses = tuple(sorted({*recipe.disproved, *self._disproved[recipe]}))
        self._callers[recipe] = self.caller(recipe._replace(disproved=guesses))
        return self._callers[recipe]

    @with_deep_stack
    def derive(self, recipe: _Recipe) -> tuple[ModuleOp, str]:
        """A module whose one public function is the recipe's, and that function's name."""
        module, name = self.module.clone(), recipe.name
        inner: Transform | None = None
        for transform, rules in recipe.steps:
            if transform.kind == "checkpoint":
                find_entry(module, name).attributes[ad.CHECKPOINT] = UnitAttr()
            elif transform.kind == "rule":
                jvp, vjp = (SymbolRefAttr(rule) if rule else None for rule in rules)
                rule = Symbols(module).add(ad.RuleOp(SymbolRefAttr(name), jvp, vjp))
                rule.location = find_entry(module, name).location
            elif transform.kind == "preview":
                name = value_entry(module, name)
            elif transform.kind == "constant":
                name = constant_entry(module, name)
            else:
                if inner is not None and inner.flat:
                    raise UsageError(_FLAT_COMES_LAST)
                for stage in transform.stages:
                    if inner is not None:
                        _return_arranged(Symbols(module), name, inner)
                    kind, inner = _ENTRY_KINDS[stage.kind, stage.mode], stage
                    name = add_entry(module, name, kind, stage.entries, stage.has_aux)
                inner = transform
        keep_only(module, [name])
        return module, name

    @with_deep_stack
    def _compile(self, recipe: _Recipe) -> tuple[Any, Any, str]:
        from .native import compile_entry  # The passes are slow to import.

        module, name = self.derive(recipe)
        if recipe.last_derivative is not None:
            discard_writes(module, name)
        options = recipe.fastmath, recipe.disproved, bool(recipe.restores)
        library, name, written = compile_entry(module, name, *options, checks_values=True)
        names = self.names(recipe)
        if (last := recipe.last_derivative) and last.kind in ("jvp", "vjp", "joins", "hashes"):
            names += ["seed"] if last.kind == "vjp" else [f"tangents[{at}]" for at in last.entries]
        plan = plain_plan(module, name, names).narrowed(written)
        if last and last.kind == "pullback":
            plan = pausing_plan(module, plan)
        return plan.guarding(READ_ONLY in recipe.disproved), library, name


class _Declared:
    """A function as its file declares it. It lends a name and a signature to its wrappers."""

    def __init__(self, source: _Source, name: str) -> None:
        self.source, self.recipe = source, _Recipe(name)
        self.__name__ = self.__qualname__ = name
        self.__doc__ = f"@{name} : {signature_of(source.symbols.function(name))}, of {source.path}"
        names = [name.replace(".", "_") for name in source.names(self.recipe)]
        names = [name + "_" * keyword.iskeyword(name) for name in names]
        if len(set(names)) < len(names) or not all(map(str.isidentifier, names)):
            names = [f"arg{position}" for position in range(len(names))]
        kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
        self.__signature__ = inspect.Signature([inspect.Parameter(name, kind) for name in names])


class LoadedFunction(IrFunction):
    """A function of a loaded module, under any transforms."""

    def __init__(self, wrapped: Wrapped) -> None:
        super().__init__(wrapped)
        transform, function, rules, fastmath = wrapped
        self.source: _Source = function.source
        name, steps, _, _, restores = function.recipe
        if (kind := transform.kind) != "jit":
            steps += ((transform, tuple(rule and self._rule_name(rule) for rule in rules)),)
        if kind not in ("jit", "checkpoint", "rule"):
            restores = Restores.EVERYTHING if kind == "preview" else Restores.FLOAT_HOLDERS
        self.recipe = _Recipe(name, steps, fastmath, (), restores)
        self._last_derivative = self.recipe.last_derivative

    @cached_property
    def _caller(self) -> Caller:
        return self.source.caller(self.recipe)

    @cached_property
    def _searching(self) -> "LoadedFunction":
        """The same function, with the checks of `find_nans`."""
        twin = LoadedFunction(self.__tanoak__)
        twin.recipe = twin.recipe._replace(disproved=(FINDS_NANS,))
        return twin

    @cached_property
    def _structs(self) -> list[Struct]:
        return _gradient_structs(self.recipe, self._caller.plan)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if nan_search.options and not self.recipe.disproved:
            return self._searching(*args, **kwargs)
        caller = self._caller
        if kwargs or len(args) != len(caller.plan.parameters.names):
            args = self.bind(args, kwargs)
        try:
            results = caller.call(args)
        except Misfit as misfit:
            raise UsageError(str(misfit)) from None
        except (RuntimeError, ReadOnly) as error:
            results = self._retry(args, error)
        if self._last_derivative is not None:
            if self._structs and any(map(_HAS_MET_OTHER_ORDER, self._structs)):
                self._order_keys(self._last_derivative, args, results)
            if self._last_derivative.flat:
                return self._matrix(self._last_derivative, args, results)
            return _arrange(self._last_derivative, results)
        return results[0] if len(results) == 1 else results or None

    def pull_back(self, args: tuple[Any, ...], may_change: bool) -> tuple[Any, Pullback]:
        paused = self.start(self.bind(args, {}))
        kept = snapshot(paused.arguments) if may_change else paused.arguments
        return paused.value, Pullback(_Sweeps(self, kept), paused)

    def start(self, args: tuple[Any, ...], printed: int = 0) -> Any:
        """The entry's own results, or its pause. It skips the first `printed` prints."""
        try:
            return self._caller.call(args, printed)
        except Misfit as misfit:
            raise UsageError(str(misfit)) from None
        except (RuntimeError, ReadOnly) as error:
            return self._retry(args, error, printed)

    def _revise(self, disproved: frozenset[str]) -> None:
        self._caller = self.source.revise(self.recipe, disproved)
        vars(self).pop("_structs", None)

    def _retry(self, args: tuple[Any, ...], error: Exception, printed: int = 0) -> Any:
        """Call again without each guess that fails. Any other error is raised."""
        while disproved := disproved_by(error):
            self._revise(disproved)
            try:
                return self._caller.call(args, getattr(error, "printed", printed))
            except Misfit as misfit:
                raise UsageError(str(misfit)) from None
            except Exception as another:
                error = another
        raise error from error.__cause__

    def ir(self, /, *args: Any, **kwargs: Any) -> str:
        return with_deep_stack(print_module)(self.source.derive(self.recipe)[0])

    def differentiable(self) -> list[int]:
        return self.source.differentiable(self.recipe.name)

    def _matrix(self, last: Transform, args: tuple[Any, ...], jacobians: Sequence[Any]) -> Any:
        tangents, columns = self.zero_tangents(last, args)
        return self.in_order_of_keys(matrix_of(jacobians, tangents), args, columns)

    def in_order_of_keys(self, matrix: Any, args: tuple[Any, ...], columns: Any) -> Any:
        """The IR's numbers follow declarations, and those of `ravel` follow the arguments' keys."""
        matrix = matrix[:, columns]
        stages = [s for step, _ in self.recipe.steps if step.is_derivative for s in step.stages]
        if len(stages) == 2 and (inner := stages[0]).kind != "jacobian":
            is_same = inner.entries == stages[1].entries
            rows = columns if is_same else self.zero_tangents(inner, args)[1]
            first = int(inner.kind == "value_and_grad")
            if first + len(rows) == matrix.shape[0]:
                return matrix[np.r_[:first, first + rows]]
        return matrix

    def zero_tangents(
        self, transform: Transform, args: tuple[Any, ...]
    ) -> tuple[Sequence[Any], Any]:
        """A zero tangent for each `wrt` entry, and the order in which `ravel` takes its numbers."""
        wrt = transform.entries
        steps = (Transform("constant"), ()), (Transform("jacobian", wrt, mode="reverse"), ())
        tangents = self.source.caller(_Recipe(self.recipe.name, steps)).call(args)
        return tangents, positions(
            tangents, partial(self._order_keys, Transform("grad", wrt), args)
        )

    def _order_keys(self, last: Transform, args: Sequence[Any], results: Sequence[Any]) -> None:
        slopes = results[last.kind not in ("grad", "pullback") :]
        for written, slope in zip(last.entries, slopes, strict=False):
            entry = parse_entry(written, self.source.names(self.recipe))
            part = args[entry.parameter]
            for key in entry.keys:
                part = unpacked(part)
                if isinstance(part, dict) and isinstance(key, int):
                    key = list(self.source.declarations.fields(part) or part)[key]
                part = part[key]
            copy_key_order(part, slope)

    def bind(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, ...]:
        try:
            return inspect.signature(self).bind(*args, **kwargs).args
        except TypeError as error:
            raise UsageError(f"{self.recipe.name}{inspect.signature(self)}: {error}") from None

    def _rule_name(self, rule: Callable[..., Any]) -> str:
        if (
            not isinstance(rule, LoadedFunction)
            or rule.source is not self.source
            or rule.recipe.steps
        ):
            raise UsageError("the rule of a loaded function must be a function of the same file")
        return rule.recipe.name


class _Sweeps:
    """The sweeps of a loaded function's `pullback`, on a snapshot of its arguments."""

    def __init__(self, function: LoadedFunction, args: tuple[Any, ...]) -> None:
        self._function, self._args = function, args

    def again(self) -> Paused:
        return self._function.start(snapshot(self._args), printed=sys.maxsize)

    def resume(self, paused: Paused, seed: Any) -> tuple[Any, ...]:
        function, cotangents = self._function, paused.resume(seed)
        transform = function.__tanoak__.transform
        if any(map(_HAS_MET_OTHER_ORDER, function._structs)):
            function._order_keys(transform, self._args, cotangents)
        by_position = dict(zip(transform.entries, cotangents, strict=True))
        return tuple(map(by_position.get, range(len(self._args))))

    def revise(self, error: Exception) -> bool:
        if disproved := disproved_by(error):
            self._function._revise(disproved)
        return bool(disproved)


def _arrange(transform: Transform, results: Sequence[Any], *tuples: Callable[..., Any]) -> Any:
    """What a transformed function returns, given the flat results that `add_entry` lists."""
    if not transform.is_derivative:
        return tuple(results)
    first = int(transform.kind == "value_and_grad")
    derivatives = results[first : len(results) - transform.has_aux]
    return transform.arrange(results[0], derivatives, results[-1], *tuples)


def _return_arranged(symbols: Symbols, name: str, transform: Transform) -> None:
    """Make an entry return what Python sees of it, which a further derivative then follows."""
    entry = symbols.function(name)
    block, emit = entry.body.block, Emitter(entry.body.block, entry.location)
    assert block.last_op is not None
    results = list(block.last_op.operands)
    block.erase_op(block.last_op)

    def pack(parts: Values) -> SSAValue:
        return emit.make(agg.tuple_of(part.type for part in parts), parts)

    def unpack(whole: SSAValue) -> Values:
        return [emit.get(symbols, whole, at) for at in range(len(symbols.fields(whole.type)))]

    emit.return_([_arrange(transform, results, pack, unpack)])
    entry.update_function_type()


class LoadedModule:
    """A file's functions and nested modules, as attributes. `module["a::b.c"]` takes any name."""

    def __init__(self, source: _Source, prefix: str = "") -> None:
        self.__source, self.__prefix = source, prefix

    def __reduce__(self) -> tuple[Any, ...]:
        return LoadedModule, (self.__source, self.__prefix)

    def __repr__(self) -> str:
        return ".".join([f"load({self.__source.path!r})", *self.__prefix.split("::")[:-1]])

    def __call__(self, value: Any) -> Any:
        """A copy of a plain value, whose declarations `zero`, `move` and `ravel` can follow."""
        self.__source.declarations.attach_to(copy := snapshot(unpacked(value)))
        return copy

    def __dir__(self) -> list[str]:
        prefix = self.__prefix
        names = (function.sym_name.data for function in self.__source.symbols.functions())
        return sorted({n[len(prefix) :].split("::")[0] for n in names if n.startswith(prefix)})

    def __getattr__(self, name: str) -> Any:
        if name not in dir(self):
            hint = did_you_mean(name, dir(self))
            raise AttributeError(
                f"{self.__source.path} has no function '{self.__prefix}{name}'{hint}"
            )
        return vars(self).setdefault(name, self[name])

    def __getitem__(self, path: str) -> Any:
        source, name = self.__source, self.__prefix + flat_name(path)
        if any(each.sym_name.data.startswith(f"{name}::") for each in source.symbols.functions()):
            return LoadedModule(source, f"{name}::")
        name = find_entry(source.module, name).sym_name.data
        return LoadedFunction(Wrapped(Transform("jit"), _Declared(source, name)))


def load(path: str | PathLike[str]) -> LoadedModule:
    """An IR file's functions, as attributes. Each is compiled at its first call.

    They take and return numbers, strings, lists for tuples, dicts for structs, `{"Cons": [...]}`
    for algebraic data, and NumPy arrays for tensors and memrefs of numbers.
    """
    name = fspath(path)
    return LoadedModule(_Source(name, decode_source(Path(name).read_bytes(), name), name))
