"""Attention for tokens that lie flat. Those that look at the same keys are set side by side in a lane."""

from typing import NamedTuple

import tensorflow as tf

HIDDEN = -1e9


class Lanes(NamedTuple):
    """Where N tokens sit, in L lanes of Q seats."""

    seats: tf.Tensor  # [N, 2] lane and seat
    size: int | tf.Tensor  # L
    width: int | tf.Tensor  # Q

    def spread(self, flat: tf.Tensor) -> tf.Tensor:
        """[N, ...] -> [L, Q, ...], with zeros in empty seats."""
        return tf.scatter_nd(self.seats, flat, [self.size, self.width, *flat.shape[1:]])

    def keys(self, keys: tf.Tensor, values: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """[N, G, D] each -> [L, G, D, Q] and [L, G, Q, D]"""
        return tf.transpose(self.spread(keys), [0, 2, 3, 1]), tf.transpose(self.spread(values), [0, 2, 1, 3])

    def by_lane(self, flat: tf.Tensor) -> tf.Tensor:
        """[N, G, h, X] -> [L, G, Q * h, X]"""
        _, groups, heads, last = flat.shape
        last = tf.shape(flat)[3] if last is None else last
        spread = tf.scatter_nd(self.seats, flat, [self.size, self.width, groups, heads, last])
        return tf.reshape(tf.transpose(spread, [0, 2, 1, 3, 4]), [self.size, groups, self.width * heads, last])

    def by_token(self, spread: tf.Tensor, groups: int, heads: int) -> tf.Tensor:
        """[L, G, Q * h, X] -> [N, G, h, X]"""
        spread = tf.reshape(spread, [self.size, groups, self.width, heads, tf.shape(spread)[3]])
        return tf.gather_nd(tf.transpose(spread, [0, 2, 1, 3, 4]), self.seats)

    def bias(self, visible: tf.Tensor, heads: int) -> tf.Tensor:
        """[L, Q, S] -> [L, 1, Q * h, S]"""
        bias = tf.tile(tf.where(visible, 0.0, HIDDEN), [1, 1, heads])
        return tf.reshape(bias, [self.size, 1, self.width * heads, tf.shape(visible)[2]])

    def attend(self, queries: tf.Tensor, keys: tf.Tensor, values: tf.Tensor, bias: tf.Tensor) -> tf.Tensor:
        """[N, G, h, D] -> the same, where `keys`, `values` and `bias` are by lane."""
        return self.by_token(tf.nn.softmax(self.by_lane(queries) @ keys + bias) @ values, *queries.shape[1:3])
