"""Smoothed pointwise mutual information (PMI) of query words q and reply terms r, stored sparsely.

With n() counting (turn, reply) pairs, d the discount and m the smoothing:

    p(q | r) = (max(n(q, r) - d, 0) + m p(q)) / (n(r) + m)
    PMI(q, r) = log p(q | r) / p(q) = log m / (n(r) + m)  +  log (1 + max(n(q, r) - d, 0) / (m p(q)))
                                      base of r              gain: 0 for most (q, r)
"""

import dataclasses
import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np
from scipy import sparse

from tf_dialog.data.dialogue import Dialogue
from tf_dialog.errors import UserError
from tf_dialog.keywords.counts import Counts, Pair, keep_largest
from tf_dialog.keywords.query import query_words
from tf_dialog.keywords.settings import KeywordSettings
from tf_dialog.keywords.terms import TermFinder, read_terms
from tf_dialog.text.tokenizer import MASK

_MOST_CHARACTERS = 2000  # of a turn
_MOST_GAINS = 5_000_000  # 40 MB in an export


@dataclasses.dataclass(frozen=True)
class KeywordTable:
    words: list[str]  # [Q] the query words that have a gain
    terms: list[str]  # [R] commonest first
    gains: sparse.csr_array  # [Q, R]
    bases: np.ndarray  # [R]

    def save(self, path: Path) -> None:
        words, terms = (np.frombuffer("\n".join(strings).encode(), np.uint8) for strings in (self.words, self.terms))
        cells = {"gains": self.gains.data, "columns": self.gains.indices, "starts": self.gains.indptr}
        with path.open("wb") as file:
            np.savez(file, words=words, terms=terms, bases=self.bases, **cells)

    @classmethod
    def load(cls, path: Path) -> KeywordTable:
        with np.load(path) as saved:
            words, terms = (list(filter(None, bytes(saved[name]).decode().split("\n"))) for name in ("words", "terms"))
            gains = sparse.csr_array((saved["gains"], saved["columns"], saved["starts"]), (len(words), len(terms)))
            return cls(words, terms, gains, saved["bases"])


def count_keywords(
    dialogues: Iterable[Dialogue], settings: KeywordSettings, usable: Callable[[str], bool]
) -> KeywordTable:
    """Reads `dialogues` once. `usable` says whether the model can spell a term."""
    return tabulate(count_pairs(dialogues, settings), settings, usable)


def count_pairs(dialogues: Iterable[Dialogue], settings: KeywordSettings) -> Counts:
    """Counts the user's terms, or else nouns, against the words of the turns that they answer."""
    if not settings.keyword_terms:
        from tf_dialog.keywords.nouns import find_nouns  # The taggers take a second to load.

        return Counts(_pairs(dialogues, find_nouns))
    counts = Counts(_pairs(dialogues, TermFinder(read_terms(Path(settings.keyword_terms)))))
    if not counts.terms.ids:
        raise UserError(f"--keyword_terms={settings.keyword_terms}: no reply uses any of these. Give one term a line.")
    return counts


def choose_terms(
    counts: Counts, settings: KeywordSettings, usable: Callable[[str], bool]
) -> tuple[list[str], sparse.csr_array]:
    """The R candidates in their usual spelling, and a matrix `[spellings, R]` that adds up each one's spellings."""
    spellings, uses = list(counts.terms.ids), counts.terms.counts
    groups: dict[str, list[int]] = defaultdict(list)
    for i in np.argsort(-uses, kind="stable").tolist():
        groups[_fold(spellings[i])].append(i)
    common = [group for group in groups.values() if uses[group].sum() >= settings.keyword_floor]
    common.sort(key=lambda group: -uses[group].sum())
    spellable = (group for group in common if MASK not in spellings[group[0]] and usable(spellings[group[0]]))
    chosen = list(itertools.islice(spellable, None if settings.keyword_terms else settings.keyword_count))
    merge = sparse.dok_array((len(spellings), len(chosen)), dtype=np.int32)
    for column, group in enumerate(chosen):
        merge[group, column] = 1
    return [spellings[group[0]] for group in chosen], merge.tocsr()


def tabulate(counts: Counts, settings: KeywordSettings, usable: Callable[[str], bool]) -> KeywordTable:
    terms, merge = choose_terms(counts, settings, usable)
    joint, smoothing = counts.joint @ merge, settings.keyword_smoothing
    joint.data = np.maximum(joint.data - np.int64(settings.keyword_discount), 0)
    joint.eliminate_zeros()
    keep_largest(joint, _MOST_GAINS)
    known = np.diff(joint.indptr) > 0
    gains = joint[known].multiply(counts.pairs / (smoothing * counts.words.counts[known, None])).log1p()
    bases = -np.log1p(counts.terms.counts @ merge / smoothing)
    words = [word for word, is_known in zip(counts.words.ids, known, strict=True) if is_known]
    return KeywordTable(words, terms, gains.tocsr().astype(np.float32), bases.astype(np.float32))


def _pairs(dialogues: Iterable[Dialogue], find_terms: Callable[[str], list[str]]) -> Iterator[Pair]:
    for turns, learned, *_ in dialogues:
        for query, reply, is_learned in zip(turns, turns[1:], learned[1:], strict=False):
            if is_learned:
                terms = {_fold(term): term for term in find_terms(reply[:_MOST_CHARACTERS])}
                yield query_words(query[:_MOST_CHARACTERS]), terms.values()


def _fold(term: str) -> str:
    return term.lower().replace(" ", "")
