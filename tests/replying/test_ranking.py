import numpy as np
import pytest
import tensorflow as tf

from tf_dialog.replying.guards import Fault
from tf_dialog.replying.ranking import Novelty, best_first, echo
from tf_dialog.text.sequences import Replies
from tf_dialog.text.tokenizer import EOS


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
