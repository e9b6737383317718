"""Which held-out dialogues are copies or near-copies of training dialogues.

One is if over a fifth of its (turn, reply) pairs occur anywhere in training, or if over 15% of its six-word runs
occur in one training dialogue.
"""

from collections.abc import Iterable, Sequence

import numpy as np
from scipy import sparse

from tf_dialog.data.dialogue import Dialogue
from tf_dialog.data.sketch import Hashes, sketches

_PAIR_PERCENT, _RUN_PERCENT = 20, 15
_STOCK = 8  # A run that more held-out dialogues than this share is a stock phrase.


def leaked(train: Iterable[Dialogue], held_out: Sequence[Dialogue]) -> list[bool]:
    """For each of `held_out`, whether it overlaps with `train`."""
    return Overlap(held_out).add(train).tolist() if held_out else []


class Overlap:
    """An index of held-out dialogues, past which any amount of training data can be streamed."""

    def __init__(self, held_out: Sequence[Dialogue]) -> None:
        sizes, pairs, runs = zip(*((len(s.whole), s.pairs, s.runs) for s in sketches(held_out)), strict=True)
        self._pairs, self._runs = (_Index(Hashes.join(parts, sizes), len(held_out)) for parts in (pairs, runs))
        self._pairs_seen = np.zeros(len(self._pairs.values), np.int32)
        self._near_copy = np.zeros(len(held_out), bool)
        self._allowed = np.diff(self._runs.held.indptr) * _RUN_PERCENT // 100
        # Following a stock phrase to everyone who says it would take quadratic time. A dialogue can leave as many
        # runs out of the search as it is allowed to share: a near-copy must then share one of the others too.
        held = self._runs.held
        stock = np.flatnonzero(np.bincount(held.indices)[held.indices] > _STOCK)
        owners = np.searchsorted(held.indptr, stock, "right") - 1
        stock = stock[np.lexsort((-np.bincount(held.indices)[held.indices[stock]], owners))]
        unsearched = np.arange(len(stock)) - np.searchsorted(owners, owners) < self._allowed[owners]
        self._unsearched = np.bincount(owners[unsearched], minlength=len(held_out))
        searched = held.copy()
        searched.data[stock[unsearched]] = 0
        searched.eliminate_zeros()
        self._searched = searched.T.tocsr()  # [runs, held out]

    def add(self, train: Iterable[Dialogue]) -> np.ndarray:
        """`[held out]`: whether each overlaps with all the training data added so far."""
        wasted = 0
        for sketch in sketches(train):
            self._pairs_seen[self._pairs.find(sketch.pairs, len(sketch.whole)).indices] = 1
            runs = self._runs.find(sketch.runs, len(sketch.whole))  # [train, runs]
            shared = (runs @ self._searched).tocoo()  # [train, held out]
            known = self._near_copy[shared.col]
            close = ~known & (shared.data + self._unsearched[shared.col] > self._allowed[shared.col])
            rows, columns = shared.row[close], shared.col[close]
            exact = runs[rows].multiply(self._runs.held[columns]).sum(axis=1)
            self._near_copy[columns[exact > self._allowed[columns]]] = True
            if (wasted := wasted + known.sum()) > self._searched.nnz // 10:  # Stop looking for those already found.
                self._searched.data[self._near_copy[self._searched.indices]] = 0
                self._searched.eliminate_zeros()
                wasted = 0
        pairs = self._pairs.held
        return self._near_copy | (100 * (pairs @ self._pairs_seen) > _PAIR_PERCENT * np.diff(pairs.indptr))


class _Index:
    """The different hashes that the held-out dialogues have, and which has which."""

    def __init__(self, hashes: Hashes, dialogues: int) -> None:
        self.values, columns = np.unique(hashes.values, return_inverse=True)
        self.held = self._incidence(hashes.owners, columns, dialogues)
        self._shift = 60 - len(self.values).bit_length()
        self._prefixes = np.zeros(1 << (64 - self._shift), bool)  # Rules out most hashes far quicker than a search.
        self._prefixes[self.values >> self._shift] = True

    def find(self, hashes: Hashes, dialogues: int) -> sparse.csr_array:
        """`[dialogues, values]`: 1 where a dialogue has the value."""
        likely = np.flatnonzero(self._prefixes[hashes.values >> self._shift])
        columns = np.searchsorted(self.values, hashes.values[likely])
        found = self.values.take(columns, mode="clip") == hashes.values[likely]
        return self._incidence(hashes.owners[likely[found]], columns[found], dialogues)

    def _incidence(self, rows: np.ndarray, columns: np.ndarray, dialogues: int) -> sparse.csr_array:
        places = (rows, columns.astype(np.int32))
        matrix = sparse.csr_array((np.ones(len(rows), np.int32), places), (dialogues, len(self.values)))
        matrix.data[:] = 1
        return matrix
