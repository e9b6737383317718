"""Puts a conversation's rows in order, by their numbers or times."""

import contextlib
import datetime
from collections.abc import Sequence

import dateutil.parser

from tf_dialog.data.files import File

_EPOCH = datetime.datetime(1970, 1, 1)


def chronological(positions: Sequence[str], file: File, time_format: str) -> list[int]:
    """Indices into `positions`. A date such as 01/02/2024 is accepted as long as either reading gives one order."""
    readings = []
    for position in positions:
        try:
            readings.append(_readings(position, time_format))
        except ValueError, OverflowError:
            raise file.error(
                f"cannot sort by {position[:40]!r}. Give --time_format, another --order_column, or --order_column=none."
            ) from None
    month_first, day_first = map(_order, zip(*readings, strict=True))
    if month_first != day_first:
        raise file.error(
            f"is the day or the month first in {positions[0]!r}? Give --time_format, such as '%d/%m/%Y %H:%M'."
        )
    return month_first


def _order(values: Sequence[float]) -> list[int]:
    """Ties keep the file's order, or its reverse if the newest comes first."""
    indices = range(len(values))
    newest_first = values[0] > values[-1] and list(values) == sorted(values, reverse=True)
    return sorted(reversed(indices) if newest_first else indices, key=values.__getitem__)


def _readings(position: str, time_format: str) -> tuple[float, ...]:
    """As a number, with the month first and with the day first."""
    if time_format:
        return (_seconds(datetime.datetime.strptime(position, time_format)),) * 2
    with contextlib.suppress(ValueError):
        return (float(position),) * 2
    with contextlib.suppress(ValueError):
        return (_seconds(datetime.datetime.fromisoformat(position)),) * 2
    either = (False, not position[:4].isdecimal())
    return tuple(_seconds(dateutil.parser.parse(position, default=_EPOCH, dayfirst=first)) for first in either)


def _seconds(time: datetime.datetime) -> float:
    return time.replace(tzinfo=time.tzinfo or datetime.UTC).timestamp()
