"""Arguments that the converter cannot use as they stand."""

from dataclasses import dataclass

import numpy as np
import pytest
import tanoak


def unaligned(numbers):
    array = np.zeros(8 * len(numbers) + 1, np.uint8)[1:].view(np.float64)
    array[:] = numbers
    return array


@tanoak.jit
def negate(source, target):
    for i in range(len(source)):
        target[i] = -source[i]
    return target


def test_writes_reach_an_unaligned_array_that_is_also_read():
    x = unaligned([0.0, 1.0])
    negate(x, x)
    assert x.tobytes() == np.array([-0.0, -1.0]).tobytes()


def test_unaligned_arrays_that_overlap_are_refused():
    x = unaligned([1.0, 2.0, 3.0])
    with pytest.raises(ValueError, match="share memory that the function writes"):
        negate(x[:-1], x[1:])


def test_an_unaligned_array_is_kept_apart_from_an_aligned_one():
    x = unaligned([1.0, 2.0, 3.0])
    with pytest.raises(ValueError, match="share memory that the function writes"):
        negate(x.base[8:24].view(np.float64), x[:2])


def test_an_unaligned_array_and_its_views_are_returned_themselves():
    x = unaligned([1.0, 2.0, 3.0, 4.0])
    assert negate(x, x) is x
    column = tanoak.jit(lambda a: a.reshape(2, 2)[::-1, 1])(x)
    column += 10.0
    assert (column.tolist(), x.tolist()) == ([6, 8], [-1, 8, -3, 6])


def test_an_empty_array_is_returned_itself():
    x = np.zeros(0)
    assert negate(x, x) is x


class FreshTuple:
    def __set_name__(self, owner, name):
        self.name = f"_{name}"

    def __get__(self, instance, owner):
        return () if instance is None else tuple(vars(instance)[self.name])

    def __set__(self, instance, value):
        vars(instance)[self.name] = list(value)


@dataclass(frozen=True)
class Digits:
    tens: tuple[float, ...] = FreshTuple()
    ones: tuple[float, ...] = FreshTuple()


def number(high: Digits, low: Digits) -> float:
    return 1000 * high.tens[0] + 100 * high.ones[0] + 10 * low.tens[0] + low.ones[0]


def test_fields_that_are_made_at_each_read_stay_apart():
    assert tanoak.jit(number)(Digits([1.0], [2.0]), Digits([3.0], [4.0])) == 1234


def test_each_parameter_converts_an_array_for_itself(tmp_path):
    (file := tmp_path / "f.mlir").write_text("""
        func.func @f(%a: tensor<?xf32>, %b: tensor<?xf64>, %c: tensor<?xui8>)
            -> (tensor<?xf64>, tensor<?xui8>) {
          func.return %b, %c : tensor<?xf64>, tensor<?xui8>
        }""")
    f, x = tanoak.load(file).f, np.full(4, 0.1)[::2]
    assert [each.tolist() for each in f(x, x, [200])] == [[0.1, 0.1], [200]]
    with pytest.raises(OverflowError, match="does not fit"):
        f(x, x, [-1])
    with pytest.raises(TypeError, match="masked array"):
        f(x, np.ma.array([1.0], mask=[True]), [1])


def test_writes_reach_a_list_that_is_given_for_a_memref(tmp_path):
    (file := tmp_path / "f.mlir").write_text("""
        func.func @f(%a: memref<?xf64>, %b: memref<?xf64>, %i: index, %x: f64) -> f64 {
          memref.store %x, %a[%i] : memref<?xf64>
          %y = memref.load %b[%i] : memref<?xf64>
          func.return %y : f64
        }""")
    numbers = [1, 2]
    assert tanoak.load(file).f(numbers, numbers, 1, 0.5) == 0.5
    assert numbers == [1, 0.5]


def test_any_byte_but_zero_is_true():
    flags = np.array([2, 1, 0], np.uint8).view(bool)
    assert tanoak.jit(lambda a: a.sum())(flags) == 2


def test_two_attributes_may_share_one_slot():
    class Aliased:
        __slots__ = ("first", "second")

    Aliased.second = Aliased.first
    value = Aliased()
    value.first = 3.0
    assert tanoak.jit(lambda v: v.first * v.second)(value) == 9
