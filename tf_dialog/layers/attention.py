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
    keys: Any = ()  # whatever else a decoder makes of the states, with a row for each of theirs
    turned: tf.Tensor | None = None  # [R, H, S] the states; inside a loop, turning them costs more than the product

    @classmethod
    def for_loop(cls, states: tf.Tensor, bias: tf.Tensor, keys: Any, owners: tf.Tensor | None) -> tuple[Callable, Any]:
        """Query i looks at row `owners[i]`, which ascend, or else at row i.

        Returns a function from the seats of any of the queries to their `Memory`, and every query's seat.
        """
        if owners is None:
            return lambda seats: cls(seats[0], seats[1], keys=seats[2]), (states, bias, keys)
        turned, rows = tf.transpose(states, [0, 2, 1]), tf.shape(states)[0]

        def seen_from(owners: tf.Tensor) -> Memory:
            columns = tf.range(tf.size(owners)) - tf.searchsorted(owners, owners)
            seats, shape = tf.stack([owners, columns], 1), tf.stack([rows, tf.reduce_max(columns) + 1, states.shape[2]])
            return cls(
                states, bias, lambda x: tf.scatter_nd(seats, x, shape), lambda x: tf.gather_nd(x, seats), keys, turned
            )

        return seen_from, owners

    def scores(self, queries: tf.Tensor) -> tf.Tensor:
        """[N, H] -> [N, S]: q M^T + bias"""
        return self.pack(self._scores(queries))

    def attend(self, queries: tf.Tensor) -> tf.Tensor:
        """[N, H] -> [N, H]: softmax(q M^T + bias) M"""
        return tf.ensure_shape(self.pack(tf.nn.softmax(self._scores(queries)) @ self.states), queries.shape)

    def _scores(self, queries: tf.Tensor) -> tf.Tensor:
        if self.turned is not None:
            return self.unpack(queries) @ self.turned + self.bias
        return tf.matmul(self.unpack(queries), self.states, transpose_b=True) + self.bias
