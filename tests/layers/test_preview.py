import numpy as np
import pytest
import tensorflow as tf
from scipy.special import log_softmax

from tf_dialog.layers.likeliest import Question
from tf_dialog.layers.preview import Preview

RANDOM = np.random.default_rng(0)
KERNEL, BIAS, COUNTS = (
    np.float32(RANDOM.normal(size=(16001, 64))),
    np.float32(RANDOM.normal(size=16001)),
    np.ones(16001),
)


def predictor(spanned, bias=BIAS, counts=COUNTS, scale=1):
    """A preview fitted to states that span few dimensions, and other such states."""
    states = RANDOM.normal(size=(700, spanned)) @ RANDOM.normal(size=(spanned, 64)) / 8
    states = np.float32(scale * states + 0.1 + RANDOM.normal(0, 0.002, states.shape))
    preview = Preview.fit(KERNEL, bias, states[:600], counts)
    predict = preview.bind(KERNEL, bias, np.zeros_like(bias))
    return preview, predict(tf.constant(states[600:])), log_softmax(states[600:] @ KERNEL.T + bias, 1)


@pytest.mark.parametrize(("spanned", "rank"), [(6, 8), (14, 16), (64, None)])
def test_a_preview_is_used_only_where_it_finds_the_exact_tokens(spanned, rank):
    preview, distribution, exact = predictor(spanned)
    assert preview.rank == rank
    answer = distribution(Question(10, tf.constant([[10]]), tf.tile([[7, 16000]], [100, 1]), scored=True))
    np.testing.assert_allclose(answer.log_probs, -np.sort(-exact)[:, :10], atol=5e-3)
    np.testing.assert_allclose(np.take_along_axis(exact, answer.tokens.numpy(), 1), answer.log_probs, atol=5e-3)
    np.testing.assert_allclose(answer.named, exact[:, [7, 16000]], atol=5e-3)


def test_tokens_that_are_never_likely_are_left_out_but_can_be_named():
    common = np.arange(len(BIAS)) % 3 == 0
    preview, distribution, exact = predictor(6, np.float32(BIAS - 30 * ~common), COUNTS + common)
    answer = distribution(Question(10, tf.constant([[10]]), tf.ones([100, 1], tf.int32), scored=True))
    assert preview.size == len(BIAS) // 2
    np.testing.assert_array_equal(answer.tokens[:, 0], exact.argmax(1))
    np.testing.assert_allclose(answer.named[:, 0], exact[:, 1], atol=5e-3)


def test_the_chances_of_the_tokens_left_out_are_allowed_for():
    common = np.arange(len(BIAS)) % 4 == 1
    preview, distribution, exact = predictor(6, np.float32(np.where(common, BIAS, -1)), COUNTS + common, scale=0.2)
    answer = distribution(Question(1, tf.constant([[1]]), None, scored=True))
    assert preview.size == len(BIAS) // 4
    assert np.exp(exact[:, ~common]).sum(1).mean() > 0.3
    np.testing.assert_allclose(np.mean(answer.log_probs), exact.max(1).mean(), atol=0.02)


def test_a_search_may_want_more_rescored_than_the_preview_holds():
    states, tokens = np.float32(RANDOM.normal(size=(2, 64))), np.arange(300)
    rough = Preview(KERNEL[tokens, :8].T, BIAS[tokens], tokens, np.eye(64)[:, :8])
    distribution = rough.bind(KERNEL, BIAS, np.zeros_like(BIAS))(tf.constant(states))
    answer = distribution(Question(tf.constant(256), tf.constant([[256]]), tf.constant([[7], [9]]), scored=True))
    exact = log_softmax(states @ KERNEL[tokens].T + BIAS[tokens], 1)
    np.testing.assert_allclose(answer.log_probs, -np.sort(-exact)[:, :256], atol=1e-3)
    np.testing.assert_allclose(answer.named[:, 0], exact[[0, 1], [7, 9]], atol=1e-3)


def test_a_row_is_answered_alike_beside_one_that_looks_further():
    states = np.float32(RANDOM.normal(size=(2, 64)))
    rough = Preview(KERNEL[:, :8].T, BIAS, np.arange(len(BIAS)), np.eye(64)[:, :8])
    distribution = rough.bind(KERNEL, BIAS, np.zeros_like(BIAS))(tf.constant(states))
    alone, beside = (distribution(Question(k, tf.constant([[5], [k]]), None, scored=True)) for k in (5, 200))
    np.testing.assert_allclose(beside.log_probs[0, :5], alone.log_probs[0], rtol=1e-5)
