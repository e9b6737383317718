"""Chooses the dialogues to hold out, so that none of them overlaps with what is left."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from tf_dialog.data import spool
from tf_dialog.data.dialogue import Dialogue
from tf_dialog.data.grouping import group
from tf_dialog.data.leaks import Overlap, leaked

TRAIN, VALIDATION, TEST = range(3)
_TRIES = 10
_MOST_TEMPLATED = 0.25  # the share of dialogues that the validation split may be unlike
_MOST_COPIES = 4  # More are a template, and a model must not go without the whole of one.
_MOST_SPARES = 30_000  # candidates beyond those needed, to stand in for the ones that leak


def choose_splits(path: Path, with_test: bool) -> tuple[np.ndarray, bool]:
    """`[dialogues]`: the split of each in the spool at `path`, 5% to each held-out one; and whether none overlaps.

    Of templated data only the oddities can be kept apart, and they would choose a poor checkpoint. Its validation
    split is drawn at random instead.
    """
    groups = group(spool.read(path))
    share = max(1, round(len(groups) / 20))
    splits, separable = _apart(path, groups, share, with_test and len(groups) >= 20)
    if separable >= 1 - _MOST_TEMPLATED:
        return splits, True
    rest = np.flatnonzero(splits != TEST) if separable >= 0.5 else np.arange(len(groups))
    drawn = np.isin(
        np.arange(len(groups)), np.random.default_rng(0).permutation(rest[np.argsort(groups[rest])])[:share]
    )
    # Dialogues that are tied into one long thread cannot be told apart by groups either, but they do not repeat.
    if splits.any() and np.mean(leaked(spool.read(path, ~drawn), [*spool.read(path, drawn)])) <= _MOST_TEMPLATED:
        return splits, True
    splits[rest] = TRAIN
    return np.where(drawn, VALIDATION, splits), False


def _apart(path: Path, groups: np.ndarray, share: int, with_test: bool) -> tuple[np.ndarray, float]:
    """Splits that do not overlap, and about what share of all dialogues could have been held out."""
    needed, splits, sizes = share * (1 + with_test), np.full(len(groups), TRAIN), np.bincount(groups)
    for candidates in itertools.islice(_candidates(groups, share, needed + min(needed, _MOST_SPARES)), _TRIES):
        dialogues, own = list(spool.read(path, candidates)), groups[candidates]
        overlap = Overlap(dialogues)
        clean = _shed(overlap, dialogues, own, spool.read(path, ~candidates), np.zeros(len(own), bool))
        held = _shed(overlap, dialogues, own, [], ~clean | (_ranks(own, clean) >= needed))
        del overlap
        if held.any():
            kept = list(itertools.compress(dialogues, held))
            splits[np.flatnonzero(candidates)[held]] = _halves(kept, own[held]) if with_test else VALIDATION
            return splits, clean.mean() * np.mean(sizes[groups] <= _MOST_COPIES)
    return splits, 0.0


def _candidates(groups: np.ndarray, share: int, size: int) -> Iterator[np.ndarray]:
    """Sets of about `size` dialogues, in whole groups. Groups too big for a split come last, and the biggest never."""
    sizes = np.bincount(groups)
    *by_size, biggest = np.argsort(sizes, kind="stable")
    small = (sizes[groups] <= share) & (groups != biggest)
    sets = _ranks(groups, small) // size
    yield from (small & (sets == number) for number in np.unique(sets[small]))
    yield from (groups == number for number in by_size if sizes[number] > share)


def _ranks(groups: np.ndarray, counted: np.ndarray) -> np.ndarray:
    """For each dialogue, how many of the `counted` ones are in earlier groups."""
    return np.searchsorted(np.sort(groups[counted]), groups)


def _shed(
    overlap: Overlap, dialogues: Sequence[Dialogue], groups: np.ndarray, others: Iterable[Dialogue], leaving: np.ndarray
) -> np.ndarray:
    """Which of `dialogues` can stay apart. A group that overlaps with `others` joins them, and may draw more after."""
    gone = np.zeros(len(dialogues), bool)
    while True:
        leaks = overlap.add(itertools.chain(others, itertools.compress(dialogues, leaving.tolist())))
        gone, others = gone | leaving, []
        if not (leaving := np.isin(groups, groups[leaks]) & ~gone).any():
            return ~gone


def _halves(dialogues: Sequence[Dialogue], groups: np.ndarray) -> np.ndarray:
    """Validation and test, which must not overlap with each other either."""
    first_half = _ranks(groups, np.ones(len(groups), bool)) < len(groups) / 2
    return np.where(_shed(Overlap(dialogues), dialogues, groups, [], first_half), TEST, VALIDATION)
