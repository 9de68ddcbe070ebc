"""A subclass of a built-in class is refused if compiled code would treat it differently."""

from dataclasses import dataclass

import numpy as np
import pytest
import tanoak


def overriding(base, name="__add__"):
    return type("Odd", (base,), {name: lambda *_: 0})


ODD = [
    overriding(float)(1.0),
    overriding(int, "__iadd__")(1),
    overriding(np.float64)(1.0),
    overriding(str, "upper")("a"),
    overriding(list, "__len__")([1.0]),
    overriding(tuple, "__getitem__")([1.0]),
    overriding(dict, "__missing__")(a=1.0),
    np.ones(1).view(overriding(np.ndarray)),
]


@dataclass
class Box:
    x: float


@pytest.mark.parametrize("odd", ODD, ids=lambda odd: type(odd).__base__.__name__)
def test_an_override_is_refused_wherever_it_is(odd):
    for holder in (odd, [odd], {"x": odd}, lambda: odd):
        with pytest.raises(TypeError, match="Odd cannot be compiled, since it overrides"):
            tanoak.jit(lambda x: 0)(holder)


def test_code_for_plain_numbers_does_not_take_one():
    def f(x: float, box, items):
        return x + box.x + items[-1]

    compiled = tanoak.jit(f)
    assert compiled(1.0, Box(1.0), [1.0]) == 3
    for arguments in [
        (ODD[0], Box(1.0), [1.0]),
        (1.0, Box(ODD[0]), [1.0]),
        (1.0, Box(1.0), [1.0, ODD[0]]),
    ]:
        with pytest.raises(TypeError, match="overrides '__add__'"):
            compiled(*arguments)


def test_a_subclass_that_changes_nothing_is_its_base():
    class Metres(float):
        def __repr__(self):
            return f"{float(self)} m"

    class Name(str):
        pass

    assert tanoak.jit(lambda x, name: x * len(name))(Metres(2.0), Name("abc")) == 6
    assert tanoak.grad(lambda box: box.x**2)(Box(Metres(3.0))) == Box(6.0)
    with pytest.raises(tanoak.CompileError, match="cannot tell a Metres from its base"):
        tanoak.jit(lambda x: isinstance(x, Metres))(Metres(2.0))
