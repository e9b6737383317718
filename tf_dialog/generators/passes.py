"""A decoder's run over replies that are known."""

from typing import NamedTuple

import tensorflow as tf

from tf_dialog.decoding.search import IMPOSSIBLE, NO_CHOICE
from tf_dialog.layers.layouts import Layout
from tf_dialog.layers.output import Output
from tf_dialog.layers.pointer import Pointing
from tf_dialog.layers.softmax_samples import SoftmaxSamples

START = -1  # the position of the mark with which a backward decoder says that it has reached the reply's start


class Pass(NamedTuple):
    output: Output
    layout: Layout
    states: tf.Tensor  # [N, H]
    labels: tf.Tensor  # [N]
    weights: tf.Tensor  # [N] 1 where a label counts; 0 at padding, and where the decoder is given it
    positions: tf.Tensor | None  # [N] where in the reply each label stands. None if another pass has them all.
    pointing: Pointing | None

    def losses(self, samples: SoftmaxSamples | None = None) -> tf.Tensor:
        """[N] -log p of each label that counts."""
        losses = self.output.losses(self.states, self.labels, samples)
        if self.pointing:
            losses = -self.pointing.mix(-losses[:, None], self.labels[:, None])[:, 0]
        return losses * self.weights

    def losses_among(self, choices: tf.Tensor, temperature: float, samples: SoftmaxSamples | None) -> tf.Tensor:
        """[N] as `losses`, by the distribution over each label's `choices [N, k]` alone."""
        tokens, own = tf.maximum(choices, 0), tf.argmax(tf.cast(choices == self.labels[:, None], tf.int32), 1)
        logits = self.output.logits_of(self.states, tokens)
        if self.pointing:  # The mixture needs the softmax's normaliser, which the label's loss gives.
            normaliser = tf.gather(logits, own, batch_dims=1) + self.output.losses(self.states, self.labels, samples)
            logits = self.pointing.mix(logits - normaliser[:, None], tokens)
        log_probs = tf.nn.log_softmax(tf.where(choices == NO_CHOICE, IMPOSSIBLE, logits / temperature))
        return -tf.gather(log_probs, own, batch_dims=1) * self.weights

    def log_probs(self) -> tf.Tensor:
        """[R] by the full softmax."""
        return -self.layout.sum(self.losses())

    def counting(self, counted: tf.Tensor) -> Pass:
        """With only the labels of `counted [N]` still counting."""
        return self._replace(weights=tf.where(counted, self.weights, 0.0))

    def read(self, per_position: tf.Tensor, first: int = 0) -> tf.Tensor:
        """[R, T, ...] -> [N, ...] at each label's position, or the nearest. Column 0 is position `first`."""
        columns = tf.clip_by_value(self.positions - first, 0, tf.shape(per_position)[1] - 1)  # type: ignore[operator]
        return tf.gather_nd(per_position, tf.stack([self.layout.rows, columns], 1))

    def place(self, flat: tf.Tensor, width: int) -> tf.Tensor:
        """[N, H] -> [R, width, H], with zeros wherever no label that counts stands."""
        counts = (self.weights > 0) & (self.positions != START)
        places = tf.stack([self.layout.rows, tf.where(counts, self.positions, 0)], 1)
        values = tf.where(counts[:, None], flat, tf.zeros([], flat.dtype))
        return tf.scatter_nd(places, values, [self.layout.count, width, tf.shape(flat)[1]])
