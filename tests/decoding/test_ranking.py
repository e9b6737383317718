import itertools

import numpy as np
import tensorflow as tf

from tf_dialog.data.batches import Replies
from tf_dialog.decoding.ranking import best_first, consensus


def test_consensus_is_the_mean_weighted_f_score_against_the_others():
    random = np.random.default_rng(0)
    tokens, lengths, weights = random.integers(4, 9, (2, 4, 6)), random.integers(1, 7, (2, 4)), random.uniform(1, 5, 9)

    def f_score(a, b):
        shared, own, other = (sum(np.mean([weights[t] for t in gram]) for gram in grams) for grams in (a & b, a, b))
        return 3.25 * shared / (own + 2.25 * other)

    expected = np.zeros((2, 4))
    for row, (i, j) in itertools.product(range(2), itertools.permutations(range(4), 2)):
        a, b = (list(tokens[row, k, : lengths[row, k]]) for k in (i, j))
        unigrams, bigrams = ([set(zip(x)) for x in (a, b)], [set(itertools.pairwise([0, *x])) for x in (a, b)])
        expected[row, i] += (f_score(*unigrams) + f_score(*bigrams)) / 2 / 3
    got = consensus(Replies(tf.constant(tokens, tf.int32), tf.constant(lengths)), tf.constant(weights, tf.float32))
    np.testing.assert_allclose(got, expected, rtol=1e-5)


def test_distinct_replies_come_first():
    texts, scores = tf.constant([["no", "yes", "yes", "bad", "hm"]]), tf.constant([[2.0, 4, 5, 9, 1]])
    order, ranked = best_first(texts, scores, texts == "bad")
    assert order.numpy().tolist() == [[2, 0, 4, 3, 1]]
    assert ranked.numpy().tolist() == [[5, 2, 1, 1, 1]]
