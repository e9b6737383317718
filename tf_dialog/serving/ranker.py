"""What one context's candidates are ranked by."""

from collections.abc import Iterable

import numpy as np
import tensorflow as tf

from tf_dialog.data.batches import Replies
from tf_dialog.decoding.ranking import Novelty, consensus
from tf_dialog.models.base import DialogueModel
from tf_dialog.serving.replier import Candidates


class Ranker:
    def __init__(self, model: DialogueModel, corpus_tokens: np.ndarray) -> None:
        self._model, self._novelty = model, Novelty(corpus_tokens, model.vocabulary.breaks)

    def features(self, found: Candidates, count: int, names: Iterable[str]) -> dict[str, tf.Tensor]:
        """Each is `[B, count]`."""
        tokens, lengths = found.tokens
        grouped = Replies(tf.reshape(tokens, [-1, count, tf.shape(tokens)[1]]), tf.reshape(lengths, [-1, count]))
        measures = {
            "consensus": lambda: consensus(grouped, len(self._model.vocabulary.counts)),
            "likelihood": lambda: found.log_probs / tf.cast(lengths, tf.float32),
            "discriminator": lambda: self._model.judge(found.encoding, found.tokens),
            "novelty": lambda: self._novelty(found.tokens),
            "length": lambda: tf.math.log(tf.cast(lengths, tf.float32)),
        }
        return {name: tf.reshape(measures[name](), [-1, count]) for name in names}
