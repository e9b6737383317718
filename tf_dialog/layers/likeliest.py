"""What decoding needs of the next token's distribution: its likeliest tokens, found without sorting the others."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import tensorflow as tf

_FEWEST_TOKENS = 2000  # Below this, `top_k` alone is as quick.
_USUAL_K = 32


class Question(NamedTuple):
    k: int | tf.Tensor  # how many tokens to list
    reach: tf.Tensor  # [n, 1] how many of them each row will look at
    named: tf.Tensor | None  # [n, m] tokens whose log-probabilities are wanted too, banned or not
    scored: bool  # If not, each row's log-probabilities may be off by a constant.


class Answer(NamedTuple):
    log_probs: tf.Tensor  # [n, k] highest first
    tokens: tf.Tensor  # [n, k]
    named: tf.Tensor | None  # [n, m]


Distribution = Callable[[Question], Answer]


def softmax(logits: tf.Tensor, offsets: np.ndarray) -> Distribution:
    """Of `logits [n, V]`, to which the `offsets [V]` that ban tokens have been added."""

    def answer(question: Question) -> Answer:
        (best, tokens), named, normaliser = likeliest(logits, question.k), question.named, 0.0
        if question.scored:  # The softmax is quicker than its logarithm.
            normaliser = best[:, :1] - tf.math.log(tf.gather(tf.nn.softmax(logits), tokens[:, :1], batch_dims=1))
        if named is not None:
            named = tf.gather(logits, named, batch_dims=1) - tf.gather(offsets, named) - normaliser
        return Answer(best - normaliser, tokens, named)

    return answer


def padding(size: int) -> int:
    """How many columns to add to `size`, so that `likeliest` can cut them into blocks."""
    return 0 if size < _FEWEST_TOKENS else -size % 16


def likeliest(logits: tf.Tensor, k: int | tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """[n, V] -> values and tokens, each [n, k]. They lie in the k blocks with the highest maxima."""
    size = logits.shape[1]
    lengths = [length for length in range(8, 129) if size % length == 0]
    if not lengths or size < _FEWEST_TOKENS:
        return tuple(tf.math.top_k(logits, tf.minimum(k, size)))
    length = min(lengths, key=lambda length: size / length + _USUAL_K * length)  # what the two searches look at
    blocks = tf.reshape(logits, [-1, size // length, length])
    best = tf.math.top_k(tf.reduce_max(blocks, 2), tf.minimum(k, size // length)).indices
    values, places = tf.math.top_k(tf.reshape(tf.gather(blocks, best, batch_dims=1), [tf.shape(logits)[0], -1]), k)
    return values, tf.gather(best, places // length, batch_dims=1) * length + places % length
