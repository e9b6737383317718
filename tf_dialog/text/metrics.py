"""Figures that need only text, so they do not depend on a model's tokenizer."""

import functools
import itertools
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Hashable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from tf_dialog.text.spacing import CJK

_WORD = re.compile(rf"[^\W{CJK}]+|\S")
_GENERIC_REPLIES = 10


def words(text: str) -> list[str]:
    """Lower-case words, with each punctuation mark and each Chinese or Japanese character on its own."""
    return _WORD.findall(unicodedata.normalize("NFKC", text).replace("’", "'").lower())


def measure(replies: Sequence[str], references: Sequence[str], queries: Sequence[str]) -> dict[str, float]:
    """The figures of `replies`, given the true replies and the turns that they answer."""
    figures = NgramCounts(replies, references, queries).figures(np.ones((1, len(replies)), np.float32))
    return {name: float(values[0]) for name, values in figures.items()}


class NgramCounts:
    """Counts for each of N replies, from which the figures of any subset follow without the text."""

    def __init__(self, replies: Sequence[str], references: Sequence[str], queries: Sequence[str]) -> None:
        made = [_grams(reply) for reply in replies]
        rows = [_compare(*three) for three in zip(made, map(_grams, references), map(_grams, queries), strict=True)]
        self._counts = np.array(rows, float).reshape(-1, 7)
        self._unigrams = incidence([grams.unigrams for grams in made])
        self._bigrams = incidence([grams.bigrams for grams in made])
        self._replies = incidence([[grams.words] for grams in made])

    def figures(self, subsets: np.ndarray) -> dict[str, np.ndarray]:
        """Each figure, `[S]`, for `subsets` `[S, N]` of ones and zeros."""
        unigrams, bigrams, true_unigrams, unigram_hits, bigram_hits, rouge, echo = (subsets @ self._counts).T
        size = subsets.sum(axis=1, dtype=float)
        brevity = np.exp(np.minimum(0, 1 - ratio(true_unigrams, unigrams)))
        commonest = np.sort(subsets @ self._replies, axis=1)[:, -_GENERIC_REPLIES:]
        return {
            "bleu2": brevity * np.sqrt(ratio(unigram_hits, unigrams) * ratio(bigram_hits, bigrams)),
            "rouge2": ratio(rouge, size),
            "dist1": ratio(np.count_nonzero(subsets @ self._unigrams, axis=1), unigrams),
            "dist2": ratio(np.count_nonzero(subsets @ self._bigrams, axis=1), bigrams),
            "nasl": ratio(unigrams, true_unigrams),
            "generic": ratio(commonest.sum(axis=1), size),
            "echo": ratio(echo, size),
            "length": ratio(unigrams, size),
        }


def ratio(part: np.ndarray, count: np.ndarray) -> np.ndarray:
    """`part / count`, or 0 where there was nothing to count."""
    return part / np.maximum(count, 1)


def incidence(rows: Sequence[Collection[Hashable]]) -> sparse.csr_array:
    """`[rows, distinct items]`: how often each row holds each item."""
    ids: dict[Hashable, int] = {}
    columns = np.array([ids.setdefault(item, len(ids)) for row in rows for item in row], int)
    starts = np.cumsum([0, *map(len, rows)])
    return sparse.csr_array((np.ones(len(columns), np.float32), columns, starts), shape=(len(rows), len(ids)))


class _Grams(NamedTuple):
    words: tuple[str, ...]
    unigrams: Counter[str]
    bigrams: Counter[tuple[str, str]]


@functools.lru_cache(maxsize=2**15)  # A search over decoding settings measures the same texts many times.
def _grams(text: str) -> _Grams:
    found = tuple(words(text))
    return _Grams(found, Counter(found), Counter(itertools.pairwise(found)))


def _compare(reply: _Grams, reference: _Grams, query: _Grams) -> tuple[float, ...]:
    bigrams, hits = reply.bigrams.total(), _shared(reply.bigrams, reference.bigrams)
    return (
        len(reply.words),
        bigrams,
        len(reference.words),
        _shared(reply.unigrams, reference.unigrams),
        hits,
        2 * hits / max(1, bigrams + reference.bigrams.total()),
        2 * _shared(reply.bigrams, query.bigrams) / max(1, bigrams + query.bigrams.total()),
    )


def _shared(a: Counter, b: Counter) -> int:
    return sum(min(a[gram], b[gram]) for gram in a.keys() & b.keys())


def word_counts(text: str) -> Counter[str]:
    """Of its `words` that are not punctuation."""
    return Counter(word for word in words(text) if word[0].isalnum())
