"""Lets a gradient cross the choice of a token."""

from collections.abc import Callable

import tensorflow as tf

from tf_dialog.generators.passes import Pass
from tf_dialog.layers.embedding import Embedding
from tf_dialog.layers.likeliest import likeliest
from tf_dialog.text.sequences import Replies


def argmax_replies(passes: list[Pass], like: Replies) -> Replies:
    """The likeliest token at each step of the teacher-forced runs."""
    return like._replace(tokens=_in_reply_order(passes, like, lambda run: _likeliest_tokens(run, 1))[..., 0])


def straight_through(
    passes: list[Pass], like: Replies, embedding: Embedding, top_k: int, tau: float = 1.0
) -> tf.Tensor:
    """[R, T, H] zeros that have the gradient of the expected embedding under the top-k softmax.

    Added to the chosen tokens' embeddings, they change nothing going forward (Bengio et al. 2013).
    """

    def nudge(run: Pass) -> tf.Tensor:
        tokens = _likeliest_tokens(run, top_k)
        chances = tf.nn.softmax(run.output.logits_of(run.states, tokens) / tau)
        expected = tf.reduce_sum(chances[..., None] * tf.stop_gradient(embedding.look_up(tokens)), 1)
        return expected - tf.stop_gradient(expected)

    return _in_reply_order(passes, like, nudge)


def _likeliest_tokens(run: Pass, k: int) -> tf.Tensor:
    return likeliest(run.output.bind()(tf.stop_gradient(run.states)), k)[1]


def _in_reply_order(passes: list[Pass], like: Replies, values: Callable[[Pass], tf.Tensor]) -> tf.Tensor:
    """Each pass's `values [N, H]` -> [R, T, H]"""
    placed = tf.add_n([run.place(values(run), like.tokens.shape[1]) for run in passes if run.positions is not None])
    return tf.ensure_shape(placed, [*like.tokens.shape, None])
