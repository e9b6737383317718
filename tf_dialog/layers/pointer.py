"""Copying from the memory, as a pointer with a sentinel (Merity et al. 2016):

p(token) = p(sentinel) * softmax(logits)[token] + the attention on that token's places in the memory
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from tf_dialog.layers.attention import Memory
from tf_dialog.layers.base import BaseLayer, LayerConfig
from tf_dialog.layers.likeliest import Answer, Distribution, Question
from tf_dialog.layers.linear import Linear

_TINY = 1e-30


class Pointer(BaseLayer):
    def __init__(self, name: str, config: LayerConfig) -> None:
        super().__init__(name, config)
        self.query = Linear(f"{name}.query", config, config.width, config.width + 1)

    def bind(self) -> Callable[[tf.Tensor, Memory], tuple[tf.Tensor, tf.Tensor]]:
        """(states [N, H], memory) -> log attention [N, S], and log p(sentinel) [N]."""
        project, width = self.query.bind(), self.config.width

        def point(states: tf.Tensor, memory: Memory) -> tuple[tf.Tensor, tf.Tensor]:
            query, sentinel = tf.split(project(states), [width, 1], 1)
            scores = memory.scores(query / width**0.5)
            log_chances = tf.nn.log_softmax(tf.concat([scores, sentinel + 4], 1))  # It starts out seldom copying.
            return log_chances[:, :-1], log_chances[:, -1]

        return point


class Pointing(NamedTuple):
    """Where the pointer looked at each of N steps."""

    tokens: tf.Tensor  # [N, S] the memory's
    attention: tf.Tensor  # [N, S] logarithms
    sentinel: tf.Tensor  # [N] log p(sentinel)

    def mix(self, log_probs: tf.Tensor, tokens: tf.Tensor) -> tf.Tensor:
        """log p of `tokens [N, k]`, from the softmax's `log_probs [N, k]` of them."""
        hits = tf.cast(tokens[:, :, None] == self.tokens[:, None], tf.float32)
        copied = tf.reduce_sum(hits * tf.exp(self.attention)[:, None], 2)
        written, copied = (
            self.sentinel[:, None] + log_probs,
            tf.where(copied > _TINY, tf.math.log(copied + _TINY), -1e9),
        )
        peak = tf.stop_gradient(tf.maximum(written, copied))
        return peak + tf.math.log(tf.exp(written - peak) + tf.exp(copied - peak))


def find(ordered: tf.Tensor, tokens: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Where each of `tokens [n, m]` first stands in its row of `ordered [n, S]`, and whether it is there at all."""
    places = tf.minimum(tf.searchsorted(ordered, tokens), tf.shape(ordered)[1] - 1)
    return places, tf.gather(ordered, places, batch_dims=1) == tokens


class Copyable(NamedTuple):
    """The memory's tokens, sorted, so that decoding can add up and look up their chances. Each is `[n, S]`."""

    tokens: tf.Tensor
    slots: tf.Tensor  # where among `tokens` each place's token first stands
    usable: tf.Tensor  # 1 at those first slots, unless the token is banned

    @classmethod
    def of(cls, tokens: tf.Tensor, bias: tf.Tensor, offsets: np.ndarray) -> Copyable:
        tokens = tf.where(bias[:, 0] == 0, tokens, 0)
        ordered = tf.sort(tokens)
        first = tf.searchsorted(ordered, ordered) == tf.range(tf.shape(tokens)[1])
        usable = tf.cast(first & (tf.gather(offsets, ordered) == 0), tf.float32)
        return cls(ordered, tf.searchsorted(ordered, tokens), usable)

    def mix(self, vocabulary: Distribution, attention: tf.Tensor, sentinel: tf.Tensor) -> Distribution:
        """The likeliest tokens of the mixture are among the softmax's likeliest and the memory's."""
        rows, width = tf.unstack(tf.shape(self.tokens))
        slots, sentinel = self.slots + tf.range(0, rows * width, width)[:, None], sentinel[:, None]
        copied = tf.reshape(tf.math.unsorted_segment_sum(tf.exp(attention), slots, rows * width), [rows, width])

        def answer(question: Question) -> Answer:
            named = self.tokens if question.named is None else tf.concat([self.tokens, question.named], 1)
            said = vocabulary(question._replace(named=named, scored=True))
            listed = tf.where(find(self.tokens, said.tokens)[1], 0.0, tf.exp(said.log_probs + sentinel))
            own, chances = tf.split(tf.exp(said.named + sentinel), [width, -1], 1)
            best, places = tf.math.top_k(tf.concat([listed, (own + copied) * self.usable], 1), tf.shape(listed)[1])
            tokens = tf.gather(tf.concat([said.tokens, self.tokens], 1), places, batch_dims=1)
            if question.named is not None:
                places, found = find(self.tokens, question.named)
                chances += tf.where(found, tf.gather(copied, places, batch_dims=1), 0.0)
            return Answer(tf.math.log(best + _TINY), tokens, tf.math.log(chances + _TINY))

        return answer
