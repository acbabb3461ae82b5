"""Dates and times of day, typed or held as text, as numbers."""

import datetime
import re
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from .._serialization import Serializable
from .cells import Cells, Strings, Values

_DAY = 86_400.0
# In seconds. A place in each of these cycles is a point on a circle.
_CYCLES = {"year": 365.2425 * _DAY, "week": 7 * _DAY, "day": _DAY}
_LEAST_DATE_SHARE = 0.9  # of the cells that have a digit, in a column of dates
_MONTHS = "january february march april may june july august september october november december"
_MONTH_OF = {
    name[:length]: str(number)
    for number, name in enumerate(_MONTHS.split(), start=1)
    for length in (3, 4, None)
}
_CLOCK = re.compile(
    r"(?:^|(?<=\d)T|,?\s+(?:at )?)(\d{1,3}):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?\s*(?:([ap])\.?m\.?)?"
    r"\s*(?:Z|UTC|[A-Z]{2,3}T)?(?:([+-])(\d\d):?(\d\d)?)?$",
    re.IGNORECASE,
)
_DATE = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +)?"
    r"(\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?([-/.]|\.?,? +|\.?年)(\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?"
    r"(?:(?:\2|\.?,? +|月)(\d{1,4})[.日]?)?"
)
_DURATION = re.compile(r"(?:(\d{1,6}) days?)?")  # what stands before a time that has no date
_EPOCH = datetime.date(1970, 1, 1).toordinal()


@dataclass(frozen=True)
class DateFormat(Serializable, class_id="DateFormat"):
    """How the dates of a column are written."""

    order: str = ""  # of "01/02/2024": "dmy", "mdy", or "" where the fitted rows did not show it

    def read(self, cells: Cells) -> NDArray[np.float64]:
        """Each row's seconds since 1970, or since midnight for a time alone; NaN in a gap."""
        if isinstance(cells, Values):
            if not cells.are_dates and not np.isnan(cells.values).all():
                raise ValueError(
                    f"Column {cells.name!r} holds numbers, but the model was fitted on dates there."
                )
            return cells.values
        return self.choose(cells, both_readings(cells.distinct))

    def choose(self, cells: Strings, readings: NDArray[np.float64]) -> NDArray[np.float64]:
        """`read`, given the `both_readings` of `cells`."""
        day_first, month_first = readings.T
        seconds = {"dmy": day_first, "mdy": month_first, "": np.fmax(*readings.T)}[self.order]
        if self.order:
            doubts = np.isnan(seconds) & ~np.isnan(readings).all(axis=1)
        else:
            doubts = np.abs(day_first - month_first) > 0
        if doubts.any():
            raise ValueError(
                f"Column {cells.name!r} holds dates as text, and its cells do not agree on, or do "
                f"not show, whether {cells.distinct[np.argmax(doubts)]!r} has the day or the month "
                "first. Convert the column to dates, as pandas.to_datetime does with format=."
            )
        return cells.by_row(seconds, np.nan)


def find_dates(cells: Strings) -> tuple[DateFormat, NDArray[np.float64]] | None:
    """How `cells` are written and what they are read as, if they are dates."""
    probe = [text for text in cells.probe() if any(map(str.isdigit, text))]
    if not probe or np.isnan(both_readings(probe[:16])).all(axis=1).mean() > 0.5:
        return None
    readings = both_readings(cells.distinct)
    not_day_first, not_month_first = np.isnan(readings).T
    is_date = ~(not_day_first & not_month_first)
    odd = [i for i in np.flatnonzero(~is_date) if any(map(str.isdigit, cells.distinct[i]))]
    n_dates = cells.counts[is_date].sum()
    if n_dates < _LEAST_DATE_SHARE * (n_dates + cells.counts[odd].sum()) or is_date.mean() < 0.5:
        return None
    for_months, for_days = (is_date & not_day_first).sum(), (is_date & not_month_first).sum()
    order = "dmy" if for_days > for_months else "mdy" if for_months else ""
    is_open = not order and np.any(np.abs(readings[:, 0] - readings[:, 1]) > 0)
    if is_open and 5 * is_date.sum() <= n_dates:
        return None  # a few dates that recur serve as categories, which takes no guess
    return DateFormat(order), DateFormat(order).choose(cells, readings)


def both_readings(texts: list[str]) -> NDArray[np.float64]:
    """Each text's seconds with the day first, and with the month first; NaN where it is no date."""
    days = cache(_days)  # many moments share a day
    found = []
    for text in texts:
        seconds, date = 0.0, text
        if ":" in text and (clock := _CLOCK.search(text, max(0, len(text) - 48))):
            seconds, date = _seconds(*clock.groups()), text[: clock.start()]
        if date is not text and (duration := _DURATION.fullmatch(date)):
            day_first = month_first = float(duration[1] or 0)
        else:
            day_first, month_first = days(date)
        found.append((day_first * _DAY + seconds, month_first * _DAY + seconds))
    return np.array(found).reshape(-1, 2)


def _seconds(
    hour: str, minute: str, second: str, half: str, sign: str, zone_hour: str, zone_minute: str
) -> float:
    hours = int(hour) % 12 + 12 * (half in "pP") if half else int(hour)
    zone = int(sign + "1") * (60 * int(zone_hour) + int(zone_minute or 0)) if sign else 0
    return 60 * (60 * hours + int(minute) - zone) + float(second or 0)


def _days(text: str) -> tuple[float, float]:
    if not (parts := _DATE.fullmatch(text.lower())):
        return np.nan, np.nan
    first, separator, second, third = parts.groups()
    if third is None:  # a month: "2024-03", "03/2024" or "March 2024"
        year, month = (first, second) if len(second) != 4 or second.isalpha() else (second, first)
        is_month = (
            separator != "." and year[:2] in ("19", "20") and len(year) == 4 and len(month) > 1
        )
        day = _day(year, month, "1") if is_month else np.nan
    elif first.isalpha():
        day = _day(third, first, second)
    elif len(first) == 4:
        day = _day(first, second, third)
    elif second.isalpha():
        day = _day(third, second, first)
    else:
        return _day(third, second, first), _day(third, first, second)
    return day, day


def _day(year: str, month: str, day: str) -> float:
    try:
        number = int(year)
        if len(year) == 2:
            number += 2000 if number < 69 else 1900  # as in strptime
        elif len(year) != 4:
            return np.nan
        return (
            datetime.date(number, int(_MONTH_OF.get(month, month)), int(day)).toordinal() - _EPOCH
        )
    except ValueError:
        return np.nan


def find_cycles(seconds: NDArray[np.float64]) -> dict[str, float]:
    """The periods of the cycles in which the rows vary, and which they go round more than once.

    Within one round, the time itself says as much as the place in the cycle.
    """
    known = seconds[~np.isnan(seconds)]
    return {
        name: period
        for name, period in _CYCLES.items()
        if len(known) and np.ptp(known) > 1.5 * period and np.ptp(known % period) > period / 20
    }


def on_circles(seconds: NDArray[np.float64], periods: NDArray[np.float64]) -> NDArray[np.float32]:
    """Two columns a period. Opposite places are 1 apart, and a gap is in the middle."""
    angles = (2 * np.pi * (seconds[:, None] % periods / periods)).astype(np.float32)
    return np.nan_to_num(np.hstack([np.cos(angles), np.sin(angles)]) / 2)
