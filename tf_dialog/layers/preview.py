"""A quicker way to the likeliest tokens, for serving: score all roughly, then the best exactly."""

from collections.abc import Callable

import numpy as np
import tensorflow as tf

from tf_dialog.layers.likeliest import likeliest, replace_logits

RESCORED = 48
_AGREEMENT = 0.99
_CHECKED_TOP_K = 10
_SMALLEST_TABLE = 1_000_000  # numbers; a smaller one stays in the cache, and is quick as it is


class Preview(tf.Module):
    """Logits from a table of low rank. With no `basis`, they are exact, from the table laid out as CPUs like it."""

    def __init__(self, table: np.ndarray, bias: np.ndarray, basis: np.ndarray | None = None) -> None:
        super().__init__()
        self.table, self.bias = tf.Variable(np.float32(table)), tf.Variable(np.float32(bias))  # [r, V], [V]
        self.basis = None if basis is None else tf.Variable(np.float32(basis))  # [H, r]
        self.rank = None if basis is None else basis.shape[1]

    @classmethod
    def exact(cls, kernel: np.ndarray, bias: np.ndarray) -> "Preview":
        return cls(kernel.T, bias)

    @classmethod
    def fit(cls, kernel: np.ndarray, bias: np.ndarray, states: np.ndarray, counts: np.ndarray) -> "Preview":
        """The lowest rank that finds the exact search's tokens, or else the exact search.

        It is fitted to half of the decoder's validation `states [N, H]`, and checked on the other half.
        """
        fitted, held_out = np.array_split(states, 2)
        width, exact = kernel.shape[1], cls.exact(kernel, bias)
        if kernel.size < _SMALLEST_TABLE or len(fitted) < 2 * width:
            return exact
        # Where states are white, the logits' principal directions are the best of each rank.
        mean = fitted.mean(0)
        root = np.linalg.cholesky(np.cov(fitted.T) + 1e-6 * np.eye(width))
        whitened = kernel @ root.astype(np.float32)
        weighted = whitened * np.sqrt(counts[:, None] + 1, dtype=np.float32)
        directions = np.linalg.eigh(whitened.T @ weighted).eigenvectors[:, ::-1]
        wanted = exact._top(kernel, bias, held_out)
        for rank in width // 8, width // 4, 3 * width // 8:
            basis, table = np.linalg.solve(root.T, directions[:, :rank]), (whitened @ directions[:, :rank]).T
            preview = cls(table, bias + kernel @ mean - mean @ basis @ table, basis)
            found = preview._top(kernel, bias, held_out)
            greedy, sampled = np.mean(found[:, 0] == wanted[:, 0]), (wanted[..., None] == found[:, None]).any(2).mean()
            if min(greedy, sampled) >= _AGREEMENT:
                return preview
        return exact

    def bind(self, kernel: tf.Tensor, bias: tf.Tensor, offsets: np.ndarray | float) -> Callable[[tf.Tensor], tf.Tensor]:
        """As `Output.bind`, given the true `kernel [V, H]` and `bias`."""
        table, rough_bias, bias = tf.convert_to_tensor(self.table), self.bias + offsets, bias + offsets
        if self.basis is None:
            return lambda states: tf.nn.bias_add(states @ table, rough_bias)
        basis = tf.convert_to_tensor(self.basis)

        def logits(states: tf.Tensor) -> tf.Tensor:
            rough = tf.nn.bias_add(states @ basis @ table, rough_bias)
            _, tokens = likeliest(rough, RESCORED, ordered=False)
            exact = tf.reduce_sum(tf.gather(kernel, tokens) * states[:, None], 2) + tf.gather(bias, tokens)
            return replace_logits(rough, tokens, exact)

        return logits

    def _top(self, kernel: np.ndarray, bias: np.ndarray, states: np.ndarray) -> np.ndarray:
        logits = self.bind(tf.constant(kernel), tf.constant(bias), 0.0)
        parts = np.array_split(states, len(states) // 256 + 1)
        return np.concatenate([likeliest(logits(tf.constant(part)), _CHECKED_TOP_K)[1] for part in parts])
