"""Randomness that belongs to a row.

A row's numbers are a hash (SplitMix64) of its own seed, so they do not depend on its place in the batch, on its
neighbours, on the layout or on the number of replicas.
"""

import zlib
from typing import NamedTuple

import tensorflow as tf


class Noise(NamedTuple):
    seeds: tf.Tensor  # [R] int64
    dropout: float = 0.0

    def fork(self, purpose: str | tf.Tensor) -> Noise:
        """Independent noise for another purpose: a name, or integers that broadcast against the seeds."""
        salt = tf.constant(zlib.crc32(purpose.encode()), tf.int64) if isinstance(purpose, str) else purpose
        return self._replace(seeds=tf.cast(_mix(self.seeds, salt), tf.int64))

    def uniform(self, count: int | tf.Tensor) -> tf.Tensor:
        """[R, count], strictly between 0 and 1."""
        bits = tf.bitwise.right_shift(_mix(self.seeds[:, None], tf.range(count)), _unsigned(41))
        return (tf.cast(bits, tf.float32) + 0.5) / 2**23

    def normal(self, count: int | tf.Tensor) -> tf.Tensor:
        return tf.math.ndtri(self.uniform(count))

    def drop(self, x: tf.Tensor, rows: tf.Tensor | None, site: str) -> tf.Tensor:
        """Dropout on `[N, H]`, with one mask for all of a sequence's steps. `rows` gives each slot's sequence."""
        if not self.dropout:
            return x
        mask = tf.cast(self.fork(site).uniform(x.shape[-1]) > self.dropout, tf.float32) / (1 - self.dropout)
        return x * (mask if rows is None else tf.gather(mask, rows))


def _mix(seeds: tf.Tensor, counters: tf.Tensor) -> tf.Tensor:
    x = tf.cast(seeds, tf.uint64) + tf.cast(counters + 1, tf.uint64) * _unsigned(0x9E3779B97F4A7C15)
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        x = tf.bitwise.bitwise_xor(x, tf.bitwise.right_shift(x, _unsigned(shift))) * _unsigned(factor)
    return x


def _unsigned(number: int) -> tf.Tensor:
    return tf.constant(number, tf.uint64)
