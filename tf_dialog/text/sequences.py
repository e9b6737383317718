"""Turns and replies as padded token ids."""

from typing import Any, NamedTuple

import tensorflow as tf


class History(NamedTuple):
    """The turns that are answered, dialogue after dialogue. Each is encoded once."""

    turns: tf.Tensor  # [R, T]
    lengths: tf.Tensor  # [R]
    dialogue_lengths: tf.Tensor  # [D] how many of the R rows each dialogue has
    roles: Any = ()  # [R, 2] the `Role` of each turn, and of what follows it. A fact is a turn too.

    def dialogues(self) -> tuple[tf.Tensor, tf.Tensor]:
        """[R] each row's dialogue, and that dialogue's first row. Rows that are padding join the last."""
        firsts = tf.cumsum(self.dialogue_lengths, exclusive=True)
        dialogues = tf.searchsorted(firsts, tf.range(tf.size(self.lengths)), "right") - 1
        return dialogues, tf.gather(firsts, dialogues)

    def repeats(self, replies: Replies) -> tf.Tensor:
        """[R] whether a row's turn is the reply of the row before."""
        return (self.dialogues()[1] < tf.range(tf.size(self.lengths))) & (tf.pad(replies.lengths, [[1, 0]])[:-1] > 0)


class Replies(NamedTuple):
    tokens: tf.Tensor  # [R, T] closed by EOS, unless they were cut
    lengths: tf.Tensor  # [R] 0 where there is nothing to learn
