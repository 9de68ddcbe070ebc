"""A program's entries again, with each vector in a stack, where it falls in the second batch."""

import re

from .types import spell

_ARRAY = re.compile(r"(?:tensor|memref)<((?:(?:[?N]|\d+)x)*)(.*?)(?:, strided<.*)?>$")
_HEIGHT, _ROW = 11, 9


def _row_among(chosen, other):
    return spell(chosen if row == _ROW else other for row in range(_HEIGHT))


class _Stack:
    """The text for a stack of tangents of one type."""

    def __init__(self, type, is_static):
        self.dynamic = ("?",) if is_static else ("?", "N")
        self.tangent = f"!ad.tangent<{type}>"
        array = _ARRAY.match(str(type))
        shape, element = array.groups() if array else ("", type)
        self.sizes, self.element = shape.split("x")[:-1], f"!ad.tangent<{element}>"
        self.item = f"tensor<{shape}{self.element}>" if array else None
        self.type = f"tensor<{_HEIGHT}x{shape}{self.element}>"

    def _generate(self, name, model, type, leading, body):
        """`model` is a value and its type, which ends in the same sizes."""
        source, source_type = model
        skipped = int(source_type == self.type)
        dynamic = [axis for axis, size in enumerate(self.sizes) if size in self.dynamic]
        lines = [
            f"{name}_a{axis} = arith.constant {axis + skipped} : index\n"
            f"{name}_n{axis} = tensor.dim {source}, {name}_a{axis} : {source_type}"
            for axis in dynamic
        ]
        indices = spell(f"{index}: index" for index in [*leading, *self.indices])
        return f"""{chr(10).join(lines)}
{name} = tensor.generate {spell(f"{name}_n{axis}" for axis in dynamic)} {{
^bb0({indices}):
{body}
tensor.yield %element : {self.element}
}} : {type}"""

    @property
    def indices(self):
        return [f"%i{axis}" for axis in range(len(self.sizes))]

    def around(self, name, tangent):
        """Define `name` as zeros, then `tangent`, then zeros."""
        text = f"""{name}_zero = ad.zero({tangent}) : ({self.tangent}) -> {self.tangent}\n"""
        if self.item is None:
            items = _row_among(tangent, f"{name}_zero")
            return f"{text}{name} = tensor.from_elements {items} : {self.type}"
        text += f"{name}_hot = ad.cast {tangent} : {self.tangent} to {self.item}\n"
        text += f"{name}_cold = ad.cast {name}_zero : {self.tangent} to {self.item}\n"
        body = f"""%is_hot = arith.cmpi eq, %row, %chosen_row : index
%chosen = arith.select %is_hot, {name}_hot, {name}_cold : {self.item}
%element = tensor.extract %chosen[{spell(self.indices)}] : {self.item}"""
        return text + self._generate(name, (f"{name}_hot", self.item), self.type, ["%row"], body)

    def chosen(self, name, stack):
        """Define `name` as the chosen tangent of `stack`."""
        read = f"tensor.extract {stack}[{spell(['%chosen_row', *self.indices])}] : {self.type}"
        if self.item is None:
            return f"{name} = {read}"
        body = f"%element = {read}"
        text = self._generate(f"{name}_item", (stack, self.type), self.item, [], body)
        return f"{text}\n{name} = ad.cast {name}_item : {self.item} to {self.tangent}"


def stacked_sweeps(request, inputs, wrt, is_static):
    """The text that defines `%y` and each `%d0`, and that which defines `%y` and `%dy`."""
    stacks = [_Stack(path.type, is_static) for path in wrt]
    names, types = [f"%s{k}" for k in range(len(wrt))], [each.type for each in stacks]
    start = f"%chosen_row = arith.constant {_ROW} : index"
    takes = (each.chosen(f"%d{k}", f"%s{k}") for k, each in enumerate(stacks))
    gives = (each.around(f"%s{k}", f"%d{k}") for k, each in enumerate(stacks))
    reverse = f"""{start}
%other = arith.constant -2.0 : f64
%seeds = tensor.from_elements {_row_among("%seed", "%other")} : tensor<{_HEIGHT}xf64>
%y, {spell(names)} = ad.vjp {request} seed(%seeds)
    : ({spell(inputs)}, tensor<{_HEIGHT}xf64>) -> (f64, {spell(types)})
{chr(10).join(takes)}"""
    forward = f"""{start}
{chr(10).join(gives)}
%y, %dys = ad.jvp {request} along({spell(names)})
    : ({spell([*inputs, *types])}) -> (f64, tensor<{_HEIGHT}xf64>)
%dy = tensor.extract %dys[%chosen_row] : tensor<{_HEIGHT}xf64>"""
    return reverse, forward
