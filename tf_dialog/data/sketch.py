"""Hashes of dialogues' turns, pairs and six-word runs, ignoring case and punctuation. The same in every process."""

import functools
import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np

from tf_dialog.data.dialogue import Dialogue
from tf_dialog.text.spacing import CJK

_RUN = 6
_BATCH_CHARACTERS = 200_000  # Small enough for the arrays to stay in the processor's cache.
_ODD = np.uint64(0x9E3779B97F4A7C15)


class Hashes(NamedTuple):
    values: np.ndarray  # [N] uint64
    owners: np.ndarray  # [N] the index of each one's dialogue, ascending

    @classmethod
    def join(cls, parts: Sequence[Self], sizes: Sequence[int]) -> Self:
        """Of consecutive batches, which hold `sizes` dialogues."""
        owners = [part.owners + start for part, start in zip(parts, itertools.accumulate([0, *sizes]), strict=False)]
        return cls(np.concatenate([part.values for part in parts]), np.concatenate(owners, dtype=np.int32))


class Sketch(NamedTuple):
    whole: np.ndarray  # [dialogues]
    first: np.ndarray  # [dialogues] the first turn
    last: np.ndarray  # [dialogues] the last turn
    pairs: Hashes  # each turn with its reply
    runs: Hashes  # six words in a row, within a turn or across turns


def sketches(dialogues: Iterable[Dialogue]) -> Iterator[Sketch]:
    """A sketch for each batch of `dialogues`. Batches start small and grow."""
    batch, size, limit = [], 0, 2000
    for dialogue in dialogues:
        batch.append(dialogue.turns)
        size += sum(map(len, dialogue.turns))
        if size >= limit:
            yield _sketch(batch)
            batch, size, limit = [], 0, min(2 * limit, _BATCH_CHARACTERS)
    if batch:
        yield _sketch(batch)


def _sketch(dialogues: list[list[str]]) -> Sketch:
    texts = [turn.lower() for turns in dialogues for turn in turns]
    codes = np.frombuffer(f" {' '.join(texts)}".encode("utf-32-le", "replace"), np.uint32)
    kinds = _kinds().take(codes, mode="clip")
    starts = 1 + np.flatnonzero((kinds[1:] == 2) | ((kinds[1:] == 1) & (kinds[:-1] != 1)))
    letters = np.flatnonzero(kinds)
    words = _digest(codes[letters].astype(np.uint64), np.append(np.cumsum(kinds > 0)[starts] - 1, len(letters)))
    turn_bounds = np.searchsorted(starts, np.cumsum([0, *(len(text) + 1 for text in texts)]))  # in words
    bounds = np.cumsum([0, *map(len, dialogues)])  # in turns
    turns = _digest(words, turn_bounds)
    pairs, runs = _windows(turns, bounds, 2), _windows(words, turn_bounds[bounds], _RUN)
    return Sketch(_digest(turns, bounds), turns[bounds[:-1]], turns[bounds[1:] - 1], pairs, runs)


@functools.cache
def _kinds() -> np.ndarray:
    """By code point: 0 between words, 1 within one, 2 for a word by itself."""
    kinds = np.strings.isalnum(np.arange(0x10000, dtype=np.uint32).view("U1")).astype(np.uint8)
    for first, last in zip(CJK[::3], CJK[2::3], strict=True):
        kinds[ord(first) : ord(last) + 1] *= 2
    return kinds


def _digest(values: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """A hash of each `values[bounds[i] : bounds[i + 1]]`."""
    places = np.arange(len(values)) - np.repeat(bounds[:-1], np.diff(bounds))
    mixed = (values + (places.view(np.uint64) << 32)) * _ODD
    for _ in range(2):
        mixed ^= mixed >> 29
        mixed *= _ODD
    return np.diff(np.cumulative_sum(mixed, include_initial=True)[bounds])


def _windows(values: np.ndarray, bounds: np.ndarray, width: int) -> Hashes:
    """A hash of each `width` values in a row that lie between the same two bounds."""
    owners = np.repeat(np.arange(len(bounds) - 1, dtype=np.int32), np.diff(bounds))
    count = max(0, len(values) - width + 1)
    hashes = np.zeros(count, np.uint64)
    for offset in range(width):
        hashes = (hashes + values[offset : offset + count]) * _ODD
    inside = owners[:count] == owners[width - 1 :]
    return Hashes(hashes[inside], owners[:count][inside])
