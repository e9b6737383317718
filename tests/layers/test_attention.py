import numpy as np
import tensorflow as tf
from scipy.special import softmax

from tf_dialog.layers.attention import Memory, attention_bias


def test_rows_that_share_a_memory_see_what_they_would_in_their_own():
    random, owners, running = np.random.default_rng(0), np.int32([0, 0, 0, 1, 3, 3]), [0, 2, 5]
    states, bias = np.float32(random.normal(size=(4, 4, 3))), attention_bias(np.int32([3, 4, 1, 2]), 4).numpy()
    queries, own = np.float32(random.normal(size=(len(running), 3))), owners[running]
    scores = np.einsum("nh,nsh->ns", queries, states[own]) + bias[own, 0]

    seen_from, seats = Memory.for_loop(tf.constant(states), tf.constant(bias), (), tf.constant(owners))
    for memory in seen_from(tf.gather(seats, running)), Memory(states[own], bias[own]):
        np.testing.assert_allclose(memory.scores(queries), scores, rtol=1e-5)
        expected = np.einsum("ns,nsh->nh", softmax(scores, 1), states[own])
        np.testing.assert_allclose(memory.attend(queries), expected, atol=1e-5)
