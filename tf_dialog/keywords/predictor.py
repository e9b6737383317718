"""Keyword prediction in core TensorFlow ops, so that it runs inside the SavedModel."""

import numpy as np
import tensorflow as tf

from tf_dialog.keywords.query import BLANK, WORD
from tf_dialog.keywords.table import KeywordTable


class KeywordPredictor(tf.Module):
    """Ranks terms r by sum_q PMI(q, r) over a turn's distinct known words q."""

    def __init__(self, table: KeywordTable) -> None:
        super().__init__(name="keyword_predictor")
        words = ["", *table.words]  # A lookup table cannot be empty.
        self._rows = tf.lookup.StaticHashTable(
            tf.lookup.KeyValueTensorInitializer(words, np.arange(len(words), dtype=np.int64) - 1), default_value=-1
        )
        self._starts = tf.constant(table.gains.indptr, tf.int64)
        self._columns = tf.constant(table.gains.indices, tf.int32)
        self._gains = tf.constant(table.gains.data, tf.float32)
        self._bases = tf.constant(table.bases, tf.float32)
        self._terms = tf.constant([*table.terms, ""])

    def __call__(self, turns: tf.Tensor, n: int) -> tuple[tf.Tensor, tf.Tensor]:
        """The best `n` keywords for `turns` `[B]`, and their PMI, each `[B, n]`; "" and 0 where they run out."""
        batch, terms = tf.size(turns), self._bases.shape[0]
        turn, word = self._known_words(turns)
        # The cells of every word, numbered so that one division gives back both the turn and the cell.
        stride = self._gains.shape[0] + 1
        starts, limits = (turn * stride + tf.gather(self._starts, at) for at in (word, word + 1))
        numbers = tf.raw_ops.RaggedRange(starts=starts, limits=limits, deltas=tf.constant(1, tf.int64)).rt_dense_values
        owner = numbers // stride
        cell = numbers - owner * stride
        place = tf.cast(owner, tf.int32) * terms + tf.gather(self._columns, cell)
        gains = tf.math.unsorted_segment_sum(tf.gather(self._gains, cell), place, batch * terms)
        gains = tf.reshape(gains, [batch, terms])
        known = tf.math.unsorted_segment_sum(tf.ones_like(turn, tf.float32), turn, batch)
        pmi = tf.where(gains > 0, gains + known[:, None] * self._bases, tf.float32.min)
        pmi, best = tf.math.top_k(tf.pad(pmi, [[0, 0], [0, n]], constant_values=tf.float32.min), n)
        found = pmi > tf.float32.min
        return tf.gather(self._terms, tf.where(found, best, terms)), tf.where(found, pmi, 0.0)

    def _known_words(self, turns: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Each distinct (turn, row of the table), as `query_words` finds them."""
        places, words = split_words(turns)
        turn = places[:, 0]
        # Any two neighbours are looked up, but the table holds only pairs of characters.
        bigrams = tf.where(tf.equal(turn[:-1], turn[1:]), words[:-1] + " " + words[1:], "")
        rows = self._rows.lookup(tf.concat([words, bigrams], 0))
        stride = self._starts.shape[0]
        distinct, _ = tf.unique(tf.boolean_mask(tf.concat([turn, turn[1:]], 0) * stride + rows, rows >= 0))
        return distinct // stride, distinct % stride


def split_words(texts: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """The lower-case words of `texts [B]`, `[N]`, after the text and the position of each, `[N, 2]`."""
    text = tf.strings.lower(tf.strings.regex_replace(texts, BLANK, " "), "utf-8")  # It would stop at a NUL.
    return tf.raw_ops.StringSplitV2(input=tf.strings.regex_replace(text, WORD.pattern, r"\0 "), sep="")[:2]
