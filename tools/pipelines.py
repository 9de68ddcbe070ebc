"""Parses and runs pass pipelines that are written as for `tanoak-opt -p`."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, Region
from xdsl.passes import ModulePass

from ..diagnostics import UsageError, with_deep_stack
from ..diagnostics.reports import Reports, reporting
from ..dialects.text import parse_module
from ..passes.pipeline import NAMES, pass_manager, run_passes
from .registry import Registry, instantiate
from .universe import PREFIX

_TOKEN = re.compile(
    r"""(?P<anchor> [^,(){\[]* ) \( | (?P<end> \) )
      | (?P<pass> (?: \{ (?: "(?:\\.|[^"\\])*" | [^}] )* \}? | \[ [^\]]* \]? | [^,()] )+ )""",
    re.VERBOSE,
)


@with_deep_stack
def run_pipeline(source: ModuleOp | str, *passes: str | ModulePass) -> ModuleOp:
    """Run passes on a module, in place, or on text. The input and each output are type-checked.

    A string names passes as `tanoak-opt -p` does: `"lower-match,lower-to-native{on-nan=Retry}"`.
    """
    registry = Registry()
    context = registry.context()
    module = parse_module(source, context=context) if isinstance(source, str) else source
    pass_manager(module, context, verifies=True).run(parse_passes(passes, registry))
    return module


def parse_passes(passes: Iterable[str | ModulePass], registry: Registry) -> list[ModulePass]:
    lists = (_parse(each, registry) if isinstance(each, str) else [each] for each in passes)
    return [each for listed in lists for each in listed]


def _parse(text: str, registry: Registry) -> Iterator[ModulePass]:
    """As in `a,b{option=value}`, or MLIR's `builtin.module(a, func.func(b))`."""
    anchors: list[str] = []
    for token in _TOKEN.finditer(text):
        if token["anchor"] is not None:
            anchors.append(token["anchor"].strip())
            if not re.fullmatch(r"any|\w+\.[\w.]+", anchors[-1]):
                raise UsageError(f"expected an op's name before '(', found '{anchors[-1]}'")
        elif token["end"]:
            if not anchors:
                raise UsageError(f"the pass pipeline '{text}' has a ')' too many")
            anchors.pop()
        else:
            path = anchors[1:] if anchors[:1] in (["builtin.module"], ["any"]) else anchors
            for each in instantiate("pass", token["pass"], registry.passes()):
                yield _Nested((*path,), each) if path else each
    if anchors:
        raise UsageError(f"the pass pipeline '{text}' lacks a ')'")


@dataclass(frozen=True)
class _Nested(ModulePass):
    """Runs a pass on the ops that a path of names leads to.

    xDSL's passes take a module. So this one gets the module around those ops, in which the regions
    of all other ops are empty meanwhile.
    """

    anchors: tuple[str, ...]
    inner: ModulePass

    def __post_init__(self) -> None:
        object.__setattr__(self, "name", self.inner.name)

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        chosen, others = [op], list[Operation]()
        for anchor in self.anchors:
            inner = [
                each
                for outer in chosen
                for region in outer.regions
                for block in region.blocks
                for each in block.ops
            ]
            chosen = [each for each in inner if anchor in (each.name, "any")]
            others += (each for each in inner if each.regions and anchor not in (each.name, "any"))
        # Linking, flattening and lowering would act on the emptied ops too.
        is_global = self.name.removeprefix(PREFIX) in NAMES or getattr(self.inner, "needs", ())
        if others and is_global and not getattr(self.inner, "is_local", False):
            nesting = "(".join(self.anchors)
            raise UsageError(f"'{self.name}' needs the whole module; move it out of '{nesting}('")
        with _emptied(others), reporting(Reports()):
            run_passes(op, [self.inner] if chosen else [], ctx)


@contextmanager
def _emptied(ops: Iterable[Operation]) -> Iterator[None]:
    stores = {region: Region() for op in ops for region in op.regions}
    for region, store in stores.items():
        region.move_blocks(store)
        if isinstance(region.parent, ModuleOp):
            region.add_block(Block())
    try:
        yield
    finally:
        for region, store in stores.items():
            for block in list(region.blocks):
                region.erase_block(block)
            store.move_blocks(region)
