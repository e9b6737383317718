"""Ranks a context's K candidates against each other."""

import tensorflow as tf

from tf_dialog.data.batches import Replies

_RECALL = 1.5  # How much more recall counts than precision; at 1, consensus favours short replies.


def consensus(candidates: Replies, token_weights: tf.Tensor) -> tf.Tensor:
    """[B, K, T] -> [B, K]: each candidate's mean F-score against the others, over weighted unigrams and bigrams.

    This is minimum Bayes risk: the reply that would overlap most with what the model thinks might be said.
    """
    tokens = tf.cast(candidates.tokens, tf.int64)
    real = tf.sequence_mask(candidates.lengths, tf.shape(tokens)[2])
    previous = tf.pad(tokens, [[0, 0], [0, 0], [1, 0]])[..., :-1]
    weights, previous_weights = (tf.where(real, tf.gather(token_weights, x), 0.0) for x in (tokens, previous))
    bigrams = previous * token_weights.shape[0] + tokens
    return (_agreement(tokens, weights) + _agreement(bigrams, (weights + previous_weights) / 2)) / 2


def _agreement(grams: tf.Tensor, weights: tf.Tensor) -> tf.Tensor:
    batch, count, width = tf.unstack(tf.shape(grams))
    flat = tf.reshape(grams, [batch, count * width])
    columns = tf.searchsorted(tf.sort(flat), flat)  # the same for the same gram in one context
    cells = tf.reshape(columns, [-1, width]) + tf.range(batch * count)[:, None] * count * width
    bags = tf.math.unsorted_segment_max(weights, tf.reshape(cells, tf.shape(grams)), tf.size(grams) * count)
    bags = tf.reshape(tf.maximum(bags, 0), [batch, count, count * width])
    shared, sizes = tf.matmul(bags, tf.sign(bags), transpose_b=True), tf.reduce_sum(bags, 2)
    scores = tf.math.divide_no_nan((1 + _RECALL**2) * shared, sizes[:, :, None] + _RECALL**2 * sizes[:, None])
    return tf.reduce_sum(scores * (1 - tf.eye(count)), 2) / tf.cast(tf.maximum(count - 1, 1), tf.float32)


def best_first(texts: tf.Tensor, scores: tf.Tensor, unwanted: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """The order of `[B, K]` candidates, and their scores in it. `unwanted` ones and then repeats come last."""
    count = tf.shape(texts)[1]
    order = tf.math.top_k(scores, count).indices
    texts, scores, unwanted = (tf.gather(x, order, batch_dims=1) for x in (texts, scores, unwanted))
    earlier = tf.range(count) < tf.range(count)[:, None]
    repeated = tf.reduce_any((texts[:, :, None] == texts[:, None]) & earlier, 2)
    again = tf.math.top_k(tf.where(repeated, 0, tf.where(unwanted, 1, 2)), count).indices  # Ties keep their order.
    scores = tf.where(repeated | unwanted, scores[:, -1:], scores)
    return tf.gather(order, again, batch_dims=1), tf.gather(scores, again, batch_dims=1)
