import numpy as np
import tensorflow as tf
from scipy.special import log_softmax

from tf_dialog.layers.likeliest import Question, softmax
from tf_dialog.layers.pointer import Copyable


def test_the_shortlist_is_that_of_the_whole_mixture_less_banned_tokens():
    random, banned = np.random.default_rng(0), 5
    offsets = np.float32(-1000 * (np.arange(12) == banned))
    logits, tokens = np.float32(random.normal(size=(40, 12))), random.integers(0, 12, (40, 7), np.int32)
    bias = np.float32(np.where(np.arange(7) < random.integers(1, 8, (40, 1)), 0, -1e9))
    pointed = np.float32(log_softmax(random.normal(size=(40, 8)) + np.pad(bias, [(0, 0), (0, 1)]), 1))
    attention, sentinel = pointed[:, :-1], pointed[:, -1]

    mixture = np.exp(log_softmax(logits + offsets, 1) - offsets + sentinel[:, None])
    np.add.at(mixture, (np.arange(40)[:, None], tokens), np.exp(attention))
    copyable = Copyable.of(tf.constant(tokens), tf.constant(bias[:, None]), offsets)
    distribution = copyable.mix(softmax(tf.constant(logits + offsets), offsets), attention, sentinel)
    answer = distribution(Question(4, tf.constant([[4]]), tf.tile([[banned, 2]], [40, 1]), scored=True))
    np.testing.assert_allclose(np.exp(answer.named), mixture[:, [banned, 2]], rtol=1e-3)
    mixture[:, banned] = 0
    np.testing.assert_array_equal(answer.tokens, np.argsort(-mixture, 1)[:, :4])
    np.testing.assert_allclose(np.exp(answer.log_probs), -np.sort(-mixture, 1)[:, :4], rtol=1e-4)
