"""Beam search, with the length penalty ((5 + length) / 6) ** alpha of Wu et al. (2016)."""

from typing import Any

import tensorflow as tf

from tf_dialog.decoding.search import NEVER, Drafts, Search, Shortlist


class BeamSearch(Search):
    """Each `size` neighbouring rows are one beam. A finished reply keeps its place until a better one takes it."""

    def __init__(self, size: int, length_penalty: float) -> None:
        self.group, self.reach, self._length_penalty = size, size, length_penalty

    def score(self, log_probs: tf.Tensor, lengths: tf.Tensor) -> tf.Tensor:
        return log_probs / ((5 + tf.cast(lengths, tf.float32)) / 6) ** self._length_penalty

    def choose(
        self, shortlist: Shortlist, drafts: Drafts, step: tf.Tensor, options: Any
    ) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        rows, k = tf.range(tf.shape(shortlist.tokens)[0]), tf.shape(shortlist.tokens)[1]
        done = drafts.done[:, None]
        allowed = tf.where(done, tf.range(k) == 0, shortlist.allowed)
        allowed &= ((step > 0) | (rows % self.group == 0))[:, None]  # A beam's rows all start out the same.
        gains = tf.where(allowed, tf.where(done, 0.0, shortlist.log_probs), NEVER)
        scores = self.score(drafts.log_probs[:, None] + gains, tf.where(done, drafts.lengths[:, None], step + 1))
        best = tf.math.top_k(tf.reshape(scores, [-1, self.group * k]), self.group).indices  # [beams, size]
        places = tf.reshape(best, [-1]) + rows // self.group * self.group * k
        tokens, gains = (tf.gather(tf.reshape(x, [-1]), places) for x in (shortlist.tokens, gains))
        return tokens, gains, places // k
