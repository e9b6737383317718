"""Lets a reply go on from what has been typed, even from the middle of a word."""

from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from tf_dialog.decoding.loop import OPENINGS
from tf_dialog.text.graph import GraphTokenizer
from tf_dialog.text.sequences import Replies
from tf_dialog.text.tokenizer import PAD

MOST_TYPED_TOKENS = 256


class Completion:
    """Half a word is spelled in other tokens than the whole, so its tokens are not forced but chosen again."""

    def __init__(self, tokenizer: GraphTokenizer, pieces: Sequence[str], counts: np.ndarray) -> None:
        self._tokenizer, self._pieces = tokenizer, tf.constant(list(pieces))
        self._commonest = np.argsort(-counts, kind="stable").astype(np.int32)
        self._starts_word = np.array([piece.startswith("▁") for piece in pieces])

    def __call__(self, typed: tf.Tensor) -> tuple[Replies, tf.Tensor]:
        """For `typed [B]`, the tokens to force, and those of which one must come next, `[B, OPENINGS]` or padding."""
        tokens, lengths = self._tokenizer.replies(typed, MOST_TYPED_TOKENS)
        places, lengths = tf.range(tf.shape(tokens)[1]), lengths - 1
        inside, in_a_word = places < lengths[:, None], tf.strings.regex_full_match(typed, "(?s).*[^ ]")

        def openings(start: tf.Tensor) -> tf.Tensor:
            rest = tf.where(inside & (places >= start[:, None]), tf.gather(self._pieces, tokens), "")
            fits = starting_with(tf.gather(self._pieces, self._commonest), rest := tf.strings.reduce_join(rest, 1))
            found, ranks = tf.math.top_k(tf.cast(fits, tf.int32), OPENINGS)
            return tf.where((found > 0) & (in_a_word & (rest != ""))[:, None], tf.gather(self._commonest, ranks), PAD)

        word = tf.reduce_max(tf.where(inside & tf.gather(self._starts_word, tokens), places, 0), 1)
        whole = openings(word)
        fits = whole[:, 0] != PAD  # Else no token holds the whole word, and only its last is chosen again.
        chosen = tf.where(fits[:, None], whole, openings(lengths - 1))
        return Replies(tokens, tf.where(chosen[:, 0] == PAD, lengths, tf.where(fits, word, lengths - 1))), chosen


def starting_with(texts: tf.Tensor, starts: tf.Tensor) -> tf.Tensor:
    """[M], [B] -> [B, M]"""
    distinct, which = tf.unique(starts)
    shape = [tf.size(distinct), tf.size(texts)]
    lengths = tf.broadcast_to(tf.strings.length(distinct)[:, None], shape)
    heads = tf.strings.substr(tf.broadcast_to(texts, shape), tf.zeros_like(lengths), lengths)
    return tf.gather(heads == distinct[:, None], which)
