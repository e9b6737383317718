"""What decoders and scorers read of a context."""

from typing import NamedTuple

import tensorflow as tf

from tf_dialog.layers.attention import Memory
from tf_dialog.layers.layouts import Layout
from tf_dialog.text.sequences import Replies


class Encoding(NamedTuple):
    """Row r is the dialogue up to and including row r of the history."""

    context: tf.Tensor  # [R, H]
    memory: tf.Tensor  # [R, S, H] what attention looks at
    bias: tf.Tensor  # [R, 1, S] hides the memory's padding
    tokens: tf.Tensor  # [R, S] the memory's
    latent: tf.Tensor | tuple[()] = ()  # [R, 1 or T, Z] noise or a latent variable, for a reply or for each token
    owners: tf.Tensor | tuple[()] = ()  # [n] after `fan_out`, each draft's row of the memory

    def fan_out(self, rows: tf.Tensor) -> Encoding:
        """For writing drafts that answer these ascending `rows [n]`. They share the memory, its bias and its tokens."""
        kept, owners = tf.unique(rows)
        memory, bias, tokens = (tf.gather(x, kept) for x in (self.memory, self.bias, self.tokens))
        return Encoding(tf.gather(self.context, rows), memory, bias, tokens, owners=owners)

    def seen_from(self, layout: Layout) -> Memory:
        """The memory, for a query from each slot of the replies."""
        return Memory(self.memory, self.bias, layout.unpack, layout.pack)

    def rows_of(self, replies: Replies) -> tf.Tensor:
        """[n] the row that each reply answers, where all rows have equally many, side by side."""
        count = tf.size(replies.lengths)
        return tf.range(count) // (count // tf.maximum(tf.shape(self.context)[0], 1))
