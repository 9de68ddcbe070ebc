"""`datetime`, without time zones. Each of its values is held as a number of microseconds."""

import datetime
import math
import operator
from dataclasses import dataclass
from typing import NamedTuple

from ....frontend.markers import Unsupported
from ....frontend.registry import exact, replaces, shared
from .numbers import raw_op

_SECOND = 1_000_000
_DAY = 86_400 * _SECOND
_LAST_DAY = datetime.date.max.toordinal()


@dataclass(frozen=True, order=True)
class _Duration:
    __stands_for__ = datetime.timedelta
    _ticks: int

    @property
    def days(self):
        return self._ticks // _DAY

    @property
    def seconds(self):
        return self._ticks % _DAY // _SECOND

    @property
    def microseconds(self):
        return self._ticks % _SECOND

    def total_seconds(self):
        return self._ticks / _SECOND

    def __bool__(self):
        return self._ticks != 0

    def __neg__(self):
        return _Duration(-self._ticks)

    def __abs__(self):
        return _Duration(abs(self._ticks))

    def __add__(self, other):
        return _Duration(self._ticks + other._ticks) if _is_duration(other) else NotImplemented

    def __sub__(self, other):
        return self + -other

    def __mul__(self, factor):
        if not isinstance(factor, float):
            return _Duration(self._ticks * operator.index(factor))
        return _Duration(_nearest(*_product(_exactly(self._ticks), float(factor))))

    def __truediv__(self, other):
        if _is_duration(other):
            return self._ticks / other._ticks
        if isinstance(other, float):
            return _Duration(_nearest(*_quotient(_exactly(self._ticks), float(other))))
        whole, rest = divmod(self._ticks, operator.index(other))
        return _Duration(_rounded(whole, abs(rest) - abs(other - rest)))

    def __floordiv__(self, other):
        if _is_duration(other):
            return self._ticks // other._ticks
        return _Duration(self._ticks // other)

    def __mod__(self, other):
        return _Duration(self._ticks % other._ticks)

    __rmul__ = __mul__


def _is_duration(value):
    return isinstance(value, datetime.timedelta)


def _exactly(ticks):
    if abs(ticks) > 2**53:
        raise Unsupported("compiled code scales a timedelta by a float only up to 285 years")
    return float(ticks)


@exact
def _product(x, y):
    """The rounded value of `x * y`, and its rounding error."""
    return x * y, raw_op("math.fma", x, y, -(x * y))


@exact
def _quotient(x, y):
    ratio = x / y
    return ratio, raw_op("math.fma", -ratio, y, x) / y


def _rounded(floor, excess):
    """`floor`, or the next int, for a number that is `excess` past their midpoint. Ties go even."""
    return floor + int(excess > 0 or (excess == 0 and floor % 2 == 1))


@exact
def _nearest(value, error):
    """The int nearest to `value + error`, where `error` is below the last place of `value`."""
    whole = round(value)
    rest = value - float(whole)
    if rest != 0:
        return whole + (int(2 * rest) if rest * error > 0 else 0)
    return _rounded(whole + math.floor(error), error - (math.floor(error) + 0.5))


@replaces(datetime.timedelta)
def _timedelta(days=0, seconds=0, microseconds=0, milliseconds=0, minutes=0, hours=0, weeks=0):
    whole, fraction = 0, 0.0
    for count, unit in (
        (microseconds, 1),
        (milliseconds, 1000),
        (seconds, _SECOND),
        (minutes, 60 * _SECOND),
        (hours, 3600 * _SECOND),
        (days, _DAY),
        (weeks, 7 * _DAY),
    ):
        part = (count - int(count)) * unit
        whole, fraction = whole + int(count) * unit + int(part), fraction + (part - int(part))
    floor = math.floor(fraction)
    return _Duration(_rounded(whole + floor, fraction - (floor + 0.5)))


class _Calendar(NamedTuple):
    """The fields of `timetuple()` that compiled code has."""

    tm_year: int
    tm_mon: int
    tm_mday: int
    tm_wday: int
    tm_yday: int


@dataclass(frozen=True, order=True)
class _Date:
    __stands_for__ = datetime.date
    _ticks: int
    """Since the start of the year 1."""

    @property
    def year(self):
        return self.timetuple().tm_year

    @property
    def month(self):
        return self.timetuple().tm_mon

    @property
    def day(self):
        return self.timetuple().tm_mday

    def timetuple(self):
        return _calendar(self.toordinal())

    def toordinal(self):
        return self._ticks // _DAY + 1

    def weekday(self):
        return self._ticks // _DAY % 7

    def isoweekday(self):
        return self.weekday() + 1

    def replace(self, year=None, month=None, day=None):
        start = _date(
            self.year if year is None else year,
            self.month if month is None else month,
            self.day if day is None else day,
        )
        return self._moved(start._ticks - self._ticks // _DAY * _DAY)

    def __add__(self, other):
        if not _is_duration(other):
            return NotImplemented
        return self._moved(other._ticks if self._has_time() else other.days * _DAY)

    def __sub__(self, other):
        if _is_duration(other):
            return self._moved(-(other._ticks if self._has_time() else other.days * _DAY))
        is_alike = type(other) is type(self)
        return _Duration(self._ticks - other._ticks) if is_alike else NotImplemented

    def _has_time(self):
        return isinstance(self, datetime.datetime)

    def _moved(self, ticks):
        if not 0 <= self._ticks + ticks < _LAST_DAY * _DAY:
            raise OverflowError("date value out of range")
        return (_Moment if self._has_time() else _Date)(self._ticks + ticks)

    __radd__ = __add__


class _Moment(_Date):
    __stands_for__ = datetime.datetime

    @property
    def hour(self):
        return self._ticks // (3600 * _SECOND) % 24

    @property
    def minute(self):
        return self._ticks // (60 * _SECOND) % 60

    @property
    def second(self):
        return self._ticks // _SECOND % 60

    @property
    def microsecond(self):
        return self._ticks % _SECOND

    def date(self):
        return _Date(self._ticks // _DAY * _DAY)


@replaces(datetime.date)
def _date(year, month, day):
    if not (1 <= year <= 9999 and 1 <= month <= 12):
        raise ValueError(f"there is no month {month} of the year {year}")
    if not 1 <= day <= _days_before(year, month + 1) - _days_before(year, month):
        raise ValueError("day is out of range for month")
    return _Date((_days_before(year, month) + day - 1) * _DAY)


@replaces(datetime.datetime)
def _datetime(year, month, day, hour=0, minute=0, second=0, microsecond=0):
    if not (0 <= hour < 24 and 0 <= minute < 60 and 0 <= second < 60 and 0 <= microsecond < 10**6):
        raise ValueError("the time of day is out of range")
    time = ((hour * 60 + minute) * 60 + second) * _SECOND + microsecond
    return _Moment(_date(year, month, day)._ticks + time)


@replaces(datetime.date.fromordinal)
def _fromordinal(ordinal):
    if not 1 <= ordinal <= _LAST_DAY:
        raise ValueError("the ordinal is out of range")
    return _Date((ordinal - 1) * _DAY)


@shared
def _days_before(year, month):
    """The days before a month. Years start in March here, so that a leap day ends one."""
    years, months = divmod(12 * year + month - 3, 12)
    return 365 * years + years // 4 - years // 100 + years // 400 + (153 * months + 2) // 5 - 306


@shared
def _calendar(ordinal):
    year, month = ordinal // 366 + 1, 1
    while _days_before(year + 1, 1) < ordinal:
        year += 1
    while _days_before(year, month + 1) < ordinal:
        month += 1
    day, day_of_year = ordinal - _days_before(year, month), ordinal - _days_before(year, 1)
    return _Calendar(year, month, day, (ordinal - 1) % 7, day_of_year)


DATES = {each.__stands_for__: each for each in (_Duration, _Date, _Moment)}
"""The stand-ins for the values that come from outside."""
