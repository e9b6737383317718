"""What one context's candidates are ranked by."""

import functools

import numpy as np
import tensorflow as tf

from tf_dialog.models.model import DialogueModel
from tf_dialog.replying.candidates import Candidates
from tf_dialog.replying.ranking import Novelty, echo
from tf_dialog.replying.settings import DecodingSettings
from tf_dialog.replying.words import WORD_IDS
from tf_dialog.scorers.scorer import Pairs


class Ranker:
    """Its weights were chosen by blind ratings. Ranking for overlap with the true reply costs much sense."""

    def __init__(self, model: DialogueModel, settings: DecodingSettings, corpus_tokens: np.ndarray) -> None:
        self._scorer, self._count = model.scorer, settings.candidates
        self._corpus_tokens, self._breaks = corpus_tokens, model.vocabulary.breaks
        judge = {"log_odds": 0.2} if model.bases.encoder else {"discriminator": 0.5 * bool(model.scorer)}
        others = judge | {"echo": -4.0, "caution": settings.caution, "novelty": settings.novelty}
        self.weights = {"likelihood": 1.0} | {name: w for name, w in others.items() if w and self._count > 1}

    def scores(self, found: Candidates) -> tf.Tensor:
        """[B, K]"""
        shape = tf.shape(found.words.lengths)
        features = {
            "likelihood": lambda: found.log_probs / tf.cast(found.tokens.lengths, tf.float32),
            "caution": lambda: found.log_probs,
            "discriminator": lambda: self._judge(found),
            "log_odds": lambda: _logit(self._judge(found)),
            "echo": lambda: (
                echo(found.words, found.heard, WORD_IDS) ** 2 * tf.reshape(1 - tf.exp(found.log_probs), shape)
            ),
            "novelty": lambda: self._novelty(found.tokens),
        }
        return sum(weight * tf.reshape(features[name](), shape) for name, weight in self.weights.items())

    @functools.cached_property
    def _novelty(self) -> Novelty:
        """It sorts millions of token pairs, and by default has no weight."""
        return Novelty(self._corpus_tokens, self._breaks)

    def _judge(self, found: Candidates) -> tf.Tensor:
        assert self._scorer is not None
        return self._scorer.score(Pairs(found.reading.encoding, found.tokens))


def _logit(chances: tf.Tensor) -> tf.Tensor:
    return tf.math.log((chances + 1e-6) / (1 - chances + 1e-6))
