"""Folds the application of a closure that is at hand."""

from xdsl.dialects.builtin import StringAttr
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern

from ....dialects import ad, adt, fn
from .edits import origin, replace_by_body


class ApplyOfRef(RewritePattern):
    """apply(ref @f, x) is call @f(x), and apply(ref Some, x) is make Some(x)"""

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: fn.ApplyOp, rewriter: PatternRewriter) -> None:
        if not isinstance(ref := origin(op.closure), fn.RefOp):
            return
        if isinstance(ref.target, StringAttr):
            rewriter.replace(op, adt.MakeOp(ref.target.data, op.arguments, op.result_types[0]))
        else:
            call = fn.CallOp(ref.target, op.arguments, op.result_types)
            call.attributes |= op.attributes
            rewriter.replace(op, call)


class ApplyOfLambda(RewritePattern):
    """apply(lambda, x) is the lambda's body, if it has no other use. `inline` takes the others."""

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: fn.ApplyOp, rewriter: PatternRewriter) -> None:
        function = op.closure.owner
        if not (isinstance(function, fn.LambdaOp) and op.closure.has_one_use()):
            return
        if ad.CHECKPOINT not in op.attributes | function.attributes:
            replace_by_body(rewriter, op, function.body, op.arguments)
            rewriter.erase(function)
