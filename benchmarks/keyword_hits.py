"""How often the predicted keyword is in the true reply, with smoothed and with unsmoothed PMI."""

import dataclasses
import itertools
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from tf_dialog import cli, runtime
from tf_dialog.data.dialogue import Dialogue
from tf_dialog.data.reading import read_dialogues
from tf_dialog.data.settings import ReadSettings
from tf_dialog.keywords.counts import Counts
from tf_dialog.keywords.query import query_words
from tf_dialog.keywords.settings import KeywordSettings
from tf_dialog.keywords.table import KeywordTable, choose_terms, count_pairs, tabulate
from tf_dialog.keywords.terms import TermFinder
from tf_dialog.settings import Settings, setting


@dataclasses.dataclass(frozen=True)
class HitSettings(Settings):
    """Benchmark"""

    corpus: str = setting(".", "A folder with train.txt, validation.txt and test.txt.")
    split: str = setting("validation", "What to measure on.", choices=("validation", "test"))


def main(flags: dict[str, Any]) -> None:
    benchmark, settings = HitSettings.from_dict(flags), KeywordSettings.from_dict(flags)

    def read(split: str) -> Iterator[Dialogue]:
        return read_dialogues(ReadSettings(data=str(Path(benchmark.corpus, f"{split}.txt"))))

    counts = count_pairs(read("train"), settings)
    table = tabulate(counts, settings, usable=bool)
    queries, replies = zip(*(pair for d in read(benchmark.split) for pair in itertools.pairwise(d.turns)), strict=True)
    print(
        f"{len(replies):,} replies; {len(table.terms):,} terms, {len(table.words):,} words, {table.gains.nnz:,} gains"
    )
    systems = {
        "smoothed PMI": smoothed(table, queries),
        "unsmoothed, log 0 rules a term out": unsmoothed(counts, settings, queries, log_zero=-1e6),
        "unsmoothed, log 0 left out of the sum": unsmoothed(counts, settings, queries, log_zero=0),
        f"always {table.terms[0]}": table.terms[:1] * len(queries),
    }
    for name, keywords in systems.items():
        hits = np.mean([bool(TermFinder([keyword])(reply)) for keyword, reply in zip(keywords, replies, strict=True)])
        print(f"{hits:7.2%} in the true reply, {len(set(keywords) - {''}):5,} different: {name}")


def smoothed(table: KeywordTable, queries: Sequence[str]) -> list[str]:
    """The product's own prediction, a row a call."""
    runtime.start_tensorflow()
    import tensorflow as tf

    from tf_dialog.keywords.predictor import KeywordPredictor

    with tf.compat.v1.Session(graph=tf.Graph()) as session:
        turns = tf.compat.v1.placeholder(tf.string, [None])
        keywords, _ = KeywordPredictor(table)(turns, 1)
        session.run(tf.compat.v1.tables_initializer())
        session.run(keywords, {turns: [""]})
        start = time.perf_counter()
        best = [session.run(keywords, {turns: [query]})[0, 0].decode() for query in queries]
        print(f"{(time.perf_counter() - start) / len(queries) * 1000:.2f} ms a query")
    return best


def unsmoothed(counts: Counts, settings: KeywordSettings, queries: Sequence[str], log_zero: float) -> list[str]:
    """The paper's equation on the same counts and candidates. Ties go to the commoner term."""
    terms, merge = choose_terms(counts, settings, usable=bool)
    joint = sparse.coo_array(counts.joint @ merge)
    expected = counts.words.counts[joint.row] * (counts.terms.counts @ merge)[joint.col] / counts.pairs
    pmi = sparse.csr_array((np.log(joint.data / expected) - log_zero, joint.coords), joint.shape)
    ids = counts.words.ids
    rows = (sorted(ids[word] for word in query_words(query) if word in ids) for query in queries)
    return [terms[pmi[known].sum(axis=0).argmax()] if known else "" for known in rows]


if __name__ == "__main__":
    cli.run(main, HitSettings, KeywordSettings)
