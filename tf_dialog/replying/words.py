"""Texts as hashes of their words, so that comparing them depends on neither case nor the tokenizer."""

from typing import NamedTuple

import tensorflow as tf

from tf_dialog.keywords.predictor import split_words
from tf_dialog.text.graph_masking import hashed
from tf_dialog.text.sequences import Replies

WORD_IDS = 2**24  # Two of them and the number of a context make one 64-bit key.
_MOST_WORDS = 128  # of a text, that ranking compares


class Words(NamedTuple):
    """The N words of some texts. A symbol, or a Chinese character, counts as a word."""

    rows: tf.Tensor  # [N] which text each is from
    positions: tf.Tensor  # [N]
    hashes: tf.Tensor  # [N]

    @classmethod
    def of(cls, texts: tf.Tensor) -> Words:
        places, words = split_words(tf.reshape(texts, [-1]))
        rows, positions = tf.unstack(tf.cast(places, tf.int32), 2, axis=1)
        return cls(rows, positions, hashed(words))

    def padded(self, contexts: tf.Tensor, count: int | tf.Tensor) -> Replies:
        """`[contexts, count, T]` ids, where each context has `count` of the texts."""
        lengths = tf.math.unsorted_segment_sum(tf.ones_like(self.rows), self.rows, contexts * count)
        ids, width = tf.cast(self.hashes % WORD_IDS, tf.int32), tf.maximum(tf.reduce_max(lengths), 0) + 1
        padded = tf.scatter_nd(tf.stack([self.rows, self.positions], 1), ids, [contexts * count, width])
        return Replies(
            tf.reshape(padded, [contexts, count, width])[..., :_MOST_WORDS],
            tf.reshape(tf.minimum(lengths, _MOST_WORDS), [contexts, count]),
        )
