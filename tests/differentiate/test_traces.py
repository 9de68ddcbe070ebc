"""`ad.trace` labels each float of a result with the inputs on which it depends."""

import numpy as np
from running import BACKENDS, compiled
from tanoak.api.sparse.patterns import pattern_of

PROGRAM = """
!Vector = tensor<?xf64>
!Narrow = tensor<2xf32>

// Its rule tests the direction, so each of its results counts as depending on each argument.
func.func private @opaque(%x: !Narrow) -> !Narrow {
  func.return %x : !Narrow
}
func.func private @opaque_vjp(%x: !Narrow, %seed: !Narrow) -> !Narrow {
  %is_less = arith.cmpf olt, %seed, %x : !Narrow
  %result = arith.select %is_less, %seed, %seed : tensor<2xi1>, !Narrow
  %stopped = ad.stop_gradient(%result) : (!Narrow) -> !Narrow
  func.return %stopped : !Narrow
}
ad.rule @opaque { vjp = @opaque_vjp }

func.func private @squares(%x: !Vector) -> !Vector {
  %y = arith.mulf %x, %x : !Vector
  func.return %y : !Vector
}

func.func private @f(%x: !Vector, %at: index) -> !Vector {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %y, %slopes = ad.vjp @squares(%x) wrt [0] seed(%x) : (!Vector, !Vector) -> (!Vector, !Vector)
  %a = tensor.extract %slopes[%c0] : !Vector
  %b = tensor.extract %slopes[%at] : !Vector
  %wide = tensor.from_elements %a, %b : tensor<2xf64>
  %narrow = arith.truncf %wide : tensor<2xf64> to !Narrow
  %mixed = func.call @opaque(%narrow) : (!Narrow) -> !Narrow
  %first = tensor.extract %mixed[%c0] : !Narrow
  %entry = arith.extf %first : f32 to f64
  %result = tensor.insert %entry into %slopes[%c1] : !Vector
  func.return %result : !Vector
}

func.func @both(%x: !Vector, %at: index, %labels: !Vector) -> (!Vector, tensor<?xi64>, !Vector) {
  %y, %rows, %joins = ad.trace @f(%x, %at) wrt [0] along(%labels)
    : (!Vector, index, !Vector) -> (!Vector, !Vector, tensor<?xi64>)
  %z, %hashes, %none = ad.trace @f(%x, %at) wrt [0] along(%labels) {ad.hashed}
    : (!Vector, index, !Vector) -> (!Vector, !Vector, tensor<?xi64>)
  func.return %rows, %joins, %hashes : !Vector, tensor<?xi64>, !Vector
}
"""


def test_labels_follow_indices_but_not_values_on_both_back_ends():
    labels, hashes = np.arange(1, 8, 2).view(float), []
    for backend in BACKENDS:
        both = compiled(PROGRAM, "both", backend, passes=["differentiate"])
        for x, at in ((0.0, 2), (1.5, 2), (1.5, 3)):
            rows, joins, own = map(np.asarray, both(np.full(4, x), at, labels))
            expected = np.eye(4)
            expected[1] = expected[0] + expected[at]
            assert np.array_equal(pattern_of(rows.view(int), joins, 4).toarray(), expected)
            hashes.append(own.view(int).tolist())
    assert hashes[0] == hashes[1] and hashes[:3] == hashes[3:]
    assert np.equal(hashes[1], hashes[2]).tolist() == [True, False, True, True]
