"""`datetime` agrees with CPython, inside compiled code and across the boundary."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta

import tanoak
from both_ways import agreeing

START = date(2000, 2, 29)


@agreeing(
    (date(1900, 3, 1), datetime(2024, 12, 31, 23, 59, 7), timedelta(hours=-30.5)),
    (date(2024, 12, 31), datetime(1, 1, 2), timedelta(0)),
    (date(2023, 1, 31), datetime(9999, 12, 31), timedelta(2)),
    strict=False,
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


def test_a_date_has_no_derivative():
    def worth(payments: list[Payment], today: date):
        return sum(each.amount * (each.due - today).days for each in payments)

    slope = tanoak.grad(worth)([Payment(date(2000, 3, 2), 5.0)], START)
    assert slope == [Payment(None, 2.0)]
    due, today = (datetime(2000, 1, day, tzinfo=UTC) for day in (4, 1))
    assert tanoak.grad(worth)([Payment(due, 5.0)], today) == [Payment(None, 3.0)]


def test_dates_are_keys_of_a_large_dict():
    table = {START + timedelta(k): float(k) for k in range(100)}
    assert tanoak.jit(lambda table, day: table[day + timedelta(70)])(table, START) == 70.0
