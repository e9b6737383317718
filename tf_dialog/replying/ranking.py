"""Ranks a context's K candidates against each other."""

import numpy as np
import tensorflow as tf

from tf_dialog.replying.guards import Fault
from tf_dialog.text.sequences import Replies
from tf_dialog.text.tokenizer import EOS

_HALF_WORN = 1 / 60_000  # A pair of tokens with this share of all pairs counts as half new.
_FEWEST_USES = 3  # Rarer pairs are not stored: they may be private, and they count as new anyway.
_MOST_COUNTED = 4_000_000  # tokens


def echo(candidates: Replies, turns: Replies, vocab_size: int) -> tf.Tensor:
    """[B, K, T], [B, F, S] -> [B, K]: the F1 of each candidate's bigrams against those of the turn most like it."""
    own, heard = _real(candidates)[..., 1:], _real(turns)[..., 1:]
    contexts = tf.cast(tf.range(tf.shape(own)[0]), tf.int64)[:, None, None]
    tokens = (tf.cast(x.tokens, tf.int64) for x in (candidates, turns))
    bigrams = [tf.reshape((contexts * vocab_size + x[..., :-1]) * vocab_size + x[..., 1:], [-1]) for x in tokens]
    distinct, which = tf.unique(tf.concat(bigrams, 0))
    written, said = tf.reshape(which[: tf.size(own)], tf.shape(own)), tf.reshape(which[tf.size(own) :], tf.shape(heard))
    places = heard[..., None] * tf.eye(tf.shape(heard)[1])[:, None]  # [B, F, S, F]
    in_turn = tf.minimum(tf.math.unsorted_segment_sum(places, said, tf.size(distinct)), 1.0)
    shared = tf.reduce_sum(tf.gather(in_turn, written) * own[..., None], 2)  # [B, K, F]
    sizes = tf.reduce_sum(own, 2)[..., None] + tf.reduce_sum(heard, 2)[:, None]
    return tf.reduce_max(tf.math.divide_no_nan(2 * shared, sizes), 2)


class Novelty:
    """How much of a reply is not made of the training data's stock phrases, from 0 to 1."""

    def __init__(self, corpus_tokens: np.ndarray, breaks: np.ndarray) -> None:
        tokens, self._breaks = corpus_tokens[:_MOST_COUNTED].astype(np.int64), breaks
        pairs, uses = np.unique(tokens[:-1] * len(breaks) + tokens[1:], return_counts=True)
        half_worn = max(_HALF_WORN * len(tokens), _FEWEST_USES)
        kept = uses >= max(half_worn / 4, _FEWEST_USES)
        self._pairs = np.append(pairs[kept], len(breaks) ** 2)  # The last is above any pair.
        self._newness = np.append(1 / (1 + uses[kept] / half_worn), 1).astype(np.float32)

    def __call__(self, replies: Replies) -> tf.Tensor:
        """[..., T] -> [...]. Neither repeating a word nor spelling one in many tokens earns anything."""
        tokens = tf.cast(replies.tokens, tf.int64)
        pairs, known = tokens[..., :-1] * len(self._breaks) + tokens[..., 1:], tf.constant(self._pairs)
        places = tf.reshape(tf.searchsorted(known, tf.reshape(pairs, [-1])), tf.shape(pairs))
        newness = tf.where(tf.gather(known, places) == pairs, tf.gather(self._newness, places), 1.0)
        words = tf.where(tf.gather(self._breaks, tokens) & (tokens != EOS), _real(replies), 0.0)[..., 1:]
        earned = tf.where(_earlier_uses(tokens)[..., 1:] == 0, newness * words, 0.0)
        return tf.reduce_sum(earned, -1) / (tf.reduce_sum(words, -1) + 1)


def _real(replies: Replies) -> tf.Tensor:
    return tf.sequence_mask(replies.lengths, tf.shape(replies.tokens)[-1], tf.float32)


def _earlier_uses(grams: tf.Tensor) -> tf.Tensor:
    """[..., T] how often each has come before in its own reply."""
    places = tf.range(tf.shape(grams)[-1])
    return tf.reduce_sum(tf.cast((grams[..., None] == grams[..., None, :]) & (places < places[:, None]), tf.int32), -1)


def best_first(texts: tf.Tensor, scores: tf.Tensor, faults: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Which of `[B, K]` candidates to show in each place, and their scores, which never rise.

    They go by fault and then by score, with repeats last. A spoiled one gives way to the best, if that is better.
    """
    count = tf.shape(texts)[1]
    by_score = tf.math.top_k(scores, count).indices
    by_fault = tf.math.top_k(-tf.gather(faults, by_score, batch_dims=1), count).indices  # Ties keep their order.
    order = tf.gather(by_score, by_fault, batch_dims=1)
    own_faults = tf.gather(faults, order, batch_dims=1)
    worse = own_faults > own_faults[:, :1]
    order = tf.where(worse & (own_faults >= int(Fault.LOST_A_WORD)), order[:, :1], order)
    texts, earlier = tf.gather(texts, order, batch_dims=1), tf.range(count) < tf.range(count)[:, None]
    repeated = tf.reduce_any((texts[:, :, None] == texts[:, None]) & earlier, 2)
    shown = tf.where(repeated | worse, tf.reduce_min(scores, 1, keepdims=True), tf.gather(scores, order, batch_dims=1))
    again = tf.math.top_k(tf.cast(~repeated, tf.int32), count).indices
    return tf.gather(order, again, batch_dims=1), tf.gather(shown, again, batch_dims=1)
