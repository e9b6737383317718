"""Puts a conversation's messages in order, by their numbers or times."""

import itertools
from collections.abc import Sequence

from tf_dialog.data.readers.clock import DAY, Clock
from tf_dialog.data.readers.message import Message

_SITTING = 3 * 3600  # Hours with no date that all lie this close together are taken to be of one day or night.


def chronological(messages: list[Message], clock: Clock, listed: bool = False) -> list[Message]:
    """A date such as 01/02/2024 is accepted as long as either reading gives one order.

    Messages that were `listed` together, unlike a table's rows, keep their order wherever it could be right.
    """
    times = [message[4] for message in messages]
    if len(messages) < 2 or (all(type(time) is float for time in times) and times == sorted(times)):  # type: ignore[type-var]
        return messages
    readings = clock.readings(times)
    orders = list(map(_order, readings))
    unchanged = list(range(len(messages)))
    if any(isinstance(time, tuple) and len(time) == 1 for time in times):
        order = _around_the_clock(readings[0])
        if order is None and not listed:
            raise clock.file.error(
                "its times have no dates, so the order of a conversation that passes midnight cannot be told. "
                "Give an --order_column with dates, or --order_column=none to keep the file's order."
            )
        orders = [order or unchanged]
    if listed and unchanged in orders:
        return messages
    if orders[0] != orders[-1]:
        raise clock.file.error(
            f"is the day or the month first in {clock.ambiguous!r}? Give --time_format, such as '%d/%m/%Y %H:%M'."
        )
    return [messages[i] for i in orders[0]]


def _order(values: Sequence[float]) -> list[int]:
    """Ties keep the file's order, or its reverse if the newest comes first."""
    indices = range(len(values))
    newest_first = values[0] > values[-1] and list(values) == sorted(values, reverse=True)
    return sorted(reversed(indices) if newest_first else indices, key=values.__getitem__)


def _around_the_clock(hours: list[float]) -> list[int] | None:
    """The order of times of day, if they show it: they begin after the longest gap, or are in order already."""
    hours = [max(hour, min(filter((0.0).__le__, hours))) for hour in hours]  # The first ones may be missing.
    ring = sorted(hours)
    gap, start = max((b - a, b) for a, b in itertools.pairwise([ring[-1] - DAY, *ring]))
    if DAY - gap <= _SITTING:
        return _order([(hour - start) % DAY for hour in hours])
    steps = [(b - a) % DAY for a, b in itertools.pairwise(hours)]
    if hours == ring or max(steps) <= 2 * _SITTING:
        return list(range(len(hours)))
    return None
