"""Python programs of any size. Each defines `f(x)`, which is smooth around 1.25."""

from collections.abc import Callable

HEADER = "import enum\nimport math\nfrom dataclasses import dataclass\n\nimport numpy as np\n\n"


def _lines(count: int, line: Callable[[int], str]) -> str:
    return "".join(f"{line(k)}\n" for k in range(count))


def _statement(number: int) -> str:
    return f"    y = 0.5 * math.sin(y) + x * {1 + number / 1000}"


def statements(count: int) -> str:
    return f"def f(x):\n    y = 0.5\n{_lines(count, _statement)}    return y\n"


def functions(count: int) -> str:
    """They call each other as a binary tree."""

    def function(n: int) -> str:
        calls = (f"    y = f{child}(x, y)\n" for child in (2 * n + 1, 2 * n + 2) if child < count)
        head = f"def f{n}(x: float, y: float) -> float:"
        return f"{head}\n{_statement(n)}\n{''.join(calls)}    return y"

    return _lines(count, function) + "def f(x):\n    return f0(x, 0.5)\n"


def variables(count: int) -> str:
    """Each is assigned under a condition."""
    body = _lines(
        count, lambda k: f"    v{k + 1} = v{k}\n    if x > {k}: v{k + 1} = math.sin(v{k})"
    )
    return f"def f(x):\n    v0 = x\n{body}    return v{count}\n"


def fields(count: int) -> str:
    declarations = _lines(count, lambda k: f"    a{k}: float = 1.0")
    updates = _lines(count, lambda k: f"        p.a{k} += p.a{(k + 1) % count} * x")
    loop = f"    for _ in range(int(x) + 2):\n{updates}"
    return f"@dataclass\nclass P:\n{declarations}def f(x):\n    p = P(x)\n{loop}    return p.a0\n"


def array_items(count: int) -> str:
    return f"def f(x):\n    return np.array({[k + 0.5 for k in range(count)]})[int(x)] * x\n"


def list_rows(count: int) -> str:
    return f"def f(x):\n    return {[[k + 0.5, -1.0] for k in range(count)]}[int(x)][0] * x\n"


def tuple_pairs(count: int) -> str:
    return f"def f(x):\n    return {tuple((k, k + 0.5) for k in range(count))}[int(x)][1] * x\n"


def dict_items(count: int) -> str:
    table = {k: k + 0.5 for k in range(count)}
    return f"def f(x):\n    return {table}[int(x)] * x\n"


def elif_arms(count: int) -> str:
    """They add to a total, in a loop."""
    arms = _lines(count, lambda k: f"        elif k == {k}: total += x * x * {k}.5")
    loop = f"    for k in range(int(x) + 2):\n        if k < 0: total += x\n{arms}"
    return f"def f(x):\n    total = 0.0\n{loop}    return total\n"


def elif_stores(count: int) -> str:
    arms = _lines(count, lambda k: f"    elif x < {k}.5: a[1] += a[0] * x * {k}.5")
    start = "    a = np.full(int(x) + 1, x)\n    a[0] += 1\n    if x < 0: pass\n"
    return f"def f(x):\n{start}{arms}    return a[1]\n"


def enum_members(count: int) -> str:
    members = _lines(count, lambda k: f"    M{k} = {k}")
    arms = _lines(count, lambda k: f"    elif e is E.M{k}: return e.value * x + {k}")
    choice = "    e = E.M1 if x > 0 else E.M2\n    if x < 0: return x\n"
    return f"class E(enum.Enum):\n{members}def f(x):\n{choice}{arms}    return x\n"


def classes(count: int) -> str:
    """An `isinstance` tests for each."""
    declarations = _lines(count, lambda k: f"@dataclass(frozen=True)\nclass C{k}:\n    a: float")
    choice = f"    c = [{', '.join(f'C{k}(x)' for k in range(count))}][int(x)]\n"
    arms = _lines(count, lambda k: f"    elif isinstance(c, C{k}): return c.a * {k}.5")
    return f"{declarations}def f(x):\n{choice}    if x < 0: return x\n{arms}    return x\n"


def match_arms(count: int) -> str:
    arms = _lines(count, lambda k: f"        case {k}: return x * x * {k}.5")
    return f"def f(x):\n    match int(x):\n{arms}    return x\n"


def conditional_expressions(count: int) -> str:
    chain = "".join(f"x * x * {k}.5 if x < {k}.5 else " for k in range(count))
    return f"def f(x):\n    return {chain}x\n"
