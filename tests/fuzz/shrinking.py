"""Removes ops from a failing program for as long as it still fails."""

from .tree import Block, walk


def _substitute(block, edits, names):
    """`edits` maps the number of an op to the ops that replace it, and `names` renames values."""

    def rename(values):
        return tuple(rename([names[value]])[0] if value in names else value for value in values)

    def rewrite(ops):
        for op in ops:
            if op.number in edits:
                yield from rewrite(edits[op.number])
            else:
                blocks = tuple(_substitute(inner, edits, names) for inner in op.blocks)
                yield op._replace(operands=rename(op.operands), blocks=blocks)

    return Block(block.arguments, tuple(rewrite(block.ops)), rename(block.ends))


def _used(block):
    blocks = [block, *(inner for op in walk(block) for inner in op.blocks)]
    return {v for op in walk(block) for v in op.operands} | {v for b in blocks for v in b.ends}


def _visible_at(block, number, visible=()):
    """The op with this number and the values in scope there, or None."""
    visible = [*visible, *block.arguments]
    for op in block.ops:
        if op.number == number:
            return op, visible
        for inner in op.blocks:
            if found := _visible_at(inner, number, visible):
                return found
        visible += op.results
    return None


def _stand_ins(values, candidates):
    names = {v: next((c for c in candidates if c.type == v.type), None) for v in values}
    return None if None in names.values() else names


def _reductions(functions, number):
    """The functions without one op, or with one of its blocks in its place."""
    if (found := _visible_at(functions, number)) is None:
        return
    op, visible = found
    used = _used(functions)
    results, nearest = [v for v in op.results if v in used], [*op.operands, *reversed(visible)]
    if any(value.type.kind == "function" for value in results):
        return
    choices = [_stand_ins(results, each) for each in (visible, nearest)]
    for names in choices[: 1 + (choices[0] != choices[1])]:
        if names is not None:
            yield _substitute(functions, {number: ()}, names)
    for block in op.blocks if results else ():
        arguments = _stand_ins([v for v in block.arguments if v in used], nearest)
        ends = _stand_ins(results, block.ends)
        if arguments is not None and ends is not None:
            yield _substitute(functions, {number: block.ops}, arguments | ends)


def _without_unused(functions):
    while True:
        used = _used(functions)
        unused = {
            op.number: () for op in walk(functions) if op.results and not used & {*op.results}
        }
        if not unused:
            return functions
        functions = _substitute(functions, unused, {})


def shrink(program, fails):
    """A program from which no single op can be taken without `fails` becoming false."""

    def first_failing(number):
        for reduced in _reductions(program.functions, number):
            swept = _without_unused(reduced)
            for functions in (swept, reduced)[: 1 + (swept != reduced)]:
                if fails(candidate := program._replace(functions=functions)):
                    return candidate
        return None

    def outermost_first(block):
        for op in reversed(block.ops):
            yield op.number
            for inner in op.blocks:
                yield from outermost_first(inner)

    before = None
    while before is not program:
        before = program
        for number in outermost_first(before.functions):
            program = first_failing(number) or program
    return program
