"""DAIM's discriminator (Zhang et al. 2018)."""

import tensorflow as tf

from tf_dialog.layers.embedding import Embedding
from tf_dialog.layers.gru import GRUStack
from tf_dialog.scorers.scorer import Pairs, Scorer


class Cosine(Scorer):
    """D(query, reply): the cosine of their encodings. A reply is encoded here, and a query by the generator."""

    def __init__(self, embedding: Embedding, layers: int) -> None:
        super().__init__("discriminator", embedding.config)
        self.embedding, self.grus = embedding, GRUStack("discriminator", self.config, layers)

    def score_each(self, pairs: Pairs) -> tf.Tensor:
        tokens, lengths = pairs.replies
        return (1 + self.cosines(pairs.contexts, self.embedding.look_up(tokens), lengths)) / 2

    def cosines(self, context: tf.Tensor, embedded: tf.Tensor, lengths: tf.Tensor) -> tf.Tensor:
        """[R, H], [R, T, H], [R] -> [R]"""
        layout = self.lay_out(embedded, lengths)
        reply = layout.mean(self.grus.scan(layout.pack(embedded), layout))
        return tf.reduce_sum(tf.math.l2_normalize(reply, 1) * tf.math.l2_normalize(tf.stop_gradient(context), 1), 1)
