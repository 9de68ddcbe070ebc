"""One match, which becomes a decision tree, against a chain that tests each arm in turn.

The optimiser can merge the tests of a plain chain. It cannot merge those of the *blind* chain,
which reads the expression again for each arm, at an offset that is zero only at run time.
"""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import tanoak
from results import SUBJECT, Row
from timing import Options, race

MATCHES = 10_000

# The left sides of an algebraic simplifier. The last is for what the others miss.
PATTERNS = [
    "Add(Zero, _)",
    "Add(_, Zero)",
    "Mul(Zero, _)",
    "Mul(_, Zero)",
    "Mul(One, _)",
    "Mul(_, One)",
    "Neg(Neg(_))",
    "Neg(Zero)",
    "Add(Neg(_), Neg(_))",
    "Mul(Neg(_), Neg(_))",
    "Exp(Zero)",
    "Exp(Log(_))",
    "Log(One)",
    "Log(Exp(_))",
    "Mul(Exp(_), Exp(_))",
    "_",
]

DECLARATIONS = """
!E = !adt.data<@Expr>
adt.data @Expr { Zero, One, Var, Neg(!E), Exp(!E), Log(!E), Add(!E, !E), Mul(!E, !E) }
"""

FUNCTION = """
// The sum, over the expressions, of the number of the first arm that matches.
func.func @{name}(%es: tensor<?x!E>, %offset: index) -> i64 {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i64
  %n = tensor.dim %es, %c0 : tensor<?x!E>
  %total = scf.for %i0 = %c0 to %n step %c1 iter_args(%sum = %zero) -> (i64) {{
    %e0 = tensor.extract %es[%i0] : tensor<?x!E>
    %arm0 = adt.match %e0 : !E -> i64 {{ {arms} }}
    %next = arith.addi %sum, %arm0 : i64
    scf.yield %next : i64
  }}
  func.return %total : i64
}}
"""


def arm(number: int) -> str:
    body = f"%number = arith.constant {number} : i64\nadt.yield %number : i64"
    return f"case {PATTERNS[number]} {{ {body} }}\n"


def chain(offset: str, number: int = 0) -> str:
    """One arm, and a match of its own for the later ones."""
    if (later := number + 1) == len(PATTERNS) - 1:
        return arm(number) + arm(later)
    return f"""{arm(number)}case _ {{
      %i{later} = arith.addi %i{number}, {offset} : index
      %e{later} = tensor.extract %es[%i{later}] : tensor<?x!E>
      %arm{later} = adt.match %e{later} : !E -> i64 {{ {chain(offset, later)} }}
      adt.yield %arm{later} : i64
    }}"""


def example(pattern: str) -> dict:
    """The expression that has `Var` for each wildcard."""
    stack: list[list[dict]] = [[]]
    for name, opens in re.findall(r"(\w+|\))(\(?)", pattern.replace("_", "Var")):
        if name == ")":
            stack.pop()
            continue
        stack[-1].append({name: (fields := [])})
        if opens:
            stack.append(fields)
    return stack[0][0]


def measure(options: Options) -> Iterator[Row]:
    """The first arm, the middle one and the last."""
    bodies = {
        "tree": "".join(map(arm, range(len(PATTERNS)))),
        "chain": chain("%c0"),
        "blind_chain": chain("%offset"),
    }
    functions = (FUNCTION.format(name=name, arms=arms) for name, arms in bodies.items())
    with TemporaryDirectory() as folder:
        path = Path(folder, "matching.mlir")
        path.write_text(DECLARATIONS + "".join(functions))
        program = tanoak.load(path)
    names = {SUBJECT: "tree", "chain": "chain", "blind chain": "blind_chain"}
    for number in options.sizes((0, len(PATTERNS) // 2, len(PATTERNS) - 1)):
        values = tanoak.pack([example(PATTERNS[number])] * MATCHES)
        rivals = {name: partial(getattr(program, f), values, 0) for name, f in names.items()}
        assert all(rival() == number * MATCHES for rival in rivals.values()), "a wrong arm"
        case = f"arm {number}, {PATTERNS[number]}"
        yield race("matching", case, rivals, options.rounds, MATCHES, "match")
