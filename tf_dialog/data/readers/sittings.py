"""One endless chat -> conversations, cut at its long silences."""

import itertools
import math
from collections.abc import Iterable, Iterator

import numpy as np

from tf_dialog.data.readers.clock import Clock
from tf_dialog.data.readers.message import LONGEST, Message


def sittings(messages: Iterable[Message], silence: float, clock: Clock | None) -> Iterator[list[Message]]:
    """Cuts wherever nothing is said for over `silence` seconds, and what is still too long at its longest pause."""
    held: list[Message] = []
    for batch in itertools.batched(messages, 10 * LONGEST, strict=False):
        held += batch
        pauses, start = _pauses(held, clock), 0
        for end in [*(np.flatnonzero(pauses > (silence or math.inf)) + 1).tolist(), len(held)]:
            while end - start > LONGEST:
                cut = start + LONGEST - int(pauses[start + LONGEST // 2 : start + LONGEST][::-1].argmax())
                yield held[start:cut]
                start = cut
            if end < len(held):
                yield held[start:end]
                start = end
        held = held[start:]
    if held:
        yield held


def _pauses(messages: list[Message], clock: Clock | None) -> np.ndarray:
    """The seconds after each message but the last. Of a date that can be read in two ways, the shorter."""
    times = [message[4] for message in messages]
    seconds = np.array(clock.readings(times) if clock else [times], float)
    seconds[~(seconds > 1e8)] = np.nan  # Smaller numbers are positions.
    seconds /= 1000.0 ** ((np.log10(seconds) - 8) // 3)  # Some count milliseconds, or less.
    return np.nan_to_num(np.abs(np.diff(seconds)).min(axis=0))
