"""What the training data alone gives: the information in a word, and replies found by TF-IDF."""

import functools
import heapq
import math
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
from scipy import sparse

from tf_dialog.data.dialogue import Dialogue
from tf_dialog.text.metrics import incidence, words

_MOST_PAIRS = 200_000
_DENSE_WORDS = 64
_QUERIES = 128  # at a time


class Background:
    """The (turn, learned reply) pairs of the training dialogues, or a fixed sample of them if there are many."""

    def __init__(self, train: Iterable[Dialogue]) -> None:
        pairs = ((d.turns[i - 1], d.turns[i]) for d in train for i in range(1, len(d.turns)) if d.learned[i])
        sample = heapq.nsmallest(_MOST_PAIRS, pairs, key=lambda pair: zlib.crc32("\n".join(pair).encode()))
        cut = functools.cache(words)  # Most turns are both a reply and a query.
        self._queries, self._replies = [cut(query) for query, _ in sample], [reply for _, reply in sample]
        counts = Counter(word for reply in self._replies for word in cut(reply))
        self._most_bits = math.log2(max(1, counts.total()))
        self._bits = {word: self._most_bits - math.log2(count) for word, count in counts.items()}

    def bits(self, found: Iterable[str]) -> float:
        """The sum of -log2 of each word's frequency in the replies. An unseen word counts as seen once."""
        return sum(self._bits.get(word, self._most_bits) for word in found)

    def retrieve(self, queries: Sequence[str]) -> list[str]:
        """For each query, the reply to the training turn with the nearest TF-IDF vector by cosine."""
        return [offers[0][0] for offers in self.offer(queries, 1)]

    def offer(self, queries: Sequence[str], count: int) -> list[list[tuple[str, float]]]:
        """The replies to the `count` nearest turns, each once, with the cosines."""
        size = len(self._queries)
        counts = incidence([*self._queries, *map(words, queries)])
        counts.sum_duplicates()
        uses = np.bincount(counts[:size].indices, minlength=counts.shape[1])
        vectors = (counts @ sparse.diags_array(np.log((size + 1) / (uses + 1)) + 1)).astype(np.float32)
        index = sparse.diags_array(vectors[:size].power(2).sum(axis=1).clip(1) ** -0.5) @ vectors[:size]
        # Nearly every pair of turns shares a common word, so that part of the product is faster dense.
        common, rare = np.split(np.argsort(-uses), [_DENSE_WORDS])
        dense_index, sparse_index = index[:, common].T.toarray(), index[:, rare].T.tocsr()
        offers = []
        for start in range(size, vectors.shape[0], _QUERIES):
            part = vectors[start : start + _QUERIES]
            cosines = part[:, common].toarray() @ dense_index
            rest = (part[:, rare] @ sparse_index).tocoo()
            cosines[rest.coords] += rest.data
            cosines /= np.sqrt(part.power(2).sum(axis=1).clip(1))[:, None]
            for own in cosines:
                found: dict[str, float] = {}
                for _ in range(min(count, size)):
                    found.setdefault(self._replies[best := own.argmax()], float(own[best]))
                    own[best] = -1
                offers.append(list(found.items()))
        return offers
