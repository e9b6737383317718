"""Times and positions, however they are written -> numbers to sort by."""

import contextlib
import datetime
import functools
import math
import re
from collections.abc import Callable, Sequence

import dateutil.parser

from tf_dialog.data.files import File

DAY = 86_400
# Seconds or a position; seconds into an unknown day; or seconds with the month first and with the day first.
type Time = float | tuple[float] | tuple[float, float] | None

_EPOCH = datetime.datetime(1970, 1, 1)
_HOUR = r"(\d\d?)[:.](\d\d)(?:[:.](\d\d(?:\.\d+)?))?\s*(?:([ap])\.?\s?m\.?)?"
_TIME_OF_DAY = re.compile(_HOUR, re.IGNORECASE)
_DAY_AND_MONTH = re.compile(rf"(\d\d?)[./-](\d\d?)[./-](\d\d(?:\d\d)?)(?:[\s,]+{_HOUR})?", re.IGNORECASE)
_HOURS_EAST = {
    -10: "HST", -9: "AKST", -8: "PST AKDT", -7: "PDT MST", -6: "MDT CST", -5: "CDT EST", -4: "EDT AST", -3: "ADT BRT",
    0: "UTC GMT Z WET", 1: "CET BST WEST MEZ WAT", 2: "CEST EET MESZ SAST", 3: "EEST MSK EAT", 8: "HKT SGT AWST",
    9: "JST KST", 9.5: "ACST", 10: "AEST", 10.5: "ACDT", 11: "AEDT", 12: "NZST", 13: "NZDT",
}  # fmt: skip
_ZONES = {name: int(3600 * hours) for hours, names in _HOURS_EAST.items() for name in names.split()}


class Clock:
    """Reads the times of one file, and notes what they show of the way in which it writes them."""

    def __init__(self, file: File, time_format: str) -> None:
        self.file = file
        self._parsers: list[Callable[[str], Time]] = [_number, _iso, self._numeric]
        if time_format:
            self._parsers = [lambda text: _seconds(datetime.datetime.strptime(text, time_format))]
        self._strict = bool(time_format)
        self._ruled_out: set[int] = set()  # 0 for the month first, 1 for the day first
        self._zones: set[str] = set()
        self.ambiguous = ""  # a time that can be read in two ways

    def read(self, text: str) -> Time:
        """None if it is no time."""
        for parse in self._parsers:
            try:
                return parse(text)
            except ValueError, OverflowError:
                self._parsers = [*self._parsers[1:], parse]  # The next time is likely to be written alike.
        with contextlib.suppress(ValueError, OverflowError):
            return None if self._strict or not text else self._in_words(text)
        return None

    def readings(self, times: Sequence[Time]) -> list[list[float]]:
        """The one or two things that `times` can mean. A missing time is taken to be the one before it."""
        if len(self._zones) > 1 and (unknown := self._zones - _ZONES.keys()):
            raise self.file.error(
                f"its times are in several zones, and {min(unknown)} may be any. Write each zone as an offset, "
                "such as +05:30, or give --order_column=none."
            )
        readings = []
        for which in {0, 1} - self._ruled_out or {0, 1} if self.ambiguous else {0}:
            last = -math.inf
            readings.append(
                [last := last if t is None else t[-which] if isinstance(t, tuple) else t for t in times],
            )
        return readings

    def _numeric(self, text: str) -> Time:
        if ":" in text and (match := _TIME_OF_DAY.fullmatch(text)):
            return (_into_day(*match.groups()),)
        if not (match := _DAY_AND_MONTH.fullmatch(text)):
            raise ValueError(text)
        month_first, day_first = _days(match[1], match[2], match[3])
        seconds = _into_day(*match.groups()[3:]) if match[4] else 0.0
        if month_first is not None and day_first is not None:
            return self._either(text, month_first + seconds, day_first + seconds)
        if (day := day_first if month_first is None else month_first) is None:
            raise ValueError(text)
        self._ruled_out.add(0 if month_first is None else 1)
        return day + seconds

    def _in_words(self, text: str) -> Time:
        parse = functools.partial(dateutil.parser.parse, text, default=_EPOCH, tzinfos=self._offset)
        time = parse()
        if time.date() == _EPOCH.date():
            return (_seconds(time) % DAY,)
        if text[:4].isdecimal() or not re.search(r"\d[./-]\s?\d\d?[./-]", text):
            return _seconds(time)
        return self._either(text, _seconds(time), _seconds(parse(dayfirst=True)))

    def _either(self, text: str, month_first: float, day_first: float) -> Time:
        if month_first == day_first:
            return month_first
        self.ambiguous = self.ambiguous or text
        return month_first, day_first

    def _offset(self, zone: str | None, offset: int | None) -> int:
        if zone or offset is not None:
            self._zones.add(zone if zone and offset is None else "UTC")
        return _ZONES.get(zone or "", 0) if offset is None else offset


def _number(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(text)
    return number


def _iso(text: str) -> float:
    if text.isdecimal():  # A number, even if it could be a date.
        raise ValueError(text)
    return _seconds(datetime.datetime.fromisoformat(text))


@functools.lru_cache(4096)
def _days(first: str, second: str, year: str) -> tuple[float | None, float | None]:
    def start(month: str, day: str) -> float | None:
        with contextlib.suppress(ValueError):
            century = 0 if len(year) == 4 else 2000 if int(year) < 70 else 1900
            return _seconds(datetime.datetime(century + int(year), int(month), int(day)))
        return None

    return start(first, second), start(second, first)


def _into_day(hour: str, minute: str, second: str | None, half: str | None) -> float:
    hours = int(hour) % 12 + 12 * (half in "pP") if half else int(hour)
    return 3600 * hours + 60 * int(minute) + float(second or 0)


def _seconds(time: datetime.datetime) -> float:
    return time.timestamp() if time.tzinfo else (time - _EPOCH).total_seconds()
