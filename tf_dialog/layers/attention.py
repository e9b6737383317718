"""Dot-product attention."""

from collections.abc import Callable
from typing import Any, NamedTuple

import tensorflow as tf


def attention_bias(lengths: tf.Tensor, width: tf.Tensor) -> tf.Tensor:
    """[R] -> [R, 1, S]: 0 at real tokens, and so low at padding that it gets no attention."""
    return tf.where(tf.range(width) < lengths[:, None, None], 0.0, -1e9)


class Memory(NamedTuple):
    """What N queries look at. Those that share a row of it are laid side by side, so that one product serves them."""

    states: tf.Tensor  # [R, S, H]
    bias: tf.Tensor  # [R, 1, S]
    unpack: Callable[[tf.Tensor], tf.Tensor] = lambda x: x[:, None]  # [N, ...] -> [R, T, ...]
    pack: Callable[[tf.Tensor], tf.Tensor] = lambda x: tf.squeeze(x, 1)

    @classmethod
    def shared(cls, states: tf.Tensor, bias: tf.Tensor, owners: tf.Tensor | None) -> tuple[Callable, Any]:
        """Keeps one of each run of rows that have the same `owners [n]`, and so the same states.

        Returns a function from any of the rows' seats to their `Memory`, and the seats, which have a row for each.
        """
        if owners is None:
            return lambda seats: cls(*seats), (states, bias)
        firsts = tf.searchsorted(owners, owners)
        kept, rows = tf.unique(firsts)
        columns, states, bias = tf.range(tf.size(owners)) - firsts, tf.gather(states, kept), tf.gather(bias, kept)
        shape = tf.stack([tf.size(kept), tf.reduce_max(columns) + 1, states.shape[2]])

        def seen_from(seats: tf.Tensor) -> Memory:
            return cls(states, bias, lambda x: tf.scatter_nd(seats, x, shape), lambda x: tf.gather_nd(x, seats))

        return seen_from, tf.stack([rows, columns], 1)

    def scores(self, queries: tf.Tensor) -> tf.Tensor:
        """[N, H] -> [N, S]: q M^T + bias"""
        return self.pack(self._scores(queries))

    def attend(self, queries: tf.Tensor) -> tf.Tensor:
        """[N, H] -> [N, H]: softmax(q M^T + bias) M"""
        return tf.ensure_shape(self.pack(tf.nn.softmax(self._scores(queries)) @ self.states), queries.shape)

    def _scores(self, queries: tf.Tensor) -> tf.Tensor:
        return tf.matmul(self.unpack(queries), self.states, transpose_b=True) + self.bias
