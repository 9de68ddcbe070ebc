"""Forms for branches, loops and functions, carrying any types."""

from .duals import less, sin, tanh
from .tree import form, marks, packed, unpacked
from .types import BOOL, COUNT, FLOAT, INDEX, SIZE, function, spell

_CONSTANTS = """%c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  %one = arith.constant 1.0 : f64"""

RANGES = {
    # The operands, the counter's type, the text of the bounds, and the counter's values.
    "all": ([SIZE], INDEX, "%c0 to $0 step %c1", range),
    "prefix": ([INDEX], INDEX, "%c0 to $0 step %c1", range),
    "suffix": ([INDEX, SIZE], INDEX, "$0 to $1 step %c1", range),
    "count": ([COUNT], COUNT, "%c0 to $0 step %c1", range),
    "between": ([COUNT, COUNT], COUNT, "$0 to $1 step %c1", range),
    "strided": ([COUNT, SIZE], COUNT, "%c0 to $0 step $1", lambda end, n: range(0, end, n)),
}


def _assign(types):
    return f"{marks('r', types)} = " if types else ""


def _end(name, block, types, start=0):
    return f"{name} {marks(f'e{block}_', types, start)} : {spell(types)}" if types else name


def _region(block, types):
    return f"{{\n  $b{block}\n  {_end('scf.yield', block, types)}\n}}"


def _arrow(types):
    return f" -> ({spell(types)})" if types else ""


def _attributes(checkpoint, keyword=""):
    return f" {keyword}{{ad.checkpoint}}" if checkpoint else ""


def select(type):
    text = "$r0 = arith.select $0, $1, $2 : $tr0"
    return form([BOOL, type, type], type, text, lambda test, a, b: a if test else b)


def branch(types):
    text = f"{_assign(types)}scf.if $0{_arrow(types)} {_region(0, types)} else {_region(1, types)}"
    return form([BOOL], types, text, lambda test, a, b: a() if test else b(), *[([], types)] * 2)


def twin_branches():
    """Two branches on one condition that repeat some work, with arithmetic between them."""

    def arm(name, block):
        return f"""{{
  $a{block}_0 = {name} $1 : f64
  $b{block}
  %_end{block} = arith.mulf $a{block}_0, $e{block}_0 : f64
  scf.yield %_end{block} : f64
}}"""

    text = f"""%_first = scf.if $0 -> (f64) {arm("math.sin", 0)} else {arm("math.tanh", 1)}
%_square = arith.mulf $1, $1 : f64
$r0 = arith.addf %_first, %_square : f64
$r1 = scf.if $0 -> (f64) {arm("math.sin", 2)} else {{
  scf.yield $r0 : f64
}}"""

    def meaning(test, x, first, other, second):
        shared = sin(x) if test else tanh(x)
        between = shared * (first if test else other)(shared) + x * x
        return between, shared * second(shared) if test else between

    return form([BOOL, FLOAT], [FLOAT] * 2, text, meaning, *[([FLOAT], [FLOAT])] * 3)


def switch(types):
    text = f"{_assign(types)}scf.index_switch $0{f' -> {spell(types)}' if types else ''}\n"
    text += f"case 0 {_region(0, types)}\ncase 2 {_region(1, types)}\ndefault {_region(2, types)}"

    def meaning(selector, zero, two, other):
        return {0: zero, 2: two}.get(selector, other)()

    return form([COUNT], types, text, meaning, *[([], types)] * 3)


def counted_loop(bounds, types, checkpoint):
    controls, counter, limits, values = bounds
    carried = ", ".join(f"$a0_{k + 1} = ${len(controls) + k}" for k in range(len(types)))
    text = f"{_assign(types)}scf.for $a0_0 = {limits}{f' iter_args({carried})' if types else ''}"
    text += f"{_arrow(types)} {_region(0, types)}{_attributes(checkpoint)}"

    def meaning(*operands):
        *state, body = operands[len(controls) :]
        for k in values(*operands[: len(controls)]):
            state = unpacked(body(k, *state), len(types))
        return packed(state)

    return form([*controls, *types], types, text, meaning, ([counter, *types], types))


def sum_loop(bounds, is_conditional):
    """The body cannot see the total, so that the loop stays a sum."""
    controls, counter, limits, values = bounds
    step = "%_next = arith.addf %_total, $e0_0 : f64"
    if is_conditional:
        step = """%_next = scf.if $e0_1 -> (f64) {
    %_more = arith.addf $e0_0, %_total : f64
    scf.yield %_more : f64
  } else {
    scf.yield %_total : f64
  }"""
    text = f"""$r0 = scf.for $a0_0 = {limits} iter_args(%_total = ${len(controls)}) -> (f64) {{
  $b0
  {step}
  scf.yield %_next : f64
}}"""

    def meaning(*operands):
        *limits, total, body = operands
        for k in values(*limits):
            term, counts = body(k) if is_conditional else (body(k), True)
            total = total + term if counts else total
        return total

    block = ([counter], [FLOAT, BOOL] if is_conditional else [FLOAT])
    return form([*controls, FLOAT], FLOAT, text, meaning, block)


def parallel_sum(is_pure):
    text = """$r0 = scf.parallel ($a0_0) = (%c0) to ($0) step (%c1) init ($1) -> f64 {
  $b0
  scf.reduce($e0_0 : f64) {
  ^bb0(%_a: f64, %_b: f64):
    %_sum = arith.addf %_a, %_b : f64
    scf.reduce.return %_sum : f64
  }
}"""

    def meaning(n, start, body):
        return sum(map(body, range(n)), start)

    return form([SIZE, FLOAT], FLOAT, text, meaning, ([INDEX], [FLOAT]), is_pure=is_pure)


def least_loop(bounds, by_select):
    """The least of the body's terms, and where it is."""
    controls, counter, limits, values = bounds
    choice = "arith.select %_wins, $e0_0, %_best" if by_select else "arith.minimumf %_best, $e0_0"
    text = f"""$r0, $r1 = scf.for $a0_0 = {limits}
    iter_args(%_best = ${len(controls)}, %_at = %c0) -> (f64, index) {{
  $b0
  %_wins = arith.cmpf olt, $e0_0, %_best : f64
  %_next = {choice} : f64
  %_next_at = arith.select %_wins, $a0_0, %_at : index
  scf.yield %_next, %_next_at : f64, index
}}"""

    def meaning(*operands):
        *limits, best, body = operands
        at = 0
        for k in values(*limits):
            if less(term := body(k), best):
                best, at = term, k
        return best, at

    return form([*controls, FLOAT], [FLOAT, counter], text, meaning, ([counter], [FLOAT]))


def while_loop(types, checkpoint):
    """Both regions do work. It runs while the first says so, up to a count."""
    state = ", ".join(f"$a0_{k + 1} = ${k + 1}" for k in range(len(types)))
    after = ", ".join(f"$a1_{k}: {type}" for k, type in enumerate(types))
    row = f"index, {spell(types)}"
    text = f"""%_steps, {_assign(types)}scf.while ($a0_0 = %c0, {state}) : ({row}) -> ({row}) {{
  $b0
  %_within = arith.cmpi slt, $a0_0, $0 : index
  %_first = arith.cmpi eq, $a0_0, %c0 : index
  %_wanted = arith.ori %_first, $e0_0 : i1
  %_again = arith.andi %_within, %_wanted : i1
  scf.condition(%_again) $a0_0, {marks("e0_", types, 1)} : {row}
}} do {{
^bb0(%_k: index, {after}):
  $b1
  %_next = arith.addi %_k, %c1 : index
  scf.yield %_next, {marks("e1_", types)} : {row}
}}{_attributes(checkpoint, "attributes ")}"""

    def meaning(count, *rest):
        *state, before, after = rest
        for k in range(max(count, 0) + 1):
            wanted, *state = before(k, *state)
            if k >= count or not (wanted or k == 0):
                break
            state = unpacked(after(*state), len(types))
        return packed(state)

    blocks = ([COUNT, *types], [BOOL, *types]), (types, types)
    return form([COUNT, *types], types, text, meaning, *blocks)


def header(parameters, outputs, checkpoint):
    attributes = _attributes(checkpoint, "attributes ")
    return f"func.func private $r0({parameters}){_arrow(outputs)}{attributes} {{\n  {_CONSTANTS}\n"


def definition(inputs, outputs, checkpoint=False):
    parameters = ", ".join(f"$a0_{k}: {type}" for k, type in enumerate(inputs))
    text = header(parameters, outputs, checkpoint)
    text += f"  $b0\n  {_end('func.return', 0, outputs)}\n}}"
    return form([], function(inputs, outputs), text, lambda body: body, (inputs, outputs))


def recursion(inputs, outputs, checkpoint):
    """f(k, x) is `base(x)` if k < 1, and else `after(x, f(k - 1, before(x)))`.

    Blocks 0 to 2 are base, before and after. Each has its own names for x, bound by `scf.if`.
    """
    names = ", ".join(f"%_x{k}" for k in range(len(inputs)))
    parameters = ", ".join(f"%_x{k}: {type}" for k, type in enumerate(inputs))
    signature, row = function((COUNT, *inputs), outputs), spell(outputs)
    results = ", ".join(f"%_y{k}" for k in range(len(outputs)))

    def bind(block):
        arm = f"{{ scf.yield {names} : {spell(inputs)} }}"
        return f"{marks(f'a{block}_', inputs)} = scf.if %_true{_arrow(inputs)} {arm} else {arm}"

    text = f"""{header(f"%_k: index, {parameters}", outputs, checkpoint)}\
  %_true = arith.constant true
  %_done = arith.cmpi slt, %_k, %c1 : index
  {results} = scf.if %_done -> ({row}) {{
  {bind(0)}
  $b0
  {_end("scf.yield", 0, outputs)}
  }} else {{
  {bind(1)}
  $b1
  %_left = arith.subi %_k, %c1 : index
  {marks("a2_", outputs, len(inputs))} = func.call $r0(%_left, {marks("e1_", inputs)}) : $tr0
  {bind(2)}
  $b2
  {_end("scf.yield", 2, outputs)}
  }}
  func.return {results} : {row}
}}"""

    def meaning(base, before, after):
        def run(k, *x):
            if k < 1:
                return base(*x)
            inner = run(k - 1, *unpacked(before(*x), len(inputs)))
            return after(*x, *unpacked(inner, len(outputs)))

        return run

    blocks = (inputs, outputs), (inputs, inputs), ((*inputs, *outputs), outputs)
    return form([], signature, text, meaning, *blocks)


def call(callee, checkpoint):
    inputs, outputs = callee.parts
    text = f"{_assign(outputs)}func.call $0({marks('', inputs, 1)}){_attributes(checkpoint)} : $t0"
    return form([callee, *inputs], outputs, text, lambda f, *arguments: f(*arguments))
