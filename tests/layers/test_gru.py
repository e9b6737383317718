import keras
import numpy as np
import pytest
import tensorflow as tf

from tf_dialog.layers.gru import GRU, GRUStack
from tf_dialog.layers.layouts import Packed, Padded
from tf_dialog.layers.part import Blueprint

LENGTHS = np.array([3, 6, 1, 0, 6, 2], np.int32)
MASK = np.arange(6) < LENGTHS[:, None]
RANDOM = np.random.default_rng(0)
X, INITIAL, COTANGENT = (tf.constant(RANDOM.normal(size=s), tf.float32) for s in [(6, 6, 5), (6, 4), (6, 6, 4)])


def outputs_and_gradients(run, weights):
    with tf.GradientTape() as tape:
        tape.watch([X, INITIAL])
        states = run() * MASK[..., None]
        loss = tf.reduce_sum(states * COTANGENT)
    return [np.array(tf.convert_to_tensor(x)) for x in [states, *tape.gradient(loss, [X, INITIAL, *weights])]]


@pytest.mark.parametrize(
    ("kind", "precision", "tolerance"),
    [(Packed, tf.float32, 1e-5), (Padded, tf.float32, 1e-5), (Packed, tf.bfloat16, 0.1)],
)
def test_states_and_the_hand_written_gradient_equal_keras(kind, precision, tolerance):
    ours, layout = GRU("gru", Blueprint(4, kind, precision), 5), kind(tf.constant(LENGTHS), 6)
    ours.projection.bias.assign(RANDOM.normal(size=12))
    theirs = keras.layers.GRU(4, return_sequences=True)
    theirs.build((None, None, 5))
    weights = [ours.projection.kernel, ours.recurrent, ours.projection.bias]
    theirs.set_weights([weights[0].numpy(), weights[1].numpy(), np.stack([weights[2].numpy(), np.zeros(12)])])

    got = outputs_and_gradients(lambda: layout.unpack(ours.scan(layout.pack(X), layout, INITIAL)), weights)
    expected = outputs_and_gradients(lambda: theirs(X, initial_state=INITIAL), theirs.weights)

    expected[-1] = expected[-1][0]  # the input bias
    for a, b in zip(got, expected, strict=True):
        np.testing.assert_allclose(a, b, atol=tolerance)


@pytest.mark.parametrize("kind", [Packed, Padded])
def test_a_layout_reverses_pools_and_finds_the_last_token(kind):
    layout, values = kind(tf.constant([2, 0, 3]), 3), tf.constant([[1.0, 2, 9], [9, 9, 9], [3, 4, 5]])
    flat = layout.pack(values)
    assert layout.sum(flat).numpy().tolist() == [3, 0, 12]
    assert layout.mean(flat).numpy().tolist() == [1.5, 0, 4]
    assert layout.last(flat).numpy()[[0, 2]].tolist() == [2, 5]
    assert layout.unpack(layout.reverse(flat)).numpy()[[0, 2]].tolist() == [[2, 1, 1], [5, 4, 3]]


def test_the_packed_layout_has_no_slots_for_padding():
    assert Packed(tf.constant([2, 40, 3]), 41).rows.shape == [45]


def test_only_a_stack_that_reads_both_ways_sees_later_tokens():
    layout, x = Packed(tf.constant([3]), 3), tf.ones([3, 4])
    for both_ways in False, True:
        stack = GRUStack("stack", Blueprint(4), 2, both_ways=both_ways)
        first, changed = (stack.scan(x * [[1], [1], [last]], layout)[0].numpy() for last in (1.0, -1.0))
        assert (abs(first - changed).max() > 1e-4) == both_ways
