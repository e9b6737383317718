"""Counts which terms answer which words, in one pass and in bounded memory."""

from collections.abc import Collection, Iterable, Sequence

import numpy as np
from scipy import sparse

Pair = tuple[Collection[str], Collection[str]]  # a query's distinct words, and its reply's distinct terms


class Margin:
    """Numbers strings, and counts the pairs that each is in."""

    def __init__(self) -> None:
        self.ids: dict[str, int] = {}
        self.counts = np.zeros(0, np.int64)

    def add(self, rows: Sequence[Collection[str]]) -> sparse.csr_array:
        """Returns `[rows, strings]`, 1 where the row holds the string."""
        ids = self.ids
        columns = np.array([ids.setdefault(string, len(ids)) for row in rows for string in row], np.int32)
        self.counts = np.pad(self.counts, (0, len(ids) - len(self.counts))) + np.bincount(columns, minlength=len(ids))
        starts = np.cumsum([0, *map(len, rows)], dtype=np.int32)
        return sparse.csr_array((np.ones_like(columns), columns, starts), shape=(len(rows), len(ids)))

    def keep(self, size: int) -> np.ndarray:
        """Forgets all but the `size` commonest strings, and returns their former numbers."""
        kept, strings = np.argsort(-self.counts, kind="stable")[:size], list(self.ids)
        self.ids, self.counts = {strings[old]: new for new, old in enumerate(kept)}, self.counts[kept]
        return kept


class Counts:
    """n(q), n(r) and n(q, r), exact until a limit is reached; then the rarest half is forgotten."""

    def __init__(self, pairs: Iterable[Pair], most_strings: int = 1_000_000, most_cells: int = 20_000_000) -> None:
        self.pairs, self.words, self.terms = 0, Margin(), Margin()
        self.joint = sparse.csr_array((0, 0), dtype=np.int32)  # [words, terms]
        remaining = iter(pairs)
        while chunk := _take(remaining, cells=most_cells // 10):
            queries, replies = zip(*chunk, strict=True)
            joint = self.words.add(queries).T.tocsr() @ self.terms.add(replies)
            self.joint.resize(joint.shape)
            self.joint += joint
            self.pairs += len(chunk)
            self._shrink(most_strings, most_cells)

    def _shrink(self, most_strings: int, most_cells: int) -> None:
        if len(self.words.ids) > most_strings:
            self.joint = self.joint[self.words.keep(most_strings // 2)]
        if len(self.terms.ids) > most_strings:
            self.joint = self.joint[:, self.terms.keep(most_strings // 2)]
        if self.joint.nnz > most_cells:
            keep_largest(self.joint, most_cells // 2)


def keep_largest(matrix: sparse.csr_array, cells: int) -> None:
    """Empties the smallest cells until no more than `cells` are left."""
    if matrix.nnz > cells:
        matrix.data[matrix.data <= np.partition(matrix.data, -cells - 1)[-cells - 1]] = 0
        matrix.eliminate_zeros()


def _take(pairs: Iterable[Pair], cells: int) -> list[Pair]:
    """The next pairs, until they could fill `cells` cells."""
    chunk = []
    for words, terms in pairs:
        chunk.append((words, terms))
        cells -= (len(words) + 1) * (len(terms) + 1)
        if cells <= 0:
            break
    return chunk
