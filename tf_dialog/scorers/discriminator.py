"""Q(reply, context): how much a reply looks like the true one (aBoots eq. 13, 14)."""

from collections.abc import Sequence
from typing import NamedTuple

import tensorflow as tf

from tf_dialog.layers.embedding import Embedding
from tf_dialog.layers.gru import GRUStack
from tf_dialog.layers.layouts import Layout
from tf_dialog.layers.linear import Linear
from tf_dialog.scorers.scorer import Pairs, Scorer
from tf_dialog.text.sequences import Replies


class Verdict(NamedTuple):
    """On one set of R replies."""

    logits: tf.Tensor  # [R, T] for each word; at utterance level, the reply's logit at each word
    weights: tf.Tensor  # [R, T] 0 at padding; they add up to the number of things judged
    features: tf.Tensor  # [R, H] h_D of eq. 5

    @property
    def scores(self) -> tf.Tensor:
        """[R] Q, averaged over the words."""
        return tf.math.divide_no_nan(
            tf.reduce_sum(tf.sigmoid(self.logits) * self.weights, 1), tf.reduce_sum(self.weights, 1)
        )

    def loss(self, targets: tf.Tensor | float) -> tf.Tensor:
        """Cross-entropy against a target for each reply (eq. 4), summed."""
        labels = tf.reshape(targets, [-1, 1]) + tf.zeros_like(self.logits)
        return tf.reduce_sum(tf.nn.sigmoid_cross_entropy_with_logits(labels, self.logits) * self.weights)


class Discriminator(Scorer):
    """A GRU started from the context: both ways with a score a word, or one way with a score a reply."""

    def __init__(self, embedding: Embedding, layers: int, *, each_word: bool) -> None:
        super().__init__("discriminator", config := embedding.config)
        self.embedding, self.each_word = embedding, each_word
        self.grus = GRUStack("discriminator", config, layers, both_ways=each_word)
        self.head = Linear("discriminator.head", config, config.width, 1)

    def score_each(self, pairs: Pairs) -> tf.Tensor:
        return self.judge(pairs.contexts, [pairs.replies])[0].scores

    def judge(self, context: tf.Tensor, sets: Sequence[Replies], nudge: tf.Tensor | None = None) -> list[Verdict]:
        """Reads several sets of replies to the same contexts in one pass.

        No gradient reaches the embeddings or the context. One does reach `nudge [R, T, H]`, which is added to the
        last set's embeddings.
        """
        tokens, lengths = (tf.concat(column, 0) for column in zip(*sets, strict=True))
        layout = self.lay_out(tokens, lengths)
        embedded = tf.stop_gradient(self.embedding.look_up(layout.pack(tokens)))
        if nudge is not None:
            embedded += layout.pack(tf.pad(nudge, [[layout.count - tf.shape(nudge)[0], 0], [0, 0], [0, 0]]))
        states = self.grus.scan(embedded, layout, tf.tile(tf.stop_gradient(context), [len(sets), 1]))
        return [
            Verdict(*parts)
            for parts in zip(*(tf.split(x, len(sets)) for x in self._score(states, layout)), strict=True)
        ]

    def _score(self, states: tf.Tensor, layout: Layout) -> Verdict:
        weights = tf.sequence_mask(layout.lengths, layout.width, tf.float32)
        if self.each_word:
            return Verdict(layout.unpack(self.head.bind()(states)[:, 0]), weights, layout.mean(states))  # eq. 14
        features = layout.last(states)
        weights = tf.math.divide_no_nan(weights, tf.reduce_sum(weights, 1, keepdims=True))
        return Verdict(self.head.bind()(features) + tf.zeros_like(weights), weights, features)  # eq. 13
