"""What ranking and the `score` signature ask of whatever judges replies."""

import abc
from typing import Any, NamedTuple

import tensorflow as tf

from tf_dialog.data.batches import Batch
from tf_dialog.generators.encoding import Encoding
from tf_dialog.layers.base import BaseLayer
from tf_dialog.text.sequences import History, Replies


class Pairs(NamedTuple):
    """B contexts with K replies each, side by side."""

    encoding: Any  # [B] what `Scorer.encode` made of the contexts
    replies: Replies  # [B * K, T] in the generator's tokens

    @property
    def contexts(self) -> tf.Tensor:
        """[B * K, H] each reply's context vector, in the generator's encoding."""
        return tf.gather(self.encoding.context, self.encoding.rows_of(self.replies))


class Scorer(BaseLayer, abc.ABC):
    def encode(self, history: History, encoding: Encoding) -> Any:
        """Nested tensors with a row for each of the history's. Most scorers go by the generator's `encoding`."""
        return encoding

    def score(self, pairs: Pairs) -> tf.Tensor:
        """[B, K] from 0 to 1; a better reply scores higher."""
        rows = tf.shape(pairs.encoding[0])[0]
        return tf.reshape(self.score_each(pairs), [rows, tf.size(pairs.replies.lengths) // tf.maximum(rows, 1)])

    @abc.abstractmethod
    def score_each(self, pairs: Pairs) -> tf.Tensor:
        """[B * K] the same scores in one row."""


class RelevanceScorer(Scorer):
    """It learns to tell true replies from others, and needs no samples for that."""

    @abc.abstractmethod
    def loss(self, encoding: Encoding, batch: Batch, drawn: Replies | None = None) -> tf.Tensor:
        """Summed over the batch's replies. `encoding` and the `drawn` replies are the generator's."""
