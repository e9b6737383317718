"""A batch's dialogues as a language model reads them: `A: text\\nB: text\\n`, each message once."""

from typing import NamedTuple

import tensorflow as tf

from tf_dialog.layers.lanes import Lanes
from tf_dialog.text.byte_level import FIRST_ROLE
from tf_dialog.text.sequences import History, Replies
from tf_dialog.text.tokenizer import BOS


class Stream(NamedTuple):
    """N tokens for R rows. A row's context ends with the name of whoever replies."""

    tokens: tf.Tensor  # [N]
    positions: tf.Tensor  # [N] within the dialogue
    lanes: Lanes
    row_lanes: tf.Tensor  # [R]
    starts: tf.Tensor  # [R] the seat at which each row's dialogue starts
    ends: tf.Tensor  # [R] the seat after its context
    offsets: tf.Tensor  # [R] what turns its seats into places among the N

    @classmethod
    def of(cls, history: History, replies: Replies, capacity: int | None) -> Stream:
        """Each dialogue has a lane. Or, given a `capacity`, all share one lane of that fixed size."""
        dialogues, firsts = history.dialogues()
        opens, real = firsts == tf.range(tf.size(firsts)), history.lengths > 0
        names, colons = history.roles + FIRST_ROLE, tf.zeros_like(firsts)[:, None] + BOS
        tokens = tf.concat([names[:, :1], colons, history.turns, names[:, 1:], colons, replies.tokens], 1)
        unread, answered = real & ~history.repeats(replies), replies.lengths > 0
        columns = [
            (real & opens)[:, None],
            tf.range(1 + tf.shape(history.turns)[1]) < tf.where(unread, history.lengths + 1, 0)[:, None],
            real[:, None],
            tf.range(1 + tf.shape(replies.tokens)[1]) < tf.where(answered, replies.lengths + 1, 0)[:, None],
        ]
        kept = tf.cast(tf.concat(columns, 1), tf.int32)
        sizes = tf.reduce_sum(kept, 1)
        after, count = tf.cumsum(sizes), capacity or tf.maximum(tf.reduce_sum(sizes), 1)
        places = tf.where(kept > 0, (after - sizes)[:, None] + tf.cumsum(kept, 1, exclusive=True), -1)
        starts, ends = tf.gather(after - sizes, firsts), after - tf.where(answered, replies.lengths + 1, 0)

        def flat(values: tf.Tensor) -> tf.Tensor:
            return tf.math.unsorted_segment_sum(values + tf.zeros_like(kept), places, count)

        positions = flat(places - starts[:, None])
        if capacity:
            row_lanes = offsets = tf.zeros_like(starts)
            lanes = Lanes(tf.stack([tf.zeros_like(positions), tf.range(count)], 1), 1, count)
        else:
            row_lanes, offsets, seats = dialogues, starts, tf.stack([flat(dialogues[:, None]), positions], 1)
            lanes = Lanes(seats, tf.maximum(tf.size(history.dialogue_lengths), 1), tf.reduce_max(positions) + 1)
        return cls(flat(tokens), positions, lanes, row_lanes, starts - offsets, ends - offsets, offsets)

    def visible(self) -> tf.Tensor:
        """[L, Q, Q] each token sees its own dialogue, up to itself."""
        seats = tf.range(self.lanes.width)
        distances = seats[:, None] - seats
        return (distances >= 0) & (distances <= self.lanes.spread(self.positions)[..., None])
