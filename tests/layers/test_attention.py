import numpy as np
import tensorflow as tf
from scipy.special import softmax

from tf_dialog.layers.attention import Memory, attention_bias


def test_rows_that_share_a_memory_see_what_they_would_in_their_own():
    random, owners, running = np.random.default_rng(0), np.int32([2, 2, 2, 3, 5, 5]), [0, 2, 5]
    states = random.normal(size=(6, 4, 3)).astype(np.float32)[owners]
    bias = attention_bias(np.int32([1, 1, 3, 4, 1, 2])[owners], 4).numpy()
    queries = random.normal(size=(len(running), 3)).astype(np.float32)
    scores = np.einsum("nh,nsh->ns", queries, states[running]) + bias[running, 0]

    seen_from, seats = Memory.shared(tf.constant(states), tf.constant(bias), tf.constant(owners))
    shared = seen_from(tf.gather(seats, running))
    assert shared.states.shape[0] == 3
    for memory in shared, Memory(states[running], bias[running]):
        np.testing.assert_allclose(memory.scores(queries), scores, rtol=1e-5)
        expected = np.einsum("ns,nsh->nh", softmax(scores, 1), states[running])
        np.testing.assert_allclose(memory.attend(queries), expected, atol=1e-5)
