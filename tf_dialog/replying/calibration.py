"""Turns a candidate's score into the chance that it is right, and finds the least chance that is worth showing."""

from typing import NamedTuple

import numpy as np
import tensorflow as tf
from scipy import optimize, special

from tf_dialog.text.metrics import word_counts

_AGREED = 0.5  # of a right suggestion's words, at least, are in the reply that was sent
_USUAL_SLOPE, _LEAST_SLOPE = 1.5, 0.5  # where validation has little to say


class Calibration(NamedTuple):
    """Platt scaling."""

    slope: float
    offset: float
    threshold: float

    @classmethod
    def fit(cls, scores: np.ndarray, right: np.ndarray, usable: np.ndarray, precision: float) -> Calibration:
        """Each is `[B, C]`. A context's candidates together count as two observations."""
        shares = 2 * usable / np.maximum(usable.sum(1, keepdims=True), 1)

        def loss(x: np.ndarray) -> float:
            logits, prior = x[0] * scores + x[1], (x[0] - _USUAL_SLOPE) ** 2 / 4 + x[1] ** 2 / 50
            return np.sum(shares * np.logaddexp(0, np.where(right, -logits, logits))) + prior

        slope, offset = optimize.minimize(loss, [_USUAL_SLOPE, 0], bounds=[(_LEAST_SLOPE, None), (None, None)]).x
        firsts = (special.expit(slope * scores + offset) * usable).max(1)
        thresholds = np.linspace(precision / 2, precision, 51)
        threshold = next(t for t in thresholds if np.sum((firsts - precision)[firsts >= t]) >= 0)
        return cls(float(slope), float(offset), float(threshold))

    def confidence(self, scores: tf.Tensor) -> tf.Tensor:
        return tf.sigmoid(self.slope * scores + self.offset)


def is_right(suggestion: str, sent: str) -> bool:
    """Closeness in meaning would favour long suggestions, which say more that is wrong."""
    own, other = word_counts(suggestion), word_counts(sent)
    return (own & other).total() >= _AGREED * max(own.total(), 1)
