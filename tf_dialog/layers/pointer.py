"""Copying from the last turn, as a pointer with a sentinel (Merity et al. 2016):

p(token) = p(sentinel) * softmax(logits)[token] + the attention on that token's places in the turn
"""

from collections.abc import Callable

import numpy as np
import tensorflow as tf

from tf_dialog.layers.likeliest import replace_logits
from tf_dialog.layers.part import Blueprint, Linear, Part

_TINY = 1e-30


class Pointer(Part):
    def __init__(self, name: str, blueprint: Blueprint) -> None:
        super().__init__(name, blueprint)
        self.query = Linear(f"{name}.query", blueprint, blueprint.width, blueprint.width + 1)

    def bind(self) -> Callable[..., tuple[tf.Tensor, tf.Tensor]]:
        """(states [N, H], memory [R, S, H], bias, unpack, pack) -> log attention [N, S], and log p(sentinel) [N]."""
        project, width = self.query.bind(), self.blueprint.width

        def point(states: tf.Tensor, memory: tf.Tensor, bias: tf.Tensor, unpack: Callable, pack: Callable) -> tuple:
            query, sentinel = tf.split(project(states), [width, 1], 1)
            scores = pack(tf.matmul(unpack(query / width**0.5), memory, transpose_b=True) + bias)
            log_chances = tf.nn.log_softmax(tf.concat([scores, sentinel + 4], 1))  # It starts out seldom copying.
            return log_chances[:, :-1], log_chances[:, -1]

        return point


def copied_losses(losses: tf.Tensor, hits: tf.Tensor, attention: tf.Tensor, sentinel: tf.Tensor) -> tf.Tensor:
    """-log p(label), from the softmax's `losses [N]`. `hits [N, S]` marks the label's places in the turn."""
    return -tf.reduce_logsumexp(tf.concat([tf.where(hits, attention, -1e9), (sentinel - losses)[:, None]], 1), 1)


def copied_logits(
    logits: tf.Tensor, tokens: tf.Tensor, attention: tf.Tensor, sentinel: tf.Tensor, offsets: np.ndarray | float
) -> tf.Tensor:
    """Logits [n, V] whose softmax is p. Only those of the turn's `tokens [n, S]` change."""
    log_probs, same = tf.nn.log_softmax(logits), tf.cast(tokens[:, :, None] == tokens[:, None], tf.float32)
    odds = attention - sentinel[:, None] + (tf.gather(offsets, tokens) if np.ndim(offsets) else 0)
    copied = tf.reduce_sum(same * tf.exp(tf.minimum(odds, 60))[:, None], 2)
    mixed = tf.exp(tf.gather(log_probs, tokens, batch_dims=1)) + copied
    return replace_logits(log_probs, tokens, tf.math.log(mixed + _TINY))
