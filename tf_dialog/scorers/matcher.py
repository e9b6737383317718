"""The part of the default discriminator that judges relevance, which the paper's GRU does not learn on small data.

    m(c, y) = topic(memory) . topic(y) + sum_t (q(c) . tanh(W e_t) + w(e_t) [y_t is in the memory]) / sqrt|y|

It is trained by noise-contrastive estimation, so m is the log-odds that y is the true reply and not a random one.
"""

import math
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from tf_dialog.data.batches import Batch
from tf_dialog.decoding.loop import take
from tf_dialog.generators.encoding import Encoding
from tf_dialog.layers.embedding import Embedding
from tf_dialog.layers.linear import Linear
from tf_dialog.layers.norm import rms_norm
from tf_dialog.layers.pointer import find
from tf_dialog.scorers.scorer import Pairs, RelevanceScorer
from tf_dialog.text.sequences import Replies


class _Side(NamedTuple):
    """Contexts, or replies."""

    vectors: tf.Tensor  # [R, 2H]
    tokens: tf.Tensor  # [R, S] a context's, sorted; or a reply's
    weights: tf.Tensor | None = None  # [R, S] what each of a reply's tokens adds if the context holds it


class Matcher(RelevanceScorer):
    """It reads the generator's embeddings and encodings, and no gradient reaches them."""

    def __init__(self, embedding: Embedding, counts: np.ndarray) -> None:
        super().__init__("discriminator.matcher", config := embedding.config)
        self.embedding, width = embedding, config.width
        self.hidden = Linear(f"{self.name}.hidden", config, 3 * width, width)
        self.query = Linear(f"{self.name}.query", config, width, width + 1)
        self.words = Linear(f"{self.name}.words", config, width, width + 1)
        self._rarity = -np.log((counts + 1) / (counts + 1).sum()).astype(np.float32)

    def score_each(self, pairs: Pairs) -> tf.Tensor:
        contexts = take(self._contexts(pairs.encoding), pairs.encoding.rows_of(pairs.replies))
        return tf.sigmoid(_own(contexts, self._replies(pairs.replies)))

    def loss(self, encoding: Encoding, batch: Batch, drawn: Replies | None = None) -> tf.Tensor:
        """Of telling each row's true reply from all those of the batch's pool."""
        true, pool = batch.replies, batch.pool
        contexts, others = self._contexts(encoding), self._replies(pool)
        _, held = find(contexts.tokens, tf.tile(tf.reshape(others.tokens, [1, -1]), [tf.size(true.lengths), 1]))
        random = tf.reduce_sum(tf.cast(tf.reshape(held, [-1, *others.tokens.shape]), tf.float32) * others.weights, 2)
        random += tf.matmul(contexts.vectors, others.vectors, transpose_b=True)
        own, odds = _own(contexts, self._replies(true)), math.log(pool.lengths.shape[0])
        losses = tf.nn.softplus(odds - own) + tf.reduce_sum(tf.nn.softplus(random - odds), 1)
        return tf.reduce_sum(losses * tf.cast(true.lengths > 0, tf.float32))

    def _contexts(self, encoding: Encoding) -> _Side:
        real = tf.cast(encoding.bias == 0, tf.float32)  # [R, 1, S]
        shares = real * tf.gather(self._rarity, encoding.tokens)[:, None] ** 2
        topic = rms_norm(tf.squeeze(shares @ self.embedding.look_up(encoding.tokens), 1))
        parts = [rms_norm(encoding.context), rms_norm(tf.squeeze(real @ encoding.memory, 1)), topic]
        hidden = tf.nn.relu(self.hidden(tf.stop_gradient(tf.concat(parts, 1))))
        query, trust = tf.split(self.query(hidden), [self.config.width, 1], 1)
        vectors = tf.concat([query / 16, tf.stop_gradient(topic) * (1 + trust) / self.config.width], 1)
        return _Side(vectors, tf.sort(tf.where(real[:, 0] > 0, encoding.tokens, -1)))

    def _replies(self, replies: Replies) -> _Side:
        layout = self.lay_out(*replies)
        tokens = layout.pack(replies.tokens)
        embedded, rarity = tf.stop_gradient(self.embedding.look_up(tokens)), tf.gather(self._rarity, tokens)
        features, doubt = tf.split(self.words(rms_norm(embedded)), [self.config.width, 1], 1)
        scale = tf.math.rsqrt(tf.cast(tf.maximum(replies.lengths, 1), tf.float32))[:, None]
        topic = rms_norm(layout.sum(embedded * rarity[:, None] ** 2))
        weights = (rarity / 2 - 1.5 + doubt[:, 0] / 4) * layout.weights  # Rare words start out counting for more.
        weights = tf.scatter_nd(tf.stack([layout.rows, layout.steps], 1), weights, tf.shape(replies.tokens))
        return _Side(tf.concat([layout.sum(tf.tanh(features)) * scale, topic], 1), replies.tokens, weights * scale)


def _own(contexts: _Side, replies: _Side) -> tf.Tensor:
    shared = tf.where(find(contexts.tokens, replies.tokens)[1], replies.weights, 0.0)
    return tf.reduce_sum(contexts.vectors * replies.vectors, 1) + tf.reduce_sum(shared, 1)
