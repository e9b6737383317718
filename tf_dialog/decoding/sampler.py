"""Greedy, top-k, top-p and temperature sampling, with each row's own options."""

from typing import NamedTuple

import tensorflow as tf

from tf_dialog.decoding.search import NEVER, Drafts, Search, Shortlist
from tf_dialog.layers.noise import Noise


class _Options(NamedTuple):
    sharpness: tf.Tensor  # [n, 1] 1 / temperature
    top_k: tf.Tensor  # [n, 1]
    top_p: tf.Tensor  # [n, 1]
    draws: tf.Tensor  # [n, T]


class Sampler(Search):
    """Each option is a number or `[n]`. `top_k=1` is greedy; an infinite temperature is uniform over the top k."""

    def __init__(
        self,
        top_k: int | tf.Tensor,
        temperature: float | tf.Tensor = 1.0,
        top_p: float | tf.Tensor = 1.0,
        *,
        scored: bool = True,
    ) -> None:
        self.reach, self._temperature, self._top_p, self.scored = top_k, temperature, top_p, scored

    def options(self, noise: Noise, width: int | tf.Tensor) -> _Options:
        sharpness, top_k, top_p = (
            tf.broadcast_to(option, tf.shape(noise.seeds))[:, None]
            for option in (1 / self._temperature, self.reach, self._top_p)
        )
        return _Options(sharpness, top_k, top_p, noise.fork("tokens").uniform(width))

    def considers(self, shortlist: Shortlist, options: _Options) -> tf.Tensor:
        return shortlist.allowed & (tf.cumsum(tf.cast(shortlist.allowed, tf.int32), 1) <= options.top_k)

    def choose(
        self, shortlist: Shortlist, drafts: Drafts, step: tf.Tensor, options: _Options
    ) -> tuple[tf.Tensor, tf.Tensor, None]:
        kept = self.considers(shortlist, options)
        chances = tf.nn.softmax(tf.where(kept, shortlist.log_probs * options.sharpness, NEVER))
        cumulative = tf.cumsum(chances, 1)
        nucleus = tf.reduce_max(tf.where(cumulative - chances <= options.top_p, cumulative, 0.0), 1, keepdims=True)
        draw = tf.gather(options.draws, [step], axis=1) * nucleus
        place = tf.reduce_sum(tf.cast(cumulative < draw, tf.int32), 1)
        tokens, log_probs = (tf.ensure_shape(tf.gather(x, place, batch_dims=1), [None]) for x in shortlist[:2])
        return tokens, log_probs, None
