"""What a later process takes from the disk cache after the source was edited."""

import json
import re
import subprocess
import sys

import pytest
from tanoak.api.fingerprints import Fingerprints

MODEL = """\
import math

RATE = 0.5
SHOWN = [0.0]

class Model:
    def __init__(self, size):
        self.size = size

    @property
    def scale(self):
        return 2.0 * self.size

    def loss(self, x):
        return RATE * self.scale * max(x, 1.0, x - 1.0) + root(x)

    def train(self):
        return 0.01

def root(x):
    if x > 100.0:
        import this_is_never_reached
    return math.sqrt(x)
"""

RUN = """
import json, sys
import model, tanoak
from tanoak.diagnostics import reports

unnamed = lambda m, x: m.loss(x)
function = model.Model.loss if sys.argv[1] == "named" else lambda m, x: unnamed(m, x)
slope, seen = tanoak.grad(function, wrt=1), []
for x in map(float, sys.argv[2:]):
    try:
        seen.append(slope(model.Model(3.0), x))
    except Exception as error:
        seen.append(str(error).split(": error")[0].rpartition("/")[2])
stage = "passes" if reports.current_reports().ran else "front end" * ("xdsl" in sys.modules)
print(json.dumps([stage, *seen]))
"""


def edited(text, *pairs):
    for old, new in pairs:
        assert old in text
        text = text.replace(old, new)
    return text


def place(text, words):
    before = text[: text.index(words)].split("\n")
    return f"model.py:{len(before)}:{len(before[-1]) + 1}"


MOVED = edited(
    MODEL,
    ("import math\n", "# A comment.\nimport math\n\n\ndef another():\n    return 1\n"),
    ("    return math.sqrt(x)", "\n    # Another.\n    return   math.sqrt(x)  # And one more."),
    ("return 0.01", "return 0.02"),
    ("RATE = 0.5", "RATE = 1.5"),
)


@pytest.fixture
def run(tmp_path):
    def run(text, *arguments, script=RUN):
        (tmp_path / "model.py").write_text(text)
        (tmp_path / "run.py").write_text(script)
        command = [sys.executable, "-B", tmp_path / "run.py", *map(str, arguments)]
        return json.loads(subprocess.check_output(command))

    return run


def test_moved_code_is_not_compiled_again_and_reports_its_new_place(run):
    assert run(MODEL, "named", 4, -1) == ["passes", 3.25, place(MODEL, "math.sqrt")]
    assert run(MOVED, "named", 4, -1) == ["", 9.25, place(MOVED, "math.sqrt")]
    documented = edited(MOVED, ("def root(x):\n", 'def root(x):\n    """Its square is x."""\n'))
    assert run(documented, "named", -1) == ["", place(documented, "math.sqrt")]
    assert run(MOVED, "named", 200)[1] == place(MOVED, "import this")
    assert run(edited(MOVED, ("2.0 * self", "4.0 * self")), "named", 4) == ["passes", 18.25]


def test_code_that_reads_an_unnamed_function_needs_only_the_front_end_once_it_has_moved(run):
    assert run(MODEL, "lambda", 4) == ["passes", 3.25]
    assert run(MOVED, "lambda", 4, -1) == ["front end", 9.25, place(MOVED, "math.sqrt")]
    assert run(MOVED, "lambda", 200)[1] == place(MOVED, "import this")
    assert run(edited(MOVED, ("+ root", "- root")), "lambda", 4) == ["passes", 8.75]


def test_a_nan_is_reported_at_its_new_place(run):
    model = "import numpy as np\n\ndef f(x):\n    y = x - 2.0\n    return np.log(y)\n"
    moved = edited(model, ("    return np", "    # Below.\n\n    return  np"))
    script = edited(
        RUN,
        ("model.Model.loss", "model.f"),
        (", wrt=1), []", "), []\nsearch = tanoak.find_nans()\nsearch.__enter__()"),
        ("model.Model(3.0), ", ""),
    )
    assert run(model, "named", 1, script=script) == ["passes", place(model, "np.log")]
    assert run(moved, "named", 1, script=script) == ["front end", place(moved, "np.log")]


def test_a_call_back_warns_at_its_new_line_and_may_not_start_to_share_a_global(run):
    model = (
        "import sys, warnings\nSEEN = [0.0]\n\n"
        "def note():\n    return ''\n\n"
        "def work():\n    return note()\n\n"
        "def f(x):\n    SEEN[0] = x\n    warnings.warn('here')\n"
        "    sys.call_tracing(work, ())\n    return x\n"
    )
    script = """
import json, sys, warnings
import model, tanoak
with warnings.catch_warnings(record=True) as caught:
    try:
        tanoak.jit(model.f)(1.0)
        print(json.dumps([caught[0].lineno, "xdsl" in sys.modules]))
    except tanoak.CompileError as error:
        print(json.dumps("writes to 'SEEN'" in str(error)))
"""
    assert run(model, script=script) == [12, True]
    assert run("\n\n" + model, script=script) == [14, False]
    assert run(edited(model, ("return ''", "return str(SEEN)")), script=script) is True


def test_a_closure_comes_from_the_cache_with_its_new_captures_and_place(run):
    model = "import math\n\ndef make(k):\n    return lambda x, j=2.0: k * j * math.sqrt(x)\n"
    script = edited(
        RUN, ("model.Model.loss", "model.make(3.0)"), (", wrt=1", ""), ("model.Model(3.0), ", "")
    )
    assert run(model, "named", 4, script=script) == ["passes", 1.5]
    moved, script = "# Above.\n" + model, edited(script, ("make(3.0)", "make(5.0)"))
    assert run(moved, "named", 4, -1, script=script) == ["", 2.5, place(moved, "math.sqrt")]
    assert run(edited(moved, ("k * j", "k / j")), "named", 4, script=script) == ["passes", 0.625]


MEANINGS = """
import enum, functools

def helper(x): return [2|3] * x
TABLE, BOUND = {"a": helper}, functools.partial(helper)

class Kind(enum.Enum):
    A = 1
    def of(self, x): return [2|3] * x

class Holder:
    FACTOR = [2|3]
    def twice(self, x): return 2 * x
    def thrice(self, x): return 3 * x
    chosen = [twice|thrice]
    @staticmethod
    def static(x): return [2|3] * x
    @property
    def value(self): return self.held
    @value.setter
    def value(self, x): self.held = [2|3] * x

def table(x): return TABLE["a"](x)
def bound(x): return BOUND(x)
def member(x): return Kind.A.of(x)
def attribute(x): return Holder.FACTOR * x
def alias(x): return Holder().chosen(x)
def static(x): return Holder.static(x)
def default(x, *, k=[2|3]): return k * x
def setter(x):
    holder = Holder()
    holder.value = x
    return holder.value
def docstring(x):
    "[ab|abc]"
    return len(docstring.__doc__) * x
def indentation(x):
    if x < 0:
        x = 2 * x
    [    x = 1.5 * x|x = 1.5 * x]
    return 2 * x

ALL = table, bound, member, attribute, alias, static, default, setter, docstring, indentation
"""


def test_no_change_of_meaning_is_taken_from_the_cache(run):
    script = """
import json, sys, model, tanoak
print(json.dumps([[tanoak.jit(f)(1.0) for f in model.ALL], "xdsl" in sys.modules]))
"""
    before, after = (re.sub(r"\[(.*)\|(.*)]", rf"\{side}", MEANINGS) for side in (1, 2))
    assert run(before, script=script) == [[2.0] * 10, True]
    assert run("# Above." + before, script=script) == [[2.0] * 10, False]
    assert run(after, script=script) == [[3.0] * 10, True]


def test_a_fingerprint_covers_what_an_annotation_in_the_body_names(monkeypatch):
    def f():
        items: list[Item] = []  # noqa: F821
        return items

    def fingerprint(cls):
        monkeypatch.setitem(globals(), "Item", cls)
        return Fingerprints().of(f)

    assert fingerprint(int) == fingerprint(int) != fingerprint(float)
