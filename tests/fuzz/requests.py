"""Forms that take derivatives, and the oracle's derivatives.

A derivative whose type is not a float or a tensor of them is used by `ad.move`, so that derived
types never need a name.
"""

from .duals import Dual, Tag, bounded, split
from .tree import form, marks, packed
from .types import BUFFER, FLOAT, MATRIX, MEMORY_KINDS, VECTOR, Memory, map_floats, spell

FLAT = (FLOAT, VECTOR, MATRIX)
"""The types that are their own tangents, and all of whose values have one shape."""


def is_value(type):
    """Whether the type has floats, and can be moved along them without touching memory."""
    return type.holds("float") and not type.holds("closure", "slice", *MEMORY_KINDS)


def floats_of(value):
    found = []
    map_floats(found.append, value)
    return found


def _perturb(value, tag):
    """Make each float a variable of its own. Memory is changed in place."""
    if isinstance(value, Memory):
        for index, item in enumerate(value):
            value[index] = _perturb(item, tag)
        return value
    if isinstance(value, tuple):
        return tuple(_perturb(part, tag) for part in value)
    return Dual(tag, value, {object(): 1.0}) if isinstance(value, float | Dual) else value


class Jacobian:
    """One call of a function, with all its slopes by the `wrt` arguments."""

    def __init__(self, function, arguments, wrt):
        self._tag = Tag()
        arguments = [_perturb(x, self._tag) if k in wrt else x for k, x in enumerate(arguments)]
        self._variables = [map_floats(lambda x: x, arguments[k]) for k in wrt]
        self._result = function(*arguments)
        self._tag.is_open = False
        self.value = map_floats(lambda y: self._split(y)[0], self._result)

    def _split(self, y):
        while isinstance(y, Dual) and y.tag.order > self._tag.order:
            y = y.primal
        return split(y, self._tag)

    def _slope(self, y, x):
        (variable,) = x.partials
        return bounded(self._split(y)[1].get(variable, 0.0))

    def push(self, directions):
        pairs = [*zip(floats_of((*self._variables,)), floats_of((*directions,)), strict=True)]
        return map_floats(
            lambda y: sum(self._slope(y, x) * d for x, d in pairs) + 0.0, self._result
        )

    def pull(self, seed):
        pairs = [*zip(floats_of(self._result), floats_of(seed), strict=True)]
        return [
            map_floats(lambda x: sum(self._slope(y, x) * d for y, d in pairs) + 0.0, variable)
            for variable in self._variables
        ]


def _moved(value, tangent):
    steps = iter(floats_of(tangent))
    return map_floats(lambda x: x + next(steps), value)


class _Request:
    """What the forms share. A `wrt` buffer is given as a tensor, so that it overlaps nothing."""

    def __init__(self, callee, wrt):
        self.wrt, self._callee = wrt, callee
        if callee.kind == "closure":
            self._inputs, self.output = callee.parts[:1], callee.parts[1]
        else:
            self._inputs, (self.output,) = callee.parts
        self._buffers = [k for k in wrt if self._inputs[k] == BUFFER]
        self.given = [VECTOR if k in self._buffers else t for k, t in enumerate(self._inputs)]
        self.variables = [self.given[k] for k in wrt]
        self._lines, self._results, self._outputs = [], [], []
        for k in self._buffers:
            self._lines.append(f"$r{len(self._outputs)} = bufferization.to_buffer ${k + 1}")
            self._lines[-1] += f" : {VECTOR} to {BUFFER}"
            self._outputs.append(BUFFER)
        self._moves = []

    def give(self, type):
        self._results.append((f"$r{len(self._outputs)}", type))
        self._outputs.append(type)

    def give_tangent(self, type, of):
        if type in FLAT:
            self.give(type)
            return
        at, tangent = len(self._outputs), f"!ad.tangent<{type}>"
        self._results.append((f"%_d{at}", tangent))
        self._moves.append(f"$r{at} = ad.move({of}, %_d{at}, %one) : ({type}, {tangent}, f64)")
        self._moves[-1] += f" -> {type}"
        self._outputs.append(type)

    def give_cotangents(self):
        for k in self.wrt:
            self.give_tangent(self.given[k], f"${k + 1}")

    def last_result(self):
        return self._results[-1][0]

    def finish(self, name, clause, vectors, answer):
        """`answer` takes the Jacobian, the `wrt` arguments and the vectors."""
        count = len(self._inputs)
        arguments = [f"${k + 1}" for k in range(count)]
        for at, k in enumerate(self._buffers):
            arguments[k] = f"$r{at}"
        clause = clause and f" {clause}({spell(f'${count + 1 + k}' for k in range(len(vectors)))})"
        types = [*[self._callee] * (self._callee.kind == "closure"), *self._inputs, *vectors]
        names, results = zip(*self._results, strict=True)
        line = f"{spell(names)} = {name} $0({spell(arguments)}) wrt {list(self.wrt)}{clause}"
        text = "\n".join([*self._lines, f"{line} : ({spell(types)}) -> ({spell(results)})"])

        def meaning(function, *operands):
            arguments = [*operands[:count]]
            for k in self._buffers:
                arguments[k] = Memory([*arguments[k]])
            jacobian = Jacobian(function, arguments, self.wrt)
            answers = answer(jacobian, [operands[k] for k in self.wrt], operands[count:])
            return packed([*(arguments[k] for k in self._buffers), *answers])

        inputs = [self._callee, *self.given, *vectors]
        return form(inputs, self._outputs, "\n".join([text, *self._moves]), meaning)


def _used(types, values, tangents):
    rows = zip(types, values, tangents, strict=True)
    return [tangent if type in FLAT else _moved(value, tangent) for type, value, tangent in rows]


def _gradient(name, request):
    def answer(jacobian, variables, _):
        return _used(request.variables, variables, jacobian.pull(1.0))

    request.give_cotangents()
    return request.finish(name, "", [], answer)


def _vjp(request):
    def answer(jacobian, variables, seed):
        return [jacobian.value, *_used(request.variables, variables, jacobian.pull(seed))]

    request.give(request.output)
    request.give_cotangents()
    return request.finish("ad.vjp", "seed", [request.output], answer)


def _jvp(request):
    def answer(jacobian, _, directions):
        value = jacobian.value
        return [value, *_used([request.output], [value], [jacobian.push(directions)])]

    request.give(request.output)
    request.give_tangent(request.output, request.last_result())
    return request.finish("ad.jvp", "along", request.variables, answer)


def _rows(name, request):
    """The Jacobian of a vector by one float or one vector."""

    def answer(jacobian, *_):
        size = range(len(jacobian.value))
        return [tuple(jacobian.pull(tuple(float(i == j) for j in size))[0] for i in size)]

    request.give(VECTOR if request.variables == [FLOAT] else MATRIX)
    return request.finish(name, "", [], answer)


def _there_and_back(callee, wrt):
    """A `jvp` whose tangent seeds a `vjp`, so that the seed has the shape of any result."""
    inputs, (output,) = callee.parts
    variables, tangent = [inputs[k] for k in wrt], f"!ad.tangent<{output}>"
    request = f"$0({marks('', inputs, 1)}) wrt {list(wrt)}"
    text = f"""%_y, %_dy = ad.jvp {request} along({marks("", wrt, len(inputs) + 1)})
    : ({spell([*inputs, *variables])}) -> ({output}, {tangent})
%_again, {marks("r", wrt)} = ad.vjp {request} seed(%_dy)
    : ({spell(inputs)}, {tangent}) -> ({output}, {spell(variables)})"""

    def meaning(function, *operands):
        jacobian = Jacobian(function, operands[: len(inputs)], wrt)
        return packed(jacobian.pull(jacobian.push(operands[len(inputs) :])))

    return form([callee, *inputs, *variables], variables, text, meaning)


def request_forms(callee, wrt, is_pure):
    """Every way to differentiate a function or a closure."""
    request = _Request(callee, wrt)
    if request.output == FLOAT:
        yield from (_gradient("ad.gradient", _Request(callee, wrt)) for _ in range(2))
        yield _gradient("ad.differentiate", _Request(callee, wrt))
    if request.output == VECTOR and request.variables in ([FLOAT], [VECTOR]):
        yield from (
            _rows(f"ad.{name}", _Request(callee, wrt))
            for name in ("gradient", "differentiate", "jacobian")
        )
    if request.output in FLAT:
        yield _vjp(_Request(callee, wrt))
    if all(type in FLAT for type in request.variables):
        yield _jvp(request)
        if is_pure and callee.kind == "function" and request.output not in FLAT:
            yield _there_and_back(callee, wrt)
