"""Which tokens a sampled softmax looks at."""

from typing import NamedTuple

import numpy as np
import tensorflow as tf

from tf_dialog.layers.noise import Noise


class SoftmaxSamples(NamedTuple):
    """The tokens that stand in for the whole vocabulary in one training step."""

    tokens: tf.Tensor  # [M]
    chances: tf.Tensor  # [M] the probability that each had of being drawn

    @classmethod
    def draw(cls, counts: np.ndarray, size: int, noise: Noise) -> SoftmaxSamples | None:
        """Priority sampling: `size` distinct tokens, the frequent ones for certain. None if all of them fit."""
        if size >= len(counts):
            return None
        weights = tf.constant((counts + 1.0) ** 0.75, tf.float32)
        priorities, tokens = tf.math.top_k(weights / noise.uniform(len(counts))[0], size + 1)
        return cls(tokens[:-1], tf.minimum(1.0, tf.gather(weights, tokens[:-1]) / priorities[-1]))
