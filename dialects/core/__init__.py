"""Core form: the low-level dialect that differentiation and the back ends work on.

In core form every value is one machine word: a float, an integer, or a counted pointer. A
`!core.ref` points to an *object*: a tag and a row of elements, each with the slots of a *layout*.
An array is an object of many elements, and a boxed constructor is an object of one. Nothing here
checks bounds; `lower-to-core` emits each check as a `core.check`.

The *twin* of an object holds its derivative. It has the same tag and length, and the object's
layout less the `const` slots. It is the tangent in forward mode and the shadow in reverse mode.
"""

from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Dialect

from .effects import Arithmetic, Effect, Effects, affected, effects_of, has_only, is_arithmetic
from .externals import (
    CALLS_OUT,
    CallOutOp,
    Convention,
    External,
    ExternalCallOp,
    Parameter,
    Passing,
    PureCallOutOp,
    ScalarCallOutOp,
)
from .graphs import AccumulateOp, CloneOp, MagnitudeOp, NumericOp, ReachesOp, SharedZerosOp, ZerosOp
from .groups import BeginGroupOp, EndGroupOp
from .joins import HASH_FACTORS, NARROW_SHIFT, JoinIntoOp, JoinOp, TakeJoinsOp
from .lanes import LANEWISE, LaneOp, LanewiseOp, SplatOp, WithLaneOp
from .layout import (
    LANES,
    LanesType,
    Layout,
    RefType,
    Role,
    Slot,
    TapeType,
    index,
    is_float,
    is_pointer,
    lane_type,
    ref,
    tape,
)
from .lifetimes import KeepOp, NewTapeOp, PopOp, PushOp, ReleaseOp, RetainOp
from .numbers import (
    FLOAT_FUNCTIONS,
    SCALES,
    CheckOp,
    FitsOp,
    FlushOp,
    MatmulOp,
    Matrix,
    RoundOp,
    ScaleOp,
    StraightThroughOp,
    ThreadsOp,
    TrackedScaleOp,
    WorkshareOp,
    literal_message,
)
from .objects import (
    AccessOp,
    AddressOp,
    AllocOp,
    ConstantOp,
    FreezeOp,
    LengthOp,
    LoadOp,
    NullOp,
    PeekOp,
    RecordOp,
    SameOp,
    StoreOp,
    TagOp,
    ThawOp,
    WriteableOp,
)
from .output import PrintOp, UnsupportedOp
from .pausing import PauseOp
from .requests import ForwardOp, ReverseOp, RuleOp, SweepOp, TraceOp, WritesOp
from .strings import AppendOp

__all__ = [
    "AUTOMATIC",
    "BATCHING_DONE",
    "CALLS_OUT",
    "COLD",
    "COMMITS",
    "COPIED",
    "CYCLES",
    "DEFERRED",
    "EXACT",
    "FEWEST_SEEDS",
    "FEW_ROWS",
    "FLOAT_FUNCTIONS",
    "FUSED",
    "HASH_FACTORS",
    "INDEPENDENT",
    "IN_BOUNDS",
    "IN_LANES",
    "IN_ORDER",
    "LANES",
    "LANEWISE",
    "LARGE_MATRICES",
    "MAYBE_PARALLEL",
    "NAN_SITES",
    "NARROW_SHIFT",
    "NESTED",
    "NEXT_RANK",
    "PACKED",
    "PARALLEL",
    "READ_ONLY",
    "READ_ONLY_TAG",
    "ROUNDS",
    "SCALES",
    "SEEDS",
    "SIGNATURE",
    "SIGNED_ZEROS",
    "SPECULATIVE",
    "STRUCTURAL",
    "TRACED",
    "TRACKED_SUM",
    "UNINITIALIZED",
    "UNREAD",
    "UNVARIED",
    "VANISHING",
    "AccessOp",
    "AccumulateOp",
    "AddressOp",
    "AllocOp",
    "AppendOp",
    "Arithmetic",
    "BeginGroupOp",
    "CallOutOp",
    "CheckOp",
    "CloneOp",
    "ConstantOp",
    "Convention",
    "Core",
    "Effect",
    "Effects",
    "EndGroupOp",
    "External",
    "ExternalCallOp",
    "FitsOp",
    "FlushOp",
    "ForwardOp",
    "FreezeOp",
    "JoinIntoOp",
    "JoinOp",
    "KeepOp",
    "LaneOp",
    "LanesType",
    "LanewiseOp",
    "Layout",
    "LengthOp",
    "LoadOp",
    "MagnitudeOp",
    "MatmulOp",
    "Matrix",
    "NewTapeOp",
    "NullOp",
    "NumericOp",
    "Parameter",
    "Passing",
    "PauseOp",
    "PeekOp",
    "PopOp",
    "PrintOp",
    "PureCallOutOp",
    "PushOp",
    "ReachesOp",
    "RecordOp",
    "RefType",
    "ReleaseOp",
    "RetainOp",
    "ReverseOp",
    "Role",
    "RoundOp",
    "RuleOp",
    "SameOp",
    "ScalarCallOutOp",
    "ScaleOp",
    "SharedZerosOp",
    "Slot",
    "SplatOp",
    "StoreOp",
    "StraightThroughOp",
    "SweepOp",
    "TagOp",
    "TakeJoinsOp",
    "TapeType",
    "ThawOp",
    "ThreadsOp",
    "TraceOp",
    "TrackedScaleOp",
    "UnsupportedOp",
    "WithLaneOp",
    "WorkshareOp",
    "WriteableOp",
    "WritesOp",
    "ZerosOp",
    "affected",
    "effects_of",
    "has_only",
    "index",
    "is_arithmetic",
    "is_float",
    "is_pointer",
    "lane_type",
    "literal_message",
    "ref",
    "tape",
]

SIGNATURE = "core.signature"
"""On a function in core form that callers outside the module may use: its type before lowering."""

ROUNDS = "core.rounds"
"""On a module that is being differentiated: its number of ops before each round so far."""

NESTED = "core.nested"
"""On a module that is being differentiated, once a round has answered a nested request."""

SPECULATIVE = "core.speculative"
"""On a module whose derivatives are checked for NaN, so that they need not test for zeros."""

TRACED = "core.traced"
"""On a module with a trace to answer. Its branches must not become selects, which keep both."""

NAN_SITES = "core.nan_sites"
"""On a module whose NaN derivatives are traced: the locations that have labels so far."""

INDEPENDENT = "core.independent"
"""On an `scf.for` whose iterations may run in any order, with its carried sums regrouped."""

PARALLEL = "core.parallel"
"""On an independent `scf.for` whose iterations may run at once, on several threads."""

IN_ORDER = "core.in_order"
"""On a parallel loop of the source whose iterations must run one after another after all."""

MAYBE_PARALLEL = "core.maybe_parallel"
"""On an `scf.for` that should run on several threads if `parallelize` can prove that safe."""

SEEDS = "core.seeds"
"""On an `scf.for` over seeds, no iteration of which touches a slot that another writes."""

FEWEST_SEEDS = 3
"""A batch with fewer is slower than their own sweeps, which are vectorised along their arrays."""

LARGE_MATRICES = "core.large_matrices"
"""On a module whose first call passes a matrix that would repay batching."""

BATCHING_DONE = "core.batching_done"
"""On an op that `batch-calls` has dealt with, so that it batches nothing more inside."""

IN_LANES = "core.in_lanes"
"""On a `core.zeros` or a `core.shared_zeros` whose twins all have the layout `in_lanes`."""

IN_BOUNDS = "core.in_bounds"
"""On an access, a view, a new tensor or a `linalg` op whose indices and sizes need no check."""

UNINITIALIZED = "core.uninitialized"
"""On a `memref.alloc` whose elements are each written before they are read."""

FUSED = "core.fused"
"""On an op whose tensor is not stored: each element is computed where it is read."""

PACKED = "core.packed"
"""On a `linalg` copy that must be stored, though a view of its source would give the same."""

COLD = "core.cold"
"""On an `scf.for` that is seldom run, so that neither it nor its inner loops are worth tuning."""

COMMITS = "core.commits"
"""On an op that does what the caller cannot undo, so that a failed call must not be made again."""

AUTOMATIC = StringAttr("automatic")
"""The value of an `ad.checkpoint` that `choose-checkpoints` has placed."""

NEXT_RANK = "core.next_rank"
"""On a module: the least rank with which `choose-checkpoints` would have marked more loops."""

COPIED = "core.copied"
"""On a `core.keep` of memory that a sweep may write a copy of. A caller must pass that memory as if
it were written, so that arrays which overlap it are seen to."""

CYCLES = "core.cycles"
"""On a module whose stores may close cycles of objects, which the runtime should then collect. On a
struct, that its values may lie on one."""

UNREAD = "core.unread"
"""On a `ub.poison` that nothing reads, so that it need not be a valid value."""

UNVARIED = "core.unvaried"
"""On a call out of the program whose operands depend on the inputs of no derivative."""

FEW_ROWS = "core.few_rows"
"""On a `core.matmul` with a row per lane, of which there are often few."""

DEFERRED = "core.deferred"
"""On a `core.matmul` whose target is only added to until the next `core.flush`, so it may wait."""

EXACT = "core.exact"
"""On a float op that must round as written, even under fast math."""

SIGNED_ZEROS = "core.signed_zeros"
"""On a float op for which the sign of a zero matters, even under fast math."""

TRACKED_SUM = "core.tracked_sum"
"""On an `arith.addf` whose terms' zeros are as `core.scale_tracked` reads them: it is -0 if both
are zero and either is -0. Terms that cancel give +0 if it is "structural" and -0 if "vanishing"."""

STRUCTURAL, VANISHING = StringAttr("structural"), StringAttr("vanishing")

READ_ONLY_TAG = 1 << 30
"""The tag of an array that a caller passes and that must not be written."""

READ_ONLY = "assignment destination is read-only"
"""NumPy's message for a write to an array that is not `core.writeable`."""

Core = Dialect(
    "core",
    [
        AllocOp,
        RecordOp,
        ConstantOp,
        NullOp,
        TagOp,
        LengthOp,
        SameOp,
        AddressOp,
        WriteableOp,
        LoadOp,
        PeekOp,
        StoreOp,
        FreezeOp,
        ThawOp,
        AppendOp,
        ZerosOp,
        SharedZerosOp,
        CloneOp,
        AccumulateOp,
        NumericOp,
        MagnitudeOp,
        ReachesOp,
        JoinOp,
        JoinIntoOp,
        TakeJoinsOp,
        KeepOp,
        RetainOp,
        ReleaseOp,
        NewTapeOp,
        PushOp,
        PopOp,
        CheckOp,
        ScaleOp,
        TrackedScaleOp,
        RoundOp,
        StraightThroughOp,
        FitsOp,
        SplatOp,
        LaneOp,
        WithLaneOp,
        LanewiseOp,
        PrintOp,
        PauseOp,
        UnsupportedOp,
        MatmulOp,
        FlushOp,
        BeginGroupOp,
        EndGroupOp,
        ThreadsOp,
        WorkshareOp,
        CallOutOp,
        PureCallOutOp,
        ScalarCallOutOp,
        WritesOp,
        ForwardOp,
        ReverseOp,
        TraceOp,
        RuleOp,
    ],
    [RefType, TapeType, LanesType, Layout, External, Parameter],
)
