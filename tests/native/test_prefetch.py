"""Only a function that walks a tree asks for memory ahead of it."""

import pytest
from running import module_of
from tanoak.backend.native import llvm_text
from tanoak.passes.pipeline import run_passes

WALK = """
!Tree = !adt.data<@Tree>
adt.data @Tree {{ Leaf(f64), Fork(!Tree, !Tree) }}

func.func @walk(%tree: !Tree) -> f64 {{
  %value = adt.match %tree : !Tree -> f64 {{
    case Leaf(%x: f64) {{ adt.yield %x : f64 }}
    case Fork(%left: !Tree, %right: !Tree) {{
      %a = func.call @walk(%left) : (!Tree) -> f64
      %b = {second}
      %product = arith.mulf %a, %b : f64
      adt.yield %product : f64
    }}
  }}
  func.return %value : f64
}}
"""


@pytest.mark.parametrize(
    ("second", "prefetches"),
    [("func.call @walk(%right) : (!Tree) -> f64", True), ("math.sin %a : f64", False)],
    ids=["both branches", "one path"],
)
def test_a_walk_prefetches_if_it_branches(second, prefetches):
    module = module_of(WALK.format(second=second))
    run_passes(module, ["lower-to-native"])
    assert ("call void @llvm.prefetch" in llvm_text(module).replace('"', "")) == prefetches
