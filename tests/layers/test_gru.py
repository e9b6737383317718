import keras
import numpy as np
import pytest
import tensorflow as tf

from tf_dialog.layers.base import LayerConfig
from tf_dialog.layers.gru import GRU, GRUStack, Repeats
from tf_dialog.layers.layouts import Packed, Padded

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
    ours, layout = GRU("gru", LayerConfig(4, kind, precision), 5), kind(tf.constant(LENGTHS), 6)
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
def test_no_initial_state_is_one_of_zeros(kind):
    gru, layout = GRU("gru", LayerConfig(4, kind), 5), kind(tf.constant(LENGTHS), 6)

    def starting_from(initial):
        states, x, _, *weights = outputs_and_gradients(
            lambda: layout.unpack(gru.scan(layout.pack(X), layout, initial)) + 0 * INITIAL[:, None], gru.weights
        )
        return states, x, *weights

    for a, b in zip(starting_from(None), starting_from(tf.zeros_like(INITIAL)), strict=True):
        np.testing.assert_allclose(a, b, atol=1e-6)


def test_repeated_inputs_are_read_as_if_they_were_spelled_out():
    layout, stack = Packed(tf.constant([3, 2]), 3), GRUStack("stack", LayerConfig(4), 2, both_ways=True)
    rows, places = np.float32(RANDOM.normal(size=(3, 4))), tf.constant([0, 1, 1, 2, 0])
    expected = stack.scan(tf.gather(rows, places), layout)
    np.testing.assert_allclose(stack.scan(Repeats(rows, places), layout), expected, atol=1e-6)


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
        stack = GRUStack("stack", LayerConfig(4), 2, both_ways=both_ways)
        first, changed = (stack.scan(x * [[1], [1], [last]], layout)[0].numpy() for last in (1.0, -1.0))
        assert (abs(first - changed).max() > 1e-4) == both_ways
