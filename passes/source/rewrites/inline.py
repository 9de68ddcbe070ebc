"""Inlines calls and applications in source IR, callees first."""

from dataclasses import dataclass, field

from xdsl.context import Context
from xdsl.dialects import func
from xdsl.dialects.builtin import CallSiteLoc, ModuleOp, UnknownLoc
from xdsl.ir import Operation
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import (
    GreedyRewritePatternApplier,
    PatternRewriter,
    PatternRewriteWalker,
    RewritePattern,
    op_type_rewrite_pattern,
)

from ....diagnostics import with_deep_stack
from ....dialects import ad, fn
from ....dialects.symbols import Symbols, is_private
from ....dialects.walking import symbols_named_by, walk
from ...analysis.components import components
from ...support.pruning import ruled_function
from ...support.type_arguments import infer
from ..derive_types import DerivedTypes
from ..monomorphize.copies import specialized
from ..monomorphize.dropped import has_match_that_may_lose_members
from .canonicalize import canonicalize
from .edits import origin, replace_by_body
from .fields import Fields
from .symbol_dce import remove_unused

_KEEPING = ad.CHECKPOINT, "no_inline"


@dataclass(frozen=True)
class Inline(ModulePass):
    """Replaces calls, and applications of known lambdas, by their bodies, and canonicalizes.

    A function stays a call if it is recursive, has an `ad.rule` or more than `max-ops` ops, or if
    it or the call is marked `ad.checkpoint` or `no_inline`. Unused private functions are removed.
    Imports are linked and nested modules flattened first, so that a body means the same anywhere.
    """

    name = "inline"
    needs = ("link-prelude", "type-check", "flatten-modules")
    specializes = True

    max_ops: int = 500
    max_iterations: int = 4

    @with_deep_stack
    def apply(self, ctx: Context, op: ModuleOp) -> None:
        symbols, fields = Symbols(op), Fields(ctx, op)
        calls = InlineCall(symbols, fields.derived)
        patterns = GreedyRewritePatternApplier(
            [calls, InlineApply(self.max_ops)], dce_enabled=False
        )
        walker = PatternRewriteWalker(patterns, apply_recursively=False)
        ruled = {symbols.lookup(name) for each in op.ops if (name := ruled_function(each))}

        def named_in(function: func.FuncOp) -> list[func.FuncOp]:
            named = (
                symbols.lookup(name) for each in walk(function) for name in symbols_named_by(each)
            )
            return [each for each in named if isinstance(each, func.FuncOp)]

        for group in components(symbols.functions(), named_in):
            for function in (each for each in group if not each.is_declaration):
                for done in range(self.max_iterations):  # Folding may reveal calls without end.
                    if not walker.rewrite_region(function.body) and done:
                        break
                    canonicalize(ctx, fields, function.body)
                is_recursive = len(group) > 1 or function in named_in(function)
                if not (is_recursive or function in ruled) and _may_copy(function, self.max_ops):
                    calls.callees.add(function)
        remove_unused(op, lambda each: isinstance(each, func.FuncOp) and is_private(each))


@dataclass
class InlineCall(RewritePattern):
    """call @f(x) is the body of @f, at the type arguments of the call"""

    symbols: Symbols
    derived: DerivedTypes
    callees: set[func.FuncOp] = field(default_factory=set)

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: func.CallOp | fn.CallOp, rewriter: PatternRewriter) -> None:
        callee = self.symbols.function(op.callee)
        if callee not in self.callees or _is_marked(op):
            return
        declared = [*callee.function_type.inputs, *callee.function_type.outputs]
        bindings = infer(declared, [*op.operand_types, *op.result_types], self.derived.spelling)
        copy = specialized(callee, bindings, self.derived) if bindings else callee.clone()
        for each in copy.body.walk() if not isinstance(op.location, UnknownLoc) else ():
            each.location = CallSiteLoc(each.location, op.location)
        replace_by_body(rewriter, op, copy.body, op.operands)


@dataclass
class InlineApply(RewritePattern):
    """apply(lambda, x) is a copy of the lambda's body"""

    max_ops: int

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: fn.ApplyOp, rewriter: PatternRewriter) -> None:
        function = origin(op.closure)
        if not isinstance(function, fn.LambdaOp) or _is_marked(op):
            return
        if _may_copy(function, self.max_ops):
            replace_by_body(rewriter, op, function.body.clone(), op.arguments)


def _may_copy(function: Operation, max_ops: int) -> bool:
    is_small = sum(1 for _ in walk(function)) <= max_ops
    return is_small and not (_is_marked(function) or has_match_that_may_lose_members(function))


def _is_marked(op: Operation) -> bool:
    """A call may also carry what one pass has to tell another."""
    is_call = not op.regions
    return any(
        key in _KEEPING or (is_call and key.startswith(("ad.", "core.")))
        for key in op.attributes | op.properties
    )
