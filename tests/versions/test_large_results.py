"""A large result takes over the memory in which it was computed."""

import pickle

import numpy as np
import tanoak
from numpy._core.multiarray import get_handler_name

X = np.arange(20_000.0)


@tanoak.jit
def doubled_and_its_tail(x):
    y = 2 * x
    return y, y[1:]


def test_a_large_result_outlives_later_calls_and_shares_memory_with_its_views():
    first, tail = doubled_and_its_tail(X)
    doubled_and_its_tail(-X)
    assert get_handler_name(first) == "tanoak"
    np.testing.assert_array_equal(first, 2 * X)
    tail[0] = -1
    assert first[1] == -1


def test_a_large_result_is_an_ordinary_array():
    result = doubled_and_its_tail(X)[0]
    assert result.flags.owndata and result.flags.c_contiguous and result.base is None
    result.flags.writeable = False
    result.flags.writeable = True
    result.resize(50_000, refcheck=False)
    np.testing.assert_array_equal(result, np.pad(2 * X, (0, 30_000)))
    result.__setstate__(pickle.loads(pickle.dumps(X[:9].reshape(3, 3))).__reduce__()[2])
    np.testing.assert_array_equal(result, X[:9].reshape(3, 3))


def test_a_tensor_that_is_returned_twice_gives_two_arrays(tmp_path):
    (tmp_path / "twice.mlir").write_text(
        """!V = tensor<?xf64>
        func.func @f(%x: !V) -> (!V, !V) {
          %y = arith.addf %x, %x : !V
          return %y, %y : !V, !V
        }"""
    )
    first, second = tanoak.load(tmp_path / "twice.mlir").f(X)
    first[:] = 0
    np.testing.assert_array_equal(second, 2 * X)
