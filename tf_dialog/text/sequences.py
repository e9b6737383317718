"""Turns and replies as padded token ids."""

from typing import NamedTuple

import tensorflow as tf


class History(NamedTuple):
    """The turns that are answered, dialogue after dialogue. Each is encoded once."""

    turns: tf.Tensor  # [R, T]
    lengths: tf.Tensor  # [R]
    dialogue_lengths: tf.Tensor  # [D] how many of the R rows each dialogue has


class Replies(NamedTuple):
    tokens: tf.Tensor  # [R, T] closed by EOS, unless they were cut
    lengths: tf.Tensor  # [R] 0 where there is nothing to learn
