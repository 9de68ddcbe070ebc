"""What differs between the supported versions of CPython."""

import ast
import importlib
import linecache
import math
import statistics
import subprocess
import sys
from dataclasses import dataclass
from typing import Annotated, Final, NamedTuple

import pytest
import tanoak


def since(*version):
    return pytest.mark.skipif(sys.version_info < version, reason=f"needs Python {version}")


def output_of(*arguments, typed=""):
    command = [sys.executable, *arguments]
    done = subprocess.run(command, input=typed, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


class Cell(NamedTuple):
    row: int
    column: int


def test_a_returned_tuple_hashes_like_an_equal_one():
    cells, plain = tanoak.jit(lambda n: ([Cell(n, 1), Cell(2, n)], (n, Cell(n, n))))(3)
    assert set(cells) == {(3, 1), (2, 3)}
    assert hash(plain) == hash((3, (3, 3)))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("return 0.5 * x + 2 * x", "return 0.5 * x + 3 * x"),
        ("return 2.5 * x + 3.5 * x + 2.5", "return 2.5 * x + 3.5 * x + 3.5"),
        ("return x.real + x.imag + x.real", "return x.real + x.imag + x.imag"),
        ("return -x", "return +x"),
        ("return (x, x)", "return [x, x]"),
        ("for _ in (1, 2):\n  x *= 2\n  break", "for _ in (1, 2):\n  x *= 2\n  continue"),
    ],
)
def test_an_edit_after_import_is_not_compiled(tmp_path, monkeypatch, before, after):
    file = tmp_path / f"{tmp_path.name}.py"
    file.write_text(f"def f(x):\n {before}\n")
    monkeypatch.syspath_prepend(tmp_path)
    f = importlib.import_module(tmp_path.name).f
    file.write_text(f"def f(x):\n {after}\n# edited\n")
    with pytest.raises(tanoak.CompileError, match="source"):
        tanoak.jit(f)(1.0)


def test_a_cell_that_runs_a_statement_at_a_time_is_not_taken_for_edited(monkeypatch):
    name, text = "<cell>", "import math\ndef f(x):\n    return math.prod([x, x], start=2.0)\n"
    monkeypatch.setitem(linecache.cache, name, (len(text), None, text.splitlines(True), name))
    names = {"__name__": "__main__"}
    for statement in ast.parse(text).body:
        exec(compile(ast.Module([statement], []), name, "exec"), names)
    assert tanoak.grad(names["f"])(3.0) == 12.0


def slope_by_rate(annotation):
    """None if the annotation marks a field as `nodiff`."""

    @dataclass(frozen=True)
    class Model:
        weight: float
        rate: annotation

    slope = tanoak.grad(lambda model: model.weight * model.rate)(Model(2.0, 3.0))
    assert slope.weight == 3.0
    return slope.rate


ALIASES = """
type Fixed[T] = Annotated[T, tanoak.nodiff]
type Same[T] = T
type Second[S, T] = Same[T]
type Nested[T] = T | list[Nested[T]]
"""


@since(3, 12)
@pytest.mark.parametrize(
    ("annotation", "slope"),
    [
        ("Fixed[float]", None),
        ("Same[Same[Annotated[float, tanoak.nodiff]]]", None),
        ("Second[int, Fixed[float]]", None),
        ("Second[Fixed[float], float]", 2.0),
        ("Nested[float]", 2.0),
    ],
)
def test_nodiff_is_followed_through_generic_aliases(annotation, slope):
    names = {"Annotated": Annotated, "tanoak": tanoak}
    exec(ALIASES, names)
    assert slope_by_rate(eval(annotation, names)) == slope


@pytest.mark.parametrize(
    "annotation",
    ["Annotated[unimported.Array[float], tanoak.nodiff]", Final[Annotated[float, tanoak.nodiff]]],
)
def test_nodiff_is_kept_on_a_type_that_says_nothing(annotation):
    assert slope_by_rate(annotation) is None


@since(3, 14)
def test_annotations_may_name_what_only_type_checkers_import():
    @dataclass(frozen=True)
    class Box:
        x: Unimported  # noqa: F821
        scale: Annotated[unimported.Array[float], tanoak.nodiff] = 2.0  # noqa: F821

        def times(self, y: Unimported) -> math.absent:  # noqa: F821
            return self.scale * self.x * y

    def square(x: Unimported) -> float:  # noqa: F821
        return x * x

    def loss(box: Box | Unimported) -> Unimported:  # noqa: F821
        return box.times(tanoak.grad(square, wrt="x")(Box(box.x).x)) + sum(map(square, [box.x]))

    assert tanoak.grad(loss)(Box(3.0)) == Box(30.0, None)
    assert tanoak.jit(lambda f: f)(square)(3.0) == 9.0


HANDLER_RUNS = """
import math, signal, tanoak

@tanoak.jit
def spin(n):
    total = 0.0
    for i in tanoak.prange(4):
        x = 0.0
        for _ in range(n):
            x = math.sin(x) + i
        total += x
    return total

def stop(*_):
    nested = []
    for _ in range(100):
        nested = [nested]
    raise TimeoutError(len(repr(nested)))

spin(2)
signal.signal(signal.SIGALRM, stop)
signal.setitimer(signal.ITIMER_REAL, 0.1)
try:
    spin(10**15)
except TimeoutError as error:
    print(error)
"""


def test_a_signal_handler_runs_on_the_stack_that_python_knows(tmp_path):
    (tmp_path / "script.py").write_text(HANDLER_RUNS)
    assert output_of(tmp_path / "script.py") == ["202"]


TYPED = """
import tanoak
class Curve:
    def at(self, x):
        return {}

def f(x):
    return Curve().at(x)

print(tanoak.grad(f)(3.0))
"""


@since(3, 13)
def test_a_function_may_be_typed_at_the_prompt():
    assert output_of("-i", typed=TYPED.format("x * x")) == ["6.0"]


@pytest.mark.skipif(sys.version_info >= (3, 13), reason="its prompt keeps the source")
def test_an_older_prompt_is_told_why_its_function_has_no_source():
    command, typed = [sys.executable, "-i"], TYPED.format("x * x")
    done = subprocess.run(command, input=typed, capture_output=True, text=True, timeout=300)
    assert "cannot find the source of 'f'" in done.stderr and "before 3.13" in done.stderr


def test_a_function_may_be_typed_in_a_command():
    assert output_of("-c", TYPED.format("x * x")) == ["6.0"]
    assert output_of("-c", TYPED.format("x + x")) == ["2.0"]


def test_the_lower_tail_of_normal_dist_is_this_pythons():
    def tail(x):
        return statistics.NormalDist(1.0, 2.0).cdf(x)

    assert tanoak.jit(tail)(-17.0) == pytest.approx(tail(-17.0), rel=1e-14, abs=0)
