"""xDSL's canonicalization, with patterns for structs, data types and closures."""

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, UnknownLoc
from xdsl.ir import Operation, OpResult, Region, SSAValue
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import (
    GreedyRewritePatternApplier,
    PatternRewriterListener,
    PatternRewriteWalker,
)
from xdsl.transforms.canonicalize import CanonicalizationRewritePattern
from xdsl.transforms.dead_code_elimination import region_dce

from ....diagnostics import with_deep_stack
from .aggregates import GetOfMake, GetOfWith, WithOfMake, WithOfWith
from .closures import ApplyOfLambda, ApplyOfRef
from .fields import Fields
from .matches import MatchOfKnown, SwitchOfMake


@dataclass(frozen=True)
class Canonicalize(ModulePass):
    """Folds reads, updates, matches and applications of values that were just made.

    It runs xDSL's canonicalization patterns too. What is read from a `nodiff` field passes through
    `ad.stop_gradient`. Imports and nested modules stay, and the pass may be nested in a pipeline.
    """

    name = "canonicalize"
    is_local = True

    @with_deep_stack
    def apply(self, ctx: Context, op: ModuleOp) -> None:
        canonicalize(ctx, Fields(ctx, op), op.body)


def canonicalize(context: Context, fields: Fields, region: Region) -> None:
    patterns = [
        GetOfMake(fields),
        GetOfWith(fields),
        WithOfMake(fields),
        WithOfWith(),
        SwitchOfMake(fields),
        MatchOfKnown(fields),
        ApplyOfRef(),
        ApplyOfLambda(),
        CanonicalizationRewritePattern(),
    ]
    applier = GreedyRewritePatternApplier(patterns, context, folding_enabled=True)
    listener = PatternRewriterListener(operation_replacement_handler=[_keep_location])
    walker = PatternRewriteWalker(applier, post_walk_func=region_dce, listener=listener)
    walker.rewrite_region(region)


def _keep_location(op: Operation, results: Sequence[SSAValue | None]) -> None:
    for new in (each.op for each in results if isinstance(each, OpResult)):
        if isinstance(new.location, UnknownLoc):
            new.location = op.location
