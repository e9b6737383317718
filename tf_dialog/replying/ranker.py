"""What one context's candidates are ranked by."""

from collections.abc import Iterable

import numpy as np
import tensorflow as tf

from tf_dialog.keywords.predictor import split_words
from tf_dialog.models.model import DialogueModel
from tf_dialog.replying.ranking import Novelty, consensus, echo
from tf_dialog.replying.replier import Candidates
from tf_dialog.scorers.scorer import Pairs
from tf_dialog.text.sequences import Replies

_WORD_HASHES = 2**26
_MOST_WORDS = 128  # of a text, that are compared


class Ranker:
    def __init__(self, model: DialogueModel, corpus_tokens: np.ndarray) -> None:
        self._model, self._novelty = model, Novelty(corpus_tokens, model.vocabulary.breaks)

    def features(self, found: Candidates, count: int, names: Iterable[str]) -> dict[str, tf.Tensor]:
        """Each is `[B, count]`."""
        lengths, (words, sizes) = tf.cast(found.tokens.lengths, tf.float32), _words(found.texts)
        grouped = Replies(tf.reshape(words, [-1, count, tf.shape(words)[1]]), tf.reshape(sizes, [-1, count]))
        measures = {
            "consensus": lambda: consensus(grouped, _WORD_HASHES),
            "novelty": lambda: self._novelty(found.tokens),
            "likelihood": lambda: found.log_probs / lengths,
            "discriminator": lambda: self._judge(found),
            "length": lambda: tf.math.log(lengths),
            "echo": lambda: echo(grouped, _words(found.last_turns)) ** 2,
        }
        return {name: tf.reshape(measures[name](), [-1, count]) for name in names}

    def _judge(self, found: Candidates) -> tf.Tensor:
        assert self._model.scorer is not None
        return self._model.scorer.score(Pairs(found.encoding, found.tokens, found.contexts, found.texts))


def _words(texts: tf.Tensor) -> Replies:
    """Hashes of words, so that overlap depends on neither case nor the tokenizer."""
    places, words = split_words(texts)
    places, rows = tf.cast(places, tf.int32), tf.size(texts)
    lengths = tf.math.unsorted_segment_sum(tf.ones_like(places[:, 0]), places[:, 0], rows)
    hashes = tf.cast(tf.strings.to_hash_bucket_fast(words, _WORD_HASHES), tf.int32)
    padded = tf.scatter_nd(places, hashes, [rows, tf.reduce_max(lengths) + 1])
    return Replies(padded[:, :_MOST_WORDS], tf.minimum(lengths, _MOST_WORDS))
