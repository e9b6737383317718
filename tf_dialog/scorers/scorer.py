"""What ranking and the `score` signature ask of whatever judges replies."""

import abc
from typing import NamedTuple

import tensorflow as tf

from tf_dialog.generators.encoding import Encoding
from tf_dialog.layers.base import BaseLayer
from tf_dialog.text.sequences import Replies


class Pairs(NamedTuple):
    """B contexts with K replies each, side by side. A scorer with a tokenizer of its own reads the texts."""

    encoding: Encoding  # [B] the generator's reading of the contexts
    replies: Replies  # [B * K, T] in the generator's tokens
    context_texts: tf.Tensor | None = None  # [B] a turn a line. A training batch has no texts.
    reply_texts: tf.Tensor | None = None  # [B * K]

    @property
    def contexts(self) -> tf.Tensor:
        """[B * K, H] each reply's context vector."""
        return tf.gather(self.encoding.context, self.encoding.rows_of(self.replies))


class Scorer(BaseLayer, abc.ABC):
    def score(self, pairs: Pairs) -> tf.Tensor:
        """[B, K] from 0 to 1; a better reply scores higher."""
        rows = tf.shape(pairs.encoding.context)[0]
        return tf.reshape(self.score_each(pairs), [rows, tf.size(pairs.replies.lengths) // tf.maximum(rows, 1)])

    @abc.abstractmethod
    def score_each(self, pairs: Pairs) -> tf.Tensor:
        """[B * K] the same scores in one row."""
