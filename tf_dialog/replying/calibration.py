"""Turns a candidate's features into the chance that it is right, and finds the least chance that is worth showing."""

from typing import NamedTuple

import numpy as np
import tensorflow as tf
from scipy import optimize, special

_PRIOR = 2.0  # how firmly weights are held toward `_USUAL`, where validation has little to say
FEATURES = "likelihood", "log_prob", "discriminator", "agreement", "echo", "blank"
_USUAL = np.array([1.0, 0.0, 1.0, 2.0, -2.0, -1.0])


class Calibration(NamedTuple):
    """A logistic regression."""

    weights: np.ndarray = _USUAL
    offset: float = 0.0
    threshold: float = 0.0

    @classmethod
    def fit(cls, features: np.ndarray, right: np.ndarray, usable: np.ndarray, precision: float) -> Calibration:
        """Of `[B, C, F]`, `[B, C]` and `[B, C]`. A context's candidates together count as two observations."""
        shares = 2 * usable / np.maximum(usable.sum(1, keepdims=True), 1)

        def loss(x: np.ndarray) -> float:
            logits = features @ x[1:] + x[0]
            prior = _PRIOR * np.sum((x[1:] - _USUAL) ** 2) / 8 + x[0] ** 2 / 50
            return np.sum(shares * np.logaddexp(0, np.where(right, -logits, logits))) + prior

        offset, *weights = optimize.minimize(loss, np.append(0, _USUAL)).x
        firsts = (special.expit(features @ weights + offset) * usable).max(1)
        thresholds = np.linspace(precision / 2, precision, 51)
        threshold = next(t for t in thresholds if np.sum((firsts - precision)[firsts >= t]) >= 0)
        return cls(np.array(weights), float(offset), float(threshold))

    def confidence(self, features: tf.Tensor) -> tf.Tensor:
        return tf.sigmoid(tf.reduce_sum(features * np.float32(self.weights), -1) + self.offset)
