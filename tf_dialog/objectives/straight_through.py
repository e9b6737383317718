"""Lets a gradient cross the choice of a token."""

import tensorflow as tf

from tf_dialog.generators.passes import Pass
from tf_dialog.layers.embedding import Embedding
from tf_dialog.layers.likeliest import likeliest
from tf_dialog.text.sequences import Replies


def argmax_replies(run: Pass, like: Replies) -> Replies:
    """The likeliest token at each step of a teacher-forced run."""
    return like._replace(tokens=_widen(run.layout.unpack(_likeliest_tokens(run, 1)[:, 0]), like))


def straight_through(run: Pass, like: Replies, embedding: Embedding, top_k: int, tau: float = 1.0) -> tf.Tensor:
    """[R, T, H] zeros that have the gradient of the expected embedding under the top-k softmax.

    Added to the chosen tokens' embeddings, they change nothing going forward (Bengio et al. 2013).
    """
    tokens = _likeliest_tokens(run, top_k)
    chances = tf.nn.softmax(run.output.logits_of(run.states, tokens) / tau)
    expected = tf.reduce_sum(chances[..., None] * tf.stop_gradient(embedding.look_up(tokens)), 1)
    return _widen(run.layout.unpack(expected - tf.stop_gradient(expected)), like)


def _likeliest_tokens(run: Pass, k: int) -> tf.Tensor:
    return likeliest(run.output.bind()(tf.stop_gradient(run.states)), k)[1]


def _widen(x: tf.Tensor, like: Replies) -> tf.Tensor:
    width = like.tokens.shape[1]
    x = tf.pad(x, [[0, 0], [0, width - tf.shape(x)[1]], *[[0, 0]] * (x.shape.rank - 2)])
    return tf.ensure_shape(x, [*like.tokens.shape, *x.shape[2:]])
