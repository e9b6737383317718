"""Finds the messages that are in another language, off the desk's subject, or of random letters."""

import itertools
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
import tensorflow as tf

from tf_dialog.data.dialogue import Dialogue
from tf_dialog.keywords.predictor import split_words
from tf_dialog.keywords.query import WORD
from tf_dialog.text.graph_masking import HashSet, hashed
from tf_dialog.text.placeholders import PLACEHOLDERS

_MOST_TURNS = 500_000
_USUAL = 97  # percent of validation's messages count as familiar
_STRICTEST, _LOOSEST = 0.25, 0.5


class Familiarity(tf.Module):
    """It goes by the share of a message's letters that lie in words which the training data does not repeat."""

    def __init__(self, dialogues: Iterable[Dialogue], validation: Sequence[str]) -> None:
        super().__init__()
        turns = itertools.islice((turn for dialogue in dialogues for turn in dialogue.turns), _MOST_TURNS)
        uses = Counter(word for turn in turns for word in set(WORD.findall(turn.lower())))
        names = {placeholder.strip("[]") for placeholder in PLACEHOLDERS if "name" in placeholder}  # any unknown word
        known = [word for word, count in uses.items() if count > 1 and word not in names]
        self._known = HashSet(hashed(tf.constant(known, tf.string)))
        self._most = float(np.clip(np.percentile(self._strange(tf.constant(validation)), _USUAL), _STRICTEST, _LOOSEST))

    def __call__(self, turns: tf.Tensor) -> tf.Tensor:
        """[B] masked -> [B]"""
        return self._strange(turns) <= self._most

    def _strange(self, turns: tf.Tensor) -> tf.Tensor:
        places, words = split_words(turns)
        letters = tf.where(tf.strings.regex_full_match(words, r"\pL.*"), tf.strings.length(words), 0)
        unknown = tf.where(self._known.holds(hashed(words)), 0, letters)
        totals = (
            tf.math.unsorted_segment_sum(tf.cast(x, tf.float32), places[:, 0], tf.size(turns))
            for x in (unknown, letters)
        )
        return tf.math.divide_no_nan(*totals)
