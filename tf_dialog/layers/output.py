"""The distribution over the next token: softmax(E g + b), where E may be the embedding table (aBoots eq. 11)."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from tf_dialog.layers.likeliest import Distribution, softmax
from tf_dialog.layers.noise import Noise
from tf_dialog.layers.part import Blueprint, Part
from tf_dialog.layers.preview import Preview


class Embedding(Part):
    def __init__(self, name: str, blueprint: Blueprint, size: int) -> None:
        super().__init__(name, blueprint)
        self.table = self.matrix("table", size, blueprint.width)

    def look_up(self, tokens: tf.Tensor) -> tf.Tensor:
        # A gather from a variable has a sparse gradient, but from then on every read of the variable copies it.
        table = self.table.value
        return tf.gather(table if self.blueprint.learns else tf.convert_to_tensor(table), tokens)


class Candidates(NamedTuple):
    """The tokens that stand in for the whole vocabulary in one training step."""

    tokens: tf.Tensor  # [M]
    chances: tf.Tensor  # [M] the probability that each had of being drawn

    @classmethod
    def draw(cls, counts: np.ndarray, size: int, noise: Noise) -> Candidates | None:
        """Priority sampling: `size` distinct tokens, the frequent ones for certain. None if all of them fit."""
        if size >= len(counts):
            return None
        weights = tf.constant((counts + 1.0) ** 0.75, tf.float32)
        priorities, tokens = tf.math.top_k(weights / noise.uniform(len(counts))[0], size + 1)
        return cls(tokens[:-1], tf.minimum(1.0, tf.gather(weights, tokens[:-1]) / priorities[-1]))


class Output(Part):
    def __init__(self, name: str, blueprint: Blueprint, counts: np.ndarray, tied_to: Embedding | None) -> None:
        super().__init__(name, blueprint)
        self.size = len(counts)
        self.kernel = self.matrix("token_kernel", self.size, blueprint.width) if tied_to is None else tied_to.table
        # Starting from the tokens' frequencies spares the first few hundred steps.
        prior = np.log((counts + 0.1) / (counts + 0.1).sum())
        self.bias = self.add_weight(name="token_bias", shape=(self.size,), initializer="zeros")
        self.bias.assign(prior)
        self.preview: Preview | None = None

    def bind_for_search(self, offsets: np.ndarray) -> Callable[[tf.Tensor], Distribution]:
        """states [N, H] -> the next token's distribution, with `offsets [V]` added to its logits."""
        if self.preview is not None:
            return self.preview.bind(self.low(self.kernel), self.low(self.bias), offsets)
        logits = self.bind(offsets)
        return lambda states: softmax(logits(states), offsets)

    def bind(self, offsets: np.ndarray | float = 0.0) -> Callable[[tf.Tensor], tf.Tensor]:
        """states [N, H] -> logits [N, V], with the weights read and cast once."""
        kernel, bias = self.low(self.kernel), self.low(self.bias + offsets)
        return lambda x: tf.cast(tf.nn.bias_add(tf.matmul(self.low(x), kernel, transpose_b=True), bias), tf.float32)

    def logits_of(self, states: tf.Tensor, tokens: tf.Tensor) -> tf.Tensor:
        """[N, H], [N, k] -> [N, k]"""
        rows = tf.gather(self.kernel.value, tokens)
        return tf.reduce_sum(rows * states[:, None], 2) + tf.gather(self.bias.value, tokens)

    def losses(self, states: tf.Tensor, labels: tf.Tensor, candidates: Candidates | None = None) -> tf.Tensor:
        """-log p(label) for each state: by the full softmax, or estimated from `candidates`."""
        if candidates is None:
            logits = self.bind()(states)
            return _log_total(logits) - tf.gather(logits, labels, batch_dims=1)
        tokens, chances = candidates
        rows, bias = self.low(tf.gather(self.kernel.value, tokens)), tf.gather(self.bias.value, tokens)
        rivals = tf.cast(self.low(states) @ tf.transpose(rows), tf.float32)
        rivals = tf.nn.bias_add(rivals, bias - tf.math.log(chances))
        # A label that is also a candidate is no rival of its own.
        columns = tf.gather(tf.scatter_nd(tokens[:, None], tf.range(tf.size(tokens)) + 1, [self.size]), labels) - 1
        places = tf.stack([tf.range(tf.size(labels)), tf.maximum(columns, 0)], 1)
        rivals = tf.tensor_scatter_nd_add(rivals, places, tf.where(columns < 0, 0.0, -1e9))
        return tf.nn.softplus(_log_total(rivals) - self.logits_of(states, labels[:, None])[:, 0])


@tf.custom_gradient
def _log_total(logits: tf.Tensor) -> tuple[tf.Tensor, Callable]:
    """log sum exp of each row. TensorFlow's softmax is ten times as quick as its cross-entropies."""
    chances = tf.nn.softmax(logits)
    return tf.reduce_max(logits, 1) - tf.math.log(tf.reduce_max(chances, 1)), lambda d: chances * d[:, None]
