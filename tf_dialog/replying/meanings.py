"""What a text is about, as a vector: the weighted sum of its tokens' embeddings (Arora et al. 2017).

It costs next to nothing, and any generator can give it.
"""

import itertools
from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from tf_dialog.text.graph import GraphTokenizer

_SIZE = 128
_HALF_WEIGHT = 0.003  # A token with this share of the text has half of a rare one's squared weight.
_MOST_TOKENS = 64


class Meanings(tf.Module):
    def __init__(self, embeddings: np.ndarray, counts: np.ndarray, tokenizer: GraphTokenizer) -> None:
        super().__init__()
        shares, used = counts / counts.sum(), embeddings[counts > 0]
        directions = np.linalg.eigh(np.cov(used.T)).eigenvectors[:, ::-1][:, :_SIZE]
        table = (embeddings - used.mean(0)) @ np.float32(directions)
        weights = np.sqrt(_HALF_WEIGHT / (_HALF_WEIGHT + shares))
        weights[counts == 0] = weights @ shares / 2  # The model may know nothing of these.
        table *= (weights / (np.linalg.norm(table, axis=1) + 1e-9))[:, None]
        self._table, self._tokenizer = tf.Variable(table), tokenizer

    def __call__(self, texts: tf.Tensor) -> tf.Tensor:
        """[n] -> [n, D] of length 1, or 0 for an empty text."""
        tokens, lengths = self._tokenizer.replies(texts, _MOST_TOKENS)
        real = tf.sequence_mask(lengths - 1, tf.shape(tokens)[1], tf.float32)[..., None]
        return tf.math.l2_normalize(tf.reduce_sum(tf.gather(tf.convert_to_tensor(self._table), tokens) * real, 1), 1)

    def of_list(self, texts: Sequence[str]) -> np.ndarray:
        return np.concatenate([self(tf.constant(part)) for part in itertools.batched(texts, 2000, strict=False)])
