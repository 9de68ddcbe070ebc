"""Integer expressions as polynomials in values that are known not to be negative."""

import operator
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce
from typing import Self

from xdsl.dialects.builtin import i64
from xdsl.ir import SSAValue

from ....dialects import core
from ...support.emitter import constant_of
from ...support.structure import producer

_MOST_TERMS = 16

Monomial = tuple[int, ...]
"""The numbers of its variables, sorted, with repeats."""


@dataclass(frozen=True, order=True)
class Polynomial:
    terms: tuple[tuple[Monomial, int], ...] = ()

    @classmethod
    def constant(cls, number: int) -> Self:
        return cls._of(Counter({(): number}))

    @classmethod
    def variable(cls, number: int) -> Self:
        return cls((((number,), 1),))

    @classmethod
    def _of(cls, coefficients: Counter[Monomial]) -> Self:
        return cls(tuple(sorted(term for term in coefficients.items() if term[1])))

    def __add__(self, other: Self) -> Self:
        coefficients = Counter(dict(self.terms))
        coefficients.update(dict(other.terms))
        return self._of(coefficients)

    def __neg__(self) -> Self:
        return type(self)(tuple((monomial, -factor) for monomial, factor in self.terms))

    def __sub__(self, other: Self) -> Self:
        return self + -other

    def __mul__(self, other: Self) -> Self:
        coefficients: Counter[Monomial] = Counter()
        for left, a in self.terms:
            for right, b in other.terms:
                coefficients[tuple(sorted(left + right))] += a * b
        return self._of(coefficients)

    @property
    def variables(self) -> set[int]:
        return {variable for monomial, _ in self.terms for variable in monomial}

    @property
    def is_never_negative(self) -> bool:
        return all(factor > 0 for _, factor in self.terms)

    @property
    def is_always_negative(self) -> bool:
        return (-self - self.constant(1)).is_never_negative

    def magnitude(self, limit: int) -> int:
        """A bound on the absolute value of every partial sum, if no variable exceeds `limit`."""
        return sum(abs(factor) * limit ** len(monomial) for monomial, factor in self.terms)

    def least(self, variable: int, greatest: Self) -> Self:
        """A lower bound, free of `variable`, for when that lies between 0 and `greatest`."""
        bound = type(self)()
        for monomial, factor in self.terms:
            power = monomial.count(variable)
            if power == 0 or factor < 0:
                rest = type(self)(((tuple(v for v in monomial if v != variable), factor),))
                bound += reduce(lambda product, _: product * greatest, range(power), rest)
        return bound


OPERATIONS = {"arith.addi": operator.add, "arith.subi": operator.sub, "arith.muli": operator.mul}


class Expansion:
    """Writes integers as polynomials. Equal polynomials are equal integers, even on overflow."""

    def __init__(self, substitutes: Mapping[SSAValue, SSAValue] | None = None) -> None:
        self._substitutes = substitutes or {}
        self._variables: dict[SSAValue, int] = {}

    def of(self, value: SSAValue, depth: int = 3) -> Polynomial:
        value = self._substitutes.get(value, value)
        if (number := constant_of(value)) is not None:
            return Polynomial.constant(int(number))
        if depth and (op := producer(value, *OPERATIONS)):
            expanded = OPERATIONS[op.name](*(self.of(each, depth - 1) for each in op.operands))
            if len(expanded.terms) <= _MOST_TERMS:
                return expanded
        elif (cast := producer(value, "arith.index_cast")) and (
            {value.type, cast.operands[0].type} == {core.index, i64}
        ):
            return self.of(cast.operands[0], depth)
        return Polynomial.variable(self._variables.setdefault(value, len(self._variables)))

    def values_in(self, polynomial: Polynomial) -> list[SSAValue]:
        variables = polynomial.variables
        return [value for value, variable in self._variables.items() if variable in variables]
