import itertools
from collections import Counter

import numpy as np
import pytest
import tensorflow as tf

from tf_dialog.replying.guards import Fault
from tf_dialog.replying.ranking import Novelty, best_first, consensus, echo
from tf_dialog.text.sequences import Replies
from tf_dialog.text.tokenizer import EOS


@pytest.mark.parametrize("width", [1, 6])
def test_consensus_is_the_mean_f_score_against_the_others(width):
    random = np.random.default_rng(0)
    tokens, lengths = random.integers(4, 7, (2, 4, width)), random.integers(1, width + 1, (2, 4))
    expected = np.zeros((2, 4))
    for row, (i, j) in itertools.product(range(2), itertools.permutations(range(4), 2)):
        a, b = (list(tokens[row, k, : lengths[row, k]]) for k in (i, j))
        bigrams = Counter(itertools.pairwise(a)) & Counter(itertools.pairwise(b))
        shared = (Counter(a) & Counter(b)).total() + 2 * bigrams.total()
        expected[row, i] += 3.25 * shared / (len(a) + 2.25 * len(b)) / 3
    got = consensus(Replies(tf.constant(tokens, tf.int32), tf.constant(lengths)), 7)
    np.testing.assert_allclose(got, expected, rtol=1e-5)


def test_echo_is_the_bigram_f1_against_the_most_similar_turn_of_its_own_context():
    tokens, lengths = [[1, 2, 3, 0], [3, 2, 1, 9], [2, 3, 0, 0], [1, 2, 0, 0]], [3, 4, 4, 1]
    turns = Replies(tf.constant([[[1, 2, 3, 0], [1, 9, 0, 0]], [[7, 7, 0, 0], [0] * 4]]), tf.constant([[3, 2], [2, 0]]))
    got = echo(Replies(tf.constant([tokens] * 2), tf.constant([lengths] * 2)), turns, 10)
    np.testing.assert_allclose(got, [[1, 2 / 4, 2 / 5, 0], [0] * 4])


def test_novelty_rewards_rare_pairs_of_words_and_neither_repeats_nor_pieces():
    novelty = Novelty(np.array([4, 5, EOS] * 9 + [4, 6, EOS] * 2), breaks=np.arange(8) != 7)
    replies = [[4, 5, EOS, 0], [4, 6, EOS, 0], [4, 6, 6, EOS], [4, 7, 7, EOS]]
    got = novelty(Replies(tf.constant(replies), tf.constant([3, 3, 4, 4])))
    np.testing.assert_allclose(got, [1 / (1 + 9 / 3) / 2, 1 / 2, 1 / 3, 0])


@pytest.mark.parametrize(("fault", "order"), [(Fault.HAS_A_BLANK, [2, 0, 4, 3, 1]), (Fault.CUT_OFF, [2, 0, 4, 1, 2])])
def test_faulty_replies_lose_whatever_their_score_and_distinct_ones_come_first(fault, order):
    texts, scores = tf.constant([["no", "yes", "yes", "bad", "hm"]]), tf.constant([[2.0, 4, 5, 9, 1]])
    shown, ranked = best_first(texts, scores, tf.where(texts == "bad", int(fault), 0))
    assert shown.numpy().tolist() == [order]
    assert ranked.numpy().tolist() == [[5, 2, 1, 1, 1]]
