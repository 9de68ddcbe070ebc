"""Folds reads and updates of a struct or tuple whose fields are at hand."""

from dataclasses import dataclass

from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern

from ....dialects import agg
from .edits import origin, read_back
from .fields import Fields


@dataclass
class GetOfMake(RewritePattern):
    """get(make(a, b), 1) is b"""

    fields: Fields

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: agg.GetOp, rewriter: PatternRewriter) -> None:
        make = origin(op.aggregate)
        if isinstance(make, agg.MakeOp) and (field := self.fields.find(op.aggregate, op.key)):
            value = make.fields[field.position]
            rewriter.replace(op, (), [read_back(op, value, field.stops, op.result.type)])


@dataclass
class GetOfWith(RewritePattern):
    """get(with(s, 0, a), 0) is a, and get(with(s, 0, a), 1) is get(s, 1)"""

    fields: Fields

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: agg.GetOp, rewriter: PatternRewriter) -> None:
        if not isinstance(update := origin(op.aggregate), agg.WithOp):
            return
        read, written = (self.fields.find(op.aggregate, each.key) for each in (op, update))
        if read and read == written:
            rewriter.replace(op, (), [read_back(op, update.value, read.stops, op.result.type)])
        elif read or written:
            rewriter.replace(op, agg.GetOp(update.aggregate, op.key, op.result.type))


@dataclass
class WithOfMake(RewritePattern):
    """with(make(a, b), 1, c) is make(a, c)"""

    fields: Fields

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: agg.WithOp, rewriter: PatternRewriter) -> None:
        make = origin(op.aggregate)
        if isinstance(make, agg.MakeOp) and (field := self.fields.find(op.aggregate, op.key)):
            values = list(make.fields)
            values[field.position] = op.value
            rewriter.replace(op, agg.MakeOp(values, op.result.type))


class WithOfWith(RewritePattern):
    """with(with(s, 0, a), 0, b) is with(s, 0, b)"""

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: agg.WithOp, rewriter: PatternRewriter) -> None:
        if isinstance(earlier := op.aggregate.owner, agg.WithOp) and earlier.key == op.key:
            rewriter.replace(op, agg.WithOp(earlier.aggregate, op.key, op.value))
