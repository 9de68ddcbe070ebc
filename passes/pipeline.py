"""The pipeline, as data: every pass by name, and the groups in which they run."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from importlib import import_module

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass
from xdsl.utils.arg_spec import ArgSpec

from ..diagnostics import with_deep_stack
from ..dialects import ad, core
from ..dialects.text import new_context
from ..dialects.walking import walk
from .manager import Group, IfChanged, PassManager, Step, When, While
from .source import legalize
from .source.foreign import has_foreign_types

_MODULES = {
    "link-prelude": "source.link_prelude",
    "type-check": "source.type_check",
    "flatten-modules": "source.flatten_modules",
    "canonicalize": "source.rewrites.canonicalize",
    "inline": "source.rewrites.inline",
    "symbol-dce": "source.rewrites.symbol_dce",
    "lower-foreign-types": "source.foreign.types",
    "link-runner": "source.legalize.runner",
    "raise-llvm": "source.legalize.llvm",
    "convert-index-to-arith": "source.legalize.index",
    "convert-vector-to-tensor": "source.legalize.vector",
    "convert-indirect-calls": "source.legalize.indirect_calls",
    "expand-atomics": "source.legalize.atomics",
    "link-libm": "source.legalize.libm",
    "pass-globals": "source.legalize.globals",
    "legalize": "pipeline",
    "drop-idle-rules": "support.pruning",
    "outline-foreign-ops": "source.foreign.rules",
    "lower-match": "source.lower_match",
    "monomorphize": "source.monomorphize",
    "defunctionalize": "source.defunctionalize",
    "derive-types": "source.derive_types",
    "expand-vmap": "source.expand_vmap",
    "expand-requests": "source.expand_requests",
    "structure-control-flow": "source.structure_control_flow",
    "inline-tensor-functions": "array.inlining",
    "raise-contractions": "array.raising",
    "order-contractions": "array.ordering",
    "pack-contractions": "array.packing",
    "fuse-elementwise": "array.fusion",
    "lower-to-core": "lower_to_core",
    "simplify": "optimize.simplify",
    "transform-loops": "optimize.loops",
    "guard-writes": "export.guard_writes",
    "approximate-partials": "differentiate.partials",
    "find-nans": "differentiate.nans",
    "guard-derivatives": "differentiate.speculation",
    "lower-ops-without-rules": "differentiate.rounds",
    "choose-checkpoints": "differentiate.long_loops",
    "checkpoint-loops": "differentiate.checkpoints",
    "answer-writes": "differentiate.rounds",
    "mark-unvaried-calls": "differentiate.dependences",
    "choose-kink-sides": "differentiate.sides",
    "share-kink-sides": "differentiate.shared_sides",
    "smooth-zeros": "differentiate.rounds",
    "promote-accumulators": "optimize.loops",
    "batch-calls": "optimize.forests",
    "differentiate-round": "differentiate.rounds",
    "label-nans": "differentiate.nans",
    "trace-dependences": "differentiate.traces",
    "finish-derivatives": "differentiate.rounds",
    "relax-products": "differentiate.speculation",
    "lower-foreign-ops": "lower_to_core.foreign",
    "reject-foreign-ops": "lower_to_core.foreign",
    "interchange-column-sums": "optimize.loops.column_sums",
    "interchange-reductions": "optimize.loops.interchange",
    "parallelize": "optimize.parallelize",
    "finish-loops": "optimize.loops",
    "batch-seeds": "optimize.batching",
    "unswitch-broadcasts": "optimize.loops.broadcasts",
    "promote-fixed-sums": "optimize.loops.fixed_sums",
    "split-shifted-sums": "optimize.loops.shifted_sums",
    "gather-scatters": "optimize.loops",
    "distribute-loops": "optimize.loops.distribution",
    "sink-allocations": "optimize.loops.allocations",
    "mark-commits": "export.commits",
    "auto-parallelize": "optimize.parallelize.automatic",
    "place-refcounts": "export.place_refcounts",
    "differentiate": "pipeline",
    "optimize-loops": "pipeline",
    "lower-to-native": "pipeline",
    "lower-to-upstream": "export.lower_to_upstream",
}
"""Where each pass is defined. Running one may make work for those below it, but not above."""

NAMES = tuple(_MODULES)

CHECKED = ("link-prelude", "type-check", "flatten-modules", "legalize")
"""From any module to one that is well typed, in few dialects, with its declarations at the top."""

FIRST_ORDER = (*CHECKED, "outline-foreign-ops", "lower-match", "monomorphize", "defunctionalize")
"""From any module to one with no matches, type variables or closures."""

STRUCTURED = ("derive-types", "expand-vmap", "expand-requests", "structure-control-flow")
"""From there to one with no derived types, and functions of one block."""


CONTRACTIONS = ("raise-contractions", "order-contractions", "pack-contractions")
"""These leave matrix products in place of other sums of products."""


def _has_linalg(module: ModuleOp) -> bool:
    return any(op.name == "linalg.yield" for op in walk(module))


TO_CORE = (
    *STRUCTURED,
    "inline-tensor-functions",
    When(_has_linalg, CONTRACTIONS),
    "fuse-elementwise",
    "lower-to-core",
)
"""From a first-order module to core form."""

_OPTIMIZE = ("simplify", "transform-loops")

_REQUESTS = (ad.RequestOp, ad.ZeroOp, ad.MoveOp, core.SweepOp, core.WritesOp)


def asks_for_derivatives(module: ModuleOp) -> bool:
    return core.ROUNDS in module.attributes or any(isinstance(op, _REQUESTS) for op in walk(module))


def has_tape(module: ModuleOp) -> bool:
    return any(isinstance(op, core.NewTapeOp) for op in walk(module))


def _has_sweeps(module: ModuleOp) -> bool:
    return any(isinstance(op, core.ForwardOp | core.ReverseOp) for op in walk(module))


def _has_traces(module: ModuleOp) -> bool:
    return any(isinstance(op, core.TraceOp) for op in walk(module))


def _traces_nans(module: ModuleOp) -> bool:
    return core.NAN_SITES in module.attributes


def _has_products(module: ModuleOp) -> bool:
    return any(isinstance(op, core.MatmulOp) for op in walk(module))


def _has_seed_loops(module: ModuleOp) -> bool:
    return any(core.SEEDS in op.attributes for op in walk(module))


def _batch(fault: str, on_copies: bool, optimize: Sequence[Step]) -> Step:
    options = ArgSpec("batch-calls", {"fault": (fault,), "on_copies": (on_copies,)})
    return When(_has_products, [IfChanged(options, optimize)])


class _Pipeline(Group):
    def apply(self, ctx: Context, op: ModuleOp) -> None:
        run_passes(op, [self], ctx)


@dataclass(frozen=True)
class Legalize(_Pipeline):
    """Rewrites the ops and types that no later pass knows, with the passes that a module needs."""

    name = "legalize"
    needs = ("link-prelude", "flatten-modules")

    def steps(self) -> Sequence[Step]:
        conversions = [
            "raise-llvm",
            "convert-index-to-arith",
            "convert-vector-to-tensor",
            "convert-indirect-calls",
            "expand-atomics",
        ]
        return [
            When(has_foreign_types, ["lower-foreign-types"]),
            When(legalize.declares_runner_function, ["link-runner"]),
            When(legalize.needs_conversions, conversions),
            When(legalize.declares_float_function, ["link-libm"]),
            When(legalize.has_mutable_global, ["pass-globals"]),
        ]


@dataclass(frozen=True)
class LowerToNative(_Pipeline):
    """Runs every pass up to the core form from which LLVM is written.

    With `on-nan`, derivatives multiply with no test for zero, which is faster. If one comes out
    NaN, the program stops with a fault of that kind, and should be compiled again without it.
    `fast-math` adds `approximate-partials`, and `guard-writes` adds the pass of that name.
    `drop-rules` adds `drop-idle-rules`, at the start and after each round of differentiation.
    `on-copies` says that the caller undoes the writes of a call that it must make again.
    `checkpoint-rank` is passed on to `differentiate`. `find-nans` adds the pass of that name, for
    `all` or only for `derivatives`. `on-batch` is the `fault` of `batch-calls`.
    """

    name = "lower-to-native"

    on_nan: str = ""
    fast_math: bool = False
    guard_writes: bool = False
    drop_rules: bool = False
    on_copies: bool = False
    checkpoint_rank: int = 0
    find_nans: str = ""
    on_batch: str = ""

    def steps(self) -> Sequence[Step]:
        find_nans = ArgSpec("find-nans", {"values": (self.find_nans == "all",)})
        # Batches take more memory, and would find a later lane's NaN before an earlier one's.
        batches = not (self.checkpoint_rank or self.find_nans)
        rounds = Differentiate(
            True, self.drop_rules, self.checkpoint_rank, batches, self.on_batch, self.on_copies
        )
        differentiate: list[Step] = [rounds]
        if self.on_nan:
            guard = ArgSpec(
                "guard-derivatives", {"fault": (self.on_nan,), "on_copies": (self.on_copies,)}
            )
            differentiate = [guard, *differentiate, "relax-products"]
        return [
            *["drop-idle-rules"] * self.drop_rules,
            *FIRST_ORDER,
            *TO_CORE,
            *["guard-writes"] * self.guard_writes,
            *["approximate-partials"] * self.fast_math,
            *[find_nans] * bool(self.find_nans),
            When(
                asks_for_derivatives,
                [*differentiate, IfChanged("lower-foreign-ops", _OPTIMIZE)],
                otherwise=["lower-foreign-ops", *_OPTIMIZE],
            ),
            "reject-foreign-ops",
            *[_batch(self.on_batch, self.on_copies, _OPTIMIZE)] * batches,
            "interchange-column-sums",
            "interchange-reductions",
            "parallelize",
            "finish-loops",
            When(_has_seed_loops, ["batch-seeds"]),
            "unswitch-broadcasts",
            "promote-fixed-sums",
            "split-shifted-sums",
            "gather-scatters",
            "distribute-loops",
            "sink-allocations",
            When(has_tape, [ArgSpec("mark-commits", {"on_copies": (self.on_copies,)})]),
            "auto-parallelize",
            "place-refcounts",
        ]


@dataclass(frozen=True)
class Differentiate(_Pipeline):
    """Replaces every `ad` op that asks for a derivative by calls to functions that compute it.

    It runs `differentiate-round` once per level of nesting, with `simplify` before and after, and
    with `loops` also `transform-loops`. A module that asks for no derivative is left as it is.
    With `drop-rules`, `drop-idle-rules` follows each round.
    With a `checkpoint-rank`, `choose-checkpoints` picks loops to checkpoint.
    With `batches`, `batch-calls` precedes each round, and is given `on-batch` and `on-copies`.
    """

    name = "differentiate"
    needs = (When(asks_for_derivatives, ["lower-to-core"]),)

    loops: bool = False
    drop_rules: bool = False
    checkpoint_rank: int = 0
    batches: bool = False
    on_batch: str = ""
    on_copies: bool = False

    def steps(self) -> Sequence[Step]:
        optimize = _OPTIMIZE if self.loops else ["simplify"]
        label = When(_traces_nans, ["label-nans"])
        drop = ["drop-idle-rules"] * self.drop_rules
        round = ["differentiate-round", label, *drop]
        batch = [_batch(self.on_batch, self.on_copies, optimize)] * self.batches
        choose = ArgSpec("choose-checkpoints", {"rank": (self.checkpoint_rank,)})
        steps = [
            "lower-ops-without-rules",
            "checkpoint-loops",
            *optimize,
            IfChanged("answer-writes", optimize),
            *([choose, "checkpoint-loops", "simplify"] if self.checkpoint_rank else []),
            "mark-unvaried-calls",
            "choose-kink-sides",
            "share-kink-sides",
            IfChanged("smooth-zeros", optimize),
            *["promote-accumulators"] * self.loops,
            While(_has_sweeps, [*batch, *round, "lower-ops-without-rules", *optimize]),
            When(_has_traces, ["trace-dependences", *drop, *optimize]),
            "finish-derivatives",
        ]
        return [When(asks_for_derivatives, steps)]


@dataclass(frozen=True)
class OptimizeLoops(_Pipeline):
    """Runs `simplify`, `transform-loops` and `finish-loops`."""

    name = "optimize-loops"

    def steps(self) -> Sequence[Step]:
        return [*_OPTIMIZE, "finish-loops"]


@cache
def pass_class(name: str) -> type[ModulePass]:
    """A pass by its name. Its module is imported on first use."""
    members = vars(import_module(f".{_MODULES[name]}", __package__)).values()
    classes = (each for each in members if isinstance(each, type) and issubclass(each, ModulePass))
    return next(each for each in classes if getattr(each, "name", None) == name)


def all_passes() -> dict[str, Callable[[], type[ModulePass]]]:
    return {name: partial(pass_class, name) for name in NAMES}


def pass_manager(
    module: ModuleOp, context: Context, verifies: bool = False, assumed: Collection[str] = ()
) -> PassManager:
    return PassManager(module, context, all_passes(), verifies, assumed)


@with_deep_stack
def run_passes(module: ModuleOp, steps: Iterable[Step], context: Context | None = None) -> None:
    """Run passes in place, each after any prerequisites that are missing."""
    pass_manager(module, context or new_context()).run(steps)
