import keras
import numpy as np
import pytest
import tensorflow as tf

from tf_dialog.layers.base import Role
from tf_dialog.models.optimizer import FusedOptimizer
from tf_dialog.models.settings import OptimizerSettings

RANDOM = np.random.default_rng(0)
GRADIENTS = RANDOM.normal(size=(3, 4, 2)).astype(np.float32)


def descend(rule, name, gradients, clip_norm=100.0):
    variable = keras.Variable(np.zeros((4, 2), np.float32), name="weights")
    variable.role = Role.EMBEDDING if name == "table" else None
    optimizer = FusedOptimizer(OptimizerSettings(rule, 0.002, clip_norm, weight_decay=10))
    optimizer.build([variable])
    for gradient in gradients:
        optimizer.apply([gradient], [variable])
    return variable.numpy(), int(optimizer.skipped.numpy())


@pytest.mark.parametrize("name", ["kernel", "table"])
@pytest.mark.parametrize("rule", ["sgd", "adam", "rmsprop"])
def test_updates_follow_their_equations(rule, name):
    expected = mean = square = 0
    for t, g in enumerate(GRADIENTS, 1):
        if rule == "adam":
            mean, square = 0.9 * mean + 0.1 * g, 0.98 * square + 0.02 * g**2
            g = mean / (1 - 0.9**t) / np.sqrt(square / (1 - 0.98**t)) + 10 * expected
        elif rule == "rmsprop":  # seq2BF's embeddings: SGD at the rate over sqrt(epsilon)
            square = 0.99 * square + 0.01 * g**2
            g = g / np.sqrt(1e-8 + (0 if name == "table" else square))
        expected -= 0.002 * g
    np.testing.assert_allclose(descend(rule, name, map(tf.constant, GRADIENTS))[0], expected, rtol=1e-3)


@pytest.mark.parametrize("rule", ["sgd", "adam"])
def test_sparse_gradients_give_the_dense_update_and_leave_other_rows_alone(rule):
    sparse = [
        tf.IndexedSlices(tf.constant(g[:3]), tf.constant(rows), tf.constant([4, 2]))
        for g, rows in zip(GRADIENTS, ([0, 1, 0], [2, 2, 0]), strict=False)
    ]
    got, _ = descend(rule, "table", sparse, clip_norm=1.0)
    np.testing.assert_allclose(
        got, descend(rule, "table", map(tf.convert_to_tensor, sparse), clip_norm=1.0)[0], rtol=1e-5
    )
    np.testing.assert_array_equal(got[1], descend(rule, "table", sparse[:1], clip_norm=1.0)[0][1])


def test_gradients_are_clipped_by_their_norm():
    assert np.linalg.norm(descend("sgd", "kernel", [tf.fill([4, 2], 9.0)], clip_norm=5.0)[0]) == pytest.approx(0.01)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize(
    ("rule", "name"), [("sgd", "kernel"), ("adam", "kernel"), ("adam", "table"), ("rmsprop", "kernel")]
)
def test_a_step_that_is_not_finite_is_skipped_and_counted(rule, name, bad):
    good, spoiled = tf.constant(GRADIENTS[0]), tf.constant(GRADIENTS[1] * [1, bad], tf.float32)
    weights, skipped = descend(rule, name, [good, spoiled])
    np.testing.assert_array_equal(weights, descend(rule, name, [good])[0])
    assert skipped == 1
    assert np.isfinite(descend(rule, name, [good, spoiled, good])[0]).all()
