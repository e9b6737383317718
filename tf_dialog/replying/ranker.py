"""What one context's candidates are ranked by."""

from collections.abc import Iterable

import numpy as np
import tensorflow as tf

from tf_dialog.models.model import DialogueModel
from tf_dialog.replying.candidates import Candidates
from tf_dialog.replying.ranking import Novelty, consensus, echo
from tf_dialog.replying.words import WORD_IDS
from tf_dialog.scorers.scorer import Pairs


class Ranker:
    def __init__(self, model: DialogueModel, corpus_tokens: np.ndarray) -> None:
        self._model, self._novelty = model, Novelty(corpus_tokens, model.vocabulary.breaks)

    def features(self, found: Candidates, count: int, names: Iterable[str]) -> dict[str, tf.Tensor]:
        """Each is `[B, count]`."""
        lengths = tf.cast(found.tokens.lengths, tf.float32)
        unsure = tf.reshape(1 - tf.exp(found.log_probs), [-1, count])
        measures = {
            "consensus": lambda: consensus(found.words, WORD_IDS),
            "novelty": lambda: self._novelty(found.tokens),
            "likelihood": lambda: found.log_probs / lengths,
            "discriminator": lambda: self._judge(found),
            "length": lambda: tf.math.log(lengths),
            "echo": lambda: echo(found.words, found.heard, WORD_IDS) ** 2 * unsure,
        }
        return {name: tf.reshape(measures[name](), [-1, count]) for name in names}

    def _judge(self, found: Candidates) -> tf.Tensor:
        assert self._model.scorer is not None
        return self._model.scorer.score(Pairs(found.encoding, found.tokens, found.contexts, found.texts))
