"""Makes a well-typed program from a seed.

Each seed draws a few types and kinds of step and uses only those, so that the features in one
small program meet often. Operands are mostly values that nothing has used yet, and a block folds
what is left into its result, so that little is dead.
"""

from collections import defaultdict
from functools import cache
from itertools import count
from random import Random

from . import (
    arrays,
    batches,
    control,
    data,
    dialects,
    edges,
    producers,
    requests,
    scalars,
    sweeps,
    types,
)
from .paths import Path
from .tree import Block, Op, Program, Value, text_of
from .types import BOOL, BUFFER, COUNT, FLOAT, GRID, INDEX, MATRIX, SIZE, SLICE, VECTOR, VIEW

_FAMILIES = {
    "pair": data.pair_forms,
    "record": data.record_forms,
    "maybe": data.maybe_forms,
    "tree": data.tree_forms,
    "closure": data.closure_forms,
    "array": lambda type, _: arrays.array_forms(type),
    "cells": lambda type, _: arrays.cells_forms(type),
}
_NUMBERS = (FLOAT, BOOL, SIZE, INDEX, COUNT)
_ARRAYS = (VECTOR, MATRIX, SLICE, BUFFER, VIEW, GRID)
_NEEDS = {MATRIX: [VECTOR], SLICE: [VECTOR], VIEW: [BUFFER], GRID: [MATRIX, BUFFER]}
_SIZES = (1, 2, 2, 3, 3, 3, 4, 5, 9)
_DEEPEST = 3
_MOST_STEPS, _FEWEST_STEPS = 12, 4
_MOST_LINES = 80
_SINGLE_PERIOD, _LARGE_PERIOD, _DIALECT_PERIOD = 7, 13, 6
PRODUCERS_PERIOD, PRODUCERS_PHASE = 11, 6
BATCHES_PERIOD, BATCHES_PHASE = 17, 14


@cache
def _forms_of(type, output=FLOAT):
    """The forms that make or take `type`. Those with blocks give `output`."""
    family = _FAMILIES[type.kind](type, output) if type.kind in _FAMILIES else ()
    fixed = scalars.FORMS if type in _NUMBERS else arrays.FORMS
    return [*family, *(form for form in fixed if type in (*form.inputs, *form.outputs))]


class _Scope:
    def __init__(self, outer=None, is_pure=False):
        self.values = list(outer.values) if outer else []
        self.first_own = len(self.values)
        self.depth = outer.depth + 1 if outer else 0
        self.is_pure = is_pure or bool(outer and outer.is_pure)
        self.ops = []


class _Generator:
    def __init__(self, seed, steps):
        self._random = random = Random(seed)
        self._numbers = count()
        self._used = set()
        self._functions = _Scope()
        self._orders = {}
        """How many derivatives each function nests."""
        self._scope = _Scope()
        self._size = random.choice(_SIZES)
        self._is_static = random.random() < 0.35
        self._takes_size = not self._is_static and random.random() < 0.85
        self._budget = random.randint(steps // 3, steps)
        self._orders_left = random.choices([0, 1, 2], [40, 48, 12])[0]
        self._order = 0
        self._types = [FLOAT]
        for _ in range(random.randint(1, 3)):
            self._admit(self._invent_type())
        self._has_memory = any(type.holds(*types.MEMORY_KINDS) for type in self._types)
        self._liked = defaultdict(lambda: self._chance(0.4))
        """For each form, whether this program has it where another would do."""
        self._is_linear = self._chance(0.3)
        """Then derivatives need few values, and most of the function is deleted from under them."""
        self._checkpoints = random.choice([0, 0.5])
        optional = [
            self._loop,
            self._sum,
            self._sum,
            self._while,
            self._branch,
            self._call,
            self._call,
        ]
        self._steps = [self._operate] * 4 + random.sample(optional * 2, 4)
        self._steps += [self._update] * random.choice([1, 2, 4]) * bool(self._indexed_types())
        self._steps += [self._request] * 2 * self._orders_left + [self._risk] * 3 * self._chance(
            0.15
        )
        self._steps += [self._fold_tree] * 3 * bool(self._types_of("tree"))
        self._is_single = seed % _SINGLE_PERIOD == 0
        self._steps += [self._widen] * self._is_single
        self._steps += [self._other_dialect] * 8 * (seed % _DIALECT_PERIOD == 0)
        for step, share in ((self._edge, 0.3), (self._twins, 0.15), (self._bands, 0.1)):
            self._steps += [step] * 3 * self._chance(share)
        if seed % PRODUCERS_PERIOD == PRODUCERS_PHASE:
            self._admit(MATRIX)
            self._steps += [self._import] * len(self._steps)
        if seed % BATCHES_PERIOD == BATCHES_PHASE:
            self._admit(random.choice([MATRIX, batches.FOREST, GRID]))
            self._admit(MATRIX)
            self._steps += [self._batch] * len(self._steps)

    def program(self, seed):
        inputs = [type for type in self._types[1:] if self._can_be_argument(type)]
        inputs = self._parameters([*self._random.sample(inputs, min(len(inputs), 2)), FLOAT, COUNT])
        main = self._define(control.definition(inputs, (FLOAT,)), self._budget)
        variables = [k for k, type in enumerate(inputs) if type.holds("float")]
        wrt = [Path(k, inputs[k]) for k in variables if self._chance(0.8)]
        wrt = wrt or [Path(variables[0], inputs[variables[0]])]
        if self._chance(0.3):
            wrt = [self._part(path) for path in (*wrt, wrt[0])]
        functions = Block((), tuple(self._functions.ops), (main,))
        return Program(seed, self._size, self._is_static, self._is_single, functions, (*wrt,))

    def _part(self, path):
        while (longer := path.steps(self._size)) and self._chance(0.75):
            path = self._random.choice(longer)
        return path

    def _chance(self, probability):
        return self._random.random() < probability

    def _invent_type(self):
        if self._chance(0.5):
            return self._random.choice([*_ARRAYS, VECTOR, VECTOR, BUFFER, BUFFER])
        item, other = self._any_type(), self._any_type()
        if item == FLOAT and self._chance(0.3):
            item = self._random.choice([VECTOR, BUFFER])
        choices = [make(item) for make in (types.record, types.maybe, types.tree, types.tree)]
        choices += [types.pair(other, item), types.closure(other, item), types.closure(item, item)]
        # A closure in memory could capture that memory, and call itself for ever.
        if not item.holds("closure"):
            choices += [types.cells(item)] * 2
        if item.kind in ("record", "maybe", "tree"):
            choices += [types.array(item)] * 3
        return self._random.choice(choices)

    def _admit(self, type):
        if type not in self._types:
            for part in (*type.parts, *_NEEDS.get(type, ())):
                self._admit(part)
            self._types.append(type)

    def _can_be_argument(self, type):
        simple = (BUFFER, GRID, types.record(BUFFER))
        return type in simple or requests.is_value(type)

    def _any_type(self):
        return self._random.choice(self._types)

    def _some_types(self, least, most):
        return tuple(self._any_type() for _ in range(self._random.randint(least, most)))

    def _parameters(self, inputs):
        return (*inputs, SIZE) if self._takes_size else tuple(inputs)

    # Values

    def _new(self, types):
        return tuple(Value(next(self._numbers), type) for type in types)

    def _choose(self, values):
        unused = [value for value in values if value not in self._used]
        if unused and self._chance(0.7):
            return self._random.choice(unused[-3:])
        return self._random.choice(values[-2:] if self._chance(0.5) else values)

    def _pick(self, type, depth=0):
        values = [value for value in self._scope.values if value.type == type]
        novelty = {SIZE: 0, INDEX: 0.2, COUNT: 0.2, BOOL: 0.6}.get(type, 0.04)
        if values and (depth > 1 or not self._chance(novelty)):
            return self._choose(values)
        return self._make(type, depth + 1)

    def _make(self, type, depth):
        if type == SIZE:
            return self._emit(scalars.constant(self._size, SIZE))[0]
        makers = [form for form in _forms_of(type) if form.outputs[:1] == (type,)]
        ready = [form for form in makers if self._is_ready(form)]
        is_free = ready and depth < 3 and self._scope.depth <= _DEEPEST
        return self._emit(self._random.choice(ready) if is_free else makers[0], depth=depth)[0]

    def _is_ready(self, form):
        at_hand = {*_NUMBERS, *(value.type for value in self._scope.values)}
        return self._fits(form) and at_hand.issuperset(form.inputs)

    def _fits(self, form):
        involved = (*form.inputs, *form.outputs)
        if self._scope.is_pure and (form.blocks or not form.outputs):
            return False
        if self._scope.is_pure and any(type.kind == "closure" for type in form.inputs[:1]):
            return False
        if form.blocks and self._scope.depth >= _DEEPEST:
            return False
        return all(type in _NUMBERS or type in self._types for type in involved)

    def _emit(self, form, *given, depth=0):
        """The `given` values are the first operands of their types."""
        given, operands = list(given), []
        for type in form.inputs:
            value = next((value for value in given if value.type == type), None)
            if value is None:
                value = self._pick(type, depth)
            else:
                given.remove(value)
            operands.append(value)
            self._used.add(value)
        # A closure that takes a derivative could be wrapped in itself, for an order with no bound.
        orders_left = self._orders_left
        if not form.inputs and form.outputs[0] in self._types:
            self._orders_left = 0
        blocks = tuple(
            self._block(_Scope(self._scope, form.is_pure), *types, self._random.randint(0, 3))
            for types in form.blocks
        )
        self._orders_left = orders_left
        return self._add(self._scope, form, operands, blocks)

    def _add(self, scope, form, operands, blocks):
        results = self._new(form.outputs)
        scope.ops.append(Op(next(self._numbers), form, tuple(operands), results, blocks))
        scope.values += results
        return results

    # Blocks

    def _block(self, scope, inputs, outputs, steps):
        outer, self._scope = self._scope, scope
        arguments = self._new(inputs)
        scope.values += arguments
        for _ in range(steps):
            if self._budget > 0:
                self._budget -= 1
                is_simple = scope.is_pure or scope.depth >= _DEEPEST
                (self._operate if is_simple else self._random.choice(self._steps))()
        ends = []
        for type in outputs:
            ends.append(self._digest() if type == FLOAT else self._end(type, arguments))
            self._used.add(ends[-1])
        self._scope = outer
        return Block(arguments, tuple(scope.ops), tuple(ends))

    def _end(self, type, arguments):
        own = self._scope.values[self._scope.first_own :]
        unused = [value for value in own if value.type == type and value not in self._used]
        value = unused[-1] if unused and self._chance(0.8) else self._pick(type)
        updates = [f for f in _forms_of(type) if type in f.inputs and f.outputs == (type,)]
        updates = [form for form in updates if self._is_ready(form)]
        if value in arguments and updates and self._chance(0.7):
            return self._emit(self._favourite(updates), value)[0]
        return value

    def _digest(self):
        """A float that depends on most of what the block has left unused, and on its memory."""
        scope, total = self._scope, None
        for position, value in enumerate(scope.values):
            again = 0.5 if value.type.holds(*types.MEMORY_KINDS) else 0.1 * (value.type != FLOAT)
            is_due = value not in self._used or self._chance(again)
            if position < scope.first_own or not is_due or self._chance(0.04):
                continue
            if value.type == FLOAT:
                total = value if total is None else self._combine(total, value)
                self._used.add(total)
            elif value.type not in _NUMBERS and len(scope.ops) < 60:
                self._observe(value)
        return total or self._pick(FLOAT)

    def _combine(self, a, b):
        forms = [scalars.MIX] if self._is_linear else [scalars.ADD, scalars.FMA]
        return self._emit(self._random.choice(forms), a, b, depth=2)[0]

    def _observe(self, value):
        """Take a value apart, into floats or values of simpler types."""
        type = value.type
        simpler = {FLOAT, *type.parts, *_NEEDS.get(type, ())}
        readers = [
            form
            for form in _forms_of(type)
            if form.inputs[:1] == (type,) and form.outputs and simpler.issuperset(form.outputs)
        ]
        if type.kind in ("record", "maybe", "tree"):
            readers = readers[:1]
        if self._scope.is_pure or self._scope.depth > _DEEPEST + 1:
            readers = [form for form in readers if self._fits(form)]
        readers = [f for f in readers if self._is_ready(f)] or readers[:1]
        if readers:
            self._emit(self._random.choice(readers), value, depth=2)

    def _define(self, form, steps):
        outer_order, self._order = self._order, 0
        blocks = tuple(
            self._block(_Scope(), *types, steps // len(form.blocks)) for types in form.blocks
        )
        (function,) = self._add(self._functions, form, (), blocks)
        self._orders[function], self._order = self._order, outer_order
        return function

    # Steps

    def _operate(self):
        type = self._any_type()
        forms = _forms_of(type, self._any_type() if self._chance(0.3) else FLOAT)
        forms = [form for form in forms if self._fits(form) and form.inputs]
        if self._chance(0.06) or not forms:
            forms = [control.select(type), *[data.stop_gradient(type)] * requests.is_value(type)]
        self._emit(self._favourite(forms))

    def _favourite(self, forms):
        return self._random.choice([form for form in forms if self._liked[form.text]] or forms)

    def _update(self):
        """Write to an array, which is often read again as it was."""
        if indexed := self._indexed_types():
            type = self._random.choice(indexed)
            old, loop = self._pick(type), sweeps.in_place(type, self._chance(self._checkpoints))
            self._emit(self._random.choice([arrays.write(type), loop]), old)
            if self._chance(0.5):
                self._emit(arrays.read(type), old)

    def _types_of(self, *kinds):
        return [type for type in self._types if type.kind in kinds]

    def _indexed_types(self):
        return self._types_of("array", "cells", "view")

    def _risk(self):
        if indexed := self._indexed_types():
            self._emit(self._random.choice(sweeps.risky_forms(self._random.choice(indexed))))

    def _edge(self):
        self._emit(self._random.choice(edges.FORMS))

    def _other_dialect(self):
        self._emit(self._random.choice(self._random.choice(dialects.FAMILIES)))

    def _import(self):
        forms = producers.NAMED_FORMS if self._chance(0.3) else producers.FORMS
        self._emit(self._random.choice(forms))

    def _batch(self):
        if batches.FOREST in self._types and self._chance(0.5):
            encoder = self._define(batches.encoder(), 1)
            self._order = max(self._order, self._orders[encoder])
            self._emit(batches.over_forest(encoder.type), encoder)
        elif self._chance(0.3):
            sides = self._indexed_types(), self._types_of("array", "cells")
            self._emit(batches.over_items(*map(self._random.choice, sides)))
        else:
            self._emit(self._random.choice([*filter(self._fits, batches.FORMS)]))

    def _widen(self):
        self._emit(scalars.WIDE_PRODUCT)

    def _twins(self):
        self._emit(control.twin_branches())

    def _bands(self):
        self._emit(sweeps.bands(self._random.randint(1, 3), self._chance(0.5)))

    def _bounds(self):
        return control.RANGES[self._random.choice(["all", "all", "count", *control.RANGES])]

    def _loop(self):
        carried = self._some_types(0, 2)
        self._emit(control.counted_loop(self._bounds(), carried, self._chance(self._checkpoints)))

    def _sum(self):
        total = control.sum_loop(self._bounds(), self._chance(0.25))
        least = control.least_loop(self._bounds(), self._chance(0.5))
        self._emit(
            self._random.choice([total, total, least, control.parallel_sum(self._has_memory)])
        )

    def _while(self):
        self._emit(control.while_loop(self._some_types(1, 2), self._chance(self._checkpoints)))

    def _branch(self):
        kind = control.switch if self._chance(0.2) else control.branch
        self._emit(kind(self._some_types(0, 2)))

    def _helper(self, outputs, is_wanted=lambda _: True):
        """An earlier function, or a new one."""
        known = [f for f, order in self._orders.items() if order <= self._orders_left]
        known = [function for function in known if is_wanted(function.type)]
        if known and (self._chance(0.6) or self._budget <= 0):
            function = self._random.choice(known)
        else:
            inputs = self._parameters([*self._some_types(1, 2), FLOAT])
            kind = control.recursion if self._chance(0.3) else control.definition
            checkpoint = self._chance(self._checkpoints / 2)
            function = self._define(kind(inputs, outputs, checkpoint), self._random.randint(2, 6))
        return function

    def _call(self):
        self._call_function(self._helper(self._some_types(1, 2)))

    def _fold_tree(self):
        type, checkpoint = self._random.choice(self._types_of("tree")), self._checkpoints / 2
        self._call_function(self._define(data.tree_recursion(type, self._chance(checkpoint)), 2))

    def _call_function(self, function):
        self._order = max(self._order, self._orders[function])
        # Only a function that is called twice can escape inlining.
        for _ in range(self._random.randint(1, 2)):
            self._emit(control.call(function.type, self._chance(self._checkpoints)), function)

    def _request(self):
        if not self._orders_left:
            return
        output = self._random.choice([FLOAT, *filter(requests.is_value, self._types)])
        self._orders_left -= 1
        if self._chance(0.3):
            outer_order, self._order = self._order, 0
            inputs = [self._random.choice([*filter(requests.is_value, self._types)])]
            (callee,) = self._emit(_forms_of(types.closure(*inputs, output))[0])
            order, self._order = self._order, outer_order
        else:
            callee = self._helper((output,), lambda type: type.parts[1] == (output,))
            inputs, order = callee.type.parts[0], self._orders[callee]
        self._orders_left += 1
        self._order = max(self._order, order + 1)
        variables = [
            k for k, type in enumerate(inputs) if type == BUFFER or requests.is_value(type)
        ]
        wrt = [k for k in variables if self._chance(0.6)] or variables[-1:]
        if wrt and (forms := list(requests.request_forms(callee.type, wrt, not self._has_memory))):
            self._emit(self._random.choice(forms), callee)


def generate(seed):
    """Most seeds take fewer steps until their program is short, since long ones cost far more."""
    for steps in range(_MOST_STEPS, _FEWEST_STEPS - 1, -1):
        program = _Generator(seed, steps).program(seed)
        if seed % _LARGE_PERIOD == 0 or text_of(program).count("\n") <= _MOST_LINES:
            break
    return program


def sum_of(forms):
    """A program that adds up the results of some forms, each of which gives a float."""
    numbers = count()
    inputs = (FLOAT, FLOAT, COUNT)
    arguments, ops = tuple(Value(next(numbers), type) for type in inputs), []

    def add(form, *operands):
        ops.append(Op(next(numbers), form, operands, (Value(next(numbers), FLOAT),), ()))
        return ops[-1].results[0]

    total = arguments[0]
    for form in forms:
        first = arguments[0 if form.inputs[0] == FLOAT else 2]
        total = add(scalars.ADD, total, add(form, first, arguments[1]))
    definition = control.definition(inputs, (FLOAT,))
    main = Value(next(numbers), definition.outputs[0])
    function = Op(next(numbers), definition, (), (main,), (Block(arguments, (*ops,), (total,)),))
    wrt = (Path(0, FLOAT), Path(1, FLOAT))
    return Program(0, 1, True, False, Block((), (function,), (main,)), wrt)
