"""`ad.move` refuses to untie a memref that its operand holds twice."""

import pytest
from running import on_both_backends, run

STEP = """
!Row = memref<2xf64>
!Net = !agg.struct<@Net>
agg.struct @Net { encoder: !Row, nodiff kept: !Row, decoder: !Row }

func.func @step(%a: !Row, %b: !Row, %is_tied: i1) -> f64 {
  %other = arith.select %is_tied, %a, %b : !Row
  %net = agg.make(%a, %a, %other) : (!Row, !Row, !Row) -> !Net
  %zero = ad.zero(%net) : (!Net) -> !ad.tangent<!Net>
  %one = arith.constant 1.0 : f64
  %next = ad.move(%net, %zero, %one) : (!Net, !ad.tangent<!Net>, f64) -> !Net
  %decoder = agg.get %next["decoder"] : !Net -> !Row
  %first = arith.constant 0 : index
  %weight = memref.load %decoder[%first] : !Row
  func.return %weight : f64
}
"""


@on_both_backends
def test_both_places_are_named(backend):
    assert run(STEP, "step", [1.0, 2.0], [3.0, 4.0], False, backend=backend) == 3
    with pytest.raises(ValueError, match=r"x\.encoder and x\.decoder share memory"):
        run(STEP, "step", [1.0, 2.0], [3.0, 4.0], True, backend=backend)
