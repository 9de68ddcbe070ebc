"""The sensitivities of a book of options, from the gradient and Hessian of its price."""

from __future__ import annotations

import math
from dataclasses import dataclass
from enum import Enum

import tanoak


class Side(Enum):
    CALL = 1
    PUT = -1


@dataclass(frozen=True)
class Market:
    spot: float
    rate: float
    volatility: float


@dataclass(frozen=True)
class Option:
    side: Side
    strike: float
    years: float


@dataclass(frozen=True)
class Book:
    positions: list[tuple[int, Option | Book]]


def normal_cdf(x: float) -> float:
    return math.erfc(-x / math.sqrt(2)) / 2


def price(market: Market, trade: Option | Book) -> float:
    match trade:
        case Book(positions):
            return sum(count * price(market, each) for count, each in positions)
        case Option(side, strike, years):
            sign, spread = side.value, market.volatility * math.sqrt(years)
            discounted = strike * math.exp(-market.rate * years)
            d = math.log(market.spot / discounted) / spread + spread / 2
            received = market.spot * normal_cdf(sign * d)
            return sign * (received - discounted * normal_cdf(sign * (d - spread)))


def greeks(market: Market, trade: Option | Book) -> dict[str, float]:
    first, second = tanoak.grad(price)(market, trade), tanoak.hessian(price)(market, trade)
    return {
        "delta": first.spot,
        "vega": first.volatility,
        "rho": first.rate,
        "gamma": second.spot.spot,
        "vanna": second.spot.volatility,
    }


if __name__ == "__main__":
    straddle = Book([(1, Option(Side.CALL, 100, 0.5)), (1, Option(Side.PUT, 100, 0.5))])
    book = Book([(10, straddle), (-5, Option(Side.CALL, 120, 1.0))])
    print(greeks(Market(spot=100, rate=0.03, volatility=0.2), book))
