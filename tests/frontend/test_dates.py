"""`datetime` agrees with CPython, inside compiled code and across the boundary."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta

import pytest
import tanoak
from both_ways import agreeing

START = date(2000, 2, 29)


@agreeing(
    (date(1900, 3, 1), datetime(2024, 12, 31, 23, 59, 7), timedelta(hours=-30.5)),
    (date(2024, 12, 31), datetime(1, 1, 2), timedelta(0)),
    (date(2023, 1, 31), datetime(9999, 12, 31), timedelta(2)),
)
def test_calendar_and_arithmetic(day: date, moment: datetime, gap: timedelta):
    later = moment + gap
    return (
        (day.year, day.month, day.day, day.weekday(), day.timetuple().tm_yday),
        ((day - START).days, day - gap, gap + day, day < START, day in {START: 1}),
        (later, later.hour, later.date(), later - datetime(2020, 1, 1, 6), day.replace(day=28)),
        (gap.total_seconds(), gap / timedelta(days=0.25), 1.5 * gap, gap.seconds, bool(gap)),
    )


@dataclass
class Payment:
    due: date
    amount: float


def test_a_date_has_no_derivative_and_no_time_zone():
    def worth(payments: list[Payment], today: date):
        return sum(each.amount * (each.due - today).days for each in payments)

    slope = tanoak.grad(worth)([Payment(date(2000, 3, 2), 5.0)], START)
    assert slope == [Payment(None, 2.0)]
    with pytest.raises(TypeError, match="time zone"):
        tanoak.grad(worth)([], datetime(2000, 1, 1, tzinfo=UTC))


def test_a_scaled_timedelta_is_right_to_the_microsecond():
    def scaled(cases):
        spans = [(timedelta(microseconds=n), x) for n, x in cases]
        made = [timedelta(microseconds=n, milliseconds=x / 1000, seconds=x) for n, x in cases]
        return made, [(span * x, span / x, span / (int(x) or 2)) for span, x in spans]

    counts = [1, 3, 5, -5, 15, -25, 10**15 + 5, 2**52 + 1, -(2**53) + 1]
    factors = [0.1, 0.3, 0.5, -0.7, 2.0, 2.5, 0.4, 1.0000005, -6.0, 100.3]
    cases = [(n, x) for n in counts for x in factors]
    assert tanoak.jit(scaled)(cases) == scaled(cases)
